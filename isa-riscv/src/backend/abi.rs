//! The registers, and their roles in LP64D, ILP32D and the `fast` convention.

use farrier_machine::ir::Convention;
use farrier_machine::regalloc::{Class, ClassInfo, Reg, RegisterFile, Units};
use farrier_machine::{CallingConvention, FLOAT, INT, PassingRegisters, VECTOR, WideRule};

use crate::encoder::Width;

pub(super) const ZERO: Reg = Reg::new(INT, 0);
pub(super) const RA: Reg = Reg::new(INT, 1);
pub(super) const SP: Reg = Reg::new(INT, 2);
pub(super) const FP: Reg = Reg::new(INT, 8);
pub(super) const A0: Reg = Reg::new(INT, 10);
const T2: Reg = Reg::new(INT, 7);
pub(super) const V0: Reg = Reg::new(VECTOR, 0);

/// Compressed instructions can name 8 to 15, so those come first.
const INTEGER_ORDER: [u8; 26] = [
    15, 14, 13, 12, 11, 10, 8, 9, 16, 17, 7, 28, 29, 30, 31, 1, 18, 19, 20, 21, 22, 23, 24, 25, 26,
    27,
];

/// `s0` to `s11`, and likewise `fs0` to `fs11`.
const PRESERVED: u64 = 0x0ffc_0300;

const INTEGER_NAMES: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 \
    s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";

pub(super) fn name(reg: Reg) -> String {
    match (reg.class(), reg.number()) {
        (INT, number) => INTEGER_NAMES.split(' ').nth(number.into()).unwrap_or("?").to_owned(),
        (FLOAT, number @ ..8) => format!("ft{number}"),
        (FLOAT, number @ 28..) => format!("ft{}", number - 20),
        (FLOAT, number) => format!("f{}", name(Reg::new(INT, number))),
        (_, number) => format!("v{number}"),
    }
}

pub(super) fn register_file(width: Width, reserves_frame_pointer: bool) -> RegisterFile {
    fn class(class: Class, slot_bytes: u32, order: impl Iterator<Item = u8>) -> ClassInfo {
        let registers = order.map(|number| (number, 1 << number)).collect();
        ClassInfo { bank: class.0, slot_bytes, registers }
    }
    let is_free = |&number: &u8| !(reserves_frame_pointer && number == FP.number());
    let word = if width == Width::Rv64 { 8 } else { 4 };
    let classes = vec![
        class(INT, word, INTEGER_ORDER.into_iter().filter(is_free)),
        class(FLOAT, 8, (0..16).rev().chain(16..32)),
        // Last, since masks need `v0`.
        class(VECTOR, 16, (1..32).chain([0])),
    ];
    RegisterFile::new(classes, Units([PRESERVED | 1 << RA.number(), PRESERVED, 0, 0]))
}

/// C passes a vector as it would an integer of that size. `fast` passes it on the stack, since a
/// lazy-binding PLT resolver keeps no vector register.
pub(super) fn convention(convention: Convention) -> CallingConvention {
    let is_fast = match convention {
        Convention::C => false,
        Convention::Fast => true,
    };
    let run = |class, first: u8, count: u8| (first..first + count).map(move |n| Reg::new(class, n));
    let passing = |count, vectors| PassingRegisters {
        integers: run(INT, 10, count).collect(),
        others: run(FLOAT, 10, count).chain(run(VECTOR, 8, vectors)).collect(),
    };
    let both_banks = run(FLOAT, 0, 32).chain(run(INT, 0, 32));
    let all = u64::from(u32::MAX);
    CallingConvention {
        arguments: passing(8, 0),
        results: if is_fast { passing(8, 16) } else { passing(2, 0) },
        preserved: both_banks.filter(|reg| PRESERVED >> reg.number() & 1 != 0).collect(),
        clobbers: Units([all & !PRESERVED, all & !PRESERVED, all, 0]),
        wide: WideRule::Split,
        floats_overflow_to_integers: !is_fast,
        max_stack_align: 16,
        leaves_upper_half: false,
        tail_target: T2,
    }
}
