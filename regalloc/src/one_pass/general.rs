//! Any instruction. Its operands get bins first, as if nothing else were live, and then the claims
//! that are in their way are evicted.
//!
//! After it run the stores of its results, then their moves, then the loads of what it evicted.

use super::Walk;
use crate::bins::{Bin, BinSet, Mask, prefer};
use crate::search::search;
use crate::shape::{Shape, demands};
use crate::{Constraint, Error, Location, Operand, VReg};

/// The bins that an instruction's operands have taken.
#[derive(Default)]
struct Taken {
    early: BinSet,
    late: BinSet,
    clobbers: BinSet,
}

impl Walk<'_> {
    #[inline(never)]
    pub(super) fn place_general(&mut self, shape: Shape) -> Result<(), Error> {
        let (first, list) = (shape.first as usize, &self.function.operands[shape.rows()]);
        let mut clobbers = BinSet::default();
        if shape.demands & demands::CLOBBERS != 0
            && let Some(clobber) = self.clobbers.split_off_last()
        {
            clobbers = clobber.bins;
        }
        let is_like_a_call = shape.is_all_fixed() && shape.demands & demands::SEVERAL_DEFS == 0;
        if is_like_a_call && self.place_call(list, first, clobbers).is_some() {
            return Ok(());
        }
        let mut taken = Taken { clobbers, ..Taken::default() };
        if shape.demands & demands::SEARCH != 0
            || self.choose(list, first, shape, &mut taken).is_none()
        {
            self.choose_by_search(list, first, &clobbers)?;
        }
        self.commit(list, first, clobbers);
        Ok(())
    }

    /// Chooses greedily, fixed operands first. Two uses never share a bin.
    #[inline(never)]
    fn choose(
        &mut self,
        list: &[Operand],
        first: usize,
        shape: Shape,
        taken: &mut Taken,
    ) -> Option<()> {
        let mut tied = 0u64;
        if shape.demands & demands::REUSE != 0 {
            for operand in list {
                if let Constraint::Reuse(input) = operand.constraint() {
                    tied |= 1 << input;
                }
            }
        }
        for (is_fixed, kind) in [(true, demands::FIXED), (false, demands::CHOICE)] {
            if shape.demands & kind == 0 {
                continue;
            }
            for (position, &operand) in list.iter().enumerate() {
                let source = match operand.constraint() {
                    Constraint::Reuse(input) => usize::from(input),
                    _ => position,
                };
                let constraint = list[source].constraint();
                if matches!(constraint, Constraint::Fixed(_)) == is_fixed
                    && tied.unbounded_shr(position as u32) & 1 == 0
                {
                    let location =
                        self.choose_one(operand, constraint, source != position, taken)?;
                    self.locations[first + position] = location;
                    self.locations[first + source] = location;
                }
            }
        }
        Some(())
    }

    /// A tied definition goes by the `constraint` of its input, and chooses for both.
    #[inline(always)]
    fn choose_one(
        &self,
        operand: Operand,
        constraint: Constraint,
        is_tied: bool,
        taken: &mut Taken,
    ) -> Option<Location> {
        let (bins, is_fixed) = (self.bins, matches!(constraint, Constraint::Fixed(_)));
        let class = match constraint {
            Constraint::NonAllocatable(reg) => return Some(Location::Reg(reg)),
            Constraint::Slot => return Some(Location::Slot(0)),
            _ => self.values[operand.value().index()].class,
        };
        let mut allowed = bins.allowed(constraint, class);
        let is_early = is_tied || !operand.is_def() || !operand.is_late();
        let is_late = operand.is_def() || operand.is_late();
        if is_early {
            allowed &= !bins.blocked(&taken.early, class);
        }
        if is_late {
            let spared = if is_fixed && operand.is_def() { 0 } else { taken.clobbers[class] };
            allowed &= !(bins.blocked(&taken.late, class) | spared);
        }
        if !is_fixed {
            allowed = prefer(
                allowed,
                self.free(class) | taken.clobbers[class] | self.claimed(operand.value()),
            );
            allowed = prefer(allowed, self.claimed(operand.value()));
        }
        let bin = (allowed != 0).then(|| Bin::first(class, allowed))?;
        taken.early[class] |= if is_early { bin.bit() } else { 0 };
        taken.late[class] |= if is_late { bin.bit() } else { 0 };
        Some(Location::Reg(bins.reg(bin)))
    }

    #[inline]
    fn claimed(&self, value: VReg) -> Mask {
        self.values[value.index()].bin.map_or(0, Bin::bit)
    }

    #[cold]
    fn choose_by_search(
        &mut self,
        list: &[Operand],
        first: usize,
        clobbers: &BinSet,
    ) -> Result<(), Error> {
        let values = &*self.values;
        let preferred =
            move |operand: Operand| values[operand.value().index()].bin.map_or(0, Bin::bit);
        let chosen = search(self.function, self.bins, self.inst, clobbers, preferred)?;
        for (position, operand) in list.iter().enumerate() {
            let bin = match operand.constraint() {
                Constraint::NonAllocatable(reg) => Some(reg),
                Constraint::Reuse(input) => chosen[usize::from(input)],
                _ => chosen[position],
            };
            self.locations[first + position] = bin.map_or(Location::Slot(0), Location::Reg);
        }
        Ok(())
    }

    /// Brings the claims into line with the operands' locations.
    #[inline(never)]
    fn commit(&mut self, list: &[Operand], first: usize, clobbers: BinSet) {
        let (mut filled, mut defined) = (BinSet::default(), BinSet::default());
        for (index, operand) in (first..).zip(list) {
            match self.bins.located(self.locations[index]) {
                Some(bin) if operand.is_def() => defined.insert(bin),
                Some(bin) if self.values[operand.value().index()].bin != Some(bin) => {
                    filled.insert(bin);
                }
                _ => {}
            }
        }
        self.written = self.written.union(defined);
        let defs = (first..).zip(list).filter(|(_, operand)| operand.is_def());
        for (index, def) in defs.clone() {
            self.release_result(def.value(), index, &defined);
        }
        self.evict(clobbers.union(self.bins.overlapping(filled.union(defined))));
        for (index, def) in defs.clone() {
            if let Some(own) = self.values[def.value().index()].bin
                && let Some(bin) = self.bins.located(self.locations[index])
            {
                self.copy(self.inst + 1, bin, own);
            }
        }
        for (index, def) in defs {
            match self.bins.located(self.locations[index]) {
                Some(bin) => self.store_result(def.value(), bin),
                None => {
                    self.leave_in_slot(def.value(), index);
                    self.settle_slot(def.value());
                }
            }
        }
        for (index, operand) in (first..).zip(list).filter(|(_, operand)| !operand.is_def()) {
            match self.bins.located(self.locations[index]) {
                Some(bin) => self.supply(operand.value(), bin),
                None if operand.value() == VReg::NONE => {}
                None => self.leave_in_slot(operand.value(), index),
            }
        }
    }

    /// Ends a result's claim. It keeps its `bin` only if it must be moved there; if that would
    /// overwrite a result, it goes through its slot.
    #[inline]
    fn release_result(&mut self, value: VReg, index: usize, defined: &BinSet) {
        let Some(own) = self.values[value.index()].bin else { return };
        self.held.remove(own);
        match self.bins.located(self.locations[index]) {
            Some(bin) if bin == own => self.values[value.index()].bin = None,
            Some(_) if !self.bins.clashes(defined, own) => {}
            _ => self.load(own, self.inst + 1),
        }
    }

    fn leave_in_slot(&mut self, value: VReg, index: usize) {
        self.values[value.index()].need_slot(self.inst, &mut self.dominance);
        self.unfinished.slot_operands.push(index as u32);
    }
}
