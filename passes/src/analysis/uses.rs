//! Where each value is used, from one walk. With `definitions`, these are the facts about
//! variables: they are recomputed after a change, never maintained.

use farrier_ir::{Block, Cfg, Function, Table, Value};

#[derive(Clone, Copy, Debug)]
struct Row {
    count: u32,
    /// The block of every use; none if they are in several.
    block: Block,
}

/// How often, and where, each value is an operand or an edge's argument in a reachable block.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    rows: Table<Value, Row>,
}

impl Uses {
    pub(super) fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.rows.reset(function.value_count(), Row { count: 0, block: Block::NONE });
        for &block in cfg.order() {
            for inst in function.insts(block) {
                function.args(inst).iter().for_each(|&value| self.add(value, block));
            }
            for edge in function.successors(block) {
                function.edge_args(edge).iter().for_each(|&value| self.add(value, block));
            }
        }
    }

    #[inline]
    fn add(&mut self, value: Value, block: Block) {
        let row = &mut self.rows[value];
        row.block = if row.count == 0 || row.block == block { block } else { Block::NONE };
        row.count += 1;
    }

    /// The number of uses. A value that is newer than the analysis has none.
    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.rows.get(value).map_or(0, |row| row.count)
    }

    /// The block that holds all of a value's uses, if one does. An edge's arguments are used in
    /// the block that it leaves.
    #[inline]
    pub fn only_block(&self, value: Value) -> Option<Block> {
        self.rows.get(value)?.block.some()
    }

    /// Whether a value is used, and only in the block that defines it.
    #[inline]
    pub fn is_local(&self, function: &Function, value: Value) -> bool {
        self.only_block(value).is_some_and(|block| function.block_of(value) == Some(block))
    }
}
