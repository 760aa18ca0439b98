//! Edges, loops and dominance, read off the structure of the source while it is translated.
//!
//! A *stretch* is a block, numbered in the source's order. The path holds stretches that dominate
//! the current one, so each dominates those from itself up to the one at which it left the path.
//! This may miss a dominator, but never invents one.

use farrier_ir::{Block, Edge, Function};

pub(super) type Stretch = u32;

/// The function's entry. As the header of a loop, it stands for being in none.
pub(super) const ENTRY: Stretch = 0;

/// The end of a stretch that is still on the path, or of a loop that is still open.
const NOT_YET: Stretch = Stretch::MAX;

/// A list of the edges to one block, latest first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Sources(u32);

impl Sources {
    pub(super) const EMPTY: Self = Self(u32::MAX);
}

/// The head of a list of edges.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) edge: Edge,
    pub(super) stretch: Stretch,
    pub(super) rest: Sources,
}

#[derive(Clone, Copy)]
struct Row {
    block: Block,
    sources: Sources,
    /// The first later stretch that it does not dominate.
    end: Stretch,
    /// Its nearest dominator, and one further up, by which a climb takes few steps.
    parent: Stretch,
    leap: Stretch,
    /// The header of the innermost loop that was open when it began. For a header, itself.
    header: Stretch,
    /// For a header, the header of the loop around its own, and the last stretch that may lead to it.
    outer: Stretch,
    last_source: Stretch,
}

#[derive(Default)]
pub(super) struct Stretches {
    path: Vec<Stretch>,
    rows: Vec<Row>,
    sources: Vec<Source>,
    open_loop: Stretch,
}

impl Stretches {
    /// Starts at the entry of a function.
    pub(super) fn reset(&mut self) {
        self.path.clear();
        self.rows.clear();
        self.sources.clear();
        self.open_loop = ENTRY;
        self.begin(Function::ENTRY, Sources::EMPTY, ENTRY);
    }

    #[inline]
    pub(super) fn current(&self) -> Stretch {
        self.rows.len() as Stretch - 1
    }

    /// The header of the innermost open loop.
    #[inline]
    pub(super) fn open_loop(&self) -> Stretch {
        self.open_loop
    }

    /// Makes a list one edge longer.
    #[inline]
    pub(super) fn add_source(&mut self, rest: Sources, edge: Edge, stretch: Stretch) -> Sources {
        self.sources.push(Source { edge, stretch, rest });
        Sources(self.sources.len() as u32 - 1)
    }

    /// Enters a block. No forward edge to it leaves a stretch before `first_source`, so what has
    /// stayed on the path since then dominates all its sources, and so the block.
    #[inline]
    pub(super) fn begin(&mut self, block: Block, sources: Sources, first_source: Stretch) {
        let next = self.rows.len() as Stretch;
        while let Some(stretch) = self.path.pop_if(|stretch| *stretch > first_source) {
            self.rows[stretch as usize].end = next;
        }
        let depth = self.path.len();
        let [parent, leap] = [depth.wrapping_sub(1), depth & depth.wrapping_sub(1)]
            .map(|depth| self.path.get(depth).copied().unwrap_or(ENTRY));
        let (end, header, last_source) = (NOT_YET, self.open_loop, NOT_YET);
        self.rows.push(Row {
            block,
            sources,
            end,
            parent,
            leap,
            header,
            outer: header,
            last_source,
        });
        self.path.push(next);
    }

    /// Makes the stretch that has just begun the header of a loop.
    pub(super) fn begin_loop(&mut self) {
        self.open_loop = self.current();
        self.rows[self.open_loop as usize].header = self.open_loop;
    }

    /// Closes the innermost loop, now that all edges to its header are known.
    pub(super) fn end_loop(&mut self, sources: Sources) {
        let last_source = match self.first(sources) {
            None => ENTRY,
            Some(Source { stretch, .. }) if self.header(stretch) == self.open_loop => stretch,
            // An inner loop can bring later stretches back to that edge.
            Some(_) => self.current(),
        };
        let header = &mut self.rows[self.open_loop as usize];
        (header.sources, header.last_source) = (sources, last_source);
        self.open_loop = header.outer;
    }

    /// `later` must not be before `earlier`.
    #[inline]
    pub(super) fn dominates(&self, earlier: Stretch, later: Stretch) -> bool {
        later < self.rows[earlier as usize].end
    }

    /// The first stretch after `limit` that dominates `stretch`, which is after it too.
    #[inline]
    pub(super) fn first_dominator_after(&self, limit: Stretch, mut stretch: Stretch) -> Stretch {
        loop {
            let Row { parent, leap, .. } = self.rows[stretch as usize];
            if parent <= limit {
                return stretch;
            }
            stretch = if leap > limit { leap } else { parent };
        }
    }

    /// The header of the innermost `loop` that a stretch began in.
    #[inline]
    pub(super) fn header(&self, stretch: Stretch) -> Stretch {
        self.rows[stretch as usize].header
    }

    /// The header of the `loop` around that of `header`.
    #[inline]
    pub(super) fn outer(&self, header: Stretch) -> Stretch {
        self.rows[header as usize].outer
    }

    /// Whether a loop may go round again after `stretch`, which is not before its header.
    #[inline]
    pub(super) fn may_repeat_after(&self, header: Stretch, stretch: Stretch) -> bool {
        stretch <= self.rows[header as usize].last_source
    }

    #[inline]
    pub(super) fn block(&self, stretch: Stretch) -> Block {
        self.rows[stretch as usize].block
    }

    /// The edges to a stretch. An open loop's header has only some of them.
    #[inline]
    pub(super) fn sources(&self, stretch: Stretch) -> Sources {
        self.rows[stretch as usize].sources
    }

    #[inline]
    pub(super) fn first(&self, sources: Sources) -> Option<Source> {
        self.sources.get(sources.0 as usize).copied()
    }

    /// The edges of a list.
    #[inline]
    pub(super) fn each(&self, sources: Sources) -> impl Iterator<Item = Source> {
        std::iter::successors(self.first(sources), |source| self.first(source.rest))
    }
}
