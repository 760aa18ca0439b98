//! The forms of branches and system instructions. A distance is in bytes, from the instruction.

use farrier_asm::require;

use super::op::signed_field;
use super::table::*;
use super::{Absent, Op, OrZero, Width};
use crate::condition::Cond;

impl Jump {
    /// To within 128 MiB.
    #[inline]
    pub fn op(self, distance: i64) -> Option<Op> {
        Some(self.with(signed_field(distance, 2, 26)?))
    }
}

/// `b.cond`, to within 1 MiB.
#[inline]
pub fn branch_if(cond: Cond, distance: i64) -> Option<Op> {
    Some(Single::BranchIf.with(signed_field(distance, 2, 19)? << 5 | cond as u32))
}

impl OnZero {
    /// To within 1 MiB.
    #[inline]
    pub fn op(self, width: Width, distance: i64) -> Option<Op<OrZero>> {
        Some(self.with(width.field() | signed_field(distance, 2, 19)? << 5))
    }
}

impl OnBit {
    /// To within 32 KiB.
    #[inline]
    pub fn op(self, bit: u8, distance: i64) -> Option<Op<OrZero>> {
        let bit = u32::from(bit);
        let position = (bit / 32) << 31 | (bit % 32) << 19 | require(bit < 64);
        Some(self.with(position | signed_field(distance, 2, 14)? << 5))
    }
}

impl Relative {
    /// Any byte within 1 MiB; for `adrp`, a multiple of 4 KiB within 4 GiB.
    #[inline]
    pub fn op(self, distance: i64) -> Option<Op<OrZero>> {
        let units = signed_field(distance, if self == Self::Adrp { 12 } else { 0 }, 21)?;
        Some(self.with((units % 4) << 29 | (units / 4) << 5))
    }
}

impl Indirect {
    /// Its one form.
    #[inline]
    pub fn op(self) -> Op<Absent, OrZero> {
        self.with(0)
    }
}

impl System {
    /// Its one form.
    #[inline]
    pub fn op(self) -> Op {
        self.with(0)
    }
}

/// Reads `tpidr_el0`.
#[inline]
pub fn thread_pointer() -> Op<OrZero> {
    Single::Mrs.with(0)
}
