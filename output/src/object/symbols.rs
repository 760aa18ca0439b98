//! An object's symbols: every definition, and whatever its relocations come to name.

use farrier_ir::{Linkage, SymbolKind};
use farrier_machine::Referent;
use object::elf as abi;
use object::write::SymbolId;
use rustc_hash::FxHashMap;

use super::Sections;
use super::elf::Elf;
use crate::error::Result;
use crate::link::{Compiled, Placement, Section};

pub(super) struct Symbols<'a> {
    compiled: &'a Compiled<'a>,
    sections: Sections,
    /// What a relocation names for each referent.
    references: FxHashMap<Referent, SymbolId>,
    local_aliases: FxHashMap<Referent, SymbolId>,
    got: Option<SymbolId>,
}

impl<'a> Symbols<'a> {
    pub(super) fn define(elf: &mut Elf, compiled: &'a Compiled<'a>, sections: Sections) -> Self {
        let (references, local_aliases) = Default::default();
        let mut symbols = Self { compiled, sections, references, local_aliases, got: None };
        symbols.references.reserve(compiled.functions().len());
        symbols.mark_constants(elf);
        for (referent, place) in compiled.definitions() {
            let symbol = symbols.add(elf, referent, Some(place));
            symbols.references.insert(referent, symbol);
        }
        symbols
    }

    fn add(&self, elf: &mut Elf, referent: Referent, place: Option<Placement>) -> SymbolId {
        let declared = match referent {
            Referent::Symbol(symbol) => Some(self.compiled.declarations().declaration(symbol).kind),
            _ => None,
        };
        let kind = match place {
            _ if declared == Some(SymbolKind::ThreadLocal) => abi::STT_TLS,
            Some(Placement { section: Section::Text, .. }) => abi::STT_FUNC,
            Some(_) => abi::STT_OBJECT,
            None => abi::STT_NOTYPE,
        };
        let (binding, visibility) = match self.compiled.linkage(referent) {
            Linkage::Local => (abi::STB_LOCAL, abi::STV_DEFAULT),
            Linkage::Hidden => (abi::STB_GLOBAL, abi::STV_HIDDEN),
            Linkage::Weak => (abi::STB_WEAK, abi::STV_DEFAULT),
            _ => (abi::STB_GLOBAL, abi::STV_DEFAULT),
        };
        let definition = place.map(|at| (self.sections.of(at.section), at.offset, at.size));
        elf.add_symbol(&self.compiled.name(referent), (binding | kind, visibility), definition)
    }

    /// Tells disassemblers and linkers where instructions give way to constants, and back.
    fn mark_constants(&self, elf: &mut Elf) {
        let Some((code, data)) = self.compiled.target().platform().mapping_symbols else { return };
        let text = self.sections.of(Section::Text);
        let mut is_in_code = false;
        for function in self.compiled.functions() {
            if !is_in_code {
                elf.add_label(code, text, function.offset);
            }
            is_in_code = function.code.inst_bytes as usize == function.code.bytes.len();
            if !is_in_code {
                elf.add_label(data, text, function.offset + function.code.inst_bytes);
            }
        }
    }

    /// The symbol of something that this module refers to.
    pub(super) fn reference(&mut self, elf: &mut Elf, referent: Referent) -> Result<SymbolId> {
        if let Some(&symbol) = self.references.get(&referent) {
            return Ok(symbol);
        }
        self.compiled.check_import(referent)?;
        let symbol = self.add(elf, referent, None);
        self.references.insert(referent, symbol);
        Ok(symbol)
    }

    /// The same for a reference by distance. For an export that is a local alias, since a linker
    /// refuses a distance to what another library may take over.
    pub(super) fn local_reference(
        &mut self,
        elf: &mut Elf,
        referent: Referent,
    ) -> Result<SymbolId> {
        let is_export = self.compiled.linkage(referent) == Linkage::Export;
        let Some(place) = self.compiled.layout().place(referent).filter(|_| is_export) else {
            return self.reference(elf, referent);
        };
        Ok(*self.local_aliases.entry(referent).or_insert_with(|| {
            let name = format!(".L{}", self.compiled.name(referent));
            elf.add_label(&name, self.sections.of(place.section), place.offset)
        }))
    }

    /// A label in the text.
    pub(super) fn label(&mut self, elf: &mut Elf, offset: u32) -> SymbolId {
        // With this name, space and all, binutils leave it out of listings.
        elf.add_label(".L0 ", self.sections.of(Section::Text), offset)
    }

    pub(super) fn got(&mut self, elf: &mut Elf) -> SymbolId {
        *self.got.get_or_insert_with(|| {
            let name = "_GLOBAL_OFFSET_TABLE_";
            elf.add_symbol(name, (abi::STB_GLOBAL | abi::STT_NOTYPE, abi::STV_DEFAULT), None)
        })
    }
}
