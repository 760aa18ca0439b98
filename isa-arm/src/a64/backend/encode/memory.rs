//! Accesses at any address, and the loops of atomic updates. Acquiring loads and releasing stores
//! are sequentially consistent among themselves, so none needs a barrier.

use farrier_machine::ir::{IndexMode, MemoryOrder, Opcode, TrapCode};
use farrier_machine::regalloc::Reg;
use farrier_machine::{Memory, RealAddress};

use super::peephole::{Reusable, join_pair, put_once};
use super::{Out, constants, in_range, put};
use crate::a64::backend::abi::{SCRATCH, SECOND_SCRATCH, SP, number};
use crate::a64::encoder::*;
use crate::condition::Cond;

#[inline]
pub(super) fn transfer(
    e: &mut Out<'_>,
    op: Transfer,
    data: Reg,
    at: RealAddress,
    trap: Option<TrapCode>,
) {
    let word = match at.index {
        None => op.offset(at.offset).map(|op| op.encode(data, at.base)),
        // An `i32` is kept widened with zeros, so a narrow index needs no other form.
        Some((index, mode)) if at.offset == 0 => {
            op.indexed(Index::Lsl, mode.shift).map(|op| op.encode(data, at.base, index))
        }
        Some(_) => None,
    };
    let may_pair = at.base == SP && at.index.is_none() && trap.is_none();
    let word = match word {
        Some(_) if may_pair && join_pair(e, op, data, at.offset) => return,
        Some(word) => word,
        None => distant_transfer(e, op, data, at),
    };
    e.may_trap(trap);
    put(e, word);
}

/// Works out part of the address, and gives the access that does the rest.
fn distant_transfer(e: &mut Out<'_>, op: Transfer, data: Reg, at: RealAddress) -> u32 {
    let base = add_index(e, at);
    if let Some(op) = op.offset(at.offset) {
        return op.encode(data, base);
    }
    let low = at.offset & 0xfff;
    let sum = if at.offset < 0 { Sum::Sub } else { Sum::Add };
    match (sum.immediate(Width::X, (at.offset - low).unsigned_abs().into()), op.offset(low)) {
        (Some(sum), Some(op)) => {
            put_once(e, Reusable::Address, sum.encode(SCRATCH, base));
            op.encode(data, SCRATCH)
        }
        _ => {
            constants::integer(e, SECOND_SCRATCH, i64::from(at.offset) as u64);
            in_range(op.indexed(Index::Lsl, 0)).encode(data, base, SECOND_SCRATCH)
        }
    }
}

/// A register with the base plus the index.
fn add_index(e: &mut Out<'_>, at: RealAddress) -> Reg {
    let Some((index, IndexMode { shift, .. })) = at.index else { return at.base };
    let add = Sum::Add.extended(Width::X, Extend { shift, ..Extend::NONE });
    put_once(e, Reusable::Address, add.encode(SCRATCH, at.base, index));
    SCRATCH
}

/// Takes the address operands, and gives a register with the whole address.
fn whole_address(e: &mut Out<'_>, memory: &Memory) -> Reg {
    let at = e.address(memory);
    let base = add_index(e, at);
    if at.offset == 0 {
        return base;
    }
    constants::sum(e, SCRATCH, base, at.offset.into());
    SCRATCH
}

pub(super) fn at_base(e: &mut Out<'_>, op: Template, is_tied: bool, memory: &Memory) {
    let data = e.reg();
    if is_tied {
        e.reg();
    }
    let registers = [data, whole_address(e, memory)];
    e.may_trap(memory.trap);
    put(e, op.fill(|field| number(registers[field], op.takes_zero(field))));
}

fn width(size: Size) -> Width {
    if size == Size::D { Width::X } else { Width::W }
}

pub(super) fn update(e: &mut Out<'_>, op: Opcode, access: &Exclusive<'_>) {
    let &Exclusive { size, memory, .. } = access;
    let [old, new, operand] = e.regs();
    let (address, width) = (whole_address(e, memory), width(size));
    let start = access.load(e, old, address);
    let combine = match op {
        Opcode::AtomicAdd => Sum::Add.shifted(width, Shift::NONE),
        Opcode::AtomicSub => Sum::Sub.shifted(width, Shift::NONE),
        Opcode::AtomicAnd => Logic::And.shifted(width, Shift::NONE),
        Opcode::AtomicOr => Logic::Orr.shifted(width, Shift::NONE),
        Opcode::AtomicXor => Logic::Eor.shifted(width, Shift::NONE),
        _ => return access.store(e, operand, address, start),
    };
    put(e, combine.encode(new, old, operand));
    access.store(e, new, address, start);
}

pub(super) fn compare_exchange(e: &mut Out<'_>, access: &Exclusive<'_>) {
    let &Exclusive { size, memory, .. } = access;
    let [old, expected, new] = e.regs();
    let address = whole_address(e, memory);
    let start = access.load(e, old, address);
    let low_bytes = Extend { from: size, ..Extend::NONE };
    put(e, Compare::Cmp.extended(width(size), low_bytes).encode(old, expected));
    put(e, in_range(branch_if(Cond::Ne, 12)).encode());
    e.state.forget_flags();
    access.store(e, new, address, start);
}

/// The two accesses of a loop.
pub(super) struct Exclusive<'a> {
    pub(super) size: Size,
    pub(super) order: MemoryOrder,
    pub(super) memory: &'a Memory,
}

impl Exclusive<'_> {
    /// Opens the loop, and gives its offset.
    fn load(&self, e: &mut Out<'_>, to: Reg, address: Reg) -> i64 {
        let start = e.bytes.len() as i64;
        let load = if self.order.acquires() { Ordered::Ldaxr } else { Ordered::Ldxr };
        e.may_trap(self.memory.trap);
        put(e, load.op(self.size).encode(to, address));
        start
    }

    /// Closes the loop at `start`, in two instructions.
    fn store(&self, e: &mut Out<'_>, from: Reg, address: Reg, start: i64) {
        let store = if self.order.releases() { stlxr } else { stxr };
        e.may_trap(self.memory.trap);
        put(e, store(self.size).encode(from, address, SECOND_SCRATCH));
        let retry = OnZero::Cbnz.op(Width::W, start - e.bytes.len() as i64);
        put(e, in_range(retry).encode(SECOND_SCRATCH));
    }
}
