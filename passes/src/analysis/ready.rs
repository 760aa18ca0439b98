//! The queue of blocks that a layout may place next.

use std::collections::BinaryHeap;

use farrier_ir::{Block, Entity, Function};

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
