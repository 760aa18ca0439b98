//! The loops of a graph whose blocks are in reverse postorder.
//!
//! A loop is found by walking back from the edges that go against the order, so no dominators are
//! needed and irreducible loops count too. Inner loops are found first and then taken as one block.

use crate::function::Block;
use crate::table::{NONE, refill};

/// A block's place among the loops.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nesting {
    /// The header of the innermost loop around the block, other than one that it starts.
    pub(crate) enclosing: Block,
    /// For a header, the number of levels of loops that it starts; otherwise 0.
    pub(crate) height: u32,
    /// For a header, the loop's last block that is not cold.
    pub(crate) last: Block,
    /// The number of loops around the block, its own included.
    pub(crate) depth: u32,
    /// A union-find link toward the outermost loop found around it so far.
    link: Block,
}

const OUTSIDE: Nesting = Nesting { enclosing: NONE, height: 0, last: 0, depth: 0, link: NONE };

#[derive(Debug, Default)]
pub(crate) struct Forest {
    /// Empty if there is no loop.
    blocks: Vec<Nesting>,
    stack: Vec<Block>,
}

impl Forest {
    #[inline]
    pub(crate) fn of(&self, block: Block) -> &Nesting {
        self.blocks.get(block as usize).unwrap_or(&OUTSIDE)
    }

    /// The depth of the loops that an edge stays in or comes from: it is not yet in one it enters.
    #[inline]
    pub(crate) fn depth_on_arrival(&self, source: Block, target: Block) -> u32 {
        let nesting = self.of(target);
        nesting.depth - u32::from(nesting.height > 0 && target > source)
    }

    /// `headers` are the blocks that an edge goes back to, in descending order.
    pub(crate) fn compute<Sources: Iterator<Item = Block>>(
        &mut self,
        block_count: u32,
        headers: impl Iterator<Item = Block>,
        sources: impl Fn(Block) -> Sources,
        is_cold: impl Fn(Block) -> bool,
    ) {
        self.blocks.clear();
        for header in headers {
            if self.blocks.is_empty() {
                refill(&mut self.blocks, block_count as usize, OUTSIDE);
            }
            // A cold block that was laid out late and jumps back does not make a loop.
            self.stack.extend(sources(header).filter(|&latch| latch >= header && !is_cold(latch)));
            let (mut last, mut height) = (header, u32::from(!self.stack.is_empty()));
            while let Some(block) = self.stack.pop() {
                let block = self.outermost(block);
                if block == header {
                    continue;
                }
                let inner = &mut self.blocks[block as usize];
                (inner.enclosing, inner.link) = (header, header);
                height = height.max(inner.height + 1);
                // An inner loop counts even if its header is cold, so that spans nest.
                if !is_cold(block) || inner.height > 0 {
                    last = last.max(block).max(inner.last);
                }
                self.stack.extend(sources(block).filter(|&source| source > header));
            }
            let nesting = &mut self.blocks[header as usize];
            (nesting.last, nesting.height) = (last, height);
        }
        for block in 0..self.blocks.len() {
            let Nesting { enclosing, height, .. } = self.blocks[block];
            self.blocks[block].depth = self.of(enclosing).depth + u32::from(height > 0);
        }
    }

    fn outermost(&mut self, mut block: Block) -> Block {
        loop {
            let above = self.of(block).link;
            if above == NONE {
                return block;
            }
            if self.of(above).link != NONE {
                self.blocks[block as usize].link = self.of(above).link;
            }
            block = self.of(block).link;
        }
    }
}
