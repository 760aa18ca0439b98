//! The sections, groups, symbols and relocations of an ELF object, before they are numbered.

use object::elf;

use crate::error::{Error, Result};
use crate::object::places::SectionId;
use crate::target::Target;

/// A section's type and flags.
pub(super) type Header = (elf::SectionType, elf::SectionFlags);

/// Those of a section that takes no memory.
pub(super) const UNLOADED: Header = (elf::SHT_PROGBITS, elf::SectionFlags(0));

#[derive(Clone, Copy, Debug)]
pub(super) struct SymbolId(pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub(super) struct Relocation {
    pub(super) offset: u32,
    pub(super) kind: u32,
    pub(super) symbol: SymbolId,
    /// Where relocations hold none, it is added to the 32 bits at the offset.
    pub(super) addend: i32,
}

#[derive(Debug)]
pub(super) struct Section {
    pub(super) name: String,
    pub(super) header: Header,
    pub(super) align: usize,
    pub(super) bytes: Vec<u8>,
    /// The size of a section that takes no room in the file.
    pub(super) zeros: usize,
    /// Where it stands, in a module that is loaded already.
    pub(super) address: u64,
    /// The section that it describes, and that a linker keeps it with.
    pub(super) link: Option<SectionId>,
    /// The number of its group.
    pub(super) group: Option<usize>,
    pub(super) relocations: Vec<Relocation>,
    start: Option<SymbolId>,
}

/// Where a symbol stands.
#[derive(Clone, Copy, Debug)]
pub(super) enum Definition {
    Undefined,
    Common { align: u32, size: u32 },
    Placed { section: SectionId, offset: u32, size: u32 },
}

#[derive(Debug)]
pub(super) struct Symbol {
    /// An offset in [`Elf::symbol_names`].
    pub(super) name: u32,
    pub(super) info: elf::SymbolInfo,
    pub(super) visibility: elf::SymbolVisibility,
    pub(super) definition: Definition,
}

impl Symbol {
    pub(super) fn is_local(&self) -> bool {
        self.info.st_bind() == elf::STB_LOCAL
    }
}

/// A string table, in the order in which its names came. The empty one is at offset 0.
#[derive(Debug)]
pub(super) struct Names(pub(super) Vec<u8>);

impl Default for Names {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Names {
    /// Adds the name that these parts make, and gives its offset.
    pub(super) fn add(&mut self, parts: &[&str]) -> u32 {
        let offset = self.0.len() as u32;
        parts.iter().for_each(|part| self.0.extend_from_slice(part.as_bytes()));
        self.0.push(0);
        offset
    }
}

#[derive(Debug)]
pub(in crate::object) struct Elf {
    pub(super) machine: elf::Machine,
    pub(super) flags: elf::FileFlags,
    pub(super) is_64: bool,
    /// Whether relocations hold their addends.
    pub(super) is_rela: bool,
    pub(super) sections: Vec<Section>,
    pub(super) symbols: Vec<Symbol>,
    pub(super) symbol_names: Names,
    /// The symbol whose name is each group's signature.
    pub(super) groups: Vec<SymbolId>,
}

impl Elf {
    pub(super) fn new(target: &Target) -> Result<Self> {
        let (platform, is_64) = (target.platform(), target.pointer_bytes() == 8);
        let (machine, flags) =
            (elf::Machine(platform.elf_machine), elf::FileFlags(platform.elf_flags));
        let is_rela = match machine {
            elf::EM_X86_64 | elf::EM_AARCH64 | elf::EM_RISCV => true,
            elf::EM_386 | elf::EM_ARM => false,
            _ => return Err(Error::Unknown(format!("there are no ELF objects for {target}"))),
        };
        let (sections, symbols, symbol_names, groups) = Default::default();
        Ok(Self { machine, flags, is_64, is_rela, sections, symbols, symbol_names, groups })
    }

    pub(super) fn add_section(
        &mut self,
        name: &str,
        header: Header,
        align: usize,
        bytes: Vec<u8>,
    ) -> SectionId {
        let (zeros, address, link, group, relocations, start) = Default::default();
        let name = name.into();
        self.sections.push(Section {
            name,
            header,
            align,
            bytes,
            zeros,
            address,
            link,
            group,
            relocations,
            start,
        });
        SectionId(self.sections.len() - 1)
    }

    pub(super) fn section(&mut self, section: SectionId) -> &mut Section {
        &mut self.sections[section.0]
    }

    pub(super) fn add_symbol(
        &mut self,
        name: &str,
        (info, visibility): (elf::SymbolInfo, elf::SymbolVisibility),
        definition: Definition,
    ) -> SymbolId {
        let name = if name.is_empty() { 0 } else { self.symbol_names.add(&[name]) };
        self.symbols.push(Symbol { name, info, visibility, definition });
        SymbolId(self.symbols.len() - 1)
    }

    /// Adds a local symbol with no type or size.
    pub(super) fn add_label(&mut self, name: &str, section: SectionId, offset: u32) -> SymbolId {
        let kind = (elf::STB_LOCAL | elf::STT_NOTYPE, elf::STV_DEFAULT);
        self.add_symbol(name, kind, Definition::Placed { section, offset, size: 0 })
    }

    /// The symbol for the start of a section.
    pub(super) fn start_of(&mut self, section: SectionId) -> SymbolId {
        let start = self.section(section).start.unwrap_or_else(|| {
            let kind = (elf::STB_LOCAL | elf::STT_SECTION, elf::STV_DEFAULT);
            self.add_symbol("", kind, Definition::Placed { section, offset: 0, size: 0 })
        });
        *self.section(section).start.insert(start)
    }

    /// Whether a relocation in code can have any addend. ARM's instructions have no room for one.
    pub(super) fn takes_addends_in_code(&self) -> bool {
        self.machine != elf::EM_ARM
    }

    pub(super) fn relocate(&mut self, section: SectionId, relocation: Relocation) {
        let section = &mut self.sections[section.0];
        if !self.is_rela && relocation.addend != 0 {
            let field = section.bytes[relocation.offset as usize..].first_chunk_mut();
            let field = field.expect("a relocation lies within its section");
            *field = i32::from_le_bytes(*field).wrapping_add(relocation.addend).to_le_bytes();
        }
        section.relocations.push(relocation);
    }
}
