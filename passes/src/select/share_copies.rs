//! Lets a copy live in its source's registers, even while both are needed.
//!
//! A copy is a block parameter with a single definition, whose edges then move nothing, or a
//! conversion that would change no bit of the register, which then takes no instruction.

use farrier_ir::Opcode::{Const, Sext, Trunc, Uext};
use farrier_ir::{Function, Opcode, Type, Value};

use crate::bits::possible_bits;
use crate::define_pass;
use crate::matchers::operand_of;
use crate::pass::{Context, SelectPass};
use crate::selection::Selection;

define_pass! {
    /// Gives a copy, or a conversion that changes no bit, the registers of its source.
    ShareCopies {
        /// Also look for block parameters that only copy, which `SimplifyCfg` removes anyway.
        params: bool = true,
    }
}

impl SelectPass for ShareCopies {
    fn run(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        selection: &mut Selection,
    ) -> bool {
        let (analyses, mut has_found) = (&*context.analyses, false);
        let mut share = |copy, source: Value| {
            // A constant has no registers of its own.
            if function[source].op != Const {
                selection.set_copy_source(copy, source);
                has_found = true;
            }
        };
        if self.params {
            let copies = analyses.definitions(function).copies();
            copies.iter().for_each(|&(param, source)| share(param, source));
        }
        let uses = analyses.uses(function);
        let (register, free) = (context.target.pointer(), context.target.free_extension());
        for value in analyses.opcode_index(function).values([Trunc, Uext, Sext]) {
            // What has a use stands in a reachable block.
            if uses.count(value) != 0
                && let Some((source, bits)) = unchanged_below(function, value, register, free)
                && possible_bits(function, source) >> bits == 0
            {
                share(value, source);
            }
        }
        has_found
    }
}

/// A value and a number of bits. If the value fits those, its register holds the result of
/// `conversion`. None for those that lowering knows to be free for any value.
#[inline]
fn unchanged_below(
    function: &Function,
    conversion: Value,
    register: Type,
    free_extension: Option<Opcode>,
) -> Option<(Value, u32)> {
    let inst = &function[conversion];
    let x = inst.arg(0);
    let is_whole = |ty| ty == Type::I32 || ty == register;
    match (function.ty(x), inst.ty) {
        (Type::I32, Type::I64) => (inst.op != free_extension?).then_some((x, 31)),
        (Type::I64, Type::I32) => Some((x, if free_extension? == Uext { 32 } else { 31 })),
        // Above an `i8` or `i16` are the bits of what it was cut from.
        (narrow @ (Type::I8 | Type::I16), to) if is_whole(to) => {
            let source = operand_of(function, x, Trunc).filter(|&y| is_whole(function.ty(y)))?;
            Some((source, narrow.bits() - u32::from(inst.op == Sext)))
        }
        _ => None,
    }
}
