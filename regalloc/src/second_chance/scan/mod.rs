//! Second-chance bin packing: one forward walk that gives every operand its place.
//!
//! At any moment a live value is in one or more bins, in its slot, or both. Evicting it splits its
//! lifetime; its next use brings it back into any bin, where it stays. A value that is already
//! stored on the path taken is evicted for free. Each block starts from its real predecessors, and
//! whatever differs along an edge is left to [`resolve`](crate::second_chance::resolve).

mod call;
mod choose;
mod fixed;
mod instruction;
mod loops;
mod merge;
mod plain;
mod state;

use crate::bins::{Bin, BinSet, Bins, Mask};
use crate::second_chance::analysis::flow::BlockFacts;
use crate::second_chance::analysis::{Facts, Position, early};
use crate::second_chance::draft::Draft;
use crate::second_chance::snapshot::Holders;
use crate::{Allocation, Block, Class, Error, Function, Inst, Location, VReg};
use instruction::Operands;
use state::Tracked;

/// The scan's buffers, kept from one function to the next.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) draft: Draft,
    tracked: Vec<Tracked>,
    holders: Option<Holders>,
    ballot: merge::Ballot,
    nest: loops::Nest,
    pending: Vec<fixed::Pending>,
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
    draft: &'a mut Draft,
    tracked: &'a mut [Tracked],
    ballot: &'a mut merge::Ballot,
    nest: &'a mut loops::Nest,

    pending: &'a mut Vec<fixed::Pending>,
    locations: &'a mut [Location],

    held: BinSet,
    /// The bins of `held` whose value is in its slot too, or is a constant. The other bits are stale.
    stored: BinSet,
    written: BinSet,
    /// The value in each bin of `held`.
    holders: &'a mut Holders,
    /// Some value may be in several bins.
    has_copies: bool,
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
        workspace: &'a mut Workspace,
        out: &'a mut Allocation,
    ) -> Self {
        let Workspace { draft, tracked, holders, ballot, nest, pending } = workspace;
        draft.reset(function);
        draft.snapshots.reset(function, bins);
        nest.reset();
        tracked.clear();
        tracked.extend(facts.values.list.iter().map(Tracked::new));
        Self {
            function,
            bins,
            facts,
            draft,
            tracked,
            ballot,
            nest,
            pending,
            locations: &mut out.locations,
            held: BinSet::default(),
            stored: BinSet::default(),
            written: BinSet::default(),
            holders: holders.get_or_insert([[VReg::NONE; _]; _]),
            has_copies: false,
            locks: Locks::default(),
            clobbers_passed: 0,
            block: 0,
            frequency: 1.0,
            inst: 0,
            horizon: 0,
        }
    }

    #[inline(never)]
    pub(crate) fn run(&mut self) -> Result<(), Error> {
        for block in 0..self.function.block_count() {
            let facts = self.facts.flow.block(block);
            (self.block, self.frequency, self.inst) = (block, facts.frequency, facts.start);
            self.enter_block();
            self.allocate_block(facts)?;
            self.leave_block(facts);
        }
        self.draft.written = self.written;
        Ok(())
    }

    #[inline(always)]
    fn allocate_block(&mut self, facts: &BlockFacts) -> Result<(), Error> {
        let (operands, shapes) =
            (self.function.operands.as_slice(), self.function.shapes.as_slice());
        for (inst, &shape) in (facts.start..).zip(&shapes[facts.start as usize..facts.end as usize])
        {
            let (list, first) = (&operands[shape.rows()], shape.first as usize);
            // A value that leaves the block ends where a terminator's late use would.
            (self.inst, self.horizon) = (inst, (early(inst) + 2).min(early(facts.end) - 1));
            if !shape.is_plain() || !list.is_empty() && !self.try_plain(list, first) {
                self.allocate_instruction(Operands { list, first }, shape)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn enter_block(&mut self) {
        self.leave_loops();
        if let Some(source) = self.facts.flow.block(self.block).sole_source() {
            self.inherit(source);
        } else if self.block != 0 {
            self.enter_merge();
            self.draft.merges.push(self.block);
            self.draft.snapshots.entries[self.block as usize] = self.take_snapshot();
        }
    }

    #[inline]
    fn leave_block(&mut self, facts: &BlockFacts) {
        let next = self.facts.flow.blocks().get(self.block as usize + 1);
        let falls_through = next.and_then(BlockFacts::sole_source) == Some(self.block);
        if facts.edges().len() > usize::from(falls_through) {
            if std::mem::take(&mut self.has_copies) {
                self.drop_copies();
            }
            self.draft.snapshots.exits[self.block as usize] = self.take_snapshot();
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
        self.holders.as_flattened()[bin.index()]
    }
}
