//! Any instruction. Its operands get registers first, as if nothing else were live, and then the
//! assignments that are in their way are evicted.
//!
//! After it run the stores of its results, then their moves, then the loads of what it evicted.

use super::Walk;
use crate::allocation::Location;
use crate::error::Error;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_set::{AllocReg, Mask, RegSet, prefer};
use crate::search::search;
use crate::summary::{OperandSummary, constraint_bits};

/// The registers that an instruction's operands have taken.
#[derive(Default)]
struct Taken {
    early: RegSet,
    late: RegSet,
    clobbers: RegSet,
}

impl Walk<'_> {
    #[inline(never)]
    pub(super) fn place_general(&mut self, summary: OperandSummary) -> Result<(), Error> {
        let (first, list) = (summary.first as usize, &self.function.operands[summary.entries()]);
        let mut clobbers = RegSet::default();
        if summary.constraint_bits & constraint_bits::CLOBBERS != 0
            && let Some(clobber) = self.clobbers.split_off_last()
        {
            clobbers = clobber.regs;
        }
        let is_like_a_call =
            summary.is_all_fixed() && summary.constraint_bits & constraint_bits::SEVERAL_DEFS == 0;
        if is_like_a_call && self.place_call(list, first, clobbers).is_some() {
            return Ok(());
        }
        let mut taken = Taken { clobbers, ..Taken::default() };
        if summary.constraint_bits & constraint_bits::SEARCH != 0
            || self.choose(list, first, summary, &mut taken).is_none()
        {
            self.choose_by_search(list, first, &clobbers)?;
        }
        self.commit(list, first, clobbers);
        Ok(())
    }

    /// Chooses greedily, fixed operands first. Two uses never share a register.
    #[inline(never)]
    fn choose(
        &mut self,
        list: &[Operand],
        first: usize,
        summary: OperandSummary,
        taken: &mut Taken,
    ) -> Option<()> {
        let mut tied = 0u64;
        if summary.constraint_bits & constraint_bits::REUSE != 0 {
            for operand in list {
                if let Constraint::Reuse(input) = operand.constraint() {
                    tied |= 1 << input;
                }
            }
        }
        for (is_fixed, kind) in [(true, constraint_bits::FIXED), (false, constraint_bits::CHOICE)] {
            if summary.constraint_bits & kind == 0 {
                continue;
            }
            for (position, &operand) in list.iter().enumerate() {
                let source = match operand.constraint() {
                    Constraint::Reuse(input) => usize::from(input),
                    _ => position,
                };
                let constraint = list[source].constraint();
                if matches!(constraint, Constraint::Fixed(_)) == is_fixed
                    && tied.unbounded_shr(position as u32) & 1 == 0
                {
                    let location =
                        self.choose_one(operand, constraint, source != position, taken)?;
                    self.locations[first + position] = location;
                    self.locations[first + source] = location;
                }
            }
        }
        Some(())
    }

    /// A tied definition goes by the `constraint` of its input, and chooses for both.
    #[inline(always)]
    fn choose_one(
        &self,
        operand: Operand,
        constraint: Constraint,
        is_tied: bool,
        taken: &mut Taken,
    ) -> Option<Location> {
        let (regs, is_fixed) = (self.regs, matches!(constraint, Constraint::Fixed(_)));
        let class = match constraint {
            Constraint::NonAllocatable(physical) => return Some(Location::Reg(physical)),
            Constraint::Slot => return Some(Location::Slot(0)),
            _ => self.values[operand.value().index()].class,
        };
        let mut allowed = regs.allowed(constraint, class);
        let is_early = is_tied || !operand.is_def() || !operand.is_late();
        let is_late = operand.is_def() || operand.is_late();
        if is_early {
            allowed &= !regs.blocked(&taken.early, class);
        }
        if is_late {
            let spared = if is_fixed && operand.is_def() { 0 } else { taken.clobbers[class] };
            allowed &= !(regs.blocked(&taken.late, class) | spared);
        }
        if !is_fixed {
            allowed = prefer(
                allowed,
                self.free(class) | taken.clobbers[class] | self.assigned(operand.value()),
            );
            allowed = prefer(allowed, self.assigned(operand.value()));
        }
        let reg = (allowed != 0).then(|| AllocReg::first(class, allowed))?;
        taken.early[class] |= if is_early { reg.bit() } else { 0 };
        taken.late[class] |= if is_late { reg.bit() } else { 0 };
        Some(Location::Reg(regs.physical(reg)))
    }

    #[inline]
    fn assigned(&self, value: VReg) -> Mask {
        self.values[value.index()].reg.map_or(0, AllocReg::bit)
    }

    #[cold]
    fn choose_by_search(
        &mut self,
        list: &[Operand],
        first: usize,
        clobbers: &RegSet,
    ) -> Result<(), Error> {
        let values = &*self.values;
        let preferred =
            move |operand: Operand| values[operand.value().index()].reg.map_or(0, AllocReg::bit);
        let chosen = search(self.function, self.regs, self.inst, clobbers, preferred)?;
        for (position, operand) in list.iter().enumerate() {
            let reg = match operand.constraint() {
                Constraint::NonAllocatable(physical) => Some(physical),
                Constraint::Reuse(input) => chosen[usize::from(input)],
                _ => chosen[position],
            };
            self.locations[first + position] = reg.map_or(Location::Slot(0), Location::Reg);
        }
        Ok(())
    }

    /// Brings the assignments into line with the operands' locations.
    #[inline(never)]
    fn commit(&mut self, list: &[Operand], first: usize, clobbers: RegSet) {
        let (mut filled, mut defined) = (RegSet::default(), RegSet::default());
        for (index, operand) in (first..).zip(list) {
            match self.regs.located(self.locations[index]) {
                Some(reg) if operand.is_def() => defined.insert(reg),
                Some(reg) if self.values[operand.value().index()].reg != Some(reg) => {
                    filled.insert(reg);
                }
                _ => {}
            }
        }
        self.written = self.written.union(defined);
        let defs = (first..).zip(list).filter(|(_, operand)| operand.is_def());
        for (index, def) in defs.clone() {
            self.release_result(def.value(), index, &defined);
        }
        self.evict(clobbers.union(self.regs.overlapping(filled.union(defined))));
        for (index, def) in defs.clone() {
            if let Some(own) = self.values[def.value().index()].reg
                && let Some(reg) = self.regs.located(self.locations[index])
            {
                self.copy(self.inst + 1, reg, own);
            }
        }
        for (index, def) in defs {
            match self.regs.located(self.locations[index]) {
                Some(reg) => self.store_result(def.value(), reg),
                None => {
                    self.leave_in_slot(def.value(), index);
                    self.settle_slot(def.value());
                }
            }
        }
        for (index, operand) in (first..).zip(list).filter(|(_, operand)| !operand.is_def()) {
            match self.regs.located(self.locations[index]) {
                Some(reg) => self.supply(operand.value(), reg),
                None if operand.value() == VReg::NONE => {}
                None => self.leave_in_slot(operand.value(), index),
            }
        }
    }

    /// Ends a result's assignment. It keeps its `reg` only if it must be moved there; if that would
    /// overwrite a result, it goes through its slot.
    #[inline]
    fn release_result(&mut self, value: VReg, index: usize, defined: &RegSet) {
        let Some(own) = self.values[value.index()].reg else { return };
        self.held.remove(own);
        match self.regs.located(self.locations[index]) {
            Some(reg) if reg == own => self.values[value.index()].reg = None,
            Some(_) if !self.regs.clashes(defined, own) => {}
            _ => self.load(own, self.inst + 1),
        }
    }

    fn leave_in_slot(&mut self, value: VReg, index: usize) {
        self.values[value.index()].need_slot(self.inst, &mut self.dominance);
        self.unfinished.slot_operands.push(index as u32);
    }
}
