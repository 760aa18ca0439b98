//! Orders a set of simultaneous moves, with no scratch register.
//!
//! A move runs once nothing that is still to be read overlaps its target. When none can, one source
//! is set aside, in a free register or else a temporary slot. A move into a slot from memory goes
//! through a free register, or borrows one. The time is linear in the number of slots moved.

use smallvec::SmallVec;

use crate::allocation::Edit;
use crate::operand::VReg;
use crate::reg_set::{AllocReg, RegSet, prefer};
use crate::reg_tables::RegTables;
use crate::registers::Class;
use crate::table::NONE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endpoint {
    Reg(AllocReg),
    Slot(u32),
    Constant(VReg),
    /// A slot of the sequencer's own.
    Temporary(u32),
}

/// No two moves of a set have overlapping targets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub(crate) from: Endpoint,
    pub(crate) to: Endpoint,
    pub(crate) class: Class,
}

impl Move {
    /// The one edit that does it, if either end is a register.
    #[inline(always)]
    fn as_edit(self, regs: &RegTables) -> Option<Edit> {
        match (self.from, self.to) {
            (from, Endpoint::Reg(to)) => {
                let to = regs.physical(to);
                Some(match from {
                    Endpoint::Reg(from) => Edit::Move { from: regs.physical(from), to },
                    Endpoint::Slot(from) | Endpoint::Temporary(from) => Edit::Load { from, to },
                    Endpoint::Constant(constant) => Edit::Rematerialise { constant, to },
                })
            }
            (Endpoint::Reg(from), Endpoint::Slot(to) | Endpoint::Temporary(to)) => {
                Some(Edit::Store { from: regs.physical(from), to })
            }
            _ => None,
        }
    }
}

/// The pending moves that touch a slot.
#[derive(Clone, Copy, Debug)]
struct SlotUse {
    readers: u32,
    writer: u32,
}

const UNUSED: SlotUse = SlotUse { readers: 0, writer: NONE };

#[derive(Debug, Default)]
pub(crate) struct Sequencer {
    /// The size of the spill area, temporaries included.
    pub(crate) spill_bytes: u32,
    /// The registers that the function writes, scratch ones included.
    pub(crate) written: RegSet,
    /// The free temporaries, as size and offset.
    temporaries: Vec<(u32, u32)>,
    /// A move is `None` once it has run.
    moves: Vec<Option<Move>>,
    /// The pending moves into registers.
    into_regs: Vec<u32>,
    /// The moves into slots that can run.
    ready: Vec<u32>,
    /// By offset. All unused between sets.
    slots: Vec<SlotUse>,
    /// By register, the number of pending moves that read it.
    readers: Vec<u32>,
    /// The registers that are still to be read.
    sources: RegSet,
    /// The registers that hold a value at the end.
    occupied: RegSet,
    /// Those of `occupied` that hold it already.
    finished: RegSet,
}

impl Sequencer {
    /// Begins a function whose own slots take `spill_bytes`.
    pub(crate) fn start(&mut self, spill_bytes: u32, written: RegSet) {
        (self.spill_bytes, self.written) = (spill_bytes, written);
        self.temporaries.clear();
        self.readers.resize(256, 0);
        if self.slots.len() < spill_bytes as usize {
            self.slots.resize(spill_bytes as usize, UNUSED);
        }
    }

    /// Appends edits that do all the `moves` at once and keep the other `occupied` registers.
    pub(crate) fn sequence(
        &mut self,
        moves: impl Iterator<Item = Move> + Clone,
        occupied: impl FnOnce() -> RegSet,
        regs: &RegTables,
        out: &mut Vec<Edit>,
    ) {
        let (moves, start) = (moves.filter(|step| step.from != step.to), out.len());
        if self.emit_as_they_stand(moves.clone(), regs, out).is_none() {
            out.truncate(start);
            self.moves.clear();
            moves.for_each(|step| self.moves.push(Some(step)));
            self.untangle(occupied(), regs, out);
        }
    }

    #[inline(never)]
    fn untangle(&mut self, occupied: RegSet, regs: &RegTables, out: &mut Vec<Edit>) {
        self.occupied = occupied;
        self.finished = self.occupied;
        (0..self.moves.len()).for_each(|index| self.enlist(index));
        self.find_ready();
        let mut oldest = 0;
        loop {
            while let Some(index) = self.ready.pop() {
                self.run(index, regs, out);
            }
            let can_run = |&index: &u32| match self.moves[index as usize] {
                Some(Move { to: Endpoint::Reg(reg), .. }) => !regs.clashes(&self.sources, reg),
                _ => false,
            };
            if let Some(position) = self.into_regs.iter().rposition(can_run) {
                let index = self.into_regs.remove(position);
                self.run(index, regs, out);
                continue;
            }
            let blocks_others = |step: &Option<Move>| {
                matches!(step, Some(Move { from: Endpoint::Reg(_) | Endpoint::Slot(_), .. }))
            };
            let Some(skipped) = self.moves[oldest..].iter().position(blocks_others) else { return };
            oldest += skipped;
            self.set_aside(oldest, regs, out);
            oldest += 1;
        }
    }

    /// Most sets need no ordering. It gives up at a move that needs a scratch register, or reads what
    /// an earlier one may have written.
    #[inline]
    fn emit_as_they_stand(
        &mut self,
        moves: impl Iterator<Item = Move>,
        regs: &RegTables,
        out: &mut Vec<Edit>,
    ) -> Option<()> {
        let (mut written, mut has_stored) = (RegSet::default(), false);
        for step in moves {
            match step.from {
                Endpoint::Reg(from) if regs.clashes(&written, from) => return None,
                Endpoint::Slot(_) if has_stored => return None,
                _ => out.push(step.as_edit(regs)?),
            }
            match step.to {
                Endpoint::Reg(to) => written.insert(to),
                _ => has_stored = true,
            }
        }
        self.written = self.written.union(written);
        Some(())
    }

    fn enlist(&mut self, index: usize) {
        let (Some(step), index) = (self.moves[index], index as u32) else { return };
        self.add_reader(step.from);
        match step.to {
            Endpoint::Reg(reg) => {
                self.finished.remove(reg);
                self.into_regs.push(index);
            }
            Endpoint::Slot(offset) => self.slots[offset as usize].writer = index,
            Endpoint::Constant(_) | Endpoint::Temporary(_) => unreachable!("not a move's target"),
        }
    }

    /// Stores from registers are put on top, since they free registers for the copies between slots.
    fn find_ready(&mut self) {
        for from_reg in [false, true] {
            for (index, step) in (0..).zip(self.moves.iter().flatten()) {
                if let Endpoint::Slot(offset) = step.to
                    && self.slots[offset as usize].readers == 0
                    && matches!(step.from, Endpoint::Reg(_)) == from_reg
                {
                    self.ready.push(index);
                }
            }
        }
    }

    fn add_reader(&mut self, place: Endpoint) {
        match place {
            Endpoint::Reg(reg) => {
                self.readers[reg.index()] += 1;
                self.sources.insert(reg);
            }
            Endpoint::Slot(offset) => self.slots[offset as usize].readers += 1,
            Endpoint::Constant(_) | Endpoint::Temporary(_) => {}
        }
    }

    fn remove_reader(&mut self, place: Endpoint, bytes: u32) {
        match place {
            Endpoint::Reg(reg) => {
                self.readers[reg.index()] -= 1;
                if self.readers[reg.index()] == 0 {
                    self.sources.remove(reg);
                }
            }
            Endpoint::Slot(offset) => {
                let slot = &mut self.slots[offset as usize];
                slot.readers -= 1;
                if slot.readers == 0 && slot.writer != NONE {
                    self.ready.push(slot.writer);
                }
            }
            Endpoint::Temporary(offset) => self.temporaries.push((bytes, offset)),
            Endpoint::Constant(_) => {}
        }
    }

    fn run(&mut self, index: u32, regs: &RegTables, out: &mut Vec<Edit>) {
        let Some(step) = self.moves[index as usize].take() else { return };
        self.emit(step, regs, out);
        match step.to {
            Endpoint::Reg(reg) => self.finished.insert(reg),
            Endpoint::Slot(offset) => self.slots[offset as usize].writer = NONE,
            Endpoint::Constant(_) | Endpoint::Temporary(_) => {}
        }
        self.remove_reader(step.from, regs.slot_bytes[step.class]);
    }

    /// Copies a pending move's source to a place that no move writes.
    fn set_aside(&mut self, index: usize, regs: &RegTables, out: &mut Vec<Edit>) {
        let Some(step) = self.moves[index] else { return };
        let bytes = regs.slot_bytes[step.class];
        let aside = match self.scratch(step.class, self.occupied, regs) {
            Some(reg) => Endpoint::Reg(reg),
            None => Endpoint::Temporary(self.temporary(bytes)),
        };
        self.emit(Move { to: aside, ..step }, regs, out);
        self.moves[index] = Some(Move { from: aside, ..step });
        self.add_reader(aside);
        self.remove_reader(step.from, bytes);
    }

    /// A register that overlaps neither `kept` nor a source.
    fn scratch(&self, class: Class, kept: RegSet, regs: &RegTables) -> Option<AllocReg> {
        let free = regs.outside(&kept.union(self.sources), class);
        let needing_no_save = !regs.callee_saved[class] | self.written[class];
        (free != 0).then(|| AllocReg::first(class, prefer(free, needing_no_save)))
    }

    fn temporary(&mut self, bytes: u32) -> u32 {
        if let Some(position) = self.temporaries.iter().rposition(|&(size, _)| size == bytes) {
            return self.temporaries.swap_remove(position).1;
        }
        self.spill_bytes = self.spill_bytes.next_multiple_of(bytes) + bytes;
        self.spill_bytes - bytes
    }

    fn emit(&mut self, step: Move, regs: &RegTables, out: &mut Vec<Edit>) {
        let Some(edit) = step.as_edit(regs) else {
            return self.emit_through_register(step, regs, out);
        };
        if let Endpoint::Reg(reg) = step.to {
            self.written.insert(reg);
        }
        out.push(edit);
    }

    fn emit_through_register(&mut self, step: Move, regs: &RegTables, out: &mut Vec<Edit>) {
        let free = self.scratch(step.class, self.finished, regs);
        let scratch = free.unwrap_or_else(|| AllocReg::first(step.class, regs.all[step.class]));
        // Each value in the way is saved in its own class, which may be wider than the scratch.
        let mut saved = SmallVec::<[(AllocReg, u32); 4]>::new();
        regs.overlaps(scratch).intersection(self.finished.union(self.sources)).for_each(|reg| {
            let to = self.temporary(regs.slot_bytes[reg.class()]);
            out.push(Edit::Store { from: regs.physical(reg), to });
            saved.push((reg, to));
        });
        self.emit(Move { to: Endpoint::Reg(scratch), ..step }, regs, out);
        self.emit(Move { from: Endpoint::Reg(scratch), ..step }, regs, out);
        for (reg, from) in saved {
            out.push(Edit::Load { from, to: regs.physical(reg) });
            self.temporaries.push((regs.slot_bytes[reg.class()], from));
        }
    }
}

#[cfg(test)]
mod tests;
