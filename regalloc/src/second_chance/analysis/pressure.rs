//! How many values of each class are live in each block. Only loops ask, so only they pay.

use super::flow::Flow;
use super::lifetimes::{Lifetimes, Range};
use super::values::Values;
use crate::function::{Block, Function};
use crate::reg_set::PerClass;
use crate::registers::Class;
use crate::table::{NONE, refill};

/// The counts are floats, which every vector unit can compare.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BlockPressure {
    pub(crate) at_entry: PerClass<f32>,
    pub(crate) peak: PerClass<f32>,
    /// For a header, the peak of its whole loop, without the cold blocks.
    pub(crate) loop_peak: PerClass<f32>,
}

#[derive(Debug, Default)]
pub(crate) struct Pressure {
    blocks: Vec<BlockPressure>,
    /// For each instruction, how many more values are live before it than before the last.
    changes: Vec<PerClass<i32>>,
}

#[inline(always)]
pub(crate) fn higher(a: PerClass<f32>, b: PerClass<f32>) -> PerClass<f32> {
    PerClass(std::array::from_fn(
        |class| if a.0[class] > b.0[class] { a.0[class] } else { b.0[class] },
    ))
}

impl Pressure {
    pub(crate) fn of(&self, block: Block) -> &BlockPressure {
        &self.blocks[block as usize]
    }

    #[inline(never)]
    pub(crate) fn compute(
        &mut self,
        function: &Function,
        flow: &Flow,
        values: &Values,
        lifetimes: &Lifetimes,
    ) {
        self.blocks.clear();
        if flow.back_edges.is_empty() {
            return;
        }
        refill(&mut self.changes, function.inst_count() as usize + 1, PerClass::default());
        let changes = self.changes.as_mut_slice();
        let mut count = |class: Class, range: Range, weight: i32| {
            changes[range.insts().start][class] += weight;
            changes[range.insts().end][class] -= weight;
        };
        for value in &values.list {
            count(value.class, value.range, i32::from(value.block != NONE));
        }
        for value in values.far_reaching.iter().map(|&value| &values[value]) {
            lifetimes.of(value)[1..].iter().for_each(|&range| count(value.class, range, 1));
        }
        let mut live = [0; 4];
        let mut advance = |change: &PerClass<i32>| {
            live = std::array::from_fn(|class| live[class] + change.0[class]);
            PerClass(live.map(|count| count as f32))
        };
        self.blocks.extend(flow.blocks().iter().map(|block| {
            let changes = &changes[block.start as usize..block.end as usize];
            let at_entry = advance(&changes[0]);
            let peak = changes[1..].iter().map(&mut advance).fold(at_entry, higher);
            BlockPressure { at_entry, peak, loop_peak: peak }
        }));
        for block in (0..function.block_count()).rev() {
            let (header, inner) = (flow.loops.of(block).enclosing, self.of(block).loop_peak);
            if let Some(outer) =
                self.blocks.get_mut(header as usize).filter(|_| !function.is_cold(block))
            {
                outer.loop_peak = higher(outer.loop_peak, inner);
            }
        }
    }
}
