//! The checks that need no data flow: constraints, overlaps, and what is reported as written.

use super::{CheckError, Site, Subject};
use crate::allocation::{Edit, Location};
use crate::function::Inst;
use crate::operand::{Constraint, Operand};
use crate::registers::{Class, Reg, Units};

impl Subject<'_> {
    pub(super) fn check_locally(self) -> Result<(), CheckError> {
        let Self { function, allocation, .. } = self;
        if allocation.locations.len() != function.operand_count()
            || allocation.edge_ranges.len() != function.edge_count() as usize
            || !allocation.edits.is_sorted_by_key(|(inst, _)| inst)
            || allocation.edits.last().is_some_and(|&(inst, _)| inst >= function.inst_count())
        {
            return Err(CheckError::Mismatch);
        }
        for inst in 0..function.inst_count() {
            self.check_constraints(inst)?;
            self.check_overlaps(inst)?;
        }
        for &(inst, edit) in allocation.edits() {
            self.check_edit(edit, Site::Inst(inst))?;
        }
        for edge in 0..function.edge_count() {
            for &edit in allocation.edge_edits(edge) {
                self.check_edit(edit, Site::Edge(edge))?;
            }
        }
        Ok(())
    }

    fn check_location(
        self,
        location: Location,
        class: Class,
        site: Site,
    ) -> Result<(), CheckError> {
        match location {
            Location::Reg(reg) if reg.class() != class || self.registers.regs.of(reg).is_none() => {
                Err(CheckError::Register { site, location })
            }
            Location::Reg(_) => Ok(()),
            Location::Slot(offset) => {
                let bytes = self.registers.class(class).slot_bytes;
                let fits =
                    offset.checked_add(bytes).is_some_and(|end| end <= self.allocation.spill_bytes);
                if fits && offset.is_multiple_of(bytes) {
                    return Ok(());
                }
                Err(CheckError::Slot { site, location })
            }
        }
    }

    fn check_reported(self, units: Units, site: Site) -> Result<(), CheckError> {
        if self.allocation.written().contains(units) {
            return Ok(());
        }
        Err(CheckError::Unreported { site })
    }

    fn check_edit(self, edit: Edit, site: Site) -> Result<(), CheckError> {
        let (reg, other): (Reg, _) = match edit {
            Edit::Move { from, to } => (to, Location::Reg(from)),
            Edit::Store { from, to } => (from, Location::Slot(to)),
            Edit::Load { from, to } => (to, Location::Slot(from)),
            Edit::Rematerialise { to, .. } => (to, Location::Reg(to)),
        };
        self.check_location(Location::Reg(reg), reg.class(), site)?;
        self.check_location(other, reg.class(), site)?;
        match edit {
            Edit::Store { .. } => Ok(()),
            _ => self.check_reported(self.registers.units(reg), site),
        }
    }

    fn check_constraints(self, inst: Inst) -> Result<(), CheckError> {
        let locations = self.allocation.locations(self.function, inst);
        for (position, operand) in self.function.operands(inst).iter().enumerate() {
            let location = locations[position];
            if !matches!(operand.constraint(), Constraint::NonAllocatable(_)) {
                let class = self.function.class(operand.value());
                self.check_location(location, class, Site::Inst(inst))?;
            }
            let is_met = match (operand.constraint(), location) {
                (Constraint::RegOrSlot, _) | (Constraint::Slot, Location::Slot(_)) => true,
                (Constraint::Slot, _) | (_, Location::Slot(_)) => false,
                (Constraint::Reg | Constraint::PreferReuse, _) => true,
                (
                    Constraint::Fixed(wanted) | Constraint::NonAllocatable(wanted),
                    Location::Reg(reg),
                ) => reg == wanted,
                (Constraint::Within(subset), Location::Reg(reg)) => {
                    self.registers.subset(subset).is_some_and(|set| set >> reg.number() & 1 != 0)
                }
                (Constraint::Reuse(input), _) => location == locations[usize::from(input)],
            };
            if !is_met {
                return Err(CheckError::Constraint { inst, position, location });
            }
        }
        Ok(())
    }

    /// Most overlaps also lose a value, but not those with a definition that is never used.
    fn check_overlaps(self, inst: Inst) -> Result<(), CheckError> {
        let operands = self.function.operands(inst);
        let locations = self.allocation.locations(self.function, inst);
        let clobbers = self.function.clobbers(inst);
        let units = |location| match location {
            Location::Reg(reg) => self.registers.units(reg),
            Location::Slot(_) => Units::default(),
        };
        let mut defined = Units::default();
        for (position, def) in operands.iter().enumerate().filter(|(_, operand)| operand.is_def()) {
            let location = locations[position];
            let tied = match def.constraint() {
                Constraint::Reuse(input) => usize::from(input),
                _ => position,
            };
            let is_fixed = matches!(operands[tied].constraint(), Constraint::Fixed(_));
            let meets = |(at, other): (usize, &Operand)| {
                at != tied
                    && !other.is_def()
                    && self.overlap((*def, location), (*other, locations[at]))
            };
            if units(location).overlaps(if is_fixed { defined } else { defined | clobbers })
                || !def.is_late() && operands.iter().enumerate().any(meets)
            {
                return Err(CheckError::Overlap { inst, position, location });
            }
            defined = defined | units(location);
        }
        self.check_reported(defined | clobbers, Site::Inst(inst))
    }

    fn overlap(self, first: (Operand, Location), second: (Operand, Location)) -> bool {
        let bytes = |operand: Operand| {
            self.registers.class(self.function.class(operand.value())).slot_bytes
        };
        match (first.1, second.1) {
            (Location::Reg(a), Location::Reg(b)) => {
                self.registers.units(a).overlaps(self.registers.units(b))
            }
            (Location::Slot(a), Location::Slot(b)) => {
                a < b + bytes(second.0) && b < a + bytes(first.0)
            }
            _ => false,
        }
    }
}
