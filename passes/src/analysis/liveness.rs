//! Where values may be live, as one range of the layout each.
//!
//! A range runs from the definition to the last use, and on to the end of any loop that holds a use
//! but not the definition. It has no holes, so it overstates across branches; in return it needs no
//! fixed point and no set per block. The cost is uses × log of the loop depth.

use farrier_ir::{Block, Function, Table, Value};

use super::Loops;

/// Which values a block may need on entry, for itself or for a later one.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    /// The layout positions of each value's definition, and of the last block that it may enter.
    ranges: Table<Value, (u32, u32)>,
    positions: Table<Block, u32>,
    /// The first and last positions of the loops around the block being visited, outermost first.
    open: Vec<(u32, u32)>,
}

impl Liveness {
    pub(super) fn compute(&mut self, function: &Function, loops: &Loops) {
        self.ranges.reset(function.value_count(), (0, 0));
        self.positions.reset(function.block_count(), 0);
        self.open.clear();
        for (here, &block) in (0..).zip(loops.order()) {
            self.positions[block] = here;
            while self.open.pop_if(|&mut (_, last)| last < here).is_some() {}
            if loops.is_header(block) {
                self.open.push((here, here + loops.blocks(block).len() as u32 - 1));
            }
            for inst in function.insts(block) {
                function.for_each_use(inst, |value| {
                    let Some(home) = function.block_of(value) else { return };
                    let defined = loops.position(home);
                    let entered = self.open.partition_point(|&(first, _)| first <= defined);
                    let last = self.open.get(entered).map_or(here, |&(_, last)| last);
                    self.ranges[value] = (defined, last.max(self.ranges[value].1));
                });
            }
        }
    }

    /// False only if no path from the start of a reachable block uses the value before it is defined
    /// again. Constants, and values newer than the analysis, are never live.
    pub fn may_be_live_in(&self, value: Value, block: Block) -> bool {
        let here = self.positions[block];
        self.ranges.get(value).is_some_and(|&(defined, last)| defined < here && here <= last)
    }
}
