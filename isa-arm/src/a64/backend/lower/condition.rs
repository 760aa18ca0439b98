//! Comparisons, and the branches and selects that use them.

use farrier_machine::ir::{self, IntCond, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Destination, Test};
use smallvec::SmallVec;

use super::bitfield::{Modifier, Run, shifted};
use super::put::{EmitTemplate, Input, ZERO_INPUT};
use super::{Cx, in_range, lanes, precision, width};
use crate::a64::backend::inst::{Flags, Inst, TestedBits};
use crate::a64::encoder::*;
use crate::condition::Cond;

/// Instructions that set the flags, not emitted yet, and what to ask of the flags.
pub(super) struct Condition {
    flags: Flags,
    cond: Cond,
    operands: SmallVec<[Operand; 8]>,
}

impl Condition {
    #[inline]
    fn new<const N: usize>(
        cx: &mut Cx<'_>,
        op: impl Into<Template>,
        inputs: [impl Input; N],
        cond: Cond,
    ) -> Self {
        let op = op.into();
        let mut this = Self { flags: Flags(op, None), cond, operands: SmallVec::new() };
        this.read(cx, op, inputs);
        this
    }

    /// Adds a second instruction.
    fn then<const N: usize>(
        mut self,
        cx: &mut Cx<'_>,
        op: impl Into<Template>,
        inputs: [impl Input; N],
        cond: Cond,
    ) -> Self {
        let op = op.into();
        self.read(cx, op, inputs);
        Self { flags: Flags(self.flags.0, Some(op)), cond, ..self }
    }

    #[inline]
    fn read<const N: usize>(&mut self, cx: &mut Cx<'_>, op: Template, inputs: [impl Input; N]) {
        for (position, input) in inputs.into_iter().enumerate() {
            self.operands.push(input.operand(cx, op, position));
        }
    }

    #[inline]
    pub(super) fn negated_if(mut self, is_negated: bool) -> Self {
        self.cond = self.cond.negated_if(is_negated);
        self
    }

    #[inline]
    fn finish(mut self, cx: &mut Cx<'_>, op: Template, to: VReg, inputs: [VReg; 2]) {
        self.operands.push(Operand::write(to));
        self.read(cx, op, inputs);
        cx.emit(Inst::Flagged(self.flags, op), &self.operands);
    }

    #[inline]
    pub(super) fn choose(
        self,
        cx: &mut Cx<'_>,
        op: Select,
        width: Width,
        to: VReg,
        inputs: [VReg; 2],
    ) {
        let op = op.op(width, self.cond);
        self.finish(cx, op.into(), to, inputs);
    }

    /// Defines `to` as 1 or 0.
    pub(super) fn materialise(self, cx: &mut Cx<'_>, to: VReg) {
        self.negated_if(true).choose(cx, Select::Csinc, Width::W, to, [ZERO_INPUT; 2]);
    }

    pub(super) fn select(self, cx: &mut Cx<'_>, to: VReg, ty: Type, yes: VReg, no: VReg) {
        if ty.is_float() {
            let op = fcsel(precision(ty), self.cond);
            return self.finish(cx, op.into(), to, [yes, no]);
        }
        if ty == Type::V128 {
            let ones = cx.temp(Type::I32);
            self.negated_if(true).choose(cx, Select::Csinv, Width::W, ones, [ZERO_INPUT; 2]);
            let mask = cx.make(dup(Size::S), ty, [ones]);
            return cx.put_tied(Bytewise::Bsl.op(), to, mask, [yes, no]);
        }
        let from_zero = |reg| match cx.int_in(reg)? as u64 {
            1 => Some(Select::Csinc),
            constant => (u128::from(constant) == ty.mask()).then_some(Select::Csinv),
        };
        let (op, inputs, is_negated) = match (from_zero(yes), from_zero(no)) {
            (_, Some(op)) => (op, [yes, ZERO_INPUT], false),
            (Some(op), _) => (op, [no, ZERO_INPUT], true),
            _ => (Select::Csel, [yes, no], false),
        };
        self.negated_if(is_negated).choose(cx, op, width(ty), to, inputs);
    }
}

#[inline]
pub(super) fn branch(cx: &mut Cx<'_>, test: Test, destination: Destination) {
    if let Some((reg, part, if_zero)) = without_flags(cx, test) {
        return cx.emit(Inst::BranchOn { part, if_zero, destination }, &[Operand::read(reg)]);
    }
    let Condition { flags, cond, operands } = of_test(cx, test);
    cx.emit(Inst::BranchIf(flags, cond, destination), &operands);
}

/// The register and part that a test is about, and whether it holds when they are 0.
#[inline]
fn without_flags(cx: &mut Cx<'_>, test: Test) -> Option<(VReg, TestedBits, bool)> {
    use {IntCond::*, Opcode::*};
    let (value, part, if_zero) = match test {
        Test::Float(..) => return None,
        Test::Int(cond, x, y) => {
            let if_zero = match (cond, cx.int(y)?) {
                (Slt, 0) | (Sle, -1) => false,
                (Sge, 0) | (Sgt, -1) => true,
                _ => return None,
            };
            (x, TestedBits::Bit(width(cx.function.ty(x)).bits() - 1), if_zero)
        }
        Test::NonZero(value) => {
            let inst = cx.inst(value);
            match inst.op {
                UaddOverflows | SaddOverflows | SsubOverflows => return None,
                AnyTrue | AllTrue if cx.is_absorbable(value) => {
                    let (reg, if_zero) = lanes::reduce(cx, inst);
                    return Some((reg, TestedBits::Whole(Width::X), if_zero));
                }
                Or if cx.is_absorbable(value) && is_chain(cx, inst) => return None,
                And if cx.is_absorbable(value) => {
                    let run = Run::of(cx, inst).filter(|run| run.len == 1)?;
                    (run.source, TestedBits::Bit(run.from), false)
                }
                _ => (value, TestedBits::Whole(width(inst.ty)), false),
            }
        }
    };
    Some((value.reg(cx), part, if_zero))
}

/// The condition under which an instruction that gives 1 or 0 gives 1.
#[inline]
pub(super) fn of_value(cx: &mut Cx<'_>, value: Value) -> Condition {
    let inst = cx.inst(value);
    if matches!(inst.op, Opcode::AnyTrue | Opcode::AllTrue) {
        return reduction(cx, inst);
    }
    let (test, is_negated) = cx.test(value);
    of_test(cx, test).negated_if(is_negated)
}

#[inline]
pub(super) fn of_test(cx: &mut Cx<'_>, test: Test) -> Condition {
    match test {
        Test::Int(cond, x, y) if cx.function.ty(x) == Type::I128 => wide_comparison(cx, cond, x, y),
        Test::NonZero(value) if cx.is_absorbable(value) => {
            chain(cx, cx.inst(value)).unwrap_or_else(|| non_zero(cx, value))
        }
        _ => single(cx, test),
    }
}

/// A test of one register's width, by one instruction.
#[inline]
fn single(cx: &mut Cx<'_>, test: Test) -> Condition {
    match test {
        Test::NonZero(value) => non_zero(cx, value),
        Test::Int(cond, x, y) => comparison(cx, cond, x, y),
        Test::Float(cond, x, y) => {
            let ty = cx.function.ty(x);
            match cx.function.as_constant(y) {
                Some(0) => Condition::new(cx, fcmp_zero(precision(ty)), [x], cond.into()),
                _ => Condition::new(cx, fcmp(precision(ty)), [x, y], cond.into()),
            }
        }
    }
}

#[inline]
fn comparison(cx: &mut Cx<'_>, cond: IntCond, x: Value, y: Value) -> Condition {
    let width = width(cx.function.ty(x));
    if let Some(constant) = cx.int(y) {
        let op = if constant < 0 { Compare::Cmn } else { Compare::Cmp };
        if let Some(op) = op.immediate(width, constant.unsigned_abs()) {
            return Condition::new(cx, op, [x], cond.into());
        }
    }
    let (inputs, modifier, is_swapped) = Modifier::choose(cx, x, y, true);
    let op = Compare::Cmp;
    let op = modifier.form(|by| op.shifted(width, by), |by| op.extended(width, by));
    Condition::new(cx, op, inputs, if is_swapped { cond.swapped() } else { cond }.into())
}

fn non_zero(cx: &mut Cx<'_>, value: Value) -> Condition {
    let inst = cx.inst(value);
    let (op, cond) = match inst.op {
        Opcode::UaddOverflows => (Compare::Cmn, Cond::Hs),
        Opcode::SaddOverflows => (Compare::Cmn, Cond::Vs),
        Opcode::SsubOverflows => (Compare::Cmp, Cond::Vs),
        Opcode::And if cx.is_absorbable(value) => return common_bits(cx, inst),
        Opcode::AnyTrue | Opcode::AllTrue if cx.is_absorbable(value) => return reduction(cx, inst),
        _ => {
            return Condition::new(
                cx,
                in_range(Compare::Cmp.immediate(width(inst.ty), 0)),
                [value],
                Cond::Ne,
            );
        }
    };
    let op = op.shifted(width(cx.function.ty(inst.arg(0))), Shift::NONE);
    Condition::new(cx, op, [inst.arg(0), inst.arg(1)], cond)
}

fn common_bits(cx: &mut Cx<'_>, and: &ir::Inst) -> Condition {
    let (width, (x, y)) = (width(and.ty), cx.constant_last(and));
    if let Some(op) = cx.int(y).and_then(|mask| TestBits::Tst.immediate(width, mask as u64)) {
        return Condition::new(cx, op, [x], Cond::Ne);
    }
    let (x, y) = if shifted(cx, x, true).is_some() { (y, x) } else { (x, y) };
    let (y, shift) = shifted(cx, y, true).unwrap_or((y, Shift::NONE));
    Condition::new(cx, TestBits::Tst.shifted(width, shift), [x, y], Cond::Ne)
}

fn reduction(cx: &mut Cx<'_>, inst: &ir::Inst) -> Condition {
    let (reg, if_zero) = lanes::reduce(cx, inst);
    Condition::new(cx, in_range(Compare::Cmp.immediate(Width::X, 0)), [reg], Cond::Ne)
        .negated_if(if_zero)
}

/// A borrow leaves the flags right for "less than" and its opposite, but not for equality.
fn wide_comparison(cx: &mut Cx<'_>, cond: IntCond, x: Value, y: Value) -> Condition {
    use IntCond::*;
    let (cond, x, y) =
        if matches!(cond, Sgt | Sle | Ugt | Ule) { (cond.swapped(), y, x) } else { (cond, x, y) };
    let high = match cond {
        Eq | Ne => Chained::Ccmp.op(Width::X, Cond::Eq, satisfying(Cond::Ne)),
        _ => Binary::Sbcs.op(Width::X).discarded(),
    };
    let (x, y, low) = (cx.regs(x), cx.regs(y), Compare::Cmp.shifted(Width::X, Shift::NONE));
    Condition::new(cx, low, [x[0], y[0]], Cond::Eq).then(cx, high, [x[1], y[1]], cond.into())
}

/// Flags `NZCV` under which a condition holds.
fn satisfying(cond: Cond) -> u8 {
    match cond {
        Cond::Mi | Cond::Lt => 0b1000,
        Cond::Eq | Cond::Le => 0b0100,
        Cond::Hs | Cond::Hi => 0b0010,
        Cond::Vs => 0b0001,
        _ => 0,
    }
}

/// Whether an instruction is the "and" or "or" of two comparisons that nothing else uses.
#[inline]
fn is_chain(cx: &Cx<'_>, inst: &ir::Inst) -> bool {
    let is_link = |value| {
        let inst = cx.inst(value);
        matches!(inst.op, Opcode::Icmp | Opcode::Fcmp)
            && cx.is_absorbable(value)
            && !matches!(cx.test(value).0, Test::Int(_, x, _) if cx.function.ty(x) == Type::I128)
    };
    matches!(inst.op, Opcode::And | Opcode::Or) && is_link(inst.arg(0)) && is_link(inst.arg(1))
}

/// The condition of such an instruction: the second comparison happens unless the first decides.
#[inline]
pub(super) fn chain(cx: &mut Cx<'_>, inst: &ir::Inst) -> Option<Condition> {
    is_chain(cx, inst).then(|| {
        let mut tests = [inst.arg(0), inst.arg(1)].map(|value| cx.test(value));
        // The first can hold larger constants, and can test bits.
        let is_plain = match tests[1].0 {
            Test::Int(_, _, y) => cx.int(y).is_none_or(|constant| constant.unsigned_abs() < 32),
            Test::NonZero(value) => cx.inst(value).op != Opcode::And,
            Test::Float(..) => true,
        };
        if !is_plain {
            tests.reverse();
        }
        let [(first, is_first_negated), (second, is_negated)] = tests;
        let is_or = inst.op == Opcode::Or;
        let first = single(cx, first).negated_if(is_first_negated != is_or);
        link(cx, first, second, is_or != is_negated).negated_if(is_negated)
    })
}

/// The condition of `test` where `first` holds. Elsewhere its outcome is `otherwise`.
fn link(cx: &mut Cx<'_>, first: Condition, test: Test, otherwise: bool) -> Condition {
    let (cond, x, y) = match test {
        Test::NonZero(x) => (Cond::Ne, x, None),
        Test::Int(cond, x, y) => (cond.into(), x, Some(y)),
        Test::Float(cond, x, y) => (cond.into(), x, Some(y)),
    };
    let (ty, when, flags) =
        (cx.function.ty(x), first.cond, satisfying(cond.negated_if(!otherwise)));
    let immediate = y.and_then(|y| cx.int(y)).and_then(|constant| {
        let op = if constant < 0 { Chained::Ccmn } else { Chained::Ccmp };
        op.immediate(width(ty), constant.unsigned_abs(), when, flags)
    });
    if let Some(op) = immediate {
        return first.then(cx, op, [x], cond);
    }
    let inputs = [x.reg(cx), y.map_or(ZERO_INPUT, |y| y.reg(cx))];
    if ty.is_float() {
        first.then(cx, fccmp(precision(ty), when, flags), inputs, cond)
    } else {
        first.then(cx, Chained::Ccmp.op(width(ty), when, flags), inputs, cond)
    }
}
