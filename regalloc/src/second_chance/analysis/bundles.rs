//! Joins values that would rather not be copied into bundles, hottest copy first.
//!
//! The lifetimes in a bundle never overlap, so its values share one spill slot, and try for one
//! register.

use std::collections::BTreeSet;

use super::lifetimes::{Lifetimes, Range};
use super::values::{Affinity, Value, Values};
use crate::operand::VReg;
use crate::table::{NONE, Sieve};

/// How many ranges may be compared, or moved eight at a time, per affinity before joining stops.
const EFFORT: usize = 512;

/// Two bundles of this many ranges each are compared only once.
const LONG: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Bundles {
    /// Sorted ranges. Those from `used` on are spare buffers.
    joined: Vec<Vec<Range>>,
    used: usize,
    /// A key for the first of each run of affinities that have one frequency.
    order: Sieve<u64>,
    /// Where each range of the smaller of two bundles belongs among those of the larger.
    places: Vec<usize>,
    /// The values that have given up their lead, in order.
    members: Vec<VReg>,
    /// The leaders of long bundles that were found to overlap, which they will always do.
    conflicts: BTreeSet<(VReg, VReg)>,
}

/// A key that sorts by descending weight, then by index, and keeps the index in its low half.
#[inline]
fn heaviest_first(weight: f32, index: u32) -> u64 {
    u64::from(!weight.max(0.0).to_bits()) << 32 | u64::from(index)
}

#[inline]
fn find_leader(values: &mut [Value], mut value: VReg) -> VReg {
    // Two steps nearly always do, so they are taken with no test.
    loop {
        let above = values[values[value.index()].leader.index()].leader;
        values[value.index()].leader = above;
        if values[above.index()].leader == above {
            return above;
        }
        value = above;
    }
}

/// Finds the place of each of the `few` ranges among the `many`, unless two overlap.
#[inline]
fn find_places(few: &[Range], many: &[Range], places: &mut Vec<usize>) -> bool {
    places.clear();
    few.iter().all(|range| {
        let place = many.partition_point(|other| other.end <= range.start);
        places.push(place);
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

#[inline]
fn ranges<'a>(
    joined: &'a [Vec<Range>],
    leader: &'a Value,
    lifetimes: &'a Lifetimes,
) -> &'a [Range] {
    joined.get(leader.bundle as usize).map_or_else(|| lifetimes.of(leader), Vec::as_slice)
}

impl Bundles {
    /// The lifetime of the bundle that `leader` stands for.
    #[inline]
    pub(crate) fn ranges<'a>(&'a self, leader: &'a Value, lifetimes: &'a Lifetimes) -> &'a [Range] {
        ranges(&self.joined, leader, lifetimes)
    }

    /// Sets each value's leader, and gathers the bundle's hints in the leader.
    #[inline(never)]
    pub(crate) fn compute(&mut self, values: &mut Values, lifetimes: &Lifetimes) {
        self.used = 0;
        self.conflicts.clear();
        let mut order = std::mem::take(&mut self.order);
        let (mut runs, mut previous) = (order.refill(values.affinities.len(), 0), f32::NAN);
        for (index, &Affinity { frequency, .. }) in (0..).zip(&values.affinities) {
            runs.push_if(frequency != previous, heaviest_first(frequency, index));
            previous = frequency;
        }
        drop(runs);
        order.sort_unstable();
        self.join_all(&order, values, lifetimes);
        // A value's leader was joined to its own leader later, if at all.
        while let Some(member) = self.members.pop() {
            values[member].leader = values[values[member].leader].leader;
        }
        self.order = order;
    }

    fn join_all(&mut self, order: &[u64], values: &mut Values, lifetimes: &Lifetimes) {
        let Values { list, affinities, .. } = values;
        let mut budget = affinities.len() * EFFORT;
        for rest in order.iter().map(|&key| &affinities[key as u32 as usize..]) {
            for copy in rest.iter().take_while(|copy| copy.frequency == rest[0].frequency) {
                let (first, second) = (find_leader(list, copy.from), find_leader(list, copy.to));
                if (first != second) & !list[first.index()].is_constant {
                    self.join(first, second, list, lifetimes, &mut budget);
                }
            }
        }
    }

    /// Joins two bundles, unless they overlap or the budget is spent.
    fn join(
        &mut self,
        mut leader: VReg,
        mut other: VReg,
        values: &mut [Value],
        lifetimes: &Lifetimes,
        budget: &mut usize,
    ) {
        let ranges = |leader: VReg| ranges(&self.joined, &values[leader.index()], lifetimes);
        let (mut many, mut few) = (ranges(leader), ranges(other));
        if many.len() < few.len() {
            (many, few, leader, other) = (few, many, other, leader);
        }
        let (is_long, pair) = (few.len() >= LONG, (leader.min(other), leader.max(other)));
        if is_long && self.conflicts.contains(&pair) {
            return;
        }
        *budget = budget.saturating_sub(few.len());
        // At worst, each new range moves all the others.
        if *budget <= few.len() * many.len() / 64 || !find_places(few, many, &mut self.places) {
            self.conflicts.extend(is_long.then_some(pair));
            return;
        }
        let bundle = self.own_buffer(&mut values[leader.index()], lifetimes);
        let mut joined = std::mem::take(&mut self.joined[bundle]);
        // Backward, so that the places stay right.
        let few = self.ranges(&values[other.index()], lifetimes);
        for (&range, &place) in few.iter().zip(&self.places).rev() {
            *budget = budget.saturating_sub(insert(&mut joined, place, range) / 8);
        }
        self.joined[bundle] = joined;

        self.members.push(other);
        values[other.index()].leader = leader;
        let hint = values[other.index()].fixed_hint;
        values[leader.index()].fixed_hint = values[leader.index()].fixed_hint.or(hint);
    }

    fn own_buffer(&mut self, leader: &mut Value, lifetimes: &Lifetimes) -> usize {
        if leader.bundle == NONE {
            if self.used == self.joined.len() {
                self.joined.push(Vec::new());
            }
            self.joined[self.used].clear();
            lifetimes.of(leader).iter().for_each(|&range| self.joined[self.used].push(range));
            leader.bundle = self.used as u32;
            self.used += 1;
        }
        leader.bundle as usize
    }
}
