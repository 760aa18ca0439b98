//! A short cut for calls and returns: every operand is fixed, and at most one is a definition.

use super::Walk;
use crate::bins::BinSet;
use crate::{Constraint, Location, Operand};

impl Walk<'_> {
    /// Changes no claim, and returns `None`, if two uses overlap.
    #[inline]
    pub(super) fn place_call(
        &mut self,
        list: &[Operand],
        first: usize,
        clobbers: BinSet,
    ) -> Option<()> {
        let (mut read, mut result) = (BinSet::default(), None);
        for (operand, location) in list.iter().zip(&mut self.locations[first..]) {
            let Constraint::Fixed(reg) = operand.constraint() else { return None };
            let bin = self.bins.of(reg)?;
            *location = Location::Reg(reg);
            if operand.is_def() {
                result = Some((operand.value(), bin));
            } else if self.bins.clashes(&read, bin) {
                return None;
            } else {
                read.insert(bin);
            }
        }
        let mut spoiled = clobbers.union(self.bins.overlapping(read));
        if let Some((value, bin)) = result {
            let own = self.values[value.index()].bin;
            own.inspect(|&own| self.held.remove(own));
            spoiled = spoiled.union(*self.bins.overlaps(bin));
            self.evict(spoiled);
            if let Some(own) = own.filter(|&own| own != bin) {
                self.copy(self.inst + 1, bin, own);
            }
            self.written.insert(bin);
            self.store_result(value, bin);
        } else {
            self.evict(spoiled);
        }
        for operand in list.iter().filter(|operand| !operand.is_def()) {
            let Constraint::Fixed(reg) = operand.constraint() else { continue };
            self.supply(operand.value(), self.bins.of(reg)?);
        }
        Some(())
    }
}
