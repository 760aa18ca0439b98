//! LLVM's bitcode and text to farrier's IR, without LLVM.
//!
//! A [`Module`] reads the declarations and the data at once. As a
//! [`ModuleSource`](farrier_ir::ModuleSource) it then gives each body on demand, on any thread.
//!
//! ```
//! use farrier_ir::ModuleSource;
//!
//! let module = farrier_llvm::Module::from_text(
//!     r#"target triple = "aarch64-unknown-linux-gnu"
//!        define i32 @twice(i32 %x) {
//!          %sum = add i32 %x, %x
//!          ret i32 %sum
//!        }"#,
//!     "",
//! )?;
//! assert_eq!((module.triple(), module.function_count()), ("aarch64-unknown-linux-gnu", 1));
//! # Ok::<(), farrier_llvm::Error>(())
//! ```

#![forbid(unsafe_code)]

mod abi;
mod bitcode;
mod body;
mod data;
mod definitions;
mod error;
mod form;
mod intrinsic;
mod layout;
mod library;
pub mod limits;
mod model;
mod module;
mod requests;
mod symbols;
mod target;
mod text;

pub use bitcode::VERSIONS;
pub use error::{Error, Position};
pub use module::Module;
