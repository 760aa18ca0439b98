//! Instruction selection: what is native, and which rule takes it.

mod alu;
mod condition;
mod float;
mod integer;
mod memory;
mod vector;

use farrier_machine::ir::{self, Access, Function, Opcode, Symbol, Type, Value, vector_opcodes};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Address, Addressing, Destination, Lower, Lowering, Test, shared_opcodes};
use smallvec::SmallVec;

pub(super) use memory::has_address_mode;

use super::Arm32;
use super::inst::Inst;
use crate::a32::encoder::Alu;

type Cx<'a> = Lower<'a, Arm32>;
type Operands = SmallVec<[Operand; 10]>;

#[inline]
pub(super) fn is_native(isa: &Arm32, function: &Function, inst: &ir::Inst) -> bool {
    use Opcode::*;
    let operand = || function.ty(inst.arg(0));
    let is_word = inst.ty == Type::I32;
    let varies = |position| function.as_constant(inst.arg(position)).is_none();
    match inst.op {
        Iadd | Isub => inst.ty != Type::I128,
        Imul | Umulhi | Smulhi | And | Or | Xor | Sshr | Rotr | Clz | Ctz | Popcnt | Bswap
        | Uext | Sext => is_word,
        Shl | Ushr => is_word || (inst.ty == Type::I64 && varies(1)),
        Fshl | Fshr => is_word && varies(2),
        Udiv | Urem | Sdiv | Srem => isa.has_divide && is_word && !inst.may_trap(),
        Icmp => operand() != Type::I128,
        UaddOverflows | SaddOverflows | SsubOverflows | Sitof | Uitof => operand() == Type::I32,
        Ftosi | Ftoui | FtosiSat | FtouiSat => is_word && !inst.may_trap(),
        Fadd | Fsub | Fmul | Fdiv | Fneg | Fabs | Fsqrt | Fcmp | Fconvert | Bitcast => true,
        Load | Store | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr | AtomicXor | AtomicSwap
        | AtomicCas => true,
        Rotl | UmulOverflows | SmulOverflows | Fmin | Fmax | Fcopysign | Fceil | Ffloor
        | Ftrunc | Fnearest | Fma | X87 | LoadSigned => false,
        Trunc | Fence | Prefetch | StackAlloc | StackSave | StackRestore | shared_opcodes!() => {
            false
        }
        vector_opcodes!() => vector::is_native(function, inst),
    }
}

/// Emits an instruction whose operands are a result and the first register of each argument.
#[inline]
fn define_value(cx: &mut Cx<'_>, machine: Inst, value: Value, args: &[Value]) {
    let mut operands = Operands::new();
    operands.push(cx.write(value));
    operands.extend(args.iter().map(|&arg| cx.read(arg)));
    cx.emit(machine, &operands);
}

/// Emits an instruction that computes a new register from others.
fn define_new(cx: &mut Cx<'_>, machine: Inst, ty: Type, args: &[VReg]) -> VReg {
    let to = cx.temp(ty);
    define(cx, machine, to, args);
    to
}

/// The same, into `to`.
fn define(cx: &mut Cx<'_>, machine: Inst, to: VReg, args: &[VReg]) {
    let reads = args.iter().map(|&arg| Operand::read(arg));
    cx.emit(machine, &[Operand::write(to)].into_iter().chain(reads).collect::<Operands>());
}

impl Lowering for Arm32 {
    #[inline]
    fn lower(cx: &mut Cx<'_>, value: Value) {
        use Opcode::*;
        let inst = cx.inst(value);
        match inst.op {
            Iadd | Isub if inst.ty == Type::I64 => integer::wide_sum(cx, value),
            Shl | Ushr if inst.ty == Type::I64 => integer::wide_shift(cx, value),
            Iadd | Isub => integer::sum(cx, value),
            And | Or | Xor => integer::logic(cx, value),
            Shl | Ushr | Sshr | Rotr => integer::shift(cx, value),
            Fshl | Fshr => integer::funnel_shift(cx, value),
            Imul => integer::product(cx, value),
            Umulhi | Smulhi => integer::high_product(cx, value),
            Udiv | Urem | Sdiv | Srem => integer::division(cx, value),
            Clz | Ctz | Popcnt | Bswap => integer::unary(cx, value),
            Uext | Sext => {
                let (to, from) = (cx.reg(value), cx.reg(inst.arg(0)));
                Self::extend(cx, to, from, cx.ty(inst.arg(0)), inst.op == Sext);
            }
            Icmp | Fcmp | UaddOverflows | SaddOverflows | SsubOverflows => {
                condition::set(cx, value)
            }
            Fadd | Fsub | Fmul | Fdiv | Fneg | Fabs | Fsqrt | Fconvert | Vfadd | Vfsub | Vfmul
            | Vfdiv | Vfsqrt => float::arithmetic(cx, value),
            Sitof | Uitof | Ftosi | Ftoui | FtosiSat | FtouiSat => float::conversion(cx, value),
            Bitcast => float::bitcast(cx, value),
            Load | Store | AtomicAdd | AtomicSub | AtomicAnd | AtomicOr | AtomicXor
            | AtomicSwap | AtomicCas => memory::atomic(cx, value),
            Fence => memory::fence_if(cx, inst.order() != ir::MemoryOrder::Relaxed),
            StackAlloc => define_value(cx, Inst::StackAlloc, value, inst.args()),
            StackSave => define_value(cx, Inst::StackSave, value, &[]),
            Prefetch => {
                let address = cx.read(inst.arg(0));
                cx.emit(Inst::Prefetch, &[address]);
            }
            StackRestore => {
                let mark = cx.read(inst.arg(0));
                cx.emit(Inst::StackRestore, &[mark]);
            }
            vector_opcodes!() => vector::lower(cx, value),
            #[rustfmt::skip]
            Rotl | UmulOverflows | SmulOverflows | Fmin | Fmax | Fcopysign | Fceil
            | Ffloor | Ftrunc | Fnearest | Fma | X87 | LoadSigned | Trunc | shared_opcodes!() => {
                unreachable!("{} is not native", inst.op)
            }
        }
    }

    fn symbol_address(symbol: Symbol, addressing: Addressing) -> Inst {
        Inst::SymbolAddress(symbol, addressing)
    }

    #[inline]
    fn load(cx: &mut Cx<'_>, to: VReg, ty: Type, signed: bool, at: Address, access: Access) {
        memory::transfer(cx, Operand::write(to), ty, signed, at, access);
    }

    #[inline]
    fn store(cx: &mut Cx<'_>, from: VReg, ty: Type, at: Address, access: Access) {
        memory::transfer(cx, Operand::read(from), ty, false, at, access);
    }

    fn extend(cx: &mut Cx<'_>, to: VReg, from: VReg, ty: Type, signed: bool) {
        define(cx, integer::field(signed, 0, ty.bits() as u8), to, &[from]);
    }

    fn address_of(cx: &mut Cx<'_>, at: Address) -> VReg {
        memory::pointer(cx, at)
    }

    fn as_tail_target(cx: &mut Cx<'_>, address: VReg, convention: ir::Convention) -> VReg {
        match convention {
            ir::Convention::C => define_new(cx, Inst::FromCore, Type::F64, &[address, address]),
            ir::Convention::Fast => address,
        }
    }

    fn align_down(cx: &mut Cx<'_>, to: VReg, from: VReg) {
        alu::emit(cx, Alu::Bic, to, from, alu::Operand2::Constant(15));
    }

    fn select(cx: &mut Cx<'_>, to: VReg, ty: Type, test: Test, yes: VReg, no: VReg) {
        condition::select(cx, to, ty, test, [yes, no]);
    }

    #[inline]
    fn branch(cx: &mut Cx<'_>, test: Test, destination: Destination) {
        let mut operands = Operands::new();
        let (flags, cond) = condition::flags_for(cx, test, &mut operands);
        cx.emit(Inst::Branch(flags, cond, destination), &operands);
    }

    fn switch(cx: &mut Cx<'_>, index: VReg, len: u32) {
        let mut operands = Operands::from_slice(&[Operand::write(cx.temp(Type::I32))]);
        let bound = alu::Operand2::Constant(len);
        let compare = alu::template(cx, Alu::Cmp, index, bound, &mut operands);
        cx.emit(Inst::Switch(compare), &operands);
    }
}
