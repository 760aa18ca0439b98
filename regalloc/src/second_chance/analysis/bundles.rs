//! Joins values that would rather not be copied into bundles, hottest copy first.
//!
//! The lifetimes in a bundle never overlap, so its values share one spill slot, and try for one
//! register.

use std::collections::BTreeSet;

use super::lifetimes::{Lifetimes, Range};
use super::values::{Affinity, Value, Values};
use crate::operand::VReg;
use crate::table::NONE;

/// How many ranges may be compared, or moved eight at a time, per affinity before joining stops.
const EFFORT: usize = 512;

/// Two bundles of this many ranges each are compared only once.
const LONG: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Bundles {
    /// Sorted ranges. Those from `used` on are spare buffers.
    joined: Vec<Vec<Range>>,
    used: usize,
    order: Vec<u64>,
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

fn find_leader(values: &mut Values, mut value: VReg) -> VReg {
    while values[value].leader != value {
        let above = values[values[value].leader].leader;
        values[value].leader = above;
        value = above;
    }
    value
}

fn overlap(few: &[Range], mut many: &[Range]) -> bool {
    few.iter().any(|range| {
        many = &many[many.partition_point(|other| other.end <= range.start)..];
        many.first().is_some_and(|other| other.start < range.end)
    })
}

/// Adds a range that overlaps none, joined to those that it touches. Returns how many were moved.
#[inline]
fn insert(ranges: &mut Vec<Range>, new: Range) -> usize {
    let place = match ranges.last() {
        Some(last) if last.start > new.start => {
            ranges.partition_point(|range| range.start < new.start)
        }
        _ => ranges.len(),
    };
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

impl Bundles {
    /// The lifetime of the bundle that `leader` stands for.
    #[inline]
    pub(crate) fn ranges<'a>(&'a self, leader: &'a Value, lifetimes: &'a Lifetimes) -> &'a [Range] {
        self.joined.get(leader.bundle as usize).map_or_else(|| lifetimes.of(leader), Vec::as_slice)
    }

    /// Sets each value's leader, and gathers the bundle's hints in the leader.
    #[inline(never)]
    pub(crate) fn compute(&mut self, values: &mut Values, lifetimes: &Lifetimes) {
        self.used = 0;
        self.conflicts.clear();
        let mut order = std::mem::take(&mut self.order);
        order.clear();
        for (index, affinity) in (0..).zip(&values.affinities) {
            if !values[affinity.from].is_constant {
                order.push(heaviest_first(affinity.frequency, index));
            }
        }
        order.sort_unstable();
        self.join_all(&order, values, lifetimes);
        // A value's leader was joined to its own leader later, if at all.
        while let Some(member) = self.members.pop() {
            values[member].leader = values[values[member].leader].leader;
        }
        self.order = order;
    }

    fn join_all(&mut self, order: &[u64], values: &mut Values, lifetimes: &Lifetimes) {
        let mut budget = order.len() * EFFORT;
        for &key in order {
            let Affinity { from, to, .. } = values.affinities[key as u32 as usize];
            let (first, second) = (find_leader(values, from), find_leader(values, to));
            if first != second {
                self.join(first, second, values, lifetimes, &mut budget);
            }
        }
    }

    /// Joins two bundles, unless they overlap or the budget is spent.
    fn join(
        &mut self,
        mut leader: VReg,
        mut other: VReg,
        values: &mut Values,
        lifetimes: &Lifetimes,
        budget: &mut usize,
    ) {
        let (mut many, mut few) =
            (self.ranges(&values[leader], lifetimes), self.ranges(&values[other], lifetimes));
        if many.len() < few.len() {
            (many, few, leader, other) = (few, many, other, leader);
        }
        let (is_long, pair) = (few.len() >= LONG, (leader.min(other), leader.max(other)));
        if is_long && self.conflicts.contains(&pair) {
            return;
        }
        *budget = budget.saturating_sub(few.len());
        // At worst, each new range moves all the others.
        if *budget <= few.len() * many.len() / 64 || overlap(few, many) {
            self.conflicts.extend(is_long.then_some(pair));
            return;
        }
        let place = self.own_buffer(&mut values[leader], lifetimes);
        let mut ranges = std::mem::take(&mut self.joined[place]);
        for &range in self.ranges(&values[other], lifetimes) {
            *budget = budget.saturating_sub(insert(&mut ranges, range) / 8);
        }
        self.joined[place] = ranges;

        self.members.push(other);
        values[other].leader = leader;
        values[leader].fixed_hint = values[leader].fixed_hint.or(values[other].fixed_hint);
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
