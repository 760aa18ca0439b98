//! Finds the cold blocks, and ranks them last. Other blocks keep the order that they were given.
//!
//! A block is cold if it is marked so, if every way on from it ends in a trap or a cold block, or
//! if every way to it is cold. A loop never becomes cold by its exits.

use farrier_ir::{Block, Function, Opcode, Table};

use crate::walk::terminator;
use crate::{Context, FunctionPass, Outcome, define_pass};

/// Below the rank of a block that has none yet.
const LAST_RANK: u32 = u32::MAX - 1;

define_pass! {
    /// Marks the paths that end in a trap as cold, and moves cold blocks out of line.
    Layout {}
    buffers {
        is_cold: Table<Block, bool>,
    }
}

impl FunctionPass for Layout {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        self.is_cold.reset(function.block_count(), false);
        let mut has_cold = false;
        for &block in cfg.order().iter().rev() {
            let last = terminator(function, block);
            let mut edges = function.edges(last);
            self.is_cold[block] = function.is_cold(block)
                || function[last].op == Opcode::Trap
                || (edges.len() > 0 && edges.all(|edge| self.is_cold[function.target(edge)]));
            has_cold |= self.is_cold[block];
        }
        // Where every path is cold, none is colder than another.
        if !has_cold || self.is_cold[Function::ENTRY] {
            return Outcome::Unchanged;
        }
        let mut has_changed = false;
        for &block in &cfg.order()[1..] {
            let mut forward = (cfg.predecessors(block).iter())
                .take_while(|from| cfg.position(from.block) < cfg.position(block));
            if self.is_cold[block] || forward.all(|from| function.is_cold(from.block)) {
                has_changed |= function.rank(block) != LAST_RANK;
                function.set_cold(block, true);
                function.set_rank(block, LAST_RANK);
            }
        }
        Outcome::Layout.when(has_changed)
    }
}
