//! Constants, and sums with constants of any size.

use farrier_machine::ir::{Type, int_types};
use farrier_machine::regalloc::Reg;

use super::{LabelUse, Out, in_range, put};
use crate::a64::backend::abi::{SCRATCH, SECOND_SCRATCH};
use crate::a64::encoder::*;
use crate::immediate::{FloatImmediate, VectorImmediate};

/// Makes an integer with two instructions at most. A load is no larger than three would be.
#[inline]
pub(super) fn integer(e: &mut Out<'_>, to: Reg, value: u64) {
    if let Ok(small) = u16::try_from(value) {
        return put(e, MoveWide::Movz.op(Width::W, small, 0).encode(to));
    }
    let width = if value >> 32 == 0 { Width::W } else { Width::X };
    let piece = |shift: u8| (value >> shift) as u16;
    let unlike = |fill| (0..width.bits()).step_by(16).filter(move |&shift| piece(shift) != fill);
    let (first, fill) = if unlike(u16::MAX).count() < unlike(0).count() {
        (MoveWide::Movn, u16::MAX)
    } else {
        (MoveWide::Movz, 0)
    };
    let mut shifts = unlike(fill);
    let (low, high) = (shifts.next().unwrap_or(0), shifts.next());
    if let Some(op) = high.and_then(|_| Logic::Orr.immediate(width, value)) {
        return put(e, op.encode(to, Zero));
    }
    if shifts.next().is_some() {
        return pooled(e, to, Literal::LdrX, 8, value.into());
    }
    put(e, first.op(width, piece(low) ^ fill, low).encode(to));
    if let Some(high) = high {
        put(e, MoveWide::Movk.op(width, piece(high), high).encode(to));
    }
}

/// Makes a float or a vector.
pub(super) fn float(e: &mut Out<'_>, to: Reg, ty: Type, bits: u128) {
    let low = bits as u64;
    let (scalar, precision, load) = match ty {
        Type::F32 => (FloatImmediate::single(low as u32), Precision::Single, Literal::LdrS),
        Type::F64 => (FloatImmediate::double(low), Precision::Double, Literal::LdrD),
        Type::V128 => (None, Precision::Double, Literal::LdrQ),
        Type::Void | int_types!() => unreachable!("{ty} is in no float register"),
    };
    let repeated = match ty {
        Type::F32 => Some(low << 32 | low),
        Type::F64 => Some(low),
        _ => (bits == bits.rotate_left(64)).then_some(low),
    };
    match (scalar, repeated.and_then(VectorImmediate::new)) {
        (Some(value), _) => put(e, fmov_immediate(precision, value).encode(to)),
        (_, Some(value)) => put(e, movi(value).encode(to)),
        _ => pooled(e, to, load, ty.bytes(), bits),
    }
}

fn pooled(e: &mut Out<'_>, to: Reg, load: Literal, bytes: u32, bits: u128) {
    let label = e.pooled(bytes, bits);
    e.refer(LabelUse::Literal(load, to), label);
    [to, SCRATCH].into_iter().for_each(|reg| e.state.note_write(reg.number().into()));
}

/// Adds a constant to a register. Either may be the stack pointer.
#[inline]
pub(super) fn sum(e: &mut Out<'_>, to: Reg, mut from: Reg, value: i64) {
    let (op, size) = (if value < 0 { Sum::Sub } else { Sum::Add }, value.unsigned_abs());
    if size >> 24 != 0 {
        integer(e, SECOND_SCRATCH, size);
        return put(e, op.extended(Width::X, Extend::NONE).encode(to, from, SECOND_SCRATCH));
    }
    if size > 0xfff {
        put(e, in_range(op.immediate(Width::X, size & !0xfff)).encode(to, from));
        from = to;
    }
    if size & 0xfff != 0 || from != to {
        put(e, in_range(op.immediate(Width::X, size & 0xfff)).encode(to, from));
    }
}
