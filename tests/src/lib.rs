//! What farrier's cross-crate tests and fuzzers share. `tests/README.md` says how to run them.

mod case;
pub mod generate;

pub use case::{Call, Case, Outcome};
