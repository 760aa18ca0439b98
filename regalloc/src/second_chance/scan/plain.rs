//! A short cut for most instructions: early uses in any register, and at most one late definition.
//!
//! While there are free registers, nothing is evicted and so nothing needs locking. Otherwise it
//! hands over to [`instruction`](super::instruction), and what it has loaded by then is still of
//! use.

use std::hint::select_unpredictable;

use super::instruction::Operands;
use super::{Locks, Scan};
use crate::allocation::Location;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_set::{AllocReg, Mask, set_bits};
use crate::registers::Class;
use crate::second_chance::output::Step;
use crate::summary::OperandSummary;

impl Scan<'_> {
    /// Returns whether the instruction, which has an operand, is done.
    #[inline(always)]
    pub(super) fn try_plain(
        &mut self,
        list: &[Operand],
        first: usize,
        summary: OperandSummary,
    ) -> bool {
        let ending = loop {
            match self.read_uses(list, first) {
                Some(ending) => break ending,
                None if self.fetch_uses(list) => {}
                None => return false,
            }
        };
        if summary.defs == 0 {
            self.release_ending(list, ending);
            return true;
        }
        let position = summary.def_index() - first;
        let def = list[position];
        let (value, operands) = (def.value(), Operands { list, first });
        let class = self.class(value);
        let reg = if let Constraint::Reuse(input) = def.constraint() {
            let Some(reg) = self.tie_plainly(value, operands, input.into(), ending) else {
                return false;
            };
            self.release_ending(list, ending);
            reg
        } else {
            let prefers_reuse = def.constraint() == Constraint::PreferReuse;
            let reusable = select_unpredictable(prefers_reuse, self.held[class], 0);
            self.release_ending(list, ending);
            let Some(reg) = self.choose_plainly(value, class, reusable) else {
                return self.define_under_pressure(operands, position);
            };
            reg
        };
        self.locations[first + position] = Location::Reg(self.regs.physical(reg));
        self.written[class] |= reg.bit();
        if self.lives_on(value) {
            self.define(value, reg, false);
        }
        true
    }

    /// Locates the uses, if all are in registers. Returns a bit for each whose lifetime ends here.
    #[inline(always)]
    fn read_uses(&mut self, list: &[Operand], first: usize) -> Option<u64> {
        let (tracked, regs, inst_end) = (&*self.tracked, self.regs, self.inst_end);
        let locations = &mut self.locations[first..][..list.len()];
        // The definition mostly comes first, and then takes no turn of the loop.
        let (start, mut ending) = (usize::from(list[0].is_def()), 0);
        for position in start..list.len() {
            let operand = &list[position];
            if let Some(tracked) = tracked.get(operand.value().index()) {
                if tracked.regs != 0 {
                    let reg = AllocReg::first(tracked.class, tracked.regs);
                    locations[position] = Location::Reg(regs.physical(reg));
                    ending |= u64::from(tracked.until <= inst_end) << position;
                } else if !operand.is_def() {
                    return None;
                }
            } else if let Constraint::NonAllocatable(physical) = operand.constraint() {
                locations[position] = Location::Reg(physical);
            }
        }
        Some(ending)
    }

    /// Brings every use into a register, if that takes no eviction and none could stay in its slot.
    #[inline(never)]
    fn fetch_uses(&mut self, list: &[Operand]) -> bool {
        for operand in list.iter().filter(|operand| !operand.is_def()) {
            let value = operand.value();
            let Some(tracked) = self.tracked.get(value.index()).filter(|tracked| tracked.regs == 0)
            else {
                continue;
            };
            if operand.allows_slot() && !tracked.is_constant {
                return false;
            }
            self.is_live(value);
            let Some(reg) = self.choose_plainly(value, self.class(value), 0) else { return false };
            self.fill(value, reg);
        }
        true
    }

    #[inline(always)]
    pub(super) fn release_ending(&mut self, list: &[Operand], ending: u64) {
        for position in set_bits(ending) {
            self.release(list[position].value());
        }
    }

    /// A free register for the value, unless an eviction might be better.
    #[inline(always)]
    fn choose_plainly(&self, value: VReg, class: Class, nearby: Mask) -> Option<AllocReg> {
        let (tracked, free) = (&self.tracked[value.index()], self.free(class));
        let cheap = free & self.needing_no_save(class);
        if cheap == 0 {
            None
        } else if tracked.has_no_preference {
            Some(self.choose_among(class, cheap, nearby))
        } else if let Some(header_reg) = self.header_reg(value) {
            (free & header_reg.bit() != 0).then_some(header_reg)
        } else {
            Some(self.choose_free(value, free, nearby))
        }
    }

    /// The register for a definition that reuses the input at `position`, with that input in it.
    #[inline(always)]
    fn tie_plainly(
        &mut self,
        def: VReg,
        operands: Operands,
        position: usize,
        ending: u64,
    ) -> Option<AllocReg> {
        let tracked = &self.tracked[operands.list[position].value().index()];
        let reg = AllocReg::first(tracked.class, tracked.regs);
        if ending >> position & 1 != 0 {
            return self.header_reg(def).is_none_or(|header_reg| header_reg == reg).then_some(reg);
        }
        if tracked.has_copies() || tracked.is_constant {
            return None;
        }
        self.copy_for_tie(def, reg, operands.first + position)
    }

    #[inline(never)]
    fn copy_for_tie(&mut self, def: VReg, from: AllocReg, index: usize) -> Option<AllocReg> {
        let copy = self.choose_plainly(def, from.class(), 0)?;
        self.output.steps.push((self.inst, Step::Move(from, copy)));
        self.locations[index] = Location::Reg(self.regs.physical(copy));
        Some(copy)
    }

    /// It cannot fail: nothing else is locked at the late position.
    #[inline(never)]
    fn define_under_pressure(&mut self, operands: Operands, position: usize) -> bool {
        self.locks = Locks { are_uses_placed: true, ..Locks::default() };
        for (index, _) in operands.uses() {
            if let Some(reg) = self.located(index) {
                self.locks.early.insert(reg);
            }
        }
        self.place_def(operands, operands.first + position, operands.list[position]).is_some()
    }
}
