//! Accesses at any address, and exclusive loops. What an instruction's
//! own address mode cannot hold is added up in `ip`.

use farrier_machine::ir::TrapCode;
use farrier_machine::regalloc::Reg;
use farrier_machine::{INT, RealAddress};

use super::{Assemble, LabelUse, Out};
use crate::a32::backend::inst::{Update, fpr, gpr};
use crate::a32::encoder::{
    self as a32, Alu, Exclusive, Fpr, Gpr, MAX_FLOAT_OFFSET, Shift, Shifter, Transfer, Width,
};
use crate::condition::Cond;

/// A register that holds the base plus the index.
#[inline]
pub(super) fn indexed_base(e: &mut Out<'_>, at: RealAddress) -> Gpr {
    let Some((index, mode)) = at.index else { return gpr(at.base) };
    let scaled = Shifter::shifted(gpr(index), Shift::Lsl, mode.shift);
    e.put(a32::alu(Alu::Add, Gpr::IP, gpr(at.base), scaled));
    Gpr::IP
}

/// The address as a register and an offset whose size has only the bits of `reach`.
#[inline]
fn within(e: &mut Out<'_>, at: RealAddress, reach: u32) -> (Gpr, i32) {
    let base = indexed_base(e, at);
    let near = (at.offset.unsigned_abs() & reach) as i32 * at.offset.signum();
    if near == at.offset {
        return (base, near);
    }
    e.add_constant(Gpr::IP, base, at.offset - near);
    (Gpr::IP, near)
}

#[inline]
pub(super) fn transfer(
    e: &mut Out<'_>,
    op: Transfer,
    data: Gpr,
    at: RealAddress,
    trap: Option<TrapCode>,
) {
    let index = at.index.filter(|_| at.offset == 0);
    let indexed = index.and_then(|(index, mode)| {
        a32::transfer_indexed(op, data, gpr(at.base), gpr(index), mode.shift)
    });
    let word = indexed.or_else(|| {
        let (base, offset) = within(e, at, op.max_offset());
        a32::transfer(op, data, base, offset)
    });
    e.may_trap(trap);
    e.put_in_range(word);
}

/// The part of `data` that an access reaches. A load clears the rest.
pub(super) fn accessed_part(e: &mut Out<'_>, loads: bool, data: Fpr, bytes: u8) -> Fpr {
    if data.width() != Width::Q || bytes == 16 {
        return data;
    }
    if loads {
        super::vector::constant(e, data, 0);
    }
    data.part(if bytes == 4 { Width::S } else { Width::D }, 0)
}

pub(super) fn transfer_float(
    e: &mut Out<'_>,
    loads: bool,
    is_aligned: bool,
    data: Fpr,
    at: RealAddress,
    trap: Option<TrapCode>,
) {
    if data.width() == Width::Q && !loads && trap.is_some() {
        // The upper half goes first, so that a store off the end of memory writes nothing.
        for half in [1, 0] {
            let at = RealAddress { offset: at.offset.wrapping_add(8 * i32::from(half)), ..at };
            transfer_float(e, loads, is_aligned, data.part(Width::D, half), at, trap);
        }
        return;
    }
    let has_offset = is_aligned && data.width() != Width::Q;
    let (base, offset) = within(e, at, if has_offset { MAX_FLOAT_OFFSET } else { 0 });
    e.may_trap(trap);
    if has_offset {
        e.put_in_range(a32::transfer_float(loads, data, base, offset));
    } else {
        e.put(a32::transfer_vector(loads, data, base));
    }
}

/// Spills or reloads.
#[inline]
pub(super) fn transfer_whole(e: &mut Out<'_>, loads: bool, data: Reg, at: RealAddress) {
    match data.class() {
        INT => transfer(e, if loads { Transfer::Ldr } else { Transfer::Str }, gpr(data), at, None),
        _ => transfer_float(e, loads, true, fpr(data), at, None),
    }
}

pub(super) fn atomic(e: &mut Out<'_>, update: Update, size: Exclusive, trap: Option<TrapCode>) {
    let count = if size == Exclusive::Pair { 2 } else { 1 };
    let words = |e: &mut Out<'_>| {
        let [low] = e.gprs();
        [low, if count == 2 { gpr(e.reg()) } else { low }]
    };
    let old = words(e);
    let (new, operand) = match update {
        Update::Load => (old, old),
        Update::Swap => (words(e), old),
        Update::CompareExchange => {
            let expected = words(e);
            (words(e), expected)
        }
        Update::Compute(..) => (words(e), words(e)),
    };
    let [address] = e.gprs();
    let (again, done) = (e.here(), e.label());
    e.may_trap(trap);
    e.put(a32::load_exclusive(size, old[0], address));
    match update {
        Update::Load => return,
        Update::Swap => {}
        Update::CompareExchange => {
            e.put(a32::alu(Alu::Cmp, Gpr::IP, old[0], operand[0]));
            if count == 2 {
                e.put(a32::alu(Alu::Cmp, Gpr::IP, old[1], operand[1]).when(Cond::Eq));
            }
            e.refer(LabelUse::Branch(Some(Cond::Ne)), done);
        }
        Update::Compute(low, high) if count == 2 => {
            e.put(a32::alu_with_flags(low, new[0], old[0], operand[0]));
            e.put(a32::alu(high, new[1], old[1], operand[1]));
        }
        Update::Compute(op, _) => e.put(a32::alu(op, new[0], old[0], operand[0])),
    }
    e.may_trap(trap);
    e.put(a32::store_exclusive(size, Gpr::IP, new[0], address));
    e.put(a32::alu(Alu::Cmp, Gpr::IP, Gpr::IP, Shifter::byte(0, 0)));
    e.refer(LabelUse::Branch(Some(Cond::Ne)), again);
    e.bind(done);
}
