//! What farrier's cross-crate tests and fuzzers share. `tests/README.md` says how to run them.

mod case;
pub mod generate;
mod reduce;
mod skip;

pub use case::{Call, Case, Outcome};
pub use reduce::reduce;
pub use skip::{skip, skip_for_tool};
