//! Most instructions: early uses in any register, and at most one late definition.
//!
//! They have so few operands that taking any bin for each in turn cannot fail.

use std::ops::Range;

use super::Walk;
use crate::bins::Bin;
use crate::shape::Shape;
use crate::{Class, Constraint, Location, VReg};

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
        let bin = self.place_def(def.value());
        let location = Location::Reg(self.bins.reg(bin));
        self.locations[row] = location;
        let Constraint::Reuse(tied) = def.constraint() else {
            self.held.remove(bin);
            // The definition mostly comes first, and then takes no turn of the loop.
            let start = rows.start + usize::from(row == rows.start);
            return self.place_uses(start..rows.end, row, row);
        };
        // The result's claim keeps the other uses out of its bin.
        self.claims[bin.index()].used = self.inst;
        let tied = rows.start + usize::from(tied);
        self.place_uses(rows, row, tied);
        self.locations[tied] = location;
        self.held.remove(bin);
        self.supply(operands[tied].value(), bin);
    }

    #[inline(always)]
    fn place_def(&mut self, value: VReg) -> Bin {
        let known = self.values[value.index()];
        let bin = known.bin.unwrap_or_else(|| self.claim_any(value, known.class));
        self.store_result(value, bin);
        bin
    }

    /// Places the operands of all rows but two, either of which may be [`NO_ROW`].
    #[inline(always)]
    pub(super) fn place_uses(&mut self, rows: Range<usize>, def: usize, tied: usize) {
        for (row, operand) in (rows.start..).zip(&self.function.operands[rows]) {
            if row == def || row == tied {
                continue;
            }
            if let Some(&known) = self.values.get(operand.value().index()) {
                let bin = known.bin.unwrap_or_else(|| self.claim_any(operand.value(), known.class));
                self.claims[bin.index()].used = self.inst;
                self.locations[row] = Location::Reg(self.bins.reg(bin));
            } else if let Constraint::NonAllocatable(reg) = operand.constraint() {
                self.locations[row] = Location::Reg(reg);
            }
        }
    }

    #[inline(always)]
    fn claim_any(&mut self, value: VReg, class: Class) -> Bin {
        let bin = match self.free(class) {
            0 => self.make_room(class),
            free => Bin::first(class, free),
        };
        self.claim(value, bin);
        bin
    }

    /// Sees that a value is in `bin` before the instruction: claims it, or copies the value there.
    /// The bin is free or is the value's own, and the instruction evicts nothing afterwards.
    #[inline(always)]
    pub(super) fn supply(&mut self, value: VReg, bin: Bin) {
        match self.values[value.index()].bin {
            None => self.claim(value, bin),
            Some(own) if own == bin => self.claims[bin.index()].used = self.inst,
            Some(own) => {
                self.written.insert(bin);
                self.copy(self.inst, own, bin);
            }
        }
    }
}
