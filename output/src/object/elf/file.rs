//! Numbers an object's sections and symbols, and writes the file.
//!
//! The `object` crate's high-level writer can neither link one section to another nor put
//! relocations into a group. Its low-level one sorts all names to share a few endings, which takes
//! long where each function has a section. So this uses only its encoder.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::write::{StreamingBuffer, WritableBuffer};
use object::{LittleEndian, elf};

use super::model::{Definition, Elf, Names, Relocation, Section, Symbol};

/// Small pieces of the file are gathered up to this size.
const BUFFER_BYTES: usize = 64 << 10;

/// A linker copies sections, so their places in the file need no more alignment than this.
const MAX_FILE_ALIGN: u64 = 64;

enum Contents<'a> {
    Bytes(Cow<'a, [u8]>),
    Relocations(&'a [Relocation]),
    Symbols,
}

/// The file has the groups, each section followed by its relocations, and then the tables.
struct File<'a> {
    elf: &'a Elf,
    encoder: Encoder<LittleEndian>,
    /// By [`SectionId`](crate::object::places::SectionId).
    section_numbers: Vec<u32>,
    symbol_table_number: u32,
    /// In the file's order, which has the local ones first.
    symbols: Vec<&'a Symbol>,
    /// By [`SymbolId`](super::model::SymbolId).
    symbol_numbers: Vec<u32>,
    /// From section 1 on.
    sections: Vec<(SectionHeader, Contents<'a>)>,
    section_names: Names,
    /// Where the contents of those sections end.
    end: u64,
}

impl Elf {
    pub(in crate::object) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut file = File::numbering(self);
        file.add_groups();
        (0..self.sections.len()).for_each(|at| file.add_section(at));
        file.add_tables()?;
        let mut stream = StreamingBuffer::new(BufWriter::with_capacity(BUFFER_BYTES, out));
        file.write(&mut stream).map_err(io::Error::other)?;
        stream.flush()
    }
}

impl<'a> File<'a> {
    fn numbering(elf: &'a Elf) -> Self {
        let mut next = 1 + elf.groups.len() as u32;
        let section_numbers = Vec::from_iter(elf.sections.iter().map(|section| {
            let number = next;
            next += if section.relocations.is_empty() { 1 } else { 2 };
            number
        }));
        let (mut symbols, mut symbol_numbers) = (Vec::new(), vec![0; elf.symbols.len()]);
        for wants_locals in [true, false] {
            for (symbol, number) in elf.symbols.iter().zip(&mut symbol_numbers) {
                if symbol.is_local() == wants_locals {
                    symbols.push(symbol);
                    *number = symbols.len() as u32;
                }
            }
        }
        let encoder = Encoder::new(LittleEndian, elf.is_64, elf.machine);
        Self {
            elf,
            encoder,
            section_numbers,
            symbol_table_number: next,
            symbols,
            symbol_numbers,
            // With room for four tables.
            sections: Vec::with_capacity(next as usize + 4),
            section_names: Names::default(),
            end: encoder.file_header_size(),
        }
    }

    /// Gives a section its place, and adds the size of its contents to the header's.
    fn add(&mut self, sh_name: u32, header: SectionHeader, contents: Contents<'a>) {
        let sh_offset = self.end.next_multiple_of(header.sh_addralign.clamp(1, MAX_FILE_ALIGN));
        let size = self.size_of(&contents);
        let sh_size = header.sh_size + size;
        self.sections.push((SectionHeader { sh_name, sh_offset, sh_size, ..header }, contents));
        self.end = sh_offset + size;
    }

    fn size_of(&self, contents: &Contents<'_>) -> u64 {
        match contents {
            Contents::Bytes(bytes) => bytes.len() as u64,
            Contents::Relocations(all) => {
                all.len() as u64 * self.encoder.rel_size(self.elf.is_rela)
            }
            Contents::Symbols => (1 + self.symbols.len() as u64) * self.encoder.sym_size(),
        }
    }

    fn add_groups(&mut self) {
        let mut groups = vec![elf::GRP_COMDAT.0.to_le_bytes().to_vec(); self.elf.groups.len()];
        for (section, &number) in self.elf.sections.iter().zip(&self.section_numbers) {
            let Some(group) = section.group else { continue };
            let relocations = (!section.relocations.is_empty()).then_some(number + 1);
            groups[group]
                .extend([number].into_iter().chain(relocations).flat_map(u32::to_le_bytes));
        }
        let name = self.section_names.add(&[".group"]);
        for (signature, members) in self.elf.groups.iter().zip(groups) {
            let (sh_link, sh_info) = (self.symbol_table_number, self.symbol_numbers[signature.0]);
            let header = SectionHeader { sh_link, sh_info, ..self.encoder.comdat_section_header() };
            self.add(name, header, Contents::Bytes(members.into()));
        }
    }

    fn add_section(&mut self, at: usize) {
        let section @ Section { name, bytes, relocations, .. } = &self.elf.sections[at];
        // Its name is the end of that of its relocations.
        let prefix = match self.elf.is_rela {
            _ if relocations.is_empty() => "",
            true => ".rela",
            false => ".rel",
        };
        let long_name = self.section_names.add(&[prefix, name]);
        let (sh_type, flags) = section.header;
        let in_group = section.group.map_or(elf::SectionFlags(0), |_| elf::SHF_GROUP);
        let header = SectionHeader {
            sh_type,
            sh_flags: flags | in_group,
            sh_addr: section.address,
            sh_size: section.zeros as u64,
            sh_link: section.link.map_or(0, |link| self.section_numbers[link.0]),
            sh_addralign: section.align as u64,
            sh_entsize: flags.contains(elf::SHF_STRINGS).into(),
            ..SectionHeader::default()
        };
        self.add(
            long_name.wrapping_add(prefix.len() as u32),
            header,
            Contents::Bytes(bytes.into()),
        );
        if !relocations.is_empty() {
            let mut header = self.encoder.relocation_section_header(self.elf.is_rela);
            header.sh_flags |= in_group;
            (header.sh_link, header.sh_info) = (self.symbol_table_number, self.section_numbers[at]);
            self.add(long_name, header, Contents::Relocations(relocations));
        }
    }

    fn add_tables(&mut self) -> io::Result<()> {
        let (encoder, table) = (self.encoder, self.symbol_table_number);
        // A symbol has 16 bits for its section, and a larger number stands in a table of its own.
        let large_numbers = self.symbols.iter().map(|&symbol| {
            self.section_of(symbol).filter(|&number| number >= elf::SHN_LORESERVE.into())
        });
        let extended = large_numbers.clone().any(|number| number.is_some()).then(|| {
            let all = [None].into_iter().chain(large_numbers);
            Vec::from_iter(all.flat_map(|number| number.unwrap_or(0).to_le_bytes()))
        });
        let locals = 1 + self.symbols.partition_point(|symbol| symbol.is_local()) as u32;
        let header =
            encoder.symtab_section_header(table + 1 + u32::from(extended.is_some()), locals);
        let name = self.section_names.add(&[".symtab"]);
        self.add(name, header, Contents::Symbols);
        if let Some(bytes) = extended {
            let name = self.section_names.add(&[".symtab_shndx"]);
            self.add(
                name,
                encoder.symtab_shndx_section_header(table),
                Contents::Bytes(bytes.into()),
            );
        }
        let tables = [".strtab", ".shstrtab"].map(|name| self.section_names.add(&[name]));
        let section_names = std::mem::take(&mut self.section_names).0;
        let contents = [Cow::from(&self.elf.symbol_names.0), section_names.into()];
        for (name, bytes) in tables.into_iter().zip(contents) {
            u32::try_from(bytes.len()).map_err(|_| io::Error::other("too many names"))?;
            self.add(name, encoder.strtab_section_header(), Contents::Bytes(bytes));
        }
        Ok(())
    }

    fn section_of(&self, symbol: &Symbol) -> Option<u32> {
        match symbol.definition {
            Definition::Placed { section, .. } => Some(self.section_numbers[section.0]),
            Definition::Undefined | Definition::Common { .. } => None,
        }
    }

    fn write(&self, out: &mut impl WritableBuffer) -> object::write::Result<()> {
        // GNU ld heeds that flag only in a file that names its ABI.
        let is_gnu = self.elf.sections.iter().any(|it| it.header.1.contains(elf::SHF_GNU_RETAIN));
        let header = FileHeader {
            os_abi: if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            e_type: elf::ET_REL,
            e_machine: self.elf.machine,
            e_flags: self.elf.flags,
            ..FileHeader::default()
        };
        let (encoder, last) = (self.encoder, self.sections.len() as u32);
        let layout = FileHeaderLayout {
            e_shoff: self.end.next_multiple_of(encoder.address_size()),
            section_num: last + 1,
            shstrtab_index: last,
            ..FileHeaderLayout::default()
        };
        encoder.file_header(out, &header, &layout)?;
        let mut written = encoder.file_header_size();
        for (header, contents) in &self.sections {
            out.write_zeros(header.sh_offset - written);
            match contents {
                Contents::Bytes(bytes) => out.write_bytes(bytes),
                Contents::Relocations(relocations) => self.write_relocations(out, relocations),
                Contents::Symbols => self.write_symbols(out),
            }
            written = header.sh_offset + self.size_of(contents);
        }
        out.write_zeros(layout.e_shoff - written);
        encoder.null_section_header(out, &layout);
        self.sections.iter().for_each(|(header, _)| encoder.section_header(out, header));
        Ok(())
    }

    fn write_relocations(&self, out: &mut impl WritableBuffer, relocations: &[Relocation]) {
        for relocation in relocations {
            let entry = Rel {
                r_offset: relocation.offset.into(),
                r_sym: self.symbol_numbers[relocation.symbol.0],
                r_type: elf::RelocationType(relocation.kind),
                r_addend: if self.elf.is_rela { relocation.addend.into() } else { 0 },
            };
            self.encoder.relocation(out, self.elf.is_rela, &entry);
        }
    }

    fn write_symbols(&self, out: &mut impl WritableBuffer) {
        self.encoder.null_symbol(out);
        for symbol in &self.symbols {
            let (st_shndx, value, size) = match symbol.definition {
                Definition::Undefined => (elf::SHN_UNDEF, 0, 0),
                Definition::Common { align, size } => (elf::SHN_COMMON, align, size),
                Definition::Placed { offset, size, .. } => (elf::SymbolSection(0), offset, size),
            };
            let entry = Sym {
                st_name: symbol.name,
                section: self.section_of(symbol),
                st_info: symbol.info,
                st_other: symbol.visibility.into(),
                st_shndx,
                st_value: value.into(),
                st_size: size.into(),
            };
            self.encoder.symbol(out, &entry);
        }
    }
}
