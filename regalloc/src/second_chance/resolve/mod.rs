//! Turns the scan's output into the allocation: repairs the edges, places the stores and numbers the
//! slots.
//!
//! A value never changes, so it is stored in one of two ways: once, right after its definition, or
//! at each place where some path first needs it in memory. The cheaper way wins. That keeps the
//! store for a rare call off the hot path, and the store of a loop's invariant out of the loop.

mod edges;
mod hoist;
mod slots;

use crate::allocation::{Allocation, Edit, Location};
use crate::allocator::Options;
use crate::function::Function;
use crate::moves::{Endpoint, Move, Sequencer};
use crate::reg_tables::RegTables;
use crate::second_chance::analysis::{Facts, Position, early};
use crate::second_chance::output::{ScanOutput, Step};
use crate::second_chance::snapshot::{find, held};
use crate::table::refill;
use edges::{Edges, Transfer, TransferEnd};
use hoist::Branch;
use slots::Slots;

/// Scattered stores take more code, so they must run this much less often than a single one.
const SCATTER_DISCOUNT: f32 = 0.75;

#[derive(Debug, Default)]
pub(crate) struct Resolver {
    edges: Edges,
    slots: Slots,
    sequencer: Sequencer,
    /// The stores that follow definitions, and the edits taken off edges. One at an instruction's
    /// early position goes ahead of the scan's steps for it, and one at its late position after
    /// them.
    extras: Vec<(Position, Edit)>,
    /// Each extra's position above its index.
    order: Vec<u64>,
    /// By block: the edits of one of its edges were hoisted into it.
    has_hoisted: Vec<bool>,
}

impl Resolver {
    #[inline(never)]
    pub(crate) fn run(
        &mut self,
        function: &Function,
        regs: &RegTables,
        facts: &Facts,
        options: &Options,
        output: &mut ScanOutput,
        out: &mut Allocation,
    ) {
        self.edges.compute(function, facts, output);
        self.slots.assign(&output.spilled, regs, facts, options.coalesce_slots);
        self.place_stores(function, regs, facts, output, out);
        for &(index, value) in &output.slot_operands {
            out.locations[index as usize] = Location::Slot(self.slots.of(value, facts));
        }

        self.sequencer.start(self.slots.bytes, output.written);
        self.write_edge_edits(function, regs, facts, output, out);
        self.write_block_edits(regs, facts, output, out);
        out.spill_bytes = self.sequencer.spill_bytes;
        out.written = facts.clobbers.units | regs.covered(self.sequencer.written);
    }

    /// Afterwards, a value's `store_frequency` is zero unless its stores stay scattered.
    fn place_stores(
        &mut self,
        function: &Function,
        regs: &RegTables,
        facts: &Facts,
        output: &mut ScanOutput,
        out: &Allocation,
    ) {
        self.extras.clear();
        for &value in &output.spilled {
            let (defined, scattered) =
                (&facts.values[value], output.spills[value.index()].store_frequency);
            let block = facts.flow.block(defined.block);
            let next = defined.range.start / 2 + u32::from(!defined.is_param);
            if scattered < block.frequency * SCATTER_DISCOUNT || next == block.end {
                continue;
            }
            let defined_in = if defined.is_param {
                let resident = find(output.snapshots.entry(defined.block), value);
                resident.filter(|r| !r.is_stored).map(|r| Location::Reg(regs.physical(r.reg)))
            } else {
                let position = function.operands(next - 1).iter().position(|o| o.value() == value);
                position.map(|position| out.locations(function, next - 1)[position])
            };
            if let Some(Location::Reg(from)) = defined_in {
                self.extras
                    .push((early(next), Edit::Store { from, to: self.slots.of(value, facts) }));
            }
            output.spills[value.index()].store_frequency = 0.0;
        }
    }

    fn write_block_edits(
        &mut self,
        regs: &RegTables,
        facts: &Facts,
        output: &ScanOutput,
        out: &mut Allocation,
    ) {
        self.order.clear();
        self.order.extend(
            self.extras
                .iter()
                .enumerate()
                .map(|(index, extra)| u64::from(extra.0) << 32 | index as u64),
        );
        self.order.sort_unstable();
        let slot = |value| self.slots.of(value, facts);
        let extra = |&key: &u64| ((key >> 32) as Position / 2, self.extras[key as u32 as usize].1);
        let mut order = self.order.as_slice();
        for &(inst, ref step) in &output.steps {
            while let [key, later @ ..] = order
                && key >> 32 <= u64::from(early(inst))
            {
                out.edits.push(extra(key));
                order = later;
            }
            let edit = match *step {
                Step::Move(from, to) => {
                    Edit::Move { from: regs.physical(from), to: regs.physical(to) }
                }
                Step::Rematerialise(constant, to) => {
                    Edit::Rematerialise { constant, to: regs.physical(to) }
                }
                Step::Load(value, to) => Edit::Load { from: slot(value), to: regs.physical(to) },
                Step::Store(_, value) if !output.is_scattered(value) => continue,
                Step::Store(from, value) => {
                    Edit::Store { from: regs.physical(from), to: slot(value) }
                }
            };
            out.edits.push((inst, edit));
        }
        out.edits.extend(order.iter().map(extra));
    }

    fn write_edge_edits(
        &mut self,
        function: &Function,
        regs: &RegTables,
        facts: &Facts,
        output: &ScanOutput,
        out: &mut Allocation,
    ) {
        refill(&mut self.has_hoisted, function.block_count() as usize, false);
        let place = |end: TransferEnd| match end {
            TransferEnd::Reg(reg) => Endpoint::Reg(reg),
            TransferEnd::Memory(value) if facts.values[value].is_constant => {
                Endpoint::Constant(value)
            }
            TransferEnd::Memory(value) => Endpoint::Slot(self.slots.of(value, facts)),
        };
        for transfers in self.edges.transfers.chunk_by(|a, b| a.edge == b.edge) {
            let needed = transfers.iter().filter(|t| !t.is_spill || output.is_scattered(t.value));
            let moves = needed.map(|transfer| Move {
                from: place(transfer.from),
                to: place(transfer.to),
                class: facts.values[transfer.value].class,
            });
            let Transfer { edge, source: block, .. } = transfers[0];
            let occupied = || held(output.snapshots.entry(function.edge_target(edge)));
            let start = out.edge_edits.len() as u32;
            self.sequencer.sequence(moves, occupied, regs, &mut out.edge_edits);
            let edits = &out.edge_edits[start as usize..];
            let keeps_slots =
                || transfers.iter().all(|t| t.is_spill || matches!(t.to, TransferEnd::Reg(_)));
            if facts.flow.block(block).edges().len() == 2
                && !edits.is_empty()
                && keeps_slots()
                && !self.has_hoisted[block as usize]
                && (Branch { function, regs, facts, output, block }).can_hoist(edge, edits, out)
            {
                self.has_hoisted[block as usize] = true;
                let position = early(facts.flow.block(block).end) - 1;
                self.extras
                    .extend(out.edge_edits.drain(start as usize..).map(|edit| (position, edit)));
            }
            out.edge_ranges[edge as usize] = (start, out.edge_edits.len() as u32);
        }
    }
}
