//! The ELF psABI, and the ways in which code refers to a symbol: always `auipc` and then one whole
//! instruction with the low twelve bits.

use farrier_machine::{ElfRelocation, ElfSymbol, Platform, RelocClass, RelocKind, elf_attributes};

use super::RiscV;
use crate::encoder::Imm12;

const EM_RISCV: u16 = 243;
const EF_RISCV_RVC: u32 = 1;
const EF_RISCV_FLOAT_ABI_DOUBLE: u32 = 4;
const SHT_RISCV_ATTRIBUTES: u32 = 0x7000_0003;

const R_RISCV_32: u32 = 1;
const R_RISCV_64: u32 = 2;
const R_RISCV_CALL_PLT: u32 = 19;
const R_RISCV_GOT_HI20: u32 = 20;
const R_RISCV_TLS_GOT_HI20: u32 = 21;
const R_RISCV_TLS_GD_HI20: u32 = 22;
const R_RISCV_PCREL_HI20: u32 = 23;
const R_RISCV_PCREL_LO12_I: u32 = 24;
const R_RISCV_32_PCREL: u32 = 57;

/// `auipc t1, 0; ld t1, 16(t1); jr t1`, and padding.
const VENEER: &[u8] = &[0x17, 0x03, 0, 0, 0x03, 0x33, 0x03, 0x01, 0x02, 0x83, 0, 0, 0, 0, 0, 0];

pub(super) fn platform(isa: &RiscV) -> Platform {
    Platform {
        elf_machine: EM_RISCV,
        elf_flags: EF_RISCV_RVC | EF_RISCV_FLOAT_ABI_DOUBLE,
        elf_pointer: if isa.is_64() { R_RISCV_64 } else { R_RISCV_32 },
        elf_absolute32: R_RISCV_32,
        elf_relative32: R_RISCV_32_PCREL,
        elf_thread_offset: None,
        elf_attributes: Some((".riscv.attributes", SHT_RISCV_ATTRIBUTES, attributes(isa))),
        mapping_symbols: Some(("$x", "$d")),
        padding: &[0, 0],
        veneer: if isa.is_64() { VENEER } else { &[] },
        call_range: None,
        dwarf_stack_pointer: 2,
        dwarf_return_address: 1,
        return_address_bytes: 0,
    }
}

/// The stack's alignment and the extensions, which also tell a disassembler what to decode.
fn attributes(isa: &RiscV) -> Vec<u8> {
    let mut arch = format!("rv{}i2p1_m2p0_a2p1_f2p2_d2p2_c2p0", isa.bits());
    for (is_on, extension) in [
        (isa.has_v, "_v1p0"),
        (true, "_zicsr2p0"),
        (isa.has_zba, "_zba1p0"),
        (isa.has_zbb, "_zbb1p0"),
        (isa.has_zbs, "_zbs1p0"),
    ] {
        arch.extend(is_on.then_some(extension));
    }
    let (stack_align_tag, arch_tag) = (4, 5);
    elf_attributes("riscv", &[&[stack_align_tag, 16, arch_tag], arch.as_bytes(), &[0]].concat())
}

const fn pair(high: u32) -> [ElfRelocation; 2] {
    [
        ElfRelocation::at(0, high),
        ElfRelocation { symbol: ElfSymbol::Place, ..ElfRelocation::at(4, R_RISCV_PCREL_LO12_I) },
    ]
}

pub(super) static INITIAL_EXEC: RelocKind = RelocKind::thread_local(&pair(R_RISCV_TLS_GOT_HI20));
pub(super) static GENERAL_DYNAMIC: RelocKind = RelocKind::thread_local(&pair(R_RISCV_TLS_GD_HI20));

/// The relocations of one width.
pub(super) struct RelocKinds {
    pub(super) call: RelocKind,
    pub(super) direct: RelocKind,
    pub(super) got: RelocKind,
}

impl RelocKinds {
    pub(super) fn of(isa: &RiscV) -> &'static Self {
        if isa.is_64() {
            &const { Self::new(patch::<false>) }
        } else {
            &const { Self::new(patch::<true>) }
        }
    }

    const fn new(patch: fn(&mut [u8], u64, u64) -> bool) -> Self {
        const CALL: &[ElfRelocation] = &[ElfRelocation::at(0, R_RISCV_CALL_PLT)];
        const DIRECT: &[ElfRelocation] = &pair(R_RISCV_PCREL_HI20);
        const GOT: &[ElfRelocation] = &pair(R_RISCV_GOT_HI20);
        Self {
            call: RelocKind::new(RelocClass::Call, CALL, patch),
            direct: RelocKind::new(RelocClass::Direct, DIRECT, patch),
            got: RelocKind::new(RelocClass::Got, GOT, patch),
        }
    }
}

/// On RV32 distances wrap, so everything is in range.
fn patch<const WRAPS: bool>(code: &mut [u8], place: u64, address: u64) -> bool {
    let (high, low) = Imm12::split(address.wrapping_sub(place) as i64);
    let is_in_range = WRAPS || i32::try_from(high).is_ok();
    let Some(words) = code.first_chunk_mut().filter(|_| is_in_range) else { return false };
    let fields = u64::from(high as u32) | (low.get() as u64) << 52;
    *words = (u64::from_le_bytes(*words) & 0x000f_ffff_0000_0fff | fields).to_le_bytes();
    true
}

#[cfg(test)]
mod tests {
    use super::patch;

    const CALL: [u8; 8] = [0x97, 0, 0, 0, 0xe7, 0x80, 0, 0];

    #[test]
    fn a_patch_out_of_range_changes_nothing() {
        let (place, mut code) = (1 << 32, CALL);
        assert!(!patch::<false>(&mut code, place, place + 0x7fff_f800));
        assert!(!patch::<false>(&mut code, place, place - 0x8000_0802));
        assert_eq!(code, CALL);
        assert!(patch::<false>(&mut code, place, place + 0x7fff_f7fe));
        assert_eq!(code, [0x97, 0xf0, 0xff, 0x7f, 0xe7, 0x80, 0xe0, 0x7f]);
        assert!(patch::<true>(&mut code, 0, 0x7fff_f800));
        assert_eq!(code, [0x97, 0, 0, 0x80, 0xe7, 0x80, 0, 0x80]);
    }
}
