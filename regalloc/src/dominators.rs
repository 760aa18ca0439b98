//! The dominator tree. It decides whether input is refused, and has no bearing on an allocation.
//!
//! One pass over the edges that go forward gives the tree of a reducible graph. If an edge that goes
//! backward contradicts that tree, the Semi-NCA algorithm finds the true one. Either way takes
//! O(edges × log blocks).

use crate::table::{NONE, refill};
use crate::{Block, Error, Function};

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: u32,
    /// A skew-binary jump pointer to an ancestor, which makes climbing logarithmic.
    jump: u32,
    depth: u32,
    /// Its number in preorder.
    preorder: u32,
    /// How many nodes its subtree has.
    size: u32,
}

const ROOT: Node = Node { parent: 0, jump: 0, depth: 0, preorder: 0, size: 1 };

/// A tree in which each node has a higher index than its parent.
#[derive(Debug, Default)]
pub(crate) struct Dominators {
    nodes: Vec<Node>,
    /// The source and target of each edge that does not go forward.
    pub(crate) back_edges: Vec<(Block, Block)>,
}

impl Dominators {
    /// Fails if a block has no predecessor before it.
    #[inline(never)]
    pub(crate) fn compute(&mut self, function: &Function) -> Result<(), Error> {
        refill(&mut self.nodes, function.block_count() as usize, Node { parent: NONE, ..ROOT });
        self.nodes[0] = ROOT;
        self.back_edges.clear();
        for (block, (start, end)) in (0..).zip(function.block_rows()) {
            match self.nodes[block as usize].parent {
                NONE => return Err(Error::Block { block, reason: "no earlier block leads to it" }),
                parent if block != 0 => self.attach(block, parent),
                _ => {}
            }
            for target in function.edge_targets(start.edge..end.edge) {
                if target <= block {
                    self.back_edges.push((block, target));
                    continue;
                }
                self.nodes[target as usize].parent = match self.nodes[target as usize].parent {
                    NONE => block,
                    parent => self.common_ancestor(parent, block),
                };
            }
        }
        self.number();
        let agrees = |&(source, target): &_| self.dominates(self.parent(target), source);
        if !self.back_edges.iter().all(agrees) {
            self.compute_irreducible(function);
        }
        Ok(())
    }

    /// The immediate dominator. That of the entry is the entry.
    #[inline]
    pub(crate) fn parent(&self, block: Block) -> Block {
        self.nodes[block as usize].parent
    }

    /// The block's number in the tree's preorder.
    #[inline]
    pub(crate) fn preorder(&self, block: Block) -> u32 {
        self.nodes[block as usize].preorder
    }

    /// The numbers in preorder of the blocks that `block` dominates, itself included.
    #[inline]
    pub(crate) fn subtree(&self, block: Block) -> std::ops::Range<u32> {
        let Node { preorder, size, .. } = self.nodes[block as usize];
        preorder..preorder + size
    }

    #[inline]
    pub(crate) fn dominates(&self, above: Block, below: Block) -> bool {
        self.subtree(above).contains(&self.preorder(below))
    }

    /// The highest of `block` and its dominators that is not before `limit`.
    pub(crate) fn highest_from(&self, mut block: Block, limit: Block) -> Block {
        while block != 0 && self.parent(block) >= limit {
            let Node { parent, jump, .. } = self.nodes[block as usize];
            block = if jump >= limit { jump } else { parent };
        }
        block
    }

    #[inline]
    fn attach(&mut self, node: u32, parent: u32) {
        let first = self.nodes[parent as usize];
        let second = self.nodes[first.jump as usize];
        let third = self.nodes[second.jump as usize];
        let are_equal = first.depth - second.depth == second.depth - third.depth;
        let jump = if are_equal { second.jump } else { parent };
        self.nodes[node as usize] = Node { parent, jump, depth: first.depth + 1, ..ROOT };
    }

    /// The lowest of `node` and its ancestors that is not after `limit`.
    #[inline]
    fn climb(&self, mut node: u32, limit: u32) -> u32 {
        while node > limit {
            let Node { parent, jump, .. } = self.nodes[node as usize];
            node = if jump >= limit { jump } else { parent };
        }
        node
    }

    #[inline]
    fn common_ancestor(&self, mut first: u32, mut second: u32) -> u32 {
        let node = |index: u32| &self.nodes[index as usize];
        second = self.climb(second, first);
        while first != second {
            if node(first).depth < node(second).depth {
                std::mem::swap(&mut first, &mut second);
            }
            let (deep, shallow) = (node(first), node(second));
            if deep.depth > shallow.depth {
                first =
                    if node(deep.jump).depth >= shallow.depth { deep.jump } else { deep.parent };
            } else if deep.jump != shallow.jump {
                (first, second) = (deep.jump, shallow.jump);
            } else {
                (first, second) = (deep.parent, shallow.parent);
            }
        }
        first
    }

    /// Sums the subtrees, and then deals each parent's numbers out to its children.
    fn number(&mut self) {
        let nodes = self.nodes.as_mut_slice();
        for index in (1..nodes.len()).rev() {
            let Node { parent, size, .. } = nodes[index];
            // For now, it counts from the parent's number.
            nodes[index].preorder = nodes[parent as usize].size;
            nodes[parent as usize].size += size;
        }
        for index in 1..nodes.len() {
            nodes[index].preorder += nodes[nodes[index].parent as usize].preorder;
        }
    }

    #[cold]
    fn compute_irreducible(&mut self, function: &Function) {
        let search = DepthFirst::new(function);
        // The tree is first built over the search's numbers.
        for (number, semidominator) in (0..).zip(search.semidominators()).skip(1) {
            self.attach(number, self.climb(search.parents[number as usize], semidominator));
        }
        let parent = |&number: &u32| search.blocks[self.parent(number) as usize];
        let parents: Vec<Block> = search.numbers.iter().map(parent).collect();
        self.nodes[0] = ROOT;
        for (block, parent) in (0..).zip(parents).skip(1) {
            self.attach(block, parent);
        }
        self.number();
    }
}

/// A depth-first search, which numbers the blocks as it finds them.
struct DepthFirst {
    /// By block.
    numbers: Vec<u32>,
    /// By number: the block, and the number of the one that it was found from.
    blocks: Vec<Block>,
    parents: Vec<u32>,
    /// Each edge's target and source, as numbers, in ascending order.
    edges: Vec<(u32, u32)>,
}

impl DepthFirst {
    fn new(function: &Function) -> Self {
        let mut numbers = vec![NONE; function.block_count() as usize];
        let (mut blocks, mut parents, mut edges) = (Vec::new(), Vec::new(), Vec::new());
        let mut stack = vec![(0, 0)];
        while let Some((block, from)) = stack.pop() {
            let number = &mut numbers[block as usize];
            if *number == NONE {
                *number = blocks.len() as u32;
                blocks.push(block);
                parents.push(from);
                stack.extend(function.edge_targets(function.edges(block)).map(|to| (to, *number)));
            }
            edges.push((*number, from));
        }
        edges.sort_unstable();
        Self { numbers, blocks, parents, edges }
    }

    /// By number.
    fn semidominators(&self) -> Vec<u32> {
        let mut semidominators = self.parents.clone();
        // An ancestor, and the least semidominator on the way up to it. Paths are halved.
        let mut links: Vec<(u32, u32)> = self.parents.iter().map(|&up| (up, up)).collect();
        for &(target, mut source) in self.edges.iter().rev() {
            let mut least = semidominators[target as usize].min(source);
            while source > target {
                let (mut ancestor, mut on_the_way) = links[source as usize];
                if ancestor > target {
                    let above = links[ancestor as usize];
                    (ancestor, on_the_way) = (above.0, on_the_way.min(above.1));
                    links[source as usize] = (ancestor, on_the_way);
                }
                (source, least) = (ancestor, least.min(on_the_way));
            }
            (semidominators[target as usize], links[target as usize].1) = (least, least);
        }
        semidominators
    }
}
