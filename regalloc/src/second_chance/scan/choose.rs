//! The scan's judgement: which bin to take, and which value to evict. Any answer gives right code.

use super::Scan;
use crate::bins::{Bin, BinSet, Mask, bins_in, prefer};
use crate::second_chance::analysis::lifetimes::Range;
use crate::second_chance::analysis::values::Use;
use crate::second_chance::analysis::{Position, early};
use crate::{Class, VReg};

/// How many of a value's next uses are weighed.
const USE_LOOKAHEAD: usize = 3;
/// How many ties are followed in search of a wish.
const PARTNER_LOOKAHEAD: usize = 4;
/// Distances beyond the block shrink by this factor, since jumps skip much of what lies between.
const JUMP_DISCOUNT: u32 = 4;
/// The calls to be crossed, per entry to the function, that make a callee-saved register pay.
const CALLS_PER_SAVE: f32 = 1.0;
/// The cost of saving and restoring a register, in loads per entry to the function.
const SAVE_COST: f32 = 2.0;
/// The cost of making a constant, against a load.
pub(super) const REMAKE_COST: f32 = 0.5;

impl<'a> Scan<'a> {
    /// The uses of a value from the instruction in hand on, in linear order.
    #[inline]
    pub(super) fn uses_ahead(&mut self, value: VReg) -> impl Iterator<Item = &'a Use> + use<'a> {
        let (now, values) = (self.now(), &self.facts.values);
        let cursor = &mut self.tracked[value.index()].next_use;
        while let Some(usage) = values.uses.get(*cursor as usize)
            && usage.end <= now
        {
            *cursor = usage.next;
        }
        values.uses_from(*cursor)
    }

    pub(super) fn is_used_here(&mut self, value: VReg) -> bool {
        self.uses_ahead(value).next().is_some_and(|usage| usage.end <= self.horizon)
    }

    /// The bins that can be written without a new save in the prologue.
    #[inline]
    pub(super) fn paid_for(&self, class: Class) -> Mask {
        !self.bins.callee_saved[class] | self.written[class]
    }

    /// The bin that would spare a move later: where the value, or one it is tied to, must go.
    #[inline]
    fn wish(&self, mut value: VReg) -> Option<Bin> {
        for _ in 0..PARTNER_LOOKAHEAD {
            let facts = &self.facts.values[value];
            if facts.wanted.is_some() || facts.partner == VReg::NONE {
                return facts.wanted;
            }
            value = facts.partner;
            let leader = &self.tracked[self.tracked[value.index()].leader.index()];
            if let Some(bin) = leader.home.or(leader.recent) {
                return Some(bin);
            }
        }
        None
    }

    /// The best of some free bins, of which there is at least one. `nearby` ones break a tie.
    #[inline]
    pub(super) fn choose_free(&self, value: VReg, free: Mask, nearby: Mask) -> Bin {
        let tracked = &self.tracked[value.index()];
        let (class, leader) = (tracked.class, &self.tracked[tracked.leader.index()]);
        let is_free = |bin: &Bin| free & bin.bit() != 0;
        if let Some(home) = leader.home.filter(is_free) {
            return home;
        }
        let mut best = prefer(free, self.paid_for(class));
        let rest = Range { start: self.now() + 1, end: tracked.until };
        let calls = self.facts.calls.within(rest);
        if calls > 0.0 {
            let preserved = free & self.facts.clobbers.preserved[class] & !self.nest.carried[class];
            if best & preserved != 0 || preserved != 0 && calls > CALLS_PER_SAVE {
                best = prefer(preserved, best);
            }
        }
        if let Some(wish) = self.wish(value).filter(|wish| best & wish.bit() != 0) {
            return wish;
        }
        let recent = leader.recent.map_or(0, Bin::bit);
        self.choose_among(class, best, if best & recent != 0 { recent } else { nearby })
    }

    /// One of some bins that are equally good for a value, so as to be least in the way of others.
    #[inline(always)]
    pub(super) fn choose_among(&self, class: Class, free: Mask, nearby: Mask) -> Bin {
        let mut best = prefer(prefer(free, !self.nest.carried[class]), nearby);
        if self.bins.has_wholes(class) {
            best = prefer(best, self.fragments(class));
        }
        Bin::first(class, best)
    }

    /// The bins of a class that lie in no free larger register, so that taking one wastes nothing.
    #[inline(never)]
    fn fragments(&self, class: Class) -> Mask {
        let mut whole = BinSet::default();
        self.bins.wholes(class).for_each(|larger| whole[larger] = self.free(larger));
        !self.bins.blocked(&whole, class)
    }

    /// The best of the `allowed` bins, which may have to be vacated.
    #[inline]
    pub(super) fn choose(&mut self, value: VReg, allowed: Mask, nearby: Mask) -> Option<Bin> {
        let class = self.class(value);
        let free = allowed & self.free(class);
        if let Some(home) = self.home(value).filter(|home| allowed & home.bit() != 0)
            && (free & home.bit() != 0 || self.is_spare(home))
        {
            return Some(home);
        }
        if free & self.paid_for(class) != 0 {
            return Some(self.choose_free(value, free, nearby));
        }
        self.choose_under_pressure(value, allowed, free)
    }

    #[inline(never)]
    fn choose_under_pressure(&mut self, value: VReg, allowed: Mask, free: Mask) -> Option<Bin> {
        let class = self.class(value);
        if free == 0 {
            return self.victim(class, allowed);
        }
        let spare = bins_in(class, allowed).find(|&bin| self.is_spare(bin));
        spare.or_else(|| Some(self.choose_free(value, free, 0)))
    }

    /// Whether a bin holds only a second copy, or a constant that no loop counts on.
    pub(super) fn is_spare(&self, bin: Bin) -> bool {
        self.held.contains(bin) && {
            let tracked = &self.tracked[self.holder(bin).index()];
            tracked.has_copies() || tracked.is_constant && tracked.looped_until <= self.now()
        }
    }

    /// The bin among `allowed` that costs least to vacate.
    pub(super) fn victim(&mut self, class: Class, allowed: Mask) -> Option<Bin> {
        let (mut best, mut least) = (None, f32::INFINITY);
        for bin in bins_in(class, allowed) {
            let mut cost = 0.0;
            if self.bins.is_aliased(class) {
                let overlapped = self.bins.overlaps(bin).intersection(self.held);
                overlapped.for_each(|held| cost += self.eviction_cost(held));
            } else if self.held.contains(bin) {
                cost = self.eviction_cost(bin);
            }
            if cost < least {
                (best, least) = (Some(bin), cost);
            }
        }
        best
    }

    /// What evicting costs, per position for which the bin is then free.
    fn eviction_cost(&mut self, bin: Bin) -> f32 {
        let value = self.holder(bin);
        let tracked = self.tracked[value.index()];
        let home = self.home(value);
        if tracked.has_copies() {
            return if home == Some(bin) { f32::MIN_POSITIVE } else { 0.0 };
        }
        let (now, block_end) = (self.now(), early(self.facts.flow.block(self.block).end));
        let distance = |to: Position| {
            (to.min(block_end) - now + to.saturating_sub(block_end) / JUMP_DISCOUNT) as f32
        };
        let mut urgency = f32::MIN_POSITIVE;
        if tracked.looped_until > now {
            urgency = self.frequency / distance(tracked.looped_until);
        }
        if let Some(usage) = self.uses_ahead(value).next() {
            urgency = urgency.max(usage.frequency.min(self.frequency) / distance(usage.end));
        }
        if tracked.is_constant {
            return urgency * REMAKE_COST;
        }
        let born = self.facts.flow.block(self.facts.values[value].block).frequency;
        let store = if self.is_stored(&tracked) { 0.0 } else { (born / self.frequency).min(1.0) };
        urgency * (1.0 + store + if home.is_some() { 1.0 } else { 0.0 })
    }

    /// How often a load is spared, from here, by having the value in `bin`: it must be used before
    /// a call destroys it.
    pub(super) fn loads_spared(&mut self, value: VReg, bin: Bin) -> f32 {
        let (start, frequency) = (self.now(), self.frequency);
        let (facts, tracked) = (self.facts, self.tracked[value.index()]);
        let is_preserved = facts.clobbers.preserved.contains(bin);
        let surviving = |end: Position| {
            let calls = if is_preserved { 0.0 } else { facts.calls.within(Range { start, end }) };
            frequency - calls
        };
        let mut spared = 0.0;
        for usage in self.uses_ahead(value).take(USE_LOOKAHEAD) {
            spared += usage.frequency.min(surviving(usage.end - 1)).max(0.0);
        }
        if tracked.looped_until > start {
            spared += surviving(tracked.looped_until).max(frequency / 2.0);
        }
        spared
    }

    /// A free bin for a value that must leave its own, if moving beats memory: the early second
    /// chance.
    pub(super) fn refuge(&mut self, value: VReg) -> Option<Bin> {
        let tracked = self.tracked[value.index()];
        let class = tracked.class;
        let free = self.free(class) & self.outside(&self.locks.early, class);
        if free == 0 {
            return None;
        }
        let usable = free & self.paid_for(class);
        let mut safe = usable & self.unlocked_late(class);
        if self.facts.calls.within(self.here()) > 0.0 {
            let unpaid = free & self.facts.clobbers.preserved[class] & self.unlocked_late(class);
            if safe == 0
                && unpaid != 0
                && self.loads_spared(value, Bin::first(class, unpaid)) > SAVE_COST
            {
                safe = unpaid;
            }
            // A callee-saved register is not worth taking from the value that it waits for.
            safe &= !self.nest.carried[class] | self.home(value).map_or(0, Bin::bit);
        }
        if safe != 0 && self.lives_on(value) {
            let bin = self.choose_free(value, safe, 0);
            if !self.is_stored(&tracked) || self.loads_spared(value, bin) >= self.frequency / 2.0 {
                return Some(bin);
            }
        }
        let is_needed = !self.locks.are_uses_placed && self.is_used_here(value);
        is_needed.then(|| Bin::first(class, prefer(free, usable)))
    }

    fn here(&self) -> Range {
        Range { start: self.now(), end: self.now() + 2 }
    }
}
