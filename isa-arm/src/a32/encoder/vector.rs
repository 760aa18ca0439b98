//! NEON, on D or Q registers. Its float arithmetic flushes denormals to zero, and is left out.

use farrier_asm::require;

use super::{Fpr, Gpr, Width, Word, bit};
use crate::immediate::VectorImmediate;

/// The size of a lane. Not every operation takes every size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the sizes")]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
}

impl Lane {
    /// The size in bits.
    #[inline]
    pub const fn bits(self) -> u8 {
        8 << self as u8
    }

    /// A lane's number and size as one field: the number, a one, and a zero for each doubling.
    const fn numbered(self, index: u8) -> u32 {
        (2 * index as u32 + 1) << self as u32
    }

    /// [`require`] that a D register has this lane, and more than one.
    const fn require_index(self, index: u8) -> u32 {
        require(self.bits() < 64 && index < 64 / self.bits())
    }
}

/// An operation on two vectors. The bitwise ones take [`Lane::I8`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics, with S or U for the signedness")]
#[repr(u32)]
#[non_exhaustive]
pub enum VectorBinary {
    Vand = 0xf200_0110,
    Vbic = 0xf210_0110,
    Vorr = 0xf220_0110,
    Veor = 0xf300_0110,
    Vbsl = 0xf310_0110,
    Vbit = 0xf320_0110,
    Vbif = 0xf330_0110,
    Vadd = 0xf200_0800,
    Vsub = 0xf300_0800,
    Vmul = 0xf200_0910,
    VqaddS = 0xf200_0010,
    VqaddU = 0xf300_0010,
    VqsubS = 0xf200_0210,
    VqsubU = 0xf300_0210,
    VrhaddU = 0xf300_0100,
    VqrdmulhS = 0xf300_0b00,
    VmaxS = 0xf200_0600,
    VmaxU = 0xf300_0600,
    VminS = 0xf200_0610,
    VminU = 0xf300_0610,
    Vceq = 0xf300_0810,
    VcgtS = 0xf200_0300,
    VcgtU = 0xf300_0300,
    VcgeS = 0xf200_0310,
    VcgeU = 0xf300_0310,
    /// Only on D registers.
    Vpadd = 0xf200_0b10,
    /// Shifts `y` by the signed low bytes of the lanes of `x`: the reverse of the text's order.
    VshlS = 0xf200_0400,
    /// As `VshlS`, but a shift to the right brings in zeros.
    VshlU = 0xf300_0400,
    /// From D registers to a Q register.
    VmullS = 0xf280_0c00,
    /// From D registers to a Q register.
    VmullU = 0xf380_0c00,
}

/// `to = x op y`. The lane is that of the operands.
#[inline]
pub const fn vector_binary(op: VectorBinary, lane: Lane, to: Fpr, x: Fpr, y: Fpr) -> Word {
    let widens = matches!(op, VectorBinary::VmullS | VectorBinary::VmullU);
    let to = to.of(if widens { Width::Q } else { x.width() });
    let (x, y) = (x.of(if widens { Width::D } else { y.width() }), y.of(x.width()));
    Word(op as u32 | (lane as u32) << 20 | x.length() | to.d() | x.n() | y.m())
}

/// An operation on two vector registers, of which the first takes the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics, with S or U for the signedness")]
#[repr(u32)]
#[non_exhaustive]
pub enum VectorUnary {
    Vrev64 = 0xf3b0_0000,
    Vrev32 = 0xf3b0_0080,
    Vrev16 = 0xf3b0_0100,
    VpaddlS = 0xf3b0_0200,
    VpaddlU = 0xf3b0_0280,
    Vcnt = 0xf3b0_0500,
    Vmvn = 0xf3b0_0580,
    Vabs = 0xf3b1_0300,
    Vneg = 0xf3b1_0380,
    /// Writes both registers.
    Vtrn = 0xf3b2_0080,
    /// Writes both registers.
    Vuzp = 0xf3b2_0100,
    /// Writes both registers.
    Vzip = 0xf3b2_0180,
    /// From a Q register to a D register.
    Vqmovun = 0xf3b2_0240,
    /// From a Q register to a D register.
    VqmovnS = 0xf3b2_0280,
    /// `vcvt.f32.s32`.
    FromSigned = 0xf3b3_0600,
    /// `vcvt.f32.u32`.
    FromUnsigned = 0xf3b3_0680,
    /// `vcvt.s32.f32`.
    ToSigned = 0xf3b3_0700,
    /// `vcvt.u32.f32`.
    ToUnsigned = 0xf3b3_0780,
}

/// `to = op from`. Where lanes change their size, `lane` is the narrower.
#[inline]
pub const fn vector_unary(op: VectorUnary, lane: Lane, to: Fpr, from: Fpr) -> Word {
    let narrows = matches!(op, VectorUnary::Vqmovun | VectorUnary::VqmovnS);
    let (to, from) =
        if narrows { (to.of(Width::D), from.of(Width::Q)) } else { (to, from.of(to.width())) };
    Word(op as u32 | (lane as u32) << 18 | to.length() | to.d() | from.m())
}

const fn by_constant(op: u32, size_and_count: u8, to: Fpr, from: Fpr) -> Word {
    let field = (size_and_count as u32 & 63) << 16 | (size_and_count as u32 >> 6) << 7;
    Word(op | field | from.length() | to.d() | from.m())
}

/// `vshl` by less than the lane's width.
pub const fn shift_left(lane: Lane, to: Fpr, from: Fpr, count: u8) -> Word {
    let op = 0xf280_0510 | require(count < lane.bits());
    by_constant(op, lane.bits() | count, to.of(from.width()), from)
}

/// `vshr` by 1 up to the lane's width.
pub const fn shift_right(is_signed: bool, lane: Lane, to: Fpr, from: Fpr, count: u8) -> Word {
    let op = 0xf280_0010 | bit(!is_signed, 24) | require(count > 0 && count <= lane.bits());
    by_constant(op, (2 * lane.bits()).wrapping_sub(count), to.of(from.width()), from)
}

/// `vmovl`: widens the lanes of a D register into a Q register.
pub const fn widen(is_signed: bool, lane: Lane, to: Fpr, from: Fpr) -> Word {
    let op = 0xf280_0a10 | bit(!is_signed, 24) | require(lane.bits() < 64);
    by_constant(op, lane.bits(), to.of(Width::Q), from.of(Width::D))
}

/// `vext`: the bytes of the Q register `low` from `start` on, and then those of `high`.
pub const fn extract_bytes(to: Fpr, low: Fpr, high: Fpr, start: u8) -> Word {
    let registers = to.of(Width::Q).d() | low.of(Width::Q).n() | high.of(Width::Q).m();
    Word(0xf2b0_0040 | (start as u32) << 8 | registers | require(start < 16))
}

/// `vtbl`: looks up the bytes of a D register in a Q register. A number above 15 gives 0.
pub const fn look_up(to: Fpr, table: Fpr, numbers: Fpr) -> Word {
    Word(0xf3b0_0900 | to.of(Width::D).d() | table.of(Width::Q).n() | numbers.of(Width::D).m())
}

/// `vmov` or `vmvn` of a constant.
#[inline]
pub const fn vector_constant(to: Fpr, constant: VectorImmediate) -> Word {
    let (byte, form) = (constant.byte as u32, (constant.cmode as u32) << 8 | bit(constant.op, 5));
    let byte = (byte >> 7) << 24 | (byte >> 4 & 7) << 16 | byte & 15;
    Word(0xf280_0010 | byte | form | to.length() | to.d() | require(constant.cmode < 16))
}

/// `vdup` of a core register.
pub const fn duplicate(lane: Lane, to: Fpr, from: Gpr) -> Word {
    let size = bit(matches!(lane, Lane::I8), 22) | bit(matches!(lane, Lane::I16), 5);
    // A rotation keeps an invalid field invalid.
    let length = to.length().rotate_left(15);
    Word(0xee80_0b10 | size | length | to.n() | from.at(12) | require(lane.bits() < 64))
}

/// `vdup` of a lane of a D register.
pub const fn duplicate_lane(lane: Lane, to: Fpr, from: Fpr, index: u8) -> Word {
    let number = lane.numbered(index) << 16 | lane.require_index(index);
    Word(0xf3b0_0c00 | number | to.length() | to.d() | from.of(Width::D).m())
}

/// `vmov` from a core register to a lane of a D register.
pub const fn set_lane(lane: Lane, to: Fpr, index: u8, from: Gpr) -> Word {
    let byte = lane.numbered(index) >> 1;
    let place = match lane {
        Lane::I8 => 8 | byte,
        Lane::I16 => byte,
        _ => byte & 4,
    };
    let number = (place >> 2) << 21 | (place & 3) << 5 | lane.require_index(index);
    Word(0xee00_0b10 | number | to.of(Width::D).n() | from.at(12))
}

/// `vmov` from a lane of a D register to a core register, widened.
pub const fn get_lane(is_signed: bool, lane: Lane, to: Gpr, from: Fpr, index: u8) -> Word {
    Word(set_lane(lane, from, index, to).0 | 1 << 20 | bit(!is_signed && lane.bits() < 32, 23))
}
