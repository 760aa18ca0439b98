//! Copies an [`Allocation`] into a `regalloc2::Output`, with the edges' edits placed in blocks.

use regalloc2 as foreign;
use regalloc2::{Output, PReg, ProgPoint, SpillSlot};

use super::input::{Input, REPEATED};
use crate::{Allocation, Edge, Edit, Error, Location, Reg, RegisterFile};

#[inline]
pub(super) fn register(reg: Reg) -> PReg {
    PReg::new(reg.number().into(), super::CLASSES[usize::from(reg.class().0)])
}

struct Writer<'a, F> {
    source: &'a F,
    input: &'a Input,
    registers: &'a RegisterFile,
    allocation: &'a Allocation,
    out: &'a mut Output,
}

pub(super) fn write(
    source: &impl foreign::Function,
    input: &Input,
    registers: &RegisterFile,
    allocation: &Allocation,
    out: &mut Output,
) -> Result<(), Error> {
    out.num_spillslots = allocation.spill_bytes() as usize;
    out.edits.clear();
    out.allocs.clear();
    out.inst_alloc_offsets.clear();
    out.debug_locations.clear();
    let mut writer = Writer { source, input, registers, allocation, out };
    writer.write_locations();
    writer.write_edits()?;
    // The sort is stable, and has nothing to do where the two block orders agree.
    out.edits.sort_by_key(|&(point, _)| point);
    Ok(())
}

impl<F: foreign::Function> Writer<'_, F> {
    fn slot(&self, offset: u32, class: crate::Class) -> foreign::Allocation {
        let is_named_by_last = self.source.multi_spillslot_named_by_last_slot();
        let last = if is_named_by_last { self.registers.class(class).slot_bytes - 1 } else { 0 };
        foreign::Allocation::stack(SpillSlot::new((offset + last) as usize))
    }

    fn write_locations(&mut self) {
        let function = &self.input.function;
        self.out.allocs.reserve(function.operand_count());
        for (index, &inst) in self.input.insts.iter().enumerate() {
            let first = self.out.allocs.len();
            self.out.inst_alloc_offsets.push(first as u32);
            for (position, &location) in
                self.allocation.locations(function, inst).iter().enumerate()
            {
                self.out.allocs.push(match location {
                    Location::Reg(REPEATED) => {
                        let operands = self.source.inst_operands(foreign::Inst::new(index));
                        let value = operands[position].vreg();
                        let earlier = operands[..position].iter().position(|o| o.vreg() == value);
                        earlier
                            .map_or(foreign::Allocation::none(), |at| self.out.allocs[first + at])
                    }
                    Location::Reg(reg) => foreign::Allocation::reg(register(reg)),
                    Location::Slot(offset) => {
                        self.slot(offset, function.class(function.operands(inst)[position].value()))
                    }
                });
            }
        }
    }

    fn push(&mut self, before: foreign::Inst, edit: Edit) {
        let reg = |reg| foreign::Allocation::reg(register(reg));
        let (from, to) = match edit {
            Edit::Move { from, to } => (reg(from), reg(to)),
            Edit::Store { from, to } => (reg(from), self.slot(to, from.class())),
            Edit::Load { from, to } => (self.slot(from, to.class()), reg(to)),
            Edit::Remake { .. } => unreachable!("regalloc2 has no constants"),
        };
        self.out.edits.push((ProgPoint::before(before), foreign::Edit::Move { from, to }));
    }

    /// Goes through the blocks in our order. An edge's edits are written with its source, and so
    /// ahead of those of a target that has no other predecessor.
    fn write_edits(&mut self) -> Result<(), Error> {
        let function = &self.input.function;
        let mut edits = self.allocation.edits().iter().peekable();
        for (block, &source_block) in (0..).zip(&self.input.order.blocks) {
            let (insts, first) =
                (function.insts(block), self.source.block_insns(source_block).first());
            while let Some(&(inst, edit)) = edits.next_if(|&&(inst, _)| inst < insts.end) {
                self.push(foreign::Inst::new(first.index() + (inst - insts.start) as usize), edit);
            }
            for edge in function.edges(block) {
                for &edit in self.allocation.edge_edits(edge) {
                    self.push(self.place(source_block, edge)?, edit);
                }
            }
        }
        Ok(())
    }

    /// The instruction that an edge's edits go before.
    fn place(&self, from: foreign::Block, edge: Edge) -> Result<foreign::Inst, Error> {
        let to = self.input.order.blocks[self.input.function.edge_target(edge) as usize];
        let jump = self.source.block_insns(from).last();
        let block = from.raw_u32();
        if self.source.block_preds(to).len() == 1 {
            Ok(self.source.block_insns(to).first())
        } else if self.source.block_succs(from).len() != 1 {
            Err(Error::Block { block, reason: "it has a critical edge" })
        } else if !self.source.inst_operands(jump).is_empty() {
            Err(Error::Block { block, reason: "its jump to a merge has operands" })
        } else {
            Ok(jump)
        }
    }
}
