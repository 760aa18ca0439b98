//! Instruction selection, and the ways to build an operand that all of it shares.

mod condition;
mod float;
mod integer;
mod lanes;
mod memory;
mod shuffle;
mod sse;
mod vector;
mod x87;

use farrier_machine::ir::{
    self, Access, Function, IntCond, MemoryOrder, Opcode, Symbol, Type, Value, int_types,
    vector_opcodes,
};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{
    Address, Addressing, Destination, Isa, Lower, Lowering, Test, shared_opcodes,
};
pub(super) use memory::sse_load;

use super::X86;
use super::abi::general;
use super::inst::{Inst, RegOrMem};
use crate::encoder::{self, RegRm, Size, X87Format};

type Cx<'a> = Lower<'a, X86>;

/// An instruction's last operand, before it is emitted.
#[derive(Clone, Copy)]
enum Rhs {
    Operand(Operand),
    Memory(Address, Access),
}

impl From<VReg> for Rhs {
    #[inline]
    fn from(reg: VReg) -> Self {
        Self::Operand(Operand::read(reg))
    }
}

/// The size of arithmetic on a type. Narrow values are held as 32 bits.
#[inline]
fn size_of(ty: Type) -> Size {
    if ty.bytes() > 4 { Size::Qword } else { Size::Dword }
}

#[inline]
fn size_of_bytes(bytes: u32) -> Size {
    match bytes {
        1 => Size::Byte,
        2 => Size::Word,
        4 => Size::Dword,
        _ => Size::Qword,
    }
}

#[inline]
fn fixed(operand: Operand, reg: encoder::Reg) -> Operand {
    operand.fixed(general(reg))
}

/// An operand that is read or written at this size, which in 32-bit mode may limit its register.
#[inline]
fn sized(cx: &Cx<'_>, operand: Operand, size: Size) -> Operand {
    if size == Size::Byte && !cx.isa.is_64() {
        operand.within(cx.isa.byte_registers)
    } else {
        operand
    }
}

/// A constant that fits an instruction's immediate field.
#[inline]
fn immediate(cx: &Cx<'_>, value: Value) -> Option<i32> {
    cx.int(value)?.try_into().ok()
}

/// The immediate that stands for the low `size` of a register that holds a constant.
#[inline]
fn immediate_in(cx: &Cx<'_>, reg: VReg, size: Size) -> Option<i32> {
    let contents = cx.int_in(reg)?;
    if size == Size::Qword { contents.try_into().ok() } else { Some(contents as i32) }
}

/// The register of an integer of which only the type's own bits are read.
#[inline]
fn read_low(cx: &mut Cx<'_>, value: Value) -> Operand {
    let value = cx.low_bits(value);
    cx.read(value)
}

/// Whether `value` is a load of exactly `bytes` that the current instruction may do.
#[inline]
fn folds(cx: &Cx<'_>, value: Value, bytes: u32) -> bool {
    let inst = cx.inst(value);
    inst.op == Opcode::Load && u32::from(inst.access().bytes) == bytes && cx.is_foldable(value)
}

/// An integer of which `size` is read: as a folded load if it can be, else in a register or slot.
#[inline]
fn input(cx: &mut Cx<'_>, value: Value, size: Size) -> Rhs {
    if folds(cx, value, size.bytes())
        && let Some((address, access)) = cx.fold_load(value)
    {
        return Rhs::Memory(address, access);
    }
    let operand = read_low(cx, value);
    Rhs::Operand(sized(cx, operand.or_slot(), size))
}

/// Emits an instruction whose last operand may be memory.
#[inline]
fn emit_with(
    cx: &mut Cx<'_>,
    inst: impl FnOnce(RegOrMem) -> Inst,
    operands: &[Operand],
    last: Rhs,
) {
    match last {
        Rhs::Operand(last) => cx.emit_with_last(inst(RegOrMem::Operand), operands, last),
        Rhs::Memory(address, access) => {
            cx.emit_access(|memory| inst(RegOrMem::Memory(memory)), operands, address, access.trap);
        }
    }
}

#[inline]
pub(super) fn is_native(isa: &X86, function: &Function, inst: &ir::Inst) -> bool {
    use Opcode::*;
    let operand = || function.ty(inst.arg(0));
    match inst.op {
        Iadd | Isub => isa.fits_pair(inst.ty),
        Imul | Umulhi | Smulhi | And | Or | Xor | Udiv | Urem | Sdiv | Srem | Shl | Ushr | Sshr
        | Rotl | Rotr | Fshl | Fshr | Clz | Ctz | Bswap | Uext | Sext | AtomicAdd | AtomicSub
        | AtomicSwap => isa.fits(inst.ty),
        Fma => isa.has.fma,
        X87 => true,
        Popcnt => isa.has.popcnt && isa.fits(inst.ty),
        Icmp if isa.fits(operand()) => true,
        Icmp => isa.fits_pair(operand()) && !matches!(inst.int_cond(), IntCond::Eq | IntCond::Ne),
        UaddOverflows | SaddOverflows | SsubOverflows | SmulOverflows | Sitof => {
            isa.fits(operand())
        }
        Uitof => operand().bytes() < isa.word.bytes(),
        Ftosi => !inst.may_trap() && isa.fits(inst.ty),
        Ftoui => !inst.may_trap() && inst.ty.bytes() < isa.word.bytes(),
        Bitcast => inst.ty.bytes() <= 8 || inst.ty == operand(),
        Fadd | Fsub | Fmul | Fdiv | Fcopysign | Fneg | Fabs | Fsqrt | Fceil | Ffloor | Ftrunc
        | Fnearest | Fcmp | Fconvert | Load | LoadSigned | Store | AtomicCas => true,
        UmulOverflows | Fmin | Fmax | FtosiSat | FtouiSat | AtomicAnd | AtomicOr | AtomicXor => {
            false
        }
        Trunc | Fence | Prefetch | StackAlloc | StackSave | StackRestore | shared_opcodes!() => {
            false
        }
        vector_opcodes!() => vector::is_native(isa, inst),
    }
}

/// Whether it is worth marking the load for its user. Lowering decides in the end, and checks the
/// width; a load that it does not take stays where it is.
#[inline]
pub(super) fn can_fold_load(isa: &X86, function: &Function, user: Value, load: Value) -> bool {
    use Opcode::*;
    let (user, load) = (&function[user], &function[load]);
    let is_whole = u32::from(load.access().bytes) == load.ty.bytes();
    let is_scalar = match load.ty {
        Type::F32 | Type::F64 => true,
        int_types!() => isa.fits(load.ty),
        Type::Void | Type::V128 => false,
    };
    match user.op {
        _ if load.op != Load => false,
        Iadd | Isub | And | Or | Xor | Icmp | Branch | Select | TrapIf => is_scalar,
        Imul | Shl | Ushr | Sshr | Clz | Ctz | Popcnt | Uext | Sext | Sitof | Fadd | Fsub
        | Fmul | Fdiv | Fcmp | Fconvert | Ftosi | Ftoui => is_whole && is_scalar,
        _ => user.ty == Type::V128 && user.op != Store && !user.op.has_list(),
    }
}

fn stack_alloc(cx: &mut Cx<'_>, value: Value) {
    let bytes = cx.reg(cx.inst(value).arg(0));
    let to = cx.write(value).prefer_reuse();
    cx.emit(Inst::StackAlloc, &[to, Operand::read(bytes)]);
}

impl Lowering for X86 {
    #[inline]
    fn lower(cx: &mut Cx<'_>, value: Value) {
        use Opcode::*;
        let inst = cx.inst(value);
        match inst.op {
            Iadd | Isub | Imul | Umulhi | Smulhi | And | Or | Xor | Udiv | Urem | Sdiv | Srem
            | Shl | Ushr | Sshr | Rotl | Rotr | Fshl | Fshr | Clz | Ctz | Popcnt | Bswap | Uext
            | Sext | Trunc => integer::lower(cx, value),
            Icmp | Fcmp | UaddOverflows | SaddOverflows | SsubOverflows | SmulOverflows
            | AnyTrue | AllTrue => condition::lower(cx, value),
            Fadd | Fsub | Fmul | Fdiv | Fcopysign | Fneg | Fabs | Fsqrt | Fceil | Ffloor
            | Ftrunc | Fnearest | Fconvert | Sitof | Uitof | Ftosi | Ftoui | Bitcast => {
                float::lower(cx, value)
            }
            Load | Store | AtomicAdd | AtomicSub | AtomicSwap | AtomicCas => {
                memory::atomic(cx, value)
            }
            Fence if inst.order() == MemoryOrder::SeqCst => cx.emit(Inst::Fence, &[]),
            Fence => {}
            Prefetch => {
                let address = cx.reg(inst.arg(0));
                let at = cx.pointed_at(address);
                cx.emit_access(Inst::Prefetch, &[], at, None);
            }
            Fma => float::multiply_add(cx, value),
            X87 => x87::lower(cx, value),
            StackAlloc => stack_alloc(cx, value),
            StackSave => {
                let to = cx.write(value);
                cx.emit(Inst::StackSave, &[to]);
            }
            StackRestore => {
                let mark = cx.read(inst.arg(0));
                cx.emit(Inst::StackRestore, &[mark]);
            }
            vector_opcodes!() => vector::lower(cx, value),
            #[rustfmt::skip]
            UmulOverflows | Fmin | Fmax | FtosiSat | FtouiSat | LoadSigned
            | AtomicAnd | AtomicOr | AtomicXor | shared_opcodes!() => {
                unreachable!("{} is not native", inst.op)
            }
        }
    }

    #[inline]
    fn lower_fused_store(cx: &mut Cx<'_>, store: Value) -> bool {
        memory::fused_store(cx, store)
    }

    fn symbol_address(symbol: Symbol, addressing: Addressing) -> Inst {
        Inst::SymbolAddress(symbol, addressing)
    }

    #[inline]
    fn load(cx: &mut Cx<'_>, to: VReg, ty: Type, signed: bool, at: Address, access: Access) {
        memory::load(cx, to, ty, signed, at, access);
    }

    #[inline]
    fn store(cx: &mut Cx<'_>, from: VReg, ty: Type, at: Address, access: Access) {
        memory::store(cx, from, ty, at, access);
    }

    fn extend(cx: &mut Cx<'_>, to: VReg, from: VReg, ty: Type, signed: bool) {
        let size = size_of_bytes(ty.bytes());
        let from = Rhs::Operand(sized(cx, Operand::read(from).or_slot(), size));
        integer::extend(cx, to, Size::Dword, from, size, signed);
    }

    fn address_of(cx: &mut Cx<'_>, at: Address) -> VReg {
        let (to, word) = (cx.temp(cx.isa.pointer()), cx.isa.word);
        let inst = |memory| Inst::RegRm(RegRm::Lea, word, RegOrMem::Memory(memory));
        cx.emit_access(inst, &[Operand::write(to)], at, None);
        to
    }

    fn copy_block(cx: &mut Cx<'_>, to: VReg, from: VReg, bytes: VReg) {
        memory::copy_block(cx, [to, from, bytes]);
    }

    fn align_stack(cx: &mut Cx<'_>, align: u32) -> VReg {
        let old = cx.temp(cx.isa.pointer());
        cx.emit(Inst::AlignStack(align), &[Operand::write(old)]);
        old
    }

    fn restore_stack(cx: &mut Cx<'_>, old: VReg) {
        cx.emit(Inst::StackRestore, &[Operand::read(old)]);
    }

    fn transfer_x87(cx: &mut Cx<'_>, is_load: bool, at: Address) {
        x87::transfer(cx, is_load, X87Format::Extended, at);
    }

    fn select(cx: &mut Cx<'_>, to: VReg, ty: Type, test: Test, yes: VReg, no: VReg) {
        condition::select(cx, to, ty, test, yes, no);
    }

    #[inline]
    fn branch(cx: &mut Cx<'_>, test: Test, destination: Destination) {
        condition::emit_tested(cx, test, &condition::User::Branch(destination));
    }

    fn switch(cx: &mut Cx<'_>, index: VReg, len: u32) {
        let operands = [cx.scratch(Type::I32), cx.scratch(Type::I32).late(), Operand::read(index)];
        cx.emit(Inst::Switch(len), &operands);
    }
}
