//! Extensions, truncations and bitcasts, and the proofs that one changes nothing.

use farrier_machine::ir::{self, Function, Opcode, Type, Value};
use farrier_machine::regalloc::VReg;
use farrier_machine::{Isa, possible_bits};

use super::build::{Build, NEW, ZERO};
use super::integer::{absorb_shift, low_word};
use super::{Cx, memory};
use crate::backend::RiscV;
use crate::encoder::Op;

#[inline]
pub(in crate::backend) fn is_needless_conversion(
    isa: &RiscV,
    function: &Function,
    inst: &ir::Inst,
) -> bool {
    let (x, source) = (inst.arg(0), &function[inst.arg(0)]);
    let is_small = || possible_bits(function, x) >> 31 == 0;
    match (inst.op, source.ty) {
        (Opcode::Uext, Type::I32) => is_small(),
        (Opcode::Uext, _) => source.op == Opcode::Load,
        (Opcode::Trunc, Type::I64) if isa.is_64() => {
            let count = || function.as_constant(source.arg(1)).unwrap_or(0);
            matches!(source.op, Opcode::Sext | Opcode::LoadSigned)
                || (source.op == Opcode::Sshr && count() & 32 != 0)
                || is_small()
        }
        _ => false,
    }
}

/// The `i32` that `value` widens with zeros, if that takes an instruction.
#[inline]
pub(super) fn narrow_source(cx: &Cx, value: Value) -> Option<Value> {
    let inst = cx.inst(value);
    let widens_word = inst.op == Opcode::Uext && cx.function.ty(inst.arg(0)) == Type::I32;
    (widens_word && !is_needless_conversion(cx.isa, cx.function, inst)).then(|| inst.arg(0))
}

/// The `len` bits of `x` from `start` on, widened with zeros.
/// A mask is one instruction where shifts are two, if it is made once for many uses.
pub(super) fn keep_field(cx: &mut Cx, to: VReg, x: VReg, start: u8, len: u8) -> VReg {
    let (isa, mask) = (cx.isa, (u64::MAX >> (64 - len)) as i64);
    match (start, len) {
        (0, 16) if isa.has_zbb => {
            cx.unary(if isa.is_64() { Op::ZextH64 } else { Op::ZextH32 }, to, x)
        }
        (0, 32) if isa.has_zba => cx.binary(Op::AddUw, to, x, ZERO),
        (0, _) if len < 12 || cx.is_in_loop() || len == 32 => cx.with(Op::And, to, x, mask),
        _ if start + len == isa.bits() => cx.shift(Op::Srli, to, x, start),
        _ => {
            let raised = cx.shift(Op::Slli, NEW, x, isa.bits() - start - len);
            cx.shift(Op::Srli, to, raised, isa.bits() - len)
        }
    }
}

/// Fills the register from its low `bits`.
pub(super) fn extend(cx: &mut Cx, to: VReg, x: VReg, bits: u8, signed: bool) -> VReg {
    match bits {
        _ if !signed => keep_field(cx, to, x, 0, bits),
        32 => cx.with(cx.isa.sized(Type::I32, Op::Add, Op::Addw), to, x, 0),
        _ if cx.isa.has_zbb => cx.unary(if bits == 8 { Op::SextB } else { Op::SextH }, to, x),
        _ => {
            let raised = cx.shift(Op::Slli, NEW, x, cx.isa.bits() - bits);
            cx.shift(Op::Srai, to, raised, cx.isa.bits() - bits)
        }
    }
}

#[inline]
pub(super) fn extension(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (x, signed) = (inst.arg(0), inst.op == Opcode::Sext);
    let bits = cx.function.ty(x).bits() as u8;
    if !signed && let Some((at, access)) = cx.fold_load(x) {
        return memory::load(cx, to, cx.isa.pointer(), false, at, access);
    }
    if let Some((x, count)) = absorb_shift(cx, x, Opcode::Shl).filter(|_| bits == 32) {
        let x = cx.low_reg(x);
        let raised = cx.shift(Op::Slli, NEW, x, 32 + count);
        cx.shift(Op::Srli, to, raised, 32);
    } else {
        let x = low_word(cx, x);
        extend(cx, to, x, bits, signed);
    }
}

/// From a 64-bit register. The operation before it may have a form that extends as well.
pub(super) fn truncation(cx: &mut Cx, value: Value) {
    let (wide, to) = (cx.inst(value).arg(0), cx.reg(value));
    if cx.function.ty(wide) == Type::I64 {
        if let Some((x, 32)) = absorb_shift(cx, wide, Opcode::Ushr) {
            let x = cx.reg(x);
            cx.shift(Op::Srai, to, x, 32);
            return;
        }
        for (opcode, op) in
            [(Opcode::Iadd, Op::Addw), (Opcode::Isub, Op::Subw), (Opcode::Imul, Op::Mulw)]
        {
            let Some(inst) = cx.absorb(wide, opcode) else { continue };
            let (x, y) = (cx.reg(inst.arg(0)), cx.reg(inst.arg(1)));
            match cx.int_in(y) {
                Some(addend) if op == Op::Addw => cx.with(op, to, x, addend),
                _ => cx.binary(op, to, x, y),
            };
            return;
        }
    }
    let x = cx.reg(wide);
    extend(cx, to, x, 32, true);
}

pub(super) fn bitcast(cx: &mut Cx, value: Value) {
    let x = cx.inst(value).arg(0);
    let (to, from) = ((cx.regs(value), cx.ty(value)), (cx.regs(x), cx.ty(x)));
    let op = match from.1 {
        Type::I32 => Op::FmvWX,
        Type::F32 => Op::FmvXW,
        Type::I64 if cx.isa.is_64() => Op::FmvDX,
        Type::F64 if cx.isa.is_64() => Op::FmvXD,
        _ => return cx.reinterpret(to, from),
    };
    cx.unary(op, to.0.first(), from.0.first());
}
