//! Ways to emit float and vector instructions, the same with AVX and without.

use farrier_machine::ir::{Type, Value};
use farrier_machine::regalloc::{Operand, VReg};

use super::{Cx, Rhs, emit_with};
use crate::backend::inst::{Inst, RegOrMem};
use crate::encoder::{Form, Sse};

/// The predicates of `cmpps` and its kin.
pub(super) const EQUAL: u8 = 0;
pub(super) const LESS: u8 = 1;
pub(super) const LESS_OR_EQUAL: u8 = 2;
pub(super) const UNORDERED: u8 = 3;
pub(super) const NOT_EQUAL: u8 = 4;

pub(super) fn by_width(ty: Type, single: Sse, double: Sse) -> Sse {
    match ty {
        Type::F32 | Type::I32 => single,
        Type::F64 | Type::I64 => double,
        Type::Void | Type::I8 | Type::I16 | Type::I128 | Type::V128 => {
            unreachable!("{ty} is no float's size")
        }
    }
}

/// Whether `op` may read `value` from where it is loaded from.
pub(super) fn folds(cx: &Cx<'_>, op: Sse, value: Value) -> bool {
    super::folds(cx, value, op.memory_bytes().into())
        && (op.memory_bytes() < 16 || cx.isa.has.avx || cx.inst(value).access().align == 16)
}

/// The last operand of `op`: a folded load, or a slot if `op` reads no more than it holds.
pub(super) fn input(cx: &mut Cx<'_>, op: Sse, value: Value) -> Rhs {
    if folds(cx, op, value)
        && let Some((address, access)) = cx.fold_load(value)
    {
        return Rhs::Memory(address, access);
    }
    let operand = cx.read(value);
    let may_be_slot = (1..=cx.ty(value).bytes()).contains(&op.memory_bytes().into());
    Rhs::Operand(if may_be_slot && op.form() != Form::Extract {
        operand.or_slot()
    } else {
        operand
    })
}

pub(super) fn unary(cx: &mut Cx<'_>, op: Sse, to: VReg, x: impl Into<Rhs>, immediate: u8) {
    let inst = |source| Inst::Sse { op, source, immediate, commutes: false };
    emit_with(cx, inst, &[Operand::write(to).prefer_reuse()], x.into());
}

/// `to` and `x` are of one class.
pub(super) fn binary(
    cx: &mut Cx<'_>,
    op: Sse,
    to: VReg,
    x: VReg,
    y: impl Into<Rhs>,
    immediate: u8,
) {
    let to = if cx.isa.has.avx { Operand::write(to) } else { Operand::write(to).reuse(1) };
    let inst = |source| Inst::Sse { op, source, immediate, commutes: false };
    emit_with(cx, inst, &[to, Operand::read(x)], y.into());
}

/// A binary operation on two values, which are exchanged if they may be and that helps.
pub(super) fn on_values(cx: &mut Cx<'_>, op: Sse, to: VReg, [x, y]: [Value; 2], commutes: bool) {
    let (x, y) = if commutes && folds(cx, op, x) && !folds(cx, op, y) { (y, x) } else { (x, y) };
    let (x, y) = (cx.reg(x), input(cx, op, y));
    if commutes {
        let inst = |source| Inst::Sse { op, source, immediate: 0, commutes };
        emit_with(cx, inst, &[Operand::write(to).prefer_reuse(), Operand::read(x)], y);
    } else {
        binary(cx, op, to, x, y, 0);
    }
}

/// A shift by an immediate.
fn shift(cx: &mut Cx<'_>, op: Sse, to: VReg, x: VReg, count: u8) {
    let inst = Inst::Sse { op, source: RegOrMem::Operand, immediate: count, commutes: false };
    cx.emit(inst, &[Operand::write(to).prefer_reuse(), Operand::read(x)]);
}

/// Writes a sequence in which every step makes a new vector.
pub(super) struct Steps<'a, 'b> {
    pub(super) cx: &'a mut Cx<'b>,
}

/// The last step of a sequence, which is told where its result goes.
pub(super) enum Last {
    Unary(Sse, Rhs, u8),
    Binary(Sse, VReg, Rhs, u8),
    Shift(Sse, VReg, u8),
}

pub(super) fn last(op: Sse, x: VReg, y: VReg) -> Last {
    Last::Binary(op, x, y.into(), 0)
}

impl Steps<'_, '_> {
    pub(super) fn finish(&mut self, to: VReg, step: Last) {
        match step {
            Last::Unary(op, x, immediate) => unary(self.cx, op, to, x, immediate),
            Last::Binary(op, x, y, immediate) => binary(self.cx, op, to, x, y, immediate),
            Last::Shift(op, x, count) => shift(self.cx, op, to, x, count),
        }
    }

    pub(super) fn step(&mut self, step: Last) -> VReg {
        let to = self.cx.temp(Type::V128);
        self.finish(to, step);
        to
    }

    pub(super) fn op(&mut self, op: Sse, x: VReg, y: VReg) -> VReg {
        self.step(last(op, x, y))
    }

    pub(super) fn with(&mut self, op: Sse, x: VReg, y: VReg, immediate: u8) -> VReg {
        self.step(Last::Binary(op, x, y.into(), immediate))
    }

    pub(super) fn map(&mut self, op: Sse, x: VReg, immediate: u8) -> VReg {
        let is_shift = matches!(op.form(), Form::Shift(_));
        self.step(if is_shift {
            Last::Shift(op, x, immediate)
        } else {
            Last::Unary(op, x.into(), immediate)
        })
    }

    /// A constant with `bits` in every lane of type `lane`.
    pub(super) fn splat(&mut self, lane: Type, bits: u64) -> VReg {
        self.cx.constant(Type::V128, u128::MAX / lane.mask() * (u128::from(bits) & lane.mask()))
    }

    pub(super) fn zero(&mut self) -> VReg {
        self.splat(Type::I64, 0)
    }
}
