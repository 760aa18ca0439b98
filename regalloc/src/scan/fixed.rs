//! Operands that must be in one given register.

use super::instruction::Operands;
use super::{Locks, Scan};
use crate::bins::{Bin, BinSet, CLASSES};
use crate::{Constraint, Operand, VReg};

impl Scan<'_> {
    fn fixed_bin(&self, operand: Operand) -> Option<Bin> {
        match operand.constraint() {
            Constraint::Fixed(reg) => self.bins.of(reg),
            _ => None,
        }
    }

    /// Locks the bins of all fixed operands and fills those of the uses. Fails if two conflict.
    #[inline]
    pub(super) fn place_fixed(&mut self, operands: Operands) -> Option<()> {
        let exclusive = self.lock_fixed_defs(operands)?;
        let mut pending = std::mem::take(self.pending);
        pending.clear();
        let is_locked = self.lock_fixed_uses(operands, &mut pending);
        let clashes = |set: BinSet| {
            CLASSES
                .iter()
                .any(|&class| self.bins.blocked(&set, class) & self.locks.early[class] != 0)
        };
        let is_possible = is_locked && !exclusive.is_some_and(clashes);
        if is_possible {
            self.locks.early =
                exclusive.map_or(self.locks.early, |set| set.union(self.locks.early));
            self.shuffle(&mut pending);
            exclusive.inspect(|set| set.for_each(|bin| self.vacate(bin)));
        }
        *self.pending = pending;
        is_possible.then_some(())
    }

    /// Returns the bins of the early ones, if there are any.
    #[inline]
    fn lock_fixed_defs(&mut self, operands: Operands) -> Option<Option<BinSet>> {
        let (mut defined, mut exclusive) = (BinSet::default(), None::<BinSet>);
        for &def in operands.list {
            let source = match def.constraint() {
                _ if !def.is_def() => continue,
                Constraint::Reuse(position) => operands.list[usize::from(position)],
                _ => def,
            };
            let Some(bin) = self.fixed_bin(source) else { continue };
            if self.bins.clashes(&defined, bin) {
                return None;
            }
            defined.insert(bin);
            self.locks.has_fixed_def = true;
            self.locks.clobber(*self.bins.overlaps(bin));
            if !def.is_late() {
                exclusive.get_or_insert_default().insert(bin);
            }
        }
        Some(exclusive)
    }

    /// Lists the uses that are not in place yet.
    #[inline]
    fn lock_fixed_uses(&mut self, operands: Operands, pending: &mut Vec<(VReg, Bin)>) -> bool {
        for (index, operand) in operands.iter() {
            let Some(bin) = self.fixed_bin(operand).filter(|_| !operand.is_def()) else { continue };
            let is_in_place = self.held.contains(bin) && self.holder(bin) == operand.value();
            if operand.is_late() && self.locks.destroyed.contains(bin) {
                return false;
            } else if !self.bins.clashes(&self.locks.early, bin) {
                if !is_in_place {
                    pending.push((operand.value(), bin));
                }
            } else if !(is_in_place
                && self.locks.early.contains(bin)
                && pending.iter().all(|other| other.1 != bin)
                || pending.contains(&(operand.value(), bin)))
            {
                return false;
            }
            self.read_from(index, operand, bin);
        }
        true
    }

    /// Fills first the bins whose contents are not waiting for a move of their own.
    #[inline]
    fn shuffle(&mut self, pending: &mut Vec<(VReg, Bin)>) {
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
