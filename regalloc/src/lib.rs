//! A fast second-chance bin-packing register allocator with a symbolic checker.
//!
//! Describe the machine in a [`RegisterFile`] and the code in a [`Function`]. An [`Allocator`]
//! fills an [`Allocation`]: one [`Location`] per operand, and the [`Edit`]s to run before
//! instructions and along edges. No scratch register is assumed.

mod allocation;
mod allocator;
mod analysis;
mod bins;
mod check;
mod draft;
mod error;
mod function;
mod listing;
mod operand;
#[cfg(feature = "regalloc2")]
pub mod regalloc2;
mod registers;
mod resolve;
mod scan;
mod validate;

pub use allocation::{Allocation, Edit, Location};
pub use allocator::{Allocator, Options};
pub use check::{CheckError, Site, check};
pub use error::Error;
pub use function::{Block, Edge, Function, Inst};
pub use operand::{Constraint, Operand, VReg};
pub use registers::{Class, ClassInfo, Reg, RegisterFile, Subset, Units};
pub use validate::validate;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
