//! A short cut for calls and returns: every operand is fixed, and at most one is a definition.

use super::Walk;
use crate::allocation::Location;
use crate::operand::{Constraint, Operand};
use crate::reg_set::RegSet;

impl Walk<'_> {
    /// Changes no assignment, and returns `None`, if two uses overlap.
    #[inline]
    pub(super) fn place_call(
        &mut self,
        list: &[Operand],
        first: usize,
        clobbers: RegSet,
    ) -> Option<()> {
        let (mut read, mut result) = (RegSet::default(), None);
        for (operand, location) in list.iter().zip(&mut self.locations[first..]) {
            let Constraint::Fixed(physical) = operand.constraint() else { return None };
            let reg = self.regs.of(physical)?;
            *location = Location::Reg(physical);
            if operand.is_def() {
                result = Some((operand.value(), reg));
            } else if self.regs.clashes(&read, reg) {
                return None;
            } else {
                read.insert(reg);
            }
        }
        let mut overwritten = clobbers.union(self.regs.overlapping(read));
        if let Some((value, reg)) = result {
            let own = self.values[value.index()].reg;
            own.inspect(|&own| self.held.remove(own));
            overwritten = overwritten.union(*self.regs.overlaps(reg));
            self.evict(overwritten);
            if let Some(own) = own.filter(|&own| own != reg) {
                self.copy(self.inst + 1, reg, own);
            }
            self.written.insert(reg);
            self.store_result(value, reg);
        } else {
            self.evict(overwritten);
        }
        for operand in list.iter().filter(|operand| !operand.is_def()) {
            let Constraint::Fixed(physical) = operand.constraint() else { continue };
            self.supply(operand.value(), self.regs.of(physical)?);
        }
        Some(())
    }
}
