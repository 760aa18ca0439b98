//! Position-independent references to symbols. The sequences are described with their relocations.

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg as Allocated;
use farrier_machine::{Callee, Reach, Referent, RelocKind};

use super::{Out, asm, real, regs};
use crate::backend::abi::boundary_scratch;
use crate::backend::platform::{ANCHOR_ADDEND, CALL_ADDEND, i386, x86_64};
use crate::encoder::{Alu, Mem, Reg, RegRm, Rm, Size};

/// A displacement that takes 32 bits, and is then taken off again.
const PLACEHOLDER: i32 = i32::MAX;

fn drop_field(e: &mut Out<'_>) {
    let end = e.bytes.len() - 4;
    e.bytes.truncate(end);
}

fn field(e: &mut Out<'_>, value: i32) {
    e.bytes.extend_from_slice(&value.to_le_bytes());
}

/// On x86-32, puts the instruction pointer plus a field that the caller appends into `to`.
pub(super) fn add_to_own_address(e: &mut Out<'_>, to: Reg) {
    asm(e).call(0);
    asm(e).pop(to);
    asm(e).reg_rm(RegRm::Lea, Size::Dword, to, Mem::at(to, PLACEHOLDER));
    drop_field(e);
}

/// On x86-32, puts a symbol's address, or that of the global offset table, into `to`.
fn anchor(e: &mut Out<'_>, to: Reg, kind: &'static RelocKind, referent: Referent) {
    e.relocate(kind, referent);
    add_to_own_address(e, to);
    field(e, ANCHOR_ADDEND);
}

/// Emits an instruction that reads the table entry to which [`anchor`] leads.
fn through_table(e: &mut Out<'_>, table: Reg, emit: impl FnOnce(&mut Out<'_>, Mem)) {
    emit(e, Mem::at(table, PLACEHOLDER));
    drop_field(e);
    field(e, 0);
}

pub(super) fn address(e: &mut Out<'_>, symbol: Symbol, reach: Reach) {
    let ([to], word, referent) = (regs(e), e.isa.word, Referent::Symbol(symbol));
    let (op, kind64, kind32) = match reach {
        Reach::Table => (RegRm::Mov, &x86_64::TABLE, &i386::TABLE),
        Reach::ThreadLocal => (RegRm::Mov, &x86_64::THREAD, &i386::THREAD),
        Reach::Direct | Reach::Call => (RegRm::Lea, &x86_64::ADDRESS, &i386::ADDRESS),
    };
    if e.isa.is_64() {
        asm(e).reg_rm(op, word, to, Rm::Displacement);
        e.relocate(kind64, referent);
        field(e, 0);
    } else {
        anchor(e, to, kind32, referent);
        if op == RegRm::Mov {
            through_table(e, to, |e, entry| asm(e).reg_rm(op, word, to, entry));
        }
    }
    if reach == Reach::ThreadLocal {
        asm(e).segment(word == Size::Qword);
        asm(e).alu(Alu::Add, word, to, Mem::absolute(0));
    }
}

/// Calls or jumps to a function.
#[inline]
pub(super) fn transfer(e: &mut Out<'_>, callee: Callee<Allocated>, is_jump: bool) {
    let indirect = |e: &mut Out<'_>, target: Rm| {
        if is_jump { asm(e).jump_indirect(target) } else { asm(e).call_indirect(target) }
    };
    match callee {
        Callee::Indirect(target) => indirect(e, real(target).into()),
        Callee::Far(referent) if !e.isa.is_64() => {
            let table = boundary_scratch(e.isa.word);
            anchor(e, table, &i386::TABLE, referent);
            through_table(e, table, |e, entry| indirect(e, entry.into()));
        }
        Callee::Near(referent) | Callee::Far(referent) => {
            if is_jump {
                asm(e).jump(None, 0)
            } else {
                asm(e).call(0)
            }
            drop_field(e);
            let (kind, addend) =
                if e.isa.is_64() { (&x86_64::CALL, 0) } else { (&i386::CALL, CALL_ADDEND) };
            e.relocate(kind, referent);
            field(e, addend);
        }
    }
}
