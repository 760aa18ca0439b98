//! Counts the uses of each value, in one walk.

use farrier_ir::{Cfg, Function, Table, Value};

/// How often each value is an operand or an edge's argument in a reachable block.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    counts: Table<Value, u32>,
}

impl Uses {
    pub(super) fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.counts.reset(function.value_count(), 0);
        for &block in cfg.order() {
            for inst in function.insts(block) {
                function.for_each_use(inst, |value| self.counts[value] += 1);
            }
        }
    }

    /// The number of uses. A value that is newer than the analysis has none.
    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.counts.get(value).copied().unwrap_or(0)
    }
}
