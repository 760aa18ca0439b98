//! The dominator tree. It decides whether input is refused, and has no bearing on an allocation.
//!
//! One pass over the edges that go forward gives the tree of a reducible graph. If that takes too
//! long, or an edge that goes backward contradicts the tree, the Semi-NCA algorithm finds it in
//! O(edges × log blocks).

use std::ops::Range;

use crate::error::Error;
use crate::function::{Block, Function};
use crate::table::{NONE, refill};

/// The steps up the tree that the forward pass may take per edge.
const STEPS_PER_EDGE: usize = 32;

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    /// During the forward pass, the last predecessor met.
    last_source: Block,
    /// Its number in preorder.
    preorder: u32,
    /// How many blocks its subtree has.
    size: u32,
}

/// Each block comes after its parent.
#[derive(Debug, Default)]
pub(crate) struct Dominators {
    nodes: Vec<Node>,
    /// The source and target of each edge that does not go forward, by rising source.
    pub(crate) back_edges: Vec<(Block, Block)>,
}

impl Dominators {
    /// Fails if a block has no predecessor before it.
    #[inline(never)]
    pub(crate) fn compute(&mut self, function: &Function) -> Result<(), Error> {
        if self.follow_forward_edges(function)? {
            self.number();
            let agrees = |&(source, target): &_| self.dominates(self.parent(target), source);
            if self.back_edges.iter().all(agrees) {
                return Ok(());
            }
        }
        self.semi_nca(function);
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
    pub(crate) fn subtree(&self, block: Block) -> Range<u32> {
        let Node { preorder, size, .. } = self.nodes[block as usize];
        preorder..preorder + size
    }

    #[inline]
    pub(crate) fn dominates(&self, above: Block, below: Block) -> bool {
        self.subtree(above).contains(&self.preorder(below))
    }

    /// The tree in a form that is quick to climb.
    pub(crate) fn ancestors(&self) -> Ancestors {
        let mut ancestors = Ancestors::root();
        self.nodes[1..].iter().for_each(|node| ancestors.push(node.parent));
        ancestors
    }

    /// Finds the parents, and returns true, unless the steps run out.
    fn follow_forward_edges(&mut self, function: &Function) -> Result<bool, Error> {
        let blank = Node { parent: NONE, last_source: NONE, preorder: 0, size: 1 };
        refill(&mut self.nodes, function.block_count() as usize, blank);
        self.back_edges.clear();
        let nodes = self.nodes.as_mut_slice();
        let mut steps_left = STEPS_PER_EDGE * function.edge_count() as usize;
        nodes[0].parent = 0;
        let ends = function.blocks[1..].iter().map(|next| next.edge).chain([function.edge_count()]);
        let mut start = 0;
        for (block, end) in (0..).zip(ends) {
            if nodes[block as usize].parent == NONE {
                return Err(Error::unreached(block));
            }
            for target in function.edge_targets(std::mem::replace(&mut start, end)..end) {
                if target <= block {
                    self.back_edges.push((block, target));
                    continue;
                }
                // The parent is the highest of the common ancestors of successive predecessors.
                let mut other = std::mem::replace(&mut nodes[target as usize].last_source, block);
                let mut ancestor = block;
                while other != NONE && other != ancestor && steps_left > 0 {
                    let later = other.max(ancestor);
                    (other, ancestor) = (other.min(ancestor), nodes[later as usize].parent);
                    steps_left -= 1;
                }
                let parent = &mut nodes[target as usize].parent;
                *parent = ancestor.min(*parent);
            }
        }
        Ok(steps_left > 0 || function.edge_count() == 0)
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
    fn semi_nca(&mut self, function: &Function) {
        // This tree is over the search's numbers.
        let (search, mut tree) = (DepthFirst::new(function), Ancestors::root());
        for (&found_from, semidominator) in
            search.parents.iter().zip(search.semidominators()).skip(1)
        {
            // The parent is the nearest ancestor that is not after the semidominator.
            let below = tree.highest_from(found_from, semidominator + 1);
            tree.push(if below > semidominator { tree.parent(below) } else { below });
        }
        for (node, &number) in self.nodes.iter_mut().zip(&search.numbers) {
            (node.parent, node.size) = (search.blocks[tree.parent(number) as usize], 1);
        }
        self.number();
    }
}

/// A tree whose nodes come after their parents. Skew-binary jump pointers make climbing logarithmic.
pub(crate) struct Ancestors(Vec<Link>);

#[derive(Clone, Copy)]
struct Link {
    parent: u32,
    jump: u32,
    depth: u32,
}

impl Ancestors {
    fn root() -> Self {
        Self(vec![Link { parent: 0, jump: 0, depth: 0 }])
    }

    fn push(&mut self, parent: u32) {
        let first = self.0[parent as usize];
        let second = self.0[first.jump as usize];
        let third = self.0[second.jump as usize];
        let are_equal = first.depth - second.depth == second.depth - third.depth;
        let jump = if are_equal { second.jump } else { parent };
        self.0.push(Link { parent, jump, depth: first.depth + 1 });
    }

    fn parent(&self, node: u32) -> u32 {
        self.0[node as usize].parent
    }

    /// Climbs from `node` for as long as that does not lead before `limit`.
    pub(crate) fn highest_from(&self, mut node: u32, limit: u32) -> u32 {
        while node != 0 && self.parent(node) >= limit {
            let Link { parent, jump, .. } = self.0[node as usize];
            node = if jump >= limit { jump } else { parent };
        }
        node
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
