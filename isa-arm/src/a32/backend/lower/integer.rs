//! Integer arithmetic.

use farrier_machine::Address;
use farrier_machine::ir::{self, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};

use super::alu::{self, Operand2, emit_new, masked_count, prefers_second, shift_of};
use super::{Cx, Operands, condition, define, define_new, define_value};
use crate::a32::backend::inst::Inst;
use crate::a32::encoder::{Alu, Binary, Lane, Shift, Shifter, Unary, VectorUnary};

pub(super) fn sum(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (x, y, subtracts) = (inst.arg(0), inst.arg(1), inst.op == Opcode::Isub);
    let op = if subtracts { Alu::Sub } else { Alu::Add };
    for &(sum, term) in &[(x, y), (y, x)][..if subtracts { 1 } else { 2 }] {
        if cx.int(sum).is_some() {
            continue;
        }
        if let Some(product) = cx.absorb(term, Opcode::Imul)
            && !cx.is_low_product(term)
        {
            let args = [product.arg(0), product.arg(1), sum];
            return define_value(cx, Inst::MultiplyAdd { subtracts }, value, &args);
        }
        if cx.absorb(term, Opcode::Icmp).is_some() {
            return condition::add_condition(cx, op, value, sum, term);
        }
    }
    if let Some(term) = cx.int(y).map(|term| if subtracts { -term } else { term } as i32)
        && is_two_steps(term)
    {
        let (to, sum) = (cx.write(value), Address::at(cx.reg(x), term));
        return cx.emit_access(Inst::Address, &[to], sum, None);
    }
    match prefers_second(cx, x, y) {
        true => alu::emit_values(cx, if subtracts { Alu::Rsb } else { op }, value, y, x),
        false => alu::emit_values(cx, op, value, x, y),
    }
}

/// Whether adding a constant a byte at a time takes two instructions, where making it would too.
fn is_two_steps(term: i32) -> bool {
    let size = term.unsigned_abs();
    let rest = size & !0xffu32.unbounded_shl(size.trailing_zeros() & !1);
    let is_short = u16::try_from(term).is_ok() || Alu::Add.with_constant(term as u32).is_some();
    !is_short && Shifter::immediate(rest).is_some()
}

pub(super) fn wide_sum(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (x, y) = cx.constant_last(inst);
    let ops = match inst.op {
        Opcode::Iadd => [Alu::Add, Alu::Adc],
        _ if x == inst.arg(0) => [Alu::Sub, Alu::Sbc],
        _ => [Alu::Rsb, Alu::Rsc],
    };
    let to = cx.regs(value);
    if inst.op == Opcode::Iadd && cx.is_used(to[1]) {
        let with_product = |(sum, term)| Some((sum, long_product(cx, term)?));
        if let Some((sum, product)) = with_product((x, y)).or_else(|| with_product((y, x))) {
            let (sum, is_signed) = (cx.regs(sum), product.op == Opcode::Smulhi);
            let [x, y] = [0, 1].map(|position| cx.read(product.arg(position)));
            let [low, high] = [0, 1].map(|half| Operand::write(to[half]).reuse(4 + half as u8));
            let operands = [low, high, x, y, Operand::read(sum[0]), Operand::read(sum[1])];
            return cx.emit(Inst::MultiplyAddLong { is_signed }, &operands);
        }
    }
    let (x, y) = (cx.regs(x), cx.regs(y));
    if !cx.is_used(to[1]) {
        return alu::emit(cx, ops[0], to[0], x[0], Operand2::Reg(y[0]));
    }
    let mut operands: Operands = to.iter().map(|&half| Operand::write(half)).collect();
    let [low, high] = [0, 1]
        .map(|half| alu::template(cx, ops[half], x[half], Operand2::Reg(y[half]), &mut operands));
    cx.emit(Inst::Chain(low, high), &operands);
}

/// The upper half of a product of two words that only the current instruction uses.
fn long_product<'a>(cx: &Cx<'a>, value: Value) -> Option<&'a ir::Inst> {
    let halves = cx.absorb(value, Opcode::Concat)?;
    let (low, high) = (cx.absorb(halves.arg(0), Opcode::Imul)?, halves.arg(1));
    let high = cx.absorb(high, Opcode::Umulhi).or_else(|| cx.absorb(high, Opcode::Smulhi))?;
    (low.args() == high.args()).then_some(high)
}

/// Takes `bits` bits from `start` on.
pub(super) fn field(is_signed: bool, start: u8, bits: u8) -> Inst {
    match (is_signed, start, bits) {
        (false, 0, 8) => Inst::Unary(Unary::Uxtb),
        (false, 0, 16) => Inst::Unary(Unary::Uxth),
        (true, 0, 8) => Inst::Unary(Unary::Sxtb),
        (true, 0, 16) => Inst::Unary(Unary::Sxth),
        _ => Inst::Field { is_signed, start, bits },
    }
}

pub(super) fn logic(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (x, y) = (inst.arg(0), inst.arg(1));
    let (x, y) = if prefers_second(cx, x, y) { (y, x) } else { (x, y) };
    match (inst.op, cx.int(y).map(|bits| bits as u32)) {
        (Opcode::And, Some(mask @ 1..)) if mask.wrapping_add(1).is_power_of_two() => {
            masked(cx, value, x, mask);
        }
        (Opcode::And, _) => match (cx.inverted(y), cx.inverted(x)) {
            (Some(cleared), _) => alu::emit_values(cx, Alu::Bic, value, x, cleared),
            (_, Some(cleared)) => alu::emit_values(cx, Alu::Bic, value, y, cleared),
            _ => alu::emit_values(cx, Alu::And, value, x, y),
        },
        (Opcode::Xor, Some(u32::MAX)) => alu::emit_values(cx, Alu::Mvn, value, x, x),
        (Opcode::Xor, _) => alu::emit_values(cx, Alu::Eor, value, x, y),
        _ => alu::emit_values(cx, Alu::Orr, value, x, y),
    }
}

/// Keeps the low bits of `x`.
fn masked(cx: &mut Cx<'_>, value: Value, x: Value, mask: u32) {
    let shift = cx.absorb(x, Opcode::Ushr);
    let start = shift.and_then(|shift| cx.constant_count(shift.arg(1), Type::I32));
    let bits = mask.count_ones() as u8;
    match shift.zip(start) {
        Some((shift, start)) => {
            define_value(cx, field(false, start, bits.min(32 - start)), value, &[shift.arg(0)]);
        }
        None if Alu::And.with_constant(mask).is_some() => {
            let (to, x) = (cx.reg(value), cx.reg(x));
            alu::emit(cx, Alu::And, to, x, Operand2::Constant(mask));
        }
        None => define_value(cx, field(false, 0, bits), value, &[x]),
    }
}

pub(super) fn shift(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (x, count, shift) = (inst.arg(0), inst.arg(1), shift_of(inst.op).unwrap_or(Shift::Ror));
    let shifted = match cx.constant_count(count, Type::I32) {
        Some(down) => {
            if let (Shift::Lsr | Shift::Asr, Some(raised)) = (shift, cx.absorb(x, Opcode::Shl))
                && let Some(up) = cx.constant_count(raised.arg(1), Type::I32)
                && up <= down
            {
                let field = field(shift == Shift::Asr, down - up, 32 - down);
                return define_value(cx, field, value, &[raised.arg(0)]);
            }
            Operand2::Shifted(cx.reg(x), shift, down)
        }
        None if shift == Shift::Ror => {
            Operand2::ShiftedBy(cx.reg(x), shift, cx.reg(cx.shift_count(count, Type::I32)))
        }
        None => Operand2::ShiftedBy(cx.reg(x), shift, masked_count(cx, count, Type::I32)),
    };
    let to = cx.reg(value);
    alu::emit(cx, Alu::Mov, to, VReg::NONE, shifted);
}

/// The shift toward the top or the bottom, and the opposite one.
fn directions(is_left: bool) -> (Shift, Shift) {
    if is_left { (Shift::Lsl, Shift::Lsr) } else { (Shift::Lsr, Shift::Lsl) }
}

/// `x` shifted, and filled from `fill`. A count from 32 to 255 leaves nothing of a register, and so
/// does a small negative one.
fn funnel(cx: &mut Cx<'_>, is_left: bool, to: VReg, [x, fill]: [VReg; 2], count: VReg) {
    let (toward, away) = directions(is_left);
    let kept = emit_new(cx, Alu::Mov, VReg::NONE, Operand2::ShiftedBy(x, toward, count));
    let rest = emit_new(cx, Alu::Rsb, count, Operand2::Constant(32));
    let join = if cx.int_in(x) == Some(0) { Alu::Mov } else { Alu::Orr };
    alu::emit(cx, join, to, kept, Operand2::ShiftedBy(fill, away, rest));
}

pub(super) fn funnel_shift(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (to, words) = (cx.reg(value), [cx.reg(inst.arg(0)), cx.reg(inst.arg(1))]);
    let count = masked_count(cx, inst.arg(2), Type::I32);
    funnel(cx, inst.op == Opcode::Fshl, to, words, count);
}

/// It needs no test of the count, for the reason that [`funnel`] gives.
pub(super) fn wide_shift(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let (to, x, is_left) = (cx.regs(value), cx.regs(inst.arg(0)), inst.op == Opcode::Shl);
    let (source, sink, toward) =
        (usize::from(!is_left), usize::from(is_left), directions(is_left).0);
    let (count, near) = (masked_count(cx, inst.arg(1), Type::I64), cx.temp(Type::I32));
    funnel(cx, is_left, near, [x[sink], x[source]], count);
    let beyond = emit_new(cx, Alu::Sub, count, Operand2::Constant(32));
    alu::emit(cx, Alu::Orr, to[sink], near, Operand2::ShiftedBy(x[source], toward, beyond));
    alu::emit(cx, Alu::Mov, to[source], VReg::NONE, Operand2::ShiftedBy(x[source], toward, count));
}

pub(super) fn product(cx: &mut Cx<'_>, value: Value) {
    let (x, y) = cx.constant_last(cx.inst(value));
    let factor = cx.int(y).unwrap_or(0) as u32;
    let forms = [(Alu::Add, factor.wrapping_sub(1)), (Alu::Rsb, factor.wrapping_add(1))];
    match forms.into_iter().find(|&(_, power)| power > 1 && power.is_power_of_two()) {
        Some((op, power)) => {
            let (to, x) = (cx.reg(value), cx.reg(x));
            alu::emit(cx, op, to, x, Operand2::Shifted(x, Shift::Lsl, power.ilog2() as u8));
        }
        None => define_value(cx, Inst::Binary(Binary::Mul), value, &[x, y]),
    }
}

pub(super) fn high_product(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let operands =
        [cx.low_product(value), cx.write(value), cx.read(inst.arg(0)), cx.read(inst.arg(1))];
    cx.emit(Inst::MultiplyLong { is_signed: inst.op == Opcode::Smulhi }, &operands);
}

pub(super) fn division(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let is_signed = matches!(inst.op, Opcode::Sdiv | Opcode::Srem);
    let divide = Inst::Binary(if is_signed { Binary::Sdiv } else { Binary::Udiv });
    if matches!(inst.op, Opcode::Sdiv | Opcode::Udiv) {
        return define_value(cx, divide, value, inst.args());
    }
    let (to, x, y) = (cx.reg(value), cx.reg(inst.arg(0)), cx.reg(inst.arg(1)));
    let quotient = define_new(cx, divide, Type::I32, &[x, y]);
    define(cx, Inst::MultiplyAdd { subtracts: true }, to, &[quotient, y, x]);
}

pub(super) fn unary(cx: &mut Cx<'_>, value: Value) {
    let (to, x) = (cx.reg(value), cx.reg(cx.inst(value).arg(0)));
    let (last, from) = match cx.inst(value).op {
        Opcode::Bswap => (Inst::Unary(Unary::Rev), x),
        Opcode::Clz => (Inst::Unary(Unary::Clz), x),
        Opcode::Ctz => {
            (Inst::Unary(Unary::Clz), define_new(cx, Inst::Unary(Unary::Rbit), Type::I32, &[x]))
        }
        _ => {
            let sums = [
                Inst::Splat(Lane::I32),
                Inst::VectorUnary(VectorUnary::Vcnt, Lane::I8),
                Inst::VectorUnary(VectorUnary::VpaddlU, Lane::I8),
                Inst::VectorUnary(VectorUnary::VpaddlU, Lane::I16),
            ];
            let sums =
                sums.into_iter().fold(x, |x, machine| define_new(cx, machine, Type::F64, &[x]));
            (Inst::GetLane { is_signed: false, lane: Lane::I32, index: 0 }, sums)
        }
    };
    define(cx, last, to, &[from]);
}
