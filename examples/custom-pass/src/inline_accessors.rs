//! A module pass, built on a matcher, a walker and the copier of bodies.

use std::collections::HashMap;

use farrier_ir::{Function, Module, Opcode, Symbol};
use farrier_passes::copy::Inliner;
use farrier_passes::matchers::with_constant;
use farrier_passes::walk::ValueScanner;
use farrier_passes::{ModuleContext, ModulePass, define_pass};

define_pass! {
    /// Inlines the functions that only load or store one field.
    InlineAccessors {}
}

impl ModulePass for InlineAccessors {
    fn run(&self, module: &mut Module, _: &ModuleContext<'_>) -> bool {
        // Another object may bring its own definition of a weak function.
        let is_final = |symbol| module.declarations.declaration(symbol).linkage.is_final();
        let accessors: HashMap<Symbol, Function> = (module.functions())
            .filter(|&(symbol, body)| is_final(symbol) && is_accessor(body))
            .map(|(symbol, body)| (symbol, body.clone()))
            .collect();
        let (mut inliner, mut has_changed) = (Inliner::default(), false);
        let (declarations, functions) = module.functions_mut();
        for (_, caller) in functions {
            let (mut scanner, mut calls) = (ValueScanner::default(), Vec::new());
            while let Some(call) = scanner.next(caller, |inst| inst.op == Opcode::Call) {
                calls.extend(accessors.get(&caller[call].symbol()).map(|body| (call, body)));
            }
            for (call, body) in calls.into_iter().rev() {
                has_changed |= inliner.inline_call(caller, declarations, call, body);
            }
            caller.resolve_aliases();
        }
        has_changed
    }
}

/// Whether it is one access and a return, perhaps after the addition of an offset.
fn is_accessor(body: &Function) -> bool {
    let mut insts = body.insts(Function::ENTRY).peekable();
    insts.next_if(|&first| with_constant(body, first, Opcode::Iadd).is_some());
    let mut ops = insts.map(|value| body[value].op);
    matches!(ops.next(), Some(Opcode::Load | Opcode::Store)) && ops.next() == Some(Opcode::Return)
}
