//! Most instructions: early uses in any register, and at most one late definition.
//!
//! They have so few operands that taking any register for each in turn cannot fail.

use std::ops::Range;

use super::Walk;
use crate::allocation::Location;
use crate::operand::{Constraint, VReg};
use crate::reg_set::AllocReg;
use crate::registers::Class;
use crate::summary::OperandSummary;

pub(super) const NO_INDEX: usize = usize::MAX;

impl Walk<'_> {
    #[inline(always)]
    pub(super) fn place_plain(&mut self, summary: OperandSummary) {
        let (entries, operands) = (summary.entries(), &self.function.operands);
        if summary.defs == 0 {
            return self.place_uses(entries, NO_INDEX, NO_INDEX);
        }
        let index = summary.def_index();
        let def = operands[index];
        let reg = self.place_def(def.value());
        let location = Location::Reg(self.regs.physical(reg));
        self.locations[index] = location;
        let Constraint::Reuse(tied) = def.constraint() else {
            self.held.remove(reg);
            // The definition mostly comes first, and then no turn of the loop need look out for it.
            if index == entries.start {
                return self.place_uses(index + 1..entries.end, NO_INDEX, NO_INDEX);
            }
            return self.place_uses(entries, index, index);
        };
        // The result's assignment keeps the other uses out of its register.
        self.assignments[reg.index()].used = self.inst;
        let tied = entries.start + usize::from(tied);
        self.place_uses(entries, index, tied);
        self.locations[tied] = location;
        self.held.remove(reg);
        self.supply(operands[tied].value(), reg);
    }

    #[inline(always)]
    fn place_def(&mut self, value: VReg) -> AllocReg {
        let known = self.values[value.index()];
        let reg = known.reg.unwrap_or_else(|| self.assign_any(value, known.class));
        self.store_result(value, reg);
        reg
    }

    /// Places the operands of all entries but two, either of which may be [`NO_INDEX`].
    #[inline(always)]
    pub(super) fn place_uses(&mut self, entries: Range<usize>, def: usize, tied: usize) {
        for (index, operand) in (entries.start..).zip(&self.function.operands[entries]) {
            if index == def || index == tied {
                continue;
            }
            if let Some(&known) = self.values.get(operand.value().index()) {
                let reg =
                    known.reg.unwrap_or_else(|| self.assign_any(operand.value(), known.class));
                self.assignments[reg.index()].used = self.inst;
                self.locations[index] = Location::Reg(self.regs.physical(reg));
            } else if let Constraint::NonAllocatable(physical) = operand.constraint() {
                self.locations[index] = Location::Reg(physical);
            }
        }
    }

    #[inline(always)]
    fn assign_any(&mut self, value: VReg, class: Class) -> AllocReg {
        let reg = match self.free(class) {
            0 => self.make_room(class),
            free => AllocReg::first(class, free),
        };
        self.assign(value, reg);
        reg
    }

    /// Sees that a value is in `reg` before the instruction: assigns it, or copies the value there.
    /// The register is free or is the value's own, and the instruction evicts nothing afterwards.
    #[inline(always)]
    pub(super) fn supply(&mut self, value: VReg, reg: AllocReg) {
        match self.values[value.index()].reg {
            None => self.assign(value, reg),
            Some(own) if own == reg => self.assignments[reg.index()].used = self.inst,
            Some(own) => {
                self.written.insert(reg);
                self.copy(self.inst, own, reg);
            }
        }
    }
}
