//! Chooses the bins at the start of a block that has several predecessors, or parameters.
//!
//! The edges seen so far vote, each with its frequency, and the hottest has the first pick.

use super::Scan;
use crate::bins::Bin;
use crate::second_chance::analysis::flow::Incoming;
use crate::second_chance::draft::Resident;
use crate::table::NONE;
use crate::{Edge, VReg};

/// A constant that no loop counts on is kept if no more than this share of the edges lack it.
const CONSTANT_TOLERANCE: f32 = 0.125;
/// A parameter starts out stored if less than this share of the edges must store it for that.
const UNSTORED_TOLERANCE: f32 = 0.4;
/// A load on an edge costs more than one in a block, since it may bring a jump with it.
const EDGE_COST: f32 = 1.25;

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
        self.hold_ballot(params);
        if self.facts.flow.loops.of(self.block).height > 0 {
            return self.enter_loop();
        }
        let candidates = std::mem::take(&mut self.ballot.candidates);
        let (params, others) = candidates.split_at(params.len());
        let mut has_leftovers = false;
        for other in others {
            match other.bin {
                Some(bin)
                    if other.agreed == self.ballot.total && !self.bins.clashes(&self.held, bin) =>
                {
                    self.admit(other, bin)
                }
                _ => has_leftovers |= self.seat(other, false),
            }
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

    #[inline]
    fn hold_ballot(&mut self, params: &[VReg]) {
        let (flow, block) = (&self.facts.flow, self.block);
        let mut seen = flow.incoming(block);
        while let [earlier @ .., last] = seen
            && last.source >= block
        {
            seen = earlier;
        }
        let mut hottest = seen[0];
        for &other in &seen[1..] {
            if flow.edge_frequency(other.edge) >= flow.edge_frequency(hottest.edge) {
                hottest = other;
            }
        }
        self.ballot.candidates.clear();
        params.iter().for_each(|&param| self.ballot.candidates.push(Candidate::new(param, true)));
        self.nominate(hottest);
        let nominees = params.len()..self.ballot.candidates.len();
        for &other in seen.iter().filter(|other| other.edge != hottest.edge) {
            self.vote(other, nominees.clone());
        }
    }

    /// Lists the live values that the hottest edge has in bins, in the order of their bins.
    #[inline]
    fn nominate(&mut self, Incoming { edge, source }: Incoming) {
        let agreed = self.facts.flow.edge_frequency(edge);
        self.ballot.total = agreed;
        self.vote_on_params(edge, source);
        let (start, end) = self.draft.exits[source as usize];
        for row in start as usize..end as usize {
            let Resident { value, bin, is_stored } = self.draft.residents[row];
            if self.is_live(value) {
                let candidate = Candidate::new(value, false);
                self.ballot.candidates.push(Candidate {
                    bin: Some(bin),
                    agreed,
                    unstored: if is_stored { 0.0 } else { agreed },
                    ..candidate
                });
            }
        }
    }

    /// Counts another edge. It mostly agrees with the `nominees`, so the two are read side by side.
    #[inline]
    fn vote(&mut self, Incoming { edge, source }: Incoming, nominees: std::ops::Range<usize>) {
        let frequency = self.facts.flow.edge_frequency(edge);
        self.ballot.total += frequency;
        self.vote_on_params(edge, source);
        let (start, end) = self.draft.exits[source as usize];
        let mut next = nominees.start;
        for row in start as usize..end as usize {
            let Resident { value, bin, is_stored } = self.draft.residents[row];
            let candidates = &mut self.ballot.candidates[..nominees.end];
            let lies_behind =
                |nominee: &Candidate| nominee.value != value && nominee.bin < Some(bin);
            while candidates.get(next).is_some_and(lies_behind) {
                next += 1;
            }
            if let Some(nominee) = candidates.get_mut(next).filter(|nominee| nominee.value == value)
            {
                nominee.count(bin, is_stored, frequency);
                next += 1;
            } else if self.is_live(value) {
                self.vote_apart(value, bin, is_stored, frequency, nominees.start);
            }
        }
    }

    /// Counts a value that the hottest edge has in another bin, or in none.
    fn vote_apart(&mut self, value: VReg, bin: Bin, is_stored: bool, frequency: f32, first: usize) {
        /// Bounds the search at a merge of thousands of edges.
        const MAX_CANDIDATES: usize = 256;

        let candidates = &mut self.ballot.candidates;
        if let Some(known) = candidates[first..].iter_mut().find(|known| known.value == value) {
            known.count(bin, is_stored, frequency);
        } else if candidates.len() - first < MAX_CANDIDATES {
            let mut candidate = Candidate::new(value, false);
            candidate.count(bin, is_stored, frequency);
            candidates.push(candidate);
        }
    }

    #[inline]
    fn vote_on_params(&mut self, edge: Edge, source: crate::Block) {
        let args = self.function.edge_args(edge);
        if args.is_empty() {
            return;
        }
        let (frequency, residents) =
            (self.facts.flow.edge_frequency(edge), self.draft.exit(source));
        for (&arg, param) in args.iter().zip(&mut self.ballot.candidates) {
            let leader = |value: VReg| self.tracked[value.index()].leader;
            let shares_slot = leader(arg) == leader(param.value);
            if let Some(resident) = residents.iter().find(|resident| resident.value == arg) {
                param.count(resident.bin, resident.is_stored && shares_slot, frequency);
            } else if !shares_slot {
                param.elsewhere += frequency;
                param.unstored += frequency;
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
            self.put(candidate.value, bin);
            self.tracked[candidate.value.index()].is_stored = candidate.unstored == 0.0;
        }
    }
}
