//! What the legaliser and every ISA ask about vector instructions.

use farrier_ir::{Function, Inst, Opcode, Shape, Value};
use smallvec::SmallVec;

/// The integer shape whose lanes have this many bits.
pub fn int_shape(bits: u32) -> Shape {
    match bits {
        8 => Shape::I8x16,
        16 => Shape::I16x8,
        32 => Shape::I32x4,
        _ => Shape::I64x2,
    }
}

/// An extension of half of a vector's lanes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Widening {
    /// The vector of narrow lanes.
    pub source: Value,
    /// Whether they are extended with their signs.
    pub is_signed: bool,
    /// Whether they are those of its upper half.
    pub is_high: bool,
}

impl Widening {
    /// What `inst` does, if it is one.
    #[inline]
    pub fn of(inst: &Inst) -> Option<Self> {
        let (is_signed, is_high) = match inst.op {
            Opcode::VsextLow => (true, false),
            Opcode::VsextHigh => (true, true),
            Opcode::VuextLow => (false, false),
            Opcode::VuextHigh => (false, true),
            _ => return None,
        };
        Some(Self { source: inst.arg(0), is_signed, is_high })
    }

    /// Both operands of a binary operation, if they are widened to its shape with one signedness.
    #[inline]
    pub fn of_operands(function: &Function, inst: &Inst) -> Option<[Self; 2]> {
        let of_operand = |position| {
            let operand = &function[inst.arg(position)];
            Self::of(operand).filter(|_| operand.shape == inst.shape)
        };
        let (x, y) = (of_operand(0)?, of_operand(1)?);
        (x.is_signed == y.is_signed).then_some([x, y])
    }
}

/// Whether a shuffle's mask moves lanes of this many bytes whole.
#[inline]
pub fn moves_whole_lanes(mask: &[u8; 16], bytes: u8) -> bool {
    mask.chunks(bytes.into())
        .all(|lane| (0..).zip(lane).all(|(at, &byte)| byte == lane[0] / bytes * bytes + at))
}

/// The shape with the widest lanes, up to `max_bytes`, that a shuffle's mask moves whole, and the
/// mask in those lanes.
pub fn widest_lanes(mask: &[u8; 16], max_bytes: u8) -> (Shape, SmallVec<[u8; 16]>) {
    let fits = |&bytes: &u8| bytes <= max_bytes && moves_whole_lanes(mask, bytes);
    let bytes = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
    let numbers = mask.iter().step_by(bytes.into()).map(|byte| byte / bytes);
    (int_shape(8 * u32::from(bytes)), numbers.collect())
}
