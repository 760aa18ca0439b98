//! Orders the blocks of any graph as the allocator likes: reverse postorder, each loop unbroken.
//!
//! A block that only splits a critical edge is left out, and its edge is given to the allocator
//! whole.

use regalloc2::{Block as ForeignBlock, Function as ForeignFunction, PRegSet};

use crate::error::Error;
use crate::forest::Forest;
use crate::function::Block;
use crate::table::{NONE, refill};

/// The position of a block that only splits an edge.
pub(super) const BRIDGE: Block = NONE - 1;

#[derive(Debug, Default)]
pub(super) struct Order {
    pub(super) blocks: Vec<ForeignBlock>,
    /// Each foreign block's position in `blocks`, or [`BRIDGE`].
    pub(super) positions: Vec<Block>,
    forest: Forest,
    headers: Vec<u32>,
    /// The path of the depth-first walk, with the number of successors left at each block.
    path: Vec<(ForeignBlock, usize)>,
    /// For a header: first the size of its loop, then the next free position in it.
    cursors: Vec<u32>,
}

/// Whether `block` is a lone jump from a branch in `source` to a merge.
#[inline]
fn is_bridge(function: &impl ForeignFunction, source: ForeignBlock, block: ForeignBlock) -> bool {
    let insts = function.block_insns(block);
    insts.len() == 1
        && function.block_preds(block) == [source]
        && matches!(function.block_succs(block), &[target] if function.block_preds(target).len() > 1)
        && function.block_params(block).is_empty()
        && function.inst_operands(insts.first()).is_empty()
        && function.inst_clobbers(insts.first()) == PRegSet::empty()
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
            sources.map(|&source| match self.positions[source.index()] {
                BRIDGE => self.positions[function.block_preds(source)[0].index()],
                position => position,
            })
        };
        if !self.headers.is_empty() {
            self.headers.iter_mut().for_each(|header| *header = self.positions[*header as usize]);
            self.headers.sort_unstable();
            self.headers.dedup();
            let headers = self.headers.iter().rev().copied();
            self.forest.compute(self.blocks.len() as u32, headers, sources, |_| false);
            self.gather_loops();
        }
        Ok(())
    }

    /// Lists the blocks in reverse postorder, and those that an edge leads back to.
    fn walk(&mut self, function: &impl ForeignFunction) {
        const ON_PATH: Block = 0;
        const DONE: Block = 1;
        refill(&mut self.positions, function.num_blocks(), NONE);
        self.blocks.clear();
        self.headers.clear();
        let mut block = function.entry_block();
        let mut successors = function.block_succs(block);
        self.positions[block.index()] = ON_PATH;
        loop {
            let Some((&(mut next), earlier)) = successors.split_last() else {
                self.positions[block.index()] = DONE;
                self.blocks.push(block);
                let Some((parent, left)) = self.path.pop() else { return self.blocks.reverse() };
                (block, successors) = (parent, &function.block_succs(parent)[..left]);
                continue;
            };
            successors = earlier;
            if is_bridge(function, block, next) {
                self.positions[next.index()] = BRIDGE;
                next = function.block_succs(next)[0];
            }
            match self.positions[next.index()] {
                NONE => {
                    self.positions[next.index()] = ON_PATH;
                    self.path.push((block, successors.len()));
                    (block, successors) = (next, function.block_succs(next));
                }
                ON_PATH => self.headers.push(next.raw_u32()),
                _ => {}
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
            if position != BRIDGE {
                self.blocks[position as usize] = ForeignBlock::new(block);
            }
        }
    }
}
