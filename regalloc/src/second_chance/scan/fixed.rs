//! Operands that must be in one given register.

use super::Scan;
use super::instruction::Operands;
use crate::bins::{Bin, BinSet};
use crate::shape::demands;
use crate::{Constraint, Operand, VReg};

/// A fixed use that waits for its bin.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    pub(super) value: VReg,
    /// Where it is read from, if that is settled in advance and is not memory.
    pub(super) from: Option<Bin>,
    pub(super) to: Bin,
}

impl Scan<'_> {
    fn fixed_bin(&self, operand: Operand) -> Option<Bin> {
        match operand.constraint() {
            Constraint::Fixed(reg) => self.bins.of(reg),
            _ => None,
        }
    }

    /// Locks the bins of all fixed operands and fills those of the uses. Fails if two conflict.
    #[inline]
    pub(super) fn place_fixed(&mut self, operands: Operands, demands: u8) -> Option<()> {
        self.lock_fixed_defs(operands)?;
        self.lock_fixed_uses(operands)?;
        if demands & demands::EARLY_DEF != 0 {
            for (_, def) in operands.defs().filter(|(_, def)| !def.is_late()) {
                let Some(bin) = self.fixed_bin(def) else { continue };
                if self.bins.clashes(&self.locks.early, bin) {
                    return None;
                }
                self.locks.early.insert(bin);
                self.vacate(bin);
            }
        }
        self.shuffle();
        Some(())
    }

    #[inline]
    fn lock_fixed_defs(&mut self, operands: Operands) -> Option<()> {
        let mut defined = BinSet::default();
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
            self.locks.clobber(*self.bins.overlaps(bin));
        }
        Some(())
    }

    /// Leaves those that are not in place yet pending.
    #[inline]
    fn lock_fixed_uses(&mut self, operands: Operands) -> Option<()> {
        self.pending.clear();
        for (index, operand) in operands.iter() {
            let Constraint::Fixed(reg) = operand.constraint() else { continue };
            let bin = self.bins.of(reg)?;
            if operand.is_def() {
                continue;
            }
            if operand.is_late() && self.locks.destroyed.contains(bin) {
                return None;
            }
            if self.bins.clashes(&self.locks.early, bin) {
                let earlier = &operands.list[..index - operands.first];
                earlier.iter().find(|other| other.early() == operand.early())?;
            } else if !self.held.contains(bin) || self.holder(bin) != operand.value() {
                self.pending.push(Pending { value: operand.value(), from: None, to: bin });
            }
            self.read_from(index, operand, bin);
        }
        Some(())
    }

    /// Fills the pending bins, first those whose contents are not waiting for a move of their own.
    #[inline]
    fn shuffle(&mut self) {
        while !self.pending.is_empty() {
            let is_awaited = |bin: Bin| {
                self.held.contains(bin)
                    && !self.tracked[self.holder(bin).index()].has_copies()
                    && self.pending.iter().any(|other| other.value == self.holder(bin))
            };
            let next = self.pending.iter().position(|waiting| !is_awaited(waiting.to)).unwrap_or(0);
            let Pending { value, to: bin, .. } = self.pending.swap_remove(next);
            self.vacate(bin);
            self.fill(value, bin);
        }
    }
}
