//! Which value is in which bin, and the few ways in which that changes.

use super::Scan;
use crate::bins::{Bin, BinSet, Mask};
use crate::second_chance::analysis::Position;
use crate::second_chance::analysis::values::Value;
use crate::second_chance::draft::{Resident, Step};
use crate::table::grow;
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
    /// While it is in a bin: dropping it loses nothing.
    pub(super) is_stored: bool,
    /// For a leader: where its bundle belongs in this part of the function.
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
            is_stored: value.is_constant,
            home: value.home,
            is_carefree: value.is_carefree,
            recent: None,
        }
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
        self.tracked[value.index()].until > self.now() || self.find_range(value)
    }

    /// Moves on to the value's range around this moment, if there is one.
    #[inline]
    fn find_range(&mut self, value: VReg) -> bool {
        let (now, ranges) = (self.now(), self.facts.lifetimes.ranges.as_slice());
        let tracked = &mut self.tracked[value.index()];
        while ranges[tracked.range_row as usize].end <= now {
            tracked.range_row += 1;
        }
        let range = ranges[tracked.range_row as usize];
        if range.start <= now {
            tracked.until = range.end;
        }
        range.start <= now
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

    /// Notes that a free bin now holds the value.
    #[inline]
    pub(super) fn put(&mut self, value: VReg, bin: Bin) {
        debug_assert!(!self.bins.clashes(&self.held, bin));
        self.held.insert(bin);
        self.holders[bin.index()] = value;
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
        let tracked = &mut self.tracked[value.index()];
        if tracked.bins != 0 {
            self.has_copies = true;
            let from = Bin::first(tracked.class, tracked.bins);
            self.draft.steps.push((self.inst, Step::Move(from, bin)));
        } else {
            tracked.is_stored = true;
            self.draft.fetch(self.inst, value, tracked.is_constant, bin);
            self.is_live(value);
        }
        self.written.insert(bin);
        self.put(value, bin);
    }

    /// Makes sure that the slot of a value in a bin is current.
    pub(super) fn store(&mut self, bin: Bin) {
        let value = self.holder(bin);
        if !std::mem::replace(&mut self.tracked[value.index()].is_stored, true) {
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

    /// Leaves each value in one bin: the last, since homes are mostly late in their class.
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

    /// Appends the contents of the bins to the draft, and returns their rows.
    pub(super) fn record_residents(&mut self) -> (u32, u32) {
        let (residents, tracked, holders) =
            (&mut self.draft.residents, &*self.tracked, &*self.holders);
        let start = self.draft.resident_count;
        let blank = Resident { value: VReg::NONE, bin: Bin::default(), is_stored: false };
        grow(residents, start + 256, blank);
        let (rows, mut count) = (&mut residents[start..start + 256], 0);
        self.held.for_each(|bin| {
            let value = holders[bin.index()];
            rows[count % 256] =
                Resident { value, bin, is_stored: tracked[value.index()].is_stored };
            count += 1;
        });
        self.draft.resident_count += count;
        (start as u32, (start + count) as u32)
    }

    /// Starts a block with what its only predecessor left, less the values that are dead here.
    pub(super) fn inherit(&mut self, source: Block) {
        if source + 1 == self.block {
            return self.held.for_each(|bin| {
                if !self.is_live(self.holder(bin)) {
                    self.take(bin);
                }
            });
        }
        self.release_all();
        let (start, end) = self.draft.exits[source as usize];
        for row in start as usize..end as usize {
            let Resident { value, bin, is_stored } = self.draft.residents[row];
            if self.is_live(value) {
                self.put(value, bin);
                self.tracked[value.index()].is_stored = is_stored;
            }
        }
    }
}
