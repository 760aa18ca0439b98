//! Puts each definition into a section of the object: its kind's usual one, one that it names, or
//! one of its own.

use std::borrow::Cow;
use std::ops::Deref;

use farrier_ir::{Attribute, Data, Symbol, SymbolKind};
use farrier_machine::RelocTarget;
use indexmap::IndexMap;
use object::elf::{self as abi, SHF_EXECINSTR, SHF_TLS, SHF_WRITE};
use rustc_hash::FxBuildHasher;

use super::model::{Elf, Header};
use super::section_names;
use crate::error::{Error, Result};
use crate::link::{Compiled, CompiledFunction, Placement, Section};
use crate::object::code_apart;
use crate::object::places::{Place, Places, SectionId};

/// Code of more than this fraction of a call's range gets a section that linkers put after `.text`.
/// Within it, it could push a static C library too far from the PLT. GNU ld then fails or, for Thumb
/// code, writes a program that crashes.
const LARGE_TEXT_DIVISOR: u32 = 32;

pub(super) struct Sections<'a> {
    compiled: &'a Compiled<'a>,
    /// The addresses of an image's sections. An object that describes one has only those.
    addresses: Option<[u64; Section::COUNT]>,
    usual: [Option<SectionId>; Section::COUNT],
    /// By name, group, and whether they hold code.
    others: IndexMap<(Cow<'a, str>, Option<usize>, bool), SectionId, FxBuildHasher>,
    /// Each group's name, and its first section.
    groups: IndexMap<&'a str, SectionId, FxBuildHasher>,
    places: Places<'a>,
}

impl<'a> Deref for Sections<'a> {
    type Target = Places<'a>;

    fn deref(&self) -> &Places<'a> {
        &self.places
    }
}

impl<'a> Sections<'a> {
    /// Copies the code and data into `elf`. No reference is patched.
    pub(super) fn fill(
        elf: &mut Elf,
        compiled: &'a Compiled<'a>,
        addresses: Option<[u64; Section::COUNT]>,
    ) -> Result<Self> {
        let ((usual, others, groups), places) = (Default::default(), Places::new(compiled));
        let mut sections = Self { compiled, addresses, usual, others, groups, places };
        let text = sections.usual(elf, Section::Text);
        elf.section(text).bytes.reserve(compiled.text_bytes());
        for CompiledFunction { reloc_target, code, .. } in compiled.functions() {
            let section = match *reloc_target {
                RelocTarget::Symbol(symbol) => sections.choose(elf, symbol, Section::Text, None)?,
                _ => text,
            };
            let end = elf.section(section).bytes.len();
            let start = sections.add(elf, *reloc_target, section, code.align, &code.bytes, 0);
            compiled.pad(&mut elf.section(section).bytes, end, start);
        }
        for (symbol, data, Placement { section: kind, .. }) in compiled.data() {
            let is_common = compiled.declarations().declaration(symbol).has(Attribute::Common);
            if !is_common || addresses.is_some() {
                let section = sections.choose(elf, symbol, kind, Some(data))?;
                sections.add(
                    elf,
                    RelocTarget::Symbol(symbol),
                    section,
                    data.align,
                    &data.bytes,
                    data.zeros,
                );
            }
        }
        if let Some((reloc_target, table)) =
            compiled.layout().trap_table().zip(compiled.trap_table())
        {
            let section = sections.usual(elf, table.section);
            sections.add(elf, reloc_target, section, 4, &[], table.size);
        }
        sections.places.set_aliases();
        Ok(sections)
    }

    /// Appends a definition, and gives its offset.
    fn add(
        &mut self,
        elf: &mut Elf,
        reloc_target: RelocTarget,
        id: SectionId,
        align: u32,
        bytes: &[u8],
        zeros: u32,
    ) -> usize {
        let (section, align) = (elf.section(id), align.max(1) as usize);
        let start = (section.bytes.len() + section.zeros).next_multiple_of(align);
        let end = start + bytes.len() + zeros as usize;
        section.align = section.align.max(align);
        if section.header.0 == abi::SHT_NOBITS {
            section.zeros = end;
        } else {
            section.bytes.resize(start, 0);
            section.bytes.extend_from_slice(bytes);
            section.bytes.resize(end, 0);
        }
        self.places.set(reloc_target, Place { section: id, offset: start as u32 });
        start
    }

    fn usual_name(&self, kind: Section) -> &'static str {
        let range = self.compiled.target().platform().call_range;
        let is_large = |range| self.compiled.text_bytes() > (range / LARGE_TEXT_DIVISOR) as usize;
        match kind {
            Section::Text if range.is_some_and(is_large) => ".ltext",
            _ => section_names::usual(kind).0,
        }
    }

    fn usual(&mut self, elf: &mut Elf, kind: Section) -> SectionId {
        let name = self.usual_name(kind);
        *self.usual[kind as usize].get_or_insert_with(|| {
            let section = elf.add_section(name, section_names::usual(kind).1, 1, Vec::new());
            elf.section(section).address = self.addresses.map_or(0, |all| all[kind as usize]);
            section
        })
    }

    /// The section for a function, or for this data.
    fn choose(
        &mut self,
        elf: &mut Elf,
        symbol: Symbol,
        kind: Section,
        data: Option<&Data>,
    ) -> Result<SectionId> {
        let (declarations, is_code) = (self.compiled.declarations(), data.is_none());
        let (declaration, name) = (declarations.declaration(symbol), declarations.name(symbol));
        let (stated, group) = (declarations.section(symbol), declarations.comdat(symbol));
        let (function_sections, data_sections) =
            (declarations.function_sections(), declarations.data_sections());
        let wants_own = group.is_some() || if is_code { function_sections } else { data_sections };
        let is_one_piece = is_code && self.compiled.trap_table().is_some();
        if is_one_piece && (wants_own || stated.is_some()) && self.addresses.is_none() {
            return Err(code_apart(name));
        }
        let is_retained = declaration.has(Attribute::Retain);
        let (section_name, header) = match stated {
            _ if self.addresses.is_some() || is_one_piece => return Ok(self.usual(elf, kind)),
            Some(stated) => {
                let header = stated_header(stated, declaration.kind, data).map_err(|cause| {
                    Error::Invalid(format!(
                        "{name:?} cannot stand in the section {stated:?}, {cause}"
                    ))
                })?;
                (stated.into(), header)
            }
            None => {
                let prefix = match self.usual_name(kind) {
                    ".text" if declaration.has(Attribute::Cold) => ".text.unlikely",
                    _ if !wants_own && !is_retained => return Ok(self.usual(elf, kind)),
                    usual => usual,
                };
                let own = (wants_own || is_retained).then(|| [prefix, ".", name].concat().into());
                (own.unwrap_or(prefix.into()), section_names::usual(kind).1)
            }
        };
        let id = self.other(elf, section_name, group, header, is_code);
        let section = elf.section(id);
        let (sh_type, flags) = &mut section.header;
        if *sh_type != header.0 || flags.contains(SHF_TLS) != header.1.contains(SHF_TLS) {
            let shared = &section.name;
            return Err(Error::Invalid(format!(
                "{name:?} is of another kind than the rest of the section {shared:?}"
            )));
        }
        *flags |= header.1;
        // Linkers keep the other types of section anyway.
        if is_retained && matches!(*sh_type, abi::SHT_PROGBITS | abi::SHT_NOBITS) {
            *flags |= abi::SHF_GNU_RETAIN;
        }
        Ok(id)
    }

    fn other(
        &mut self,
        elf: &mut Elf,
        name: Cow<'a, str>,
        group: Option<&'a str>,
        header: Header,
        is_code: bool,
    ) -> SectionId {
        let next = SectionId(elf.sections.len());
        let group = group.map(|name| {
            let entry = self.groups.entry(name);
            let number = entry.index();
            entry.or_insert(next);
            number
        });
        *self.others.entry((name, group, is_code)).or_insert_with_key(|(name, ..)| {
            let section = elf.add_section(name, header, 1, Vec::new());
            elf.section(section).group = group;
            section
        })
    }

    /// The section of the code that asks for no other.
    pub(super) fn text(&self) -> SectionId {
        self.usual[Section::Text as usize].expect("it is made first")
    }

    /// Each group's name and first section, by its number.
    pub(super) fn groups(&self) -> impl Iterator<Item = (&'a str, SectionId)> {
        self.groups.iter().map(|(&name, &section)| (name, section))
    }
}

/// What a section that a definition names must be, or why it cannot hold that.
fn stated_header(
    name: &str,
    kind: SymbolKind,
    data: Option<&Data>,
) -> Result<Header, &'static str> {
    let (sh_type, flags) = section_names::header(name);
    if sh_type == abi::SHT_NOBITS && !data.is_some_and(Data::is_zero) {
        return Err("which holds only zeros");
    }
    if flags.contains(SHF_TLS) && kind != SymbolKind::ThreadLocal {
        return Err("which is for thread-local data");
    }
    let needed = match (kind, data) {
        (_, None) => SHF_EXECINSTR,
        (SymbolKind::ThreadLocal, _) => SHF_WRITE | SHF_TLS,
        (SymbolKind::ReadOnly, Some(data)) if !data.has_pointers() => abi::SectionFlags(0),
        _ => SHF_WRITE,
    };
    Ok((sh_type, flags | needed))
}
