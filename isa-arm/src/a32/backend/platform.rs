//! The ELF ABI, and the ways in which code refers to symbols. Addends stand in the code.

use farrier_machine::{ElfRelocation, Platform, RelocClass, RelocKind, elf_attributes};

use crate::a32::encoder::{self as a32, Alu, Gpr, Transfer, Word};

const R_ARM_ABS32: u32 = 2;
const R_ARM_REL32: u32 = 3;
const R_ARM_CALL: u32 = 28;
const R_ARM_JUMP24: u32 = 29;
const R_ARM_MOVW_PREL_NC: u32 = 45;
const R_ARM_MOVT_PREL: u32 = 46;
const R_ARM_GOT_PREL: u32 = 96;
const R_ARM_TLS_GD32: u32 = 104;
const R_ARM_TLS_LDM32: u32 = 105;
const R_ARM_TLS_LDO32: u32 = 106;
const R_ARM_TLS_IE32: u32 = 107;

pub(super) fn platform(has_divide: bool) -> Platform {
    const EM_ARM: u16 = 40;
    const EABI_5_HARD_FLOAT: u32 = 0x0500_0400;
    const SHT_ARM_ATTRIBUTES: u32 = 0x7000_0003;
    const PADDING: [u8; 4] = a32::UDF.0.to_le_bytes();
    const VENEER: [u8; 4] =
        a32::transfer(Transfer::Ldr, Gpr::PC, Gpr::PC, -4).unwrap().0.to_le_bytes();
    Platform {
        elf_machine: EM_ARM,
        elf_flags: EABI_5_HARD_FLOAT,
        elf_pointer: R_ARM_ABS32,
        elf_absolute32: R_ARM_ABS32,
        elf_relative32: R_ARM_REL32,
        elf_thread_offset: Some(R_ARM_TLS_LDO32),
        elf_attributes: Some((".ARM.attributes", SHT_ARM_ATTRIBUTES, attributes(has_divide))),
        mapping_symbols: Some(("$a", "$d")),
        padding: &PADDING,
        veneer: &VENEER,
        call_range: Some(32 << 20),
        dwarf_stack_pointer: 13,
        dwarf_return_address: 14,
        return_address_bytes: 0,
    }
}

/// What a linker checks, and what tells it that `blx` exists.
fn attributes(has_divide: bool) -> Vec<u8> {
    let tags = [
        [6, 10],                        // The architecture is v7,
        [7, b'A'],                      // in its application profile,
        [8, 1],                         // with A32,
        [10, 3],                        // VFPv3
        [12, 1],                        // and NEON.
        [20, 1],                        // Floats keep denormals,
        [23, 3],                        // infinities and NaNs.
        [24, 1],                        // The stack must be aligned to 8,
        [25, 1],                        // and is kept so.
        [28, 1],                        // Arguments go in VFP registers.
        [34, 1],                        // Accesses may be unaligned.
        [44, 2 * u8::from(has_divide)], // Division may be used.
    ];
    elf_attributes("aeabi", tags.as_flattened())
}

/// Addresses wrap at 32 bits, so every distance has a value.
fn distance(place: u64, address: u64) -> i32 {
    address.wrapping_sub(place) as i32
}

fn overwrite(code: &mut [u8], words: impl IntoIterator<Item = Word>) -> bool {
    let places = code.as_chunks_mut().0.iter_mut().zip(words);
    places.map(|(place, word)| *place = word.0.to_le_bytes()).count() > 0
}

/// `bl`, which becomes `blx` for a Thumb function: one whose address is odd.
pub(super) static CALL: RelocKind = RelocKind::new(
    RelocClass::Call,
    &[ElfRelocation::at(0, R_ARM_CALL)],
    |code, place, address| match distance(place, address) {
        distance if distance % 2 == 0 => overwrite(code, a32::branch(true, distance)),
        distance => overwrite(code, a32::call_thumb(distance & !1)),
    },
);

/// `b`. A Thumb function is out of its reach, and gets a veneer.
pub(super) static JUMP: RelocKind = RelocKind::new(
    RelocClass::Call,
    &[ElfRelocation::at(0, R_ARM_JUMP24)],
    |code, place, address| overwrite(code, a32::branch(false, distance(place, address))),
);

/// The address at this distance from the first instruction. For a linker the distance is 0, and
/// each half holds its own addend.
pub(super) fn relative_address(to: Gpr, distance: Option<i32>) -> [Word; 3] {
    let (low, high) = match distance.map(|distance| distance.wrapping_sub(16)) {
        Some(offset) => (offset, offset >> 16),
        None => (-16, -12),
    };
    [a32::movw(to, low as u16), a32::movt(to, high as u16), a32::alu(Alu::Add, to, Gpr::PC, to)]
}

pub(super) static RELATIVE: RelocKind = RelocKind::new(
    RelocClass::Direct,
    &[ElfRelocation::at(0, R_ARM_MOVW_PREL_NC), ElfRelocation::at(4, R_ARM_MOVT_PREL)],
    |code, place, address| {
        overwrite(code, relative_address(Gpr::new(code[1] >> 4), Some(distance(place, address))))
    },
);

/// Where the word of [`with_literal`] stands.
const LITERAL: u8 = 12;

/// Loads a word that a relocation fills, for `user`, to which the program counter is that word's
/// address. No smaller field can hold the distance to an entry of the global offset table.
pub(super) fn with_literal(to: Gpr, user: Word) -> [Word; 4] {
    let load = a32::transfer(Transfer::Ldr, to, Gpr::PC, i32::from(LITERAL) - 8);
    [load, Some(user), a32::branch(false, 8), Some(Word(0))].map(|word| word.expect("it is near"))
}

/// Loads an entry of the global offset table.
pub(super) fn got_entry(to: Gpr) -> [Word; 4] {
    with_literal(to, a32::transfer_indexed(Transfer::Ldr, to, Gpr::PC, to, 0).expect("no shift"))
}

pub(super) static GOT: RelocKind = RelocKind::new(
    RelocClass::Got,
    &[ElfRelocation::at(LITERAL, R_ARM_GOT_PREL)],
    |code, place, address| {
        let distance = distance(place + u64::from(LITERAL), address);
        overwrite(&mut code[LITERAL.into()..], [Word(distance as u32)])
    },
);

pub(super) static INITIAL_EXEC: RelocKind =
    RelocKind::thread_local(&[ElfRelocation::at(LITERAL, R_ARM_TLS_IE32)]);
pub(super) static GENERAL_DYNAMIC: RelocKind =
    RelocKind::thread_local(&[ElfRelocation::at(LITERAL, R_ARM_TLS_GD32)]);
pub(super) static LOCAL_DYNAMIC: RelocKind =
    RelocKind::thread_local(&[ElfRelocation::at(LITERAL, R_ARM_TLS_LDM32)]);
pub(super) static TLS_OFFSET: RelocKind =
    RelocKind::thread_local(&[ElfRelocation::at(LITERAL, R_ARM_TLS_LDO32)]);

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(kind: &RelocKind, address: u64) -> Option<u32> {
        let mut code = [0; 4];
        (kind.patch)(&mut code, 0x8000_0000, address).then(|| u32::from_le_bytes(code))
    }

    #[test]
    fn a_call_changes_state_for_thumb_and_a_jump_cannot() {
        assert_eq!(patched(&CALL, 0x8000_0010), Some(0xeb00_0002));
        assert_eq!(patched(&CALL, 0x8000_0011), Some(0xfa00_0002));
        assert_eq!(patched(&CALL, 0x7fff_fff3), Some(0xfbff_fffa));
        assert_eq!(patched(&JUMP, 0x8000_0010), Some(0xea00_0002));
        assert_eq!(patched(&JUMP, 0x8000_0011), None);
        assert_eq!(patched(&CALL, 0x8200_0008), None);
    }
}
