//! Machine instructions that hold a branch or a loop of their own.

use farrier_machine::ir::{MemoryOrder, TrapCode};
use farrier_machine::regalloc::Reg;
use farrier_machine::{Encoding, INT};

use super::constants::integer;
use super::labels::branch;
use super::{Assemble, LabelUse, Out, T0, T1, ZERO, register};
use crate::backend::RiscV;
use crate::backend::inst::{Atomicity, Precision};
use crate::encoder::{Imm12, Op, Register, Rounding};

/// Branches over a few instructions that refer to no label. Unlike a branch to a label it never
/// grows, so it keeps `t1`, and may stand between `lr` and `sc`.
pub(super) fn skip(e: &mut Out, op: Op, compared: [Register; 2], body: impl FnOnce(&mut Out)) {
    let (start, lanes) = (e.bytes.len(), e.state);
    e.put(branch(op, compared, 0));
    let size = e.bytes.len() - start;
    body(e);
    let end = e.bytes.len();
    e.put(branch(op, compared, (end - start) as i32));
    e.bytes.copy_within(end..end + size, start);
    e.bytes.truncate(end);
    e.state.take_if(|now| lanes != Some(*now));
}

/// Branches back to an offset a few instructions away, likewise.
pub(super) fn repeat_unless_zero(e: &mut Out, tested: Register, start: usize) {
    let distance = start as i32 - e.bytes.len() as i32;
    e.put(branch(Op::Bne, [tested, ZERO], distance));
}

pub(super) fn switch(e: &mut Out) {
    let ([index, len], table) = (e.take(), e.jump_table());
    e.refer(LabelUse::branch(Op::Bgeu, [index, len]), table.default);
    if e.isa.has_zba {
        e.refer(LabelUse::JumpTable { scaled: Op::Sh2add, index }, table.start);
    } else {
        e.with(Op::Slli, T0, index, 2);
        e.refer(LabelUse::JumpTable { scaled: Op::Add, index: T0 }, table.start);
    }
}

/// The result starts as one choice, for nothing if it has that one's register.
pub(super) fn select(e: &mut Out, mut op: Op, immediates: [Option<Imm12>; 2]) {
    let (to, mut compared) = (e.reg(), e.take());
    let [mut first, mut second] = immediates.map(|immediate| immediate.ok_or_else(|| e.reg()));
    let choose = |e: &mut Out, choice: Result<Imm12, Reg>| match choice {
        Ok(immediate) => e.put(Op::Addi.immediate(register(to), ZERO, immediate)),
        Err(from) => RiscV::copy(e, to, from),
    };
    if second == Err(to) {
        (op, first, second) = (op.negated(), second, first);
    }
    if first != Err(to) {
        if to.class() == INT && compared.contains(&register(to)) {
            e.put(Op::Addi.unary(T1, register(to)));
            compared = compared.map(|input| if input == register(to) { T1 } else { input });
        }
        choose(e, first);
    }
    skip(e, op, compared, |e| choose(e, second));
}

pub(super) fn check_division(
    e: &mut Out,
    zero: Option<TrapCode>,
    overflow: Option<TrapCode>,
    bits: u8,
) {
    let [dividend, divisor] = e.take();
    if let Some(code) = zero {
        let trap = e.trap_label(code);
        e.refer(LabelUse::branch(Op::Beq, [divisor, ZERO]), trap);
    }
    if let Some(code) = overflow {
        let (trap, done) = (e.trap_label(code), e.label());
        integer(e, T0, -1);
        e.refer(LabelUse::branch(Op::Bne, [divisor, T0]), done);
        e.with(Op::Slli, T0, T0, i32::from(bits) - 1);
        e.refer(LabelUse::branch(Op::Beq, [dividend, T0]), trap);
        e.bind(done);
    }
}

/// The hardware's minimum and maximum pass over a NaN.
pub(super) fn min_max(e: &mut Out, op: Op, precision: Precision) {
    let ([to, x, y], equal) = (e.take(), precision.pick(Op::FeqS, Op::FeqD));
    e.put(equal.registers(T0, x, x));
    e.put(equal.registers(T1, y, y));
    e.put(op.registers(to, x, y));
    e.put(Op::And.registers(T0, T0, T1));
    skip(e, Op::Bne, [T0, ZERO], |e| {
        e.put(precision.pick(Op::FaddS, Op::FaddD).registers(to, x, y))
    });
}

/// A small number goes through an integer. Any other is whole already, or a NaN to make quiet.
pub(super) fn round(e: &mut Out, rounding: Rounding, precision: Precision) {
    let [to, x, limit] = e.take();
    e.put(precision.pick(Op::FsgnjxS, Op::FsgnjxD).registers(to, x, x));
    e.put(precision.pick(Op::FltS, Op::FltD).registers(T0, to, limit));
    e.put(precision.pick(Op::FminS, Op::FminD).registers(to, x, x));
    skip(e, Op::Beq, [T0, ZERO], |e| {
        e.put(precision.pick(Op::FcvtWS, Op::FcvtLD).rounded(T0, x, rounding));
        e.put(precision.pick(Op::FcvtSW, Op::FcvtDL).unary(to, T0));
        e.put(precision.pick(Op::FsgnjS, Op::FsgnjD).registers(to, to, x));
    });
}

fn load_reserved(e: &mut Out, op: Op, [old, address]: [Register; 2], atomicity: Atomicity) {
    let Atomicity { order, trap } = atomicity;
    e.may_trap(trap);
    e.put(op.unary(old, address).ordered(order.acquires(), order == MemoryOrder::SeqCst));
}

/// Makes a store if the reservation holds, and otherwise goes back to `start`.
fn store_or_retry(
    e: &mut Out,
    op: Op,
    [new, address]: [Register; 2],
    start: usize,
    atomicity: Atomicity,
) {
    e.may_trap(atomicity.trap);
    e.put(op.registers(T0, address, new).ordered(false, atomicity.order.releases()));
    repeat_unless_zero(e, T0, start);
}

/// Puts in `t0` the bits of `new` within the mask, and those of `old` elsewhere.
fn blend(e: &mut Out, old: Register, new: Register, mask: Register) {
    e.put(Op::Xor.registers(T0, old, new));
    e.put(Op::And.registers(T0, T0, mask));
    e.put(Op::Xor.registers(T0, T0, old));
}

pub(super) fn masked_update(e: &mut Out, op: Option<Op>, atomicity: Atomicity) {
    let ([old, mut new, address, mask], start) = (e.take(), e.bytes.len());
    load_reserved(e, Op::LrW, [old, address], atomicity);
    if let Some(op) = op {
        e.put(op.registers(T0, old, new));
        new = T0;
    }
    blend(e, old, new, mask);
    store_or_retry(e, Op::ScW, [T0, address], start, atomicity);
}

pub(super) fn compare_exchange(
    e: &mut Out,
    is_double: bool,
    is_masked: bool,
    atomicity: Atomicity,
) {
    let ([old, expected, new, address], start) = (e.take(), e.bytes.len());
    let mask = is_masked.then(|| register(e.reg()));
    let (load, store) = if is_double { (Op::LrD, Op::ScD) } else { (Op::LrW, Op::ScW) };
    load_reserved(e, load, [old, address], atomicity);
    let (mut found, mut stored) = (old, new);
    if let Some(mask) = mask {
        e.put(Op::And.registers(T0, old, mask));
        (found, stored) = (T0, T0);
    }
    skip(e, Op::Bne, [found, expected], |e| {
        mask.into_iter().for_each(|mask| blend(e, old, new, mask));
        store_or_retry(e, store, [stored, address], start, atomicity);
    });
}
