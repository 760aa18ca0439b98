//! Analyses and optimisation passes over farrier's IR.

mod selection;

pub use selection::{Address, Fold, Selection};
