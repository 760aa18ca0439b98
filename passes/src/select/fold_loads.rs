//! Finds the loads that may become a memory operand of their only use.
//!
//! Folding makes a load happen later, so the search goes forward from it and stops at whatever
//! could tell the difference. The access keeps its width, its trap and its order. If lowering does
//! not take the offer, say because the user's result is dead, the load stays where it is.

use farrier_ir::{Effect, Function, Inst, Opcode, Value};

use crate::define_pass;
use crate::pass::{Context, SelectPass};
use crate::selection::{Fold, Selection};

define_pass! {
    /// Makes a load the memory operand of its only use, on targets that have them.
    FoldLoads {
        /// How many instructions a load may move past.
        window: u32 = 12,
    }
}

impl SelectPass for FoldLoads {
    fn run(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        selection: &mut Selection,
    ) -> bool {
        if !context.target.has_memory_operands() {
            return false;
        }
        let uses = context.analyses.uses(function);
        let mut has_found = false;
        let index = context.analyses.opcode_index(function);
        for load in index.values([Opcode::Load, Opcode::LoadSigned]) {
            let inst = &function[load];
            if uses.count(load) == 1
                && let Some(user) = self.next_user(function, inst, load)
                && !function[user].op.has_list()
                && context.target.can_fold_load(function, user, load)
            {
                let may_wait = function[user].op.effect() == Effect::Pure && uses.count(user) == 1;
                let outer = if may_wait { self.next_user(function, inst, user) } else { None };
                selection.set_fold(load, Fold { user, outer });
                has_found = true;
            }
        }
        has_found
    }
}

impl FoldLoads {
    /// The next instruction that has `value` as an operand, if `load` may wait from one to the other.
    #[inline(always)]
    fn next_user(&self, function: &Function, load: &Inst, value: Value) -> Option<Value> {
        let mut next = value;
        for _ in 0..=self.window {
            next = function.next_inst(next)?;
            if function.args(next).contains(&value) {
                return Some(next);
            }
            if !may_pass(load, &function[next]) {
                break;
            }
        }
        None
    }
}

/// Whether `load` may happen after `other`, which follows it. An unchecked operation may count on
/// the load's trap to keep it from running.
#[inline]
fn may_pass(load: &Inst, other: &Inst) -> bool {
    let keeps_trap = || load.trap.is_none() || load.trap == other.trap;
    match other.op.effect() {
        Effect::Pure => true,
        Effect::MayTrap => load.trap.is_none() && (!other.may_trap() || load.is_removable()),
        Effect::Read => keeps_trap() && !load.access().is_ordered() && !other.access().is_ordered(),
        _ => {
            other.op == Opcode::Store
                && load.is_removable()
                && !other.access().is_ordered()
                && !load.access().class.may_overlap(other.access().class)
        }
    }
}
