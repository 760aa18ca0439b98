//! The forms of scalar float instructions.

use farrier_asm::require;

use super::integer::chain;
use super::table::*;
use super::{Absent, Op, OrZero, V, Width};
use crate::condition::Cond;
use crate::immediate::FloatImmediate;

/// The format of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

impl Precision {
    #[inline]
    pub(super) fn field(self) -> u32 {
        (self as u32) << 22
    }
}

impl FloatUnary {
    /// At this precision.
    #[inline]
    pub fn op(self, precision: Precision) -> Op<V, V> {
        self.with(precision.field())
    }
}

impl FloatBinary {
    /// At this precision.
    #[inline]
    pub fn op(self, precision: Precision) -> Op<V, V, V> {
        self.with(precision.field())
    }
}

impl FloatConvert {
    /// Its one form.
    #[inline]
    pub fn op(self) -> Op<V, V> {
        self.with(0)
    }
}

impl ToFloat {
    /// Between these sizes, which for `fmov` are the same.
    #[inline]
    pub fn op(self, to: Precision, from: Width) -> Op<V, OrZero> {
        self.with(to.field() | from.field() | require(self != Self::Fmov || to as u8 == from as u8))
    }
}

impl FromFloat {
    /// Between these sizes, which for `fmov` are the same.
    #[inline]
    pub fn op(self, to: Width, from: Precision) -> Op<OrZero, V> {
        self.with(to.field() | from.field() | require(self != Self::Fmov || to as u8 == from as u8))
    }
}

/// The product of two floats plus a third, rounded once.
#[inline]
pub fn fmadd(precision: Precision) -> Op<V, V, V, V> {
    Single::Fmadd.with(precision.field())
}

/// Compares two floats.
#[inline]
pub fn fcmp(precision: Precision) -> Op<Absent, V, V> {
    Single::Fcmp.with(precision.field())
}

/// Compares a float with 0.
#[inline]
pub fn fcmp_zero(precision: Precision) -> Op<Absent, V> {
    Single::Fcmp.with(precision.field() | 8)
}

/// Compares two floats `when` a condition holds, and else sets the flags `NZCV` to `otherwise`.
#[inline]
pub fn fccmp(precision: Precision, when: Cond, otherwise: u8) -> Op<Absent, V, V> {
    Single::Fccmp.with(precision.field() | chain(when, otherwise))
}

/// The first float if a condition holds, else the second.
#[inline]
pub fn fcsel(precision: Precision, cond: Cond) -> Op<V, V, V> {
    Single::Fcsel.with(precision.field() | (cond as u32) << 12)
}

/// Materialises a constant.
#[inline]
pub fn fmov_immediate(precision: Precision, value: FloatImmediate) -> Op<V> {
    Single::Fmov.with(precision.field() | u32::from(value.byte()) << 13)
}
