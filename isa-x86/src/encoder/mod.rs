//! Writes x86 instructions as bytes.
//!
//! The encodings of 32-bit and 64-bit mode agree wherever both have an instruction.
//! [`Assembler::new_32`] keeps to registers 0 to 7, byte registers 0 to 3, and sizes below
//! [`Size::Qword`].
//!
//! No operand is cut to fit. An immediate fits if its size holds it, signed or unsigned. A count
//! fits if it is below 32, or 64 for a quadword. An instruction with no encoding becomes `ud2`, and
//! [`Assembler::finish`] gives the error.
//!
//! ```
//! use farrier_isa_x86::encoder::{Alu, Assembler, Mem, RAX, RDI, Size};
//!
//! let mut code = Vec::new();
//! let mut asm = Assembler::new(&mut code);
//! asm.alu(Alu::Add, Size::Dword, RAX, Mem::at(RDI, 8));
//! asm.ret(0);
//! asm.finish().unwrap();
//! assert_eq!(code, [0x03, 0x47, 0x08, 0xc3]);
//! ```

mod checks;
mod integer;
mod operands;
mod sse;
mod x87;

use std::hint::select_unpredictable;

#[cfg(feature = "backend")]
pub(crate) use checks::Trusted;
pub use checks::{Checked, Checks};
pub use farrier_asm::{Error, Label};
pub use integer::{Alu, Bmi, Cond, RegRm, RmReg, Shift, Unary};
use operands::HAS_SIB;
pub use operands::{Mem, R11, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP, Reg, Rm, Size};
pub use sse::{Form, Sse};
pub use x87::{X87, X87Format};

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

    /// Of two adjacent opcodes, the even one is for bytes.
    #[inline]
    const fn sized(self, size: Size) -> Self {
        Self { byte: self.byte | !matches!(size, Size::Byte) as u8, ..self }
    }
}

/// Appends instructions to a vector.
#[derive(Debug)]
pub struct Assembler<'a, C = Checked> {
    code: &'a mut Vec<u8>,
    checks: C,
}

impl<C: Checks> Assembler<'_, C> {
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

    /// Appends an instruction, up to its immediate.
    #[inline(always)]
    fn append(&mut self, write: impl FnOnce(&mut InstBytes<'_>)) {
        let start = self.code.len();
        self.code.extend_from_slice(&[0; MAX_BYTES]);
        let bytes = self.code.last_chunk_mut().expect("the room has just been made");
        let mut inst = InstBytes { bytes, len: 0 };
        write(&mut inst);
        let end = start + inst.len;
        self.code.truncate(end);
    }

    /// An instruction with no ModRM byte.
    #[inline(always)]
    fn head(&mut self, opcode: Opcode, size: Size, rex: u8) {
        if self.refuses_registers(rex <= 1, rex != 0 || size == Size::Qword) {
            return;
        }
        self.append(
            #[inline(always)]
            |inst| inst.opcode(opcode, size, rex),
        );
    }

    /// An instruction with a ModRM byte, whose middle field is `field`.
    #[inline(always)]
    fn legacy(&mut self, opcode: Opcode, size: Size, byte_rex: u8, field: u8, rm: Rm) {
        let rex = byte_rex | field >> 3 << 2 | rm.rex();
        if self.refuses_registers(field < 16 && rm.exists(), rex != 0 || size == Size::Qword) {
            return;
        }
        self.append(
            #[inline(always)]
            |inst| {
                inst.opcode(opcode, size, rex);
                inst.operand(field, rm);
            },
        );
    }

    /// A 128-bit or scalar VEX instruction.
    fn vex(&mut self, opcode: Opcode, is_wide: bool, field: u8, extra: Reg, rm: Rm) {
        if !self.refuses_registers(true, is_wide) {
            self.vex_with_bit(opcode, is_wide, field, extra, rm);
        }
    }

    /// The same where the bit W may say something else than that a general register has 64 bits.
    fn vex_with_bit(&mut self, opcode: Opcode, is_wide: bool, field: u8, extra: Reg, rm: Rm) {
        let highest = field.max(extra.number());
        if self.refuses_registers(highest < 16 && rm.exists(), highest > 7 || rm.rex() != 0) {
            return;
        }
        let prefix = match opcode.prefix {
            0 => 0,
            0x66 => 1,
            0xf3 => 2,
            _ => 3,
        };
        let tail = (!extra.number() & 15) << 3 | prefix;
        let inverted = !(field >> 3 << 2 | rm.rex()) << 5;
        self.append(|inst| {
            if opcode.map == Map::X0F && !is_wide && rm.rex() == 0 {
                inst.put([0xc5, inverted & 0x80 | tail, opcode.byte]);
            } else {
                let last = u8::from(is_wide) << 7 | tail;
                inst.put([0xc4, inverted | opcode.map as u8, last, opcode.byte]);
            }
            inst.operand(field, rm);
        });
    }
}

/// No instruction is longer.
const MAX_BYTES: usize = 16;

/// The place of one instruction. A byte that may be absent is written anyway, and then perhaps
/// overwritten, which is quicker than a branch.
struct InstBytes<'a> {
    bytes: &'a mut [u8; MAX_BYTES],
    len: usize,
}

impl InstBytes<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put_first(N, bytes);
    }

    #[inline(always)]
    fn put_first<const N: usize>(&mut self, count: usize, bytes: [u8; N]) {
        self.bytes[self.len..][..N].copy_from_slice(&bytes);
        self.len += count;
    }

    #[inline(always)]
    fn put_if(&mut self, is_present: bool, byte: u8) {
        self.put_first(is_present.into(), [byte]);
    }

    /// With its prefixes. `rex` holds the bits R, X and B, and 0x40 if a byte register needs it.
    #[inline(always)]
    fn opcode(&mut self, Opcode { prefix, map, byte }: Opcode, size: Size, rex: u8) {
        let rex = rex | u8::from(size == Size::Qword) << 3;
        self.put_if(size == Size::Word, 0x66);
        self.put_if(prefix != 0, prefix);
        self.put_if(rex != 0, 0x40 | rex);
        self.put_if(map != Map::Base, 0x0f);
        self.put_if(matches!(map, Map::X38 | Map::X3A), if map == Map::X38 { 0x38 } else { 0x3a });
        self.put([byte]);
    }

    #[inline(always)]
    fn operand(&mut self, field: u8, rm: Rm) {
        let field = (field & 7) << 3;
        match rm {
            Rm::Reg(reg) => self.put([0xc0 | field | reg.low()]),
            Rm::Mem(mem) => self.memory(field, mem),
            Rm::Displacement => self.put([field | 5]),
        }
    }

    #[inline(always)]
    fn memory(&mut self, field: u8, mem: Mem) {
        if !mem.has_base {
            self.put([field | HAS_SIB, mem.sib]);
            return self.put(mem.offset.to_le_bytes());
        }
        // The mode, and above it the size of the displacement. Base 5 always needs one.
        let is_absent = (mem.offset == 0) & (mem.sib & 7 != 5);
        let form: u16 = select_unpredictable(is_absent, 0x000, 0x140);
        let [mode, size] =
            select_unpredictable(i8::try_from(mem.offset).is_ok(), form, 0x480).to_le_bytes();
        self.put_first(1 + usize::from(mem.field == HAS_SIB), [mode | field | mem.field, mem.sib]);
        self.put_first(size.into(), mem.offset.to_le_bytes());
    }
}
