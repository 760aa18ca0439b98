#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod assembler;
mod error;
mod labels;

pub use assembler::{Assembler, INVALID, Instruction, require};
pub use error::Error;
pub use labels::{Label, Labels};
