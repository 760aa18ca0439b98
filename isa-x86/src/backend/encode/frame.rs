//! Prologues, epilogues, and every other move of the stack pointer.

use farrier_machine::ReturnInfo;
use farrier_machine::ir::{Convention, Type};

use super::{Out, asm, jump, mov, operand, real, regs, sse};
use crate::backend::abi::{boundary_scratch, general};
use crate::backend::lower::sse_load;
use crate::encoder::{Alu, Cond, Mem, RAX, RBP, RSP, Reg, RegRm, Rm, RmReg, Size, Sse};

/// The least size of a guard page. The stack never moves further without being touched.
const PAGE: i32 = 4096;

#[inline]
pub(super) fn add_to_stack(e: &mut Out<'_>, bytes: i32) {
    if bytes != 0 {
        add_unnoted(e, bytes);
        e.note_stack_moved(bytes);
    }
}

#[inline]
fn add_unnoted(e: &mut Out<'_>, bytes: i32) {
    let (op, word) = (if bytes > 0 { Alu::Add } else { Alu::Sub }, e.isa.word);
    asm(e).alu_immediate(op, word, RSP, bytes.abs());
}

#[inline]
pub(super) fn push(e: &mut Out<'_>, from: impl Into<Rm>) {
    asm(e).push(from);
    e.note_stack_moved(-(e.isa.word.bytes() as i32));
}

#[inline]
pub(super) fn pop(e: &mut Out<'_>, to: impl Into<Rm>) {
    asm(e).pop(to);
    e.note_stack_moved(e.isa.word.bytes() as i32);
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
    for &reg in &frame.saved {
        push(e, real(reg));
        e.note_saved(reg, 0);
        if frame.record.is_some() && real(reg) == RBP {
            mov(e, word, RBP, RSP);
        }
    }
    match frame.local_bytes as i32 {
        // A push is shorter, and the CPU tracks it for free.
        bytes if bytes as u32 == word.bytes() => push(e, RAX),
        // The next call's push touches the stack again, as does `stack_alloc`.
        bytes if bytes < PAGE - 16 => add_to_stack(e, -bytes),
        bytes if e.isa.system.unwinds_by_prologues() => {
            probe(e, bytes);
            add_to_stack(e, -bytes);
        }
        bytes => take_large_frame(e, bytes),
    }
}

/// Touches each page of this many bytes below the stack pointer, which stays where it is.
fn probe(e: &mut Out<'_>, bytes: i32) {
    let (word, depth) = (e.isa.word, boundary_scratch(e.isa.word));
    if bytes >= PAGE {
        asm(e).alu(Alu::Xor, Size::Dword, depth, depth);
        let page = e.here();
        asm(e).alu_immediate(Alu::Sub, word, depth, PAGE);
        asm(e).rm_reg(RmReg::Test, Size::Dword, Mem::at(RSP, 0).indexed(depth, 0), RAX);
        asm(e).alu_immediate(Alu::Cmp, word, depth, bytes % PAGE - bytes);
        jump(e, Some(Cond::Ne), page);
    }
    asm(e).rm_reg(RmReg::Test, Size::Dword, Mem::at(RSP, -bytes), RAX);
}

fn take_large_frame(e: &mut Out<'_>, bytes: i32) {
    let (word, rest) = (e.isa.word, bytes % PAGE);
    if bytes >= PAGE {
        let goal = boundary_scratch(word);
        asm(e).reg_rm(RegRm::Lea, word, goal, Mem::at(RSP, rest - bytes));
        e.note_probe_limit(general(goal), (bytes - rest) as u32);
        let page = e.here();
        add_unnoted(e, -PAGE);
        touch(e);
        asm(e).alu(Alu::Cmp, word, RSP, goal);
        jump(e, Some(Cond::Ne), page);
        e.note_stack_moved(rest - bytes);
    }
    add_to_stack(e, -rest);
    touch(e);
}

pub(super) fn epilogue(e: &mut Out<'_>, local_bytes: u32) {
    let frame = e.frame;
    add_to_stack(e, local_bytes as i32);
    for &reg in frame.saved.iter().rev() {
        pop(e, real(reg));
        e.note_reloaded(reg);
    }
}

/// Moves the stack pointer, and the return address that it points to, with no register's help.
pub(super) fn move_return_address(e: &mut Out<'_>, bytes: i32) {
    let gap = bytes.abs() - e.isa.word.bytes() as i32;
    if bytes > 0 {
        pop(e, Mem::at(RSP, gap));
        e.note_return_address(gap as u32);
        add_to_stack(e, gap);
    } else {
        for _ in 0..gap / PAGE {
            add_to_stack(e, -PAGE);
            touch(e);
        }
        add_to_stack(e, -(gap % PAGE));
        push(e, Mem::at(RSP, gap));
        e.note_return_address(0);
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

/// It goes down less than a page from where it has touched.
pub(super) fn align_stack(e: &mut Out<'_>, align: u32) {
    let ([old], word) = (regs(e), e.isa.word);
    mov(e, word, old, RSP);
    touch(e);
    asm(e).alu_immediate(Alu::And, word, RSP, -(align as i32));
}

/// cdecl returns a float on the x87 stack. Everything else here expects it in xmm0.
#[inline]
pub(super) fn exchange_with_x87(e: &mut Out<'_>, return_info: ReturnInfo, is_to_x87: bool) {
    let size = match (return_info.convention, return_info.float_result) {
        _ if e.isa.is_64() => return,
        (Convention::C, Some(Type::F32)) => Size::Dword,
        (Convention::C, Some(_)) => Size::Qword,
        (Convention::C, None) | (Convention::Fast, _) => return,
    };
    let (top, xmm0) = (Mem::at(RSP, 0), Reg::new(0));
    add_to_stack(e, -8);
    if is_to_x87 {
        sse(e, Sse::MovsdOut, xmm0, top, 0);
        asm(e).x87(true, size, top);
    } else {
        asm(e).x87(false, size, top);
        sse(e, sse_load(size.bytes() as u8), xmm0, top, 0);
    }
    add_to_stack(e, 8);
}
