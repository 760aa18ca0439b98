//! Lays out the spill area.
//!
//! A bundle has one slot for its whole life. Slots of one size are reused, by a linear scan over
//! whole lifetimes, so two slots are either the same or disjoint.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::VReg;
use crate::bins::Bins;
use crate::second_chance::analysis::{Facts, Position};
use crate::table::{NONE, grow};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Tenant {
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
    tenants: Vec<Tenant>,
    /// The slots of the size in hand, by when they fall free.
    leases: BinaryHeap<Reverse<(Position, u32)>>,
}

impl Slots {
    #[inline]
    pub(super) fn of(&self, value: VReg, facts: &Facts) -> u32 {
        self.offsets[facts.values[value].leader.index()]
    }

    pub(super) fn assign(&mut self, spilled: &[VReg], bins: &Bins, facts: &Facts, reuse: bool) {
        self.bytes = 0;
        if spilled.is_empty() {
            return;
        }
        self.list_tenants(spilled, bins, facts);
        for tenants in self.tenants.chunk_by(|a, b| a.bytes == b.bytes) {
            self.leases.clear();
            for tenant in tenants {
                let offset = match self.leases.peek() {
                    Some(&Reverse((end, offset))) if end <= tenant.start => {
                        self.leases.pop();
                        offset
                    }
                    _ => {
                        self.bytes += tenant.bytes.0;
                        self.bytes - tenant.bytes.0
                    }
                };
                self.offsets[tenant.leader.index()] = offset;
                if reuse {
                    self.leases.push(Reverse((tenant.end, offset)));
                }
            }
        }
    }

    fn list_tenants(&mut self, spilled: &[VReg], bins: &Bins, facts: &Facts) {
        grow(&mut self.offsets, facts.values.list.len(), NONE);
        spilled.iter().for_each(|&value| self.offsets[facts.values[value].leader.index()] = NONE);
        self.tenants.clear();
        for &value in spilled {
            let leader = facts.values[value].leader;
            if std::mem::replace(&mut self.offsets[leader.index()], 0) == NONE {
                let ranges = facts.bundles.ranges(&facts.values[leader], &facts.lifetimes);
                let (start, end) = (ranges[0].start, ranges[ranges.len() - 1].end);
                let bytes = Reverse(bins.slot_bytes[facts.values[value].class]);
                self.tenants.push(Tenant { bytes, start, end, leader });
            }
        }
        self.tenants.sort_unstable();
    }
}
