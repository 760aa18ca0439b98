//! Drops the local and discardable functions that nothing visible leads to. Data objects and aliases
//! all stay, and so keep the functions that they point to.

use std::sync::Mutex;

use farrier_ir::{Attribute, Entity, Function, Linkage, Module, ModuleSource, Symbol};
use fixedbitset::FixedBitSet;

use super::batches::for_each_in_batches;
use super::references::references;
use crate::define_pass;
use crate::pass::{ModuleContext, ModulePass};

define_pass! {
    /// Removes local functions that are never called and whose addresses are never taken.
    RemoveUnused {}
}

impl ModulePass for RemoveUnused {
    fn run(&self, module: &mut Module, context: &ModuleContext<'_>) -> bool {
        let declarations = &module.declarations;
        let is_root = |&symbol: &Symbol| {
            let declared = declarations.declaration(symbol);
            let is_optional = declared.linkage == Linkage::Local || declared.is_discardable();
            // The members of a group stay or go together, which the driver sees to.
            !is_optional || declared.has(Attribute::Used) || declarations.comdat(symbol).is_some()
        };
        let visible = module.functions().map(|(symbol, _)| symbol).filter(is_root);
        let addresses = module.data().iter().flat_map(|(_, data)| &data.addresses);
        let mut work: Vec<_> = visible.chain(addresses.map(|address| address.symbol)).collect();
        work.extend(declarations.aliases().map(|(_, target, _)| target));
        let mut is_used = FixedBitSet::with_capacity(declarations.symbols().len());
        while !work.is_empty() {
            work.retain(|symbol| symbol.index() < is_used.len() && !is_used.put(symbol.index()));
            let found =
                Vec::from_iter(work.drain(..).filter_map(|it| Some((it, module.function(it)?))));
            work.extend(found.iter().filter_map(|(_, function)| function.personality()));
            work.extend(
                references(context, found.into_iter()).flat_map(|it| it.1).map(|it| it.symbol),
            );
        }
        let bodies =
            module.functions_mut().1.filter(|(symbol, _)| !is_used.contains(symbol.index()));
        let mut unused = Vec::from_iter(bodies.map(|(_, body)| body));
        let has_changed = !unused.is_empty();
        // To free them is as much work as to find them, so threads share that too.
        let free = |(): &mut (), body: &mut &mut Function| **body = Function::default();
        for_each_in_batches(context, &mut unused, |it| it.value_count(), &Mutex::default(), free);
        module.retain_functions(|symbol| is_used.contains(symbol.index()));
        has_changed
    }
}
