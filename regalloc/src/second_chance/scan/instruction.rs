//! Places one instruction's operands: fixed ones, then uses, then definitions.
//!
//! Edits are emitted as they are decided, so the state is right after every step. A greedy attempt
//! can fail on a heavily constrained one; then [`search`] fixes every operand, and the
//! attempt is made again.

use super::{Locks, Scan};
use crate::allocation::Location;
use crate::error::Error;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_tables::{AllocReg, Mask, RegSet, prefer};
use crate::search::search;
use crate::summary::{OperandSummary, constraint_bits};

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
        summary: OperandSummary,
    ) -> Result<(), Error> {
        let constraint_bits = summary.constraint_bits;
        let mut clobbers = RegSet::default();
        if constraint_bits & constraint_bits::CLOBBERS != 0 {
            clobbers = self.facts.clobbers.list[self.clobbers_passed].regs;
            self.clobbers_passed += 1;
        }
        if summary.is_all_fixed() && self.try_call(operands, clobbers) {
            return Ok(());
        }
        let has_destroyed = constraint_bits & constraint_bits::CLOBBERS != 0;
        self.locks = Locks { destroyed: clobbers, has_destroyed, ..Locks::default() };
        if constraint_bits & constraint_bits::SEARCH != 0
            || self.attempt(operands, constraint_bits).is_none()
        {
            self.search_and_retry(operands, clobbers)?;
        }
        Ok(())
    }

    #[cold]
    fn search_and_retry(&mut self, operands: Operands, clobbers: RegSet) -> Result<(), Error> {
        operands.defs().for_each(|(_, def)| self.release(def.value()));
        while self.output.slot_operands.pop_if(|(at, _)| *at as usize >= operands.first).is_some() {
        }
        let chosen = search(self.function, self.regs, self.inst, &clobbers, |operand| {
            let tracked = &self.tracked[operand.value().index()];
            if operand.is_def() { self.free(tracked.class) } else { tracked.regs }
        })?;
        // The search has kept an early tied definition alone, so it can now pass for a late one.
        // What may stay in a slot is read late, which keeps it out of that definition's register.
        let settle = |(&operand, physical): (&Operand, _)| match (physical, operand.constraint()) {
            (Some(physical), _) => operand.fixed(physical),
            (_, Constraint::Reuse(_)) => operand.late(),
            (_, Constraint::RegOrSlot) if !operand.is_def() => operand.late(),
            _ => operand,
        };
        let list: Vec<Operand> = operands.list.iter().zip(chosen).map(settle).collect();
        self.locks = Locks { is_searched: true, ..Locks::default() };
        self.locks.clobber(clobbers);
        let operands = Operands { list: &list, first: operands.first };
        let placed = self.attempt(operands, constraint_bits::FIXED | constraint_bits::EARLY_DEF);
        placed.ok_or(Error::Impossible { inst: self.inst })
    }

    /// On failure, every value that was live before the instruction is still known.
    #[inline(never)]
    fn attempt(&mut self, operands: Operands, constraint_bits: u8) -> Option<()> {
        if constraint_bits & constraint_bits::FIXED != 0 {
            self.place_fixed(operands, constraint_bits)?;
        }
        self.place_uses(operands, constraint_bits)?;
        self.locks.are_uses_placed = true;
        let stored = self.stored;
        for operand in operands.list {
            if self
                .tracked
                .get(operand.value().index())
                .is_some_and(|used| used.until <= self.inst_end)
            {
                self.release(operand.value());
            }
        }
        if self.locks.has_destroyed {
            self.evict_all(self.locks.destroyed);
        }
        let is_placed = (constraint_bits & constraint_bits::EARLY_DEF == 0
            || self.place_defs(operands, false))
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

    /// Undoes the release of the uses that end here. Their registers were locked, and so are intact.
    #[cold]
    fn restore_uses(&mut self, operands: Operands, stored: &RegSet) {
        operands.defs().for_each(|(_, def)| self.release(def.value()));
        for (index, operand) in operands.uses() {
            if let Some(reg) = self.located(index).filter(|&reg| !self.held.contains(reg)) {
                let tracked = &self.tracked[operand.value().index()];
                let is_stored = match tracked.regs {
                    0 => stored.contains(reg) || tracked.is_constant,
                    _ => self.is_stored(tracked),
                };
                self.put(operand.value(), reg, is_stored);
            }
        }
    }

    #[inline]
    pub(super) fn located(&self, index: usize) -> Option<AllocReg> {
        self.regs.located(self.locations[index])
    }

    /// The registers that an operand's constraint allows.
    #[inline]
    pub(super) fn allowed(&self, operand: Operand) -> Mask {
        self.regs.allowed(operand.constraint(), self.class(operand.value()))
    }

    /// The registers from which a use could be read.
    #[inline]
    fn readable(&self, operand: Operand) -> Mask {
        let allowed = self.allowed(operand);
        if !operand.is_late() {
            return allowed;
        }
        allowed & !self.locks.destroyed[self.class(operand.value())]
    }

    #[inline]
    pub(super) fn read_from(&mut self, index: usize, operand: Operand, reg: AllocReg) {
        self.locations[index] = Location::Reg(self.regs.physical(reg));
        self.locks.early.insert(reg);
        if operand.is_late() {
            self.locks.late.insert(reg);
        }
    }

    /// Reads a use from a register that already holds it, if one will do.
    #[inline]
    fn read_in_place(&mut self, index: usize, operand: Operand) -> bool {
        let tracked = &self.tracked[operand.value().index()];
        let copies = tracked.regs & self.readable(operand);
        if copies != 0 {
            self.read_from(index, operand, AllocReg::first(tracked.class, copies));
        }
        copies != 0
    }

    #[inline]
    fn place_uses(&mut self, operands: Operands, constraint_bits: u8) -> Option<()> {
        let mut tied = 0u64;
        if constraint_bits & constraint_bits::REUSE != 0 {
            tied = operands.ties().fold(0, |tied, (_, at)| tied | 1u64.unbounded_shl(at as u32));
        }
        let is_tied = |index: usize| tied.unbounded_shr((index - operands.first) as u32) & 1 != 0;
        // Lock what is in place before anything is evicted.
        let mut is_complete = true;
        for (index, operand) in operands.iter().filter(|(_, operand)| !operand.is_def()) {
            match operand.constraint() {
                Constraint::NonAllocatable(physical) => {
                    self.locations[index] = Location::Reg(physical)
                }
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

    /// Gives a value that is not in a fit register its second chance.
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
            if tracked.regs != 0 {
                self.store(AllocReg::first(class, tracked.regs));
            }
            self.leave_in_slot(index, value);
            return Some(());
        }
        let reg = self.choose(value, allowed, 0)?;
        self.read_from(index, operand, reg);
        self.vacate(reg);
        self.fill(value, reg);
        Some(())
    }

    /// Whether a value that could be read from its slot should take a free register for its later
    /// uses.
    fn is_worth_loading(&mut self, value: VReg, allowed: Mask) -> bool {
        let class = self.class(value);
        let free =
            allowed & self.free(class) & self.needing_no_save(class) & self.unlocked_late(class);
        // The last free register is left for the operands that have no choice.
        if free.count_ones() < 2 || self.locks.is_searched {
            return false;
        }
        let reg = self.choose_free(value, free, 0);
        self.loads_spared(value, reg) >= 2.0 * self.frequency
    }

    fn leave_in_slot(&mut self, index: usize, value: VReg) {
        self.locations[index] = Location::Slot(0);
        self.output.slot_operands.push((index as u32, value));
        self.output.need_slot(value);
    }

    /// Puts a reused input in a register that the instruction may overwrite.
    #[inline]
    fn place_tied(&mut self, def: Operand, index: usize, input: Operand) -> Option<()> {
        if matches!(input.constraint(), Constraint::Fixed(_)) {
            return Some(());
        }
        let (value, class) = (input.value(), self.class(input.value()));
        let allowed = self.allowed(input) & self.unlocked_late(class);
        let copies = self.tracked[value.index()].regs & allowed;
        let others = allowed & self.outside(&self.locks.early, class);
        let reg = self.choose_tied(def.value(), value, copies, others & !copies)?;
        self.read_from(index, input, reg);
        self.locks.clobber(*self.regs.overlaps(reg));
        if copies & reg.bit() == 0 {
            self.vacate(reg);
            self.fill(value, reg);
        }
        Some(())
    }

    /// Chooses between overwriting one of the input's `copies` and copying it to one of `others`.
    #[inline]
    fn choose_tied(
        &mut self,
        def: VReg,
        input: VReg,
        copies: Mask,
        others: Mask,
    ) -> Option<AllocReg> {
        let class = self.class(def);
        let free = others & self.free(class);
        if let Some(header_reg) =
            self.header_reg(def).filter(|header_reg| (copies | free) & header_reg.bit() != 0)
        {
            return Some(header_reg);
        }
        if copies != 0 && (!self.lives_on(input) || self.tracked[input.index()].has_copies()) {
            let others = !self.header_reg(input).map_or(0, AllocReg::bit);
            return Some(AllocReg::first(class, prefer(copies, others)));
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

        let reg = match def.constraint() {
            Constraint::Fixed(physical) => self.regs.of(physical),
            Constraint::Reuse(position) => self.located(operands.first + usize::from(position)),
            _ => self.choose_for_def(operands, def),
        };
        let Some(reg) = reg else {
            return def.allows_slot().then(|| self.leave_in_slot(index, value));
        };
        self.locations[index] = Location::Reg(self.regs.physical(reg));
        self.locks.late.insert(reg);
        if !def.is_late() {
            self.locks.early.insert(reg);
        }
        self.vacate(reg);
        self.written.insert(reg);
        if self.lives_on(value) {
            self.define(value, reg, false);
        }
        Some(())
    }

    #[inline]
    fn choose_for_def(&mut self, operands: Operands, def: Operand) -> Option<AllocReg> {
        let (value, class) = (def.value(), self.class(def.value()));
        let mut allowed = self.allowed(def) & self.unlocked_late(class);
        if !def.is_late() {
            allowed &= self.outside(&self.locks.early, class);
        }
        let mut nearby = 0;
        match def.constraint() {
            Constraint::RegOrSlot if self.locks.is_searched => return None,
            Constraint::RegOrSlot => allowed &= self.free(class) & self.needing_no_save(class),
            Constraint::PreferReuse => {
                let inputs = operands.uses().filter_map(|(index, _)| self.located(index));
                let mut reusable = inputs.filter(|reg| reg.class() == class);
                nearby = reusable.find(|&reg| !self.held.contains(reg)).map_or(0, AllocReg::bit);
            }
            _ => {}
        }
        self.choose(value, allowed, nearby)
    }

    /// Starts a value's life in a free register.
    #[inline]
    pub(super) fn define(&mut self, value: VReg, reg: AllocReg, is_stored: bool) {
        self.put(value, reg, is_stored);
        let tracked = &self.tracked[value.index()];
        if !tracked.has_no_preference {
            let leader = tracked.leader;
            self.tracked[leader.index()].recent = Some(reg);
        }
    }
}
