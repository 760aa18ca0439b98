//! Shorthand for vector instructions.
//!
//! A mask is a value like any other. Only `v0` can mask an instruction, so it is fixed there.

use farrier_machine::ir::{Shape, Type};
use farrier_machine::regalloc::{Operand, VReg};

use super::Cx;
use super::build::NEW;
use crate::backend::abi::{V0, ZERO};
use crate::backend::inst::{Inst, VectorInst};
use crate::encoder::{Lanes, Rounding, VectorOp, VectorOperand};

/// In place of an input that an instruction does not have.
const ABSENT: VReg = VReg::NONE;

/// A vector instruction that is being put together.
#[derive(Clone, Copy)]
pub(super) struct VectorBuilder {
    inst: VectorInst,
    first: VReg,
    source: VectorOperand<VReg>,
    is_early_clobber: bool,
    kept: Option<VReg>,
    mask: Option<VReg>,
}

/// An instruction on the lanes of `shape`.
pub(super) fn lanewise(
    op: VectorOp,
    shape: Shape,
    first: VReg,
    source: VectorOperand<VReg>,
) -> VectorBuilder {
    let inst = VectorInst {
        op,
        lanes: Lanes::new(shape.lane().bytes(), shape.lanes()),
        source: source.map(|_| ()),
        is_masked: false,
        rounding: None,
    };
    VectorBuilder { inst, first, source, is_early_clobber: false, kept: None, mask: None }
}

/// A source in every lane.
pub(super) fn splat(shape: Shape, source: VectorOperand<VReg>) -> VectorBuilder {
    let is_float = shape.lane().is_float() && matches!(source, VectorOperand::Scalar(_));
    lanewise(if is_float { VectorOp::Fmerge } else { VectorOp::Merge }, shape, ABSENT, source)
}

/// `yes` in the lanes that `mask` chooses, and `no` in the others.
pub(super) fn merge(shape: Shape, mask: VReg, yes: VectorOperand<VReg>, no: VReg) -> VectorBuilder {
    VectorBuilder { first: no, ..splat(shape, yes) }.masked(mask)
}

impl VectorBuilder {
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

    pub(super) fn masked(mut self, mask: VReg) -> Self {
        self.inst.is_masked = true;
        Self { mask: Some(mask), ..self }
    }

    pub(super) fn rounded(mut self, rounding: Rounding) -> Self {
        self.inst.rounding = Some(rounding);
        self
    }

    /// The result must not overlap an input.
    pub(super) fn early_clobber(self) -> Self {
        Self { is_early_clobber: true, ..self }
    }

    /// The lanes that it does not write are those of `kept`.
    pub(super) fn passthru(self, kept: VReg) -> Self {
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
        if let Some(mask) = self.mask {
            // A masked instruction may not write `v0`.
            cx.add_operand(Operand::read(mask).fixed(V0).late());
        }
        to
    }

    /// Emits it, and gives its result as a mask.
    pub(super) fn emit_mask(self, cx: &mut Cx) -> VReg {
        let (mask, [first, last]) = (cx.temp(Type::V128), self.inputs(cx));
        cx.emit(Inst::Vector(self.inst), &[Operand::write(mask).fixed(V0), first, last]);
        mask
    }

    /// The field of an absent input holds 0.
    fn inputs(self, cx: &Cx) -> [Operand; 2] {
        let last = match self.source {
            VectorOperand::Vector(reg) | VectorOperand::Scalar(reg) => reg,
            _ => ABSENT,
        };
        [self.first, last].map(|reg| match reg {
            ABSENT => Operand::non_allocatable(ZERO),
            _ if self.is_early_clobber => Operand::read(reg).late(),
            _ => cx.read_or_zero(reg),
        })
    }
}
