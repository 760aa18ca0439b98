//! Chooses the bins at the start of a block that has several predecessors, or parameters.
//!
//! The edges seen so far vote, each with its frequency, and the hottest has the first pick.

use super::Scan;
use crate::VReg;
use crate::bins::Bin;
use crate::second_chance::analysis::flow::Incoming;
use crate::second_chance::snapshot::{PAGE_BINS, PageMask, Resident, find};
use crate::table::NONE;

/// A constant that no loop counts on is kept if no more than this share of the edges lack it.
const CONSTANT_TOLERANCE: f32 = 0.125;
/// A parameter starts out stored if less than this share of the edges must store it for that.
const UNSTORED_TOLERANCE: f32 = 0.4;
/// A load on an edge costs more than one in a block, since it may bring a jump with it.
const EDGE_COST: f32 = 1.25;
/// Bounds the search at a merge of thousands of edges.
const MAX_CANDIDATES: usize = 256;

/// A value that is live at the start of the block, and could be in a bin there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) value: VReg,
    /// Where the hottest edge that has it in a bin has it.
    pub(super) bin: Option<Bin>,
    /// The frequency of the edges that have it in `bin`.
    agreed: f32,
    /// The frequency of the other edges on which a bin would cost no load.
    elsewhere: f32,
    /// The frequency of the edges that do not have it in its slot.
    pub(super) unstored: f32,
    pub(super) is_param: bool,
    /// At a loop's header: the frequency of its uses in the loop.
    pub(super) weight: f32,
}

impl Candidate {
    #[inline]
    pub(super) fn new(value: VReg, is_param: bool) -> Self {
        Self { value, bin: None, agreed: 0.0, elsewhere: 0.0, unstored: 0.0, is_param, weight: 0.0 }
    }

    #[inline]
    fn count(&mut self, bin: Bin, is_stored: bool, frequency: f32) {
        self.unstored += if is_stored { 0.0 } else { frequency };
        if *self.bin.get_or_insert(bin) == bin {
            self.agreed += frequency;
        } else {
            self.elsewhere += frequency;
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Ballot {
    /// The block's parameters in order, then the other values.
    pub(super) candidates: Vec<Candidate>,
    /// The frequency of all the edges that voted.
    pub(super) total: f32,
}

impl Scan<'_> {
    #[inline(never)]
    pub(super) fn enter_merge(&mut self) {
        self.release_all();
        let params = self.function.params(self.block);
        let is_loop = self.facts.flow.loops.of(self.block).height > 0;
        self.hold_ballot(params, is_loop);
        if is_loop {
            return self.enter_loop();
        }
        if self.ballot.candidates.is_empty() {
            return;
        }
        let candidates = std::mem::take(&mut self.ballot.candidates);
        let (params, others) = candidates.split_at(params.len());
        let mut has_leftovers = false;
        for other in others {
            has_leftovers |= self.seat(other, false);
        }
        for param in params {
            has_leftovers |= self.needs_seat(param) && self.seat(param, false);
        }
        if has_leftovers {
            for candidate in &candidates {
                let _ = self.needs_seat(candidate) && self.seat(candidate, true);
            }
        }
        self.ballot.candidates = candidates;
    }

    /// Except at a loop's header, a value on whose bin all edges agree keeps it without a vote.
    #[inline]
    fn hold_ballot(&mut self, params: &[VReg], is_loop: bool) {
        let (flow, block) = (&self.facts.flow, self.block);
        let mut voters = flow.incoming(block);
        while let [earlier @ .., last] = voters
            && last.source >= block
        {
            voters = earlier;
        }
        let (mut hottest, mut most, mut total) = (0, 0.0, 0.0);
        for (index, voter) in voters.iter().enumerate() {
            let frequency = flow.edge_frequency(voter.edge);
            (hottest, most) = if frequency >= most { (index, frequency) } else { (hottest, most) };
            total += frequency;
        }
        self.ballot.total = total;
        self.ballot.candidates.clear();
        params.iter().for_each(|&param| self.ballot.candidates.push(Candidate::new(param, true)));
        let mut settled = [0; 256 / PAGE_BINS];
        let has_dissent = is_loop || self.settle_unanimous(voters, &mut settled);
        if has_dissent || !params.is_empty() {
            self.vote(voters[hottest], params.len(), &settled);
            for index in (0..voters.len()).filter(|&index| index != hottest) {
                self.vote(voters[index], params.len(), &settled);
            }
        }
    }

    /// Notes for each page the bins that hold one value on all edges. Returns whether others are held.
    #[inline]
    fn settle_unanimous(&mut self, voters: &[Incoming], settled: &mut [PageMask]) -> bool {
        let (first, mut dissent) = (voters[0].source, 0);
        for (index, settled) in
            settled[..self.draft.snapshots.exit(first).len()].iter_mut().enumerate()
        {
            let page = &self.draft.snapshots.exit(first)[index];
            let (mut agreed, mut held, mut stored) = (page.held, page.held, page.stored);
            for voter in &voters[1..] {
                let other = &self.draft.snapshots.exit(voter.source)[index];
                agreed &= other.matching(&page.values);
                (held, stored) = (held | other.held, stored & other.stored);
            }
            self.restore(first, index, agreed, stored);
            (*settled, dissent) = (agreed, dissent | held & !agreed);
        }
        dissent != 0
    }

    /// Counts what one edge has in bins, beyond the `settled` ones.
    #[inline(always)]
    fn vote(&mut self, Incoming { edge, source }: Incoming, params: usize, settled: &[PageMask]) {
        let (frequency, now) = (self.facts.flow.edge_frequency(edge), self.now());
        let (exit, ranges) = (self.draft.snapshots.exit(source), &self.facts.lifetimes.ranges);
        let candidates = &mut self.ballot.candidates;
        if params > 0 {
            for (&arg, param) in self.function.edge_args(edge).iter().zip(&mut *candidates) {
                let leader = |value: VReg| self.tracked[value.index()].leader;
                let shares_slot = leader(arg) == leader(param.value);
                if let Some(resident) = find(exit, arg) {
                    param.count(resident.bin, resident.is_stored && shares_slot, frequency);
                } else if !shares_slot {
                    param.elsewhere += frequency;
                    param.unstored += frequency;
                }
            }
        }
        let known = candidates.len();
        for (page, settled) in exit.iter().zip(settled) {
            for Resident { value, bin, is_stored } in page.residents(page.held & !settled) {
                if !self.tracked[value.index()].is_live(now, ranges) {
                    continue;
                }
                if let Some(other) = candidates[params..known].iter_mut().find(|c| c.value == value)
                {
                    other.count(bin, is_stored, frequency);
                } else if candidates.len() - params < MAX_CANDIDATES {
                    let mut candidate = Candidate::new(value, false);
                    candidate.count(bin, is_stored, frequency);
                    candidates.push(candidate);
                }
            }
        }
    }

    /// Whether the candidate is ever used, and has no bin yet.
    #[inline]
    pub(super) fn needs_seat(&self, candidate: &Candidate) -> bool {
        let tracked = &self.tracked[candidate.value.index()];
        tracked.bins == 0 && (!candidate.is_param || tracked.next_use != NONE)
    }

    /// Gives a candidate the bin that suits its edges, or with `any_bin` another, if that pays.
    /// Returns whether it is worth offering another.
    fn seat(&mut self, candidate: &Candidate, any_bin: bool) -> bool {
        let (value, total) = (candidate.value, self.ballot.total);
        let class = self.class(value);
        let mut free = self.free(class);
        let home = self.home(value).filter(|home| free & home.bit() != 0);
        let own = candidate.bin.filter(|bin| free & bin.bit() != 0);
        let is_settled = !candidate.is_param && candidate.agreed * 2.0 > total;
        let bin = match if is_settled { own.or(home) } else { home.or(own) } {
            Some(bin) => bin,
            None if !any_bin => return true,
            None => {
                if !candidate.is_param {
                    free &= self.paid_for(class);
                }
                if free == 0 {
                    return false;
                }
                self.choose_free(value, free, 0)
            }
        };
        if self.pays_to_keep(value, bin, 1.0 - (candidate.agreed + candidate.elsewhere) / total) {
            self.admit(candidate, bin);
        }
        false
    }

    /// Whether loads on the share of the edges that lack the value beat a load after the merge.
    #[inline]
    fn pays_to_keep(&mut self, value: VReg, bin: Bin, missing: f32) -> bool {
        let tracked = &self.tracked[value.index()];
        if tracked.is_constant && tracked.looped_until <= self.now() {
            return missing < CONSTANT_TOLERANCE;
        }
        missing < 1e-6
            || missing < 0.5 && self.home(value) == Some(bin)
            || self.loads_spared(value, bin).min(self.frequency)
                > missing * self.frequency * EDGE_COST
    }

    /// Starts the block with a candidate in a free bin.
    #[inline]
    pub(super) fn admit(&mut self, candidate: &Candidate, bin: Bin) {
        self.written.insert(bin);
        if candidate.is_param {
            // An edge that has not voted yet would have to store.
            let all_voted = !self.facts.flow.block(self.block).is_reentered(self.block);
            let is_stored =
                all_voted && candidate.unstored < self.ballot.total * UNSTORED_TOLERANCE;
            self.define(candidate.value, bin, is_stored);
        } else {
            self.put(candidate.value, bin, candidate.unstored == 0.0);
        }
    }
}
