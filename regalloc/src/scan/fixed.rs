//! Operands that must be in one given register.

use smallvec::SmallVec;

use super::instruction::Operands;
use super::{Locks, Scan};
use crate::bins::{Bin, BinSet};
use crate::{Constraint, Operand, VReg};

impl Scan<'_> {
    fn fixed_bin(&self, operand: Operand) -> Option<Bin> {
        match operand.constraint() {
            Constraint::Fixed(reg) => self.bins.of(reg),
            _ => None,
        }
    }

    /// Locks the bins of all fixed operands and fills those of the uses. Fails if two conflict.
    pub(super) fn place_fixed(&mut self, operands: Operands) -> Option<()> {
        let (mut defined, mut exclusive) = (BinSet::default(), BinSet::default());
        for (_, def) in operands.defs() {
            let source = match def.constraint() {
                Constraint::Reuse(position) => operands.list[usize::from(position)],
                _ => def,
            };
            let Some(bin) = self.fixed_bin(source) else { continue };
            if self.bins.clashes(&defined, bin) {
                return None;
            }
            defined.insert(bin);
            self.locks.clobber(*self.bins.overlaps(bin));
            if !def.is_late() {
                exclusive.insert(bin);
            }
        }
        let mut pending = SmallVec::<[(VReg, Bin); 16]>::new();
        for (index, operand) in operands.uses() {
            let Some(bin) = self.fixed_bin(operand) else { continue };
            let is_lost = operand.is_late() && self.locks.destroyed.contains(bin);
            if is_lost || self.bins.clashes(&exclusive, bin) {
                return None;
            }
            if !self.bins.clashes(&self.locks.early, bin) {
                pending.push((operand.value(), bin));
            } else if !pending.contains(&(operand.value(), bin)) {
                return None;
            }
            self.read_from(index, operand, bin);
        }
        self.locks.early = self.locks.early.union(exclusive);
        self.shuffle(&mut pending);
        exclusive.for_each(|bin| self.vacate(bin));
        Some(())
    }

    /// Fills first the bins whose contents are not waiting for a move of their own.
    fn shuffle(&mut self, pending: &mut SmallVec<[(VReg, Bin); 16]>) {
        pending.retain(|&mut (value, bin)| self.tracked[value.index()].bins & bin.bit() == 0);
        while !pending.is_empty() {
            let is_awaited = |bin: Bin| {
                self.held.contains(bin)
                    && !self.tracked[self.holder(bin).index()].has_copies()
                    && pending.iter().any(|&(value, _)| value == self.holder(bin))
            };
            let next = pending.iter().position(|&(_, bin)| !is_awaited(bin)).unwrap_or(0);
            let (value, bin) = pending.swap_remove(next);
            self.vacate(bin);
            self.fill(value, bin);
        }
    }

    /// Moves the results that arrived in fixed registers to their homes, before the next instruction.
    pub(super) fn send_results_home(&mut self, operands: Operands) {
        if self.inst + 1 == self.facts.flow.block(self.block).end {
            return;
        }
        self.inst += 1;
        self.locks = Locks::default();
        for (index, def) in operands.defs() {
            let value = def.value();
            let (Some(home), Some(bin)) = (self.home(value), self.located(index)) else { continue };
            let is_open = self.free(home.class()) & home.bit() != 0 || self.is_spare(home);
            if self.tracked[value.index()].bins == bin.bit() && is_open {
                self.locks.early.insert(home);
                self.vacate(home);
                self.fill(value, home);
                if self.facts.values[value].wanted != Some(bin) && self.held.contains(bin) {
                    self.take(bin);
                }
            }
        }
    }
}
