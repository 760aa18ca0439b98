//! Scalar floats, and conversions to and from them.

use farrier_machine::ir::{self, Opcode, Type, Value};
use farrier_machine::regalloc::VReg;

use super::sse::{self, binary, by_width, unary};
use super::{Cx, integer, size_of};
use crate::backend::inst::Inst;
use crate::encoder::{Size, Sse};

pub(super) fn lower(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (to, ty, x) = (cx.reg(value), inst.ty, inst.arg(0));
    let (from, sign) = (cx.function.ty(x), 1 << (ty.bits() - 1));
    let (op, immediate) = match inst.op {
        Opcode::Fadd => return arithmetic(cx, by_width(ty, Sse::Addss, Sse::Addsd), to, inst),
        Opcode::Fsub => return arithmetic(cx, by_width(ty, Sse::Subss, Sse::Subsd), to, inst),
        Opcode::Fmul => return arithmetic(cx, by_width(ty, Sse::Mulss, Sse::Mulsd), to, inst),
        Opcode::Fdiv => return arithmetic(cx, by_width(ty, Sse::Divss, Sse::Divsd), to, inst),
        Opcode::Fneg => return masked(cx, Sse::Xorps, to, x, sign),
        Opcode::Fabs => return masked(cx, Sse::Andps, to, x, !sign),
        Opcode::Fcopysign => {
            let (magnitude, signed) = (cx.temp(ty), cx.temp(ty));
            masked(cx, Sse::Andps, magnitude, x, !sign);
            masked(cx, Sse::Andps, signed, inst.arg(1), sign);
            return binary(cx, Sse::Orps, to, magnitude, signed, 0);
        }
        Opcode::Bitcast => return bitcast(cx, value, x),
        // Every `u32` is in the range of `i64`.
        Opcode::Ftoui => {
            let op = by_width(from, Sse::Cvttss2siWide, Sse::Cvttsd2siWide);
            let (wide, x) = (cx.temp(Type::I64), sse::input(cx, op, x));
            unary(cx, op, wide, x, 0);
            return integer::extend(cx, to, Size::Dword, wide.into(), Size::Dword, false);
        }
        Opcode::Uitof => (by_width(ty, Sse::Cvtsi2ssWide, Sse::Cvtsi2sdWide), 0),
        Opcode::Sitof if from == Type::I64 => {
            (by_width(ty, Sse::Cvtsi2ssWide, Sse::Cvtsi2sdWide), 0)
        }
        Opcode::Sitof => (by_width(ty, Sse::Cvtsi2ss, Sse::Cvtsi2sd), 0),
        Opcode::Ftosi if ty == Type::I64 => {
            (by_width(from, Sse::Cvttss2siWide, Sse::Cvttsd2siWide), 0)
        }
        Opcode::Ftosi => (by_width(from, Sse::Cvttss2si, Sse::Cvttsd2si), 0),
        Opcode::Fconvert => (by_width(from, Sse::Cvtss2sd, Sse::Cvtsd2ss), 0),
        Opcode::Fsqrt => (by_width(ty, Sse::Sqrtss, Sse::Sqrtsd), 0),
        rounding => (by_width(ty, Sse::Roundss, Sse::Roundsd), rounding_mode(rounding)),
    };
    let x = sse::input(cx, op, x);
    unary(cx, op, to, x, immediate);
}

pub(super) fn multiply_add(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let [addend, x, y] = [2, 0, 1].map(|position| cx.read(inst.arg(position)));
    let to = cx.write(value).reuse(1);
    cx.emit(Inst::Fma(size_of(inst.ty)), &[to, addend, x, y]);
}

/// The immediate of `roundss` and its kin, with the precision exception suppressed.
pub(super) fn rounding_mode(op: Opcode) -> u8 {
    8 | match op {
        Opcode::Ffloor | Opcode::Vffloor => 1,
        Opcode::Fceil | Opcode::Vfceil => 2,
        Opcode::Ftrunc | Opcode::Vftrunc => 3,
        _ => 0,
    }
}

fn arithmetic(cx: &mut Cx<'_>, op: Sse, to: VReg, inst: &ir::Inst) {
    sse::on_values(cx, op, to, [inst.arg(0), inst.arg(1)], inst.op.info().is_commutative());
}

fn masked(cx: &mut Cx<'_>, op: Sse, to: VReg, x: Value, mask: u128) {
    let (mask, x) = (cx.constant(cx.function.ty(x), mask), cx.reg(x));
    binary(cx, op, to, x, mask, 0);
}

fn bitcast(cx: &mut Cx<'_>, value: Value, x: Value) {
    let (to, from, ty) = (cx.regs(value), cx.regs(x), cx.ty(value));
    if ty.is_float() { join(cx, to[0], ty, &from) } else { take_apart(cx, &to, ty, from[0]) }
}

/// Moves an integer of at most 64 bits into a vector register of type `ty`.
pub(super) fn join(cx: &mut Cx<'_>, to: VReg, ty: Type, parts: &[VReg]) {
    if let &[low, high] = parts {
        let half = cx.temp(ty);
        unary(cx, Sse::Movd, half, low, 0);
        binary(cx, Sse::Pinsrd, to, half, high, 1);
    } else {
        unary(cx, by_width(ty, Sse::Movd, Sse::MovqIn), to, parts[0], 0);
    }
}

/// Moves an integer of type `ty` out of the low end of a vector register.
pub(super) fn take_apart(cx: &mut Cx<'_>, parts: &[VReg], ty: Type, from: VReg) {
    if let &[low, high] = parts {
        unary(cx, Sse::MovdOut, low, from, 0);
        unary(cx, Sse::Pextrd, high, from, 1);
    } else {
        unary(cx, by_width(ty, Sse::MovdOut, Sse::MovqOut), parts[0], from, 0);
    }
}
