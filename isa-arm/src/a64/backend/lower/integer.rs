//! Integer arithmetic.

use farrier_machine::ir::{self, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Destination, division_traps};

use super::bitfield::{Modifier, Run, shifted, with_scaled_field};
use super::put::{EmitTemplate, Input, ZERO_INPUT};
use super::{Cx, condition, in_range, precision, width};
use crate::a64::backend::inst::{Flags, Inst, TestedBits};
use crate::a64::encoder::*;
use crate::condition::Cond;

#[inline]
pub(super) fn sum(cx: &mut Cx<'_>, to: VReg, inst: &ir::Inst) {
    let (is_add, width) = (inst.op == Opcode::Iadd, width(inst.ty));
    let (x, y) = if is_add { cx.constant_last(inst) } else { (inst.arg(0), inst.arg(1)) };
    if let Some(constant) = cx.int(y) {
        let op = if is_add == (constant >= 0) { Sum::Add } else { Sum::Sub };
        let size = constant.unsigned_abs();
        if let Some(op) = op.immediate(width, size) {
            return cx.put(op, to, [x]);
        }
        // Two steps beat a constant that takes two itself, unless it is hoisted out of a loop.
        if let Some(first) = op.immediate(width, size & !0xfff)
            && size > 0xffff
            && !cx.is_in_innermost_loop()
        {
            let partial = cx.make(first, inst.ty, [x]);
            return cx.put(in_range(op.immediate(width, size & 0xfff)), to, [partial]);
        }
    }
    let accumulates = |cx: &mut Cx<'_>, rest, term| {
        matches!(cx.inst(term).op, Opcode::Imul | Opcode::Icmp)
            && cx.is_absorbable(term)
            && accumulate(cx, to, inst, rest, term)
    };
    if accumulates(cx, x, y) || (is_add && accumulates(cx, y, x)) {
        return;
    }
    let op = if is_add { Sum::Add } else { Sum::Sub };
    let (inputs, modifier, _) = Modifier::choose(cx, x, y, is_add);
    if modifier.is_none()
        && let Some((inputs, shift)) = with_scaled_field(cx, x, y, is_add)
    {
        return cx.put(op.shifted(width, shift), to, inputs);
    }
    cx.put(modifier.form(|by| op.shifted(width, by), |by| op.extended(width, by)), to, inputs);
}

/// Does a sum as part of the product or comparison that is its `term`, if it can.
#[inline(never)]
fn accumulate(cx: &mut Cx<'_>, to: VReg, sum: &ir::Inst, rest: Value, term: Value) -> bool {
    let (inst, is_add) = (cx.inst(term), sum.op == Opcode::Iadd);
    if inst.op == Opcode::Imul {
        let rest = rest.reg(cx);
        multiply(cx, to, inst, rest, is_add);
    } else if is_add || cx.int(rest) == Some(0) {
        let (op, rest) = (if is_add { Select::Csinc } else { Select::Csinv }, rest.reg(cx));
        condition::of_value(cx, term).negated_if(true).choose(cx, op, Width::W, to, [rest; 2]);
    } else {
        return false;
    }
    true
}

pub(super) fn wide_sum(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (to, x, y) = (cx.regs(value), cx.regs(inst.arg(0)), cx.regs(inst.arg(1)));
    let (alone, low, high) = match inst.op {
        Opcode::Iadd => (Sum::Add, Binary::Adds, Binary::Adc),
        _ => (Sum::Sub, Binary::Subs, Binary::Sbc),
    };
    if !cx.is_used(to[1]) {
        return cx.put(alone.shifted(Width::X, Shift::NONE), to[0], [x[0], y[0]]);
    }
    let (low, high) = (low.op(Width::X), high.op(Width::X));
    let [x_low, y_low, x_high, y_high] = [x[0], y[0], x[1], y[1]].map(|reg| cx.read_or_zero(reg));
    let operands =
        [Operand::write(to[0]).early(), x_low, y_low, Operand::write(to[1]), x_high, y_high];
    cx.emit(Inst::Flagged(Flags(low.into(), None), high.into()), &operands);
}

#[inline]
pub(super) fn product(cx: &mut Cx<'_>, to: VReg, inst: &ir::Inst) {
    let (x, y) = cx.constant_last(inst);
    let step = cx.int(y).map_or(0, |factor| factor.wrapping_sub(1));
    let count = step.trailing_zeros();
    if step.unsigned_abs().is_power_of_two() && count < inst.ty.bits() {
        let op = if step > 0 { Sum::Add } else { Sum::Sub };
        return cx.put(op.shifted(width(inst.ty), Shift::Lsl(count as u8)), to, [x, x]);
    }
    multiply(cx, to, inst, ZERO_INPUT, true);
}

fn multiply(cx: &mut Cx<'_>, to: VReg, product: &ir::Inst, rest: VReg, is_add: bool) {
    use MultiplyLong::*;
    let factors = [product.arg(0), product.arg(1)];
    let long = [(Opcode::Sext, [Smsubl, Smaddl]), (Opcode::Uext, [Umsubl, Umaddl])];
    let long = long.into_iter().filter(|_| product.ty == Type::I64).find_map(|(extension, ops)| {
        let [x, y] = factors.map(|factor| word_factor(cx, factor, extension));
        Some((ops[usize::from(is_add)].op(), [x?, y?]))
    });
    let plain = if is_add { Multiply::Madd } else { Multiply::Msub };
    let (op, [x, y]) = long.unwrap_or((plain.op(width(product.ty)), factors));
    let inputs = [x.reg(cx), y.reg(cx), rest];
    cx.put(op, to, inputs);
}

/// A value whose low 32 bits give `factor` under `extension`.
fn word_factor(cx: &Cx<'_>, factor: Value, extension: Opcode) -> Option<Value> {
    let inst = cx.inst(factor);
    match cx.int(factor) {
        Some(constant) if extension == Opcode::Sext => i32::try_from(constant).ok().map(|_| factor),
        Some(constant) => u32::try_from(constant).ok().map(|_| factor),
        None if inst.op != extension => None,
        None => (cx.function.ty(inst.arg(0)) == Type::I32).then(|| inst.arg(0)),
    }
}

#[inline]
pub(super) fn logic(cx: &mut Cx<'_>, to: VReg, inst: &ir::Inst) {
    let (width, (x, y)) = (width(inst.ty), cx.constant_last(inst));
    let (op, inverting) = match inst.op {
        Opcode::And => (Logic::And, Logic::Bic),
        Opcode::Or => (Logic::Orr, Logic::Orn),
        _ => (Logic::Eor, Logic::Eon),
    };
    if let Some(constant) = cx.int(y) {
        let longer = Run::of(cx, inst).filter(|run| run.source != x);
        if longer.is_some_and(|run| run.put(cx, to, inst.ty)) {
            return;
        }
        if let Some(op) = op.immediate(width, constant as u64) {
            return cx.put(op, to, [x]);
        }
        if constant == -1 && op == Logic::Eor {
            let (x, shift) = shifted(cx, x, true).unwrap_or((x, Shift::NONE));
            let inputs = [ZERO_INPUT, x.reg(cx)];
            return cx.put(Logic::Orn.shifted(width, shift), to, inputs);
        }
    } else if let Some(both) = condition::chain(cx, inst) {
        return both.materialise(cx, to);
    }
    let (op, x, y) = match (cx.inverted(x), cx.inverted(y)) {
        (_, Some(y)) => (inverting, x, y),
        (Some(x), _) => (inverting, y, x),
        _ if shifted(cx, x, true).is_some() => (op, y, x),
        _ => (op, x, y),
    };
    let (y, shift) = shifted(cx, y, true).unwrap_or((y, Shift::NONE));
    cx.put(op.shifted(width, shift), to, [x, y]);
}

#[inline]
pub(super) fn shift(cx: &mut Cx<'_>, to: VReg, inst: &ir::Inst) {
    use Opcode::*;
    if Run::of(cx, inst).is_some_and(|run| run.put(cx, to, inst.ty)) {
        return;
    }
    let (x, width) = (inst.arg(0), width(inst.ty));
    let (fill, count) =
        if matches!(inst.op, Fshl | Fshr) { (inst.arg(1), inst.arg(2)) } else { (x, inst.arg(1)) };
    let op = match (inst.op, cx.constant_count(count, inst.ty)) {
        (Shl, _) => Binary::Lslv,
        (Ushr, _) => Binary::Lsrv,
        (Sshr, _) => Binary::Asrv,
        (_, None) => Binary::Rorv,
        (Rotl | Fshl, Some(count @ 1..)) => {
            return cx.put(extr(width, width.bits() - count), to, [x, fill]);
        }
        (_, Some(count)) => return cx.put(extr(width, count), to, [fill, x]),
    };
    cx.put(op.op(width), to, [x, cx.shift_count(count, inst.ty)]);
}

/// The hardware never traps, and its `MIN / -1` leaves the right remainder.
pub(super) fn division(cx: &mut Cx<'_>, to: VReg, inst: &ir::Inst) {
    let width = width(inst.ty);
    let (x, y) = (inst.arg(0).reg(cx), inst.arg(1).reg(cx));
    let [zero, overflow] = division_traps(inst, cx.int(inst.arg(1)));
    if let Some(code) = zero {
        let (part, destination) = (TestedBits::Whole(width), Destination::trap(code));
        cx.emit(Inst::BranchOn { part, if_zero: true, destination }, &[Operand::read(y)]);
    }
    if let Some(code) = overflow {
        let is_minus_one = in_range(Compare::Cmn.immediate(width, 1));
        // Only the least integer overflows when 1 is taken from it.
        let is_least = in_range(Chained::Ccmp.immediate(width, 1, Cond::Eq, 0));
        let flags = Flags(is_minus_one.into(), Some(is_least.into()));
        cx.emit(
            Inst::BranchIf(flags, Cond::Vs, Destination::trap(code)),
            &[y, x].map(Operand::read),
        );
    }
    let op =
        if matches!(inst.op, Opcode::Sdiv | Opcode::Srem) { Binary::Sdiv } else { Binary::Udiv };
    if matches!(inst.op, Opcode::Sdiv | Opcode::Udiv) {
        return cx.put(op.op(width), to, [x, y]);
    }
    let quotient = cx.make(op.op(width), inst.ty, [x, y]);
    cx.put(Multiply::Msub.op(width), to, [quotient, y, x]);
}

pub(super) fn high_product(cx: &mut Cx<'_>, to: VReg, inst: &ir::Inst) {
    let op = if inst.op == Opcode::Smulhi { MultiplyHigh::Smulh } else { MultiplyHigh::Umulh };
    cx.put(op.op(), to, [inst.arg(0), inst.arg(1)]);
}

pub(super) fn unary(cx: &mut Cx<'_>, to: VReg, inst: &ir::Inst) {
    let (x, width) = (inst.arg(0), width(inst.ty));
    match inst.op {
        Opcode::Bswap => cx.put(Unary::Rev.op(width), to, [x]),
        Opcode::Clz => cx.put(Unary::Clz.op(width), to, [x]),
        Opcode::Ctz => {
            let reversed = cx.make(Unary::Rbit.op(width), inst.ty, [x]);
            cx.put(Unary::Clz.op(width), to, [reversed]);
        }
        _ => {
            // The move clears the other lanes.
            let bytes = cx.make(ToFloat::Fmov.op(precision(inst.ty), width), Type::V128, [x]);
            let counts = cx.make(LanesUnary::Cnt.op(Size::B), Type::V128, [bytes]);
            let total = cx.make(LanesUnary::Addv.op(Size::B), Type::V128, [counts]);
            cx.put(umov(Size::B, 0), to, [total]);
        }
    }
}
