//! Brings an instruction's uses into registers, tied ones first, or leaves them in their slots.

use super::Scan;
use super::instruction::Operands;
use crate::allocation::Location;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_set::{AllocReg, Mask, prefer};
use crate::summary::constraint_bits;

impl Scan<'_> {
    /// The registers from which a use could be read.
    #[inline]
    fn readable(&self, operand: Operand) -> Mask {
        let allowed = self.allowed(operand);
        if !operand.is_late() {
            return allowed;
        }
        allowed & !self.locks.destroyed[self.class(operand.value())]
    }

    #[inline]
    pub(super) fn read_from(&mut self, index: usize, operand: Operand, reg: AllocReg) {
        self.locations[index] = Location::Reg(self.regs.physical(reg));
        self.locks.early.insert(reg);
        if operand.is_late() {
            self.locks.late.insert(reg);
        }
    }

    /// Reads a use from a register that already holds it, if one will do.
    #[inline]
    fn read_in_place(&mut self, index: usize, operand: Operand) -> bool {
        let tracked = &self.tracked[operand.value().index()];
        let copies = tracked.regs & self.readable(operand);
        if copies != 0 {
            self.read_from(index, operand, AllocReg::first(tracked.class, copies));
        }
        copies != 0
    }

    #[inline]
    pub(super) fn place_uses(&mut self, operands: Operands, constraint_bits: u8) -> Option<()> {
        let mut tied = 0u64;
        if constraint_bits & constraint_bits::REUSE != 0 {
            tied = operands.ties().fold(0, |tied, (_, at)| tied | 1u64.unbounded_shl(at as u32));
        }
        let is_tied = |index: usize| tied.unbounded_shr((index - operands.first) as u32) & 1 != 0;
        // Lock what is in place before anything is evicted.
        let mut is_complete = true;
        for (index, operand) in operands.iter().filter(|(_, operand)| !operand.is_def()) {
            match operand.constraint() {
                Constraint::NonAllocatable(physical) => {
                    self.locations[index] = Location::Reg(physical)
                }
                Constraint::Fixed(_) => {}
                _ => is_complete &= is_tied(index) || self.read_in_place(index, operand),
            }
        }
        if tied != 0 {
            for (def, position) in operands.ties() {
                self.place_tied(def, operands.first + position, operands.list[position])?;
            }
        }
        if !is_complete {
            for (index, operand) in operands.uses().filter(|&(index, _)| !is_tied(index)) {
                self.fetch_use(index, operand)?;
            }
        }
        Some(())
    }

    /// Gives a value that is not in a fit register its second chance.
    fn fetch_use(&mut self, index: usize, operand: Operand) -> Option<()> {
        let value = operand.value();
        if matches!(operand.constraint(), Constraint::Fixed(_))
            || self.read_in_place(index, operand)
        {
            return Some(());
        }
        self.is_live(value);
        let class = self.class(value);
        let mut allowed = self.readable(operand) & self.regs.outside(&self.locks.early, class);
        if self.lives_on(value) {
            allowed = prefer(allowed, self.unlocked_late(class));
        }
        let tracked = self.tracked[value.index()];
        if operand.allows_slot() && !tracked.is_constant && !self.is_worth_loading(value, allowed) {
            if tracked.regs != 0 {
                self.store(AllocReg::first(class, tracked.regs));
            }
            self.leave_in_slot(index, value);
            return Some(());
        }
        let reg = self.choose(value, allowed, 0)?;
        self.read_from(index, operand, reg);
        self.vacate(reg);
        self.fill(value, reg);
        Some(())
    }

    /// Whether a value that could be read from its slot should take a free register for its later
    /// uses.
    fn is_worth_loading(&mut self, value: VReg, allowed: Mask) -> bool {
        let class = self.class(value);
        let free =
            allowed & self.free(class) & self.needing_no_save(class) & self.unlocked_late(class);
        // The last free register is left for the operands that have no choice.
        if free.count_ones() < 2 || self.locks.is_searched {
            return false;
        }
        let reg = self.choose_free(value, free, 0);
        self.loads_spared(value, reg) >= 2.0 * self.frequency
    }

    pub(super) fn leave_in_slot(&mut self, index: usize, value: VReg) {
        self.locations[index] = Location::Slot(0);
        self.output.slot_operands.push((index as u32, value));
        self.output.need_slot(value);
    }

    /// Puts a reused input in a register that the instruction may overwrite.
    #[inline]
    fn place_tied(&mut self, def: Operand, index: usize, input: Operand) -> Option<()> {
        if matches!(input.constraint(), Constraint::Fixed(_)) {
            return Some(());
        }
        let (value, class) = (input.value(), self.class(input.value()));
        let allowed = self.allowed(input) & self.unlocked_late(class);
        let copies = self.tracked[value.index()].regs & allowed;
        let others = allowed & self.regs.outside(&self.locks.early, class);
        let reg = self.choose_tied(def.value(), value, copies, others & !copies)?;
        self.read_from(index, input, reg);
        self.locks.clobber(*self.regs.overlaps(reg));
        if copies & reg.bit() == 0 {
            self.vacate(reg);
            self.fill(value, reg);
        }
        Some(())
    }

    /// Chooses between overwriting one of the input's `copies` and copying it to one of `others`.
    #[inline]
    fn choose_tied(
        &mut self,
        def: VReg,
        input: VReg,
        copies: Mask,
        others: Mask,
    ) -> Option<AllocReg> {
        let class = self.class(def);
        let free = others & self.free(class);
        if let Some(header_reg) =
            self.header_reg(def).filter(|header_reg| (copies | free) & header_reg.bit() != 0)
        {
            return Some(header_reg);
        }
        if copies != 0 && (!self.lives_on(input) || self.tracked[input.index()].has_copies()) {
            let others = !self.header_reg(input).map_or(0, AllocReg::bit);
            return Some(AllocReg::first(class, prefer(copies, others)));
        }
        self.choose(def, others | copies, 0)
    }
}
