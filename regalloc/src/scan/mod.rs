//! Second-chance bin packing: one forward walk that gives every operand its place.
//!
//! At any moment a live value is in one or more bins, in its slot, or both. Evicting it splits its
//! lifetime; its next use brings it back into any bin, where it stays. A value that is already
//! stored on the path taken is evicted for free. Each block starts from its real predecessors, and
//! whatever differs along an edge is left to [`resolve`](crate::resolve).

mod choose;
mod fixed;
mod instruction;
mod loops;
mod merge;
mod search;
mod state;

use crate::analysis::flow::Incoming;
use crate::analysis::{Facts, Position, early};
use crate::bins::{Bin, BinSet, Bins, Mask};
use crate::draft::Draft;
use crate::{Allocation, Block, Class, Error, Function, Inst, Location, Options, VReg};
use state::Tracked;

/// The scan's buffers, kept from one function to the next.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) draft: Draft,
    tracked: Vec<Tracked>,
    ballot: merge::Ballot,
    nest: loops::Nest,
}

/// The bins that the instruction in hand has claimed.
#[derive(Clone, Copy, Debug, Default)]
struct Locks {
    /// In use at its early moment.
    early: BinSet,
    /// In use at its late moment.
    late: BinSet,
    /// Every bin that overlaps a clobber, a fixed definition or a reused input.
    destroyed: BinSet,
    has_destroyed: bool,
    are_uses_placed: bool,
    /// The search has fixed every operand that needs a bin.
    is_searched: bool,
}

impl Locks {
    #[inline]
    fn clobber(&mut self, bins: BinSet) {
        (self.destroyed, self.has_destroyed) = (self.destroyed.union(bins), true);
    }
}

pub(crate) struct Scan<'a> {
    function: &'a Function,
    bins: &'a Bins,
    facts: &'a Facts,
    optimise: bool,
    draft: &'a mut Draft,
    tracked: &'a mut [Tracked],
    ballot: &'a mut merge::Ballot,
    nest: &'a mut loops::Nest,
    locations: &'a mut [Location],

    held: BinSet,
    /// The value in each bin of `held`.
    holders: [VReg; 256],
    locks: Locks,
    /// The number of clobbers that lie behind.
    clobbers_passed: usize,
    block: Block,
    frequency: f32,
    inst: Inst,
    /// A lifetime that ends here or earlier does not outlast the instruction.
    horizon: Position,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(
        function: &'a Function,
        bins: &'a Bins,
        facts: &'a Facts,
        options: &Options,
        workspace: &'a mut Workspace,
        out: &'a mut Allocation,
    ) -> Self {
        let Workspace { draft, tracked, ballot, nest } = workspace;
        draft.reset(function);
        ballot.reset(function);
        nest.reset();
        tracked.clear();
        tracked.extend(facts.values.list.iter().map(|value| Tracked::new(value, &facts.homes)));
        // Every location is overwritten, so the old ones need no clearing.
        out.locations.resize(function.operand_count(), Location::Slot(0));
        Self {
            function,
            bins,
            facts,
            optimise: options.optimise,
            draft,
            tracked,
            ballot,
            nest,
            locations: &mut out.locations,
            held: BinSet::default(),
            holders: [VReg::NONE; 256],
            locks: Locks::default(),
            clobbers_passed: 0,
            block: 0,
            frequency: 1.0,
            inst: 0,
            horizon: 0,
        }
    }

    pub(crate) fn run(&mut self) -> Result<(), Error> {
        for block in 0..self.function.block_count() {
            let facts = self.facts.flow.block(block);
            (self.block, self.frequency, self.inst) = (block, facts.frequency, facts.start);
            self.locks = Locks::default();
            self.leave_loops();
            self.enter_block();
            for inst in facts.start..facts.end {
                // A value that leaves the block ends where a terminator's late use would.
                let is_terminator = inst + 1 == facts.end;
                (self.inst, self.horizon) = (inst, early(inst + 1) - u32::from(is_terminator));
                self.allocate_instruction()?;
            }
            self.leave_block();
        }
        Ok(())
    }

    /// The only edge into a block that has no parameters: it never needs edits.
    fn plain_entry(&self, block: Block) -> Option<Incoming> {
        match self.facts.flow.incoming(block) {
            &[only] if self.function.params(block).is_empty() => Some(only),
            _ => None,
        }
    }

    fn enter_block(&mut self) {
        if let Some(only) = self.plain_entry(self.block) {
            self.inherit(only.source);
        } else if self.block != 0 {
            self.enter_merge();
            self.draft.merges.push(self.block);
            self.draft.entries[self.block as usize] = self.record_residents();
        }
    }

    fn leave_block(&mut self) {
        let is_read_later = self.function.edges(self.block).any(|edge| {
            let target = self.function.edge_target(edge);
            target != self.block + 1 || self.plain_entry(target).is_none()
        });
        if is_read_later {
            self.draft.exits[self.block as usize] = self.record_residents();
        }
    }

    /// The bins of a class that the instruction leaves alone at its late moment.
    #[inline]
    fn unlocked_late(&self, class: Class) -> Mask {
        self.outside(&self.locks.late, class) & !self.locks.destroyed[class]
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
    fn holder(&self, bin: Bin) -> VReg {
        self.holders[bin.index()]
    }
}
