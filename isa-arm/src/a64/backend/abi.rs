//! The registers, and the calling conventions.
//!
//! `x16` and `x17` are never allocated: any one machine instruction may use them. A vector register
//! is two units, because a callee keeps only the lower halves of `v8` to `v15`.

use farrier_machine::ir::Convention;
use farrier_machine::regalloc::{Class, ClassInfo, Reg, RegisterFile, Units};
use farrier_machine::{
    Bank, CRules, CallingConvention, FLOAT, INT, PassingRegisters, System, VECTOR, VaList, WideRule,
};

use crate::a64::encoder::{Data, OrSp, OrZero, V};

/// Holds an address.
pub(super) const SCRATCH: Reg = Reg::new(INT, 16);
/// Holds an offset or a result that is needed at once.
pub(super) const SECOND_SCRATCH: Reg = Reg::new(INT, 17);
pub(super) const FP: Reg = Reg::new(INT, 29);
pub(super) const LINK: Reg = Reg::new(INT, 30);
pub(super) const ZERO: Reg = Reg::new(INT, 31);
/// Encoded as 31, too.
pub(super) const SP: Reg = Reg::new(INT, 63);

/// A register's five bits, for a field in which 31 is zero or is not.
#[inline]
pub(super) fn number(reg: Reg, takes_zero: bool) -> u8 {
    debug_assert_ne!(reg, if takes_zero { SP } else { ZERO });
    reg.number() % 32
}

macro_rules! fields {
    ($($field:ident $takes_zero:literal),*) => {$(
        impl From<Reg> for $field {
            #[inline]
            fn from(reg: Reg) -> Self {
                Self(number(reg, $takes_zero))
            }
        }
    )*};
}

fields!(OrZero true, OrSp false, Data true, V false);

const INTEGER_BANK: u8 = 0;
const VECTOR_BANK: u8 = 1;

/// `x19` to `x29`.
const PRESERVED_INTEGERS: u64 = 0x3ff8_0000;
/// The lower halves of `v8` to `v15`.
const PRESERVED_HALVES: u64 = 0x5555_0000;

/// Where a system departs from AAPCS64.
pub(super) struct Variant {
    /// A bit for each integer register that is never allocated.
    reserved: u32,
    wide: WideRule,
    pub(super) c_rules: CRules,
}

impl Variant {
    pub(super) fn of(system: System) -> Self {
        let shared = CRules { result_pointer: Some(Reg::new(INT, 8)), ..CRules::default() };
        if system == System::Apple {
            // Its kernel may clear `x18` at any time, and `x29` must always point to a frame record.
            let c_rules = CRules { unnamed_on_stack: true, packs_stack: true, ..shared };
            return Self { reserved: 1 << 18 | 1 << FP.number(), wide: WideRule::AnyPair, c_rules };
        }
        let bank = |area_field, counter_field| Bank { counter_field, area_field, limit: 0 };
        let va_list = VaList::Banks { stack_field: 0, integers: bank(8, 24), floats: bank(16, 28) };
        let c_rules = CRules { places_by_members: true, va_list, ..shared };
        Self { reserved: 0, wide: WideRule::EvenPair, c_rules }
    }

    pub(super) fn register_file(&self, reserves_frame_pointer: bool) -> RegisterFile {
        let reserved = self.reserved | u32::from(reserves_frame_pointer) << FP.number();
        let integers = (0..16).chain(18..31).filter(|&at| reserved >> at & 1 == 0);
        let vectors = |slot_bytes, halves: u64| {
            let numbers = (0..8).chain(16..32).chain(8..16);
            let registers = numbers.map(|at| (at, halves << (2 * at))).collect();
            ClassInfo { bank: VECTOR_BANK, slot_bytes, registers }
        };
        let registers = integers.map(|at| (at, 1 << at)).collect();
        let integers = ClassInfo { bank: INTEGER_BANK, slot_bytes: 8, registers };
        // Calls destroy the link register, but a function that makes none must save it to use it.
        let costly = units(PRESERVED_INTEGERS | 1 << LINK.number(), PRESERVED_HALVES);
        RegisterFile::new(vec![integers, vectors(8, 0b01), vectors(16, 0b11)], costly)
    }

    pub(super) fn convention(&self, convention: Convention) -> CallingConvention {
        let list =
            |class: Class, numbers: std::ops::Range<u8>| numbers.map(move |at| Reg::new(class, at));
        let passing = PassingRegisters {
            integers: list(INT, 0..8).collect(),
            others: list(FLOAT, 0..8).chain(list(VECTOR, 0..8)).collect(),
        };
        CallingConvention {
            arguments: passing.clone(),
            results: passing,
            preserved: list(INT, 19..30).chain(list(FLOAT, 8..16)).collect(),
            clobbers: units(!PRESERVED_INTEGERS & 0x7fff_ffff, !PRESERVED_HALVES),
            wide: self.wide,
            floats_overflow_to_integers: false,
            max_stack_align: 16,
            leaves_upper_half: match convention {
                Convention::C => true,
                Convention::Fast => false,
            },
            tail_target: Reg::new(INT, 9),
        }
    }
}

fn units(integers: u64, halves: u64) -> Units {
    Units::in_bank(INTEGER_BANK, integers) | Units::in_bank(VECTOR_BANK, halves)
}
