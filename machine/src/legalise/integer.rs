//! The less common integer operations, from addition, multiplication, logic and shifts.

use farrier_ir::{Inst, InstBuilder, IntCond, Opcode, Operations, Type, Value};

use super::expander::Expander;
use super::shorthand::Shorthand;

/// The shift in the direction of a rotation or funnel shift, and the opposite one.
pub(super) fn directions(op: Opcode) -> (Opcode, Opcode) {
    match op {
        Opcode::Rotl | Opcode::Fshl => (Opcode::Shl, Opcode::Ushr),
        _ => (Opcode::Ushr, Opcode::Shl),
    }
}

/// The lower `bits` of every group of twice as many.
pub(super) fn alternate(bits: u32) -> u128 {
    u128::MAX / ((1 << bits) + 1)
}

impl Expander<'_> {
    /// None for the operations that every target must have.
    pub(super) fn integer(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let x = inst.arg(0);
        Some(match inst.op {
            Umulhi | Smulhi => self.high_product(inst),
            Rotl | Rotr => self.rotation(inst),
            Fshl | Fshr => self.funnel_shift(inst.op, x, inst.arg(1), inst.arg(2)),
            Clz => self.leading_zeros(x),
            Ctz => self.trailing_zeros(x),
            Popcnt => self.set_bits(x),
            Bswap => self.reversed_bytes(x),
            UaddOverflows | SaddOverflows | SsubOverflows | UmulOverflows | SmulOverflows => {
                self.overflows(inst.op, x, inst.arg(1))
            }
            _ => return None,
        })
    }

    fn high_product(&mut self, inst: Inst) -> Value {
        let (x, y, is_signed) = (inst.arg(0), inst.arg(1), inst.op == Opcode::Smulhi);
        if inst.ty < self.register {
            let extension = if is_signed { Opcode::Sext } else { Opcode::Uext };
            let operands = [x, y].map(|operand| self.convert(extension, self.register, operand));
            let product = self.apply(Opcode::Imul, &operands);
            return self.high(inst.ty, product);
        }
        if !is_signed {
            return self.schoolbook_high_product(x, y);
        }
        // Read as unsigned, a negative factor is too large by one unit of the upper half.
        let mut product = self.umulhi(x, y);
        for (factor, other) in [(x, y), (y, x)] {
            let sign = self.sign(factor);
            let excess = self.and(sign, other);
            product = self.isub(product, excess);
        }
        product
    }

    /// Each digit is half the width. Among wide values, taking digits folds away.
    fn schoolbook_high_product(&mut self, x: Value, y: Value) -> Value {
        let bits = self.ty(x).bits() / 2;
        let digits = |this: &mut Self, x| {
            (this.with(Opcode::And, x, (1 << bits) - 1), this.shift(Opcode::Ushr, x, bits))
        };
        let multiply_add = |this: &mut Self, x, y, addend| {
            let product = this.imul(x, y);
            this.iadd(product, addend)
        };
        let (x, y) = (digits(self, x), digits(self, y));
        let lowest = self.imul(x.0, y.0);
        let carry = self.shift(Opcode::Ushr, lowest, bits);
        let first = multiply_add(self, x.1, y.0, carry);
        let first = digits(self, first);
        let second = multiply_add(self, x.0, y.1, first.0);
        let carry = self.shift(Opcode::Ushr, second, bits);
        let highest = multiply_add(self, x.1, y.1, first.1);
        self.iadd(highest, carry)
    }

    fn rotation(&mut self, inst: Inst) -> Value {
        let (x, count) = (inst.arg(0), inst.arg(1));
        let opposite = if inst.op == Opcode::Rotl { Opcode::Rotr } else { Opcode::Rotl };
        let rest = self.subtract_from(0, count);
        let rest = match self.count(rest, inst.ty) {
            Some(rest) => self.constant(Type::I32, rest.into()),
            None => rest,
        };
        if self.has(opposite, inst.ty, &[x, rest]) {
            return self.apply(opposite, &[x, rest]);
        }
        let (toward, away) = directions(inst.op);
        let (kept, wrapped) = (self.apply(toward, &[x, count]), self.apply(away, &[x, rest]));
        self.or(kept, wrapped)
    }

    fn funnel_shift(&mut self, op: Opcode, x: Value, fill: Value, count: Value) -> Value {
        let (ty, (toward, away)) = (self.ty(x), directions(op));
        let filling = match self.count(count, ty) {
            Some(count) => self.shift(away, fill, ty.bits() - count),
            // Two steps, because a count of 0 must bring in nothing.
            None => {
                let fill = self.shift(away, fill, 1);
                let rest = self.with(Opcode::Xor, count, u128::MAX);
                self.apply(away, &[fill, rest])
            }
        };
        let kept = self.apply(toward, &[x, count]);
        self.or(kept, filling)
    }

    fn leading_zeros(&mut self, mut x: Value) -> Value {
        for step in 0..self.ty(x).bits().ilog2() {
            let lower = self.shift(Opcode::Ushr, x, 1 << step);
            x = self.or(x, lower);
        }
        let leading = self.with(Opcode::Xor, x, u128::MAX);
        self.popcnt(leading)
    }

    fn trailing_zeros(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        let (less, clear) = (self.with(Opcode::Isub, x, 1), self.with(Opcode::Xor, x, u128::MAX));
        let trailing = self.and(less, clear);
        if self.has(Opcode::Popcnt, ty, &[x]) || !self.has(Opcode::Clz, ty, &[x]) {
            return self.popcnt(trailing);
        }
        let others = self.clz(trailing);
        self.subtract_from(ty.bits().into(), others)
    }

    /// The odd groups of `bits`, moved down to the places of the even ones.
    fn odd_groups(&mut self, x: Value, bits: u32) -> Value {
        let moved = self.shift(Opcode::Ushr, x, bits);
        self.with(Opcode::And, moved, alternate(bits))
    }

    fn set_bits(&mut self, x: Value) -> Value {
        let odd = self.odd_groups(x, 1);
        let pairs = self.isub(x, odd);
        let (even, odd) = (self.with(Opcode::And, pairs, alternate(2)), self.odd_groups(pairs, 2));
        let nibbles = self.iadd(even, odd);
        let odd = self.shift(Opcode::Ushr, nibbles, 4);
        let bytes = self.iadd(nibbles, odd);
        let bytes = self.with(Opcode::And, bytes, alternate(4));
        let sums = self.with(Opcode::Imul, bytes, u128::MAX / 0xff);
        self.shift(Opcode::Ushr, sums, self.ty(x).bits() - 8)
    }

    fn reversed_bytes(&mut self, mut x: Value) -> Value {
        let half = self.ty(x).bits() / 2;
        for bits in [8, 16].into_iter().filter(|&bits| bits < half) {
            let (even, odd) =
                (self.with(Opcode::And, x, alternate(bits)), self.odd_groups(x, bits));
            let even = self.shift(Opcode::Shl, even, bits);
            x = self.or(even, odd);
        }
        self.shift(Opcode::Rotl, x, half)
    }

    fn overflows(&mut self, op: Opcode, x: Value, y: Value) -> Value {
        match op {
            Opcode::UaddOverflows => {
                let sum = self.iadd(x, y);
                self.icmp(IntCond::Ult, sum, x)
            }
            Opcode::UmulOverflows => {
                let high = self.umulhi(x, y);
                self.compare(IntCond::Ne, high, 0)
            }
            Opcode::SmulOverflows => {
                let (low, high) = (self.imul(x, y), self.smulhi(x, y));
                let sign = self.sign(low);
                self.icmp(IntCond::Ne, high, sign)
            }
            // The result must lie on the side of `x` that the sign of `y` says.
            _ => {
                let (op, side) = match op {
                    Opcode::SaddOverflows => (Opcode::Iadd, IntCond::Slt),
                    _ => (Opcode::Isub, IntCond::Sgt),
                };
                let result = self.apply(op, &[x, y]);
                let (is, should_be) =
                    (self.icmp(side, result, x), self.compare(IntCond::Slt, y, 0));
                self.xor(is, should_be)
            }
        }
    }
}
