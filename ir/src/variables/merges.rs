//! Finds where a variable needs a block parameter: it is live there, and writes on different
//! paths meet.
//!
//! Variables go 64 at a time, one to a bit. The iterated dominance frontier is never listed, since
//! it can be quadratic. A block is in it exactly when a write lies on the dominator tree's path from
//! one of its predecessors up to, but without, its own parent. Going up the tree and compressing
//! those paths answers that in near-linear time.

use crate::cfg::Cfg;
use crate::dominators::Dominators;
use crate::entity::{Block, Table};

/// Past this many iterations, liveness gives up, and unused parameters are left for a pass to
/// remove.
const MAX_LIVENESS_ITERATIONS: usize = 16;

/// Past this many passes over a block's children, each gets every parameter that it might need.
const MAX_MERGE_PASSES: usize = 8;

/// A block writes a variable, or reads the value that it had on entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    pub(super) block: Block,
    pub(super) number: u32,
    pub(super) is_write: bool,
}

#[derive(Clone, Copy, Debug)]
struct Sets {
    /// The writes in the block; once it is linked, those on the path up to `link`, without it.
    writes: u64,
    live_in: u64,
    live_out: u64,
    merged: u64,
    link: Block,
}

#[derive(Debug, Default)]
pub(super) struct Merges {
    /// The input.
    pub(super) occurrences: Vec<Occurrence>,
    /// The output: blocks and the numbers of their variables, grouped by block.
    pub(super) found: Vec<(Block, u32)>,
    sets: Table<Block, Sets>,
}

impl Merges {
    pub(super) fn find(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.found.clear();
        let mut occurrences = std::mem::take(&mut self.occurrences);
        occurrences.sort_unstable_by_key(|occurrence| occurrence.number / 64);
        for group in occurrences.chunk_by(|a, b| a.number / 64 == b.number / 64) {
            let empty = Sets { writes: 0, live_in: 0, live_out: 0, merged: 0, link: Block::NONE };
            self.sets.reset(cfg.block_count(), empty);
            for occurrence in group {
                let sets = &mut self.sets[occurrence.block];
                let set = if occurrence.is_write { &mut sets.writes } else { &mut sets.live_in };
                *set |= 1 << (occurrence.number % 64);
            }
            self.find_liveness(cfg);
            self.find_frontier(cfg, dominators);
            for &block in cfg.order() {
                let mut merged = self.sets[block].merged;
                while merged != 0 {
                    self.found.push((block, group[0].number / 64 * 64 + merged.trailing_zeros()));
                    merged &= merged - 1;
                }
            }
        }
        self.found.sort_by_key(|&(block, _)| cfg.position(block));
        self.occurrences = occurrences;
    }

    fn find_liveness(&mut self, cfg: &Cfg) {
        for _ in 0..MAX_LIVENESS_ITERATIONS {
            let mut settled = true;
            for &block in cfg.order().iter().rev() {
                let sets = &mut self.sets[block];
                sets.live_in |= sets.live_out & !sets.writes;
                let live = sets.live_in;
                for predecessor in cfg.predecessors(block) {
                    let before = &mut self.sets[predecessor.block];
                    let is_news = live & !before.writes & !before.live_in != 0;
                    settled &= !is_news || cfg.position(predecessor.block) < cfg.position(block);
                    before.live_out |= live;
                }
            }
            if settled {
                return;
            }
        }
        self.sets.entries_mut().iter_mut().for_each(|sets| sets.live_in = u64::MAX);
    }

    fn find_frontier(&mut self, cfg: &Cfg, dominators: &Dominators) {
        for &parent in dominators.preorder().iter().rev() {
            if !(0..MAX_MERGE_PASSES).any(|_| self.merge_children(parent, cfg, dominators)) {
                self.merge_everywhere(parent, cfg, dominators);
            }
            for child in dominators.children(parent) {
                self.sets[child].link = parent;
            }
        }
    }

    /// Finds the merges of a block's children. False if it must be done again, as only happens when
    /// irreducible flow leads from a later child to an earlier one.
    fn merge_children(&mut self, parent: Block, cfg: &Cfg, dominators: &Dominators) -> bool {
        let (mut changed, mut looked_ahead) = (false, false);
        for child in dominators.children(parent) {
            let mut reaching = 0;
            for predecessor in cfg.predecessors(child).iter().filter(|from| from.block != parent) {
                let (writes, sibling) = self.writes_up_from(predecessor.block);
                reaching |= writes;
                looked_ahead |= cfg.position(sibling) > cfg.position(child);
            }
            let sets = &mut self.sets[child];
            let merged = reaching & sets.live_in;
            changed |= merged != sets.merged;
            sets.merged = merged;
            sets.writes |= merged;
        }
        !(changed && looked_ahead)
    }

    /// Whatever has merged at one child may pass from there to any other.
    #[cold]
    fn merge_everywhere(&mut self, parent: Block, cfg: &Cfg, dominators: &Dominators) {
        let any = dominators.children(parent).fold(0, |any, child| any | self.sets[child].merged);
        for child in dominators.children(parent).filter(|&it| cfg.predecessors(it).len() > 1) {
            let sets = &mut self.sets[child];
            sets.merged = any & sets.live_in;
            sets.writes |= sets.merged;
        }
    }

    /// The writes from `block` up to its highest linked ancestor, and that ancestor.
    fn writes_up_from(&mut self, mut block: Block) -> (u64, Block) {
        let mut writes = 0;
        while let Some(link) = self.sets[block].link.some() {
            let above = self.sets[link];
            let sets = &mut self.sets[block];
            if above.link != Block::NONE {
                (sets.writes, sets.link) = (sets.writes | above.writes, above.link);
            }
            writes |= sets.writes;
            block = sets.link;
        }
        (writes | self.sets[block].writes, block)
    }
}
