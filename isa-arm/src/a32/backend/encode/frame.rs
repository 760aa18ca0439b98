//! Prologues, epilogues, and every other move of the stack pointer.

use farrier_machine::regalloc::Reg;
use farrier_machine::{FLOAT, Frame, INT};

use super::{Assemble, LabelUse, Out};
use crate::a32::backend::abi::core;
use crate::a32::backend::inst::gpr;
use crate::a32::encoder::{self as a32, Alu, Fpr, Gpr, Shifter, Transfer, Width};
use crate::condition::Cond;

/// The least size of the guard below a stack.
const PAGE_BYTES: u32 = 1 << 12;
const PAGE: Shifter = Shifter::byte(1, PAGE_BYTES.ilog2());

/// A frame record is `r11` and then `lr`, as clang has it.
pub(super) const RECORD_BYTES: u32 = 8;
const FRAME_POINTER: Gpr = Gpr::new(11);

/// What one `push` and one `vpush` save.
pub(super) struct Saves {
    cores: u32,
    first_double: u8,
    doubles: u8,
}

impl Saves {
    pub(super) fn of(saved: &[Reg]) -> Self {
        let of_class = |class| saved.iter().copied().filter(move |reg| reg.class() == class);
        let mut cores = of_class(INT).fold(0, |mask, reg| mask | gpr(reg).mask());
        // One more word keeps the stack aligned for calls, and costs less than moving it twice.
        // But it would stand in the middle of a frame record.
        let ends = cores & (Gpr::LR.mask() | FRAME_POINTER.mask());
        if ends == Gpr::LR.mask() && cores.count_ones() % 2 == 1 {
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

    fn core_list(&self) -> impl Iterator<Item = Reg> {
        (0..16).filter(|number| self.cores >> number & 1 != 0).map(core)
    }

    fn double_list(&self) -> impl Iterator<Item = Reg> {
        (0..self.doubles).map(|at| Reg::new(FLOAT, self.first_double + at))
    }

    fn stack_doubles(&self, loads: bool) -> a32::Word {
        a32::stack_doubles(loads, Fpr::new(Width::D, self.first_double), self.doubles)
    }
}

pub(super) fn prologue(e: &mut Out<'_>) {
    let (frame, saves) = (e.frame, Saves::of(&e.frame.saved));
    if saves.cores != 0 {
        e.put(a32::push(saves.cores));
        e.note_stack_moved(-(saves.core_bytes() as i32));
        (0..).zip(saves.core_list()).for_each(|(at, reg)| e.note_saved(reg, 4 * at));
    }
    if frame.record.is_some() {
        e.add_constant(FRAME_POINTER, Gpr::SP, (saves.core_bytes() - RECORD_BYTES) as i32);
    }
    if saves.doubles != 0 {
        e.put(saves.stack_doubles(false));
        e.note_stack_moved(-8 * i32::from(saves.doubles));
        (0..).zip(saves.double_list()).for_each(|(at, reg)| e.note_saved(reg, 8 * at));
    }
    take_stack(e, frame.local_bytes);
}

pub(super) fn epilogue(e: &mut Out<'_>, local_bytes: u32) {
    let saves = Saves::of(&e.frame.saved);
    step_stack(e, local_bytes as i32);
    if saves.doubles != 0 {
        e.put(saves.stack_doubles(true));
        e.note_stack_moved(8 * i32::from(saves.doubles));
        saves.double_list().for_each(|reg| e.note_reloaded(reg));
    }
    if saves.cores != 0 {
        e.put(a32::pop(saves.cores));
        e.note_stack_moved(saves.core_bytes() as i32);
        saves.core_list().for_each(|reg| e.note_reloaded(reg));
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
    step_stack(e, pops as i32);
    e.put(a32::branch_to(false, Gpr::LR));
}

fn touch(op: Transfer) -> a32::Word {
    a32::transfer(op, Gpr::IP, Gpr::SP, 0).expect("0 is within reach")
}

/// The stack pointer changes once, since no rule would describe the moment between two steps.
pub(super) fn step_stack(e: &mut Out<'_>, bytes: i32) {
    let op = if bytes < 0 { Alu::Sub } else { Alu::Add };
    match Shifter::immediate(bytes.unsigned_abs()) {
        _ if bytes == 0 => return,
        Some(immediate) => e.put(a32::alu(op, Gpr::SP, Gpr::SP, immediate)),
        None => {
            e.load_constant(Gpr::IP, bytes.unsigned_abs());
            e.put(a32::alu(op, Gpr::SP, Gpr::SP, Gpr::IP));
        }
    }
    e.note_stack_moved(bytes);
}

/// Lowers the stack pointer. While it goes page by page, unwinders go by `ip`.
pub(super) fn take_stack(e: &mut Out<'_>, bytes: u32) {
    let is_large = bytes > Frame::MAX_UNTOUCHED;
    if is_large {
        e.put(touch(Transfer::Ldr));
    }
    if bytes < PAGE_BYTES {
        step_stack(e, -(bytes as i32));
    } else {
        e.add_constant(Gpr::IP, Gpr::SP, -(bytes as i32));
        saturate(e);
        e.note_probe_limit(core(12), bytes);
        descend(e);
        e.note_stack_moved(-(bytes as i32));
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
