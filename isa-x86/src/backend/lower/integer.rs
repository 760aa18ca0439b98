//! Integer arithmetic.

use farrier_machine::ir::{self, IndexMode, Opcode, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Base, division_traps};

use super::{
    Cx, Rhs, emit_with, fixed, folds, immediate, immediate_in, input, read_low, size_of,
    size_of_bytes,
};
use crate::backend::inst::{Division, Inst, RegOrMem};
use crate::encoder::{Alu, Bmi, RAX, RCX, RDX, RegRm, Shift, Size, Unary};

#[inline]
pub(super) fn lower(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    if !cx.isa.fits(inst.ty) {
        return add_pair(cx, value, inst);
    }
    let (to, size) = (cx.reg(value), size_of(inst.ty));
    match inst.op {
        Opcode::Iadd => add(cx, to, size, inst),
        Opcode::Isub => subtract(cx, to, size, inst),
        Opcode::And => and(cx, to, size, inst),
        Opcode::Or => commutative(cx, Some(Alu::Or), to, size, inst),
        Opcode::Xor if cx.int(inst.arg(1)) == Some(-1) => {
            in_place(cx, Inst::Unary(Unary::Not, size), to, inst.arg(0));
        }
        Opcode::Xor => commutative(cx, Some(Alu::Xor), to, size, inst),
        Opcode::Imul => multiply(cx, to, size, inst),
        Opcode::Shl => shift(cx, Shift::Shl, Some(Bmi::Shlx), to, inst),
        Opcode::Ushr => shift(cx, Shift::Shr, Some(Bmi::Shrx), to, inst),
        Opcode::Sshr => shift(cx, Shift::Sar, Some(Bmi::Sarx), to, inst),
        Opcode::Rotl => shift(cx, Shift::Rol, None, to, inst),
        Opcode::Rotr => shift(cx, Shift::Ror, None, to, inst),
        Opcode::Uext | Opcode::Sext => {
            let from_size = size_of_bytes(cx.function.ty(inst.arg(0)).bytes());
            let from = input(cx, inst.arg(0), from_size);
            extend(cx, to, size, from, from_size, inst.op == Opcode::Sext);
        }
        Opcode::Trunc => {
            let from = Rhs::Operand(cx.read(inst.arg(0)).or_slot());
            extend(cx, to, Size::Dword, from, Size::Dword, false);
        }
        Opcode::Umulhi | Opcode::Smulhi => multiply_high(cx, to, size, value),
        Opcode::Fshl | Opcode::Fshr => funnel(cx, to, size, inst),
        Opcode::Clz | Opcode::Ctz | Opcode::Popcnt => count(cx, to, size, inst),
        Opcode::Bswap => in_place(cx, Inst::ByteSwap(size), to, inst.arg(0)),
        _ => divide(cx, to, size, inst),
    }
}

/// Emits an instruction that changes its one input.
#[inline]
fn in_place(cx: &mut Cx<'_>, inst: Inst, to: VReg, x: Value) {
    let x = read_low(cx, x);
    cx.emit(inst, &[Operand::write(to).prefer_reuse(), x]);
}

/// Widens the low `from_size` of an input to `size`.
#[inline]
pub(super) fn extend(
    cx: &mut Cx<'_>,
    to: VReg,
    size: Size,
    from: Rhs,
    from_size: Size,
    signed: bool,
) {
    let (op, size) = match (from_size, signed) {
        (Size::Byte, false) => (RegRm::MovzxByte, Size::Dword),
        (Size::Word, false) => (RegRm::MovzxWord, Size::Dword),
        (Size::Byte, true) => (RegRm::MovsxByte, size),
        (Size::Word, true) => (RegRm::MovsxWord, size),
        (Size::Dword, true) if size == Size::Qword => (RegRm::Movsxd, size),
        _ => (RegRm::Mov, from_size),
    };
    emit_with(cx, |source| Inst::RegRm(op, size, source), &[Operand::write(to)], from);
}

/// An operation whose operands may be exchanged; without an `op`, multiplication.
#[inline]
fn commutative(cx: &mut Cx<'_>, op: Option<Alu>, to: VReg, size: Size, inst: &ir::Inst) {
    let (x, y) = cx.constant_last(inst);
    if let (Some(op), Some(constant)) = (op, immediate(cx, y)) {
        return in_place(cx, Inst::AluImmediate(op, size, constant), to, x);
    }
    let (x, y) =
        if folds(cx, x, size.bytes()) && !folds(cx, y, size.bytes()) { (y, x) } else { (x, y) };
    let (operands, y) = ([Operand::write(to).prefer_reuse(), read_low(cx, x)], input(cx, y, size));
    let inst = |source| op.map_or(Inst::Multiply(size, source), |op| Inst::Alu(op, size, source));
    emit_with(cx, inst, &operands, y);
}

/// The operand and count of a left shift that an address can do.
#[inline]
fn scaled(cx: &Cx<'_>, value: Value) -> Option<(Value, u8)> {
    let shl = cx.absorb(value, Opcode::Shl)?;
    let count = cx.constant_count(shl.arg(1), shl.ty).filter(|&count| count <= 3)?;
    Some((shl.arg(0), count))
}

/// A value as something plus a constant, if that saves an instruction.
#[inline]
fn displaced(cx: &Cx<'_>, value: Value) -> Option<(Value, i32)> {
    let add = cx.absorb(value, Opcode::Iadd)?;
    Some((add.arg(0), immediate(cx, add.arg(1))?))
}

/// `lea` wraps at its result's size, so it can do any sum of this shape.
#[inline]
fn lea(cx: &mut Cx<'_>, to: VReg, size: Size, x: Value, y: Value, offset: i32) {
    let (base, (index, shift)) = match (scaled(cx, y), scaled(cx, x)) {
        (Some(index), _) => (x, index),
        (None, Some(index)) => (y, index),
        (None, None) => (x, (y, 0)),
    };
    let [base, index] = [base, index].map(|value| read_low(cx, value).value());
    emit_lea(cx, to, size, base, index, shift, offset);
}

fn emit_lea(
    cx: &mut Cx<'_>,
    to: VReg,
    size: Size,
    base: VReg,
    index: VReg,
    shift: u8,
    offset: i32,
) {
    let index = Some((index, IndexMode { shift, is_narrow: false }));
    let address = Address { base: Base::Reg(base), index, offset };
    let inst = |memory| Inst::RegRm(RegRm::Lea, size, RegOrMem::Memory(memory));
    cx.emit_access(inst, &[Operand::write(to).prefer_reuse()], address, None);
}

#[inline]
fn add(cx: &mut Cx<'_>, to: VReg, size: Size, inst: &ir::Inst) {
    let (x, y) = cx.constant_last(inst);
    let has_load = |cx: &Cx<'_>, add: &ir::Inst| add.args().iter().any(|&arg| cx.is_foldable(arg));
    if let Some(offset) = immediate(cx, y) {
        if let Some(sum) = cx.absorb(x, Opcode::Iadd)
            && !has_load(cx, sum)
            && cx.int(sum.arg(1)).is_none()
        {
            return lea(cx, to, size, sum.arg(0), sum.arg(1), offset);
        }
        if let Some((index, shift)) = scaled(cx, x) {
            return in_place(cx, Inst::Scale(size, shift, offset), to, index);
        }
    } else if !has_load(cx, inst) {
        match (displaced(cx, x), displaced(cx, y)) {
            (Some((x, offset)), _) => return lea(cx, to, size, x, y, offset),
            (_, Some((y, offset))) => return lea(cx, to, size, x, y, offset),
            _ if scaled(cx, x).or(scaled(cx, y)).is_some() => return lea(cx, to, size, x, y, 0),
            _ => {}
        }
    }
    commutative(cx, Some(Alu::Add), to, size, inst);
}

#[inline]
fn subtract(cx: &mut Cx<'_>, to: VReg, size: Size, inst: &ir::Inst) {
    let (x, y) = (inst.arg(0), inst.arg(1));
    if let Some(negated) = immediate(cx, y).and_then(i32::checked_neg) {
        in_place(cx, Inst::AluImmediate(Alu::Add, size, negated), to, x);
    } else if cx.int(x) == Some(0) {
        in_place(cx, Inst::Unary(Unary::Neg, size), to, y);
    } else {
        let (operands, y) = ([Operand::write(to).reuse(1), read_low(cx, x)], input(cx, y, size));
        emit_with(cx, |source| Inst::Alu(Alu::Sub, size, source), &operands, y);
    }
}

/// Adds or subtracts in two registers, with the carry in the flags.
fn add_pair(cx: &mut Cx<'_>, value: Value, inst: &ir::Inst) {
    let (is_subtraction, word) = (inst.op == Opcode::Isub, cx.isa.word);
    let (x, y) = if is_subtraction { (inst.arg(0), inst.arg(1)) } else { cx.constant_last(inst) };
    let [to, x, y] = [value, x, y].map(|value| cx.regs(value));
    let [low, high] = [y[0], y[1]].map(|half| immediate_in(cx, half, word));
    if !cx.is_used(to[1]) {
        let op = if is_subtraction { Alu::Sub } else { Alu::Add };
        let inst =
            low.map_or(Inst::Alu(op, word, RegOrMem::Operand), |y| Inst::AluImmediate(op, word, y));
        cx.emit(inst, &[Operand::write(to[0]).reuse(1), Operand::read(x[0])]);
    } else {
        let results = [Operand::write(to[0]).reuse(2), Operand::write(to[1]).reuse(3)];
        let operands = [results[0], results[1], Operand::read(x[0]), Operand::read(x[1])];
        cx.emit(Inst::AluPair { is_subtraction, low, high }, &operands);
    }
    if low.is_none() {
        cx.add_operand(Operand::read(y[0]).or_slot());
    }
    if high.is_none() && cx.is_used(to[1]) {
        cx.add_operand(Operand::read(y[1]).or_slot().late());
    }
}

#[inline]
fn and(cx: &mut Cx<'_>, to: VReg, size: Size, inst: &ir::Inst) {
    let (x, y) = cx.constant_last(inst);
    let kept = match cx.int(y) {
        Some(0xff) => Size::Byte,
        Some(0xffff) => Size::Word,
        Some(0xffff_ffff) => Size::Dword,
        // The 32-bit form clears the upper half too, and has room for all 32 bits of a mask.
        Some(mask @ 0..=0xffff_ffff) => {
            return in_place(cx, Inst::AluImmediate(Alu::And, Size::Dword, mask as i32), to, x);
        }
        None if cx.isa.has.bmi1 => {
            let inverted = cx.inverted(y).map(|y| (y, x)).or_else(|| Some((cx.inverted(x)?, y)));
            let Some((inverted, plain)) = inverted else {
                return commutative(cx, Some(Alu::And), to, size, inst);
            };
            let (operands, plain) =
                ([Operand::write(to), read_low(cx, inverted)], input(cx, plain, size));
            return emit_with(cx, |source| Inst::Bmi(Bmi::Andn, size, source), &operands, plain);
        }
        _ => return commutative(cx, Some(Alu::And), to, size, inst),
    };
    let from = input(cx, x, kept);
    extend(cx, to, size, from, kept, false);
}

fn multiply(cx: &mut Cx<'_>, to: VReg, size: Size, inst: &ir::Inst) {
    let (x, y) = cx.constant_last(inst);
    match immediate(cx, y) {
        Some(factor @ (3 | 5 | 9)) => {
            let x = read_low(cx, x).value();
            emit_lea(cx, to, size, x, x, factor.ilog2() as u8, 0);
        }
        Some(factor) => {
            let x = input(cx, x, size);
            emit_with(
                cx,
                |source| Inst::MultiplyImmediate(size, source, factor),
                &[Operand::write(to)],
                x,
            );
        }
        None => commutative(cx, None, to, size, inst),
    }
}

fn multiply_high(cx: &mut Cx<'_>, to: VReg, size: Size, value: Value) {
    let inst = cx.inst(value);
    let op = if inst.op == Opcode::Smulhi { Unary::Imul } else { Unary::Mul };
    let (x, y) = cx.constant_last(inst);
    // A constant is materialised straight into `rax`.
    let (x, y) = if cx.int(y).is_some() { (y, x) } else { (x, y) };
    let operands = [
        fixed(Operand::write(to), RDX),
        fixed(cx.low_product(value), RAX),
        fixed(read_low(cx, x), RAX),
        read_low(cx, y).or_slot(),
    ];
    cx.emit(Inst::MultiplyWide(op, size), &operands);
}

fn divide(cx: &mut Cx<'_>, to: VReg, size: Size, inst: &ir::Inst) {
    let divisor = cx.int(inst.arg(1));
    let [zero, overflow] = division_traps(inst, divisor);
    let division = Division {
        is_signed: matches!(inst.op, Opcode::Sdiv | Opcode::Srem),
        avoids_minus_one: inst.op == Opcode::Srem && divisor.is_none_or(|divisor| divisor == -1),
        checked_zero: zero.filter(|&zero| overflow.is_some_and(|overflow| overflow != zero)),
        fault: overflow.or(zero),
    };
    let other = cx.temp(inst.ty);
    let wants_quotient = matches!(inst.op, Opcode::Udiv | Opcode::Sdiv);
    let (quotient, remainder) = if wants_quotient { (to, other) } else { (other, to) };
    let operands = [
        fixed(Operand::write(quotient), RAX),
        fixed(Operand::write(remainder).early(), RDX),
        fixed(read_low(cx, inst.arg(0)), RAX),
        read_low(cx, inst.arg(1)).or_slot(),
    ];
    cx.emit(Inst::Divide(size, division), &operands);
}

#[inline]
fn shift(cx: &mut Cx<'_>, op: Shift, flexible: Option<Bmi>, to: VReg, inst: &ir::Inst) {
    let (x, size) = (inst.arg(0), size_of(inst.ty));
    if let Some(count) = cx.constant_count(inst.arg(1), inst.ty) {
        let opposite = count.wrapping_neg() & (inst.ty.bits() - 1) as u8;
        let (op, count) = if op == Shift::Rol { (Shift::Ror, opposite) } else { (op, count) };
        return match count {
            // A shift by 0 would not clear the upper half.
            0 => {
                let x = input(cx, x, size);
                extend(cx, to, size, x, size, false);
            }
            _ => in_place(cx, Inst::Shift(op, size, Some(count)), to, x),
        };
    }
    let count = cx.shift_count(inst.arg(1), inst.ty);
    let count = cx.read(count);
    if let Some(op) = flexible.filter(|_| cx.isa.has.bmi2) {
        let x = input(cx, x, size);
        emit_with(cx, |source| Inst::Bmi(op, size, source), &[Operand::write(to), count], x);
    } else {
        let operands = [Operand::write(to).reuse(1), cx.read(x), fixed(count, RCX)];
        cx.emit(Inst::Shift(op, size, None), &operands);
    }
}

fn funnel(cx: &mut Cx<'_>, to: VReg, size: Size, inst: &ir::Inst) {
    let (is_left, count) = (inst.op == Opcode::Fshl, cx.constant_count(inst.arg(2), inst.ty));
    let operands = [Operand::write(to).reuse(1), cx.read(inst.arg(0)), read_low(cx, inst.arg(1))];
    cx.emit(Inst::Funnel { is_left, size, count }, &operands);
    if count.is_none() {
        let count = cx.shift_count(inst.arg(2), inst.ty);
        let count = fixed(cx.read(count), RCX);
        cx.add_operand(count);
    }
}

fn count(cx: &mut Cx<'_>, to: VReg, size: Size, inst: &ir::Inst) {
    let op = match inst.op {
        Opcode::Clz if cx.isa.has.lzcnt => RegRm::Lzcnt,
        Opcode::Ctz if cx.isa.has.bmi1 => RegRm::Tzcnt,
        Opcode::Popcnt => RegRm::Popcnt,
        op => {
            return in_place(
                cx,
                Inst::Scan { is_leading: op == Opcode::Clz, size },
                to,
                inst.arg(0),
            );
        }
    };
    // Many CPUs wait for the old value of the result's register, so it had best be the input's.
    let (to, x) = (Operand::write(to).prefer_reuse(), input(cx, inst.arg(0), size));
    emit_with(cx, |source| Inst::RegRm(op, size, source), &[to], x);
}
