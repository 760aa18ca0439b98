//! Lane arithmetic for which SSE has no single instruction.

use farrier_machine::Widening;
use farrier_machine::ir::{self, Opcode, Shape, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};

use super::read_low;
use super::sse::{self, Last, Steps, by_width, last};
use crate::backend::inst::Inst;
use crate::encoder::{Alu, Size, Sse};

/// A shift's two forms, by a register and by an immediate, for 16, 32 and 64 bits.
const LEFT: [(Sse, Sse); 3] =
    [(Sse::Psllw, Sse::PsllwBy), (Sse::Pslld, Sse::PslldBy), (Sse::Psllq, Sse::PsllqBy)];
const LOGICAL: [(Sse, Sse); 3] =
    [(Sse::Psrlw, Sse::PsrlwBy), (Sse::Psrld, Sse::PsrldBy), (Sse::Psrlq, Sse::PsrlqBy)];
const ARITHMETIC: [(Sse, Sse); 2] = [(Sse::Psraw, Sse::PsrawBy), (Sse::Psrad, Sse::PsradBy)];

#[derive(Clone, Copy)]
enum Count {
    Constant(u8),
    Vector(VReg),
}

impl Count {
    fn new(s: &mut Steps<'_, '_>, value: Value, lane: Type, extra: u8) -> Self {
        match s.cx.constant_count(value, lane) {
            Some(count) => Self::Constant(count + extra),
            None => Self::Vector(count_vector(s, value, lane.bits(), extra.into())),
        }
    }

    fn apply(self, (by_vector, by_constant): (Sse, Sse), x: VReg) -> Last {
        match self {
            Self::Constant(count) => Last::Shift(by_constant, x, count),
            Self::Vector(count) => last(by_vector, x, count),
        }
    }
}

/// A shift count in a vector register: `value` modulo `bits`, plus `extra`.
fn count_vector(s: &mut Steps<'_, '_>, value: Value, bits: u32, extra: i32) -> VReg {
    let mut count = read_low(s.cx, value);
    for (op, operand) in [(Alu::And, bits as i32 - 1), (Alu::Add, extra)] {
        if operand != 0 {
            let next = s.cx.temp(Type::I32);
            let inst = Inst::AluImmediate(op, Size::Dword, operand);
            s.cx.emit(inst, &[Operand::write(next).prefer_reuse(), count]);
            count = Operand::read(next);
        }
    }
    s.map(Sse::Movd, count.value(), 0)
}

pub(super) fn shift(s: &mut Steps<'_, '_>, inst: &ir::Inst) -> Last {
    let (x, lane) = (s.cx.reg(inst.arg(0)), inst.shape.lane());
    if lane == Type::I8 {
        return shift_bytes(s, inst, x);
    }
    let (count, entry) = (Count::new(s, inst.arg(1), lane, 0), lane.bytes().ilog2() as usize - 1);
    match (inst.op, ARITHMETIC.get(entry)) {
        (Opcode::Vshl, _) => count.apply(LEFT[entry], x),
        (Opcode::Vushr, _) => count.apply(LOGICAL[entry], x),
        (_, Some(&forms)) => count.apply(forms, x),
        // Flipping and subtracting the shifted sign bit spreads it.
        (_, None) => {
            let sign = s.splat(lane, 1 << 63);
            let [sign, x] = [sign, x].map(|vector| s.step(count.apply(LOGICAL[entry], vector)));
            last(Sse::Psubq, s.op(Sse::Pxor, x, sign), sign)
        }
    }
}

/// Bytes are shifted as words.
fn shift_bytes(s: &mut Steps<'_, '_>, inst: &ir::Inst, x: VReg) -> Last {
    if inst.op == Opcode::Vsshr {
        let count = Count::new(s, inst.arg(1), Type::I8, 8);
        let [low, high] = [Sse::Punpcklbw, Sse::Punpckhbw].map(|unpack| {
            let doubled = s.op(unpack, x, x);
            s.step(count.apply(ARITHMETIC[0], doubled))
        });
        return last(Sse::Packsswb, low, high);
    }
    let (count, is_left) = (Count::new(s, inst.arg(1), Type::I8, 0), inst.op == Opcode::Vshl);
    let forms = if is_left { LEFT[0] } else { LOGICAL[0] };
    let kept = match count {
        Count::Constant(count) => {
            s.splat(Type::I8, if is_left { 0xff << count } else { 0xff >> count })
        }
        Count::Vector(_) => {
            let low_byte = s.splat(Type::I16, 0xff);
            let (shifted, zero) = (s.step(count.apply(forms, low_byte)), s.zero());
            s.op(Sse::Pshufb, shifted, zero)
        }
    };
    last(Sse::Pand, s.step(count.apply(forms, x)), kept)
}

pub(super) fn multiply_quadwords(s: &mut Steps<'_, '_>, inst: &ir::Inst) -> Last {
    if let Some(factors) = Widening::of_operands(s.cx.function, inst) {
        // The multiplication reads the even 32-bit lanes.
        let [x, y] = factors.map(|factor| {
            let vector = s.cx.reg(factor.source);
            s.map(Sse::Pshufd, vector, if factor.is_high { 0xfa } else { 0x50 })
        });
        return last(if factors[0].is_signed { Sse::Pmuldq } else { Sse::Pmuludq }, x, y);
    }
    let (x, y) = (s.cx.reg(inst.arg(0)), s.cx.reg(inst.arg(1)));
    let [first, second] = [(x, y), (y, x)].map(|(upper, lower)| {
        let upper = s.map(Sse::PsrlqBy, upper, 32);
        s.op(Sse::Pmuludq, upper, lower)
    });
    let cross = s.op(Sse::Paddq, first, second);
    last(Sse::Paddq, s.map(Sse::PsllqBy, cross, 32), s.op(Sse::Pmuludq, x, y))
}

pub(super) fn arithmetic(s: &mut Steps<'_, '_>, inst: &ir::Inst, x: VReg, y: VReg) -> Last {
    match (inst.op, inst.shape) {
        // Only -1 times -1 overflows, to 0x8000.
        (Opcode::Vq15mul, _) => {
            let (product, least) = (s.op(Sse::Pmulhrsw, x, y), s.splat(Type::I16, 0x8000));
            last(Sse::Pxor, s.op(Sse::Pcmpeqw, least, product), product)
        }
        (Opcode::Viabs, _) => {
            let upper = s.map(Sse::Pshufd, x, 0xf5);
            let signs = s.map(Sse::PsradBy, upper, 31);
            last(Sse::Psubq, s.op(Sse::Pxor, x, signs), signs)
        }
        (Opcode::Vpopcnt, _) => {
            let counts =
                u128::from_le_bytes(std::array::from_fn(|nibble| nibble.count_ones() as u8));
            let (table, nibble) = (s.cx.constant(Type::V128, counts), s.splat(Type::I8, 15));
            let [low, high] = [x, s.map(Sse::PsrlwBy, x, 4)].map(|bits| {
                let index = s.op(Sse::Pand, bits, nibble);
                s.op(Sse::Pshufb, table, index)
            });
            last(Sse::Paddb, low, high)
        }
        // `pmaddubsw` reads its first operand as unsigned and its second as signed.
        (Opcode::VsaddPairs, Shape::I16x8) => last(Sse::Pmaddubsw, s.splat(Type::I8, 1), x),
        (Opcode::VuaddPairs, Shape::I16x8) => last(Sse::Pmaddubsw, x, s.splat(Type::I8, 1)),
        (Opcode::VsaddPairs, _) => last(Sse::Pmaddwd, x, s.splat(Type::I16, 1)),
        (Opcode::VuaddPairs, _) => {
            let low_half = s.splat(Type::I32, 0xffff);
            last(Sse::Paddd, s.op(Sse::Pand, x, low_half), s.map(Sse::PsrldBy, x, 16))
        }
        (Opcode::Vfmin | Opcode::Vfmax, shape) => {
            extreme(s, inst.op == Opcode::Vfmin, shape.lane(), x, y)
        }
        (Opcode::Vuitof, shape) => from_unsigned(s, shape, x),
        (op, Shape::F32x4) => singles_to_integers(s, op == Opcode::VftosiSat, x),
        (op, _) => doubles_to_integers(s, op == Opcode::VftosiSat, x),
    }
}

/// `minps` gives its second operand for two zeros or any NaN, so it is done both ways round. A
/// NaN's lane then gets the canonical one.
fn extreme(s: &mut Steps<'_, '_>, is_minimum: bool, lane: Type, x: VReg, y: VReg) -> Last {
    let (op, merge) = match is_minimum {
        true => (by_width(lane, Sse::Minps, Sse::Minpd), Sse::Orps),
        false => (by_width(lane, Sse::Maxps, Sse::Maxpd), Sse::Andps),
    };
    let (one, other) = (s.op(op, x, y), s.op(op, y, x));
    let ordered = s.op(merge, one, other);
    let unordered = s.with(by_width(lane, Sse::Cmpps, Sse::Cmppd), x, y, sse::UNORDERED);
    let payload = match lane {
        Type::F32 => s.map(Sse::PsrldBy, unordered, 10),
        _ => s.map(Sse::PsrlqBy, unordered, 13),
    };
    last(Sse::Andnps, payload, s.op(Sse::Orps, ordered, unordered))
}

/// 2^52, whose last 32 bits count in ones.
const UNIT_DOUBLE: u64 = 0x4330_0000_0000_0000;

fn from_unsigned(s: &mut Steps<'_, '_>, shape: Shape, x: VReg) -> Last {
    if shape == Shape::F64x2 {
        let (widened, unit) = (s.map(Sse::Pmovzxdq, x, 0), s.splat(Type::I64, UNIT_DOUBLE));
        return last(Sse::Subpd, s.op(Sse::Por, widened, unit), unit);
    }
    // Both halves convert exactly, so only the sum rounds.
    let (low_half, scale) =
        (s.splat(Type::I32, 0xffff), s.splat(Type::I32, 65536f32.to_bits().into()));
    let halves = [s.op(Sse::Pand, x, low_half), s.map(Sse::PsrldBy, x, 16)];
    let [low, high] = halves.map(|half| s.map(Sse::Cvtdq2ps, half, 0));
    last(Sse::Addps, s.op(Sse::Mulps, high, scale), low)
}

/// Out of range, `cvttps2dq` gives 0x8000_0000.
fn singles_to_integers(s: &mut Steps<'_, '_>, is_signed: bool, x: VReg) -> Last {
    let limit = s.splat(Type::I32, 2_147_483_648f32.to_bits().into());
    let saturating = |s: &mut Steps<'_, '_>, x: VReg| {
        let too_large = s.with(Sse::Cmpps, limit, x, sse::LESS_OR_EQUAL);
        last(Sse::Pxor, s.map(Sse::Cvttps2dq, x, 0), too_large)
    };
    if is_signed {
        let ordered = s.with(Sse::Cmpps, x, x, sse::EQUAL);
        let x = s.op(Sse::Andps, ordered, x);
        return saturating(s, x);
    }
    // From 2^31 up, the excess is converted apart and added to that 0x8000_0000.
    let zero = s.zero();
    let x = s.op(Sse::Maxps, x, zero);
    let excess = s.op(Sse::Subps, x, limit);
    let excess = saturating(s, excess);
    let excess = s.step(excess);
    last(Sse::Paddd, s.op(Sse::Pmaxsd, excess, zero), s.map(Sse::Cvttps2dq, x, 0))
}

fn doubles_to_integers(s: &mut Steps<'_, '_>, is_signed: bool, x: VReg) -> Last {
    let zero = s.zero();
    let (most, x) = if is_signed {
        let ordered = s.with(Sse::Cmppd, x, x, sse::EQUAL);
        (f64::from(i32::MAX), s.op(Sse::Andps, ordered, x))
    } else {
        (f64::from(u32::MAX), s.op(Sse::Maxpd, x, zero))
    };
    let most = s.splat(Type::I64, most.to_bits());
    let clamped = s.op(Sse::Minpd, x, most);
    if is_signed {
        return Last::Unary(Sse::Cvttpd2dq, clamped.into(), 0);
    }
    let whole = s.map(Sse::Roundpd, clamped, super::float::rounding_mode(Opcode::Vftrunc));
    let unit = s.splat(Type::I64, UNIT_DOUBLE);
    Last::Binary(Sse::Shufps, s.op(Sse::Addpd, whole, unit), zero.into(), 0x88)
}
