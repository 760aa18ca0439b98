//! Comparisons: as branches, as selects, and as 0 or 1.

use farrier_machine::ir::{FloatCond, IntCond, Opcode, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Test, expanded_conditions};

use super::Cx;
use super::build::{Build, NEW, ZERO};
use super::float::precision;
use crate::backend::inst::Inst;
use crate::encoder::{Imm12, Op};

/// The branch that is taken when a test holds, and its operands.
#[inline]
pub(super) fn branch_for(cx: &mut Cx, test: Test) -> (Op, [Operand; 2]) {
    let (op, x, y) = match test {
        Test::NonZero(x) => {
            let (op, x) = masked_bits(cx, x).unwrap_or_else(|| (Op::Bne, cx.reg(x)));
            (op, x, ZERO)
        }
        Test::Int(cond, x, y) => integer_branch(cx, cond, x, y),
        Test::Float(cond, x, y) => {
            let op = if cond == FloatCond::Ne { Op::Beq } else { Op::Bne };
            (op, float_boolean(cx, NEW, cond, x, y), ZERO)
        }
    };
    (op, [cx.input(x), cx.input(y)])
}

/// A test of one bit, or of all below or above some place, shifts rather than makes a large mask.
#[inline]
fn masked_bits(cx: &mut Cx, value: Value) -> Option<(Op, VReg)> {
    let and = cx.absorb(value, Opcode::And)?;
    let mask = cx.int(and.arg(1)).filter(|&mask| Imm12::new(mask).is_none())?;
    let (above, below) = (mask.leading_zeros(), mask.trailing_zeros());
    let raise = (above as u8).saturating_sub(64 - cx.isa.bits());
    let (branch, op, count) = match mask.count_ones() {
        ones if above + ones + below != 64 => return None,
        _ if above == 0 => (Op::Bne, Op::Srli, below as u8),
        1 => (Op::Blt, Op::Slli, raise),
        _ if below == 0 => (Op::Bne, Op::Slli, raise),
        _ => return None,
    };
    let x = cx.reg(and.arg(0));
    Some((branch, cx.shift(op, NEW, x, count)))
}

#[inline]
fn integer_branch(cx: &mut Cx, cond: IntCond, x: Value, y: Value) -> (Op, VReg, VReg) {
    use IntCond::*;
    let x = cx.reg(x);
    let (cond, y) = match (cond, cx.int(y)) {
        (Slt, Some(1)) => (Sle, ZERO),
        (Sge, Some(1)) => (Sgt, ZERO),
        (Sgt, Some(-1)) => (Sge, ZERO),
        (Sle, Some(-1)) => (Slt, ZERO),
        (Ult, Some(1)) | (Ule, Some(0)) => (Eq, ZERO),
        (Uge, Some(1)) | (Ugt, Some(0)) => (Ne, ZERO),
        _ => (cond, cx.reg(y)),
    };
    match cond {
        Eq => (Op::Beq, x, y),
        Ne => (Op::Bne, x, y),
        Slt => (Op::Blt, x, y),
        Sge => (Op::Bge, x, y),
        Ult => (Op::Bltu, x, y),
        Uge => (Op::Bgeu, x, y),
        Sgt => (Op::Blt, y, x),
        Sle => (Op::Bge, y, x),
        Ugt => (Op::Bltu, y, x),
        Ule => (Op::Bgeu, y, x),
    }
}

/// For `Ne` it gives the opposite.
fn float_boolean(cx: &mut Cx, to: VReg, cond: FloatCond, x: Value, y: Value) -> VReg {
    let (single, double) = match cond {
        FloatCond::Eq | FloatCond::Ne => (Op::FeqS, Op::FeqD),
        FloatCond::Lt | FloatCond::Gt => (Op::FltS, Op::FltD),
        FloatCond::Le | FloatCond::Ge => (Op::FleS, Op::FleD),
        expanded_conditions!() => unreachable!("the condition has been expanded"),
    };
    let op = precision(cx.function.ty(x)).pick(single, double);
    let (x, y) = if matches!(cond, FloatCond::Gt | FloatCond::Ge) { (y, x) } else { (x, y) };
    let (x, y) = (cx.reg(x), cx.reg(y));
    cx.binary(op, to, x, y)
}

pub(super) fn boolean(cx: &mut Cx, value: Value) {
    let ((test, is_negated), to) = (cx.test(value), cx.reg(value));
    match test {
        Test::NonZero(x) => {
            let x = cx.reg(x);
            set_on_zero(cx, to, x, is_negated);
        }
        Test::Int(cond, x, y) => {
            integer_boolean(cx, to, if is_negated { cond.negated() } else { cond }, x, y)
        }
        Test::Float(cond, x, y) => {
            flipped_if(cx, to, is_negated != (cond == FloatCond::Ne), |cx, to| {
                float_boolean(cx, to, cond, x, y)
            });
        }
    }
}

/// Whether `x` is zero, or else whether it is not.
pub(super) fn set_on_zero(cx: &mut Cx, to: VReg, x: VReg, is_zero: bool) -> VReg {
    if is_zero { cx.with(Op::Sltu, to, x, 1) } else { cx.binary(Op::Sltu, to, ZERO, x) }
}

fn flipped_if(cx: &mut Cx, to: VReg, flips: bool, compute: impl FnOnce(&mut Cx, VReg) -> VReg) {
    let result = compute(cx, if flips { NEW } else { to });
    if flips {
        cx.with(Op::Xor, to, result, 1);
    }
}

fn integer_boolean(cx: &mut Cx, to: VReg, cond: IntCond, x: Value, y: Value) {
    use IntCond::*;
    let (x, y) = (cx.reg(x), cx.reg(y));
    let less = if cond.is_signed() { Op::Slt } else { Op::Sltu };
    let small = cx.int_in(y).filter(|number| (-2047..2047).contains(number));
    match (cond, small) {
        (Eq | Ne, _) => {
            let difference = match small {
                Some(number) => cx.with(Op::Add, NEW, x, -number),
                None => cx.binary(Op::Xor, NEW, x, y),
            };
            set_on_zero(cx, to, difference, cond == Eq);
        }
        (Slt | Ult, Some(number)) => _ = cx.with(less, to, x, number),
        (Sle | Ule, Some(number)) if number != -1 => _ = cx.with(less, to, x, number + 1),
        (Sge | Uge, Some(number)) => {
            flipped_if(cx, to, true, |cx, to| cx.with(less, to, x, number))
        }
        (Slt | Ult | Sge | Uge, _) => {
            flipped_if(cx, to, matches!(cond, Sge | Uge), |cx, to| cx.binary(less, to, x, y));
        }
        _ => flipped_if(cx, to, matches!(cond, Sle | Ule), |cx, to| cx.binary(less, to, y, x)),
    }
}

pub(super) fn select(cx: &mut Cx, to: VReg, test: Test, choices: [VReg; 2]) {
    if let Some(op) = min_max(cx, test, choices) {
        cx.binary(op, to, choices[0], choices[1]);
        return;
    }
    let (op, compared) = branch_for(cx, test);
    // The result may be written before the branch, so it should not take these registers.
    let is_early_clobber = |reg| reg != VReg::NONE && !choices.contains(&reg);
    let [x, y] =
        compared.map(|input| if is_early_clobber(input.value()) { input.late() } else { input });
    let immediates = choices.map(|choice| cx.int_in(choice).and_then(Imm12::new));
    let (mut operands, mut len) = ([Operand::write(to).prefer_reuse(), x, y, x, y], 3);
    for (choice, _) in choices.into_iter().zip(immediates).filter(|choice| choice.1.is_none()) {
        operands[len] = Operand::read(choice);
        len += 1;
    }
    cx.emit(Inst::Select(op, immediates), &operands[..len]);
}

/// The minimum or maximum that a select is.
fn min_max(cx: &mut Cx, test: Test, choices: [VReg; 2]) -> Option<Op> {
    use IntCond::*;
    let (Test::Int(cond, x, y), true) = (test, cx.isa.has_zbb) else { return None };
    let cond = match (cx.reg(x), cx.reg(y)) {
        (x, y) if choices == [x, y] => cond,
        (x, y) if choices == [y, x] => cond.swapped(),
        _ => return None,
    };
    match cond {
        Slt | Sle => Some(Op::Min),
        Sgt | Sge => Some(Op::Max),
        Ult | Ule => Some(Op::Minu),
        Ugt | Uge => Some(Op::Maxu),
        Eq | Ne => None,
    }
}
