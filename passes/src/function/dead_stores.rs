//! Removes a store that a later one in its block overwrites before anything could see it. It keeps
//! the control flow.
//!
//! A trap shows memory as it is, so whatever may trap counts as reading everything. A store that
//! may itself trap goes only if the very next effect is a store that traps just when it would.

use farrier_ir::{Effect, Function, Inst};

use crate::alias::{Place, is_plain_load, is_plain_store};
use crate::{Context, FunctionPass, Outcome, define_pass};

/// How many later stores are remembered.
const MAX_PLACES: usize = 16;

define_pass! {
    /// Removes stores that are overwritten before they are read.
    DeadStores {}
    buffers {
        /// The places that are written later, and not read before that.
        doomed: Vec<Place>,
    }
}

impl FunctionPass for DeadStores {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let mut has_changed = false;
        for &block in context.analyses.cfg(function).order() {
            let (mut next, mut next_effect) = (function.last_inst(block), None);
            while let Some(value) = next {
                next = function.previous_inst(value);
                let inst = function[value];
                if inst.op.effect() == Effect::Pure {
                    continue;
                }
                if self.is_dead(function, &inst, next_effect) {
                    function.remove(value);
                    has_changed = true;
                } else {
                    self.note(function, &inst);
                    next_effect = Some(inst);
                }
            }
        }
        Outcome::Values.when(has_changed)
    }
}

impl DeadStores {
    fn is_dead(&self, function: &Function, inst: &Inst, next_effect: Option<Inst>) -> bool {
        if !is_plain_store(inst) {
            return false;
        }
        let place = Place::of(function, inst);
        if inst.trap.is_none() {
            let covers = |later: &Place| later.starts_with(&place) && later.bytes >= place.bytes;
            return self.doomed.iter().any(covers);
        }
        next_effect.filter(|next| is_plain_store(next) && next.trap == inst.trap).is_some_and(
            |next| {
                let later = Place::of(function, &next);
                later.starts_with(&place) && later.bytes == place.bytes
            },
        )
    }

    /// A terminator empties the list, so each block starts afresh.
    fn note(&mut self, function: &Function, inst: &Inst) {
        if inst.may_trap() {
            self.doomed.clear();
        } else if is_plain_store(inst) {
            if self.doomed.len() == MAX_PLACES {
                self.doomed.remove(0);
            }
            self.doomed.push(Place::of(function, inst));
        } else if is_plain_load(inst) {
            let place = Place::of(function, inst);
            self.doomed.retain(|later| !later.may_overlap(&place));
        } else if inst.op.effect() != Effect::Partial {
            self.doomed.clear();
        }
    }
}
