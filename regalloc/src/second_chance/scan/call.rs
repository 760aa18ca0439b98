//! A short cut for calls, entries and returns: every operand is fixed, at its usual moment.
//!
//! The bins that it fills are given up straight away, so nothing is recorded about them. A conflict
//! or a cycle of moves is left to [`instruction`](super::instruction).

use super::fixed::Pending;
use super::instruction::Operands;
use super::{Locks, Scan};
use crate::bins::{Bin, BinSet, set_bits};
use crate::second_chance::draft::Step;
use crate::{Constraint, Location};

/// What an instruction's operands ask for.
#[derive(Default)]
struct Claims {
    read: BinSet,
    defined: BinSet,
    /// The bins from which the pending uses are copied.
    sources: BinSet,
    /// The uses whose lifetimes end here, a bit per operand.
    ending: u64,
    defs: u64,
}

impl Scan<'_> {
    /// Returns whether the instruction is done.
    #[inline]
    pub(super) fn try_call(&mut self, operands: Operands, clobbers: BinSet) -> bool {
        let mut claims = Claims::default();
        if self.claim_bins(operands, &mut claims).is_none() {
            return false;
        }
        let claimed = claims.read.union(claims.defined);
        let destroyed = clobbers.union(self.bins.overlapping(claimed));
        let doomed = self.held.intersection(destroyed);
        self.locks =
            Locks { early: claims.read, destroyed, are_uses_placed: true, ..Locks::default() };
        doomed.for_each(|bin| self.secure(bin));
        if !self.pass_arguments(claims.sources) {
            return false;
        }
        self.written = self.written.union(claimed);
        doomed.for_each(|bin| self.take(bin));
        self.release_ending(operands.list, claims.ending);
        for position in set_bits(claims.defs) {
            let value = operands.list[position].value();
            if let Some(bin) =
                self.located(operands.first + position).filter(|_| self.lives_on(value))
            {
                self.define(value, bin, false);
            }
        }
        true
    }

    /// Locates the operands, and leaves pending the uses that are not in place.
    #[inline]
    fn claim_bins(&mut self, operands: Operands, claims: &mut Claims) -> Option<()> {
        self.pending.clear();
        let locations = &mut self.locations[operands.first..][..operands.list.len()];
        for (position, (operand, location)) in operands.list.iter().zip(locations).enumerate() {
            let Constraint::Fixed(reg) = operand.constraint() else { return None };
            let to = self.bins.of(reg)?;
            *location = Location::Reg(reg);
            let claimed = if operand.is_def() { &mut claims.defined } else { &mut claims.read };
            if self.bins.clashes(claimed, to) {
                return None;
            }
            claimed.insert(to);
            if operand.is_def() {
                claims.defs |= 1 << position;
                continue;
            }
            let tracked = &self.tracked[operand.value().index()];
            claims.ending |= u64::from(tracked.until <= self.horizon) << position;
            if tracked.bins & to.bit() == 0 {
                let from = (tracked.bins != 0).then(|| Bin::last(to.class(), tracked.bins));
                from.inspect(|&from| claims.sources.insert(from));
                self.pending.push(Pending { value: operand.value(), from, to });
            }
        }
        Some(())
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
