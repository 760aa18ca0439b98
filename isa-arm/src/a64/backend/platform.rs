//! The ELF and Mach-O ABIs, and the ways in which code refers to symbols.

use farrier_machine::{ElfRelocation, FieldRelocation, Platform, RelocClass, RelocKind};

use crate::a64::encoder::{Jump, Relative, Sum, Transfer, Width, X};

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
const TLSDESC_ADR_PAGE21: u32 = 562;
const TLSDESC_LD64_LO12: u32 = 563;
const TLSDESC_ADD_LO12: u32 = 564;
const TLSDESC_CALL: u32 = 569;

// Mach-O's, without `ARM64_RELOC_`. That of the offset in a page follows that of the page.
const BRANCH26: u8 = 2;
const PAGE21: u8 = 3;
const GOT_LOAD_PAGE21: u8 = 5;
const TLVP_LOAD_PAGE21: u8 = 8;

pub(super) const PLATFORM: Platform = Platform {
    elf_machine: EM_AARCH64,
    elf_flags: 0,
    elf_pointer: ABS64,
    elf_absolute32: ABS32,
    elf_relative32: PREL32,
    elf_thread_offset: None,
    elf_attributes: None,
    mapping_symbols: Some(("$x", "$d")),
    // udf #0
    padding: &[0; 4],
    // ldr x16, .+8; br x16
    veneer: &[0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6],
    call_range: Some(128 << 20),
    dwarf_stack_pointer: 31,
    dwarf_return_address: 30,
    return_address_bytes: 0,
};

const fn first(kind: u8) -> FieldRelocation {
    FieldRelocation { offset: 0, kind, addend: 0, is_relative: true }
}

const fn page_and_offset(page: u8) -> [FieldRelocation; 2] {
    [first(page), FieldRelocation { offset: 4, kind: page + 1, addend: 0, is_relative: false }]
}

pub(super) static CALL: RelocKind =
    RelocKind::new(RelocClass::Call, &[ElfRelocation::at(0, CALL26)], |code, place, address| {
        patch_jump(code, Jump::Bl, place, address)
    })
    .in_mach_o(&[first(BRANCH26)]);

pub(super) static JUMP: RelocKind =
    RelocKind::new(RelocClass::Call, &[ElfRelocation::at(0, JUMP26)], |code, place, address| {
        patch_jump(code, Jump::B, place, address)
    })
    .in_mach_o(&[first(BRANCH26)]);

pub(super) static DIRECT: RelocKind = RelocKind::new(
    RelocClass::Direct,
    &[ElfRelocation::at(0, ADR_PREL_PG_HI21), ElfRelocation::at(4, ADD_ABS_LO12_NC)],
    |code, place, address| patch_pair(code, RelocClass::Direct, place, address),
)
.in_mach_o(&page_and_offset(PAGE21));

pub(super) static GOT: RelocKind = RelocKind::new(
    RelocClass::Got,
    &[ElfRelocation::at(0, ADR_GOT_PAGE), ElfRelocation::at(4, LD64_GOT_LO12_NC)],
    |code, place, address| patch_pair(code, RelocClass::Got, place, address),
)
.in_mach_o(&page_and_offset(GOT_LOAD_PAGE21));

pub(super) static INITIAL_EXEC: RelocKind = RelocKind::thread_local(&[
    ElfRelocation::at(0, TLSIE_ADR_GOTTPREL_PAGE21),
    ElfRelocation::at(4, TLSIE_LD64_GOTTPREL_LO12_NC),
]);

pub(super) static DESCRIPTOR: RelocKind = RelocKind::thread_local(&[
    ElfRelocation::at(0, TLSDESC_ADR_PAGE21),
    ElfRelocation::at(4, TLSDESC_LD64_LO12),
    ElfRelocation::at(8, TLSDESC_ADD_LO12),
    ElfRelocation::at(12, TLSDESC_CALL),
]);

pub(super) static THREAD_VARIABLE: RelocKind =
    RelocKind::thread_local(&[]).in_mach_o(&page_and_offset(TLVP_LOAD_PAGE21));

fn patch_jump(code: &mut [u8], jump: Jump, place: u64, address: u64) -> bool {
    let Some(op) = jump.op(address.wrapping_sub(place) as i64) else { return false };
    code[..4].copy_from_slice(&op.encode().to_le_bytes());
    true
}

fn patch_pair(code: &mut [u8], class: RelocClass, place: u64, address: u64) -> bool {
    let Some(words) = page_pair(X::new(code[0] % 32), class, place, address) else { return false };
    code[..8].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    true
}

/// Finds the page of `address`, then adds the rest or loads from there.
pub(super) fn page_pair(to: X, class: RelocClass, place: u64, address: u64) -> Option<[u32; 2]> {
    let rest = address & 0xfff;
    let page = Relative::Adrp.op((address - rest).wrapping_sub(place & !0xfff) as i64)?;
    let second = match class {
        RelocClass::Direct => Sum::Add.immediate(Width::X, rest)?.encode(to, to),
        _ => Transfer::LdrX.offset(rest as i32)?.encode(to, to),
    };
    Some([page.encode(to), second])
}
