//! Prologues, epilogues, and other moves of the stack pointer.

use farrier_machine::regalloc::Reg;
use farrier_machine::{Encoding, FLOAT, Frame, Isa};

use super::constants::integer;
use super::sequences::{repeat_unless_zero, skip};
use super::{Assemble, Out, SP, T0, T1, ZERO};
use crate::backend::{RiscV, abi};
use crate::encoder::{Imm12, Op};

const PROBE_STEP: i32 = Frame::MAX_UNTOUCHED as i32;

/// In a frame up to this size, compressed instructions reach the saves from its bottom.
const MAX_SMALL_FRAME: u32 = 496;

/// Each saved register with its distance below the top of the frame. The return address is first.
pub(super) fn saves(isa: &RiscV, saved: &[Reg]) -> impl Iterator<Item = (Reg, u32)> {
    saved.iter().rev().scan(0u32, |depth, &reg| {
        let bytes = if reg.class() == FLOAT { 8 } else { isa.pointer().bytes() };
        *depth = (*depth + bytes).next_multiple_of(bytes);
        Some((reg, *depth))
    })
}

/// What is taken before the saves, and what after.
fn steps(frame: &Frame, local_bytes: u32) -> (u32, u32) {
    match frame.save_bytes + local_bytes {
        all @ ..=MAX_SMALL_FRAME => (all, 0),
        _ => (frame.save_bytes, local_bytes),
    }
}

pub(super) fn prologue(e: &mut Out) {
    let (frame, (first, rest)) = (e.frame, steps(e.frame, e.frame.local_bytes));
    move_stack(e, -(first as i32));
    for (reg, depth) in saves(e.isa, &frame.saved) {
        RiscV::spill(e, reg, abi::SP, (first - depth) as i32);
    }
    for (reg, depth) in saves(e.isa, &frame.saved) {
        e.note_saved(reg, first - depth);
    }
    if frame.record.is_some() {
        RiscV::add_offset(e, abi::FP, abi::SP, first as i32);
    }
    move_stack(e, -(rest as i32));
}

pub(super) fn epilogue(e: &mut Out, local_bytes: u32) {
    let (frame, (first, rest)) = (e.frame, steps(e.frame, local_bytes));
    move_stack(e, rest as i32);
    for (reg, depth) in saves(e.isa, &frame.saved) {
        RiscV::reload(e, reg, abi::SP, (first - depth) as i32);
    }
    move_stack(e, first as i32);
    frame.saved.iter().for_each(|&reg| e.note_reloaded(reg));
}

/// Reads the stack at each of the `t0` steps below its pointer, which stays true for unwinders.
fn probe(e: &mut Out) {
    e.add(T1, SP, 0);
    let start = e.bytes.len();
    e.add(T1, T1, -PROBE_STEP);
    e.with(Op::Lb, ZERO, T1, 0);
    e.add(T0, T0, -1);
    repeat_unless_zero(e, T0, start);
}

pub(super) fn move_stack(e: &mut Out, bytes: i32) {
    if bytes == 0 {
        return;
    }
    if bytes >= -PROBE_STEP && Imm12::new(bytes.into()).is_some() {
        e.add(SP, SP, bytes);
    } else {
        if bytes < 0 {
            integer(e, T0, (-bytes / PROBE_STEP).into());
            probe(e);
        }
        integer(e, T0, bytes.into());
        e.put(Op::Add.registers(SP, SP, T0));
    }
    e.note_stack_moved(bytes);
}

/// The new room lies above the outgoing arguments, which move down.
pub(super) fn allocate(e: &mut Out) {
    let [to, bytes] = e.take();
    e.with(Op::Srli, T0, bytes, PROBE_STEP.ilog2() as i32);
    skip(e, Op::Beq, [T0, ZERO], probe);
    e.put(Op::Sub.registers(T0, SP, bytes));
    e.with(Op::Andi, SP, T0, -(RiscV::STACK_ALIGN as i32));
    e.with(Op::Lb, ZERO, SP, 0);
    e.add(to, SP, e.frame.outgoing_bytes as i32);
}
