//! Chooses the bins at the start of a block that has several predecessors, or parameters.
//!
//! The edges seen so far vote, each with its frequency, and the hottest has the first pick.

use super::Scan;
use super::choose::REMAKE_COST;
use crate::analysis::flow::Incoming;
use crate::analysis::{NONE, grow};
use crate::bins::{Bin, Mask};
use crate::{Function, VReg};

/// A value that could start the block in a bin.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) value: VReg,
    /// Where the hottest edge that has it in a bin has it.
    pub(super) bin: Option<Bin>,
    /// The frequency of the edges on which a bin would cost no load.
    present: f32,
    /// The frequency of the edges that have it in `bin`.
    agreed: f32,
    /// Every edge has it in its slot.
    pub(super) is_stored: bool,
    pub(super) is_param: bool,
    /// At a loop's header: the frequency of its uses in the loop.
    pub(super) weight: f32,
}

impl Candidate {
    pub(super) fn new(value: VReg, is_param: bool) -> Self {
        Self { value, bin: None, present: 0.0, agreed: 0.0, is_stored: true, is_param, weight: 0.0 }
    }

    #[inline]
    fn count(&mut self, bin: Bin, is_stored: bool, frequency: f32) {
        self.present += frequency;
        self.is_stored &= is_stored;
        if *self.bin.get_or_insert(bin) == bin {
            self.agreed += frequency;
        }
    }
}

/// A value's row in a table, which counts only if the row says that it belongs to the value.
#[derive(Clone, Copy, Debug, Default)]
struct Rows {
    candidate: u32,
    resident: u32,
}

#[derive(Debug, Default)]
pub(super) struct Ballot {
    /// The block's parameters in order, then the other values.
    pub(super) candidates: Vec<Candidate>,
    rows: Vec<Rows>,
    /// The frequency of all the edges that voted.
    pub(super) total: f32,
}

impl Ballot {
    pub(super) fn reset(&mut self, function: &Function) {
        grow(&mut self.rows, function.value_count() as usize, Rows::default());
    }

    /// The candidate for a value that is not a parameter of the block, added if it is new.
    #[inline]
    pub(super) fn candidate(&mut self, value: VReg) -> &mut Candidate {
        let row = &mut self.rows[value.index()].candidate;
        let known = self.candidates.get(*row as usize);
        if !known.is_some_and(|known| known.value == value && !known.is_param) {
            *row = self.candidates.len() as u32;
            self.candidates.push(Candidate::new(value, false));
        }
        &mut self.candidates[*row as usize]
    }
}

impl Scan<'_> {
    #[inline(never)]
    pub(super) fn enter_merge(&mut self) {
        self.release_all();
        self.hold_ballot();
        if self.optimise && self.facts.flow.loops.of(self.block).height > 0 && self.enter_loop() {
            return;
        }
        let params = self.function.params(self.block).len();
        let count = self.ballot.candidates.len();
        let mut has_leftovers = false;
        for row in (params..count).chain(0..params) {
            has_leftovers |= self.seat(row, false);
        }
        if has_leftovers {
            for row in 0..count {
                self.seat(row, true);
            }
        }
    }

    fn hold_ballot(&mut self) {
        let (flow, block) = (&self.facts.flow, self.block);
        self.ballot.total = 0.0;
        self.ballot.candidates.clear();
        let params = self.function.params(block).iter();
        self.ballot.candidates.extend(params.map(|&param| Candidate::new(param, true)));

        let incoming = flow.incoming(block);
        let seen = &incoming[..incoming.partition_point(|edge| edge.source < block)];
        let frequency = |index: usize| flow.edge_frequency(seen[index].edge);
        let hotter = |best, index| if frequency(index) >= frequency(best) { index } else { best };
        let hottest = (1..seen.len()).fold(0, hotter);
        self.vote(seen[hottest]);
        for (_, &edge) in seen.iter().enumerate().filter(|&(index, _)| index != hottest) {
            self.vote(edge);
        }
    }

    fn vote(&mut self, Incoming { edge, source }: Incoming) {
        let frequency = self.facts.flow.edge_frequency(edge);
        self.ballot.total += frequency;
        let residents = self.draft.exit(source);
        let row_of = |ballot: &Ballot, value: VReg| {
            let resident = residents.get(ballot.rows[value.index()].resident as usize);
            resident.filter(|resident| resident.value == value)
        };
        for (row, resident) in (0..).zip(residents) {
            // Of several copies, the last has the vote: homes are mostly late in their class.
            self.ballot.rows[resident.value.index()].resident = row;
        }
        for (row, resident) in (0..).zip(residents) {
            if self.ballot.rows[resident.value.index()].resident == row {
                let candidate = self.ballot.candidate(resident.value);
                candidate.count(resident.bin, resident.is_stored, frequency);
            }
        }
        for (row, &arg) in self.function.edge_args(edge).iter().enumerate() {
            let resident = row_of(self.ballot, arg);
            let param = &mut self.ballot.candidates[row];
            let leader = |value: VReg| self.tracked[value.index()].leader;
            let shares_slot = leader(arg) == leader(param.value);
            if let Some(resident) = resident {
                param.count(resident.bin, resident.is_stored && shares_slot, frequency);
            } else if !shares_slot {
                param.present += frequency;
                param.is_stored = false;
            }
        }
    }

    /// Whether the candidate is live in this block and has no bin yet.
    #[inline]
    pub(super) fn needs_seat(&mut self, candidate: &Candidate) -> bool {
        let value = candidate.value;
        self.tracked[value.index()].bins == 0
            && (!candidate.is_param || self.facts.values[value].first_use != NONE)
            && self.is_live(value)
    }

    /// Gives a candidate the bin that suits its edges, or with `any_bin` another, if that pays.
    /// Returns whether it is worth offering another.
    #[inline]
    fn seat(&mut self, row: usize, any_bin: bool) -> bool {
        let candidate = self.ballot.candidates[row];
        if !self.needs_seat(&candidate) {
            return false;
        }
        let (value, total) = (candidate.value, self.ballot.total);
        let class = self.class(value);
        let free = self.free(class);
        let home = self.home(value).filter(|home| free & home.bit() != 0);
        let own = candidate.bin.filter(|bin| free & bin.bit() != 0);
        let is_settled = !candidate.is_param && candidate.agreed * 2.0 > total;
        let bin = match if is_settled { own.or(home) } else { home.or(own) } {
            Some(bin) => bin,
            None if !any_bin => return true,
            None => {
                let free: Mask =
                    if candidate.is_param { free } else { free & self.paid_for(class) };
                if free == 0 {
                    return false;
                }
                self.choose_free(value, free, 0)
            }
        };
        let missing = total - candidate.present;
        if missing <= total * f32::EPSILON * 8.0 || self.pays_to_load(&candidate, bin, missing) {
            self.admit(&candidate, bin);
        }
        false
    }

    /// Whether loads on the edges that lack the value cost less than a load after the merge.
    fn pays_to_load(&mut self, candidate: &Candidate, bin: Bin, missing: f32) -> bool {
        let tracked = self.tracked[candidate.value.index()];
        if tracked.is_constant && tracked.looped_until <= self.now() {
            return missing < self.ballot.total * REMAKE_COST * REMAKE_COST * REMAKE_COST;
        }
        let missing = missing / self.ballot.total;
        if self.home(candidate.value) == Some(bin) && missing < 0.5 {
            return true;
        }
        self.benefit(candidate.value, bin) > missing * self.frequency * 1.25
    }

    /// Starts the block with a candidate in a free bin.
    #[inline]
    pub(super) fn admit(&mut self, candidate: &Candidate, bin: Bin) {
        self.written.insert(bin);
        if candidate.is_param {
            // An edge that has not voted yet would have to store.
            let all_voted = !self.facts.flow.block(self.block).is_reentered(self.block);
            self.define(candidate.value, bin, candidate.is_stored && all_voted);
        } else {
            self.put(candidate.value, bin);
            self.tracked[candidate.value.index()].is_stored = candidate.is_stored;
        }
    }
}
