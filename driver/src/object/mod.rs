//! ELF objects for any target, from its [`Platform`](farrier_machine::Platform) alone.
//!
//! A module's functions share one section, so calls between them are patched here and leave no
//! relocation. Sections and symbols keep source order: the bytes depend on nothing but the module.

mod elf;
mod exidx;
mod frames;
mod lines;
mod symbols;

use std::io::{self, Write};

use farrier_machine::{ElfSymbol, Referent, RelocClass};
use object::elf as abi;

use self::elf::{Elf, Relocation, SectionId};
pub(crate) use self::frames::frames_in_memory;
use self::symbols::Symbols;
use crate::link::{Part, traps};
use crate::{Compiled, Result};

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

    /// With the address of each part, it describes a module in memory to a debugger.
    pub(crate) fn at(compiled: &Compiled<'_>, parts: Option<[u64; Part::COUNT]>) -> Result<Self> {
        let (platform, no_flags) = (compiled.target().platform(), abi::SectionFlags(0));
        let frames = || parts.is_none().then(|| frames::Section::new(compiled));
        // Only a pool that is running anyway is worth asking.
        let (contents, frames) = match rayon::current_thread_index() {
            Some(_) if compiled.text_bytes() >= WORTH_A_THREAD => {
                rayon::join(|| contents(compiled), frames)
            }
            _ => (contents(compiled), frames()),
        };
        let (mut elf, sections) = contents?;
        let text = sections.of(Part::Text);
        if let Some(frames) = frames {
            frames.add(&mut elf, compiled, text);
        }
        if let Some(addresses) = parts {
            for (section, address) in sections.0.into_iter().zip(addresses) {
                section.into_iter().for_each(|it| elf.section(it).header.sh_addr = address);
            }
            let frames = frames_in_memory(compiled, addresses[Part::Text as usize]);
            elf.add_section(".eh_frame", (abi::SHT_PROGBITS, no_flags), 1, frames);
        }
        lines::add(&mut elf, compiled, text)?;
        if platform.elf_machine == abi::EM_ARM.0 {
            exidx::add(&mut elf, compiled, text);
        }
        if let Some((name, kind, bytes)) = &platform.elf_attributes {
            elf.add_section(name, (abi::SectionType(*kind), no_flags), 1, bytes.clone());
        }
        elf.add_section(".note.GNU-stack", (abi::SHT_PROGBITS, no_flags), 1, Vec::new());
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

/// With this much code, another thread writes the unwinding tables.
const WORTH_A_THREAD: usize = 256 << 10;

/// More ARM32 code than this gets a section that linkers put after `.text`. Within it, it could push
/// the C library's Thumb code over 16 MiB from the PLT, and GNU ld then writes a program that crashes.
const LARGE_ARM_TEXT: usize = 1 << 20;

/// The section of each part that has one.
#[derive(Clone, Copy)]
struct Sections([Option<SectionId>; Part::COUNT]);

impl Sections {
    fn of(self, part: Part) -> SectionId {
        self.0[part as usize].expect("a part with a definition has a section")
    }
}

/// The code and data, with their symbols and relocations.
fn contents(compiled: &Compiled<'_>) -> Result<(Elf, Sections)> {
    let target = compiled.target();
    let mut elf = Elf::new(target.platform(), target.pointer_bytes() == 8);
    let sections = Sections(Part::ALL.map(|part| add_part(&mut elf, compiled, part)));
    let mut symbols = Symbols::define(&mut elf, compiled, sections);
    relocate_code(&mut elf, compiled, sections.of(Part::Text), &mut symbols)?;
    relocate_data(&mut elf, compiled, sections, &mut symbols)?;
    Ok((elf, sections))
}

fn add_part(elf: &mut Elf, compiled: &Compiled<'_>, part: Part) -> Option<SectionId> {
    use abi::{SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE, SHT_NOBITS, SHT_PROGBITS};
    let layout = compiled.layout();
    if part != Part::Text && !layout.has(part) {
        return None;
    }
    let is_large_arm_text = compiled.target().platform().elf_machine == abi::EM_ARM.0
        && compiled.text_bytes() > LARGE_ARM_TEXT;
    let (name, kind, flags) = match part {
        Part::Text if is_large_arm_text => (".ltext", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
        Part::Text => (".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
        Part::ReadOnly => (".rodata", SHT_PROGBITS, SHF_ALLOC),
        Part::Relocated => (".data.rel.ro", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
        Part::Writable => (".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
        Part::Zeroed => (".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
        Part::ThreadData => (".tdata", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
        Part::ThreadZeroed => (".tbss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    };
    let mut bytes = Vec::new();
    if kind == SHT_PROGBITS {
        bytes = vec![0; layout.size(part)];
        compiled.fill(part, &mut bytes);
    }
    let section = elf.add_section(name, (kind, flags), layout.align(part), bytes);
    elf.section(section).header.sh_size = layout.size(part) as u64;
    Some(section)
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
                && callee.part == Part::Text
                && compiled.linkage(referent).is_final()
                && let code = &mut elf.section(text).bytes[at as usize..]
                && (kind.patch)(code, at.into(), callee.offset.into())
            {
                continue;
            }
            for part in kind.elf {
                let symbol = match part.symbol {
                    ElfSymbol::Referent if kind.class == RelocClass::Direct => {
                        symbols.local_reference(elf, referent)?
                    }
                    ElfSymbol::Referent => symbols.reference(elf, referent)?,
                    ElfSymbol::Place => symbols.label(elf, at),
                    ElfSymbol::Got => symbols.offset_table(elf),
                };
                let (offset, addend) = (at + u32::from(part.offset), part.addend.into());
                let relocation = Relocation { offset, kind: part.kind, symbol, addend };
                elf.section(text).relocations.push(relocation);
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
            elf.relocate_data(sections.of(place.part), relocation);
        }
    }
    if let Some(table) = compiled.trap_table() {
        traps::write(compiled, 0, &mut elf.section(sections.of(table.part)).bytes[table.range()]);
        let (symbol, kind) = (elf.start_of(sections.of(Part::Text)), platform.elf_relative32);
        let relocation = Relocation { offset: table.offset, kind, symbol, addend: 0 };
        elf.relocate_data(sections.of(table.part), relocation);
    }
    Ok(())
}
