//! The encoder: from an operation and its operands to a [`Word`], and from that to the shortest
//! bytes. No operand is ever cut to fit its field: what has no encoding gives `None`, which an
//! [`Assembler`] turns into an [`Error`].
//!
//! ```
//! use farrier_isa_riscv::encoder::{Imm12, Op, Register, Width};
//!
//! let a0 = Register::new(10).unwrap();
//! let mut code = Vec::new();
//! Op::Addi.immediate(a0, a0, Imm12::new(1).unwrap()).append(Width::Rv64, &mut code);
//! Op::Mul.registers(a0, a0, a0).append(Width::Rv64, &mut code);
//! assert_eq!(code, [0x05, 0x05, 0x33, 0x05, 0xa5, 0x02]);
//! ```

mod compress;
mod constant;
mod scalar;
mod vector;

pub use constant::LoadImmediate;
use farrier_asm::Instruction;
pub use farrier_asm::{Assembler, Error, Label};
pub use scalar::{Op, Rounding};
pub use vector::{Lanes, VectorOp, VectorOperand};

/// The width of the integer registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// 32 bits.
    Rv32,
    /// 64 bits.
    Rv64,
}

/// The number of a register. The operation says whether it is an integer, float or vector one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(u8);

impl Register {
    /// `x0`, which reads as zero.
    pub const ZERO: Self = Self(0);
    /// `x1`, the return address.
    pub const RA: Self = Self(1);
    /// `x2`, the stack pointer.
    pub const SP: Self = Self(2);
    /// `x4`, the thread pointer.
    pub const TP: Self = Self(4);
    /// `x5`, a temporary. A jump through it is predicted as a return.
    pub const T0: Self = Self(5);
    /// `x6`, a temporary.
    pub const T1: Self = Self(6);

    /// The register with this number, if it is below 32.
    #[inline]
    pub const fn new(number: u8) -> Option<Self> {
        if number < 32 { Some(Self(number)) } else { None }
    }

    #[inline]
    const fn at(self, position: u32) -> u32 {
        (self.0 as u32) << position
    }
}

/// A signed immediate of 12 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Imm12(i16);

impl Imm12 {
    /// 0.
    pub const ZERO: Self = Self(0);

    /// The immediate with this value, if it is from -2048 to 2047.
    #[inline]
    pub const fn new(value: i64) -> Option<Self> {
        if fits(value, 12) { Some(Self(value as i16)) } else { None }
    }

    /// A multiple of 4096 and an immediate whose wrapping sum is `value`.
    #[inline]
    pub const fn split(value: i64) -> (i64, Self) {
        let low = value << 52 >> 52;
        (value.wrapping_sub(low), Self(low as i16))
    }

    /// Its value.
    #[inline]
    pub const fn get(self) -> i64 {
        self.0 as i64
    }
}

/// An instruction in its 32-bit form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(u32);

impl Word {
    /// Its bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// An atomic instruction with these bits `aq` and `rl`, whatever its own entry says.
    #[inline]
    pub const fn ordered(self, acquires: bool, releases: bool) -> Self {
        Self(self.0 & !(3 << 25) | (acquires as u32) << 26 | (releases as u32) << 25)
    }

    /// Appends its shortest form.
    #[inline]
    pub fn append(self, width: Width, code: &mut Vec<u8>) {
        match self.compressed(width) {
            Some(half) => code.extend_from_slice(&half.to_le_bytes()),
            None => self.append_whole(code),
        }
    }

    /// Appends all four bytes, as an instruction that will be patched needs.
    #[inline]
    pub fn append_whole(self, code: &mut Vec<u8>) {
        code.extend_from_slice(&self.0.to_le_bytes());
    }
}

/// An assembler takes all four bytes.
impl Instruction for Word {
    fn append_to(self, code: &mut Vec<u8>) -> bool {
        self.0.append_to(code)
    }
}

/// An instruction for an [`Assembler`] to compress if it can. A branch to a label must then be near
/// enough for its compressed form, if it has one.
#[derive(Clone, Copy, Debug)]
pub struct Shortest(pub Width, pub Word);

impl Instruction for Shortest {
    fn append_to(self, code: &mut Vec<u8>) -> bool {
        self.1.append(self.0, code);
        true
    }
}

/// Whether `value` is a signed number of this many bits.
#[inline]
pub(crate) const fn fits(value: i64, bits: u32) -> bool {
    value << (64 - bits) >> (64 - bits) == value
}

/// Scatters an immediate. Each entry takes the bits from `high` down to `low`, and puts the lowest
/// of them at `to`.
#[inline(always)]
fn scatter<const N: usize>(value: i32, entries: [(u32, u32, u32); N]) -> u32 {
    let piece = |(high, low, to): (u32, u32, u32)| (value as u32 & ((2 << high) - 1)) >> low << to;
    entries.into_iter().fold(0, |bits, entry| bits | piece(entry))
}
