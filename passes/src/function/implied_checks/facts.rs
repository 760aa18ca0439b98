//! The comparisons that hold at one point of a walk down the dominator tree.

use std::ops::{Range, RangeInclusive};

use farrier_ir::{Block, Cfg, Dominators, Function, IntCond, Opcode, Predecessor, Table, Value};

use super::super::checks::Comparison;
use super::ranges;
use crate::walk::terminator;

/// How many of the facts about one value are looked at.
const MAX_FACTS: usize = 8;

const NO_FACT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Entry {
    fact: Comparison,
    /// The position in the dominator tree's preorder at which it ends.
    until: usize,
    previous: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    /// Those of outer blocks lie below those of inner ones.
    stack: Vec<Entry>,
    /// The latest about each value.
    latest: Table<Value, u32>,
    until: usize,
    max_steps: u32,
}

impl Facts {
    pub(super) fn reset(&mut self, function: &Function, max_steps: u32) {
        self.stack.clear();
        self.latest.reset(function.value_count(), NO_FACT);
        self.max_steps = max_steps;
    }

    /// Goes on to the block that has this span in the preorder.
    #[inline]
    pub(super) fn enter(&mut self, span: Range<usize>) {
        while let Some(entry) = self.stack.pop_if(|entry| entry.until <= span.start) {
            self.latest[entry.fact.x] = entry.previous;
        }
        self.until = span.end;
    }

    /// It holds in the rest of this block, and in those that it dominates.
    pub(super) fn learn(&mut self, function: &Function, comparison: Comparison) {
        for fact in comparison.both_ways() {
            if function[fact.x].op != Opcode::Const {
                let previous = std::mem::replace(&mut self.latest[fact.x], self.stack.len() as u32);
                self.stack.push(Entry { fact, until: self.until, previous });
            }
        }
    }

    /// Those whose `x` is this value, the latest first.
    #[inline]
    pub(super) fn about(&self, x: Value) -> impl Iterator<Item = Comparison> {
        let at = |index: u32| self.stack.get(index as usize);
        let latest = self.latest.get(x).and_then(|&index| at(index));
        std::iter::successors(latest, move |it| at(it.previous)).take(MAX_FACTS).map(|it| it.fact)
    }

    /// The outcome of a test, if one fact alone decides it.
    #[inline]
    pub(super) fn decide(&self, function: &Function, test: Comparison) -> Option<bool> {
        self.about(test.x).find_map(|fact| {
            let implies = |cond| implies(function, &fact, cond, test.y);
            if implies(test.cond) {
                Some(true)
            } else {
                implies(test.cond.negated()).then_some(false)
            }
        })
    }

    pub(super) fn prove(&self, function: &Function, goal: Comparison) -> bool {
        self.max_steps > 0 && ranges::prove(function, self, goal, self.max_steps)
    }

    /// Whether the goal follows once the premises are added.
    pub(super) fn prove_from(
        &mut self,
        function: &Function,
        premises: impl IntoIterator<Item = Comparison>,
        goal: Comparison,
    ) -> bool {
        let height = self.stack.len();
        premises.into_iter().for_each(|premise| self.learn(function, premise));
        let follows = self.prove(function, goal);
        for entry in self.stack.drain(height..).rev() {
            self.latest[entry.fact.x] = entry.previous;
        }
        follows
    }
}

/// What holds along an edge of a branch.
#[inline]
pub(super) fn edge_condition(function: &mut Function, from: Predecessor) -> Option<Comparison> {
    let last = terminator(function, from.block);
    (function[last].op == Opcode::Branch).then(|| {
        Comparison::of(function, function[last].arg(0)).when(from.edge == function.edge(last, 0))
    })
}

/// What holds along the only edge into a block, a back edge aside.
#[inline]
pub(super) fn entry_condition(
    function: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
    block: Block,
) -> Option<Comparison> {
    match *cfg.predecessors(block) {
        [from] => edge_condition(function, from),
        [from, back] if dominators.dominates(block, back.block) => edge_condition(function, from),
        _ => None,
    }
}

/// Whether `fact.x cond y` follows from `fact`.
fn implies(function: &Function, fact: &Comparison, cond: IntCond, y: Value) -> bool {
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
    let (known, asked) = (wrapping_range(fact.cond, known, all), wrapping_range(cond, asked, all));
    known.zip(asked).is_some_and(|(known, asked)| {
        let from_start = |bits: &u128| bits.wrapping_sub(*asked.start()) & all;
        from_start(known.start()) <= from_start(known.end())
            && from_start(known.end()) <= from_start(asked.end())
    })
}

/// The values for which `x cond bound` holds, counting up and wrapping round; none if there are none.
fn wrapping_range(cond: IntCond, bound: u128, all: u128) -> Option<RangeInclusive<u128>> {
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
