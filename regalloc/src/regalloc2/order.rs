//! Orders the blocks of any graph as the allocator likes: reverse postorder, each loop unbroken.

use regalloc2::{Block as ForeignBlock, Function as ForeignFunction};

use crate::analysis::forest::Forest;
use crate::analysis::{NONE, refill};
use crate::{Block, Error};

#[derive(Debug, Default)]
pub(super) struct Order {
    pub(super) blocks: Vec<ForeignBlock>,
    /// Each foreign block's position in `blocks`.
    pub(super) positions: Vec<Block>,
    forest: Forest,
    /// The path of the depth-first walk, with the number of successors left at each block.
    path: Vec<(ForeignBlock, usize)>,
    /// For a header: first the size of its loop, then the next free position in it.
    cursors: Vec<u32>,
}

impl Order {
    pub(super) fn compute(&mut self, function: &impl ForeignFunction) -> Result<(), Error> {
        self.walk(function);
        if let Some(block) = self.positions.iter().position(|&position| position == NONE) {
            return Err(Error::Block { block: block as Block, reason: "it is unreachable" });
        }
        for (position, block) in (0..).zip(&self.blocks) {
            self.positions[block.index()] = position;
        }
        let sources = |block: Block| {
            let sources = function.block_preds(self.blocks[block as usize]).iter();
            sources.map(|source| self.positions[source.index()])
        };
        let count = self.blocks.len() as u32;
        let is_header = |&block: &Block| sources(block).any(|source| source >= block);
        let mut headers = (0..count).rev().filter(is_header).peekable();
        if headers.peek().is_some() {
            self.forest.compute(count, headers, sources, |_| false);
            self.gather_loops();
        }
        Ok(())
    }

    fn walk(&mut self, function: &impl ForeignFunction) {
        refill(&mut self.positions, function.num_blocks(), NONE);
        self.blocks.clear();
        let mut next = Some(function.entry_block());
        loop {
            if let Some(block) = next.take().filter(|block| self.positions[block.index()] == NONE) {
                self.positions[block.index()] = 0;
                self.path.push((block, function.block_succs(block).len()));
            }
            match self.path.last_mut() {
                None => return self.blocks.reverse(),
                Some((_, 0)) => self.blocks.extend(self.path.pop().map(|(block, _)| block)),
                Some((block, left)) => {
                    *left -= 1;
                    next = Some(function.block_succs(*block)[*left]);
                }
            }
        }
    }

    /// Moves each loop's blocks up behind its header, and keeps their order otherwise.
    fn gather_loops(&mut self) {
        let count = self.blocks.len();
        refill(&mut self.cursors, count, 1);
        for block in (0..count).rev() {
            let size = self.cursors[block];
            let enclosing = self.forest.of(block as Block).enclosing;
            if let Some(outer_size) = self.cursors.get_mut(enclosing as usize) {
                *outer_size += size;
            }
        }
        let mut outside = 0;
        for block in 0..count {
            let (size, enclosing) = (self.cursors[block], self.forest.of(block as Block).enclosing);
            let cursor = self.cursors.get_mut(enclosing as usize).unwrap_or(&mut outside);
            let position = std::mem::replace(cursor, *cursor + size);
            self.cursors[block] = position + 1;
            self.positions[self.blocks[block].index()] = position;
        }
        for (block, &position) in self.positions.iter().enumerate() {
            self.blocks[position as usize] = ForeignBlock::new(block);
        }
    }
}
