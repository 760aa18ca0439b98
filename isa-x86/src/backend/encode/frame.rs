//! Prologues, epilogues, and every other move of the stack pointer.

use farrier_machine::Returning;
use farrier_machine::ir::{Convention, Type};

use super::{Out, asm, jump, mov, operand, real, regs, sse};
use crate::backend::abi::{boundary_scratch, general};
use crate::encoder::{Alu, Cond, Mem, RAX, RSP, Reg, RegRm, RmReg, Size, Sse};

/// The least size of a guard page. The stack never moves further without being touched.
const PAGE: i32 = 4096;

#[inline]
pub(super) fn add_to_stack(e: &mut Out<'_>, bytes: i32) {
    let word = e.isa.word;
    match bytes {
        0 => {}
        1.. => asm(e).alu_immediate(Alu::Add, word, RSP, bytes),
        _ => asm(e).alu_immediate(Alu::Sub, word, RSP, -bytes),
    }
}

fn touch(e: &mut Out<'_>) {
    asm(e).rm_reg(RmReg::Test, Size::Dword, Mem::at(RSP, 0), RAX);
}

/// Takes as many bytes of stack as `count` says, which it destroys.
fn take_stack(e: &mut Out<'_>, count: Reg) {
    let (word, check) = (e.isa.word, e.label());
    jump(e, None, check);
    let page = e.here();
    add_to_stack(e, -PAGE);
    touch(e);
    asm(e).alu_immediate(Alu::Sub, word, count, PAGE);
    e.bind(check);
    asm(e).alu_immediate(Alu::Cmp, word, count, PAGE);
    jump(e, Some(Cond::A), page);
    asm(e).alu(Alu::Sub, word, RSP, count);
    touch(e);
}

pub(super) fn prologue(e: &mut Out<'_>) {
    let (frame, word) = (e.frame, e.isa.word);
    let mut depth = frame.entry_depth;
    for &reg in &frame.saved {
        asm(e).push(real(reg));
        depth += word.bytes();
        e.note_depth(depth);
        e.note_saved(reg, depth);
    }
    match frame.local_bytes as i32 {
        0 => return,
        // A push is shorter, and the CPU tracks it for free.
        bytes if bytes as u32 == word.bytes() => asm(e).push(RAX),
        // The next call's push touches the stack again, as does `stack_alloc`.
        bytes if bytes < PAGE - 16 => add_to_stack(e, -bytes),
        bytes => return take_large_frame(e, bytes),
    }
    e.note_depth(frame.depth());
}

/// A stack overflow faults in this loop, so unwinders go by the register that holds its goal.
fn take_large_frame(e: &mut Out<'_>, bytes: i32) {
    let (word, depth, rest) = (e.isa.word, e.frame.depth(), bytes % PAGE);
    if bytes >= PAGE {
        let goal = boundary_scratch(word);
        asm(e).reg_rm(RegRm::Lea, word, goal, Mem::at(RSP, rest - bytes));
        e.note_base(general(goal), depth - rest as u32);
        let page = e.here();
        add_to_stack(e, -PAGE);
        touch(e);
        asm(e).alu(Alu::Cmp, word, RSP, goal);
        jump(e, Some(Cond::Ne), page);
    }
    add_to_stack(e, -rest);
    e.note_depth(depth);
    touch(e);
}

pub(super) fn epilogue(e: &mut Out<'_>) {
    let (frame, word) = (e.frame, e.isa.word);
    let mut depth = frame.entry_depth + frame.save_bytes;
    if frame.local_bytes > 0 {
        add_to_stack(e, frame.local_bytes as i32);
        e.note_depth(depth);
    }
    for &reg in frame.saved.iter().rev() {
        asm(e).pop(real(reg));
        depth -= word.bytes();
        e.note_depth(depth);
    }
}

/// Moves the stack pointer, and the return address that it points to, with no register's help.
pub(super) fn move_return_address(e: &mut Out<'_>, bytes: i32) {
    let gap = bytes.abs() - e.isa.word.bytes() as i32;
    if bytes > 0 {
        asm(e).pop(Mem::at(RSP, gap));
        add_to_stack(e, gap);
    } else {
        // This is on entry, where a stack overflow may fault at each step.
        let pushed = e.isa.word.bytes();
        for pages in 1..=gap / PAGE {
            add_to_stack(e, -PAGE);
            e.note_depth(pushed + (pages * PAGE) as u32);
            touch(e);
        }
        add_to_stack(e, -(gap % PAGE));
        e.note_depth(pushed + gap as u32);
        asm(e).push(Mem::at(RSP, gap));
    }
}

pub(super) fn stack_alloc(e: &mut Out<'_>) {
    let ([to], bytes, word) = (regs(e), operand(e), e.isa.word);
    mov(e, word, to, bytes);
    touch(e);
    take_stack(e, to);
    // Rounding the size instead could make it wrap to 0.
    asm(e).alu_immediate(Alu::And, word, RSP, -16);
    let above_arguments = Mem::at(RSP, e.frame.outgoing_bytes as i32);
    asm(e).reg_rm(RegRm::Lea, word, to, above_arguments);
}

/// cdecl returns a float on the x87 stack. Everything else here expects it in xmm0.
#[inline]
pub(super) fn exchange_with_x87(e: &mut Out<'_>, returning: Returning, is_to_x87: bool) {
    if e.isa.is_64() || returning.convention != Convention::C || !returning.result.is_float() {
        return;
    }
    let size = if returning.result == Type::F64 { Size::Qword } else { Size::Dword };
    let (top, xmm0) = (Mem::at(RSP, 0), Reg::new(0));
    add_to_stack(e, -8);
    if is_to_x87 {
        sse(e, Sse::MovsdOut, xmm0, top, 0);
        asm(e).x87(true, size, top);
    } else {
        asm(e).x87(false, size, top);
        sse(e, crate::backend::lower::sse_load(size.bytes() as u8), xmm0, top, 0);
    }
    add_to_stack(e, 8);
}
