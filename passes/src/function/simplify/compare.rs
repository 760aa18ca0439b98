//! Rules for comparisons, and for the selects, branches and traps that test them.

use farrier_ir::IntCond::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use farrier_ir::Opcode::{Fcmp, Icmp, Select, Sext, Trunc, Uext, Vicmp};
use farrier_ir::{Inst, IntCond, Type, Value};

use super::Rewrite::{Same, To};
use super::{Rewrite, Rules, with_operand};
use crate::bits::{is_boolean, possible_bits};
use crate::matchers::{operand_of, with_constant};

impl Rules<'_> {
    /// The comparison that gives the opposite of `value`, if there is one.
    pub(super) fn negation(&self, value: Value) -> Option<Inst> {
        let inst = self.function[value];
        match inst.op {
            Icmp => Some(inst.with_int_cond(inst.int_cond().negated())),
            // Targets would only make another condition from its opposite again.
            Fcmp if inst.float_cond().negated().is_basic() => {
                Some(inst.with_float_cond(inst.float_cond().negated()))
            }
            _ => None,
        }
    }

    fn becomes_zero_test(&mut self, cond: IntCond, x: Value) -> Option<Rewrite> {
        let zero = self.function.constant(self.function.ty(x), 0);
        Some(To(Inst::new(Icmp, Type::I32, &[x, zero]).with_int_cond(cond)))
    }

    #[inline]
    pub(super) fn compare(&mut self, inst: Inst) -> Option<Rewrite> {
        let (cond, x, y) = (inst.int_cond(), inst.arg(0), inst.arg(1));
        let Some(bound) = self.function.as_constant(y) else {
            let holds = matches!(cond, Eq | Sle | Sge | Ule | Uge);
            return match self.distance(x, y)? {
                0 => self.is(holds.into()),
                _ if matches!(cond, Eq | Ne) => self.is((cond == Ne).into()),
                _ => None,
            };
        };
        if let Some(rewrite) =
            self.compare_cases(inst).or_else(|| self.compare_extended(inst, bound))
        {
            return Some(rewrite);
        }
        let all = self.function.ty(x).mask();
        let (least, greatest) =
            if cond.is_signed() { (all ^ all >> 1, all >> 1) } else { (0, all) };
        match (cond, bound) {
            (Eq | Ne, 0) => self.test_for_zero(cond, x),
            (Eq | Ne, _) => None,
            (Ugt, 0) | (Uge, 1) => self.becomes_zero_test(Ne, x),
            (Ule, 0) | (Ult, 1) => self.becomes_zero_test(Eq, x),
            (Ult | Slt | Uge | Sge, _) if bound == least => {
                self.is(matches!(cond, Uge | Sge).into())
            }
            (Ugt | Sgt | Ule | Sle, _) if bound == greatest => {
                self.is(matches!(cond, Ule | Sle).into())
            }
            _ => None,
        }
    }

    /// Targets compare whole registers, so a truncation that loses nothing goes.
    #[inline]
    fn compare_extended(&mut self, inst: Inst, bound: u128) -> Option<Rewrite> {
        let (narrow, wide) =
            (self.function.ty(inst.arg(0)), operand_of(self.function, inst.arg(0), Trunc)?);
        let kept = narrow.mask() >> u32::from(inst.int_cond().is_signed());
        if narrow >= Type::I32 || (possible_bits(self.function, wide) | bound) & !kept != 0 {
            return None;
        }
        let bound = self.function.constant(self.function.ty(wide), bound);
        Some(To(Inst::new(Icmp, Type::I32, &[wide, bound]).with_int_cond(inst.int_cond())))
    }

    #[inline]
    fn test_for_zero(&mut self, cond: IntCond, x: Value) -> Option<Rewrite> {
        let inner = self.function[x];
        match inner.op {
            Uext | Sext if self.function.ty(inner.arg(0)).bits() >= 32 => {
                self.becomes_zero_test(cond, inner.arg(0))
            }
            _ => None,
        }
    }

    /// The `i32` that a condition tests for 0, and whether it holds if that is 0.
    #[inline]
    fn tested(&mut self, condition: Value) -> Option<(Value, bool)> {
        let Some((x, bound)) = with_constant(self.function, condition, Icmp) else {
            return self.deciding(condition);
        };
        let cond = self.function[condition].int_cond();
        let is_plain = bound == 0 && matches!(cond, Eq | Ne) && self.function.ty(x) == Type::I32;
        is_plain.then_some((x, cond == Eq))
    }

    pub(super) fn select(&mut self, inst: Inst) -> Option<Rewrite> {
        let (condition, yes, no) = (inst.arg(0), inst.arg(1), inst.arg(2));
        if let Some(bits) = self.function.as_constant(condition) {
            return Some(Same(if bits != 0 { yes } else { no }));
        }
        if yes == no {
            return Some(Same(yes));
        }
        if let Some((x, is_negated)) = self.tested(condition) {
            return self.becomes(Select, &if is_negated { [x, no, yes] } else { [x, yes, no] });
        }
        match (inst.ty, self.function.as_constant(yes)?, self.function.as_constant(no)?) {
            (Type::I32, 1, 0) => self.becomes_zero_test(Ne, condition),
            (Type::I32, 0, 1) => self.becomes_zero_test(Eq, condition),
            (ty, 1, 0) if ty.is_int() && is_boolean(self.function[condition].op) => {
                self.becomes(if ty > Type::I32 { Uext } else { Trunc }, &[condition])
            }
            _ => None,
        }
    }

    #[inline]
    pub(super) fn branch(&mut self, inst: Inst) -> Option<Rewrite> {
        let (x, is_negated) = self.tested(inst.arg(0))?;
        if is_negated {
            let [yes, no] = [0, 1].map(|position| self.function.edge(self.value, position));
            self.function.swap_edges(yes, no);
            self.swapped.extend(self.function.block_of(self.value));
        }
        with_operand(inst, 0, x)
    }

    /// The signs of lanes need no comparison with 0.
    pub(super) fn bitmask(&mut self, inst: Inst) -> Option<Rewrite> {
        let (x, bound) = with_constant(self.function, inst.arg(0), Vicmp)?;
        let test = &self.function[inst.arg(0)];
        ((test.shape, test.int_cond(), bound) == (inst.shape, Slt, 0))
            .then(|| with_operand(inst, 0, x))?
    }

    pub(super) fn trap_if(&mut self, inst: Inst) -> Option<Rewrite> {
        let (x, _) = self.tested(inst.arg(0)).filter(|&(_, is_negated)| !is_negated)?;
        with_operand(inst, 0, x)
    }
}
