//! Lets a block parameter with a single definition live in that value's registers, even while
//! both are needed. Its edges then move nothing.

use farrier_ir::{Function, Opcode};

use crate::{Context, SelectPass, Selection, define_pass};

define_pass! {
    /// Gives a block parameter that only copies one value the registers of that value.
    ShareCopies {}
}

impl SelectPass for ShareCopies {
    fn run(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        selection: &mut Selection,
    ) -> bool {
        let mut has_found = false;
        for &(param, source) in context.analyses.definitions(function).copies() {
            // A constant has no registers of its own.
            if function[source].op != Opcode::Const {
                selection.set_copy_source(param, source);
                has_found = true;
            }
        }
        has_found
    }
}
