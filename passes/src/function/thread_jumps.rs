//! Jump threading: an edge that decides its target's branch gets a copy of that block, which
//! jumps straight on. Loop headers are left alone, since a way around one is a second entry.

use farrier_ir::{Block, Effect, Function, Opcode, Predecessor, Value};

use super::fold::{edge_taken, fold};
use crate::copy::{TailDuplicator, is_small};
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::{operand_count, terminator};

/// How many operations deep a condition is worked out.
const MAX_DEPTH: u32 = 4;

/// A copy takes time by the edges and parameters of its block and by the [`operand_count`] of its instructions.
const MAX_WIDTH: usize = 32;
const MAX_OPERANDS: usize = 256;

define_pass! {
    /// Sends an edge that decides the next branch straight to where that branch would go.
    ThreadJumps {
        /// The most instructions that are copied for one edge.
        max_size: u32 = 4,
    }
    buffers {
        duplicator: TailDuplicator,
        /// Each edge, with the operand that it gives the branch.
        decided: Vec<(Predecessor, u128)>,
    }
}

impl FunctionPass for ThreadJumps {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        for &block in cfg.order() {
            let predecessors @ [_, _, ..] = cfg.predecessors(block) else { continue };
            let last = terminator(function, block);
            if matches!(function[last].op, Opcode::Branch | Opcode::Switch)
                && !cfg.is_header(block)
                && function.params(block).len().max(function.edges(last).len()) <= MAX_WIDTH
                && is_small(function, block, self.max_size)
                && function.insts(block).all(|value| operand_count(function, value) <= MAX_OPERANDS)
            {
                self.decided.extend(predecessors.iter().filter_map(|&from| {
                    Some((from, Path { function, from, block }.operand(last)?))
                }));
            }
        }
        let target = |(from, _): &(Predecessor, _)| function.target(from.edge);
        self.duplicator.keep_affordable(function, cfg, &mut self.decided, target);
        // Last first, so that a block's own edges are threaded before it is copied.
        for (from, bits) in self.decided.drain(..).rev() {
            if self.duplicator.has_room(function, function.target(from.edge)) {
                let copy = self.duplicator.copy_target(function, from.block, from.edge);
                let last = terminator(function, copy);
                function.keep_only_edge(last, edge_taken(function, last, bits));
            }
        }
        Outcome::ControlFlow.when(self.duplicator.finish(function, context.analyses))
    }

    fn keeps_bindings(&self) -> bool {
        true
    }
}

/// A block, entered by one edge.
struct Path<'a> {
    function: &'a Function,
    from: Predecessor,
    block: Block,
}

impl Path<'_> {
    /// Bits that take the block's terminator the way that it goes on this path.
    fn operand(&self, last: Value) -> Option<u128> {
        let condition = self.function[last].arg(0);
        self.constant(condition, MAX_DEPTH).or_else(|| {
            let is_branch = self.function[last].op == Opcode::Branch;
            if is_branch { self.repeated_test(condition).map(u128::from) } else { None }
        })
    }

    /// What a parameter is on this path. Any other value is itself.
    fn incoming(&self, value: Value) -> Value {
        if self.function[value].op != Opcode::Param {
            return value;
        }
        let position = self.function.params(self.block).iter().position(|&param| param == value);
        position.map_or(value, |position| self.function.edge_args(self.from.edge)[position])
    }

    fn constant(&self, value: Value, depth: u32) -> Option<u128> {
        let function = self.function;
        if let Some(bits) = function.as_constant(self.incoming(value)) {
            return Some(bits);
        }
        let inst = &function[value];

        if depth == 0 || inst.op.effect() != Effect::Pure {
            return None;
        }
        fold(function, inst, |arg| self.constant(arg, depth - 1))
    }

    /// Whether `condition` holds, if the branch that leads here has just tested the same.
    fn repeated_test(&self, condition: Value) -> Option<bool> {
        let function = self.function;
        let branch = terminator(function, self.from.block);
        if function[branch].op != Opcode::Branch {
            return None;
        }
        let (tested, held) = (function[branch].arg(0), self.from.edge == function.edge(branch, 0));
        if self.incoming(condition) == tested {
            return Some(held);
        }
        let mut compare = function[condition];
        if compare.op != Opcode::Icmp {
            return None;
        }
        compare.args_mut().iter_mut().for_each(|arg| *arg = self.incoming(*arg));
        let negation = compare.with_int_cond(compare.int_cond().negated());
        [(compare, held), (negation, !held)]
            .into_iter()
            .find_map(|(inst, holds)| (inst == function[tested]).then_some(holds))
    }
}
