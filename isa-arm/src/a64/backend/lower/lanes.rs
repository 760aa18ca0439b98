//! Moves of lanes: into vectors, out of them and among them.

use farrier_machine::Address;
use farrier_machine::ir::Type::V128;
use farrier_machine::ir::{Access, Inst, Opcode, Shape, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};

use super::memory::at_base;
use super::put::EmitTemplate;
use super::{Cx, size};
use crate::a64::encoder::*;
use crate::shuffle::Pattern;

pub(super) fn lower(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    let (x, size) = (inst.arg(0), size(inst.shape.lane().bytes()));
    match inst.op {
        Opcode::Splat => match Scalar::of(cx, x, inst.shape) {
            Scalar::General => cx.put(dup(size), to, [x]),
            Scalar::Lane(vector, lane) => cx.put(dup_lane(size, lane), to, [vector]),
            Scalar::Memory(at, access) => {
                at_base(cx, ld1r(size), &[Operand::write(to)], at, access)
            }
        },
        Opcode::Insert => match Scalar::of(cx, inst.arg(1), inst.shape) {
            Scalar::General => cx.put_tied(ins(size, inst.lane()), to, x, [inst.arg(1)]),
            Scalar::Lane(vector, lane) => {
                cx.put_tied(ins_lane(size, inst.lane(), lane), to, x, [vector])
            }
            Scalar::Memory(at, access) => {
                let operands = [Operand::write(to).reuse(1), cx.read(x)];
                at_base(cx, LaneTransfer::Ld1.op(size, inst.lane()), &operands, at, access);
            }
        },
        Opcode::Extract if inst.ty.is_float() => cx.put(lane_to_scalar(size, inst.lane()), to, [x]),
        Opcode::Extract => cx.put(umov(size, inst.lane()), to, [x]),
        Opcode::ExtractSigned => cx.put(smov(size, inst.lane()), to, [x]),
        Opcode::Bitmask => bitmask(cx, to, x, size),
        _ => shuffle(cx, to, inst),
    }
}

/// Where a value that enters a vector is best taken from.
enum Scalar {
    General,
    Lane(Value, u8),
    Memory(Address, Access),
}

impl Scalar {
    fn of(cx: &mut Cx<'_>, value: Value, shape: Shape) -> Self {
        let (inst, bytes) = (cx.inst(value), shape.lane().bytes());
        if inst.op == Opcode::Extract
            && inst.shape.lane().bytes() == bytes
            && cx.is_absorbable(value)
        {
            Self::Lane(inst.arg(0), inst.lane())
        } else if inst.op == Opcode::Load
            && u32::from(inst.access().bytes) == bytes
            && let Some((at, access)) = cx.fold_load(value)
        {
            Self::Memory(at, access)
        } else if shape.lane().is_float() {
            Self::Lane(value, 0)
        } else {
            Self::General
        }
    }
}

/// For `any_true` and `all_true`: a register, and whether the answer is yes when it is 0.
pub(super) fn reduce(cx: &mut Cx<'_>, inst: &Inst) -> (VReg, bool) {
    let mut x = cx.reg(inst.arg(0));
    let (is_all, size) = (inst.op == Opcode::AllTrue, size(inst.shape.lane().bytes()));
    if is_all {
        x = cx.make(LanesUnary::CmeqZero.op(size), V128, [x]);
    }
    let folded = cx.make(LanesBinary::Umaxp.op(Size::S), V128, [x, x]);
    (cx.make(umov(Size::D, 0), Type::I64, [folded]), is_all)
}

/// Gives each negative lane the value of its bit, and adds the lanes up.
fn bitmask(cx: &mut Cx<'_>, to: VReg, x: Value, size: Size) {
    let bits = u32::from(size.bits());
    let weights = (0..128 / bits).map(|lane| 1 << (lane * bits + lane % 8)).sum();
    let weights = cx.shared_constant(V128, weights);
    let signs = cx.make(LanesUnary::CmltZero.op(size), V128, [x]);
    let mut total = cx.make(Bytewise::And.op(), V128, [signs, weights]);
    match size {
        Size::H | Size::S => total = cx.make(LanesUnary::Addv.op(size), V128, [total]),
        // Sixteen lanes end as two bytes.
        _ => {
            for _ in 0..if size == Size::B { 3 } else { 1 } {
                total = cx.make(LanesBinary::Addp.op(size), V128, [total, total]);
            }
        }
    }
    cx.put(umov(Size::H, 0), to, [total]);
}

fn shuffle(cx: &mut Cx<'_>, to: VReg, inst: &Inst) {
    let bytes = cx.inst(inst.arg(2)).bits().to_le_bytes();
    let is_same = inst.arg(0) == inst.arg(1);
    if let Some((pattern, operands)) = Pattern::of(bytes, is_same) {
        return permute(cx, to, pattern, operands.map(|position| inst.arg(position)));
    }
    // A table of two vectors would need them in adjacent registers, so each gets a lookup.
    let lookup = |cx: &mut Cx<'_>, position: usize| {
        let table = inst.arg(position);
        let is_from_table = |byte: u8| inst.arg(usize::from(byte / 16)) == table;
        let numbers = bytes.map(|byte| if is_from_table(byte) { byte % 16 } else { u8::MAX });
        let is_needed =
            bytes.into_iter().any(is_from_table) && cx.function.as_constant(table) != Some(0);
        ([cx.reg(table), cx.shared_constant(V128, u128::from_le_bytes(numbers))], is_needed)
    };
    match (lookup(cx, 0), lookup(cx, 1)) {
        ((first, true), (second, true)) if !is_same => {
            let partial = cx.make(Bytewise::Tbl.op(), V128, first);
            cx.put_tied(Bytewise::Tbx.op(), to, partial, second);
        }
        ((only, true), _) | (_, (only, _)) => cx.put(Bytewise::Tbl.op(), to, only),
    }
}

fn permute(cx: &mut Cx<'_>, result: VReg, pattern: Pattern, [x, y]: [Value; 2]) {
    use {LanesBinary::*, LanesUnary::*};
    let of = |size: u8| Size::ALL[usize::from(size)];
    let (ops, size, part) = match pattern {
        Pattern::Ext(start) => return cx.put(ext(start), result, [x, y]),
        Pattern::Dup { size, lane } => return cx.put(dup_lane(of(size), lane), result, [x]),
        Pattern::Insert { size, to, from } => {
            return cx.put_tied(ins_lane(of(size), to, from), result, x, [y]);
        }
        Pattern::Reverse { size, group } => {
            return cx.put([Rev16, Rev32, Rev64][usize::from(group) - 1].op(of(size)), result, [x]);
        }
        Pattern::Zip { size, part } => ([Zip1, Zip2], size, part),
        Pattern::Unzip { size, part } => ([Uzp1, Uzp2], size, part),
        Pattern::Transpose { size, part } => ([Trn1, Trn2], size, part),
    };
    cx.put(ops[usize::from(part)].op(of(size)), result, [x, y]);
}
