//! Counting, reversing and funnelling the bits of integers of any width.

use farrier_ir::{Inst, InstBuilder, IntCond, Opcode, Operations, Type};

use super::Translator;
use super::integer::is_regular;
use crate::intrinsic::Signed;
use crate::model::operations::Binary;
use crate::repr::{Operand, Parts, Repr};

impl Translator<'_> {
    /// `clz`, `ctz` or `popcnt`.
    pub(super) fn count(&mut self, op: Opcode, x: &Operand) -> Operand {
        let (ty, bits) = (x.repr.parts().0, x.bits());
        let (mut parts, spare) = (x.parts.clone(), ty.bits() * x.parts.len() as u32 - bits);
        if op == Opcode::Ctz {
            parts.reverse();
            if spare != 0 {
                parts[0] = self.with(Opcode::Or, parts[0], 1 << (bits % ty.bits()));
            }
        }
        // Each part overrides what those before it gave, unless it is 0.
        let mut total = self.b.insert(Inst::new(op, ty, &[parts[0]]));
        for &part in &parts[1..] {
            let own = self.b.insert(Inst::new(op, ty, &[part]));
            total = self.b.iadd(total, own);
            if op != Opcode::Popcnt {
                let is_zero = self.test(IntCond::Eq, part, 0);
                total = self.b.select(is_zero, total, own);
            }
        }
        if op == Opcode::Clz {
            total = self.with(Opcode::Iadd, total, -i128::from(spare));
        }
        self.resize(Signed::No, &Operand::single(Repr::int(ty.bits()), total), bits)
    }

    /// Reverses the bytes, and within them the bits too if that is asked.
    pub(super) fn reverse(&mut self, x: &Operand, reverses_bits: bool) -> Operand {
        let (full, ty) = (self.filled(Signed::No, x), x.repr.parts().0);
        let part = |&part| {
            let mut part = if ty == Type::I8 { part } else { self.b.bswap(part) };
            let steps = [(4, 0x0f), (2, 0x33), (1, 0x55)].into_iter().filter(|_| reverses_bits);
            for (distance, pattern) in steps {
                let mask = (u128::MAX / 0xff * pattern) as i128;
                let (low, high) =
                    (self.with(Opcode::And, part, mask), self.with(Opcode::Ushr, part, distance));
                let (low, high) =
                    (self.with(Opcode::Shl, low, distance), self.with(Opcode::And, high, mask));
                part = self.b.or(low, high);
            }
            part
        };
        let reversed =
            Operand { repr: full.repr, parts: Parts::from_iter(full.parts.iter().rev().map(part)) };
        self.binary_with(Binary::Lshr, &reversed, (full.bits() - x.bits()).into()).taken_as(x.repr)
    }

    /// One half of `high` and `low` joined, after a shift by `count` modulo their width.
    pub(super) fn funnel(
        &mut self,
        is_left: bool,
        high: &Operand,
        low: &Operand,
        count: &Operand,
    ) -> Operand {
        let bits = high.bits();
        if is_regular(bits) {
            let count = self.convert_part(Signed::No, count.part(), Type::I32);
            let part = match (is_left, high.part(), low.part()) {
                (true, high, low) if high == low => self.b.rotl(high, count),
                (false, high, low) if high == low => self.b.rotr(low, count),
                (true, high, low) => self.b.fshl(high, low, count),
                (false, high, low) => self.b.fshr(low, high, count),
            };
            return Operand::single(high.repr, part);
        }
        let [high, low, count] = [high, low, count].map(|it| self.resize(Signed::No, it, 2 * bits));
        let count = self.binary_with(Binary::Urem, &count, bits.into());
        let raised = self.binary_with(Binary::Shl, &high, bits.into());
        let joined = self.binary(Binary::Or, &raised, &low);
        let mut shifted =
            self.binary(if is_left { Binary::Shl } else { Binary::Lshr }, &joined, &count);
        if is_left {
            shifted = self.binary_with(Binary::Lshr, &shifted, bits.into());
        }
        self.resize(Signed::No, &shifted, bits)
    }
}
