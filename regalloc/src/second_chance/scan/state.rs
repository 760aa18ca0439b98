//! Which value is in which bin, and the few ways in which that changes.

use super::Scan;
use crate::bins::{Bin, BinSet, Mask, set_bits};
use crate::second_chance::analysis::Position;
use crate::second_chance::analysis::lifetimes::Range;
use crate::second_chance::analysis::values::Value;
use crate::second_chance::draft::Step;
use crate::second_chance::snapshot::{PAGE_BINS, PageMask};
use crate::{Block, Class, VReg};

/// What the scan knows of a value on the path in hand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tracked {
    /// The bins that hold it.
    pub(super) bins: Mask,
    /// The end of the last range that it was seen to be in.
    pub(super) until: Position,
    /// A use that is not after its next one.
    pub(super) next_use: u32,
    pub(super) leader: VReg,
    /// The row of its first range that is not known to lie behind.
    range_row: u32,
    /// The end of the last loop whose header keeps it in a bin for the loop's own sake.
    pub(super) looped_until: Position,
    pub(super) class: Class,
    pub(super) is_constant: bool,
    pub(super) is_carefree: bool,
    /// For a leader: its home, the bin that its bundle has at the header of a loop around.
    pub(super) home: Option<Bin>,
    /// For a leader: the bin that its bundle was given last.
    pub(super) recent: Option<Bin>,
}

impl Tracked {
    #[inline]
    pub(super) fn new(value: &Value) -> Self {
        Self {
            bins: 0,
            until: value.range.end,
            next_use: value.first_use,
            leader: value.leader,
            range_row: value.rows.0,
            looped_until: 0,
            class: value.class,
            is_constant: value.is_constant,
            home: None,
            is_carefree: value.is_carefree,
            recent: None,
        }
    }

    /// Also moves on to its range around `now`, which never goes back.
    #[inline(always)]
    pub(super) fn is_live(&mut self, now: Position, ranges: &[Range]) -> bool {
        if self.until > now {
            return true;
        }
        while ranges[self.range_row as usize].end <= now {
            self.range_row += 1;
        }
        let range = ranges[self.range_row as usize];
        if range.start <= now {
            self.until = range.end;
        }
        range.start <= now
    }

    #[inline]
    pub(super) fn has_copies(&self) -> bool {
        self.bins & self.bins.wrapping_sub(1) != 0
    }
}

impl Scan<'_> {
    /// Whether the value is live at the early moment of the instruction in hand.
    #[inline]
    pub(super) fn is_live(&mut self, value: VReg) -> bool {
        let now = self.now();
        self.tracked[value.index()].is_live(now, &self.facts.lifetimes.ranges)
    }

    /// Whether a value in a bin is still needed after the instruction in hand.
    #[inline]
    pub(super) fn lives_on(&self, value: VReg) -> bool {
        self.tracked[value.index()].until > self.horizon
    }

    #[inline]
    pub(super) fn home(&self, value: VReg) -> Option<Bin> {
        self.tracked[self.tracked[value.index()].leader.index()].home
    }

    /// The bins of a class that overlap no value.
    #[inline]
    pub(super) fn free(&self, class: Class) -> Mask {
        self.outside(&self.held, class)
    }

    /// The bins of a class that overlap no bin of `set`.
    #[inline]
    pub(super) fn outside(&self, set: &BinSet, class: Class) -> Mask {
        self.bins.all[class] & !self.bins.blocked(set, class)
    }

    /// Whether dropping a value that is in a bin loses nothing.
    #[inline]
    pub(super) fn is_stored(&self, tracked: &Tracked) -> bool {
        self.stored[tracked.class] & tracked.bins != 0
    }

    /// Notes that a free bin now holds the value.
    #[inline]
    pub(super) fn put(&mut self, value: VReg, bin: Bin, is_stored: bool) {
        debug_assert!(!self.bins.clashes(&self.held, bin));
        self.held.insert(bin);
        self.stored.set(bin, is_stored);
        self.holders.as_flattened_mut()[bin.index()] = value;
        self.tracked[value.index()].bins |= bin.bit();
    }

    /// Forgets what a bin holds.
    #[inline]
    pub(super) fn take(&mut self, bin: Bin) {
        self.held.remove(bin);
        self.tracked[self.holder(bin).index()].bins &= !bin.bit();
    }

    /// Forgets every copy of a value.
    #[inline]
    pub(super) fn release(&mut self, value: VReg) {
        let tracked = &mut self.tracked[value.index()];
        self.held[tracked.class] &= !std::mem::take(&mut tracked.bins);
    }

    pub(super) fn release_all(&mut self) {
        let held = std::mem::take(&mut self.held);
        held.for_each(|bin| self.tracked[self.holder(bin).index()].bins = 0);
    }

    /// Brings a live value into a free bin: from another bin, from its slot, or made anew.
    pub(super) fn fill(&mut self, value: VReg, bin: Bin) {
        let tracked = &self.tracked[value.index()];
        let is_stored = tracked.bins == 0 || self.is_stored(tracked);
        if tracked.bins != 0 {
            self.has_copies = true;
            let from = Bin::first(tracked.class, tracked.bins);
            self.draft.steps.push((self.inst, Step::Move(from, bin)));
        } else {
            self.draft.fetch(self.inst, value, tracked.is_constant, bin);
            self.is_live(value);
        }
        self.written.insert(bin);
        self.put(value, bin, is_stored);
    }

    /// Makes sure that the slot of a value in a bin is current.
    pub(super) fn store(&mut self, bin: Bin) {
        let value = self.holder(bin);
        if !self.stored.contains(bin) {
            self.stored[bin.class()] |= self.tracked[value.index()].bins;
            self.draft.need_store(value, self.frequency);
            self.draft.steps.push((self.inst, Step::Store(bin, value)));
        }
    }

    /// Copies the value in a bin to another if that pays, or else to memory.
    #[inline(never)]
    pub(super) fn rescue(&mut self, bin: Bin) {
        let value = self.holder(bin);
        match self.refuge(value) {
            Some(refuge) => self.fill(value, refuge),
            None => self.store(bin),
        }
    }

    /// Empties a bin and keeps its value.
    #[inline]
    fn displace(&mut self, bin: Bin) {
        let tracked = &self.tracked[self.holder(bin).index()];
        if !tracked.has_copies() && !tracked.is_constant {
            self.rescue(bin);
        }
        self.take(bin);
    }

    /// Leaves each value in one bin: the last, which is the likeliest to be callee-saved.
    pub(super) fn drop_copies(&mut self) {
        self.held.for_each(|bin| {
            if self.tracked[self.holder(bin).index()].has_copies() {
                self.take(bin);
            }
        });
    }

    /// Displaces the values in these bins.
    pub(super) fn displace_all(&mut self, bins: BinSet) {
        bins.intersection(self.held).for_each(|bin| self.displace(bin));
    }

    /// Displaces whatever overlaps a bin, which the caller has locked.
    #[inline]
    pub(super) fn vacate(&mut self, bin: Bin) {
        if self.bins.is_aliased(bin.class()) {
            self.displace_all(*self.bins.overlaps(bin));
        } else if self.held.contains(bin) {
            self.displace(bin);
        }
    }

    #[inline]
    pub(super) fn take_snapshot(&mut self) -> u32 {
        self.draft.snapshots.take(self.holders, &self.held, &self.stored)
    }

    /// Starts a block with what its only predecessor left, less the values that are dead here.
    #[inline]
    pub(super) fn inherit(&mut self, source: Block) {
        if source + 1 == self.block {
            let (now, ranges) = (self.now(), self.facts.lifetimes.ranges.as_slice());
            let (tracked, holders) = (&mut *self.tracked, self.holders.as_flattened());
            return self.held.for_each(|bin| {
                let tracked = &mut tracked[holders[bin.index()].index()];
                if !tracked.is_live(now, ranges) {
                    tracked.bins = 0;
                    self.held.remove(bin);
                }
            });
        }
        self.release_all();
        for index in 0..self.draft.snapshots.exit(source).len() {
            self.restore(source, index, PageMask::MAX, PageMask::MAX);
        }
    }

    /// Fills the empty bins of a page with the live values that `source` left in some of them.
    #[inline]
    pub(super) fn restore(
        &mut self,
        source: Block,
        index: usize,
        bins: PageMask,
        stored: PageMask,
    ) {
        let (now, ranges) = (self.now(), self.facts.lifetimes.ranges.as_slice());
        let page = &self.draft.snapshots.exit(source)[index];
        let (class, rank, mut live) = (page.first.class(), page.first.rank(), 0);
        for at in set_bits((page.held & bins).into()) {
            let (tracked, bit) =
                (&mut self.tracked[page.values[at % PAGE_BINS].index()], page.first.bit() << at);
            tracked.bins = if tracked.is_live(now, ranges) { bit } else { 0 };
            live |= tracked.bins;
        }
        self.holders[page.first.index() / PAGE_BINS] = page.values;
        self.held[class] |= live;
        self.stored[class] = self.stored[class] & !live | Mask::from(page.stored & stored) << rank;
    }
}
