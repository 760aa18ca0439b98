//! Arithmetic on core registers, and branches.

use std::fmt;

use farrier_asm::{INVALID, require};

use super::{Gpr, Word, bit};

/// A data-processing operation. Its discriminant is its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics")]
pub enum Alu {
    And,
    Eor,
    Sub,
    Rsb,
    Add,
    Adc,
    Sbc,
    Rsc,
    Tst,
    Teq,
    Cmp,
    Cmn,
    Orr,
    Mov,
    Bic,
    Mvn,
}

impl Alu {
    /// Whether it only sets the flags.
    #[inline]
    pub const fn is_test(self) -> bool {
        matches!(self, Self::Tst | Self::Teq | Self::Cmp | Self::Cmn)
    }

    /// Whether it has no first operand.
    #[inline]
    pub const fn is_move(self) -> bool {
        matches!(self, Self::Mov | Self::Mvn)
    }

    /// This operation on a constant, or its twin on the negated or inverted constant. Arithmetic
    /// sets the same flags either way.
    #[inline]
    pub fn with_constant(self, value: u32) -> Option<(Self, Shifter)> {
        Shifter::immediate(value).map(|immediate| (self, immediate)).or_else(|| {
            let (twin, value) = match self {
                Self::Add => (Self::Sub, value.wrapping_neg()),
                Self::Sub => (Self::Add, value.wrapping_neg()),
                Self::Cmp => (Self::Cmn, value.wrapping_neg()),
                Self::Cmn => (Self::Cmp, value.wrapping_neg()),
                Self::Adc => (Self::Sbc, !value),
                Self::Sbc => (Self::Adc, !value),
                Self::And => (Self::Bic, !value),
                Self::Mov => (Self::Mvn, !value),
                _ => return None,
            };
            Some((twin, Shifter::immediate(value)?))
        })
    }
}

/// A shift of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics")]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

/// The flexible second operand of [`alu`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shifter(u32);

impl Shifter {
    const IMMEDIATE: u32 = 1 << 25;

    /// A constant, if it is a byte rotated by an even count.
    #[inline]
    pub fn immediate(value: u32) -> Option<Self> {
        if let Ok(byte) = value.try_into() {
            return Some(Self::byte(byte, 0));
        }
        // Turning it first brings together a byte that wraps round.
        [0, 8].into_iter().find_map(|turn| {
            let turned = value.rotate_left(turn);
            let shift = turned.trailing_zeros() & !1;
            Some(Self::byte((turned >> shift).try_into().ok()?, (shift + 32 - turn) % 32))
        })
    }

    /// A byte, rotated left by an even count below 32.
    #[inline]
    pub const fn byte(byte: u8, left: u32) -> Self {
        let rotation =
            (left.wrapping_neg() % 32) << 7 | require(left < 32 && left.is_multiple_of(2));
        Self(Self::IMMEDIATE | rotation | byte as u32)
    }

    /// A register, shifted by a constant below 32.
    #[inline]
    pub const fn shifted(register: Gpr, shift: Shift, count: u8) -> Self {
        // In any other shift, 0 would stand for 32 or for a rotation through the carry.
        let shift = if count == 0 { Shift::Lsl } else { shift };
        Self((count as u32) << 7 | (shift as u32) << 5 | register.at(0) | require(count < 32))
    }

    /// A register, shifted by the whole low byte of another.
    #[inline]
    pub const fn shifted_by(register: Gpr, shift: Shift, count: Gpr) -> Self {
        Self(count.at(8) | (shift as u32) << 5 | 1 << 4 | register.at(0))
    }
}

/// As in assembly language.
impl fmt::Debug for Shifter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let register = |position: u32| Gpr::new((self.0 >> position & 15) as u8);
        let shift = ["lsl", "lsr", "asr", "ror"][(self.0 >> 5 & 3) as usize];
        let count = self.0 >> 7 & 31;
        match self.0 {
            INVALID => f.write_str("invalid"),
            Self::IMMEDIATE.. => write!(f, "#{}", (self.0 & 0xff).rotate_right(count & !1)),
            ..16 => write!(f, "{}", register(0)),
            bits if bits & 1 << 4 == 0 => write!(f, "{}, {shift} #{count}", register(0)),
            _ => write!(f, "{}, {shift} {}", register(0), register(8)),
        }
    }
}

impl From<Gpr> for Shifter {
    #[inline]
    fn from(register: Gpr) -> Self {
        Self(register.at(0))
    }
}

/// `to = first op second`. A test ignores `to`, and a move ignores `first`.
#[inline]
pub fn alu(op: Alu, to: Gpr, first: Gpr, second: impl Into<Shifter>) -> Word {
    let to = if op.is_test() { 1 << 20 } else { to.at(12) };
    let first = if op.is_move() { 0 } else { first.at(16) };
    Word(0xe000_0000 | (op as u32) << 21 | first | to | second.into().0)
}

/// [`alu`] that also sets the flags.
#[inline]
pub fn alu_with_flags(op: Alu, to: Gpr, first: Gpr, second: impl Into<Shifter>) -> Word {
    Word(alu(op, to, first, second).0 | 1 << 20)
}

/// `mov`.
#[inline]
pub fn mov(to: Gpr, from: impl Into<Shifter>) -> Word {
    alu(Alu::Mov, to, to, from)
}

/// Sets the lower half of a register, and clears the upper.
#[inline]
pub const fn movw(to: Gpr, half: u16) -> Word {
    Word(0xe300_0000 | (half as u32 >> 12) << 16 | to.at(12) | half as u32 & 0xfff)
}

/// Sets the upper half of a register.
#[inline]
pub const fn movt(to: Gpr, half: u16) -> Word {
    Word(movw(to, half).0 | 1 << 22)
}

/// An operation on two registers with no shifter. Not every core can divide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics")]
#[repr(u32)]
#[non_exhaustive]
pub enum Binary {
    Mul = 0xe000_0090,
    Sdiv = 0xe710_f010,
    Udiv = 0xe730_f010,
}

/// `to = x op y`.
#[inline]
pub const fn binary(op: Binary, to: Gpr, x: Gpr, y: Gpr) -> Word {
    Word(op as u32 | to.at(16) | y.at(8) | x.at(0))
}

/// `mla`, or `mls`, which subtracts the product from `sum`.
#[inline]
pub const fn multiply_add(subtracts: bool, to: Gpr, x: Gpr, y: Gpr, sum: Gpr) -> Word {
    Word(binary(Binary::Mul, to, x, y).0 | bit(subtracts, 22) | 1 << 21 | sum.at(12))
}

/// `umull` or `smull`.
#[inline]
pub const fn multiply_long(is_signed: bool, low: Gpr, high: Gpr, x: Gpr, y: Gpr) -> Word {
    Word(binary(Binary::Mul, high, x, y).0 | 1 << 23 | bit(is_signed, 22) | low.at(12))
}

/// `umlal` or `smlal`, which add the product to `low` and `high`.
#[inline]
pub const fn multiply_add_long(is_signed: bool, low: Gpr, high: Gpr, x: Gpr, y: Gpr) -> Word {
    Word(multiply_long(is_signed, low, high, x, y).0 | 1 << 21)
}

/// An operation on one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics")]
#[repr(u32)]
#[non_exhaustive]
pub enum Unary {
    Clz = 0xe16f_0f10,
    Rbit = 0xe6ff_0f30,
    Rev = 0xe6bf_0f30,
    Uxtb = 0xe6ef_0070,
    Uxth = 0xe6ff_0070,
    Sxtb = 0xe6af_0070,
    Sxth = 0xe6bf_0070,
}

/// `to = op from`.
#[inline]
pub const fn unary(op: Unary, to: Gpr, from: Gpr) -> Word {
    Word(op as u32 | to.at(12) | from.at(0))
}

/// `ubfx` or `sbfx`: takes `bits` bits from `start` on, and widens them. They must be within
/// the register, and at least one.
#[inline]
pub const fn extract_field(is_signed: bool, to: Gpr, from: Gpr, start: u8, bits: u8) -> Word {
    let (start, bits) = (start as u32, bits as u32);
    let field = bits.wrapping_sub(1) << 16 | start << 7 | require(bits > 0 && start + bits <= 32);
    Word(0xe7a0_0050 | bit(!is_signed, 22) | field | to.at(12) | from.at(0))
}

/// `b`, or `bl` if it `links`, to this distance from its own address.
#[inline]
pub const fn branch(links: bool, distance: i32) -> Option<Word> {
    match distance.wrapping_sub(8) {
        offset @ -0x200_0000..0x200_0000 if offset % 4 == 0 => {
            Some(Word(0xea00_0000 | bit(links, 24) | (offset >> 2) as u32 & 0xff_ffff))
        }
        _ => None,
    }
}

/// `blx` to Thumb code at this even distance from its own address.
#[inline]
pub const fn call_thumb(distance: i32) -> Option<Word> {
    match branch(distance & 2 != 0, distance & !2) {
        Some(word) => Some(Word(word.0 | 0xf000_0000)),
        None => None,
    }
}

/// `bx`, or `blx` if it `links`. The address's lowest bit says whether the code there is Thumb.
#[inline]
pub const fn branch_to(links: bool, address: Gpr) -> Word {
    Word(0xe12f_ff10 | bit(links, 5) | address.at(0))
}

/// Reads the thread pointer.
pub const fn thread_pointer(to: Gpr) -> Word {
    Word(0xee1d_0f70 | to.at(12))
}

/// Does nothing.
pub const NOP: Word = Word(0xe320_f000);
/// Is undefined for ever.
pub const UDF: Word = Word(0xe7f0_00f0);
