//! Shuffles: one instruction where there is one, else `pshufb`.

use farrier_machine::ir::{self, Type};
use farrier_machine::moves_whole_lanes;
use farrier_machine::regalloc::VReg;

use super::sse::{Last, Steps, last};
use crate::encoder::Sse;

const UNPACK_LOW: [Sse; 4] = [Sse::Punpcklbw, Sse::Punpcklwd, Sse::Punpckldq, Sse::Punpcklqdq];
pub(super) const UNPACK_HIGH: [Sse; 4] =
    [Sse::Punpckhbw, Sse::Punpckhwd, Sse::Punpckhdq, Sse::Punpckhqdq];

type Mask = [u8; 16];

/// The mask in lanes of `16 / N` bytes, if it moves such lanes whole.
fn lanes<const N: usize>(mask: &Mask) -> Option<[u8; N]> {
    let width = (16 / N) as u8;
    moves_whole_lanes(mask, width).then(|| std::array::from_fn(|lane| mask[lane * 16 / N] / width))
}

/// Four lane numbers as the immediate of `pshufd`.
fn pack(lanes: &[u8]) -> u8 {
    lanes.iter().rev().fold(0, |bits, lane| bits << 2 | lane & 3)
}

pub(super) fn lower(s: &mut Steps<'_, '_>, inst: &ir::Inst) -> Last {
    let mask = s.cx.inst(inst.arg(2)).bits().to_le_bytes();
    let (x, y) = (s.cx.reg(inst.arg(0)), s.cx.reg(inst.arg(1)));
    let takes_y = mask.map(|byte| byte >= 16);
    if x == y || takes_y == [takes_y[0]; 16] {
        return permute(s, if takes_y[0] { y } else { x }, &mask.map(|byte| byte & 15));
    }
    let swapped = mask.map(|byte| byte ^ 16);
    if let Some(single) = merge(x, y, &mask, 31).or_else(|| merge(y, x, &swapped, 31)) {
        return single;
    }
    // Zeros, as in a widening, come free with `pshufb`.
    let is_zero = |at| s.cx.function.as_constant(inst.arg(at)) == Some(0);
    match (is_zero(0), is_zero(1)) {
        (_, true) => pick(s, x, &mask),
        (true, _) => pick(s, y, &swapped),
        _ => {
            let [from_x, from_y] = [(x, mask), (y, swapped)].map(|(vector, mask)| {
                let picked = pick(s, vector, &mask);
                s.step(picked)
            });
            last(Sse::Por, from_x, from_y)
        }
    }
}

/// The bytes of `x` that the mask numbers, and zeros for numbers from 16 up.
fn pick(s: &mut Steps<'_, '_>, x: VReg, mask: &Mask) -> Last {
    let mask = mask.map(|byte| if byte < 16 { byte } else { 0x80 });
    last(Sse::Pshufb, x, s.cx.constant(Type::V128, u128::from_le_bytes(mask)))
}

fn permute(s: &mut Steps<'_, '_>, x: VReg, mask: &Mask) -> Last {
    if let Some(dwords) = lanes::<4>(mask) {
        return Last::Unary(Sse::Pshufd, x.into(), pack(&dwords));
    }
    match lanes::<8>(mask).as_ref().map(|words| words.split_at(4)) {
        Some((low, [4, 5, 6, 7])) if low.iter().all(|&word| word < 4) => {
            Last::Unary(Sse::Pshuflw, x.into(), pack(low))
        }
        Some(([0, 1, 2, 3], high)) if high.iter().all(|&word| word >= 4) => {
            Last::Unary(Sse::Pshufhw, x.into(), pack(high))
        }
        _ => merge(x, x, mask, 15).unwrap_or_else(|| pick(s, x, mask)),
    }
}

/// The one instruction on `x` and `y` for a mask, of whose numbers only the bits `relevant` count.
fn merge(x: VReg, y: VReg, mask: &Mask, relevant: u8) -> Option<Last> {
    let is =
        |byte: &dyn Fn(u8) -> u8| (0..16).all(|at| mask[usize::from(at)] == byte(at) & relevant);
    for (half, ops) in [(0, UNPACK_LOW), (8, UNPACK_HIGH)] {
        for (width, op) in [1, 2, 4, 8].into_iter().zip(ops) {
            if is(&|at| half + at / (2 * width) * width + at % width + at / width % 2 * 16) {
                return Some(last(op, x, y));
            }
        }
    }
    if mask[0] < 16 && is(&|at| mask[0] + at) {
        return Some(Last::Binary(Sse::Palignr, y, x.into(), mask[0]));
    }
    if let Some(words) =
        lanes::<8>(mask).filter(|words| (0..).zip(words).all(|(at, word)| word % 8 == at))
    {
        let from_y = words.iter().rev().fold(0, |bits, word| bits << 1 | word >> 3);
        return Some(Last::Binary(Sse::Pblendw, x, y.into(), from_y));
    }
    let dwords = lanes::<4>(mask).filter(|dwords| dwords.map(|dword| dword / 4) == [0, 0, 1, 1])?;
    Some(Last::Binary(Sse::Shufps, x, y.into(), pack(&dwords)))
}
