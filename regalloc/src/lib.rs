//! Fast register allocation, by second-chance bin packing or in one pass, with a symbolic checker.
//!
//! Describe the machine in a [`RegisterFile`] and the code in a [`Function`]. An [`Allocator`]
//! fills an [`Allocation`]: one [`Location`] per operand, and the [`Edit`]s to run before
//! instructions and along edges. No scratch register is assumed.

#![forbid(unsafe_code)]

mod allocation;
mod allocator;
mod check;
mod clobbers;
mod cycles;
mod dominators;
mod error;
mod facts;
mod forest;
mod function;
mod listing;
mod moves;
mod one_pass;
mod operand;
mod pool;
mod reg_set;
mod reg_tables;
#[cfg(feature = "regalloc2")]
pub mod regalloc2;
mod registers;
mod search;
mod second_chance;
mod summary;
mod table;
mod validate;
mod whereabouts;

pub use allocation::{Allocation, Edit, Location};
pub use allocator::{Algorithm, Allocator, Options};
pub use check::{CheckError, Site, check};
pub use error::Error;
pub use facts::{Facts, Point, Transfer, facts_that_hold};
pub use function::{Block, Edge, Function, Inst};
pub use operand::{Constraint, Operand, VReg};
pub use pool::{Pool, Pooled};
pub use registers::{Class, ClassInfo, Reg, RegisterFile, Subset, Units};
pub use validate::validate;
pub use whereabouts::ValueRange;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
