//! The stack protector. The C library keeps its guard in each thread's control block.

use farrier_machine::Label;
use farrier_machine::regalloc::Reg as Allocated;

use super::{Out, asm, frame, jump, real};
use crate::backend::abi::boundary_scratch;
use crate::encoder::{Alu, Cond, Mem, RSP, RmReg, Size};

/// Starts an instruction that reads the guard, and gives that operand.
fn guard(e: &mut Out<'_>) -> Mem {
    let is_64 = e.isa.word == Size::Qword;
    asm(e).segment(is_64);
    Mem::absolute(if is_64 { 0x28 } else { 0x14 })
}

pub(super) fn store(e: &mut Out<'_>, base: Allocated, offset: i32) {
    let (word, scratch, guard) = (e.isa.word, boundary_scratch(e.isa.word), guard(e));
    asm(e).mov(word, scratch, guard);
    asm(e).rm_reg(RmReg::Mov, word, Mem::at(real(base), offset), scratch);
    asm(e).alu(Alu::Xor, Size::Dword, scratch, scratch);
}

/// The only free register is also the one for the target of a tail call.
pub(super) fn check(
    e: &mut Out<'_>,
    (base, mut offset): (Allocated, i32),
    failure: Label,
    holds_target: bool,
) {
    let (word, scratch) = (e.isa.word, boundary_scratch(e.isa.word));
    if holds_target {
        frame::push(e, scratch);
        offset += if real(base) == RSP { word.bytes() as i32 } else { 0 };
    }
    asm(e).mov(word, scratch, Mem::at(real(base), offset));
    let guard = guard(e);
    asm(e).alu(Alu::Sub, word, scratch, guard);
    if holds_target {
        frame::pop(e, scratch);
    }
    jump(e, Some(Cond::Ne), failure);
}
