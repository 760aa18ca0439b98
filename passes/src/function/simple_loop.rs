//! Loops of one block, as `RotateLoops` and `SimplifyCfg` leave them, and their induction variables.

use farrier_ir::{
    Anchor, Binding, Block, Bound, Cfg, Edge, Function, IntCond, Opcode, Predecessor, Value,
};

use super::checks::Comparison;
use crate::matchers::with_constant;
use crate::walk::terminator;

/// A block that branches back to itself, and has one other way in.
#[derive(Clone, Copy, Debug)]
pub(super) struct SimpleLoop {
    pub(super) block: Block,
    pub(super) entry: Predecessor,
    pub(super) back: Edge,
    pub(super) exit: Edge,
    pub(super) branch: Value,
}

/// The loop repeats while `next cond bound`, where `next` is the parameter plus the step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counter {
    pub(super) position: usize,
    pub(super) step: u128,
    pub(super) cond: IntCond,
    pub(super) bound: Value,
}

impl SimpleLoop {
    #[inline]
    pub(super) fn at(function: &Function, cfg: &Cfg, block: Block) -> Option<Self> {
        let &[entry, back] = cfg.predecessors(block) else { return None };
        let branch = terminator(function, block);
        if back.block != block || function[branch].op != Opcode::Branch {
            return None;
        }
        let exit = function.edges(branch).find(|&edge| edge != back.edge)?;
        Some(Self { block, entry, back: back.edge, exit, branch })
    }

    /// Makes the source's variables that the loop assigns unknown from the start of a new block,
    /// which does some of its iterations.
    pub(super) fn forget_variables(&self, function: &mut Function, from: Block) {
        let before = function.insts(self.block).map(|value| function.anchor_before(value));
        let assigned = before.chain([Anchor::Edge(self.back)]).flat_map(|it| function.bindings(it));
        let unknown =
            Vec::from_iter(assigned.map(|it| Binding { bound: Bound::Unknown, ..it.clone() }));
        function.bind_copies(Anchor::Start(from), unknown);
    }

    /// What each iteration adds to a parameter, if that is a constant.
    pub(super) fn step(&self, function: &Function, position: usize) -> Option<u128> {
        let next = function.edge_args(self.back)[position];
        let (param, step) = with_constant(function, next, Opcode::Iadd)?;
        (param == function.params(self.block)[position]).then_some(step)
    }

    pub(super) fn counter(&self, function: &mut Function) -> Option<Counter> {
        let repeats_if_true = self.back == function.edge(self.branch, 0);
        let test = Comparison::of(function, function[self.branch].arg(0)).when(repeats_if_true);
        test.both_ways().into_iter().find_map(|Comparison { x: next, cond, y: bound }| {
            let position = function.edge_args(self.back).iter().position(|&arg| arg == next)?;
            Some(Counter { position, step: self.step(function, position)?, cond, bound })
        })
    }
}
