//! Operands that must be in one given register.

use super::Scan;
use super::instruction::Operands;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_set::{AllocReg, RegSet};
use crate::summary::constraint_bits;

/// A fixed use that waits for its register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    pub(super) value: VReg,
    /// Where it is read from, if that is settled in advance and is not memory.
    pub(super) from: Option<AllocReg>,
    pub(super) to: AllocReg,
}

impl Scan<'_> {
    fn fixed_reg(&self, operand: Operand) -> Option<AllocReg> {
        match operand.constraint() {
            Constraint::Fixed(physical) => self.regs.of(physical),
            _ => None,
        }
    }

    /// Locks the registers of all fixed operands and fills those of the uses. Fails if two conflict.
    #[inline]
    pub(super) fn place_fixed(&mut self, operands: Operands, constraint_bits: u8) -> Option<()> {
        self.lock_fixed_defs(operands)?;
        self.lock_fixed_uses(operands)?;
        if constraint_bits & constraint_bits::EARLY_DEF != 0 {
            for (_, def) in operands.defs().filter(|(_, def)| !def.is_late()) {
                let Some(reg) = self.fixed_reg(def) else { continue };
                if self.regs.clashes(&self.locks.early, reg) {
                    return None;
                }
                self.locks.early.insert(reg);
                self.vacate(reg);
            }
        }
        self.shuffle();
        Some(())
    }

    #[inline]
    fn lock_fixed_defs(&mut self, operands: Operands) -> Option<()> {
        let mut defined = RegSet::default();
        for &def in operands.list {
            let source = match def.constraint() {
                _ if !def.is_def() => continue,
                Constraint::Reuse(position) => operands.list[usize::from(position)],
                _ => def,
            };
            let Some(reg) = self.fixed_reg(source) else { continue };
            if self.regs.clashes(&defined, reg) {
                return None;
            }
            defined.insert(reg);
            self.locks.clobber(*self.regs.overlaps(reg));
        }
        Some(())
    }

    /// Leaves those that are not in place yet pending.
    #[inline]
    fn lock_fixed_uses(&mut self, operands: Operands) -> Option<()> {
        self.pending.clear();
        for (index, operand) in operands.iter() {
            let Constraint::Fixed(physical) = operand.constraint() else { continue };
            let reg = self.regs.of(physical)?;
            if operand.is_def() {
                continue;
            }
            if operand.is_late() && self.locks.destroyed.contains(reg) {
                return None;
            }
            if self.regs.clashes(&self.locks.early, reg) {
                let earlier = &operands.list[..index - operands.first];
                earlier.iter().find(|other| other.early() == operand.early())?;
            } else if !self.held.contains(reg) || self.holder(reg) != operand.value() {
                self.pending.push(Pending { value: operand.value(), from: None, to: reg });
            }
            self.read_from(index, operand, reg);
        }
        Some(())
    }

    /// Fills the pending registers, first those whose contents are not waiting for a move of their
    /// own.
    #[inline]
    fn shuffle(&mut self) {
        while !self.pending.is_empty() {
            let is_awaited = |reg: AllocReg| {
                self.held.contains(reg)
                    && !self.tracked[self.holder(reg).index()].has_copies()
                    && self.pending.iter().any(|other| other.value == self.holder(reg))
            };
            let next = self.pending.iter().position(|waiting| !is_awaited(waiting.to)).unwrap_or(0);
            let Pending { value, to: reg, .. } = self.pending.swap_remove(next);
            self.vacate(reg);
            self.fill(value, reg);
        }
    }
}
