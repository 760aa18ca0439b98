//! The x87 instructions that `long double` and cdecl's float results need.

use super::{Assembler, Checks, Mem, Opcode, Size};

/// What an x87 load or store finds in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum X87Format {
    /// A 32-bit float.
    Single,
    /// A 64-bit float.
    Double,
    /// An 80-bit float.
    Extended,
    /// A 64-bit integer. A store truncates.
    Integer,
}

/// Instructions on the top of the x87 stack, and on the number below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u16)]
pub enum X87 {
    /// `faddp st(1), st`.
    Faddp = 0xdec1,
    /// `fsubp st(1), st`.
    Fsubp = 0xdee9,
    /// `fmulp st(1), st`.
    Fmulp = 0xdec9,
    /// `fdivp st(1), st`.
    Fdivp = 0xdef9,
    /// `fsqrt`.
    Fsqrt = 0xd9fa,
    /// `fucomip st, st(1)`.
    Fucomip = 0xdfe9,
    /// `fstp st(0)`.
    Pop = 0xddd8,
}

impl<C: Checks> Assembler<'_, C> {
    /// `fld` or `fild`; or else `fstp` or `fisttp`.
    pub fn x87_transfer(&mut self, is_load: bool, format: X87Format, mem: Mem) {
        let (byte, digit) = match (format, is_load) {
            (X87Format::Single, true) => (0xd9, 0),
            (X87Format::Single, false) => (0xd9, 3),
            (X87Format::Double, true) => (0xdd, 0),
            (X87Format::Double, false) => (0xdd, 3),
            (X87Format::Extended, true) => (0xdb, 5),
            (X87Format::Extended, false) => (0xdb, 7),
            (X87Format::Integer, true) => (0xdf, 5),
            (X87Format::Integer, false) => (0xdd, 1),
        };
        self.legacy(Opcode::base(byte), Size::Dword, 0, digit, mem.into());
    }

    /// `fld` or `fstp`, of a float of this size.
    pub fn x87(&mut self, is_load: bool, size: Size, mem: Mem) {
        let format = if size == Size::Qword { X87Format::Double } else { X87Format::Single };
        self.x87_transfer(is_load, format, mem);
    }

    /// An instruction on the stack alone.
    pub fn x87_stack(&mut self, op: X87) {
        self.code.extend_from_slice(&(op as u16).to_be_bytes());
    }
}
