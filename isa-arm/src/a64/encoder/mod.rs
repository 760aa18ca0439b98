//! An encoder for ARMv8.0's A64 instructions.
//!
//! Pick an instruction from its family, give it its width and immediates to get an [`Op`], and give
//! that its registers. Register 31 is the stack pointer in some fields and zero in others, and an
//! `Op`'s type says which.
//!
//! A constant, offset or distance that has no encoding gives `None`. A register, shift, bit, lane
//! or lane size that the instruction does not have gives the word [`INVALID`]. An [`Assembler`]
//! turns both into an [`Error`].
//!
//! ```
//! use farrier_isa_arm::a64::encoder::{Sp, Sum, Width, X};
//!
//! let add = Sum::Add.immediate(Width::X, 16).unwrap();
//! assert_eq!(add.encode(X::new(0), Sp), 0x9100_43e0);
//! assert!(Sum::Add.immediate(Width::X, 4097).is_none());
//! ```
//!
//! ```compile_fail
//! # use farrier_isa_arm::a64::encoder::{Sum, Width, X, Zero};
//! // In this field, 31 would be the stack pointer.
//! Sum::Add.immediate(Width::X, 16).unwrap().encode(X::new(0), Zero);
//! ```

mod branch;
mod float;
mod integer;
mod listing;
mod memory;
mod op;
mod registers;
mod table;
mod vector;

pub use branch::{branch_if, thread_pointer};
pub use farrier_asm::{Assembler, Error, INVALID, Label};
pub use float::{Precision, fccmp, fcmp, fcmp_zero, fcsel, fmadd, fmov_immediate};
pub use integer::{Extend, Shift, extr};
pub use memory::{Index, Writeback, ld1r, prefetch, stlxr, stxr};
pub use op::Op;
#[cfg(feature = "backend")]
pub(crate) use op::Template;
pub use registers::{Absent, Data, Field, OrSp, OrZero, Register, Size, Sp, V, Width, X, Zero};
pub use table::*;
pub use vector::{Half, dup, dup_lane, ext, ins, ins_lane, lane_to_scalar, movi, smov, umov};
