//! Vector operations on NEON.

use farrier_machine::Widening;
use farrier_machine::ir::{
    self, Function, IntCond, Opcode, Shape, Type, Value, control_opcodes, scalar_opcodes,
};
use farrier_machine::regalloc::{Operand, VReg};

use super::alu::{Operand2, emit_new, masked_count};
use super::float::with_s_registers;
use super::{Cx, Operands, define, define_new, define_value};
use crate::a32::backend::inst::Inst;
use crate::a32::encoder::{Alu, Lane, VectorBinary, VectorUnary};
use crate::shuffle::Pattern;

const LANES: [Lane; 4] = [Lane::I8, Lane::I16, Lane::I32, Lane::I64];

fn lane_of(shape: Shape) -> Lane {
    LANES[shape.lane().bytes().ilog2() as usize]
}

/// The one instruction that does `inst`, with its operands in the same order.
fn direct(inst: &ir::Inst) -> Option<Inst> {
    use {Opcode::*, VectorBinary as B, VectorUnary as U};
    let lane = lane_of(inst.shape);
    let (narrower, is_long) = (LANES[(lane as usize).saturating_sub(1)], lane == Lane::I64);
    let (binary, unary) = (|op| Inst::VectorBinary(op, lane), |op| Inst::VectorUnary(op, lane));
    if let Some(Widening { is_signed, is_high, .. }) = Widening::of(inst) {
        return Some(Inst::Widen { is_signed, lane: narrower, half: is_high.into() });
    }
    Some(match inst.op {
        Viadd => binary(B::Vadd),
        Visub => binary(B::Vsub),
        _ if is_long => return None,
        Vand => binary(B::Vand),
        Vor => binary(B::Vorr),
        Vxor => binary(B::Veor),
        Vandnot => binary(B::Vbic),
        Vimul => binary(B::Vmul),
        VsaddSat => binary(B::VqaddS),
        VuaddSat => binary(B::VqaddU),
        VssubSat => binary(B::VqsubS),
        VusubSat => binary(B::VqsubU),
        Vsmin => binary(B::VminS),
        Vumin => binary(B::VminU),
        Vsmax => binary(B::VmaxS),
        Vumax => binary(B::VmaxU),
        Vuavg => binary(B::VrhaddU),
        Vq15mul => binary(B::VqrdmulhS),
        Vicmp => binary(match inst.int_cond() {
            IntCond::Eq => B::Vceq,
            IntCond::Sgt => B::VcgtS,
            IntCond::Sge => B::VcgeS,
            IntCond::Ugt => B::VcgtU,
            IntCond::Uge => B::VcgeU,
            _ => return None,
        }),
        Vnot => unary(U::Vmvn),
        Vineg => unary(U::Vneg),
        Viabs => unary(U::Vabs),
        Vpopcnt => unary(U::Vcnt),
        VsaddPairs => Inst::VectorUnary(U::VpaddlS, narrower),
        VuaddPairs => Inst::VectorUnary(U::VpaddlU, narrower),
        // A denormal converts to 0 whether it is flushed or not.
        Vsitof => unary(U::FromSigned),
        Vuitof => unary(U::FromUnsigned),
        VftosiSat => unary(U::ToSigned),
        VftouiSat => unary(U::ToUnsigned),
        _ => return None,
    })
}

/// A product of two like extensions as one instruction, and what it multiplies.
fn long_product(function: &Function, inst: &ir::Inst) -> Option<(Inst, [Value; 2])> {
    if inst.op != Opcode::Vimul {
        return None;
    }
    let [x, y] = Widening::of_operands(function, inst).filter(|[x, y]| x.is_high == y.is_high)?;
    let lane = LANES[lane_of(inst.shape) as usize - 1];
    let multiply = Inst::MultiplyHalves { is_signed: x.is_signed, lane, half: x.is_high.into() };
    Some((multiply, [x.source, y.source]))
}

fn pattern(function: &Function, shuffle: &ir::Inst) -> Option<(Pattern, [Value; 2])> {
    let bytes = function.as_constant(shuffle.arg(2))?.to_le_bytes();
    let (pattern, positions) = Pattern::of(bytes, shuffle.arg(0) == shuffle.arg(1))?;
    Some((pattern, positions.map(|position| shuffle.arg(position))))
}

pub(super) fn is_native(function: &Function, inst: &ir::Inst) -> bool {
    use Opcode::*;
    match inst.op {
        Splat | Extract | ExtractSigned | Insert | Bitselect | Swizzle | Vshl | Vushr | Vsshr
        | Vdot | Vsnarrow | Vunarrow | Vfadd | Vfsub | Vfmul | Vfdiv | Vfsqrt => true,
        Shuffle => pattern(function, inst).is_some(),
        Vicmp if inst.shape == Shape::I64x2 => inst.int_cond() == IntCond::Sgt,
        Vimul => direct(inst).is_some() || long_product(function, inst).is_some(),
        Vnot | Vand | Vor | Vxor | Vandnot | Vicmp | Viadd | Visub | VsaddSat | VuaddSat
        | VssubSat | VusubSat | Vsmin | Vumin | Vsmax | Vumax | Vuavg | Vq15mul | Vineg | Viabs
        | Vpopcnt | VsextLow | VsextHigh | VuextLow | VuextHigh | VsaddPairs | VuaddPairs
        | Vsitof | Vuitof | VftosiSat | VftouiSat => direct(inst).is_some(),
        AnyTrue | AllTrue | Bitmask | Vfcmp | Vfmin | Vfmax | Vfpmin | Vfpmax | Vfneg | Vfabs
        | Vfceil | Vffloor | Vftrunc | Vfnearest | Vfconvert => false,
        scalar_opcodes!() | control_opcodes!() => unreachable!("{} is not for vectors", inst.op),
    }
}

pub(super) fn lower(cx: &mut Cx<'_>, value: Value) {
    use Opcode::*;
    let inst = cx.inst(value);
    if let Some((machine, factors)) = long_product(cx.function, inst) {
        return define_value(cx, machine, value, &factors);
    }
    if let Some(machine) = direct(inst) {
        return define_value(cx, machine, value, inst.args());
    }
    let (shape, lane) = (inst.shape, lane_of(inst.shape));
    let (to, x) = (cx.regs(value), cx.regs(inst.arg(0)));
    let y = inst.args().get(1).map_or(x, |&y| cx.regs(y));
    match inst.op {
        Splat => define(cx, Inst::Splat(lane), to[0], &x),
        Extract | ExtractSigned => {
            let mut operands: Operands = to.iter().map(|&reg| Operand::write(reg)).collect();
            operands.push(with_s_registers(cx, Operand::read(x[0]), shape));
            let is_signed = inst.op == ExtractSigned;
            cx.emit(Inst::GetLane { is_signed, lane, index: inst.lane() }, &operands);
        }
        Insert => insert(cx, shape, [to[0], x[0]], inst.lane(), &y),
        Bitselect => {
            let (mask, no) = (Operand::read(x[0]), cx.read(inst.arg(2)));
            let to = Operand::write(to[0]).prefer_reuse();
            cx.emit(Inst::Bitselect, &[to, mask, Operand::read(y[0]), no]);
        }
        Swizzle => {
            let table = Operand::read(x[0]).late();
            cx.emit(Inst::LookUp, &[Operand::write(to[0]), table, Operand::read(y[0])]);
        }
        Vshl | Vushr | Vsshr => shift(cx, inst, to[0], x[0]),
        Vsnarrow => join(cx, Inst::Narrow(VectorUnary::VqmovnS, lane), to[0], [x[0], y[0]]),
        Vunarrow => join(cx, Inst::Narrow(VectorUnary::Vqmovun, lane), to[0], [x[0], y[0]]),
        Vdot => {
            let products = [0, 1].map(|half| {
                let multiply = Inst::MultiplyHalves { is_signed: true, lane: Lane::I16, half };
                define_new(cx, multiply, Type::V128, &[x[0], y[0]])
            });
            join(cx, Inst::AddPairs, to[0], products);
        }
        // A saturating difference has the sign of the exact one.
        Vicmp => {
            let subtract = Inst::VectorBinary(VectorBinary::VqsubS, lane);
            let difference = define_new(cx, subtract, Type::V128, &[y[0], x[0]]);
            define(cx, Inst::ShiftRight { is_signed: true, lane, count: 63 }, to[0], &[difference]);
        }
        Shuffle => {
            let (pattern, sources) = pattern(cx.function, inst).expect("it is native");
            let sources = sources.map(|source| cx.reg(source));
            shuffle(cx, pattern, to[0], sources);
        }
        op => unreachable!("{op} is not native"),
    }
}

/// The second operand is still needed when the lower half has been written.
fn join(cx: &mut Cx<'_>, machine: Inst, to: VReg, [x, y]: [VReg; 2]) {
    cx.emit(machine, &[Operand::write(to), Operand::read(x), Operand::read(y).late()]);
}

fn insert(cx: &mut Cx<'_>, shape: Shape, [to, vector]: [VReg; 2], index: u8, scalar: &[VReg]) {
    let vector = with_s_registers(cx, Operand::read(vector), shape);
    let mut operands = Operands::from_slice(&[Operand::write(to).reuse(1), vector]);
    operands.extend(scalar.iter().map(|&reg| Operand::read(reg)));
    cx.emit(Inst::SetLane(lane_of(shape), index), &operands);
}

/// A variable shift takes a signed count for each lane.
fn shift(cx: &mut Cx<'_>, inst: &ir::Inst, to: VReg, x: VReg) {
    let (lane, is_left, is_signed) =
        (lane_of(inst.shape), inst.op == Opcode::Vshl, inst.op == Opcode::Vsshr);
    match cx.constant_count(inst.arg(1), inst.shape.lane()) {
        Some(count) if is_left || count == 0 => define(cx, Inst::ShiftLeft(lane, count), to, &[x]),
        Some(count) => define(cx, Inst::ShiftRight { is_signed, lane, count }, to, &[x]),
        None => {
            let mut count = masked_count(cx, inst.arg(1), inst.shape.lane());
            if !is_left {
                count = emit_new(cx, Alu::Rsb, count, Operand2::Constant(0));
            }
            let counts = define_new(cx, Inst::Splat(Lane::I8), Type::V128, &[count]);
            let op = if is_signed { VectorBinary::VshlS } else { VectorBinary::VshlU };
            define(cx, Inst::VectorBinary(op, lane), to, &[counts, x]);
        }
    }
}

fn shuffle(cx: &mut Cx<'_>, pattern: Pattern, to: VReg, [x, y]: [VReg; 2]) {
    let lane = |size: u8| LANES[usize::from(size)];
    let (op, size, part) = match pattern {
        Pattern::Ext(start) => return define(cx, Inst::ExtractBytes(start), to, &[x, y]),
        Pattern::Dup { size: 3, lane } => return move_lane(cx, 3, [to, x], 1 - lane, (x, lane)),
        Pattern::Dup { size, lane: index } => {
            return define(cx, Inst::DuplicateLane(lane(size), index), to, &[x]);
        }
        Pattern::Reverse { size, group } => {
            let ops = [VectorUnary::Vrev16, VectorUnary::Vrev32, VectorUnary::Vrev64];
            return define(
                cx,
                Inst::VectorUnary(ops[usize::from(group - 1)], lane(size)),
                to,
                &[x],
            );
        }
        Pattern::Insert { size, to: index, from } => {
            return move_lane(cx, size, [to, x], index, (y, from));
        }
        Pattern::Zip { size, part } => (VectorUnary::Vzip, size, part),
        Pattern::Unzip { size, part } => (VectorUnary::Vuzp, size, part),
        Pattern::Transpose { size, part } => (VectorUnary::Vtrn, size, part),
    };
    match (size, part) {
        // With two lanes, the three are alike.
        (3, 0) => move_lane(cx, size, [to, x], 1, (y, 0)),
        (3, _) => move_lane(cx, size, [to, y], 0, (x, 1)),
        _ => {
            let mut results = [to, cx.temp(Type::V128)].map(Operand::write);
            results.rotate_left(part.into());
            let operands =
                [results[0].reuse(2), results[1].reuse(3), Operand::read(x), Operand::read(y)];
            cx.emit(Inst::Permute(op, lane(size)), &operands);
        }
    }
}

/// Replaces a lane by one of `source`.
fn move_lane(cx: &mut Cx<'_>, size: u8, vectors: [VReg; 2], index: u8, source: (VReg, u8)) {
    let shape = [Shape::I8x16, Shape::I16x8, Shape::I32x4, Shape::F64x2][usize::from(size)];
    let get = Inst::GetLane { is_signed: false, lane: lane_of(shape), index: source.1 };
    let scalar = define_new(cx, get, shape.scalar(), &[source.0]);
    insert(cx, shape, vectors, index, &[scalar]);
}
