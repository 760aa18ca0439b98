//! Where arguments and results go. Callers and callees both ask here, so they cannot disagree.

use farrier_ir::{Convention, Param, Signature, Type};
use farrier_regalloc::{Reg, Units};

use crate::value_regs::{MAX_PARTS, PartsTable};
use crate::{INT, Isa};

/// How an integer that takes several registers is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideRule {
    /// In the registers that are left, and the rest on the stack.
    Split,
    /// All in registers or all on the stack. Later arguments may take the registers that it left.
    Whole,
    /// All in registers, starting at an even one, or else on the stack with all later integers.
    EvenPair,
}

/// The registers of a list of arguments or results, in the order in which they are taken.
#[derive(Clone, Debug, Default)]
pub struct PassingRegisters {
    /// For integers.
    pub integers: Vec<Reg>,
    /// For the other classes. A value takes the first of its class that overlaps none taken, which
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
    /// The registers that a callee must keep, in the order of saving.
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

/// What a return does, as both sides of a call see it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Returning {
    /// The convention.
    pub convention: Convention,
    /// The type of the first result.
    pub result: Type,
    /// The bytes of arguments that the callee takes off the stack.
    pub pops: u32,
}

/// Where one register's worth of a value is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Reg(Reg),
    /// An offset among the stack arguments, or in the memory for results.
    Memory(u32),
}

/// How one argument or result is passed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Passing {
    /// The type that its bits travel as.
    pub(crate) ty: Type,
    /// One for each register that this type takes.
    pub(crate) places: [Place; MAX_PARTS],
}

/// The places of all arguments and results of one signature.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub(crate) params: Vec<Passing>,
    pub(crate) results: Vec<Passing>,
    /// The hidden argument, and the size of the memory that it points to.
    pub(crate) result_area: Option<(Passing, u32)>,
    /// A multiple of the stack's alignment.
    pub(crate) stack_bytes: u32,
}

impl Layout {
    pub(crate) fn compute<I: Isa>(&mut self, isa: &I, parts: &PartsTable, signature: &Signature) {
        let rules = isa.convention(signature.convention);
        let assign = |registers, list: &[Param], out: &mut Vec<Passing>| {
            let (next_integer, taken, bytes) = (0, Units::default(), 0);
            let mut assigner =
                Assigner { isa, parts, rules, registers, next_integer, taken, bytes };
            out.clear();
            out.extend(list.iter().map(|param| assigner.assign(param.ty)));
            assigner
        };
        let result_bytes = assign(&rules.results, &signature.results, &mut self.results).bytes;
        let mut arguments = assign(&rules.arguments, &signature.params, &mut self.params);
        self.result_area =
            (result_bytes > 0).then(|| (arguments.assign(isa.pointer()), result_bytes));
        self.stack_bytes = arguments.bytes.next_multiple_of(I::STACK_ALIGN);
    }

    pub(crate) fn returning(&self, signature: &Signature) -> Returning {
        Returning {
            convention: signature.convention,
            result: signature.results.first().map_or(Type::Void, |result| result.ty),
            pops: if signature.convention == Convention::Fast { self.stack_bytes } else { 0 },
        }
    }
}

/// Hands out registers and memory to one list of values.
struct Assigner<'a, I> {
    isa: &'a I,
    parts: &'a PartsTable,
    rules: &'a CallingConvention,
    registers: &'a PassingRegisters,
    next_integer: usize,
    taken: Units,
    bytes: u32,
}

impl<I: Isa> Assigner<'_, I> {
    #[inline]
    fn assign(&mut self, ty: Type) -> Passing {
        if self.isa.class(self.parts.get(ty).ty) == INT {
            return self.assign_integer(ty);
        }
        if let Some(reg) = self.take_other(ty) {
            return Passing { ty, places: [Place::Reg(reg); MAX_PARTS] };
        }
        let integers_left = self.next_integer < self.registers.integers.len();
        match Type::int_of_bytes(ty.bytes()) {
            Some(bits) if integers_left && self.rules.floats_overflow_to_integers => {
                self.assign_integer(bits)
            }
            _ => self.place(ty, &[]),
        }
    }

    fn take_other(&mut self, ty: Type) -> Option<Reg> {
        let file = self.isa.registers(false);
        let of_class = self.registers.others.iter().filter(|reg| reg.class() == self.isa.class(ty));
        for &reg in of_class.clone() {
            if !file.units(reg).overlaps(self.taken) {
                self.taken = self.taken | file.units(reg);
                return Some(reg);
            }
        }
        // Once one value has gone to memory, no later one fills a gap.
        self.taken = of_class.fold(self.taken, |taken, &reg| taken | file.units(reg));
        None
    }

    #[inline]
    fn assign_integer(&mut self, ty: Type) -> Passing {
        let count = usize::from(self.parts.get(ty).count);
        let all = &self.registers.integers;
        if self.rules.wide == WideRule::EvenPair {
            self.next_integer = self.next_integer.next_multiple_of(count.min(2)).min(all.len());
        }
        let left = &all[self.next_integer..];
        let (used, skipped) = match self.rules.wide {
            _ if left.len() >= count => (count, 0),
            WideRule::Split => (left.len(), 0),
            WideRule::Whole => (0, 0),
            WideRule::EvenPair => (0, left.len()),
        };
        self.next_integer += used + skipped;
        self.place(ty, &left[..used])
    }

    /// Puts a value's first parts in `registers`, and the rest in memory.
    #[inline]
    fn place(&mut self, ty: Type, registers: &[Reg]) -> Passing {
        let (parts, word) = (self.parts.get(ty), self.isa.pointer().bytes());
        if registers.is_empty() {
            let most = if ty == Type::V128 { I::STACK_ALIGN } else { self.rules.max_stack_align };
            self.bytes = self.bytes.next_multiple_of(ty.bytes().min(most));
        }
        let mut places = [Place::Memory(0); MAX_PARTS];
        for (part, place) in places.iter_mut().enumerate().take(parts.count.into()) {
            *place = registers.get(part).map(|&reg| Place::Reg(reg)).unwrap_or_else(|| {
                let offset = self.bytes;
                self.bytes += parts.ty.bytes().max(word);
                Place::Memory(offset)
            });
        }
        Passing { ty, places }
    }
}
