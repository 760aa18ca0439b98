//! An order of blocks to generate code in, and the quick way to one: by rank, with no regard to loops.

use std::collections::BinaryHeap;

use farrier_ir::{Block, Entity, Function, Table};

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks, each after one of its predecessors, and so after its dominators.
#[derive(Clone, Debug, Default)]
pub struct Order {
    blocks: Vec<Block>,
    positions: Table<Block, u32>,
    ready: Ready<u64>,
}

impl Order {
    /// Of the blocks that those placed so far lead to, the one of least rank goes next.
    pub(super) fn compute(&mut self, function: &Function) {
        self.reset(function);
        let mut next = Some(Function::ENTRY);
        while let Some(block) = next {
            self.push(block);
            for target in function.successors(block).map(|edge| function.target(edge)) {
                if self.positions[target] == UNREACHED {
                    self.positions[target] = 0;
                    self.ready.push(priority(function, target));
                }
            }
            next = self.ready.pop().map(block_of);
        }
    }

    pub(super) fn reset(&mut self, function: &Function) {
        self.blocks.clear();
        self.positions.reset(function.block_count(), UNREACHED);
    }

    #[inline]
    pub(super) fn push(&mut self, block: Block) {
        self.positions[block] = self.blocks.len() as u32;
        self.blocks.push(block);
    }

    /// The blocks, first to last.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The place of a reachable block in [`Self::blocks`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block]
    }
}

/// Highest for the least rank, then the least number. It is never 0.
#[inline]
pub(super) fn priority(function: &Function, block: Block) -> u64 {
    !(u64::from(function.rank(block)) << 32 | block.index() as u64)
}

#[inline]
pub(super) fn block_of(priority: u64) -> Block {
    Block::new(!priority as u32 as usize)
}

/// The blocks that may be placed next, as keys above 0, of which the highest goes first.
#[derive(Clone, Debug, Default)]
pub(super) struct Ready<K: Ord> {
    /// The best since the last was taken, or 0. It mostly goes next, and so never enters the heap.
    newest: K,
    heap: BinaryHeap<K>,
}

impl<K: Copy + Default + Ord> Ready<K> {
    #[inline]
    pub(super) fn push(&mut self, key: K) {
        if self.newest != K::default() {
            self.heap.push(key.min(self.newest));
        }
        self.newest = key.max(self.newest);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<K> {
        let newest = std::mem::take(&mut self.newest);
        if newest == K::default() {
            return self.heap.pop();
        }
        match self.heap.peek_mut() {
            Some(mut best) if *best > newest => Some(std::mem::replace(&mut *best, newest)),
            _ => Some(newest),
        }
    }
}
