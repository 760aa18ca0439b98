//! The helpers that divide integers wider than a register.

use farrier_ir::{Builder, InstBuilder, IntCond, Opcode, Operations, Value};

use super::{Helper, leading_zeros, leave_if, magnitude};
use crate::legalise::shorthand::{Shorthand, half_of};

pub(super) fn division(builder: &mut Builder, Helper { op, result: ty, .. }: Helper) {
    use Opcode::*;
    let (is_signed, is_remainder) = (matches!(op, Sdiv | Srem), matches!(op, Urem | Srem));
    let (x, y) = (builder.param(0), builder.param(1));
    let return_if_small = |builder: &mut Builder, x, y, finish: &dyn Fn(&mut Builder, Value)| {
        let (x, y) = (builder.halves(x), builder.halves(y));
        let highs = builder.or(x.1, y.1);
        let are_small = builder.compare(IntCond::Eq, highs, 0);
        leave_if(builder, are_small, |builder| {
            let low = builder.apply(if is_remainder { Urem } else { Udiv }, &[x.0, y.0]);
            let result = builder.uext(ty, low);
            finish(builder, result);
        });
    };
    return_if_small(builder, x, y, &|builder, result| builder.ret(&[result]));

    let ((x, x_sign), (y, y_sign)) =
        (magnitude(builder, x, is_signed), magnitude(builder, y, is_signed));
    let sign = if is_remainder { x_sign } else { builder.xor(x_sign, y_sign) };
    let return_signed = |builder: &mut Builder, size| {
        let result = if is_signed { builder.negate_by(size, sign) } else { size };
        builder.ret(&[result]);
    };
    if is_signed {
        return_if_small(builder, x, y, &return_signed);
    }
    let finish = |builder: &mut Builder, quotient| {
        let size = if is_remainder { remainder(builder, x, y, quotient) } else { quotient };
        return_signed(builder, size);
    };
    let (y_low, y_high) = builder.halves(y);
    let is_short = builder.compare(IntCond::Eq, y_high, 0);
    leave_if(builder, is_short, |builder| {
        let (x_low, x_high) = builder.halves(x);
        let high = builder.apply(Udiv, &[x_high, y_low]);
        let rest = remainder(builder, x_high, y_low, high);
        let scale = leading_zeros(builder, y_low);
        let dividend = (builder.shl(x_low, scale), builder.fshl(rest, x_low, scale));
        let divisor = builder.shl(y_low, scale);
        let low = divide_two_by_one(builder, dividend, divisor);
        let quotient = builder.concat(low, high);
        finish(builder, quotient);
    });
    let quotient = divide_by_long(builder, x, y);
    finish(builder, quotient);
}

fn remainder(builder: &mut Builder, x: Value, y: Value, quotient: Value) -> Value {
    let multiple = builder.imul(quotient, y);
    builder.isub(x, multiple)
}

/// The quotient for a divisor whose upper half is not 0. Its leading bits give an estimate that is
/// right or one too large.
fn divide_by_long(builder: &mut Builder, x: Value, y: Value) -> Value {
    let ty = builder.function().ty(x);
    let (y_low, y_high) = builder.halves(y);
    let scale = leading_zeros(builder, y_high);
    let leading = builder.fshl(y_high, y_low, scale);
    let halved = builder.shift(Opcode::Ushr, x, 1);
    let halved = builder.halves(halved);
    let scaled = divide_two_by_one(builder, halved, leading);
    let back = builder.with(Opcode::Xor, scale, u128::MAX);
    let estimate = builder.ushr(scaled, back);
    let is_positive = builder.compare(IntCond::Ne, estimate, 0);
    let step = builder.resize(Opcode::Uext, half_of(ty), is_positive);
    let under = builder.isub(estimate, step);
    let under = builder.uext(ty, under);
    let rest = remainder(builder, x, y, under);
    let fits_again = builder.icmp(IntCond::Uge, rest, y);
    let step = builder.uext(ty, fits_again);
    builder.iadd(under, step)
}

/// Long division in two digits. The divisor has its top bit set, and exceeds the upper half.
fn divide_two_by_one(builder: &mut Builder, (low, high): (Value, Value), divisor: Value) -> Value {
    let bits = builder.function().ty(low).bits() / 2;
    let digits = |builder: &mut Builder, x| {
        [builder.shift(Opcode::Ushr, x, bits), builder.with(Opcode::And, x, (1 << bits) - 1)]
    };
    let append = |builder: &mut Builder, x, digit| {
        let moved = builder.shift(Opcode::Shl, x, bits);
        builder.or(moved, digit)
    };
    let [leading, trailing] = digits(builder, divisor);
    let mut rest = high;
    let [first, second] = digits(builder, low).map(|next| {
        let estimate = builder.apply(Opcode::Udiv, &[rest, leading]);
        let partial = remainder(builder, rest, leading, estimate);
        let (held, owed) = (append(builder, partial, next), builder.imul(estimate, trailing));
        // Each unit by which the estimate is too large, two at most, leaves a debt of a divisor.
        let debt = builder.isub(owed, held);
        let is_short = builder.icmp(IntCond::Ult, held, owed);
        let is_far_short = builder.icmp(IntCond::Ugt, debt, divisor);
        let is_far_short = builder.and(is_far_short, is_short);
        let excess = builder.iadd(is_short, is_far_short);
        let ty = builder.function().ty(low);
        let excess = builder.resize(Opcode::Uext, ty, excess);
        let repaid = builder.imul(excess, divisor);
        rest = builder.isub(repaid, debt);
        builder.isub(estimate, excess)
    });
    append(builder, first, second)
}
