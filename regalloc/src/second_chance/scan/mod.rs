//! Second-chance bin packing: one forward walk that gives every operand its place.
//!
//! At any moment a live value is in one or more registers, in its slot, or both. Evicting it splits
//! its lifetime; its next use brings it back into any register, where it stays. A value that is
//! already stored on the path taken is evicted for free. Each block starts from its real
//! predecessors, and whatever differs along an edge is left to
//! [`resolve`](crate::second_chance::resolve).

mod call;
mod choose;
mod defs;
mod fixed;
mod instruction;
mod loops;
mod merge;
mod plain;
mod state;
mod uses;

use std::ops::Range;

use crate::allocation::{Allocation, Location};
use crate::error::Error;
use crate::function::{Block, Function, Inst};
use crate::operand::VReg;
use crate::reg_set::{AllocReg, Mask, RegSet};
use crate::reg_tables::RegTables;
use crate::registers::Class;
use crate::second_chance::analysis::flow::BlockFacts;
use crate::second_chance::analysis::{Facts, Position, early, lifetimes};
use crate::second_chance::output::ScanOutput;
use crate::second_chance::snapshot::Holders;
use instruction::Operands;
use state::Tracked;

/// The scan's buffers, kept from one function to the next.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) output: ScanOutput,
    tracked: Vec<Tracked>,
    merge: merge::MergeState,
    nest: loops::Nest,
    pending: Vec<fixed::Pending>,
}

/// The registers that the instruction in hand has reserved.
#[derive(Clone, Copy, Debug, Default)]
struct Locks {
    /// In use at its early position.
    early: RegSet,
    /// In use at its late position.
    late: RegSet,
    /// Every register that overlaps a clobber, a fixed definition or a reused input.
    destroyed: RegSet,
    has_destroyed: bool,
    are_uses_placed: bool,
    /// The search has fixed every operand that needs a register.
    is_searched: bool,
}

impl Locks {
    #[inline]
    fn clobber(&mut self, regs: RegSet) {
        (self.destroyed, self.has_destroyed) = (self.destroyed.union(regs), true);
    }
}

pub(crate) struct Scan<'a> {
    function: &'a Function,
    regs: &'a RegTables,
    facts: &'a Facts,
    /// Those of all the lifetimes.
    ranges: &'a [lifetimes::Range],
    output: &'a mut ScanOutput,
    tracked: &'a mut [Tracked],
    merge: &'a mut merge::MergeState,
    nest: &'a mut loops::Nest,
    pending: &'a mut Vec<fixed::Pending>,
    locations: &'a mut [Location],

    held: RegSet,
    /// The registers of `held` whose value is in its slot too, or is a constant. The other bits are
    /// stale.
    stored: RegSet,
    written: RegSet,
    /// The value in each register of `held`.
    holders: Holders,
    /// Some value may be in several registers.
    has_copies: bool,
    locks: Locks,
    /// The number of clobbers that lie behind.
    clobbers_passed: usize,
    block: Block,
    frequency: f32,
    inst: Inst,
    /// A lifetime that ends here or earlier does not outlast the instruction.
    inst_end: Position,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(
        function: &'a Function,
        regs: &'a RegTables,
        facts: &'a Facts,
        workspace: &'a mut Workspace,
        out: &'a mut Allocation,
    ) -> Self {
        let Workspace { output, tracked, merge, nest, pending } = workspace;
        output.reset(function);
        output.snapshots.reset(function, regs);
        nest.reset();
        tracked.clear();
        let values = facts.values.list.iter().zip(&facts.bundles.leaders);
        let ranges = facts.lifetimes.ranges.as_slice();
        tracked.extend(values.map(|(value, &leader)| Tracked::new(value, leader, ranges)));
        Self {
            function,
            regs,
            facts,
            ranges,
            output,
            tracked,
            merge,
            nest,
            pending,
            locations: &mut out.locations,
            held: RegSet::default(),
            stored: RegSet::default(),
            written: RegSet::default(),
            holders: [[VReg::NONE; _]; _],
            has_copies: false,
            locks: Locks::default(),
            clobbers_passed: 0,
            block: 0,
            frequency: 1.0,
            inst: 0,
            inst_end: 0,
        }
    }

    #[inline(never)]
    pub(crate) fn run(&mut self) -> Result<(), Error> {
        let blocks = self.facts.flow.blocks();
        for (block, facts) in (0..).zip(blocks) {
            (self.block, self.frequency, self.inst) = (block, facts.frequency, facts.start);
            self.enter_block(facts);
            self.allocate_block(facts)?;
            self.leave_block(facts, blocks.get(block as usize + 1));
        }
        self.output.written = self.written;
        Ok(())
    }

    #[inline(always)]
    fn allocate_block(&mut self, facts: &BlockFacts) -> Result<(), Error> {
        let (operands, summaries) =
            (self.function.operands.as_slice(), self.function.summaries.as_slice());
        for (inst, &summary) in
            (facts.start..).zip(&summaries[facts.start as usize..facts.end as usize])
        {
            if summary.entries().is_empty() && summary.is_plain() {
                continue;
            }
            let (list, first) = (&operands[summary.entries()], summary.first as usize);
            // A value that leaves the block ends where a terminator's late use would.
            (self.inst, self.inst_end) = (inst, (early(inst) + 2).min(early(facts.end) - 1));
            if !summary.is_plain() || !self.try_plain(list, first, summary) {
                self.allocate_instruction(Operands { list, first }, summary)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn enter_block(&mut self, facts: &BlockFacts) {
        self.leave_loops();
        if let Some(source) = facts.sole_source() {
            self.inherit(source);
        } else if self.block != 0 {
            self.enter_merge(facts);
        }
    }

    #[inline]
    fn leave_block(&mut self, facts: &BlockFacts, next: Option<&BlockFacts>) {
        let falls_through = next.and_then(BlockFacts::sole_source) == Some(self.block);
        if facts.edges().len() <= usize::from(falls_through) {
            return;
        }
        if std::mem::take(&mut self.has_copies) {
            self.drop_copies();
        }
        let end = next.map_or(self.function.argument_count(), |next| next.first_argument as usize);
        if end > facts.first_argument as usize {
            self.locate_arguments(facts.first_argument as usize..end);
        }
        let snapshots = &mut self.output.snapshots;
        snapshots.exits[self.block as usize] =
            snapshots.take(&self.holders, &self.held, &self.stored);
    }

    /// Notes where the block's edges find their arguments.
    #[inline]
    fn locate_arguments(&mut self, entries: Range<usize>) {
        let (tracked, leaders) = (&*self.tracked, self.facts.bundles.leaders.as_slice());
        let copies = &self.facts.values.affinities[entries.clone()];
        for (copy, place) in copies.iter().zip(&mut self.output.arguments[entries]) {
            let argument = &tracked[copy.from.index()];
            argument.locate(&self.stored, place);
            place.shares_slot = argument.leader == leaders[copy.to.index()];
        }
    }

    /// The registers of a class that the instruction leaves alone at its late position.
    #[inline]
    fn unlocked_late(&self, class: Class) -> Mask {
        self.regs.outside(&self.locks.late, class) & !self.locks.destroyed[class]
    }

    #[inline]
    fn now(&self) -> Position {
        early(self.inst)
    }

    #[inline]
    fn class(&self, value: VReg) -> Class {
        self.tracked[value.index()].class
    }

    #[inline]
    fn holder(&self, reg: AllocReg) -> VReg {
        self.holders.as_flattened()[reg.index()]
    }
}
