//! Scalar floats.

use farrier_machine::Test;
use farrier_machine::ir::{Opcode, Type, Value, int_types};
use farrier_machine::regalloc::{Operand, VReg};

use super::Cx;
use super::build::{Build, NEW, ZERO};
use super::condition::select;
use crate::backend::inst::{Inst, Precision};
use crate::encoder::{Op, Rounding};

#[inline]
pub(super) fn precision(ty: Type) -> Precision {
    match ty {
        Type::F32 => Precision::Single,
        Type::F64 => Precision::Double,
        Type::Void | int_types!() | Type::V128 => unreachable!("{ty} is no float"),
    }
}

pub(super) fn arithmetic(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (single, double) = match inst.op {
        Opcode::Fadd => (Op::FaddS, Op::FaddD),
        Opcode::Fsub => (Op::FsubS, Op::FsubD),
        Opcode::Fmul => (Op::FmulS, Op::FmulD),
        Opcode::Fdiv => (Op::FdivS, Op::FdivD),
        Opcode::Fcopysign => (Op::FsgnjS, Op::FsgnjD),
        Opcode::Fneg => (Op::FsgnjnS, Op::FsgnjnD),
        Opcode::Fabs => (Op::FsgnjxS, Op::FsgnjxD),
        Opcode::Fsqrt => (Op::FsqrtS, Op::FsqrtD),
        _ => (Op::FcvtSD, Op::FcvtDS),
    };
    let (op, x) = (precision(inst.ty).pick(single, double), cx.reg(inst.arg(0)));
    if matches!(inst.op, Opcode::Fsqrt | Opcode::Fconvert) {
        cx.unary(op, to, x);
    } else {
        let y = inst.args().get(1).map_or(x, |&y| cx.reg(y));
        cx.binary(op, to, x, y);
    }
}

pub(super) fn multiply_add(cx: &mut Cx, value: Value) {
    let inst = cx.inst(value);
    let (to, [x, y, z]) = (cx.write(value), [0, 1, 2].map(|position| cx.read(inst.arg(position))));
    cx.emit(Inst::Fused(precision(inst.ty).pick(Op::FmaddS, Op::FmaddD)), &[to, x, y, z]);
}

pub(super) fn min_max(cx: &mut Cx, value: Value) {
    let (inst, precision) = (cx.inst(value), precision(cx.inst(value).ty));
    let op = match inst.op {
        Opcode::Fmin => precision.pick(Op::FminS, Op::FminD),
        _ => precision.pick(Op::FmaxS, Op::FmaxD),
    };
    let operands = [cx.write(value).early(), cx.read(inst.arg(0)), cx.read(inst.arg(1))];
    cx.emit(Inst::MinMax(op, precision), &operands);
}

/// The direction of a scalar or vector rounding.
pub(super) fn rounding(op: Opcode) -> Rounding {
    match op {
        Opcode::Fceil | Opcode::Vfceil => Rounding::Up,
        Opcode::Ffloor | Opcode::Vffloor => Rounding::Down,
        Opcode::Ftrunc | Opcode::Vftrunc => Rounding::TowardZero,
        _ => Rounding::Nearest,
    }
}

/// The least float from which on all are whole numbers.
pub(super) fn whole_limit(cx: &mut Cx, ty: Type) -> VReg {
    let bits = match precision(ty) {
        Precision::Single => f32::EPSILON.recip().to_bits().into(),
        Precision::Double => f64::EPSILON.recip().to_bits().into(),
    };
    cx.shared_constant(ty, bits)
}

pub(super) fn round(cx: &mut Cx, value: Value) {
    let inst = cx.inst(value);
    let limit = Operand::read(whole_limit(cx, inst.ty));
    let operands = [cx.write(value).early(), cx.read(inst.arg(0)), limit];
    cx.emit(Inst::Round(rounding(inst.op), precision(inst.ty)), &operands);
}

pub(super) fn from_integer(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (single, double) = match (inst.op, cx.function.ty(inst.arg(0))) {
        (Opcode::Sitof, Type::I32) => (Op::FcvtSW, Op::FcvtDW),
        (Opcode::Sitof, _) => (Op::FcvtSL, Op::FcvtDL),
        (_, Type::I32) => (Op::FcvtSWu, Op::FcvtDWu),
        _ => (Op::FcvtSLu, Op::FcvtDLu),
    };
    let x = cx.low_reg(inst.arg(0));
    cx.unary(precision(inst.ty).pick(single, double), to, x);
}

/// The hardware saturates, but takes a NaN to the greatest integer.
pub(super) fn to_integer(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (single, double) = match (inst.op, inst.ty) {
        (Opcode::Ftosi | Opcode::FtosiSat, Type::I32) => (Op::FcvtWS, Op::FcvtWD),
        (Opcode::Ftosi | Opcode::FtosiSat, _) => (Op::FcvtLS, Op::FcvtLD),
        (_, Type::I32) => (Op::FcvtWuS, Op::FcvtWuD),
        _ => (Op::FcvtLuS, Op::FcvtLuD),
    };
    let (precision, x) = (precision(cx.function.ty(inst.arg(0))), cx.reg(inst.arg(0)));
    let saturates = matches!(inst.op, Opcode::FtosiSat | Opcode::FtouiSat);
    let clamped = cx.unary(precision.pick(single, double), if saturates { NEW } else { to }, x);
    if saturates {
        let is_number = cx.binary(precision.pick(Op::FeqS, Op::FeqD), NEW, x, x);
        let mask = cx.binary(Op::Sub, NEW, ZERO, is_number);
        cx.binary(Op::And, to, clamped, mask);
    }
}

/// Without Zbb, the place of an integer's highest bit is read from its exponent as a float.
pub(super) fn count_zeros(cx: &mut Cx, value: Value) {
    const BIAS: i64 = f32::MAX_EXP as i64 - 1;
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (x, bits) = (inst.arg(0), i64::from(inst.ty.bits()));
    let mut highest = cx.reg(x);
    if inst.op == Opcode::Ctz {
        let negated = cx.binary(Op::Sub, NEW, ZERO, highest);
        highest = cx.binary(Op::And, NEW, negated, highest);
    }
    let op = if inst.ty == Type::I32 { Op::FcvtSWu } else { Op::FcvtSLu };
    let float = cx.temp(Type::F32);
    cx.define(Inst::Truncating(op), float, [highest]);
    let float_bits = cx.unary(Op::FmvXW, NEW, float);
    let exponent = cx.shift(Op::Srli, NEW, float_bits, f32::MANTISSA_DIGITS as u8 - 1);
    let count = if inst.op == Opcode::Ctz {
        cx.with(Op::Add, NEW, exponent, -BIAS)
    } else {
        let greatest = cx.number(BIAS + bits - 1);
        cx.binary(Op::Sub, NEW, greatest, exponent)
    };
    let all = cx.number(bits);
    select(cx, to, Test::NonZero(x), [count, all]);
}
