//! `memory.copy` and `memory.fill`. Neither writes anything if it traps.

use farrier_ir::{InstBuilder, IntCond, Operations, Shape, Type, Value};
use smallvec::SmallVec;

use super::Translator;
use crate::trap::Trap;

/// A copy or fill of a constant length is done in line, if that takes at most this many stores.
const MAX_PIECES: usize = 6;

/// Equal accesses that cover a range. The first may overlap the second.
struct Pieces {
    bytes: u8,
    /// Highest first: if that one is in bounds then all are.
    offsets: SmallVec<[u64; MAX_PIECES]>,
}

impl Pieces {
    fn ty(&self) -> Type {
        match self.bytes {
            16 => Type::V128,
            8 => Type::I64,
            _ => Type::I32,
        }
    }
}

impl Translator<'_> {
    pub(super) fn memory_copy(&mut self) {
        let [to, from, length] = self.pop_many();
        let Some(pieces) = self.pieces(length) else {
            let ([to, from], length) = self.check_ranges([to, from], length);
            return self.builder.mem_copy(to, from, length);
        };
        // The ranges may overlap, so all is read before anything is written.
        let mut values = SmallVec::<[Value; MAX_PIECES]>::new();
        for &offset in &pieces.offsets {
            let (address, access) = self.locate(from, offset, pieces.bytes);
            values.push(self.builder.load(pieces.ty(), address, access));
        }
        self.store_pieces(to, &pieces, values);
    }

    pub(super) fn memory_fill(&mut self) {
        let [to, byte, length] = self.pop_many();
        let Some(pieces) = self.pieces(length) else {
            let ([to], length) = self.check_ranges([to], length);
            return self.builder.mem_fill(to, byte, length);
        };
        let pattern = self.repeat_byte(byte, pieces.ty());
        self.store_pieces(to, &pieces, std::iter::repeat(pattern));
    }

    fn pieces(&mut self, length: Value) -> Option<Pieces> {
        let length = u64::from(self.as_u32(length)?);
        let widest = if self.module.options.has_vectors { 16 } else { self.pointer.bytes() };
        let bytes = u64::from(widest).min(1 << length.checked_ilog2()?);
        let count = length.div_ceil(bytes);
        (count <= MAX_PIECES as u64).then(|| Pieces {
            bytes: bytes as u8,
            offsets: (0..count).rev().map(|piece| (piece * bytes).min(length - bytes)).collect(),
        })
    }

    fn store_pieces(
        &mut self,
        to: Value,
        pieces: &Pieces,
        values: impl IntoIterator<Item = Value>,
    ) {
        for (&offset, value) in pieces.offsets.iter().zip(values) {
            self.write(to, offset, pieces.bytes, value);
        }
    }

    fn repeat_byte(&mut self, byte: Value, ty: Type) -> Value {
        const ONES: u128 = u128::MAX / 0xff;
        if let Some(byte) = self.as_u32(byte) {
            return self.builder.constant(ty, ONES * u128::from(byte as u8));
        }
        if ty == Type::V128 {
            return self.builder.splat(Shape::I8x16, byte);
        }
        let mask = self.builder.constant(Type::I32, 0xff);
        let byte = self.builder.and(byte, mask);
        let byte = if ty == Type::I32 { byte } else { self.builder.uext(ty, byte) };
        let ones = self.builder.constant(ty, ONES);
        self.builder.imul(byte, ones)
    }

    /// Traps unless each range lies in the memory. Gives their addresses, and the length widened.
    fn check_ranges<const N: usize>(
        &mut self,
        indices: [Value; N],
        length: Value,
    ) -> ([Value; N], Value) {
        let module = self.module;
        let fits =
            self.as_u32(length).is_some_and(|bytes| u64::from(bytes) <= module.minimum_bytes());
        let length = self.widen(length);
        let base = module.memory_base(&mut self.builder, self.context);
        let memory_length = module.memory_length(&mut self.builder, base, self.pointer);
        if !fits {
            self.trap_if_above(length, memory_length);
        }
        self.addresses.forget();
        let limit = self.builder.isub(memory_length, length);
        let addresses = indices.map(|index| {
            let index = self.widen(index);
            self.trap_if_above(index, limit);
            self.builder.iadd(base, index)
        });
        (addresses, length)
    }

    fn trap_if_above(&mut self, value: Value, limit: Value) {
        let is_above = self.builder.icmp(IntCond::Ugt, value, limit);
        self.builder.trap_if(is_above, Trap::MemoryOutOfBounds.into());
    }
}
