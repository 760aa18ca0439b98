//! Loads, stores and atomic updates.

use std::iter::successors;

use farrier_machine::ir::{Access, AccessKind, Effect, IndexMode, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Base, Constant};

use super::put::Input;
use super::{Cx, size};
use crate::a64::backend::abi::ZERO;
use crate::a64::backend::inst::Inst;
use crate::a64::encoder::{LaneTransfer, Ordered, Template, Transfer};

/// How many instructions back an earlier access to the same bytes is looked for.
const PROBE_WINDOW: usize = 24;

/// The store, or the load that widens with zeros, of some bytes of a register of type `ty`.
#[inline]
pub(crate) fn transfer(ty: Type, bytes: u8, is_store: bool) -> Transfer {
    use Transfer::*;
    const INTEGERS: &[[Transfer; 2]] =
        &[[LdrbW, StrbW], [LdrhW, StrhW], [LdrW, StrW], [LdrX, StrX]];
    const OTHERS: &[[Transfer; 2]] =
        &[[LdrB, StrB], [LdrH, StrH], [LdrS, StrS], [LdrD, StrD], [LdrQ, StrQ]];
    let table = if ty.is_int() { INTEGERS } else { OTHERS };
    table[bytes.trailing_zeros() as usize][usize::from(is_store)]
}

#[inline]
pub(super) fn load(cx: &mut Cx<'_>, to: VReg, ty: Type, signed: bool, at: Address, access: Access) {
    let operands = [Operand::write(to)];
    if access.effective_order().acquires() {
        return at_base(cx, Ordered::Ldar.op(size(access.bytes.into())), &operands, at, access);
    }
    let op = match (signed, access.bytes, ty) {
        (true, 1, Type::I32) => Transfer::LdrsbW,
        (true, 2, Type::I32) => Transfer::LdrshW,
        (true, 1, _) => Transfer::LdrsbX,
        (true, 2, _) => Transfer::LdrshX,
        (true, 4, Type::I64) => Transfer::LdrswX,
        _ => transfer(ty, access.bytes, false),
    };
    emit(cx, op, operands[0], at, access);
}

#[inline]
pub(super) fn store(cx: &mut Cx<'_>, from: VReg, ty: Type, at: Address, access: Access) {
    let (ty, data) = match cx.constant_in(from) {
        Some(Constant::Float(_, 0)) if access.bytes <= 8 => {
            (Type::I64, Operand::non_allocatable(ZERO))
        }
        _ => (ty, cx.read_or_zero(from)),
    };
    if access.effective_order().releases() {
        return at_base(cx, Ordered::Stlr.op(size(access.bytes.into())), &[data], at, access);
    }
    emit(cx, transfer(ty, access.bytes, true), data, at, access);
}

#[inline]
fn emit(cx: &mut Cx<'_>, op: Transfer, data: Operand, mut at: Address, access: Access) {
    // As an index, an offset that is out of range can be made ahead of the loop.
    if matches!(at, Address { base: Base::Reg(_), index: None, .. })
        && op.offset(at.offset).is_none()
        && cx.is_in_innermost_loop()
    {
        let offset = cx.shared_constant(Type::I64, at.offset as u128);
        at = Address {
            index: Some((offset, IndexMode { shift: 0, is_narrow: false })),
            offset: 0,
            ..at
        };
    }
    cx.emit_access(|memory| Inst::Transfer(op, memory), &[data], at, access.trap);
}

/// A store of a vector may write its lower half before the upper one faults, so a load goes first.
#[inline]
pub(super) fn probe(cx: &mut Cx<'_>, store: Value) {
    let access = cx.inst(store).access();
    let may_tear = access.bytes == 16 && access.align < 16 && access.trap.is_some();
    if may_tear && cx.ty(cx.inst(store).arg(1)) == Type::V128 && !was_accessed(cx, store) {
        let (unused, at) = (cx.temp(Type::V128), cx.address(store));
        emit(cx, Transfer::LdrQ, Operand::write(unused), at, access);
    }
}

/// Whether an access shortly before this one would have faulted in its place.
fn was_accessed(cx: &Cx<'_>, store: Value) -> bool {
    let earlier = successors(Some(store), |&value| cx.function.previous_inst(value));
    let earlier = earlier.skip(1).take(PROBE_WINDOW).map(|value| (value, cx.inst(value)));
    earlier
        .take_while(|(_, inst)| inst.op == Opcode::Store || inst.op.effect() != Effect::Write)
        .filter(|(_, inst)| matches!(inst.op, Opcode::Load | Opcode::Store) && inst.may_trap())
        .any(|(value, inst)| inst.access().bytes == 16 && cx.is_same_address(value, store))
}

/// An access by an instruction that has no address modes. A second operand is a tied input.
pub(super) fn at_base(
    cx: &mut Cx<'_>,
    op: impl Into<Template>,
    operands: &[Operand],
    at: Address,
    access: Access,
) {
    let (op, is_tied) = (op.into(), operands.len() > 1);
    cx.emit_access(|memory| Inst::AtBase { op, is_tied, memory }, operands, at, access.trap);
}

/// Stores a lane straight from its vector, if that is what the store's value is.
#[inline]
pub(super) fn store_lane(cx: &mut Cx<'_>, value: Value) -> bool {
    let Some(extract) = cx.absorb(cx.inst(value).arg(1), Opcode::Extract) else { return false };
    let (access, bytes) = (cx.inst(value).access(), extract.shape.lane().bytes());
    if u32::from(access.bytes) != bytes || access.kind == AccessKind::Atomic {
        return false;
    }
    let (vector, at) = (cx.reg(extract.arg(0)), cx.address(value));
    match extract.lane() {
        0 => store(cx, vector, Type::V128, at, access),
        lane => at_base(
            cx,
            LaneTransfer::St1.op(size(bytes), lane),
            &[Operand::read(vector)],
            at,
            access,
        ),
    }
    true
}

/// The loop writes the old value while it may still need its inputs.
pub(super) fn atomic(cx: &mut Cx<'_>, to: VReg, value: Value) {
    let (inst, at) = (cx.inst(value), cx.address(value));
    let (old, size) = (Operand::write(to).early(), size(inst.access().bytes.into()));
    let input = |cx: &mut Cx<'_>, position| {
        let reg = inst.arg(position).reg(cx);
        cx.read_or_zero(reg)
    };
    let order = inst.access().order;
    if inst.op == Opcode::AtomicCas {
        let operands = [old, input(cx, 1), input(cx, 2)];
        cx.emit_access(
            |memory| Inst::CompareExchange(size, order, memory),
            &operands,
            at,
            inst.trap,
        );
    } else {
        let operands = [old, cx.scratch(Type::I64), input(cx, 1)];
        cx.emit_access(
            |memory| Inst::Update(inst.op, size, order, memory),
            &operands,
            at,
            inst.trap,
        );
    }
}
