//! Loads and stores.

use farrier_ir::{Access, AccessKind, InstBuilder, Opcode, Operations, Type, Value};

use super::plain::Plain;
use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, Result, require};
use crate::intrinsic::Signed;
use crate::model::operations::{Binary, Memory};
use crate::model::types::TypeId;
use crate::model::values::ValueId;
use crate::repr::{Operand, Parts, Repr, Scalar};

/// The most that an access can state.
const MAX_ALIGN: u32 = 16;

/// Where a value is in memory.
#[derive(Clone, Copy)]
struct Address {
    base: Value,
    offset: i32,
    align: u32,
    kind: AccessKind,
}

impl Address {
    #[inline]
    fn plus(self, bytes: u64) -> Self {
        let align = self.align.min(1 << (bytes | u64::from(MAX_ALIGN)).trailing_zeros());
        Self { offset: self.offset.wrapping_add(bytes as i32), align, ..self }
    }

    #[inline]
    fn access(self, bytes: u32) -> Access {
        let mut access = Access::of(Type::I8).at(self.offset).of_kind(self.kind);
        (access.bytes, access.align) = (bytes as u8, self.align.min(MAX_ALIGN) as u8);
        access
    }
}

/// The offsets and sizes of accesses that cover so many bytes, none wider than `widest`.
pub(super) fn pieces(bytes: u32, widest: u32) -> impl Iterator<Item = (u32, u32)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let size = widest.min(1 << (bytes - at).checked_ilog2()?);
        at += size;
        Some((at - size, size))
    })
}

/// Whether a value's parts are as they stand in memory, in accesses that we have.
#[inline]
fn is_direct(repr: Repr) -> bool {
    match repr {
        Repr::Scalar(scalar) => matches!(scalar.bits(), 8 | 16 | 32 | 64 | 128),
        Repr::Vector(Scalar::BOOL, _) => false,
        _ => repr.shape().is_some() && matches!(repr.bits() % 128, 0 | 32 | 64),
    }
}

impl Translator<'_> {
    #[inline(always)]
    fn locate(&mut self, address: ValueId, ty: TypeId, memory: Memory) -> Result<Address> {
        /// Leaves room for the offsets within the value.
        const MAX_OFFSET: i128 = 1 << 24;
        let align = if memory.align == 0 { self.context.layouts[ty].align } else { memory.align };
        let kind = if memory.is_volatile { AccessKind::Volatile } else { AccessKind::Plain };
        let (mut base, mut offset, block) = (self.address(address)?, 0, self.b.block());
        let function = self.b.function();
        let inst = &function[base];
        if inst.op == Opcode::Iadd
            && let Some(more) = function.as_constant(inst.arg(1)).map(|bits| inst.ty.signed(bits))
            && more.abs() < MAX_OFFSET
            && function.block_of(base) == Some(block)
        {
            (base, offset) = (inst.arg(0), more as i32);
        }
        Ok(Address { base, offset, align, kind })
    }

    #[inline]
    pub(super) fn load_plain(
        &mut self,
        address: ValueId,
        plain: Plain,
        memory: Memory,
    ) -> Result<Value> {
        let from = self.locate(address, plain.id, memory)?;
        Ok(self.b.load(plain.ty, from.base, from.access(plain.ty.bytes())))
    }

    #[inline]
    pub(super) fn store_plain(
        &mut self,
        address: ValueId,
        value: ValueId,
        plain: Plain,
        memory: Memory,
    ) -> Result<()> {
        let value = self.plain_part(value, plain)?;
        let to = self.locate(address, plain.id, memory)?;
        self.b.store(to.base, value, to.access(plain.ty.bytes()));
        Ok(())
    }

    pub(super) fn load_instruction(
        &mut self,
        address: ValueId,
        ty: TypeId,
        memory: Memory,
    ) -> Result<Operand> {
        let repr = self.repr(ty)?;
        if let Some(ordering) = memory.ordering {
            return self.atomic_load(address, repr, memory.align, ordering);
        }
        let address = self.locate(address, ty, memory)?;
        self.load(address, repr)
    }

    pub(super) fn store_instruction(
        &mut self,
        address: ValueId,
        value: ValueId,
        memory: Memory,
    ) -> Result<()> {
        let (ty, value) = (self.row(value)?.ty, self.operand(value)?);
        if let Some(ordering) = memory.ordering {
            return self.atomic_store(address, &value, memory.align, ordering);
        }
        let address = self.locate(address, ty, memory)?;
        self.store(address, &value)
    }

    /// From memory of our own, which is aligned to 4 bytes or more.
    pub(super) fn load_aligned(&mut self, base: Value, repr: Repr) -> Result<Operand> {
        self.load(Address { base, offset: 0, align: 4, kind: AccessKind::Plain }, repr)
    }

    pub(super) fn store_aligned(&mut self, base: Value, x: &Operand) -> Result<()> {
        self.store(Address { base, offset: 0, align: 4, kind: AccessKind::Plain }, x)
    }

    pub(super) fn store_unaligned(&mut self, base: Value, x: &Operand) -> Result<()> {
        self.store(Address { base, offset: 0, align: 1, kind: AccessKind::Plain }, x)
    }

    #[inline]
    fn load(&mut self, from: Address, repr: Repr) -> Result<Operand> {
        if !is_direct(repr) {
            return self.load_in_pieces(from, repr);
        }
        let (ty, bytes) = (repr.parts().0, repr.bits() / 8);
        if bytes <= 16 {
            return Ok(Operand::single(repr, self.b.load(ty, from.base, from.access(bytes))));
        }
        let part =
            |(at, size): (u32, u32)| self.b.load(ty, from.base, from.plus(at.into()).access(size));
        Ok(Operand { repr, parts: pieces(bytes, 16).map(part).collect() })
    }

    #[inline]
    fn store(&mut self, to: Address, x: &Operand) -> Result<()> {
        if !is_direct(x.repr) {
            return self.store_in_pieces(to, x);
        }
        for ((at, size), &part) in pieces(x.bits() / 8, 16).zip(&x.parts) {
            self.b.store(to.base, part, to.plus(at.into()).access(size));
        }
        Ok(())
    }

    fn load_in_pieces(&mut self, from: Address, repr: Repr) -> Result<Operand> {
        if let Repr::Aggregate(ty) = repr {
            let mut parts = Parts::new();
            for (leaf, offset) in self.leaves(ty)? {
                parts.extend(self.load(from.plus(offset), leaf)?.parts);
            }
            return Ok(Operand { repr, parts });
        }
        let (bits, mut words) = (repr.bits(), Parts::new());
        require(bits != 0, BAD_OPERANDS)?;
        let word = if bits <= 32 { Type::I32 } else { Type::I64 };
        for (at, size) in pieces(bits.div_ceil(8), word.bytes()) {
            let piece = self.b.load(word, from.base, from.plus(at.into()).access(size));
            let piece = self.with(Opcode::Shl, piece, (at % 8 * 8).into());
            match words.get_mut(at as usize / 8) {
                Some(started) => *started = self.b.or(*started, piece),
                None => words.push(piece),
            }
        }
        let mut whole = self.join_limbs(&words, bits);
        if bits % 8 != 0 {
            whole = self.normalise(whole);
        }
        Ok(self.with_bits(&whole, repr))
    }

    fn store_in_pieces(&mut self, to: Address, x: &Operand) -> Result<()> {
        if let Repr::Aggregate(ty) = x.repr {
            let mut rest = &x.parts[..];
            for (repr, offset) in self.leaves(ty)? {
                let (parts, later) = rest.split_at(repr.parts().1 as usize);
                self.store(to.plus(offset), &Operand { repr, parts: Parts::from_slice(parts) })?;
                rest = later;
            }
            return Ok(());
        }
        if x.repr == Repr::Void {
            return Err(Error::malformed(BAD_OPERANDS));
        }
        let whole = self.bits_of(x);
        let whole = self.filled(Signed::No, &whole);
        let words = if whole.bits() <= 64 { whole.parts } else { self.limbs(Signed::No, &whole) };
        for (at, size) in pieces(x.bits().div_ceil(8), 8) {
            let piece = self.with(Opcode::Ushr, words[at as usize / 8], (at % 8 * 8).into());
            self.b.store(to.base, piece, to.plus(at.into()).access(size));
        }
        Ok(())
    }

    /// The address in a table of 32-bit distances from its start.
    pub(super) fn load_relative(&mut self, table: &Operand, offset: &Operand) -> Result<Operand> {
        require(table.repr == self.pointer_repr() && offset.is_integer(), BAD_OPERANDS)?;
        let offset = self.resize(Signed::Yes, offset, table.bits());
        let entry = self.binary(Binary::Add, table, &offset).part();
        let distance = self.load_aligned(entry, Repr::int(32))?;
        let distance = self.resize(Signed::Yes, &distance, table.bits());
        Ok(self.binary(Binary::Add, table, &distance))
    }
}
