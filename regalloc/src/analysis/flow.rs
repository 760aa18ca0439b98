//! Predecessors, loops and estimated frequencies.
//!
//! A loop is found by walking back from the edges that go against the block order, so no
//! dominators are needed and irreducible loops count too. The entry has frequency 1.

use super::clobbers::Clobbers;
use super::{NONE, refill};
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
    /// For a loop's header, the loop's last block that is not cold.
    pub(crate) loop_last: Block,
    /// For a loop's header, the number of levels of loops that it starts; otherwise 0.
    pub(crate) loop_height: u32,
    /// The header of the innermost loop around the block, other than one that it starts.
    enclosing: Block,
    depth: u32,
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
    /// A union-find forest that leads from a block to the outermost loop found around it so far.
    outermost: Vec<Block>,
    stack: Vec<Block>,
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
                loop_last: block,
                loop_height: 0,
                enclosing: NONE,
                depth: 0,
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
        self.outermost.clear();
        for header in (1..function.block_count()).rev() {
            match self.incoming(header).last() {
                Some(last) if last.source >= header => self.retreats.push((header, last.source)),
                _ => continue,
            }
            if self.outermost.is_empty() {
                self.outermost.extend(0..function.block_count());
            }
            // A cold block that was laid out late and jumps back does not make a loop.
            self.push_sources(header, |source| source >= header && !function.is_cold(source));
            if !self.stack.is_empty() {
                self.gather_loop(function, header);
            }
        }
    }

    fn push_sources(&mut self, block: Block, keep: impl Fn(Block) -> bool) {
        let mut stack = std::mem::take(&mut self.stack);
        stack.extend(self.incoming(block).iter().map(|edge| edge.source).filter(|&s| keep(s)));
        self.stack = stack;
    }

    /// Walks back from the latches on the stack, taking each inner loop as one block.
    fn gather_loop(&mut self, function: &Function, header: Block) {
        let (mut last, mut height) = (header, 0);
        while let Some(mut block) = self.stack.pop() {
            while self.outermost[block as usize] != block {
                let above = self.outermost[self.outermost[block as usize] as usize];
                self.outermost[block as usize] = above;
                block = above;
            }
            if block == header {
                continue;
            }
            self.outermost[block as usize] = header;
            let facts = &mut self.blocks[block as usize];
            facts.enclosing = header;
            height = height.max(facts.loop_height);
            if !function.is_cold(block) {
                last = last.max(facts.loop_last);
            }
            self.push_sources(block, |source| source > header);
        }
        let facts = &mut self.blocks[header as usize];
        (facts.loop_last, facts.loop_height) = (last, height + 1);
    }

    fn estimate_frequencies(&mut self, function: &Function) {
        if !self.retreats.is_empty() {
            for block in 0..self.blocks.len() {
                let BlockFacts { enclosing, loop_height, .. } = self.blocks[block];
                let outer = self.blocks.get(enclosing as usize).map_or(0, |header| header.depth);
                self.blocks[block].depth = outer + u32::from(loop_height > 0);
            }
        }
        refill(&mut self.edge_frequencies, function.edge_count() as usize, 0.0);
        self.blocks[0].frequency = 1.0;
        for block in 0..function.block_count() {
            let facts = *self.block(block);
            let around = self.blocks.get(facts.enclosing as usize).map_or(1.0, |h| h.frequency);
            let least = if function.is_cold(block) { 0.0 } else { around * RAREST };
            let mut frequency = facts.frequency.max(least).min(around);
            let mut entries = around / TRIPS;
            if facts.loop_height > 0 {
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
        let BlockFacts { frequency, depth, .. } = *self.block(block);
        let leaves_loop = |target: Block, facts: &BlockFacts| {
            facts.depth - u32::from(facts.loop_height > 0 && target > block) < depth
        };
        let mut total = 0.0;
        for edge in function.edges(block) {
            let target = function.edge_target(edge);
            let facts = self.block(target);
            let odds = if leaves_loop(target, facts) { facts.odds / TRIPS } else { facts.odds };
            self.edge_frequencies[edge as usize] = odds;
            total += odds;
        }
        for edge in function.edges(block) {
            let target = function.edge_target(edge);
            let facts = &mut self.blocks[target as usize];
            let share = &mut self.edge_frequencies[edge as usize];
            *share *= frequency / total;
            if leaves_loop(target, facts) {
                *share = share.min(entries);
            }
            if target > block {
                facts.frequency += *share;
            }
        }
    }
}
