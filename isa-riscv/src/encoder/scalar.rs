//! The scalar instructions that farrier uses: G, Zba, Zbb and Zbs. An entry is an instruction's
//! name and its bits with every operand 0.

use super::{Imm12, Register, Width, Word, fits, scatter};

macro_rules! operations {
    ($($syntax:literal, $width:expr => { $($op:ident $name:literal $bits:literal,)* })*) => {
        /// A scalar operation. Its [syntax](Self::syntax) tells which method takes its operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[repr(u32)]
        pub enum Op {
            $($(#[doc = concat!("`", $name, " ", $syntax, "`")] $op = $bits,)*)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Self] = &[$($(Self::$op,)*)*];

            /// Its name in assembly language.
            pub const fn name(self) -> &'static str {
                match self { $($(Self::$op => $name,)*)* }
            }

            /// Its operands in assembly language. In a register's name, `x` or `f` is the bank, `d`
            /// the destination, and `s`, `t` and `u` the sources in order.
            pub const fn syntax(self) -> &'static str {
                match self { $($(Self::$op)|* => $syntax,)* }
            }

            /// The only width that has it, if just one does.
            pub const fn width(self) -> Option<Width> {
                match self { $($(Self::$op)|* => $width,)* }
            }
        }
    };
}

operations! {
    "xd, xs, xt", None => {
        Add "add" 0x0000_0033, Sub "sub" 0x4000_0033, Sll "sll" 0x0000_1033, Slt "slt" 0x0000_2033,
        Sltu "sltu" 0x0000_3033, Xor "xor" 0x0000_4033, Srl "srl" 0x0000_5033,
        Sra "sra" 0x4000_5033, Or "or" 0x0000_6033, And "and" 0x0000_7033, Mul "mul" 0x0200_0033,
        Mulh "mulh" 0x0200_1033, Mulhu "mulhu" 0x0200_3033, Div "div" 0x0200_4033,
        Divu "divu" 0x0200_5033, Rem "rem" 0x0200_6033, Remu "remu" 0x0200_7033,
        Sh1add "sh1add" 0x2000_2033, Sh2add "sh2add" 0x2000_4033, Sh3add "sh3add" 0x2000_6033,
        Andn "andn" 0x4000_7033, Orn "orn" 0x4000_6033, Xnor "xnor" 0x4000_4033,
        Min "min" 0x0a00_4033, Minu "minu" 0x0a00_5033, Max "max" 0x0a00_6033,
        Maxu "maxu" 0x0a00_7033, Rol "rol" 0x6000_1033, Ror "ror" 0x6000_5033,
        Bset "bset" 0x2800_1033, Bclr "bclr" 0x4800_1033, Binv "binv" 0x6800_1033,
        Bext "bext" 0x4800_5033,
    }
    "xd, xs, xt", Some(Width::Rv64) => {
        Addw "addw" 0x0000_003b, Subw "subw" 0x4000_003b, Sllw "sllw" 0x0000_103b,
        Srlw "srlw" 0x0000_503b, Sraw "sraw" 0x4000_503b, Mulw "mulw" 0x0200_003b,
        Divw "divw" 0x0200_403b, Divuw "divuw" 0x0200_503b, Remw "remw" 0x0200_603b,
        Remuw "remuw" 0x0200_703b, AddUw "add.uw" 0x0800_003b, Sh1addUw "sh1add.uw" 0x2000_203b,
        Sh2addUw "sh2add.uw" 0x2000_403b, Sh3addUw "sh3add.uw" 0x2000_603b, Rolw "rolw" 0x6000_103b,
        Rorw "rorw" 0x6000_503b,
    }
    "xd, xs", None => {
        Clz "clz" 0x6000_1013, Ctz "ctz" 0x6010_1013, Cpop "cpop" 0x6020_1013,
        SextB "sext.b" 0x6040_1013, SextH "sext.h" 0x6050_1013,
    }
    "xd, xs", Some(Width::Rv32) => {
        ZextH32 "zext.h" 0x0800_4033, Rev32 "rev8" 0x6980_5013,
    }
    "xd, xs", Some(Width::Rv64) => {
        ZextH64 "zext.h" 0x0800_403b, Rev64 "rev8" 0x6b80_5013, Clzw "clzw" 0x6000_101b,
        Ctzw "ctzw" 0x6010_101b, Cpopw "cpopw" 0x6020_101b,
    }
    "xd, xs, imm", None => {
        Addi "addi" 0x0000_0013, Slti "slti" 0x0000_2013, Sltiu "sltiu" 0x0000_3013,
        Xori "xori" 0x0000_4013, Ori "ori" 0x0000_6013, Andi "andi" 0x0000_7013,
    }
    "xd, xs, imm", Some(Width::Rv64) => {
        Addiw "addiw" 0x0000_001b,
    }
    "xd, xs, count", None => {
        Slli "slli" 0x0000_1013, Srli "srli" 0x0000_5013, Srai "srai" 0x4000_5013,
        Rori "rori" 0x6000_5013, Bseti "bseti" 0x2800_1013, Bclri "bclri" 0x4800_1013,
        Binvi "binvi" 0x6800_1013, Bexti "bexti" 0x4800_5013,
    }
    "xd, xs, count", Some(Width::Rv64) => {
        Slliw "slliw" 0x0000_101b, Srliw "srliw" 0x0000_501b, Sraiw "sraiw" 0x4000_501b,
        Roriw "roriw" 0x6000_501b, SlliUw "slli.uw" 0x0800_101b,
    }
    "xd, upper", None => {
        Lui "lui" 0x0000_0037, Auipc "auipc" 0x0000_0017,
    }
    "xd, imm(xs)", None => {
        Lb "lb" 0x0000_0003, Lh "lh" 0x0000_1003, Lw "lw" 0x0000_2003, Lbu "lbu" 0x0000_4003,
        Lhu "lhu" 0x0000_5003, Jalr "jalr" 0x0000_0067,
    }
    "xd, imm(xs)", Some(Width::Rv64) => {
        Ld "ld" 0x0000_3003, Lwu "lwu" 0x0000_6003,
    }
    "fd, imm(xs)", None => {
        Flw "flw" 0x0000_2007, Fld "fld" 0x0000_3007,
    }
    "xt, imm(xs)", None => {
        Sb "sb" 0x0000_0023, Sh "sh" 0x0000_1023, Sw "sw" 0x0000_2023,
    }
    "xt, imm(xs)", Some(Width::Rv64) => {
        Sd "sd" 0x0000_3023,
    }
    "ft, imm(xs)", None => {
        Fsw "fsw" 0x0000_2027, Fsd "fsd" 0x0000_3027,
    }
    "xs, xt, distance", None => {
        Beq "beq" 0x0000_0063, Bne "bne" 0x0000_1063, Blt "blt" 0x0000_4063, Bge "bge" 0x0000_5063,
        Bltu "bltu" 0x0000_6063, Bgeu "bgeu" 0x0000_7063,
    }
    "xd, distance", None => {
        Jal "jal" 0x0000_006f,
    }
    "xd, (xs)", None => {
        LrW "lr.w.aqrl" 0x1600_202f,
    }
    "xd, xt, (xs)", None => {
        ScW "sc.w.rl" 0x1a00_202f, AmoaddW "amoadd.w.aqrl" 0x0600_202f,
        AmoswapW "amoswap.w.aqrl" 0x0e00_202f, AmoxorW "amoxor.w.aqrl" 0x2600_202f,
        AmoorW "amoor.w.aqrl" 0x4600_202f, AmoandW "amoand.w.aqrl" 0x6600_202f,
    }
    "xd, (xs)", Some(Width::Rv64) => {
        LrD "lr.d.aqrl" 0x1600_302f,
    }
    "xd, xt, (xs)", Some(Width::Rv64) => {
        ScD "sc.d.rl" 0x1a00_302f, AmoaddD "amoadd.d.aqrl" 0x0600_302f,
        AmoswapD "amoswap.d.aqrl" 0x0e00_302f, AmoxorD "amoxor.d.aqrl" 0x2600_302f,
        AmoorD "amoor.d.aqrl" 0x4600_302f, AmoandD "amoand.d.aqrl" 0x6600_302f,
    }
    "", None => {
        Fence "fence rw, rw" 0x0330_000f, FenceAcquire "fence r, rw" 0x0230_000f,
        FenceRelease "fence rw, w" 0x0310_000f, RoundHalvesUp "csrwi vxrm, 0" 0x00a0_5073,
        FenceTso "fence.tso" 0x8330_000f,
    }
    "xd, xs", None => {
        Fsrm "fsrm" 0x0020_1073,
    }
    "fd, fs, ft", None => {
        FaddS "fadd.s" 0x0000_7053, FaddD "fadd.d" 0x0200_7053, FsubS "fsub.s" 0x0800_7053,
        FsubD "fsub.d" 0x0a00_7053, FmulS "fmul.s" 0x1000_7053, FmulD "fmul.d" 0x1200_7053,
        FdivS "fdiv.s" 0x1800_7053, FdivD "fdiv.d" 0x1a00_7053, FsgnjS "fsgnj.s" 0x2000_0053,
        FsgnjD "fsgnj.d" 0x2200_0053, FsgnjnS "fsgnjn.s" 0x2000_1053,
        FsgnjnD "fsgnjn.d" 0x2200_1053, FsgnjxS "fsgnjx.s" 0x2000_2053,
        FsgnjxD "fsgnjx.d" 0x2200_2053, FminS "fmin.s" 0x2800_0053, FminD "fmin.d" 0x2a00_0053,
        FmaxS "fmax.s" 0x2800_1053, FmaxD "fmax.d" 0x2a00_1053,
    }
    "fd, fs, ft, fu", None => {
        FmaddS "fmadd.s" 0x0000_7043, FmaddD "fmadd.d" 0x0200_7043,
    }
    "xd, fs, ft", None => {
        FleS "fle.s" 0xa000_0053, FleD "fle.d" 0xa200_0053, FltS "flt.s" 0xa000_1053,
        FltD "flt.d" 0xa200_1053, FeqS "feq.s" 0xa000_2053, FeqD "feq.d" 0xa200_2053,
    }
    "fd, fs", None => {
        FsqrtS "fsqrt.s" 0x5800_7053, FsqrtD "fsqrt.d" 0x5a00_7053, FcvtSD "fcvt.s.d" 0x4010_7053,
        FcvtDS "fcvt.d.s" 0x4200_0053,
    }
    "xd, fs, rtz", None => {
        FcvtWS "fcvt.w.s" 0xc000_1053, FcvtWD "fcvt.w.d" 0xc200_1053,
        FcvtWuS "fcvt.wu.s" 0xc010_1053, FcvtWuD "fcvt.wu.d" 0xc210_1053,
    }
    "fd, xs", None => {
        FcvtSW "fcvt.s.w" 0xd000_7053, FcvtDW "fcvt.d.w" 0xd200_0053,
        FcvtSWu "fcvt.s.wu" 0xd010_7053, FcvtDWu "fcvt.d.wu" 0xd210_0053,
        FmvWX "fmv.w.x" 0xf000_0053,
    }
    "xd, fs", None => {
        FmvXW "fmv.x.w" 0xe000_0053,
    }
    "xd, fs, rtz", Some(Width::Rv64) => {
        FcvtLS "fcvt.l.s" 0xc020_1053, FcvtLD "fcvt.l.d" 0xc220_1053,
        FcvtLuS "fcvt.lu.s" 0xc030_1053, FcvtLuD "fcvt.lu.d" 0xc230_1053,
    }
    "fd, xs", Some(Width::Rv64) => {
        FcvtSL "fcvt.s.l" 0xd020_7053, FcvtDL "fcvt.d.l" 0xd220_7053,
        FcvtSLu "fcvt.s.lu" 0xd030_7053, FcvtDLu "fcvt.d.lu" 0xd230_7053,
        FmvDX "fmv.d.x" 0xf200_0053,
    }
    "xd, fs", Some(Width::Rv64) => {
        FmvXD "fmv.x.d" 0xe200_0053,
    }
}

/// How a float is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// To the nearest, ties to even.
    Nearest,
    /// Toward zero.
    TowardZero,
    /// Down.
    Down,
    /// Up.
    Up,
}

impl Rounding {
    /// `fsrmi`: makes this the current mode, and puts the old one in `old`.
    pub const fn select(self, old: Register) -> Word {
        Word(0x0020_5073 | (self as u32) << 15 | old.at(7))
    }
}

impl Op {
    /// With no operands.
    #[inline]
    pub const fn alone(self) -> Word {
        Word(self as u32)
    }

    /// With a destination and one source.
    #[inline]
    pub const fn unary(self, to: Register, from: Register) -> Word {
        Word(self as u32 | to.at(7) | from.at(15))
    }

    /// A conversion that rounds in this way, whatever its own entry says.
    pub const fn rounded(self, to: Register, from: Register, rounding: Rounding) -> Word {
        Word(self.unary(to, from).0 & !0x7000 | (rounding as u32) << 12)
    }

    /// With a destination and two sources.
    #[inline]
    pub const fn registers(self, to: Register, first: Register, second: Register) -> Word {
        Word(self.unary(to, first).0 | second.at(20))
    }

    /// With a destination and three sources.
    #[inline]
    pub const fn fused(self, to: Register, [first, second, third]: [Register; 3]) -> Word {
        Word(self.registers(to, first, second).0 | third.at(27))
    }

    /// With an immediate: arithmetic, a load or `jalr`.
    #[inline]
    pub const fn immediate(self, to: Register, from: Register, immediate: Imm12) -> Word {
        Word(self.unary(to, from).0 | (immediate.0 as u32) << 20)
    }

    /// With a count or a bit's number; none unless it is less than the operation's width.
    #[inline]
    pub fn shift(self, width: Width, to: Register, from: Register, count: u8) -> Option<Word> {
        let is_word = width == Width::Rv32 || (self as u32 & 8 != 0 && self != Self::SlliUw);
        (count < if is_word { 32 } else { 64 })
            .then(|| self.immediate(to, from, Imm12(count.into())))
    }

    /// A store.
    #[inline]
    pub fn store(self, from: Register, base: Register, offset: Imm12) -> Word {
        let offset = scatter(offset.0.into(), [(11, 5, 25), (4, 0, 7)]);
        Word(self as u32 | base.at(15) | from.at(20) | offset)
    }

    /// `lui` or `auipc`; none unless `value` is a multiple of 4096.
    #[inline]
    pub fn upper(self, to: Register, value: i32) -> Option<Word> {
        (value & 0xfff == 0).then_some(Word(self as u32 | to.at(7) | value as u32))
    }

    /// A conditional branch; none if the distance is odd or 4 KiB is not enough.
    #[inline]
    pub fn branch(self, first: Register, second: Register, distance: i32) -> Option<Word> {
        let field = scatter(distance, [(12, 12, 31), (10, 5, 25), (4, 1, 8), (11, 11, 7)]);
        let word = Word(self as u32 | first.at(15) | second.at(20) | field);
        (distance & 1 == 0 && fits(distance.into(), 13)).then_some(word)
    }

    /// `jal`; none if the distance is odd or 1 MiB is not enough.
    #[inline]
    pub fn jump(self, link: Register, distance: i32) -> Option<Word> {
        let field = scatter(distance, [(20, 20, 31), (10, 1, 21), (11, 11, 20), (19, 12, 12)]);
        let word = Word(self as u32 | link.at(7) | field);
        (distance & 1 == 0 && fits(distance.into(), 21)).then_some(word)
    }

    /// The branch on the opposite condition. Any other operation stays as it is.
    #[inline]
    pub const fn negated(self) -> Self {
        match self {
            Self::Beq => Self::Bne,
            Self::Bne => Self::Beq,
            Self::Blt => Self::Bge,
            Self::Bge => Self::Blt,
            Self::Bltu => Self::Bgeu,
            Self::Bgeu => Self::Bltu,
            _ => self,
        }
    }
}
