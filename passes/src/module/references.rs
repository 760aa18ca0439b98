//! The symbols that a function refers to.

use farrier_ir::{Block, Function, Inst, Opcode};

use crate::analysis::Analyses;

/// The direct calls and the `symbol_addr`s that can be reached. It starts `analyses` afresh.
pub(super) fn references<'a>(
    function: &'a Function,
    analyses: &'a mut Analyses,
) -> impl Iterator<Item = &'a Inst> {
    analyses.invalidate();
    function.entries().filter_map(|(_, inst, block)| {
        let is_reference = matches!(inst.op, Opcode::Call | Opcode::TailCall | Opcode::SymbolAddr)
            && block != Block::NONE
            && analyses.order(function).contains(block);
        is_reference.then_some(inst)
    })
}
