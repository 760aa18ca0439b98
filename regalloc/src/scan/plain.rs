//! A short cut for most instructions: early uses in any register, and at most one late definition.
//!
//! While there are free bins, nothing is evicted and so nothing needs locking. Otherwise it hands
//! over to [`instruction`](super::instruction), and what it has loaded by then is still of use.

use super::instruction::Operands;
use super::{Locks, Scan};
use crate::bins::{Bin, Mask, set_bits};
use crate::{Class, Constraint, Location, Operand, VReg};

impl Scan<'_> {
    /// Returns whether the instruction is done.
    #[inline(always)]
    pub(super) fn try_plain(&mut self, operands: Operands) -> bool {
        let (mut ending, mut def_position) = (0, usize::MAX);
        for (position, &operand) in operands.list.iter().enumerate() {
            if operand.is_def() {
                def_position = position;
                continue;
            }
            let reg = match (self.tracked.get(operand.value().index()), operand.constraint()) {
                (Some(tracked), _) if tracked.bins != 0 => {
                    ending |= u64::from(tracked.until <= self.horizon) << position;
                    self.bins.reg(Bin::first(tracked.class, tracked.bins))
                }
                (None, Constraint::NonAllocatable(reg)) => reg,
                _ => {
                    let Some(bin) = self.fetch_plainly(operand) else { return false };
                    ending |= u64::from(!self.lives_on(operand.value())) << position;
                    self.bins.reg(bin)
                }
            };
            self.locations[operands.first + position] = Location::Reg(reg);
        }
        let Some(&def) = operands.list.get(def_position) else {
            self.release_ending(operands, ending);
            return true;
        };
        let bin = if let Constraint::Reuse(position) = def.constraint() {
            let Some(bin) = self.tie_plainly(def.value(), operands, position.into(), ending) else {
                return false;
            };
            self.release_ending(operands, ending);
            bin
        } else {
            let class = self.class(def.value());
            let was_free = self.free(class);
            self.release_ending(operands, ending);
            let free = self.free(class);
            let freed =
                if def.constraint() == Constraint::PreferReuse { free & !was_free } else { 0 };
            let Some(bin) = self.choose_plainly(def.value(), class, free, freed) else {
                return self.define_under_pressure(operands, def_position);
            };
            bin
        };
        self.locations[operands.first + def_position] = Location::Reg(self.bins.reg(bin));
        self.draft.written.insert(bin);
        if self.lives_on(def.value()) {
            self.define(def.value(), bin, false);
        }
        true
    }

    #[inline(always)]
    fn release_ending(&mut self, operands: Operands, ending: u64) {
        for position in set_bits(ending) {
            self.release(operands.list[position].value());
        }
    }

    /// A free bin for the value, unless an eviction might be better.
    #[inline(always)]
    fn choose_plainly(&self, value: VReg, class: Class, free: Mask, nearby: Mask) -> Option<Bin> {
        let tracked = &self.tracked[value.index()];
        let cheap = free & self.paid_for(class);
        if cheap == 0 {
            None
        } else if tracked.is_carefree {
            Some(self.choose_by_holes(tracked, cheap, nearby))
        } else if let Some(home) = self.home(value) {
            (free & home.bit() != 0).then_some(home)
        } else {
            Some(self.choose_free(value, free, nearby))
        }
    }

    #[inline(never)]
    fn fetch_plainly(&mut self, operand: Operand) -> Option<Bin> {
        let (value, class) = (operand.value(), self.class(operand.value()));
        if operand.allows_slot() {
            return None;
        }
        self.is_live(value);
        let bin = self.choose_plainly(value, class, self.free(class), 0)?;
        self.fill(value, bin);
        Some(bin)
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
        let input = operands.list[position].value();
        let tracked = &self.tracked[input.index()];
        let (class, bin) = (tracked.class, Bin::first(tracked.class, tracked.bins));
        if ending >> position & 1 != 0 {
            return self.home(def).is_none_or(|home| home == bin).then_some(bin);
        }
        if tracked.has_copies() || tracked.is_constant {
            return None;
        }
        let copy = self.choose_plainly(def, class, self.free(class), 0)?;
        self.draft.steps.push((self.inst, crate::draft::Step::Move(bin, copy)));
        self.locations[operands.first + position] = Location::Reg(self.bins.reg(copy));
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
