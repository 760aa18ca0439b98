//! How often each value is used. With `locality` and `definitions`, these are the def-use
//! analyses: they are recomputed after a change, never maintained.

use farrier_ir::{Block, Entity, Function, Table, Value};

/// How often each value is an operand or an edge's argument in a reachable block.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    counts: Table<Value, u32>,
    /// What a use in each block counts for, after a first entry for those in none.
    weights: Vec<u32>,
}

impl Uses {
    /// Scans the table of values, with few branches: a CPU would often guess those of a traversal
    /// wrong.
    pub(super) fn compute(&mut self, function: &Function, reachable: &[Block]) {
        // A last entry counts what is no operand.
        self.counts.reset(function.value_count() + 1, 0);
        let (counts, last) = (self.counts.entries_mut(), function.value_count());
        self.weights.clear();
        self.weights.resize(function.block_count() + 1, 0);
        reachable.iter().for_each(|block| self.weights[block.index() + 1] = 1);
        let weights = &self.weights[..];
        for (value, inst, block) in function.entries() {
            let weight = weights[(block.index() as u32).wrapping_add(1) as usize];
            let mut add = |used: &Value| counts[used.index().min(last)] += weight;
            match inst.padded_args() {
                Some(args) => args.iter().for_each(add),
                None => function.args(value).iter().for_each(&mut add),
            }
        }
        counts[last] = 0;
        for edge in reachable.iter().flat_map(|&block| function.successors(block)) {
            function.edge_args(edge).iter().for_each(|&used| counts[used.index()] += 1);
        }
    }

    /// The number of uses. A value that is newer than the analysis has none.
    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.counts.get(value).copied().unwrap_or(0)
    }
}
