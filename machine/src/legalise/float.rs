//! Signs, extremes, roundings and the rarer comparisons of floats, from arithmetic, C's comparisons
//! and selection.

use farrier_ir::{FloatCond, Inst, InstBuilder, IntCond, Opcode, Operations, Value};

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

    /// An `fcmp` or `vfcmp`. A branch looks through the negation of a scalar.
    pub(super) fn by_basic_conditions(&mut self, inst: Inst) -> Value {
        use FloatCond::*;
        let (x, y, is_scalar) = (inst.arg(0), inst.arg(1), inst.op == Opcode::Fcmp);
        let test = |this: &mut Self, cond, x, y| match is_scalar {
            true => this.fcmp(cond, x, y),
            false => this.vfcmp(inst.shape, cond, x, y),
        };
        let [either, both] =
            if is_scalar { [Opcode::Or, Opcode::And] } else { [Opcode::Vor, Opcode::Vand] };
        match inst.float_cond() {
            cond @ (Ord | Uno) => {
                let (cond, join) = if cond == Ord { (Eq, both) } else { (Ne, either) };
                let first = test(self, cond, x, x);
                // The test of one number is written with itself or with 0.
                if x == y || self.bits(y) == Some(0) {
                    return first;
                }
                let second = test(self, cond, y, y);
                self.apply(join, &[first, second])
            }
            One => {
                let sides = [test(self, Lt, x, y), test(self, Gt, x, y)];
                self.apply(either, &sides)
            }
            cond => {
                let opposite = test(self, cond.negated(), x, y);
                if is_scalar { self.compare(IntCond::Eq, opposite, 0) } else { self.vnot(opposite) }
            }
        }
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
