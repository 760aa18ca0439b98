#![doc = include_str!("../README.md")]
//!
//! The top level holds what the two instruction sets share: conditions, and the immediates and
//! shuffles of the float and vector units.
#![forbid(unsafe_code)]

pub mod a32;
pub mod a64;
mod condition;
mod immediate;
#[cfg(feature = "backend")]
mod shuffle;

pub use condition::Cond;
pub use immediate::{FloatImmediate, VectorImmediate};

/// The CPUs that this crate generates code for.
#[cfg(feature = "backend")]
pub const TARGETS: &[farrier_machine::Target] = &[a64::backend::TARGET, a32::backend::TARGET];
