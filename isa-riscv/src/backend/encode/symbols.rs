//! References to symbols: `auipc`, and then an instruction with the rest of the distance.

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg;
use farrier_machine::{Addressing, Callee, RelocKind, RelocTarget};

use super::{Assemble, LabelUse, Out, T1, ZERO, register, whole_access};
use crate::backend::abi::A0;
use crate::backend::platform::{GENERAL_DYNAMIC, INITIAL_EXEC, RelocKinds};
use crate::encoder::{Op, Register};

pub(super) fn relocated(
    e: &mut Out,
    kind: &'static RelocKind,
    reloc_target: RelocTarget,
    op: Op,
    to: Register,
    through: Register,
) {
    e.relocate(kind, reloc_target);
    LabelUse::append_pair(op, to, through, 0, &mut e.bytes);
}

pub(super) fn address(e: &mut Out, symbol: Symbol, addressing: Addressing) {
    let (to, kinds) = (e.reg(), RelocKinds::of(e.isa));
    let (load, to) = (whole_access(e.isa, to).0, register(to));
    let (kind, op) = match addressing {
        Addressing::PcRelative => (&kinds.direct, Op::Addi),
        Addressing::Got => (&kinds.got, load),
        Addressing::InitialExec => (&INITIAL_EXEC, load),
        Addressing::LocalDynamic | Addressing::TlsIndex => {
            unreachable!("the psABI has no such model")
        }
    };
    relocated(e, kind, RelocTarget::Symbol(symbol), op, to, to);
    if addressing == Addressing::InitialExec {
        e.put(Op::Add.registers(to, to, Register::TP));
    }
}

pub(super) fn thread_local_call(e: &mut Out, symbol: Symbol) {
    relocated(
        e,
        &GENERAL_DYNAMIC,
        RelocTarget::Symbol(symbol),
        Op::Addi,
        register(A0),
        register(A0),
    );
    jump_and_link(e, Register::RA, Callee::Far(RelocTarget::Library(&"__tls_get_addr")));
}

pub(super) fn jump_and_link(e: &mut Out, link: Register, callee: Callee<Reg>) {
    match callee {
        Callee::Near(reloc_target) | Callee::Far(reloc_target) => {
            let through = if link == ZERO { T1 } else { link };
            relocated(e, &RelocKinds::of(e.isa).call, reloc_target, Op::Jalr, link, through);
        }
        Callee::Indirect(address) => e.with(Op::Jalr, link, register(address), 0),
    }
}
