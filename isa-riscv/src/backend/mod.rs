//! The facts of the two targets.
//!
//! An `i32` is always sign-extended in its register, so 64-bit compares and logic serve it as they
//! are, and an `f32` is always NaN-boxed. The encoder keeps `t0` and `t1` for itself.

mod abi;
mod encode;
mod inst;
mod lower;
mod platform;

use farrier_machine::ir::{
    self, Access, AddressMode, Aggregate, Convention, Function, Opcode, Type, Value, int_types,
};
use farrier_machine::regalloc::{Reg, RegisterFile};
use farrier_machine::{
    ArgClass, ArgContext, CRules, CallingConvention, Features, Isa, Platform, System, Target,
    VECTOR, WideRule, backend,
};

use crate::encoder::{Imm12, Lanes, Op, Width};

/// RV64GC and RV32GC, each with V, Zba, Zbb and Zbs as optional features.
pub const TARGETS: &[Target] = &[
    Target {
        name: "riscv64",
        features: FEATURES,
        host_features,
        systems: SYSTEMS,
        backend: |system, features| backend(RiscV::new(system, Width::Rv64, features)),
    },
    Target {
        name: "riscv32",
        features: FEATURES,
        host_features,
        systems: SYSTEMS,
        backend: |system, features| backend(RiscV::new(system, Width::Rv32, features)),
    },
];

const SYSTEMS: &[System] = &[System::Linux, System::Bare];

const FEATURES: &[&str] = &["v", "zba", "zbb", "zbs"];

/// The standard library cannot yet ask for V, so that counts only if this crate was built for it.
fn host_features() -> Features {
    #[cfg(any(target_arch = "riscv64", target_arch = "riscv32"))]
    let found = {
        use std::arch::is_riscv_feature_detected as has;
        [cfg!(target_feature = "v"), has!("zba"), has!("zbb"), has!("zbs")]
    };
    #[cfg(not(any(target_arch = "riscv64", target_arch = "riscv32")))]
    let found = [false; FEATURES.len()];
    Features::from_iter(found)
}

struct RiscV {
    system: System,
    width: Width,
    has_v: bool,
    has_zba: bool,
    has_zbb: bool,
    has_zbs: bool,
    /// With the frame pointer, and without.
    registers: [RegisterFile; 2],
    c: CallingConvention,
    fast: CallingConvention,
}

impl RiscV {
    fn new(system: System, width: Width, features: Features) -> Self {
        let [has_v, has_zba, has_zbb, has_zbs] = [0, 1, 2, 3].map(|at| features.has(at));
        Self {
            system,
            width,
            has_v,
            has_zba,
            has_zbb,
            has_zbs,
            registers: [false, true].map(|reserved| abi::register_file(width, reserved)),
            c: abi::convention(Convention::C),
            fast: abi::convention(Convention::Fast),
        }
    }

    #[inline]
    fn is_64(&self) -> bool {
        self.width == Width::Rv64
    }

    /// The width of a register in bits.
    #[inline]
    fn bits(&self) -> u8 {
        if self.is_64() { 64 } else { 32 }
    }

    /// Whether `ty` needs the instructions that work on half a register.
    #[inline]
    fn is_half(&self, ty: Type) -> bool {
        self.is_64() && ty == Type::I32
    }

    /// The one of two forms of an operation that works on `ty`.
    #[inline]
    fn sized(&self, ty: Type, whole: Op, half: Op) -> Op {
        if self.is_half(ty) { half } else { whole }
    }
}

impl Isa for RiscV {
    type Inst = inst::Inst;
    type LabelUse = encode::LabelUse;
    /// The vector lanes that are current.
    type State = Option<Lanes>;

    const WIDENING: Opcode = Opcode::Sext;
    const ZERO: Option<Reg> = Some(abi::ZERO);
    const STACK_POINTER: Reg = abi::SP;
    const FRAME_POINTER: Reg = abi::FP;
    const LINK: Option<Reg> = Some(abi::RA);
    const STACK_ALIGN: u32 = 16;
    const HAS_MEMORY_OPERANDS: bool = true;

    #[inline]
    fn pointer(&self) -> Type {
        if self.is_64() { Type::I64 } else { Type::I32 }
    }

    #[inline]
    fn system(&self) -> System {
        self.system
    }

    #[inline]
    fn has_vectors(&self) -> bool {
        self.has_v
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
        let unnamed_wide = Some(WideRule::EvenPair);
        CRules {
            unnamed_floats_as_integers: true,
            unnamed_wide,
            wide_by_reference: true,
            ..CRules::default()
        }
    }

    /// A float, alone or with one other scalar, goes in a float register.
    fn classify(&self, aggregate: &Aggregate, context: ArgContext) -> ArgClass {
        let (fields, word) = (&aggregate.fields, self.pointer().bytes());
        let is_scalar = |ty: Type| match ty {
            Type::F32 | Type::F64 => true,
            int_types!() => ty.bytes() <= word,
            Type::Void | Type::V128 => false,
        };
        let takes_floats = fields.len() <= 2
            && fields.iter().any(|field| field.1.is_float())
            && fields.iter().all(|field| is_scalar(field.1));
        if aggregate.kind == ir::AggregateKind::Opaque {
            ArgClass::Reference
        } else if takes_floats && context.may_use_floats && !aggregate.has_union {
            ArgClass::Registers(fields.clone())
        } else if aggregate.bytes <= 2 * word {
            ArgClass::Integers
        } else {
            ArgClass::Reference
        }
    }

    fn platform(&self) -> Platform {
        platform::platform(self)
    }

    fn alignment(&self) -> (u32, u32) {
        (4, 1)
    }

    fn register_name(&self, reg: Reg) -> String {
        abi::name(reg)
    }

    fn dwarf_number(&self, reg: Reg) -> u16 {
        [0, 32, 96][usize::from(reg.class().0)] + u16::from(reg.number())
    }

    fn debug_number(&self, reg: Reg) -> Option<u16> {
        (reg.class() != VECTOR).then(|| self.dwarf_number(reg))
    }

    #[inline]
    fn is_native(&self, function: &Function, inst: &ir::Inst) -> bool {
        lower::is_native(self, function, inst)
    }

    #[inline]
    fn is_needless_conversion(&self, function: &Function, inst: &ir::Inst) -> bool {
        lower::is_needless_conversion(self, function, inst)
    }

    fn has_cheap_select(&self, _: Type) -> bool {
        false
    }

    #[inline]
    fn has_address_mode(&self, mode: AddressMode, _: Type, _: Access) -> bool {
        mode.index.is_none() && Imm12::new(mode.offset.into()).is_some()
    }

    /// `lwu` extends as it loads. Narrower loads have done so anyway.
    fn can_fold_load(&self, function: &Function, user: Value, load: Value) -> bool {
        (function[user].op, function[load].op) == (Opcode::Uext, Opcode::Load)
    }
}
