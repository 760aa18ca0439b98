//! Machine instructions. Most are one [`Template`], whose registers are their operands in order.
//! An input that must share the destination's register is one more operand, after those.

use farrier_machine::ir::{MemoryOrder, Opcode, Symbol};
use farrier_machine::{Addressing, Destination, Memory};

use crate::a64::encoder::{Size, Template, Transfer, Width};
use crate::condition::Cond;

/// One or two instructions that set the flags.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flags(pub(super) Template, pub(super) Option<Template>);

/// What a branch can look at without the flags.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TestedBits {
    Whole(Width),
    Bit(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Inst {
    /// It leaves the flags alone.
    Plain(Template),
    /// An instruction that reads the flags, after those that set them.
    Flagged(Flags, Template),
    BranchIf(Flags, Cond, Destination),
    /// A branch on part of one register.
    BranchOn {
        part: TestedBits,
        if_zero: bool,
        destination: Destination,
    },
    /// Operand: the index.
    Switch {
        len: u32,
    },
    /// Operands: the data, then the address.
    Transfer(Transfer, Memory),
    /// An access with no address mode but a base. Operands: the data, the input that it shares a
    /// register with if `is_tied`, then the address.
    AtBase {
        op: Template,
        is_tied: bool,
        memory: Memory,
    },
    /// An atomic update. Operands: the old value, a temporary, the operand, then the address.
    Update(Opcode, Size, MemoryOrder, Memory),
    /// Operands: the old value, the expected one, the new one, then the address.
    CompareExchange(Size, MemoryOrder, Memory),
    /// Operands: the result, then the address.
    Address(Memory),
    SymbolAddress(Symbol, Addressing),
    /// Operands: the address, the size.
    StackAlloc,
}

const _: () = assert!(size_of::<Inst>() <= 24);
