//! Vector operations that work lane by lane.

use farrier_machine::expanded_conditions;
use farrier_machine::ir::{
    self, FloatCond, IntCond, Opcode, Shape, Type, Value, control_opcodes, scalar_opcodes,
};
use farrier_machine::regalloc::VReg;

use super::build::NEW;
use super::float::{rounding, whole_limit};
use super::vector_builder::{VectorBuilder, lanewise, merge};
use super::{Cx, lanes};
use crate::encoder::{Rounding, VectorOp as V, VectorOperand};

/// The cheapest source for `op` that gives a value: an immediate or a scalar if it is a splat.
fn source(cx: &mut Cx, op: V, shape: Shape, value: Value) -> VectorOperand<VReg> {
    let (inst, lane) = (cx.inst(value), shape.lane());
    let fits_register = lane.is_float() || lane.bits() <= cx.isa.bits().into();
    if inst.op == Opcode::Const && inst.bits().rotate_left(lane.bits()) == inst.bits() {
        let number = lane.signed(inst.bits());
        match op.immediate(number as i64) {
            Some(immediate) => return immediate,
            _ if fits_register => {
                return VectorOperand::Scalar(cx.shared_constant(shape.scalar(), number as u128));
            }
            _ => {}
        }
    }
    match cx.absorb(value, Opcode::Splat) {
        Some(splat) if splat.shape == shape && fits_register => {
            VectorOperand::Scalar(cx.reg(splat.arg(0)))
        }
        _ => VectorOperand::Vector(cx.reg(value)),
    }
}

fn binary_op(op: Opcode) -> Option<V> {
    use Opcode::*;
    Some(match op {
        Viadd => V::Add,
        Visub => V::Sub,
        Vimul => V::Mul,
        VsaddSat => V::Sadd,
        VuaddSat => V::Saddu,
        VssubSat => V::Ssub,
        VusubSat => V::Ssubu,
        Vsmin => V::Min,
        Vumin => V::Minu,
        Vsmax => V::Max,
        Vumax => V::Maxu,
        Vuavg => V::Aaddu,
        Vq15mul => V::Smul,
        Vfadd => V::Fadd,
        Vfsub => V::Fsub,
        Vfmul => V::Fmul,
        Vfdiv => V::Fdiv,
        _ => return None,
    })
}

pub(super) fn is_native(inst: &ir::Inst) -> bool {
    use Opcode::*;
    match inst.op {
        Splat | Extract | ExtractSigned | Insert | Vnot | Vand | Vor | Vxor | Swizzle
        | Bitselect | Shuffle | AnyTrue | AllTrue | Bitmask | Vicmp | Vfcmp | Vshl | Vushr
        | Vsshr | Viadd | Visub | Vimul | VsaddSat | VuaddSat | VssubSat | VusubSat | Vsmin
        | Vumin | Vsmax | Vumax | Vuavg | Vq15mul | Vsnarrow | Vunarrow | Vfadd | Vfsub | Vfmul
        | Vfdiv | Vfmin | Vfmax | Vfpmin | Vfpmax | Vineg | VsextLow | VsextHigh | VuextLow
        | VuextHigh | Vfneg | Vfabs | Vfsqrt | Vfceil | Vffloor | Vftrunc | Vfnearest
        | Vfconvert | Vsitof | Vuitof | VftosiSat | VftouiSat => true,
        Vandnot | Viabs | Vpopcnt | Vdot | VsaddPairs | VuaddPairs => false,
        scalar_opcodes!() | control_opcodes!() => unreachable!("{} is not for vectors", inst.op),
    }
}

pub(super) fn lower(cx: &mut Cx, value: Value) {
    let to = cx.reg(value);
    match last_step(cx, cx.inst(value)) {
        Some(lanewise) => _ = lanewise.emit(cx, to),
        None => lanes::lower(cx, value),
    }
}

/// Emits all but the last instruction of an operation that works lane by lane.
fn last_step(cx: &mut Cx, inst: &ir::Inst) -> Option<VectorBuilder> {
    use Opcode::*;
    if let Some(op) = binary_op(inst.op) {
        return Some(binary(cx, op, inst));
    }
    let (shape, x) = (inst.shape, cx.reg(inst.arg(0)));
    let second = |cx: &mut Cx| VectorOperand::Vector(cx.reg(inst.arg(1)));
    Some(match inst.op {
        Vnot => lanewise(V::Xor, shape, x, VectorOperand::Immediate(-1)).bitwise(),
        Vand => lanewise(V::And, shape, x, second(cx)).bitwise(),
        Vor => lanewise(V::Or, shape, x, second(cx)).bitwise(),
        Vxor => lanewise(V::Xor, shape, x, second(cx)).bitwise(),
        Bitselect => bitselect(cx, inst),
        Vicmp | Vfcmp => {
            let mask = compare(cx, inst);
            merge(shape, mask, VectorOperand::Immediate(-1), cx.shared_constant(Type::V128, 0))
        }
        Vshl => shift(cx, V::Sll, inst),
        Vushr => shift(cx, V::Srl, inst),
        Vsshr => shift(cx, V::Sra, inst),
        Vineg => lanewise(V::Rsub, shape, x, VectorOperand::Immediate(0)),
        Vfneg => lanewise(V::Fsgnjn, shape, x, VectorOperand::Vector(x)),
        Vfabs => lanewise(V::Fsgnjx, shape, x, VectorOperand::Vector(x)),
        Vfsqrt => lanewise(V::Fsqrt, shape, x, VectorOperand::Nothing),
        Vfmin | Vfmax => min_max(cx, inst),
        Vfpmin | Vfpmax => {
            let y = cx.reg(inst.arg(1));
            let (less, more) = if inst.op == Vfpmin { (y, x) } else { (x, y) };
            let mask = lanewise(V::Flt, shape, less, VectorOperand::Vector(more)).emit_mask(cx);
            merge(shape, mask, VectorOperand::Vector(y), x)
        }
        Vfceil | Vffloor | Vftrunc | Vfnearest => round(cx, shape, x, rounding(inst.op)),
        _ => return None,
    })
}

fn binary(cx: &mut Cx, op: V, inst: &ir::Inst) -> VectorBuilder {
    let (mut x, mut y) = (inst.arg(0), inst.arg(1));
    if inst.op.info().is_commutative() && matches!(cx.inst(x).op, Opcode::Const | Opcode::Splat) {
        (x, y) = (y, x);
    }
    lanewise(op, inst.shape, cx.reg(x), source(cx, op, inst.shape, y))
}

fn shift(cx: &mut Cx, op: V, inst: &ir::Inst) -> VectorBuilder {
    let (lane, count) = (inst.shape.lane(), inst.arg(1));
    let small = cx.constant_count(count, lane).and_then(|count| op.immediate(count.into()));
    let count = small.unwrap_or_else(|| VectorOperand::Scalar(cx.reg(cx.shift_count(count, lane))));
    lanewise(op, inst.shape, cx.reg(inst.arg(0)), count)
}

/// The result of a comparison, as a mask.
fn compare(cx: &mut Cx, inst: &ir::Inst) -> VReg {
    let (op, is_swapped) = match inst.op {
        Opcode::Vicmp => match inst.int_cond() {
            IntCond::Eq => (V::Seq, false),
            IntCond::Ne => (V::Sne, false),
            cond @ (IntCond::Slt | IntCond::Sgt) => (V::Slt, cond == IntCond::Sgt),
            cond @ (IntCond::Sle | IntCond::Sge) => (V::Sle, cond == IntCond::Sge),
            cond @ (IntCond::Ult | IntCond::Ugt) => (V::Sltu, cond == IntCond::Ugt),
            cond @ (IntCond::Ule | IntCond::Uge) => (V::Sleu, cond == IntCond::Uge),
        },
        _ => match inst.float_cond() {
            FloatCond::Eq => (V::Feq, false),
            FloatCond::Ne => (V::Fne, false),
            cond @ (FloatCond::Lt | FloatCond::Gt) => (V::Flt, cond == FloatCond::Gt),
            cond @ (FloatCond::Le | FloatCond::Ge) => (V::Fle, cond == FloatCond::Ge),
            expanded_conditions!() => unreachable!("the condition has been expanded"),
        },
    };
    let (x, y) = (inst.arg(is_swapped.into()), inst.arg((!is_swapped).into()));
    lanewise(op, inst.shape, cx.reg(x), source(cx, op, inst.shape, y)).emit_mask(cx)
}

fn bitselect(cx: &mut Cx, inst: &ir::Inst) -> VectorBuilder {
    let (chooser, shape) = (inst.arg(0), inst.shape);
    let (yes, no) = (cx.reg(inst.arg(1)), cx.reg(inst.arg(2)));
    if let Some(test) = cx.absorb(chooser, Opcode::Vicmp).or(cx.absorb(chooser, Opcode::Vfcmp)) {
        return merge(test.shape, compare(cx, test), VectorOperand::Vector(yes), no);
    }
    let differences =
        lanewise(V::Xor, shape, yes, VectorOperand::Vector(no)).bitwise().emit(cx, NEW);
    let chooser = VectorOperand::Vector(cx.reg(chooser));
    let changes = lanewise(V::And, shape, differences, chooser).bitwise().emit(cx, NEW);
    lanewise(V::Xor, shape, changes, VectorOperand::Vector(no)).bitwise()
}

/// The hardware's minimum and maximum pass over a NaN, so a sum takes their place in such lanes.
fn min_max(cx: &mut Cx, inst: &ir::Inst) -> VectorBuilder {
    let (shape, x, y) = (inst.shape, cx.reg(inst.arg(0)), cx.reg(inst.arg(1)));
    let op = if inst.op == Opcode::Vfmin { V::Fmin } else { V::Fmax };
    [x, y].into_iter().fold(lanewise(op, shape, x, VectorOperand::Vector(y)), |so_far, input| {
        let so_far = so_far.emit(cx, NEW);
        let is_nan = lanewise(V::Fne, shape, input, VectorOperand::Vector(input)).emit_mask(cx);
        lanewise(V::Fadd, shape, input, VectorOperand::Vector(input))
            .masked(is_nan)
            .passthru(so_far)
    })
}

/// As for scalars, small numbers go through integers, and a minimum makes the other lanes quiet.
fn round(cx: &mut Cx, shape: Shape, x: VReg, rounding: Rounding) -> VectorBuilder {
    let size = lanewise(V::Fsgnjx, shape, x, VectorOperand::Vector(x)).emit(cx, NEW);
    let is_small =
        lanewise(V::Flt, shape, size, VectorOperand::Scalar(whole_limit(cx, shape.lane())))
            .emit_mask(cx);
    let integers =
        lanewise(V::ToSigned, shape, x, VectorOperand::Nothing).rounded(rounding).emit(cx, NEW);
    let rounded = lanewise(V::FromSigned, shape, integers, VectorOperand::Nothing).emit(cx, NEW);
    let quiet = lanewise(V::Fmin, shape, x, VectorOperand::Vector(x)).emit(cx, NEW);
    lanewise(V::Fsgnj, shape, rounded, VectorOperand::Vector(x)).masked(is_small).passthru(quiet)
}
