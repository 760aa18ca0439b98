//! The meaning of the x87 operations, on any host.

use rustc_apfloat::ieee::{Double, Single, X87DoubleExtended as Number};
use rustc_apfloat::{Float, FloatConvert, Status};

use crate::x87::X87Op;

const BIAS: i32 = 16383;

/// The bits of the result, from those of the operands.
pub(super) fn evaluate(op: X87Op, x: u128, y: u128) -> u128 {
    let (left, right) = (Number::from_bits(x), Number::from_bits(y));
    match op {
        X87Op::Add => encode((left + right).value),
        X87Op::Sub => encode((left - right).value),
        X87Op::Mul => encode((left * right).value),
        X87Op::Div => encode((left / right).value),
        X87Op::Sqrt => encode(square_root(left)),
        X87Op::Compare => left.partial_cmp(&right).map_or(2, |order| order as i32 as u32).into(),
        X87Op::FromF32 => encode::<Number>(Single::from_bits(x).convert(&mut false).value),
        X87Op::FromF64 => encode::<Number>(Double::from_bits(x).convert(&mut false).value),
        X87Op::FromI64 => encode(Number::from_i128((x as i64).into()).value),
        X87Op::ToF32 => encode::<Single>(left.convert(&mut false).value),
        X87Op::ToF64 => encode::<Double>(left.convert(&mut false).value),
        X87Op::ToI64 => {
            let whole = left.to_i128(64);
            let is_invalid = whole.status.contains(Status::INVALID_OP);
            (if is_invalid { i64::MIN } else { whole.value as i64 } as u64).into()
        }
    }
}

fn encode<F: Float>(number: F) -> u128 {
    if number.is_nan() { F::NAN } else { number }.to_bits()
}

fn square_root(number: Number) -> Number {
    if number.is_negative() && !number.is_zero() {
        return Number::NAN;
    }
    if !number.is_finite_non_zero() {
        return number;
    }
    let (significand, field) = (number.to_bits() as u64, (number.to_bits() >> 64) as i32);
    // With 127 or 128 bits and an even exponent, the root has 64 bits. It is never a tie.
    let exponent = field.max(1) - BIAS - 63;
    let shift = 64 + significand.leading_zeros() as i32;
    let shift = shift - (exponent - shift).rem_euclid(2);
    let square = u128::from(significand) << shift;
    let root = square.isqrt();
    let rounded = root + u128::from(square - root * root > root);
    Number::from_u128(rounded).value.scalbn((exponent - shift) / 2)
}
