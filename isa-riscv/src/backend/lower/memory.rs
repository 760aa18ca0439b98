//! Loads, stores and fences, with the psABI's mapping of C11's orders.

use farrier_machine::ir::{Access, MemoryOrder, Type};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Base, Constant, Isa};

use super::build::{Build, NEW, ZERO};
use super::{Cx, lanes};
use crate::backend::inst::Inst;
use crate::encoder::{Imm12, Op};

/// The same address with an offset that fits. One in the frame is left to the encoder.
#[inline]
fn reachable(cx: &mut Cx, at: Address) -> Address {
    match (at.base, Imm12::split(at.offset.into())) {
        (Base::Reg(base), (high, low)) if high != 0 => {
            Address::at(cx.with(Op::Add, NEW, base, high), low.get() as i32)
        }
        _ => at,
    }
}

#[inline]
fn fence_if(cx: &mut Cx, is_needed: bool, op: Op) {
    if is_needed {
        cx.emit(Inst::Nullary(op), &[]);
    }
}

pub(super) fn fence(cx: &mut Cx, order: MemoryOrder) {
    let op = match order {
        MemoryOrder::Relaxed => return,
        MemoryOrder::Acquire => Op::FenceAcquire,
        MemoryOrder::Release => Op::FenceRelease,
        MemoryOrder::AcquireRelease => Op::FenceTso,
        MemoryOrder::SeqCst => Op::Fence,
    };
    cx.emit(Inst::Nullary(op), &[]);
}

#[inline]
pub(super) fn load(cx: &mut Cx, to: VReg, ty: Type, signed: bool, at: Address, access: Access) {
    let at = reachable(cx, at);
    let op = match (ty, access.bytes, signed) {
        (Type::V128, ..) => return lanes::load(cx, to, at, access),
        (Type::F32, ..) => Op::Flw,
        (Type::F64, ..) => Op::Fld,
        (_, 1, true) => Op::Lb,
        (_, 1, false) => Op::Lbu,
        (_, 2, true) => Op::Lh,
        (_, 2, false) => Op::Lhu,
        (Type::I64, 4, false) => Op::Lwu,
        (_, 4, _) => Op::Lw,
        _ => Op::Ld,
    };
    fence_if(cx, access.effective_order() == MemoryOrder::SeqCst, Op::Fence);
    cx.emit_access(|memory| Inst::Load(op, memory), &[Operand::write(to)], at, access.trap);
    fence_if(cx, access.effective_order().acquires(), Op::FenceAcquire);
}

#[inline]
pub(super) fn store(cx: &mut Cx, mut from: VReg, mut ty: Type, at: Address, access: Access) {
    let at = reachable(cx, at);
    if matches!(cx.constant_in(from), Some(Constant::Float(_, 0)))
        && access.bytes <= cx.isa.bits() / 8
    {
        (from, ty) = (ZERO, cx.isa.pointer());
    }
    let op = match (ty, access.bytes) {
        (Type::V128, _) => return lanes::store(cx, from, at, access),
        (Type::F32, _) => Op::Fsw,
        (Type::F64, _) => Op::Fsd,
        (_, 1) => Op::Sb,
        (_, 2) => Op::Sh,
        (_, 4) => Op::Sw,
        _ => Op::Sd,
    };
    fence_if(cx, access.effective_order().releases(), Op::FenceRelease);
    cx.emit_access(|memory| Inst::Store(op, memory), &[cx.input(from)], at, access.trap);
    fence_if(cx, access.effective_order() == MemoryOrder::SeqCst, Op::Fence);
}

/// A whole address in one register.
pub(super) fn pointer(cx: &mut Cx, at: Address) -> VReg {
    match at.base {
        Base::Reg(base) if at.offset == 0 => base,
        Base::Reg(base) => cx.with(Op::Add, NEW, base, at.offset.into()),
        Base::Frame(_) => {
            let to = cx.temp(cx.isa.pointer());
            cx.emit_access(Inst::Address, &[Operand::write(to)], at, None);
            to
        }
    }
}
