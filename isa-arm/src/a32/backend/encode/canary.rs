//! The stack protector. The link register holds the guard, since a far place in the frame takes `ip`.

use farrier_machine::regalloc::Reg;
use farrier_machine::{Label, RealAddress, RelocTarget};

use super::{Assemble, LabelUse, Out, memory, symbols};
use crate::a32::backend::platform::{GOT, got_entry};
use crate::a32::encoder::{self as a32, Alu, Gpr, Transfer};
use crate::condition::Cond;

fn load_guard(e: &mut Out<'_>) {
    symbols::relocated(e, &GOT, RelocTarget::STACK_GUARD, &got_entry(Gpr::LR));
    e.put_in_range(a32::transfer(Transfer::Ldr, Gpr::LR, Gpr::LR, 0));
}

pub(super) fn store(e: &mut Out<'_>, base: Reg, offset: i32) {
    load_guard(e);
    memory::transfer(e, Transfer::Str, Gpr::LR, RealAddress { base, index: None, offset }, None);
}

pub(super) fn check(e: &mut Out<'_>, (base, offset): (Reg, i32), failure: Label) {
    load_guard(e);
    memory::transfer(e, Transfer::Ldr, Gpr::IP, RealAddress { base, index: None, offset }, None);
    e.put(a32::alu(Alu::Cmp, Gpr::LR, Gpr::LR, Gpr::IP));
    e.refer(LabelUse::Branch(Some(Cond::Ne)), failure);
}
