//! Vector operations. Most are one entry of a table; the rest are short sequences.

use farrier_machine::expanded_conditions;
use farrier_machine::ir::{
    self, FloatCond, IntCond, Opcode, Shape, Type, Value, control_opcodes, scalar_opcodes,
};
use farrier_machine::regalloc::{Operand, VReg};

use super::sse::{self, Last, Steps, by_width, last, unary};
use super::{Cx, Rhs, float, integer, shuffle};
use crate::backend::X86;
use crate::encoder::{Cond, Size, Sse};

/// The one instruction that does an operation in a shape, if there is one.
fn single(op: Opcode, shape: Shape) -> Option<Sse> {
    use Sse::*;
    // By shape: the integers from narrow to wide, then the floats.
    let (first, ops): (Shape, &[Sse]) = match op {
        Opcode::Vand => return Some(Pand),
        Opcode::Vor => return Some(Por),
        Opcode::Vxor => return Some(Pxor),
        Opcode::Viadd => (Shape::I8x16, &[Paddb, Paddw, Paddd, Paddq]),
        Opcode::Visub => (Shape::I8x16, &[Psubb, Psubw, Psubd, Psubq]),
        Opcode::Vimul => (Shape::I16x8, &[Pmullw, Pmulld]),
        Opcode::VsaddSat => (Shape::I8x16, &[Paddsb, Paddsw]),
        Opcode::VuaddSat => (Shape::I8x16, &[Paddusb, Paddusw]),
        Opcode::VssubSat => (Shape::I8x16, &[Psubsb, Psubsw]),
        Opcode::VusubSat => (Shape::I8x16, &[Psubusb, Psubusw]),
        Opcode::Vsmin => (Shape::I8x16, &[Pminsb, Pminsw, Pminsd]),
        Opcode::Vumin => (Shape::I8x16, &[Pminub, Pminuw, Pminud]),
        Opcode::Vsmax => (Shape::I8x16, &[Pmaxsb, Pmaxsw, Pmaxsd]),
        Opcode::Vumax => (Shape::I8x16, &[Pmaxub, Pmaxuw, Pmaxud]),
        Opcode::Vuavg => (Shape::I8x16, &[Pavgb, Pavgw]),
        Opcode::Vdot => (Shape::I32x4, &[Pmaddwd]),
        Opcode::Vsnarrow => (Shape::I8x16, &[Packsswb, Packssdw]),
        Opcode::Vunarrow => (Shape::I8x16, &[Packuswb, Packusdw]),
        Opcode::Viabs => (Shape::I8x16, &[Pabsb, Pabsw, Pabsd]),
        Opcode::VsextLow => (Shape::I16x8, &[Pmovsxbw, Pmovsxwd, Pmovsxdq]),
        Opcode::VuextLow => (Shape::I16x8, &[Pmovzxbw, Pmovzxwd, Pmovzxdq]),
        Opcode::Vfadd => (Shape::F32x4, &[Addps, Addpd]),
        Opcode::Vfsub => (Shape::F32x4, &[Subps, Subpd]),
        Opcode::Vfmul => (Shape::F32x4, &[Mulps, Mulpd]),
        Opcode::Vfdiv => (Shape::F32x4, &[Divps, Divpd]),
        Opcode::Vfsqrt => (Shape::F32x4, &[Sqrtps, Sqrtpd]),
        Opcode::Vfconvert => (Shape::F32x4, &[Cvtpd2ps, Cvtps2pd]),
        Opcode::Vsitof => (Shape::F32x4, &[Cvtdq2ps, Cvtdq2pd]),
        Opcode::Vfceil | Opcode::Vffloor | Opcode::Vftrunc | Opcode::Vfnearest => {
            (Shape::F32x4, &[Roundps, Roundpd])
        }
        _ => return None,
    };
    ops.get((shape as usize).checked_sub(first as usize)?).copied()
}

/// The instruction for a shape's lane width, from a list for 8, 16, 32 and 64 bits.
fn by_lane(shape: Shape, ops: [Sse; 4]) -> Sse {
    ops[shape.lane().bytes().ilog2() as usize]
}

const EQUAL: [Sse; 4] = [Sse::Pcmpeqb, Sse::Pcmpeqw, Sse::Pcmpeqd, Sse::Pcmpeqq];
const GREATER: [Sse; 4] = [Sse::Pcmpgtb, Sse::Pcmpgtw, Sse::Pcmpgtd, Sse::Pcmpgtq];
const SUBTRACT: [Sse; 4] = [Sse::Psubb, Sse::Psubw, Sse::Psubd, Sse::Psubq];

pub(super) fn is_native(isa: &X86, inst: &ir::Inst) -> bool {
    use Opcode::*;
    match inst.op {
        Vicmp => match inst.int_cond() {
            IntCond::Eq => true,
            IntCond::Sgt | IntCond::Slt => inst.shape != Shape::I64x2 || isa.has.sse42,
            IntCond::Ule | IntCond::Uge => inst.shape != Shape::I64x2,
            _ => false,
        },
        Splat | Extract | ExtractSigned | Insert | Vnot | Vandnot | Swizzle | Shuffle | AnyTrue
        | AllTrue | Bitmask | Vfcmp | Vshl | Vushr | Vsshr | Vimul | Vq15mul | Vfmin | Vfmax
        | Vfpmin | Vfpmax | Vineg | Viabs | Vpopcnt | VsextHigh | VuextHigh | VsaddPairs
        | VuaddPairs | Vfneg | Vfabs | Vuitof | VftosiSat | VftouiSat | Bitselect => true,
        Vand | Vor | Vxor | Viadd | Visub | VsaddSat | VuaddSat | VssubSat | VusubSat | Vsmin
        | Vumin | Vsmax | Vumax | Vuavg | Vdot | Vsnarrow | Vunarrow | VsextLow | VuextLow
        | Vfadd | Vfsub | Vfmul | Vfdiv | Vfsqrt | Vfconvert | Vsitof | Vfceil | Vffloor
        | Vftrunc | Vfnearest => single(inst.op, inst.shape).is_some(),
        scalar_opcodes!() | control_opcodes!() => unreachable!("{} is not for vectors", inst.op),
    }
}

pub(super) fn lower(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    if inst.ty != Type::V128 {
        return to_scalar(cx, value, inst);
    }
    let to = cx.reg(value);
    match (single(inst.op, inst.shape), inst.args()) {
        (Some(op), &[x, y]) => sse::on_values(cx, op, to, [x, y], inst.op.info().is_commutative()),
        (Some(op), _) => {
            let x = sse::input(cx, op, inst.arg(0));
            unary(cx, op, to, x, float::rounding_mode(inst.op));
        }
        (None, _) => {
            let mut steps = Steps { cx };
            let step = sequence(&mut steps, inst);
            steps.finish(to, step);
        }
    }
}

fn sequence(s: &mut Steps<'_, '_>, inst: &ir::Inst) -> Last {
    let (shape, lane) = (inst.shape, inst.shape.lane());
    match inst.op {
        Opcode::Splat => return splat(s, shape, inst.arg(0)),
        Opcode::Insert => return insert(s, inst),
        Opcode::Shuffle => return shuffle::lower(s, inst),
        Opcode::Vshl | Opcode::Vushr | Opcode::Vsshr => return super::lanes::shift(s, inst),
        Opcode::Vimul => return super::lanes::multiply_quadwords(s, inst),
        _ => {}
    }
    let [x, y, z] =
        std::array::from_fn(|at| inst.args().get(at).map_or(VReg::NONE, |&arg| s.cx.reg(arg)));
    let sign = 1 << (lane.bits() - 1);
    match inst.op {
        Opcode::Vnot => last(Sse::Pxor, x, s.splat(Type::I64, u64::MAX)),
        Opcode::Vandnot => last(Sse::Pandn, y, x),
        Opcode::Bitselect => last(Sse::Por, s.op(Sse::Pand, y, x), s.op(Sse::Pandn, x, z)),
        // `pshufb` gives 0 where the top bit is set.
        Opcode::Swizzle => {
            let bias = s.splat(Type::I8, 0x70);
            last(Sse::Pshufb, x, s.op(Sse::Paddusb, y, bias))
        }
        Opcode::Vicmp => compare(s, inst.int_cond(), shape, x, y),
        Opcode::Vfcmp => {
            let (predicate, x, y) = match inst.float_cond() {
                FloatCond::Eq => (sse::EQUAL, x, y),
                FloatCond::Ne => (sse::NOT_EQUAL, x, y),
                FloatCond::Lt => (sse::LESS, x, y),
                FloatCond::Le => (sse::LESS_OR_EQUAL, x, y),
                FloatCond::Gt => (sse::LESS, y, x),
                FloatCond::Ge => (sse::LESS_OR_EQUAL, y, x),
                expanded_conditions!() => unreachable!("the condition has been expanded"),
            };
            Last::Binary(by_width(lane, Sse::Cmpps, Sse::Cmppd), x, y.into(), predicate)
        }
        Opcode::Vfpmin => last(by_width(lane, Sse::Minps, Sse::Minpd), y, x),
        Opcode::Vfpmax => last(by_width(lane, Sse::Maxps, Sse::Maxpd), y, x),
        Opcode::Vfneg => last(Sse::Xorps, x, s.splat(lane, sign)),
        Opcode::Vfabs => last(Sse::Andps, x, s.splat(lane, !sign)),
        Opcode::Vineg => last(by_lane(shape, SUBTRACT), s.zero(), x),
        Opcode::VuextHigh => {
            last(shuffle::UNPACK_HIGH[lane.bytes().ilog2() as usize - 1], x, s.zero())
        }
        Opcode::VsextHigh => {
            let op =
                [Sse::Pmovsxbw, Sse::Pmovsxwd, Sse::Pmovsxdq][lane.bytes().ilog2() as usize - 1];
            Last::Unary(op, s.map(Sse::Pshufd, x, 0xee).into(), 0)
        }
        _ => super::lanes::arithmetic(s, inst, x, y),
    }
}

fn compare(s: &mut Steps<'_, '_>, cond: IntCond, shape: Shape, x: VReg, y: VReg) -> Last {
    let bound = match cond {
        IntCond::Sgt => return last(by_lane(shape, GREATER), x, y),
        IntCond::Slt => return last(by_lane(shape, GREATER), y, x),
        IntCond::Ule => single(Opcode::Vumin, shape),
        IntCond::Uge => single(Opcode::Vumax, shape),
        _ => None,
    };
    last(by_lane(shape, EQUAL), bound.map_or(y, |op| s.op(op, y, x)), x)
}

/// A vector to test with `ptest`, and the condition under which `any_true` or `all_true` holds.
pub(super) fn ptest_operand(cx: &mut Cx<'_>, inst: &ir::Inst) -> (VReg, Cond) {
    let x = cx.reg(inst.arg(0));
    if inst.op == Opcode::AnyTrue {
        return (x, Cond::Ne);
    }
    let mut s = Steps { cx };
    let zero = s.zero();
    (s.op(by_lane(inst.shape, EQUAL), zero, x), Cond::E)
}

fn splat(s: &mut Steps<'_, '_>, shape: Shape, scalar: Value) -> Last {
    let has = s.cx.isa.has;
    let from_memory = match shape.lane().bytes() {
        1 => has.avx2.then_some(Sse::Pbroadcastb),
        2 => has.avx2.then_some(Sse::Pbroadcastw),
        4 => has.avx.then_some(Sse::Broadcastss),
        _ => Some(Sse::Movddup),
    };
    if let Some(op) = from_memory.filter(|&op| sse::folds(s.cx, op, scalar)) {
        return Last::Unary(op, sse::input(s.cx, op, scalar), 0);
    }
    let parts = s.cx.regs(scalar);
    let low = match shape {
        Shape::F32x4 | Shape::F64x2 => parts[0],
        _ => {
            let ty = if shape == Shape::I64x2 { Type::F64 } else { Type::F32 };
            let low = s.cx.temp(ty);
            float::join(s.cx, low, ty, &parts);
            low
        }
    };
    match shape.lane().bytes() {
        1 if has.avx2 => Last::Unary(Sse::Pbroadcastb, low.into(), 0),
        2 if has.avx2 => Last::Unary(Sse::Pbroadcastw, low.into(), 0),
        1 => last(Sse::Pshufb, s.map(Sse::Movaps, low, 0), s.zero()),
        2 => Last::Unary(Sse::Pshufd, s.map(Sse::Pshuflw, low, 0).into(), 0),
        4 => Last::Unary(Sse::Pshufd, low.into(), 0),
        _ => Last::Unary(Sse::Movddup, low.into(), 0),
    }
}

fn insert(s: &mut Steps<'_, '_>, inst: &ir::Inst) -> Last {
    let (vector, scalar, lane) = (s.cx.reg(inst.arg(0)), inst.arg(1), inst.lane());
    let (op, immediate) = match inst.shape {
        Shape::F32x4 => (Sse::Insertps, lane << 4),
        Shape::F64x2 if lane == 0 => {
            return Last::Binary(Sse::Blendps, vector, s.cx.reg(scalar).into(), 3);
        }
        Shape::F64x2 => return last(Sse::Punpcklqdq, vector, s.cx.reg(scalar)),
        Shape::I64x2 if !s.cx.isa.is_64() => {
            let parts = s.cx.regs(scalar);
            let half = s.with(Sse::Pinsrd, vector, parts[0], 2 * lane);
            return Last::Binary(Sse::Pinsrd, half, parts[1].into(), 2 * lane + 1);
        }
        shape => (by_lane(shape, [Sse::Pinsrb, Sse::Pinsrw, Sse::Pinsrd, Sse::Pinsrq]), lane),
    };
    Last::Binary(op, vector, sse::input(s.cx, op, scalar), immediate)
}

fn to_scalar(cx: &mut Cx<'_>, value: Value, inst: &ir::Inst) {
    let (to, x, shape, lane) = (cx.regs(value), cx.reg(inst.arg(0)), inst.shape, inst.lane());
    let extract = by_lane(shape, [Sse::Pextrb, Sse::Pextrw, Sse::Pextrd, Sse::Pextrq]);
    match (inst.op, shape) {
        (Opcode::Bitmask, Shape::I16x8) => {
            let mut s = Steps { cx };
            let zero = s.zero();
            let bytes = s.op(Sse::Packsswb, x, zero);
            unary(cx, Sse::Pmovmskb, to[0], bytes, 0);
        }
        (Opcode::Bitmask, Shape::I8x16) => unary(cx, Sse::Pmovmskb, to[0], x, 0),
        (Opcode::Bitmask, _) => {
            unary(cx, by_width(shape.lane(), Sse::Movmskps, Sse::Movmskpd), to[0], x, 0)
        }
        (Opcode::ExtractSigned, _) => {
            let (bits, size) = (cx.temp(Type::I32), super::size_of_bytes(shape.lane().bytes()));
            unary(cx, extract, bits, x, lane);
            let bits = Rhs::Operand(super::sized(cx, Operand::read(bits), size));
            integer::extend(cx, to[0], Size::Dword, bits, size, true);
        }
        (_, Shape::F32x4 | Shape::F64x2) if lane == 0 => unary(cx, Sse::Movaps, to[0], x, 0),
        (_, Shape::F32x4) => unary(cx, Sse::Pshufd, to[0], x, lane),
        (_, Shape::F64x2) => unary(cx, Sse::Pshufd, to[0], x, 0xee),
        (_, Shape::I32x4 | Shape::I64x2) if lane == 0 => float::take_apart(cx, &to, inst.ty, x),
        _ if to.len() == 2 => {
            unary(cx, Sse::Pextrd, to[0], x, 2);
            unary(cx, Sse::Pextrd, to[1], x, 3);
        }
        _ => unary(cx, extract, to[0], x, lane),
    }
}
