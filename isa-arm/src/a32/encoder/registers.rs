//! Registers, and their fields in an instruction.

use std::fmt;

use farrier_asm::require;

use super::bit;

/// A core register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpr(u8);

impl Gpr {
    /// `r12`, which any call may destroy on its way.
    pub const IP: Self = Self(12);
    /// The stack pointer.
    pub const SP: Self = Self(13);
    /// The link register.
    pub const LR: Self = Self(14);
    /// The program counter. It reads as the instruction's address plus 8.
    pub const PC: Self = Self(15);

    /// The register with this number. Instructions refuse one above 15.
    #[inline]
    pub const fn new(number: u8) -> Self {
        Self(number)
    }

    /// Its bit in a list of registers.
    #[inline]
    pub const fn mask(self) -> u32 {
        1 << (self.0 % 16) | require(self.0 < 16)
    }

    #[inline]
    pub(super) const fn at(self, position: u32) -> u32 {
        (self.0 as u32) << position | require(self.0 < 16)
    }
}

impl fmt::Display for Gpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            12..16 => f.write_str(["ip", "sp", "lr", "pc"][usize::from(self.0 - 12)]),
            number => write!(f, "r{number}"),
        }
    }
}

/// The size of a float or vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// 32 bits: `s0` to `s31`, which are the halves of `d0` to `d15`.
    S,
    /// 64 bits: `d0` to `d31`, which are the halves of `q0` to `q15`.
    D,
    /// 128 bits.
    Q,
}

/// A float or vector register. Its width chooses the precision or length of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fpr {
    width: Width,
    number: u8,
}

impl Fpr {
    /// Stands for any register that does not exist.
    const INVALID: Self = Self { width: Width::D, number: u8::MAX };

    /// The register of this width and number. If there is none, instructions refuse it.
    #[inline]
    pub const fn new(width: Width, number: u8) -> Self {
        let count = if matches!(width, Width::Q) { 16 } else { 32 };
        if number < count { Self { width, number } } else { Self::INVALID }
    }

    /// Its size.
    #[inline]
    pub const fn width(self) -> Width {
        self.width
    }

    pub(super) const fn number(self) -> u8 {
        self.number
    }

    /// One of the narrower registers that make it up, lowest first.
    #[inline]
    pub const fn part(self, width: Width, index: u8) -> Self {
        let count = 1 << self.width as u8 >> width as u8;
        if index < count && self.number < 32 {
            Self::new(width, self.number * count + index)
        } else {
            Self::INVALID
        }
    }

    /// The D register that an S register is half of, and which half.
    #[inline]
    pub const fn as_lane(self) -> (Self, u8) {
        (Self::new(Width::D, self.of(Width::S).number / 2), self.number % 2)
    }

    /// Itself, if it has this width.
    #[inline]
    pub(super) const fn of(self, width: Width) -> Self {
        if self.width as u8 == width as u8 { self } else { Self::INVALID }
    }

    /// A number is split into four bits and one.
    #[inline]
    const fn field(self, four: u32, one: u32) -> u32 {
        let number = (self.number as u32) << matches!(self.width, Width::Q) as u32;
        let bits = match self.width {
            Width::S => (number >> 1) << four | (number & 1) << one,
            Width::D | Width::Q => (number & 15) << four | (number >> 4) << one,
        };
        bits | require(self.number < 32)
    }

    #[inline]
    pub(super) const fn d(self) -> u32 {
        self.field(12, 22)
    }

    #[inline]
    pub(super) const fn n(self) -> u32 {
        self.field(16, 7)
    }

    #[inline]
    pub(super) const fn m(self) -> u32 {
        self.field(0, 5)
    }

    /// The precision of a VFP instruction, which takes no Q register.
    #[inline]
    pub(super) const fn precision(self) -> u32 {
        bit(matches!(self.width, Width::D), 8) | require(!matches!(self.width, Width::Q))
    }

    /// The length of a NEON instruction, which takes no S register.
    #[inline]
    pub(super) const fn length(self) -> u32 {
        bit(matches!(self.width, Width::Q), 6) | require(!matches!(self.width, Width::S))
    }
}

impl fmt::Display for Fpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", ['s', 'd', 'q'][self.width as usize], self.number)
    }
}
