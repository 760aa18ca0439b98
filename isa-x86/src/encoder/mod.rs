//! Writes x86 instructions as bytes.
//!
//! The encodings of 32-bit and 64-bit mode agree wherever both have an instruction. For 32-bit mode,
//! keep to registers 0 to 7, byte registers 0 to 3, and sizes below [`Size::Qword`].
//!
//! ```
//! use farrier_isa_x86::encoder::{Alu, Assembler, Mem, RAX, RDI, Size};
//!
//! let mut code = Vec::new();
//! let mut asm = Assembler::new(&mut code);
//! asm.alu(Alu::Add, Size::Dword, RAX, Mem::at(RDI, 8));
//! asm.ret(0);
//! assert_eq!(code, [0x03, 0x47, 0x08, 0xc3]);
//! ```

mod integer;
mod operands;
mod sse;

pub use integer::{Alu, Bmi, Cond, RegRm, RmReg, Shift, Unary};
pub use operands::{Mem, R11, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, Reg, Rm, Size};
pub use sse::{Form, Sse};

/// The part of the opcode space that an instruction is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Map {
    Base,
    X0F,
    X38,
    X3A,
}

/// An opcode with its mandatory prefix, which is 0 for none.
#[derive(Clone, Copy, Debug)]
struct Opcode {
    prefix: u8,
    map: Map,
    byte: u8,
}

impl Opcode {
    #[inline]
    const fn base(byte: u8) -> Self {
        Self { prefix: 0, map: Map::Base, byte }
    }

    #[inline]
    const fn x0f(byte: u8) -> Self {
        Self { prefix: 0, map: Map::X0F, byte }
    }

    /// With its prefixes. `rex` holds the bits R, X and B, and 0x40 if a byte register needs it.
    #[inline(always)]
    const fn bytes(self, size: Size, rex: u8) -> Bytes {
        let rex = rex | (matches!(size, Size::Qword) as u8) << 3;
        Bytes::of(self.byte)
            .after_if(matches!(self.map, Map::X38), 0x38)
            .after_if(matches!(self.map, Map::X3A), 0x3a)
            .after_if(!matches!(self.map, Map::Base), 0x0f)
            .after_if(rex != 0, 0x40 | rex)
            .after_if(self.prefix != 0, self.prefix)
            .after_if(matches!(size, Size::Word), 0x66)
    }

    /// Of two adjacent opcodes, the even one is for bytes.
    #[inline]
    const fn sized(self, size: Size) -> Self {
        Self { byte: self.byte | !matches!(size, Size::Byte) as u8, ..self }
    }
}

/// Appends instructions to a vector.
#[derive(Debug)]
pub struct Assembler<'a> {
    code: &'a mut Vec<u8>,
}

impl<'a> Assembler<'a> {
    /// An assembler that appends to `code`.
    #[inline]
    pub fn new(code: &'a mut Vec<u8>) -> Self {
        Self { code }
    }

    #[inline]
    fn byte(&mut self, byte: u8) {
        self.code.push(byte);
    }

    #[inline]
    fn dword(&mut self, value: i32) {
        self.code.extend_from_slice(&value.to_le_bytes());
    }

    /// An immediate of an operation's size. One for a quadword is sign-extended from 32 bits.
    #[inline]
    fn immediate(&mut self, size: Size, value: i32) {
        match size {
            Size::Byte => self.byte(value as u8),
            Size::Word => self.code.extend_from_slice(&(value as u16).to_le_bytes()),
            Size::Dword | Size::Qword => self.dword(value),
        }
    }

    /// Appends the bytes with one store of a fixed size, which is much quicker than one for each.
    #[inline(always)]
    fn append(&mut self, Bytes { bits, len }: Bytes) {
        let end = self.code.len() + len as usize;
        self.code.extend_from_slice(&bits.to_le_bytes());
        self.code.truncate(end);
    }

    /// An instruction with no ModRM byte.
    #[inline(always)]
    fn head(&mut self, opcode: Opcode, size: Size, rex: u8) {
        self.append(opcode.bytes(size, rex));
    }

    /// An instruction with a ModRM byte, whose middle field is `field`.
    #[inline(always)]
    fn legacy(&mut self, opcode: Opcode, size: Size, byte_rex: u8, field: u8, rm: Rm) {
        self.with_operand(opcode.bytes(size, byte_rex | field >> 3 << 2 | rm.rex()), field, rm);
    }

    /// A 128-bit or scalar VEX instruction.
    fn vex(&mut self, opcode: Opcode, is_wide: bool, field: u8, extra: Reg, rm: Rm) {
        let prefix = match opcode.prefix {
            0 => 0,
            0x66 => 1,
            0xf3 => 2,
            _ => 3,
        };
        let tail = (!extra.number() & 15) << 3 | prefix;
        let inverted = !(field >> 3 << 2 | rm.rex()) << 5;
        let head = if opcode.map == Map::X0F && !is_wide && rm.rex() == 0 {
            Bytes::of(0xc5).then(inverted & 0x80 | tail)
        } else {
            Bytes::of(0xc4).then(inverted | opcode.map as u8).then(u8::from(is_wide) << 7 | tail)
        };
        self.with_operand(head.then(opcode.byte), field, rm);
    }

    #[inline(always)]
    fn with_operand(&mut self, head: Bytes, field: u8, rm: Rm) {
        let field = (field & 7) << 3;
        match rm {
            Rm::Reg(reg) => self.append(head.then(0xc0 | field | reg.low())),
            Rm::Mem(mem) => self.with_memory(head, field, mem),
            Rm::Displacement => self.append(head.then(field | 5)),
        }
    }

    fn with_memory(&mut self, head: Bytes, field: u8, mem: Mem) {
        // Base 5 needs a displacement, and base 4 a SIB byte.
        let base = mem.sib & 7;
        let is_long = i8::try_from(mem.offset).is_err();
        let mode = u8::from((mem.offset != 0) | (base == 5)) + u8::from(is_long);
        // Modes 0, 1 and 2 have 0, 1 and 4 bytes of displacement.
        let (mode, len) = if mem.has_base { (mode << 6, mode * mode) } else { (0, 4) };
        let has_sib = mem.index().is_some() | (base == 4) | !mem.has_base;
        let Bytes { bits, len: most } =
            head.then(mode | field | if has_sib { 4 } else { base }).then(mem.sib);
        self.append(Bytes { bits, len: most - u32::from(!has_sib) });
        self.append(Bytes { bits: mem.offset as u64, len: len.into() });
    }
}

/// Up to eight bytes of an instruction: all that comes before a displacement.
#[derive(Clone, Copy)]
struct Bytes {
    bits: u64,
    len: u32,
}

impl Bytes {
    #[inline(always)]
    const fn of(byte: u8) -> Self {
        Self { bits: byte as u64, len: 1 }
    }

    #[inline(always)]
    const fn then(self, byte: u8) -> Self {
        Self { bits: self.bits | (byte as u64) << (8 * self.len), len: self.len + 1 }
    }

    #[inline(always)]
    const fn after_if(self, is_present: bool, byte: u8) -> Self {
        if is_present {
            Self { bits: self.bits << 8 | byte as u64, len: self.len + 1 }
        } else {
            self
        }
    }
}
