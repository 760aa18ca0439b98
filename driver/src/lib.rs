#![doc = include_str!("../README.md")]

#[cfg(feature = "cli")]
pub mod cli;
mod compiler;
mod error;
#[cfg(feature = "wasm")]
mod host;
mod jit;
mod link;
mod object;
mod pipeline;
mod target;
mod text;
mod toolchain;
#[cfg(feature = "cli")]
mod view;
#[cfg(feature = "wasm")]
pub mod wasm;

pub use compiler::{Compiler, Observer, Product, Stage};
pub use error::{Error, Result};
#[cfg(feature = "wasm")]
pub use host::{Host, HostImage, Trap};
pub use jit::{Jit, JitOptions, Loaded, Unit};
pub use link::{Compiled, CompiledFunction, Image, Resolver, TRAP_TABLE};
pub use pipeline::{PassInfo, Phase, Pipeline, Registry};
pub use target::Target;
pub use toolchain::Toolchain;
pub use {farrier_ir as ir, farrier_machine as machine, farrier_passes as passes, rayon};

pub use self::object::Object;

/// Runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../docs/tutorial.md")]
#[doc = include_str!("../../docs/jit.md")]
#[doc = include_str!("../../docs/pipelines.md")]
struct Manual;
