//! Hands out spill slots, in constant time each but for a search among the loops.
//!
//! Definitions are met in descending order, so the slot that was leased longest ago is the one that
//! stays free longest. A lease runs from the definition to the last need, or to the end of any
//! cycle around that need which starts after the definition.

use std::collections::VecDeque;

use crate::bins::PerClass;
use crate::{Class, Inst};

#[derive(Debug, Default)]
pub(super) struct Slots {
    /// The size of the area.
    pub(super) bytes: u32,
    /// Each slot and the start of its earliest lease, oldest first.
    leases: PerClass<VecDeque<(u32, Inst)>>,
    /// Disjoint stretches of instructions that a jump backward can repeat, in descending order.
    cycles: Vec<(Inst, Inst)>,
    reuses: bool,
}

impl Slots {
    pub(super) fn reset(&mut self, reuses: bool) {
        (self.bytes, self.reuses) = (0, reuses);
        self.leases.0.iter_mut().for_each(VecDeque::clear);
        self.cycles.clear();
    }

    /// Notes a cycle once the walk has passed its start. `end` lies just beyond it.
    pub(super) fn add_cycle(&mut self, start: Inst, mut end: Inst) {
        while let Some((_, inner_end)) = self.cycles.pop_if(|inner| inner.0 < end) {
            end = end.max(inner_end);
        }
        self.cycles.push((start, end));
    }

    /// A slot for a value that is defined at `start` and last needed at `last`.
    #[inline]
    pub(super) fn lease(&mut self, class: Class, bytes: u32, start: Inst, mut last: Inst) -> u32 {
        if self.cycles.last().is_some_and(|nearest| nearest.0 <= last) {
            let around = self.cycles.partition_point(|cycle| cycle.0 > last);
            last = last.max(self.cycles[around].1 - 1);
        }
        let leases = &mut self.leases[class];
        let slot = match leases.front() {
            Some(&(slot, taken)) if last < taken && self.reuses => {
                leases.pop_front();
                slot
            }
            _ => {
                self.bytes = self.bytes.next_multiple_of(bytes) + bytes;
                self.bytes - bytes
            }
        };
        leases.push_back((slot, start));
        slot
    }
}
