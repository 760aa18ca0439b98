//! Operands that lie at the edges of their types.

use farrier_ir::{Shape, Type};
use fastrand::Rng;

/// Often next to a power of two, or with long runs of equal bits.
fn integer(rng: &mut Rng, bits: u32) -> u128 {
    let boundary = |rng: &mut Rng| match rng.u8(..3) {
        0 => 1u128 << rng.u32(..bits),
        _ => 1u128.unbounded_shl(bits / 4 * rng.u32(..=4) + 1 - rng.u32(..2)) >> 1,
    };
    let value = match rng.u8(..8) {
        0 => rng.u128(..),
        1 => rng.u128(..) >> rng.u32(128 - bits..128),
        2 => rng.u128(..3),
        3 => 1 << (bits - 1),
        4 => boundary(rng) | boundary(rng) | boundary(rng),
        5 => boundary(rng).wrapping_sub(boundary(rng)),
        _ => boundary(rng).wrapping_add(rng.u128(..3)).wrapping_sub(1),
    };
    if rng.u8(..4) == 0 { !value } else { value }
}

fn float(rng: &mut Rng, ty: Type) -> u128 {
    let power = |exponent: i32| 2f64.powi(exponent);
    let size = match rng.u8(..8) {
        0 => [0.0, f64::INFINITY, f64::NAN][rng.usize(..3)],
        1 => f64::from(rng.u8(..8)) / 2.0,
        2 => return rng.u128(..),
        3 => rng.f64() * power(rng.i32(-2..130)),
        _ => {
            let exponents = [0, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64, 127, 128];
            power(exponents[rng.usize(..exponents.len())]) + f64::from(rng.i8(-2..3)) / 2.0
        }
    };
    let number = if rng.u8(..3) == 0 { -size } else { size };
    let bits = if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() };
    // A neighbour of infinity is a signalling NaN.
    bits.wrapping_add_signed([0, 0, 1, -1][rng.usize(..4)]).into()
}

pub(crate) fn value(rng: &mut Rng, ty: Type, shape: Shape) -> u128 {
    let bits = match ty {
        Type::V128 => {
            let shape = if rng.u8(..3) == 0 { Shape::ALL[rng.usize(..6)] } else { shape };
            let lane = shape.lane();
            (0..shape.lanes()).fold(0, |bits, _| bits << lane.bits() | value(rng, lane, shape))
        }
        Type::F32 | Type::F64 => float(rng, ty),
        _ => integer(rng, ty.bits()),
    };
    bits & ty.mask()
}
