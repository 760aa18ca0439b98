//! The `object` crate's writer in ELF's own terms, with the two header fields that it cannot set.

use std::io::{self, BufWriter, Write};

use object::write::{self, SectionId, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, LittleEndian, RelocationFlags, SectionFlags,
    SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf, pod,
};

use crate::error::{Error, Result};
use crate::target::Target;

/// The type and flags of a section that takes no memory.
pub(super) const UNLOADED: (elf::SectionType, elf::SectionFlags) =
    (elf::SHT_PROGBITS, elf::SectionFlags(0));

/// Small pieces of the file are gathered up to this size.
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Relocation {
    pub(super) offset: u32,
    pub(super) kind: u32,
    pub(super) symbol: SymbolId,
    /// Where relocations hold none, it goes into the field, unless it is 0.
    pub(super) addend: i32,
}

#[derive(Debug)]
pub(super) struct Elf {
    object: write::Object<'static>,
    is_64: bool,
    /// The address of each section that takes memory, for a module that is loaded already.
    pub(super) addresses: Vec<u64>,
}

impl Elf {
    pub(super) fn new(target: &Target) -> Result<Self> {
        let (platform, is_64) = (target.platform(), target.pointer_bytes() == 8);
        let architecture = match (elf::Machine(platform.elf_machine), is_64) {
            (elf::EM_X86_64, true) => Architecture::X86_64,
            (elf::EM_386, false) => Architecture::I386,
            (elf::EM_AARCH64, true) => Architecture::Aarch64,
            (elf::EM_ARM, false) => Architecture::Arm,
            (elf::EM_RISCV, true) => Architecture::Riscv64,
            (elf::EM_RISCV, false) => Architecture::Riscv32,
            _ => return Err(Error::Unknown(format!("there are no ELF objects for {target}"))),
        };
        let mut object = write::Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        let e_flags = elf::FileFlags(platform.elf_flags);
        object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
        Ok(Self { object, is_64, addresses: Vec::new() })
    }

    fn add_empty(
        &mut self,
        name: &str,
        kind: SectionKind,
        (sh_type, sh_flags): (elf::SectionType, elf::SectionFlags),
    ) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), kind);
        self.object.section_mut(section).flags = SectionFlags::Elf { sh_type, sh_flags };
        section
    }

    pub(super) fn add_section(
        &mut self,
        name: &str,
        header: (elf::SectionType, elf::SectionFlags),
        align: usize,
        bytes: Vec<u8>,
    ) -> SectionId {
        let section = self.add_empty(name, SectionKind::Other, header);
        self.object.set_section_data(section, bytes, align as u64);
        section
    }

    /// Adds a section of zeros, which take no room in the file.
    pub(super) fn add_zeros(
        &mut self,
        name: &str,
        flags: elf::SectionFlags,
        align: usize,
        size: usize,
    ) -> SectionId {
        let section =
            self.add_empty(name, SectionKind::UninitializedData, (elf::SHT_NOBITS, flags));
        self.object.append_section_bss(section, size as u64, align as u64);
        section
    }

    /// Adds a section of strings, of which a linker keeps one copy each.
    pub(super) fn add_strings(&mut self, name: &str, bytes: Vec<u8>) {
        let section = self.object.add_section(Vec::new(), name.into(), SectionKind::OtherString);
        self.object.set_section_data(section, bytes, 1);
    }

    pub(super) fn bytes(&mut self, section: SectionId) -> &mut [u8] {
        self.object.section_mut(section).data_mut()
    }

    /// Adds a symbol. One with no section, offset and size is undefined.
    pub(super) fn add_symbol(
        &mut self,
        name: &str,
        (st_info, visibility): (elf::SymbolInfo, elf::SymbolVisibility),
        definition: Option<(SectionId, u32, u32)>,
    ) -> SymbolId {
        let is_local = st_info.st_bind() == elf::STB_LOCAL;
        self.object.add_symbol(write::Symbol {
            name: name.into(),
            value: definition.map_or(0, |(_, offset, _)| offset.into()),
            size: definition.map_or(0, |(.., size)| size.into()),
            // The flags say it all, and no symbol of this kind is indexed by its name.
            kind: SymbolKind::Label,
            scope: if is_local { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak: false,
            section: definition.map_or(SymbolSection::Undefined, |it| SymbolSection::Section(it.0)),
            flags: SymbolFlags::Elf { st_info, st_other: visibility.into() },
        })
    }

    /// Adds a local symbol with no type or size.
    pub(super) fn add_label(&mut self, name: &str, section: SectionId, offset: u32) -> SymbolId {
        let kind = (elf::STB_LOCAL | elf::STT_NOTYPE, elf::STV_DEFAULT);
        self.add_symbol(name, kind, Some((section, offset, 0)))
    }

    /// The symbol for the start of a section.
    pub(super) fn start_of(&mut self, section: SectionId) -> SymbolId {
        self.object.section_symbol(section)
    }

    pub(super) fn relocate(&mut self, section: SectionId, relocation: Relocation) -> Result<()> {
        let Relocation { offset, kind, symbol, addend } = relocation;
        let flags = RelocationFlags::Elf { r_type: elf::RelocationType(kind) };
        let relocation =
            write::Relocation { offset: offset.into(), symbol, addend: addend.into(), flags };
        let refused = |cause| Error::Invalid(format!("cannot write the object: {cause}"));
        self.object.add_relocation(section, relocation).map_err(refused)
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.addresses.is_empty() && self.object.architecture() != Architecture::Arm {
            let written = self.object.write_stream(BufWriter::with_capacity(BUFFER_BYTES, out));
            return written.map_err(|cause| match cause.downcast::<io::Error>() {
                Ok(cause) => *cause,
                Err(cause) => io::Error::other(cause.to_string()),
            });
        }
        let mut bytes = self.object.write().map_err(io::Error::other)?;
        self.amend_headers(&mut bytes).map_err(|()| io::Error::other("no section headers"))?;
        out.write_all(&bytes)
    }

    /// Sets the sections' addresses, and links ARM's unwind index to the text, which is section 1.
    fn amend_headers(&self, file: &mut [u8]) -> Result<(), ()> {
        macro_rules! amend {
            ($file:ident, $section:ident, $flags:ident) => {{
                let (header, _) = pod::from_bytes::<elf::$file<LittleEndian>>(file)?;
                let (start, count) =
                    (header.e_shoff.get(LittleEndian), header.e_shnum.get(LittleEndian));
                let table = &mut file[start as usize..];
                let (sections, _) =
                    pod::slice_from_bytes_mut::<elf::$section<LittleEndian>>(table, count.into())?;
                let mut addresses = self.addresses.iter();
                for section in sections {
                    if section.sh_type.get(LittleEndian) == elf::SHT_ARM_EXIDX {
                        section.sh_link.set(LittleEndian, 1);
                    } else if section.sh_flags.$flags(LittleEndian).contains(elf::SHF_ALLOC) {
                        section
                            .sh_addr
                            .set(LittleEndian, addresses.next().map_or(0, |&it| it as _));
                    }
                }
            }};
        }
        match self.is_64 {
            true => amend!(FileHeader64, SectionHeader64, get),
            false => amend!(FileHeader32, SectionHeader32, get_u64),
        }
        Ok(())
    }
}
