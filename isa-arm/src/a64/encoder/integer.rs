//! The forms of integer instructions.

use farrier_asm::require;

use super::table::*;
use super::{Absent, Op, OrSp, OrZero, Size, Width};
use crate::condition::Cond;

/// A constant shift of an instruction's last operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    /// Left.
    Lsl(u8),
    /// Right, with zeros.
    Lsr(u8),
    /// Right, with the sign.
    Asr(u8),
    /// A rotation to the right, which only bitwise operations have.
    Ror(u8),
}

impl Shift {
    /// The operand as it is.
    pub const NONE: Self = Self::Lsl(0);

    #[inline]
    fn fields(self, width: Width) -> u32 {
        let (kind, count) = match self {
            Self::Lsl(count) => (0, count),
            Self::Lsr(count) => (1, count),
            Self::Asr(count) => (2, count),
            Self::Ror(count) => (3, count),
        };
        width.field() | kind << 22 | width.position(count, 10)
    }

    #[inline]
    fn in_sum(self, width: Width) -> u32 {
        0x0b00_0000 | self.fields(width) | require(!matches!(self, Self::Ror(_)))
    }
}

/// An extension of an instruction's last operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extend {
    /// How much of the register is read.
    pub from: Size,
    /// Whether it is widened with its sign.
    pub is_signed: bool,
    /// It is then shifted left by this much: 4 at most.
    pub shift: u8,
}

impl Extend {
    /// The whole operand as it is, for the forms that can name the stack pointer.
    pub const NONE: Self = Self { from: Size::D, is_signed: false, shift: 0 };

    #[inline]
    fn in_sum(self, width: Width) -> u32 {
        let option = u32::from(self.is_signed) << 2 | self.from as u32;
        let shift = u32::from(self.shift) << 10 | require(self.shift <= 4);
        0x0b20_0000 | width.field() | option << 13 | shift
    }
}

/// Twelve bits, which may be shifted left by twelve.
#[inline]
fn sum_immediate(width: Width, value: u64) -> Option<u32> {
    let fields = match value {
        ..0x1000 => value << 10,
        _ if value & !0xff_f000 == 0 => 1 << 22 | value >> 2,
        _ => return None,
    };
    Some(0x1100_0000 | width.field() | fields as u32)
}

/// A rotated run of ones, repeated every 2, 4, 8, 16, 32 or 64 bits.
#[inline]
fn mask_immediate(width: Width, value: u64) -> Option<u32> {
    if width == Width::W && !matches!(value >> 32, 0 | 0xffff_ffff) {
        return None;
    }
    let value = if width == Width::W { value << 32 | value & 0xffff_ffff } else { value };
    // Rotated so that a run starts at bit 0, its ones and the zeros at the top make one period.
    let rotation = (value & value.wrapping_add(1)).trailing_zeros();
    let rotated = value.rotate_right(rotation);
    let ones = rotated.trailing_ones();
    let period = ones + rotated.leading_zeros();
    (ones % 64 != 0 && value.rotate_right(period) == value).then(|| {
        let immr = rotation.wrapping_neg() & (period - 1);
        let imms = ((2 * period).wrapping_neg() | (ones - 1)) & 63;
        0x1200_0000 | width.field() | (period / 64) << 22 | immr << 16 | imms << 10
    })
}

macro_rules! sums {
    ($($family:ident writes $or_sp:ty, $or_zero:ty;)*) => {$(
        impl $family {
            /// With a constant of twelve bits, which may be shifted left by twelve.
            #[inline]
            pub fn immediate(self, width: Width, value: u64) -> Option<Op<$or_sp, OrSp>> {
                Some(self.with(sum_immediate(width, value)?))
            }

            /// With a shifted register.
            #[inline]
            pub fn shifted(self, width: Width, shift: Shift) -> Op<$or_zero, OrZero, OrZero> {
                self.with(shift.in_sum(width))
            }

            /// With an extended register.
            #[inline]
            pub fn extended(self, width: Width, extend: Extend) -> Op<$or_sp, OrSp, OrZero> {
                self.with(extend.in_sum(width))
            }
        }
    )*};
}

sums! {
    Sum writes OrSp, OrZero;
    Compare writes Absent, Absent;
}

macro_rules! masks {
    ($($family:ident writes $or_sp:ty, $or_zero:ty;)*) => {$(
        impl $family {
            /// With a constant that repeats one run of ones. Bits above the width must agree.
            /// Instructions that invert their operand have no such form.
            #[inline]
            pub fn immediate(self, width: Width, value: u64) -> Option<Op<$or_sp, OrZero>> {
                let inverts = self.bits() >> 21 & 1 != 0;
                Some(self.with(mask_immediate(width, value).filter(|_| !inverts)?))
            }

            /// With a shifted register.
            #[inline]
            pub fn shifted(self, width: Width, shift: Shift) -> Op<$or_zero, OrZero, OrZero> {
                self.with(0x0a00_0000 | shift.fields(width))
            }
        }
    )*};
}

masks! {
    Logic writes OrSp, OrZero;
    TestBits writes Absent, Absent;
}

/// The fields of a conditional comparison: when it happens, and the flags `NZCV` when it does not.
#[inline]
pub(super) fn chain(when: Cond, otherwise: u8) -> u32 {
    (when as u32) << 12 | u32::from(otherwise) | require(otherwise < 16)
}

impl Chained {
    /// Compares two registers `when` a condition holds, and else sets the flags `NZCV` to `otherwise`.
    #[inline]
    pub fn op(self, width: Width, when: Cond, otherwise: u8) -> Op<Absent, OrZero, OrZero> {
        self.with(width.field() | chain(when, otherwise))
    }

    /// The same with a constant below 32.
    #[inline]
    pub fn immediate(
        self,
        width: Width,
        value: u64,
        when: Cond,
        otherwise: u8,
    ) -> Option<Op<Absent, OrZero>> {
        let fields = width.field() | 1 << 11 | chain(when, otherwise);
        (value < 32).then(|| self.with(fields | (value as u32) << 16))
    }
}

impl MoveWide {
    /// With `value` shifted left by a multiple of 16.
    #[inline]
    pub fn op(self, width: Width, value: u16, shift: u8) -> Op<OrZero> {
        let shift = width.position(shift, 17) | require(shift.is_multiple_of(16));
        self.with(width.field() | shift | u32::from(value) << 5)
    }
}

impl Bitfield {
    /// Moves `len` bits from position `from` down to position 0.
    #[inline]
    pub fn extract(self, width: Width, from: u8, len: u8) -> Op<OrZero, OrZero> {
        // With no bits, the last one is far out of range.
        self.op(width, from, from.saturating_add(len.wrapping_sub(1)))
    }

    /// Moves `len` bits from position 0 up to position `to`.
    #[inline]
    pub fn deposit(self, width: Width, to: u8, len: u8) -> Op<OrZero, OrZero> {
        let last =
            if to.saturating_add(len) <= width.bits() { len.wrapping_sub(1) } else { u8::MAX };
        self.op(width, to.wrapping_neg() % width.bits(), last)
    }

    /// Takes the bits up to position `last`, and rotates them to the right.
    #[inline]
    pub fn op(self, width: Width, rotation: u8, last: u8) -> Op<OrZero, OrZero> {
        let (immr, imms) = (width.position(rotation, 16), width.position(last, 10));
        self.with(width.field() | (width as u32) << 22 | immr | imms)
    }
}

/// A register's worth of two joined ones, upper first, from position `from`.
#[inline]
pub fn extr(width: Width, from: u8) -> Op<OrZero, OrZero, OrZero> {
    Single::Extr.with(width.field() | (width as u32) << 22 | width.position(from, 10))
}

impl Unary {
    /// At this width.
    #[inline]
    pub fn op(self, width: Width) -> Op<OrZero, OrZero> {
        let whole = if self == Self::Rev { (width as u32) << 10 } else { 0 };
        self.with(width.field() | whole)
    }
}

impl Binary {
    /// At this width.
    #[inline]
    pub fn op(self, width: Width) -> Op<OrZero, OrZero, OrZero> {
        self.with(width.field())
    }
}

impl Multiply {
    /// At this width.
    #[inline]
    pub fn op(self, width: Width) -> Op<OrZero, OrZero, OrZero, OrZero> {
        self.with(width.field())
    }
}

impl MultiplyLong {
    /// Its one form.
    #[inline]
    pub fn op(self) -> Op<OrZero, OrZero, OrZero, OrZero> {
        self.with(0)
    }
}

impl MultiplyHigh {
    /// Its one form.
    #[inline]
    pub fn op(self) -> Op<OrZero, OrZero, OrZero> {
        self.with(0)
    }
}

impl Select {
    /// At this width, on this condition.
    #[inline]
    pub fn op(self, width: Width, cond: Cond) -> Op<OrZero, OrZero, OrZero> {
        self.with(width.field() | (cond as u32) << 12)
    }
}
