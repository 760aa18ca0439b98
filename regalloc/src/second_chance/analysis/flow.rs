//! Predecessors, loops and estimated frequencies.
//!
//! Frequencies are spread forward from the entry, which has 1, by fixed odds for each kind of edge.

use std::hint::select_unpredictable;

use crate::clobbers::Clobbers;
use crate::error::Error;
use crate::forest::Forest;
use crate::function::{Block, BlockStart, Edge, Function, Inst};
use crate::table::grow;

/// How often a loop is taken to run each time it is entered.
pub(crate) const TRIPS: f32 = 8.0;
/// The odds of an edge into a cold block, against an ordinary edge.
const COLD_ODDS: f32 = 1.0 / 1024.0;
/// The odds of an edge into a block that calls.
const CALL_ODDS: f32 = 0.4;
/// The least share of a loop's entries that an exit to a block that is not cold takes.
const LEAST_EXIT: f32 = 0.5;
/// No block that is not cold is thought rarer than this, against the header of its loop.
const RAREST: f32 = 1.0 / 256.0;
/// Keeps sums of frequencies within the precision of a float.
const FREQUENCY_LIMITS: (f32, f32) = (1e-6, 1e7);

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockFacts {
    /// The first instruction.
    pub(crate) start: Inst,
    /// One past the terminator.
    pub(crate) end: Inst,
    /// The end of the chain of blocks from here on, each entered only from the one before.
    pub(crate) chain_end: Inst,
    pub(crate) frequency: f32,
    first_edge: Edge,
    end_edge: Edge,
    pub(crate) first_param: u32,
    pub(crate) first_argument: u32,
    first_incoming: u32,
    incoming_count: u32,
    last_source: Block,
    has_params: bool,
    /// The odds of an edge into the block.
    odds: f32,
}

impl BlockFacts {
    /// The source of the only edge into a block without parameters: that edge never needs edits.
    #[inline]
    pub(crate) fn sole_source(&self) -> Option<Block> {
        (self.incoming_count == 1 && !self.has_params).then_some(self.last_source)
    }

    /// Whether an edge comes from `block` itself, which these facts are of, or from a later one.
    #[inline]
    pub(crate) fn is_reentered(&self, block: Block) -> bool {
        self.last_source >= block
    }

    #[inline]
    pub(crate) fn edges(&self) -> std::ops::Range<Edge> {
        self.first_edge..self.end_edge
    }
}

/// An edge, seen from its target.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Incoming {
    pub(crate) edge: Edge,
    pub(crate) source: Block,
}

#[derive(Debug, Default)]
pub(crate) struct Flow {
    blocks: Vec<BlockFacts>,
    incoming: Vec<Incoming>,
    edge_frequencies: Vec<f32>,
    /// Each block that is entered from itself or a later one, with the last such source. Descending.
    pub(crate) back_edges: Vec<(Block, Block)>,
    pub(crate) loops: Forest,
}

impl Flow {
    #[inline]
    pub(crate) fn block(&self, block: Block) -> &BlockFacts {
        &self.blocks[block as usize]
    }

    #[inline]
    pub(crate) fn blocks(&self) -> &[BlockFacts] {
        &self.blocks
    }

    /// The edges into a block, in the order of their sources.
    #[inline]
    pub(crate) fn incoming(&self, block: Block) -> &[Incoming] {
        let facts = self.block(block);
        &self.incoming[facts.first_incoming as usize..][..facts.incoming_count as usize]
    }

    #[inline]
    pub(crate) fn edge_frequency(&self, edge: Edge) -> f32 {
        self.edge_frequencies[edge as usize]
    }

    #[inline(never)]
    pub(crate) fn compute(
        &mut self,
        function: &Function,
        clobbers: &Clobbers,
    ) -> Result<(), Error> {
        self.list_blocks(function, clobbers);
        self.link_edges(function)?;
        self.find_chains();
        self.back_edges.sort_unstable_by(|a, b| b.cmp(a));
        self.back_edges.dedup_by_key(|&mut (header, _)| header);
        self.find_loops(function);
        self.estimate_frequencies(function);
        Ok(())
    }

    fn list_blocks(&mut self, function: &Function, clobbers: &Clobbers) {
        let facts = |start: &BlockStart, end: &BlockStart| BlockFacts {
            start: start.inst,
            end: end.inst,
            chain_end: end.inst,
            frequency: 0.0,
            first_edge: start.edge,
            end_edge: end.edge,
            first_param: start.param,
            first_argument: start.argument,
            first_incoming: 0,
            incoming_count: 0,
            last_source: 0,
            has_params: start.param != end.param,
            odds: if start.is_cold { COLD_ODDS } else { 1.0 },
        };
        self.blocks.clear();
        self.blocks.extend(function.blocks.array_windows().map(|[start, end]| facts(start, end)));
        self.blocks.extend(function.blocks.last().map(|last| facts(last, &function.entries_end())));
        for call in clobbers.calls() {
            let odds = &mut self.blocks[call.block as usize].odds;
            *odds = within(*odds, 0.0, CALL_ODDS);
        }
    }

    fn link_edges(&mut self, function: &Function) -> Result<(), Error> {
        for target in function.edge_targets(0..function.edge_count()) {
            self.blocks[target as usize].incoming_count += 1;
        }
        let mut total = 0;
        for facts in &mut self.blocks {
            facts.first_incoming = total;
            total += std::mem::take(&mut facts.incoming_count);
        }
        grow(&mut self.incoming, total as usize, Incoming::default());
        self.back_edges.clear();
        let (blocks, incoming) = (&mut self.blocks[..], &mut self.incoming[..]);
        for source in 0..blocks.len() as Block {
            let facts = &blocks[source as usize];
            if facts.incoming_count == 0 && source != 0 {
                return Err(Error::unreached(source));
            }
            for (edge, target) in (facts.first_edge..).zip(function.edge_targets(facts.edges())) {
                let facts = &mut blocks[target as usize];
                incoming[(facts.first_incoming + facts.incoming_count) as usize] =
                    Incoming { edge, source };
                facts.incoming_count += 1;
                facts.last_source = source;
                if target <= source {
                    self.back_edges.push((target, source));
                }
            }
        }
        Ok(())
    }

    fn find_chains(&mut self) {
        let (mut end, mut is_chained) = (0, false);
        for (block, facts) in (0..self.blocks.len() as Block).zip(&mut self.blocks).rev() {
            end = select_unpredictable(is_chained, end, facts.end);
            facts.chain_end = end;
            is_chained = (facts.incoming_count == 1) & (facts.last_source + 1 == block);
        }
    }

    fn find_loops(&mut self, function: &Function) {
        let mut loops = std::mem::take(&mut self.loops);
        let headers = self.back_edges.iter().map(|&(header, _)| header);
        let sources = |block| self.incoming(block).iter().map(|edge| edge.source);
        loops.compute(function.block_count(), headers, sources, |block| function.is_cold(block));
        self.loops = loops;
    }

    fn estimate_frequencies(&mut self, function: &Function) {
        grow(&mut self.edge_frequencies, function.edge_count() as usize, 0.0);
        self.blocks[0].frequency = 1.0;
        for block in 0..function.block_count() {
            let nesting = *self.loops.of(block);
            let around = self.blocks.get(nesting.enclosing as usize).map_or(1.0, |h| h.frequency);
            let facts = &mut self.blocks[block as usize];
            let least = if facts.odds > COLD_ODDS { around * RAREST } else { 0.0 };
            let frequency = within(facts.frequency, least, around);
            let (frequency, entries) = match nesting.height {
                0 => (frequency, around / TRIPS),
                _ => (frequency * TRIPS, frequency),
            };
            facts.frequency = within(frequency, FREQUENCY_LIMITS.0, FREQUENCY_LIMITS.1);
            self.share_among_edges(function, block, nesting.depth, entries);
        }
    }

    /// Divides a block's frequency. No exit runs more often than its loop has `entries`.
    #[inline]
    fn share_among_edges(&mut self, function: &Function, block: Block, depth: u32, entries: f32) {
        let (blocks, loops) = (&mut self.blocks[..], &self.loops);
        let (frequency, edges) = (blocks[block as usize].frequency, blocks[block as usize].edges());
        let shares = &mut self.edge_frequencies[edges.start as usize..edges.end as usize];
        let mut total = 0.0;
        for (share, target) in shares.iter_mut().zip(function.edge_targets(edges.clone())) {
            *share = blocks[target as usize].odds;
            // For now, the sign marks the exits.
            if depth > 0 && loops.depth_on_arrival(block, target) < depth {
                *share /= -TRIPS;
            }
            total += share.abs();
        }
        for (share, target) in shares.iter_mut().zip(function.edge_targets(edges)) {
            let facts = &mut blocks[target as usize];
            *share *= frequency / total;
            if *share < 0.0 {
                let least = if facts.odds > COLD_ODDS { entries * LEAST_EXIT } else { 0.0 };
                *share = within(-*share, least, entries);
            }
            if target > block {
                facts.frequency += *share;
            }
        }
    }
}

/// `clamp`, without its care for NaN.
#[inline]
fn within(number: f32, least: f32, most: f32) -> f32 {
    let number = if number > least { number } else { least };
    if number < most { number } else { most }
}
