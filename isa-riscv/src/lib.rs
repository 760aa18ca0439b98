#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

#[cfg(feature = "backend")]
mod backend;
pub mod encoder;

#[cfg(feature = "backend")]
pub use backend::TARGETS;
