//! Machine instructions. Each comment lists the operands, results first.
//!
//! Where x86 overwrites an operand, the result only *prefers* that operand's register, and the
//! encoder copies if it must. Instructions for which that could destroy another operand tie the two.

use farrier_machine::ir::{Symbol, TrapCode};
use farrier_machine::{Addressing, Destination, Memory};

use crate::encoder::{Alu, Bmi, Cond, RegRm, RmReg, Shift, Size, Sse, Unary, X87, X87Format};

/// An instruction's last operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum RegOrMem {
    /// One operand: a register, or perhaps a spill slot.
    Operand,
    /// The operands of an address.
    Memory(Memory),
}

/// How the flags are set.
#[derive(Clone, Copy, Debug)]
pub(super) enum Flags {
    /// x, source
    Compare(Size, RegOrMem),
    /// source
    CompareImmediate(Size, RegOrMem, i32),
    /// x, source
    Test(Size, RegOrMem),
    /// source
    TestImmediate(Size, RegOrMem, i32),
    /// x, bit number
    Bit(Size),
    /// x, source
    Sse(Sse, RegOrMem),
    /// scratch, x low, x high, y low, y high
    ComparePair,
    /// scratch, x, y: does the arithmetic, or else multiplies, for its flags alone.
    OverflowTest(Option<Alu>, Size),
}

/// Flags, and what is asked of them. Its operands follow those of the instruction that asks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Condition {
    pub(super) flags: Flags,
    pub(super) cond: Cond,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Inst {
    /// to, x, source. Tied unless the operation commutes.
    Alu(Alu, Size, RegOrMem),
    /// to, x
    AluImmediate(Alu, Size, i32),
    /// y unless it is immediate, address
    AluInto(Alu, Size, Option<i32>, Memory),
    /// low, high, x low, x high, then each half of y that is not immediate. Tied.
    AluPair {
        is_subtraction: bool,
        low: Option<i32>,
        high: Option<i32>,
    },
    /// to, x, source
    Multiply(Size, RegOrMem),
    /// to, source
    MultiplyImmediate(Size, RegOrMem, i32),
    /// rdx, rax, rax, y
    MultiplyWide(Unary, Size),
    /// rax, rdx, rax, y
    Divide(Size, Division),
    /// to, source
    RegRm(RegRm, Size, RegOrMem),
    /// to, x: `lea` of a scaled index alone.
    Scale(Size, u8, i32),
    /// to, x
    Unary(Unary, Size),
    /// to, x
    ByteSwap(Size),
    /// to, x: counts leading or trailing zeros with `bsr` or `bsf`.
    Scan {
        is_leading: bool,
        size: Size,
    },
    /// to, x, and rcx unless the count is given. Tied if the count is in rcx.
    Shift(Shift, Size, Option<u8>),
    /// to, x, fill, and rcx unless the count is given. Tied.
    Funnel {
        is_left: bool,
        size: Size,
        count: Option<u8>,
    },
    /// to, register, source
    Bmi(Bmi, Size, RegOrMem),

    /// value unless it is immediate, address
    Store(Size, Option<i32>, Memory),
    /// old, value, address. Tied.
    Exchange(RmReg, Size, Memory),
    /// rax, rax, new, address
    CompareExchange(Size, Memory),
    /// eax, edx, eax, edx, ebx, ecx, address
    CompareExchangePair(Memory),
    Fence,
    /// address
    Prefetch(Memory),

    /// to, condition
    Set(Condition),
    /// to, yes, no, condition
    Select(Size, Condition),
    /// to, yes, no, condition: in vector registers, by a short branch.
    SelectSse(Condition),
    /// condition. For floats, `E` and `Ne` also look at the parity flag.
    Branch(Condition, Destination),
    /// two scratch registers, index
    Switch(u32),

    /// to, the further source if the form has one, source. Without AVX, tied to the further source
    /// unless `commutes`.
    Sse {
        op: Sse,
        source: RegOrMem,
        immediate: u8,
        commutes: bool,
    },
    /// value, address
    StoreSse(Sse, u8, Memory),
    /// to, addend, x, y. Tied.
    Fma(Size),
    /// address: pushes if `is_load`, and else pops. The allocator's edits leave the x87 stack alone.
    X87Transfer {
        is_load: bool,
        format: X87Format,
        memory: Memory,
    },
    X87(X87),
    /// to: pops two numbers, and gives -1, 0 or 1 by how the upper compares, or 2.
    X87Compare,

    /// to
    SymbolAddress(Symbol, Addressing),
    /// to, bytes
    StackAlloc,
    /// to
    StackSave,
    /// mark
    StackRestore,
    /// the old stack pointer
    AlignStack(u32),
    /// rdi, rsi, rcx, and the same as to, from and count
    CopyBytes,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Division {
    pub(super) is_signed: bool,
    /// The remainder by -1 is 0, where the CPU could fault.
    pub(super) avoids_minus_one: bool,
    /// A trap for a zero divisor that must be told apart from the CPU's fault.
    pub(super) checked_zero: Option<TrapCode>,
    pub(super) fault: Option<TrapCode>,
}
