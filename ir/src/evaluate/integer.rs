//! Integer operations that take more than a line.

use crate::condition::IntCond;
use crate::evaluate::Fault;
use crate::inst::Inst;
use crate::opcode::Opcode;
use crate::types::Type;

/// A shift count, modulo the width.
#[inline]
pub(super) fn count(ty: Type, count: u128) -> u32 {
    count as u32 & (ty.bits() - 1)
}

pub(super) fn funnel_left(ty: Type, x: u128, fill: u128, by: u128) -> u128 {
    let by = count(ty, by);
    x << by | fill.unbounded_shr(ty.bits() - by)
}

pub(super) fn funnel_right(ty: Type, x: u128, fill: u128, by: u128) -> u128 {
    let by = count(ty, by);
    x >> by | fill.unbounded_shl(ty.bits() - by)
}

pub(super) fn unsigned_high_product(ty: Type, x: u128, y: u128) -> u128 {
    match ty {
        Type::I128 => x.carrying_mul(y, 0).1,
        _ => x.wrapping_mul(y) >> ty.bits(),
    }
}

pub(super) fn signed_high_product(ty: Type, x: u128, y: u128) -> u128 {
    // Read as unsigned, a negative factor is too large by 2^width.
    let excess = |factor, other| if ty.signed(factor) < 0 { other } else { 0 };
    unsigned_high_product(ty, x, y).wrapping_sub(excess(x, y)).wrapping_sub(excess(y, x))
}

pub(super) fn divide(inst: &Inst, x: u128, y: u128) -> Result<u128, Fault> {
    let ty = inst.ty;
    if y == 0 {
        return Err(Fault::of(inst.trap, "an unchecked division by zero"));
    }
    match inst.op {
        Opcode::Udiv => Ok(x / y),
        Opcode::Urem => Ok(x % y),
        Opcode::Srem => Ok(ty.signed(x).wrapping_rem(ty.signed(y)) as u128),
        _ if x == 1 << (ty.bits() - 1) && y == ty.mask() => {
            Err(Fault::of(inst.overflow_trap(), "an unchecked division of MIN by -1"))
        }
        _ => Ok((ty.signed(x) / ty.signed(y)) as u128),
    }
}

pub(super) fn compare(cond: IntCond, ty: Type, x: u128, y: u128) -> bool {
    let order = if cond.is_signed() { ty.signed(x).cmp(&ty.signed(y)) } else { x.cmp(&y) };
    match cond {
        IntCond::Eq => order.is_eq(),
        IntCond::Ne => order.is_ne(),
        IntCond::Slt | IntCond::Ult => order.is_lt(),
        IntCond::Sle | IntCond::Ule => order.is_le(),
        IntCond::Sgt | IntCond::Ugt => order.is_gt(),
        IntCond::Sge | IntCond::Uge => order.is_ge(),
    }
}

pub(super) fn overflows(op: Opcode, ty: Type, x: u128, y: u128) -> bool {
    let unsigned = |exact: Option<u128>| exact.is_none_or(|exact| exact > ty.mask());
    let signed = |exact: Option<i128>| exact.is_none_or(|exact| exact != ty.signed(exact as u128));
    match op {
        Opcode::UaddOverflows => unsigned(x.checked_add(y)),
        Opcode::UmulOverflows => unsigned(x.checked_mul(y)),
        Opcode::SaddOverflows => signed(ty.signed(x).checked_add(ty.signed(y))),
        Opcode::SsubOverflows => signed(ty.signed(x).checked_sub(ty.signed(y))),
        _ => signed(ty.signed(x).checked_mul(ty.signed(y))),
    }
}

/// Whether an instruction wraps in a way that its [flags](Inst::no_wrap) rule out.
pub(crate) fn wraps(inst: &Inst, x: u128, y: u128) -> bool {
    let (ty, flags) = (inst.ty, inst.no_wrap());
    let (signed, unsigned) = match inst.op {
        Opcode::Iadd => {
            (overflows(Opcode::SaddOverflows, ty, x, y), overflows(Opcode::UaddOverflows, ty, x, y))
        }
        Opcode::Isub => (overflows(Opcode::SsubOverflows, ty, x, y), x < y),
        Opcode::Imul => {
            (overflows(Opcode::SmulOverflows, ty, x, y), overflows(Opcode::UmulOverflows, ty, x, y))
        }
        Opcode::Shl => {
            let (by, shifted) = (count(ty, y), x << count(ty, y) & ty.mask());
            (ty.signed(shifted) >> by != ty.signed(x), shifted >> by != x)
        }
        _ => return false,
    };
    (flags.signed && signed) || (flags.unsigned && unsigned)
}

pub(super) fn clamp_signed(ty: Type, number: i128) -> u128 {
    let most = (ty.mask() >> 1) as i128;
    number.clamp(-most - 1, most) as u128
}

pub(super) fn clamp_unsigned(ty: Type, number: i128) -> u128 {
    (number.max(0) as u128).min(ty.mask())
}
