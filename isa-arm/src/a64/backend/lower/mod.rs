//! Instruction selection.

mod bitfield;
mod condition;
mod float;
mod integer;
mod lanes;
mod memory;
mod put;
mod vector;

use farrier_machine::ir::{
    self, Access, Function, MemoryOrder, Opcode, Symbol, Type, Value, vector_opcodes,
};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Addressing, Destination, Lower, Lowering, Test, shared_opcodes};

pub(super) use memory::transfer;
use put::EmitTemplate;

use super::Aarch64;
use super::abi::SP;
use super::encode::in_range;
use super::inst::Inst;
use crate::a64::encoder::{Bitfield, Precision, Size, Sum, System, Width, prefetch};

type Cx<'a> = Lower<'a, Aarch64>;

/// The width of the register that holds a type's lowest bits.
#[inline]
fn width(ty: Type) -> Width {
    if ty.bytes() > 4 { Width::X } else { Width::W }
}

#[inline]
fn precision(ty: Type) -> Precision {
    match ty {
        Type::F32 | Type::I8 | Type::I16 | Type::I32 => Precision::Single,
        Type::F64 | Type::I64 => Precision::Double,
        Type::Void | Type::I128 | Type::V128 => unreachable!("{ty} is no scalar"),
    }
}

#[inline]
fn size(bytes: u32) -> Size {
    Size::ALL[bytes.trailing_zeros() as usize]
}

#[inline]
pub(super) fn is_native(function: &Function, inst: &ir::Inst) -> bool {
    use Opcode::*;
    let is_constant = |position| function.as_constant(inst.arg(position)).is_some();
    let has_wide_operand = || function.ty(inst.arg(0)) == Type::I128;
    match inst.op {
        Iadd | Isub | Icmp => true,
        _ if inst.ty == Type::I128 => false,
        Umulhi | Smulhi => inst.ty == Type::I64,
        Rotl => is_constant(1),
        Fshl | Fshr => is_constant(2),
        UmulOverflows | SmulOverflows | X87 => false,
        UaddOverflows | SaddOverflows | SsubOverflows | Sitof | Uitof | Bitcast => {
            !has_wide_operand()
        }
        Ftosi | Ftoui => !inst.may_trap(),
        Imul | And | Or | Xor | Udiv | Urem | Sdiv | Srem | Shl | Ushr | Sshr | Rotr | Clz
        | Ctz | Popcnt | Bswap | Uext | Sext | Fadd | Fsub | Fmul | Fdiv | Fma | Fmin | Fmax
        | Fcopysign | Fneg | Fabs | Fsqrt | Fceil | Ffloor | Ftrunc | Fnearest | Fcmp
        | Fconvert | FtosiSat | FtouiSat | Load | LoadSigned | Store | AtomicAdd | AtomicSub
        | AtomicAnd | AtomicOr | AtomicXor | AtomicSwap | AtomicCas => true,
        Trunc | Fence | Prefetch | StackAlloc | StackSave | StackRestore | shared_opcodes!() => {
            true
        }
        vector_opcodes!() => vector::is_native(inst),
    }
}

impl Lowering for Aarch64 {
    #[inline]
    fn lower(cx: &mut Cx<'_>, value: Value) {
        use Opcode::*;
        let inst = cx.inst(value);
        if inst.ty == Type::Void {
            return effect(cx, value);
        }
        let to = cx.reg(value);
        match inst.op {
            Iadd | Isub if inst.ty == Type::I128 => integer::wide_sum(cx, value),
            Iadd | Isub => integer::sum(cx, to, inst),
            Imul => integer::product(cx, to, inst),
            And | Or | Xor => integer::logic(cx, to, inst),
            Shl | Ushr | Sshr | Rotl | Rotr | Fshl | Fshr => integer::shift(cx, to, inst),
            Udiv | Urem | Sdiv | Srem => integer::division(cx, to, inst),
            Umulhi | Smulhi => integer::high_product(cx, to, inst),
            Clz | Ctz | Popcnt | Bswap => integer::unary(cx, to, inst),
            Uext | Sext | Trunc => bitfield::lower(cx, to, inst),
            Icmp | Fcmp | UaddOverflows | SaddOverflows | SsubOverflows | AnyTrue | AllTrue => {
                condition::of_value(cx, value).materialise(cx, to);
            }
            Fadd | Fsub | Fmul | Fdiv | Fma | Fmin | Fmax | Fcopysign | Fneg | Fabs | Fsqrt
            | Fceil | Ffloor | Ftrunc | Fnearest => float::arithmetic(cx, to, inst),
            Bitcast | Fconvert | Sitof | Uitof | Ftosi | Ftoui | FtosiSat | FtouiSat => {
                float::conversion(cx, to, value);
            }
            AtomicAdd | AtomicSub | AtomicAnd | AtomicOr | AtomicXor | AtomicSwap | AtomicCas => {
                memory::atomic(cx, to, value);
            }
            StackAlloc => {
                let bytes = cx.read(inst.arg(0));
                cx.emit(Inst::StackAlloc, &[Operand::write(to), bytes]);
            }
            StackSave => copy_stack_pointer(cx, Operand::write(to), Operand::non_allocatable(SP)),
            Splat | Extract | ExtractSigned | Insert | Shuffle | Bitmask => {
                lanes::lower(cx, to, inst)
            }
            vector_opcodes!() => vector::lower(cx, to, inst),
            Fence | Prefetch | StackRestore => unreachable!("{} has no result", inst.op),
            UmulOverflows | SmulOverflows | Load | LoadSigned | Store | X87 | shared_opcodes!() => {
                unreachable!("{} is not lowered here", inst.op)
            }
        }
    }

    #[inline]
    fn lower_fused_store(cx: &mut Cx<'_>, store: Value) -> bool {
        memory::probe(cx, store);
        memory::store_lane(cx, store)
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
        if ty == Type::I32 {
            return bitfield::low_word(cx, to, from);
        }
        let op = if signed { Bitfield::Sbfm } else { Bitfield::Ubfm };
        cx.put(op.extract(Width::W, 0, ty.bits() as u8), to, [from]);
    }

    fn address_of(cx: &mut Cx<'_>, at: Address) -> VReg {
        let to = cx.temp(Type::I64);
        cx.emit_access(Inst::Address, &[Operand::write(to)], at, None);
        to
    }

    #[inline]
    fn select(cx: &mut Cx<'_>, to: VReg, ty: Type, test: Test, yes: VReg, no: VReg) {
        condition::of_test(cx, test).select(cx, to, ty, yes, no);
    }

    #[inline]
    fn branch(cx: &mut Cx<'_>, test: Test, destination: Destination) {
        condition::branch(cx, test, destination);
    }

    fn switch(cx: &mut Cx<'_>, index: VReg, len: u32) {
        cx.emit(Inst::Switch { len }, &[Operand::read(index)]);
    }
}

/// The instructions with no result.
fn effect(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    match inst.op {
        Opcode::Fence => match inst.order() {
            MemoryOrder::Relaxed => {}
            MemoryOrder::Acquire => cx.emit(Inst::Plain(System::DmbIshld.op().into()), &[]),
            _ => cx.emit(Inst::Plain(System::DmbIsh.op().into()), &[]),
        },
        Opcode::Prefetch => {
            let address = cx.read(inst.arg(0));
            cx.emit(Inst::Plain(prefetch().into()), &[address]);
        }
        Opcode::StackRestore => {
            let mark = cx.read(inst.arg(0));
            copy_stack_pointer(cx, Operand::non_allocatable(SP), mark);
        }
        op => unreachable!("{op} has a result"),
    }
}

fn copy_stack_pointer(cx: &mut Cx<'_>, to: Operand, from: Operand) {
    cx.emit(Inst::Plain(in_range(Sum::Add.immediate(Width::X, 0)).into()), &[to, from]);
}
