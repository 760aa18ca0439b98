//! Places one instruction's operands: fixed ones, then uses, then definitions.
//!
//! Edits are emitted as they are decided, so the state is right after every step. A greedy attempt
//! can fail on a tight instruction; then [`search`] fixes every operand, and the
//! attempt is made again.

use super::{Locks, Scan};
use crate::bins::{Bin, BinSet, Mask, prefer};
use crate::search::search;
use crate::shape::{Shape, demands};
use crate::{Constraint, Error, Location, Operand, VReg};

/// An instruction's operands, and where their locations start.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub(super) list: &'a [Operand],
    pub(super) first: usize,
}

impl Operands<'_> {
    /// Each operand with the index of its location.
    #[inline]
    pub(super) fn iter(self) -> impl Iterator<Item = (usize, Operand)> {
        self.list.iter().enumerate().map(move |(at, &operand)| (self.first + at, operand))
    }

    #[inline]
    pub(super) fn uses(self) -> impl Iterator<Item = (usize, Operand)> {
        self.iter().filter(|(_, operand)| !operand.is_def() && operand.value() != VReg::NONE)
    }

    #[inline]
    pub(super) fn defs(self) -> impl Iterator<Item = (usize, Operand)> {
        self.iter().filter(|(_, operand)| operand.is_def())
    }

    /// Each definition that reuses an input, with the input's position.
    #[inline]
    pub(super) fn ties(self) -> impl Iterator<Item = (Operand, usize)> {
        self.defs().filter_map(|(_, def)| match def.constraint() {
            Constraint::Reuse(position) => Some((def, usize::from(position))),
            _ => None,
        })
    }
}

impl Scan<'_> {
    #[inline(never)]
    pub(super) fn allocate_instruction(
        &mut self,
        operands: Operands,
        shape: Shape,
    ) -> Result<(), Error> {
        let demands = shape.demands;
        let mut clobbers = BinSet::default();
        if demands & demands::CLOBBERS != 0 {
            clobbers = self.facts.clobbers.list[self.clobbers_passed].bins;
            self.clobbers_passed += 1;
        }
        if shape.is_all_fixed() && self.try_call(operands, clobbers) {
            return Ok(());
        }
        let has_destroyed = demands & demands::CLOBBERS != 0;
        self.locks = Locks { destroyed: clobbers, has_destroyed, ..Locks::default() };
        if demands & demands::SEARCH != 0 || self.attempt(operands, demands).is_none() {
            self.search_and_retry(operands, clobbers)?;
        }
        Ok(())
    }

    #[cold]
    fn search_and_retry(&mut self, operands: Operands, clobbers: BinSet) -> Result<(), Error> {
        operands.defs().for_each(|(_, def)| self.release(def.value()));
        while self.draft.slot_operands.pop_if(|(at, _)| *at as usize >= operands.first).is_some() {}
        let chosen = search(self.function, self.bins, self.inst, &clobbers, |operand| {
            let tracked = &self.tracked[operand.value().index()];
            if operand.is_def() { self.free(tracked.class) } else { tracked.bins }
        })?;
        // The search has kept an early tied definition alone, so it can now pass for a late one.
        // What may stay in a slot is read late, which keeps it out of that definition's bin.
        let settle = |(&operand, reg): (&Operand, _)| match (reg, operand.constraint()) {
            (Some(reg), _) => operand.fixed(reg),
            (_, Constraint::Reuse(_)) => operand.late(),
            (_, Constraint::RegOrSlot) if !operand.is_def() => operand.late(),
            _ => operand,
        };
        let list: Vec<Operand> = operands.list.iter().zip(chosen).map(settle).collect();
        self.locks = Locks { is_searched: true, ..Locks::default() };
        self.locks.clobber(clobbers);
        let operands = Operands { list: &list, first: operands.first };
        let placed = self.attempt(operands, demands::FIXED | demands::EARLY_DEF);
        placed.ok_or(Error::Impossible { inst: self.inst })
    }

    /// On failure, every value that was live before the instruction is still known.
    #[inline(never)]
    fn attempt(&mut self, operands: Operands, demands: u8) -> Option<()> {
        if demands & demands::FIXED != 0 {
            self.place_fixed(operands, demands)?;
        }
        self.place_uses(operands, demands)?;
        self.locks.are_uses_placed = true;
        let stored = self.stored;
        for operand in operands.list {
            if self
                .tracked
                .get(operand.value().index())
                .is_some_and(|used| used.until <= self.horizon)
            {
                self.release(operand.value());
            }
        }
        if self.locks.has_destroyed {
            self.displace_all(self.locks.destroyed);
        }
        let is_placed = (demands & demands::EARLY_DEF == 0 || self.place_defs(operands, false))
            && self.place_defs(operands, true);
        if !is_placed {
            self.restore_uses(operands, &stored);
        }
        is_placed.then_some(())
    }

    #[inline]
    fn place_defs(&mut self, operands: Operands, late: bool) -> bool {
        for (index, def) in operands.iter() {
            if def.is_def()
                && def.is_late() == late
                && self.place_def(operands, index, def).is_none()
            {
                return false;
            }
        }
        true
    }

    /// Undoes the release of the uses that end here. Their bins were locked, and so are intact.
    #[cold]
    fn restore_uses(&mut self, operands: Operands, stored: &BinSet) {
        operands.defs().for_each(|(_, def)| self.release(def.value()));
        for (index, operand) in operands.uses() {
            if let Some(bin) = self.located(index).filter(|&bin| !self.held.contains(bin)) {
                let tracked = &self.tracked[operand.value().index()];
                let is_stored = match tracked.bins {
                    0 => stored.contains(bin) || tracked.is_constant,
                    _ => self.is_stored(tracked),
                };
                self.put(operand.value(), bin, is_stored);
            }
        }
    }

    #[inline]
    pub(super) fn located(&self, index: usize) -> Option<Bin> {
        self.bins.located(self.locations[index])
    }

    /// The bins that an operand's constraint allows.
    #[inline]
    pub(super) fn allowed(&self, operand: Operand) -> Mask {
        self.bins.allowed(operand.constraint(), self.class(operand.value()))
    }

    /// The bins from which a use could be read.
    #[inline]
    fn readable(&self, operand: Operand) -> Mask {
        let allowed = self.allowed(operand);
        if !operand.is_late() {
            return allowed;
        }
        allowed & !self.locks.destroyed[self.class(operand.value())]
    }

    #[inline]
    pub(super) fn read_from(&mut self, index: usize, operand: Operand, bin: Bin) {
        self.locations[index] = Location::Reg(self.bins.reg(bin));
        self.locks.early.insert(bin);
        if operand.is_late() {
            self.locks.late.insert(bin);
        }
    }

    /// Reads a use from a bin that already holds it, if one will do.
    #[inline]
    fn read_in_place(&mut self, index: usize, operand: Operand) -> bool {
        let tracked = &self.tracked[operand.value().index()];
        let copies = tracked.bins & self.readable(operand);
        if copies != 0 {
            self.read_from(index, operand, Bin::first(tracked.class, copies));
        }
        copies != 0
    }

    #[inline]
    fn place_uses(&mut self, operands: Operands, demands: u8) -> Option<()> {
        let mut tied = 0u64;
        if demands & demands::REUSE != 0 {
            tied = operands.ties().fold(0, |tied, (_, at)| tied | 1u64.unbounded_shl(at as u32));
        }
        let is_tied = |index: usize| tied.unbounded_shr((index - operands.first) as u32) & 1 != 0;
        // Lock what is in place before anything is evicted.
        let mut is_complete = true;
        for (index, operand) in operands.iter().filter(|(_, operand)| !operand.is_def()) {
            match operand.constraint() {
                Constraint::NonAllocatable(reg) => self.locations[index] = Location::Reg(reg),
                Constraint::Fixed(_) => {}
                _ => is_complete &= is_tied(index) || self.read_in_place(index, operand),
            }
        }
        if tied != 0 {
            for (def, position) in operands.ties() {
                self.place_tied(def, operands.first + position, operands.list[position])?;
            }
        }
        if !is_complete {
            for (index, operand) in operands.uses().filter(|&(index, _)| !is_tied(index)) {
                self.fetch_use(index, operand)?;
            }
        }
        Some(())
    }

    /// Gives a value that is not in a fit bin its second chance.
    fn fetch_use(&mut self, index: usize, operand: Operand) -> Option<()> {
        let value = operand.value();
        if matches!(operand.constraint(), Constraint::Fixed(_))
            || self.read_in_place(index, operand)
        {
            return Some(());
        }
        self.is_live(value);
        let class = self.class(value);
        let mut allowed = self.readable(operand) & self.outside(&self.locks.early, class);
        if self.lives_on(value) {
            allowed = prefer(allowed, self.unlocked_late(class));
        }
        let tracked = self.tracked[value.index()];
        if operand.allows_slot() && !tracked.is_constant && !self.is_worth_loading(value, allowed) {
            if tracked.bins != 0 {
                self.store(Bin::first(class, tracked.bins));
            }
            self.leave_in_slot(index, value);
            return Some(());
        }
        let bin = self.choose(value, allowed, 0)?;
        self.read_from(index, operand, bin);
        self.vacate(bin);
        self.fill(value, bin);
        Some(())
    }

    /// Whether a value that could be read from its slot should take a free bin for its later uses.
    fn is_worth_loading(&mut self, value: VReg, allowed: Mask) -> bool {
        let class = self.class(value);
        let free = allowed & self.free(class) & self.paid_for(class) & self.unlocked_late(class);
        // The last free bin is left for the operands that have no choice.
        if free.count_ones() < 2 || self.locks.is_searched {
            return false;
        }
        let bin = self.choose_free(value, free, 0);
        self.loads_spared(value, bin) >= 2.0 * self.frequency
    }

    fn leave_in_slot(&mut self, index: usize, value: VReg) {
        self.locations[index] = Location::Slot(0);
        self.draft.slot_operands.push((index as u32, value));
        self.draft.need_slot(value);
    }

    /// Puts a reused input in a bin that the instruction may overwrite.
    #[inline]
    fn place_tied(&mut self, def: Operand, index: usize, input: Operand) -> Option<()> {
        if matches!(input.constraint(), Constraint::Fixed(_)) {
            return Some(());
        }
        let (value, class) = (input.value(), self.class(input.value()));
        let allowed = self.allowed(input) & self.unlocked_late(class);
        let copies = self.tracked[value.index()].bins & allowed;
        let others = allowed & self.outside(&self.locks.early, class);
        let bin = self.choose_tied(def.value(), value, copies, others & !copies)?;
        self.read_from(index, input, bin);
        self.locks.clobber(*self.bins.overlaps(bin));
        if copies & bin.bit() == 0 {
            self.vacate(bin);
            self.fill(value, bin);
        }
        Some(())
    }

    /// Chooses between overwriting one of the input's `copies` and copying it to one of `others`.
    #[inline]
    fn choose_tied(&mut self, def: VReg, input: VReg, copies: Mask, others: Mask) -> Option<Bin> {
        let class = self.class(def);
        let free = others & self.free(class);
        if let Some(home) = self.home(def).filter(|home| (copies | free) & home.bit() != 0) {
            return Some(home);
        }
        if copies != 0 && (!self.lives_on(input) || self.tracked[input.index()].has_copies()) {
            let away_from_home = !self.home(input).map_or(0, Bin::bit);
            return Some(Bin::first(class, prefer(copies, away_from_home)));
        }

        self.choose(def, others | copies, 0)
    }

    #[inline]
    pub(super) fn place_def(
        &mut self,
        operands: Operands,
        index: usize,
        def: Operand,
    ) -> Option<()> {
        let value = def.value();

        let bin = match def.constraint() {
            Constraint::Fixed(reg) => self.bins.of(reg),
            Constraint::Reuse(position) => self.located(operands.first + usize::from(position)),
            _ => self.choose_for_def(operands, def),
        };
        let Some(bin) = bin else {
            return def.allows_slot().then(|| self.leave_in_slot(index, value));
        };
        self.locations[index] = Location::Reg(self.bins.reg(bin));
        self.locks.late.insert(bin);
        if !def.is_late() {
            self.locks.early.insert(bin);
        }
        self.vacate(bin);
        self.written.insert(bin);
        if self.lives_on(value) {
            self.define(value, bin, false);
        }
        Some(())
    }

    #[inline]
    fn choose_for_def(&mut self, operands: Operands, def: Operand) -> Option<Bin> {
        let (value, class) = (def.value(), self.class(def.value()));
        let mut allowed = self.allowed(def) & self.unlocked_late(class);
        if !def.is_late() {
            allowed &= self.outside(&self.locks.early, class);
        }
        let mut nearby = 0;
        match def.constraint() {
            Constraint::RegOrSlot if self.locks.is_searched => return None,
            Constraint::RegOrSlot => allowed &= self.free(class) & self.paid_for(class),
            Constraint::PreferReuse => {
                let inputs = operands.uses().filter_map(|(index, _)| self.located(index));
                let mut reusable = inputs.filter(|bin| bin.class() == class);
                nearby = reusable.find(|&bin| !self.held.contains(bin)).map_or(0, Bin::bit);
            }
            _ => {}
        }
        self.choose(value, allowed, nearby)
    }

    /// Starts a value's life in a free bin.
    #[inline]
    pub(super) fn define(&mut self, value: VReg, bin: Bin, is_stored: bool) {
        self.put(value, bin, is_stored);
        let tracked = &self.tracked[value.index()];
        if !tracked.is_carefree {
            let leader = tracked.leader;
            self.tracked[leader.index()].recent = Some(bin);
        }
    }
}
