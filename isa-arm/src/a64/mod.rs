//! AArch64: ARMv8.0 with NEON, under AAPCS64.

pub mod asm;

#[cfg(feature = "backend")]
mod encode;
#[cfg(feature = "backend")]
mod inst;
#[cfg(feature = "backend")]
mod isa;
#[cfg(feature = "backend")]
mod lower;
#[cfg(feature = "backend")]
mod registers;

#[cfg(feature = "backend")]
pub(crate) use isa::TARGET;
