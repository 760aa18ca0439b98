//! Which values never leave their block.

use farrier_ir::{Cfg, Function, Table, Value};

/// Whether each value is used outside the block that defines it. An edge's arguments are used in
/// the block that it leaves.
#[derive(Clone, Debug, Default)]
pub struct Locality {
    is_local: Table<Value, bool>,
}

impl Locality {
    pub(super) fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.is_local.reset(function.value_count(), true);
        for &block in cfg.order() {
            for inst in function.insts(block) {
                function.for_each_use(inst, |used| {
                    self.is_local[used] &= function.block_of(used) == Some(block);
                });
            }
        }
    }

    /// Whether every use of a value is in the block that defines it.
    #[inline]
    pub fn is_local(&self, value: Value) -> bool {
        self.is_local.get(value).is_some_and(|&is_local| is_local)
    }
}
