//! Copies a `regalloc2::Function` into a [`Function`].

use regalloc2 as foreign;
use regalloc2::{OperandConstraint, OperandKind, OperandPos, PReg, PRegSet};

use super::order::Order;
use crate::analysis::refill;
use crate::{Class, Constraint, Error, Function, Inst, Operand, Reg, Subset, Units, VReg};

/// Holds the place of an instruction's second definition of one value.
pub(super) const REPEATED: Reg = Reg::new(Class(3), 0);

#[derive(Debug, Default)]
pub(super) struct Input {
    pub(super) function: Function,
    pub(super) order: Order,
    /// By foreign instruction.
    pub(super) insts: Vec<Inst>,
    pub(super) has_class: [bool; 3],
    /// By foreign value.
    values: Vec<VReg>,
    operands: Vec<Operand>,
    arguments: Vec<VReg>,
    /// The last clobbers seen, which the next call is likely to repeat.
    clobbers: (PRegSet, Units),
}

fn reg(reg: PReg) -> Reg {
    Reg::new(Class(reg.class() as u8), reg.hw_enc() as u8)
}

impl Input {
    pub(super) fn translate(&mut self, source: &impl foreign::Function) -> Result<(), Error> {
        self.order.compute(source)?;
        self.function.clear();
        self.has_class = [false; 3];
        refill(&mut self.values, source.num_vregs(), VReg::NONE);
        self.insts.resize(source.num_insts(), 0);
        for position in 0..self.order.blocks.len() {
            let block = self.order.blocks[position];
            self.set_arguments(source.block_params(block));
            self.function.begin_block(&self.arguments, source.is_block_cold(block));
            let insts = source.block_insns(block);
            for inst in insts.iter() {
                self.add_inst(source, inst);
            }
            for (index, target) in source.block_succs(block).iter().enumerate() {
                self.set_arguments(source.branch_blockparams(block, insts.last(), index));
                self.function.add_edge(self.order.positions[target.index()], &self.arguments);
            }
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, source: foreign::VReg) -> VReg {
        let value = &mut self.values[source.vreg()];
        if *value == VReg::NONE {
            self.has_class[source.class() as usize] = true;
            *value = self.function.add_value(Class(source.class() as u8));
        }
        *value
    }

    #[inline]
    fn set_arguments(&mut self, sources: &[foreign::VReg]) {
        self.arguments.clear();
        for &source in sources {
            let value = self.value(source);
            self.arguments.push(value);
        }
    }

    #[inline]
    fn add_inst(&mut self, source: &impl foreign::Function, inst: foreign::Inst) {
        self.operands.clear();
        for &operand in source.inst_operands(inst) {
            let operand = self.operand(operand);
            self.operands.push(operand);
        }
        self.insts[inst.index()] = self.function.add_inst(&self.operands);
        let clobbers = source.inst_clobbers(inst);
        if clobbers != PRegSet::empty() {
            self.add_clobbers(clobbers);
        }
    }

    /// A call's clobbers leave out its results. With them, all calls look alike.
    fn add_clobbers(&mut self, mut clobbers: PRegSet) {
        for def in self.operands.iter().filter(|operand| operand.is_def()) {
            if let Constraint::Fixed(reg) = def.constraint() {
                clobbers.add(super::output::register(reg));
            }
        }
        if clobbers != self.clobbers.0 {
            self.clobbers = (clobbers, super::units(clobbers));
        }
        self.function.add_clobbers(self.clobbers.1);
    }

    #[inline]
    fn operand(&mut self, source: foreign::Operand) -> Operand {
        if let Some(fixed) = source.as_fixed_nonallocatable() {
            return Operand::non_allocatable(reg(fixed));
        }
        let is_known = self.values[source.vreg().vreg()] != VReg::NONE;
        let value = self.value(source.vreg());
        let operand = match source.kind() {
            OperandKind::Use => Operand::read(value),
            OperandKind::Def if is_known => return Operand::non_allocatable(REPEATED),
            OperandKind::Def => Operand::write(value),
        };
        let operand =
            if source.pos() == OperandPos::Late { operand.late() } else { operand.early() };
        operand.with(match source.constraint() {
            OperandConstraint::Reg => Constraint::Reg,
            OperandConstraint::Any => Constraint::RegOrSlot,
            OperandConstraint::Stack => Constraint::Slot,
            OperandConstraint::FixedReg(fixed) => Constraint::Fixed(reg(fixed)),
            OperandConstraint::Reuse(position) => Constraint::Reuse(position as u8),
            OperandConstraint::Limit(limit) => {
                Constraint::Within(Subset(limit.ilog2().min(6) as u8))
            }
        })
    }

    /// Renumbers the instruction and value that an error names.
    pub(super) fn in_foreign_terms(&self, error: Error) -> Error {
        fn position<T: PartialEq>(table: &[T], entry: T) -> u32 {
            table.iter().position(|other| *other == entry).unwrap_or_default() as u32
        }
        match error {
            Error::Impossible { inst } => Error::Impossible { inst: position(&self.insts, inst) },
            Error::Undefined { inst, value } => Error::Undefined {
                inst: position(&self.insts, inst),
                value: VReg(position(&self.values, value)),
            },
            other => other,
        }
    }
}
