//! Each value's lifetime, as sorted ranges with holes between them.
//!
//! A value that stays in its block, or in a chain of blocks, has one range and costs nothing here.
//! The others are [solved](super::liveness) in groups, over only the blocks where one of the group
//! could be live. Once the budget is spent, a lifetime is one range from the definition to the end
//! of the last loop that could need it: too long, and still right.

use super::flow::Flow;
use super::liveness::{GROUP, Liveness};
use super::values::{Value, Values};
use super::{Position, early};
use crate::cycles::Cycles;
use crate::error::Error;
use crate::function::{Block, Function};
use crate::operand::VReg;
use crate::table::refill;
use crate::validate::check_ssa;

/// The positions from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Range {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

impl Range {
    /// The instructions before which the range is live.
    #[inline]
    pub(crate) fn insts(self) -> std::ops::Range<usize> {
        (self.start as usize + 1) >> 1..(self.end as usize + 1) >> 1
    }
}

/// Ends every search for a later range.
const NEVER: Range = Range { start: Position::MAX, end: Position::MAX };

#[derive(Debug, Default)]
pub(crate) struct Lifetimes {
    /// Those that were solved for. [`NEVER`] stands twice at the start, and once after each value's.
    pub(crate) ranges: Vec<Range>,
    liveness: Liveness,
    cycles: Cycles,
    /// How many of the function's back edges `cycles` takes in.
    back_edges_passed: usize,
    /// The far-reaching values. They are in the order of their blocks, unless one group does.
    order: Vec<VReg>,
    /// By block, for sorting.
    places: Vec<u32>,
}

impl Lifetimes {
    #[inline]
    pub(crate) fn of<'a>(&'a self, value: &'a Value) -> &'a [Range] {
        match value.entries {
            (_, 0) => std::slice::from_ref(&value.range),
            (first, end) => &self.ranges[first as usize..end as usize],
        }
    }

    #[inline]
    pub(crate) fn is_live(&self, value: &Value, position: Position) -> bool {
        let ranges = self.of(value);
        let range = ranges.get(ranges.partition_point(|range| range.end <= position));
        range.is_some_and(|range| range.start <= position)
    }

    /// Spends at most about `effort` steps per instruction on exact lifetimes. Fails if a value is
    /// live at the entry.
    #[inline(never)]
    pub(crate) fn compute(
        &mut self,
        function: &Function,
        flow: &Flow,
        values: &mut Values,
        effort: u32,
    ) -> Result<(), Error> {
        self.liveness.budget = function.inst_count() as usize * effort as usize;
        (self.liveness.has_escaped, self.back_edges_passed) = (false, 0);
        refill(&mut self.ranges, 2, NEVER);
        self.cycles.clear();
        self.sort_by_block(flow, values);
        let order = std::mem::take(&mut self.order);
        for group in order.rchunks(GROUP) {
            if !self.find_exactly(group, flow, values) {
                for &value in group.iter().rev() {
                    let Value { block, range, .. } = &mut values[value];
                    range.end = self.reach(*block, range.end, flow).1;
                }
            }
        }
        self.order = order;
        // Only exact lifetimes show that every use has a definition.
        if self.liveness.has_escaped || self.liveness.budget == 0 {
            check_ssa(function)?;
        }
        Ok(())
    }

    /// A counting sort, which brings together the values whose windows are alike.
    fn sort_by_block(&mut self, flow: &Flow, values: &Values) {
        self.order.clear();
        self.order.extend_from_slice(&values.far_reaching);
        if self.order.len() <= GROUP && self.liveness.budget > 0 {
            return;
        }
        refill(&mut self.places, flow.blocks().len(), 0);
        let (places, order) = (self.places.as_mut_slice(), self.order.as_mut_slice());
        order.iter().for_each(|&value| places[values[value].block as usize] += 1);
        places.iter_mut().fold(0, |total, place| total + std::mem::replace(place, total));
        for &value in values.far_reaching.iter() {
            let place = &mut places[values[value].block as usize];
            order[*place as usize] = value;
            *place += 1;
        }
    }

    /// Returns false, and changes no lifetime, if the budget runs out or a value escapes.
    fn find_exactly(&mut self, group: &[VReg], flow: &Flow, values: &mut Values) -> bool {
        if self.liveness.budget == 0 {
            return false;
        }
        let (mut first, mut end) = (Block::MAX, 0);
        for &value in group {
            (first, end) = (first.min(values[value].block), end.max(values[value].range.end));
        }
        let window = (first, self.reach(first, end, flow).0);
        let is_solved = self.liveness.compute(group, window, flow, values);
        if is_solved {
            self.keep_ranges(group, values);
        }
        is_solved
    }

    /// The last block and position at which a value could be live, if it is defined in `block` and
    /// its last use ends at `end`. The loops that count are those that start after any block that
    /// was asked about, so the answers are best if the blocks descend.
    fn reach(&mut self, block: Block, end: Position, flow: &Flow) -> (Block, Position) {
        while let Some(&(header, latch)) = flow.back_edges.get(self.back_edges_passed)
            && header > block
        {
            self.cycles.add(header, latch);
            self.back_edges_passed += 1;
        }
        let used_in = flow.blocks().partition_point(|block| early(block.end) < end) as Block;
        let last = self.cycles.last_around(used_in);
        last.map_or((used_in, end), |last| (last, early(flow.block(last).end)))
    }

    /// Sorts the ranges found by value.
    fn keep_ranges(&mut self, group: &[VReg], values: &mut Values) {
        let mut next = [0; GROUP];
        for &(bit, _) in &self.liveness.found {
            next[usize::from(bit)] += 1;
        }
        let mut end = self.ranges.len() as u32;
        for (next, &value) in next.iter_mut().zip(group) {
            let first = end;
            end += std::mem::replace(next, first);
            values[value].entries = (first, end);
            end += 1;
        }
        self.ranges.resize(end as usize, NEVER);
        for &(bit, range) in &self.liveness.found {
            self.ranges[next[usize::from(bit)] as usize] = range;
            next[usize::from(bit)] += 1;
        }
        for &value in group {
            values[value].range = self.ranges[values[value].entries.0 as usize];
        }
    }
}
