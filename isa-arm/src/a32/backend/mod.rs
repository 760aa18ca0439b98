//! The ARM32 back end.
//!
//! `ip` is never allocated: any one machine instruction may use it. The link register is allocated
//! like any other that calls destroy. No float register is set aside.

mod abi;
mod encode;
mod inst;
mod lower;
mod platform;

use farrier_machine::ir::{
    Access, AddressMode, Aggregate, Convention, Function, Inst, Opcode, Type, int_types,
};
use farrier_machine::regalloc::{Class, Reg, RegisterFile, Subset};
use farrier_machine::{
    ArgClass, ArgContext, CRules, CallingConvention, FLOAT, Features, INT, Isa, Platform, System,
    Target, VECTOR, backend, homogeneous_floats,
};

use abi::{SINGLE, core};
use inst::{fpr, gpr};

/// The position of `idiv` among the features.
const DIVIDE: u32 = 0;

/// ARMv7-A with NEON and hard floats.
pub(crate) const TARGET: Target = Target {
    name: "armv7",
    features: &["idiv"],
    host_features,
    systems: &[System::Linux, System::Bare],
    backend: |system, features| backend(Arm32::new(system, features)),
};

/// Only the kernel may ask the CPU, and the standard library does not yet ask the kernel.
fn host_features() -> Features {
    let is_divide = |word: &str| word == "idiva";
    let has_divide = cfg!(target_arch = "arm")
        && std::fs::read_to_string("/proc/cpuinfo")
            .is_ok_and(|text| text.split_whitespace().any(is_divide));
    Features(u32::from(has_divide) << DIVIDE)
}

struct Arm32 {
    system: System,
    has_divide: bool,
    /// With and without the frame pointer.
    registers: [RegisterFile; 2],
    /// The Q registers that are made of S registers. It is the same in both files.
    low_vectors: Subset,
    c: CallingConvention,
    fast: CallingConvention,
}

impl Arm32 {
    fn new(system: System, features: Features) -> Self {
        let mut registers = [false, true].map(abi::register_file);
        let [low_vectors, _] = registers.each_mut().map(|file| file.add_subset(0xff));
        let (c, fast) = (abi::convention(Convention::C), abi::convention(Convention::Fast));
        Self { system, has_divide: features.has(DIVIDE), registers, low_vectors, c, fast }
    }
}

impl Isa for Arm32 {
    type Inst = inst::Inst;
    type LabelUse = encode::LabelUse;
    type State = encode::PeepholeState;

    const WIDENING: Opcode = Opcode::Uext;
    const ZERO: Option<Reg> = None;
    const STACK_POINTER: Reg = core(13);
    const FRAME_POINTER: Reg = core(11);
    const LINK: Option<Reg> = Some(core(14));
    const CANARY_TAKES_LINK: bool = true;
    const HAS_ARM_EXCEPTIONS: bool = true;
    const STACK_ALIGN: u32 = 8;

    #[inline]
    fn pointer(&self) -> Type {
        Type::I32
    }

    #[inline]
    fn system(&self) -> System {
        self.system
    }

    fn has_vectors(&self) -> bool {
        true
    }

    #[inline]
    fn class(&self, ty: Type) -> Class {
        match ty {
            Type::F32 => SINGLE,
            Type::F64 => FLOAT,
            Type::V128 => VECTOR,
            Type::Void | int_types!() => INT,
        }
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
        CRules {
            splits_structs: true,
            places_by_members: true,
            has_local_dynamic: true,
            named_floats_as_integers: true,
            unnamed_floats_as_integers: true,
            ..CRules::default()
        }
    }

    fn classify(&self, aggregate: &Aggregate, context: ArgContext) -> ArgClass {
        match homogeneous_floats(aggregate).filter(|_| context.may_use_floats) {
            Some(fields) => ArgClass::Registers(fields),
            None if context.is_result && aggregate.bytes > 4 => ArgClass::Memory,
            None => ArgClass::Integers,
        }
    }

    fn platform(&self) -> Platform {
        platform::platform(self.has_divide)
    }

    fn alignment(&self) -> (u32, u32) {
        (4, 1)
    }

    fn register_name(&self, reg: Reg) -> String {
        if reg.class() == INT { gpr(reg).to_string() } else { fpr(reg).to_string() }
    }

    /// Of the float registers, only D registers are ever saved.
    fn dwarf_number(&self, reg: Reg) -> u16 {
        u16::from(reg.number()) + if reg.class() == INT { 0 } else { 256 }
    }

    fn debug_number(&self, reg: Reg) -> Option<u16> {
        match reg.class() {
            SINGLE => Some(64 + u16::from(reg.number())),
            VECTOR => None,
            _ => Some(self.dwarf_number(reg)),
        }
    }

    #[inline]
    fn is_native(&self, function: &Function, inst: &Inst) -> bool {
        lower::is_native(self, function, inst)
    }

    fn has_cheap_select(&self, ty: Type) -> bool {
        ty != Type::I128
    }

    fn has_address_mode(&self, mode: AddressMode, ty: Type, access: Access) -> bool {
        lower::has_address_mode(mode, ty, access)
    }
}
