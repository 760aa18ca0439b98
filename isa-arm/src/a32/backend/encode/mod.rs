//! Encoding: machine instructions on real registers, as words.

mod canary;
mod frame;
mod integer;
mod labels;
mod memory;
mod symbols;
mod vector;

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg;
use farrier_machine::{
    Buffer, Callee, Constant, Emitter, Encoding, INT, Label, RealAddress, RelocTarget, ReturnInfo,
    TlsCall,
};

pub(super) use integer::PeepholeState;
pub(super) use labels::LabelUse;

use super::Arm32;
use super::inst::{Inst, fpr, gpr};
use crate::a32::encoder::{self as a32, Alu, Fpr, Gpr, Shifter, Word};

type Out<'a> = Emitter<'a, Arm32>;

/// What every part of encoding needs of the emitter.
trait Assemble {
    fn put(&mut self, word: Word);
    fn gprs<const N: usize>(&mut self) -> [Gpr; N];
    fn fprs<const N: usize>(&mut self) -> [Fpr; N];

    /// Writes an instruction whose offset has been brought within its reach.
    #[inline]
    fn put_in_range(&mut self, word: Option<Word>) {
        self.put(word.expect("the offset is within reach"));
    }

    /// `to = from + value`, a byte at a time, so it needs no other register.
    fn add_constant(&mut self, to: Gpr, mut from: Gpr, value: i32) {
        let (op, mut left) = (if value < 0 { Alu::Sub } else { Alu::Add }, value.unsigned_abs());
        if left == 0 && to != from {
            self.put(a32::mov(to, from));
        }
        while left != 0 {
            let shift = if left < 0x100 { 0 } else { left.trailing_zeros() & !1 };
            self.put(a32::alu(op, to, from, Shifter::byte((left >> shift) as u8, shift)));
            (from, left) = (to, left & !(0xff << shift));
        }
    }

    fn load_constant(&mut self, to: Gpr, bits: u32) {
        if let Some((op, immediate)) = Alu::Mov.with_constant(bits) {
            return self.put(a32::alu(op, to, to, immediate));
        }
        self.put(a32::movw(to, bits as u16));
        if bits > 0xffff {
            self.put(a32::movt(to, (bits >> 16) as u16));
        }
    }
}

impl Assemble for Out<'_> {
    #[inline]
    fn put(&mut self, word: Word) {
        assert!(word != Word::INVALID, "an operand does not fit its field");
        self.bytes.extend_from_slice(&word.0.to_le_bytes());
    }

    #[inline]
    fn gprs<const N: usize>(&mut self) -> [Gpr; N] {
        std::array::from_fn(|_| gpr(self.reg()))
    }

    #[inline]
    fn fprs<const N: usize>(&mut self) -> [Fpr; N] {
        std::array::from_fn(|_| fpr(self.reg()))
    }
}

impl Encoding for Arm32 {
    #[inline]
    fn encode(e: &mut Out<'_>, inst: &Inst) {
        match *inst {
            Inst::Alu(alu) => integer::single(e, alu),
            Inst::Chain(low, high) => integer::chain(e, low, high),
            Inst::Unary(op) => {
                let [to, from] = e.gprs();
                e.put(a32::unary(op, to, from));
            }
            Inst::Binary(op) => {
                let [to, x, y] = e.gprs();
                e.put(a32::binary(op, to, x, y));
            }
            Inst::MultiplyAdd { subtracts } => {
                let [to, x, y, sum] = e.gprs();
                e.put(a32::multiply_add(subtracts, to, x, y, sum));
            }
            Inst::MultiplyLong { is_signed } => {
                let [low, high, x, y] = e.gprs();
                e.put(a32::multiply_long(is_signed, low, high, x, y));
            }
            Inst::MultiplyAddLong { is_signed } => {
                let [low, high, x, y] = e.gprs();
                e.put(a32::multiply_add_long(is_signed, low, high, x, y));
            }
            Inst::Field { is_signed, start, bits } => {
                let [to, from] = e.gprs();
                e.put(a32::extract_field(is_signed, to, from, start, bits));
            }
            Inst::Select(flags, cond, yes, no) => integer::select(e, flags, cond, [yes, no]),
            Inst::SelectFloat(flags, cond) => integer::select_float(e, flags, cond),
            Inst::Branch(flags, cond, destination) => {
                let cond = integer::set_flags_for_branch(e, flags, cond);
                let (label, is_negated) = e.destination(destination);
                e.refer(LabelUse::Branch(Some(cond.negated_if(is_negated))), label);
            }
            Inst::Switch(compare) => integer::switch(e, compare),
            Inst::Transfer(op, memory) => {
                let ([data], at) = (e.gprs(), e.address(&memory));
                memory::transfer(e, op, data, at, memory.trap);
            }
            Inst::TransferFloat { loads, is_aligned, bytes, memory } => {
                let ([data], at) = (e.fprs(), e.address(&memory));
                let data = memory::accessed_part(e, loads, data, bytes);
                memory::transfer_float(e, loads, is_aligned, data, at, memory.trap);
            }
            Inst::Address(memory) => {
                let ([to], at) = (e.gprs(), e.address(&memory));
                let base = memory::indexed_base(e, at);
                e.add_constant(to, base, at.offset);
            }
            Inst::SymbolAddress(symbol, addressing) => symbols::address(e, symbol, addressing),
            Inst::Atomic(update, size, memory) => memory::atomic(e, update, size, memory.trap),
            Inst::Fence => e.put(a32::DMB_ISH),
            Inst::Prefetch => {
                let [address] = e.gprs();
                e.put(a32::prefetch(address));
            }
            Inst::StackAlloc => frame::allocate(e),
            Inst::StackSave => {
                let [to] = e.gprs();
                e.put(a32::mov(to, Gpr::SP));
            }
            Inst::StackRestore => {
                let [mark] = e.gprs();
                e.put(a32::mov(Gpr::SP, mark));
            }
            _ => vector::encode(e, inst),
        }
    }

    #[inline]
    fn copy(e: &mut Out<'_>, to: Reg, from: Reg) {
        e.put(match to.class() {
            INT => a32::mov(gpr(to), gpr(from)),
            _ => vector::copy(fpr(to), fpr(from)),
        });
    }

    #[inline]
    fn spill(e: &mut Out<'_>, from: Reg, base: Reg, offset: i32) {
        memory::transfer_whole(e, false, from, RealAddress { base, index: None, offset });
    }

    #[inline]
    fn reload(e: &mut Out<'_>, to: Reg, base: Reg, offset: i32) {
        memory::transfer_whole(e, true, to, RealAddress { base, index: None, offset });
    }

    fn constant(e: &mut Out<'_>, to: Reg, constant: Constant) {
        match constant {
            Constant::Int(bits) => e.load_constant(gpr(to), bits as u32),
            Constant::Float(_, bits) => vector::constant(e, fpr(to), bits),
            Constant::Frame(area, offset) => {
                let (base, offset) = e.frame.locate(area, offset);
                e.add_constant(gpr(to), gpr(base), offset);
            }
        }
    }

    #[inline]
    fn jump(e: &mut Out<'_>, label: Label) {
        e.refer(LabelUse::Branch(None), label);
    }

    fn trap(e: &mut Out<'_>) {
        e.put(a32::UDF);
    }

    fn save_area_bytes(&self, saved: &[Reg]) -> u32 {
        frame::Saves::of(saved).bytes()
    }

    fn place_frame_record(&self, saved: &mut [Reg]) -> u32 {
        // One `push` leaves them on top, whatever their order here.
        self.save_area_bytes(saved) - frame::RECORD_BYTES
    }

    fn prologue(e: &mut Out<'_>) {
        frame::prologue(e);
    }

    fn epilogue(e: &mut Out<'_>, local_bytes: u32) {
        frame::epilogue(e, local_bytes);
    }

    fn add_offset(e: &mut Out<'_>, to: Reg, from: Reg, bytes: i32) {
        e.add_constant(gpr(to), gpr(from), bytes);
    }

    fn store_canary(e: &mut Out<'_>, base: Reg, offset: i32) {
        canary::store(e, base, offset);
    }

    fn check_canary(e: &mut Out<'_>, canary: (Reg, i32), failure: Label, _: bool) {
        canary::check(e, canary, failure);
    }

    fn move_stack(e: &mut Out<'_>, bytes: i32, _: bool) {
        match bytes {
            ..0 => frame::take_stack(e, bytes.unsigned_abs()),
            _ => frame::step_stack(e, bytes),
        }
    }

    fn call(e: &mut Out<'_>, callee: Callee<Reg>, _: ReturnInfo) {
        symbols::call(e, callee, false);
    }

    fn thread_local_call(e: &mut Out<'_>, symbol: Symbol, call: TlsCall) {
        symbols::thread_local_call(e, symbol, call);
    }

    fn veneer(code: &mut Buffer<LabelUse>, callee: RelocTarget, is_local: bool) {
        symbols::veneer(code, callee, is_local);
    }

    fn tail_call(e: &mut Out<'_>, callee: Callee<Reg>) {
        symbols::call(e, callee, true);
    }

    fn ret(e: &mut Out<'_>, return_info: ReturnInfo) {
        frame::ret(e, return_info.pops);
    }
}
