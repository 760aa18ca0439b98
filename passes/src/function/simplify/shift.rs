//! Rules for shifts and rotations. A count is taken modulo the width.

use farrier_ir::Opcode::{And, Rotl, Rotr, Sext, Shl, Sshr, Trunc, Ushr};
use farrier_ir::{Inst, Opcode, Operations, Type, Value};

use super::{Rewrite, Rules, with_operand};
use crate::matchers::{operand_of, shifted, with_constant};

impl Rules<'_> {
    pub(super) fn shift(&mut self, inst: Inst) -> Option<Rewrite> {
        let (op, x, width) = (inst.op, inst.arg(0), inst.ty.bits());
        let Some(written) = self.function.as_constant(inst.arg(1)) else {
            return with_operand(inst, 1, self.without_mask(inst.arg(1), width)?);
        };
        let count = written as u32 % width;
        if count == 0 {
            return Some(Rewrite::Same(x));
        }
        if written != count.into() {
            return self.becomes_shift(op, x, count);
        }
        if let Some((x, inner)) = shifted(self.function, x, op) {
            return match op {
                _ if inner + count < width => self.becomes_shift(op, x, inner + count),
                Rotl | Rotr => self.becomes_shift(op, x, inner + count - width),
                Sshr => self.becomes_shift(op, x, width - 1),
                _ => self.is(0),
            };
        }
        let (x, _) = shifted(self.function, x, Shl).filter(|&(_, up)| up == count)?;
        self.shift_back(op, x, width - count)
    }

    /// A shift left and back, which leaves the low `kept` bits.
    fn shift_back(&mut self, op: Opcode, x: Value, kept: u32) -> Option<Rewrite> {
        match op {
            // A longer mask is no immediate on any target.
            Ushr if kept <= 32 => self.becomes_with(And, x, (1 << kept) - 1),
            Sshr if kept.is_multiple_of(8) => {
                let narrow = Type::int_of_bytes(kept / 8)?;
                let low = self.before().trunc(narrow, x);
                self.becomes(Sext, &[low])
            }
            _ => None,
        }
    }

    /// A count without the mask that the shift applies anyway.
    fn without_mask(&mut self, count: Value, width: u32) -> Option<Value> {
        let wide = operand_of(self.function, count, Trunc);
        let (count, mask) = with_constant(self.function, wide.unwrap_or(count), And)?;
        if !(mask as u32).wrapping_add(1).is_multiple_of(width) {
            return None;
        }
        Some(if wide.is_some() { self.before().trunc(Type::I32, count) } else { count })
    }
}
