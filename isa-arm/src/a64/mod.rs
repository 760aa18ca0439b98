//! AArch64: ARMv8.0 with NEON, under AAPCS64.

#[cfg(feature = "backend")]
pub(crate) mod backend;
pub mod encoder;
