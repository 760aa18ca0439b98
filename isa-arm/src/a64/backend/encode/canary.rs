//! The stack protector. The link register holds the guard, since a far place in the frame takes
//! both scratch registers.

use farrier_machine::regalloc::Reg;
use farrier_machine::{Encoding, Label, RelocTarget};

use super::{LabelUse, Out, in_range, put, symbols};
use crate::a64::backend::Aarch64;
use crate::a64::backend::abi::{LINK, SCRATCH};
use crate::a64::backend::platform::GOT;
use crate::a64::encoder::*;
use crate::condition::Cond;

fn load_guard(e: &mut Out<'_>) {
    symbols::relocated(e, LINK, &GOT, RelocTarget::STACK_GUARD);
    put(e, in_range(Transfer::LdrX.offset(0)).encode(LINK, LINK));
}

pub(super) fn store(e: &mut Out<'_>, base: Reg, offset: i32) {
    load_guard(e);
    Aarch64::spill(e, LINK, base, offset);
}

pub(super) fn check(e: &mut Out<'_>, (base, offset): (Reg, i32), failure: Label) {
    load_guard(e);
    Aarch64::reload(e, SCRATCH, base, offset);
    put(e, Compare::Cmp.extended(Width::X, Extend::NONE).encode(LINK, SCRATCH));
    e.refer(LabelUse::If(Cond::Ne), failure);
}
