//! Decides whether an edge's edits can run before the branch instead.
//!
//! Edits on a critical edge cost a jump. A few edits that the branch's other path ignores cost less.

use crate::allocation::{Allocation, Edit, Location};
use crate::function::{Block, Edge, Function};
use crate::reg_set::RegSet;
use crate::reg_tables::RegTables;
use crate::second_chance::analysis::{Facts, early};
use crate::second_chance::output::ScanOutput;
use crate::second_chance::snapshot::{find, part};
use crate::summary::constraint_bits;

/// The cost of a jump and of the code that it takes, in edits.
const JUMP_COST: f32 = 3.0;

pub(super) struct Branch<'a> {
    pub(super) function: &'a Function,
    pub(super) regs: &'a RegTables,
    pub(super) facts: &'a Facts,
    pub(super) output: &'a ScanOutput,
    pub(super) block: Block,
}

impl Branch<'_> {
    /// The block must have two edges, and any store among the `edits` must be of a value to its own slot.
    pub(super) fn can_hoist(&self, edge: Edge, edits: &[Edit], out: &Allocation) -> bool {
        let Self { function, facts, .. } = self;
        let (flow, edges) = (&facts.flow, facts.flow.block(self.block).edges());
        if flow.incoming(function.edge_target(edge)).len() == 1 {
            return false;
        }
        let other = if edge == edges.start { edge + 1 } else { edges.start };
        if edits.len() as f32 * flow.edge_frequency(other) > JUMP_COST * flow.edge_frequency(edge) {
            return false;
        }
        let mut written = RegSet::default();
        for edit in edits {
            if let Edit::Move { to, .. } | Edit::Load { to, .. } | Edit::Rematerialise { to, .. } =
                *edit
                && let Some(reg) = self.regs.of(to)
            {
                written = written.union(*self.regs.overlaps(reg));
            }
        }
        self.terminator_ignores(&written, out) && self.edge_ignores(&written, other)
    }

    /// Also requires that the terminator writes nothing, so that edits may pass it.
    fn terminator_ignores(&self, written: &RegSet, out: &Allocation) -> bool {
        let (function, inst) = (self.function, self.facts.flow.block(self.block).end - 1);
        let is_written = |location: &Location| match *location {
            Location::Reg(physical) => {
                self.regs.of(physical).is_some_and(|reg| written.contains(reg))
            }
            Location::Slot(_) => false,
        };
        function.summaries[inst as usize].constraint_bits & constraint_bits::CLOBBERS == 0
            && !function.operands(inst).iter().any(|operand| operand.is_def())
            && !out.locations(function, inst).iter().any(is_written)
    }

    fn edge_ignores(&self, written: &RegSet, edge: Edge) -> bool {
        let target = self.function.edge_target(edge);
        let start = early(self.facts.flow.block(target).start);
        let exit = self.output.snapshots.exit(self.block).iter();
        let mut lost =
            exit.flat_map(|chunk| chunk.residents(chunk.held & part(written, chunk.first)));
        lost.all(|left| {
            let value = &self.facts.values[left.value];
            let is_needed = match self.facts.flow.block(target).sole_source() {
                // A loop may keep a constant past the end of its lifetime.
                Some(_) if value.is_constant => true,
                None if value.is_constant => {
                    find(self.output.snapshots.entry(target), left.value).is_some()
                }
                _ => self.facts.lifetimes.is_live(value, start),
            };
            !is_needed && !self.function.edge_args(edge).contains(&left.value)
        })
    }
}
