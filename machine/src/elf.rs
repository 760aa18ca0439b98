//! What the ELF ABIs of several targets have alike.

use crate::platform::{ElfRelocation, ElfSymbol};

impl ElfRelocation {
    /// One that names the relocation target, and has no addend.
    pub const fn at(offset: u8, kind: u32) -> Self {
        Self { offset, kind, addend: 0, symbol: ElfSymbol::RelocTarget }
    }
}

/// The contents of an attributes section, in which one vendor's tags describe the whole file.
pub fn elf_attributes(vendor: &str, tags: &[u8]) -> Vec<u8> {
    const FORMAT_VERSION: u8 = b'A';
    const TAG_FILE: u8 = 1;
    // Each length counts itself, and the file's also counts the tag before it.
    let file = [&[TAG_FILE][..], &(5 + tags.len() as u32).to_le_bytes(), tags].concat();
    let subsection = [vendor.as_bytes(), &[0], &file].concat();
    [&[FORMAT_VERSION][..], &(4 + subsection.len() as u32).to_le_bytes(), &subsection].concat()
}
