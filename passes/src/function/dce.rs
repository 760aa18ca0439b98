//! Removes instructions and block parameters that nothing needs, cycles of them included.
//!
//! One backward walk meets most uses before their definitions. A value that it passes unused is
//! set aside; if a back edge turns out to need it after all, a work list revives it.

use farrier_ir::{Block, Cfg, Function, Opcode, Table, Value};

use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};

define_pass! {
    /// Removes unused instructions and block parameters.
    Dce {}
    buffers {
        /// `UNSEEN`, `LIVE`, or `PASSED` plus a parameter's position.
        states: Table<Value, u32>,
        passed: Vec<Value>,
        /// Blocks with a parameter that was passed.
        passed_blocks: Vec<Block>,
        /// Values to revive, with their positions.
        revived: Vec<(Value, u32)>,
        is_kept: Vec<bool>,
    }
}

const UNSEEN: u32 = 0;
const LIVE: u32 = 1;
const PASSED: u32 = 2;

impl FunctionPass for Dce {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        self.states.reset(function.value_count(), UNSEEN);
        for &block in cfg.order().iter().rev() {
            self.visit(function, cfg, block);
        }
        while let Some((value, position)) = self.revived.pop() {
            match function.block_of(value) {
                Some(block) if function[value].op == Opcode::Param => {
                    self.mark_inputs(function, cfg, block, position as usize);
                }
                _ => function.args(value).iter().for_each(|&arg| self.mark(arg)),
            }
        }
        let mut has_changed = false;
        for value in self.passed.drain(..).filter(|&value| self.states[value] != LIVE) {
            function.remove(value);
            has_changed = true;
        }
        while let Some(block) = self.passed_blocks.pop() {
            self.is_kept.clear();
            self.is_kept.extend(function.params(block).iter().map(|&p| self.states[p] == LIVE));
            has_changed |= self.is_kept.contains(&false);
            super::retain_params(function, cfg, block, &self.is_kept);
        }
        Outcome::Values.when(has_changed)
    }
}

impl Dce {
    #[inline]
    fn visit(&mut self, function: &Function, cfg: &Cfg, block: Block) {
        for value in function.insts_backward(block) {
            if self.states[value] == LIVE || !function[value].is_removable() {
                function.args(value).iter().for_each(|&arg| self.mark(arg));
            } else {
                self.states[value] = PASSED;
                self.passed.push(value);
            }
        }
        if block == Function::ENTRY {
            return;
        }
        for (position, &param) in function.params(block).iter().enumerate() {
            if self.states[param] == LIVE {
                self.mark_inputs(function, cfg, block, position);
            } else {
                self.states[param] = PASSED + position as u32;
                if self.passed_blocks.last() != Some(&block) {
                    self.passed_blocks.push(block);
                }
            }
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        let state = std::mem::replace(&mut self.states[value], LIVE);
        if state >= PASSED {
            self.revived.push((value, state - PASSED));
        }
    }

    #[inline]
    fn mark_inputs(&mut self, function: &Function, cfg: &Cfg, block: Block, position: usize) {
        for predecessor in cfg.predecessors(block) {
            self.mark(function.edge_args(predecessor.edge)[position]);
        }
    }
}
