//! Packs the long lifetimes into bins ahead of the scan, heaviest first.
//!
//! A bundle that leaves its block or crosses a call gets a home: a bin whose holes fit its whole
//! lifetime. A home is only advice. It makes the paths into a merge agree, keeps the callee-saved
//! registers for the values that gain most, and tells the scan where each bin's holes are.

use super::Position;
use super::bundles::{Bundles, heaviest_first};
use super::calls::Calls;
use super::lifetimes::{Lifetimes, Range};
use super::values::{Value, Values};
use crate::bins::{Bin, BinSet, Bins, CLASSES, Mask, PerClass, prefer};
use crate::clobbers::Clobbers;
use crate::table::NONE;
use crate::{Class, Constraint, Function, Inst, VReg};

/// How many instructions may be looked at, per instruction, before packing stops.
const EFFORT: usize = 256;
/// A lifetime of one range no longer than this needs no home, even if it leaves its block.
const BRIEF: Position = 32;
/// The loads and stores, per entry to the function, that make a callee-saved register pay.
const SAVE_COST: f32 = 2.0;

/// A mask folded in half, which makes the rows quicker to scan. In a class of more than 32
/// registers, two bins share a bit, and one's holes are the other's.
type Row = u32;

#[inline]
fn fold(mask: Mask) -> Row {
    (mask | mask >> 32) as Row
}

#[inline]
fn unfold(row: Row) -> Mask {
    Mask::from(row) * 0x1_0000_0001
}

#[derive(Debug, Default)]
pub(crate) struct Homes {
    /// For each class in use and each instruction, the bins that are spoken for just before it.
    taken: PerClass<Vec<Row>>,
    /// The bins that are somebody's home.
    pub(crate) used: BinSet,
    order: Vec<u64>,
}

impl Homes {
    /// The bins of a class that are spoken for at the last instruction before `end`.
    #[inline]
    pub(crate) fn taken_until(&self, class: Class, end: Position) -> Mask {
        self.taken[class].get((end.wrapping_sub(1) / 2) as usize).map_or(0, |&row| unfold(row))
    }

    /// The bins of a class that have no hole around `range`.
    #[inline]
    pub(crate) fn taken(&self, class: Class, range: Range) -> Mask {
        let rows = self.taken[class].get(range.insts()).unwrap_or_default();
        unfold(rows.iter().fold(0, |taken, row| taken | row))
    }

    #[inline(never)]
    pub(crate) fn compute(
        &mut self,
        function: &Function,
        bins: &Bins,
        (clobbers, call_sums): (&Clobbers, &Calls),
        values: &mut Values,
        lifetimes: &Lifetimes,
        bundles: &Bundles,
    ) {
        self.taken.0.iter_mut().for_each(Vec::clear);
        self.used = BinSet::default();
        self.list_bundles(function, call_sums, values);
        self.mark_obstacles(function, bins, clobbers, values);

        let mut budget = function.inst_count() as usize * EFFORT;
        for index in 0..self.order.len() {
            let leader = VReg(self.order[index] as u32);
            let value = &values[leader];
            let ranges = bundles.ranges(value, lifetimes);
            let (mut fitting, mut calls) = (bins.all[value.class], 0.0);
            for &range in ranges {
                fitting &= !self.taken(value.class, range);
                calls += call_sums.within(range);
                let Some(left) = budget.checked_sub(range.insts().len()) else { return };
                budget = left;
                if fitting == 0 {
                    break;
                }
            }
            let fitting = self.worthwhile(value, fitting, calls, bins, clobbers);
            if fitting != 0 {
                let home = pick(value, fitting, values);
                self.settle(home, ranges, bins);
                values[leader].home = Some(home);
            }
        }
    }

    fn list_bundles(&mut self, function: &Function, calls: &Calls, values: &mut Values) {
        self.order.clear();
        let mut in_use = PerClass::<bool>::default();
        for (index, value) in values.list.iter_mut().enumerate() {
            in_use[value.class] = true;
            let is_brief =
                value.rows.1 - value.rows.0 <= 1 && value.range.end - value.range.start <= BRIEF;
            let is_long = value.is_global && !is_brief
                || value.bundle != NONE
                || calls.within(value.range) > 0.0;
            if is_long && value.leader.index() == index && !value.is_constant {
                value.is_carefree = false;
                self.order.push(heaviest_first(value.weight, index as u32));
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
            self.mark(&clobber.bins, clobber.inst);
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
                    self.mark(bins.overlaps(bin), inst);
                }
            }
        }
    }

    fn mark(&mut self, bins: &BinSet, inst: Inst) {
        for class in CLASSES {
            if let Some(row) = self.taken[class].get_mut(inst as usize) {
                *row |= fold(bins[class]);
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

    fn settle(&mut self, home: Bin, ranges: &[Range], bins: &Bins) {
        self.used.insert(home);
        for class in CLASSES {
            let (overlapped, rows) = (fold(bins.overlaps(home)[class]), &mut self.taken[class]);
            if overlapped != 0 && !rows.is_empty() {
                for range in ranges {
                    rows[range.insts()].iter_mut().for_each(|row| *row |= overlapped);
                }
            }
        }
    }
}

/// One of the `fitting` bins: where the value arrives or must go, if that is among them.
fn pick(value: &Value, fitting: Mask, values: &Values) -> Bin {
    let fits = |bin: Option<Bin>| bin.filter(|bin| fitting & bin.bit() != 0);
    let partner = values.list.get(value.partner.index());
    fits(value.given)
        .or_else(|| fits(values[partner?.leader].home))
        .or_else(|| fits(value.wanted))
        .or_else(|| fits(partner?.wanted))
        // The most wanted bins are left for the short lifetimes, which the scan packs.
        .unwrap_or_else(|| Bin::last(value.class, fitting))
}
