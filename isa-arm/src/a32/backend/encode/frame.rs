//! Prologues, epilogues, and every other move of the stack pointer.

use farrier_machine::regalloc::Reg;
use farrier_machine::{FLOAT, Frame, INT};

use super::{Assemble, LabelUse, Out};
use crate::Cond;
use crate::a32::backend::abi::core;
use crate::a32::backend::inst::gpr;
use crate::a32::encoder::{self as a32, Alu, Fpr, Gpr, Shifter, Transfer, Width};

/// The least size of the guard below a stack.
const PAGE_BYTES: u32 = 1 << 12;
const PAGE: Shifter = Shifter::byte(1, PAGE_BYTES.ilog2());

/// What one `push` and one `vpush` save.
pub(super) struct Saves {
    cores: u16,
    first_double: u8,
    doubles: u8,
}

impl Saves {
    pub(super) fn of(saved: &[Reg]) -> Self {
        let of_class = |class| saved.iter().copied().filter(move |reg| reg.class() == class);
        let mut cores = of_class(INT).fold(0, |mask, reg| mask | gpr(reg).mask());
        // One more word keeps the stack aligned for calls, and costs less than moving it twice.
        if cores & Gpr::LR.mask() != 0 && cores.count_ones() % 2 == 1 {
            cores |= Gpr::IP.mask();
        }
        let first_double = of_class(FLOAT).next().map_or(0, Reg::number);
        let doubles =
            of_class(FLOAT).next_back().map_or(0, |last| last.number() + 1 - first_double);
        Self { cores, first_double, doubles }
    }

    fn core_bytes(&self) -> u32 {
        4 * self.cores.count_ones()
    }

    pub(super) fn bytes(&self) -> u32 {
        self.core_bytes() + 8 * u32::from(self.doubles)
    }

    fn stack_doubles(&self, loads: bool) -> a32::Word {
        a32::stack_doubles(loads, Fpr::new(Width::D, self.first_double), self.doubles)
    }
}

/// Tells unwinders of registers that have been pushed, the lowest to `depth`.
fn note_pushed(e: &mut Out<'_>, depth: u32, bytes: u32, registers: impl Iterator<Item = Reg>) {
    e.note_depth(depth);
    for (position, reg) in (0..).zip(registers) {
        e.note_saved(reg, depth - position * bytes);
    }
}

pub(super) fn prologue(e: &mut Out<'_>) {
    let (frame, saves) = (e.frame, Saves::of(&e.frame.saved));
    if saves.cores != 0 {
        e.put(a32::push(saves.cores));
        let pushed = (0..16).filter(|number| saves.cores >> number & 1 != 0).map(core);
        note_pushed(e, frame.entry_depth + saves.core_bytes(), 4, pushed);
    }
    if saves.doubles != 0 {
        e.put(saves.stack_doubles(false));
        let pushed = (0..saves.doubles).map(|at| Reg::new(FLOAT, saves.first_double + at));
        note_pushed(e, frame.entry_depth + saves.bytes(), 8, pushed);
    }
    if frame.local_bytes != 0 {
        take_stack(e, frame.local_bytes, Some(frame.depth()));
    }
}

pub(super) fn epilogue(e: &mut Out<'_>) {
    let (frame, saves) = (e.frame, Saves::of(&e.frame.saved));
    if frame.local_bytes != 0 {
        step_stack(e, Alu::Add, frame.local_bytes);
        e.note_depth(frame.entry_depth + saves.bytes());
    }
    if saves.doubles != 0 {
        e.put(saves.stack_doubles(true));
        e.note_depth(frame.entry_depth + saves.core_bytes());
    }
    if saves.cores != 0 {
        e.put(a32::pop(saves.cores));
        e.note_depth(frame.entry_depth);
    }
}

pub(super) fn ret(e: &mut Out<'_>, pops: u32) {
    let cores = Saves::of(&e.frame.saved).cores;
    if pops == 0
        && cores & Gpr::LR.mask() != 0
        && let Some(pop) = e.bytes.last_chunk_mut()
    {
        // The epilogue has just popped the return address: it may as well go to the counter.
        *pop = a32::pop(cores ^ Gpr::LR.mask() ^ Gpr::PC.mask()).0.to_le_bytes();
        return;
    }
    step_stack(e, Alu::Add, pops);
    e.put(a32::branch_to(false, Gpr::LR));
}

fn touch(op: Transfer) -> a32::Word {
    a32::transfer(op, Gpr::IP, Gpr::SP, 0).expect("0 is within reach")
}

/// The stack pointer changes once, since no rule would describe the moment between two steps.
pub(super) fn step_stack(e: &mut Out<'_>, op: Alu, bytes: u32) {
    match Shifter::immediate(bytes) {
        _ if bytes == 0 => {}
        Some(immediate) => e.put(a32::alu(op, Gpr::SP, Gpr::SP, immediate)),
        None => {
            e.load_constant(Gpr::IP, bytes);
            e.put(a32::alu(op, Gpr::SP, Gpr::SP, Gpr::IP));
        }
    }
}

/// Lowers the stack pointer, and tells unwinders if given the depth that this leads to. While it
/// goes page by page, they go by `ip`.
pub(super) fn take_stack(e: &mut Out<'_>, bytes: u32, depth: Option<u32>) {
    let is_large = bytes > Frame::MAX_UNTOUCHED;
    if is_large {
        e.put(touch(Transfer::Ldr));
    }
    if bytes < PAGE_BYTES {
        step_stack(e, Alu::Sub, bytes);
    } else {
        e.add_constant(Gpr::IP, Gpr::SP, -(bytes as i32));
        saturate(e);
        if let Some(depth) = depth {
            e.note_base(core(12), depth);
        }
        descend(e);
    }
    if let Some(depth) = depth {
        e.note_depth(depth);
    }
    if is_large {
        e.put(touch(Transfer::Ldr));
    }
}

/// If `ip` has wrapped below address 0, makes it 0, so that the way down meets the guard.
fn saturate(e: &mut Out<'_>) {
    e.put(a32::alu(Alu::Cmp, Gpr::SP, Gpr::SP, Gpr::IP));
    e.put(a32::alu(Alu::Eor, Gpr::IP, Gpr::IP, Gpr::IP).when(Cond::Lo));
}

/// Brings the stack pointer down to `ip`, and touches each page before the last.
fn descend(e: &mut Out<'_>) {
    let again = e.here();
    e.put(a32::alu(Alu::Sub, Gpr::SP, Gpr::SP, PAGE));
    e.put(a32::alu(Alu::Cmp, Gpr::SP, Gpr::SP, Gpr::IP));
    e.put(touch(Transfer::Str).when(Cond::Hi));
    e.refer(LabelUse::Branch(Some(Cond::Hi)), again);
    e.put(a32::mov(Gpr::SP, Gpr::IP));
}

/// The new room lies above the outgoing arguments.
pub(super) fn allocate(e: &mut Out<'_>) {
    let ([to, bytes], outgoing) = (e.gprs(), e.frame.outgoing_bytes as i32);
    e.put(touch(Transfer::Ldr));
    e.put(a32::alu(Alu::Sub, Gpr::IP, Gpr::SP, bytes));
    saturate(e);
    e.put(a32::alu(Alu::Bic, Gpr::IP, Gpr::IP, Shifter::byte(15, 0)));
    e.add_constant(to, Gpr::IP, outgoing);
    descend(e);
    e.put(touch(Transfer::Ldr));
}
