//! Packs the long lifetimes into bins ahead of the scan, heaviest first.
//!
//! A bundle that leaves its block or crosses a call gets a home: a bin whose holes fit its whole
//! lifetime. A home is only advice. It makes the paths into a merge agree, keeps the callee-saved
//! registers for the values that gain most, and tells the scan where each bin's holes are.

use super::bundles::{Bundles, heaviest_first};
use super::clobbers::Clobbers;
use super::lifetimes::{Lifetimes, Range};
use super::refill;
use super::values::{Value, Values};
use crate::bins::{Bin, BinSet, Bins, CLASSES, Mask, PerClass, prefer};
use crate::{Constraint, Function, VReg};

/// How many instructions may be looked at, per instruction, before packing stops.
const EFFORT: usize = 256;
/// The loads and stores, per entry to the function, that make a callee-saved register pay.
const SAVE_COST: f32 = 1.0;

#[derive(Debug, Default)]
pub(crate) struct Homes {
    /// By leader. Empty if nothing was packed.
    homes: Vec<Option<Bin>>,
    /// For each class in use and each instruction, the bins that are spoken for just before it.
    taken: PerClass<Vec<Mask>>,
    /// The bins that are somebody's home.
    pub(crate) used: BinSet,
    order: Vec<u64>,
}

impl Homes {
    pub(crate) fn clear(&mut self) {
        self.homes.clear();
        self.taken.0.iter_mut().for_each(Vec::clear);
        self.used = BinSet::default();
    }

    #[inline]
    pub(crate) fn of(&self, leader: VReg) -> Option<Bin> {
        self.homes.get(leader.index()).copied().flatten()
    }

    /// The bins of a class that have no hole around `range`.
    #[inline]
    pub(crate) fn taken(&self, class: crate::Class, range: Range) -> Mask {
        let rows = self.taken[class].get(range.insts()).unwrap_or_default();
        rows.iter().fold(0, |taken, row| taken | row)
    }

    pub(crate) fn compute(
        &mut self,
        function: &Function,
        bins: &Bins,
        clobbers: &Clobbers,
        values: &Values,
        lifetimes: &Lifetimes,
        bundles: &Bundles,
    ) {
        self.list_bundles(function, clobbers, values, bundles);
        self.mark_obstacles(function, bins, clobbers, values);
        refill(&mut self.homes, values.list.len(), None);
        let mut budget = function.inst_count() as usize * EFFORT;
        for index in 0..self.order.len() {
            let leader = VReg(self.order[index] as u32);
            let (value, ranges) = (&values[leader], bundles.ranges(leader, lifetimes));
            let (mut fitting, mut calls) = (bins.all[value.class], 0.0);
            for &range in ranges {
                fitting &= !self.taken(value.class, range);
                calls += clobbers.calls_within(range);
                let Some(left) = budget.checked_sub(range.insts().len()) else { return };
                budget = left;
                if fitting == 0 {
                    break;
                }
            }
            let fitting = self.worthwhile(value, fitting, calls, bins, clobbers);
            if fitting != 0 {
                self.settle(leader, self.pick(value, fitting, values), ranges, bins);
            }
        }
    }

    fn list_bundles(
        &mut self,
        function: &Function,
        clobbers: &Clobbers,
        values: &Values,
        bundles: &Bundles,
    ) {
        self.order.clear();
        let mut in_use = PerClass::<bool>::default();
        for (index, value) in (0..).zip(&values.list) {
            in_use[value.class] = true;
            if value.leader != VReg(index) || value.is_constant {
                continue;
            }
            if value.is_global
                || bundles.is_joined(value.leader)
                || clobbers.calls_within(Range { start: value.start, end: value.end }) > 0.0
            {
                self.order.push(heaviest_first(value.weight, index));
            }
        }
        self.order.sort_unstable();
        for class in CLASSES.into_iter().filter(|&class| in_use[class]) {
            self.taken[class].resize(function.inst_count() as usize, 0);
        }
    }

    /// Fixed operands and clobbers end a bin's hole. Calls do not: they are weighed instead.
    fn mark_obstacles(
        &mut self,
        function: &Function,
        bins: &Bins,
        clobbers: &Clobbers,
        values: &Values,
    ) {
        for clobber in clobbers.list.iter().filter(|clobber| !clobber.is_call) {
            self.mark(&clobber.bins, clobber.inst as usize..clobber.inst as usize + 1);
        }
        let mut calls = clobbers.calls().peekable();
        for &inst in values.fixed_insts.iter().filter(|&&inst| inst != 0) {
            while calls.next_if(|&call| call < inst).is_some() {}
            if calls.peek() == Some(&inst) {
                continue;
            }
            for operand in function.operands(inst) {
                if let Constraint::Fixed(reg) = operand.constraint()
                    && let Some(bin) = bins.of(reg)
                {
                    self.mark(bins.overlaps(bin), inst as usize..inst as usize + 1);
                }
            }
        }
    }

    fn mark(&mut self, bins: &BinSet, insts: std::ops::Range<usize>) {
        for class in CLASSES.into_iter().filter(|&class| bins[class] != 0) {
            for row in self.taken[class].get_mut(insts.clone()).unwrap_or_default() {
                *row |= bins[class];
            }
        }
    }

    /// The best kind of bin among those that fit, given the frequency of the calls crossed.
    fn worthwhile(
        &self,
        value: &Value,
        fitting: Mask,
        calls: f32,
        bins: &Bins,
        clobbers: &Clobbers,
    ) -> Mask {
        let class = value.class;
        let paid_for = !bins.callee_saved[class] | self.used[class];
        if calls == 0.0 {
            let affordable = if value.weight > SAVE_COST { fitting } else { fitting & paid_for };
            return prefer(prefer(affordable, paid_for), !bins.callee_saved[class]);
        }
        let preserved = fitting & clobbers.preserved[class];
        let around_calls = 2.0 * calls;
        if preserved & paid_for != 0 {
            preserved & paid_for
        } else if preserved != 0 && around_calls.min(value.weight) > SAVE_COST {
            preserved
        } else if calls < value.weight {
            fitting & paid_for
        } else {
            0
        }
    }

    fn pick(&self, value: &Value, fitting: Mask, values: &Values) -> Bin {
        let partner = values.list.get(value.partner.index());
        let wishes = [
            value.given,
            partner.and_then(|partner| self.of(partner.leader)),
            value.wanted,
            partner.and_then(|partner| partner.wanted),
        ];
        let granted = wishes.into_iter().flatten().find(|bin| fitting & bin.bit() != 0);
        // The most wanted bins are left for the short lifetimes, which the scan packs.
        granted.unwrap_or_else(|| Bin::last(value.class, fitting))
    }

    fn settle(&mut self, leader: VReg, home: Bin, ranges: &[Range], bins: &Bins) {
        self.homes[leader.index()] = Some(home);
        self.used.insert(home);
        for range in ranges {
            self.mark(bins.overlaps(home), range.insts());
        }
    }
}
