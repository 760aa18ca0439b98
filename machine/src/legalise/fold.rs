//! What is folded as it is written: constants, identities, and the halves of wide values. This is
//! why a half that is known to be zero costs nothing.
//!
//! `Simplify` has some of the same rules, but cannot run on legal IR. `docs/passes.md` has what
//! leaving them out here would cost.

use farrier_ir::{Effect, Inst, InstBuilder, IntCond, Opcode, Operations, Type, Value, evaluate};

use super::expander::{DONE, Expander};
use super::shorthand::{Shorthand, half_of};

impl Expander<'_> {
    /// Something simpler that gives the result of `inst`.
    pub(super) fn fold(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        if inst.op == TrapIf {
            return if self.bits(inst.arg(0)) == Some(0) { DONE } else { None };
        }
        let &[x, ..] = inst.args() else { return None };
        if !matches!(inst.op.effect(), Effect::Pure | Effect::MayTrap) {
            return None;
        }
        let first = self.bits(x);
        if first.is_some()
            && let Some(constant) = self.evaluated(&inst)
        {
            return Some(constant);
        }
        match inst.op {
            Iadd | Imul | Umulhi | Smulhi | And | Or | Xor if first.is_some() => {
                Some(self.apply(inst.op, &[inst.arg(1), x]))
            }
            Iadd | Isub | Imul | Umulhi | Smulhi | And | Or | Xor => self.fold_binary(inst),
            Shl | Ushr | Sshr | Rotl | Rotr => self.fold_shift(inst),
            Fshl | Fshr => self.fold_funnel_shift(inst),
            Icmp if first.is_some() => Some(self.icmp(inst.int_cond().swapped(), inst.arg(1), x)),
            Icmp => self.fold_comparison(inst),
            Select if first == Some(0) => Some(inst.arg(2)),
            Select => (first.is_some() || inst.arg(1) == inst.arg(2)).then(|| inst.arg(1)),
            Trunc | High | Concat | Bitcast => self.fold_parts(inst),
            _ => None,
        }
    }

    pub(super) fn bits(&self, value: Value) -> Option<u128> {
        self.function.as_constant(value)
    }

    /// The first operand of `value`, if `op` defines it.
    pub(super) fn source(&self, value: Value, op: Opcode) -> Option<Value> {
        let inst = &self.function[value];
        (inst.op == op).then(|| inst.arg(0))
    }

    fn evaluated(&mut self, inst: &Inst) -> Option<Value> {
        let mut operands = [0; 3];
        for (bits, &operand) in operands.iter_mut().zip(inst.args()) {
            *bits = self.bits(operand)?;
        }
        let bits = evaluate(inst, self.ty(inst.arg(0)), &operands).ok()?;
        Some(self.constant(inst.ty, bits))
    }

    fn fold_binary(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (x, y) = (inst.arg(0), inst.arg(1));
        let is_ones = self.bits(y) == Some(inst.ty.mask());
        match (inst.op, self.bits(y)) {
            (Iadd | Isub | Or | Xor, Some(0)) | (Imul, Some(1)) => Some(x),
            (Imul | Umulhi | Smulhi | And, Some(0)) => Some(y),
            (And, _) if is_ones || x == y => Some(x),
            (Or, _) if is_ones || x == y => Some(y),
            (Umulhi, Some(1)) => Some(self.like(x, 0)),
            (Imul, _) if is_ones => Some(self.subtract_from(0, x)),
            (Imul, Some(factor)) if factor.is_power_of_two() => {
                Some(self.shift(Shl, x, factor.ilog2()))
            }
            (Umulhi, Some(factor)) if factor.is_power_of_two() => {
                Some(self.shift(Ushr, x, inst.ty.bits() - factor.ilog2()))
            }
            // A masked count shows that a wide shift stays within one half.
            (And, Some(mask)) if self.function[x].op == And => {
                let inner = self.bits(self.function[x].arg(1))?;
                (inner & mask == 0).then(|| self.like(x, 0))
            }
            _ => None,
        }
    }

    /// A constant count, modulo the width.
    pub(super) fn count(&self, count: Value, ty: Type) -> Option<u32> {
        self.bits(count).map(|count| count as u32 % ty.bits())
    }

    fn fold_shift(&mut self, inst: Inst) -> Option<Value> {
        let x = inst.arg(0);
        (self.bits(x) == Some(0) || self.count(inst.arg(1), inst.ty) == Some(0)).then_some(x)
    }

    fn fold_funnel_shift(&mut self, inst: Inst) -> Option<Value> {
        let (x, fill, count) = (inst.arg(0), inst.arg(1), inst.arg(2));
        let (toward, away) = super::integer::directions(inst.op);
        match self.count(count, inst.ty) {
            Some(0) => Some(x),
            _ if self.bits(fill) == Some(0) => Some(self.apply(toward, &[x, count])),
            Some(count) if self.bits(x) == Some(0) => {
                Some(self.shift(away, fill, inst.ty.bits() - count))
            }
            _ => None,
        }
    }

    fn fold_comparison(&mut self, inst: Inst) -> Option<Value> {
        use IntCond::*;
        let (x, y, cond) = (inst.arg(0), inst.arg(1), inst.int_cond());
        let holds = match cond {
            _ if x == y => matches!(cond, Eq | Sle | Sge | Ule | Uge),
            Ult | Uge if self.bits(y) == Some(0) => cond == Uge,
            _ => return None,
        };
        Some(self.constant(Type::I32, holds.into()))
    }

    fn fold_parts(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let x = inst.arg(0);
        let inner = self.function[x];
        self.has_split |= inner.op == Concat;
        Some(match (inst.op, inner.op) {
            (Trunc, Concat) => self.resize(Uext, inst.ty, inner.arg(0)),
            // An extension to `i16` is itself done by cutting a wider one.
            (Trunc, Uext | Sext) if (self.ty(inner.arg(0)), inst.ty) != (Type::I8, Type::I16) => {
                self.resize(inner.op, inst.ty, inner.arg(0))
            }
            (High, Concat) => inner.arg(1),
            (High, Uext) => self.constant(inst.ty, 0),
            (Concat, Trunc) if self.source(inst.arg(1), High) == Some(inner.arg(0)) => inner.arg(0),
            (Bitcast, _) if inner.ty == inst.ty => x,
            (Bitcast, Bitcast) => self.bitcast(inst.ty, inner.arg(0)),
            _ => return None,
        })
    }

    /// The halves of `x`, if it takes no instruction to name them.
    pub(super) fn known_halves(&mut self, x: Value) -> Option<(Value, Value)> {
        let inst = self.function[x];
        let half = half_of(inst.ty);
        match inst.op {
            Opcode::Concat => Some((inst.arg(0), inst.arg(1))),
            Opcode::Const => Some((
                self.constant(half, inst.bits()),
                self.constant(half, inst.bits() >> half.bits()),
            )),
            _ => None,
        }
    }

    /// The lower half of `x`, if the upper is known to be its extension with zeros or the sign.
    pub(super) fn extended_half(&mut self, x: Value, is_signed: bool) -> Option<Value> {
        let (low, high) = self.known_halves(x)?;
        let (half, inst) = (self.ty(low), self.function[high]);
        let is_extension = match self.bits(low) {
            _ if !is_signed => self.bits(high) == Some(0),
            Some(bits) if half.signed(bits) < 0 => self.bits(high) == Some(half.mask()),
            Some(_) => self.bits(high) == Some(0),
            None => {
                self.source(high, Opcode::Sshr) == Some(low)
                    && self.count(inst.arg(1), half) == Some(half.bits() - 1)
            }
        };
        is_extension.then_some(low)
    }

    /// [`Self::extended_half`] of both operands.
    pub(super) fn extended_halves(&mut self, inst: Inst, is_signed: bool) -> Option<[Value; 2]> {
        let x = self.extended_half(inst.arg(0), is_signed)?;
        Some([x, self.extended_half(inst.arg(1), is_signed)?])
    }
}
