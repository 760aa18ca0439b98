//! Joins values that would rather not be copied into bundles, hottest copy first.
//!
//! The lifetimes in a bundle never overlap, so its values share one spill slot, and try for one
//! register.

use std::collections::BTreeSet;
use std::mem::take;

use super::lifetimes::{Lifetimes, Range};
use super::values::{Affinity, Values};
use crate::function::Function;
use crate::operand::VReg;
use crate::table::{NONE, Sieve, refill};

/// How many ranges may be compared, or moved eight at a time, per affinity before joining stops.
const EFFORT: usize = 512;

/// Two bundles of this many ranges each are compared only once.
const LONG: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Bundles {
    /// By value: the value that stands for its bundle.
    pub(crate) leaders: Vec<VReg>,
    /// By leader: the index of its bundle in `joined`, or [`NONE`] if it is alone.
    numbers: Vec<u32>,
    /// Sorted ranges. Those from `used` on are spare buffers.
    joined: Vec<Vec<Range>>,
    used: usize,
    /// A key for the first of each run of affinities that have one frequency.
    order: Sieve<u64>,
    /// The ranges of the smaller of two bundles, each with its place among those of the larger.
    additions: Vec<(usize, Range)>,
    /// The values that have given up their lead, in order, each with the value that took it.
    members: Vec<(VReg, VReg)>,
    /// The leaders of long bundles that were found to overlap, which they will always do.
    conflicts: BTreeSet<(VReg, VReg)>,
    budget: usize,
}

impl Bundles {
    #[inline]
    pub(crate) fn leader(&self, value: VReg) -> VReg {
        self.leaders[value.index()]
    }

    /// The lifetime of the bundle that `leader` stands for.
    #[inline]
    pub(crate) fn ranges<'a>(
        &'a self,
        leader: VReg,
        values: &'a Values,
        lifetimes: &'a Lifetimes,
    ) -> &'a [Range] {
        let joined = self.joined.get(self.numbers[leader.index()] as usize);
        joined.map_or_else(|| lifetimes.of(&values[leader]), Vec::as_slice)
    }

    /// Leaves each value in a bundle of its own.
    pub(crate) fn reset(&mut self, function: &Function) {
        self.leaders.clear();
        self.leaders.extend((0..function.value_count()).map(VReg));
        refill(&mut self.numbers, self.leaders.len(), NONE);
    }

    /// Sets each value's leader, and gathers the bundle's hints in the leader.
    #[inline(never)]
    pub(crate) fn compute(&mut self, values: &mut Values, lifetimes: &Lifetimes) {
        if values.affinities.is_empty() {
            return;
        }
        (self.used, self.budget) = (0, values.affinities.len() * EFFORT);
        self.conflicts.clear();
        let (mut order, mut additions) = (take(&mut self.order), take(&mut self.additions));
        sort_runs(&values.affinities, &mut order);
        for rest in order.iter().map(|&key| &values.affinities[key as u32 as usize..]) {
            let hotness = rest[0].frequency.to_bits();
            for copy in rest.iter().take_while(|copy| copy.frequency.to_bits() == hotness) {
                let pair = (self.find_leader(copy.from), self.find_leader(copy.to));
                if pair.0 != pair.1 && !values[copy.from].is_constant {
                    self.join(pair, values, lifetimes, &mut additions);
                }
            }
        }
        (self.order, self.additions) = (order, additions);
        for &(member, leader) in &self.members {
            values[leader].fixed_hint = values[leader].fixed_hint.or(values[member].fixed_hint);
        }
        // A value's leader was joined to its own leader later, if at all.
        while let Some((member, leader)) = self.members.pop() {
            self.leaders[member.index()] = self.leader(leader);
        }
    }

    #[inline]
    fn find_leader(&mut self, mut value: VReg) -> VReg {
        // Two steps nearly always do, so they are taken with no test.
        loop {
            let above = self.leader(self.leader(value));
            self.leaders[value.index()] = above;
            if self.leader(above) == above {
                return above;
            }
            value = above;
        }
    }

    /// Joins two bundles, unless they overlap or the budget is spent.
    #[inline]
    fn join(
        &mut self,
        (mut leader, mut other): (VReg, VReg),
        values: &Values,
        lifetimes: &Lifetimes,
        additions: &mut Vec<(usize, Range)>,
    ) {
        let ranges = |leader| self.ranges(leader, values, lifetimes);
        let (mut many, mut few) = (ranges(leader), ranges(other));
        if many.len() < few.len() {
            (many, few, leader, other) = (few, many, other, leader);
        }
        let long_pair = (few.len() >= LONG).then(|| (leader.min(other), leader.max(other)));
        if long_pair.is_some_and(|pair| self.conflicts.contains(&pair)) {
            return;
        }
        let mut budget = self.budget.saturating_sub(few.len());
        // At worst, each new range moves all the others.
        if budget > few.len() * many.len() / 64 && find_places(few, many, additions) {
            let joined = self.own_buffer(leader, values, lifetimes);
            // Backward, so that the places stay right.
            for &(place, range) in additions.iter().rev() {
                budget = budget.saturating_sub(insert(joined, place, range) / 8);
            }
            self.members.push((other, leader));
            self.leaders[other.index()] = leader;
        } else {
            self.conflicts.extend(long_pair);
        }
        self.budget = budget;
    }

    #[inline]
    fn own_buffer(
        &mut self,
        leader: VReg,
        values: &Values,
        lifetimes: &Lifetimes,
    ) -> &mut Vec<Range> {
        let number = &mut self.numbers[leader.index()];
        if *number == NONE {
            if self.used == self.joined.len() {
                self.joined.push(Vec::new());
            }
            let buffer = &mut self.joined[self.used];
            buffer.clear();
            lifetimes.of(&values[leader]).iter().for_each(|&range| buffer.push(range));
            *number = self.used as u32;
            self.used += 1;
        }
        &mut self.joined[*number as usize]
    }
}

/// Orders the runs by descending frequency. Each key has its run's first index in its low half.
fn sort_runs(affinities: &[Affinity], order: &mut Sieve<u64>) {
    let (mut runs, mut previous) = (order.refill(affinities.len(), 0), u32::MAX);
    for (index, affinity) in (0..).zip(affinities) {
        // Floats that are not negative are ordered as their bits are.
        let hotness = affinity.frequency.to_bits();
        runs.push_if(hotness != previous, u64::from(!hotness) << 32 | index);
        previous = hotness;
    }
    drop(runs);
    order.sort_unstable();
}

/// Finds the place of each of the `few` ranges among the `many`, unless two overlap.
#[inline]
fn find_places(few: &[Range], many: &[Range], additions: &mut Vec<(usize, Range)>) -> bool {
    additions.clear();
    few.iter().all(|&range| {
        let place = many.partition_point(|other| other.end <= range.start);
        additions.push((place, range));
        many.get(place).is_none_or(|other| other.start >= range.end)
    })
}

/// Adds a range that overlaps none, joined to those that it touches. Returns how many were moved.
#[inline]
fn insert(ranges: &mut Vec<Range>, place: usize, new: Range) -> usize {
    let follows = place > 0 && ranges[place - 1].end == new.start;
    let precedes = ranges.get(place).is_some_and(|next| next.start == new.end);
    match (follows, precedes) {
        (true, true) => ranges[place - 1].end = ranges.remove(place).end,
        (true, false) => ranges[place - 1].end = new.end,
        (false, true) => ranges[place].start = new.start,
        (false, false) => ranges.insert(place, new),
    }
    if follows == precedes { ranges.len() - place } else { 0 }
}
