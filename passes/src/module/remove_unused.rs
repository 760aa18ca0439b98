//! Drops the local functions that nothing visible leads to. Data objects all stay, and so keep
//! the functions that they point to.

use farrier_ir::{Cfg, Entity, Linkage, Module, ModuleSource, Opcode};
use fixedbitset::FixedBitSet;

use crate::{ModuleContext, ModulePass, define_pass};

define_pass! {
    /// Removes local functions that are never called and whose addresses are never taken.
    RemoveUnused {}
}

impl ModulePass for RemoveUnused {
    fn run(&self, module: &mut Module, _: &ModuleContext<'_>) -> bool {
        let declarations = &module.declarations;
        let visible = (module.functions().map(|(symbol, _)| symbol))
            .filter(|&symbol| declarations.declaration(symbol).linkage != Linkage::Local);
        let addresses = module.data().iter().flat_map(|(_, data)| &data.addresses);
        let mut work: Vec<_> = visible.chain(addresses.map(|address| address.symbol)).collect();
        let mut is_used = FixedBitSet::with_capacity(declarations.symbols().len());
        let mut cfg = Cfg::default();
        while let Some(symbol) = work.pop() {
            let is_new = !is_used.put(symbol.index());
            let Some(function) = module.function(symbol).filter(|_| is_new) else { continue };
            cfg.compute(function);
            for value in cfg.order().iter().flat_map(|&block| function.insts(block)) {
                let inst = &function[value];
                if matches!(inst.op, Opcode::Call | Opcode::TailCall | Opcode::SymbolAddr) {
                    work.push(inst.symbol());
                }
            }
        }
        let count = module.function_count();
        module.retain_functions(|symbol| is_used.contains(symbol.index()));
        module.function_count() < count
    }
}
