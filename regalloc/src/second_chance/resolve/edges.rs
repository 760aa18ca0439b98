//! Finds what differs between the two ends of each edge, as an unordered set of transfers.

use crate::bins::Bin;
use crate::second_chance::analysis::flow::Incoming;
use crate::second_chance::analysis::{Facts, early};
use crate::second_chance::draft::{Draft, Resident};
use crate::table::{NONE, grow};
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

#[derive(Debug, Default)]
pub(super) struct Edges {
    /// Those of one edge are adjacent.
    pub(super) transfers: Vec<Transfer>,
    /// For each row of the target's entry, the position of its parameter, or [`NONE`].
    positions: Vec<u32>,
    /// The positions of the target's parameters that must be in their slots.
    in_memory: Vec<u32>,
}

/// One edge's two ends.
struct Comparison<'a> {
    facts: &'a Facts,
    edge: Edge,
    source: Block,
    target: Block,
    exit: &'a [Resident],
    entry: &'a [Resident],
    transfers: &'a mut Vec<Transfer>,
}

fn find(residents: &[Resident], value: VReg) -> Option<&Resident> {
    residents.iter().find(|resident| resident.value == value)
}

impl Edges {
    #[inline(never)]
    pub(super) fn compute(&mut self, function: &Function, facts: &Facts, draft: &mut Draft) {
        self.transfers.clear();
        for &target in &draft.merges {
            let (params, entry) = (function.params(target), draft.entry(target));
            self.locate_params(params, entry, facts);
            for &Incoming { edge, source } in facts.flow.incoming(target) {
                let exit = draft.exit(source);
                let (args, transfers) = (function.edge_args(edge), &mut self.transfers);
                let mut comparison =
                    Comparison { facts, edge, source, target, exit, entry, transfers };
                comparison.compare_bins(args, &self.positions);
                for &position in &self.in_memory {
                    comparison.pass_in_memory(args[position as usize], params[position as usize]);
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

    #[inline]
    fn locate_params(&mut self, params: &[VReg], entry: &[Resident], facts: &Facts) {
        self.in_memory.clear();
        grow(&mut self.positions, entry.len(), NONE);
        self.positions.fill(NONE);
        for (position, &param) in params.iter().enumerate() {
            let row = entry.iter().position(|resident| resident.value == param);
            if let Some(row) = row {
                self.positions[row] = position as u32;
            }
            if row.is_none_or(|row| entry[row].is_stored) && facts.values[param].first_use != NONE {
                self.in_memory.push(position as u32);
            }
        }
    }
}

impl Comparison<'_> {
    /// Reads the two ends side by side, as both are sorted by bin.
    #[inline(always)]
    fn compare_bins(&mut self, args: &[VReg], positions: &[u32]) {
        let mut exit = self.exit;
        for (wanted, &position) in self.entry.iter().zip(positions) {
            if let [left, rest @ ..] = exit
                && (left == wanted && position == NONE)
            {
                exit = rest;
                continue;
            }
            let value = args.get(position as usize).copied().unwrap_or(wanted.value);
            let mut is_in_place = false;
            while let [left, rest @ ..] = exit
                && left.bin <= wanted.bin
            {
                is_in_place = left.bin == wanted.bin && left.value == value;
                self.leave(left);
                exit = rest;
            }
            if !is_in_place {
                self.transfer(value, End::Bin(wanted.bin));
            }
        }
        exit.iter().for_each(|left| self.leave(left));
    }

    /// Stores a value that does not simply stay where it is, if the target counts on its slot.
    #[inline(always)]
    fn leave(&mut self, left: &Resident) {
        if !left.is_stored && self.facts.values[left.value].is_global {
            self.store_if_needed(left);
        }
    }

    #[inline(never)]
    fn store_if_needed(&mut self, left: &Resident) {
        let (value, start) =
            (&self.facts.values[left.value], self.facts.flow.block(self.target).start);
        // A parameter of the target is live there, but with another value.
        if value.block != self.target
            && self.facts.lifetimes.is_live(value, early(start))
            && find(self.entry, left.value).is_none_or(|kept| kept.is_stored)
        {
            self.spill(left);
        }
    }

    fn pass_in_memory(&mut self, arg: VReg, param: VReg) {
        if self.facts.values[arg].leader != self.facts.values[param].leader {
            self.transfer(arg, End::Memory(param));
        } else if let Some(left) = find(self.exit, arg).filter(|left| !left.is_stored) {
            self.spill(left);
        }
    }

    #[inline(never)]
    fn transfer(&mut self, value: VReg, to: End) {
        let from = find(self.exit, value).map_or(End::Memory(value), |left| End::Bin(left.bin));
        self.transfers.push(Transfer {
            edge: self.edge,
            source: self.source,
            value,
            from,
            to,
            is_spill: false,
        });
    }

    fn spill(&mut self, &Resident { value, bin, .. }: &Resident) {
        let (from, to) = (End::Bin(bin), End::Memory(value));
        self.transfers.push(Transfer {
            edge: self.edge,
            source: self.source,
            value,
            from,
            to,
            is_spill: true,
        });
    }
}
