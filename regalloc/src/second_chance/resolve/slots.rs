//! Lays out the spill area.
//!
//! A bundle has one slot for its whole life. Slots of one size are reused, by a linear scan over
//! whole lifetimes, so two slots are either the same or disjoint.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::operand::VReg;
use crate::reg_tables::RegTables;
use crate::second_chance::analysis::{Facts, Position};
use crate::table::{NONE, grow};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    /// The largest come first, so that none needs padding.
    bytes: Reverse<u32>,
    start: Position,
    end: Position,
    leader: VReg,
}

#[derive(Debug, Default)]
pub(super) struct Slots {
    /// The size of the area.
    pub(super) bytes: u32,
    /// By leader.
    offsets: Vec<u32>,
    intervals: Vec<Interval>,
    /// The slots of the size in hand, by when they fall free.
    active: BinaryHeap<Reverse<(Position, u32)>>,
}

impl Slots {
    #[inline]
    pub(super) fn of(&self, value: VReg, facts: &Facts) -> u32 {
        self.offsets[facts.bundles.leader(value).index()]
    }

    pub(super) fn assign(
        &mut self,
        spilled: &[VReg],
        regs: &RegTables,
        facts: &Facts,
        reuse: bool,
    ) {
        self.bytes = 0;
        if spilled.is_empty() {
            return;
        }
        self.list_intervals(spilled, regs, facts);
        for intervals in self.intervals.chunk_by(|a, b| a.bytes == b.bytes) {
            self.active.clear();
            for interval in intervals {
                let offset = match self.active.peek() {
                    Some(&Reverse((end, offset))) if end <= interval.start => {
                        self.active.pop();
                        offset
                    }
                    _ => {
                        self.bytes += interval.bytes.0;
                        self.bytes - interval.bytes.0
                    }
                };
                self.offsets[interval.leader.index()] = offset;
                if reuse {
                    self.active.push(Reverse((interval.end, offset)));
                }
            }
        }
    }

    fn list_intervals(&mut self, spilled: &[VReg], regs: &RegTables, facts: &Facts) {
        grow(&mut self.offsets, facts.values.list.len(), NONE);
        spilled.iter().for_each(|&value| self.offsets[facts.bundles.leader(value).index()] = NONE);
        self.intervals.clear();
        for &value in spilled {
            let leader = facts.bundles.leader(value);
            if std::mem::replace(&mut self.offsets[leader.index()], 0) == NONE {
                let ranges = facts.bundles.ranges(leader, &facts.values, &facts.lifetimes);
                let (start, end) = (ranges[0].start, ranges[ranges.len() - 1].end);
                let bytes = Reverse(regs.slot_bytes[facts.values[value].class]);
                self.intervals.push(Interval { bytes, start, end, leader });
            }
        }
        self.intervals.sort_unstable();
    }
}
