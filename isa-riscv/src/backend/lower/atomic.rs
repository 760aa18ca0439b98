//! Atomic updates, and RV32's 64-bit atomic accesses.

use farrier_machine::ir::{Access, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, ValueRegs};

use super::Cx;
use super::build::{Build, NEW, ZERO};
use super::convert::keep_field;
use super::memory::{load, pointer, store};
use crate::backend::inst::Inst;
use crate::encoder::Op;

/// The order that C's `__atomic` functions call sequentially consistent.
const SEQ_CST: i64 = 5;

pub(super) fn lower(cx: &mut Cx, value: Value) {
    let (inst, at) = (cx.inst(value), cx.address(value));
    let (address, bytes) = (pointer(cx, at), inst.access().bytes);
    if bytes > cx.isa.bits() / 8 {
        return by_library(cx, value, address);
    }
    if bytes < 4 {
        return within_word(cx, value, address);
    }
    let (to, mut operand, is_double) = (cx.reg(value), cx.reg(inst.arg(1)), bytes == 8);
    if inst.op == Opcode::AtomicCas {
        let new = cx.reg(inst.arg(2));
        let machine =
            Inst::CompareExchange { is_double, is_masked: false, atomicity: inst.access().into() };
        return emit_loop(cx, machine, to, &[operand, new, address]);
    }
    if inst.op == Opcode::AtomicSub {
        operand = cx.binary(Op::Sub, NEW, ZERO, operand);
    }
    cx.define(
        Inst::Atomic(update(inst.op, is_double), inst.access().into()),
        to,
        [operand, address],
    );
}

fn update(op: Opcode, is_double: bool) -> Op {
    let forms = match op {
        Opcode::AtomicAnd => [Op::AmoandW, Op::AmoandD],
        Opcode::AtomicOr => [Op::AmoorW, Op::AmoorD],
        Opcode::AtomicXor => [Op::AmoxorW, Op::AmoxorD],
        Opcode::AtomicSwap => [Op::AmoswapW, Op::AmoswapD],
        _ => [Op::AmoaddW, Op::AmoaddD],
    };
    forms[usize::from(is_double)]
}

/// A loop reads its inputs again after it has written its result.
fn emit_loop(cx: &mut Cx, inst: Inst, to: VReg, inputs: &[VReg]) {
    let inputs = inputs.iter().map(|&reg| cx.input(reg));
    let operands: Vec<_> = [Operand::write(to).early()].into_iter().chain(inputs).collect();
    cx.emit(inst, &operands);
}

/// An operation on one or two bytes is one on their whole word that keeps the other bytes.
fn within_word(cx: &mut Cx, value: Value, address: VReg) {
    let (inst, bits) = (cx.inst(value), 8 * cx.inst(value).access().bytes);
    let word = cx.with(Op::And, NEW, address, -4);
    // Shifts of words take their counts modulo 32.
    let place = cx.shift(Op::Slli, NEW, address, 3);
    let raise =
        |cx: &mut Cx, x| cx.binary(cx.isa.sized(Type::I32, Op::Sll, Op::Sllw), NEW, x, place);
    let placed = |cx: &mut Cx, position| {
        let x = cx.low_reg(inst.arg(position));
        let field = keep_field(cx, NEW, x, 0, bits);
        raise(cx, field)
    };
    let (ones, old) = (cx.number((1 << bits) - 1), cx.temp(Type::I32));
    let mut operand = placed(cx, 1);
    match inst.op {
        Opcode::AtomicAnd | Opcode::AtomicOr | Opcode::AtomicXor => {
            if inst.op == Opcode::AtomicAnd {
                let mask = raise(cx, ones);
                let others = cx.with(Op::Xor, NEW, mask, -1);
                operand = cx.binary(Op::Or, NEW, operand, others);
            }
            cx.define(
                Inst::Atomic(update(inst.op, false), inst.access().into()),
                old,
                [operand, word],
            );
        }
        Opcode::AtomicCas => {
            let inputs = [operand, placed(cx, 2), word, raise(cx, ones)];
            let machine = Inst::CompareExchange {
                is_double: false,
                is_masked: true,
                atomicity: inst.access().into(),
            };
            emit_loop(cx, machine, old, &inputs);
        }
        op => {
            let op = (op != Opcode::AtomicSwap).then_some(if op == Opcode::AtomicAdd {
                Op::Add
            } else {
                Op::Sub
            });
            let inputs = [operand, word, raise(cx, ones)];
            emit_loop(cx, Inst::MaskedUpdate(op, inst.access().into()), old, &inputs);
        }
    }
    if cx.is_needed(value) {
        let lowered = cx.binary(cx.isa.sized(Type::I32, Op::Srl, Op::Srlw), NEW, old, place);
        let to = cx.reg(value);
        cx.binary(Op::And, to, lowered, ones);
    }
}

/// RV32 has no 64-bit atomic instruction.
fn by_library(cx: &mut Cx, value: Value, address: VReg) {
    let inst = cx.inst(value);
    if inst.trap.is_some() {
        // A fault inside the library would have no trap code.
        let (ignored, probe) = (cx.temp(Type::I32), Access::of(Type::I8).trapping(inst.trap));
        load(cx, ignored, Type::I32, false, Address::at(address, 0), probe);
    }
    let word = |reg| (ValueRegs::from_iter([reg]), Type::I32);
    let (address, order) = (word(address), word(cx.number(SEQ_CST)));
    let result = (inst.op != Opcode::Store).then(|| (cx.regs(value), Type::I64));
    let name = match inst.op {
        Opcode::Load => return cx.call_library_with(&"__atomic_load_8", &[address, order], result),
        Opcode::AtomicCas => {
            // The library replaces the expected value with the one that it found.
            let (slot, half) = (cx.scratch_memory(Type::I64), Access::of(Type::I32));
            for (offset, &part) in [0, 4].into_iter().zip(&*cx.regs(inst.arg(1))) {
                store(cx, part, Type::I32, slot.plus(offset), half);
            }
            let new = (cx.regs(inst.arg(2)), Type::I64);
            let args = [address, word(pointer(cx, slot)), new, order, order];
            cx.call_library_with(&"__atomic_compare_exchange_8", &args, None);
            for (offset, &part) in [0, 4].into_iter().zip(&*cx.regs(value)) {
                load(cx, part, Type::I32, false, slot.plus(offset), half);
            }
            return;
        }
        Opcode::Store => &"__atomic_store_8",
        Opcode::AtomicAdd => &"__atomic_fetch_add_8",
        Opcode::AtomicSub => &"__atomic_fetch_sub_8",
        Opcode::AtomicAnd => &"__atomic_fetch_and_8",
        Opcode::AtomicOr => &"__atomic_fetch_or_8",
        Opcode::AtomicXor => &"__atomic_fetch_xor_8",
        _ => &"__atomic_exchange_8",
    };
    let operand = (cx.regs(inst.arg(1)), Type::I64);
    cx.call_library_with(name, &[address, operand, order], result);
}
