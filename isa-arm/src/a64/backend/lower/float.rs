//! Scalar floats. Each instruction means just what the IR's does, conversions' clamping included.

use farrier_machine::ir::{Inst, Opcode, Type, Value};
use farrier_machine::regalloc::VReg;

use super::put::EmitTemplate;
use super::{Cx, precision, width};
use crate::a64::encoder::{
    Bytewise, FloatBinary, FloatConvert, FloatUnary, FromFloat, Template, ToFloat, fmadd,
};

pub(super) fn arithmetic(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    let (x, precision) = (inst.arg(0), precision(inst.ty));
    let unary = |cx: &mut Cx<'_>, op: FloatUnary| cx.put(op.op(precision), to, [x]);
    let binary = |cx: &mut Cx<'_>, op: FloatBinary| cx.put(op.op(precision), to, [x, inst.arg(1)]);
    match inst.op {
        Opcode::Fadd => binary(cx, FloatBinary::Fadd),
        Opcode::Fsub => binary(cx, FloatBinary::Fsub),
        Opcode::Fmul => binary(cx, FloatBinary::Fmul),
        Opcode::Fdiv => binary(cx, FloatBinary::Fdiv),
        Opcode::Fma => cx.put(fmadd(precision), to, [x, inst.arg(1), inst.arg(2)]),
        Opcode::Fmin => binary(cx, FloatBinary::Fmin),
        Opcode::Fmax => binary(cx, FloatBinary::Fmax),
        Opcode::Fneg => unary(cx, FloatUnary::Fneg),
        Opcode::Fabs => unary(cx, FloatUnary::Fabs),
        Opcode::Fsqrt => unary(cx, FloatUnary::Fsqrt),
        Opcode::Fceil => unary(cx, FloatUnary::Frintp),
        Opcode::Ffloor => unary(cx, FloatUnary::Frintm),
        Opcode::Ftrunc => unary(cx, FloatUnary::Frintz),
        Opcode::Fnearest => unary(cx, FloatUnary::Frintn),
        _ => {
            let inputs =
                [cx.reg(inst.arg(1)), cx.shared_constant(inst.ty, 1 << (inst.ty.bits() - 1))];
            cx.put_tied(Bytewise::Bit.op(), to, x, inputs);
        }
    }
}

pub(super) fn conversion(cx: &mut Cx<'_>, to: VReg, value: Value) {
    use Opcode::*;
    let inst = cx.inst(value);
    let (ty, from) = (cx.ty(value), cx.ty(inst.arg(0)));
    let to_float = |op: ToFloat| op.op(precision(ty), width(from)).into();
    let from_float = |op: FromFloat| op.op(width(ty), precision(from)).into();
    let op: Template = match inst.op {
        Fconvert if ty == Type::F64 => FloatConvert::FcvtToDouble.op().into(),
        Fconvert => FloatConvert::FcvtToSingle.op().into(),
        Sitof => to_float(ToFloat::Scvtf),
        Uitof => to_float(ToFloat::Ucvtf),
        Ftosi | FtosiSat => from_float(FromFloat::Fcvtzs),
        Ftoui | FtouiSat => from_float(FromFloat::Fcvtzu),
        _ if ty.is_float() => to_float(ToFloat::Fmov),
        _ => from_float(FromFloat::Fmov),
    };
    cx.put(op, to, [inst.arg(0)]);
}
