//! ELF objects for any target, from its [`Platform`](farrier_machine::Platform) alone.
//!
//! A module's functions share one section, so calls between them are patched here and leave no
//! relocation. Sections and symbols keep source order: the bytes depend on nothing but the module.

mod dwarf;
mod elf;
mod exidx;
mod frames;
mod lines;
mod symbols;

use std::io::{self, Write};

use farrier_machine::{ElfSymbol, Referent, RelocClass};
use object::elf as abi;
use object::write::SectionId;

use self::elf::{Elf, Relocation, UNLOADED};
pub(crate) use self::frames::frames_in_memory;
use self::symbols::Symbols;
use crate::error::Result;
use crate::link::{Compiled, Section, traps};

/// How an object names its maker in `.comment`, before the version.
pub const PRODUCER: &str = "farrier";

/// Code of more than this fraction of a call's range gets a section that linkers put after `.text`.
/// Within it, it could push a static C library too far from the PLT. GNU ld then fails or, for Thumb
/// code, writes a program that crashes.
const LARGE_TEXT_DIVISOR: u32 = 32;

/// A relocatable ELF object, with unwind tables, and line tables if the IR had source locations.
/// It is position-independent, and links into executables, PIEs and shared libraries.
#[derive(Debug)]
pub struct Object {
    elf: Elf,
}

impl Object {
    /// Makes the object of a module.
    pub fn new(compiled: &Compiled<'_>) -> Result<Self> {
        Self::at(compiled, None)
    }

    /// With the address of each section, it describes a module in memory to a debugger.
    pub(crate) fn at(
        compiled: &Compiled<'_>,
        addresses: Option<[u64; Section::COUNT]>,
    ) -> Result<Self> {
        let (platform, mut elf) = (compiled.target().platform(), Elf::new(compiled.target())?);
        let sections = Sections(Section::ALL.map(|it| add_section(&mut elf, compiled, it)));
        let (text, mut symbols) =
            (sections.of(Section::Text), Symbols::define(&mut elf, compiled, sections));
        relocate_code(&mut elf, compiled, text, &mut symbols)?;
        relocate_data(&mut elf, compiled, sections, &mut symbols)?;
        if let Some(addresses) = addresses {
            let present = sections.0.iter().zip(addresses).filter(|(section, _)| section.is_some());
            elf.addresses = present.map(|(_, address)| address).collect();
            let frames = frames_in_memory(compiled, addresses[Section::Text as usize])?;
            elf.add_section(".eh_frame", UNLOADED, 1, frames);
        } else {
            frames::add(&mut elf, compiled, text)?;
        }
        lines::add(&mut elf, compiled, text)?;
        if platform.elf_machine == abi::EM_ARM.0 {
            exidx::add(&mut elf, compiled, text)?;
        }
        if let Some((name, kind, bytes)) = &platform.elf_attributes {
            elf.add_section(name, (abi::SectionType(*kind), UNLOADED.1), 1, bytes.clone());
        }
        let producer = format!("\0{PRODUCER} {}\0", env!("CARGO_PKG_VERSION"));
        elf.add_strings(".comment", producer.into_bytes());
        elf.add_section(".note.GNU-stack", UNLOADED, 1, Vec::new());
        Ok(Self { elf })
    }

    /// Writes the file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.elf.write(out)
    }

    /// The bytes of the file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("a vector takes any bytes");
        bytes
    }
}

/// The object's own number for each section that has a definition.
#[derive(Clone, Copy)]
struct Sections([Option<SectionId>; Section::COUNT]);

impl Sections {
    fn of(self, section: Section) -> SectionId {
        self.0[section as usize].expect("a section with a definition is in the object")
    }
}

fn add_section(elf: &mut Elf, compiled: &Compiled<'_>, section: Section) -> Option<SectionId> {
    use abi::{SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS};
    let layout = compiled.layout();
    if section != Section::Text && !layout.has(section) {
        return None;
    }
    let range = compiled.target().platform().call_range;
    let is_large =
        range.is_some_and(|range| compiled.text_bytes() > (range / LARGE_TEXT_DIVISOR) as usize);
    let (name, kind, flags) = match section {
        Section::Text if is_large => (".ltext", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
        Section::Text => (".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
        Section::ReadOnly => (".rodata", SHT_PROGBITS, SHF_ALLOC),
        Section::Relocated => (".data.rel.ro", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
        Section::Writable => (".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
        Section::Zeroed => (".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
        Section::ThreadData => (".tdata", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
        Section::ThreadZeroed => (".tbss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    };
    let (size, align) = (layout.size(section), layout.align(section));
    if kind == SHT_NOBITS {
        return Some(elf.add_zeros(name, flags, align, size));
    }
    let mut bytes = vec![0; size];
    compiled.fill(section, &mut bytes);
    Some(elf.add_section(name, (kind, flags), align, bytes))
}

fn relocate_code(
    elf: &mut Elf,
    compiled: &Compiled<'_>,
    text: SectionId,
    symbols: &mut Symbols<'_>,
) -> Result<()> {
    for function in compiled.functions() {
        for relocation in &function.code.relocations {
            let (at, kind) = (function.offset + relocation.offset, relocation.kind);
            let referent = compiled.canonical(relocation.referent);
            // Only a call is sure to depend on the distance alone, and not on the page.
            if kind.class == RelocClass::Call
                && let Some(callee) = compiled.layout().place(referent)
                && callee.section == Section::Text
                && compiled.linkage(referent).is_final()
                && (kind.patch)(
                    &mut elf.bytes(text)[at as usize..],
                    at.into(),
                    callee.offset.into(),
                )
            {
                continue;
            }
            for field in kind.elf {
                let symbol = match field.symbol {
                    ElfSymbol::Referent if kind.class == RelocClass::Direct => {
                        symbols.local_reference(elf, referent)?
                    }
                    ElfSymbol::Referent => symbols.reference(elf, referent)?,
                    ElfSymbol::Place => symbols.label(elf, at),
                    ElfSymbol::Got => symbols.got(elf),
                };
                let (offset, addend) = (at + u32::from(field.offset), field.addend.into());
                elf.relocate(text, Relocation { offset, kind: field.kind, symbol, addend })?;
            }
        }
    }
    Ok(())
}

fn relocate_data(
    elf: &mut Elf,
    compiled: &Compiled<'_>,
    sections: Sections,
    symbols: &mut Symbols<'_>,
) -> Result<()> {
    let platform = compiled.target().platform();
    for (_, data, place) in compiled.data() {
        for pointer in &data.addresses {
            let symbol = symbols.reference(elf, Referent::Symbol(pointer.symbol))?;
            let (offset, addend) = (place.offset + pointer.offset, pointer.addend);
            let relocation = Relocation { offset, kind: platform.elf_pointer, symbol, addend };
            elf.relocate(sections.of(place.section), relocation)?;
        }
    }
    if let Some(table) = compiled.trap_table() {
        traps::write(compiled, 0, &mut elf.bytes(sections.of(table.section))[table.range()]);
        let (symbol, kind) = (elf.start_of(sections.of(Section::Text)), platform.elf_relative32);
        let relocation = Relocation { offset: table.offset, kind, symbol, addend: 0 };
        elf.relocate(sections.of(table.section), relocation)?;
    }
    Ok(())
}
