//! General-purpose instructions. Each variant is named for its mnemonic, and operands are in Intel's
//! order.
#![allow(missing_docs, reason = "the variants are mnemonics")]

use super::{Assembler, Checks, Map, Mem, Opcode, RAX, Reg, Rm, Size};

/// The arithmetic that has all operand forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alu {
    Add,
    Or,
    Adc,
    Sbb,
    And,
    Sub,
    Xor,
    Cmp,
}

/// Shifts and rotates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// Instructions with one explicit operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unary {
    Not = 2,
    Neg,
    Mul,
    Imul,
    Div,
    Idiv,
}

/// Instructions from a register or memory to a register. Only `Mov` has a byte form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegRm {
    Mov,
    MovzxByte,
    MovzxWord,
    MovsxByte,
    MovsxWord,
    Movsxd,
    Lea,
    Imul,
    Bsf,
    Bsr,
    Tzcnt,
    Lzcnt,
    Popcnt,
    Cmov(Cond),
}

/// Instructions whose first operand is a register or memory. `Bt` has no byte form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RmReg {
    Mov,
    Test,
    Xchg,
    Xadd,
    Cmpxchg,
    Bt,
}

/// The three-register instructions of BMI1 and BMI2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bmi {
    Andn,
    Shlx,
    Shrx,
    Sarx,
}

/// A condition on the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Cond { O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G }

impl Cond {
    /// Every condition, by its number.
    pub const ALL: [Self; 16] = {
        use Cond::*;
        [O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G]
    };

    /// The opposite condition if `negate`, else this one.
    #[inline]
    pub const fn negated_if(self, negate: bool) -> Self {
        Self::ALL[self as usize ^ negate as usize]
    }
}

/// The recommended no-operations, by length.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

impl<C: Checks> Assembler<'_, C> {
    /// An instruction whose two operands have one size.
    #[inline(always)]
    fn pair(&mut self, opcode: Opcode, size: Size, reg: Reg, rm: Rm) {
        self.legacy(opcode, size, reg.byte_rex(size) | rm.byte_rex(size), reg.number(), rm);
    }

    /// An instruction whose ModRM byte holds part of the opcode.
    #[inline(always)]
    fn digit(&mut self, opcode: Opcode, digit: u8, size: Size, rm: Rm) {
        self.legacy(opcode, size, rm.byte_rex(size), digit, rm);
    }

    /// An instruction whose opcode holds the register.
    #[inline(always)]
    fn short(&mut self, opcode: Opcode, size: Size, reg: Reg) {
        self.head(Opcode { byte: opcode.byte | reg.low(), ..opcode }, size, reg.number() >> 3);
    }

    /// `op reg, rm`.
    #[inline]
    pub fn alu(&mut self, op: Alu, size: Size, reg: Reg, rm: impl Into<Rm>) {
        self.pair(Opcode::base((op as u8) << 3 | 2).sized(size), size, reg, rm.into());
    }

    /// `op rm, reg`.
    #[inline]
    pub fn alu_into(&mut self, op: Alu, size: Size, rm: impl Into<Rm>, reg: Reg) {
        self.pair(Opcode::base((op as u8) << 3).sized(size), size, reg, rm.into());
    }

    /// `op rm, value`, in its shortest form.
    #[inline]
    pub fn alu_immediate(&mut self, op: Alu, size: Size, rm: impl Into<Rm>, value: i32) {
        if self.refuses(size.holds(value)) {
            return;
        }
        let rm = rm.into();
        if size != Size::Byte && i8::try_from(value).is_ok() {
            self.digit(Opcode::base(0x83), op as u8, size, rm);
            return self.byte(value as u8);
        }
        if rm == Rm::Reg(RAX) {
            self.head(Opcode::base((op as u8) << 3 | 4).sized(size), size, 0);
        } else {
            self.digit(Opcode::base(0x80).sized(size), op as u8, size, rm);
        }
        self.immediate(size, value);
    }

    /// `op reg, rm`, where `size` is that of `reg`.
    #[inline]
    pub fn reg_rm(&mut self, op: RegRm, size: Size, reg: Reg, rm: impl Into<Rm>) {
        let counting = |byte| Opcode { prefix: 0xf3, map: Map::X0F, byte };
        let (opcode, source_size) = match op {
            RegRm::Mov => return self.mov(size, reg, rm),
            RegRm::MovzxByte => (Opcode::x0f(0xb6), Size::Byte),
            RegRm::MovzxWord => (Opcode::x0f(0xb7), Size::Word),
            RegRm::MovsxByte => (Opcode::x0f(0xbe), Size::Byte),
            RegRm::MovsxWord => (Opcode::x0f(0xbf), Size::Word),
            RegRm::Movsxd => (Opcode::base(0x63), Size::Dword),
            RegRm::Lea => (Opcode::base(0x8d), size),
            RegRm::Imul => (Opcode::x0f(0xaf), size),
            RegRm::Bsf => (Opcode::x0f(0xbc), size),
            RegRm::Bsr => (Opcode::x0f(0xbd), size),
            RegRm::Tzcnt => (counting(0xbc), size),
            RegRm::Lzcnt => (counting(0xbd), size),
            RegRm::Popcnt => (counting(0xb8), size),
            RegRm::Cmov(cond) => (Opcode::x0f(0x40 | cond as u8), size),
        };
        let rm = rm.into();
        self.legacy(opcode, size, reg.byte_rex(size) | rm.byte_rex(source_size), reg.number(), rm);
    }

    /// `mov reg, rm`: the commonest instruction, without the choice of [`Self::reg_rm`].
    #[inline(always)]
    pub fn mov(&mut self, size: Size, reg: Reg, rm: impl Into<Rm>) {
        self.pair(Opcode::base(0x8a).sized(size), size, reg, rm.into());
    }

    /// `op rm, reg`.
    #[inline(always)]
    pub fn rm_reg(&mut self, op: RmReg, size: Size, rm: impl Into<Rm>, reg: Reg) {
        let opcode = match op {
            RmReg::Mov => Opcode::base(0x88),
            RmReg::Test => Opcode::base(0x84),
            RmReg::Xchg => Opcode::base(0x86),
            RmReg::Xadd => Opcode::x0f(0xc0),
            RmReg::Cmpxchg => Opcode::x0f(0xb0),
            RmReg::Bt => Opcode::x0f(0xa3),
        };
        self.pair(opcode.sized(size), size, reg, rm.into());
    }

    /// `mov rm, value`.
    #[inline]
    pub fn store_immediate(&mut self, size: Size, rm: impl Into<Rm>, value: i32) {
        if self.refuses(size.holds(value)) {
            return;
        }
        self.digit(Opcode::base(0xc6).sized(size), 0, size, rm.into());
        self.immediate(size, value);
    }

    /// Sets all 64 bits of a register with the shortest `mov`, which keeps the flags.
    #[inline]
    pub fn load_immediate(&mut self, reg: Reg, value: u64) {
        if let Ok(value) = u32::try_from(value) {
            self.short(Opcode::base(0xb8), Size::Dword, reg);
            self.dword(value as i32);
        } else if let Ok(value) = i32::try_from(value as i64) {
            self.store_immediate(Size::Qword, reg, value);
        } else {
            self.short(Opcode::base(0xb8), Size::Qword, reg);
            self.code.extend_from_slice(&value.to_le_bytes());
        }
    }

    /// `test rm, value`.
    #[inline]
    pub fn test_immediate(&mut self, size: Size, rm: impl Into<Rm>, value: i32) {
        if self.refuses(size.holds(value)) {
            return;
        }
        match rm.into() {
            Rm::Reg(RAX) => self.head(Opcode::base(0xa8).sized(size), size, 0),
            rm => self.digit(Opcode::base(0xf6).sized(size), 0, size, rm),
        }
        self.immediate(size, value);
    }

    /// `imul reg, rm, value`.
    pub fn imul_immediate(&mut self, size: Size, reg: Reg, rm: impl Into<Rm>, value: i32) {
        if self.refuses(size.holds(value)) {
            return;
        }
        let is_short = i8::try_from(value).is_ok();
        self.pair(Opcode::base(if is_short { 0x6b } else { 0x69 }), size, reg, rm.into());
        self.immediate(if is_short { Size::Byte } else { size }, value);
    }

    /// `op rm`.
    pub fn unary(&mut self, op: Unary, size: Size, rm: impl Into<Rm>) {
        self.digit(Opcode::base(0xf6).sized(size), op as u8, size, rm.into());
    }

    /// `op rm, count`; without a count, by `cl`.
    #[inline]
    pub fn shift(&mut self, op: Shift, size: Size, rm: impl Into<Rm>, count: Option<u8>) {
        if self.refuses(size.holds_count(count)) {
            return;
        }
        let byte = match count {
            None => 0xd2,
            Some(1) => 0xd0,
            Some(_) => 0xc0,
        };
        self.digit(Opcode::base(byte).sized(size), op as u8, size, rm.into());
        self.code.extend(count.filter(|&count| count != 1));
    }

    /// `shld` or `shrd to, fill, count`; without a count, by `cl`.
    pub fn funnel(&mut self, is_left: bool, size: Size, to: Reg, fill: Reg, count: Option<u8>) {
        if self.refuses(size.holds_count(count)) {
            return;
        }
        let byte = if is_left { 0xa4 } else { 0xac } | u8::from(count.is_none());
        self.pair(Opcode::x0f(byte), size, fill, to.into());
        self.code.extend(count);
    }

    /// `andn to, reg, rm`, or a shift `to, rm, reg`.
    pub fn bmi(&mut self, op: Bmi, size: Size, to: Reg, reg: Reg, rm: impl Into<Rm>) {
        let (prefix, byte) = match op {
            Bmi::Andn => (0, 0xf2),
            Bmi::Shlx => (0x66, 0xf7),
            Bmi::Shrx => (0xf2, 0xf7),
            Bmi::Sarx => (0xf3, 0xf7),
        };
        let opcode = Opcode { prefix, map: Map::X38, byte };
        self.vex(opcode, size == Size::Qword, to.number(), reg, rm.into());
    }

    /// `rorx to, rm, count`.
    pub fn rorx(&mut self, size: Size, to: Reg, rm: impl Into<Rm>, count: u8) {
        if self.refuses(size.holds_count(Some(count))) {
            return;
        }
        let opcode = Opcode { prefix: 0xf2, map: Map::X3A, byte: 0xf0 };
        self.vex(opcode, size == Size::Qword, to.number(), RAX, rm.into());
        self.byte(count);
    }

    /// `bswap reg`.
    pub fn bswap(&mut self, size: Size, reg: Reg) {
        self.short(Opcode::x0f(0xc8), size, reg);
    }

    /// `cdq` or `cqo`.
    pub fn sign_extend_rax(&mut self, size: Size) {
        self.head(Opcode::base(0x99), size, 0);
    }

    /// `setcc reg`.
    #[inline]
    pub fn set(&mut self, cond: Cond, reg: Reg) {
        self.digit(Opcode::x0f(0x90 | cond as u8), 0, Size::Byte, reg.into());
    }

    /// The `lock` prefix, for the next instruction.
    pub fn lock(&mut self) {
        self.byte(0xf0);
    }

    /// The `fs` prefix, or else `gs`, for the next instruction.
    pub fn segment(&mut self, is_fs: bool) {
        self.byte(if is_fs { 0x64 } else { 0x65 });
    }

    /// `cmpxchg8b mem`.
    pub fn cmpxchg8b(&mut self, mem: Mem) {
        self.digit(Opcode::x0f(0xc7), 1, Size::Dword, mem.into());
    }

    /// `mfence`.
    pub fn mfence(&mut self) {
        self.code.extend_from_slice(&[0x0f, 0xae, 0xf0]);
    }

    /// `prefetcht0`.
    pub fn prefetcht0(&mut self, at: Mem) {
        self.digit(Opcode::x0f(0x18), 1, Size::Dword, at.into());
    }

    /// `rep movsb`.
    pub fn copy_bytes(&mut self) {
        self.code.extend_from_slice(&[0xf3, 0xa4]);
    }

    /// `push rm`, at the mode's width.
    #[inline]
    pub fn push(&mut self, rm: impl Into<Rm>) {
        match rm.into() {
            Rm::Reg(reg) => self.short(Opcode::base(0x50), Size::Dword, reg),
            rm => self.digit(Opcode::base(0xff), 6, Size::Dword, rm),
        }
    }

    /// `push value`, at the mode's width.
    pub fn push_immediate(&mut self, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.byte(if is_short { 0x6a } else { 0x68 });
        self.immediate(if is_short { Size::Byte } else { Size::Dword }, value);
    }

    /// `pop rm`, at the mode's width.
    #[inline]
    pub fn pop(&mut self, rm: impl Into<Rm>) {
        match rm.into() {
            Rm::Reg(reg) => self.short(Opcode::base(0x58), Size::Dword, reg),
            rm => self.digit(Opcode::base(0x8f), 0, Size::Dword, rm),
        }
    }

    /// A 2-byte jump, counted from its end; without a condition, always taken.
    #[inline]
    pub fn jump_short(&mut self, cond: Option<Cond>, distance: i8) {
        self.code.extend_from_slice(&[cond.map_or(0xeb, |cond| 0x70 | cond as u8), distance as u8]);
    }

    /// A jump of 5 bytes, or 6 with a condition, counted from its end.
    #[inline]
    pub fn jump(&mut self, cond: Option<Cond>, distance: i32) {
        match cond {
            Some(cond) => self.code.extend_from_slice(&[0x0f, 0x80 | cond as u8]),
            None => self.byte(0xe9),
        }
        self.dword(distance);
    }

    /// `jmp rm`.
    pub fn jump_indirect(&mut self, rm: impl Into<Rm>) {
        self.digit(Opcode::base(0xff), 4, Size::Dword, rm.into());
    }

    /// A 5-byte call, counted from its end.
    #[inline]
    pub fn call(&mut self, distance: i32) {
        self.byte(0xe8);
        self.dword(distance);
    }

    /// `call rm`.
    pub fn call_indirect(&mut self, rm: impl Into<Rm>) {
        self.digit(Opcode::base(0xff), 2, Size::Dword, rm.into());
    }

    /// Returns, and takes this many more bytes off the stack.
    #[inline]
    pub fn ret(&mut self, pops: u16) {
        if pops == 0 {
            return self.byte(0xc3);
        }
        self.byte(0xc2);
        self.immediate(Size::Word, pops.into());
    }

    /// `ud2`.
    pub fn undefined(&mut self) {
        self.code.extend_from_slice(&[0x0f, 0x0b]);
    }

    /// This many bytes of no-operations.
    pub fn nops(&mut self, mut bytes: usize) {
        while bytes > 0 {
            let nop = NOPS[bytes.min(NOPS.len()) - 1];
            self.code.extend_from_slice(nop);
            bytes -= nop.len();
        }
    }
}
