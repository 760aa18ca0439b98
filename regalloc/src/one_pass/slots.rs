//! Hands out spill slots, in constant time each but for a search among the loops.
//!
//! Definitions are met in descending order, so the slot that was handed out longest ago is the one
//! that stays free longest. A value holds its slot from the definition to the last need, or to the
//! end of any cycle around that need which starts after the definition. An argument has a hint for
//! its parameter's slot, which spares a copy, and others leave that slot alone until the hint is
//! decided.

use std::collections::VecDeque;

use crate::cycles::Cycles;
use crate::function::Inst;
use crate::operand::VReg;
use crate::reg_set::PerClass;
use crate::registers::Class;
use crate::table::{NONE, refill};

#[derive(Clone, Copy, Debug)]
struct Slot {
    offset: u32,
    /// Where the earliest value that holds it is defined.
    taken: Inst,
    hints: u32,
}

#[derive(Debug, Default)]
pub(super) struct Slots {
    /// The size of the area.
    pub(super) bytes: u32,
    slots: Vec<Slot>,
    /// By value, the number of the slot that it hints for and then of the one that it has.
    chosen: Vec<u32>,
    /// Slots with their `taken`, oldest first. An entry is void once the slot has been handed out
    /// again.
    queues: PerClass<VecDeque<(u32, Inst)>>,
    /// Those whose start the walk has passed.
    pub(super) cycles: Cycles,
    reuses: bool,
}

impl Slots {
    pub(super) fn reset(&mut self, values: usize, reuses: bool) {
        (self.bytes, self.reuses) = (0, reuses);
        self.slots.clear();
        refill(&mut self.chosen, values, NONE);
        self.queues.0.iter_mut().for_each(VecDeque::clear);
        self.cycles.clear();
    }

    /// Asks for the slot of `param` on behalf of a value that is yet to get one.
    #[inline]
    pub(super) fn hint(&mut self, value: VReg, param: VReg) {
        let number = self.chosen[param.index()];
        if self.chosen[value.index()] == NONE && number != NONE {
            self.chosen[value.index()] = number;
            self.slots[number as usize].hints += 1;
        }
    }

    /// The offset of a slot for a value that is defined at `start` and last needed at `last`.
    #[inline]
    pub(super) fn allocate(
        &mut self,
        value: VReg,
        (class, bytes): (Class, u32),
        start: Inst,
        last: Inst,
    ) -> u32 {
        let last = self.cycles.last_around(last).unwrap_or(last);
        let used = self
            .reuses
            .then(|| self.take_hinted(value, class, last).or_else(|| self.oldest(class, last)));
        let number = used.flatten().unwrap_or_else(|| self.add(bytes));
        self.chosen[value.index()] = number;
        self.queues[class].push_back((number, start));
        let slot = &mut self.slots[number as usize];
        slot.taken = start;
        slot.offset
    }

    /// The slot that a value has a hint for, if it is free up to `last`.
    #[inline]
    fn take_hinted(&mut self, value: VReg, class: Class, last: Inst) -> Option<u32> {
        let number = self.chosen[value.index()];
        let slot = self.slots.get_mut(number as usize)?;
        slot.hints -= 1;
        if last < slot.taken {
            return Some(number);
        }
        if slot.hints == 0 {
            self.queues[class].push_back((number, slot.taken));
        }
        None
    }

    /// The slot that has been free longest, if it is free up to `last`.
    #[inline]
    fn oldest(&mut self, class: Class, last: Inst) -> Option<u32> {
        loop {
            let (number, taken) = self.queues[class].pop_front_if(|entry| last < entry.1)?;
            let slot = self.slots[number as usize];
            if slot.taken == taken && slot.hints == 0 {
                return Some(number);
            }
        }
    }

    #[inline]
    fn add(&mut self, bytes: u32) -> u32 {
        let offset = self.bytes.next_multiple_of(bytes);
        self.bytes = offset + bytes;
        self.slots.push(Slot { offset, taken: 0, hints: 0 });
        self.slots.len() as u32 - 1
    }
}
