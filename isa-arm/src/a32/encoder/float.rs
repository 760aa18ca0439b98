//! VFP: arithmetic on S and D registers, exact to IEEE 754, and moves to and from the core.

use farrier_asm::require;

use super::{Fpr, Gpr, Width, Word, bit};
use crate::immediate::FloatImmediate;

/// An operation on two floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics")]
#[repr(u32)]
#[non_exhaustive]
pub enum FloatBinary {
    Vadd = 0xee30_0a00,
    Vsub = 0xee30_0a40,
    Vmul = 0xee20_0a00,
    Vdiv = 0xee80_0a00,
}

/// `to = x op y`.
#[inline]
pub const fn float_binary(op: FloatBinary, to: Fpr, x: Fpr, y: Fpr) -> Word {
    Word(op as u32 | to.precision() | to.d() | x.of(to.width()).n() | y.of(to.width()).m())
}

/// An operation on two float registers, of which the first takes any result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum FloatUnary {
    /// Copies.
    Vmov = 0xeeb0_0a40,
    /// Clears the sign.
    Vabs = 0xeeb0_0ac0,
    /// Flips the sign.
    Vneg = 0xeeb1_0a40,
    /// Square root.
    Vsqrt = 0xeeb1_0ac0,
    /// Compares the two. [`VMRS`] fetches the result.
    Vcmp = 0xeeb4_0a40,
    /// Converts to the other precision.
    Vcvt = 0xeeb7_0ac0,
    /// Converts a signed integer in an S register.
    FromSigned = 0xeeb8_0ac0,
    /// Converts an unsigned integer in an S register.
    FromUnsigned = 0xeeb8_0a40,
    /// Converts to a signed integer in an S register: toward zero, saturating, and 0 for NaN.
    ToSigned = 0xeebd_0ac0,
    /// The same, to an unsigned integer.
    ToUnsigned = 0xeebc_0ac0,
}

/// `to = op from`.
#[inline]
pub const fn float_unary(op: FloatUnary, to: Fpr, from: Fpr) -> Word {
    let (float, other, width) = match op {
        FloatUnary::FromSigned | FloatUnary::FromUnsigned => (to, from, Width::S),
        FloatUnary::ToSigned | FloatUnary::ToUnsigned => (from, to, Width::S),
        FloatUnary::Vcvt if matches!(from.width(), Width::S) => (from, to, Width::D),
        FloatUnary::Vcvt => (from, to, Width::S),
        _ => (from, to, from.width()),
    };
    let is_paired = other.width() as u8 == width as u8;
    Word(op as u32 | float.precision() | to.d() | from.m() | require(is_paired))
}

/// `vcmp` with zero.
#[inline]
pub const fn compare_with_zero(x: Fpr) -> Word {
    Word(0xeeb5_0a40 | x.precision() | x.d())
}

/// Copies the result of a float comparison to the flags.
pub const VMRS: Word = Word(0xeef1_fa10);

/// `vmov` of a constant.
#[inline]
pub const fn float_constant(to: Fpr, constant: FloatImmediate) -> Word {
    let byte = constant.byte() as u32;
    Word(0xeeb0_0a00 | to.precision() | to.d() | (byte >> 4) << 16 | byte & 15)
}

/// `vmov` between a core register and an S register.
#[inline]
pub const fn move_single(to_core: bool, core: Gpr, single: Fpr) -> Word {
    Word(0xee00_0a10 | bit(to_core, 20) | core.at(12) | single.of(Width::S).n())
}

/// `vmov` between two core registers and a D register.
#[inline]
pub const fn move_double(to_core: bool, low: Gpr, high: Gpr, double: Fpr) -> Word {
    Word(0xec40_0b10 | bit(to_core, 20) | high.at(16) | low.at(12) | double.of(Width::D).m())
}
