//! Turns a loop that tests at the top and jumps back into one that tests at the bottom.
//!
//! The way in gets a copy of the header as a guard. The header itself is then reached only from the
//! loop's end, and the block after it is the new header.

use farrier_ir::{Block, Cfg, Function, Opcode, Predecessor};

use super::has_loops;
use crate::analysis::Loops;
use crate::copy::{TailDuplicator, append_jump, is_small};
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::terminator;

/// A latch's edges are searched once for each of them that goes back.
const MAX_LATCH_EDGES: usize = 32;

define_pass! {
    /// Moves a loop's test to its end, so that an iteration takes one branch.
    RotateLoops {
        /// The most instructions in a header that is copied.
        max_size: u32 = 12,
    }
    buffers {
        duplicator: TailDuplicator,
        /// Each loop's way in, and the position of the header's edge that stays inside.
        chosen: Vec<(Predecessor, usize)>,
    }
}

impl FunctionPass for RotateLoops {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        if !has_loops(cfg) || !context.analyses.loops(function).is_reducible() {
            return Outcome::Unchanged;
        }
        let loops = context.analyses.loops(function);
        for &header in loops.headers() {
            if is_small(function, header, self.max_size) && !function.is_cold(header) {
                self.chosen.extend(entrance_and_body(function, cfg, loops, header));
            }
        }
        let target = |(from, _): &(Predecessor, _)| function.target(from.edge);
        self.duplicator.keep_affordable(function, cfg, &mut self.chosen, target);
        // Last first: a header's exit may be the way into the next loop, and is copied with it.
        for (entering, inside) in self.chosen.drain(..).rev() {
            if self.duplicator.has_room(function, function.target(entering.edge)) {
                let guard = self.duplicator.copy_target(function, entering.block, entering.edge);
                add_preheader(function, guard, inside);
            }
        }
        Outcome::ControlFlow.when(self.duplicator.finish(function, context.analyses))
    }

    fn keeps_bindings(&self) -> bool {
        true
    }
}

fn entrance_and_body(
    function: &Function,
    cfg: &Cfg,
    loops: &Loops,
    header: Block,
) -> Option<(Predecessor, usize)> {
    let (&entering, latches) = cfg.predecessors(header).split_first()?;
    let branch = terminator(function, header);
    let leaves = |edge| !loops.contains(header, function.target(edge));
    let only_repeats = |latch: &Predecessor| {
        let mut edges = function.successors(latch.block);
        loops.contains(header, latch.block) && edges.len() <= MAX_LATCH_EDGES && !edges.any(leaves)
    };
    if function[branch].op != Opcode::Branch || !latches.iter().all(only_repeats) {
        return None;
    }
    let inside = 1 - function.edges(branch).position(leaves)?;
    let edge = function.edge(branch, inside);
    let is_plain = cfg.predecessors(function.target(edge)).len() == 1;
    (is_plain && function.edge_args(edge).is_empty()).then_some((entering, inside))
}

/// Puts an empty block on the guard's edge into the loop, as a place to hoist to.
fn add_preheader(function: &mut Function, guard: Block, inside: usize) {
    let edge = function.edge(terminator(function, guard), inside);
    let preheader = function.add_block();
    function.set_rank(preheader, function.rank(guard));
    append_jump(function, preheader, function.target(edge), &[]);
    function.redirect(edge, preheader, &[]);
}
