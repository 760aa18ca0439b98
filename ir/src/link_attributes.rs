//! What a module tells the linker of its definitions: sections, COMDAT groups, alignments, aliases.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::attribute::Attribute;
use crate::declarations::{Declarations, Linkage, ModuleError, SymbolKind, check_name};
use crate::entity::{Symbol, Table};
use crate::limits::MAX_SYMBOL_ALIGN;

/// Many modules have none of these, so they stand apart from the declarations.
#[derive(Clone, Debug, Default)]
pub(crate) struct LinkAttributes {
    sections: FxHashMap<Symbol, Arc<str>>,
    /// Dense, since most functions of C++ have one. Empty if no symbol has.
    comdats: Table<Symbol, Option<Arc<str>>>,
    names: IndexSet<Arc<str>, FxBuildHasher>,
    alignments: FxHashMap<Symbol, u32>,
    aliases: IndexMap<Symbol, (Symbol, u32), FxBuildHasher>,
    function_sections: bool,
    data_sections: bool,
}

impl LinkAttributes {
    fn share(&mut self, name: &str) -> Arc<str> {
        let index = self.names.insert_full(name.into()).0;
        Arc::clone(&self.names[index])
    }
}

impl Declarations {
    /// Puts a definition into the section of this name. The section's type and flags follow from
    /// what it holds and from its name, as with GCC.
    pub fn set_section(&mut self, symbol: Symbol, name: &str) -> Result<(), ModuleError> {
        check_name(name)?;
        let name = self.link_attributes.share(name);
        self.link_attributes.sections.insert(symbol, name);
        Ok(())
    }

    /// The section that a symbol was given.
    pub fn section(&self, symbol: Symbol) -> Option<&str> {
        self.link_attributes.sections.get(&symbol).map(|name| &**name)
    }

    /// Puts a definition into the group of this name. Of all groups with one name, a linker keeps
    /// the first and drops the others whole.
    pub fn set_comdat(&mut self, symbol: Symbol, name: &str) -> Result<(), ModuleError> {
        check_name(name)?;
        let name = self.link_attributes.share(name);
        self.link_attributes.comdats.grow(self.symbols().len(), None);
        self.link_attributes.comdats[symbol] = Some(name);
        Ok(())
    }

    /// The group that a symbol was given.
    #[inline]
    pub fn comdat(&self, symbol: Symbol) -> Option<&str> {
        self.link_attributes.comdats.get(symbol)?.as_deref()
    }

    /// The group that a symbol's definition stands in: for an alias, its target's.
    #[inline]
    pub fn group(&self, symbol: Symbol) -> Option<&str> {
        if self.link_attributes.comdats.is_empty() {
            return None;
        }
        self.comdat(self.alias(symbol).map_or(symbol, |alias| alias.0))
    }

    /// The members of groups that have a local member. Only its own group may refer to that, so
    /// their bodies cannot be inlined.
    pub fn tied_to_their_groups(&self) -> FxHashSet<Symbol> {
        let members =
            || self.link_attributes.comdats.keys().filter_map(|it| Some((it, self.comdat(it)?)));
        let locals = members().filter(|it| self.declaration(it.0).linkage == Linkage::Local);
        let groups = FxHashSet::from_iter(locals.map(|it| it.1));
        members().filter(|it| groups.contains(it.1)).map(|it| it.0).collect()
    }

    /// Aligns a function's code to at least this many bytes.
    pub fn set_alignment(&mut self, function: Symbol, align: u32) -> Result<(), ModuleError> {
        let name = || self.name(function).to_owned();
        if !self.declaration(function).is_function() {
            return Err(ModuleError::Mismatch(name()));
        }
        if !align.is_power_of_two() || align > MAX_SYMBOL_ALIGN {
            return Err(ModuleError::BadAlignment(name(), align));
        }
        self.link_attributes.alignments.insert(function, align);
        Ok(())
    }

    /// The alignment that a function was given.
    pub fn alignment(&self, function: Symbol) -> Option<u32> {
        self.link_attributes.alignments.get(&function).copied()
    }

    /// Defines `alias` as the place `offset` bytes into `target`, which this module must define
    /// and which is no alias. Both are functions, with no offset; or thread-local; or other data.
    pub fn define_alias(
        &mut self,
        alias: Symbol,
        target: Symbol,
        offset: u32,
    ) -> Result<(), ModuleError> {
        let (own, other) = (self.declaration(alias), self.declaration(target));
        let name = || self.name(alias).to_owned();
        let refuse = |cause| Err(ModuleError::BadAlias(name(), cause));
        if self.alias(alias).is_some() {
            return Err(ModuleError::Redefined(name()));
        }
        if own.linkage == Linkage::Import {
            return Err(ModuleError::Mismatch(name()));
        }
        if own.has(Attribute::Common) || other.has(Attribute::Common) {
            return refuse("a common symbol has no place yet");
        }
        let is_thread_local = |kind| kind == SymbolKind::ThreadLocal;
        if own.is_function() != other.is_function()
            || is_thread_local(own.kind) != is_thread_local(other.kind)
        {
            return refuse("its target is of another kind");
        }
        if own.is_function() && offset != 0 {
            return refuse("a function is entered only at its start");
        }
        self.link_attributes.aliases.insert(alias, (target, offset));
        Ok(())
    }

    /// The target and offset of a symbol that is an alias.
    pub fn alias(&self, symbol: Symbol) -> Option<(Symbol, u32)> {
        self.link_attributes.aliases.get(&symbol).copied()
    }

    /// Each alias with its target and offset, in order of declaration.
    pub fn aliases(&self) -> impl Iterator<Item = (Symbol, Symbol, u32)> + use<> {
        let aliases = self.link_attributes.aliases.iter();
        let mut aliases = Vec::from_iter(aliases.map(|(&alias, &(to, by))| (alias, to, by)));
        aliases.sort_unstable();
        aliases.into_iter()
    }

    /// Gives each function its own section in an object, as `-ffunction-sections` does, so that a
    /// linker can drop the unused ones.
    pub fn set_function_sections(&mut self, is_on: bool) {
        self.link_attributes.function_sections = is_on;
    }

    /// Whether each function gets its own section.
    pub fn function_sections(&self) -> bool {
        self.link_attributes.function_sections
    }

    /// Gives each data object its own section, as `-fdata-sections` does.
    pub fn set_data_sections(&mut self, is_on: bool) {
        self.link_attributes.data_sections = is_on;
    }

    /// Whether each data object gets its own section.
    pub fn data_sections(&self) -> bool {
        self.link_attributes.data_sections
    }
}
