//! The registers and the calling conventions.
//!
//! The float bank has a unit for every 32 bits, so an S register is one unit, a D register two and
//! a Q register four. That is all that allocation, moves, saves and back-filling know of overlap.

use std::ops::Range;

use farrier_machine::ir::Convention;
use farrier_machine::regalloc::{Class, ClassInfo, Reg, RegisterFile, Units};
use farrier_machine::{CallingConvention, FLOAT, INT, PassingRegisters, VECTOR, WideRule};

/// The class of `f32`.
pub(super) const SINGLE: Class = Class(3);

const CORE_BANK: u8 = 0;
const FLOAT_BANK: u8 = 1;
/// `d8` to `d15`.
const PRESERVED_FLOATS: u64 = 0xffff_0000;

pub(super) const fn core(number: u8) -> Reg {
    Reg::new(INT, number)
}

pub(super) fn register_file(reserves_frame_pointer: bool) -> RegisterFile {
    let cores = [0, 1, 2, 3, 4, 14, 5, 6, 7, 8, 9, 10, 11].into_iter();
    let cores = cores.filter(|&number| number != 11 || !reserves_frame_pointer);
    let registers = cores.map(|number| (number, 1 << number)).collect();
    // Only the lower half of the bank has S names. Doubles keep out of it; vectors start in it,
    // because VFP needs those names for their `f32` lanes.
    let floats = |units: u8, order: &[Range<u8>]| ClassInfo {
        bank: FLOAT_BANK,
        slot_bytes: 4 * u32::from(units),
        registers: (order.iter().cloned().flatten())
            .map(|number| (number, ((1 << units) - 1) << (number * units)))
            .collect(),
    };
    let (doubles, vectors) = (floats(2, &[16..32, 0..16]), floats(4, &[0..4, 8..16, 4..8]));
    let singles = floats(1, &[0..16, 16..32]);
    let integers = ClassInfo { bank: CORE_BANK, slot_bytes: 4, registers };
    // Using the link register costs a save too.
    let saved = Units::in_bank(CORE_BANK, 0x4fe0) | Units::in_bank(FLOAT_BANK, PRESERVED_FLOATS);
    RegisterFile::new(vec![integers, doubles, vectors, singles], saved)
}

/// `c` is the AAPCS with its VFP variant. `fast` leaves no gaps for pairs, and gives up `r4` to
/// hold the target of a tail call. `c` has no core register that an epilogue leaves free for that.
pub(super) fn convention(convention: Convention) -> CallingConvention {
    let is_fast = match convention {
        Convention::C => false,
        Convention::Fast => true,
    };
    let class = |class, count| (0..count).map(move |number| Reg::new(class, number));
    let passing = PassingRegisters {
        integers: class(INT, 4).collect(),
        others: class(SINGLE, 16).chain(class(FLOAT, 8)).chain(class(VECTOR, 4)).collect(),
    };
    let first_preserved = 4 + u8::from(is_fast);
    let clobbered_cores = 1 << 14 | ((1 << first_preserved) - 1);
    CallingConvention {
        arguments: passing.clone(),
        results: passing,
        preserved: (first_preserved..12).map(core).chain(class(FLOAT, 16).skip(8)).collect(),
        clobbers: Units::in_bank(CORE_BANK, clobbered_cores)
            | Units::in_bank(FLOAT_BANK, !PRESERVED_FLOATS),
        wide: if is_fast { WideRule::Split } else { WideRule::EvenPair },
        floats_overflow_to_integers: false,
        max_stack_align: if is_fast { 4 } else { 8 },
        leaves_upper_half: false,
        tail_target: if is_fast { core(4) } else { Reg::new(FLOAT, 16) },
    }
}
