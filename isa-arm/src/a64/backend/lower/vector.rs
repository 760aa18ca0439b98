//! Vector arithmetic.

use farrier_machine::ir::Type::V128;
use farrier_machine::ir::{
    FloatCond, Inst, IntCond, Opcode, Shape, Type, Value, control_opcodes, scalar_opcodes,
};
use farrier_machine::regalloc::VReg;
use farrier_machine::{Widening, expanded_conditions};

use super::put::{EmitTemplate, ZERO_INPUT};
use super::{Cx, in_range, precision, size};
use crate::a64::encoder::*;

fn lane_size(shape: Shape) -> Size {
    size(shape.lane().bytes())
}

/// The size of lanes half as wide.
fn narrow(shape: Shape) -> Size {
    size(shape.lane().bytes() / 2)
}

pub(super) fn is_native(inst: &Inst) -> bool {
    use Opcode::*;
    match inst.op {
        Splat | Extract | ExtractSigned | Insert | Vnot | Vand | Vor | Vxor | Vandnot | Swizzle
        | Bitselect | Shuffle | AnyTrue | AllTrue | Bitmask | Vicmp | Vfcmp | Vshl | Vushr
        | Vsshr | Viadd | Visub | Vimul | VsaddSat | VuaddSat | VssubSat | VusubSat | Vsmin
        | Vumin | Vsmax | Vumax | Vuavg | Vq15mul | Vdot | Vsnarrow | Vunarrow | Vfadd | Vfsub
        | Vfmul | Vfdiv | Vfmin | Vfmax | Vfpmin | Vfpmax | Vineg | Viabs | Vpopcnt | VsextLow
        | VsextHigh | VuextLow | VuextHigh | VsaddPairs | VuaddPairs | Vfneg | Vfabs | Vfsqrt
        | Vfceil | Vffloor | Vftrunc | Vfnearest | Vfconvert | Vsitof | Vuitof | VftosiSat
        | VftouiSat => true,
        scalar_opcodes!() | control_opcodes!() => unreachable!("{} is not for vectors", inst.op),
    }
}

pub(super) fn lower(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    use Opcode::*;
    let x = inst.arg(0);
    match (direct(inst), inst.args()) {
        (Some(op), &[x, y]) => return cx.put(op, to, [x, y]),
        (Some(op), _) => return cx.put(op, to, [x]),
        (None, _) => {}
    }
    match inst.op {
        Viadd | Visub => sum(cx, to, inst),
        Vimul => product(cx, to, inst),
        Vshl | Vushr | Vsshr => shift(cx, to, inst),
        Vicmp => compare(cx, to, inst),
        Vfcmp => compare_floats(cx, to, inst),
        Bitselect => bitselect(cx, to, [x, inst.arg(1), inst.arg(2)]),
        Vfpmin | Vfpmax => {
            let y = inst.arg(1);
            let greater = FloatLanesBinary::Fcmgt.op(precision(inst.shape.lane()));
            let mask = cx.make(greater, V128, if inst.op == Vfpmin { [x, y] } else { [y, x] });
            cx.put_tied(Bytewise::Bsl.op(), to, mask, [y, x]);
        }
        Vdot => {
            let products = [Half::Lower, Half::Upper]
                .map(|half| cx.make(LanesLong::Smull.op(Size::H, half), V128, [x, inst.arg(1)]));
            cx.put(LanesBinary::Addp.op(Size::S), to, products);
        }
        Vsnarrow | Vunarrow => {
            let op = if inst.op == Vsnarrow { LanesNarrow::Sqxtn } else { LanesNarrow::Sqxtun };
            let lower = cx.make(op.op(lane_size(inst.shape), Half::Lower), V128, [x]);
            cx.put_tied(op.op(lane_size(inst.shape), Half::Upper), to, lower, [inst.arg(1)]);
        }
        _ => convert_doubles(cx, to, inst),
    }
}

/// The one instruction that does an operation, if there is one and no better can be found.
fn direct(inst: &Inst) -> Option<Template> {
    use {FloatLanesBinary as F2, FloatLanesUnary as F1, LanesBinary as I2, Opcode::*};
    let (size, precision) = (lane_size(inst.shape), precision(inst.shape.lane()));
    Some(match inst.op {
        Vnot => LanesUnary::Not.op(Size::B).into(),
        Vand => Bytewise::And.op().into(),
        Vor => Bytewise::Orr.op().into(),
        Vxor => Bytewise::Eor.op().into(),
        Vandnot => Bytewise::Bic.op().into(),
        Swizzle => Bytewise::Tbl.op().into(),
        Vineg => LanesUnary::Neg.op(size).into(),
        Viabs => LanesUnary::Abs.op(size).into(),
        Vpopcnt => LanesUnary::Cnt.op(size).into(),
        VsaddPairs => LanesUnary::Saddlp.op(narrow(inst.shape)).into(),
        VuaddPairs => LanesUnary::Uaddlp.op(narrow(inst.shape)).into(),
        VsaddSat => I2::Sqadd.op(size).into(),
        VuaddSat => I2::Uqadd.op(size).into(),
        VssubSat => I2::Sqsub.op(size).into(),
        VusubSat => I2::Uqsub.op(size).into(),
        Vsmin => I2::Smin.op(size).into(),
        Vumin => I2::Umin.op(size).into(),
        Vsmax => I2::Smax.op(size).into(),
        Vumax => I2::Umax.op(size).into(),
        Vuavg => I2::Urhadd.op(size).into(),
        Vq15mul => I2::Sqrdmulh.op(size).into(),
        Vfadd => F2::Fadd.op(precision).into(),
        Vfsub => F2::Fsub.op(precision).into(),
        Vfmul => F2::Fmul.op(precision).into(),
        Vfdiv => F2::Fdiv.op(precision).into(),
        Vfmin => F2::Fmin.op(precision).into(),
        Vfmax => F2::Fmax.op(precision).into(),
        Vfneg => F1::Fneg.op(precision).into(),
        Vfabs => F1::Fabs.op(precision).into(),
        Vfsqrt => F1::Fsqrt.op(precision).into(),
        Vfceil => F1::Frintp.op(precision).into(),
        Vffloor => F1::Frintm.op(precision).into(),
        Vftrunc => F1::Frintz.op(precision).into(),
        Vfnearest => F1::Frintn.op(precision).into(),
        Vfconvert if size == Size::D => FloatConvert::Fcvtl.op().into(),
        Vfconvert => FloatConvert::Fcvtn.op().into(),
        Vsitof if size == Size::S => F1::Scvtf.op(precision).into(),
        Vuitof if size == Size::S => F1::Ucvtf.op(precision).into(),
        VftosiSat if size == Size::S => F1::Fcvtzs.op(precision).into(),
        VftouiSat if size == Size::S => F1::Fcvtzu.op(precision).into(),
        _ => {
            let widening = Widening::of(inst)?;
            let op = if widening.is_signed { LanesWiden::Sshll } else { LanesWiden::Ushll };
            op.op(narrow(inst.shape), half(widening), 0).into()
        }
    })
}

/// Between two doubles and two `i32`.
fn convert_doubles(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    use {FloatLanesUnary::*, LanesNarrow::*, LanesWiden::*};
    let (double, half) = (Precision::Double, Half::Lower);
    let (first, second) = match inst.op {
        Opcode::Vsitof => (Sshll.op(Size::S, half, 0), Scvtf.op(double)),
        Opcode::Vuitof => (Ushll.op(Size::S, half, 0), Ucvtf.op(double)),
        Opcode::VftosiSat => (Fcvtzs.op(double), Sqxtn.op(Size::S, half)),
        Opcode::VftouiSat => (Fcvtzu.op(double), Uqxtn.op(Size::S, half)),
        op => unreachable!("{op} is neither native nor lowered here"),
    };
    let between = cx.make(first, V128, [inst.arg(0)]);
    cx.put(second, to, [between]);
}

fn half(widening: Widening) -> Half {
    if widening.is_high { Half::Upper } else { Half::Lower }
}

/// The unsigned or the signed one of two instructions, whichever widens in this way to `shape`.
fn widening_op(ops: [LanesLong; 2], widening: Widening, shape: Shape) -> Op<V, V, V> {
    ops[usize::from(widening.is_signed)].op(narrow(shape), half(widening))
}

/// The instruction and inputs for an operation on two operands that are widened alike.
fn long(cx: &Cx<'_>, inst: &Inst, ops: [LanesLong; 2]) -> Option<(Op<V, V, V>, [Value; 2])> {
    let [x, y] = Widening::of_operands(cx.function, inst)?;
    (x.is_high == y.is_high).then(|| (widening_op(ops, x, inst.shape), [x.source, y.source]))
}

fn sum(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    use LanesLong::*;
    let (x, y, is_add) = (inst.arg(0), inst.arg(1), inst.op == Opcode::Viadd);
    if let Some((op, inputs)) = long(cx, inst, if is_add { [Uaddl, Saddl] } else { [Usubl, Ssubl] })
    {
        return cx.put(op, to, inputs);
    }
    if !(accumulate(cx, to, inst, x, y) || (is_add && accumulate(cx, to, inst, y, x))) {
        let op = if is_add { LanesBinary::Add } else { LanesBinary::Sub };
        cx.put(op.op(lane_size(inst.shape)), to, [x, y]);
    }
}

/// Does a sum as part of the instruction that gives its `term`, if that can be done.
fn accumulate(cx: &mut Cx<'_>, to: VReg, sum: &Inst, rest: Value, term: Value) -> bool {
    use {LanesLong::*, Opcode::*};
    let (inst, shape, is_add) = (cx.inst(term), sum.shape, sum.op == Viadd);
    if inst.shape != shape || !cx.is_absorbable(term) {
        return false;
    }
    match inst.op {
        Vimul => match long(cx, inst, if is_add { [Umlal, Smlal] } else { [Umlsl, Smlsl] }) {
            Some((op, inputs)) => cx.put_tied(op, to, rest, inputs),
            None if shape == Shape::I64x2 => return false,
            None => {
                let op = if is_add { LanesBinary::Mla } else { LanesBinary::Mls };
                cx.put_tied(op.op(lane_size(shape)), to, rest, [inst.arg(0), inst.arg(1)]);
            }
        },
        VsaddPairs | VuaddPairs if is_add => {
            let op = if inst.op == VsaddPairs { LanesUnary::Sadalp } else { LanesUnary::Uadalp };
            cx.put_tied(op.op(narrow(shape)), to, rest, [inst.arg(0)]);
        }
        Vsshr | Vushr if is_add => {
            let Some(count @ 1..) = cx.constant_count(inst.arg(1), shape.lane()) else {
                return false;
            };
            let op = if inst.op == Vsshr { LanesShift::Ssra } else { LanesShift::Usra };
            cx.put_tied(op.op(lane_size(shape), count), to, rest, [inst.arg(0)]);
        }
        _ => {
            let Some(term) = Widening::of(inst) else { return false };
            let op = widening_op(if is_add { [Uaddw, Saddw] } else { [Usubw, Ssubw] }, term, shape);
            cx.put(op, to, [rest, term.source]);
        }
    }
    true
}

fn product(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    let (x, y) = (cx.reg(inst.arg(0)), cx.reg(inst.arg(1)));
    if let Some((op, inputs)) = long(cx, inst, [LanesLong::Umull, LanesLong::Smull]) {
        return cx.put(op, to, inputs);
    }
    if inst.shape != Shape::I64x2 {
        return cx.put(LanesBinary::Mul.op(lane_size(inst.shape)), to, [x, y]);
    }
    // From 32-bit halves: the two cross products, shifted up, plus the product of the low ones.
    let exchanged = cx.make(LanesUnary::Rev64.op(Size::S), V128, [y]);
    let cross = cx.make(LanesBinary::Mul.op(Size::S), V128, [x, exchanged]);
    let cross = cx.make(LanesUnary::Uaddlp.op(Size::S), V128, [cross]);
    let high = cx.make(LanesShift::Shl.op(Size::D, 32), V128, [cross]);
    let lows =
        [x, y].map(|factor| cx.make(LanesNarrow::Xtn.op(Size::S, Half::Lower), V128, [factor]));
    cx.put_tied(LanesLong::Umlal.op(Size::S, Half::Lower), to, high, lows);
}

fn shift(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    let (x, count, size) = (cx.reg(inst.arg(0)), inst.arg(1), lane_size(inst.shape));
    let (by_constant, by_lanes) = match inst.op {
        Opcode::Vshl => (LanesShift::Shl, LanesBinary::Ushl),
        Opcode::Vushr => (LanesShift::Ushr, LanesBinary::Ushl),
        _ => (LanesShift::Sshr, LanesBinary::Sshl),
    };
    if let Some(count) = cx.constant_count(count, inst.shape.lane()) {
        let op = if count == 0 { LanesShift::Shl } else { by_constant };
        return cx.put(op.op(size, count), to, [x]);
    }
    let modulo = in_range(Logic::And.immediate(Width::W, u64::from(size.bits() - 1)));
    let mut count = cx.make(modulo, Type::I32, [count]);
    if inst.op != Opcode::Vshl {
        count = cx.make(Sum::Sub.shifted(Width::W, Shift::NONE), Type::I32, [ZERO_INPUT, count]);
    }
    // Only the lowest byte of each lane counts.
    let counts = cx.make(dup(Size::B), V128, [count]);
    cx.put(by_lanes.op(size), to, [x, counts]);
}

fn compare(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    use {IntCond::*, LanesBinary::*, LanesUnary::*};
    let (x, y, size) = (inst.arg(0), inst.arg(1), lane_size(inst.shape));
    let is_zero = cx.function.as_constant(y) == Some(0);
    let (op, inputs) = match inst.int_cond() {
        Eq if is_zero => return cx.put(CmeqZero.op(size), to, [x]),
        Sgt if is_zero => return cx.put(CmgtZero.op(size), to, [x]),
        Sge if is_zero => return cx.put(CmgeZero.op(size), to, [x]),
        Slt if is_zero => return cx.put(CmltZero.op(size), to, [x]),
        Sle if is_zero => return cx.put(CmleZero.op(size), to, [x]),
        Ne if is_zero => (Cmtst, [x, x]),
        Ne => return put_inverse(cx, Cmeq.op(size), to, [x, y]),
        Eq => (Cmeq, [x, y]),
        Sgt => (Cmgt, [x, y]),
        Sge => (Cmge, [x, y]),
        Ugt => (Cmhi, [x, y]),
        Uge => (Cmhs, [x, y]),
        Slt => (Cmgt, [y, x]),
        Sle => (Cmge, [y, x]),
        Ult => (Cmhi, [y, x]),
        Ule => (Cmhs, [y, x]),
    };
    cx.put(op.op(size), to, inputs);
}

fn compare_floats(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    use FloatLanesBinary::*;
    let (x, y, precision) = (inst.arg(0), inst.arg(1), precision(inst.shape.lane()));
    let (op, inputs) = match inst.float_cond() {
        FloatCond::Ne => return put_inverse(cx, Fcmeq.op(precision), to, [x, y]),
        FloatCond::Eq => (Fcmeq, [x, y]),
        FloatCond::Gt => (Fcmgt, [x, y]),
        FloatCond::Ge => (Fcmge, [x, y]),
        FloatCond::Lt => (Fcmgt, [y, x]),
        FloatCond::Le => (Fcmge, [y, x]),
        expanded_conditions!() => unreachable!("the condition has been expanded"),
    };
    cx.put(op.op(precision), to, inputs);
}

fn put_inverse(cx: &mut Cx<'_>, op: Op<V, V, V>, to: VReg, inputs: [Value; 2]) {
    let inverse = cx.make(op, V128, inputs);
    cx.put(LanesUnary::Not.op(Size::B), to, [inverse]);
}

/// Any of the three inputs can be overwritten, so it is best one that ends here.
fn bitselect(cx: &mut Cx<'_>, to: VReg, [mask, yes, no]: [Value; 3]) {
    if cx.is_absorbable(mask) {
        cx.put_tied(Bytewise::Bsl.op(), to, mask, [yes, no]);
    } else if cx.is_absorbable(yes) {
        cx.put_tied(Bytewise::Bif.op(), to, yes, [no, mask]);
    } else {
        cx.put_tied(Bytewise::Bit.op(), to, no, [yes, mask]);
    }
}
