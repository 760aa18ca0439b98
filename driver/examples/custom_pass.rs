//! A pass from another crate, with the whole `farrier` command around it.
//!
//! ```sh
//! cargo run --example custom_pass -- passes
//! cargo run --example custom_pass -- compile --emit ir \
//!     --pipeline driver/examples/custom_pass.ron driver/examples/collatz.fir
//! ```

use std::process::ExitCode;

use farrier::Registry;
use farrier::ir::{Cursor, Function, InstBuilder, Opcode, Operations, Type, Value};
use farrier::passes::{Context, FunctionPass, Outcome, Registrar, define_pass};

define_pass! {
    /// Turns multiplication by a constant into shifts and additions.
    ShiftAndAdd {
        /// The most set bits that the constant may have.
        max_ones: u32 = 2,
    }
    buffers { insts: Vec<Value> }
}

impl FunctionPass for ShiftAndAdd {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        self.insts.clear();
        for &block in context.analyses.cfg(function).order() {
            self.insts.extend(function.insts(block));
        }
        let mut outcome = Outcome::Unchanged;
        for &product in &self.insts {
            let inst = function[product];
            if inst.op == Opcode::Imul
                && let Some(factor) = function.as_constant(inst.arg(1))
                && (1..=self.max_ones).contains(&factor.count_ones())
            {
                let mut cursor = Cursor::before(product, function, context.declarations);
                let sum = sum_of_shifts(&mut cursor, inst.arg(0), factor);
                function.replace(product, sum);
                // No block or edge has changed, so the graph, dominators and loops are kept.
                outcome = Outcome::Values;
            }
        }
        outcome
    }
}

fn sum_of_shifts(cursor: &mut Cursor<'_>, x: Value, factor: u128) -> Value {
    let count = cursor.iconst(Type::I32, factor.trailing_zeros().into());
    let term = cursor.shl(x, count);
    match factor & (factor - 1) {
        0 => term,
        rest => {
            let rest = sum_of_shifts(cursor, x, rest);
            cursor.iadd(term, rest)
        }
    }
}

fn main() -> ExitCode {
    let mut registry = Registry::default();
    registry.function_pass::<ShiftAndAdd>();
    farrier::cli::main(&registry)
}
