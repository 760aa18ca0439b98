//! Encoding of machine instructions. `t0` and `t1` are free within one, but `t1` does not survive
//! a taken branch to a label, whose long form needs it.

mod canary;
mod constants;
mod frame;
mod labels;
mod sequences;
mod symbols;
mod vector;

use farrier_machine::ir::{Symbol, TrapCode, Type};
use farrier_machine::regalloc::Reg;
use farrier_machine::{Callee, Constant, Encoding, FLOAT, INT, Label, Memory, ReturnInfo, TlsCall};
pub(super) use labels::LabelUse;

use super::RiscV;
use super::inst::{Atomicity, Inst};
use crate::encoder::{Imm12, Op, Register, Rounding, Word};

type Out<'a> = farrier_machine::Emitter<'a, RiscV>;

const ZERO: Register = Register::ZERO;
const SP: Register = Register::SP;
const T0: Register = Register::T0;
const T1: Register = Register::T1;

#[inline]
fn register(reg: Reg) -> Register {
    Register::new(reg.number()).expect("every bank has 32 registers")
}

/// The steps that all encodings are made of.
trait Assemble {
    fn put(&mut self, word: Word);
    /// The next few operands.
    fn take<const N: usize>(&mut self) -> [Register; N];
    /// The registers of an address, as a base and an offset of any size.
    fn take_address(&mut self, memory: &Memory) -> (Register, i32);
    /// An operation with a number that is known to fit.
    fn with(&mut self, op: Op, to: Register, from: Register, immediate: i32);
    /// Adds any number that a frame can need. It may use `t1`.
    fn add(&mut self, to: Register, from: Register, addend: i32);
    /// The same place as a base and an immediate. It may use `t1`.
    fn split_offset(&mut self, place: (Register, i32)) -> (Register, Imm12);
}

impl Assemble for Out<'_> {
    #[inline]
    fn put(&mut self, word: Word) {
        word.append(self.isa.width, &mut self.bytes);
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> [Register; N] {
        std::array::from_fn(|_| register(self.reg()))
    }

    #[inline]
    fn take_address(&mut self, memory: &Memory) -> (Register, i32) {
        let address = self.address(memory);
        (register(address.base), address.offset)
    }

    #[inline]
    fn with(&mut self, op: Op, to: Register, from: Register, immediate: i32) {
        let immediate = Imm12::new(immediate.into()).expect("the caller knows that it fits");
        self.put(op.immediate(to, from, immediate));
    }

    fn add(&mut self, to: Register, from: Register, addend: i32) {
        let (base, low) = self.split_offset((from, addend));
        if base != to || low != Imm12::ZERO {
            self.put(Op::Addi.immediate(to, base, low));
        }
    }

    #[inline(always)]
    fn split_offset(&mut self, (base, offset): (Register, i32)) -> (Register, Imm12) {
        Imm12::new(offset.into()).map_or_else(|| far_place(self, base, offset), |it| (base, it))
    }
}

#[inline(never)]
fn far_place(e: &mut Out, base: Register, offset: i32) -> (Register, Imm12) {
    let (high, low) = Imm12::split(offset.into());
    constants::integer(e, T1, high);
    e.put(Op::Add.registers(T1, T1, base));
    (T1, low)
}

#[inline]
fn load(e: &mut Out, op: Op, to: Register, place: (Register, i32), trap: Option<TrapCode>) {
    let (base, offset) = e.split_offset(place);
    e.may_trap(trap);
    e.put(op.immediate(to, base, offset));
}

#[inline]
fn store(e: &mut Out, op: Op, from: Register, place: (Register, i32), trap: Option<TrapCode>) {
    let (base, offset) = e.split_offset(place);
    e.may_trap(trap);
    e.put(op.store(from, base, offset));
}

/// The load and the store of a whole scalar register.
#[inline]
fn whole_access(isa: &RiscV, reg: Reg) -> (Op, Op) {
    match reg.class() {
        FLOAT => (Op::Fld, Op::Fsd),
        _ if isa.is_64() => (Op::Ld, Op::Sd),
        _ => (Op::Lw, Op::Sw),
    }
}

/// The instructions that are seldom just one word.
#[inline(never)]
fn encode_sequence(e: &mut Out, inst: &Inst) {
    match *inst {
        Inst::Address(ref memory) => {
            let ([to], (base, offset)) = (e.take(), e.take_address(memory));
            e.add(to, base, offset);
        }
        Inst::SymbolAddress(symbol, addressing) => symbols::address(e, symbol, addressing),
        Inst::Switch => sequences::switch(e),
        Inst::Select(op, choices) => sequences::select(e, op, choices),
        Inst::CheckDivision { zero, overflow, bits } => {
            sequences::check_division(e, zero, overflow, bits)
        }
        Inst::MinMax(op, precision) => sequences::min_max(e, op, precision),
        Inst::Round(rounding, precision) => sequences::round(e, rounding, precision),
        Inst::MaskedUpdate(op, atomicity) => sequences::masked_update(e, op, atomicity),
        Inst::Fused(op) => {
            let ([to], inputs) = (e.take(), e.take());
            e.put(op.fused(to, inputs));
        }
        Inst::CompareExchange { is_double, is_masked, atomicity } => {
            sequences::compare_exchange(e, is_double, is_masked, atomicity);
        }
        Inst::StackAlloc => frame::allocate(e),
        Inst::Vector(ref inst) => vector::operation(e, inst),
        Inst::VectorLoad(lanes, ref memory) => vector::load(e, lanes, memory),
        Inst::VectorStore(lanes, ref memory) => vector::store(e, lanes, memory),
        _ => unreachable!("{inst:?} is encoded by the caller"),
    }
}

impl Encoding for RiscV {
    /// A branch spans 4 KiB. Beyond that, a check that passes would take a branch over a jump.
    const TRAP_STUB_INTERVAL: Option<usize> = Some(1024);

    #[inline(always)]
    fn encode(e: &mut Out, inst: &Inst) {
        let word = match *inst {
            Inst::Nullary(op) => op.alone(),
            Inst::Unary(op) => {
                let [to, from] = e.take();
                op.unary(to, from)
            }
            Inst::Truncating(op) => {
                let [to, from] = e.take();
                op.rounded(to, from, Rounding::TowardZero)
            }
            Inst::Binary(op) => {
                let [to, first, second] = e.take();
                op.registers(to, first, second)
            }
            Inst::Immediate(op, immediate) => {
                let [to, from] = e.take();
                op.immediate(to, from, immediate)
            }
            Inst::Shift(op, count) => {
                let [to, from] = e.take();
                op.shift(e.isa.width, to, from, count).expect("lowering masks counts")
            }
            Inst::Load(op, ref memory) => {
                let ([to], place) = (e.take(), e.take_address(memory));
                return load(e, op, to, place, memory.trap);
            }
            Inst::Store(op, ref memory) => {
                let ([from], place) = (e.take(), e.take_address(memory));
                return store(e, op, from, place, memory.trap);
            }
            Inst::Branch(op, destination) => {
                let (compared, (label, is_negated)) = (e.take(), e.destination(destination));
                let op = if is_negated { op.negated() } else { op };
                return e.refer(LabelUse::branch(op, compared), label);
            }
            Inst::Atomic(op, Atomicity { order, trap }) => {
                let [to, operand, address] = e.take();
                e.may_trap(trap);
                op.registers(to, address, operand).ordered(order.acquires(), order.releases())
            }
            Inst::StackSave => Op::Addi.unary(register(e.reg()), SP),
            Inst::StackRestore => Op::Addi.unary(SP, register(e.reg())),
            _ => return encode_sequence(e, inst),
        };
        e.put(word);
    }

    #[inline]
    fn copy(e: &mut Out, to: Reg, from: Reg) {
        let (class, to, from) = (to.class(), register(to), register(from));
        match class {
            INT => e.put(Op::Addi.unary(to, from)),
            FLOAT => e.put(Op::FsgnjD.registers(to, from, from)),
            _ => vector::copy(e, to, from),
        }
    }

    fn spill(e: &mut Out, from: Reg, base: Reg, offset: i32) {
        let place = (register(base), offset);
        match from.class() {
            INT | FLOAT => store(e, whole_access(e.isa, from).1, register(from), place, None),
            _ => vector::spill(e, register(from), place),
        }
    }

    fn reload(e: &mut Out, to: Reg, base: Reg, offset: i32) {
        let place = (register(base), offset);
        match to.class() {
            INT | FLOAT => load(e, whole_access(e.isa, to).0, register(to), place, None),
            _ => vector::reload(e, register(to), place),
        }
    }

    fn constant(e: &mut Out, to: Reg, constant: Constant) {
        let to = register(to);
        match constant {
            Constant::Int(value) => constants::integer(e, to, value),
            Constant::Float(Type::V128, bits) => vector::constant(e, to, bits),
            Constant::Float(ty, bits) => constants::float(e, to, ty, bits as u64),
            Constant::Frame(area, offset) => {
                let (base, offset) = e.frame.locate(area, offset);
                e.add(to, register(base), offset);
            }
        }
    }

    #[inline]
    fn jump(e: &mut Out, label: Label) {
        e.refer(LabelUse::Jump, label);
    }

    fn trap(e: &mut Out) {
        e.bytes.extend_from_slice(&[0, 0]);
    }

    fn save_area_bytes(&self, saved: &[Reg]) -> u32 {
        frame::saves(self, saved).last().map_or(0, |(_, depth)| depth.next_multiple_of(16))
    }

    fn place_frame_record(&self, saved: &mut [Reg]) -> u32 {
        // They are on top already, and the frame pointer points just above them.
        self.save_area_bytes(saved)
    }

    fn prologue(e: &mut Out) {
        frame::prologue(e);
    }

    fn epilogue(e: &mut Out, local_bytes: u32) {
        frame::epilogue(e, local_bytes);
    }

    fn add_offset(e: &mut Out, to: Reg, from: Reg, bytes: i32) {
        e.add(register(to), register(from), bytes);
    }

    fn store_canary(e: &mut Out, base: Reg, offset: i32) {
        canary::store(e, base, offset);
    }

    fn check_canary(e: &mut Out, canary: (Reg, i32), failure: Label, _: bool) {
        canary::check(e, canary, failure);
    }

    fn move_stack(e: &mut Out, bytes: i32, _: bool) {
        frame::move_stack(e, bytes);
    }

    fn call(e: &mut Out, callee: Callee<Reg>, _: ReturnInfo) {
        symbols::jump_and_link(e, Register::RA, callee);
    }

    fn thread_local_call(e: &mut Out, symbol: Symbol, _: TlsCall) {
        symbols::thread_local_call(e, symbol);
    }

    fn tail_call(e: &mut Out, callee: Callee<Reg>) {
        symbols::jump_and_link(e, ZERO, callee);
    }

    fn ret(e: &mut Out, return_info: ReturnInfo) {
        frame::move_stack(e, return_info.pops as i32);
        e.with(Op::Jalr, ZERO, Register::RA, 0);
    }
}
