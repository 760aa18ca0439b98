//! Places one instruction's operands: [fixed](super::fixed) ones, then [uses](super::uses), then
//! [definitions](super::defs).
//!
//! Edits are emitted as they are decided, so the state is right after every step. A greedy attempt
//! can fail on a heavily constrained one; then [`search`] fixes every operand, and the
//! attempt is made again.

use super::{Locks, Scan};
use crate::error::Error;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_set::{AllocReg, Mask, RegSet};
use crate::search::search;
use crate::summary::{OperandSummary, constraint_bits};

/// An instruction's operands, and where their locations start.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub(super) list: &'a [Operand],
    pub(super) first: usize,
}

impl Operands<'_> {
    /// Each operand with the index of its location.
    #[inline]
    pub(super) fn iter(self) -> impl Iterator<Item = (usize, Operand)> {
        self.list.iter().enumerate().map(move |(at, &operand)| (self.first + at, operand))
    }

    #[inline]
    pub(super) fn uses(self) -> impl Iterator<Item = (usize, Operand)> {
        self.iter().filter(|(_, operand)| !operand.is_def() && operand.value() != VReg::NONE)
    }

    #[inline]
    pub(super) fn defs(self) -> impl Iterator<Item = (usize, Operand)> {
        self.iter().filter(|(_, operand)| operand.is_def())
    }

    /// Each definition that reuses an input, with the input's position.
    #[inline]
    pub(super) fn ties(self) -> impl Iterator<Item = (Operand, usize)> {
        self.defs().filter_map(|(_, def)| match def.constraint() {
            Constraint::Reuse(position) => Some((def, usize::from(position))),
            _ => None,
        })
    }
}

impl Scan<'_> {
    #[inline(never)]
    pub(super) fn allocate_instruction(
        &mut self,
        operands: Operands,
        summary: OperandSummary,
    ) -> Result<(), Error> {
        let constraint_bits = summary.constraint_bits;
        let mut clobbers = RegSet::default();
        if constraint_bits & constraint_bits::CLOBBERS != 0 {
            clobbers = self.facts.clobbers.list[self.clobbers_passed].regs;
            self.clobbers_passed += 1;
        }
        if summary.is_all_fixed() && self.try_call(operands, clobbers) {
            return Ok(());
        }
        let has_destroyed = constraint_bits & constraint_bits::CLOBBERS != 0;
        self.locks = Locks { destroyed: clobbers, has_destroyed, ..Locks::default() };
        if constraint_bits & constraint_bits::SEARCH != 0
            || self.attempt(operands, constraint_bits).is_none()
        {
            self.search_and_retry(operands, clobbers)?;
        }
        Ok(())
    }

    #[cold]
    fn search_and_retry(&mut self, operands: Operands, clobbers: RegSet) -> Result<(), Error> {
        operands.defs().for_each(|(_, def)| self.release(def.value()));
        while self.output.slot_operands.pop_if(|(at, _)| *at as usize >= operands.first).is_some() {
        }
        let chosen = search(self.function, self.regs, self.inst, &clobbers, |operand| {
            let tracked = &self.tracked[operand.value().index()];
            if operand.is_def() { self.free(tracked.class) } else { tracked.regs }
        })?;
        // The search has kept an early tied definition alone, so it can now pass for a late one.
        // What may stay in a slot is read late, which keeps it out of that definition's register.
        let settle = |(&operand, physical): (&Operand, _)| match (physical, operand.constraint()) {
            (Some(physical), _) => operand.fixed(physical),
            (_, Constraint::Reuse(_)) => operand.late(),
            (_, Constraint::RegOrSlot) if !operand.is_def() => operand.late(),
            _ => operand,
        };
        let list: Vec<Operand> = operands.list.iter().zip(chosen).map(settle).collect();
        self.locks = Locks { is_searched: true, ..Locks::default() };
        self.locks.clobber(clobbers);
        let operands = Operands { list: &list, first: operands.first };
        let placed = self.attempt(operands, constraint_bits::FIXED | constraint_bits::EARLY_DEF);
        placed.ok_or(Error::Impossible { inst: self.inst })
    }

    /// On failure, every value that was live before the instruction is still known.
    #[inline(never)]
    fn attempt(&mut self, operands: Operands, constraint_bits: u8) -> Option<()> {
        if constraint_bits & constraint_bits::FIXED != 0 {
            self.place_fixed(operands, constraint_bits)?;
        }
        self.place_uses(operands, constraint_bits)?;
        self.locks.are_uses_placed = true;
        let stored = self.stored;
        for operand in operands.list {
            if self
                .tracked
                .get(operand.value().index())
                .is_some_and(|used| used.until <= self.inst_end)
            {
                self.release(operand.value());
            }
        }
        if self.locks.has_destroyed {
            self.evict_all(self.locks.destroyed);
        }
        let is_placed = (constraint_bits & constraint_bits::EARLY_DEF == 0
            || self.place_defs(operands, false))
            && self.place_defs(operands, true);
        if !is_placed {
            self.restore_uses(operands, &stored);
        }
        is_placed.then_some(())
    }

    /// Undoes the release of the uses that end here. Their registers were locked, and so are intact.
    #[cold]
    fn restore_uses(&mut self, operands: Operands, stored: &RegSet) {
        operands.defs().for_each(|(_, def)| self.release(def.value()));
        for (index, operand) in operands.uses() {
            if let Some(reg) = self.located(index).filter(|&reg| !self.held.contains(reg)) {
                let tracked = &self.tracked[operand.value().index()];
                let is_stored = match tracked.regs {
                    0 => stored.contains(reg) || tracked.is_constant,
                    _ => self.is_stored(tracked),
                };
                self.put(operand.value(), reg, is_stored);
            }
        }
    }

    #[inline]
    pub(super) fn located(&self, index: usize) -> Option<AllocReg> {
        self.regs.located(self.locations[index])
    }

    /// The registers that an operand's constraint allows.
    #[inline]
    pub(super) fn allowed(&self, operand: Operand) -> Mask {
        self.regs.allowed(operand.constraint(), self.class(operand.value()))
    }
}
