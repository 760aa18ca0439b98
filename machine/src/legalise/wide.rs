//! Integers wider than a register, as operations on their halves. The halves of an `i128` on a
//! 32-bit target are wide themselves, and go through the same rules.

use farrier_ir::{Inst, InstBuilder, IntCond, Opcode, Operations, Type, Value};

use super::expander::{Expander, is_narrow};
use super::shorthand::{Shorthand, half_of};

impl Expander<'_> {
    pub(super) fn extension(&mut self, inst: Inst) -> Option<Value> {
        let x = inst.arg(0);
        if self.is_wide(inst.ty) {
            let low = self.resize(inst.op, half_of(inst.ty), x);
            let high = if inst.op == Opcode::Sext { self.sign(low) } else { self.like(low, 0) };
            return Some(self.concat(low, high));
        }
        let is_one_step = inst.ty == Type::I32 || !is_narrow(self.ty(x));
        if is_one_step || (!is_narrow(inst.ty) && self.is_native(&inst)) {
            return None;
        }
        let word = self.convert(inst.op, Type::I32, x);
        Some(self.resize(inst.op, inst.ty, word))
    }

    /// `high` and `concat`, where the halves are not registers of their own.
    pub(super) fn halves_within_register(&mut self, inst: Inst) -> Option<Value> {
        let x = inst.arg(0);
        let whole = inst.ty.max(self.ty(x));
        if self.is_wide(whole) {
            return None;
        }
        if inst.op == Opcode::High {
            let high = self.shift(Opcode::Ushr, x, inst.ty.bits());
            return Some(self.trunc(inst.ty, high));
        }
        let (low, high) = (self.uext(whole, x), self.uext(whole, inst.arg(1)));
        let high = self.shift(Opcode::Shl, high, whole.bits() / 2);
        Some(self.or(low, high))
    }

    /// A wide sum that is cut at once needs no carry, though the target has one.
    pub(super) fn truncated_sum(&mut self, trunc: Value) -> Option<Value> {
        let inst = self.function[trunc];
        let sum = self.function[inst.arg(0)];
        if !matches!(sum.op, Opcode::Iadd | Opcode::Isub)
            || self.function.previous_inst(trunc) != Some(inst.arg(0))
        {
            return None;
        }
        let operands = [sum.arg(0), sum.arg(1)].map(|operand| self.trunc(inst.ty, operand));
        Some(self.apply(sum.op, &operands))
    }

    pub(super) fn select_of_low_halves(&mut self, inst: Inst) -> Option<Value> {
        if !self.is_wide(inst.ty) {
            return None;
        }
        let (yes, no) = (self.known_halves(inst.arg(1))?, self.known_halves(inst.arg(2))?);
        (yes.1 == no.1).then(|| {
            let low = self.select(inst.arg(0), yes.0, no.0);
            self.concat(low, yes.1)
        })
    }

    /// The cases in which the halves do better than a native wide instruction.
    pub(super) fn by_known_halves(&mut self, inst: Inst) -> Option<Value> {
        let has_low_zero = |this: &mut Self, x| {
            this.known_halves(x).is_some_and(|(low, _)| this.bits(low) == Some(0))
        };
        match inst.op {
            Opcode::Iadd if has_low_zero(self, inst.arg(0)) => self.by_halves(inst),
            Opcode::Iadd | Opcode::Isub if has_low_zero(self, inst.arg(1)) => self.by_halves(inst),
            Opcode::Icmp => self.compare_one_half(inst),
            _ => None,
        }
    }

    fn compare_one_half(&mut self, inst: Inst) -> Option<Value> {
        use IntCond::*;
        let (x, cond) = (inst.arg(0), inst.int_cond());
        let (y_low, y_high) = self.known_halves(inst.arg(1))?;
        let half = self.ty(y_low);
        if let Some((x_low, x_high)) = self.known_halves(x)
            && x_high == y_high
        {
            return Some(self.icmp(unsigned(cond), x_low, y_low));
        }
        if let Some([x, y]) = self.extended_halves(inst, true) {
            return Some(self.icmp(cond, x, y));
        }
        let low_never_decides = match cond {
            Eq | Ne if self.bits(inst.arg(1)) == Some(0) => return self.by_halves(inst),
            Eq | Ne => false,
            Slt | Sge | Ult | Uge => self.bits(y_low) == Some(0),
            Sle | Sgt | Ule | Ugt => self.bits(y_low) == Some(half.mask()),
        };
        low_never_decides.then(|| {
            let x_high = self.high(half, x);
            self.icmp(cond, x_high, y_high)
        })
    }

    /// None for the operations that are written over whole values at every width.
    pub(super) fn by_halves(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (op, x) = (inst.op, inst.arg(0));
        let (low, high) = match op {
            And | Or | Xor => {
                let (x, y) = (self.halves(x), self.halves(inst.arg(1)));
                (self.apply(op, &[x.0, y.0]), self.apply(op, &[x.1, y.1]))
            }
            Iadd | Isub => self.wide_sum(op, x, inst.arg(1)),
            Imul => self.wide_product(inst),
            Shl | Ushr | Sshr => self.wide_shift(op, x, inst.arg(1)),
            Rotl => self.wide_funnel_shift(Fshl, x, x, inst.arg(1)),
            Rotr => self.wide_funnel_shift(Fshr, x, x, inst.arg(1)),
            Fshl | Fshr => self.wide_funnel_shift(op, x, inst.arg(1), inst.arg(2)),
            Clz | Ctz | Popcnt => {
                let count = self.wide_count(op, x);
                (count, self.like(count, 0))
            }
            Bswap => {
                let (low, high) = self.halves(x);
                (self.bswap(high), self.bswap(low))
            }
            Icmp => return Some(self.wide_comparison(inst.int_cond(), x, inst.arg(1))),
            _ => return None,
        };
        Some(self.concat(low, high))
    }

    fn wide_sum(&mut self, op: Opcode, x: Value, y: Value) -> (Value, Value) {
        let (x, y) = (self.halves(x), self.halves(y));
        let low = self.apply(op, &[x.0, y.0]);
        let carry = match op {
            Opcode::Isub => self.icmp(IntCond::Ult, x.0, y.0),
            // The constant, if there is one, makes the better operand.
            _ if self.bits(x.0).is_some() => self.icmp(IntCond::Ult, low, x.0),
            _ => self.icmp(IntCond::Ult, low, y.0),
        };
        let carry = self.resize(Opcode::Uext, self.ty(low), carry);
        let high = self.apply(op, &[x.1, y.1]);
        (low, self.apply(op, &[high, carry]))
    }

    fn wide_product(&mut self, inst: Inst) -> (Value, Value) {
        if let Some([x, y]) = self.extended_halves(inst, true) {
            return (self.imul(x, y), self.smulhi(x, y));
        }
        let (x, y) = (self.halves(inst.arg(0)), self.halves(inst.arg(1)));
        let (first, second) = (self.imul(x.0, y.1), self.imul(x.1, y.0));
        let cross = self.iadd(first, second);
        // Side by side, so that a target can make them one instruction.
        let (low, high) = (self.imul(x.0, y.0), self.umulhi(x.0, y.0));
        (low, self.iadd(high, cross))
    }

    /// Whether a count, modulo the width, reaches into the other half. Only 0 means no.
    fn crosses(&mut self, count: Value, half: Value) -> Value {
        self.with(Opcode::And, count, self.ty(half).bits().into())
    }

    /// Puts first the half that bits move out of, or undoes that.
    fn source_first(is_left: bool, (low, high): (Value, Value)) -> (Value, Value) {
        if is_left { (low, high) } else { (high, low) }
    }

    fn wide_shift(&mut self, op: Opcode, x: Value, count: Value) -> (Value, Value) {
        let is_left = op == Opcode::Shl;
        let (source, sink) = Self::source_first(is_left, self.halves(x));
        let funnel = if is_left { Opcode::Fshl } else { Opcode::Fshr };
        let filled = self.apply(funnel, &[sink, source, count]);
        let emptied = self.apply(op, &[source, count]);
        let empty = if op == Opcode::Sshr { self.sign(source) } else { self.like(source, 0) };
        let crosses = self.crosses(count, source);
        let sink = self.select(crosses, emptied, filled);
        Self::source_first(is_left, (self.select(crosses, empty, emptied), sink))
    }

    fn wide_funnel_shift(
        &mut self,
        op: Opcode,
        x: Value,
        y: Value,
        count: Value,
    ) -> (Value, Value) {
        let is_left = op == Opcode::Fshl;
        let (second, first) = Self::source_first(is_left, self.halves(x));
        let (fourth, third) = Self::source_first(is_left, self.halves(y));
        let crosses = self.crosses(count, first);
        let outer = self.select(crosses, second, first);
        let middle = self.select(crosses, third, second);
        let inner = if x == y { outer } else { self.select(crosses, fourth, third) };
        let sink = self.apply(op, &[outer, middle, count]);
        Self::source_first(is_left, (self.apply(op, &[middle, inner, count]), sink))
    }

    fn wide_count(&mut self, op: Opcode, x: Value) -> Value {
        let (first, second) = Self::source_first(op != Opcode::Clz, self.halves(x));
        if op == Opcode::Popcnt {
            let (first, second) = (self.popcnt(first), self.popcnt(second));
            return self.iadd(first, second);
        }
        let is_empty = self.compare(IntCond::Eq, first, 0);
        let counted = self.select(is_empty, second, first);
        let width = self.like(first, self.ty(first).bits().into());
        let skipped = self.or_zero(is_empty, width);
        let count = self.apply(op, &[counted]);
        self.iadd(count, skipped)
    }

    fn wide_comparison(&mut self, cond: IntCond, x: Value, y: Value) -> Value {
        use IntCond::*;
        let (x, y) = (self.halves(x), self.halves(y));
        let strict = match cond {
            Eq | Ne => {
                let (low, high) = (self.xor(x.0, y.0), self.xor(x.1, y.1));
                let differences = self.or(low, high);
                return self.compare(cond, differences, 0);
            }
            Sle => Slt,
            Sge => Sgt,
            Ule => Ult,
            Uge => Ugt,
            _ => cond,
        };
        let (is_tied, by_low) = (self.icmp(Eq, x.1, y.1), self.icmp(unsigned(cond), x.0, y.0));
        let (by_low, by_high) = (self.and(is_tied, by_low), self.icmp(strict, x.1, y.1));
        self.or(by_high, by_low)
    }
}

/// The same order among unsigned numbers.
pub(super) fn unsigned(cond: IntCond) -> IntCond {
    match cond {
        IntCond::Slt => IntCond::Ult,
        IntCond::Sle => IntCond::Ule,
        IntCond::Sgt => IntCond::Ugt,
        IntCond::Sge => IntCond::Uge,
        _ => cond,
    }
}
