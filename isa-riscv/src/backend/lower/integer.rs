//! Integer arithmetic, logic and shifts. An instruction for half a register reads only the low
//! halves of its inputs, so those need no extension.

use farrier_machine::division_traps;
use farrier_machine::ir::{Opcode, Type, Value};
use farrier_machine::regalloc::VReg;

use super::Cx;
use super::build::{Build, NEW, ZERO};
use super::convert::{keep_field, narrow_source};
use crate::backend::inst::Inst;
use crate::encoder::{Imm12, Op};

/// The operand and the count of a shift by a constant that can become part of its user.
#[inline]
pub(super) fn absorb_shift(cx: &Cx, value: Value, op: Opcode) -> Option<(Value, u8)> {
    let shift = cx.absorb(value, op)?;
    Some((shift.arg(0), cx.constant_count(shift.arg(1), shift.ty)?))
}

#[inline]
pub(super) fn sum(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let ((x, y), op) = (cx.constant_last(inst), cx.isa.sized(inst.ty, Op::Add, Op::Addw));
    if let Some(mut addend) = cx.int(y) {
        let mut x = cx.low_reg(x);
        // Two immediates beat the two instructions that would materialise the constant.
        let first = addend.clamp(-2048, 2047);
        if first != addend && Imm12::new(addend - first).is_some() && !cx.is_in_loop() {
            (x, addend) = (cx.with(Op::Add, NEW, x, first), addend - first);
        }
        cx.with(op, to, x, addend);
    } else if !(op == Op::Add && cx.isa.has_zba && indexed_sum(cx, to, value).is_some()) {
        let (x, y) = (cx.low_reg(x), cx.low_reg(y));
        cx.binary(op, to, x, y);
    }
}

/// A sum at the register's whole width by Zba, if one term is scaled or extended.
fn indexed_sum(cx: &mut Cx, to: VReg, sum: Value) -> Option<VReg> {
    let inst = cx.inst(sum);
    [(inst.arg(1), inst.arg(0)), (inst.arg(0), inst.arg(1))].into_iter().find_map(
        |(index, base)| {
            let scaled =
                absorb_shift(cx, index, Opcode::Shl).filter(|shift| (1..=3).contains(&shift.1));
            let (index, count) = scaled.unwrap_or((index, 0));
            let (forms, index) = match narrow_source(cx, index) {
                Some(narrow) => {
                    ([Op::AddUw, Op::Sh1addUw, Op::Sh2addUw, Op::Sh3addUw], low_word(cx, narrow))
                }
                None if count > 0 => {
                    ([Op::Add, Op::Sh1add, Op::Sh2add, Op::Sh3add], cx.low_reg(index))
                }
                None => return None,
            };
            let base = cx.low_reg(base);
            Some(cx.binary(forms[usize::from(count)], to, index, base))
        },
    )
}

/// A register whose low half is an `i32`. A scaled sum is one instruction if the rest may be wrong.
#[inline]
pub(super) fn low_word(cx: &mut Cx, value: Value) -> VReg {
    let is_sum = cx.isa.has_zba && cx.absorb(value, Opcode::Iadd).is_some();
    is_sum.then(|| indexed_sum(cx, NEW, value)).flatten().unwrap_or_else(|| cx.low_reg(value))
}

#[inline]
pub(super) fn arithmetic(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (x, y) = (cx.low_reg(inst.arg(0)), cx.low_reg(inst.arg(1)));
    let sized = |whole, half| cx.isa.sized(inst.ty, whole, half);
    let scales = cx.isa.has_zba && !cx.isa.is_half(inst.ty);
    match (inst.op, cx.int_in(y)) {
        (Opcode::Isub, Some(less @ -2047..=2048)) => {
            cx.with(sized(Op::Add, Op::Addw), to, x, -less)
        }
        (Opcode::Isub, _) => cx.binary(sized(Op::Sub, Op::Subw), to, x, y),
        (Opcode::Imul, Some(3)) if scales => cx.binary(Op::Sh1add, to, x, x),
        (Opcode::Imul, Some(5)) if scales => cx.binary(Op::Sh2add, to, x, x),
        (Opcode::Imul, Some(9)) if scales => cx.binary(Op::Sh3add, to, x, x),
        (Opcode::Imul, _) => cx.binary(sized(Op::Mul, Op::Mulw), to, x, y),
        (Opcode::Umulhi, _) => cx.binary(Op::Mulhu, to, x, y),
        _ => cx.binary(Op::Mulh, to, x, y),
    };
}

#[inline]
pub(super) fn logic(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (x, y) = cx.constant_last(inst);
    let (op, with_inverse, on_one_bit) = match inst.op {
        Opcode::And => (Op::And, Op::Andn, Op::Bclri),
        Opcode::Or => (Op::Or, Op::Orn, Op::Bseti),
        _ => (Op::Xor, Op::Xnor, Op::Binvi),
    };
    if let Some(bits) = cx.int(y) {
        if op == Op::And && field(cx, to, x, bits).is_some() {
            return;
        }
        let x = if op == Op::And && bits >= 0 { cx.low_reg(x) } else { cx.reg(x) };
        let changed = if op == Op::And { !bits } else { bits };
        if cx.isa.has_zbs && changed.count_ones() == 1 && Imm12::new(bits).is_none() {
            cx.shift(on_one_bit, to, x, changed.trailing_zeros() as u8);
        } else {
            cx.with(op, to, x, bits);
        }
        return;
    }
    let inverse = |(x, y)| Some((with_inverse, x, cx.inverted(y)?));
    let fused = cx.isa.has_zbb.then(|| inverse((x, y)).or_else(|| inverse((y, x)))).flatten();
    let (op, x, y) = fused.unwrap_or((op, x, y));
    let (x, y) = (cx.reg(x), cx.reg(y));
    cx.binary(op, to, x, y);
}

/// Keeps the low bits of `x`, which may be a shift, where there is a better way than the mask.
#[inline]
fn field(cx: &mut Cx, to: VReg, x: Value, mask: i64) -> Option<VReg> {
    let len = (mask > 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones() as u8)?;
    let ty = cx.function.ty(x);
    let inside = absorb_shift(cx, x, Opcode::Ushr).filter(|shift| shift.1 + len <= ty.bits() as u8);
    let (x, start) = inside.unwrap_or((x, 0));
    if len == 1 && start > 0 && cx.isa.has_zbs {
        let x = cx.low_reg(x);
        return Some(cx.shift(Op::Bexti, to, x, start));
    }
    Imm12::new(mask).is_none().then(|| {
        let x = cx.low_reg(x);
        keep_field(cx, to, x, start, len)
    })
}

#[inline]
pub(super) fn shift(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (ty, x) = (inst.ty, inst.arg(0));
    let forms = match inst.op {
        Opcode::Shl => [Op::Sll, Op::Sllw, Op::Slli, Op::Slliw],
        Opcode::Ushr => [Op::Srl, Op::Srlw, Op::Srli, Op::Srliw],
        Opcode::Sshr => [Op::Sra, Op::Sraw, Op::Srai, Op::Sraiw],
        Opcode::Rotl => [Op::Rol, Op::Rolw, Op::Rori, Op::Roriw],
        _ => [Op::Ror, Op::Rorw, Op::Rori, Op::Roriw],
    };
    let Some(mut count) = cx.constant_count(inst.arg(1), ty) else {
        let (x, count) = (cx.low_reg(x), cx.reg(cx.shift_count(inst.arg(1), ty)));
        match cx.isa.sized(ty, forms[0], forms[1]) {
            Op::Sll if cx.isa.has_zbs && cx.int_in(x) == Some(1) => {
                cx.binary(Op::Bset, to, ZERO, count)
            }
            op => cx.binary(op, to, x, count),
        };
        return;
    };
    if inst.op == Opcode::Rotl {
        count = count.wrapping_neg() % ty.bits() as u8;
    }
    let is_scaled = inst.op == Opcode::Shl && count < 32 && cx.has_one_use(x);
    match (cx.isa.sized(ty, forms[2], forms[3]), is_scaled.then(|| narrow_source(cx, x)).flatten())
    {
        (_, Some(narrow)) => scaled_word(cx, to, narrow, count),
        // The whole shift does the same to an extended value, and can be compressed.
        (Op::Sraiw, _) if cx.low_bits(x) == x => {
            let x = cx.reg(x);
            cx.shift(Op::Srai, to, x, count)
        }
        (op, _) => {
            let x = cx.low_reg(x);
            cx.shift(op, to, x, count)
        }
    };
}

/// An `i32` that is widened with zeros and then shifted left.
fn scaled_word(cx: &mut Cx, to: VReg, narrow: Value, count: u8) -> VReg {
    let x = low_word(cx, narrow);
    if cx.isa.has_zba {
        return cx.shift(Op::SlliUw, to, x, count);
    }
    let raised = cx.shift(Op::Slli, NEW, x, 32);
    cx.shift(Op::Srli, to, raised, 32 - count)
}

/// The hardware never traps, and its remainder of MIN by -1 is 0.
pub(super) fn division(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (x, y) = (cx.reg(inst.arg(0)), cx.reg(inst.arg(1)));
    let [zero, overflow] = division_traps(inst, cx.int_in(y));
    if zero.is_some() || overflow.is_some() {
        let bits = inst.ty.bits() as u8;
        cx.emit(Inst::CheckDivision { zero, overflow, bits }, &[cx.input(x), cx.input(y)]);
    }
    let (whole, half) = match inst.op {
        Opcode::Udiv => (Op::Divu, Op::Divuw),
        Opcode::Urem => (Op::Remu, Op::Remuw),
        Opcode::Sdiv => (Op::Div, Op::Divw),
        _ => (Op::Rem, Op::Remw),
    };
    cx.binary(cx.isa.sized(inst.ty, whole, half), to, x, y);
}

pub(super) fn unary(cx: &mut Cx, value: Value) {
    let (inst, to) = (cx.inst(value), cx.reg(value));
    // In qemu 7, `ctzw` of 0 goes on into the upper half.
    let x = if inst.op == Opcode::Ctz { cx.reg(inst.arg(0)) } else { cx.low_reg(inst.arg(0)) };
    let sized = |whole, half| cx.isa.sized(inst.ty, whole, half);
    match inst.op {
        Opcode::Clz => cx.unary(sized(Op::Clz, Op::Clzw), to, x),
        Opcode::Ctz => cx.unary(sized(Op::Ctz, Op::Ctzw), to, x),
        Opcode::Popcnt => cx.unary(sized(Op::Cpop, Op::Cpopw), to, x),
        _ if !cx.isa.is_64() => cx.unary(Op::Rev32, to, x),
        _ if inst.ty == Type::I64 => cx.unary(Op::Rev64, to, x),
        _ => {
            let reversed = cx.unary(Op::Rev64, NEW, x);
            cx.shift(Op::Srai, to, reversed, 32)
        }
    };
}
