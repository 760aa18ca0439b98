//! The memory that each loop may change, with its inner loops.

use farrier_ir::{Block, Function};
use rustc_hash::FxHashMap;

use crate::alias::{Clobber, Clobbers, MemoryLocation};
use crate::pass::Context;

/// By header.
#[derive(Clone, Debug, Default)]
pub(super) struct LoopClobbers(FxHashMap<Block, Clobbers>);

impl LoopClobbers {
    pub(super) fn of(function: &Function, context: &Context<'_>) -> Self {
        let (loops, declarations) = (context.analyses.loops(function), context.declarations);
        let escapes = context.analyses.escapes(function, declarations);
        let mut all = Self::default();
        for &block in loops.order().iter().rev() {
            let Some(header) = loops.header(block) else { continue };
            let own = all.0.entry(header).or_default();
            let clobber = |value| Clobber::of(escapes, declarations, function, &function[value]);
            function.insts(block).filter_map(clobber).for_each(|clobber| own.add(clobber));
            if let Some(outer) = loops.parent(header).filter(|_| block == header) {
                let inner = own.clone();
                all.0.entry(outer).or_default().add_all(&inner);
            }
        }
        all
    }

    /// Whether the loop of `header` may change a byte of a location.
    pub(super) fn may_change(&self, header: Block, location: &MemoryLocation) -> bool {
        self.0[&header].may_change(location)
    }
}
