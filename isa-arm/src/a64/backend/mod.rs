//! The AArch64 back end, and the facts about it that shared code asks for.

mod abi;
mod encode;
mod inst;
mod lower;
mod platform;

use farrier_machine::ir::{
    self, Access, AccessKind, AddressMode, Convention, Function, Opcode, Type, Value,
};
use farrier_machine::regalloc::{Reg, RegisterFile};
use farrier_machine::{
    ArgClass, ArgContext, CRules, CallingConvention, FLOAT, Features, INT, Isa, Platform, System,
    Target, backend, homogeneous_floats,
};

use abi::{FP, LINK, SP, ZERO};
use encode::{LabelUse, PeepholeState};
use inst::Inst;
use lower::transfer;

pub(crate) const TARGET: Target = Target {
    name: "aarch64",
    features: &[],
    host_features: Features::default,
    systems: &[System::Linux, System::Bare, System::Apple],
    backend: |system, _| {
        let variant = abi::Variant::of(system);
        backend(Aarch64 {
            system,
            registers: [false, true].map(|reserved| variant.register_file(reserved)),
            c: variant.convention(Convention::C),
            fast: variant.convention(Convention::Fast),
            c_rules: variant.c_rules,
        })
    },
};

struct Aarch64 {
    system: System,
    registers: [RegisterFile; 2],
    c: CallingConvention,
    fast: CallingConvention,
    c_rules: CRules,
}

impl Isa for Aarch64 {
    type Inst = Inst;
    type LabelUse = LabelUse;
    type State = PeepholeState;

    const WIDENING: Opcode = Opcode::Uext;
    const ZERO: Option<Reg> = Some(ZERO);
    const STACK_POINTER: Reg = SP;
    const FRAME_POINTER: Reg = FP;
    const LINK: Option<Reg> = Some(LINK);
    const CANARY_TAKES_LINK: bool = true;
    const STACK_ALIGN: u32 = 16;
    const HAS_MEMORY_OPERANDS: bool = true;

    #[inline]
    fn pointer(&self) -> Type {
        Type::I64
    }

    #[inline]
    fn system(&self) -> System {
        self.system
    }

    #[inline]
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
        self.c_rules
    }

    fn classify(&self, aggregate: &ir::Aggregate, _: ArgContext) -> ArgClass {
        match homogeneous_floats(aggregate) {
            Some(fields) => ArgClass::Registers(fields),
            None if aggregate.kind == ir::AggregateKind::Opaque => ArgClass::Memory,
            None if aggregate.bytes <= 16 => ArgClass::Integers,
            None => ArgClass::Reference,
        }
    }

    fn platform(&self) -> Platform {
        platform::PLATFORM
    }

    #[inline]
    fn alignment(&self) -> (u32, u32) {
        (4, 1)
    }

    fn register_name(&self, reg: Reg) -> String {
        match reg {
            ZERO => "xzr".to_owned(),
            SP => "sp".to_owned(),
            _ if reg.class() == INT => format!("x{}", reg.number()),
            _ if reg.class() == FLOAT => format!("d{}", reg.number()),
            _ => format!("q{}", reg.number()),
        }
    }

    #[inline]
    fn dwarf_number(&self, reg: Reg) -> u16 {
        u16::from(reg.number() % 32) + if reg.class() == INT { 0 } else { 64 }
    }

    fn debug_number(&self, reg: Reg) -> Option<u16> {
        Some(self.dwarf_number(reg))
    }

    #[inline]
    fn is_native(&self, function: &Function, inst: &ir::Inst) -> bool {
        lower::is_native(function, inst)
    }

    #[inline]
    fn has_cheap_select(&self, ty: Type) -> bool {
        ty != Type::V128
    }

    #[inline]
    fn has_address_mode(&self, mode: AddressMode, ty: Type, access: Access) -> bool {
        let op = || transfer(ty, access.bytes, false);
        match mode.index {
            _ if access.effective_order() != ir::MemoryOrder::Relaxed => {
                mode.index.is_none() && mode.offset == 0
            }
            Some(index) => mode.offset == 0 && (index.shift == 0 || index.shift == op().scale()),
            None => op().offset(mode.offset).is_some(),
        }
    }

    fn can_fold_load(&self, function: &Function, user: Value, load: Value) -> bool {
        matches!(function[user].op, Opcode::Splat | Opcode::Insert)
            && function[load].access().kind != AccessKind::Atomic
    }
}
