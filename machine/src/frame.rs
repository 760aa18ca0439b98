//! The layout of a stack frame, from high addresses to low:
//!
//! ```text
//! incoming arguments
//! room for the longer arguments of tail calls, or for variadic ones that came in registers
//! return address, where a call pushes it
//! saved registers, with any frame record among them
//! the stack protector's canary
//! stack slots
//! spill slots
//! saved vector registers                       <- frame pointer + outgoing bytes
//! what `stack_alloc` takes
//! outgoing arguments                           <- stack pointer
//! ```
//!
//! The stack pointer stands still unless the function allocates stack dynamically. Only then is
//! the frame addressed from the frame pointer, which keeps the stack pointer's first value. But in
//! a function with a *frame record*, the caller's frame pointer beside the return address, it points
//! there instead, as the platform's stack walkers expect.
//!
//! A system that unwinds by prologues has no frame records. A function that asks for one keeps the
//! stack pointer's first value in its frame pointer, for the unwinder to go by.
//!
//! A small frame with no outgoing arguments may have its saved registers at the bottom instead: see
//! [`Encoding::MAX_ONE_STEP_FRAME`].

use farrier_ir::{Attribute, Function};
use farrier_regalloc::{Allocation, Reg};
use smallvec::SmallVec;

use crate::abi::{CallingConvention, home_bytes};
use crate::backend::Error;
use crate::isa::{Encoding, VECTOR};
use crate::system::System;

/// The largest frame. It leaves every offset room in an `i32`.
pub(crate) const MAX_FRAME_BYTES: u32 = 1 << 30;

const VECTOR_BYTES: u32 = 16;

/// A part of the frame whose place is known only after register allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// This function's stack arguments, and those of its tail calls.
    Incoming,
    /// Stack slots.
    Slots,
    /// The allocator's spill slots.
    Spills,
    /// The stack arguments of calls.
    Outgoing,
    /// Where the frame pointer points in a function with a frame record.
    Record,
}

/// What lowering found that the frame must hold.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameNeeds {
    pub(crate) incoming_bytes: u32,
    /// What that room must grow to.
    pub(crate) argument_bytes: u32,
    pub(crate) slot_bytes: u64,
    pub(crate) outgoing_bytes: u32,
    pub(crate) makes_calls: bool,
    /// The stack pointer moves, so the frame is addressed from the frame pointer.
    pub(crate) has_frame_pointer: bool,
    pub(crate) has_frame_record: bool,
    pub(crate) has_canary: bool,
    /// The body reads the link register, after the canary has passed through it.
    pub(crate) reloads_link: bool,
}

impl FrameNeeds {
    /// Adds what the function's attributes and the system ask for, once lowering has found the rest.
    #[inline]
    pub(crate) fn add_canary_and_record(&mut self, function: &Function, system: System) {
        let has_memory = self.slot_bytes > 0 || self.has_frame_pointer;
        self.has_canary = function.needs(Attribute::StackProtector)
            || (function.needs(Attribute::SlotProtector) && has_memory);
        self.reloads_link &= self.has_canary;
        self.has_frame_record |= function.needs(Attribute::FramePointer)
            || self.reloads_link
            || (system.chains_frames() && (self.makes_calls || self.has_canary))
            // The check of a canary may push a register.
            || (system.unwinds_by_prologues() && self.has_canary);
    }

    pub(crate) fn reserves_frame_pointer(&self) -> bool {
        self.has_frame_pointer || self.has_frame_record
    }
}

/// One function's frame. A *depth* is a distance below the stack pointer before the call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The registers to save, in the convention's order, then the link register; but see
    /// [`Encoding::place_frame_record`].
    pub saved: SmallVec<[Reg; 32]>,
    /// The depth of the stack pointer before the prologue.
    pub entry_depth: u32,
    /// The room for the saved registers.
    pub save_bytes: u32,
    /// All that lies below the saved registers.
    pub local_bytes: u32,
    /// The room for outgoing arguments: a multiple of 16.
    pub outgoing_bytes: u32,
    /// Whether the function calls others, tail calls aside.
    pub makes_calls: bool,
    /// With a frame record: how far above the lowest saved register the frame pointer must point.
    pub record: Option<u32>,
    /// Where the canary is, among the slots.
    pub(crate) canary: Option<i32>,
    pub(crate) reloads_link: bool,
    pub(crate) has_frame_pointer: bool,
    /// How far the base is above the stack pointer after the prologue.
    pub(crate) base_height: u32,
    /// How much the room for incoming arguments grows on entry.
    pub(crate) growth: u32,
    /// The preserved vector registers to save. They stand above the outgoing arguments.
    vectors: Vec<Reg>,
    record_offset: u32,
    spills_offset: u32,
    slots_offset: u32,
    stack_pointer: Reg,
    pub(crate) base: Reg,
}

impl Frame {
    /// How far the stack pointer may go down with no access, where calls push nothing. A caller's
    /// frame, its callee's growth, and that one's saves and frame then stay within a page, and cannot
    /// jump a guard. A larger step touches the stack all the way down.
    pub const MAX_UNTOUCHED: u32 = 1024;

    pub(crate) fn new<I: Encoding>(
        isa: &I,
        rules: &CallingConvention,
        return_address_bytes: u32,
        needs: &FrameNeeds,
        allocation: &Allocation,
    ) -> Result<Self, Error> {
        let has_canary = needs.has_canary;
        let is_anchored = needs.has_frame_record && isa.system().unwinds_by_prologues();
        let has_frame_pointer = needs.has_frame_pointer || is_anchored;
        let has_frame_record = needs.has_frame_record && !is_anchored;
        let makes_calls = needs.makes_calls || has_canary;
        let is_written = |reg| isa.registers(false).units(reg).overlaps(allocation.written());
        let kept = rules.preserved.iter().copied();
        let mut saved: SmallVec<[Reg; 32]> = kept
            .filter(|&reg| match reg == I::FRAME_POINTER {
                true => !has_frame_record && (has_frame_pointer || is_written(reg)),
                false => is_written(reg),
            })
            .collect();
        let pushed = saved.iter().rposition(|reg| reg.class() != VECTOR).map_or(0, |last| last + 1);
        let vectors = saved[pushed..].to_vec();
        saved.truncate(pushed);
        saved.extend(has_frame_record.then_some(I::FRAME_POINTER));
        saved.extend(I::LINK.filter(|&link| makes_calls || has_frame_record || is_written(link)));
        let record = has_frame_record.then(|| isa.place_frame_record(&mut saved));

        let word = u64::from(isa.pointer().bytes());
        let canary = has_canary.then(|| needs.slot_bytes.next_multiple_of(word));
        let slot_bytes = canary.map_or(needs.slot_bytes, |canary| canary + word);
        let for_failure = if has_canary { home_bytes(isa) } else { 0 };
        let outgoing_bytes = needs.outgoing_bytes.max(for_failure).next_multiple_of(16);
        let spills_offset = outgoing_bytes + VECTOR_BYTES * vectors.len() as u32;
        let spills_end = u64::from(spills_offset) + u64::from(allocation.spill_bytes());
        let slots_offset = match slot_bytes {
            0 => spills_end,
            _ => spills_end.next_multiple_of(I::STACK_ALIGN.into()),
        };
        let contents = u32::try_from(slots_offset + slot_bytes)
            .ok()
            .filter(|&bytes| bytes <= MAX_FRAME_BYTES)
            .ok_or(Error::TooLarge { what: "the stack frame", limit: MAX_FRAME_BYTES })?;

        let growth = needs.argument_bytes.saturating_sub(needs.incoming_bytes);
        let entry_depth = growth + return_address_bytes;
        let save_bytes = isa.save_area_bytes(&saved);
        let above = entry_depth + save_bytes;
        let needs_alignment = contents > 0 || makes_calls || has_frame_pointer;
        let align = if needs_alignment { I::STACK_ALIGN } else { 1 };
        let local_bytes = (above + contents).next_multiple_of(align) - above;
        let is_one_step = save_bytes + local_bytes <= I::MAX_ONE_STEP_FRAME
            && (save_bytes > 0 && outgoing_bytes == 0 && !has_frame_pointer && !has_canary);
        let (below, among_saves) = if is_one_step { (save_bytes, local_bytes) } else { (0, 0) };
        Ok(Self {
            saved,
            entry_depth,
            save_bytes: save_bytes + among_saves,
            local_bytes: local_bytes - among_saves,
            outgoing_bytes,
            makes_calls,
            record,
            canary: canary.map(|offset| offset as i32),
            reloads_link: needs.reloads_link,
            has_frame_pointer,
            base_height: record.filter(|_| has_frame_pointer).map_or(0, |it| local_bytes + it),
            growth,
            vectors,
            record_offset: record.map_or(0, |height| local_bytes - among_saves + height),
            spills_offset: below + spills_offset,
            slots_offset: below + slots_offset as u32,
            stack_pointer: I::STACK_POINTER,
            base: if needs.has_frame_pointer { I::FRAME_POINTER } else { I::STACK_POINTER },
        })
    }

    /// The depth of the stack pointer after the prologue.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.entry_depth + self.save_bytes + self.local_bytes
    }

    /// The saved vector registers, each with its height above the stack pointer after the prologue.
    #[inline]
    pub(crate) fn vectors(&self) -> impl Iterator<Item = (Reg, u32)> {
        self.vectors.iter().copied().zip((self.outgoing_bytes..).step_by(VECTOR_BYTES as usize))
    }

    /// The base register and offset of what is at such a height.
    pub(crate) fn locate_height(&self, height: u32) -> (Reg, i32) {
        (self.base, height as i32 - self.base_height as i32)
    }

    /// The base register and offset of a place in an area.
    #[inline]
    pub fn locate(&self, area: Area, offset: i32) -> (Reg, i32) {
        let start = match area {
            Area::Incoming => self.depth(),
            Area::Slots => self.slots_offset,
            Area::Spills => self.spills_offset,
            Area::Record => self.record_offset,
            Area::Outgoing => return (self.stack_pointer, offset),
        };
        (self.base, offset.wrapping_add(start as i32 - self.base_height as i32))
    }
}
