//! Why code cannot be assembled.

use std::fmt;

use crate::labels::Label;

/// The first error in some code. An offset counts bytes from the start of the code's vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named by their roles")]
pub enum Error {
    /// An instruction has no encoding for its immediate, displacement or register.
    Operand { offset: usize },
    /// An instruction cannot span the distance to its label.
    Distance { offset: usize, distance: i64 },
    /// A label is used and never bound.
    Unbound(Label),
    /// A label is bound twice.
    Rebound(Label),
    /// A label was made by another assembler.
    Foreign(Label),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operand { offset } => write!(
                f,
                "the instruction at offset {offset} cannot encode its immediate, displacement or register"
            ),
            Self::Distance { offset, distance } => write!(
                f,
                "the instruction at offset {offset} cannot reach its label, {distance} bytes away"
            ),
            Self::Unbound(label) => write!(f, "{label} is used but never bound"),
            Self::Rebound(label) => write!(f, "{label} is bound twice"),
            Self::Foreign(label) => write!(f, "{label} belongs to another assembler"),
        }
    }
}

impl std::error::Error for Error {}
