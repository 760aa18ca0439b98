//! Integers of over 128 bits, which fill their limbs of 64.

use farrier_ir::{InstBuilder, IntCond, Opcode, Operations, Type, Value};

use super::Translator;
use crate::intrinsic::Signed;
use crate::model::operations::Binary;
use crate::repr::{Operand, Parts, Repr};

impl Translator<'_> {
    /// The limbs of an integer of any width that fills its parts.
    pub(super) fn limbs(&mut self, signed: Signed, x: &Operand) -> Parts {
        match x.bits() {
            ..=64 => Parts::from_slice(&[self.convert_part(signed, x.part(), Type::I64)]),
            65..=128 => Parts::from_slice(&[
                self.b.trunc(Type::I64, x.part()),
                self.b.high(Type::I64, x.part()),
            ]),
            _ => x.parts.clone(),
        }
    }

    /// The integer of any width that these limbs start with. What is above it is not cleared.
    pub(super) fn join_limbs(&mut self, limbs: &[Value], bits: u32) -> Operand {
        let repr = Repr::int(bits);
        match bits {
            ..=64 => Operand::single(repr, self.convert_part(Signed::No, limbs[0], repr.parts().0)),
            65..=128 => Operand::single(repr, self.b.concat(limbs[0], limbs[1])),
            _ => Operand { repr, parts: Parts::from_slice(&limbs[..bits.div_ceil(64) as usize]) },
        }
    }

    /// The limb that would follow.
    fn extension(&mut self, signed: Signed, limbs: &[Value]) -> Value {
        match signed {
            Signed::Yes => self.with(Opcode::Sshr, limbs[limbs.len() - 1], 63),
            Signed::No => self.b.constant(Type::I64, 0),
        }
    }

    pub(super) fn resize_limbs(&mut self, signed: Signed, x: &Operand, bits: u32) -> Operand {
        let mut limbs = self.limbs(signed, x);
        let extension = self.extension(signed, &limbs);
        limbs.resize(bits.div_ceil(64) as usize, extension);
        self.join_limbs(&limbs, bits)
    }

    pub(super) fn compare_limbs(&mut self, cond: IntCond, x: &[Value], y: &[Value]) -> Value {
        use IntCond::*;
        let unsigned = match cond {
            Slt => Ult,
            Sle => Ule,
            Sgt => Ugt,
            Sge => Uge,
            _ => cond,
        };
        let mut holds = self.b.icmp(unsigned, x[0], y[0]);
        for at in 1..x.len() {
            let here = self.b.icmp(if at == x.len() - 1 { cond } else { unsigned }, x[at], y[at]);
            let is_equal = self.b.icmp(Eq, x[at], y[at]);
            holds = self.b.select(is_equal, holds, here);
        }
        holds
    }

    pub(super) fn on_limbs(&mut self, op: Binary, x: &Operand, y: &Operand) -> Operand {
        use Binary::*;
        let parts = match op {
            And | Or | Xor => {
                let limb = |(&x, &y)| {
                    let [x, y] = [x, y].map(|limb| Operand::single(Repr::int(64), limb));
                    self.binary(op, &x, &y).part()
                };
                x.parts.iter().zip(&y.parts).map(limb).collect()
            }
            Add | Sub => self.add_limbs(op, &x.parts, &y.parts),
            Mul => self.multiply_limbs(&x.parts, &y.parts),
            Shl | Lshr | Ashr => self.shift_limbs(op, &x.parts, y.part()),
            Udiv => self.divide_limbs(x, y).0.parts,
            Urem => self.divide_limbs(x, y).1.parts,
            Sdiv | Srem => {
                let ((x, x_is_negative), (y, y_is_negative)) =
                    (self.magnitude(x), self.magnitude(y));
                let (quotient, remainder) = self.divide_limbs(&x, &y);
                let signs_differ = self.b.xor(x_is_negative, y_is_negative);
                match op {
                    Sdiv => self.negate_if(signs_differ, &quotient).parts,
                    _ => self.negate_if(x_is_negative, &remainder).parts,
                }
            }
        };
        Operand { repr: x.repr, parts }
    }

    fn add_limbs(&mut self, op: Binary, x: &[Value], y: &[Value]) -> Parts {
        let mut carry = self.b.constant(Type::I64, 0);
        let limb = |(&x, &y)| {
            let [x, y, carry_in] = [x, y, carry].map(|limb| Operand::single(Repr::int(64), limb));
            let (partial, first) = self.with_overflow(op, Signed::No, &x, &y);
            let (limb, second) = self.with_overflow(op, Signed::No, &partial, &carry_in);
            let either = self.b.or(first, second);
            carry = self.b.uext(Type::I64, either);
            limb.part()
        };
        x.iter().zip(y).map(limb).collect()
    }

    fn multiply_limbs(&mut self, x: &[Value], y: &[Value]) -> Parts {
        let zero = self.b.constant(Type::I64, 0);
        let mut product = Parts::from_elem(zero, x.len());
        for (start, &x) in x.iter().enumerate() {
            let mut carry = zero;
            for (limb, &y) in product[start..].iter_mut().zip(y) {
                let (low, high) = (self.b.imul(x, y), self.b.umulhi(x, y));
                let mut sum = self.b.concat(low, high);
                for addend in [*limb, carry] {
                    let addend = self.b.concat(addend, zero);
                    sum = self.b.iadd(sum, addend);
                }
                (*limb, carry) = (self.b.trunc(Type::I64, sum), self.b.high(Type::I64, sum));
            }
        }
        product
    }

    /// Moves whole limbs by each bit of the count in turn, and then what is left of it.
    fn shift_limbs(&mut self, op: Binary, x: &[Value], count: Value) -> Parts {
        let is_left = op == Binary::Shl;
        let fill = self.extension(if op == Binary::Ashr { Signed::Yes } else { Signed::No }, x);
        let count = self.convert_part(Signed::No, count, Type::I32);
        let known = self.b.function().as_constant(count);
        // In this order, each limb takes its bits from those after it.
        let mut limbs = Parts::from_slice(x);
        if is_left {
            limbs.reverse();
        }
        for distance in (0..).map(|bit| 1usize << bit).take_while(|&distance| distance < x.len()) {
            let bit = 64 * distance as u128;
            let moves = known.is_none().then(|| self.with(Opcode::And, count, bit as i128));
            for at in 0..limbs.len() {
                let source = limbs.get(at + distance).copied().unwrap_or(fill);
                limbs[at] = match moves {
                    Some(moves) => self.b.select(moves, source, limbs[at]),
                    None if known.unwrap_or(0) & bit != 0 => source,
                    None => limbs[at],
                };
            }
        }
        if known.is_none_or(|count| count % 64 != 0) {
            for at in 0..limbs.len() {
                let (limb, next) = (limbs[at], limbs.get(at + 1).copied().unwrap_or(fill));
                limbs[at] = if is_left {
                    self.b.fshl(limb, next, count)
                } else {
                    self.b.fshr(limb, next, count)
                };
            }
        }
        if is_left {
            limbs.reverse();
        }
        limbs
    }

    /// The quotient and the remainder, by a loop that finds one bit a turn.
    fn divide_limbs(&mut self, x: &Operand, y: &Operand) -> (Operand, Operand) {
        let (bits, count) = (x.bits(), x.parts.len());
        let (turn, done) = (self.add_inner_block(), self.add_inner_block());
        let (zero, turns) = (self.int(bits, 0), self.b.constant(Type::I32, bits.into()));
        self.b.jump(turn, &[&x.parts[..], &zero.parts, &[turns]].concat());
        self.b.switch_to(turn);
        let state = Parts::from_iter((0..2 * count).map(|_| self.b.add_param(turn, Type::I64)));
        let left = self.b.add_param(turn, Type::I32);
        let carries = self.test(IntCond::Slt, state[2 * count - 1], 0);
        let one = self.b.constant(Type::I64, 1);
        let state = self.shift_limbs(Binary::Shl, &state, one);
        let [mut quotient, partial] = [&state[..count], &state[count..]]
            .map(|it| Operand { repr: x.repr, parts: Parts::from_slice(it) });
        let is_enough = self.compare(IntCond::Uge, &partial, y);
        let (fits, less) = (self.b.or(carries, is_enough), self.binary(Binary::Sub, &partial, y));
        let (remainder, bit) = (self.choose(fits, &less, &partial), self.b.uext(Type::I64, fits));
        quotient.parts[0] = self.b.or(quotient.parts[0], bit);
        let left = self.with(Opcode::Iadd, left, -1);
        self.b.branch(
            left,
            (turn, &[&quotient.parts[..], &remainder.parts, &[left]].concat()),
            (done, &[]),
        );
        self.b.switch_to(done);
        (quotient, remainder)
    }
}
