//! Values that find bugs: the edges of types, of immediates and of conversions.

use farrier_ir::{Shape, Type};
use fastrand::Rng;

use super::pick;

/// A short list of the values of a type that no test should miss.
pub fn edge_values(ty: Type) -> Vec<u128> {
    let (mask, sign) = (ty.mask(), ty.mask() / 2 + 1);
    let mut values = match ty {
        Type::F32 | Type::F64 => float_edges(ty),
        Type::V128 => vec![0, mask, mask / 0xff * 0x80, mask / 0xffff * 0x8000],
        _ => vec![0, 1, 2, 7, mask, mask - 1, sign, sign - 1, sign + 1, mask / 3],
    };
    // Carries between the registers of a wide integer.
    for bits in [32, 64].into_iter().filter(|&bits| ty.is_int() && bits < ty.bits()) {
        values.extend([1 << bits, (1 << bits) - 1, 1 << (bits - 1), mask << bits & mask]);
    }
    values
}

fn float_bits(ty: Type, number: f64) -> u128 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits().into() }
}

fn float_edges(ty: Type) -> Vec<u128> {
    let (infinity, sign) = (float_bits(ty, f64::INFINITY), ty.mask() / 2 + 1);
    let quiet = infinity | infinity >> 1 & !sign;
    let numbers = [0.0, 0.5, 1.0, 1.5, 2.5].map(|number| float_bits(ty, number));
    let positive = numbers.into_iter().chain([1, infinity - 1, infinity, infinity + 1, quiet]);
    positive.flat_map(|bits| [bits, bits | sign]).collect()
}

/// A value of a type: often an edge or a near miss of one, else anything.
pub fn random_value(random: &mut Rng, ty: Type) -> u128 {
    let bits = match ty {
        Type::V128 => vector(random),
        _ if random.u8(..5) == 0 => random.u128(..),
        _ if random.u8(..4) == 0 => pick(random, &edge_values(ty)),
        Type::F32 | Type::F64 => float(random, ty),
        _ => integer(random, ty),
    };
    bits & ty.mask()
}

fn integer(random: &mut Rng, ty: Type) -> u128 {
    let place = random.u32(..ty.bits());
    let size = match random.u8(..8) {
        0 | 1 => random.u128(..10),
        2 => random.u128(..=130),
        3 | 4 => (1u128 << place).wrapping_add_signed(random.i128(-1..=1)),
        5 => u128::MAX >> (127 - random.u32(..ty.bits())) << place,
        6 => random.u128(..0x1000) << place,
        _ => random.u128(..) >> (127 - place),
    };
    if random.u8(..4) == 0 { size.wrapping_neg() } else { size }
}

fn float(random: &mut Rng, ty: Type) -> u128 {
    let limits = [7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127, 128];
    let size = match random.u8(..4) {
        0 => f64::from(random.u16(..)) / 4.0,
        1 => random.f64() * 2f64.powi(random.i32(-8..70)),
        _ => 2f64.powi(pick(random, &limits)) + pick(random, &[0.0, 0.0, 0.5, -0.5, 1.0, -1.0]),
    };
    let number = if random.bool() { size } else { -size };
    float_bits(ty, number).wrapping_add_signed(pick(random, &[0, 0, 1, -1]))
}

fn vector(random: &mut Rng) -> u128 {
    let shape = pick(random, Shape::ALL);
    random_lanes(random, shape)
}

/// A vector with a [`random_value`] in each lane of a shape.
pub fn random_lanes(random: &mut Rng, shape: Shape) -> u128 {
    let (ty, is_splat) = (shape.lane(), random.u8(..4) == 0);
    let first = random_value(random, ty);
    let mut lane = || if is_splat { first } else { random_value(random, ty) };
    (0..shape.lanes()).fold(0, |vector, _| vector << ty.bits() | lane())
}

/// The mask of a shuffle: often a pattern for which some target has one instruction.
pub fn shuffle_mask(random: &mut Rng) -> u128 {
    let width = pick(random, &[1, 2, 4, 8]);
    let (lanes, pattern) = (16 / width, random.u8(..9));
    let (any, bit, flip) = (random.u8(..2 * lanes), random.u8(..2), random.u8(..lanes));
    let sources: Vec<u8> = (0..lanes)
        .map(|lane| match pattern {
            0 => any,
            1 => lane + any,
            2 => lane / 2 + lane % 2 * lanes + bit * lanes / 2,
            3 => 2 * lane + bit,
            4 => (lane & !1) + lane % 2 * lanes + bit,
            5 => lane ^ flip,
            6 => lane + random.u8(..2) * lanes,
            7 if lane != flip => lane,
            _ => random.u8(..2 * lanes),
        })
        .collect();
    let limit = pick(random, &[16, 32, 32, 32]);
    let byte = |at: usize| (sources[at / usize::from(width)] * width + at as u8 % width) % limit;
    u128::from_le_bytes(std::array::from_fn(byte))
}
