//! References to symbols. Their relocations are in [`platform`](crate::a64::backend::platform).

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg;
use farrier_machine::{Addressing, Buffer, Callee, RelocClass, RelocKind, RelocTarget};

use super::{LabelUse, Out, in_range, put};
use crate::a64::backend::abi::SCRATCH;
use crate::a64::backend::platform::{
    CALL, DESCRIPTOR, DIRECT, GOT, INITIAL_EXEC, JUMP, THREAD_VARIABLE, page_pair,
};
use crate::a64::encoder::*;

/// Puts the address that `kind` gives into a register.
pub(super) fn relocated(
    e: &mut Out<'_>,
    to: Reg,
    kind: &'static RelocKind,
    reloc_target: RelocTarget,
) {
    e.relocate(kind, reloc_target);
    in_range(page_pair(X::new(to.number()), kind.class, 0, 0))
        .into_iter()
        .for_each(|word| put(e, word));
}

pub(super) fn address(e: &mut Out<'_>, symbol: Symbol, addressing: Addressing) {
    let to = e.reg();
    let kind = match addressing {
        Addressing::PcRelative => &DIRECT,
        Addressing::Got => &GOT,
        Addressing::InitialExec => &INITIAL_EXEC,
        Addressing::LocalDynamic | Addressing::TlsIndex => unreachable!("descriptors serve for it"),
    };
    relocated(e, to, kind, RelocTarget::Symbol(symbol));
    if addressing == Addressing::InitialExec {
        add_thread_pointer(e, X::new(to.number()));
    }
}

fn add_thread_pointer(e: &mut Out<'_>, to: X) {
    put(e, thread_pointer().encode(SCRATCH));
    put(e, Sum::Add.shifted(Width::X, Shift::NONE).encode(to, to, SCRATCH));
}

/// Calls a symbol's TLS descriptor, which gives its offset from the thread pointer in `x0`.
pub(super) fn descriptor_call(e: &mut Out<'_>, symbol: Symbol) {
    let (descriptor, resolver) = (X::new(0), X::new(1));
    let [page, rest] = in_range(page_pair(descriptor, RelocClass::Direct, 0, 0));
    let load = in_range(Transfer::LdrX.offset(0)).encode(resolver, descriptor);
    e.relocate(&DESCRIPTOR, RelocTarget::Symbol(symbol));
    for word in [page, load, rest, Indirect::Blr.op().encode(resolver)] {
        put(e, word);
    }
    add_thread_pointer(e, descriptor);
}

/// Calls the function in Mach-O's descriptor of a variable, which gives its address in `x0`.
pub(super) fn variable_call(e: &mut Out<'_>, symbol: Symbol) {
    let (descriptor, getter) = (X::new(0), X::new(1));
    let [page, rest] = in_range(page_pair(descriptor, RelocClass::Got, 0, 0));
    let load = in_range(Transfer::LdrX.offset(0)).encode(getter, descriptor);
    e.relocate(&THREAD_VARIABLE, RelocTarget::Symbol(symbol));
    for word in [page, rest, load, Indirect::Blr.op().encode(getter)] {
        put(e, word);
    }
}

pub(super) fn veneer(code: &mut Buffer<LabelUse>, callee: RelocTarget, is_local: bool) {
    let kind = if is_local { &DIRECT } else { &GOT };
    let [page, rest] = in_range(page_pair(X::new(SCRATCH.number()), kind.class, 0, 0));
    code.relocate(kind, callee);
    let words = [page, rest, Indirect::Br.op().encode(SCRATCH)];
    code.bytes.extend(words.map(u32::to_le_bytes).as_flattened());
}

/// A linker or loader puts a veneer before any function that is out of reach.
#[inline]
pub(super) fn call(e: &mut Out<'_>, callee: Callee<Reg>, is_tail: bool) {
    let (kind, direct, indirect) =
        if is_tail { (&JUMP, Jump::B, Indirect::Br) } else { (&CALL, Jump::Bl, Indirect::Blr) };
    match callee {
        Callee::Near(reloc_target) | Callee::Far(reloc_target) => {
            e.relocate(kind, reloc_target);
            put(e, in_range(direct.op(0)).encode());
        }
        Callee::Indirect(address) => put(e, indirect.op().encode(address)),
    }
}
