//! Copies an [`Allocation`] into a `regalloc2::Output`, with the edges' edits placed in blocks.

use regalloc2 as foreign;
use regalloc2::{Output, PReg, ProgPoint, SpillSlot};

use super::input::{Input, REPEATED};
use crate::allocation::{Allocation, Edit, Location};
use crate::error::Error;
use crate::function::{Block, Edge, Inst};
use crate::registers::{Class, Reg, RegisterFile};
use crate::table::{NONE, refill};

/// Both crates pack a register as its class above six bits of number.
#[inline]
pub(super) fn register(reg: Reg) -> PReg {
    PReg::from_index(reg.index())
}

const _: () =
    assert!(PReg::new(5, foreign::RegClass::Vector).index() == Reg::new(Class(2), 5).index());

/// What goes into a foreign block.
#[derive(Clone, Copy, Debug)]
struct Contents {
    /// Its first edit among the allocation's.
    first_edit: u32,
    /// The edges whose edits go at its start, and before its terminator.
    entry: Edge,
    exit: Edge,
}

#[derive(Debug, Default)]
pub(super) struct Writer {
    contents: Vec<Contents>,
    /// The foreign blocks in the order of their instructions.
    layout: Vec<foreign::Block>,
}

struct Job<'a, F> {
    source: &'a F,
    input: &'a Input,
    registers: &'a RegisterFile,
    allocation: &'a Allocation,
    out: &'a mut Output,
}

impl Writer {
    pub(super) fn write(
        &mut self,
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
        let mut job = Job { source, input, registers, allocation, out };
        refill(
            &mut self.contents,
            source.num_blocks(),
            Contents { first_edit: NONE, entry: NONE, exit: NONE },
        );
        job.distribute_edits(&mut self.contents)?;
        self.layout.clear();
        self.layout.extend((0..source.num_blocks()).map(foreign::Block::new));
        self.layout.sort_unstable_by_key(|&block| source.block_insns(block).first());
        for &block in &self.layout {
            job.write_block(block, self.contents[block.index()]);
        }
        Ok(())
    }
}

impl<F: foreign::Function> Job<'_, F> {
    fn distribute_edits(&self, contents: &mut [Contents]) -> Result<(), Error> {
        let (function, edits) = (&self.input.function, self.allocation.edits());
        let mut next = 0;
        for (block, &from) in (0 as Block..).zip(&self.input.order.blocks) {
            contents[from.index()].first_edit = next as u32;
            let end = function.insts(block).end;
            next += edits[next..].iter().take_while(|&&(inst, _)| inst < end).count();
            for (edge, &to) in function.edges(block).zip(self.source.block_succs(from)) {
                if self.allocation.edge_edits(edge).is_empty() {
                    continue;
                }
                let (block, jump) = (from.raw_u32(), self.source.block_insns(from).last());
                if self.source.block_preds(to).len() == 1 {
                    contents[to.index()].entry = edge;
                } else if self.source.block_succs(from).len() != 1 {
                    return Err(Error::Block { block, reason: "it has a critical edge" });
                } else if !self.source.inst_operands(jump).is_empty() {
                    return Err(Error::Block { block, reason: "its jump to a merge has operands" });
                } else {
                    contents[from.index()].exit = edge;
                }
            }
        }
        Ok(())
    }

    fn write_block(&mut self, block: foreign::Block, contents: Contents) {
        let (insts, start) = (self.source.block_insns(block), self.input.starts[block.index()]);
        self.write_edge(insts.first(), contents.entry);
        if start == NONE {
            return self.out.inst_alloc_offsets.push(self.out.allocs.len() as u32);
        }
        let end = start + insts.len() as Inst;
        let edits = &self.allocation.edits()[contents.first_edit as usize..];
        for &(inst, edit) in edits.iter().take_while(|&&(inst, _)| inst < end) {
            self.write_edit(
                foreign::Inst::new(insts.first().index() + (inst - start) as usize),
                edit,
            );
        }
        self.write_edge(insts.last(), contents.exit);
        self.write_locations(start..end, insts);
    }

    fn write_locations(&mut self, insts: std::ops::Range<Inst>, source_insts: foreign::InstRange) {
        let (function, base) = (&self.input.function, self.out.allocs.len());
        let entries =
            function.operand_range(insts.start).start..function.operand_range(insts.end - 1).end;
        let mut next = base as u32;
        for summary in &function.summaries[insts.start as usize..insts.end as usize] {
            self.out.inst_alloc_offsets.push(next);
            next = (base + summary.end as usize - entries.start) as u32;
        }
        let (locations, mut are_all_plain) = (&self.allocation.locations[entries], true);
        self.out.allocs.extend(locations.iter().map(|&location| match location {
            Location::Reg(reg) if reg != REPEATED => foreign::Allocation::reg(register(reg)),
            _ => {
                are_all_plain = false;
                foreign::Allocation::none()
            }
        }));
        if !are_all_plain {
            self.complete_locations(source_insts, base, locations);
        }
    }

    /// Fills in the slots and the repeated definitions.
    fn complete_locations(
        &mut self,
        insts: foreign::InstRange,
        base: usize,
        locations: &[Location],
    ) {
        let mut first = 0;
        for operands in insts.iter().map(|inst| self.source.inst_operands(inst)) {
            for (position, operand) in operands.iter().enumerate() {
                self.out.allocs[base + first + position] = match locations[first + position] {
                    Location::Slot(offset) => self.slot(offset, Class(operand.class() as u8)),
                    Location::Reg(REPEATED) => {
                        let earlier =
                            operands.iter().position(|other| other.vreg() == operand.vreg());
                        self.out.allocs[base + first + earlier.unwrap_or(position)]
                    }
                    Location::Reg(_) => continue,
                };
            }
            first += operands.len();
        }
    }

    #[inline]
    fn slot(&self, offset: u32, class: Class) -> foreign::Allocation {
        let is_named_by_last = self.source.multi_spillslot_named_by_last_slot();
        let last = if is_named_by_last { self.registers.class(class).slot_bytes - 1 } else { 0 };
        foreign::Allocation::stack(SpillSlot::new((offset + last) as usize))
    }

    #[inline]
    fn write_edge(&mut self, before: foreign::Inst, edge: Edge) {
        if edge != NONE {
            self.allocation.edge_edits(edge).iter().for_each(|&edit| self.write_edit(before, edit));
        }
    }

    #[inline]
    fn write_edit(&mut self, before: foreign::Inst, edit: Edit) {
        let reg = |reg| foreign::Allocation::reg(register(reg));
        let (from, to) = match edit {
            Edit::Move { from, to } => (reg(from), reg(to)),
            Edit::Store { from, to } => (reg(from), self.slot(to, from.class())),
            Edit::Load { from, to } => (self.slot(from, to.class()), reg(to)),
            Edit::Rematerialise { .. } => unreachable!("regalloc2 has no constants"),
        };
        self.out.edits.push((ProgPoint::before(before), foreign::Edit::Move { from, to }));
    }
}
