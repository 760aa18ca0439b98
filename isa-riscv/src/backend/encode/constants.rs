//! Integer and float constants: made in line if that is short, else loaded from the pool.

use farrier_machine::ir::{Type, int_types};

use super::{Assemble, LabelUse, Out, T1, ZERO};
use crate::encoder::{Imm12, LoadImmediate, Op, Register};

/// A longer sequence costs more than a load from the pool.
const MAX_SEQUENCE: usize = 3;

pub(super) fn integer(e: &mut Out, to: Register, value: i64) {
    if let Some(small) = Imm12::new(value) {
        return e.put(Op::Addi.immediate(to, ZERO, small));
    }
    let sequence = LoadImmediate::wrapping(e.isa.width, value);
    if sequence.words(to).len() <= MAX_SEQUENCE {
        return sequence.words(to).for_each(|word| e.put(word));
    }
    let label = e.pooled(8, (value as u64).into());
    e.refer(LabelUse::Relative { op: Op::Ld, to, through: to }, label);
}

/// Whether some bits reach another bank sooner through an integer register than from the pool.
pub(super) fn is_cheap_integer(e: &Out, value: i64, bits: u32) -> bool {
    bits <= e.isa.bits().into()
        && LoadImmediate::wrapping(e.isa.width, value).words(T1).len() < MAX_SEQUENCE
}

pub(super) fn float(e: &mut Out, to: Register, ty: Type, bits: u64) {
    let (contents, transfer, load) = match ty {
        Type::F32 => ((bits as i32).into(), Op::FmvWX, Op::Flw),
        Type::F64 if bits == 0 => (0, Op::FcvtDW, Op::Fld),
        Type::F64 => (bits as i64, Op::FmvDX, Op::Fld),
        Type::Void | int_types!() | Type::V128 => unreachable!("{ty} is no float"),
    };
    if bits == 0 {
        e.put(transfer.unary(to, ZERO));
    } else if is_cheap_integer(e, contents, ty.bits()) {
        integer(e, T1, contents);
        e.put(transfer.unary(to, T1));
    } else {
        let label = e.pooled(ty.bytes(), bits.into());
        e.refer(LabelUse::Relative { op: load, to, through: T1 }, label);
    }
}
