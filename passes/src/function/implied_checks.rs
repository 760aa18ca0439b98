//! Decides comparisons that a dominating branch or `trap_if` has settled. It keeps the control flow.
//!
//! A walk down the dominator tree keeps, for each value, a chain of comparisons that are known to
//! hold. This removes a repeated bounds check, and one that a stricter check implies.

use std::ops::RangeInclusive;

use farrier_ir::{Block, Cfg, Function, Inst, IntCond, Opcode, Table, Type, Value};

use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::{InstWalker, terminator};

/// How many of the facts about one value are looked at.
const MAX_FACTS: usize = 8;

const NO_FACT: u32 = u32::MAX;

define_pass! {
    /// Removes checks and decides comparisons that a dominating test implies.
    ImpliedChecks {}
    buffers {
        /// A stack: facts of outer blocks lie below those of inner ones.
        facts: Vec<Fact>,
        /// The latest fact about each value.
        latest: Table<Value, u32>,
    }
}

/// `x cond y` holds.
#[derive(Clone, Copy, Debug)]
struct Fact {
    x: Value,
    cond: IntCond,
    y: Value,
    /// The position in the dominator tree's preorder at which it ends.
    until: usize,
    previous: u32,
}

impl FunctionPass for ImpliedChecks {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        let dominators = context.analyses.dominators(function);
        self.facts.clear();
        self.latest.reset(function.value_count(), NO_FACT);
        let mut has_changed = false;
        for (position, &block) in dominators.preorder().iter().enumerate() {
            while let Some(fact) = self.facts.pop_if(|fact| fact.until <= position) {
                self.latest[fact.x] = fact.previous;
            }
            let until = dominators.span(block).end;
            if let Some((condition, holds)) = entry_condition(function, cfg, block) {
                self.learn(function, condition, holds, until);
            }
            let mut walk = InstWalker::from_start(function, block);
            while let Some(value) = walk.next(function) {
                has_changed |= self.visit(function, value, until);
            }
        }
        Outcome::Values.when(has_changed)
    }
}

/// The condition of the branch that is the only way into a block, and whether it held.
fn entry_condition(function: &Function, cfg: &Cfg, block: Block) -> Option<(Value, bool)> {
    let [from] = cfg.predecessors(block) else { return None };
    let last = terminator(function, from.block);
    (function[last].op == Opcode::Branch)
        .then(|| (function[last].arg(0), from.edge == function.edge(last, 0)))
}

/// What it means that `condition` is not 0.
fn as_comparison(function: &mut Function, condition: Value) -> (Value, IntCond, Value) {
    match function[condition] {
        inst @ Inst { op: Opcode::Icmp, .. } => (inst.arg(0), inst.int_cond(), inst.arg(1)),
        _ => (condition, IntCond::Ne, function.constant(Type::I32, 0)),
    }
}

impl ImpliedChecks {
    /// Says whether the instruction changed.
    #[inline]
    fn visit(&mut self, function: &mut Function, value: Value, until: usize) -> bool {
        let op = function[value].op;
        if !matches!(op, Opcode::TrapIf | Opcode::Branch | Opcode::Select) {
            return false;
        }
        let condition = function[value].arg(0);
        match self.decide(function, condition) {
            Some(false) if op == Opcode::TrapIf => function.remove(value),
            Some(holds) => function.args_mut(value)[0] = function.constant(Type::I32, holds.into()),
            None if op == Opcode::TrapIf => {
                self.learn(function, condition, false, until);
                return false;
            }
            None => return false,
        }
        true
    }

    fn learn(&mut self, function: &mut Function, condition: Value, holds: bool, until: usize) {
        let (x, cond, y) = as_comparison(function, condition);
        let cond = if holds { cond } else { cond.negated() };
        for (x, cond, y) in [(x, cond, y), (y, cond.swapped(), x)] {
            if function[x].op != Opcode::Const {
                let previous = std::mem::replace(&mut self.latest[x], self.facts.len() as u32);
                self.facts.push(Fact { x, cond, y, until, previous });
            }
        }
    }

    fn decide(&self, function: &mut Function, condition: Value) -> Option<bool> {
        let (x, cond, y) = as_comparison(function, condition);
        let latest = self.facts.get(*self.latest.get(x)? as usize);
        let facts = std::iter::successors(latest, |fact| self.facts.get(fact.previous as usize));
        facts.take(MAX_FACTS).find_map(|fact| {
            let implies = |cond| implies(function, fact, cond, y);
            if implies(cond) { Some(true) } else { implies(cond.negated()).then_some(false) }
        })
    }
}

/// Whether `fact.x cond y` follows from `fact`.
fn implies(function: &Function, fact: &Fact, cond: IntCond, y: Value) -> bool {
    use IntCond::*;
    if fact.y == y {
        return fact.cond == cond
            || matches!(
                (fact.cond, cond),
                (Eq, Sle | Sge | Ule | Uge)
                    | (Slt, Sle | Ne)
                    | (Sgt, Sge | Ne)
                    | (Ult, Ule | Ne)
                    | (Ugt, Uge | Ne)
            );
    }
    let (Some(known), Some(asked)) = (function.as_constant(fact.y), function.as_constant(y)) else {
        return false;
    };
    let all = function.ty(y).mask();
    let (known, asked) = (arc(fact.cond, known, all), arc(cond, asked, all));
    known.zip(asked).is_some_and(|(known, asked)| {
        let from_start = |bits: &u128| bits.wrapping_sub(*asked.start()) & all;
        from_start(known.start()) <= from_start(known.end())
            && from_start(known.end()) <= from_start(asked.end())
    })
}

/// The values for which `x cond bound` holds, counting up and wrapping round; none if there are none.
fn arc(cond: IntCond, bound: u128, all: u128) -> Option<RangeInclusive<u128>> {
    use IntCond::*;
    let (least, greatest) = if cond.is_signed() { (all ^ all >> 1, all >> 1) } else { (0, all) };
    let (below, above) = (bound.wrapping_sub(1) & all, bound.wrapping_add(1) & all);
    match cond {
        Eq => Some(bound..=bound),
        Ne => Some(above..=below),
        Slt | Ult => (bound != least).then_some(least..=below),
        Sle | Ule => Some(least..=bound),
        Sgt | Ugt => (bound != greatest).then_some(above..=greatest),
        Sge | Uge => Some(bound..=greatest),
    }
}
