//! A symbolic checker, which shares no analysis with the allocator.
//!
//! [`shape`] checks each instruction and edit on its own. [`trace`] then proves that every use finds
//! its value on every path.

mod history;
mod shape;
#[cfg(test)]
mod tests;
mod trace;

use std::fmt;

use crate::{Allocation, Edge, Error, Function, Inst, Location, RegisterFile, VReg};

/// A place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// An instruction, or the edits before it.
    Inst(Inst),
    /// The edits on an edge.
    Edge(Edge),
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inst(inst) => write!(f, "instruction {inst}"),
            Self::Edge(edge) => write!(f, "edge {edge}"),
        }
    }
}

/// What is wrong with an allocation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum CheckError {
    #[error("the input is invalid: {0}")]
    Input(#[from] Error),
    #[error("the allocation is of another function, or its edits are out of order")]
    Mismatch,
    #[error("instruction {inst}, operand {position}: {location} breaks its constraint")]
    Constraint { inst: Inst, position: usize, location: Location },
    #[error(
        "instruction {inst}, operand {position}: {location} overlaps another operand or a clobber"
    )]
    Overlap { inst: Inst, position: usize, location: Location },
    #[error("{site}: {location} is not allocatable, or not of the right class")]
    Register { site: Site, location: Location },
    #[error("{site}: {location} is misaligned or outside the spill area")]
    Slot { site: Site, location: Location },
    #[error("{site}: it writes a unit that is not reported as written")]
    Unreported { site: Site },
    #[error("instruction {inst}: {value:?} is not in {location} on some path, from {lost}")]
    WrongValue { inst: Inst, value: VReg, location: Location, lost: Site },
}

/// Proves that `allocation` keeps the meaning of `function` and meets its constraints.
///
/// Memory is linear in the size of the function, and time in the summed length of its lifetimes.
///
/// # Errors
/// The first fault found, in the input or in the allocation.
pub fn check(
    function: &Function,
    registers: &RegisterFile,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    crate::validate(function, registers)?;
    Subject { function, registers, allocation }.check()
}

impl crate::Allocator {
    /// Like [`Self::allocate`], but it validates the input first, and [`check`]s the result.
    ///
    /// # Errors
    /// The first fault found, in the input or in the allocation.
    pub fn allocate_checked(
        &mut self,
        function: &Function,
        registers: &RegisterFile,
        options: &crate::Options,
        out: &mut Allocation,
    ) -> Result<(), CheckError> {
        crate::validate(function, registers)?;
        self.allocate(function, registers, options, out)?;
        Subject { function, registers, allocation: out }.check()
    }
}

/// What is being checked.
#[derive(Clone, Copy)]
struct Subject<'a> {
    function: &'a Function,
    registers: &'a RegisterFile,
    allocation: &'a Allocation,
}

impl Subject<'_> {
    fn check(self) -> Result<(), CheckError> {
        self.check_shape()?;
        trace::prove(self)
    }
}
