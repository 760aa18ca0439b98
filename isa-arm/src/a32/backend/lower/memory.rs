//! Loads, stores, atomic operations and the addresses of symbols.
//!
//! Atomics follow the usual mapping: a barrier before what releases, and one after what acquires or
//! is sequentially consistent.

use farrier_machine::ir::{Access, AccessKind, AddressMode, MemoryOrder, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Base};

use super::{Cx, Operands};
use crate::a32::backend::abi::core;
use crate::a32::backend::inst::{Inst, Update};
use crate::a32::encoder::{Alu, Exclusive, MAX_FLOAT_OFFSET, Transfer};

/// Whether `vldr` and `vstr` can do it.
fn is_aligned(access: Access) -> bool {
    access.align >= 4
}

/// An offset that is too large still works, through `ip`, but is better added once.
pub(crate) fn has_address_mode(mode: AddressMode, ty: Type, access: Access) -> bool {
    let reach = match access.bytes {
        _ if access.kind == AccessKind::Atomic => 0,
        _ if !ty.is_int() => u32::from(is_aligned(access) && ty != Type::V128) * MAX_FLOAT_OFFSET,
        4 => Transfer::Ldr.max_offset(),
        // A byte may turn out to be loaded with its sign.
        _ => Transfer::Ldrh.max_offset(),
    };
    match mode.index {
        Some(index) => {
            let may_shift = access.bytes != 2 || index.shift == 0;
            ty.is_int() && reach > 0 && mode.offset == 0 && may_shift && index.shift < 32
        }
        None => mode.offset.unsigned_abs() <= reach,
    }
}

/// Loads `data` if it is a definition, and else stores it.
#[inline]
pub(super) fn transfer(
    cx: &mut Cx<'_>,
    data: Operand,
    ty: Type,
    is_signed: bool,
    at: Address,
    access: Access,
) {
    let (loads, bytes, order) = (data.is_def(), access.bytes, access.effective_order());
    fence_if(cx, !loads && order.releases());
    if ty.is_int() {
        let op = match (loads, bytes, is_signed) {
            (true, 1, false) => Transfer::Ldrb,
            (true, 1, true) => Transfer::Ldrsb,
            (true, 2, false) => Transfer::Ldrh,
            (true, 2, true) => Transfer::Ldrsh,
            (true, ..) => Transfer::Ldr,
            (false, 1, _) => Transfer::Strb,
            (false, 2, _) => Transfer::Strh,
            (false, ..) => Transfer::Str,
        };
        cx.emit_access(|memory| Inst::Transfer(op, memory), &[data], at, access.trap);
    } else {
        // Only an S register can be a single lane of an access.
        let data =
            if ty == Type::V128 && bytes == 4 { data.within(cx.isa.low_vectors) } else { data };
        let is_aligned = is_aligned(access);
        let machine = |memory| Inst::TransferFloat { loads, is_aligned, bytes, memory };
        cx.emit_access(machine, &[data], at, access.trap);
    }
    fence_after(cx, loads, order);
}

#[inline]
pub(super) fn fence_if(cx: &mut Cx<'_>, is_needed: bool) {
    if is_needed {
        cx.emit(Inst::Fence, &[]);
    }
}

#[inline]
fn fence_after(cx: &mut Cx<'_>, reads: bool, order: MemoryOrder) {
    fence_if(cx, order == MemoryOrder::SeqCst || (reads && order.acquires()));
}

/// An address, all in one register.
pub(super) fn pointer(cx: &mut Cx<'_>, address: Address) -> VReg {
    if let Address { base: Base::Reg(base), index: None, offset: 0 } = address {
        return base;
    }
    let sum = cx.temp(Type::I32);
    cx.emit_access(Inst::Address, &[Operand::write(sum)], address, None);
    sum
}

/// Everything atomic but the loads and stores of one register.
pub(super) fn atomic(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (size, words) = match inst.access().bytes {
        1 => (Exclusive::Byte, 1),
        2 => (Exclusive::Half, 1),
        4 => (Exclusive::Word, 1),
        _ => (Exclusive::Pair, 2),
    };
    let update = match inst.op {
        Opcode::Load => Update::Load,
        Opcode::Store | Opcode::AtomicSwap => Update::Swap,
        Opcode::AtomicCas => Update::CompareExchange,
        Opcode::AtomicAdd => Update::Compute(Alu::Add, Alu::Adc),
        Opcode::AtomicSub => Update::Compute(Alu::Sub, Alu::Sbc),
        Opcode::AtomicAnd => Update::Compute(Alu::And, Alu::And),
        Opcode::AtomicOr => Update::Compute(Alu::Orr, Alu::Orr),
        _ => Update::Compute(Alu::Eor, Alu::Eor),
    };
    // A pair must be an even register and the next: the old value takes r0, and the new r2.
    let paired = |operand: Operand, number| {
        if words == 2 { operand.fixed(core(number as u8)) } else { operand }
    };
    let address = cx.address(value);
    let (address, mut operands) = (Address::at(pointer(cx, address), 0), Operands::new());
    for word in 0..words {
        let old = if inst.op == Opcode::Store { cx.temp(Type::I32) } else { cx.regs(value)[word] };
        let old = paired(Operand::write(old), word);
        operands.push(if inst.op == Opcode::Load { old } else { old.early() });
    }
    let mut inputs = inst.args()[1..].iter();
    match update {
        Update::Compute(..) => {
            operands.extend((2..2 + words).map(|number| paired(cx.scratch(Type::I32), number)));
        }
        Update::CompareExchange => {
            let expected = inputs.next().map_or(value, |&expected| expected);
            operands.extend(expected_words(cx, expected, inst.access().bytes));
        }
        _ => {}
    }
    for &input in inputs {
        let is_stored = !matches!(update, Update::Compute(..));
        for (word, &reg) in cx.regs(input).iter().enumerate() {
            operands.push(if is_stored {
                paired(Operand::read(reg), 2 + word)
            } else {
                Operand::read(reg)
            });
        }
    }
    let order = inst.access().order;
    fence_if(cx, inst.op != Opcode::Load && order.releases());
    cx.emit_access(|memory| Inst::Atomic(update, size, memory), &operands, address, inst.trap);
    fence_after(cx, inst.op != Opcode::Store, order);
}

/// What an exchange compares with: only the bytes that it loads.
fn expected_words(cx: &mut Cx<'_>, expected: Value, bytes: u8) -> Operands {
    let regs = cx.regs(expected);
    if bytes >= 4 {
        return regs.iter().map(|&reg| Operand::read(reg)).collect();
    }
    let low = super::define_new(cx, super::integer::field(false, 0, 8 * bytes), Type::I32, &regs);
    Operands::from_slice(&[Operand::read(low)])
}
