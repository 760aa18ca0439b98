//! The forms of loads and stores.

use super::op::signed_field;
use super::table::*;
use super::{Absent, Data, Op, OrSp, OrZero, Size, V};

/// How an index register is widened before it is added to a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Index {
    /// From 32 bits, with zeros.
    Uxtw = 0b010,
    /// Not at all.
    Lsl = 0b011,
    /// From 32 bits, with the sign.
    Sxtw = 0b110,
}

/// When an offset is added to the base register for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writeback {
    /// After the access, which is at the old base.
    After = 1,
    /// Before the access.
    Before = 3,
}

impl Transfer {
    /// The logarithm of the bytes that it moves.
    #[inline]
    pub fn scale(self) -> u8 {
        if matches!(self, Self::StrQ | Self::LdrQ) { 4 } else { (self.bits() >> 30) as u8 }
    }

    /// At a base plus up to 4095 times its size, or any offset from -256 to 255.
    #[inline]
    pub fn offset(self, offset: i32) -> Option<Op<Data, OrSp>> {
        let units = offset as u32 >> self.scale();
        if units < 0x1000 && units << self.scale() == offset as u32 {
            return Some(self.with(1 << 24 | units << 10));
        }
        Some(self.with(signed_field(offset.into(), 0, 9)? << 12))
    }

    /// At a base that moves by an offset from -256 to 255.
    #[inline]
    pub fn moving(self, when: Writeback, offset: i32) -> Option<Op<Data, OrSp>> {
        Some(self.with(signed_field(offset.into(), 0, 9)? << 12 | (when as u32) << 10))
    }

    /// At a base plus an index, which is shifted by 0 or by [`Self::scale`].
    #[inline]
    pub fn indexed(self, index: Index, shift: u8) -> Option<Op<Data, OrSp, OrZero>> {
        let fields = 0x0020_0800 | (index as u32) << 13 | u32::from(shift != 0) << 12;
        (shift == 0 || shift == self.scale()).then(|| self.with(fields))
    }
}

impl Pair {
    /// At a base plus a multiple of 8 from -512 to 504. The second register is given last.
    #[inline]
    pub fn offset(self, offset: i32) -> Option<Op<Data, OrSp, Absent, Data>> {
        Some(self.with(2 << 23 | signed_field(offset.into(), 3, 7)? << 15))
    }

    /// At a base that moves by such an offset.
    #[inline]
    pub fn moving(self, when: Writeback, offset: i32) -> Option<Op<Data, OrSp, Absent, Data>> {
        Some(self.with((when as u32) << 23 | signed_field(offset.into(), 3, 7)? << 15))
    }
}

impl Literal {
    /// From within 1 MiB.
    #[inline]
    pub fn op(self, distance: i64) -> Option<Op<Data>> {
        Some(self.with(signed_field(distance, 2, 19)? << 5))
    }
}

impl Ordered {
    /// Of this size.
    #[inline]
    pub fn op(self, size: Size) -> Op<OrZero, OrSp> {
        self.with((size as u32) << 30)
    }
}

/// `prfm pldl1keep`.
#[inline]
pub fn prefetch() -> Op<Absent, OrSp> {
    Single::Prfm.with(0)
}

/// The store that goes with `ldaxr`. The register given last becomes 0 if it succeeds.
#[inline]
pub fn stlxr(size: Size) -> Op<OrZero, OrSp, OrZero> {
    Single::Stlxr.with((size as u32) << 30)
}

/// The same as [`stlxr`], but it does not release.
#[inline]
pub fn stxr(size: Size) -> Op<OrZero, OrSp, OrZero> {
    Single::Stxr.with((size as u32) << 30)
}

impl LaneTransfer {
    /// Of this lane.
    #[inline]
    pub fn op(self, size: Size, lane: u8) -> Op<V, OrSp> {
        let (start, form) = (size.start(lane), [0, 0x4000, 0x8000, 0x8400][size as usize]);
        self.with((start / 8) << 30 | form | (start % 8) << 10 | size.require_lane(lane))
    }
}

/// Loads one value into every lane.
#[inline]
pub fn ld1r(size: Size) -> Op<V, OrSp> {
    Single::Ld1r.with((size as u32) << 10)
}
