#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod abi;
mod bitcode;
mod body;
mod data;
mod debug;
mod definitions;
mod directives;
mod error;
mod features;
mod intrinsic;
mod layout;
mod library;
pub mod limits;
mod model;
mod module;
mod repr;
mod routines;
mod symbols;
mod target;
mod target_intrinsic;
mod text;
mod unsupported;

pub use bitcode::VERSIONS;
pub use error::{Error, Position};
pub use module::Module;
