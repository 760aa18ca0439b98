//! Entering and leaving a frame, and the rules by which an unwinder crosses it.
//!
//! The rules hold at every instruction, since a signal may come at any. So each instruction that
//! moves the stack pointer is followed by a note.

use farrier_regalloc::Reg;

use super::Emitter;
use crate::abi::ReturnInfo;
use crate::code::{RelocTarget, Unwind};
use crate::frame::{Area, Frame};
use crate::isa::{Encoding, Isa};
use crate::vcode::Callee;

impl<I: Isa> Emitter<'_, I> {
    /// Tells unwinders that the last instruction added this much to the stack pointer.
    #[inline]
    pub fn note_stack_moved(&mut self, bytes: i32) {
        if let Some(offset) = self.frame_offset {
            self.go_by_stack_pointer(offset - bytes);
        }
    }

    /// Tells unwinders to go by a register that points this far below the stack pointer, which is
    /// about to descend in steps. [`Self::note_stack_moved`] then states the whole way.
    pub fn note_probe_limit(&mut self, goal: Reg, bytes: u32) {
        if let Some(offset) = self.frame_offset {
            let (register, offset) = (self.isa.dwarf_number(goal), offset + bytes as i32);
            self.unwind(Unwind::Frame { register, offset });
        }
    }

    /// Tells unwinders that a register has been saved this far above the stack pointer.
    #[inline]
    pub fn note_saved(&mut self, reg: Reg, height: u32) {
        self.note_column(self.isa.dwarf_number(reg), height);
    }

    /// The same for the return address, where calls push it.
    pub fn note_return_address(&mut self, height: u32) {
        self.note_column(self.platform.dwarf_return_address, height);
    }

    /// Tells unwinders that a saved register has been loaded again.
    #[inline]
    pub fn note_reloaded(&mut self, reg: Reg) {
        let register = self.isa.dwarf_number(reg);
        self.unwind(Unwind::Reloaded { register });
    }

    #[inline]
    fn note_column(&mut self, register: u16, height: u32) {
        let top = self.frame_offset.expect("only prologues and epilogues save");
        self.unwind(Unwind::Saved { register, offset: height as i32 - top });
    }

    #[inline]
    fn go_by_stack_pointer(&mut self, offset: i32) {
        let register = self.platform.dwarf_stack_pointer;
        self.frame_offset = Some(offset);
        self.unwind(Unwind::Frame { register, offset });
    }

    /// How far a [depth](Frame) is below the canonical frame address.
    #[inline]
    fn below_top(&self, depth: u32) -> i32 {
        (depth + self.return_info.popped_for_unwinders()) as i32
    }
}

impl<I: Encoding> Emitter<'_, I> {
    pub(super) fn enter(&mut self) {
        let Frame { growth, has_frame_pointer, base_height, record, canary, .. } = *self.frame;
        let pushed = self.platform.return_address_bytes.into();
        self.frame_offset = Some(pushed as i32);
        if self.return_info.popped_for_unwinders() > 0 {
            self.go_by_stack_pointer(self.below_top(pushed));
            if pushed > 0 {
                self.note_return_address(0);
            }
        }
        if growth > 0 {
            I::move_stack(self, -(growth as i32), true);
        }
        let marks_prologue = self.isa.system().unwinds_by_prologues();
        if marks_prologue {
            let offset = self.below_top(self.frame.entry_depth);
            self.unwind(Unwind::Prologue { offset });
        }
        I::prologue(self);
        if let (true, Some(top)) = (has_frame_pointer, self.frame_offset) {
            if record.is_none() {
                I::copy(self, I::FRAME_POINTER, I::STACK_POINTER);
            }
            let register = self.isa.dwarf_number(I::FRAME_POINTER);
            self.unwind(Unwind::Frame { register, offset: top - base_height as i32 });
            self.frame_offset = None;
        }
        for (reg, height) in self.frame.vectors() {
            I::spill(self, reg, I::STACK_POINTER, height as i32);
            let (register, offset) =
                (self.isa.dwarf_number(reg), -self.below_top(self.frame.depth() - height));
            self.unwind(Unwind::Saved { register, offset });
        }
        if marks_prologue {
            self.unwind(Unwind::Body);
        }
        if let Some(canary) = canary {
            let (base, offset) = self.frame.locate(Area::Slots, canary);
            I::store_canary(self, base, offset);
            if let Some(link) = I::LINK.filter(|_| self.frame.reloads_link) {
                let (base, offset) =
                    self.frame.locate(Area::Record, self.isa.pointer().bytes() as i32);
                I::reload(self, link, base, offset);
            }
            self.state = I::State::default();
        }
    }

    #[inline]
    fn check_canary(&mut self, holds_target: bool) {
        let Some(canary) = self.frame.canary else { return };
        let failure = self.canary_failure.unwrap_or_else(|| self.label());
        self.canary_failure = Some(failure);
        self.state = I::State::default();
        I::check_canary(self, self.frame.locate(Area::Slots, canary), failure, holds_target);
    }

    /// Where any check of the canary goes if it fails.
    pub(super) fn canary_stub(&mut self) {
        let Some(failure) = self.canary_failure else { return };
        self.bind(failure);
        I::call(self, Callee::Far(RelocTarget::STACK_FAILURE), ReturnInfo::PLAIN_C);
        I::trap(self);
    }

    /// Lowers the stack pointer again, just after a call whose callee has popped.
    pub(super) fn take_back_arguments(&mut self, return_info: ReturnInfo) {
        let pops = return_info.pops as i32;
        match self.frame_offset {
            // The callee's canonical frame address is what the unwinder takes for our stack pointer.
            Some(offset) if return_info.popped_for_unwinders() > 0 => {
                self.unwind_in_last_byte(Unwind::Popped { offset: offset - pops });
                self.frame_offset = Some(offset - pops);
            }
            _ => self.note_stack_moved(pops),
        }
        I::move_stack(self, -pops, false);
    }

    pub(super) fn ret(&mut self) {
        self.check_canary(false);
        let pops = self.return_info.pops + self.frame.growth;
        self.leave(pops > 0, |e| I::ret(e, ReturnInfo { pops, ..e.return_info }));
    }

    pub(super) fn tail_call(&mut self, callee: Callee<Reg>, return_info: ReturnInfo) {
        self.check_canary(matches!(callee, Callee::Indirect(_)));
        let spare = self.return_info.pops + self.frame.growth - return_info.pops;
        self.leave(spare > 0, |e| {
            if spare > 0 {
                I::move_stack(e, spare as i32, true);
            }
            I::tail_call(e, callee);
        });
    }

    fn leave(&mut self, frees_arguments: bool, exit: impl FnOnce(&mut Self)) {
        if self.frame.depth() == self.frame.entry_depth && !frees_arguments {
            return exit(self);
        }
        let in_body = self.frame_offset;
        self.unwind(Unwind::Remember);
        let Frame { entry_depth, save_bytes, mut local_bytes, record, .. } = *self.frame;
        for (reg, height) in self.frame.vectors() {
            let (base, offset) = self.frame.locate_height(height);
            I::reload(self, reg, base, offset);
            self.note_reloaded(reg);
        }
        if self.frame.has_frame_pointer {
            match record {
                Some(height) => {
                    I::add_offset(self, I::STACK_POINTER, I::FRAME_POINTER, -(height as i32));
                    local_bytes = 0;
                }
                None if self.frame.base == I::STACK_POINTER => {}
                None => I::copy(self, I::STACK_POINTER, I::FRAME_POINTER),
            }
            self.go_by_stack_pointer(self.below_top(entry_depth + save_bytes + local_bytes));
        }
        I::epilogue(self, local_bytes);
        exit(self);
        self.unwind(Unwind::Restore);
        self.frame_offset = in_body;
    }
}
