//! Data-processing instructions, with constants and shifts folded into their second operand.

use farrier_machine::ir::{Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};

use super::{Cx, Operands};
use crate::a32::backend::inst::{AluTemplate, Inst, Operand2Form};
use crate::a32::encoder::{Alu, Shift};

/// A second operand in virtual registers.
#[derive(Clone, Copy)]
pub(super) enum Operand2 {
    Constant(u32),
    /// It may hold a constant.
    Reg(VReg),
    Shifted(VReg, Shift, u8),
    ShiftedBy(VReg, Shift, VReg),
}

pub(super) fn shift_of(op: Opcode) -> Option<Shift> {
    match op {
        Opcode::Shl => Some(Shift::Lsl),
        Opcode::Ushr => Some(Shift::Lsr),
        Opcode::Sshr => Some(Shift::Asr),
        Opcode::Rotr => Some(Shift::Ror),
        _ => None,
    }
}

/// A shift by a constant that the current instruction can do on its way.
#[inline]
fn absorbed_shift(cx: &Cx<'_>, value: Value) -> Option<(Value, Shift, u8)> {
    let op = cx.inst(value).op;
    let (shift, inst) = (shift_of(op)?, cx.absorb(value, op)?);
    Some((inst.arg(0), shift, cx.constant_count(inst.arg(1), Type::I32)?))
}

/// The best second operand for an `i32`.
#[inline]
pub(super) fn source(cx: &mut Cx<'_>, value: Value) -> Operand2 {
    match absorbed_shift(cx, value) {
        Some((shifted, shift, count)) => Operand2::Shifted(cx.reg(shifted), shift, count),
        None => Operand2::Reg(cx.reg(value)),
    }
}

/// Whether more is gained by having `x` as the second operand than `y`.
#[inline]
pub(super) fn prefers_second(cx: &Cx<'_>, x: Value, y: Value) -> bool {
    cx.int(y).is_none() && (cx.int(x).is_some() || absorbed_shift(cx, x).is_some())
}

/// `first op second`, whose registers are added to `operands`. A move ignores `first`.
#[inline]
pub(super) fn template(
    cx: &mut Cx<'_>,
    op: Alu,
    first: VReg,
    second: Operand2,
    operands: &mut Operands,
) -> AluTemplate {
    if !op.is_move() {
        operands.push(Operand::read(first));
    }
    let constant = match second {
        Operand2::Constant(bits) => Some(bits),
        Operand2::Reg(reg) => cx.int_in(reg).map(|bits| bits as u32),
        _ => None,
    };
    if let Some((op, immediate)) = constant.and_then(|bits| op.with_constant(bits)) {
        return AluTemplate { op, second: Operand2Form::Constant(immediate) };
    }
    let (reg, second) = match second {
        Operand2::Constant(bits) => {
            (cx.constant(Type::I32, bits.into()), Operand2Form::Shifted(Shift::Lsl, 0))
        }
        Operand2::Reg(reg) => (reg, Operand2Form::Shifted(Shift::Lsl, 0)),
        Operand2::Shifted(reg, shift, count) => (reg, Operand2Form::Shifted(shift, count)),
        Operand2::ShiftedBy(reg, shift, count) => {
            operands.push(Operand::read(reg));
            (count, Operand2Form::ShiftedBy(shift))
        }
    };
    operands.push(Operand::read(reg));
    AluTemplate { op, second }
}

pub(super) fn moved(cx: &mut Cx<'_>, from: Operand2, operands: &mut Operands) -> AluTemplate {
    template(cx, Alu::Mov, VReg::NONE, from, operands)
}

/// Emits `to = first op second`.
#[inline]
pub(super) fn emit(cx: &mut Cx<'_>, op: Alu, to: VReg, first: VReg, second: Operand2) {
    let mut operands = Operands::new();
    operands.push(Operand::write(to));
    let template = template(cx, op, first, second, &mut operands);
    cx.emit(Inst::Alu(template), &operands);
}

/// [`emit`] into a new register.
pub(super) fn emit_new(cx: &mut Cx<'_>, op: Alu, first: VReg, second: Operand2) -> VReg {
    let to = cx.temp(Type::I32);
    emit(cx, op, to, first, second);
    to
}

/// Emits `value = x op y`.
#[inline]
pub(super) fn emit_values(cx: &mut Cx<'_>, op: Alu, value: Value, x: Value, y: Value) {
    let (to, first, second) = (cx.reg(value), cx.reg(x), source(cx, y));
    emit(cx, op, to, first, second);
}

/// A count modulo the width of `ty`. The hardware would take its whole low byte.
pub(super) fn masked_count(cx: &mut Cx<'_>, count: Value, ty: Type) -> VReg {
    let (mask, inst) = (ty.bits() - 1, cx.inst(count));
    let is_within = |kept: i64| kept as u8 <= mask as u8;
    if inst.op == Opcode::And && cx.int(inst.arg(1)).is_some_and(is_within) {
        return cx.reg(count);
    }
    let count = cx.reg(count);
    emit_new(cx, Alu::And, count, Operand2::Constant(mask))
}
