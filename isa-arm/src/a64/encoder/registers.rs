//! Registers, the fields that hold them, and the sizes at which they are used.

use farrier_asm::require;

/// A general register, from `x0` to `x30`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct X(u8);

impl X {
    /// The register with this number, which instructions refuse above 30.
    #[inline]
    pub const fn new(number: u8) -> Self {
        // 31 would pass for the zero register or the stack pointer.
        Self(if number < 31 { number } else { u8::MAX })
    }
}

/// A float and vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct V(pub(crate) u8);

impl V {
    /// The register with this number, which instructions refuse above 31.
    #[inline]
    pub const fn new(number: u8) -> Self {
        Self(number)
    }
}

/// The zero register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Zero;

/// The stack pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sp;

/// A field that holds an [`X`] or [`Zero`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OrZero(pub(crate) u8);

/// A field that holds an [`X`] or [`Sp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OrSp(pub(crate) u8);

/// What a load or store moves: an [`X`], [`Zero`] or a [`V`], as its name says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Data(pub(crate) u8);

/// A field that an instruction does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absent {}

/// What one of an instruction's four register fields may hold.
pub trait Field: Copy {
    /// Whether the instruction has the field.
    const IS_PRESENT: bool = true;
    /// Whether it may hold the zero register.
    const TAKES_ZERO: bool = false;
}

impl Field for Absent {
    const IS_PRESENT: bool = false;
}

/// A [`Field`] that is present.
pub trait Register: Field {
    /// Its number, which is below 32 if it exists.
    fn number(self) -> u8;
}

macro_rules! fields {
    ($($field:ident, zero: $takes_zero:literal, from: $($source:pat, $ty:ty => $number:expr),*;)*) => {$(
        impl Field for $field {
            const TAKES_ZERO: bool = $takes_zero;
        }

        impl Register for $field {
            #[inline]
            fn number(self) -> u8 {
                self.0
            }
        }

        $(impl From<$ty> for $field {
            #[inline]
            fn from($source: $ty) -> Self {
                Self($number)
            }
        })*
    )*};
}

fields! {
    OrZero, zero: true, from: X(number), X => number, Zero, Zero => 31;
    OrSp, zero: false, from: X(number), X => number, Sp, Sp => 31;
    Data, zero: true, from: X(number), X => number, V(number), V => number, Zero, Zero => 31;
    V, zero: false, from: ;
}

/// How much of a general register an instruction uses. A write to the lower half clears the upper.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// 32 bits.
    W,
    /// 64 bits.
    X,
}

impl Width {
    /// 32 or 64.
    #[inline]
    pub const fn bits(self) -> u8 {
        32 << self as u8
    }

    /// The `sf` bit.
    #[inline]
    pub(super) const fn field(self) -> u32 {
        (self as u32) << 31
    }

    /// The field, from bit `at` on, that holds a bit's position.
    #[inline]
    pub(super) fn position(self, bit: u8, at: u32) -> u32 {
        u32::from(bit) << at | require(bit < self.bits())
    }
}

/// The size of a lane, or of an ordered access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// One byte.
    B,
    /// Two bytes.
    H,
    /// Four bytes.
    S,
    /// Eight bytes.
    D,
}

impl Size {
    /// Every size, by the logarithm of its bytes.
    pub const ALL: [Self; 4] = [Self::B, Self::H, Self::S, Self::D];

    /// From 8 to 64.
    #[inline]
    pub const fn bits(self) -> u8 {
        8 << self as u8
    }

    /// The position of a lane's first byte.
    #[inline]
    pub(super) fn start(self, lane: u8) -> u32 {
        u32::from(lane) << self as u8
    }

    /// [`require`] that a vector has this lane.
    #[inline]
    pub(super) fn require_lane(self, lane: u8) -> u32 {
        require(self.start(lane) < 16)
    }
}
