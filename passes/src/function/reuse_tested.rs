//! Passes the value that a branch has just found equal to a constant, in place of that constant.
//!
//! Optimisers do the reverse, which leaves an edge that needs code of its own to materialise the
//! constant. The tested value is in a register, often the right one. Run this after the passes that
//! look for constants. It keeps the control flow.

use farrier_ir::{Edge, Function, IntCond, Opcode, Value};

use crate::define_pass;
use crate::matchers::with_constant;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::terminator;

define_pass! {
    /// Replaces a constant on a branch's edge by the value that the branch found equal to it.
    ReuseTested {}
}

impl FunctionPass for ReuseTested {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let mut has_changed = false;
        for &block in context.analyses.cfg(function).order() {
            let Some((edge, tested, bits)) = equality(function, terminator(function, block)) else {
                continue;
            };
            let is_equal = |&arg: &Value| {
                function.as_constant(arg) == Some(bits) && function.ty(arg) == function.ty(tested)
            };
            let args = function.edge_args(edge);
            // A second parameter would need a move, which is no cheaper than the constant.
            if let Some(position) =
                args.iter().position(is_equal).filter(|_| !args.contains(&tested))
            {
                function.edge_args_mut(edge)[position] = tested;
                has_changed = true;
            }
        }
        Outcome::Values.when(has_changed)
    }
}

/// The edge of a branch on which a value has certain bits.
#[inline]
fn equality(function: &Function, last: Value) -> Option<(Edge, Value, u128)> {
    if function[last].op != Opcode::Branch {
        return None;
    }
    let condition = function[last].arg(0);
    let (position, tested, bits) = match with_constant(function, condition, Opcode::Icmp) {
        Some((x, bits)) if function[condition].int_cond() == IntCond::Eq => (0, x, bits),
        Some((x, bits)) if function[condition].int_cond() == IntCond::Ne => (1, x, bits),
        _ => (1, condition, 0),
    };
    // A comparison's own result is in no register, and a load that is only tested need not be.
    let is_held =
        matches!(function[tested].op, Opcode::Param | Opcode::Call | Opcode::CallIndirect);
    is_held.then(|| (function.edge(last, position), tested, bits))
}
