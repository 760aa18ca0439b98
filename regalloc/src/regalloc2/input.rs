//! Copies a `regalloc2::Function` into a [`Function`].

use regalloc2 as foreign;
use regalloc2::{OperandConstraint, OperandKind, OperandPos, PReg, PRegSet};

use super::order::{BRIDGE, Order};
use crate::error::Error;
use crate::function::{Function, Inst};
use crate::operand::{Constraint, Operand, VReg};
use crate::registers::{Class, Reg, Subset, Units};
use crate::table::{NONE, refill};

/// Holds the place of an instruction's second definition of one value.
pub(super) const REPEATED: Reg = Reg::new(Class(3), 0);

#[derive(Debug, Default)]
pub(super) struct Input {
    pub(super) function: Function,
    pub(super) order: Order,
    /// By foreign block, its first instruction here.
    pub(super) starts: Vec<Inst>,
    /// By foreign value.
    values: Vec<VReg>,

    arguments: Vec<VReg>,
    /// The last clobbers seen, which the next call is likely to repeat.
    clobbers: (PRegSet, Units),
}

fn reg(reg: PReg) -> Reg {
    Reg::from_index(reg.index() as u8)
}

impl Input {
    pub(super) fn translate(&mut self, source: &impl foreign::Function) -> Result<(), Error> {
        self.order.compute(source)?;
        self.function.clear();
        refill(&mut self.values, source.num_vregs(), VReg::NONE);
        refill(&mut self.starts, source.num_blocks(), NONE);
        for position in 0..self.order.blocks.len() {
            let block = self.order.blocks[position];
            self.set_arguments(source.block_params(block));
            self.function.begin_block(&self.arguments, source.is_block_cold(block));
            self.starts[block.index()] = self.function.inst_count();
            let insts = source.block_insns(block);
            for inst in insts.iter() {
                self.add_inst(source, inst);
            }
            for (index, &(mut target)) in source.block_succs(block).iter().enumerate() {
                if self.order.positions[target.index()] == BRIDGE {
                    let jump = source.block_insns(target).first();
                    self.set_arguments(source.branch_blockparams(target, jump, 0));
                    target = source.block_succs(target)[0];
                } else {
                    self.set_arguments(source.branch_blockparams(block, insts.last(), index));
                }
                self.function.add_edge(self.order.positions[target.index()], &self.arguments);
            }
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, source: foreign::VReg) -> VReg {
        let value = &mut self.values[source.vreg()];
        if *value == VReg::NONE {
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
        let added = self.function.add_inst(&[]);
        for &operand in source.inst_operands(inst) {
            let operand = self.operand(operand);
            self.function.add_operand(operand);
        }
        let clobbers = source.inst_clobbers(inst);
        if clobbers != PRegSet::empty() {
            self.add_clobbers(added, clobbers);
        }
    }

    /// A call's clobbers leave out its results. With them, all calls look alike.
    fn add_clobbers(&mut self, inst: Inst, mut clobbers: PRegSet) {
        for def in self.function.operands(inst).iter().filter(|operand| operand.is_def()) {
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
        let (is_def, is_late) =
            (source.kind() == OperandKind::Def, source.pos() == OperandPos::Late);
        let value = match self.values.get(source.vreg().vreg()) {
            None => {
                return Operand::non_allocatable(
                    source.as_fixed_nonallocatable().map_or(REPEATED, reg),
                );
            }
            Some(&VReg::NONE) => self.value(source.vreg()),
            Some(_) if is_def => return Operand::non_allocatable(REPEATED),
            Some(&value) => value,
        };
        let operand = if is_def { Operand::write(value) } else { Operand::read(value) };
        let operand = if is_late { operand.late() } else { operand.early() };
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

    /// Renumbers the instruction that an error names.
    pub(super) fn in_foreign_terms(&self, source: &impl foreign::Function, error: Error) -> Error {
        let renumber = |inst: Inst| {
            let start = |block: &foreign::Block| self.starts[block.index()];
            let block =
                &self.order.blocks[self.order.blocks.partition_point(|b| start(b) <= inst) - 1];
            source.block_insns(*block).first().raw_u32() + inst - start(block)
        };
        match error {
            Error::Impossible { inst } => Error::Impossible { inst: renumber(inst) },
            other => other,
        }
    }
}
