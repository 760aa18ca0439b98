//! A short cut for calls, entries and returns: every operand is fixed, at its usual position.
//!
//! The registers that it fills are given up straight away, so nothing is recorded about them. A
//! conflict or a cycle of moves is left to [`instruction`](super::instruction).

use super::fixed::Pending;
use super::instruction::Operands;
use super::{Locks, Scan};
use crate::allocation::Location;
use crate::operand::Constraint;
use crate::reg_set::{AllocReg, RegSet, set_bits};
use crate::second_chance::output::Step;

/// What an instruction's operands ask for.
#[derive(Default)]
struct Assignments {
    read: RegSet,
    defined: RegSet,
    /// The registers from which the pending uses are copied.
    sources: RegSet,
    /// The uses whose lifetimes end here, a bit per operand.
    ending: u64,
    defs: u64,
}

impl Scan<'_> {
    /// Returns whether the instruction is done.
    #[inline]
    pub(super) fn try_call(&mut self, operands: Operands, clobbers: RegSet) -> bool {
        let mut assignments = Assignments::default();
        if self.assign_regs(operands, &mut assignments).is_none() {
            return false;
        }
        let assigned = assignments.read.union(assignments.defined);
        let destroyed = clobbers.union(self.regs.overlapping(assigned));
        let overwritten = self.held.intersection(destroyed);
        self.locks =
            Locks { early: assignments.read, destroyed, are_uses_placed: true, ..Locks::default() };
        overwritten.for_each(|reg| self.preserve(reg));
        if !self.pass_arguments(assignments.sources) {
            return false;
        }
        self.written = self.written.union(assigned);
        overwritten.for_each(|reg| self.take(reg));
        self.release_ending(operands.list, assignments.ending);
        for position in set_bits(assignments.defs) {
            let value = operands.list[position].value();
            if let Some(reg) =
                self.located(operands.first + position).filter(|_| self.lives_on(value))
            {
                self.define(value, reg, false);
            }
        }
        true
    }

    /// Locates the operands, and leaves pending the uses that are not in place.
    #[inline]
    fn assign_regs(&mut self, operands: Operands, assignments: &mut Assignments) -> Option<()> {
        self.pending.clear();
        let locations = &mut self.locations[operands.first..][..operands.list.len()];
        for (position, (operand, location)) in operands.list.iter().zip(locations).enumerate() {
            let Constraint::Fixed(physical) = operand.constraint() else { return None };
            let to = self.regs.of(physical)?;
            *location = Location::Reg(physical);
            let assigned =
                if operand.is_def() { &mut assignments.defined } else { &mut assignments.read };
            if self.regs.clashes(assigned, to) {
                return None;
            }
            assigned.insert(to);
            if operand.is_def() {
                assignments.defs |= 1 << position;
                continue;
            }
            let tracked = &self.tracked[operand.value().index()];
            assignments.ending |= u64::from(tracked.until <= self.inst_end) << position;
            if tracked.regs & to.bit() == 0 {
                let from = (tracked.regs != 0).then(|| AllocReg::last(to.class(), tracked.regs));
                from.inspect(|&from| assignments.sources.insert(from));
                self.pending.push(Pending { value: operand.value(), from, to });
            }
        }
        Some(())
    }

    /// Sees that the value in a register that will be overwritten outlives it, if it has to.
    #[inline]
    fn preserve(&mut self, reg: AllocReg) {
        let value = self.holder(reg);
        let tracked = &self.tracked[value.index()];
        let is_safe = tracked.is_constant || tracked.regs & !self.locks.destroyed[reg.class()] != 0;
        if !is_safe && tracked.until > self.inst_end {
            self.move_or_spill(reg);
        }
    }

    /// Fills each pending register once nothing is left to read from it. Emits nothing, and returns
    /// false, if the moves form a cycle.
    #[inline]
    fn pass_arguments(&mut self, mut unread: RegSet) -> bool {
        let steps_before = self.output.steps.len();
        let mut pending = self.pending.as_mut_slice();
        while !pending.is_empty() {
            let mut blocked = 0;
            for index in 0..pending.len() {
                let Pending { value, from, to } = pending[index];
                if self.regs.clashes(&unread, to) {
                    pending.swap(blocked, index);
                    blocked += 1;
                } else if let Some(from) = from {
                    self.output.steps.push((self.inst, Step::Move(from, to)));
                } else {
                    self.output.fetch(
                        self.inst,
                        value,
                        self.tracked[value.index()].is_constant,
                        to,
                    );
                }
            }
            if blocked == pending.len() {
                self.output.steps.truncate(steps_before);
                return false;
            }
            pending = &mut pending[..blocked];
            unread = RegSet::default();
            pending.iter().filter_map(|waiting| waiting.from).for_each(|from| unread.insert(from));
        }
        true
    }
}
