//! Loads, stores and barriers.

use farrier_asm::require;

use super::{Fpr, Gpr, Width, Word, bit};

/// A load or store of a core register. None needs alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the mnemonics")]
#[repr(u32)]
#[non_exhaustive]
pub enum Transfer {
    Ldr = 0xe510_0000,
    Ldrb = 0xe550_0000,
    Str = 0xe500_0000,
    Strb = 0xe540_0000,
    Ldrh = 0xe110_00b0,
    Ldrsb = 0xe110_00d0,
    Ldrsh = 0xe110_00f0,
    Strh = 0xe100_00b0,
}

impl Transfer {
    /// Whether it has the format with the longer offset, and a shift for its index.
    #[inline]
    pub const fn has_12_bit_offset(self) -> bool {
        self as u32 & 1 << 26 != 0
    }

    /// The greatest offset either way.
    #[inline]
    pub const fn max_offset(self) -> u32 {
        if self.has_12_bit_offset() { 0xfff } else { 0xff }
    }
}

/// An access at an offset within [`Transfer::max_offset`].
#[inline]
pub const fn transfer(op: Transfer, data: Gpr, base: Gpr, offset: i32) -> Option<Word> {
    let size = offset.unsigned_abs();
    if size > op.max_offset() {
        return None;
    }
    let size = if op.has_12_bit_offset() { size } else { 1 << 22 | (size >> 4) << 8 | size & 15 };
    Some(Word(op as u32 | bit(offset >= 0, 23) | base.at(16) | data.at(12) | size))
}

/// An access at `base + (index << shift)`. Only one with
/// [a 12-bit offset](Transfer::has_12_bit_offset) can shift.
#[inline]
pub const fn transfer_indexed(
    op: Transfer,
    data: Gpr,
    base: Gpr,
    index: Gpr,
    shift: u8,
) -> Option<Word> {
    if shift > if op.has_12_bit_offset() { 31 } else { 0 } {
        return None;
    }
    let index = bit(op.has_12_bit_offset(), 25) | (shift as u32) << 7 | index.at(0);
    Some(Word(op as u32 | 1 << 23 | base.at(16) | data.at(12) | index))
}

/// The greatest offset of [`transfer_float`] either way.
pub const MAX_FLOAT_OFFSET: u32 = 0x3fc;

/// `vldr` or `vstr` of an S or D register. Offset and address must be multiples of 4.
#[inline]
pub const fn transfer_float(loads: bool, data: Fpr, base: Gpr, offset: i32) -> Option<Word> {
    let size = offset.unsigned_abs();
    if size & !MAX_FLOAT_OFFSET != 0 {
        return None;
    }
    let address = bit(offset >= 0, 23) | base.at(16) | size >> 2;
    Some(Word(0xed00_0a00 | bit(loads, 20) | data.precision() | data.d() | address))
}

/// `vld1` or `vst1` of a register of any width. It needs no alignment.
#[inline]
pub const fn transfer_vector(loads: bool, data: Fpr, address: Gpr) -> Word {
    let list = match data.width() {
        Width::S => 0x80_0800 | data.as_lane().0.d() | (data.as_lane().1 as u32) << 7,
        Width::D => 0x700 | data.d(),
        Width::Q => 0xa00 | data.d(),
    };
    Word(0xf400_000f | bit(loads, 21) | address.at(16) | list)
}

const fn register_list(registers: u32) -> u32 {
    registers | require(matches!(registers, 1..=0xffff))
}

/// Pushes the registers whose [masks](Gpr::mask) are set, the lowest to the lowest address.
pub const fn push(registers: u32) -> Word {
    Word(0xe92d_0000 | register_list(registers))
}

/// Undoes [`push`].
pub const fn pop(registers: u32) -> Word {
    Word(0xe8bd_0000 | register_list(registers))
}

/// `vpush`, or `vpop` if it `loads`, of 1 to 16 consecutive D registers.
pub const fn stack_doubles(loads: bool, first: Fpr, count: u8) -> Word {
    let exist = count > 0 && count <= 16 && first.number() <= 32 - count;
    let op = if loads { 0xecbd_0b00 } else { 0xed2d_0b00 };
    Word(op | first.of(Width::D).d() | (2 * count as u32) | require(exist))
}

/// The size of an exclusive access. Its discriminant is its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusive {
    /// 4 bytes.
    Word,
    /// 8 bytes, in an even register and the next.
    Pair,
    /// 1 byte.
    Byte,
    /// 2 bytes.
    Half,
}

impl Exclusive {
    const fn require_even(self, first: Gpr) -> u32 {
        require(!matches!(self, Self::Pair) || first.at(0).is_multiple_of(2))
    }
}

/// `ldrex` and its kin.
pub const fn load_exclusive(size: Exclusive, to: Gpr, address: Gpr) -> Word {
    Word(0xe190_0f9f | (size as u32) << 21 | address.at(16) | to.at(12) | size.require_even(to))
}

/// `strex` and its kin. `status` becomes 0 if it stored.
pub const fn store_exclusive(size: Exclusive, status: Gpr, from: Gpr, address: Gpr) -> Word {
    Word(
        0xe180_0f90
            | (size as u32) << 21
            | address.at(16)
            | status.at(12)
            | from.at(0)
            | size.require_even(from),
    )
}

/// A full barrier among the cores that one operating system runs on.
pub const DMB_ISH: Word = Word(0xf57f_f05b);

/// `pld`.
pub const fn prefetch(address: Gpr) -> Word {
    Word(0xf5d0_f000 | address.at(16))
}
