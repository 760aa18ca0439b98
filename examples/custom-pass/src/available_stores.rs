//! A cached analysis, built on the alias queries.

use farrier_ir::{Block, Function, Opcode, Table, Value};
use farrier_passes::alias::{AliasSet, MemoryLocation, is_plain_load, is_plain_store};
use farrier_passes::{Analyses, Analysis, Outcome};

/// How many stores a block remembers, so that the time is linear.
const MAX_STORES: usize = 8;

/// For each block, what it has stored that is still in memory at its end.
#[derive(Debug, Default)]
pub struct AvailableStores(Table<Block, Vec<(MemoryLocation, Value)>>);

impl Analysis for AvailableStores {
    const INVALIDATED_BY: Outcome = Outcome::Values;

    fn compute(&mut self, function: &Function, analyses: &Analyses) {
        self.0.reset(function.block_count(), Vec::new());
        for &block in analyses.cfg(function).order() {
            let stores = &mut self.0[block];
            for inst in function.insts(block).map(|value| &function[value]) {
                if is_plain_store(inst) {
                    let location = MemoryLocation::of(function, inst);
                    stores.retain(|(earlier, _)| !earlier.may_overlap(&location));
                    if stores.len() < MAX_STORES {
                        stores.push((location, inst.arg(1)));
                    }
                } else {
                    let clobbered = AliasSet::clobbered_by(inst);
                    stores.retain(|(earlier, _)| !clobbered.may_overlap(earlier.class));
                }
            }
        }
    }
}

impl AvailableStores {
    /// What `load` would give at the end of `block`, if that is a whole value which the block stored.
    pub fn value_at_end(&self, function: &Function, block: Block, load: Value) -> Option<Value> {
        let inst = &function[load];
        if inst.op != Opcode::Load || !is_plain_load(inst) {
            return None;
        }
        let wanted = MemoryLocation::of(function, inst);
        let (stored, value) = self.0[block].iter().find(|row| row.0.has_same_address(&wanted))?;
        let is_whole = stored.bytes == wanted.bytes && inst.ty.bytes() == wanted.bytes.into();
        (is_whole && function.ty(*value) == inst.ty).then_some(*value)
    }
}
