//! Vector operations that move data between lanes, or between lanes and scalars or memory.
//!
//! A register may be longer than 128 bits, and what lies past the current lanes is garbage.

use farrier_machine::ir::{self, Access, Opcode, Shape, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Widening, int_shape, widest_lanes};

use super::Cx;
use super::build::{Build, NEW};
use super::condition::set_on_zero;
use super::convert::keep_field;
use super::vector_builder::{VectorBuilder, lanewise, merge, splat};
use crate::backend::inst::Inst;
use crate::encoder::{Lanes, Rounding, VectorOp as V, VectorOperand};

const ZEROS: VectorOperand<VReg> = VectorOperand::Immediate(0);

/// A lane must be aligned, so an access of unknown alignment goes by bytes.
fn accessed_lanes(access: Access) -> Lanes {
    let bytes = u32::from(access.align.min(4));
    Lanes::new(bytes, u32::from(access.bytes) / bytes).expect("a vector access has 4 to 16 bytes")
}

pub(super) fn load(cx: &mut Cx, to: VReg, at: Address, access: Access) {
    let loaded = if access.bytes == 16 { to } else { cx.temp(Type::V128) };
    let inst = |memory| Inst::VectorLoad(accessed_lanes(access), memory);
    cx.emit_access(inst, &[Operand::write(loaded)], at, access.trap);
    if loaded != to {
        clear_from(cx, access.bytes / 4, loaded).emit(cx, to);
    }
}

pub(super) fn store(cx: &mut Cx, from: VReg, at: Address, access: Access) {
    let inst = |memory| Inst::VectorStore(accessed_lanes(access), memory);
    cx.emit_access(inst, &[Operand::read(from)], at, access.trap);
}

/// The mask that chooses the lanes whose bits are set.
fn lane_mask(cx: &mut Cx, shape: Shape, lanes: u16) -> VReg {
    let bits = (lanes as i16).into();
    let source = V::Merge.immediate(bits).unwrap_or_else(|| VectorOperand::Scalar(cx.number(bits)));
    splat(int_shape(shape.lane().bits().max(16)), source).emit_mask(cx)
}

/// Clears all but the first few 32-bit lanes.
fn clear_from(cx: &mut Cx, words: u8, x: VReg) -> VectorBuilder {
    let mask = lane_mask(cx, Shape::I32x4, u16::MAX << words);
    merge(Shape::I32x4, mask, ZEROS, x)
}

/// The shape in which a lane meets scalar registers, and how many of them it takes.
fn scalar_parts(cx: &Cx, shape: Shape) -> (Shape, u8) {
    if shape == Shape::I64x2 && !cx.isa.is_64() { (Shape::I32x4, 2) } else { (shape, 1) }
}

pub(super) fn lower(cx: &mut Cx, value: Value) {
    use Opcode::*;
    let (inst, to) = (cx.inst(value), cx.reg(value));
    let (shape, x) = (inst.shape, cx.reg(inst.arg(0)));
    let last = match inst.op {
        Extract | ExtractSigned => return extract(cx, value),
        Insert => return insert(cx, to, inst),
        AnyTrue | AllTrue | Bitmask => return reduce(cx, to, inst),
        Splat => {
            let (shape, parts) = (scalar_parts(cx, shape).0, cx.regs(inst.arg(0)));
            parts[1..].iter().fold(splat(shape, VectorOperand::Scalar(x)), |lows, &high| {
                let lows = lows.emit(cx, NEW);
                let mask = lane_mask(cx, shape, 0b1010);
                merge(shape, mask, VectorOperand::Scalar(high), lows)
            })
        }
        Swizzle => {
            let (shape, numbers) = (Shape::I8x16, cx.reg(inst.arg(1)));
            let gathered = lanewise(V::Gather, shape, x, VectorOperand::Vector(numbers))
                .early_clobber()
                .emit(cx, NEW);
            let mask =
                lanewise(V::Sgtu, shape, numbers, VectorOperand::Immediate(15)).emit_mask(cx);
            merge(shape, mask, ZEROS, gathered)
        }
        Shuffle => shuffle(cx, inst),
        _ if let Some(Widening { is_signed, is_high, .. }) = Widening::of(inst) => {
            let first = if is_high { shape.lanes() / 2 } else { 0 };
            let op = if is_signed { V::Sext } else { V::Zext };
            lanewise(op, shape, from_lane(cx, shape, x, first), VectorOperand::Nothing)
                .early_clobber()
        }
        Vsnarrow | Vunarrow => narrow(cx, inst),
        VftosiSat | VftouiSat => to_integers(cx, inst),
        Vfconvert | Vsitof | Vuitof => convert(cx, inst),
        op => unreachable!("{op} is not native"),
    };
    last.emit(cx, to);
}

/// A vector that starts with this lane of `x`.
fn from_lane(cx: &mut Cx, shape: Shape, x: VReg, lane: u32) -> VReg {
    if lane == 0 {
        x
    } else {
        lanewise(V::SlideDown, shape, x, VectorOperand::Immediate(lane as i8)).emit(cx, NEW)
    }
}

fn extract(cx: &mut Cx, value: Value) {
    let (inst, parts) = (cx.inst(value), cx.regs(value));
    let ((shape, count), x) = (scalar_parts(cx, inst.shape), cx.reg(inst.arg(0)));
    let op = if shape.lane().is_float() { V::ToFloat } else { V::ToInteger };
    for (lane, &to) in (inst.lane() * count..).zip(&*parts) {
        let first =
            lanewise(op, shape, from_lane(cx, shape, x, lane.into()), VectorOperand::Nothing);
        if inst.op == Opcode::Extract && shape.lane().bytes() < 4 {
            let signed = cx.temp(Type::I32);
            first.emit(cx, signed);
            keep_field(cx, to, signed, 0, shape.lane().bits() as u8);
        } else {
            first.emit(cx, to);
        }
    }
}

fn insert(cx: &mut Cx, to: VReg, inst: &ir::Inst) {
    let ((shape, count), mut so_far) = (scalar_parts(cx, inst.shape), cx.reg(inst.arg(0)));
    for (part, &reg) in (0..).zip(&*cx.regs(inst.arg(1))) {
        let mask = lane_mask(cx, shape, 1 << (inst.lane() * count + part));
        so_far = merge(shape, mask, VectorOperand::Scalar(reg), so_far)
            .emit(cx, if part + 1 == count { to } else { NEW });
    }
}

fn reduce(cx: &mut Cx, to: VReg, inst: &ir::Inst) {
    let (shape, x, found) = (inst.shape, cx.reg(inst.arg(0)), cx.temp(Type::I32));
    if inst.op == Opcode::Bitmask {
        let mask = lanewise(V::Sle, shape, x, VectorOperand::Immediate(-1)).emit_mask(cx);
        let holds_all = int_shape(shape.lane().bits().max(16));
        lanewise(V::ToInteger, holds_all, mask, VectorOperand::Nothing).emit(cx, found);
        keep_field(cx, to, found, 0, shape.lanes() as u8);
    } else {
        let is_all = inst.op == Opcode::AllTrue;
        let mask = lanewise(if is_all { V::Seq } else { V::Sne }, shape, x, ZEROS).emit_mask(cx);
        lanewise(V::Count, shape, mask, VectorOperand::Nothing).emit(cx, found);
        set_on_zero(cx, to, found, is_all);
    }
}

/// The lanes of `low` up to `lane`, and then those of `high` from its first.
fn join(shape: Shape, low: VReg, lane: u32, high: VReg) -> VectorBuilder {
    lanewise(V::SlideUp, shape, high, VectorOperand::Immediate(lane as i8))
        .early_clobber()
        .passthru(low)
}

fn narrow(cx: &mut Cx, inst: &ir::Inst) -> VectorBuilder {
    let (shape, is_signed) = (inst.shape, inst.op == Opcode::Vsnarrow);
    let mut halves = [cx.reg(inst.arg(0)), cx.reg(inst.arg(1))];
    if !is_signed {
        let (wide, zero) =
            (int_shape(2 * shape.lane().bits()), VectorOperand::Scalar(cx.number(0)));
        halves = halves.map(|x| lanewise(V::Max, wide, x, zero).emit(cx, NEW));
    }
    let op = if is_signed { V::Clip } else { V::Clipu };
    let [low, high] = halves.map(|x| lanewise(op, shape, x, ZEROS).half().emit(cx, NEW));
    join(shape, low, shape.lanes() / 2, high)
}

fn convert(cx: &mut Cx, inst: &ir::Inst) -> VectorBuilder {
    let x = cx.reg(inst.arg(0));
    let on_words = |op| lanewise(op, Shape::I32x4, x, VectorOperand::Nothing);
    match (inst.op, inst.shape) {
        (Opcode::Vsitof, Shape::F32x4) => on_words(V::FromSigned),
        (Opcode::Vuitof, Shape::F32x4) => on_words(V::FromUnsigned),
        (_, Shape::F32x4) => {
            let low = on_words(V::Narrow).half().emit(cx, NEW);
            clear_from(cx, 2, low)
        }
        (Opcode::Vsitof, _) => on_words(V::WidenSigned).half().early_clobber(),
        (Opcode::Vuitof, _) => on_words(V::WidenUnsigned).half().early_clobber(),
        _ => on_words(V::Widen).half().early_clobber(),
    }
}

/// The mode is set, because the instructions that always round toward zero crash qemu 7.
fn to_integers(cx: &mut Cx, inst: &ir::Inst) -> VectorBuilder {
    let (shape, x) = (inst.shape, cx.reg(inst.arg(0)));
    let mask = lanewise(V::Fne, shape, x, VectorOperand::Vector(x)).emit_mask(cx);
    let numbers = merge(shape, mask, ZEROS, x).emit(cx, NEW);
    let cut = |op| {
        lanewise(op, Shape::I32x4, numbers, VectorOperand::Nothing).rounded(Rounding::TowardZero)
    };
    let (whole, narrowing) = match inst.op {
        Opcode::VftosiSat => (V::ToSigned, V::NarrowToSigned),
        _ => (V::ToUnsigned, V::NarrowToUnsigned),
    };
    if shape == Shape::F32x4 {
        return cut(whole);
    }
    let low = cut(narrowing).half().emit(cx, NEW);
    clear_from(cx, 2, low)
}

fn is_run(numbers: &[u8]) -> bool {
    numbers.windows(2).all(|pair| pair[0] + 1 == pair[1])
}

/// A bit for each lane that comes from the second input.
fn from_second(numbers: &[u8]) -> u16 {
    numbers.iter().rev().fold(0, |bits, &n| bits << 1 | u16::from(usize::from(n) >= numbers.len()))
}

fn shuffle(cx: &mut Cx, inst: &ir::Inst) -> VectorBuilder {
    let inputs = [cx.reg(inst.arg(0)), cx.reg(inst.arg(1))];
    let kept = if inputs[0] == inputs[1] { 15 } else { 31 };
    let bytes = cx.inst(inst.arg(2)).bits().to_le_bytes().map(|byte| byte & kept);
    let (shape, numbers) = widest_lanes(&bytes, 8);
    let count = numbers.len() as u8;
    let input = |number: u8| inputs[usize::from(number / count)];
    let (first, last) = (numbers[0], numbers[numbers.len() - 1]);

    if numbers.iter().all(|&number| number == first) {
        return lanewise(
            V::Gather,
            shape,
            input(first),
            VectorOperand::Immediate((first % count) as i8),
        )
        .early_clobber();
    }
    if (0..).zip(&numbers).all(|(lane, number)| number % count == lane) {
        let mask = lane_mask(cx, shape, from_second(&numbers));
        return merge(shape, mask, VectorOperand::Vector(inputs[1]), inputs[0]);
    }
    // A run of lanes from anywhere in one input, and then a run from the start of one.
    let tail = last % count + 1;
    let (head, rest) = numbers.split_at((count - tail).into());
    if is_run(head) && is_run(rest) && first % count <= tail {
        let low = from_lane(cx, shape, input(first), (first % count).into());
        return join(shape, low, head.len() as u32, input(last));
    }
    let size = shape.lane().bits();
    let within = numbers.iter().rev().fold(0, |bits, &n| bits << size | u128::from(n % count));
    let within = cx.shared_constant(Type::V128, within);
    let gather = |x| lanewise(V::Gather, shape, x, VectorOperand::Vector(within)).early_clobber();
    if numbers.iter().all(|number| number / count == first / count) {
        return gather(input(first));
    }
    let others = gather(inputs[0]).emit(cx, NEW);
    gather(inputs[1]).masked(lane_mask(cx, shape, from_second(&numbers))).passthru(others)
}
