//! Saving registers and moving the stack pointer.
//!
//! No access to the stack is more than a page below an earlier one, so none jumps a guard page.

use farrier_machine::regalloc::Reg;
use farrier_machine::{Frame, INT};
use smallvec::SmallVec;

use super::{Out, constants, in_range, put};
use crate::a64::backend::abi::{FP, SCRATCH, SP};
use crate::a64::encoder::*;
use crate::condition::Cond;

const PAGE: u32 = 4096;

/// One store or load of saved registers.
#[derive(Clone, Copy)]
struct Group {
    /// From the bottom of the save area.
    offset: i32,
    first: Reg,
    second: Option<Reg>,
}

fn groups(saved: &[Reg]) -> SmallVec<[Group; 12]> {
    let (mut groups, mut offset) = (SmallVec::new(), 0);
    for is_integer in [true, false] {
        let mut regs = saved.iter().copied().filter(|reg| (reg.class() == INT) == is_integer);
        while let Some(first) = regs.next() {
            let second = regs.next();
            groups.push(Group { offset, first, second });
            offset += if second.is_some() { 16 } else { 8 };
        }
    }
    groups
}

impl Group {
    /// The lowest group also takes or frees the whole area.
    fn transfer(self, e: &mut Out<'_>, is_store: bool) {
        let Self { offset, first, second } = self;
        let bytes = e.frame.save_bytes as i32;
        let (when, by) =
            if is_store { (Writeback::Before, -bytes) } else { (Writeback::After, bytes) };
        let (one, two) = match (first.class() == INT, is_store) {
            (true, true) => (Transfer::StrX, Pair::StpX),
            (true, false) => (Transfer::LdrX, Pair::LdpX),
            (false, true) => (Transfer::StrD, Pair::StpD),
            (false, false) => (Transfer::LdrD, Pair::LdpD),
        };
        let word = match (second, offset) {
            (Some(second), 0) => in_range(two.moving(when, by)).encode(first, Sp, second),
            (Some(second), _) => in_range(two.offset(offset)).encode(first, Sp, second),
            (None, 0) => in_range(one.moving(when, by)).encode(first, Sp),
            (None, _) => in_range(one.offset(offset)).encode(first, Sp),
        };
        put(e, word);
    }
}

pub(super) fn prologue(e: &mut Out<'_>) {
    let frame = e.frame;
    let groups = groups(&frame.saved);
    for group in &groups {
        group.transfer(e, true);
        if group.offset == 0 {
            e.note_stack_moved(-(frame.save_bytes as i32));
        }
    }
    for &Group { offset, first, second } in &groups {
        e.note_saved(first, offset as u32);
        if let Some(second) = second {
            e.note_saved(second, offset as u32 + 8);
        }
    }
    if let Some(height) = frame.record {
        constants::sum(e, FP, SP, height.into());
    }
    descend(e, frame.local_bytes);
}

pub(super) fn epilogue(e: &mut Out<'_>, local_bytes: u32) {
    let frame = e.frame;
    ascend(e, local_bytes);
    if !frame.saved.is_empty() {
        groups(&frame.saved).iter().rev().for_each(|group| group.transfer(e, false));
        e.note_stack_moved(frame.save_bytes as i32);
        frame.saved.iter().for_each(|&reg| e.note_reloaded(reg));
    }
}

/// Raises the stack pointer in one step: two would leave a moment that no rule describes.
pub(super) fn ascend(e: &mut Out<'_>, bytes: u32) {
    if bytes == 0 {
        return;
    }
    let is_one_step = Sum::Add.immediate(Width::X, bytes.into()).is_some();
    constants::sum(e, if is_one_step { SP } else { SCRATCH }, SP, bytes.into());
    if !is_one_step {
        constants::sum(e, SP, SCRATCH, 0);
    }
    e.note_stack_moved(bytes as i32);
}

fn touch(e: &mut Out<'_>) {
    put(e, in_range(Transfer::LdrX.offset(0)).encode(Zero, Sp));
}

fn take_page(e: &mut Out<'_>) {
    constants::sum(e, SP, SP, -i64::from(PAGE));
    touch(e);
}

/// Lowers the stack pointer.
pub(super) fn descend(e: &mut Out<'_>, bytes: u32) {
    if bytes == 0 {
        return;
    }
    let rest = bytes % PAGE;
    if bytes > Frame::MAX_UNTOUCHED {
        touch(e);
    }
    if bytes >= PAGE {
        constants::sum(e, SCRATCH, SP, -i64::from(bytes - rest));
        e.note_probe_limit(SCRATCH, bytes - rest);
        take_page(e);
        put(e, Compare::Cmp.extended(Width::X, Extend::NONE).encode(Sp, SCRATCH));
        put(e, in_range(branch_if(Cond::Ne, -12)).encode());
    }
    constants::sum(e, SP, SP, -i64::from(rest));
    e.note_stack_moved(-(bytes as i32));
    if rest > Frame::MAX_UNTOUCHED {
        touch(e);
    }
}

/// `stack_alloc`. The outgoing arguments move down, and the new room begins above them.
pub(super) fn allocate(e: &mut Out<'_>) {
    let [to, bytes] = e.regs();
    touch(e);
    constants::sum(e, SCRATCH, bytes, 0);
    put(e, in_range(Compare::Cmp.immediate(Width::X, PAGE.into())).encode(SCRATCH));
    put(e, in_range(branch_if(Cond::Lo, 20)).encode());
    e.state.forget_flags();
    take_page(e);
    constants::sum(e, SCRATCH, SCRATCH, -i64::from(PAGE));
    put(e, in_range(Jump::B.op(-20)).encode());
    put(e, Sum::Sub.extended(Width::X, Extend::NONE).encode(SCRATCH, Sp, SCRATCH));
    put(e, in_range(Logic::And.immediate(Width::X, !15)).encode(Sp, SCRATCH));
    touch(e);
    constants::sum(e, to, SP, e.frame.outgoing_bytes.into());
}
