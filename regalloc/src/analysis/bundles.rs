//! Joins values that would rather not be copied into bundles, hottest copy first.
//!
//! The lifetimes in a bundle never overlap, so its values share one spill slot and one home.

use super::lifetimes::{Lifetimes, Range};
use super::values::{Affinity, Values};
use super::{NONE, refill};
use crate::VReg;

/// How many ranges may be moved or compared, per affinity, before joining stops.
const EFFORT: usize = 512;

#[derive(Debug, Default)]
pub(crate) struct Bundles {
    /// For the leader of several values, its place in `joined`.
    places: Vec<u32>,
    /// Sorted ranges. Those from `used` on are spare buffers.
    joined: Vec<Vec<Range>>,
    used: usize,
    order: Vec<u64>,
}

/// A key that sorts by descending weight, then by index, and keeps the index in its low half.
#[inline]
pub(crate) fn heaviest_first(weight: f32, index: u32) -> u64 {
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

/// Merges from the back, and returns how many ranges were written.
fn merge(into: &mut Vec<Range>, ranges: &[Range]) -> usize {
    let mut unmoved = into.len();
    into.extend_from_slice(ranges);
    for (before, &range) in ranges.iter().enumerate().rev() {
        let place = into[..unmoved].partition_point(|other| other.start < range.start);
        into.copy_within(place..unmoved, place + before + 1);
        into[place + before] = range;
        unmoved = place;
    }
    into.len() - unmoved
}

impl Bundles {
    /// Leaves every value on its own.
    pub(crate) fn clear(&mut self) {
        self.places.clear();
        self.used = 0;
    }

    /// Whether `leader` stands for more than itself.
    #[inline]
    pub(crate) fn is_joined(&self, leader: VReg) -> bool {
        self.places.get(leader.index()).is_some_and(|&place| place != NONE)
    }

    /// The lifetime of the bundle that `leader` stands for.
    #[inline]
    pub(crate) fn ranges<'a>(&'a self, leader: VReg, lifetimes: &'a Lifetimes) -> &'a [Range] {
        match self.places.get(leader.index()) {
            Some(&place) if place != NONE => &self.joined[place as usize],
            _ => lifetimes.of(leader),
        }
    }

    /// Sets each value's leader, and gathers the bundle's weight and wishes in the leader.
    pub(crate) fn compute(&mut self, values: &mut Values, lifetimes: &Lifetimes) {
        let mut order = std::mem::take(&mut self.order);
        order.clear();
        for (index, affinity) in (0..).zip(&values.affinities) {
            let (from, to) = (&values[affinity.from], &values[affinity.to]);
            if affinity.argument_use != NONE {
                order.push(heaviest_first(affinity.frequency, index));
            } else if (from.is_global || from.is_param) && from.end <= to.start {
                // An unneeded tie must not keep a parameter from its arguments.
                order.push(heaviest_first(0.0, index));
            }
        }
        if !order.is_empty() {
            order.sort_unstable();
            self.join_all(&order, values, lifetimes);
        }
        self.order = order;
    }

    fn join_all(&mut self, order: &[u64], values: &mut Values, lifetimes: &Lifetimes) {
        refill(&mut self.places, values.list.len(), NONE);
        let mut budget = order.len() * EFFORT;
        for &key in order {
            let Affinity { from, to, argument_use, frequency } =
                values.affinities[key as u32 as usize];
            let (first, second) = (find_leader(values, from), find_leader(values, to));
            let is_joined = first == second
                || budget > 0 && self.join(first, second, values, lifetimes, &mut budget);
            if is_joined && let Some(usage) = values.uses.get_mut(argument_use as usize) {
                usage.value = VReg::NONE;
                let leader = find_leader(values, from);
                values[leader].weight -= frequency;
            }
        }
        for &key in order {
            let affinity = values.affinities[key as u32 as usize];
            for value in [affinity.from, affinity.to] {
                values[value].leader = find_leader(values, value);
            }
        }
    }

    fn join(
        &mut self,
        mut leader: VReg,
        mut other: VReg,
        values: &mut Values,
        lifetimes: &Lifetimes,
        budget: &mut usize,
    ) -> bool {
        if self.ranges(leader, lifetimes).len() < self.ranges(other, lifetimes).len() {
            std::mem::swap(&mut leader, &mut other);
        }
        let few = self.ranges(other, lifetimes);
        *budget = budget.saturating_sub(few.len());
        if overlap(few, self.ranges(leader, lifetimes)) {
            return false;
        }
        let place = self.own_buffer(leader, lifetimes);
        let mut ranges = std::mem::take(&mut self.joined[place]);
        *budget = budget.saturating_sub(merge(&mut ranges, self.ranges(other, lifetimes)) / 4);
        self.joined[place] = ranges;

        values[other].leader = leader;
        let (member, leader) = (values[other], &mut values[leader]);
        leader.weight += member.weight;
        leader.wanted = leader.wanted.or(member.wanted);
        leader.given = leader.given.or(member.given);
        true
    }

    fn own_buffer(&mut self, leader: VReg, lifetimes: &Lifetimes) -> usize {
        if !self.is_joined(leader) {
            if self.used == self.joined.len() {
                self.joined.push(Vec::new());
            }
            self.joined[self.used].clear();
            self.joined[self.used].extend_from_slice(lifetimes.of(leader));
            self.places[leader.index()] = self.used as u32;
            self.used += 1;
        }
        self.places[leader.index()] as usize
    }
}
