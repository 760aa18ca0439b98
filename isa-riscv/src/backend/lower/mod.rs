//! Instruction selection: what is native, and where each operation is lowered.

mod atomic;
mod build;
mod condition;
mod convert;
mod float;
mod integer;
mod lanes;
mod memory;
mod vector;
mod vector_builder;

pub(super) use convert::is_needless_conversion;
use farrier_machine::ir::{self, Access, Function, Opcode, Symbol, Type, Value, vector_opcodes};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Addressing, Destination, Isa, Lowering, Test, shared_opcodes};

use super::RiscV;
use super::inst::Inst;

type Cx<'a> = farrier_machine::Lower<'a, RiscV>;

#[inline]
pub(super) fn is_native(isa: &RiscV, function: &Function, inst: &ir::Inst) -> bool {
    use Opcode::*;
    let fits = |ty| ty == Type::I32 || ty == isa.pointer();
    match inst.op {
        Iadd | Isub | Imul | And | Or | Xor | Shl | Ushr | Sshr | Clz | Ctz | Udiv | Urem
        | Sdiv | Srem | Uext | Sext | FtosiSat | FtouiSat => fits(inst.ty),
        Icmp | Sitof | Uitof => fits(function.ty(inst.arg(0))),
        Umulhi | Smulhi => inst.ty == isa.pointer(),
        Rotl | Rotr | Popcnt | Bswap => isa.has_zbb && fits(inst.ty),
        Fshl | Fshr | UaddOverflows | SaddOverflows | SsubOverflows => false,
        UmulOverflows | SmulOverflows | X87 => false,
        Ftosi | Ftoui => fits(inst.ty) && !inst.may_trap(),
        Fceil | Ffloor | Ftrunc | Fnearest => inst.ty == Type::F32 || isa.is_64(),
        AtomicAdd | AtomicSub | AtomicAnd | AtomicOr | AtomicXor | AtomicSwap | AtomicCas => {
            inst.ty.bytes() == inst.access().bytes.max(4).into()
        }
        Fadd | Fsub | Fmul | Fdiv | Fma | Fmin | Fmax | Fcopysign | Fneg | Fabs | Fsqrt | Fcmp
        | Fconvert | Bitcast | Load | LoadSigned | Store => true,
        Trunc | Fence | Prefetch | StackAlloc | StackSave | StackRestore | shared_opcodes!() => {
            true
        }
        vector_opcodes!() => isa.has_v && vector::is_native(inst),
    }
}

fn stack(cx: &mut Cx, value: Value) {
    let inst = cx.inst(value);
    let (machine, operands): (_, &[Operand]) = match inst.op {
        Opcode::StackAlloc => (Inst::StackAlloc, &[cx.write(value), cx.read(inst.arg(0))]),
        Opcode::StackSave => (Inst::StackSave, &[cx.write(value)]),
        _ => (Inst::StackRestore, &[cx.read(inst.arg(0))]),
    };
    cx.emit(machine, operands);
}

impl Lowering for RiscV {
    #[inline]
    fn lower(cx: &mut Cx, value: Value) {
        use Opcode::*;
        match cx.inst(value).op {
            Iadd => integer::sum(cx, value),
            Isub | Imul | Umulhi | Smulhi => integer::arithmetic(cx, value),
            And | Or | Xor => integer::logic(cx, value),
            Shl | Ushr | Sshr | Rotl | Rotr => integer::shift(cx, value),
            Udiv | Urem | Sdiv | Srem => integer::division(cx, value),
            Clz | Ctz if !cx.isa.has_zbb => float::count_zeros(cx, value),
            Clz | Ctz | Popcnt | Bswap => integer::unary(cx, value),
            Icmp | Fcmp => condition::boolean(cx, value),
            Uext | Sext => convert::extension(cx, value),
            Trunc => convert::truncation(cx, value),
            Bitcast => convert::bitcast(cx, value),
            Fadd | Fsub | Fmul | Fdiv | Fcopysign | Fneg | Fabs | Fsqrt | Fconvert => {
                float::arithmetic(cx, value);
            }
            Fmin | Fmax => float::min_max(cx, value),
            Fma => float::multiply_add(cx, value),
            Fceil | Ffloor | Ftrunc | Fnearest => float::round(cx, value),
            Sitof | Uitof => float::from_integer(cx, value),
            Ftosi | Ftoui | FtosiSat | FtouiSat => float::to_integer(cx, value),
            Load | Store | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr | AtomicXor
            | AtomicSwap | AtomicCas => atomic::lower(cx, value),
            Fence => memory::fence(cx, cx.inst(value).order()),
            // The baseline has no such hint.
            Prefetch => {}
            StackAlloc | StackSave | StackRestore => stack(cx, value),
            vector_opcodes!() => vector::lower(cx, value),
            #[rustfmt::skip]
            op @ (Fshl | Fshr | UaddOverflows | SaddOverflows | SsubOverflows
            | UmulOverflows | SmulOverflows | LoadSigned | X87 | shared_opcodes!()) => {
                unreachable!("{op} is not native")
            }
        }
    }

    fn symbol_address(symbol: Symbol, addressing: Addressing) -> Inst {
        Inst::SymbolAddress(symbol, addressing)
    }

    #[inline]
    fn load(cx: &mut Cx, to: VReg, ty: Type, signed: bool, at: Address, access: Access) {
        memory::load(cx, to, ty, signed, at, access);
    }

    #[inline]
    fn store(cx: &mut Cx, from: VReg, ty: Type, at: Address, access: Access) {
        memory::store(cx, from, ty, at, access);
    }

    fn extend(cx: &mut Cx, to: VReg, from: VReg, ty: Type, signed: bool) {
        convert::extend(cx, to, from, ty.bits() as u8, signed || ty == Type::I32);
    }

    fn address_of(cx: &mut Cx, at: Address) -> VReg {
        memory::pointer(cx, at)
    }

    fn select(cx: &mut Cx, to: VReg, _: Type, test: Test, yes: VReg, no: VReg) {
        condition::select(cx, to, test, [yes, no]);
    }

    #[inline]
    fn branch(cx: &mut Cx, test: Test, destination: Destination) {
        let (op, compared) = condition::branch_for(cx, test);
        cx.emit(Inst::Branch(op, destination), &compared);
    }

    fn switch(cx: &mut Cx, index: VReg, len: u32) {
        let len = cx.constant(Type::I32, len.into());
        cx.emit(Inst::Switch, &[Operand::read(index), Operand::read(len)]);
    }
}
