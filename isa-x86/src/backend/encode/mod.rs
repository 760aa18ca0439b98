//! From machine instructions on real registers to bytes.

mod canary;
mod condition;
mod frame;
mod integer;
mod labels;
mod symbols;
mod vector;

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg as Allocated;
use farrier_machine::{
    Callee, Constant, Emitter, Encoding, FLOAT, INT, Isa, Label, Memory, RealAddress, ReturnInfo,
    TlsCall,
};
pub(super) use labels::LabelUse;

use super::X86;
use super::inst::{Inst, RegOrMem};
use crate::encoder::{
    Alu, Assembler, Cond, Mem, RAX, RSP, Reg, RegRm, Rm, RmReg, Size, Sse, Trusted,
};

type Out<'a> = Emitter<'a, X86>;

/// The code up to `end` left the zero and sign flags describing `reg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ZeroFlag {
    end: usize,
    reg: Reg,
    size: Size,
}

#[inline]
fn asm<'a>(e: &'a mut Out<'_>) -> Assembler<'a, Trusted> {
    Assembler::trusted(&mut e.bytes)
}

#[inline]
fn real(reg: Allocated) -> Reg {
    Reg::new(reg.number() & 15)
}

#[inline(always)]
fn mem(RealAddress { base, index, offset }: RealAddress) -> Mem {
    let mem = Mem::at(real(base), offset);
    if let Some((index, mode)) = index { mem.indexed(real(index), mode.shift) } else { mem }
}

/// Takes the next operands.
#[inline(always)]
fn regs<const N: usize>(e: &mut Out<'_>) -> [Reg; N] {
    let mut regs = [RAX; N];
    regs.iter_mut().for_each(|reg| *reg = real(e.reg()));
    regs
}

/// Takes the next operand, which may be in a slot.
#[inline(always)]
fn operand(e: &mut Out<'_>) -> Rm {
    match e.operand() {
        Ok(reg) => real(reg).into(),
        Err(slot) => mem(slot).into(),
    }
}

/// Takes an address, for the very next instruction: its trap is recorded here.
#[inline(always)]
fn access(e: &mut Out<'_>, memory: &Memory) -> Mem {
    e.may_trap(memory.trap);
    mem(e.address(memory))
}

/// Takes a source. The caller must call [`reads`] just before the instruction that reads it.
#[inline(always)]
fn source(e: &mut Out<'_>, source: &RegOrMem) -> Rm {
    match source {
        RegOrMem::Operand => operand(e),
        RegOrMem::Memory(memory) => mem(e.address(memory)).into(),
    }
}

/// The assembler for the instruction that reads a source.
#[inline]
fn reads<'a>(e: &'a mut Out<'_>, source: &RegOrMem) -> Assembler<'a, Trusted> {
    if let RegOrMem::Memory(memory) = source {
        e.may_trap(memory.trap);
    }
    asm(e)
}

/// Copies a general register, unless it is in place.
#[inline(always)]
fn mov(e: &mut Out<'_>, size: Size, to: Reg, from: impl Into<Rm>) {
    match from.into() {
        Rm::Reg(from) if from == to => {}
        Rm::Reg(from) => asm(e).mov(whole(size), to, from),
        from => load(e, size, to, from),
    }
}

/// Out of line, so that a move between registers stays small.
#[inline(never)]
fn load(e: &mut Out<'_>, size: Size, to: Reg, from: Rm) {
    asm(e).mov(size, to, from);
}

/// Says that no prefix for 8 or 16 bits is to be thought of, which makes a move quicker to encode.
#[inline(always)]
fn whole(size: Size) -> Size {
    debug_assert!(size >= Size::Dword);
    if size == Size::Qword { Size::Qword } else { Size::Dword }
}

/// A vector instruction that overwrites `reg`, or only reads it, in the encoding that the CPU likes.
#[inline]
fn sse(e: &mut Out<'_>, op: Sse, reg: Reg, rm: impl Into<Rm>, immediate: u8) {
    if e.isa.has.avx {
        asm(e).avx(op, reg, reg, rm, immediate);
    } else {
        asm(e).sse(op, reg, rm, immediate);
    }
}

fn mov_sse(e: &mut Out<'_>, to: Reg, from: Reg) {
    if to != from {
        sse(e, Sse::Movaps, to, from, 0);
    }
}

#[inline]
fn jump(e: &mut Out<'_>, cond: Option<Cond>, label: Label) {
    e.refer(LabelUse::Jump(cond), label);
}

/// Emits `body`, to be skipped if `cond` holds.
fn unless(e: &mut Out<'_>, cond: Cond, body: impl FnOnce(&mut Out<'_>)) {
    let end = e.label();
    jump(e, Some(cond), end);
    body(e);
    e.bind(end);
}

#[inline(never)]
fn encode_other(e: &mut Out<'_>, inst: &Inst) {
    match *inst {
        Inst::Set(ref condition) => condition::set(e, condition),
        Inst::Select(size, ref condition) => condition::select(e, Some(size), condition),
        Inst::SelectSse(ref condition) => condition::select(e, None, condition),
        Inst::Switch(len) => condition::switch(e, len),
        Inst::Sse { op, ref source, immediate, commutes } => {
            vector::encode(e, op, source, immediate, commutes);
        }
        Inst::StoreSse(op, lane, ref memory) => {
            let ([value], to) = (regs(e), access(e, memory));
            sse(e, op, value, to, lane);
        }
        Inst::Fma(size) => {
            let [to, _, x, y] = regs(e);
            asm(e).fma(size, to, x, y);
        }
        Inst::X87Transfer { is_load, format, ref memory } => {
            let at = access(e, memory);
            asm(e).x87_transfer(is_load, format, at);
        }
        Inst::Prefetch(ref memory) => {
            let at = access(e, memory);
            asm(e).prefetcht0(at);
        }
        Inst::X87(op) => asm(e).x87_stack(op),
        Inst::X87Compare => condition::compare_x87(e),
        Inst::SymbolAddress(symbol, addressing) => symbols::address(e, symbol, addressing),
        Inst::StackAlloc => frame::stack_alloc(e),
        Inst::AlignStack(align) => frame::align_stack(e, align),
        Inst::CopyBytes => asm(e).copy_bytes(),
        Inst::StackSave => {
            let [to] = regs(e);
            mov(e, e.isa.word, to, RSP);
        }
        Inst::StackRestore => {
            let [mark] = regs(e);
            mov(e, e.isa.word, RSP, mark);
        }
        _ => integer::encode(e, inst),
    }
}

/// Whether a spill slot is of the commonest kind, whose encoding is mostly known beforehand.
#[inline(always)]
fn is_quadword_on_stack(e: &Out<'_>, reg: Allocated, base: Allocated) -> bool {
    reg.class() == INT && base == X86::STACK_POINTER && e.isa.is_64()
}

#[inline(never)]
fn spill_any(e: &mut Out<'_>, from: Allocated, slot: Mem) {
    let word = whole(e.isa.word);
    match from.class() {
        INT => keeping_flags(e, |e| asm(e).rm_reg(RmReg::Mov, word, slot, real(from)), None),
        FLOAT => sse(e, Sse::MovsdOut, real(from), slot, 0),
        _ => sse(e, Sse::MovupsOut, real(from), slot, 0),
    }
}

#[inline(never)]
fn reload_any(e: &mut Out<'_>, to: Allocated, slot: Mem) {
    match to.class() {
        INT => load(e, e.isa.word, real(to), slot.into()),
        FLOAT => sse(e, Sse::Movsd, real(to), slot, 0),
        _ => sse(e, Sse::Movups, real(to), slot, 0),
    }
}

impl Encoding for X86 {
    /// The commonest instructions have small functions of their own, which save few registers.
    #[inline(always)]
    fn encode(e: &mut Out<'_>, inst: &Inst) {
        match *inst {
            Inst::RegRm(op, size, ref from) => integer::reg_rm(e, op, size, from),
            Inst::Store(size, immediate, ref to) => integer::store(e, size, immediate, to),
            Inst::Alu(op, size, ref from) => integer::alu(e, Some(op), size, from),
            Inst::AluImmediate(op, size, value) => integer::alu_immediate(e, op, size, value),
            Inst::Shift(op, size, count) => integer::shift(e, op, size, count),
            Inst::Branch(ref condition, to) => condition::branch(e, condition, to),
            _ => encode_other(e, inst),
        }
    }

    #[inline(never)]
    fn copy(e: &mut Out<'_>, to: Allocated, from: Allocated) {
        match to.class() {
            INT => keeping_flags(e, |e| mov(e, e.isa.word, real(to), real(from)), Some(real(to))),
            _ => mov_sse(e, real(to), real(from)),
        }
    }

    #[inline(never)]
    fn spill(e: &mut Out<'_>, from: Allocated, base: Allocated, offset: i32) {
        if !is_quadword_on_stack(e, from, base) {
            return spill_any(e, from, Mem::at(real(base), offset));
        }
        let slot = Mem::at(RSP, offset);
        keeping_flags(e, |e| asm(e).rm_reg(RmReg::Mov, Size::Qword, slot, real(from)), None);
    }

    #[inline(never)]
    fn reload(e: &mut Out<'_>, to: Allocated, base: Allocated, offset: i32) {
        if !is_quadword_on_stack(e, to, base) {
            return reload_any(e, to, Mem::at(real(base), offset));
        }
        asm(e).mov(Size::Qword, real(to), Mem::at(RSP, offset));
    }

    #[inline(never)]
    fn constant(e: &mut Out<'_>, to: Allocated, constant: Constant) {
        let (to, word) = (real(to), e.isa.word);
        match constant {
            Constant::Int(0) => asm(e).alu(Alu::Xor, Size::Dword, to, to),
            Constant::Int(bits) if word == Size::Qword => asm(e).load_immediate(to, bits as u64),
            Constant::Int(bits) => asm(e).load_immediate(to, (bits as u32).into()),
            Constant::Float(ty, bits) => vector::constant(e, to, ty, bits),
            Constant::Frame(area, offset) => {
                let (base, offset) = e.frame.locate(area, offset);
                asm(e).reg_rm(RegRm::Lea, word, to, Mem::at(real(base), offset));
            }
        }
    }

    #[inline]
    fn jump(e: &mut Out<'_>, label: Label) {
        jump(e, None, label);
    }

    fn trap(e: &mut Out<'_>) {
        asm(e).undefined();
    }

    fn save_area_bytes(&self, saved: &[Allocated]) -> u32 {
        saved.len() as u32 * self.word.bytes()
    }

    fn place_frame_record(&self, saved: &mut [Allocated]) -> u32 {
        // It is pushed first, just below the return address.
        saved.rotate_right(1);
        self.save_area_bytes(&saved[1..])
    }

    fn prologue(e: &mut Out<'_>) {
        frame::prologue(e);
    }

    fn epilogue(e: &mut Out<'_>, local_bytes: u32) {
        frame::epilogue(e, local_bytes);
    }

    fn add_offset(e: &mut Out<'_>, to: Allocated, from: Allocated, bytes: i32) {
        let word = e.isa.word;
        asm(e).reg_rm(RegRm::Lea, word, real(to), Mem::at(real(from), bytes));
    }

    fn store_canary(e: &mut Out<'_>, base: Allocated, offset: i32) {
        canary::store(e, base, offset);
    }

    fn check_canary(e: &mut Out<'_>, canary: (Allocated, i32), failure: Label, holds_target: bool) {
        canary::check(e, canary, failure, holds_target);
    }

    fn move_stack(e: &mut Out<'_>, bytes: i32, at_boundary: bool) {
        if at_boundary {
            frame::move_return_address(e, bytes)
        } else {
            frame::add_to_stack(e, bytes)
        }
    }

    #[inline]
    fn call(e: &mut Out<'_>, callee: Callee<Allocated>, return_info: ReturnInfo) {
        symbols::transfer(e, callee, false);
        frame::exchange_with_x87(e, return_info, false);
    }

    fn nop(e: &mut Out<'_>) {
        asm(e).nops(1);
    }

    fn thread_local_call(e: &mut Out<'_>, symbol: Symbol, call: TlsCall) {
        symbols::thread_local_call(e, symbol, call);
    }

    fn tail_call(e: &mut Out<'_>, callee: Callee<Allocated>) {
        symbols::transfer(e, callee, true);
    }

    fn ret(e: &mut Out<'_>, return_info: ReturnInfo) {
        frame::exchange_with_x87(e, return_info, true);
        // The field has 16 bits, but qemu 7 takes them as signed.
        let pops = i16::try_from(return_info.pops).unwrap_or_else(|_| {
            frame::move_return_address(e, return_info.pops as i32);
            0
        });
        asm(e).ret(pops as u16);
    }
}

/// Emits a move, which changes no flag and at most one register.
#[inline(always)]
fn keeping_flags(e: &mut Out<'_>, emit: impl FnOnce(&mut Out<'_>), written: Option<Reg>) {
    let start = e.bytes.len();
    emit(e);
    let end = e.bytes.len();
    if let Some(flag) =
        e.state.as_mut().filter(|flag| flag.end == start && Some(flag.reg) != written)
    {
        flag.end = end;
    }
}
