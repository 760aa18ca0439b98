//! Sparse conditional constant propagation: assumes that a value is constant and a block is dead
//! until it learns otherwise, and so finds constants that loops carry.
//!
//! It iterates in reverse postorder, which needs no lists of uses; another iteration is due only
//! when a back edge brings news. Branches that it resolves get a constant operand, for
//! `SimplifyCfg` to fold.

use farrier_ir::{Block, Cfg, Edge, Function, Opcode, Table, Type, Value};

use super::fold::{edge_taken, fold};
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::{InstWalker, terminator};

/// After this many iterations, the last assumes the worst of every loop.
const MAX_ITERATIONS: usize = 6;

define_pass! {
    /// Finds values that are constant on all the paths that can run.
    Sccp {}
    buffers {
        /// None while nothing is known, then a constant, and the value itself once it varies.
        known: Table<Value, Value>,
        can_run: Table<Block, bool>,
    }
}

impl FunctionPass for Sccp {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        self.known.reset(function.value_count(), Value::NONE);
        self.can_run.reset(function.block_count(), false);
        self.give_up(function, Function::ENTRY);
        if (0..MAX_ITERATIONS).all(|_| self.iterate(function, cfg)) {
            for &block in cfg.order() {
                if cfg.is_header(block) {
                    self.give_up(function, block);
                }
            }
            self.iterate(function, cfg);
        }
        let mut has_changed = false;
        for &block in cfg.order().iter().filter(|&&block| self.can_run[block]) {
            has_changed |= self.rewrite(function, cfg, block);
        }
        Outcome::Values.when(has_changed)
    }
}

impl Sccp {
    fn give_up(&mut self, function: &Function, block: Block) {
        self.can_run[block] = true;
        function.params(block).iter().for_each(|&param| self.known[param] = param);
    }

    #[inline]
    fn constant(&self, function: &Function, value: Value) -> Option<Value> {
        let known = if function[value].op == Opcode::Const { value } else { self.known[value] };
        known.some().filter(|&known| function[known].op == Opcode::Const)
    }

    /// Says whether another iteration is due.
    fn iterate(&mut self, function: &mut Function, cfg: &Cfg) -> bool {
        let mut is_due = false;
        for &block in cfg.order() {
            if !self.can_run[block] {
                continue;
            }
            let mut walk = InstWalker::from_start(function, block);
            while let Some(value) = walk.next(function) {
                if self.known[value] != value {
                    self.known[value] = self.evaluate(function, value).unwrap_or(value);
                }
            }
            let last = terminator(function, block);
            let chooses = matches!(function[last].op, Opcode::Branch | Opcode::Switch);
            let operand = chooses.then(|| self.constant(function, function[last].arg(0))).flatten();
            let taken = operand.map(|operand| edge_taken(function, last, function[operand].bits()));
            for edge in function.edges(last).filter(|&edge| taken.is_none_or(|only| only == edge)) {
                let is_back_edge = cfg.position(function.target(edge)) <= cfg.position(block);
                is_due |= self.follow(function, edge) && is_back_edge;
            }
        }
        is_due
    }

    #[inline]
    fn evaluate(&self, function: &mut Function, value: Value) -> Option<Value> {
        let inst = function[value];
        let first = self.constant(function, *inst.args().first()?)?;
        if inst.op == Opcode::Select {
            return self
                .constant(function, inst.arg(if function[first].bits() != 0 { 1 } else { 2 }));
        }
        let bits =
            fold(function, &inst, |arg| Some(function[self.constant(function, arg)?].bits()));
        let bits = bits.filter(|_| inst.ty != Type::Void)?;
        Some(function.constant(inst.ty, bits))
    }

    /// Says whether the target learnt anything.
    fn follow(&mut self, function: &Function, edge: Edge) -> bool {
        let target = function.target(edge);
        let mut is_news = !std::mem::replace(&mut self.can_run[target], true);
        for (&param, &arg) in function.params(target).iter().zip(function.edge_args(edge)) {
            let old = self.known[param];
            let agrees = |&constant: &Value| old == Value::NONE || old == constant;
            self.known[param] = self.constant(function, arg).filter(agrees).unwrap_or(param);
            is_news |= self.known[param] != old;
        }
        is_news
    }

    fn rewrite(&self, function: &mut Function, cfg: &Cfg, block: Block) -> bool {
        let varies = |&param: &Value| self.known[param] == param;
        let mut has_changed = !function.params(block).iter().all(varies);
        if has_changed {
            let params = function.params(block).to_vec();
            let is_kept: Vec<bool> = params.iter().map(varies).collect();
            for &param in params.iter().filter(|param| !varies(param)) {
                function.replace(param, self.known[param]);
            }
            super::retain_params(function, cfg, block, &is_kept);
        }
        let mut walk = InstWalker::from_start(function, block);
        while let Some(value) = walk.next(function) {
            if self.known[value] != value {
                function.replace(value, self.known[value]);
                has_changed = true;
            }
        }
        has_changed
    }
}
