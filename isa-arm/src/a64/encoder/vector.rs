//! The forms of vector instructions, all on 128 bits. Where lanes change size, the narrow size is
//! the one given.

use farrier_asm::require;

use super::table::*;
use super::{Op, OrZero, Precision, Size, V};
use crate::immediate::VectorImmediate;

/// The half of a vector that narrow lanes are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// Bits 0 to 63.
    Lower,
    /// Bits 64 to 127: the instruction's name ends in 2.
    Upper,
}

impl Half {
    #[inline]
    fn field(self, narrow: Size) -> u32 {
        (self as u32) << 30 | require(narrow != Size::D)
    }
}

macro_rules! lanewise {
    ($($family:ident -> $op:ty;)*) => {$(
        impl $family {
            /// Whether it exists for lanes of this size.
            #[inline]
            pub fn takes(self, size: Size) -> bool {
                self.sizes() >> size as u8 & 1 != 0
            }

            /// On lanes of a size that it [takes](Self::takes).
            #[inline]
            pub fn op(self, size: Size) -> $op {
                self.with((size as u32) << 22 | require(self.takes(size)))
            }
        }
    )*};
}

lanewise! {
    LanesUnary -> Op<V, V>;
    LanesBinary -> Op<V, V, V>;
}

impl Bytewise {
    /// Its one form.
    #[inline]
    pub fn op(self) -> Op<V, V, V> {
        self.with(0)
    }
}

impl LanesShift {
    /// Left by less than a lane's bits, or right by 1 up to all of them.
    #[inline]
    pub fn op(self, size: Size, count: u8) -> Op<V, V> {
        let rest = if self == Self::Shl { count } else { size.bits().wrapping_sub(count) };
        self.with(size_and_count(size, rest))
    }
}

#[inline]
fn size_and_count(size: Size, count: u8) -> u32 {
    u32::from(size.bits() | count) << 16 | require(count < size.bits())
}

impl LanesLong {
    /// On the lanes in this half.
    #[inline]
    pub fn op(self, narrow: Size, half: Half) -> Op<V, V, V> {
        self.with(half.field(narrow) | (narrow as u32) << 22)
    }
}

impl LanesWiden {
    /// On the lanes in this half, by less than their bits.
    #[inline]
    pub fn op(self, narrow: Size, half: Half, count: u8) -> Op<V, V> {
        self.with(half.field(narrow) | size_and_count(narrow, count))
    }
}

impl LanesNarrow {
    /// Into the lanes in this half.
    #[inline]
    pub fn op(self, narrow: Size, half: Half) -> Op<V, V> {
        self.with(half.field(narrow) | (narrow as u32) << 22)
    }
}

impl FloatLanesUnary {
    /// At this precision.
    #[inline]
    pub fn op(self, precision: Precision) -> Op<V, V> {
        self.with(precision.field())
    }
}

impl FloatLanesBinary {
    /// At this precision.
    #[inline]
    pub fn op(self, precision: Precision) -> Op<V, V, V> {
        self.with(precision.field())
    }
}

#[inline]
fn lane_field(size: Size, lane: u8) -> u32 {
    (size.start(lane) << 1 | 1 << size as u8) << 16 | size.require_lane(lane)
}

/// Copies a general register to every lane.
#[inline]
pub fn dup(size: Size) -> Op<V, OrZero> {
    Single::Dup.with(lane_field(size, 0))
}

/// Copies one lane to every lane.
#[inline]
pub fn dup_lane(size: Size, lane: u8) -> Op<V, V> {
    Single::DupLane.with(lane_field(size, lane))
}

/// Copies one lane to the bottom of a register, and clears the rest.
#[inline]
pub fn lane_to_scalar(size: Size, lane: u8) -> Op<V, V> {
    Single::DupScalar.with(lane_field(size, lane))
}

/// Replaces one lane with a general register.
#[inline]
pub fn ins(size: Size, lane: u8) -> Op<V, OrZero> {
    Single::Ins.with(lane_field(size, lane))
}

/// Replaces one lane with a lane of another vector.
#[inline]
pub fn ins_lane(size: Size, to: u8, from: u8) -> Op<V, V> {
    Single::InsLane.with(lane_field(size, to) | size.start(from) << 11 | size.require_lane(from))
}

/// Reads one lane, and widens it with zeros.
#[inline]
pub fn umov(size: Size, lane: u8) -> Op<OrZero, V> {
    Single::Umov.with(u32::from(size == Size::D) << 30 | lane_field(size, lane))
}

/// Reads a lane of one or two bytes, and widens it to 32 bits with its sign.
#[inline]
pub fn smov(size: Size, lane: u8) -> Op<OrZero, V> {
    Single::Smov.with(lane_field(size, lane) | require(size.bits() < 32))
}

/// Sixteen bytes of two joined vectors, lower first, from byte `from`.
#[inline]
pub fn ext(from: u8) -> Op<V, V, V> {
    Single::Ext.with(Size::B.start(from) << 11 | Size::B.require_lane(from))
}

/// Materialises a constant: `movi`, `mvni` or `fmov`.
#[inline]
pub fn movi(VectorImmediate { op, cmode, byte }: VectorImmediate) -> Op<V> {
    let (op, cmode, byte) = (u32::from(op), u32::from(cmode), u32::from(byte));
    Single::Movi
        .with(op << 29 | (byte / 32) << 16 | cmode << 12 | (byte % 32) << 5 | require(cmode < 16))
}
