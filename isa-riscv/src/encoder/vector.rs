//! The instructions of the V extension that farrier uses, for vectors of at most 128 bits that each
//! lie in one register, whatever its real length.

use super::{Register, Word};

/// The `funct3` of an operation between two vectors: simple integer, float, and other integer.
const I: u32 = 0;
const F: u32 = 1;
const M: u32 = 2;
/// The `funct3` of an operation with an immediate.
const IMMEDIATE: u32 = 3;
const UNMASKED: u32 = 1 << 25;

macro_rules! operations {
    ($($group:ident $sources:literal {
        $($op:ident $name:literal $function:literal $(/ $selector:literal)?,)*
    })*) => {
        /// A vector operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        #[repr(u32)]
        pub enum VectorOp {
            $($(
                #[doc = concat!("`", $name, "`")]
                $op = $function << 26 $(| $selector << 15)? | $group << 12 | 0x57,
            )*)*
        }

        impl VectorOp {
            /// Every operation.
            pub const ALL: &[Self] = &[$($(Self::$op,)*)*];

            /// Its name in assembly language, with `_` for the letter of its source.
            pub const fn name(self) -> &'static str {
                match self { $($(Self::$op => $name,)*)* }
            }

            /// The sources that it takes: `v` for a vector, `x` or `f` for a scalar, and `i` or `u`
            /// for a signed or unsigned immediate. Empty for [`VectorOperand::Nothing`].
            pub const fn sources(self) -> &'static str {
                match self { $($(Self::$op)|* => $sources,)* }
            }
        }
    };
}

operations! {
    I "vxi" {
        Add "vadd.v_" 0x00, And "vand.v_" 0x09, Or "vor.v_" 0x0a, Xor "vxor.v_" 0x0b,
        Merge "vmerge.v_m" 0x17, Saddu "vsaddu.v_" 0x20, Sadd "vsadd.v_" 0x21,
        Seq "vmseq.v_" 0x18, Sne "vmsne.v_" 0x19, Sleu "vmsleu.v_" 0x1c, Sle "vmsle.v_" 0x1d,
    }
    I "vx" {
        Sub "vsub.v_" 0x02, Ssubu "vssubu.v_" 0x22, Ssub "vssub.v_" 0x23, Smul "vsmul.v_" 0x27,
        Minu "vminu.v_" 0x04, Min "vmin.v_" 0x05, Maxu "vmaxu.v_" 0x06, Max "vmax.v_" 0x07,
        Sltu "vmsltu.v_" 0x1a, Slt "vmslt.v_" 0x1b,
    }
    I "xi" { Rsub "vrsub.v_" 0x03, Sgtu "vmsgtu.v_" 0x1e, Sgt "vmsgt.v_" 0x1f, }
    I "vxu" {
        Gather "vrgather.v_" 0x0c, Sll "vsll.v_" 0x25, Srl "vsrl.v_" 0x28, Sra "vsra.v_" 0x29,
        Clipu "vnclipu.w_" 0x2e, Clip "vnclip.w_" 0x2f,
    }
    I "xu" { SlideUp "vslideup.v_" 0x0e, SlideDown "vslidedown.v_" 0x0f, }
    IMMEDIATE "" { Copy "vmv1r.v" 0x27, }
    M "vx" { Aaddu "vaaddu.v_" 0x08, Mul "vmul.v_" 0x25, }
    M "" {
        ToInteger "vmv.x.s" 0x10, Count "vcpop.m" 0x10/16,
        Zext "vzext.vf2" 0x12/6, Sext "vsext.vf2" 0x12/7,
    }
    F "vf" {
        Fadd "vfadd.v_" 0x00, Fsub "vfsub.v_" 0x02, Fmul "vfmul.v_" 0x24, Fdiv "vfdiv.v_" 0x20,
        Fmin "vfmin.v_" 0x04, Fmax "vfmax.v_" 0x06,
        Fsgnj "vfsgnj.v_" 0x08, Fsgnjn "vfsgnjn.v_" 0x09, Fsgnjx "vfsgnjx.v_" 0x0a,
        Feq "vmfeq.v_" 0x18, Fle "vmfle.v_" 0x19, Flt "vmflt.v_" 0x1b, Fne "vmfne.v_" 0x1c,
    }
    F "f" { Fmerge "vfmerge.v_m" 0x17, }
    F "" {
        ToFloat "vfmv.f.s" 0x10, Fsqrt "vfsqrt.v" 0x13,
        FromUnsigned "vfcvt.f.xu.v" 0x12/2, FromSigned "vfcvt.f.x.v" 0x12/3,
        ToUnsigned "vfcvt.xu.f.v" 0x12/0, ToSigned "vfcvt.x.f.v" 0x12/1,
        WidenUnsigned "vfwcvt.f.xu.v" 0x12/10, WidenSigned "vfwcvt.f.x.v" 0x12/11,
        Widen "vfwcvt.f.f.v" 0x12/12, Narrow "vfncvt.f.f.w" 0x12/20,
        NarrowToUnsigned "vfncvt.xu.f.w" 0x12/16, NarrowToSigned "vfncvt.x.f.w" 0x12/17,
    }
}

/// The last operand of a vector operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOperand<R = Register> {
    /// It has none.
    Nothing,
    /// A vector.
    Vector(R),
    /// An integer or float register, for every lane.
    Scalar(R),
    /// A number of five bits, for every lane.
    Immediate(i8),
}

impl<R> VectorOperand<R> {
    /// The same source with its register in another form.
    #[inline]
    pub fn map<T>(self, convert: impl FnOnce(R) -> T) -> VectorOperand<T> {
        match self {
            Self::Nothing => VectorOperand::Nothing,
            Self::Vector(register) => VectorOperand::Vector(convert(register)),
            Self::Scalar(register) => VectorOperand::Scalar(convert(register)),
            Self::Immediate(value) => VectorOperand::Immediate(value),
        }
    }
}

impl VectorOp {
    /// Whether it has a form with this source.
    fn takes<R>(self, source: &VectorOperand<R>) -> bool {
        let has = |letter| self.sources().as_bytes().contains(&letter);
        match *source {
            VectorOperand::Nothing => self.sources().is_empty(),
            VectorOperand::Vector(_) => has(b'v'),
            VectorOperand::Scalar(_) => has(b'x') || has(b'f'),
            VectorOperand::Immediate(value) if has(b'u') => (0..32).contains(&value),
            VectorOperand::Immediate(value) => has(b'i') && (-16..16).contains(&value),
        }
    }

    /// A number as an immediate, if it has a form that takes it.
    pub fn immediate<R>(self, value: i64) -> Option<VectorOperand<R>> {
        value.try_into().ok().map(VectorOperand::Immediate).filter(|source| self.takes(source))
    }

    /// The instruction, on all lanes or on those that `v0` chooses; none if it does not take this
    /// source. A merge with no mask, and with `v0` as `first`, is a move.
    pub fn with(
        self,
        to: Register,
        first: Register,
        last: VectorOperand,
        masked: bool,
    ) -> Option<Word> {
        let source = match last {
            VectorOperand::Nothing => 0,
            VectorOperand::Vector(register) => register.at(15),
            VectorOperand::Scalar(register) => register.at(15) | 4 << 12,
            VectorOperand::Immediate(value) => (value as u32 & 31) << 15 | IMMEDIATE << 12,
        };
        let mask = if masked { 0 } else { UNMASKED };
        self.takes(&last).then_some(Word(self as u32 | mask | first.at(20) | source | to.at(7)))
    }
}

/// The size and number of the lanes that vector instructions work on. Later lanes may be destroyed,
/// and masked ones are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    bytes: u8,
    count: u8,
}

impl Lanes {
    /// `count` lanes of 1, 2, 4 or 8 bytes; none unless they are from 1 to 16 bytes in all. Those
    /// that take at most 8 are given half a register, so that twice their size takes one.
    pub const fn new(bytes: u32, count: u32) -> Option<Self> {
        if matches!(bytes, 1 | 2 | 4 | 8) && count > 0 && count <= 16 / bytes {
            Some(Self { bytes: bytes as u8, count: count as u8 })
        } else {
            None
        }
    }

    /// The size of one lane.
    pub const fn bytes(self) -> u32 {
        self.bytes as u32
    }

    /// The number of lanes.
    pub const fn count(self) -> u32 {
        self.count as u32
    }

    /// `vsetivli`: makes these the current lanes.
    pub const fn select(self) -> Word {
        let is_half = self.bytes * self.count <= 8 && self.bytes < 8;
        let vtype = 0x40 | self.bytes.ilog2() << 3 | if is_half { 7 } else { 0 };
        Word(0xc000_7057 | vtype << 20 | self.count() << 15)
    }

    /// Loads the lanes, which must be current, from an address that is aligned for one.
    pub const fn load(self, to: Register, address: Register) -> Word {
        let size = if self.bytes == 1 { 0 } else { 4 + self.bytes.ilog2() };
        Word(UNMASKED | address.at(15) | size << 12 | to.at(7) | 0x07)
    }

    /// Stores the lanes, likewise.
    pub const fn store(self, from: Register, address: Register) -> Word {
        Word(self.load(from, address).0 | 0x20)
    }
}
