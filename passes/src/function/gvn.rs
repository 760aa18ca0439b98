//! Global value numbering, in one walk down the dominator tree. It keeps the control flow.
//!
//! The table has no scopes. An entry whose block does not dominate the current one has been left
//! for good, so it is overwritten. Sharing a value keeps it in a register, which costs more than
//! working a cheap one out again: those are shared only within an extended basic block, between
//! calls. That is not so on a target with no indexed addresses, where each sum takes
//! instructions of its own.

use farrier_ir::{Block, Dominators, Function, Inst, Opcode, Value};

use super::extended_blocks::ExtendedBlocks;
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::target::has_index;
use crate::walk::{InstWalker, is_call};

define_pass! {
    /// Replaces an instruction by an equal one that dominates it.
    Gvn {
        /// Share even the cheapest values across calls and merges.
        share_all: bool = false,
    }
    buffers {
        entries: Vec<Entry>,
        extended_blocks: ExtendedBlocks,
        has_indexing: bool,
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    value: Value,
    extended_block: u32,
}

/// How far from an instruction its result is worth keeping.
enum Scope {
    Block,
    ExtendedBlock,
    Anywhere,
}

fn scope(inst: &Inst) -> Scope {
    use Opcode::*;
    match inst.op {
        // These merge with the instruction that uses them.
        Icmp | Fcmp => Scope::Block,
        Iadd | Shl | And | Uext | Sext | Trunc | SlotAddr | SymbolAddr => Scope::ExtendedBlock,
        _ => Scope::Anywhere,
    }
}

impl FunctionPass for Gvn {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        let dominators = context.analyses.dominators(function);
        // The table never fills, so it loses nothing, and how values are numbered decides nothing.
        let size = (function.value_count() * 4 / 3 + 2).next_power_of_two();
        self.entries.clear();
        self.entries.resize(size, Entry { value: Value::NONE, extended_block: 0 });
        self.extended_blocks.reset(function);
        self.has_indexing = has_index(context.target, false, 0);
        let mut has_changed = false;
        for &block in dominators.preorder() {
            let mut extended_block = self.extended_blocks.enter(cfg, block);
            let mut walk = InstWalker::from_start(function, block);
            while let Some(value) = walk.next(function) {
                if has_changed {
                    function.resolve_uses(value);
                }
                if function[value].is_numberable() {
                    let entry = Entry { value, extended_block };
                    if let Some(same) = self.find_or_add(function, dominators, block, entry) {
                        function.replace(value, same);
                        has_changed = true;
                    }
                } else if is_call(function[value].op) {
                    extended_block = self.extended_blocks.restart(block);
                }
            }
        }
        function.assume_resolved();
        Outcome::Values.when(has_changed)
    }
}

impl Gvn {
    #[inline]
    fn find_or_add(
        &mut self,
        function: &mut Function,
        dominators: &Dominators,
        block: Block,
        new: Entry,
    ) -> Option<Value> {
        let inst = function[new.value];
        let mask = self.entries.len() - 1;
        let hash = (inst.fingerprint() >> (mask as u64).leading_zeros()) as usize;
        for probe in hash.. {
            let entry = &mut self.entries[probe & mask];
            if let Some(old) = entry.value.some() {
                let Some(merged) = function[old].merged(&inst) else { continue };
                let home = function.block_of(old)?;
                let is_near = match scope(&inst) {
                    Scope::Block => home == block && entry.extended_block == new.extended_block,
                    Scope::ExtendedBlock => {
                        entry.extended_block == new.extended_block || !self.has_indexing
                    }
                    Scope::Anywhere => true,
                };
                if (is_near || self.share_all) && dominators.dominates(home, block) {
                    function[old] = merged;
                    return Some(old);
                }
            }
            *entry = new;
            break;
        }
        None
    }
}
