//! Shorthand for vector instructions.
//!
//! Nothing that the allocator inserts touches `v0`, so a mask may stay there between the machine
//! instructions of one operation.

use farrier_machine::ir::{Shape, Type};
use farrier_machine::regalloc::{Operand, VReg};

use super::Cx;
use super::build::NEW;
use crate::backend::abi::V0;
use crate::backend::inst::{Inst, VectorInst};
use crate::encoder::{Lanes, Rounding, Source, VectorOp};

/// In place of an input: `v0`.
pub(super) const MASK: VReg = VReg::NONE;

/// A vector instruction that is being put together.
#[derive(Clone, Copy)]
pub(super) struct Step {
    inst: VectorInst,
    first: VReg,
    source: Source<VReg>,
    is_apart: bool,
    kept: Option<VReg>,
}

/// An instruction on the lanes of `shape`.
pub(super) fn step(op: VectorOp, shape: Shape, first: VReg, source: Source<VReg>) -> Step {
    let inst = VectorInst {
        op,
        lanes: Lanes::new(shape.lane().bytes(), shape.lanes()),
        source: source.map(|_| ()),
        is_masked: false,
        writes_mask: false,
        rounding: None,
    };
    Step { inst, first, source, is_apart: false, kept: None }
}

/// A source in every lane.
pub(super) fn splat(shape: Shape, source: Source<VReg>) -> Step {
    let is_float = shape.lane().is_float() && matches!(source, Source::Scalar(_));
    step(if is_float { VectorOp::Fmerge } else { VectorOp::Merge }, shape, MASK, source)
}

/// `yes` in the lanes that the mask chooses, and `no` in the others.
pub(super) fn merge(shape: Shape, yes: Source<VReg>, no: VReg) -> Step {
    Step { first: no, ..splat(shape, yes) }.masked()
}

impl Step {
    /// On the lower half of the lanes only.
    pub(super) fn half(mut self) -> Self {
        self.inst.lanes = self.inst.lanes.and_then(|all| Lanes::new(all.bytes(), all.count() / 2));
        self
    }

    /// The shape does not matter.
    pub(super) fn bitwise(mut self) -> Self {
        self.inst.lanes = None;
        self
    }

    pub(super) fn masked(mut self) -> Self {
        self.inst.is_masked = true;
        self
    }

    pub(super) fn rounded(mut self, rounding: Rounding) -> Self {
        self.inst.rounding = Some(rounding);
        self
    }

    /// The result must not overlap an input.
    pub(super) fn apart(self) -> Self {
        Self { is_apart: true, ..self }
    }

    /// The lanes that it does not write are those of `kept`.
    pub(super) fn over(self, kept: VReg) -> Self {
        Self { kept: Some(kept), ..self }
    }

    pub(super) fn emit(self, cx: &mut Cx, to: VReg) -> VReg {
        let to = if to == NEW { cx.temp(Type::V128) } else { to };
        let (inst, result, [first, last]) =
            (Inst::Vector(self.inst), Operand::write(to), self.inputs(cx));
        match self.kept {
            Some(kept) => cx.emit(inst, &[result.reuse(3), first, last, Operand::read(kept)]),
            None => cx.emit(inst, &[result, first, last]),
        }
        to
    }

    /// Emits it with `v0` as its result.
    pub(super) fn emit_mask(self, cx: &mut Cx) {
        cx.emit(Inst::Vector(VectorInst { writes_mask: true, ..self.inst }), &self.inputs(cx));
    }

    /// `v0` also stands in for an input that is not there.
    fn inputs(self, cx: &Cx) -> [Operand; 2] {
        let last = match self.source {
            Source::Vector(reg) | Source::Scalar(reg) => reg,
            _ => MASK,
        };
        [self.first, last].map(|reg| match reg {
            MASK => Operand::non_allocatable(V0),
            _ if self.is_apart => Operand::read(reg).late(),
            _ => cx.read_or_zero(reg),
        })
    }
}
