//! The stack protector.

use farrier_machine::regalloc::Reg;
use farrier_machine::{Label, RelocTarget};

use super::{Assemble, LabelUse, Out, T0, T1, load, register, symbols, whole_access};
use crate::backend::platform::RelocKinds;
use crate::encoder::Op;

/// Into `t0`. `op` loads a word.
fn load_guard(e: &mut Out, op: Op) {
    symbols::relocated(e, &RelocKinds::of(e.isa).got, RelocTarget::STACK_GUARD, op, T0, T0);
    e.with(op, T0, T0, 0);
}

pub(super) fn store(e: &mut Out, base: Reg, offset: i32) {
    let (load_word, store_word) = whole_access(e.isa, base);
    load_guard(e, load_word);
    super::store(e, store_word, T0, (register(base), offset), None);
}

pub(super) fn check(e: &mut Out, (base, offset): (Reg, i32), failure: Label) {
    let (load_word, _) = whole_access(e.isa, base);
    load_guard(e, load_word);
    load(e, load_word, T1, (register(base), offset), None);
    e.refer(LabelUse::branch(Op::Bne, [T0, T1]), failure);
}
