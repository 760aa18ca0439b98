#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod toolchain;
mod tools;

pub use toolchain::Toolchain;
pub use tools::target_names;
