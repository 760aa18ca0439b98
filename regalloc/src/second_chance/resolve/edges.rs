//! Finds what differs between the two ends of each edge, as an unordered set of transfers.

use crate::bins::{Bin, BinSet};
use crate::second_chance::analysis::flow::Incoming;
use crate::second_chance::analysis::{Facts, Position, early};
use crate::second_chance::draft::Draft;
use crate::second_chance::snapshot::{Page, Resident, find, holds, part};
use crate::table::NONE;
use crate::{Block, Edge, Function, VReg};

/// One end of a transfer.
#[derive(Clone, Copy, Debug)]
pub(super) enum End {
    Bin(Bin),
    /// The value's slot, or the making of a constant.
    Memory(VReg),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub(super) edge: Edge,
    pub(super) source: Block,
    /// The value as the edge's source knows it.
    pub(super) value: VReg,
    pub(super) from: End,
    pub(super) to: End,
    /// It stores the value in its own slot, which a store at the definition would also do.
    pub(super) is_spill: bool,
}

/// Where a parameter must be at the top of its block.
#[derive(Clone, Copy, Debug)]
struct Arrival {
    param: VReg,
    bin: Option<Bin>,
    is_in_slot: bool,
}

#[derive(Debug, Default)]
pub(super) struct Edges {
    /// Those of one edge are adjacent.
    pub(super) transfers: Vec<Transfer>,
    arrivals: Vec<Arrival>,
}

/// One edge's two ends.
struct Comparison<'a> {
    facts: &'a Facts,
    edge: Edge,
    source: Block,
    target: Block,
    start: Position,
    exit: &'a [Page],
    entry: &'a [Page],
    transfers: &'a mut Vec<Transfer>,
}

impl Edges {
    #[inline(never)]
    pub(super) fn compute(&mut self, function: &Function, facts: &Facts, draft: &mut Draft) {
        self.transfers.clear();
        for &target in &draft.merges {
            let (entry, start) =
                (draft.snapshots.entry(target), early(facts.flow.block(target).start));
            let param_bins = self.locate_params(function.params(target), entry, facts);
            let transfers = &mut self.transfers;
            let mut comparison = Comparison {
                facts,
                edge: 0,
                source: 0,
                target,
                start,
                exit: entry,
                entry,
                transfers,
            };
            for &Incoming { edge, source } in facts.flow.incoming(target) {
                (comparison.edge, comparison.source) = (edge, source);
                comparison.exit = draft.snapshots.exit(source);
                comparison.compare_bins(&param_bins);
                if !self.arrivals.is_empty() {
                    for (&arg, arrival) in function.edge_args(edge).iter().zip(&self.arrivals) {
                        comparison.pass(arg, arrival);
                    }
                }
            }
        }
        for transfer in &self.transfers {
            match (transfer.from, transfer.to) {
                _ if transfer.is_spill => {
                    draft.need_store(transfer.value, facts.flow.edge_frequency(transfer.edge));
                }
                (_, End::Memory(param)) => draft.need_slot(param),
                _ => {}
            }
            if matches!(transfer.from, End::Memory(_)) && !facts.values[transfer.value].is_constant
            {
                draft.need_slot(transfer.value);
            }
        }
    }

    /// Returns the bins that they take.
    #[inline]
    fn locate_params(&mut self, params: &[VReg], entry: &[Page], facts: &Facts) -> BinSet {
        let mut bins = BinSet::default();
        self.arrivals.clear();
        for &param in params {
            let resident = find(entry, param).inspect(|resident| bins.insert(resident.bin));
            let is_in_slot =
                resident.is_none_or(|r| r.is_stored) && facts.values[param].first_use != NONE;
            self.arrivals.push(Arrival { param, bin: resident.map(|r| r.bin), is_in_slot });
        }
        bins
    }
}

impl Comparison<'_> {
    /// Sees to every value but the target's parameters.
    #[inline(always)]
    fn compare_bins(&mut self, param_bins: &BinSet) {
        for (exit, entry) in self.exit.iter().zip(self.entry) {
            if exit.held | entry.held == 0 {
                continue;
            }
            let wanted = entry.held & !part(param_bins, entry.first);
            let staying = exit.matching(&entry.values) & wanted;
            for missing in entry.residents(wanted & !staying) {
                self.transfer(missing.value, End::Bin(missing.bin));
            }
            for left in exit.residents(exit.held & !exit.stored & (!staying | entry.stored)) {
                self.store_if_needed(left);
            }
        }
    }

    /// Stores a value that does not simply stay where it is, if the target counts on its slot.
    #[inline(always)]
    fn store_if_needed(&mut self, left: Resident) {
        let value = &self.facts.values[left.value];
        // A parameter of the target is live there, but with another value.
        if value.is_global
            && value.block != self.target
            && self.facts.lifetimes.is_live(value, self.start)
            && find(self.entry, left.value).is_none_or(|kept| kept.is_stored)
        {
            self.push(left.value, End::Bin(left.bin), End::Memory(left.value), true);
        }
    }

    #[inline(always)]
    fn pass(&mut self, arg: VReg, &Arrival { param, bin, is_in_slot }: &Arrival) {
        if !is_in_slot && bin.is_none_or(|bin| holds(self.exit, bin, arg)) {
            return;
        }
        let left = find(self.exit, arg);
        let from = left.map_or(End::Memory(arg), |left| End::Bin(left.bin));
        if let Some(bin) = bin.filter(|&bin| left.is_none_or(|left| left.bin != bin)) {
            self.push(arg, from, End::Bin(bin), false);
        }
        if is_in_slot {
            if self.facts.values[arg].leader != self.facts.values[param].leader {
                self.push(arg, from, End::Memory(param), false);
            } else if left.is_some_and(|left| !left.is_stored) {
                self.push(arg, from, End::Memory(arg), true);
            }
        }
    }

    #[inline(never)]
    fn transfer(&mut self, value: VReg, to: End) {
        let from = find(self.exit, value).map_or(End::Memory(value), |left| End::Bin(left.bin));
        self.push(value, from, to, false);
    }

    #[inline]
    fn push(&mut self, value: VReg, from: End, to: End, is_spill: bool) {
        let (edge, source) = (self.edge, self.source);
        self.transfers.push(Transfer { edge, source, value, from, to, is_spill });
    }
}
