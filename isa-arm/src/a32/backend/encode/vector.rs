//! Instructions on the float and vector registers.

use farrier_machine::INT;
use farrier_machine::regalloc::Reg;

use super::{Assemble, LabelUse, Out};
use crate::a32::backend::inst::{Inst, fpr, gpr};
use crate::a32::encoder::{self as a32, FloatUnary, Fpr, Gpr, Lane, VectorBinary, Width, Word};
use crate::immediate::{FloatImmediate, VectorImmediate};

/// Calls `visit` with the same part of each of some Q registers in turn, or once with others.
#[inline]
pub(super) fn for_each_part<const N: usize>(
    whole: [Fpr; N],
    part: Width,
    mut visit: impl FnMut([Fpr; N]),
) {
    if whole[0].width() != Width::Q {
        return visit(whole);
    }
    for index in 0..if part == Width::S { 4 } else { 2 } {
        visit(whole.map(|register| register.part(part, index)));
    }
}

fn halves(vector: Fpr) -> [Fpr; 2] {
    [0, 1].map(|half| vector.part(Width::D, half))
}

/// The D register that holds a lane, and the lane's number within that.
fn locate(vector: Fpr, lane: Lane, index: u8) -> (Fpr, u8) {
    let per_half = 64 / lane.bits();
    (vector.part(Width::D, index / per_half), index % per_half)
}

pub(super) fn copy(to: Fpr, from: Fpr) -> Word {
    match to.width() {
        Width::Q => a32::vector_binary(VectorBinary::Vorr, Lane::I8, to, from, from),
        _ => a32::float_unary(FloatUnary::Vmov, to, from),
    }
}

fn copy_unless_there(e: &mut Out<'_>, to: Fpr, from: Fpr) {
    if to != from {
        e.put(copy(to, from));
    }
}

pub(super) fn constant(e: &mut Out<'_>, to: Fpr, bits: u128) {
    let (low, high) = (bits as u64, (bits >> 64) as u64);
    let (float, vector, bytes) = match to.width() {
        Width::S => (FloatImmediate::single(bits as u32), None, 4),
        Width::D => (FloatImmediate::double(low), VectorImmediate::new(low), 8),
        Width::Q => (None, VectorImmediate::new(low).filter(|_| low == high), 16),
    };
    if let Some(float) = float {
        e.put(a32::float_constant(to, float));
    } else if let Some(vector) = vector {
        e.put(a32::vector_constant(to, vector));
    } else if to.width() == Width::Q {
        let [lower, upper] = halves(to);
        constant(e, lower, low.into());
        constant(e, upper, high.into());
    } else {
        let label = e.pooled(bytes, bits);
        e.refer(LabelUse::Literal(to), label);
    }
}

/// Moves all of a float register to or from core ones.
fn move_across(e: &mut Out<'_>, to_core: bool, float: Fpr, cores: &[Gpr]) {
    if float.width() == Width::S {
        return e.put(a32::move_single(to_core, cores[0], float));
    }
    let mut pairs = cores.chunks(2);
    for_each_part([float], Width::D, |[double]| {
        pairs
            .next()
            .into_iter()
            .for_each(|pair| e.put(a32::move_double(to_core, pair[0], pair[1], double)));
    });
}

fn move_to_core(e: &mut Out<'_>) {
    let (mut cores, mut count) = ([Gpr::IP; 4], 0);
    let mut next = e.reg();
    while next.class() == INT {
        (cores[count], count, next) = (gpr(next), count + 1, e.reg());
    }
    move_across(e, true, fpr(next), &cores);
}

fn move_from_core(e: &mut Out<'_>) {
    let ([to], mut cores) = (e.fprs(), [Gpr::IP; 4]);
    cores[..1 << to.width() as usize].fill_with(|| gpr(e.reg()));
    move_across(e, false, to, &cores);
}

/// A lane's value outside a vector.
enum Scalar {
    Word(Gpr),
    Pair([Gpr; 2]),
    Float(Fpr),
}

impl Scalar {
    fn take(e: &mut Out<'_>, lane: Lane) -> Self {
        let first: Reg = e.reg();
        match lane {
            _ if first.class() != INT => Self::Float(fpr(first)),
            Lane::I64 => Self::Pair([gpr(first), gpr(e.reg())]),
            _ => Self::Word(gpr(first)),
        }
    }

    fn insert(self, e: &mut Out<'_>, vector: Fpr, lane: Lane, index: u8) {
        match self {
            Self::Word(from) => {
                let (half, index) = locate(vector, lane, index);
                e.put(a32::set_lane(lane, half, index, from));
            }
            Self::Pair(pair) => move_across(e, false, vector.part(Width::D, index), &pair),
            Self::Float(from) => copy_unless_there(e, vector.part(from.width(), index), from),
        }
    }
}

fn splat(e: &mut Out<'_>, lane: Lane) {
    let [to] = e.fprs();
    match Scalar::take(e, lane) {
        Scalar::Word(from) => e.put(a32::duplicate(lane, to, from)),
        Scalar::Float(from) if lane == Lane::I32 => {
            let (double, index) = from.as_lane();
            e.put(a32::duplicate_lane(lane, to, double, index));
        }
        scalar => {
            scalar.insert(e, to, lane, 0);
            let [low, high] = halves(to);
            e.put(copy(high, low));
        }
    }
}

fn get_lane(e: &mut Out<'_>, is_signed: bool, lane: Lane, index: u8) {
    let (to, [vector]) = (Scalar::take(e, lane), e.fprs());
    match to {
        Scalar::Word(to) => {
            let (half, index) = locate(vector, lane, index);
            e.put(a32::get_lane(is_signed, lane, to, half, index));
        }
        Scalar::Pair(pair) => move_across(e, true, vector.part(Width::D, index), &pair),
        Scalar::Float(to) => copy_unless_there(e, to, vector.part(to.width(), index)),
    }
}

/// There is a form that overwrites each of the three operands.
fn bitselect(e: &mut Out<'_>) {
    let [to, mask, yes, no] = e.fprs();
    let (op, x, y) = if to == no {
        (VectorBinary::Vbit, yes, mask)
    } else if to == yes {
        (VectorBinary::Vbif, no, mask)
    } else {
        copy_unless_there(e, to, mask);
        (VectorBinary::Vbsl, yes, no)
    };
    e.put(a32::vector_binary(op, Lane::I8, to, x, y));
}

/// Writes each half of the result in turn, from the two operands and that half's number.
fn by_halves(e: &mut Out<'_>, half: impl Fn(Fpr, [Fpr; 2], usize) -> Word) {
    let [to, x, y] = e.fprs();
    for (index, to) in halves(to).into_iter().enumerate() {
        e.put(half(to, [x, y], index));
    }
}

fn one<const N: usize>(e: &mut Out<'_>, word: impl FnOnce([Fpr; N]) -> Word) {
    let registers = e.fprs();
    e.put(word(registers));
}

pub(super) fn encode(e: &mut Out<'_>, inst: &Inst) {
    match *inst {
        Inst::FloatBinary(op, part) => {
            for_each_part(e.fprs(), part, |[to, x, y]| e.put(a32::float_binary(op, to, x, y)));
        }
        Inst::FloatUnary(op, part) => {
            for_each_part(e.fprs(), part, |[to, from]| e.put(a32::float_unary(op, to, from)));
        }
        Inst::ToCore => move_to_core(e),
        Inst::FromCore => move_from_core(e),
        Inst::VectorBinary(op, lane) => one(e, |[to, x, y]| a32::vector_binary(op, lane, to, x, y)),
        Inst::VectorUnary(op, lane) => one(e, |[to, from]| a32::vector_unary(op, lane, to, from)),
        Inst::Bitselect => bitselect(e),
        Inst::ShiftLeft(lane, count) => one(e, |[to, from]| a32::shift_left(lane, to, from, count)),
        Inst::ShiftRight { is_signed, lane, count } => {
            one(e, |[to, from]| a32::shift_right(is_signed, lane, to, from, count));
        }
        Inst::Widen { is_signed, lane, half } => {
            one(e, |[to, from]| a32::widen(is_signed, lane, to, from.part(Width::D, half)));
        }
        Inst::MultiplyHalves { is_signed, lane, half } => one(e, |[to, x, y]| {
            let op = if is_signed { VectorBinary::VmullS } else { VectorBinary::VmullU };
            a32::vector_binary(op, lane, to, x.part(Width::D, half), y.part(Width::D, half))
        }),
        Inst::Narrow(op, lane) => {
            by_halves(e, |to, from, half| a32::vector_unary(op, lane, to, from[half]))
        }
        Inst::AddPairs => by_halves(e, |to, from, half| {
            let [low, high] = halves(from[half]);
            a32::vector_binary(VectorBinary::Vpadd, Lane::I32, to, low, high)
        }),
        Inst::LookUp => by_halves(e, |to, [table, numbers], half| {
            a32::look_up(to, table, halves(numbers)[half])
        }),
        Inst::Splat(lane) => splat(e, lane),
        Inst::GetLane { is_signed, lane, index } => get_lane(e, is_signed, lane, index),
        Inst::SetLane(lane, index) => {
            let [to, _] = e.fprs();
            Scalar::take(e, lane).insert(e, to, lane, index);
        }
        Inst::DuplicateLane(lane, index) => one(e, |[to, from]| {
            let (half, index) = locate(from, lane, index);
            a32::duplicate_lane(lane, to, half, index)
        }),
        Inst::ExtractBytes(start) => {
            one(e, |[to, low, high]| a32::extract_bytes(to, low, high, start))
        }
        Inst::Permute(op, lane) => {
            one(e, |[first, second, _, _]| a32::vector_unary(op, lane, first, second))
        }
        _ => unreachable!("{inst:?} is not of the float bank"),
    }
}
