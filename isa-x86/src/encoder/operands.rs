//! Registers, addresses and operand sizes.

/// A general or vector register, as the instruction decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(u8);

macro_rules! registers {
    ($($name:ident $number:literal)*) => {$(
        #[doc = concat!("General register ", $number, ".")]
        pub const $name: Reg = Reg($number);
    )*};
}

registers!(RAX 0 RCX 1 RDX 2 RBX 3 RSP 4 RBP 5 RSI 6 RDI 7 R11 11);

impl Reg {
    /// The register with this number. Instructions refuse one above 15.
    #[inline]
    pub const fn new(number: u8) -> Self {
        Self(if number < 16 { number } else { u8::MAX })
    }

    /// Its number.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0
    }

    #[inline]
    pub(super) const fn low(self) -> u8 {
        self.0 & 7
    }

    /// Without a REX prefix, byte registers 4 to 7 are AH and its kin.
    #[inline]
    pub(super) const fn byte_rex(self, size: Size) -> u8 {
        if matches!(size, Size::Byte) && self.0 >= 4 { 0x40 } else { 0 }
    }
}

/// The size of an integer operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    /// 8 bits.
    Byte,
    /// 16 bits.
    Word,
    /// 32 bits. A result clears the upper half of its register.
    Dword,
    /// 64 bits.
    Qword,
}

impl Size {
    /// The size in bytes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    /// Whether it holds `value`, as a signed or an unsigned number.
    #[inline]
    pub(super) const fn holds(self, value: i32) -> bool {
        match self {
            Self::Byte => matches!(value, -0x80..=0xff),
            Self::Word => matches!(value, -0x8000..=0xffff),
            Self::Dword | Self::Qword => true,
        }
    }

    /// Whether a shift of this size uses all the bits of `count`.
    #[inline]
    pub(super) fn holds_count(self, count: Option<u8>) -> bool {
        count.is_none_or(|count| count < if self == Self::Qword { 64 } else { 32 })
    }
}

/// An address: base + (index << shift) + offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    pub(super) offset: i32,
    /// The SIB byte, whether or not it is needed.
    pub(super) sib: u8,
    /// The REX bits X and B. Any higher bit means that there is no such address.
    rex: u8,
    pub(super) has_base: bool,
    /// The last field of the ModRM byte.
    pub(super) field: u8,
}

/// As an index, 4 means none. As a base with no displacement, so does 5.
const NO_INDEX: u8 = 4 << 3;
const NO_BASE: u8 = 5;
/// In the ModRM byte, base 4 says that a SIB byte follows.
pub(super) const HAS_SIB: u8 = 4;

impl Mem {
    /// An offset from a register.
    #[inline]
    pub const fn at(base: Reg, offset: i32) -> Self {
        Self {
            offset,
            sib: NO_INDEX | base.low(),
            rex: base.0 >> 3,
            has_base: true,
            field: base.low(),
        }
    }

    /// An address with no base.
    #[inline]
    pub const fn absolute(offset: i32) -> Self {
        Self { offset, sib: NO_INDEX | NO_BASE, rex: 0, has_base: false, field: HAS_SIB }
    }

    /// The same address with an index. Instructions refuse the stack pointer, or a shift above 3.
    #[inline]
    pub const fn indexed(self, index: Reg, shift: u8) -> Self {
        let is_invalid = index.0 == RSP.0 || shift > 3;
        let sib = shift << 6 | index.low() << 3 | self.sib & 7;
        let rex = (is_invalid as u8) << 2 | index.0 >> 3 << 1 | self.rex & !2;
        Self { sib, rex, field: HAS_SIB, ..self }
    }

    #[inline]
    fn base(self) -> Option<Reg> {
        self.has_base.then_some(Reg((self.rex & 1) << 3 | self.sib & 7))
    }

    #[inline]
    fn index(self) -> Option<Reg> {
        Some(Reg(self.rex >> 1 << 3 | self.sib >> 3 & 7)).filter(|&index| index != RSP)
    }
}

/// A register or memory operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rm {
    /// A register.
    Reg(Reg),
    /// Memory.
    Mem(Mem),
    /// Memory at a 32-bit displacement that the caller appends, so only for an instruction with no
    /// immediate. In 64-bit mode it counts from the instruction's end; in 32-bit mode, from 0.
    Displacement,
}

impl Rm {
    /// Whether it is, or its address reads, this general register.
    #[inline]
    pub fn mentions(self, reg: Reg) -> bool {
        match self {
            Self::Reg(own) => own == reg,
            Self::Mem(mem) => mem.base() == Some(reg) || mem.index() == Some(reg),
            Self::Displacement => false,
        }
    }

    /// Whether it has an encoding.
    #[inline]
    pub(super) fn exists(self) -> bool {
        self.rex() <= 3
    }

    /// The REX bits X and B.
    #[inline]
    pub(super) fn rex(self) -> u8 {
        match self {
            Self::Reg(reg) => reg.0 >> 3,
            Self::Mem(mem) => mem.rex,
            Self::Displacement => 0,
        }
    }

    #[inline]
    pub(super) fn byte_rex(self, size: Size) -> u8 {
        if let Self::Reg(reg) = self { reg.byte_rex(size) } else { 0 }
    }
}

impl From<Reg> for Rm {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<Mem> for Rm {
    #[inline]
    fn from(mem: Mem) -> Self {
        Self::Mem(mem)
    }
}
