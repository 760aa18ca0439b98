//! The scan's judgement: which register to take, and which value to evict. Any answer gives right
//! code.

use super::Scan;
use crate::operand::VReg;
use crate::reg_set::{AllocReg, Mask, RegSet, prefer, regs_in};
use crate::registers::Class;
use crate::second_chance::analysis::lifetimes::Range;
use crate::second_chance::analysis::values::Use;
use crate::second_chance::analysis::{Position, early};

/// How many of a value's next uses are weighed.
const USE_LOOKAHEAD: usize = 3;
/// How many ties are followed in search of a hint.
const HINT_LOOKAHEAD: usize = 4;
/// Distances beyond the block shrink by this factor, since jumps skip much of what lies between.
const JUMP_DISCOUNT: u32 = 4;
/// The calls to be crossed, per entry to the function, that make a callee-saved register pay.
const CALLS_PER_SAVE: f32 = 1.0;
/// The cost of saving and restoring a register, in loads per entry to the function.
const SAVE_COST: f32 = 2.0;
/// The cost of materialising a constant, against a load.
pub(super) const REMAT_COST: f32 = 0.5;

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
        self.uses_ahead(value).next().is_some_and(|usage| usage.end <= self.inst_end)
    }

    /// The registers that can be written without a new save in the prologue.
    #[inline]
    pub(super) fn needing_no_save(&self, class: Class) -> Mask {
        !self.regs.callee_saved[class] | self.written[class]
    }

    /// The register that would spare a move later: where the value, or one it is tied to, must go.
    #[inline]
    fn hint(&self, mut value: VReg) -> Option<AllocReg> {
        for _ in 0..HINT_LOOKAHEAD {
            let facts = &self.facts.values[value];
            if facts.fixed_hint.is_some() || facts.copy_hint == VReg::NONE {
                return facts.fixed_hint;
            }
            value = facts.copy_hint;
            let leader = &self.tracked[self.tracked[value.index()].leader.index()];
            if let Some(reg) = leader.header_reg.or(leader.recent) {
                return Some(reg);
            }
        }
        None
    }

    /// The best of some free registers, of which there is at least one. `nearby` ones break a tie.
    #[inline]
    pub(super) fn choose_free(&self, value: VReg, free: Mask, nearby: Mask) -> AllocReg {
        let tracked = &self.tracked[value.index()];
        let (class, leader) = (tracked.class, &self.tracked[tracked.leader.index()]);
        let is_free = |reg: &AllocReg| free & reg.bit() != 0;
        if let Some(header_reg) = leader.header_reg.filter(is_free) {
            return header_reg;
        }
        let mut best = prefer(free, self.needing_no_save(class));
        let rest = Range { start: self.now() + 1, end: tracked.until };
        let calls = self.facts.calls.within(rest);
        if calls > 0.0 {
            let preserved = free & self.facts.clobbers.preserved[class] & !self.nest.carried[class];
            if best & preserved != 0 || preserved != 0 && calls > CALLS_PER_SAVE {
                best = prefer(preserved, best);
            }
        }
        if let Some(hint) = self.hint(value).filter(|hint| best & hint.bit() != 0) {
            return hint;
        }
        let recent = leader.recent.map_or(0, AllocReg::bit);
        self.choose_among(class, best, if best & recent != 0 { recent } else { nearby })
    }

    /// One of some registers that are equally good for a value, so as to be least in the way of
    /// others.
    #[inline(always)]
    pub(super) fn choose_among(&self, class: Class, free: Mask, nearby: Mask) -> AllocReg {
        let mut best = prefer(prefer(free, !self.nest.carried[class]), nearby);
        if self.regs.has_super_classes(class) {
            best = prefer(best, self.fragments(class));
        }
        AllocReg::first(class, best)
    }

    /// The registers of a class that lie in no free larger register, so that taking one wastes
    /// nothing.
    #[inline(never)]
    fn fragments(&self, class: Class) -> Mask {
        let mut whole = RegSet::default();
        self.regs.super_classes(class).for_each(|larger| whole[larger] = self.free(larger));
        !self.regs.blocked(&whole, class)
    }

    /// The best of the `allowed` registers, which may have to be vacated.
    #[inline]
    pub(super) fn choose(&mut self, value: VReg, allowed: Mask, nearby: Mask) -> Option<AllocReg> {
        let class = self.class(value);
        let free = allowed & self.free(class);
        if let Some(header_reg) =
            self.header_reg(value).filter(|header_reg| allowed & header_reg.bit() != 0)
            && (free & header_reg.bit() != 0 || self.is_spare(header_reg))
        {
            return Some(header_reg);
        }
        if free & self.needing_no_save(class) != 0 {
            return Some(self.choose_free(value, free, nearby));
        }
        self.choose_under_pressure(value, allowed, free)
    }

    #[inline(never)]
    fn choose_under_pressure(
        &mut self,
        value: VReg,
        allowed: Mask,
        free: Mask,
    ) -> Option<AllocReg> {
        let class = self.class(value);
        if free == 0 {
            return self.victim(class, allowed);
        }
        let spare = regs_in(class, allowed).find(|&reg| self.is_spare(reg));
        spare.or_else(|| Some(self.choose_free(value, free, 0)))
    }

    /// Whether a register holds only a second copy, or a constant that no loop counts on.
    pub(super) fn is_spare(&self, reg: AllocReg) -> bool {
        self.held.contains(reg) && {
            let tracked = &self.tracked[self.holder(reg).index()];
            tracked.has_copies() || tracked.is_constant && tracked.pinned_until <= self.now()
        }
    }

    /// The register among `allowed` that costs least to vacate.
    pub(super) fn victim(&mut self, class: Class, allowed: Mask) -> Option<AllocReg> {
        let (mut best, mut least) = (None, f32::INFINITY);
        for reg in regs_in(class, allowed) {
            let mut cost = 0.0;
            if self.regs.is_aliased(class) {
                let overlapped = self.regs.overlaps(reg).intersection(self.held);
                overlapped.for_each(|held| cost += self.eviction_cost(held));
            } else if self.held.contains(reg) {
                cost = self.eviction_cost(reg);
            }
            if cost < least {
                (best, least) = (Some(reg), cost);
            }
        }
        best
    }

    /// What evicting costs, per position for which the register is then free.
    fn eviction_cost(&mut self, reg: AllocReg) -> f32 {
        let value = self.holder(reg);
        let tracked = self.tracked[value.index()];
        let header_reg = self.header_reg(value);
        if tracked.has_copies() {
            return if header_reg == Some(reg) { f32::MIN_POSITIVE } else { 0.0 };
        }
        let (now, block_end) = (self.now(), early(self.facts.flow.block(self.block).end));
        let distance = |to: Position| {
            (to.min(block_end) - now + to.saturating_sub(block_end) / JUMP_DISCOUNT) as f32
        };
        let mut urgency = f32::MIN_POSITIVE;
        if tracked.pinned_until > now {
            urgency = self.frequency / distance(tracked.pinned_until);
        }
        if let Some(usage) = self.uses_ahead(value).next() {
            urgency = urgency.max(usage.frequency.min(self.frequency) / distance(usage.end));
        }
        if tracked.is_constant {
            return urgency * REMAT_COST;
        }
        let at_definition = self.facts.flow.block(self.facts.values[value].block).frequency;
        let store =
            if self.is_stored(&tracked) { 0.0 } else { (at_definition / self.frequency).min(1.0) };
        urgency * (1.0 + store + if header_reg.is_some() { 1.0 } else { 0.0 })
    }

    /// How often a load is spared, from here, by having the value in `reg`: it must be used before
    /// a call destroys it.
    pub(super) fn loads_spared(&mut self, value: VReg, reg: AllocReg) -> f32 {
        let (start, frequency) = (self.now(), self.frequency);
        let (facts, tracked) = (self.facts, self.tracked[value.index()]);
        let is_preserved = facts.clobbers.preserved.contains(reg);
        let surviving = |end: Position| {
            let calls = if is_preserved { 0.0 } else { facts.calls.within(Range { start, end }) };
            frequency - calls
        };
        let mut spared = 0.0;
        for usage in self.uses_ahead(value).take(USE_LOOKAHEAD) {
            spared += usage.frequency.min(surviving(usage.end - 1)).max(0.0);
        }
        if tracked.pinned_until > start {
            spared += surviving(tracked.pinned_until).max(frequency / 2.0);
        }
        spared
    }

    /// A free register for a value that must leave its own, if moving beats memory: the early second
    /// chance.
    pub(super) fn move_target(&mut self, value: VReg) -> Option<AllocReg> {
        let tracked = self.tracked[value.index()];
        let class = tracked.class;
        let free = self.free(class) & self.regs.outside(&self.locks.early, class);
        if free == 0 {
            return None;
        }
        let usable = free & self.needing_no_save(class);
        let mut safe = usable & self.unlocked_late(class);
        if self.facts.calls.within(self.here()) > 0.0 {
            let unpaid = free & self.facts.clobbers.preserved[class] & self.unlocked_late(class);
            if safe == 0
                && unpaid != 0
                && self.loads_spared(value, AllocReg::first(class, unpaid)) > SAVE_COST
            {
                safe = unpaid;
            }
            // A callee-saved register is not worth taking from the value that it waits for.
            safe &= !self.nest.carried[class] | self.header_reg(value).map_or(0, AllocReg::bit);
        }
        if safe != 0 && self.lives_on(value) {
            let reg = self.choose_free(value, safe, 0);
            if !self.is_stored(&tracked) || self.loads_spared(value, reg) >= self.frequency / 2.0 {
                return Some(reg);
            }
        }
        let is_needed = !self.locks.are_uses_placed && self.is_used_here(value);
        is_needed.then(|| AllocReg::first(class, prefer(free, usable)))
    }

    fn here(&self) -> Range {
        Range { start: self.now(), end: self.now() + 2 }
    }
}
