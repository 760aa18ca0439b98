//! Signs, extremes and roundings of floats, from arithmetic, comparison and selection.

use farrier_ir::{FloatCond, Inst, InstBuilder, Opcode, Operations, Value};

use super::convert::precision;
use super::expander::Expander;
use super::shorthand::{Shorthand, int_like, power_of_two, sign_bit};

impl Expander<'_> {
    /// None for the operations that every target must have.
    pub(super) fn float(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (x, sign) = (inst.arg(0), sign_bit(inst.ty));
        let bits = match inst.op {
            Fneg => self.on_bits(Xor, x, sign),
            Fabs => self.on_bits(And, x, !sign),
            Fcopysign => {
                let (size, sign) =
                    (self.on_bits(And, x, !sign), self.on_bits(And, inst.arg(1), sign));
                self.or(size, sign)
            }
            Fmin | Fmax => return Some(self.min_max(inst.op, x, inst.arg(1))),
            Fceil | Ffloor | Ftrunc | Fnearest => return Some(self.round(inst.op, x)),
            _ => return None,
        };
        Some(self.bitcast(inst.ty, bits))
    }

    fn on_bits(&mut self, op: Opcode, x: Value, mask: u128) -> Value {
        let bits = self.bitcast(int_like(self.ty(x)), x);
        self.with(op, bits, mask)
    }

    /// A comparison decides, unless both are zeros or one is NaN. Then a sum is right.
    fn min_max(&mut self, op: Opcode, x: Value, y: Value) -> Value {
        let (cond, sum) = if op == Opcode::Fmax {
            (FloatCond::Gt, self.fadd(x, y))
        } else {
            let negated = self.fneg(x);
            let negated = self.fsub(negated, y);
            (FloatCond::Lt, self.fneg(negated))
        };
        let is_first = self.fcmp(cond, x, y);
        let chosen = self.select(is_first, x, y);
        let (x, y) = (self.fabs(x), self.fabs(y));
        let size = self.fadd(x, y);
        let is_ordinary = self.compare_float(FloatCond::Gt, size, 0.0);
        self.select(is_ordinary, chosen, sum)
    }

    fn round(&mut self, op: Opcode, x: Value) -> Value {
        let size = self.fabs(x);
        // From here on floats have no fraction, so adding it rounds, and larger ones are whole.
        let limit = self.float_like(x, power_of_two(precision(self.ty(x)) - 1));
        let is_small = self.fcmp(FloatCond::Lt, size, limit);
        let bias = self.or_zero(is_small, limit);
        let biased = self.fadd(size, bias);
        let nearest = self.fsub(biased, bias);
        let rounded = match op {
            Opcode::Fnearest => nearest,
            Opcode::Ftrunc => self.step_back(FloatCond::Gt, nearest, size, -1.0),
            _ => {
                let nearest = self.fcopysign(nearest, x);
                if op == Opcode::Ffloor {
                    return self.step_back(FloatCond::Gt, nearest, x, -1.0);
                }
                self.step_back(FloatCond::Lt, nearest, x, 1.0)
            }
        };
        self.fcopysign(rounded, x)
    }

    /// Adds `step` to `rounded` if it went `past` the number `exact`.
    fn step_back(&mut self, past: FloatCond, rounded: Value, exact: Value, step: f64) -> Value {
        let stepped = self.with_float(Opcode::Fadd, rounded, step);
        let is_past = self.fcmp(past, rounded, exact);
        self.select(is_past, stepped, rounded)
    }
}
