//! Short copies and fills, as loads and stores.

use farrier_ir::{Access, Inst, InstBuilder, Opcode, Type, Value};
use smallvec::SmallVec;

use super::expander::{DONE, Expander};
use super::shorthand::Shorthand;

/// The most accesses that take the place of a call to copy or fill. A copy holds them all in
/// registers at once, because its ranges may overlap.
const MAX_PIECES: u128 = 4;

impl Expander<'_> {
    pub(super) fn short_bulk_memory(&mut self, inst: Inst) -> Option<Value> {
        let (to, source, bytes) = (inst.arg(0), inst.arg(1), self.bits(inst.arg(2))?);
        if bytes == 0 {
            return DONE;
        }
        let piece = match 1 << bytes.ilog2() {
            16u128.. if self.has_vector_registers() => Type::V128,
            size => Type::int_of_bytes(size.min(self.register.bytes().into()) as u32)?,
        };
        let size = u128::from(piece.bytes());
        if bytes > MAX_PIECES * size {
            return None;
        }
        // The last piece overlaps the one before it.
        let pieces = (0..bytes.div_ceil(size))
            .map(|index| Access::of(piece).aligned(1).at((index * size).min(bytes - size) as i32));
        let values: SmallVec<[Value; MAX_PIECES as usize]> = if inst.op == Opcode::MemCopy {
            pieces.clone().map(|access| self.load(piece, source, access)).collect()
        } else {
            let pattern = self.repeated_byte(piece, source);
            pieces.clone().map(|_| pattern).collect()
        };
        for (access, value) in pieces.zip(values) {
            self.store(to, value, access);
        }
        DONE
    }
}
