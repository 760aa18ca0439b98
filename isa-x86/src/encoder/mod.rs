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
    const fn base(byte: u8) -> Self {
        Self { prefix: 0, map: Map::Base, byte }
    }

    const fn x0f(byte: u8) -> Self {
        Self { prefix: 0, map: Map::X0F, byte }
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

    /// Prefixes and opcode. `rex` holds the bits R, X and B, and 0x40 if a byte register needs it.
    #[inline]
    fn head(&mut self, opcode: Opcode, size: Size, rex: u8) {
        if size == Size::Word {
            self.byte(0x66);
        }
        if opcode.prefix != 0 {
            self.byte(opcode.prefix);
        }
        let rex = rex | u8::from(size == Size::Qword) << 3;
        if rex != 0 {
            self.byte(0x40 | rex);
        }
        match opcode.map {
            Map::Base => self.byte(opcode.byte),
            Map::X0F => self.code.extend_from_slice(&[0x0f, opcode.byte]),
            Map::X38 => self.code.extend_from_slice(&[0x0f, 0x38, opcode.byte]),
            Map::X3A => self.code.extend_from_slice(&[0x0f, 0x3a, opcode.byte]),
        }
    }

    /// An instruction with a ModRM byte, whose middle field is `field`.
    fn legacy(&mut self, opcode: Opcode, size: Size, byte_rex: u8, field: u8, rm: Rm) {
        self.head(opcode, size, byte_rex | field >> 3 << 2 | rm.rex());
        self.modrm(field, rm);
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
        if opcode.map == Map::X0F && !is_wide && rm.rex() == 0 {
            self.code.extend_from_slice(&[0xc5, inverted & 0x80 | tail, opcode.byte]);
        } else {
            let last = u8::from(is_wide) << 7 | tail;
            self.code.extend_from_slice(&[0xc4, inverted | opcode.map as u8, last, opcode.byte]);
        }
        self.modrm(field, rm);
    }

    #[inline]
    fn modrm(&mut self, field: u8, rm: Rm) {
        let field = (field & 7) << 3;
        match rm {
            Rm::Reg(reg) => self.byte(0xc0 | field | reg.low()),
            Rm::Mem(mem) => self.memory(field, mem),
            Rm::Displacement => self.byte(field | 5),
        }
    }

    #[inline]
    fn memory(&mut self, field: u8, Mem { base, index, offset }: Mem) {
        let scaled = index.map(|(index, shift)| shift << 6 | index.low() << 3);
        let Some(base) = base else {
            self.code.extend_from_slice(&[field | 4, scaled.unwrap_or(0x20) | 5]);
            return self.dword(offset);
        };
        // With no displacement, base 5 means something else; so does base 4 with no SIB byte.
        let mode = match i8::try_from(offset) {
            Ok(0) if base.low() != 5 => 0,
            Ok(_) => 0x40,
            Err(_) => 0x80,
        };
        if scaled.is_some() || base.low() == 4 {
            self.code.extend_from_slice(&[mode | field | 4, scaled.unwrap_or(0x20) | base.low()]);
        } else {
            self.byte(mode | field | base.low());
        }
        match mode {
            0 => {}
            0x40 => self.byte(offset as u8),
            _ => self.dword(offset),
        }
    }
}
