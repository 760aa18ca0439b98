//! Finds what differs between the two ends of each edge, as an unordered set of transfers.

use crate::analysis::flow::Incoming;
use crate::analysis::{Facts, NONE, early};
use crate::bins::Bin;
use crate::draft::{Draft, Resident};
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

fn find(residents: &[Resident], value: VReg) -> Option<&Resident> {
    residents.iter().find(|resident| resident.value == value)
}

impl Edges {
    #[inline(never)]
    pub(super) fn compute(&mut self, function: &Function, facts: &Facts, draft: &mut Draft) {
        self.transfers.clear();
        for &block in &draft.merges {
            self.locate_params(function.params(block), draft.entry(block), facts);
            for &edge in facts.flow.incoming(block) {
                self.compare(function, facts, draft, block, edge);
            }
        }
        for transfer in &self.transfers {
            for end in [transfer.from, transfer.to] {
                match end {
                    End::Memory(value) if !facts.values[value].is_constant => {
                        draft.need_slot(value)
                    }
                    _ => {}
                }
            }
            if transfer.is_spill {
                draft.need_store(transfer.value, facts.flow.edge_frequency(transfer.edge));
            }
        }
    }

    fn locate_params(&mut self, params: &[VReg], entry: &[Resident], facts: &Facts) {
        self.in_memory.clear();
        crate::analysis::refill(&mut self.positions, entry.len(), NONE);
        for (position, &param) in (0..).zip(params) {
            let row = entry.iter().position(|resident| resident.value == param);
            if let Some(row) = row {
                self.positions[row] = position;
            }
            if row.is_none_or(|row| entry[row].is_stored) && facts.values[param].first_use != NONE {
                self.in_memory.push(position);
            }
        }
    }

    fn compare(
        &mut self,
        function: &Function,
        facts: &Facts,
        draft: &Draft,
        block: Block,
        Incoming { edge, source }: Incoming,
    ) {
        let (exit, entry, args) =
            (draft.exit(source), draft.entry(block), function.edge_args(edge));
        let whence = |value| find(exit, value).map_or(End::Memory(value), |at| End::Bin(at.bin));
        let mut add = |value, from, to, is_spill| {
            self.transfers.push(Transfer { edge, value, from, to, is_spill });
        };
        let start = early(facts.flow.block(block).start);
        let must_store = |left: &Resident| {
            let value = &facts.values[left.value];
            let is_param = value.is_param && value.block == block;
            !is_param
                && facts.lifetimes.is_live(value, start)
                && find(entry, left.value).is_none_or(|kept| kept.is_stored)
                && find(exit, left.value).is_some_and(|first| first.bin == left.bin)
        };

        let mut row = 0;
        for (wanted, &position) in entry.iter().zip(&self.positions) {
            let value = args.get(position as usize).copied().unwrap_or(wanted.value);
            while exit.get(row).is_some_and(|left| left.bin < wanted.bin) {
                row += 1;
            }
            if !exit.get(row).is_some_and(|left| left.bin == wanted.bin && left.value == value) {
                add(value, whence(value), End::Bin(wanted.bin), false);
            }
        }
        let mut row = 0;
        for left in exit.iter().filter(|left| !left.is_stored) {
            while entry.get(row).is_some_and(|kept| kept.bin < left.bin) {
                row += 1;
            }
            if entry.get(row) != Some(left) && must_store(left) {
                add(left.value, End::Bin(left.bin), End::Memory(left.value), true);
            }
        }
        for &position in &self.in_memory {
            let (arg, param) = (args[position as usize], function.params(block)[position as usize]);
            if facts.values[arg].leader != facts.values[param].leader {
                add(arg, whence(arg), End::Memory(param), false);
            } else if let Some(left) = find(exit, arg).filter(|left| !left.is_stored) {
                add(arg, End::Bin(left.bin), End::Memory(arg), true);
            }
        }
    }
}
