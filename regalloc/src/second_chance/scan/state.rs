//! Which value is in which register, and the few ways in which that changes.

use std::hint::select_unpredictable;

use super::Scan;
use crate::function::Block;
use crate::operand::VReg;
use crate::reg_set::{AllocReg, Mask, RegSet, set_bits};
use crate::registers::Class;
use crate::second_chance::analysis::Position;
use crate::second_chance::analysis::lifetimes::Range;
use crate::second_chance::analysis::values::Value;
use crate::second_chance::output::{Place, Step};
use crate::second_chance::snapshot::{CHUNK_REGS, ChunkMask};

/// What the scan knows of a value on the path in hand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tracked {
    /// The registers that hold it.
    pub(super) regs: Mask,
    /// The end of the last range that is known to have begun.
    pub(super) until: Position,
    /// The index and the start of the range after that.
    next_range: u32,
    resumes: Position,
    /// A use that is not after its next one.
    pub(super) next_use: u32,
    pub(super) leader: VReg,
    /// The end of the last loop whose header keeps it in a register for the loop's own sake.
    pub(super) pinned_until: Position,
    pub(super) class: Class,
    pub(super) is_constant: bool,
    pub(super) has_no_preference: bool,
    /// For a leader: the register that its bundle has at the header of a loop around.
    pub(super) header_reg: Option<AllocReg>,
    /// For a leader: the register that its bundle was given last.
    pub(super) recent: Option<AllocReg>,
}

impl Tracked {
    #[inline]
    pub(super) fn new(value: &Value, leader: VReg, ranges: &[Range]) -> Self {
        let next_range = value.entries.0 + 1;
        Self {
            regs: 0,
            until: value.range.end,
            next_use: value.first_use,
            leader,
            next_range,
            resumes: ranges[next_range as usize].start,
            pinned_until: 0,
            class: value.class,
            is_constant: value.is_constant,
            header_reg: None,
            has_no_preference: value.has_no_preference,
            recent: None,
        }
    }

    /// Also moves on to its last range that starts by `now`, which never goes back.
    #[inline(always)]
    pub(super) fn is_live(&mut self, now: Position, ranges: &[Range]) -> bool {
        while self.resumes <= now {
            self.until = ranges[self.next_range as usize].end;
            self.next_range += 1;
            self.resumes = ranges[self.next_range as usize].start;
        }
        self.until > now
    }

    /// Notes where it is, if it is live and has no copies.
    #[inline(always)]
    pub(super) fn locate(&self, stored: &RegSet, place: &mut Place) {
        // With a bit to spare, the register can be found ahead of the test.
        let reg = AllocReg::first(self.class, self.regs | 1 << 63);
        place.reg = (self.regs != 0).then_some(reg);
        place.is_stored = self.regs & !stored[self.class] == 0;
    }

    #[inline]
    pub(super) fn has_copies(&self) -> bool {
        self.regs & self.regs.wrapping_sub(1) != 0
    }
}

impl Scan<'_> {
    /// Whether the value is live at the early position of the instruction in hand.
    #[inline]
    pub(super) fn is_live(&mut self, value: VReg) -> bool {
        let now = self.now();
        self.tracked[value.index()].is_live(now, self.ranges)
    }

    /// Whether a value in a register is still needed after the instruction in hand.
    #[inline]
    pub(super) fn lives_on(&self, value: VReg) -> bool {
        self.tracked[value.index()].until > self.inst_end
    }

    #[inline]
    pub(super) fn header_reg(&self, value: VReg) -> Option<AllocReg> {
        self.tracked[self.tracked[value.index()].leader.index()].header_reg
    }

    /// The registers of a class that overlap no value.
    #[inline]
    pub(super) fn free(&self, class: Class) -> Mask {
        self.regs.outside(&self.held, class)
    }

    /// Whether dropping a value that is in a register loses nothing.
    #[inline]
    pub(super) fn is_stored(&self, tracked: &Tracked) -> bool {
        self.stored[tracked.class] & tracked.regs != 0
    }

    /// Notes that a free register now holds the value.
    #[inline]
    pub(super) fn put(&mut self, value: VReg, reg: AllocReg, is_stored: bool) {
        debug_assert!(!self.regs.clashes(&self.held, reg));
        self.held.insert(reg);
        self.stored.set(reg, is_stored);
        self.holders.as_flattened_mut()[reg.index()] = value;
        self.tracked[value.index()].regs |= reg.bit();
    }

    /// Forgets what a register holds.
    #[inline]
    pub(super) fn take(&mut self, reg: AllocReg) {
        self.held.remove(reg);
        self.tracked[self.holder(reg).index()].regs &= !reg.bit();
    }

    /// Forgets every copy of a value.
    #[inline]
    pub(super) fn release(&mut self, value: VReg) {
        let tracked = &mut self.tracked[value.index()];
        self.held[tracked.class] &= !std::mem::take(&mut tracked.regs);
    }

    pub(super) fn release_all(&mut self) {
        let held = std::mem::take(&mut self.held);
        held.for_each(|reg| self.tracked[self.holder(reg).index()].regs = 0);
    }

    /// Brings a live value into a free register: from another register, from its slot, or made anew.
    pub(super) fn fill(&mut self, value: VReg, reg: AllocReg) {
        let tracked = &self.tracked[value.index()];
        let is_stored = tracked.regs == 0 || self.is_stored(tracked);
        if tracked.regs != 0 {
            self.has_copies = true;
            let from = AllocReg::first(tracked.class, tracked.regs);
            self.output.steps.push((self.inst, Step::Move(from, reg)));
        } else {
            self.output.fetch(self.inst, value, tracked.is_constant, reg);
            self.is_live(value);
        }
        self.written.insert(reg);
        self.put(value, reg, is_stored);
    }

    /// Makes sure that the slot of a value in a register is current.
    pub(super) fn store(&mut self, reg: AllocReg) {
        let value = self.holder(reg);
        if !self.stored.contains(reg) {
            self.stored[reg.class()] |= self.tracked[value.index()].regs;
            self.output.need_store(value, self.frequency);
            self.output.steps.push((self.inst, Step::Store(reg, value)));
        }
    }

    /// Copies the value in a register to another if that pays, or else to memory.
    #[inline(never)]
    pub(super) fn move_or_spill(&mut self, reg: AllocReg) {
        let value = self.holder(reg);
        match self.move_target(value) {
            Some(move_target) => self.fill(value, move_target),
            None => self.store(reg),
        }
    }

    /// Empties a register and keeps its value.
    #[inline]
    fn evict(&mut self, reg: AllocReg) {
        let tracked = &self.tracked[self.holder(reg).index()];
        if !tracked.has_copies() && !tracked.is_constant {
            self.move_or_spill(reg);
        }
        self.take(reg);
    }

    /// Leaves each value in one register: the last, which is the likeliest to be callee-saved.
    pub(super) fn drop_copies(&mut self) {
        self.held.for_each(|reg| {
            if self.tracked[self.holder(reg).index()].has_copies() {
                self.take(reg);
            }
        });
    }

    /// Evicts the values in these registers.
    pub(super) fn evict_all(&mut self, regs: RegSet) {
        regs.intersection(self.held).for_each(|reg| self.evict(reg));
    }

    /// Evicts whatever overlaps a register, which the caller has locked.
    #[inline]
    pub(super) fn vacate(&mut self, reg: AllocReg) {
        if self.regs.is_aliased(reg.class()) {
            self.evict_all(*self.regs.overlaps(reg));
        } else if self.held.contains(reg) {
            self.evict(reg);
        }
    }

    /// Starts a block with what its only predecessor left, less the values that are dead here.
    #[inline]
    pub(super) fn inherit(&mut self, source: Block) {
        if source + 1 == self.block {
            let (now, ranges) = (self.now(), self.ranges);
            let (tracked, holders) = (&mut *self.tracked, self.holders.as_flattened());
            return self.held.for_each(|reg| {
                let tracked = &mut tracked[holders[reg.index()].index()];
                if !tracked.is_live(now, ranges) {
                    tracked.regs = 0;
                    self.held.remove(reg);
                }
            });
        }
        self.release_all();
        for index in 0..self.output.snapshots.width() {
            self.restore(source, index, ChunkMask::MAX, ChunkMask::MAX);
        }
    }

    /// Fills the empty registers of a chunk with the live values that `source` left in some of
    /// them.
    #[inline(always)]
    pub(super) fn restore(
        &mut self,
        source: Block,
        index: usize,
        regs: ChunkMask,
        stored: ChunkMask,
    ) {
        let chunk = self.output.snapshots.exit_chunk(source, index);
        if chunk.held & regs == 0 {
            return;
        }
        let (now, ranges) = (self.now(), self.ranges);
        let (class, rank, mut live) = (chunk.first.class(), chunk.first.rank(), 0);
        for at in set_bits((chunk.held & regs).into()) {
            let (tracked, bit) =
                (&mut self.tracked[chunk.values[at % CHUNK_REGS].index()], chunk.first.bit() << at);
            tracked.regs = select_unpredictable(tracked.is_live(now, ranges), bit, 0);
            live |= tracked.regs;
        }
        self.holders[chunk.first.index() / CHUNK_REGS] = chunk.values;
        self.held[class] |= live;
        self.stored[class] = self.stored[class] & !live | Mask::from(chunk.stored & stored) << rank;
    }
}
