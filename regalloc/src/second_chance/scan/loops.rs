//! Chooses the registers at a loop's header, for the sake of the loop and not of its entry.
//!
//! The values and constants that the loop uses most are loaded ahead of it, as far as its own
//! values leave room. Those that only pass through keep what is left. Until the loop ends, each
//! one prefers the register that it has at the header, which is what keeps the back edges empty.

use super::Scan;
use super::choose::REMAT_COST;
use super::merge::Candidate;
use crate::function::Block;
use crate::operand::VReg;
use crate::reg_set::{AllocReg, CLASSES, Mask, PerClass, RegSet, prefer};
use crate::second_chance::analysis::early;
use crate::second_chance::analysis::flow::TRIPS;
use crate::second_chance::analysis::lifetimes::Range;
use crate::second_chance::analysis::pressure::higher;
use crate::summary::constraint_bits;
use crate::table::{Sieve, grow};

/// The uses in an inner loop longer than this are not weighed, which keeps the work linear.
const MAX_INNER_INSTS: u32 = 128;
/// A block rarer than this, against the header, may evict what the loop keeps in registers.
const HOT_SHARE: f32 = 0.5;
/// The registers that are never given out at a header.
const RESERVE: i32 = 2;

/// The loops that the scan is in.
#[derive(Debug, Default)]
pub(super) struct Nest {
    /// The registers in which the innermost loop carries values to its next iteration.
    pub(super) carried: RegSet,
    open: Vec<OpenLoop>,
    /// The header registers that open loops have changed, by leader.
    former_header_regs: Vec<(VReg, Option<AllocReg>)>,
    /// By leader: the frequency of its uses in the loop in hand. All zero between loops.
    weights: Vec<f32>,
    weighed: Sieve<VReg>,
    /// The parts of the loop in hand, each with the factor that its uses count by.
    parts: Vec<(std::ops::Range<Block>, f32)>,
}

#[derive(Debug)]
struct OpenLoop {
    last: Block,
    outer_carried: RegSet,
    outer_header_regs: usize,
}

impl Nest {
    pub(super) fn reset(&mut self) {
        self.carried = RegSet::default();
        self.open.clear();
        self.former_header_regs.clear();
    }
}

/// What a loop asks of the registers.
struct Demand {
    span: Range,
    /// The frequency of its calls.
    calls: f32,
    /// How many registers can be given out without evictions on its hot paths.
    hot_room: PerClass<i32>,
    /// How many can be given out without any eviction.
    full_room: PerClass<i32>,
}

impl Scan<'_> {
    #[inline]
    pub(super) fn leave_loops(&mut self) {
        while let Some(left) = self.nest.open.pop_if(|open| open.last < self.block) {
            self.nest.carried = left.outer_carried;
            for (leader, header_reg) in
                self.nest.former_header_regs.drain(left.outer_header_regs..).rev()
            {
                self.tracked[leader.index()].header_reg = header_reg;
            }
        }
    }

    /// Gives registers to the merge's candidates.
    #[inline(never)]
    pub(super) fn enter_loop(&mut self) {
        let header = self.facts.flow.loops.of(self.block);
        let demand = self.measure_loop(header.last);
        self.weigh_uses();
        self.weigh_candidates(demand.span);
        let (outer_carried, outer_header_regs) =
            (self.nest.carried, self.nest.former_header_regs.len());
        self.nest.open.push(OpenLoop { last: header.last, outer_carried, outer_header_regs });

        let mut candidates = std::mem::take(&mut self.merge.candidates);
        candidates.retain(|candidate| self.needs_reg(candidate) && self.is_live(candidate.value));
        candidates.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.assign_used(&candidates, &demand);
        self.nest.carried = self.held;
        self.assign_live_through(&candidates, &demand);
        for candidate in &candidates {
            let tracked = self.tracked[candidate.value.index()];
            let reg = (tracked.regs != 0).then(|| AllocReg::first(tracked.class, tracked.regs));
            let former =
                std::mem::replace(&mut self.tracked[tracked.leader.index()].header_reg, reg);
            self.nest.former_header_regs.push((tracked.leader, former));
        }
        self.merge.candidates = candidates;
    }

    /// An inner loop counts as one block that runs once, since its own header can load and evict.
    fn measure_loop(&mut self, last: Block) -> Demand {
        let (flow, pressure) = (&self.facts.flow, &self.facts.pressure);
        let (at_header, all) =
            (pressure.of(self.block).at_entry, pressure.of(self.block).loop_peak);
        let (mut hot, mut mean, mut total) = (at_header, PerClass::<f32>::default(), 0.0);
        let (mut block, mut start) = (self.block, self.block);
        self.nest.parts.clear();
        while block <= last {
            let (mut frequency, mut peak) = (flow.block(block).frequency, pressure.of(block).peak);
            let nesting = flow.loops.of(block);
            if nesting.height > 0 && block != self.block {
                self.nest.parts.push((start..block, 1.0));
                if flow.block(nesting.last).end - flow.block(block).start <= MAX_INNER_INSTS {
                    self.nest.parts.push((block..nesting.last + 1, 1.0 / TRIPS));
                }
                (frequency, peak) = (frequency / TRIPS, pressure.of(block).loop_peak);
                (block, start) = (nesting.last, nesting.last + 1);
            }
            if frequency >= self.frequency * HOT_SHARE {
                hot = higher(hot, peak);
            }
            mean.0 = std::array::from_fn(|class| mean.0[class] + frequency * peak.0[class]);
            (block, total) = (block + 1, total + frequency);
        }
        let span = Range { start: self.now(), end: early(flow.block(last).end) };
        self.nest.parts.push((start..last + 1, 1.0));
        let room = |peak: PerClass<f32>| {
            PerClass(CLASSES.map(|class| {
                let peak = (peak[class] as i32).max((mean[class] / total + 0.9) as i32);
                self.regs.counts[class] - (peak - at_header[class] as i32)
            }))
        };
        let calls = self.facts.calls.within(span);
        Demand { span, calls, hot_room: room(hot), full_room: room(all) }
    }

    /// Sums the uses in the loop's parts, by bundle. A definition, having no frequency, adds nothing.
    #[inline(never)]
    fn weigh_uses(&mut self) {
        let (function, values, nest) = (self.function, &self.facts.values, &mut *self.nest);
        let leaders = self.facts.bundles.leaders.as_slice();
        grow(&mut nest.weights, leaders.len(), 0.0);
        let weights = nest.weights.as_mut_slice();
        let mut weighed = nest.weighed.refill(leaders.len(), VReg::NONE);
        let mut weigh = |used: VReg, leader: VReg, frequency: f32| {
            let before = weights[leader.index()];
            weights[leader.index()] += frequency;
            weighed.push_if((before == 0.0) & (frequency != 0.0), used);
        };
        for (part, factor) in nest.parts.iter().filter(|(part, _)| !part.is_empty()) {
            let (start, end) = (function.block_start(part.start), function.block_start(part.end));
            let entries =
                function.operand_range(start.inst).start..function.operand_range(end.inst - 1).end;
            let operands = function.operands[entries.clone()].iter();
            for (operand, usage) in operands.zip(&values.uses[entries]) {
                let (used, is_fixed) =
                    (operand.value(), operand.constraint_bits() & constraint_bits::FIXED != 0);
                // Moving a constant into place costs as much as making it there.
                if let Some(&leader) = leaders.get(used.index())
                    && !(is_fixed && function.is_constant(used))
                {
                    weigh(used, leader, usage.frequency * factor);
                }
            }
            for copy in &values.affinities[start.argument as usize..end.argument as usize] {
                let leader = leaders[copy.from.index()];
                if leader != leaders[copy.to.index()] && !function.is_constant(copy.from) {
                    weigh(copy.from, leader, copy.frequency * factor);
                }
            }
        }
    }

    /// Gives the candidates their weights, and adds those that no edge has in a register.
    fn weigh_candidates(&mut self, span: Range) {
        let (values, leaders) =
            (self.facts.values.list.as_slice(), self.facts.bundles.leaders.as_slice());
        let (weights, candidates) = (self.nest.weights.as_mut_slice(), &mut self.merge.candidates);
        let mut take_weight =
            |value: VReg| std::mem::take(&mut weights[leaders[value.index()].index()]);
        let cost = |value: VReg| match &values[value.index()] {
            value if value.is_constant => REMAT_COST,
            // In memory, a parameter would be stored as well as loaded.
            value => 1.0 + f32::from(value.range.start == span.start),
        };
        for candidate in candidates.iter_mut() {
            candidate.weight = cost(candidate.value) * take_weight(candidate.value);
        }
        for &value in self.nest.weighed.iter() {
            let weight = take_weight(value);
            if (weight > 0.0) & (values[value.index()].range.start < span.start) {
                let mut candidate = Candidate::new(value, false);
                candidate.weight = cost(value) * weight;
                candidates.push(candidate);
            }
        }
    }

    /// Gives registers to the candidates that the loop uses, which come heaviest first.
    fn assign_used(&mut self, candidates: &[Candidate], demand: &Demand) {
        let mut wanted = PerClass::<i32>::default();
        let used = &candidates[..candidates.partition_point(|candidate| candidate.weight > 0.0)];
        used.iter().for_each(|candidate| wanted[self.class(candidate.value)] += 1);
        let mut assigned = PerClass::<i32>::default();
        let mut unassigned = smallvec::SmallVec::<[&Candidate; 32]>::new();
        for candidate in used {
            let class = self.class(candidate.value);
            let count = self.regs.counts[class];
            // What stays in memory needs a register to be loaded into.
            let room = demand.hot_room[class] - i32::from(wanted[class] > demand.hot_room[class]);
            let is_hot_param = candidate.is_param && candidate.weight >= self.frequency;
            let room = if is_hot_param { count } else { room.max(count / 4) };
            let is_loaded = candidate.reg.is_some() || candidate.is_param;
            if assigned[class] >= room.min(count - RESERVE)
                || !is_loaded && candidate.weight < self.merge.total
            {
                continue;
            }
            assigned[class] += 1;
            let usable = self.usable_in_loop(candidate, demand);
            match self
                .header_reg(candidate.value)
                .filter(|header_reg| usable & header_reg.bit() != 0)
            {
                Some(header_reg) => self.assign_for_loop(candidate, header_reg, demand),
                None => unassigned.push(candidate),
            }
        }
        for candidate in unassigned {
            if let Some(reg) = self.choose_for_loop(candidate, demand) {
                self.assign_for_loop(candidate, reg, demand);
            }
        }
    }

    /// The free registers in which the candidate is not reloaded more often than it is used.
    fn usable_in_loop(&self, candidate: &Candidate, demand: &Demand) -> Mask {
        let class = self.class(candidate.value);
        let outweighs_calls = demand.calls <= candidate.weight.max(self.merge.total / 4.0);
        self.free(class) & if outweighs_calls { !0 } else { self.facts.clobbers.preserved[class] }
    }

    fn choose_for_loop(&self, candidate: &Candidate, demand: &Demand) -> Option<AllocReg> {
        let class = self.class(candidate.value);
        let mut best = self.usable_in_loop(candidate, demand);
        if self.tracked[candidate.value.index()].is_constant {
            best &= self.needing_no_save(class);
        }
        if demand.calls > 0.0 {
            best = prefer(best, self.facts.clobbers.preserved[class]);
        }
        best = prefer(
            prefer(best, self.needing_no_save(class)),
            candidate.reg.map_or(0, AllocReg::bit),
        );
        (best != 0).then(|| AllocReg::last(class, best))
    }

    fn assign_for_loop(&mut self, candidate: &Candidate, reg: AllocReg, demand: &Demand) {
        self.start_in(candidate, reg);
        let tracked = &mut self.tracked[candidate.value.index()];
        tracked.has_no_preference = false;
        if !candidate.is_param {
            tracked.pinned_until = tracked.pinned_until.max(demand.span.end);
        }
        if tracked.is_constant {
            tracked.until = tracked.until.max(demand.span.end);
        }
    }

    /// Leaves the other candidates in their registers, where the loop will not disturb them.
    fn assign_live_through(&mut self, candidates: &[Candidate], demand: &Demand) {
        for candidate in candidates {
            let tracked = self.tracked[candidate.value.index()];
            let class = tracked.class;
            let is_wanted = !tracked.is_constant || tracked.pinned_until > self.now();
            if tracked.regs != 0
                || !is_wanted
                || candidate.reg.is_none() && candidate.unstored == 0.0
                || self.held[class].count_ones() as i32 >= demand.full_room[class] - 1
            {
                continue;
            }
            let usable = self.usable_in_loop(candidate, demand);
            let choices = [self.header_reg(candidate.value), candidate.reg];
            if let Some(reg) = choices.into_iter().flatten().find(|reg| usable & reg.bit() != 0) {
                self.start_in(candidate, reg);
            }
        }
    }
}
