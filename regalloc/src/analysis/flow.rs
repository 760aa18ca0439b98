//! Predecessors, loops and estimated frequencies.
//!
//! Frequencies are spread forward from the entry, which has 1, by fixed odds for each kind of edge.

use super::clobbers::Clobbers;
use super::forest::Forest;
use super::refill;
use crate::{Block, Edge, Error, Function, Inst};

/// How often a loop is taken to run each time it is entered.
const TRIPS: f32 = 8.0;
/// The odds of an edge into a cold block, against an ordinary edge.
const COLD_ODDS: f32 = 1.0 / 1024.0;
/// The odds of an edge into a block that calls.
const CALL_ODDS: f32 = 0.4;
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
    pub(crate) frequency: f32,
    first_incoming: u32,
    incoming_count: u32,
    /// The odds of an edge into the block.
    odds: f32,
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
    pub(crate) retreats: Vec<(Block, Block)>,
    pub(crate) loops: Forest,
}

impl Flow {
    #[inline]
    pub(crate) fn block(&self, block: Block) -> &BlockFacts {
        &self.blocks[block as usize]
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

    pub(crate) fn compute(&mut self, function: &Function, calls: &Clobbers) -> Result<(), Error> {
        self.list_blocks(function, calls);
        self.link_edges(function)?;
        self.find_loops(function);
        self.estimate_frequencies(function);
        Ok(())
    }

    fn list_blocks(&mut self, function: &Function, clobbers: &Clobbers) {
        let mut calls = clobbers.calls().peekable();
        self.blocks.clear();
        self.blocks.extend((0..function.block_count()).map(|block| {
            let insts = function.insts(block);
            let mut odds = 1.0;
            while calls.next_if(|&call| call < insts.end).is_some() {
                odds = CALL_ODDS;
            }
            BlockFacts {
                start: insts.start,
                end: insts.end,
                frequency: 0.0,
                first_incoming: 0,
                incoming_count: 0,
                odds: if function.is_cold(block) { COLD_ODDS } else { odds },
            }
        }));
    }

    fn link_edges(&mut self, function: &Function) -> Result<(), Error> {
        for edge in 0..function.edge_count() {
            self.blocks[function.edge_target(edge) as usize].incoming_count += 1;
        }
        let mut total = 0;
        for facts in &mut self.blocks {
            facts.first_incoming = total;
            total += std::mem::take(&mut facts.incoming_count);
        }
        refill(&mut self.incoming, total as usize, Incoming::default());
        for source in 0..function.block_count() {
            if source != 0 && self.block(source).incoming_count == 0 {
                return Err(Error::Block { block: source, reason: "no earlier block leads to it" });
            }
            for edge in function.edges(source) {
                let target = &mut self.blocks[function.edge_target(edge) as usize];
                let index = target.first_incoming + target.incoming_count;
                self.incoming[index as usize] = Incoming { edge, source };
                target.incoming_count += 1;
            }
        }
        Ok(())
    }

    fn find_loops(&mut self, function: &Function) {
        self.retreats.clear();
        for header in (1..function.block_count()).rev() {
            if let Some(last) = self.incoming(header).last().filter(|last| last.source >= header) {
                self.retreats.push((header, last.source));
            }
        }
        let mut loops = std::mem::take(&mut self.loops);
        let headers = self.retreats.iter().map(|&(header, _)| header);
        let sources = |block| self.incoming(block).iter().map(|edge| edge.source);
        loops.compute(function.block_count(), headers, sources, |block| function.is_cold(block));
        self.loops = loops;
    }

    fn estimate_frequencies(&mut self, function: &Function) {
        refill(&mut self.edge_frequencies, function.edge_count() as usize, 0.0);
        self.blocks[0].frequency = 1.0;
        for block in 0..function.block_count() {
            let (facts, nesting) = (self.block(block), self.loops.of(block));
            let around = self.blocks.get(nesting.enclosing as usize).map_or(1.0, |h| h.frequency);
            let least = if function.is_cold(block) { 0.0 } else { around * RAREST };
            let mut frequency = facts.frequency.max(least).min(around);
            let mut entries = around / TRIPS;
            if nesting.height > 0 {
                entries = frequency;
                frequency *= TRIPS;
            }
            frequency = frequency.clamp(FREQUENCY_LIMITS.0, FREQUENCY_LIMITS.1);
            self.blocks[block as usize].frequency = frequency;
            self.share_among_edges(function, block, entries);
        }
    }

    /// Divides a block's frequency. No exit runs more often than its loop has `entries`.
    fn share_among_edges(&mut self, function: &Function, block: Block, entries: f32) {
        let (frequency, depth) = (self.block(block).frequency, self.loops.of(block).depth);
        let leaves_loop = |target: Block| {
            let nesting = self.loops.of(target);
            nesting.depth - u32::from(nesting.height > 0 && target > block) < depth
        };
        let mut total = 0.0;
        for edge in function.edges(block) {
            let target = function.edge_target(edge);
            let facts = &self.blocks[target as usize];
            let odds = if leaves_loop(target) { facts.odds / TRIPS } else { facts.odds };
            self.edge_frequencies[edge as usize] = odds;
            total += odds;
        }
        for edge in function.edges(block) {
            let target = function.edge_target(edge);
            let facts = &mut self.blocks[target as usize];
            let share = &mut self.edge_frequencies[edge as usize];
            *share *= frequency / total;
            if leaves_loop(target) {
                *share = share.min(entries);
            }
            if target > block {
                facts.frequency += *share;
            }
        }
    }
}
