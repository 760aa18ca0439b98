//! Rules for extensions, truncations and other operations that undo one another.

use std::cmp::Ordering;

use farrier_ir::Opcode::{And, Bitcast, Concat, High, Load, LoadSigned, Sext, Trunc, Uext};
use farrier_ir::{Function, Inst, Opcode, Type, Value};

use super::Rewrite::Same;
use super::{Rewrite, Rules, with_operand};
use crate::analysis::Uses;
use crate::bits::{low_bits, possible_bits};
use crate::matchers::operand_of;

impl Rules<'_> {
    #[inline]
    pub(super) fn extend(&mut self, inst: Inst) -> Option<Rewrite> {
        let inner = self.function[inst.arg(0)];
        match (inst.op, inner.op) {
            (_, Uext) | (Sext, Sext) => self.becomes(inner.op, inner.args()),
            (_, Trunc) => self.extend_low_part(inst.op, inner),
            (Uext, Load) if self.widens_freely && inner.ty == Type::I32 => None,
            (_, Load) | (Sext, LoadSigned) => {
                self.extensions.push(self.value);
                None
            }
            _ => None,
        }
    }

    fn extend_low_part(&mut self, op: Opcode, low: Inst) -> Option<Rewrite> {
        let (x, ty) = (low.arg(0), self.ty());
        let source = self.function[x];
        if op == Sext && source.op == Load && u32::from(source.access().bytes) == low.ty.bytes() {
            self.extensions.push(self.value);
        }
        if source.ty != ty {
            return None;
        }
        let kept = if op == Uext { low.ty.mask() } else { low.ty.mask() >> 1 };
        let is_extended = op == Sext
            && source.op == LoadSigned
            && u32::from(source.access().bytes) <= low.ty.bytes();
        if is_extended || possible_bits(self.function, x) & !kept == 0 {
            return Some(Same(x));
        }
        // Targets have a better way for the low 32 bits than a mask.
        if op == Uext && low.ty < Type::I32 { self.becomes_with(And, x, kept) } else { None }
    }

    pub(super) fn truncate(&mut self, inst: Inst) -> Option<Rewrite> {
        let inner = self.function[inst.arg(0)];
        if !matches!(inner.op, Uext | Sext | Trunc | Concat) {
            return None;
        }
        let x = inner.arg(0);
        match inst.ty.bits().cmp(&self.function.ty(x).bits()) {
            Ordering::Equal => Some(Same(x)),
            Ordering::Less => self.becomes(Trunc, &[x]),
            Ordering::Greater => self.becomes(inner.op, &[x]),
        }
    }

    pub(super) fn concat(&mut self, inst: Inst) -> Option<Rewrite> {
        let (low, high) = (inst.arg(0), inst.arg(1));
        if self.function.as_constant(high) == Some(0) {
            return self.becomes(Uext, &[low]);
        }
        let (whole, low) =
            (operand_of(self.function, high, High)?, operand_of(self.function, low, Trunc)?);
        // A truncation of a truncation has skipped the step between.
        (low == whole || operand_of(self.function, whole, Trunc) == Some(low))
            .then_some(Same(whole))
    }

    /// A store skips operations that do not change the bytes that it writes.
    #[inline]
    pub(super) fn store(&mut self, inst: Inst) -> Option<Rewrite> {
        let inner = &self.function[inst.arg(1)];
        let bits = || 8 * u32::from(inst.access().bytes);
        let is_needless = match inner.op {
            Trunc => !inst.access().is_ordered(),
            Uext | Sext => bits() <= self.function.ty(inner.arg(0)).bits(),
            And => !self.function.as_constant(inner.arg(1))? & low_bits(bits()) == 0,
            _ => false,
        };
        if is_needless { with_operand(inst, 1, inner.arg(0)) } else { None }
    }

    pub(super) fn cancel_inverse(&mut self, inst: Inst) -> Option<Rewrite> {
        let inner = self.function[inst.arg(0)];
        match (inst.op, inner.op) {
            (High, Concat) => Some(Same(inner.arg(1))),
            (High, Uext) => self.is(0),
            (High, _) => None,
            (Bitcast, _) if inner.ty == inst.ty => Some(Same(inst.arg(0))),
            (outer, op) if outer != op => None,
            _ if self.function.ty(inner.arg(0)) == inst.ty => Some(Same(inner.arg(0))),
            _ => self.becomes(Bitcast, inner.args()),
        }
    }
}

/// Makes a load do the extension that is its only use, perhaps by way of a truncation.
pub(super) fn widen_load(function: &mut Function, uses: &Uses, extension: Value) -> bool {
    let Inst { op, ty, .. } = function[extension];
    if !matches!(op, Uext | Sext) {
        return false;
    }
    let operand = function[extension].arg(0);
    let low = function[operand];
    let value = if low.op == Trunc && uses.count(operand) == 1 { low.arg(0) } else { operand };
    let mut load = function[value];
    if !matches!(load.op, Load | LoadSigned) || load.access().is_ordered() || uses.count(value) != 1
    {
        return false;
    }
    let is_whole = u32::from(load.access().bytes) == low.ty.bytes();
    load.op = match (op, load.op) {
        (Sext, _) if is_whole => LoadSigned,
        _ if low.op == Trunc => return false,
        (Uext, LoadSigned) => return false,
        (_, same) => same,
    };
    load.ty = ty;
    // The extension's own value becomes the load, so no use needs to change.
    function[extension] = load;
    if let Some(location) = function.location(value) {
        function.set_location(extension, location);
    }
    function.remove(extension);
    function.insert_before(value, extension);
    function.remove(value);
    if operand != value {
        function.remove(operand);
    }
    true
}
