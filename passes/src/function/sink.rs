//! Moves a pure instruction down to the one place that uses it, if that place runs less often: a
//! later block, or an edge out of a loop, which then gets a block of its own.
//!
//! A backward walk meets all of a value's uses before it, so whole expressions follow their users.

use farrier_ir::{Block, Edge, Effect, Function, Opcode, Table, Value};

use crate::analysis::Loops;
use crate::copy::append_jump;
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};

define_pass! {
    /// Moves a computation to the branch or loop exit that alone needs it.
    Sink {}
    buffers {
        sites: Table<Value, Site>,
        /// The block that each edge has been given.
        edge_blocks: Table<Edge, Block>,
        args: Vec<Value>,
    }
}

/// Where a value is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Site {
    Nowhere,
    Block(Block),
    /// Only on or along this edge out of a loop, which leaves that block.
    Exit(Edge, Block),
    Several,
}

impl FunctionPass for Sink {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let loops = context.analyses.loops(function);
        self.sites.reset(function.value_count(), Site::Nowhere);
        self.edge_blocks.reset(function.edge_count(), Block::NONE);
        let (block_count, mut has_moved) = (function.block_count(), false);
        for &block in loops.order().iter().rev() {
            self.note_edges(function, loops, block);
            let mut next = function.last_inst(block);
            while let Some(value) = next {
                next = function.previous_inst(value);
                let mut site = Site::Block(block);
                if self.sites[value] != site
                    && is_better(function, loops, value, block, self.sites[value])
                {
                    site = self.sites[value];
                    self.move_to(function, value, site);
                    has_moved = true;
                }
                function.args(value).iter().for_each(|&arg| self.note(arg, site));
            }
        }
        let has_split = function.block_count() > block_count;
        Outcome::ControlFlow.when(has_split).max(Outcome::Values.when(has_moved))
    }

    fn keeps_bindings(&self) -> bool {
        true
    }
}

impl Sink {
    #[inline]
    fn note_edges(&mut self, function: &Function, loops: &Loops, block: Block) {
        for edge in function.successors(block) {
            let is_exit = loops.depth(function.target(edge)) < loops.depth(block);
            let site = if is_exit { Site::Exit(edge, block) } else { Site::Block(block) };
            function.edge_args(edge).iter().for_each(|&arg| self.note(arg, site));
        }
    }

    #[inline]
    fn note(&mut self, value: Value, site: Site) {
        let known = &mut self.sites[value];
        *known = match (*known, site) {
            (Site::Nowhere, _) => site,
            (old, new) if old == new => old,
            (Site::Block(a) | Site::Exit(_, a), Site::Block(b) | Site::Exit(_, b)) if a == b => {
                Site::Block(a)
            }
            _ => Site::Several,
        };
    }

    fn move_to(&mut self, function: &mut Function, value: Value, site: Site) {
        let block = match site {
            Site::Exit(edge, from) => self.split_edge(function, edge, from),
            Site::Block(block) => block,
            Site::Nowhere | Site::Several => return,
        };
        if let Some(first) = function.first_inst(block) {
            function.remove(value);
            function.insert_before(first, value);
            function.note_moved(value);
        }
    }

    fn split_edge(&mut self, function: &mut Function, edge: Edge, from: Block) -> Block {
        if self.edge_blocks[edge] == Block::NONE {
            let (block, target) = (function.add_block(), function.target(edge));
            self.args.clear();
            self.args.extend_from_slice(function.edge_args(edge));
            append_jump(function, block, target, &self.args);
            function.set_rank(block, function.rank(target));
            function.set_cold(block, function.is_cold(from) || function.is_cold(target));
            function.redirect(edge, block, &[]);
            self.edge_blocks[edge] = block;
        }
        self.edge_blocks[edge]
    }
}

/// Whether `value`, which is in `home`, may move to `site` and gains by it.
#[inline]
fn is_better(function: &Function, loops: &Loops, value: Value, home: Block, site: Site) -> bool {
    let inst = &function[value];
    let (Site::Block(block) | Site::Exit(_, block)) = site else { return false };
    if inst.op.effect() != Effect::Pure
        || loops.header(block).is_some_and(|header| !loops.contains(header, home))
    {
        return false;
    }
    // Two operands on the way there take more registers than one result.
    let held = inst.args().iter().filter(|&&arg| function[arg].op != Opcode::Const).count();
    held <= 1 || block == home
}
