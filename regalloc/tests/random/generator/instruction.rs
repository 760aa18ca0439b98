//! One random instruction, with constraints that its witness meets.

use farrier_regalloc::{Class, Constraint, Operand, Reg, Units};

use super::machine::RESERVED;
use super::{Dialect, Generator};

/// The units that the witness has given out so far.
#[derive(Default)]
struct Witness {
    operands: Vec<(Operand, Reg)>,
    early: Units,
    late: Units,
    clobbers: Units,
    /// One operand in this many is fixed.
    fixed_odds: u8,
}

impl Generator<'_> {
    pub(super) fn instruction(&mut self) {
        let is_call = self.random.u8(..8) == 0;
        let mut witness = Witness { fixed_odds: if is_call { 1 } else { 8 }, ..Witness::default() };
        if is_call {
            witness.clobbers = self.machine.caller_saved;
        } else if self.random.u8(..16) == 0 {
            witness.clobbers = Units([1 << self.random.u8(..4), self.random.u64(..16), 0, 0]);
        }
        let size = if is_call || self.random.u8(..16) == 0 { 7 } else { 3 };
        for _ in 0..self.random.usize(..=size) {
            self.add_use(&mut witness);
        }
        for _ in 0..self.random.usize(..=size / 2 + 1) {
            self.add_def(&mut witness);
        }
        let mut operands: Vec<Operand> = witness.operands.iter().map(|pair| pair.0).collect();
        if self.random.u8(..16) == 0 {
            operands.push(Operand::non_allocatable(Reg::new(Class(0), RESERVED)));
        }
        self.function.add_inst(&operands);
        if witness.clobbers != Units::default() {
            self.function.add_clobbers(witness.clobbers);
        }
        self.available.extend(operands.iter().filter(|o| o.is_def()).map(|def| def.value()));
    }

    fn register_outside(&mut self, class: Class, taken: Units) -> Option<Reg> {
        let file = &self.machine.file;
        let all = file.class(class).registers.iter().map(|&(number, _)| Reg::new(class, number));
        let free: Vec<Reg> = all.filter(|&reg| !file.units(reg).overlaps(taken)).collect();
        self.random.choice(free)
    }

    /// Some constraint that `reg` meets.
    fn constrain(&mut self, operand: Operand, reg: Reg, fixed_odds: u8) -> Operand {
        let (subset, numbers) = self.machine.subsets[self.random.usize(..3)];
        match self.random.u8(..8) {
            _ if self.random.u8(..=fixed_odds) == 0 => operand.fixed(reg),
            0 if numbers >> reg.number() & 1 != 0 => operand.within(subset),
            1 => operand.or_slot(),
            3 if self.random.u8(..4) == 0 && !self.function.is_constant(operand.value()) => {
                operand.with(Constraint::Slot)
            }
            2 if operand.is_def() => operand.prefer_reuse(),
            _ => operand,
        }
    }

    fn add_use(&mut self, witness: &mut Witness) {
        let (class, is_late) = (self.class(), self.random.u8(..8) == 0);
        let taken = if is_late { witness.early | witness.clobbers } else { witness.early };
        let Some(reg) = self.register_outside(class, taken) else { return };
        let again = self.random.choice(&witness.operands).filter(|_| self.random.u8(..4) == 0);
        let again = again.map(|pair| pair.0.value()).filter(|&v| self.function.class(v) == class);
        let operand = Operand::read(again.unwrap_or_else(|| self.input(class)));
        let operand = if is_late { operand.late() } else { operand };
        let units = self.machine.file.units(reg);
        witness.early = witness.early | units;
        if is_late {
            witness.late = witness.late | units;
        }
        witness.operands.push((self.constrain(operand, reg, witness.fixed_odds), reg));
    }

    fn add_def(&mut self, witness: &mut Witness) {
        let is_early = self.random.u8(..6) == 0;
        let Some((def, reg)) = self.tied_def(witness).or_else(|| self.free_def(witness, is_early))
        else {
            return;
        };
        let is_tied = matches!(def.constraint(), Constraint::Reuse(_));
        let units = self.machine.file.units(reg);
        witness.late = witness.late | units;
        let is_early = is_early && !(is_tied && self.dialect == Dialect::Regalloc2);
        if is_early {
            witness.early = witness.early | units;
        }
        witness.operands.push((if is_early { def.early() } else { def }, reg));
    }

    fn tied_def(&mut self, witness: &Witness) -> Option<(Operand, Reg)> {
        let position = self.random.usize(..=2 * witness.operands.len());
        let &(input, reg) = witness.operands.get(position)?;
        let is_lost = self.machine.file.units(reg).overlaps(witness.late | witness.clobbers);
        if input.is_def() || is_lost || input.constraint() == Constraint::Slot {
            return None;
        }
        Some((Operand::write(self.function.add_value(reg.class())).reuse(position as u8), reg))
    }

    fn free_def(&mut self, witness: &Witness, is_early: bool) -> Option<(Operand, Reg)> {
        let class = self.class();
        let taken = if is_early { witness.early | witness.late } else { witness.late };
        let reg = self.register_outside(class, taken)?;
        let def = Operand::write(self.function.add_value(class));
        if self.machine.file.units(reg).overlaps(witness.clobbers) {
            return Some((def.fixed(reg), reg));
        }
        Some((self.constrain(def, reg, witness.fixed_odds), reg))
    }
}
