//! A short cut for calls, entries and returns: every operand is fixed, at its usual moment.
//!
//! The bins that it fills are given up straight away, so nothing is recorded about them. A conflict
//! or a cycle of moves is left to [`instruction`](super::instruction).

use super::Scan;
use super::fixed::Pending;
use super::instruction::Operands;
use crate::bins::{Bin, BinSet};
use crate::second_chance::draft::Step;
use crate::{Constraint, Location};

impl Scan<'_> {
    /// Returns whether the instruction is done. `locks` must hold its clobbers and nothing else.
    #[inline]
    pub(super) fn try_call(&mut self, operands: Operands) -> bool {
        let Some(sources) = self.claim_bins(operands) else { return false };
        let doomed = self.held.intersection(self.locks.destroyed);
        self.locks.are_uses_placed = true;
        doomed.for_each(|bin| self.secure(bin));
        if !self.pass_arguments(sources) {
            return false;
        }
        doomed.for_each(|bin| self.take(bin));
        for operand in operands.list.iter().filter(|operand| !operand.is_def()) {
            if !self.lives_on(operand.value()) {
                self.release(operand.value());
            }
        }
        if self.locks.has_fixed_def {
            for (index, def) in operands.defs() {
                if let Some(bin) = self.located(index).filter(|_| self.lives_on(def.value())) {
                    self.define(def.value(), bin, false);
                }
            }
        }
        true
    }

    /// Locates the operands, and leaves pending the uses that are not in place. Returns their bins.
    #[inline]
    fn claim_bins(&mut self, operands: Operands) -> Option<BinSet> {
        let mut sources = BinSet::default();
        self.pending.clear();
        for (index, operand) in operands.iter() {
            let Constraint::Fixed(reg) = operand.constraint() else { return None };
            let bin = self.bins.of(reg)?;
            self.locations[index] = Location::Reg(reg);
            let claimed =
                if operand.is_def() { &mut self.locks.late } else { &mut self.locks.early };
            if self.bins.clashes(claimed, bin) {
                return None;
            }
            claimed.insert(bin);
            if operand.is_def() {
                self.locks.has_fixed_def = true;
            } else if self.held.contains(bin) && self.holder(bin) == operand.value() {
                continue;
            } else {
                let copies = self.tracked[operand.value().index()].bins;
                let from = (copies != 0).then(|| Bin::last(bin.class(), copies));
                from.inspect(|&from| sources.insert(from));
                self.pending.push(Pending { value: operand.value(), from, to: bin });
            }
            self.written.insert(bin);
            self.locks.clobber(*self.bins.overlaps(bin));
        }
        Some(sources)
    }

    /// Sees that the value in a doomed bin outlives it, if it has to.
    #[inline]
    fn secure(&mut self, bin: Bin) {
        let value = self.holder(bin);
        let tracked = &self.tracked[value.index()];
        let is_safe = tracked.is_constant || tracked.bins & !self.locks.destroyed[bin.class()] != 0;
        if !is_safe && tracked.until > self.horizon {
            self.rescue(bin);
        }
    }

    /// Fills each pending bin once nothing is left to read from it. Emits nothing, and returns
    /// false, if the moves form a cycle.
    #[inline]
    fn pass_arguments(&mut self, mut unread: BinSet) -> bool {
        let steps_before = self.draft.steps.len();
        let mut pending = self.pending.as_mut_slice();
        while !pending.is_empty() {
            let mut blocked = 0;
            for index in 0..pending.len() {
                let Pending { value, from, to } = pending[index];
                if self.bins.clashes(&unread, to) {
                    pending.swap(blocked, index);
                    blocked += 1;
                } else if let Some(from) = from {
                    self.draft.steps.push((self.inst, Step::Move(from, to)));
                } else {
                    self.draft.fetch(self.inst, value, self.tracked[value.index()].is_constant, to);
                }
            }
            if blocked == pending.len() {
                self.draft.steps.truncate(steps_before);
                return false;
            }
            pending = &mut pending[..blocked];
            unread = BinSet::default();
            pending.iter().filter_map(|waiting| waiting.from).for_each(|from| unread.insert(from));
        }
        true
    }
}
