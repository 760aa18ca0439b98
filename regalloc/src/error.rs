//! Why a function could not be allocated.

use crate::function::{Block, Edge, Inst};
use crate::operand::VReg;

/// An error in the allocator's input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error("instruction {inst}: no choice of registers meets all its constraints")]
    Impossible { inst: Inst },
    #[error("instruction {inst}: {value:?} is used where its definition does not dominate")]
    Undefined { inst: Inst, value: VReg },
    #[error("instruction {inst}, operand {position}: {reason}")]
    Operand { inst: Inst, position: usize, reason: &'static str },
    #[error("block {block}: {reason}")]
    Block { block: Block, reason: &'static str },
    #[error("edge {edge}: {reason}")]
    Edge { edge: Edge, reason: &'static str },
    #[error("{value:?}: {reason}")]
    Value { value: VReg, reason: &'static str },
    #[error("the function {reason}")]
    Function { reason: &'static str },
}

impl Error {
    pub(crate) fn unreached(block: Block) -> Self {
        Self::Block { block, reason: "no earlier block leads to it" }
    }
}
