//! The flow graph, its loops and its dominator tree, read off the structure of the source while that
//! is translated.
//!
//! Blocks are numbered in the source's order, so only the back edge of a loop leads to a lower number.
//! A stack holds dominators of the current block: each dominates the blocks from itself up to the one
//! at which it was popped. This may miss a dominator, but never invents one.

use farrier_ir::{Block, Edge, Function};

/// A block's position in the source's order.
pub(super) type BlockNumber = u32;

/// The function's entry. As the header of a loop, it stands for being in none.
pub(super) const ENTRY: BlockNumber = 0;

/// The end of a dominator that is still on the stack, or of a loop that is still open.
const NOT_YET: BlockNumber = BlockNumber::MAX;

/// A linked list of the edges to one block, latest first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Predecessors(u32);

impl Predecessors {
    pub(super) const EMPTY: Self = Self(u32::MAX);
}

/// The head of a list of edges.
#[derive(Clone, Copy)]
pub(super) struct Predecessor {
    pub(super) edge: Edge,
    pub(super) from: BlockNumber,
    pub(super) rest: Predecessors,
}

#[derive(Clone, Copy)]
struct Node {
    block: Block,
    predecessors: Predecessors,
    /// The first later block that it does not dominate.
    dominates_until: BlockNumber,
    /// Its nearest dominator, and a skip pointer to one further up, by which a climb takes few steps.
    dominator: BlockNumber,
    skip: BlockNumber,
    /// The header of the innermost loop that was open when it began. For a header, itself.
    header: BlockNumber,
    /// For a header, the header of the loop around its own, and the last block that may lead to it.
    outer_header: BlockNumber,
    last_latch: BlockNumber,
}

#[derive(Default)]
pub(super) struct FlowGraph {
    dominator_stack: Vec<BlockNumber>,
    nodes: Vec<Node>,
    edges: Vec<Predecessor>,
    open_loop: BlockNumber,
}

impl FlowGraph {
    /// Starts at the entry of a function.
    pub(super) fn reset(&mut self) {
        self.dominator_stack.clear();
        self.nodes.clear();
        self.edges.clear();
        self.open_loop = ENTRY;
        self.begin(Function::ENTRY, Predecessors::EMPTY, ENTRY);
    }

    #[inline]
    pub(super) fn current(&self) -> BlockNumber {
        self.nodes.len() as BlockNumber - 1
    }

    /// The header of the innermost open loop.
    #[inline]
    pub(super) fn open_loop(&self) -> BlockNumber {
        self.open_loop
    }

    /// Makes a list one edge longer.
    #[inline]
    pub(super) fn add_predecessor(
        &mut self,
        rest: Predecessors,
        edge: Edge,
        from: BlockNumber,
    ) -> Predecessors {
        self.edges.push(Predecessor { edge, from, rest });
        Predecessors(self.edges.len() as u32 - 1)
    }

    /// Enters a block. No forward edge to it leaves a block before `first_predecessor`, so what has
    /// stayed on the stack since then dominates all its predecessors, and so the block.
    #[inline]
    pub(super) fn begin(
        &mut self,
        block: Block,
        predecessors: Predecessors,
        first_predecessor: BlockNumber,
    ) {
        let (number, stack) = (self.nodes.len() as BlockNumber, &mut self.dominator_stack);
        while let Some(popped) = stack.pop_if(|top| *top > first_predecessor) {
            self.nodes[popped as usize].dominates_until = number;
        }
        let depth = stack.len();
        let at_depth = |depth: usize| stack.get(depth).copied().unwrap_or(ENTRY);
        self.nodes.push(Node {
            block,
            predecessors,
            dominates_until: NOT_YET,
            dominator: at_depth(depth.wrapping_sub(1)),
            // The depth without its lowest bit, as in a Fenwick tree.
            skip: at_depth(depth & depth.wrapping_sub(1)),
            header: self.open_loop,
            outer_header: self.open_loop,
            last_latch: NOT_YET,
        });
        stack.push(number);
    }

    /// Makes the block that has just begun the header of a loop.
    pub(super) fn begin_loop(&mut self) {
        self.open_loop = self.current();
        self.nodes[self.open_loop as usize].header = self.open_loop;
    }

    /// Closes the innermost loop, now that all edges to its header are known.
    pub(super) fn end_loop(&mut self, predecessors: Predecessors) {
        let last_latch = match self.first(predecessors) {
            None => ENTRY,
            Some(Predecessor { from, .. }) if self.header(from) == self.open_loop => from,
            // An inner loop can bring later blocks back to that edge.
            Some(_) => self.current(),
        };
        let header = &mut self.nodes[self.open_loop as usize];
        (header.predecessors, header.last_latch) = (predecessors, last_latch);
        self.open_loop = header.outer_header;
    }

    /// `later` must not be before `earlier`.
    #[inline]
    pub(super) fn dominates(&self, earlier: BlockNumber, later: BlockNumber) -> bool {
        later < self.nodes[earlier as usize].dominates_until
    }

    /// The first block after `limit` that dominates `block`, which is after it too.
    #[inline]
    pub(super) fn first_dominator_after(
        &self,
        limit: BlockNumber,
        mut block: BlockNumber,
    ) -> BlockNumber {
        loop {
            let Node { dominator, skip, .. } = self.nodes[block as usize];
            if dominator <= limit {
                return block;
            }
            block = if skip > limit { skip } else { dominator };
        }
    }

    /// The header of the innermost `loop` that a block began in.
    #[inline]
    pub(super) fn header(&self, block: BlockNumber) -> BlockNumber {
        self.nodes[block as usize].header
    }

    /// The header of the `loop` around that of `header`.
    #[inline]
    pub(super) fn outer_header(&self, header: BlockNumber) -> BlockNumber {
        self.nodes[header as usize].outer_header
    }

    /// Whether a loop may iterate again after `block`, which is not before its header.
    #[inline]
    pub(super) fn may_repeat_after(&self, header: BlockNumber, block: BlockNumber) -> bool {
        block <= self.nodes[header as usize].last_latch
    }

    #[inline]
    pub(super) fn block(&self, number: BlockNumber) -> Block {
        self.nodes[number as usize].block
    }

    /// The edges to a block. An open loop's header has only some of them.
    #[inline]
    pub(super) fn predecessors(&self, block: BlockNumber) -> Predecessors {
        self.nodes[block as usize].predecessors
    }

    #[inline]
    pub(super) fn first(&self, list: Predecessors) -> Option<Predecessor> {
        self.edges.get(list.0 as usize).copied()
    }

    #[inline]
    pub(super) fn edges_to(&self, block: BlockNumber) -> impl Iterator<Item = Predecessor> {
        std::iter::successors(self.first(self.predecessors(block)), |edge| self.first(edge.rest))
    }
}
