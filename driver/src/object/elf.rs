//! A relocatable ELF file: sections, symbols and relocations, written in one pass.
//!
//! Nothing here is looked up by name or sorted, and a section's bytes are never copied.

use std::borrow::Cow;
use std::io::{self, IoSlice, Write};

use farrier_machine::Platform;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};

use crate::link::put;

/// A section's number in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SectionId(pub(super) u32);

/// Local symbols come first in the file, so a global's number is known only at the end.
#[derive(Clone, Copy, Debug)]
pub(super) enum SymbolId {
    Local(u32),
    Global(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Relocation {
    pub(super) offset: u32,
    pub(super) kind: u32,
    pub(super) symbol: SymbolId,
    pub(super) addend: i32,
}

#[derive(Debug)]
pub(super) struct Section {
    name: &'static str,
    pub(super) header: SectionHeader,
    pub(super) bytes: Vec<u8>,
    pub(super) relocations: Vec<Relocation>,
    symbol: Option<SymbolId>,
}

/// A symbol's place in the table of names.
#[derive(Clone, Copy, Debug)]
pub(super) struct Name(u32);

#[derive(Debug)]
pub(super) struct Elf {
    encoder: Encoder<LittleEndian>,
    header: FileHeader,
    has_addends: bool,
    sections: Vec<Section>,
    /// The encoded symbols.
    locals: Vec<u8>,
    globals: Vec<u8>,
    /// The names of symbols and of sections.
    names: Vec<u8>,
}

/// The file offset of each section is a multiple of this.
const FILE_ALIGN: usize = 8;

impl Elf {
    pub(super) fn new(platform: &Platform, is_64: bool) -> Self {
        let (e_machine, e_flags) =
            (elf::Machine(platform.elf_machine), elf::FileFlags(platform.elf_flags));
        let encoder = Encoder::new(LittleEndian, is_64, e_machine);
        let mut locals = Vec::new();
        encoder.null_symbol(&mut locals);
        Self {
            encoder,
            header: FileHeader { e_type: elf::ET_REL, e_machine, e_flags, ..Default::default() },
            has_addends: platform.elf_has_addends,
            sections: Vec::new(),
            locals,
            globals: Vec::new(),
            names: vec![0],
        }
    }

    pub(super) fn add_section(
        &mut self,
        name: &'static str,
        (sh_type, sh_flags): (elf::SectionType, elf::SectionFlags),
        align: usize,
        bytes: Vec<u8>,
    ) -> SectionId {
        let (sh_size, sh_addralign) = (bytes.len() as u64, align as u64);
        let header =
            SectionHeader { sh_type, sh_flags, sh_size, sh_addralign, ..Default::default() };
        self.sections.push(Section { name, header, bytes, relocations: Vec::new(), symbol: None });
        SectionId(self.sections.len() as u32)
    }

    pub(super) fn section(&mut self, id: SectionId) -> &mut Section {
        &mut self.sections[id.0 as usize - 1]
    }

    /// Adds the name that these pieces spell.
    pub(super) fn add_name(&mut self, pieces: &[&str]) -> Name {
        let name = Name(self.names.len() as u32);
        pieces.iter().for_each(|piece| self.names.extend(piece.as_bytes()));
        self.names.push(0);
        name
    }

    /// Adds a symbol. One with no section, offset and size is undefined.
    pub(super) fn add_symbol(
        &mut self,
        name: Name,
        (st_info, visibility): (elf::SymbolInfo, elf::SymbolVisibility),
        definition: Option<(SectionId, u32, u32)>,
    ) -> SymbolId {
        let symbol = Sym {
            section: definition.map(|(section, ..)| section.0),
            st_name: name.0,
            st_info,
            st_other: visibility.into(),
            st_shndx: elf::SHN_UNDEF,
            st_value: definition.map_or(0, |(_, offset, _)| offset.into()),
            st_size: definition.map_or(0, |(.., size)| size.into()),
        };
        let is_local = st_info.st_bind() == elf::STB_LOCAL;
        let table = if is_local { &mut self.locals } else { &mut self.globals };
        let number = (table.len() as u64 / self.encoder.sym_size()) as u32;
        self.encoder.symbol(table, &symbol);
        if is_local { SymbolId::Local(number) } else { SymbolId::Global(number) }
    }

    /// Adds a local symbol with no type or size.
    pub(super) fn add_label(&mut self, name: Name, section: SectionId, offset: u32) -> SymbolId {
        let kind = (elf::STB_LOCAL | elf::STT_NOTYPE, elf::STV_DEFAULT);
        self.add_symbol(name, kind, Some((section, offset, 0)))
    }

    /// The symbol for the start of a section.
    pub(super) fn start_of(&mut self, section: SectionId) -> SymbolId {
        self.section(section).symbol.unwrap_or_else(|| {
            let kind = (elf::STB_LOCAL | elf::STT_SECTION, elf::STV_DEFAULT);
            let symbol = self.add_symbol(Name(0), kind, Some((section, 0, 0)));
            *self.section(section).symbol.insert(symbol)
        })
    }

    /// Relocates a field of data. Where relocations hold no addend, every such field has 32 bits.
    pub(super) fn relocate_data(&mut self, section: SectionId, relocation: Relocation) {
        let has_addends = self.has_addends;
        let section = self.section(section);
        if has_addends {
            return section.relocations.push(relocation);
        }
        put(&mut section.bytes, relocation.offset as usize, 4, relocation.addend as u64);
        section.relocations.push(relocation);
    }

    /// The sections that were added, each followed at the end by its relocations, then the symbols.
    fn tables(&self, names: &mut Vec<u8>) -> Vec<(SectionHeader, Cow<'_, [u8]>)> {
        let mut add_name = |pieces: [&str; 2]| {
            let at = names.len() as u32;
            names.extend(pieces.iter().flat_map(|piece| piece.bytes()).chain([0]));
            at
        };
        let relocated = self.sections.iter().zip(1..).filter(|(s, _)| !s.relocations.is_empty());
        let symbol_table = (self.sections.len() + relocated.clone().count() + 1) as u32;
        let mut tables = Vec::new();
        for Section { name, header, bytes, .. } in &self.sections {
            let header = SectionHeader { sh_name: add_name(["", name]), ..header.clone() };
            tables.push((header, Cow::Borrowed(&bytes[..])));
        }
        let local_count = (self.locals.len() as u64 / self.encoder.sym_size()) as u32;
        for (section, sh_info) in relocated {
            let sh_name = add_name([if self.has_addends { ".rela" } else { ".rel" }, section.name]);
            let header = self.encoder.relocation_section_header(self.has_addends);
            let (sh_flags, sh_link) = (elf::SHF_INFO_LINK, symbol_table);
            let header = SectionHeader { sh_name, sh_flags, sh_link, sh_info, ..header };
            tables.push((header, self.encode(&section.relocations, local_count).into()));
        }
        let symbols = self.encoder.symtab_section_header(symbol_table + 1, local_count);
        let symbols = SectionHeader { sh_name: add_name(["", ".symtab"]), ..symbols };
        tables.push((symbols, [&self.locals[..], &self.globals].concat().into()));
        for (name, bytes) in [(".strtab", &self.names[..]), (".shstrtab", &[])] {
            let sh_name = add_name(["", name]);
            let header = SectionHeader { sh_name, ..self.encoder.strtab_section_header() };
            tables.push((header, bytes.into()));
        }
        tables
    }

    fn encode(&self, relocations: &[Relocation], local_count: u32) -> Vec<u8> {
        let size = self.encoder.rel_size(self.has_addends) as usize;
        let mut bytes = Vec::with_capacity(relocations.len() * size);
        for &Relocation { offset, kind, symbol, addend } in relocations {
            let r_sym = match symbol {
                SymbolId::Local(number) => number,
                SymbolId::Global(number) => local_count + number,
            };
            let r_type = elf::RelocationType(kind);
            let row = Rel { r_offset: offset.into(), r_sym, r_type, r_addend: addend.into() };
            self.encoder.relocation(&mut bytes, self.has_addends, &row);
        }
        bytes
    }

    /// Writes the file header, the section headers, and then the contents.
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut section_names = vec![0];
        let mut tables = self.tables(&mut section_names);
        tables.last_mut().expect("the table of section names").1 = section_names.into();
        let layout = FileHeaderLayout {
            e_shoff: self.encoder.file_header_size(),
            section_num: tables.len() as u32 + 1,
            shstrtab_index: tables.len() as u32,
            ..Default::default()
        };
        let mut headers = Vec::new();
        self.encoder.file_header(&mut headers, &self.header, &layout).map_err(io::Error::other)?;
        self.encoder.null_section_header(&mut headers, &layout);
        let mut end = headers.len() + tables.len() * self.encoder.section_header_size() as usize;
        let mut pieces = Vec::new();
        for (header, bytes) in &tables {
            let start = end.next_multiple_of(FILE_ALIGN);
            pieces.extend([&[0; FILE_ALIGN][..start - end], bytes].map(IoSlice::new));
            end = start + bytes.len();
            let sh_size = header.sh_size.max(bytes.len() as u64);
            let header = SectionHeader { sh_offset: start as u64, sh_size, ..header.clone() };
            self.encoder.section_header(&mut headers, &header);
        }
        pieces.insert(0, IoSlice::new(&headers));
        write_pieces(out, &mut pieces)
    }
}

/// Writes everything, as a rule in one system call.
fn write_pieces(out: &mut dyn Write, mut pieces: &mut [IoSlice<'_>]) -> io::Result<()> {
    while !pieces.is_empty() {
        match out.write_vectored(pieces) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => IoSlice::advance_slices(&mut pieces, count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
