//! Exact liveness for a group of up to 64 values, a bit each, over a window of blocks.

use super::flow::Flow;
use super::lifetimes::Range;
use super::values::Values;
use super::{Position, early};
use crate::function::Block;
use crate::operand::VReg;
use crate::reg_set::set_bits;
use crate::table::{grow, refill};

/// The most values in a group.
pub(super) const GROUP: usize = 64;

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
pub(super) struct Liveness {
    /// The result: the group's ranges, each with its value's bit, in the order in which they end.
    pub(super) found: Vec<(u8, Range)>,
    /// The steps that are left for the function.
    pub(super) budget: usize,
    /// Some value is live outside its window, and so where its definition does not dominate.
    pub(super) has_escaped: bool,
    /// Indexed by block, counting from the first of the group's window. All empty between groups.
    sets: Vec<Sets>,
    /// The number of blocks in the window.
    window: usize,
    /// For each chunk of the window, whether it may have a set that is not empty.
    is_touched: Vec<bool>,
}

impl Liveness {
    /// Finds the ranges of values that are live only within the blocks `first..=last`. Returns
    /// false if the budget runs out or a value escapes.
    #[inline(never)]
    pub(super) fn compute(
        &mut self,
        group: &[VReg],
        (first, last): (Block, Block),
        flow: &Flow,
        values: &Values,
    ) -> bool {
        self.window = (last - first) as usize + 1;
        grow(&mut self.sets, self.window, Sets::default());
        refill(&mut self.is_touched, self.window.div_ceil(CHUNK), false);
        let is_solved = self.solve(group, first, flow, values);
        if is_solved {
            self.find_ranges(group, first, flow, values);
            self.spend(self.found.len() * size_of::<Range>());
        }
        for chunk in touched_chunks(&self.is_touched, self.window) {
            self.sets[chunk].fill(Sets::default());
        }
        is_solved
    }

    fn spend(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps);
        self.budget > 0
    }

    /// Finds the group's live sets, unless the budget runs out.
    fn solve(&mut self, group: &[VReg], first: Block, flow: &Flow, values: &Values) -> bool {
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
        let (mut starts, mut ends, mut cursors) = ([0; GROUP], [0; GROUP], [0; GROUP]);
        for (bit, &value) in group.iter().enumerate() {
            Range { start: starts[bit], end: ends[bit] } = values[value].range;
            cursors[bit] = values[value].first_use;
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
                boundary = early(flow.block(block).end);
                for bit in set_bits(open & !sets.live_out) {
                    let mut end = ends[bit];
                    // It is used again in a later block, so its last use in this one ends a range.
                    if end > boundary {
                        end = starts[bit] + 1;
                        while let Some(usage) = values.uses.get(cursors[bit] as usize)
                            && usage.block <= block
                        {
                            (end, cursors[bit]) = (end.max(usage.end), usage.next);
                        }
                    }
                    self.found.push((bit as u8, Range { start: starts[bit], end }));
                }
                open &= sets.live_out;
            }
        }
        close(&mut self.found, open, &starts, flow, next);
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
    starts: &[Position; GROUP],
    flow: &Flow,
    next: Block,
) {
    for bit in set_bits(open) {
        found.push((bit as u8, Range { start: starts[bit], end: early(flow.block(next - 1).end) }));
    }
}
