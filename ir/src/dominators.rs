//! The dominator tree, by the Semi-NCA algorithm.
//!
//! It takes O(edges × log blocks) on any graph, irreducible or deeply nested: the climb to the
//! nearest common ancestor follows skew-binary jump pointers.

use std::ops::Range;

use crate::cfg::Cfg;
use crate::entity::{Block, Table};
use crate::function::Function;

/// A block while the tree is being found. Blocks are named by their discovery numbers.
#[derive(Clone, Copy, Debug, Default)]
struct Vertex {
    /// The semidominator.
    semi: u32,
    /// An ancestor in the search tree, and the least semidominator on the way to it.
    ancestor: u32,
    least: u32,
    parent: u32,
    jump: u32,
    depth: u32,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Block,
    /// The places in preorder of the block and all that it dominates.
    start: u32,
    end: u32,
}

/// Which blocks lie on every path from the entry to which others. Only reachable blocks count.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: Table<Block, Node>,
    preorder: Vec<Block>,
    vertices: Vec<Vertex>,
}

impl Dominators {
    /// The tree of a graph.
    pub fn of(cfg: &Cfg) -> Self {
        let mut dominators = Self::default();
        dominators.compute(cfg);
        dominators
    }

    /// Becomes the tree of a graph, and keeps its memory.
    pub fn compute(&mut self, cfg: &Cfg) {
        self.nodes.reset(cfg.block_count(), Node { parent: Block::NONE, start: 0, end: 0 });
        self.find_semidominators(cfg);
        self.find_parents(cfg);
        self.number(cfg);
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        self.vertices.clear();
        self.vertices.resize(cfg.search.len(), Vertex::default());
        for (number, &(block, parent)) in cfg.search.iter().enumerate().skip(1).rev() {
            let mut semi = parent;
            if let predecessors @ [_, _, ..] = cfg.predecessors(block) {
                for predecessor in predecessors {
                    let from = cfg.discovery(predecessor.block);
                    semi = semi.min(self.least_above(from, number as u32));
                }
            }
            self.vertices[number] =
                Vertex { semi, ancestor: parent, least: semi, ..Vertex::default() };
        }
    }

    /// The least semidominator among `vertex` and its ancestors numbered above `limit`; the vertex
    /// itself if there are none. Halves the path on the way.
    fn least_above(&mut self, mut vertex: u32, limit: u32) -> u32 {
        let mut found = vertex;
        while vertex > limit {
            let Vertex { mut ancestor, mut least, .. } = self.vertices[vertex as usize];
            if ancestor > limit {
                let above = self.vertices[ancestor as usize];
                (ancestor, least) = (above.ancestor, least.min(above.least));
                let here = &mut self.vertices[vertex as usize];
                (here.ancestor, here.least) = (ancestor, least);
            }
            found = found.min(least);
            vertex = ancestor;
        }
        found
    }

    fn find_parents(&mut self, cfg: &Cfg) {
        for (number, &(block, mut parent)) in cfg.search.iter().enumerate().skip(1) {
            let semi = self.vertices[number].semi;
            while parent > semi {
                let above = &self.vertices[parent as usize];
                parent = if above.jump >= semi { above.jump } else { above.parent };
            }
            let first = self.vertices[parent as usize];
            let second = self.vertices[first.jump as usize];
            let third = self.vertices[second.jump as usize];
            let equal_leaps = first.depth - second.depth == second.depth - third.depth;
            let jump = if equal_leaps { second.jump } else { parent };
            self.vertices[number] = Vertex { parent, jump, depth: first.depth + 1, ..first };
            self.nodes[block].parent = cfg.search[parent as usize].0;
        }
    }

    /// Numbers the tree in preorder, with siblings in reverse postorder.
    fn number(&mut self, cfg: &Cfg) {
        // For now, `start` counts the blocks strictly below.
        for &block in cfg.order()[1..].iter().rev() {
            let Node { parent, start: below, .. } = self.nodes[block];
            self.nodes[parent].start += below + 1;
        }
        self.preorder.clear();
        self.preorder.resize(cfg.order().len(), Function::ENTRY);
        self.nodes[Function::ENTRY] = Node { parent: Block::NONE, start: 0, end: 1 };
        for &block in &cfg.order()[1..] {
            let Node { parent, start: below, .. } = self.nodes[block];
            let start = self.nodes[parent].end;
            self.nodes[parent].end += below + 1;
            self.nodes[block] = Node { parent, start, end: start + 1 };
            self.preorder[start as usize] = block;
        }
    }

    /// The immediate dominator. The entry has none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.some()
    }

    /// Whether every path from the entry to `below` passes `above`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.span(above).contains(&self.span(below).start)
    }

    /// The blocks, each followed by all that it dominates. Siblings are in reverse postorder.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The places in [`Self::preorder`] of a block and all that it dominates.
    #[inline]
    pub fn span(&self, block: Block) -> Range<usize> {
        let node = &self.nodes[block];
        node.start as usize..node.end as usize
    }

    /// The blocks whose immediate dominator is `block`, in reverse postorder.
    #[inline]
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.span(block);
        rest.start += 1;
        std::iter::from_fn(move || {
            let child = self.preorder[rest.next()?];
            rest.start = self.span(child).end;
            Some(child)
        })
    }
}
