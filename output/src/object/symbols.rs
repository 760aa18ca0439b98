//! An object's symbols: every definition, and whatever its relocations come to name.

use farrier_ir::{Attribute, Declaration, Linkage, SymbolKind};
use farrier_machine::Referent;
use object::elf as abi;
use rustc_hash::{FxHashMap, FxHashSet};

use super::elf::{Definition, Elf, SymbolId};
use super::sections::{Place, Sections};
use crate::error::Result;
use crate::link::{Compiled, Section};

pub(super) struct Symbols<'a> {
    compiled: &'a Compiled<'a>,
    sections: &'a Sections<'a>,
    /// What a relocation names for each referent.
    references: FxHashMap<Referent, SymbolId>,
    local_aliases: FxHashMap<Referent, SymbolId>,
    got: Option<SymbolId>,
}

impl<'a> Symbols<'a> {
    pub(super) fn define(
        elf: &mut Elf,
        compiled: &'a Compiled<'a>,
        sections: &'a Sections<'a>,
    ) -> Self {
        let (references, local_aliases) = Default::default();
        let mut symbols = Self { compiled, sections, references, local_aliases, got: None };
        symbols.references.reserve(compiled.functions().len());
        symbols.mark_constants(elf);
        for (referent, _) in compiled.definitions() {
            if !symbols.is_unlisted(referent) {
                symbols.add(elf, referent);
            }
        }
        for (symbol, data, place) in compiled.data() {
            let referent = Referent::Symbol(symbol);
            if sections.place(referent).is_none() {
                let common = &mut elf.symbols[symbols.references[&referent].0];
                common.info = abi::STB_GLOBAL | abi::STT_OBJECT;
                common.definition = Definition::Common { align: data.align, size: place.size };
            }
        }
        for (name, section) in sections.groups() {
            let own = compiled.declarations().find(name).map(Referent::Symbol);
            let own = own.and_then(|own| symbols.references.get(&own).copied());
            let signature = own.unwrap_or_else(|| elf.add_label(name, section, 0));
            elf.groups.push(signature);
        }
        symbols
    }

    /// Whether it gets a symbol only if a relocation cannot do without.
    fn is_unlisted(&self, referent: Referent) -> bool {
        self.compiled.linkage(referent) == Linkage::Local
            && matches!(referent, Referent::Symbol(it) if self.compiled.declarations().name(it).starts_with(".L"))
    }

    fn add(&mut self, elf: &mut Elf, referent: Referent) -> SymbolId {
        let (declared, laid_out) =
            (self.compiled.declaration(referent), self.compiled.layout().place(referent));
        let has = |attribute| declared.is_some_and(|it: Declaration| it.has(attribute));
        let kind = match laid_out {
            _ if declared.is_some_and(|it| it.kind == SymbolKind::ThreadLocal) => abi::STT_TLS,
            Some(place) if place.section == Section::Text => abi::STT_FUNC,
            Some(_) => abi::STT_OBJECT,
            None => abi::STT_NOTYPE,
        };
        let linkage = self.compiled.linkage(referent);
        let binding = match linkage {
            Linkage::Local => abi::STB_LOCAL,
            _ if declared.is_some_and(Declaration::may_be_absent) => abi::STB_WEAK,
            _ => abi::STB_GLOBAL,
        };
        let visibility = match linkage {
            Linkage::Local => abi::STV_DEFAULT,
            _ if linkage == Linkage::Hidden || has(Attribute::Hidden) => abi::STV_HIDDEN,
            _ if has(Attribute::Protected) => abi::STV_PROTECTED,
            _ => abi::STV_DEFAULT,
        };
        let definition = match self.sections.place(referent).zip(laid_out) {
            Some((Place { section, offset }, it)) => {
                Definition::Placed { section, offset, size: it.size }
            }
            None => Definition::Undefined,
        };
        let symbol =
            elf.add_symbol(&self.compiled.name(referent), (binding | kind, visibility), definition);
        self.references.insert(referent, symbol);
        symbol
    }

    /// Tells disassemblers and linkers where instructions give way to constants, and back.
    fn mark_constants(&self, elf: &mut Elf) {
        let Some((code, data)) = self.compiled.target().platform().mapping_symbols else { return };
        let mut in_code = FxHashSet::default();
        for (function, Place { section, offset }) in self.sections.functions() {
            if in_code.insert(section) {
                elf.add_label(code, section, offset);
            }
            if (function.code.inst_bytes as usize) < function.code.bytes.len() {
                elf.add_label(data, section, offset + function.code.inst_bytes);
                in_code.remove(&section);
            }
        }
    }

    /// The symbol of something that this module refers to.
    pub(super) fn reference(&mut self, elf: &mut Elf, referent: Referent) -> Result<SymbolId> {
        if let Some(&symbol) = self.references.get(&referent) {
            return Ok(symbol);
        }
        if self.sections.place(referent).is_none() {
            self.compiled.check_import(referent)?;
        }
        Ok(self.add(elf, referent))
    }

    /// The start of its section and its offset there, for a definition that needs no symbol.
    pub(super) fn unlisted(&self, elf: &mut Elf, referent: Referent) -> Option<(SymbolId, i32)> {
        let place = self.is_unlisted(referent).then(|| self.sections.place(referent))??;
        Some((elf.start_of(place.section), place.offset as i32))
    }

    /// The symbol for a reference by distance. For an export that is a local alias, since a linker
    /// refuses a distance to what another library may take over. But no alias outlives its group.
    pub(super) fn local_reference(
        &mut self,
        elf: &mut Elf,
        referent: Referent,
    ) -> Result<SymbolId> {
        let is_export = self.compiled.linkage(referent) == Linkage::Export;
        let place = self.sections.place(referent).filter(|_| is_export);
        let Some(place) = place.filter(|place| elf.section(place.section).group.is_none()) else {
            return self.reference(elf, referent);
        };
        Ok(*self.local_aliases.entry(referent).or_insert_with(|| {
            let name = format!(".L{}", self.compiled.name(referent));
            elf.add_label(&name, place.section, place.offset)
        }))
    }

    pub(super) fn got(&mut self, elf: &mut Elf) -> SymbolId {
        *self.got.get_or_insert_with(|| {
            let kind = (abi::STB_GLOBAL | abi::STT_NOTYPE, abi::STV_DEFAULT);
            elf.add_symbol("_GLOBAL_OFFSET_TABLE_", kind, Definition::Undefined)
        })
    }
}
