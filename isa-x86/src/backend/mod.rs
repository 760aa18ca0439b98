//! The back end for both widths: what it can do, and the pieces that do it.

mod abi;
mod encode;
mod inst;
mod lower;
mod platform;

use farrier_machine::ir::{
    self, Access, AccessKind, AddressMode, Aggregate, Convention, Function, Opcode, Type, Value,
};
use farrier_machine::regalloc::{Reg, RegisterFile, Subset};
use farrier_machine::{
    ArgClass, ArgContext, CRules, CallingConvention, Features, INT, Isa, Platform, System, Target,
    backend,
};

use self::abi::Abi;
use crate::encoder::{RBP, RSP, Size};

/// x86-64, from x86-64-v2 up, and x86-32, from SSE4.1 up.
pub const TARGETS: &[Target] = &[
    Target {
        name: "x86_64",
        features: FEATURES,
        host_features,
        systems: &[System::Linux, System::Bare, System::Windows, System::Apple],
        backend: |system, features| backend(X86::new(system, Size::Qword, features)),
    },
    Target {
        name: "i686",
        features: FEATURES,
        host_features,
        systems: &[System::Linux, System::Bare],
        backend: |system, features| backend(X86::new(system, Size::Dword, features)),
    },
];

macro_rules! features {
    ($($field:ident $name:tt,)*) => {
        const FEATURES: &[&str] = &[$($name),*];

        /// What the CPU has beyond SSE4.1.
        #[derive(Clone, Copy, Debug)]
        struct Has {
            $($field: bool,)*
        }

        impl Has {
            fn listed(features: Features) -> Self {
                let [$($field),*] = std::array::from_fn(|at| features.has(at as u32));
                Self { $($field),* }
            }
        }

        fn host_features() -> Features {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            let found = [$(std::arch::is_x86_feature_detected!($name)),*];
            #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
            let found = [false; 0];
            Features::from_iter(found)
        }
    };
}

features! {
    sse42 "sse4.2",
    popcnt "popcnt",
    avx "avx",
    avx2 "avx2",
    bmi1 "bmi1",
    bmi2 "bmi2",
    lzcnt "lzcnt",
    fma "fma",
}

struct X86 {
    system: System,
    abi: Abi,
    /// The size of a general register.
    word: Size,
    has: Has,
    /// With the frame pointer allocatable, and without.
    registers: [RegisterFile; 2],
    /// The registers that have a byte form, in 32-bit mode.
    byte_registers: Subset,
    c: CallingConvention,
    fast: CallingConvention,
}

impl X86 {
    fn new(system: System, word: Size, features: Features) -> Self {
        let mut has = Has::listed(features);
        has.avx |= has.avx2;
        has.fma &= has.avx;
        has.sse42 |= has.avx || word == Size::Qword;
        has.popcnt |= has.sse42;
        let abi = Abi::of(system, word);
        let (c, fast) = (abi.convention(Convention::C), abi.convention(Convention::Fast));
        let mut registers = [false, true].map(|reserved| abi.register_file(reserved));
        let [byte_registers, _] = registers.each_mut().map(|file| file.add_subset(0b1111));
        Self { system, abi, word, has, registers, byte_registers, c, fast }
    }

    #[inline]
    fn is_64(&self) -> bool {
        self.word == Size::Qword
    }

    /// Whether an integer of this type fits a register.
    #[inline]
    fn fits(&self, ty: Type) -> bool {
        ty.bytes() <= self.word.bytes()
    }

    /// Whether an integer of this type fits two registers.
    #[inline]
    fn fits_pair(&self, ty: Type) -> bool {
        ty.bytes() <= 2 * self.word.bytes()
    }
}

impl Isa for X86 {
    type Inst = inst::Inst;
    type LabelUse = encode::LabelUse;
    type State = Option<encode::ZeroFlag>;

    const WIDENING: Opcode = Opcode::Uext;
    const ZERO: Option<Reg> = None;
    const STACK_POINTER: Reg = abi::general(RSP);
    const FRAME_POINTER: Reg = abi::general(RBP);
    const LINK: Option<Reg> = None;
    const STACK_ALIGN: u32 = 16;
    const HAS_MEMORY_OPERANDS: bool = true;
    const INDEXES_FRAME: bool = true;

    #[inline]
    fn pointer(&self) -> Type {
        if self.is_64() { Type::I64 } else { Type::I32 }
    }

    #[inline]
    fn system(&self) -> System {
        self.system
    }

    fn has_vectors(&self) -> bool {
        true
    }

    #[inline]
    fn registers(&self, reserves_frame_pointer: bool) -> &RegisterFile {
        &self.registers[usize::from(reserves_frame_pointer)]
    }

    #[inline]
    fn convention(&self, convention: Convention) -> &CallingConvention {
        match convention {
            Convention::C => &self.c,
            Convention::Fast => &self.fast,
        }
    }

    fn c_rules(&self) -> CRules {
        self.abi.c_rules()
    }

    fn classify(&self, aggregate: &Aggregate, _: ArgContext) -> ArgClass {
        self.abi.classify(aggregate)
    }

    fn platform(&self) -> Platform {
        platform::platform(self.word)
    }

    fn alignment(&self) -> (u32, u32) {
        (16, 16)
    }

    fn register_name(&self, reg: Reg) -> String {
        const NAMES: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
        match (reg.class(), NAMES.get(usize::from(reg.number()))) {
            (INT, Some(name)) => format!("{}{name}", if self.is_64() { 'r' } else { 'e' }),
            (INT, None) => format!("r{}", reg.number()),
            _ => format!("xmm{}", reg.number()),
        }
    }

    fn dwarf_number(&self, reg: Reg) -> u16 {
        let number = reg.number();
        if reg.class() != INT {
            return u16::from(number) + if self.is_64() { 17 } else { 21 };
        }
        let reordered = [0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(number)).filter(|_| self.is_64());
        reordered.copied().unwrap_or(number.into())
    }

    fn debug_number(&self, reg: Reg) -> Option<u16> {
        Some(self.dwarf_number(reg))
    }

    #[inline]
    fn is_native(&self, function: &Function, inst: &ir::Inst) -> bool {
        lower::is_native(self, function, inst)
    }

    fn has_cheap_select(&self, ty: Type) -> bool {
        ty.is_int() && self.fits(ty)
    }

    #[inline]
    fn has_address_mode(&self, mode: AddressMode, _: Type, access: Access) -> bool {
        // `cmpxchg8b` leaves too few registers for an index.
        let is_short_of_registers = access.kind == AccessKind::Atomic && !self.is_64();
        mode.index.is_none_or(|index| index.shift <= 3 && !is_short_of_registers)
    }

    #[inline]
    fn can_fold_load(&self, function: &Function, user: Value, load: Value) -> bool {
        lower::can_fold_load(self, function, user, load)
    }
}
