//! Divides a function into stretches: trees of code with no call and no merge in them. Keeping a
//! value in a register over one stretch costs little.

use farrier_ir::{Block, Cfg, Function, Table};

/// Follows a walk that meets each block after its dominators.
#[derive(Clone, Debug, Default)]
pub(super) struct Stretches {
    /// The stretch in which each block ends.
    ends: Table<Block, u32>,
    count: u32,
}

impl Stretches {
    pub(super) fn reset(&mut self, function: &Function) {
        self.ends.reset(function.block_count(), 0);
        self.count = 0;
    }

    /// The stretch in which `block` starts. None is numbered 0.
    #[inline(always)]
    pub(super) fn enter(&mut self, cfg: &Cfg, block: Block) -> u32 {
        let [only] = cfg.predecessors(block) else { return self.restart(block) };
        self.ends[block] = self.ends[only.block];
        self.ends[block]
    }

    /// Starts a new stretch in `block`, as after a call.
    #[inline]
    pub(super) fn restart(&mut self, block: Block) -> u32 {
        self.count += 1;
        self.ends[block] = self.count;
        self.count
    }
}
