//! The loop forest, and a layout of blocks that keeps each loop together.
//!
//! A back edge is one that does not lead forward in reverse postorder, and its target is a header.
//! Headers are taken last first, so inner loops come before outer ones; each collects its body by
//! walking backward from its back edges, and union-find steps over the inner loops. An edge into a
//! loop that passes by its header is an *irreducible entry*. It is charged, once, to the outermost loop
//! that it enters, so the whole takes near-linear time on any graph and needs no dominators.

use farrier_ir::{Block, Cfg, Function, Table};

use super::Order;
use super::ready::{Ready, block_of, priority};

#[derive(Clone, Copy, Debug)]
struct Node {
    /// The header of the innermost loop around the block, not counting a loop that it heads.
    outer: Block,
    /// Union-find: a header further out, among those found so far.
    link: Block,
    /// For a header, the number of blocks in its loop; else 0.
    size: u32,
    /// The forward edges into the block whose sources are not laid out yet.
    waiting: u32,
    /// The index of its last one in `Loops::irreducible_entries`.
    irreducible_entry: u32,
    depth: u32,
    has_inner: bool,
    /// Whether one of its edges is an irreducible entry.
    enters_sideways: bool,
}

const NO_INDEX: u32 = u32::MAX;

impl Node {
    const EMPTY: Self = Self {
        outer: Block::NONE,
        link: Block::NONE,
        size: 0,
        waiting: 0,
        irreducible_entry: NO_INDEX,
        depth: 0,
        has_inner: false,
        enters_sideways: false,
    };
}

/// An edge from `from` to the inside of the loop of `header`.
#[derive(Clone, Copy, Debug)]
struct IrreducibleEntry {
    from: Block,
    header: Block,
    /// The index of the header's previous one.
    previous: u32,
}

/// The loops of a function. A loop is named by its header.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    nodes: Table<Block, Node>,
    layout: Order,
    headers: Vec<Block>,
    /// By falling place of their sources in reverse postorder.
    irreducible_entries: Vec<IrreducibleEntry>,
    work: Vec<Block>,
    /// The deepest first, then by priority.
    ready: Ready<u128>,
}

impl Loops {
    pub(super) fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.nodes.reset(function.block_count(), Node::EMPTY);
        self.irreducible_entries.clear();
        for &block in cfg.order().iter().rev() {
            if self.nodes[block].enters_sideways {
                self.note_irreducible_entries(function, cfg, block);
            }
            let position = cfg.position(block);
            let predecessors = cfg.predecessors(block);
            let mut forward = predecessors.len();
            while forward > 0 && cfg.position(predecessors[forward - 1].block) >= position {
                forward -= 1;
                self.work.push(predecessors[forward].block);
            }
            self.nodes[block].waiting = forward as u32;
            if !self.work.is_empty() {
                self.collect_body(cfg, block);
            }
        }
        self.lay_out(function, cfg);
    }

    /// The outermost loop found so far around `block`, or else the block itself.
    fn outermost(&mut self, mut block: Block) -> Block {
        while let Some(link) = self.nodes[block].link.some() {
            let further = self.nodes[link].link.some().unwrap_or(link);
            self.nodes[block].link = further;
            block = further;
        }
        block
    }

    /// Every loop found so far starts after `from`, so it is outside of them all.
    #[cold]
    fn note_irreducible_entries(&mut self, function: &Function, cfg: &Cfg, from: Block) {
        for target in function.successors(from).map(|edge| function.target(edge)) {
            let header = self.outermost(target);
            if header != target && cfg.position(target) > cfg.position(from) {
                let index = self.irreducible_entries.len() as u32;
                let node = &mut self.nodes[header];
                let previous = std::mem::replace(&mut node.irreducible_entry, index);
                node.waiting += 1;
                self.irreducible_entries.push(IrreducibleEntry { from, header, previous });
            }
        }
    }

    /// Walks backward from the blocks in `work` to `header`.
    fn collect_body(&mut self, cfg: &Cfg, header: Block) {
        let (mut size, mut has_inner) = (1, false);
        while let Some(block) = self.work.pop() {
            if cfg.position(block) < cfg.position(header) {
                self.nodes[block].enters_sideways = true;
                continue;
            }
            let member = self.outermost(block);
            if member == header {
                continue;
            }
            let node = &mut self.nodes[member];
            (node.outer, node.link) = (header, header);
            size += node.size.max(1);
            has_inner |= node.size != 0;
            let mut index = node.irreducible_entry;
            self.work.extend(cfg.predecessors(member).iter().map(|from| from.block));
            while let Some(entering) = self.irreducible_entries.get(index as usize) {
                self.work.push(entering.from);
                index = entering.previous;
            }
        }
        let node = &mut self.nodes[header];
        (node.size, node.has_inner) = (size, has_inner);
    }

    /// A topological sort of the forward edges. Once its header is placed a loop waits for nothing
    /// outside it, so taking the deepest block first keeps it together.
    fn lay_out(&mut self, function: &Function, cfg: &Cfg) {
        self.layout.reset(function);
        self.headers.clear();
        self.ready.push(priority(function, Function::ENTRY).into());
        while let Some(key) = self.ready.pop() {
            let (outer_depth, block) = ((key >> 64) as u32, block_of(key as u64));
            let node = &mut self.nodes[block];
            node.depth = outer_depth + u32::from(node.size != 0);
            let enters_sideways = node.enters_sideways;
            if node.size != 0 {
                self.headers.push(block);
            }
            self.layout.push(block);
            for target in function.successors(block).map(|edge| function.target(edge)) {
                if self.nodes[target].waiting != 0 {
                    self.release(function, target);
                }
            }
            if enters_sideways {
                self.release_irreducible_entries(function, cfg, block);
            }
        }
    }

    #[inline(always)]
    fn release(&mut self, function: &Function, block: Block) {
        let node = &mut self.nodes[block];
        node.waiting -= 1;
        if node.waiting == 0 {
            let depth = node.outer.some().map_or(0, |outer| self.nodes[outer].depth);
            self.ready.push(u128::from(depth) << 64 | u128::from(priority(function, block)));
        }
    }

    #[cold]
    fn release_irreducible_entries(&mut self, function: &Function, cfg: &Cfg, from: Block) {
        let is_later =
            |entering: &IrreducibleEntry| cfg.position(entering.from) > cfg.position(from);
        let mut index = self.irreducible_entries.partition_point(is_later);
        while let Some(&entering) = self.irreducible_entries.get(index).filter(|it| it.from == from)
        {
            self.release(function, entering.header);
            index += 1;
        }
    }

    /// The reachable blocks as they are laid out: each after its dominators and its forward
    /// predecessors, every loop in one piece, and otherwise by [`Function::rank`].
    #[inline]
    pub fn order(&self) -> &[Block] {
        self.layout.blocks()
    }

    /// [`Self::order`] and [`Self::position`] in one.
    #[inline]
    pub fn layout(&self) -> &Order {
        &self.layout
    }

    /// The place of a reachable block in [`Self::order`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.layout.position(block)
    }

    /// The number of loops that hold a block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// Whether a loop starts at this block.
    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.nodes[block].size != 0
    }

    /// Whether a block is in a loop that holds no other.
    #[inline]
    pub fn is_innermost(&self, block: Block) -> bool {
        self.header(block).is_some_and(|header| !self.nodes[header].has_inner)
    }

    /// The innermost loop that holds a block.
    #[inline]
    pub fn header(&self, block: Block) -> Option<Block> {
        if self.is_header(block) { Some(block) } else { self.parent(block) }
    }

    /// The loop around the loop of `header`.
    #[inline]
    pub fn parent(&self, header: Block) -> Option<Block> {
        self.nodes[header].outer.some()
    }

    /// Every loop, in the order of the layout: outer loops before those inside them.
    #[inline]
    pub fn headers(&self) -> &[Block] {
        &self.headers
    }

    /// The blocks of a loop, header first, with those of its inner loops.
    #[inline]
    pub fn blocks(&self, header: Block) -> &[Block] {
        &self.order()[self.position(header) as usize..][..self.nodes[header].size as usize]
    }

    /// Whether the loop of `header` holds `block`.
    #[inline]
    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.position(block).wrapping_sub(self.position(header)) < self.nodes[header].size
    }

    /// Whether every loop is entered only through its header, which then dominates it.
    #[inline]
    pub fn is_reducible(&self) -> bool {
        self.irreducible_entries.is_empty()
    }
}
