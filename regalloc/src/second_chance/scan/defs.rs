//! Places an instruction's definitions, once its uses are placed.

use super::Scan;
use super::instruction::Operands;
use crate::allocation::Location;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_set::AllocReg;

impl Scan<'_> {
    #[inline]
    pub(super) fn place_defs(&mut self, operands: Operands, late: bool) -> bool {
        for (index, def) in operands.iter() {
            if def.is_def()
                && def.is_late() == late
                && self.place_def(operands, index, def).is_none()
            {
                return false;
            }
        }
        true
    }

    #[inline]
    pub(super) fn place_def(
        &mut self,
        operands: Operands,
        index: usize,
        def: Operand,
    ) -> Option<()> {
        let value = def.value();
        let reg = match def.constraint() {
            Constraint::Fixed(physical) => self.regs.of(physical),
            Constraint::Reuse(position) => self.located(operands.first + usize::from(position)),
            _ => self.choose_for_def(operands, def),
        };
        let Some(reg) = reg else {
            return def.allows_slot().then(|| self.leave_in_slot(index, value));
        };
        self.locations[index] = Location::Reg(self.regs.physical(reg));
        self.locks.late.insert(reg);
        if !def.is_late() {
            self.locks.early.insert(reg);
        }
        self.vacate(reg);
        self.written.insert(reg);
        if self.lives_on(value) {
            self.define(value, reg, false);
        }
        Some(())
    }

    #[inline]
    fn choose_for_def(&mut self, operands: Operands, def: Operand) -> Option<AllocReg> {
        let (value, class) = (def.value(), self.class(def.value()));
        let mut allowed = self.allowed(def) & self.unlocked_late(class);
        if !def.is_late() {
            allowed &= self.regs.outside(&self.locks.early, class);
        }
        let mut nearby = 0;
        match def.constraint() {
            Constraint::RegOrSlot if self.locks.is_searched => return None,
            Constraint::RegOrSlot => allowed &= self.free(class) & self.needing_no_save(class),
            Constraint::PreferReuse => {
                let inputs = operands.uses().filter_map(|(index, _)| self.located(index));
                let mut reusable = inputs.filter(|reg| reg.class() == class);
                nearby = reusable.find(|&reg| !self.held.contains(reg)).map_or(0, AllocReg::bit);
            }
            _ => {}
        }
        self.choose(value, allowed, nearby)
    }

    /// Starts a value's life in a free register.
    #[inline]
    pub(super) fn define(&mut self, value: VReg, reg: AllocReg, is_stored: bool) {
        self.put(value, reg, is_stored);
        let tracked = &self.tracked[value.index()];
        if !tracked.has_no_preference {
            let leader = tracked.leader;
            self.tracked[leader.index()].recent = Some(reg);
        }
    }
}
