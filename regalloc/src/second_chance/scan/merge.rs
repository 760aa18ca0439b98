//! Chooses the registers at the start of a block that has several predecessors, or parameters.
//!
//! The edges seen so far are counted, each by its frequency, and the hottest has the first pick.

use super::Scan;
use crate::function::Edge;
use crate::operand::VReg;
use crate::reg_set::{AllocReg, set_bits};
use crate::second_chance::analysis::flow::{BlockFacts, Incoming};
use crate::second_chance::output::Merge;
use crate::second_chance::snapshot::{CHUNK_REGS, ChunkMask, Resident};
use crate::table::NONE;

/// A constant that no loop counts on is kept if no more than this share of the edges lack it.
const CONSTANT_TOLERANCE: f32 = 0.125;
/// A parameter starts out stored if less than this share of the edges must store it for that.
const UNSTORED_TOLERANCE: f32 = 0.4;
/// A load on an edge costs more than one in a block, since it may bring a jump with it.
const EDGE_COST: f32 = 1.25;
/// Bounds the search at a merge of thousands of edges.
const MAX_CANDIDATES: usize = 256;

/// A value that is live at the start of the block, and could be in a register there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) value: VReg,
    /// Where the hottest edge that has it in a register has it.
    pub(super) reg: Option<AllocReg>,
    /// The frequency of the edges that have it in `reg`.
    agreed: f32,
    /// The frequency of the other edges on which a register would cost no load.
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
        Self { value, reg: None, agreed: 0.0, elsewhere: 0.0, unstored: 0.0, is_param, weight: 0.0 }
    }

    #[inline]
    fn count(&mut self, reg: AllocReg, is_stored: bool, frequency: f32) {
        self.unstored += if is_stored { 0.0 } else { frequency };
        if *self.reg.get_or_insert(reg) == reg {
            self.agreed += frequency;
        } else {
            self.elsewhere += frequency;
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct MergeState {
    /// The block's parameters in order, then the other values.
    pub(super) candidates: Vec<Candidate>,
    /// The frequency of all the edges that were counted.
    pub(super) total: f32,
}

impl Scan<'_> {
    #[inline(never)]
    pub(super) fn enter_merge(&mut self, facts: &BlockFacts) {
        self.release_all();
        let (block, entries) = (self.block, self.function.param_range(self.block));
        let params = &self.function.params[entries.clone()];
        let is_loop = self.facts.flow.loops.of(block).height > 0;
        self.collect_candidates(params, is_loop);
        let is_agreed = self.merge.candidates.len() == params.len() && !facts.is_reentered(block);
        if !is_agreed || !params.is_empty() {
            if is_loop {
                self.enter_loop();
            } else {
                self.assign_candidates(params.len());
            }
            self.output.merges.push(Merge { block, is_agreed });
            for (param, place) in params.iter().zip(&mut self.output.params[entries]) {
                let tracked = &self.tracked[param.index()];
                tracked.locate(&self.stored, place);
                place.is_stored &= tracked.next_use != NONE;
            }
        }
        let snapshots = &mut self.output.snapshots;
        snapshots.entries[block as usize] = snapshots.take(&self.holders, &self.held, &self.stored);
    }

    /// The first so many are parameters.
    #[inline]
    fn assign_candidates(&mut self, params: usize) {
        let candidates = std::mem::take(&mut self.merge.candidates);
        let (params, others) = candidates.split_at(params);
        let mut has_leftovers = false;
        for other in others {
            has_leftovers |= self.assign(other, false);
        }
        for param in params {
            has_leftovers |= self.needs_reg(param) && self.assign(param, false);
        }
        if has_leftovers {
            for candidate in &candidates {
                let _ = self.needs_reg(candidate) && self.assign(candidate, true);
            }
        }
        self.merge.candidates = candidates;
    }

    /// Except at a loop's header, a value on whose register all edges agree simply keeps it.
    #[inline]
    fn collect_candidates(&mut self, params: &[VReg], is_loop: bool) {
        let (flow, block) = (&self.facts.flow, self.block);
        let mut edges = flow.incoming(block);
        while let [earlier @ .., last] = edges
            && last.source >= block
        {
            edges = earlier;
        }
        let is_reentered = flow.block(block).is_reentered(block);
        self.merge.candidates.clear();
        self.merge.candidates.extend(params.iter().map(|&param| Candidate::new(param, true)));
        let mut settled = [0; 256 / CHUNK_REGS];
        let edges_differ = is_loop || self.keep_agreed(edges, &mut settled) || is_reentered;
        if !edges_differ && params.is_empty() {
            return;
        }
        let (mut hottest, mut most, mut total) = (0, 0.0, 0.0);
        for (index, incoming) in edges.iter().enumerate() {
            let frequency = flow.edge_frequency(incoming.edge);
            (hottest, most) = if frequency >= most { (index, frequency) } else { (hottest, most) };
            total += frequency;
        }
        self.merge.total = total;
        // The hottest goes first, and then the others in order.
        for turn in 0..edges.len() {
            let index = if turn == 0 { hottest } else { turn - usize::from(turn <= hottest) };
            let edge = edges[index].edge;
            let frequency = flow.edge_frequency(edge);
            if !params.is_empty() {
                self.count_arguments(edge, frequency);
            }
            if edges_differ {
                self.count_residents(edges[index], frequency, params.len(), &settled);
            }
        }
    }

    /// Notes for each chunk the registers that hold one value on all edges. Returns whether others
    /// are held.
    #[inline]
    fn keep_agreed(&mut self, edges: &[Incoming], settled: &mut [ChunkMask]) -> bool {
        let (first, mut differing) = (edges[0].source, 0);
        for (index, settled) in settled[..self.output.snapshots.width()].iter_mut().enumerate() {
            let chunk = self.output.snapshots.exit_chunk(first, index);
            let (mut agreed, mut held, mut stored) = (chunk.held, chunk.held, chunk.stored);
            for incoming in &edges[1..] {
                let other = self.output.snapshots.exit_chunk(incoming.source, index);
                if agreed != 0 {
                    agreed &= other.matching(&chunk.values);
                }
                (held, stored) = (held | other.held, stored & other.stored);
            }
            self.restore(first, index, agreed, stored);
            (*settled, differing) = (agreed, differing | held & !agreed);
        }
        differing != 0
    }

    /// Counts where one edge has the parameters' arguments.
    #[inline(always)]
    fn count_arguments(&mut self, edge: Edge, frequency: f32) {
        let places = &self.output.arguments[self.function.argument_range(edge)];
        for (place, param) in places.iter().zip(&mut self.merge.candidates) {
            if let Some(reg) = place.reg {
                param.count(reg, place.is_stored & place.shares_slot, frequency);
            } else if !place.shares_slot {
                param.elsewhere += frequency;
                param.unstored += frequency;
            }
        }
    }

    /// Counts the live values that one edge has in registers, beyond the `settled` ones, and notes
    /// those registers as disputed.
    #[inline(always)]
    fn count_residents(
        &mut self,
        Incoming { edge, source }: Incoming,
        frequency: f32,
        params: usize,
        settled: &[ChunkMask],
    ) {
        let (now, ranges) = (self.now(), self.ranges);
        let (snapshots, candidates) = (&mut self.output.snapshots, &mut self.merge.candidates);
        let known = candidates.len();
        for (index, settled) in settled[..snapshots.width()].iter().enumerate() {
            let (chunk, mut live) = (snapshots.exit_chunk(source, index), 0);
            for at in set_bits((chunk.held & !settled).into()) {
                let tracked = &mut self.tracked[chunk.resident(at).value.index()];
                live |= ChunkMask::from(tracked.is_live(now, ranges)) << at;
            }
            for Resident { value, reg, is_stored } in chunk.residents(live) {
                if let Some(other) = candidates[params..known].iter_mut().find(|c| c.value == value)
                {
                    other.count(reg, is_stored, frequency);
                } else if candidates.len() - params < MAX_CANDIDATES {
                    let mut candidate = Candidate::new(value, false);
                    candidate.count(reg, is_stored, frequency);
                    candidates.push(candidate);
                }
            }
            snapshots.set_disputed(edge, index, live);
        }
    }

    /// Whether the candidate is ever used, and has no register yet.
    #[inline]
    pub(super) fn needs_reg(&self, candidate: &Candidate) -> bool {
        let tracked = &self.tracked[candidate.value.index()];
        tracked.regs == 0 && (!candidate.is_param || tracked.next_use != NONE)
    }

    /// Gives a candidate the register that suits its edges, or with `any_reg` another, if that pays.
    /// Returns whether it is worth offering another.
    fn assign(&mut self, candidate: &Candidate, any_reg: bool) -> bool {
        let (value, total) = (candidate.value, self.merge.total);
        let class = self.class(value);
        let mut free = self.free(class);
        let header_reg = self.header_reg(value).filter(|header_reg| free & header_reg.bit() != 0);
        let own = candidate.reg.filter(|reg| free & reg.bit() != 0);
        let is_settled = !candidate.is_param && candidate.agreed * 2.0 > total;
        let reg = match if is_settled { own.or(header_reg) } else { header_reg.or(own) } {
            Some(reg) => reg,
            None if !any_reg => return true,
            None => {
                if !candidate.is_param {
                    free &= self.needing_no_save(class);
                }
                if free == 0 {
                    return false;
                }
                self.choose_free(value, free, 0)
            }
        };
        if self.pays_to_keep(value, reg, 1.0 - (candidate.agreed + candidate.elsewhere) / total) {
            self.start_in(candidate, reg);
        }
        false
    }

    /// Whether loads on the share of the edges that lack the value beat a load after the merge.
    #[inline]
    fn pays_to_keep(&mut self, value: VReg, reg: AllocReg, missing: f32) -> bool {
        let tracked = &self.tracked[value.index()];
        if tracked.is_constant && tracked.pinned_until <= self.now() {
            return missing < CONSTANT_TOLERANCE;
        }
        missing < 1e-6
            || missing < 0.5 && self.header_reg(value) == Some(reg)
            || self.loads_spared(value, reg).min(self.frequency)
                > missing * self.frequency * EDGE_COST
    }

    /// Starts the block with a candidate in a free register.
    #[inline]
    pub(super) fn start_in(&mut self, candidate: &Candidate, reg: AllocReg) {
        self.written.insert(reg);
        if candidate.is_param {
            // An edge that the scan has not reached yet would have to store.
            let all_counted = !self.facts.flow.block(self.block).is_reentered(self.block);
            let is_stored =
                all_counted && candidate.unstored < self.merge.total * UNSTORED_TOLERANCE;
            self.define(candidate.value, reg, is_stored);
        } else {
            self.put(candidate.value, reg, candidate.unstored == 0.0);
        }
    }
}
