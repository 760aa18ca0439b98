//! Comparisons, and the conditionally executed instructions that use them.

use farrier_machine::Test;
use farrier_machine::ir::{IntCond, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};

use super::alu::{Operand2, moved, prefers_second, source, template};
use super::{Cx, Operands};
use crate::a32::backend::inst::{Flags, Inst};
use crate::a32::encoder::Alu;
use crate::condition::Cond;

/// What sets the flags for a test, and the condition under which it holds.
#[inline]
pub(super) fn flags_for(cx: &mut Cx<'_>, test: Test, operands: &mut Operands) -> (Flags, Cond) {
    let (op, cond, x, y) = match test {
        Test::Int(cond, x, y) if cx.function.ty(x) == Type::I64 => {
            return wide_flags(cx, cond, [x, y], operands);
        }
        Test::Int(cond, x, y) if prefers_second(cx, x, y) => {
            (Alu::Cmp, cond.swapped().into(), y, x)
        }
        Test::Int(cond, x, y) => (Alu::Cmp, cond.into(), x, y),
        Test::Float(cond, x, y) => {
            operands.push(cx.read(x));
            if cx.function.as_constant(y) == Some(0) {
                return (Flags::FloatWithZero, cond.into());
            }
            operands.push(cx.read(y));
            return (Flags::Float, cond.into());
        }
        Test::NonZero(value) => match flags_of(cx, value) {
            Some((op, cond)) => (op, cond, cx.inst(value).arg(0), cx.inst(value).arg(1)),
            None => {
                let x = cx.reg(value);
                return (
                    Flags::One(template(cx, Alu::Cmp, x, Operand2::Constant(0), operands)),
                    Cond::Ne,
                );
            }
        },
    };
    let (x, y) = (cx.reg(x), source(cx, y));
    (Flags::One(template(cx, op, x, y, operands)), cond)
}

/// The operation on the operands of `value` whose flags tell whether it is not 0.
fn flags_of(cx: &Cx<'_>, value: Value) -> Option<(Alu, Cond)> {
    let op = cx.inst(value).op;
    let is_immediate = |bits: i64| Alu::Tst.with_constant(bits as u32).is_some();
    let logic = match op {
        Opcode::UaddOverflows => return Some((Alu::Cmn, Cond::Hs)),
        Opcode::SaddOverflows => return Some((Alu::Cmn, Cond::Vs)),
        Opcode::SsubOverflows => return Some((Alu::Cmp, Cond::Vs)),
        // It costs no more than a comparison with 0, whatever else uses the value.
        Opcode::And if cx.int(cx.inst(value).arg(1)).is_some_and(is_immediate) => {
            return Some((Alu::Tst, Cond::Ne));
        }
        Opcode::And => Alu::Tst,
        Opcode::Xor => Alu::Teq,
        Opcode::Or => Alu::Orr,
        _ => return None,
    };
    cx.absorb(value, op).map(|_| (logic, Cond::Ne))
}

fn wide_flags(
    cx: &mut Cx<'_>,
    cond: IntCond,
    values: [Value; 2],
    operands: &mut Operands,
) -> (Flags, Cond) {
    let [x, y] = values.map(|value| cx.regs(value));
    let mut half = |op, half: usize| template(cx, op, x[half], Operand2::Reg(y[half]), operands);
    // After a chain the zero flag speaks only of the upper half, so two conditions are turned round.
    match cond {
        IntCond::Slt | IntCond::Sge => {
            (Flags::Chained(half(Alu::Cmp, 0), half(Alu::Sbc, 1)), cond.into())
        }
        IntCond::Sgt | IntCond::Sle => {
            (Flags::Chained(half(Alu::Rsb, 0), half(Alu::Rsc, 1)), cond.swapped().into())
        }
        _ => (Flags::IfEqual(half(Alu::Cmp, 1), half(Alu::Cmp, 0)), cond.into()),
    }
}

/// Starts the operands of an instruction that defines `to` by the 0 or 1 of `condition`.
fn begin(cx: &mut Cx<'_>, to: Operand, condition: Value) -> (Flags, Cond, Operands) {
    let (test, is_negated) = cx.test(condition);
    let mut operands = Operands::from_slice(&[to]);
    let (flags, cond) = flags_for(cx, test, &mut operands);
    (flags, cond.negated_if(is_negated), operands)
}

pub(super) fn set(cx: &mut Cx<'_>, value: Value) {
    let to = cx.write(value);
    let (flags, cond, mut operands) = begin(cx, to, value);
    let [yes, no] = [1, 0].map(|bit| moved(cx, Operand2::Constant(bit), &mut operands));
    cx.emit(Inst::Select(flags, cond, yes, no), &operands);
}

/// `value = x op condition`, where the condition is a comparison.
pub(super) fn add_condition(cx: &mut Cx<'_>, op: Alu, value: Value, x: Value, condition: Value) {
    let (to, x) = (cx.write(value).prefer_reuse(), cx.reg(x));
    let (flags, cond, mut operands) = begin(cx, to, condition);
    let yes = template(cx, op, x, Operand2::Constant(1), &mut operands);
    let no = moved(cx, Operand2::Reg(x), &mut operands);
    cx.emit(Inst::Select(flags, cond, yes, no), &operands);
}

pub(super) fn select(cx: &mut Cx<'_>, to: VReg, ty: Type, test: Test, arms: [VReg; 2]) {
    let mut operands = Operands::from_slice(&[Operand::write(to).prefer_reuse()]);
    let (flags, cond) = flags_for(cx, test, &mut operands);
    let machine = if ty.is_int() {
        let [yes, no] = arms.map(|arm| moved(cx, Operand2::Reg(arm), &mut operands));
        Inst::Select(flags, cond, yes, no)
    } else {
        operands.extend(arms.map(Operand::read));
        Inst::SelectFloat(flags, cond)
    };
    cx.emit(machine, &operands);
}
