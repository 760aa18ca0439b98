//! Numbers the extended basic blocks, which are trees of code with no merge, and cuts them at calls.
//! Keeping a value in a register within one costs little.

use farrier_ir::{Block, Cfg, Function, Table};

/// Follows a walk that meets each block after its dominators.
#[derive(Clone, Debug, Default)]
pub(super) struct ExtendedBlocks {
    /// The extended block in which each block ends.
    ends: Table<Block, u32>,
    count: u32,
}

impl ExtendedBlocks {
    pub(super) fn reset(&mut self, function: &Function) {
        self.ends.reset(function.block_count(), 0);
        self.count = 0;
    }

    /// The extended block in which `block` starts. None is numbered 0.
    #[inline(always)]
    pub(super) fn enter(&mut self, cfg: &Cfg, block: Block) -> u32 {
        let [only] = cfg.predecessors(block) else { return self.restart(block) };
        self.ends[block] = self.ends[only.block];
        self.ends[block]
    }

    /// Starts a new one in `block`, as after a call.
    #[inline]
    pub(super) fn restart(&mut self, block: Block) -> u32 {
        self.count += 1;
        self.ends[block] = self.count;
        self.count
    }
}
