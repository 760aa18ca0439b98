//! Orders a set of simultaneous moves, with no scratch register.
//!
//! A move runs once nothing that is still to be read overlaps its target. When none can, one source
//! is set aside, in a free register or else a temporary slot. A move into a slot from memory goes
//! through a free register, or borrows one. The time is linear in the number of slots moved.

use smallvec::SmallVec;

use crate::bins::{Bin, BinSet, Bins, prefer};
use crate::table::NONE;
use crate::{Class, Edit, VReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Bin(Bin),
    Slot(u32),
    Constant(VReg),
    /// A slot of the sequencer's own.
    Temporary(u32),
}

/// No two moves of a set have overlapping targets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub(crate) from: Place,
    pub(crate) to: Place,
    pub(crate) class: Class,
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
    /// The bins that the function writes, scratch ones included.
    pub(crate) written: BinSet,
    /// The free temporaries, as size and offset.
    temporaries: Vec<(u32, u32)>,
    /// A move is `None` once it has run.
    moves: Vec<Option<Move>>,
    /// The pending moves into bins.
    into_bins: Vec<u32>,
    /// The moves into slots that can run.
    ready: Vec<u32>,
    /// By offset. All unused between sets.
    slots: Vec<SlotUse>,
    /// By bin, the number of pending moves that read it.
    readers: Vec<u32>,
    /// The bins that are still to be read.
    sources: BinSet,
    /// The bins that hold a value at the end.
    occupied: BinSet,
    /// Those of `occupied` that hold it already.
    finished: BinSet,
}

impl Sequencer {
    /// Begins a function whose own slots take `spill_bytes`.
    pub(crate) fn start(&mut self, spill_bytes: u32, written: BinSet) {
        (self.spill_bytes, self.written) = (spill_bytes, written);
        self.temporaries.clear();
        self.readers.resize(256, 0);
        if self.slots.len() < spill_bytes as usize {
            self.slots.resize(spill_bytes as usize, UNUSED);
        }
    }

    /// Appends edits that do all the `moves` at once and keep the other `occupied` bins.
    pub(crate) fn sequence(
        &mut self,
        moves: impl Iterator<Item = Move>,
        occupied: impl FnOnce() -> BinSet,
        bins: &Bins,
        out: &mut Vec<Edit>,
    ) {
        self.moves.clear();
        moves.filter(|step| step.from != step.to).for_each(|step| self.moves.push(Some(step)));
        if self.are_independent(bins) {
            for index in 0..self.moves.len() {
                self.moves[index].inspect(|&step| self.emit(step, bins, out));
            }
            return;
        }
        self.occupied = occupied();
        self.finished = self.occupied;
        (0..self.moves.len()).for_each(|index| self.enlist(index));
        self.find_ready();
        let mut oldest = 0;
        loop {
            while let Some(index) = self.ready.pop() {
                self.run(index, bins, out);
            }
            let can_run = |&index: &u32| match self.moves[index as usize] {
                Some(Move { to: Place::Bin(bin), .. }) => !bins.clashes(&self.sources, bin),
                _ => false,
            };
            if let Some(position) = self.into_bins.iter().rposition(can_run) {
                let index = self.into_bins.remove(position);
                self.run(index, bins, out);
                continue;
            }
            let blocks_others = |step: &Option<Move>| {
                matches!(step, Some(Move { from: Place::Bin(_) | Place::Slot(_), .. }))
            };
            let Some(skipped) = self.moves[oldest..].iter().position(blocks_others) else { return };
            oldest += skipped;
            self.set_aside(oldest, bins, out);
            oldest += 1;
        }
    }

    /// Whether the moves can run as they stand, as most sets can: none needs a scratch register or
    /// reads what an earlier one writes.
    #[inline]
    fn are_independent(&self, bins: &Bins) -> bool {
        let (mut written, mut has_stored) = (BinSet::default(), false);
        self.moves.iter().flatten().all(|step| {
            let is_intact = match (step.from, step.to) {
                (Place::Bin(from), _) => !bins.clashes(&written, from),
                (Place::Slot(_), Place::Bin(_)) => !has_stored,
                (_, to) => matches!(to, Place::Bin(_)),
            };
            match step.to {
                Place::Bin(to) => written.insert(to),
                _ => has_stored = true,
            }
            is_intact
        })
    }

    fn enlist(&mut self, index: usize) {
        let (Some(step), index) = (self.moves[index], index as u32) else { return };
        self.add_reader(step.from);
        match step.to {
            Place::Bin(bin) => {
                self.finished.remove(bin);
                self.into_bins.push(index);
            }
            Place::Slot(offset) => self.slots[offset as usize].writer = index,
            Place::Constant(_) | Place::Temporary(_) => unreachable!("not a move's target"),
        }
    }

    /// Stores from bins are put on top, since they free registers for the copies between slots.
    fn find_ready(&mut self) {
        for from_bin in [false, true] {
            for (index, step) in (0..).zip(self.moves.iter().flatten()) {
                if let Place::Slot(offset) = step.to
                    && self.slots[offset as usize].readers == 0
                    && matches!(step.from, Place::Bin(_)) == from_bin
                {
                    self.ready.push(index);
                }
            }
        }
    }

    fn add_reader(&mut self, place: Place) {
        match place {
            Place::Bin(bin) => {
                self.readers[bin.index()] += 1;
                self.sources.insert(bin);
            }
            Place::Slot(offset) => self.slots[offset as usize].readers += 1,
            Place::Constant(_) | Place::Temporary(_) => {}
        }
    }

    fn remove_reader(&mut self, place: Place, bytes: u32) {
        match place {
            Place::Bin(bin) => {
                self.readers[bin.index()] -= 1;
                if self.readers[bin.index()] == 0 {
                    self.sources.remove(bin);
                }
            }
            Place::Slot(offset) => {
                let slot = &mut self.slots[offset as usize];
                slot.readers -= 1;
                if slot.readers == 0 && slot.writer != NONE {
                    self.ready.push(slot.writer);
                }
            }
            Place::Temporary(offset) => self.temporaries.push((bytes, offset)),
            Place::Constant(_) => {}
        }
    }

    fn run(&mut self, index: u32, bins: &Bins, out: &mut Vec<Edit>) {
        let Some(step) = self.moves[index as usize].take() else { return };
        self.emit(step, bins, out);
        match step.to {
            Place::Bin(bin) => self.finished.insert(bin),
            Place::Slot(offset) => self.slots[offset as usize].writer = NONE,
            Place::Constant(_) | Place::Temporary(_) => {}
        }
        self.remove_reader(step.from, bins.slot_bytes[step.class]);
    }

    /// Copies a pending move's source to a place that no move writes.
    fn set_aside(&mut self, index: usize, bins: &Bins, out: &mut Vec<Edit>) {
        let Some(step) = self.moves[index] else { return };
        let bytes = bins.slot_bytes[step.class];
        let aside = match self.scratch(step.class, self.occupied, bins) {
            Some(bin) => Place::Bin(bin),
            None => Place::Temporary(self.temporary(bytes)),
        };
        self.emit(Move { to: aside, ..step }, bins, out);
        self.moves[index] = Some(Move { from: aside, ..step });
        self.add_reader(aside);
        self.remove_reader(step.from, bytes);
    }

    /// A bin that overlaps neither `kept` nor a source.
    fn scratch(&self, class: Class, kept: BinSet, bins: &Bins) -> Option<Bin> {
        let free = bins.all[class] & !bins.blocked(&kept.union(self.sources), class);
        let paid_for = !bins.callee_saved[class] | self.written[class];
        (free != 0).then(|| Bin::first(class, prefer(free, paid_for)))
    }

    fn temporary(&mut self, bytes: u32) -> u32 {
        if let Some(position) = self.temporaries.iter().rposition(|&(size, _)| size == bytes) {
            return self.temporaries.swap_remove(position).1;
        }
        self.spill_bytes = self.spill_bytes.next_multiple_of(bytes) + bytes;
        self.spill_bytes - bytes
    }

    fn emit(&mut self, step: Move, bins: &Bins, out: &mut Vec<Edit>) {
        match (step.from, step.to) {
            (from, Place::Bin(bin)) => {
                let to = bins.reg(bin);
                self.written.insert(bin);
                out.push(match from {
                    Place::Bin(from) => Edit::Move { from: bins.reg(from), to },
                    Place::Slot(from) | Place::Temporary(from) => Edit::Load { from, to },
                    Place::Constant(constant) => Edit::Remake { constant, to },
                });
            }
            (Place::Bin(from), Place::Slot(to) | Place::Temporary(to)) => {
                out.push(Edit::Store { from: bins.reg(from), to });
            }
            _ => self.emit_through_register(step, bins, out),
        }
    }

    fn emit_through_register(&mut self, step: Move, bins: &Bins, out: &mut Vec<Edit>) {
        let free = self.scratch(step.class, self.finished, bins);
        let scratch = free.unwrap_or_else(|| Bin::first(step.class, bins.all[step.class]));
        // Each value in the way is saved in its own class, which may be wider than the scratch.
        let mut saved = SmallVec::<[(Bin, u32); 4]>::new();
        bins.overlaps(scratch).intersection(self.finished.union(self.sources)).for_each(|bin| {
            let to = self.temporary(bins.slot_bytes[bin.class()]);
            out.push(Edit::Store { from: bins.reg(bin), to });
            saved.push((bin, to));
        });
        self.emit(Move { to: Place::Bin(scratch), ..step }, bins, out);
        self.emit(Move { from: Place::Bin(scratch), ..step }, bins, out);
        for (bin, from) in saved {
            out.push(Edit::Load { from, to: bins.reg(bin) });
            self.temporaries.push((bins.slot_bytes[bin.class()], from));
        }
    }
}

#[cfg(test)]
mod tests;
