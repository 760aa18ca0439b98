//! A symbolic checker, which relies on nothing that guides the allocator.
//!
//! [`constraints`] checks each instruction and edit on its own. [`trace`] then proves that every
//! use finds its value on every path.

mod barriers;
mod constraints;
mod history;
#[cfg(test)]
mod tests;
mod trace;

use std::fmt;

use crate::allocation::{Allocation, Location};
use crate::dominators::Dominators;
use crate::error::Error;
use crate::function::{Edge, Function, Inst};
use crate::operand::VReg;
use crate::registers::RegisterFile;
use crate::validate::validated_dominators;
use history::History;
use trace::Tracer;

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
    #[error("{site}: it writes another value's slot, in a function that returns twice")]
    SharedSlot { site: Site },
}

/// Proves that `allocation` keeps the meaning of `function` and meets its constraints.
///
/// Memory is linear in the size of the code. So is time, nearly, however long the lifetimes are.
///
/// # Errors
/// The first error found, in the input or in the allocation.
pub fn check(
    function: &Function,
    registers: &RegisterFile,
    allocation: &Allocation,
) -> Result<(), CheckError> {
    let dominators = &validated_dominators(function, registers)?;
    Subject { function, registers, dominators, allocation }.check().map(drop)
}

impl crate::allocator::Allocator {
    /// Like [`Self::allocate`], but it validates the input first, and [`check`]s the result.
    ///
    /// # Errors
    /// The first error found, in the input or in the allocation.
    pub fn allocate_checked(
        &mut self,
        function: &Function,
        registers: &RegisterFile,
        options: &crate::allocator::Options,
        out: &mut Allocation,
    ) -> Result<(), CheckError> {
        let dominators = &validated_dominators(function, registers)?;
        self.allocate(function, registers, options, out)?;
        Subject { function, registers, dominators, allocation: out }.check().map(drop)
    }
}

/// What is being checked.
#[derive(Clone, Copy)]
struct Subject<'a> {
    function: &'a Function,
    registers: &'a RegisterFile,
    dominators: &'a Dominators,
    allocation: &'a Allocation,
}

impl Subject<'_> {
    /// Returns the number of steps that the proof took.
    fn check(self) -> Result<usize, CheckError> {
        self.check_locally()?;
        let history = History::new(self);
        let mut tracer = Tracer::new(self, &history);
        tracer.prove_reads()?;
        tracer.prove_private_slots()?;
        Ok(tracer.steps)
    }
}
