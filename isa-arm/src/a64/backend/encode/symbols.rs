//! References to symbols, and what linkers and loaders need to resolve them.

use farrier_machine::ir::Symbol;
use farrier_machine::regalloc::Reg;
use farrier_machine::{Callee, ElfRelocation, ElfSymbol, Platform, Reach, Referent, RelocKind};

use super::{Out, put, sure};
use crate::a64::backend::abi::SCRATCH;
use crate::a64::encoder::*;

const EM_AARCH64: u16 = 183;

// The relocation types, without their prefix `R_AARCH64_`.
const ABS64: u32 = 257;
const ABS32: u32 = 258;
const PREL32: u32 = 261;
const ADR_PREL_PG_HI21: u32 = 275;
const ADD_ABS_LO12_NC: u32 = 277;
const JUMP26: u32 = 282;
const CALL26: u32 = 283;
const ADR_GOT_PAGE: u32 = 311;
const LD64_GOT_LO12_NC: u32 = 312;
const TLSIE_ADR_GOTTPREL_PAGE21: u32 = 541;
const TLSIE_LD64_GOTTPREL_LO12_NC: u32 = 542;

pub(crate) const PLATFORM: Platform = Platform {
    elf_machine: EM_AARCH64,
    elf_flags: 0,
    elf_has_addends: true,
    elf_pointer: ABS64,
    elf_absolute32: ABS32,
    elf_relative32: PREL32,
    elf_attributes: None,
    mapping_symbols: Some(("$x", "$d")),
    // udf #0
    padding: &[0; 4],
    // ldr x16, .+8; br x16
    far_jump: &[0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6],
    dwarf_stack_pointer: 31,
    dwarf_return_address: 30,
    return_address_bytes: 0,
};

const fn at(offset: u8, kind: u32) -> ElfRelocation {
    ElfRelocation { offset, kind, addend: 0, symbol: ElfSymbol::Referent }
}

static CALL: RelocKind = RelocKind {
    reach: Reach::Call,
    elf: &[at(0, CALL26)],
    patch: |code, place, address| patch_jump(code, Jump::Bl, place, address),
};

static JUMP: RelocKind = RelocKind {
    reach: Reach::Call,
    elf: &[at(0, JUMP26)],
    patch: |code, place, address| patch_jump(code, Jump::B, place, address),
};

static DIRECT: RelocKind = RelocKind {
    reach: Reach::Direct,
    elf: &[at(0, ADR_PREL_PG_HI21), at(4, ADD_ABS_LO12_NC)],
    patch: |code, place, address| patch_pair(code, Reach::Direct, place, address),
};

static TABLE: RelocKind = RelocKind {
    reach: Reach::Table,
    elf: &[at(0, ADR_GOT_PAGE), at(4, LD64_GOT_LO12_NC)],
    patch: |code, place, address| patch_pair(code, Reach::Table, place, address),
};

static THREAD_LOCAL: RelocKind = RelocKind {
    reach: Reach::ThreadLocal,
    elf: &[at(0, TLSIE_ADR_GOTTPREL_PAGE21), at(4, TLSIE_LD64_GOTTPREL_LO12_NC)],
    ..TABLE
};

fn patch_jump(code: &mut [u8], jump: Jump, place: u64, address: u64) -> bool {
    let Some(op) = jump.op(address.wrapping_sub(place) as i64) else { return false };
    code[..4].copy_from_slice(&op.encode().to_le_bytes());
    true
}

fn patch_pair(code: &mut [u8], reach: Reach, place: u64, address: u64) -> bool {
    let Some(words) = pair(X::new(code[0] % 32), reach, place, address) else { return false };
    code[..8].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    true
}

/// Finds the page of `address`, then adds the rest or loads from there.
fn pair(to: X, reach: Reach, place: u64, address: u64) -> Option<[u32; 2]> {
    let rest = address & 0xfff;
    let page = Relative::Adrp.op((address - rest).wrapping_sub(place & !0xfff) as i64)?;
    let second = match reach {
        Reach::Direct => Sum::Add.immediate(Width::X, rest)?.encode(to, to),
        _ => Transfer::LdrX.offset(rest as i32)?.encode(to, to),
    };
    Some([page.encode(to), second])
}

pub(super) fn address(e: &mut Out<'_>, symbol: Symbol, reach: Reach) {
    let to = X::new(e.reg().number());
    let kind = match reach {
        Reach::Direct | Reach::Call => &DIRECT,
        Reach::Table => &TABLE,
        Reach::ThreadLocal => &THREAD_LOCAL,
    };
    e.relocate(kind, Referent::Symbol(symbol));
    sure(pair(to, reach, 0, 0)).into_iter().for_each(|word| put(e, word));
    if reach == Reach::ThreadLocal {
        put(e, thread_pointer().encode(SCRATCH));
        put(e, Sum::Add.shifted(Width::X, Shift::NONE).encode(to, to, SCRATCH));
    }
}

/// A linker or loader puts a veneer before any function that is out of reach.
#[inline]
pub(super) fn call(e: &mut Out<'_>, callee: Callee<Reg>, is_tail: bool) {
    let (kind, direct, indirect) =
        if is_tail { (&JUMP, Jump::B, Indirect::Br) } else { (&CALL, Jump::Bl, Indirect::Blr) };
    match callee {
        Callee::Near(referent) | Callee::Far(referent) => {
            e.relocate(kind, referent);
            put(e, sure(direct.op(0)).encode());
        }
        Callee::Indirect(address) => put(e, indirect.op().encode(address)),
    }
}
