//! Vector instructions. Each says which lanes it needs, and a `vsetivli` goes before it unless they
//! are known to be current. That is known from the last one, up to the end of a block or a call.

use farrier_machine::Memory;

use super::constants::{integer, is_cheap_integer};
use super::{Assemble, LabelUse, Out, T0, T1, ZERO, register};
use crate::backend::inst::VectorInst;
use crate::encoder::{Lanes, Op, Register, VectorOp, VectorOperand};

const V0: Register = Register::ZERO;
const BYTES: Lanes = Lanes::new(1, 16).unwrap();

fn select(e: &mut Out, lanes: Lanes) {
    if e.state.replace(lanes) != Some(lanes) {
        e.put(lanes.select());
    }
}

/// Selects any lanes that fill 128 bits.
fn select_whole(e: &mut Out) -> Lanes {
    let lanes = e.state.filter(|lanes| lanes.bytes() * lanes.count() == 16).unwrap_or(BYTES);
    select(e, lanes);
    lanes
}

fn put(
    e: &mut Out,
    op: VectorOp,
    [to, first]: [Register; 2],
    last: VectorOperand,
    is_masked: bool,
) {
    e.put(op.with(to, first, last, is_masked).expect("lowering picks forms that exist"));
}

pub(super) fn operation(e: &mut Out, inst: &VectorInst) {
    let ([to, first], last) = (e.take(), inst.source.map(|()| register(e.reg())));
    if matches!(inst.op, VectorOp::Aaddu | VectorOp::Smul) {
        e.put(Op::RoundHalvesUp.alone());
    }
    match inst.lanes {
        Some(lanes) => select(e, lanes),
        None => _ = select_whole(e),
    }
    if let Some(rounding) = inst.rounding {
        e.put(rounding.select(T0));
    }
    put(e, inst.op, [to, first], last, inst.is_masked);
    if inst.rounding.is_some() {
        e.put(Op::Fsrm.unary(ZERO, T0));
    }
}

/// Even a copy of a whole register is illegal until some type has been set.
pub(super) fn copy(e: &mut Out, to: Register, from: Register) {
    select(e, e.state.unwrap_or(BYTES));
    put(e, VectorOp::Copy, [to, from], VectorOperand::Nothing, false);
}

/// Vector accesses have no offset.
fn pointer(e: &mut Out, (base, offset): (Register, i32)) -> Register {
    if offset == 0 {
        return base;
    }
    e.add(T1, base, offset);
    T1
}

pub(super) fn load(e: &mut Out, lanes: Lanes, memory: &Memory) {
    let ([to], place) = (e.take(), e.take_address(memory));
    let address = pointer(e, place);
    select(e, lanes);
    e.may_trap(memory.trap);
    e.put(lanes.load(to, address));
}

/// A store that runs off the end of memory would write its first lanes, so the last byte is tried
/// before it.
pub(super) fn store(e: &mut Out, lanes: Lanes, memory: &Memory) {
    let ([from], place) = (e.take(), e.take_address(memory));
    let address = pointer(e, place);
    select(e, lanes);
    if memory.trap.is_some() {
        e.may_trap(memory.trap);
        e.with(Op::Lb, ZERO, address, (lanes.bytes() * lanes.count() - 1) as i32);
        e.may_trap(memory.trap);
    }
    e.put(lanes.store(from, address));
}

pub(super) fn spill(e: &mut Out, from: Register, place: (Register, i32)) {
    let (address, lanes) = (pointer(e, place), select_whole(e));
    e.put(lanes.store(from, address));
}

pub(super) fn reload(e: &mut Out, to: Register, place: (Register, i32)) {
    let (address, lanes) = (pointer(e, place), select_whole(e));
    e.put(lanes.load(to, address));
}

pub(super) fn constant(e: &mut Out, to: Register, bits: u128) {
    if bits == 0 || bits == u128::MAX {
        select_whole(e);
        return put(e, VectorOp::Merge, [to, V0], VectorOperand::Immediate(bits as i8), false);
    }
    let mut shapes = [1, 2, 4, 8].into_iter().filter_map(|bytes| Lanes::new(bytes, 16 / bytes));
    if let Some(lanes) = shapes.find(|lanes| bits.rotate_left(8 * lanes.bytes()) == bits) {
        let lane = (bits as i128 >> (128 - 8 * lanes.bytes())) as i64;
        let small = VectorOp::Merge.immediate(lane);
        if small.is_some() || is_cheap_integer(e, lane, 8 * lanes.bytes()) {
            if small.is_none() {
                integer(e, T1, lane);
            }
            select(e, lanes);
            return put(
                e,
                VectorOp::Merge,
                [to, V0],
                small.unwrap_or(VectorOperand::Scalar(T1)),
                false,
            );
        }
    }
    let label = e.pooled(16, bits);
    e.refer(LabelUse::Relative { op: Op::Addi, to: T1, through: T1 }, label);
    reload(e, to, (T1, 0));
}
