//! AArch64: ARMv8.0 with NEON, under AAPCS64.

pub mod asm;
#[cfg(feature = "backend")]
pub(crate) mod backend;
