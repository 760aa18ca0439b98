//! Calling conventions, as rules that an ISA states and shared code follows.

mod assign;
mod c_rules;
mod layout;
mod va_arg;

pub(crate) use assign::home_bytes;
pub use c_rules::{ArgClass, ArgContext, Bank, CRules, VaList, homogeneous_floats};
use farrier_ir::{Convention, Type};
use farrier_regalloc::{Reg, Units};
pub(crate) use layout::{ArgLocation, Layout, Layouts, PassMode, Passing, StructLocation};
pub(crate) use va_arg::{FLOAT_SAVE_BYTES, expand_va_args};

/// What a target other than x86 is said to lack.
pub(crate) const X87_FLOATS: &str = "x87 floats";

/// How an integer that takes several registers is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WideRule {
    /// In the registers that are left, and the rest on the stack.
    Split,
    /// All in registers or all on the stack. Later arguments may take the registers that it left.
    Whole,
    /// All in registers, starting at an even one, or else on the stack with all later integers.
    EvenPair,
    /// The same, starting at any register.
    AnyPair,
}

impl WideRule {
    /// Whether no value takes a register once one of its kind has gone to the stack.
    fn closes_registers(self) -> bool {
        matches!(self, Self::EvenPair | Self::AnyPair)
    }
}

/// The registers of a list of arguments or results, in the order in which they are taken.
#[derive(Clone, Debug, Default)]
pub struct PassingRegisters {
    /// For integers.
    pub integers: Vec<Reg>,
    /// For the other classes, class by class. A value takes the first of its class that overlaps none taken, which
    /// also fills the gaps that wider registers left.
    pub others: Vec<Reg>,
}

/// The rules of one calling convention on one target.
#[derive(Clone, Debug)]
pub struct CallingConvention {
    /// The registers for arguments. The rest go on the stack.
    pub arguments: PassingRegisters,
    /// The registers for results. The rest go to memory, whose address is a last, hidden argument.
    pub results: PassingRegisters,
    /// The registers that a callee must keep, in the order of saving. Shared code saves those of
    /// the class [`VECTOR`](crate::VECTOR), which come last, and the ISA's prologue the others.
    pub preserved: Vec<Reg>,
    /// The units that a call destroys.
    pub clobbers: Units,
    /// How wide integers are passed.
    pub wide: WideRule,
    /// Whether a float for which no float register is left is passed as an integer.
    pub floats_overflow_to_integers: bool,
    /// The most alignment that a scalar gets on the stack.
    pub max_stack_align: u32,
    /// Whether the upper half of a 64-bit register that passes an `i32` is undefined.
    pub leaves_upper_half: bool,
    /// Holds the address of an indirect tail call: neither an argument nor preserved.
    pub tail_target: Reg,
}

impl CallingConvention {
    /// The alignment on the stack of something whose own is `align`.
    pub(crate) fn stack_align<I: crate::isa::Isa>(&self, align: u32, has_vector: bool) -> u32 {
        align.min(if has_vector { I::STACK_ALIGN } else { self.max_stack_align })
    }
}

/// What a return does, as both sides of a call see it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ReturnInfo {
    /// The convention.
    pub convention: Convention,
    /// The type of the first result that is a float in a register, if any is.
    pub float_result: Option<Type>,
    /// The bytes of arguments that the callee takes off the stack.
    pub pops: u32,
}

impl ReturnInfo {
    /// That of a C function which pops nothing and gives no float.
    pub(crate) const PLAIN_C: Self =
        Self { convention: Convention::C, float_result: None, pops: 0 };

    /// What lies between the caller's stack pointer and the callee's canonical frame address.
    #[inline]
    pub(crate) fn popped_for_unwinders(self) -> u32 {
        match self.convention {
            Convention::C => 0,
            Convention::Fast => self.pops,
        }
    }
}
