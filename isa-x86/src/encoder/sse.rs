//! Float and vector instructions, in their SSE and their 128-bit AVX encodings.

use super::{Assembler, Checks, Map, Opcode, Reg, Rm, Size};

/// The operands of an instruction. *x* is a vector register, *r* a general one and *m* memory. Where
/// SSE overwrites its first operand, AVX has a further source, given here in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// x, x/m
    Unary,
    /// x, m
    Load,
    /// m, x
    Store,
    /// x, (x,) x/m
    Binary,
    /// x, (x,) x/m, where the further source gives only the upper lanes.
    Merging,
    /// x, (x,) and an immediate; with this digit as part of the opcode.
    Shift(u8),
    /// x, r/m
    FromInt,
    /// x, (x,) r/m, where the further source gives only the upper lanes.
    Convert,
    /// x, (x,) r/m
    Insert,
    /// r, x/m
    ToInt,
    /// r/m, x
    Extract,
}

#[derive(Clone, Copy)]
struct Entry {
    opcode: Opcode,
    form: Form,
    memory_bytes: u8,
    flags: u8,
}

const PLAIN: u8 = 0;
const IMMEDIATE: u8 = 1;
/// It has a 64-bit general operand.
const WIDE: u8 = 2;

macro_rules! instructions {
    ($(($form:expr, $bytes:literal, $flags:expr) {
        $($name:ident $prefix:literal $map:ident $byte:literal,)*
    })*) => {
        /// An instruction, named for its mnemonic. A suffix tells forms of one mnemonic apart: `In`
        /// and `Out` for direction, `By` for an immediate count, `Wide` for a 64-bit integer.
        /// The broadcasts exist only in AVX.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the variants are mnemonics")]
        #[non_exhaustive]
        pub enum Sse {
            $($($name,)*)*
        }

        impl Sse {
            /// Every instruction.
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];
        }

        const ENTRIES: &[Entry] = {
            use Form::*;
            &[$($(Entry {
                opcode: Opcode { prefix: $prefix, map: Map::$map, byte: $byte },
                form: $form,
                memory_bytes: $bytes,
                flags: $flags,
            },)*)*]
        };
    };
}

instructions! {
    (Unary, 16, PLAIN) {
        Movaps 0x00 X0F 0x28,      Movups 0x00 X0F 0x10,      Sqrtps 0x00 X0F 0x51,
        Sqrtpd 0x66 X0F 0x51,      Cvtdq2ps 0x00 X0F 0x5b,    Cvttps2dq 0xf3 X0F 0x5b,
        Cvttpd2dq 0x66 X0F 0xe6,   Cvtpd2ps 0x66 X0F 0x5a,    Pabsb 0x66 X38 0x1c,
        Pabsw 0x66 X38 0x1d,       Pabsd 0x66 X38 0x1e,       Ptest 0x66 X38 0x17,
    }
    (Unary, 16, IMMEDIATE) {
        Pshufd 0x66 X0F 0x70,      Pshuflw 0xf2 X0F 0x70,     Pshufhw 0xf3 X0F 0x70,
        Roundps 0x66 X3A 0x08,     Roundpd 0x66 X3A 0x09,
    }
    (Unary, 8, PLAIN) {
        Movq 0xf3 X0F 0x7e,        Movddup 0xf2 X0F 0x12,     Ucomisd 0x66 X0F 0x2e,
        Cvtdq2pd 0xf3 X0F 0xe6,    Cvtps2pd 0x00 X0F 0x5a,    Pmovsxbw 0x66 X38 0x20,
        Pmovsxwd 0x66 X38 0x23,    Pmovsxdq 0x66 X38 0x25,    Pmovzxbw 0x66 X38 0x30,
        Pmovzxwd 0x66 X38 0x33,    Pmovzxdq 0x66 X38 0x35,
    }
    (Unary, 4, PLAIN) { Ucomiss 0x00 X0F 0x2e, Pbroadcastd 0x66 X38 0x58, }
    (Unary, 2, PLAIN) { Pbroadcastw 0x66 X38 0x79, }
    (Unary, 1, PLAIN) { Pbroadcastb 0x66 X38 0x78, }
    (Load, 8, PLAIN) { Movsd 0xf2 X0F 0x10, }
    (Load, 4, PLAIN) { Movss 0xf3 X0F 0x10, Broadcastss 0x66 X38 0x18, }
    (Store, 16, PLAIN) { MovupsOut 0x00 X0F 0x11, }
    (Store, 8, PLAIN) { MovsdOut 0xf2 X0F 0x11, }
    (Store, 4, PLAIN) { MovssOut 0xf3 X0F 0x11, }
    (Merging, 8, PLAIN) { Sqrtsd 0xf2 X0F 0x51, Cvtsd2ss 0xf2 X0F 0x5a, }
    (Merging, 4, PLAIN) { Sqrtss 0xf3 X0F 0x51, Cvtss2sd 0xf3 X0F 0x5a, }
    (Merging, 8, IMMEDIATE) { Roundsd 0x66 X3A 0x0b, }
    (Merging, 4, IMMEDIATE) { Roundss 0x66 X3A 0x0a, }
    (Binary, 4, PLAIN) {
        Addss 0xf3 X0F 0x58,       Mulss 0xf3 X0F 0x59,       Subss 0xf3 X0F 0x5c,
        Minss 0xf3 X0F 0x5d,       Divss 0xf3 X0F 0x5e,       Maxss 0xf3 X0F 0x5f,
    }
    (Binary, 8, PLAIN) {
        Addsd 0xf2 X0F 0x58,       Mulsd 0xf2 X0F 0x59,       Subsd 0xf2 X0F 0x5c,
        Minsd 0xf2 X0F 0x5d,       Divsd 0xf2 X0F 0x5e,       Maxsd 0xf2 X0F 0x5f,
    }
    (Binary, 4, IMMEDIATE) { Cmpss 0xf3 X0F 0xc2, Insertps 0x66 X3A 0x21, }
    (Binary, 8, IMMEDIATE) { Cmpsd 0xf2 X0F 0xc2, }
    (Binary, 16, IMMEDIATE) {
        Cmpps 0x00 X0F 0xc2,       Cmppd 0x66 X0F 0xc2,       Shufps 0x00 X0F 0xc6,
        Shufpd 0x66 X0F 0xc6,      Blendps 0x66 X3A 0x0c,     Pblendw 0x66 X3A 0x0e,
        Palignr 0x66 X3A 0x0f,
    }
    (Binary, 16, PLAIN) {
        Andps 0x00 X0F 0x54,       Andnps 0x00 X0F 0x55,      Orps 0x00 X0F 0x56,
        Xorps 0x00 X0F 0x57,       Addps 0x00 X0F 0x58,       Mulps 0x00 X0F 0x59,
        Subps 0x00 X0F 0x5c,       Minps 0x00 X0F 0x5d,       Divps 0x00 X0F 0x5e,
        Maxps 0x00 X0F 0x5f,       Addpd 0x66 X0F 0x58,       Mulpd 0x66 X0F 0x59,
        Subpd 0x66 X0F 0x5c,       Minpd 0x66 X0F 0x5d,       Divpd 0x66 X0F 0x5e,
        Maxpd 0x66 X0F 0x5f,       Pand 0x66 X0F 0xdb,        Pandn 0x66 X0F 0xdf,
        Por 0x66 X0F 0xeb,         Pxor 0x66 X0F 0xef,        Paddb 0x66 X0F 0xfc,
        Paddw 0x66 X0F 0xfd,       Paddd 0x66 X0F 0xfe,       Paddq 0x66 X0F 0xd4,
        Psubb 0x66 X0F 0xf8,       Psubw 0x66 X0F 0xf9,       Psubd 0x66 X0F 0xfa,
        Psubq 0x66 X0F 0xfb,       Paddsb 0x66 X0F 0xec,      Paddsw 0x66 X0F 0xed,
        Paddusb 0x66 X0F 0xdc,     Paddusw 0x66 X0F 0xdd,     Psubsb 0x66 X0F 0xe8,
        Psubsw 0x66 X0F 0xe9,      Psubusb 0x66 X0F 0xd8,     Psubusw 0x66 X0F 0xd9,
        Pmullw 0x66 X0F 0xd5,      Pmulld 0x66 X38 0x40,      Pmuludq 0x66 X0F 0xf4,
        Pmuldq 0x66 X38 0x28,      Pmulhrsw 0x66 X38 0x0b,    Pmaddwd 0x66 X0F 0xf5,
        Pmaddubsw 0x66 X38 0x04,   Pminsb 0x66 X38 0x38,      Pminsw 0x66 X0F 0xea,
        Pminsd 0x66 X38 0x39,      Pminub 0x66 X0F 0xda,      Pminuw 0x66 X38 0x3a,
        Pminud 0x66 X38 0x3b,      Pmaxsb 0x66 X38 0x3c,      Pmaxsw 0x66 X0F 0xee,
        Pmaxsd 0x66 X38 0x3d,      Pmaxub 0x66 X0F 0xde,      Pmaxuw 0x66 X38 0x3e,
        Pmaxud 0x66 X38 0x3f,      Pavgb 0x66 X0F 0xe0,       Pavgw 0x66 X0F 0xe3,
        Pcmpeqb 0x66 X0F 0x74,     Pcmpeqw 0x66 X0F 0x75,     Pcmpeqd 0x66 X0F 0x76,
        Pcmpeqq 0x66 X38 0x29,     Pcmpgtb 0x66 X0F 0x64,     Pcmpgtw 0x66 X0F 0x65,
        Pcmpgtd 0x66 X0F 0x66,     Pcmpgtq 0x66 X38 0x37,     Packsswb 0x66 X0F 0x63,
        Packssdw 0x66 X0F 0x6b,    Packuswb 0x66 X0F 0x67,    Packusdw 0x66 X38 0x2b,
        Punpcklbw 0x66 X0F 0x60,   Punpcklwd 0x66 X0F 0x61,   Punpckldq 0x66 X0F 0x62,
        Punpcklqdq 0x66 X0F 0x6c,  Punpckhbw 0x66 X0F 0x68,   Punpckhwd 0x66 X0F 0x69,
        Punpckhdq 0x66 X0F 0x6a,   Punpckhqdq 0x66 X0F 0x6d,  Pshufb 0x66 X38 0x00,
        Psllw 0x66 X0F 0xf1,       Pslld 0x66 X0F 0xf2,       Psllq 0x66 X0F 0xf3,
        Psrlw 0x66 X0F 0xd1,       Psrld 0x66 X0F 0xd2,       Psrlq 0x66 X0F 0xd3,
        Psraw 0x66 X0F 0xe1,       Psrad 0x66 X0F 0xe2,
    }
    (Shift(6), 0, IMMEDIATE) {
        PsllwBy 0x66 X0F 0x71,     PslldBy 0x66 X0F 0x72,     PsllqBy 0x66 X0F 0x73,
    }
    (Shift(2), 0, IMMEDIATE) {
        PsrlwBy 0x66 X0F 0x71,     PsrldBy 0x66 X0F 0x72,     PsrlqBy 0x66 X0F 0x73,
    }
    (Shift(4), 0, IMMEDIATE) { PsrawBy 0x66 X0F 0x71, PsradBy 0x66 X0F 0x72, }
    (FromInt, 4, PLAIN) { Movd 0x66 X0F 0x6e, }
    (FromInt, 0, WIDE) { MovqIn 0x66 X0F 0x6e, }
    (Convert, 4, PLAIN) { Cvtsi2ss 0xf3 X0F 0x2a, Cvtsi2sd 0xf2 X0F 0x2a, }
    (Convert, 8, WIDE) { Cvtsi2ssWide 0xf3 X0F 0x2a, Cvtsi2sdWide 0xf2 X0F 0x2a, }
    (Insert, 1, IMMEDIATE) { Pinsrb 0x66 X3A 0x20, }
    (Insert, 2, IMMEDIATE) { Pinsrw 0x66 X0F 0xc4, }
    (Insert, 4, IMMEDIATE) { Pinsrd 0x66 X3A 0x22, }
    (Insert, 8, IMMEDIATE | WIDE) { Pinsrq 0x66 X3A 0x22, }
    (ToInt, 4, PLAIN) { Cvttss2si 0xf3 X0F 0x2c, }
    (ToInt, 8, PLAIN) { Cvttsd2si 0xf2 X0F 0x2c, }
    (ToInt, 4, WIDE) { Cvttss2siWide 0xf3 X0F 0x2c, }
    (ToInt, 8, WIDE) { Cvttsd2siWide 0xf2 X0F 0x2c, }
    (ToInt, 0, PLAIN) {
        Pmovmskb 0x66 X0F 0xd7,    Movmskps 0x00 X0F 0x50,    Movmskpd 0x66 X0F 0x50,
    }
    (Extract, 1, IMMEDIATE) { Pextrb 0x66 X3A 0x14, }
    (Extract, 2, IMMEDIATE) { Pextrw 0x66 X3A 0x15, }
    (Extract, 4, IMMEDIATE) { Pextrd 0x66 X3A 0x16, }
    (Extract, 8, IMMEDIATE | WIDE) { Pextrq 0x66 X3A 0x16, }
    (Extract, 4, PLAIN) { MovdOut 0x66 X0F 0x7e, }
    (Extract, 0, WIDE) { MovqOut 0x66 X0F 0x7e, }
}

impl Sse {
    /// Its operands.
    #[inline]
    pub const fn form(self) -> Form {
        ENTRIES[self as usize].form
    }

    /// The size of its memory operand; 0 if it can have none. Without AVX, one of 16 bytes must be
    /// aligned, except for `movups`.
    #[inline]
    pub const fn memory_bytes(self) -> u8 {
        ENTRIES[self as usize].memory_bytes
    }

    /// Whether it ends in an immediate byte.
    #[inline]
    pub const fn has_immediate(self) -> bool {
        ENTRIES[self as usize].flags & IMMEDIATE != 0
    }

    /// Whether it has a 64-bit general operand.
    #[inline]
    pub const fn is_wide(self) -> bool {
        ENTRIES[self as usize].flags & WIDE != 0
    }
}

impl<C: Checks> Assembler<'_, C> {
    /// The SSE encoding. `reg` is the operand that cannot be memory, and a shift ignores `rm`.
    pub fn sse(&mut self, op: Sse, reg: Reg, rm: impl Into<Rm>, immediate: u8) {
        let size = if op.is_wide() { Size::Qword } else { Size::Dword };
        let (field, rm) = match op.form() {
            Form::Shift(digit) => (digit, reg.into()),
            _ => (reg.number(), rm.into()),
        };
        self.legacy(ENTRIES[op as usize].opcode, size, 0, field, rm);
        self.code.extend(op.has_immediate().then_some(immediate));
    }

    /// `vfmadd231sd sum, x, y` for a quadword, or else `vfmadd231ss`.
    pub fn fma(&mut self, size: Size, sum: Reg, x: Reg, y: impl Into<Rm>) {
        let opcode = Opcode { prefix: 0x66, map: Map::X38, byte: 0xb9 };
        self.vex_with_bit(opcode, size == Size::Qword, sum.number(), x, y.into());
    }

    /// The AVX encoding: as [`Self::sse`], with the further source, which forms without one ignore.
    pub fn avx(&mut self, op: Sse, reg: Reg, source: Reg, rm: impl Into<Rm>, immediate: u8) {
        let (field, extra, rm) = match op.form() {
            Form::Shift(digit) => (digit, reg, source.into()),
            Form::Binary | Form::Merging | Form::Convert | Form::Insert => {
                (reg.number(), source, rm.into())
            }
            _ => (reg.number(), Reg::new(0), rm.into()),
        };
        self.vex(ENTRIES[op as usize].opcode, op.is_wide(), field, extra, rm);
        self.code.extend(op.has_immediate().then_some(immediate));
    }
}
