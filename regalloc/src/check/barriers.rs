//! Whether control can get from a later block back to an earlier one, judged by the layout alone.

use crate::function::Block;

/// A cut is a place in the layout, just before or just after a block's start. A path that goes from
/// after a cut to before it takes a back edge across the cut.
pub(super) struct Barriers {
    /// For each block: the last target among the back edges across the cut after its start, or 0.
    after_start: Vec<Block>,
    /// A segment tree of minima, whose leaves say the same of the cut before each block.
    before_start: Vec<Block>,
}

impl Barriers {
    /// Each back edge is given as its source and target, in ascending order of the sources.
    pub(super) fn new(block_count: usize, back_edges: &[(Block, Block)]) -> Self {
        let mut last_sources = vec![None; block_count];
        back_edges.iter().for_each(|&(from, to)| last_sources[to as usize] = Some(from));
        let (mut after_start, mut before_start) = (Vec::new(), vec![0; block_count]);
        let mut open: Vec<(Block, Block)> = Vec::new();
        for (block, last_source) in (0..).zip(last_sources) {
            while open.pop_if(|&mut (source, _)| source < block).is_some() {}
            before_start.push(open.last().map_or(0, |&(_, target)| target));
            open.extend(last_source.map(|source| (source, block)));
            after_start.push(open.last().map_or(0, |&(_, target)| target));
        }
        for node in (1..block_count).rev() {
            before_start[node] = before_start[2 * node].min(before_start[2 * node + 1]);
        }
        Self { after_start, before_start }
    }

    /// Every path to the start of `block` from within `later`, or from any block after that, passes
    /// the block returned or an earlier one.
    pub(super) fn barrier(&self, block: Block, later: Block) -> Block {
        let leaves = self.after_start.len();
        let (mut low, mut high) = (leaves + block as usize + 1, leaves + later as usize + 1);
        let mut least = self.after_start[block as usize];
        while low < high && least != 0 {
            if low % 2 == 1 {
                least = least.min(self.before_start[low]);
            }
            if high % 2 == 1 {
                least = least.min(self.before_start[high - 1]);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
        least
    }
}
