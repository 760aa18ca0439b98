//! What the scan hands to resolution: edits that name values in place of slots, and
//! the stores that might be needed.

use super::snapshot::Snapshots;
use crate::function::{Block, Function, Inst};
use crate::operand::VReg;
use crate::reg_set::{AllocReg, RegSet};
use crate::table::grow;

/// One step before an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Move(AllocReg, AllocReg),
    Load(VReg, AllocReg),
    Rematerialise(VReg, AllocReg),
    /// Dropped if the value turns out to be stored once, at its definition.
    Store(AllocReg, VReg),
}

/// A value's dealings with memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spill {
    /// The summed frequency of the places where it must be stored, if not at its definition.
    pub(crate) store_frequency: f32,
    has_slot: bool,
}

/// A block whose incoming edges may need edits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Merge {
    pub(crate) block: Block,
    /// All edges have the live values in the same registers, so only parameters need any.
    pub(crate) is_agreed: bool,
}

/// Where a value is at a block's boundary: in one register, in its slot, or both.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub(crate) reg: Option<AllocReg>,
    pub(crate) is_stored: bool,
    /// For an argument: it is in its parameter's bundle.
    pub(crate) shares_slot: bool,
}

#[derive(Debug, Default)]
pub(crate) struct ScanOutput {
    pub(crate) steps: Vec<(Inst, Step)>,
    /// The operands that were left in a slot, by position among all operands.
    pub(crate) slot_operands: Vec<(u32, VReg)>,
    pub(crate) spills: Vec<Spill>,
    /// The values that need a slot.
    pub(crate) spilled: Vec<VReg>,
    pub(crate) merges: Vec<Merge>,
    /// One for each of the function's edge arguments, at the end of its source.
    pub(crate) arguments: Vec<Place>,
    /// One for each of its parameters, at the top of its block. One that is never used is nowhere.
    pub(crate) params: Vec<Place>,
    pub(crate) written: RegSet,
    pub(crate) snapshots: Snapshots,
}

impl ScanOutput {
    pub(crate) fn reset(&mut self, function: &Function) {
        self.steps.clear();
        self.slot_operands.clear();
        self.spilled.drain(..).for_each(|value| self.spills[value.index()] = Spill::default());
        self.merges.clear();
        grow(&mut self.arguments, function.argument_count(), Place::default());
        grow(&mut self.params, function.params.len(), Place::default());
        grow(&mut self.spills, function.value_count() as usize, Spill::default());
    }

    /// Once stores are placed: whether the value's stores stay where they were found to be needed.
    #[inline]
    pub(crate) fn is_scattered(&self, value: VReg) -> bool {
        self.spills[value.index()].store_frequency > 0.0
    }

    #[inline]
    pub(crate) fn need_slot(&mut self, value: VReg) {
        if !std::mem::replace(&mut self.spills[value.index()].has_slot, true) {
            self.spilled.push(value);
        }
    }

    /// Loads a value, or materialises a constant, before `inst`.
    #[inline]
    pub(crate) fn fetch(&mut self, inst: Inst, value: VReg, is_constant: bool, to: AllocReg) {
        if is_constant {
            return self.steps.push((inst, Step::Rematerialise(value, to)));
        }
        self.need_slot(value);
        self.steps.push((inst, Step::Load(value, to)));
    }

    #[inline]
    pub(crate) fn need_store(&mut self, value: VReg, frequency: f32) {
        self.need_slot(value);
        self.spills[value.index()].store_frequency += frequency.max(f32::MIN_POSITIVE);
    }
}
