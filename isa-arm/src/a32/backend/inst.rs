//! Machine instructions. Each says in which order its registers come: results first.

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg;
use farrier_machine::{Addressing, Destination, FLOAT, Memory, VECTOR};

use crate::a32::encoder::{
    Alu, Binary, Exclusive, FloatBinary, FloatUnary, Fpr, Gpr, Lane, Shift, Shifter, Transfer,
    Unary, VectorBinary, VectorUnary, Width,
};
use crate::condition::Cond;

#[inline]
pub(super) fn gpr(reg: Reg) -> Gpr {
    Gpr::new(reg.number())
}

#[inline]
pub(super) fn fpr(reg: Reg) -> Fpr {
    let width = match reg.class() {
        FLOAT => Width::D,
        VECTOR => Width::Q,
        _ => Width::S,
    };
    Fpr::new(width, reg.number())
}

/// A [`Shifter`] without its registers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Operand2Form {
    Constant(Shifter),
    /// One register.
    Shifted(Shift, u8),
    /// A register, and its count.
    ShiftedBy(Shift),
}

/// A data-processing instruction without its result. Its registers are the first operand, unless
/// it is a move, and those of the second.
#[derive(Clone, Copy, Debug)]
pub(super) struct AluTemplate {
    pub(super) op: Alu,
    pub(super) second: Operand2Form,
}

/// What sets the flags.
#[derive(Clone, Copy, Debug)]
pub(super) enum Flags {
    One(AluTemplate),
    /// The second runs only if the first found its operands equal.
    IfEqual(AluTemplate, AluTemplate),
    /// The second takes the carry of the first.
    Chained(AluTemplate, AluTemplate),
    /// Two float registers.
    Float,
    /// One float register.
    FloatWithZero,
}

/// What an exclusive loop stores. A pair has two registers wherever others have one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Update {
    /// Nothing: there is no loop. Old.
    Load,
    /// Old, new.
    Swap,
    /// Old, expected, new.
    CompareExchange,
    /// The operations for the lower and upper word. Old, room for the new, operand.
    Compute(Alu, Alu),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Inst {
    Alu(AluTemplate),
    /// Two results, and an instruction for each. The second takes the carry of the first.
    Chain(AluTemplate, AluTemplate),
    Unary(Unary),
    Binary(Binary),
    /// Result, two factors, sum.
    MultiplyAdd {
        subtracts: bool,
    },
    /// Low, high, two factors.
    MultiplyLong {
        is_signed: bool,
    },
    /// Low, high, two factors, and the halves of the sum that the results are tied to.
    MultiplyAddLong {
        is_signed: bool,
    },
    Field {
        is_signed: bool,
        start: u8,
        bits: u8,
    },

    /// Result, flags, and the instructions for when the condition holds and when not.
    Select(Flags, Cond, AluTemplate, AluTemplate),
    /// Result, flags, and two float or vector registers.
    SelectFloat(Flags, Cond),
    Branch(Flags, Cond, Destination),
    /// Scratch, and the comparison of the index with the table's length.
    Switch(AluTemplate),

    /// Data, address.
    Transfer(Transfer, Memory),
    /// Data, address. A vector may be accessed in part.
    TransferFloat {
        loads: bool,
        is_aligned: bool,
        bytes: u8,
        memory: Memory,
    },
    /// Result, address.
    Address(Memory),
    SymbolAddress(Symbol, Addressing),
    /// The registers of the update, and then a plain address.
    Atomic(Update, Exclusive, Memory),
    Fence,
    Prefetch,
    /// Result, size.
    StackAlloc,
    StackSave,
    StackRestore,

    /// On Q registers, it is done for each part of this width.
    FloatBinary(FloatBinary, Width),
    /// On Q registers, it is done for each part of this width.
    FloatUnary(FloatUnary, Width),
    /// Core registers, one for every 32 bits, and then the float register.
    ToCore,
    /// The float register, and then the core ones.
    FromCore,

    VectorBinary(VectorBinary, Lane),
    VectorUnary(VectorUnary, Lane),
    /// Result, mask, yes, no.
    Bitselect,
    ShiftLeft(Lane, u8),
    ShiftRight {
        is_signed: bool,
        lane: Lane,
        count: u8,
    },
    /// Of one half of a Q register.
    Widen {
        is_signed: bool,
        lane: Lane,
        half: u8,
    },
    /// Of the same half of two Q registers.
    MultiplyHalves {
        is_signed: bool,
        lane: Lane,
        half: u8,
    },
    /// Each of two Q registers makes one half of the result. The second is read late.
    Narrow(VectorUnary, Lane),
    /// As `Narrow`, by adding adjacent 32-bit lanes.
    AddPairs,
    /// Result, table, numbers. The table is read late.
    LookUp,
    /// Result, and a scalar in any class.
    Splat(Lane),
    /// A scalar in any class, and the vector.
    GetLane {
        is_signed: bool,
        lane: Lane,
        index: u8,
    },
    /// Result, the vector that it is tied to, and a scalar in any class.
    SetLane(Lane, u8),
    DuplicateLane(Lane, u8),
    ExtractBytes(u8),
    /// Two results, and the two vectors that they are tied to.
    Permute(VectorUnary, Lane),
}
