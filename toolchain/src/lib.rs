#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod disassemble;
mod link;
mod process;
mod toolchain;
mod tools;

pub use process::find_program;
pub use toolchain::Toolchain;
pub use tools::target_names;
