//! A short cut for most instructions: early uses in any register, and at most one late definition.
//!
//! While there are free bins, nothing is evicted and so nothing needs locking. Otherwise it hands
//! over to [`instruction`](super::instruction), and what it has loaded by then is still of use.

use super::instruction::Operands;
use super::{Locks, Scan};
use crate::bins::{Bin, Mask, set_bits};
use crate::second_chance::draft::Step;
use crate::{Class, Constraint, Location, Operand, VReg};

/// What reading an instruction's uses found, each as a bit per operand.
#[derive(Default)]
struct Reading {
    /// The uses whose lifetimes end here.
    ending: u64,
    defs: u64,
}

impl Scan<'_> {
    /// Returns whether the instruction is done.
    #[inline(always)]
    pub(super) fn try_plain(&mut self, list: &[Operand], first: usize) -> bool {
        let reading = loop {
            match self.read_uses(list, first) {
                Some(reading) => break reading,
                None if self.fetch_uses(list) => {}
                None => return false,
            }
        };
        let position = reading.defs.trailing_zeros() as usize;
        let Some(def) = list.get(position) else {
            self.release_ending(list, reading.ending);
            return true;
        };
        let (value, operands) = (def.value(), Operands { list, first });
        let class = self.class(value);
        let bin = if let Constraint::Reuse(input) = def.constraint() {
            let Some(bin) = self.tie_plainly(value, operands, input.into(), reading.ending) else {
                return false;
            };
            self.release_ending(list, reading.ending);
            bin
        } else {
            let reusable =
                if def.constraint() == Constraint::PreferReuse { self.held[class] } else { 0 };
            self.release_ending(list, reading.ending);
            let Some(bin) = self.choose_plainly(value, class, reusable) else {
                return self.define_under_pressure(operands, position);
            };
            bin
        };
        self.locations[first + position] = Location::Reg(self.bins.reg(bin));
        self.written[class] |= bin.bit();
        if self.lives_on(value) {
            self.define(value, bin, false);
        }
        true
    }

    /// Locates the uses, if all are in bins.
    #[inline(always)]
    fn read_uses(&mut self, list: &[Operand], first: usize) -> Option<Reading> {
        let (tracked, bins, horizon) = (&*self.tracked, self.bins, self.horizon);
        let (mut reading, mut bit) = (Reading::default(), 1);
        for (operand, location) in list.iter().zip(&mut self.locations[first..][..list.len()]) {
            if operand.is_def() {
                reading.defs |= bit;
            } else if let Some(tracked) = tracked.get(operand.value().index()) {
                if tracked.bins == 0 {
                    return None;
                }
                *location = Location::Reg(bins.reg(Bin::first(tracked.class, tracked.bins)));
                reading.ending |= if tracked.until <= horizon { bit } else { 0 };
            } else if let Constraint::NonAllocatable(reg) = operand.constraint() {
                *location = Location::Reg(reg);
            }
            bit <<= 1;
        }
        Some(reading)
    }

    /// Brings every use into a bin, if that takes no eviction and none could stay in its slot.
    #[inline(never)]
    fn fetch_uses(&mut self, list: &[Operand]) -> bool {
        for operand in list.iter().filter(|operand| !operand.is_def()) {
            let value = operand.value();
            let Some(tracked) = self.tracked.get(value.index()).filter(|tracked| tracked.bins == 0)
            else {
                continue;
            };
            if operand.allows_slot() && !tracked.is_constant {
                return false;
            }
            self.is_live(value);
            let Some(bin) = self.choose_plainly(value, self.class(value), 0) else { return false };
            self.fill(value, bin);
        }
        true
    }

    #[inline(always)]
    pub(super) fn release_ending(&mut self, list: &[Operand], ending: u64) {
        for position in set_bits(ending) {
            self.release(list[position].value());
        }
    }

    /// A free bin for the value, unless an eviction might be better.
    #[inline(always)]
    fn choose_plainly(&self, value: VReg, class: Class, nearby: Mask) -> Option<Bin> {
        let (tracked, free) = (&self.tracked[value.index()], self.free(class));
        let cheap = free & self.paid_for(class);
        if cheap == 0 {
            None
        } else if tracked.is_carefree {
            Some(self.choose_among(class, cheap, nearby))
        } else if let Some(home) = self.home(value) {
            (free & home.bit() != 0).then_some(home)
        } else {
            Some(self.choose_free(value, free, nearby))
        }
    }

    /// The bin for a definition that reuses the input at `position`, with that input in it.
    #[inline(always)]
    fn tie_plainly(
        &mut self,
        def: VReg,
        operands: Operands,
        position: usize,
        ending: u64,
    ) -> Option<Bin> {
        let tracked = &self.tracked[operands.list[position].value().index()];
        let bin = Bin::first(tracked.class, tracked.bins);
        if ending >> position & 1 != 0 {
            return self.home(def).is_none_or(|home| home == bin).then_some(bin);
        }
        if tracked.has_copies() || tracked.is_constant {
            return None;
        }
        self.copy_for_tie(def, bin, operands.first + position)
    }

    #[inline(never)]
    fn copy_for_tie(&mut self, def: VReg, from: Bin, index: usize) -> Option<Bin> {
        let copy = self.choose_plainly(def, from.class(), 0)?;
        self.draft.steps.push((self.inst, Step::Move(from, copy)));
        self.locations[index] = Location::Reg(self.bins.reg(copy));
        Some(copy)
    }

    /// It cannot fail: nothing else is locked at the late moment.
    #[inline(never)]
    fn define_under_pressure(&mut self, operands: Operands, position: usize) -> bool {
        self.locks = Locks { are_uses_placed: true, ..Locks::default() };
        for (index, _) in operands.uses() {
            if let Some(bin) = self.located(index) {
                self.locks.early.insert(bin);
            }
        }
        self.place_def(operands, operands.first + position, operands.list[position]).is_some()
    }
}
