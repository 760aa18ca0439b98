//! The helpers that convert between floats and integers wider than a register.

use farrier_ir::{Builder, FloatCond, InstBuilder, IntCond, Opcode, Operations, Type};

use super::{Helper, leading_zeros, leave_if, magnitude};
use crate::legalise::shorthand::{Shorthand, half_of, power_of_two};

/// Half the integer's width is at least two bits more than the float's precision, so the leading
/// half rounds as the whole does, if its last bit records whether any later one is set.
pub(super) fn integer_to_float(builder: &mut Builder, Helper { op, result: float, .. }: Helper) {
    let (size, sign) = magnitude(builder, builder.param(0), op == Opcode::Sitof);
    let finish = |builder: &mut Builder, size| {
        let (negative, sign) = (builder.fneg(size), builder.trunc(Type::I32, sign));
        let result = if op == Opcode::Sitof { builder.select(sign, negative, size) } else { size };
        builder.ret(&[result]);
    };
    let (low, high) = builder.halves(size);
    let is_small = builder.compare(IntCond::Eq, high, 0);
    leave_if(builder, is_small, |builder| {
        let size = builder.uitof(float, low);
        finish(builder, size);
    });
    let half = builder.function().ty(low);
    let scale = leading_zeros(builder, high);
    let (leading, rest) = (builder.fshl(high, low, scale), builder.shl(low, scale));
    let is_inexact = builder.compare(IntCond::Ne, rest, 0);
    let sticky = builder.resize(Opcode::Uext, half, is_inexact);
    let leading = builder.or(leading, sticky);
    let leading = builder.uitof(float, leading);
    let top = builder.constant(half, 1 << (half.bits() - 1));
    let unit = builder.ushr(top, scale);
    let unit = builder.uitof(float, unit);
    let unit = builder.fadd(unit, unit);
    let size = builder.fmul(leading, unit);
    finish(builder, size);
}

pub(super) fn float_to_integer(
    builder: &mut Builder,
    Helper { op, operand: float, result: ty }: Helper,
) {
    let (x, half) = (builder.param(0), half_of(ty));
    let size = builder.fabs(x);
    let is_small = builder.compare_float(FloatCond::Lt, size, power_of_two(half.bits() - 1));
    leave_if(builder, is_small, |builder| {
        let low = builder.convert(Opcode::Ftosi, half, x);
        let result = builder.sext(ty, low);
        builder.ret(&[result]);
    });
    // Every step is exact: each part has fewer significant bits than the whole.
    let unit = power_of_two(half.bits());
    let high = builder.with_float(Opcode::Fmul, size, unit.recip());
    let high = builder.convert(Opcode::Ftoui, half, high);
    let taken = builder.uitof(float, high);
    let taken = builder.with_float(Opcode::Fmul, taken, unit);
    let low = builder.fsub(size, taken);
    let low = builder.convert(Opcode::Ftoui, half, low);
    let mut result = builder.concat(low, high);
    if op == Opcode::Ftosi {
        let negative = builder.subtract_from(0, result);
        let is_negative = builder.compare_float(FloatCond::Lt, x, 0.0);
        result = builder.select(is_negative, negative, result);
    }
    builder.ret(&[result]);
}
