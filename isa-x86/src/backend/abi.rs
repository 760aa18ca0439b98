//! The registers, and the calling conventions: System V, cdecl, and `fast` on each.

use farrier_machine::ir::{Aggregate, AggregateKind, Convention, Type, int_types};
use farrier_machine::regalloc::{Class, ClassInfo, Reg, RegisterFile, Units};
use farrier_machine::{
    Bank, CRules, CallingConvention, FLOAT, INT, PassingRegisters, VECTOR, VaList, WideRule,
};

use crate::encoder::{self, R11, RAX, RBP, RBX, RCX, Size};

const GENERAL_BANK: u8 = 0;
const XMM_BANK: u8 = 1;

pub(super) const fn general(reg: encoder::Reg) -> Reg {
    Reg::new(INT, reg.number())
}

/// The general registers that a call destroys, and those that it keeps.
fn general_registers(word: Size) -> (&'static [u8], &'static [u8]) {
    match word {
        Size::Qword => (&[0, 1, 2, 6, 7, 8, 9, 10, 11], &[3, 5, 12, 13, 14, 15]),
        _ => (&[0, 1, 2], &[3, 6, 7, 5]),
    }
}

fn xmm_count(word: Size) -> u8 {
    if word == Size::Qword { 16 } else { 8 }
}

fn units(bank: u8, numbers: impl IntoIterator<Item = u8>) -> Units {
    Units::in_bank(bank, numbers.into_iter().fold(0, |mask, number| mask | 1 << number))
}

fn list(class: Class, numbers: impl IntoIterator<Item = u8>) -> impl Iterator<Item = Reg> {
    numbers.into_iter().map(move |number| Reg::new(class, number))
}

pub(super) fn register_file(word: Size, reserves_frame_pointer: bool) -> RegisterFile {
    let (destroyed, kept) = general_registers(word);
    let class = |bank, slot_bytes, numbers: &mut dyn Iterator<Item = u8>| ClassInfo {
        bank,
        slot_bytes,
        registers: numbers.map(|number| (number, 1 << number)).collect(),
    };
    let is_free = |number: &u8| !(reserves_frame_pointer && *number == RBP.number());
    let classes = vec![
        class(
            GENERAL_BANK,
            word.bytes(),
            &mut destroyed.iter().chain(kept).copied().filter(is_free),
        ),
        class(XMM_BANK, 8, &mut (0..xmm_count(word))),
        class(XMM_BANK, 16, &mut (0..xmm_count(word))),
    ];
    RegisterFile::new(classes, units(GENERAL_BANK, kept.iter().copied()))
}

/// A free register between a call and the prologue, and between an epilogue and a tail call.
pub(super) fn boundary_scratch(word: Size) -> encoder::Reg {
    if word == Size::Qword { R11 } else { RCX }
}

pub(super) fn convention(word: Size, convention: Convention) -> CallingConvention {
    let passing = |integers: &[u8], floats: u8, vectors: u8| PassingRegisters {
        integers: list(INT, integers.iter().copied()).collect(),
        others: list(FLOAT, 0..floats).chain(list(VECTOR, 0..vectors)).collect(),
    };
    let is_c = match convention {
        Convention::C => true,
        Convention::Fast => false,
    };
    let (arguments, results) = match (word, is_c) {
        (Size::Qword, true) => (passing(&[7, 6, 2, 1, 8, 9], 8, 8), passing(&[0, 2], 2, 4)),
        // Not r10: a function's address may be that of a PLT stub for lazy binding, which destroys
        // it.
        (Size::Qword, false) => {
            (passing(&[7, 6, 2, 1, 8, 9, 0], 8, 8), passing(&[0, 2, 1, 6, 7], 8, 8))
        }
        // The first float result moves between xmm0 and the x87 stack as part of the call or return.
        (_, true) => (passing(&[], 0, 3), passing(&[0, 2], 1, 4)),
        // A lazy-binding PLT resolver is only bound to keep the three vector registers that C
        // passes in.
        (_, false) => (passing(&[0, 2], 3, 3), passing(&[0, 2], 6, 6)),
    };
    let (destroyed, kept) = general_registers(word);
    CallingConvention {
        arguments,
        results,
        preserved: list(INT, kept.iter().copied()).collect(),
        clobbers: units(GENERAL_BANK, destroyed.iter().copied())
            | units(XMM_BANK, 0..xmm_count(word)),
        wide: if is_c { WideRule::Whole } else { WideRule::Split },
        floats_overflow_to_integers: false,
        max_stack_align: if word == Size::Qword { 16 } else { 4 },
        leaves_upper_half: is_c && word == Size::Qword,
        tail_target: general(boundary_scratch(word)),
    }
}

pub(super) fn c_rules(word: Size) -> CRules {
    let is_64 = word == Size::Qword;
    let saved_registers = VaList::Banks {
        stack_field: 8,
        integers: Bank { counter_field: 0, area_field: 16, limit: 48 },
        floats: Bank { counter_field: 4, area_field: 16, limit: 176 },
    };
    CRules {
        returns_result_pointer: true,
        pops_result_pointer: !is_64,
        variadic_on_stack: !is_64,
        aligns_opaque: true,
        has_x87: true,
        has_local_dynamic: true,
        got_pointer: (!is_64).then_some(general(RBX)),
        float_count: is_64.then_some(general(RAX)),
        va_list: if is_64 { saved_registers } else { VaList::Pointer },
        ..CRules::default()
    }
}

/// System V passes a struct of up to 16 bytes as two halves: each in a vector register if it holds
/// only floats, else in a general one.
pub(super) fn eightbytes(aggregate: &Aggregate) -> Option<Vec<(u32, Type)>> {
    let fields = &aggregate.fields;
    if aggregate.kind == AggregateKind::Opaque
        || aggregate.bytes > 16
        || fields.iter().any(|&(offset, ty)| offset % ty.bytes() != 0)
    {
        return None;
    }
    let within = |half: u32| {
        let overlaps =
            move |&&(offset, ty): &&(u32, Type)| offset < half + 8 && offset + ty.bytes() > half;
        fields.iter().filter(overlaps).map(|field| field.1)
    };
    let is_integer = |ty| match ty {
        int_types!() => true,
        Type::Void | Type::F32 | Type::F64 | Type::V128 => false,
    };
    let is_one_vector = within(8).all(|ty| ty == Type::V128) && !within(0).any(is_integer);
    if is_one_vector && within(8).next().is_some() {
        return Some(vec![(0, Type::V128)]);
    }
    let halves = [0, 8].into_iter().filter(|&half| within(half).next().is_some());
    let ty = |half| match aggregate.bytes - half {
        _ if within(half).any(is_integer) => Type::I64,
        4 => Type::F32,
        _ => Type::F64,
    };
    Some(halves.map(|half| (half, ty(half))).collect())
}
