//! Most instructions: early uses in any register, and at most one late definition.
//!
//! They have so few operands that taking any register for each in turn cannot fail.

use std::ops::Range;

use super::Walk;
use crate::allocation::Location;
use crate::operand::{Constraint, VReg};
use crate::reg_tables::AllocReg;
use crate::registers::Class;
use crate::shape::Shape;

pub(super) const NO_ROW: usize = usize::MAX;

impl Walk<'_> {
    #[inline(always)]
    pub(super) fn place_plain(&mut self, shape: Shape) {
        let (rows, operands) = (shape.rows(), &self.function.operands);
        if shape.defs == 0 {
            return self.place_uses(rows, NO_ROW, NO_ROW);
        }
        let row = shape.def_row();
        let def = operands[row];
        let reg = self.place_def(def.value());
        let location = Location::Reg(self.regs.physical(reg));
        self.locations[row] = location;
        let Constraint::Reuse(tied) = def.constraint() else {
            self.held.remove(reg);
            // The definition mostly comes first, and then takes no turn of the loop.
            let start = rows.start + usize::from(row == rows.start);
            return self.place_uses(start..rows.end, row, row);
        };
        // The result's claim keeps the other uses out of its register.
        self.claims[reg.index()].used = self.inst;
        let tied = rows.start + usize::from(tied);
        self.place_uses(rows, row, tied);
        self.locations[tied] = location;
        self.held.remove(reg);
        self.supply(operands[tied].value(), reg);
    }

    #[inline(always)]
    fn place_def(&mut self, value: VReg) -> AllocReg {
        let known = self.values[value.index()];
        let reg = known.reg.unwrap_or_else(|| self.claim_any(value, known.class));
        self.store_result(value, reg);
        reg
    }

    /// Places the operands of all rows but two, either of which may be [`NO_ROW`].
    #[inline(always)]
    pub(super) fn place_uses(&mut self, rows: Range<usize>, def: usize, tied: usize) {
        for (row, operand) in (rows.start..).zip(&self.function.operands[rows]) {
            if row == def || row == tied {
                continue;
            }
            if let Some(&known) = self.values.get(operand.value().index()) {
                let reg = known.reg.unwrap_or_else(|| self.claim_any(operand.value(), known.class));
                self.claims[reg.index()].used = self.inst;
                self.locations[row] = Location::Reg(self.regs.physical(reg));
            } else if let Constraint::NonAllocatable(physical) = operand.constraint() {
                self.locations[row] = Location::Reg(physical);
            }
        }
    }

    #[inline(always)]
    fn claim_any(&mut self, value: VReg, class: Class) -> AllocReg {
        let reg = match self.free(class) {
            0 => self.make_room(class),
            free => AllocReg::first(class, free),
        };
        self.claim(value, reg);
        reg
    }

    /// Sees that a value is in `reg` before the instruction: claims it, or copies the value there.
    /// The register is free or is the value's own, and the instruction evicts nothing afterwards.
    #[inline(always)]
    pub(super) fn supply(&mut self, value: VReg, reg: AllocReg) {
        match self.values[value.index()].reg {
            None => self.claim(value, reg),
            Some(own) if own == reg => self.claims[reg.index()].used = self.inst,
            Some(own) => {
                self.written.insert(reg);
                self.copy(self.inst, own, reg);
            }
        }
    }
}
