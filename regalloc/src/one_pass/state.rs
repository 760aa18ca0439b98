//! Which register is assigned to which value, and the few ways in which that changes.

use super::dominance::Dominance;
use super::{Assignment, Value, Walk};
use crate::allocation::Edit;
use crate::function::Inst;
use crate::operand::VReg;
use crate::reg_set::{AllocReg, Mask, RegSet, regs_in};
use crate::registers::Class;
use crate::table::NONE;

impl Walk<'_> {
    /// The registers of a class that overlap no assignment.
    #[inline(always)]
    pub(super) fn free(&self, class: Class) -> Mask {
        self.regs.outside(&self.held, class)
    }

    /// Assigns a free register to a value that has none.
    #[inline(always)]
    pub(super) fn assign(&mut self, value: VReg, reg: AllocReg) {
        self.held.insert(reg);
        self.written.insert(reg);
        self.assignments[reg.index()] = Assignment { value, used: self.inst };
        self.values[value.index()].reg = Some(reg);
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, inst: Inst, from: AllocReg, to: AllocReg) {
        self.edits.push((
            inst,
            Edit::Move { from: self.regs.physical(from), to: self.regs.physical(to) },
        ));
    }

    /// Loads the value that is assigned to a register, just before `inst`. The caller frees the
    /// register.
    #[inline(always)]
    pub(super) fn load(&mut self, reg: AllocReg, inst: Inst) {
        let (value, to) = (self.assignments[reg.index()].value, self.regs.physical(reg));
        let known = &mut self.values[value.index()];
        known.reg = None;
        if known.is_constant {
            return self.edits.push((inst, Edit::Rematerialise { constant: value, to }));
        }
        known.need_slot(inst, &mut self.dominance);
        self.unfinished.loads.push(self.edits.len() as u32);
        self.edits.push((inst, Edit::Load { from: value.0, to }));
    }

    /// Frees these registers for the instruction in hand, by loading their values after it.
    #[inline]
    pub(super) fn evict(&mut self, regs: RegSet) {
        let evicted = regs.intersection(self.held);
        self.held = self.held.without(regs);
        evicted.for_each(|reg| self.load(reg, self.inst + 1));
    }

    /// Frees a register that the instruction does not use yet: a constant's, or the longest unused.
    #[inline(never)]
    pub(super) fn make_room(&mut self, class: Class) -> AllocReg {
        let (regs, held, assignments, values, inst) =
            (self.regs, self.held, &self.assignments, &*self.values, self.inst);
        let cost = move |reg: &AllocReg| {
            let mut cost = 0;
            regs.overlaps(*reg).intersection(held).for_each(|held| {
                let Assignment { value, used } = assignments[held.index()];
                let is_cheap = used != inst && values[value.index()].is_constant;
                cost = cost.max(if is_cheap { 0 } else { !used });
            });
            cost
        };
        let reg = regs_in(class, self.regs.all[class]).min_by_key(cost);
        let reg = reg.expect("a class in use has registers");
        self.evict(*self.regs.overlaps(reg));
        reg
    }

    /// At a value's definition: gives it a slot, if anything has asked for one.
    #[inline(always)]
    pub(super) fn settle_slot(&mut self, value: VReg) -> Option<u32> {
        let known = &mut self.values[value.index()];
        if known.slot == NONE {
            return None;
        }
        self.dominance.define(&mut known.needs);
        let bytes = self.regs.slot_bytes[known.class];
        known.slot = self.slots.allocate(value, (known.class, bytes), self.inst, known.slot);
        Some(known.slot)
    }

    /// Stores a result that needs it, right after the instruction. A terminator's edges do that.
    /// The value gives up its register, so a use that the walk meets later needs a new one.
    #[inline(always)]
    pub(super) fn store_result(&mut self, value: VReg, reg: AllocReg) {
        self.values[value.index()].reg = None;
        if let Some(to) = self.settle_slot(value)
            && self.inst + 1 != self.block_end
        {
            self.edits.push((self.inst + 1, Edit::Store { from: self.regs.physical(reg), to }));
        }
    }
}

impl Value {
    /// The first need that the walk meets is the last in the code.
    #[inline(always)]
    pub(super) fn need_slot(&mut self, inst: Inst, dominance: &mut Dominance) {
        dominance.need(&mut self.needs);
        self.slot = if self.slot == NONE { inst } else { self.slot };
    }
}
