//! ARM32: ARMv7-A with NEON, under AAPCS-VFP.

#[cfg(feature = "backend")]
pub(crate) mod backend;
pub mod encoder;
