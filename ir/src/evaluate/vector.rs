//! Vector operations, one lane of the result at a time.

use super::{float, integer};
use crate::condition::FloatCond;
use crate::inst::Inst;
use crate::opcode::Opcode;
use crate::types::Type;

/// Lane `at` of a vector of `ty`; 0 past the end.
fn lane(vector: u128, ty: Type, at: u32) -> u128 {
    vector.unbounded_shr(at * ty.bits()) & ty.mask()
}

fn signed_lane(vector: u128, ty: Type, at: u32) -> i128 {
    ty.signed(lane(vector, ty, at))
}

/// The vector of `ty` with the lanes that `make` gives.
fn gather(ty: Type, make: impl Fn(u32) -> Option<u128>) -> Option<u128> {
    (0..16 / ty.bytes())
        .try_fold(0, |vector, at| Some(vector | (make(at)? & ty.mask()) << (at * ty.bits())))
}

/// None if it is no vector operation.
pub(super) fn evaluate(inst: &Inst, x: u128, y: u128, z: u128) -> Option<u128> {
    use Opcode::*;
    let (ty, lanes, chosen) = (inst.shape.lane(), 0..inst.shape.lanes(), u32::from(inst.lane()));
    let byte = |vector, at| lane(vector, Type::I8, at);
    match inst.op {
        Vnot => Some(!x),
        Vand => Some(x & y),
        Vor => Some(x | y),
        Vxor => Some(x ^ y),
        Vandnot => Some(x & !y),
        Bitselect => Some(y & x | z & !x),
        Swizzle => gather(Type::I8, |at| Some(byte(x, byte(y, at) as u32))),
        Shuffle => gather(Type::I8, |at| match byte(z, at) as u32 {
            from @ ..16 => Some(byte(x, from)),
            from => Some(byte(y, from - 16)),
        }),
        Splat => gather(ty, |_| Some(x)),
        Extract => Some(lane(x, ty, chosen)),
        ExtractSigned => Some(signed_lane(x, ty, chosen) as u128),
        Insert => gather(ty, |at| Some(if at == chosen { y } else { lane(x, ty, at) })),
        AnyTrue => Some((x != 0).into()),
        AllTrue => Some(lanes.into_iter().all(|at| lane(x, ty, at) != 0).into()),
        Bitmask => Some(lanes.map(|at| u128::from(signed_lane(x, ty, at) < 0) << at).sum()),
        Vshl => gather(ty, |at| Some(lane(x, ty, at) << integer::count(ty, y))),
        Vushr => gather(ty, |at| Some(lane(x, ty, at) >> integer::count(ty, y))),
        Vsshr => gather(ty, |at| Some((signed_lane(x, ty, at) >> integer::count(ty, y)) as u128)),
        Vfconvert | Vsitof | Vuitof | VftosiSat | VftouiSat => convert(inst.op, ty, x),
        Vsnarrow | Vunarrow => narrow(inst.op, ty, x, y),
        Vdot | VsextLow | VsextHigh | VuextLow | VuextHigh | VsaddPairs | VuaddPairs => {
            widen(inst.op, ty, x, y)
        }
        _ if ty.is_float() => gather(ty, |at| float_lane(inst, lane(x, ty, at), lane(y, ty, at))),
        _ => gather(ty, |at| integer_lane(inst, lane(x, ty, at), lane(y, ty, at))),
    }
}

fn all_ones_if(holds: bool) -> u128 {
    u128::from(holds).wrapping_neg()
}

fn integer_lane(inst: &Inst, x: u128, y: u128) -> Option<u128> {
    use Opcode::*;
    let ty = inst.shape.lane();
    let (left, right) = (ty.signed(x), ty.signed(y));
    Some(match inst.op {
        Vicmp => all_ones_if(integer::compare(inst.int_cond(), ty, x, y)),
        Viadd => x + y,
        Visub => x.wrapping_sub(y),
        Vimul => x * y,
        VsaddSat => integer::clamp_signed(ty, left + right),
        VuaddSat => (x + y).min(ty.mask()),
        VssubSat => integer::clamp_signed(ty, left - right),
        VusubSat => x.saturating_sub(y),
        Vsmin => left.min(right) as u128,
        Vumin => x.min(y),
        Vsmax => left.max(right) as u128,
        Vumax => x.max(y),
        Vuavg => (x + y).div_ceil(2),
        Vq15mul => integer::clamp_signed(ty, (left * right + 0x4000) >> 15),
        Vineg => x.wrapping_neg(),
        Viabs => left.unsigned_abs(),
        Vpopcnt => x.count_ones().into(),
        _ => return None,
    })
}

fn float_lane(inst: &Inst, x: u128, y: u128) -> Option<u128> {
    use Opcode::*;
    let ty = inst.shape.lane();
    let scalar = match inst.op {
        Vfcmp => return Some(all_ones_if(float::compare(inst.float_cond(), ty, x, y))),
        Vfpmin => return Some(if float::compare(FloatCond::Lt, ty, y, x) { y } else { x }),
        Vfpmax => return Some(if float::compare(FloatCond::Lt, ty, x, y) { y } else { x }),
        op => op.in_each_lane()?,
    };
    Some(float::arithmetic(scalar, ty, x, y))
}

/// Lanes past the end of `x` read as 0, which converts to 0.
fn convert(op: Opcode, ty: Type, x: u128) -> Option<u128> {
    let number = |ty, at| float::decode(ty, lane(x, ty, at));
    let other = if ty == Type::F32 { Type::F64 } else { Type::F32 };
    match op {
        Opcode::Vfconvert => gather(ty, |at| Some(float::encode(ty, number(other, at)))),
        Opcode::Vsitof => {
            gather(ty, |at| Some(float::from_signed(ty, signed_lane(x, Type::I32, at))))
        }
        Opcode::Vuitof => gather(ty, |at| Some(float::from_unsigned(ty, lane(x, Type::I32, at)))),
        Opcode::VftosiSat => gather(Type::I32, |at| Some(number(ty, at) as i32 as u128)),
        _ => gather(Type::I32, |at| Some((number(ty, at) as u32).into())),
    }
}

fn narrow(op: Opcode, ty: Type, x: u128, y: u128) -> Option<u128> {
    let wide = Type::int_of_bytes(2 * ty.bytes())?;
    let half = 16 / wide.bytes();
    let clamp =
        if op == Opcode::Vsnarrow { integer::clamp_signed } else { integer::clamp_unsigned };
    gather(ty, |at| Some(clamp(ty, signed_lane(if at < half { x } else { y }, wide, at % half))))
}

fn widen(op: Opcode, ty: Type, x: u128, y: u128) -> Option<u128> {
    use Opcode::*;
    let narrow = Type::int_of_bytes(ty.bytes() / 2)?;
    let half = 16 / ty.bytes();
    let signed = |at| signed_lane(x, narrow, at);
    let unsigned = |at| lane(x, narrow, at) as i128;
    let product = |at| signed(at) * signed_lane(y, narrow, at);
    gather(ty, |at| {
        let wide = match op {
            VsextLow => signed(at),
            VsextHigh => signed(half + at),
            VuextLow => unsigned(at),
            VuextHigh => unsigned(half + at),
            VsaddPairs => signed(2 * at) + signed(2 * at + 1),
            VuaddPairs => unsigned(2 * at) + unsigned(2 * at + 1),
            _ => product(2 * at) + product(2 * at + 1),
        };
        Some(wide as u128)
    })
}
