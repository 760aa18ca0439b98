//! Division and remainder: their checks, and the cases that need no [`Helper`](super::Helper).

use farrier_ir::{Inst, InstBuilder, IntCond, Opcode, Operations, Type, Value};

use super::expander::{Expander, is_narrow};
use super::shorthand::{Shorthand, sign_bit};

impl Expander<'_> {
    pub(super) fn division(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (op, ty, x, y) = (inst.op, inst.ty, inst.arg(0), inst.arg(1));
        let (is_signed, is_remainder) = (matches!(op, Sdiv | Srem), matches!(op, Urem | Srem));
        if self.is_wide(ty)
            && let Some(halves) = self.extended_halves(inst, false)
        {
            let op = if is_remainder { Urem } else { Udiv };
            let low = self.checked(op, self.ty(halves[0]), &halves, inst.trap, None);
            return Some(self.uext(ty, low));
        }
        if !is_narrow(ty) && self.is_native(&inst) {
            return None;
        }
        if inst.may_trap() {
            self.check_division(inst);
            return Some(self.apply(op, &[x, y]));
        }
        if is_narrow(ty) {
            let word = self.with_widened(if is_signed { Sext } else { Uext }, inst);
            return Some(self.trunc(ty, word));
        }
        let divide = if is_signed { Sdiv } else { Udiv };
        if is_remainder && (ty == Type::I32 || self.has(divide, ty, &[x, y])) {
            return Some(self.remainder(divide, x, y));
        }
        // The error of a double's quotient is too small to carry it to the next whole number.
        (ty == Type::I32).then(|| {
            let (widen, back) = if is_signed { (Sitof, Ftosi) } else { (Uitof, Ftoui) };
            let operands = [x, y].map(|operand| self.convert(widen, Type::F64, operand));
            let quotient = self.apply(Fdiv, &operands);
            self.convert(back, ty, quotient)
        })
    }

    fn check_division(&mut self, inst: Inst) {
        let (x, y) = (inst.arg(0), inst.arg(1));
        if let Some(code) = inst.trap {
            let is_zero = self.compare(IntCond::Eq, y, 0);
            self.trap_if(is_zero, code);
        }
        if let Some(code) = inst.overflow_trap().filter(|_| inst.op == Opcode::Sdiv) {
            let is_minus_one = self.compare(IntCond::Eq, y, u128::MAX);
            let is_least = self.compare(IntCond::Eq, x, sign_bit(inst.ty));
            let overflows = self.and(is_minus_one, is_least);
            self.trap_if(overflows, code);
        }
    }

    fn remainder(&mut self, divide: Opcode, x: Value, mut y: Value) -> Value {
        if divide == Opcode::Sdiv {
            // 1 leaves the same remainder as -1, and cannot overflow.
            let (is_minus_one, one) = (self.compare(IntCond::Eq, y, u128::MAX), self.like(y, 1));
            y = self.select(is_minus_one, one, y);
        }
        let quotient = self.apply(divide, &[x, y]);
        let multiple = self.imul(quotient, y);
        self.isub(x, multiple)
    }
}
