//! Each value's lifetime, as sorted ranges with holes between them.
//!
//! A value that stays in its block has one range and costs nothing here. The others are solved 64
//! at a time, a bit each, over only the blocks where one of them could be live. Once the budget is
//! spent, a lifetime is one range from the definition to the end of the last loop that could need
//! it: too long, and still right.

use super::flow::Flow;
use super::values::{Value, Values};
use super::{Position, early};
use crate::error::Error;
use crate::function::{Block, Function};
use crate::operand::VReg;
use crate::reg_tables::set_bits;
use crate::table::{grow, refill};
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

/// One block's sets, for the group of values in hand.
#[derive(Clone, Copy, Debug, Default)]
struct Sets {
    defined: u64,
    used: u64,
    live_in: u64,
    live_out: u64,
}

/// A group's window is cut into chunks of this many blocks, and those with empty sets are skipped.
/// So a value costs little for the blocks that merely lie between its own.
const CHUNK: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Lifetimes {
    /// Those of the global values. [`NEVER`] stands first, and after each value's.
    pub(crate) ranges: Vec<Range>,
    /// Indexed by block, counting from the first of the group's window. All empty between groups.
    sets: Vec<Sets>,
    /// The number of blocks in the window.
    window: usize,
    /// For each chunk of the window, whether it may have a set that is not empty.
    is_touched: Vec<bool>,
    /// Disjoint stretches of blocks that a jump backward can repeat, in descending order.
    cycles: Vec<(Block, Block)>,
    /// The group's ranges, each with its value's bit, in the order in which they end.
    found: Vec<(u8, Range)>,
    order: Vec<u64>,
    budget: usize,
    /// Some value is live outside its window, and so where its definition does not dominate.
    has_escaped: bool,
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
        (self.budget, self.has_escaped) = (function.inst_count() as usize * effort as usize, false);
        self.find_all(function, flow, values);
        // Only exact lifetimes show that every use has a definition.
        if self.has_escaped || self.budget == 0 {
            check_ssa(function)?;
        }
        Ok(())
    }

    fn find_all(&mut self, function: &Function, flow: &Flow, values: &mut Values) {
        refill(&mut self.ranges, 1, NEVER);
        self.cycles.clear();

        let mut globals = std::mem::take(&mut values.globals);
        // One group can have the whole function for its window, and needs no conservative lifetimes.
        if globals.is_empty()
            || globals.len() <= 64
                && self.find_exactly(&globals, 0, function.block_count() - 1, flow, values)
        {
            values.globals = globals;
            return;
        }
        self.order.clear();
        self.order.extend(
            globals.iter().map(|&value| u64::from(values[value].block) << 32 | u64::from(value.0)),
        );
        self.order.sort_unstable();
        globals.iter_mut().zip(&self.order).for_each(|(value, &key)| *value = VReg(key as u32));
        let mut back_edges = flow.back_edges.as_slice();
        for group in globals.rchunks(64) {
            let (mut first, mut last) = (Block::MAX, 0);
            for &value in group.iter().rev() {
                let reach = self.stretch(value, flow, values, &mut back_edges);
                (first, last) = (first.min(values[value].block), last.max(reach));
            }
            self.find_exactly(group, first, last, flow, values);
        }
        values.globals = globals;
    }

    /// Returns false, and changes no lifetime, if the budget runs out or a value escapes.
    fn find_exactly(
        &mut self,
        group: &[VReg],
        first: Block,
        last: Block,
        flow: &Flow,
        values: &mut Values,
    ) -> bool {
        let is_solved = self.solve(group, first, last, flow, values);
        if is_solved {
            self.find_ranges(group, first, flow, values);
            self.keep_ranges(group, values);
        }
        for chunk in touched_chunks(&self.is_touched, self.window) {
            self.sets[chunk].fill(Sets::default());
        }
        self.is_touched.clear();
        is_solved
    }

    /// Gives a value its conservative lifetime, and returns the last block of that. Values must
    /// come in descending order of definition, so that only loops that start later are known.
    fn stretch(
        &mut self,
        value: VReg,
        flow: &Flow,
        values: &mut Values,
        back_edges: &mut &[(Block, Block)],
    ) -> Block {
        while let Some((&(header, latch), earlier)) = back_edges.split_first()
            && header > values[value].block
        {
            let mut last = latch;
            while let Some((_, inner_last)) = self.cycles.pop_if(|inner| inner.0 <= last) {
                last = last.max(inner_last);
            }
            self.cycles.push((header, last));
            *back_edges = earlier;
        }
        let used_in =
            flow.blocks().partition_point(|block| early(block.end) < values[value].range.end)
                as Block;
        match self.cycles.get(self.cycles.partition_point(|cycle| cycle.0 > used_in)) {
            Some(&(_, last)) if last >= used_in => {
                values[value].range.end = early(flow.block(last).end);
                last
            }
            _ => used_in,
        }
    }

    fn spend(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps);
        self.budget > 0
    }

    /// Finds the group's live sets for the blocks `first..=last`, unless the budget runs out.
    fn solve(
        &mut self,
        group: &[VReg],
        first: Block,
        last: Block,
        flow: &Flow,
        values: &Values,
    ) -> bool {
        if self.budget == 0 {
            return false;
        }
        self.window = (last - first) as usize + 1;
        grow(&mut self.sets, self.window, Sets::default());
        refill(&mut self.is_touched, self.window.div_ceil(CHUNK), false);
        for (bit, &value) in group.iter().enumerate() {
            self.touch(values[value].block - first).defined |= 1 << bit;
            for usage in values.uses_from(values[value].first_use) {
                self.touch(usage.block - first).used |= 1 << bit;
            }
        }
        let mut pending = (0, self.window);
        while pending.0 < pending.1 {
            let (steps, again) = self.iterate(pending, first, flow);
            if !self.spend(steps) {
                return false;
            }
            pending = again;
        }
        self.has_escaped |= self.sets[0].live_in != 0;
        !self.has_escaped
    }

    #[inline]
    fn touch(&mut self, index: u32) -> &mut Sets {
        self.is_touched[index as usize / CHUNK] = true;
        &mut self.sets[index as usize]
    }

    /// Pushes liveness backward through a stretch of the window, and as far below it as it goes.
    /// Returns the steps taken and the stretch that jumps backward have changed.
    fn iterate(
        &mut self,
        stretch: (usize, usize),
        first: Block,
        flow: &Flow,
    ) -> (usize, (usize, usize)) {
        let (mut lowest, mut index) = stretch;
        let (mut steps, mut again) = (0, (usize::MAX, 0));
        let (window, is_touched) = (&mut self.sets[..self.window], self.is_touched.as_mut_slice());
        while index > lowest {
            index -= 1;
            steps += 1;
            let sets = &mut window[index];
            let live_in = (sets.live_out | sets.used) & !sets.defined;
            if live_in == sets.live_in {
                if !is_touched[index / CHUNK] {
                    index -= index % CHUNK;
                }
                continue;
            }
            sets.live_in = live_in;
            for edge in flow.incoming(first + index as Block) {
                let source = edge.source.wrapping_sub(first) as usize;
                let Some(sets) = window.get_mut(source) else {
                    self.has_escaped = true;
                    continue;
                };
                is_touched[source / CHUNK] = true;
                if source < index {
                    lowest = lowest.min(source);
                } else if live_in & !sets.live_out != 0 {
                    again = (again.0.min(source), again.1.max(source + 1));
                }
                sets.live_out |= live_in;
                steps += 1;
            }
        }
        (steps, again)
    }

    fn find_ranges(&mut self, group: &[VReg], first: Block, flow: &Flow, values: &Values) {
        let (mut starts, mut cursors) = ([0; 64], [0; 64]);
        for (bit, &value) in group.iter().enumerate() {
            (starts[bit], cursors[bit]) = (values[value].range.start, values[value].first_use);
        }
        self.found.clear();
        let (mut open, mut next) = (0, first);
        for chunk in touched_chunks(&self.is_touched, self.window) {
            let start = first + chunk.start as Block;
            if start != next {
                close(&mut self.found, std::mem::take(&mut open), &starts, flow, next);
            }
            next = first + chunk.end as Block;
            let mut boundary = early(flow.block(start).start);
            for (block, sets) in (start..).zip(&self.sets[chunk]) {
                for bit in set_bits(open & !sets.live_in) {
                    self.found.push((bit as u8, Range { start: starts[bit], end: boundary }));
                }
                for bit in set_bits(sets.live_in & !open) {
                    starts[bit] = boundary;
                }
                open = sets.live_in | sets.defined;
                for bit in set_bits(open & !sets.live_out) {
                    let mut end = starts[bit] + 1;
                    while let Some(usage) = values.uses.get(cursors[bit] as usize)
                        && usage.block <= block
                    {
                        (end, cursors[bit]) = (end.max(usage.end), usage.next);
                    }
                    self.found.push((bit as u8, Range { start: starts[bit], end }));
                }
                open &= sets.live_out;
                boundary = early(flow.block(block).end);
            }
        }
        close(&mut self.found, open, &starts, flow, next);
    }

    /// Sorts the ranges found by value.
    fn keep_ranges(&mut self, group: &[VReg], values: &mut Values) {
        self.spend(self.found.len() * size_of::<Range>());
        let mut next = [0; 64];
        for &(bit, _) in &self.found {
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
        for &(bit, range) in &self.found {
            self.ranges[next[usize::from(bit)] as usize] = range;
            next[usize::from(bit)] += 1;
        }
        for &value in group {
            values[value].range = self.ranges[values[value].entries.0 as usize];
        }
    }
}

/// The indices of each chunk that is touched, in ascending order.
fn touched_chunks(
    is_touched: &[bool],
    window: usize,
) -> impl Iterator<Item = std::ops::Range<usize>> {
    let starts = (0..).step_by(CHUNK).zip(is_touched).filter(|&(_, &is_touched)| is_touched);
    starts.map(move |(start, _)| start..window.min(start + CHUNK))
}

/// Ends the `open` ranges where the block before `next` ends.
fn close(
    found: &mut Vec<(u8, Range)>,
    open: u64,
    starts: &[Position; 64],
    flow: &Flow,
    next: Block,
) {
    for bit in set_bits(open) {
        found.push((bit as u8, Range { start: starts[bit], end: early(flow.block(next - 1).end) }));
    }
}
