//! Finds what differs between the two ends of each edge, as an unordered set of transfers.

use crate::function::{Block, Edge, Function};
use crate::operand::VReg;
use crate::reg_set::{AllocReg, RegSet};
use crate::second_chance::analysis::flow::Incoming;
use crate::second_chance::analysis::values::{Affinity, Value};
use crate::second_chance::analysis::{Facts, early};
use crate::second_chance::output::{Merge, Place, ScanOutput};
use crate::second_chance::snapshot::{Chunk, Resident, Snapshots, find, part};

/// One end of a transfer.
#[derive(Clone, Copy, Debug)]
pub(super) enum TransferEnd {
    Reg(AllocReg),
    /// The value's slot, or the materialisation of a constant.
    Memory(VReg),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub(super) edge: Edge,
    pub(super) source: Block,
    /// The value as the edge's source knows it.
    pub(super) value: VReg,
    pub(super) from: TransferEnd,
    pub(super) to: TransferEnd,
    /// It stores the value in its own slot, which a store at the definition would also do.
    pub(super) is_spill: bool,
}

#[derive(Debug, Default)]
pub(super) struct Edges {
    /// Those of one edge are adjacent.
    pub(super) transfers: Vec<Transfer>,
}

/// One edge's two ends.
struct Comparison<'a> {
    facts: &'a Facts,
    edge: Edge,
    source: Block,
    target: Block,
    entry: &'a [Chunk],
    transfers: &'a mut Vec<Transfer>,
}

impl Edges {
    #[inline(never)]
    pub(super) fn compute(&mut self, function: &Function, facts: &Facts, output: &mut ScanOutput) {
        self.transfers.clear();
        for &merge in &output.merges {
            self.compare_edges(merge, function, facts, output);
        }
        for transfer in &self.transfers {
            match (transfer.from, transfer.to) {
                _ if transfer.is_spill => {
                    output.need_store(transfer.value, facts.flow.edge_frequency(transfer.edge));
                }
                (_, TransferEnd::Memory(param)) => output.need_slot(param),
                _ => {}
            }
            if matches!(transfer.from, TransferEnd::Memory(_))
                && !facts.values[transfer.value].is_constant
            {
                output.need_slot(transfer.value);
            }
        }
    }

    #[inline(always)]
    fn compare_edges(
        &mut self,
        merge: Merge,
        function: &Function,
        facts: &Facts,
        output: &ScanOutput,
    ) {
        let (target, snapshots) = (merge.block, &output.snapshots);
        let (entry, arrivals) =
            (snapshots.entry(target), &output.params[function.param_range(target)]);
        let mut param_regs = RegSet::default();
        if !merge.is_agreed {
            arrivals.iter().filter_map(|it| it.reg).for_each(|reg| param_regs.insert(reg));
        }
        for &Incoming { edge, source } in facts.flow.incoming(target) {
            let transfers = &mut self.transfers;
            let mut comparison = Comparison { facts, edge, source, target, entry, transfers };
            if !merge.is_agreed {
                comparison.compare_regs(snapshots, &param_regs);
            }
            if !arrivals.is_empty() {
                let entries = function.argument_range(edge);
                let places = output.arguments[entries.clone()].iter().zip(arrivals);
                for (index, (left, arrival)) in entries.zip(places) {
                    comparison.pass(index, left, arrival);
                }
            }
        }
    }
}

impl Comparison<'_> {
    /// Sees to every value but the target's parameters.
    #[inline(always)]
    fn compare_regs(&mut self, snapshots: &Snapshots, param_regs: &RegSet) {
        let snapshot = snapshots.exit(self.source);
        for (index, (exit, entry)) in snapshot.iter().zip(self.entry).enumerate() {
            if exit.held | entry.held == 0 {
                continue;
            }
            let wanted = entry.held & !part(param_regs, entry.first);
            let staying = exit.matching(&entry.values) & wanted;
            for missing in entry.residents(wanted & !staying) {
                self.fetch(missing, snapshot);
            }
            let mut leaving = exit.held & !exit.stored & (!staying | entry.stored);
            if self.source < self.target {
                leaving &= snapshots.disputed(self.edge, index);
            }
            for left in exit.residents(leaving) {
                self.store_if_needed(left);
            }
        }
    }

    /// Stores a value that does not simply stay where it is, if the target counts on its slot.
    #[inline(always)]
    fn store_if_needed(&mut self, Resident { value, reg, .. }: Resident) {
        // The scan has judged the edges that go forward. On the others, a parameter of the target
        // is live there, but with another value.
        let outlives = |value: &Value| {
            let start = early(self.facts.flow.block(self.target).start);
            value.block != self.target && self.facts.lifetimes.is_live(value, start)
        };
        if (self.source < self.target || outlives(&self.facts.values[value]))
            && find(self.entry, value).is_none_or(|kept| kept.is_stored)
        {
            self.push(value, TransferEnd::Reg(reg), TransferEnd::Memory(value), true);
        }
    }

    /// Brings the argument at `index` from where it was `left` to its parameter's place.
    #[inline(always)]
    fn pass(&mut self, index: usize, left: &Place, arrival: &Place) {
        let needs_move = arrival.reg.is_some() & (arrival.reg != left.reg);
        let needs_store = arrival.is_stored & !(left.is_stored & left.shares_slot);
        if !(needs_move | needs_store) {
            return;
        }
        let Affinity { from: arg, to: param, .. } = self.facts.values.affinities[index];
        let from = left.reg.map_or(TransferEnd::Memory(arg), TransferEnd::Reg);
        if needs_move && let Some(reg) = arrival.reg {
            self.push(arg, from, TransferEnd::Reg(reg), false);
        }
        if needs_store {
            let owner = if left.shares_slot { arg } else { param };
            self.push(arg, from, TransferEnd::Memory(owner), left.shares_slot);
        }
    }

    /// Fills a register of the target from wherever the source's `exit` has its value.
    #[inline(always)]
    fn fetch(&mut self, Resident { value, reg, .. }: Resident, exit: &[Chunk]) {
        let from =
            find(exit, value).map_or(TransferEnd::Memory(value), |left| TransferEnd::Reg(left.reg));
        self.push(value, from, TransferEnd::Reg(reg), false);
    }

    #[inline]
    fn push(&mut self, value: VReg, from: TransferEnd, to: TransferEnd, is_spill: bool) {
        let (edge, source) = (self.edge, self.source);
        self.transfers.push(Transfer { edge, source, value, from, to, is_spill });
    }
}
