//! Machine instructions. Each comment lists the operands in order.

use farrier_machine::ir::{Access, MemoryOrder, Symbol, TrapCode};
use farrier_machine::{Addressing, Destination, Memory};

use crate::encoder::{Imm12, Lanes, Op, Rounding, VectorOp, VectorOperand};

#[derive(Clone, Copy, Debug)]
pub(super) enum Inst {
    /// Nothing.
    Nullary(Op),
    /// Result, input.
    Unary(Op),
    /// Result, input. A conversion that rounds toward zero.
    Truncating(Op),
    /// Result, two inputs.
    Binary(Op),
    /// Result, three inputs.
    Fused(Op),
    /// Result, input.
    Immediate(Op, Imm12),
    /// Result, input.
    Shift(Op, u8),
    /// Result, address.
    Load(Op, Memory),
    /// Input, address.
    Store(Op, Memory),
    /// Result, address.
    Address(Memory),
    /// Result.
    SymbolAddress(Symbol, Addressing),
    /// Two inputs to compare.
    Branch(Op, Destination),
    /// Index, length.
    Switch,
    /// Result, two inputs to compare, and the choices that are not immediates: first the one for
    /// when the branch is taken.
    Select(Op, [Option<Imm12>; 2]),
    /// Dividend, divisor. Traps on a zero divisor, and on overflow of a signed quotient of `bits`.
    CheckDivision {
        zero: Option<TrapCode>,
        overflow: Option<TrapCode>,
        bits: u8,
    },
    /// Early result, two inputs. A minimum or maximum that gives NaN if either input is.
    MinMax(Op, Precision),
    /// Early result, input, the least float that has no fraction bits.
    Round(Rounding, Precision),
    /// Result, input, address.
    Atomic(Op, Atomicity),
    /// Early result, new bits, address, mask. Combines within the mask; with no operation, replaces.
    MaskedUpdate(Option<Op>, Atomicity),
    /// Early result, expected, new, address, and a mask if it says so.
    CompareExchange {
        is_double: bool,
        is_masked: bool,
        atomicity: Atomicity,
    },
    /// Result, size.
    StackAlloc,
    /// Result.
    StackSave,
    /// Mark.
    StackRestore,
    Vector(VectorInst),
    /// Result, address.
    VectorLoad(Lanes, Memory),
    /// Input, address.
    VectorStore(Lanes, Memory),
}

/// What encoding needs of an atomic access.
#[derive(Clone, Copy, Debug)]
pub(super) struct Atomicity {
    pub(super) order: MemoryOrder,
    pub(super) trap: Option<TrapCode>,
}

impl From<Access> for Atomicity {
    fn from(Access { order, trap, .. }: Access) -> Self {
        Self { order, trap }
    }
}

/// Result, first input, and the source's register if it has one. Further operands only tie the
/// result, or hold the mask in `v0`.
#[derive(Clone, Copy, Debug)]
pub(super) struct VectorInst {
    pub(super) op: VectorOp,
    /// None if any lanes that fill 128 bits will do.
    pub(super) lanes: Option<Lanes>,
    pub(super) source: VectorOperand<()>,
    pub(super) is_masked: bool,
    pub(super) rounding: Option<Rounding>,
}

/// Which of the two float types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Precision {
    Single,
    Double,
}

impl Precision {
    #[inline]
    pub(super) fn pick(self, single: Op, double: Op) -> Op {
        if self == Self::Single { single } else { double }
    }
}
