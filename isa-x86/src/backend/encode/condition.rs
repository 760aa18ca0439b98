//! Instructions that set the flags and use them at once.

use farrier_machine::Destination;

use super::{
    LabelUse, Out, ZeroFlag, asm, jump, mov, mov_sse, operand, reads, regs, source, sse, unless,
};
use crate::backend::inst::{Condition, Flags, RegOrMem};
use crate::backend::platform::ANCHOR_ADDEND;
use crate::encoder::{Alu, Cond, Mem, RAX, Reg, RegRm, Rm, RmReg, Size, Sse, X87};

/// Sets the flags. If it can, it first clears `spare`, and says so.
#[inline(always)]
fn set_flags(e: &mut Out<'_>, condition: &Condition, spare: Option<Reg>) -> bool {
    let mut is_cleared = false;
    let mut take = |e: &mut Out<'_>, has_register: bool, from: &RegOrMem| {
        let [x] = if has_register { regs(e) } else { [RAX] };
        let rm = source(e, from);
        if let Some(spare) =
            spare.filter(|&spare| !(rm.mentions(spare) || has_register && x == spare))
        {
            asm(e).alu(Alu::Xor, Size::Dword, spare, spare);
            is_cleared = true;
        }
        (x, rm)
    };
    match condition.flags {
        Flags::CompareImmediate(size, ref from, value) => match (take(e, false, from).1, value) {
            (Rm::Reg(reg), 0) => test_for_zero(e, size, reg, condition.cond),
            (rm, _) => reads(e, from).alu_immediate(Alu::Cmp, size, rm, value),
        },
        Flags::Compare(size, ref from) => {
            let (x, rm) = take(e, true, from);
            reads(e, from).alu(Alu::Cmp, size, x, rm);
        }
        Flags::TestImmediate(size, ref from, value) => {
            let rm = take(e, false, from).1;
            let has_byte = matches!(rm, Rm::Reg(reg) if e.isa.is_64() || reg.number() < 4);
            let size = if has_byte && u8::try_from(value).is_ok() { Size::Byte } else { size };
            reads(e, from).test_immediate(size, rm, value);
        }
        Flags::Test(size, ref from) => {
            let (x, rm) = take(e, true, from);
            reads(e, from).rm_reg(RmReg::Test, size, rm, x);
        }
        Flags::Bit(size) => {
            let [x, bit] = regs(e);
            asm(e).rm_reg(RmReg::Bt, size, x, bit);
        }
        Flags::Sse(op, ref from) => {
            let ([x], rm) = (regs(e), source(e, from));
            reads(e, from);
            sse(e, op, x, rm, 0);
        }
        Flags::ComparePair => {
            let ([scratch, x_low], word) = (regs(e), e.isa.word);
            let [x_high, y_low, y_high] = std::array::from_fn(|_| operand(e));
            asm(e).alu(Alu::Cmp, word, x_low, y_low);
            mov(e, word, scratch, x_high);
            asm(e).alu(Alu::Sbb, word, scratch, y_high);
        }
        Flags::OverflowTest(op, size) => {
            let ([scratch], x, y) = (regs(e), operand(e), operand(e));
            mov(e, size, scratch, x);
            match op {
                Some(op) => asm(e).alu(op, size, scratch, y),
                None => asm(e).reg_rm(RegRm::Imul, size, scratch, y),
            }
        }
    }
    is_cleared
}

/// Compares with 0, unless the arithmetic just before has left the flag that `cond` reads.
#[inline]
fn test_for_zero(e: &mut Out<'_>, size: Size, reg: Reg, cond: Cond) {
    let is_known = e.state == Some(ZeroFlag { end: e.bytes.len(), reg, size });
    if !(is_known && matches!(cond, Cond::E | Cond::Ne | Cond::S | Cond::Ns)) {
        asm(e).rm_reg(RmReg::Test, size, reg, reg);
    }
}

pub(super) fn set(e: &mut Out<'_>, condition: &Condition) {
    let [to] = regs(e);
    let is_cleared = set_flags(e, condition, Some(to));
    asm(e).set(condition.cond, to);
    if !is_cleared {
        asm(e).reg_rm(RegRm::MovzxByte, Size::Dword, to, to);
    }
}

pub(super) fn compare_x87(e: &mut Out<'_>) {
    let [to] = regs(e);
    asm(e).x87_stack(X87::Fucomip);
    asm(e).x87_stack(X87::Pop);
    asm(e).load_immediate(to, 2);
    unless(e, Cond::P, |e| {
        asm(e).set(Cond::A, to);
        asm(e).alu_immediate(Alu::Sbb, Size::Dword, to, 0);
    });
}

/// Chooses between general registers of this size, or else between vector registers.
pub(super) fn select(e: &mut Out<'_>, size: Option<Size>, condition: &Condition) {
    let [to, yes, no] = regs(e);
    set_flags(e, condition, None);
    let (first, second) = if to == yes { (yes, no) } else { (no, yes) };
    let cond = condition.cond.negated_if(to == yes);
    if let Some(size) = size {
        mov(e, size, to, first);
        asm(e).reg_rm(RegRm::Cmov(cond), size, to, second);
    } else {
        mov_sse(e, to, first);
        unless(e, cond.negated_if(true), |e| mov_sse(e, to, second));
    }
}

#[inline(never)]
pub(super) fn branch(e: &mut Out<'_>, condition: &Condition, destination: Destination) {
    set_flags(e, condition, None);
    let (label, is_negated) = e.destination(destination);
    let cond = condition.cond.negated_if(is_negated);
    // Unordered floats set the zero flag too, and the parity flag.
    match (condition.flags, cond) {
        (Flags::Sse(Sse::Ucomiss | Sse::Ucomisd, _), Cond::E) => {
            unless(e, Cond::P, |e| jump(e, Some(cond), label));
        }
        (Flags::Sse(Sse::Ucomiss | Sse::Ucomisd, _), Cond::Ne) => {
            jump(e, Some(cond), label);
            jump(e, Some(Cond::P), label);
        }
        _ => jump(e, Some(cond), label),
    }
}

pub(super) fn switch(e: &mut Out<'_>, len: u32) {
    let ([target, distance, index], table) = (regs(e), e.jump_table());
    asm(e).alu_immediate(Alu::Cmp, Size::Dword, index, len as i32);
    jump(e, Some(Cond::Ae), table.default);
    let entry = Mem::at(target, 0).indexed(index, 2);
    if e.isa.is_64() {
        asm(e).reg_rm(RegRm::Lea, Size::Qword, target, Rm::Displacement);
        e.refer(LabelUse::Distance(-4), table.start);
        asm(e).reg_rm(RegRm::Movsxd, Size::Qword, distance, entry);
        asm(e).alu(Alu::Add, Size::Qword, target, distance);
    } else {
        super::symbols::add_to_own_address(e, target);
        e.refer(LabelUse::Distance(ANCHOR_ADDEND as i8), table.start);
        asm(e).alu(Alu::Add, Size::Dword, target, entry);
    }
    asm(e).jump_indirect(target);
}
