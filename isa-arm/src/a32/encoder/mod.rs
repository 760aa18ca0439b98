//! An encoder for ARMv7-A's A32 instructions, with VFPv3 and NEON.
//!
//! Each function gives one instruction. Operands that have a limit have a type with a checked
//! constructor, or make the function give `None`. A register, lane or count that the instruction
//! does not have gives [`Word::INVALID`]. An [`Assembler`] turns both into an [`Error`].
//!
//! ```
//! use farrier_isa_arm::Cond;
//! use farrier_isa_arm::a32::encoder::{self, Alu, Gpr, Shift, Shifter};
//!
//! let [r0, r1, r2] = [0, 1, 2].map(Gpr::new);
//! let scaled = Shifter::shifted(r2, Shift::Lsl, 3);
//! // addne r0, r1, r2, lsl #3
//! assert_eq!(encoder::alu(Alu::Add, r0, r1, scaled).when(Cond::Ne).0, 0x1081_0182);
//! ```

mod float;
mod integer;
mod memory;
mod registers;
mod vector;

pub use farrier_asm::{Assembler, Error, Label};
use farrier_asm::{Instruction, require};
pub use float::*;
pub use integer::*;
pub use memory::*;
pub use registers::{Fpr, Gpr, Width};
pub use vector::*;

use crate::condition::Cond;

/// One instruction. In memory it is little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Word(pub u32);

impl Word {
    /// What stands for an instruction that has no encoding. It is undefined.
    pub const INVALID: Self = Self(farrier_asm::INVALID);

    /// The same instruction, which does nothing unless the condition holds. It is invalid if it has
    /// a condition already, or can have none, as is so for most of NEON.
    #[inline]
    pub const fn when(self, cond: Cond) -> Self {
        Self(self.0 & 0x0fff_ffff | (cond as u32) << 28 | require(self.0 >> 28 == 0xe))
    }
}

impl Instruction for Word {
    fn append_to(self, code: &mut Vec<u8>) -> bool {
        self.0.append_to(code)
    }
}

/// A flag at its place in an instruction.
#[inline]
const fn bit(is_set: bool, position: u32) -> u32 {
    (is_set as u32) << position
}
