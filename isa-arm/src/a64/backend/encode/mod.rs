//! From machine instructions on real registers to words.

mod canary;
mod constants;
mod erratum;
mod frame;
mod labels;
mod memory;
mod peephole;
mod symbols;

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg;
use farrier_machine::{
    Buffer, Callee, Constant, Emitter, Encoding, FLOAT, INT, JumpTable, Label, RealAddress,
    RelocTarget, ReturnInfo, TlsCall,
};

pub(super) use labels::LabelUse;
use memory::Exclusive;
pub(super) use peephole::PeepholeState;
use peephole::{Reusable, put_once};

use super::Aarch64;
use super::abi::{LINK, SCRATCH, SECOND_SCRATCH, SP, number};
use super::inst::{Flags, Inst};
use crate::a64::encoder::*;
use crate::condition::Cond;

type Out<'a> = Emitter<'a, Aarch64>;

/// Emits an instruction. Whatever register it writes is taken to be in its lowest field.
#[inline]
fn put(e: &mut Out<'_>, word: u32) {
    assert!(word != INVALID, "an operand does not fit its field");
    e.state.note_write(word);
    e.bytes.extend_from_slice(&word.to_le_bytes());
}

/// An instruction whose immediates are in range by construction.
#[inline]
#[track_caller]
pub(super) fn in_range<T>(op: Option<T>) -> T {
    op.expect("the immediate is in range")
}

/// A template with the next operands.
#[inline]
fn filled(e: &mut Out<'_>, template: Template) -> u32 {
    template.fill(|field| number(e.reg(), template.takes_zero(field)))
}

#[inline]
fn fill(e: &mut Out<'_>, template: Template) {
    let word = filled(e, template);
    erratum::avoid_835769(e, word);
    put(e, word);
}

#[inline]
fn set_flags(e: &mut Out<'_>, Flags(first, second): Flags) {
    let word = filled(e, first);
    if second.is_none() && !first.has_destination() {
        return put_once(e, Reusable::Flags, word);
    }
    put(e, word);
    second.into_iter().for_each(|second| fill(e, second));
    e.state.forget_flags();
}

fn switch(e: &mut Out<'_>, len: u32) {
    let (index, JumpTable { start, default, .. }) = (e.reg(), e.jump_table());
    let compare = match Compare::Cmp.immediate(Width::W, len.into()) {
        Some(op) => op.encode(index),
        None => {
            constants::integer(e, SCRATCH, len.into());
            Compare::Cmp.shifted(Width::W, Shift::NONE).encode(index, SCRATCH)
        }
    };
    put(e, compare);
    e.refer(LabelUse::If(Cond::Hs), default);
    e.refer(LabelUse::Address(SCRATCH), start);
    put(
        e,
        in_range(Transfer::LdrswX.indexed(Index::Uxtw, 2)).encode(SECOND_SCRATCH, SCRATCH, index),
    );
    put(e, Sum::Add.shifted(Width::X, Shift::NONE).encode(SCRATCH, SCRATCH, SECOND_SCRATCH));
    put(e, Indirect::Br.op().encode(SCRATCH));
}

/// Moves a whole register to or from the frame. `ops` has the instruction for each class.
#[inline]
fn frame_transfer(e: &mut Out<'_>, ops: [Transfer; 3], data: Reg, base: Reg, offset: i32) {
    let at = RealAddress { base, index: None, offset };
    memory::transfer(e, ops[usize::from(data.class().0)], data, at, None);
}

impl Encoding for Aarch64 {
    const MAX_ONE_STEP_FRAME: u32 = 240;

    #[inline(always)]
    fn encode(e: &mut Out<'_>, inst: &Inst) {
        match *inst {
            Inst::Plain(template) => fill(e, template),
            Inst::Flagged(flags, template) => {
                set_flags(e, flags);
                fill(e, template);
            }
            Inst::BranchIf(flags, cond, destination) => {
                set_flags(e, flags);
                let (label, is_negated) = e.destination(destination);
                e.refer(LabelUse::If(cond.negated_if(is_negated)), label);
            }
            Inst::BranchOn { part, if_zero, destination } => {
                let (reg, (label, is_negated)) = (e.reg(), e.destination(destination));
                e.refer(LabelUse::On { reg, part, if_zero: if_zero != is_negated }, label);
            }
            Inst::Switch { len } => switch(e, len),
            Inst::Transfer(op, ref memory) => {
                let (data, at) = (e.reg(), e.address(memory));
                memory::transfer(e, op, data, at, memory.trap);
            }
            Inst::AtBase { op, is_tied, ref memory } => memory::at_base(e, op, is_tied, memory),
            Inst::Update(op, size, order, ref memory) => {
                memory::update(e, op, &Exclusive { size, order, memory })
            }
            Inst::CompareExchange(size, order, ref memory) => {
                memory::compare_exchange(e, &Exclusive { size, order, memory })
            }
            Inst::Address(ref memory) => {
                let (to, at) = (e.reg(), e.address(memory));
                constants::sum(e, to, at.base, at.offset.into());
            }
            Inst::SymbolAddress(symbol, addressing) => symbols::address(e, symbol, addressing),
            Inst::StackAlloc => frame::allocate(e),
        }
    }

    #[inline]
    fn copy(e: &mut Out<'_>, to: Reg, from: Reg) {
        let word = match to.class() {
            INT if to == SP || from == SP => {
                in_range(Sum::Add.immediate(Width::X, 0)).encode(to, from)
            }
            INT => Logic::Orr.shifted(Width::X, Shift::NONE).encode(to, Zero, from),
            FLOAT => FloatUnary::Fmov.op(Precision::Double).encode(to, from),
            _ => Bytewise::Orr.op().encode(to, from, from),
        };
        put(e, word);
    }

    #[inline]
    fn spill(e: &mut Out<'_>, from: Reg, base: Reg, offset: i32) {
        frame_transfer(e, [Transfer::StrX, Transfer::StrD, Transfer::StrQ], from, base, offset);
    }

    #[inline]
    fn reload(e: &mut Out<'_>, to: Reg, base: Reg, offset: i32) {
        frame_transfer(e, [Transfer::LdrX, Transfer::LdrD, Transfer::LdrQ], to, base, offset);
    }

    #[inline]
    fn constant(e: &mut Out<'_>, to: Reg, constant: Constant) {
        match constant {
            Constant::Int(value) => constants::integer(e, to, value as u64),
            Constant::Float(ty, bits) => constants::float(e, to, ty, bits),
            Constant::Frame(area, offset) => {
                let (base, offset) = e.frame.locate(area, offset);
                constants::sum(e, to, base, offset.into());
            }
        }
    }

    #[inline]
    fn jump(e: &mut Out<'_>, label: Label) {
        e.refer(LabelUse::Jump, label);
    }

    fn trap(e: &mut Out<'_>) {
        put(e, System::Udf.op().encode());
    }

    #[inline]
    fn save_area_bytes(&self, saved: &[Reg]) -> u32 {
        (8 * saved.len() as u32).next_multiple_of(16)
    }

    fn place_frame_record(&self, saved: &mut [Reg]) -> u32 {
        // They make the lowest pair.
        saved.rotate_right(2);
        0
    }

    fn prologue(e: &mut Out<'_>) {
        frame::prologue(e);
    }

    fn epilogue(e: &mut Out<'_>, local_bytes: u32) {
        frame::epilogue(e, local_bytes);
    }

    fn add_offset(e: &mut Out<'_>, to: Reg, from: Reg, bytes: i32) {
        constants::sum(e, to, from, bytes.into());
    }

    fn store_canary(e: &mut Out<'_>, base: Reg, offset: i32) {
        canary::store(e, base, offset);
    }

    fn check_canary(e: &mut Out<'_>, canary: (Reg, i32), failure: Label, _: bool) {
        canary::check(e, canary, failure);
    }

    fn move_stack(e: &mut Out<'_>, bytes: i32, _: bool) {
        match bytes {
            ..0 => frame::descend(e, bytes.unsigned_abs()),
            _ => frame::ascend(e, bytes as u32),
        }
    }

    #[inline]
    fn call(e: &mut Out<'_>, callee: Callee<Reg>, _: ReturnInfo) {
        symbols::call(e, callee, false);
    }

    fn thread_local_call(e: &mut Out<'_>, symbol: Symbol, call: TlsCall) {
        match call {
            TlsCall::Descriptor => symbols::variable_call(e, symbol),
            TlsCall::GeneralDynamic | TlsCall::LocalDynamic => symbols::descriptor_call(e, symbol),
        }
    }

    fn veneer(code: &mut Buffer<LabelUse>, callee: RelocTarget, is_local: bool) {
        symbols::veneer(code, callee, is_local);
    }

    fn tail_call(e: &mut Out<'_>, callee: Callee<Reg>) {
        symbols::call(e, callee, true);
    }

    fn ret(e: &mut Out<'_>, return_info: ReturnInfo) {
        frame::ascend(e, return_info.pops);
        put(e, Indirect::Ret.op().encode(LINK));
    }
}
