//! Walks the blocks and their instructions backward, and ends the assignments at a block's top.

use super::plain::NO_INDEX;
use super::{Entries, Walk};
use crate::allocation::Edit;
use crate::dominators::Dominators;
use crate::error::Error;
use crate::function::{Block, BlockStart};
use crate::operand::VReg;
use crate::summary::OperandSummary;

impl Walk<'_> {
    #[inline(never)]
    pub(super) fn run(
        &mut self,
        entries: &[Entries],
        dominators: &Dominators,
    ) -> Result<(), Error> {
        let mut end = self.function.entries_end();
        for (block, &start) in self.function.blocks.iter().enumerate().rev() {
            self.dominance.enter(dominators.subtree(block as Block));
            self.allocate_block(start, end)?;
            if !self.is_continuation(block as Block, start, end, entries[block].count) {
                self.load_assignments(
                    &self.function.params[start.param as usize..end.param as usize],
                );
            }
            if entries[block].cycle_end != 0 {
                self.slots.cycles.add(start.inst, entries[block].cycle_end - 1);
            }
            end = start;
        }
        Ok(())
    }

    #[inline(always)]
    fn allocate_block(&mut self, start: BlockStart, end: BlockStart) -> Result<(), Error> {
        let edges = start.edge..end.edge;
        let summaries = &self.function.summaries[start.inst as usize..end.inst as usize];
        let Some((&terminator, mut body)) = summaries.split_last() else { return Ok(()) };
        (self.inst, self.block_end) = (end.inst - 1, end.inst);
        if self.is_bare(terminator) {
            self.place_uses(terminator.entries(), NO_INDEX, NO_INDEX);
            if start.argument != end.argument {
                self.pass_arguments(edges);
            }
        } else {
            self.exit_through_slots(edges)?;
        }
        while let Some(summary) = self.place_easy(&mut body) {
            self.place_general(summary)?;
        }
        Ok(())
    }

    /// Places instructions from the end of `summaries`, and gives the first one that is not easy.
    #[inline(always)]
    fn place_easy(&mut self, summaries: &mut &[OperandSummary]) -> Option<OperandSummary> {
        loop {
            let &summary = summaries.split_off_last()?;
            self.inst -= 1;
            if !self.is_easy(summary) {
                return Some(summary);
            }
            self.place_plain(summary);
        }
    }

    /// Whether it is plain, with so few operands that any class has room for them all.
    #[inline(always)]
    fn is_easy(&self, summary: OperandSummary) -> bool {
        summary.is_plain() && summary.end - summary.first <= self.regs.easy_operands
    }

    /// Whether a terminator leaves every register as it finds it, so that assignments can pass it.
    #[inline(always)]
    fn is_bare(&self, terminator: OperandSummary) -> bool {
        self.is_easy(terminator) && terminator.defs == 0
    }

    /// Whether the block before is the only way in, and can take over this block's assignments.
    #[inline]
    fn is_continuation(
        &self,
        block: Block,
        start: BlockStart,
        end: BlockStart,
        entries: u32,
    ) -> bool {
        entries == 1
            && start.param == end.param
            && self
                .function
                .edge_targets(self.function.blocks[block as usize - 1].edge..start.edge)
                .any(|target| target == block)
            && self.is_bare(self.function.summaries[start.inst as usize - 1])
    }

    /// Ends every assignment at the top of a block: parameters arrive in their registers, the rest
    /// are loaded.
    #[inline]
    fn load_assignments(&mut self, params: &[VReg]) {
        for &param in params {
            let has_slot = self.settle_slot(param);
            self.arrivals[param.index()] = self.values[param.index()].reg.take();
            if let Some(reg) = self.arrivals[param.index()] {
                self.held.remove(reg);
                if let Some(to) = has_slot {
                    self.edits.push((self.inst, Edit::Store { from: self.regs.physical(reg), to }));
                }
            }
        }
        std::mem::take(&mut self.held).for_each(|reg| self.load(reg, self.inst));
    }
}
