//! Turns the scan's draft into the allocation: repairs the edges, places the stores and numbers the
//! slots.
//!
//! A value never changes, so it is stored in one of two ways: once, right after its definition, or
//! at each place where some path first needs it in memory. The cheaper way wins. That keeps the
//! store for a rare call off the hot path, and the store of a loop's invariant out of the loop.

mod edges;
mod moves;
mod slots;

use crate::analysis::{Facts, refill};
use crate::bins::{BinSet, Bins};
use crate::draft::{Draft, Step};
use crate::{Allocation, Edit, Function, Inst, Location, Options, Reg};
use edges::{Edges, End};
use moves::{Move, Place, Sequencer};
use slots::Slots;

/// Scattered stores take more code, so they must run this much less often than a single one.
const SCATTER_DISCOUNT: f32 = 0.75;

#[derive(Debug, Default)]
pub(crate) struct Resolver {
    edges: Edges,
    slots: Slots,
    sequencer: Sequencer,
    /// The stores that follow definitions, each before the instruction given.
    first_stores: Vec<(Inst, Reg, u32)>,
}

impl Resolver {
    #[inline(never)]
    pub(crate) fn run(
        &mut self,
        function: &Function,
        bins: &Bins,
        facts: &Facts,
        options: &Options,
        draft: &mut Draft,
        out: &mut Allocation,
    ) {
        self.edges.compute(function, facts, draft);
        self.slots.assign(&draft.spilled, bins, facts, options.coalesce_slots);
        self.place_stores(function, bins, facts, draft, out);
        for &(index, value) in &draft.slot_operands {
            out.locations[index as usize] = Location::Slot(self.slots.of(value, facts));
        }
        self.write_block_edits(bins, facts, draft, out);
        self.sequencer.start(self.slots.bytes, draft.written);
        self.write_edge_edits(function, bins, facts, draft, out);
        out.spill_bytes = self.sequencer.spill_bytes;
        out.written = facts.clobbers.units;
        self.sequencer.written.for_each(|bin| out.written = out.written | bins.units(bin));
    }

    /// Afterwards, a value's `store_frequency` is zero unless its stores stay scattered.
    fn place_stores(
        &mut self,
        function: &Function,
        bins: &Bins,
        facts: &Facts,
        draft: &mut Draft,
        out: &Allocation,
    ) {
        self.first_stores.clear();
        for &value in &draft.spilled {
            let (defined, scattered) =
                (&facts.values[value], draft.spills[value.index()].store_frequency);
            let block = facts.flow.block(defined.block);
            let next = defined.range.start / 2 + u32::from(!defined.is_param);
            if scattered < block.frequency * SCATTER_DISCOUNT || next == block.end {
                continue;
            }
            let birthplace = if defined.is_param {
                let resident = draft.entry(defined.block).iter().find(|r| r.value == value);
                resident.filter(|r| !r.is_stored).map(|r| Location::Reg(bins.reg(r.bin)))
            } else {
                let position = function.operands(next - 1).iter().position(|o| o.value() == value);
                position.map(|position| out.locations(function, next - 1)[position])
            };
            if let Some(Location::Reg(reg)) = birthplace {
                self.first_stores.push((next, reg, self.slots.of(value, facts)));
            }
            draft.spills[value.index()].store_frequency = 0.0;
        }
        self.first_stores
            .sort_unstable_by_key(|&(inst, _, slot)| u64::from(inst) << 32 | u64::from(slot));
    }

    fn write_block_edits(&self, bins: &Bins, facts: &Facts, draft: &Draft, out: &mut Allocation) {
        let slot = |value| self.slots.of(value, facts);
        let first_store = |&(inst, from, to): &(Inst, Reg, u32)| (inst, Edit::Store { from, to });
        let mut first_stores = self.first_stores.as_slice();
        out.edits.clear();
        for &(inst, step) in &draft.steps {
            while let [store, later @ ..] = first_stores
                && store.0 <= inst
            {
                out.edits.push(first_store(store));
                first_stores = later;
            }
            let edit = match step {
                Step::Move(from, to) => Edit::Move { from: bins.reg(from), to: bins.reg(to) },
                Step::Fetch(constant, to) if facts.values[constant].is_constant => {
                    Edit::Remake { constant, to: bins.reg(to) }
                }
                Step::Fetch(value, to) => Edit::Load { from: slot(value), to: bins.reg(to) },
                Step::Store(_, value) if !draft.is_scattered(value) => continue,
                Step::Store(from, value) => Edit::Store { from: bins.reg(from), to: slot(value) },
            };
            out.edits.push((inst, edit));
        }
        out.edits.extend(first_stores.iter().map(first_store));
    }

    fn write_edge_edits(
        &mut self,
        function: &Function,
        bins: &Bins,
        facts: &Facts,
        draft: &Draft,
        out: &mut Allocation,
    ) {
        out.edge_edits.clear();
        refill(&mut out.edge_ranges, function.edge_count() as usize, (0, 0));
        let place = |end: End| match end {
            End::Bin(bin) => Place::Bin(bin),
            End::Memory(value) if facts.values[value].is_constant => Place::Constant(value),
            End::Memory(value) => Place::Slot(self.slots.of(value, facts)),
        };
        for transfers in self.edges.transfers.chunk_by(|a, b| a.edge == b.edge) {
            let needed = transfers.iter().filter(|t| !t.is_spill || draft.is_scattered(t.value));
            let moves = needed.map(|transfer| Move {
                from: place(transfer.from),
                to: place(transfer.to),
                class: facts.values[transfer.value].class,
            });
            let edge = transfers[0].edge;
            let occupied = || {
                let mut occupied = BinSet::default();
                draft.entry(function.edge_target(edge)).iter().for_each(|r| occupied.insert(r.bin));
                occupied
            };
            let start = out.edge_edits.len() as u32;
            self.sequencer.sequence(moves, occupied, bins, &mut out.edge_edits);
            out.edge_ranges[edge as usize] = (start, out.edge_edits.len() as u32);
        }
    }
}
