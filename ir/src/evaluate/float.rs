//! Float operations.
//!
//! `f32` arithmetic is done in `f64` and rounded again. With more than twice the precision, the
//! second rounding never changes a sum, product, quotient or square root.

use std::cmp::Ordering;

use crate::condition::FloatCond;
use crate::evaluate::Fault;
use crate::inst::Inst;
use crate::opcode::Opcode;
use crate::types::Type;

pub(super) fn decode(ty: Type, bits: u128) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

pub(super) fn encode(ty: Type, number: f64) -> u128 {
    match ty {
        Type::F32 if number.is_nan() => 0x7fc0_0000,
        Type::F32 => (number as f32).to_bits().into(),
        _ if number.is_nan() => 0x7ff8 << 48,
        _ => number.to_bits().into(),
    }
}

pub(super) fn arithmetic(op: Opcode, ty: Type, x: u128, y: u128) -> u128 {
    let sign = 1 << (ty.bits() - 1);
    let (left, right) = (decode(ty, x), decode(ty, y));
    let result = match op {
        Opcode::Fneg => return x ^ sign,
        Opcode::Fabs => return x & !sign,
        Opcode::Fcopysign => return x & !sign | y & sign,
        Opcode::Fadd => left + right,
        Opcode::Fsub => left - right,
        Opcode::Fmul => left * right,
        Opcode::Fdiv => left / right,
        Opcode::Frem => left % right,
        Opcode::Fmin | Opcode::Fmax if left.is_nan() || right.is_nan() => f64::NAN,
        Opcode::Fmin => std::cmp::min_by(left, right, f64::total_cmp),
        Opcode::Fmax => std::cmp::max_by(left, right, f64::total_cmp),
        Opcode::Fsqrt => left.sqrt(),
        Opcode::Fceil => left.ceil(),
        Opcode::Ffloor => left.floor(),
        Opcode::Ftrunc => left.trunc(),
        _ => left.round_ties_even(),
    };
    encode(ty, result)
}

/// Here a second rounding would show.
pub(super) fn multiply_add(ty: Type, operands: [u128; 3]) -> u128 {
    let [x, y, z] = operands.map(|bits| decode(ty, bits));
    match ty {
        Type::F32 => encode(ty, (x as f32).mul_add(y as f32, z as f32).into()),
        _ => encode(ty, x.mul_add(y, z)),
    }
}

pub(super) fn compare(cond: FloatCond, ty: Type, x: u128, y: u128) -> bool {
    let (x, y) = (decode(ty, x), decode(ty, y));
    match cond {
        FloatCond::Eq => x == y,
        FloatCond::Ne => x != y,
        FloatCond::Lt => x < y,
        FloatCond::Le => x <= y,
        FloatCond::Gt => x > y,
        FloatCond::Ge => x >= y,
        FloatCond::Ord => !x.is_nan() && !y.is_nan(),
        FloatCond::Uno => x.is_nan() || y.is_nan(),
        FloatCond::One => x.partial_cmp(&y).is_some_and(Ordering::is_ne),
        FloatCond::Ueq => x.partial_cmp(&y).is_none_or(Ordering::is_eq),
        FloatCond::Ult => x.partial_cmp(&y).is_none_or(Ordering::is_lt),
        FloatCond::Ule => x.partial_cmp(&y).is_none_or(Ordering::is_le),
        FloatCond::Ugt => x.partial_cmp(&y).is_none_or(Ordering::is_gt),
        FloatCond::Uge => x.partial_cmp(&y).is_none_or(Ordering::is_ge),
    }
}

/// An integer may have more bits than `f64`, so it is rounded straight to its type.
pub(super) fn from_unsigned(ty: Type, number: u128) -> u128 {
    match ty {
        Type::F32 => (number as f32).to_bits().into(),
        _ => (number as f64).to_bits().into(),
    }
}

pub(super) fn from_signed(ty: Type, number: i128) -> u128 {
    from_unsigned(ty, number.unsigned_abs()) | u128::from(number < 0) << (ty.bits() - 1)
}

pub(super) fn to_integer(inst: &Inst, number: f64) -> Result<u128, Fault> {
    if number.is_nan() {
        return Err(Fault::of(inst.trap, "an unchecked conversion of NaN"));
    }
    let half = (1u128 << (inst.ty.bits() - 1)) as f64;
    let (range, bits) = match inst.op {
        Opcode::Ftosi => (-half..half, number as i128 as u128),
        _ => (0.0..2.0 * half, number as u128),
    };
    if range.contains(&number.trunc()) {
        Ok(bits)
    } else {
        Err(Fault::of(inst.overflow_trap(), "an unchecked conversion out of range"))
    }
}
