//! Finds which discardable definitions a module needs, from the code that it has so far. A function
//! that nothing turns out to need is never compiled.

use std::borrow::Cow;

use farrier_ir::{Attribute, Data, Linkage, ModuleSource, Symbol, Table};
use farrier_machine::{Code, RelocTarget};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

pub(super) type IsNeeded = Table<Symbol, bool>;

#[derive(Clone, Copy)]
enum Definition {
    None,
    Function(usize),
    Data(usize),
    Alias(Symbol),
}

pub(super) struct Needed<'a> {
    source: &'a dyn ModuleSource,
    definitions: Table<Symbol, Definition>,
    /// The members of each group, as a ring. A linker may take this module's group for all others',
    /// so it must be whole.
    next_in_group: Table<Symbol, Option<Symbol>>,
    is_needed: IsNeeded,
    /// Symbols that are needed, but that have not been followed.
    work: Vec<Symbol>,
}

impl<'a> Needed<'a> {
    /// None if all of the module is needed.
    pub(super) fn new(source: &'a dyn ModuleSource) -> Option<Self> {
        use Attribute::{AlwaysInline, Discardable, InlineOnly, Used};
        let declarations = source.declarations();
        if ![AlwaysInline, Discardable, InlineOnly].into_iter().any(|it| declarations.any_has(it)) {
            return None;
        }
        let (definitions, next_in_group, is_needed, work) = Default::default();
        let mut needed = Self { source, definitions, next_in_group, is_needed, work };
        let mut first_members = IndexMap::<_, _, FxBuildHasher>::default();
        needed.next_in_group.reset(declarations.symbols().len(), None);
        needed.definitions.reset(declarations.symbols().len(), Definition::None);
        needed.is_needed.reset(declarations.symbols().len(), false);
        let functions = (0..source.function_count())
            .map(|at| (source.function_symbol(at), Definition::Function(at)));
        let data = source.data().iter().enumerate().map(|(at, it)| (it.0, Definition::Data(at)));
        let aliases = declarations.aliases().map(|(alias, to, _)| (alias, Definition::Alias(to)));
        for (symbol, definition) in functions.chain(data).chain(aliases) {
            let declaration = declarations.declaration(symbol);
            // An import's body is only for inlining.
            if declaration.linkage == Linkage::Import {
                continue;
            }
            needed.definitions[symbol] = definition;
            if let Some(group) = declarations.group(symbol) {
                let first = *first_members.entry(group).or_insert(symbol);
                let next = needed.next_in_group[first].replace(symbol);
                needed.next_in_group[symbol] = next.or(Some(first));
            }
            // A local function may be there only for a body that is never compiled.
            let is_helper = declarations.any_has(InlineOnly)
                && declaration.is_function()
                && (declaration.linkage == Linkage::Local && !declaration.has(Used));
            needed.work.extend((!declaration.is_discardable() && !is_helper).then_some(symbol));
        }
        Some(needed)
    }

    /// Notes what a function's code refers to.
    pub(super) fn note(&mut self, code: &Code) {
        let declarations = self.source.declarations();
        let symbols =
            code.relocations.iter().filter_map(|relocation| match relocation.reloc_target {
                RelocTarget::Symbol(symbol) => Some(symbol),
                RelocTarget::Library(name) => declarations.find(name),
                RelocTarget::Helper(_) | RelocTarget::Veneer(_) => None,
            });
        let symbols = symbols.chain(code.exceptions.iter().flat_map(|it| it.symbols()));
        self.work.extend(symbols.filter(|&symbol| !self.is_needed[symbol]));
    }

    /// The functions that have become needed since it was last asked, by rising index.
    pub(super) fn new_functions(&mut self) -> Vec<usize> {
        let mut functions = Vec::new();
        while let Some(symbol) = self.work.pop() {
            if std::mem::replace(&mut self.is_needed[symbol], true) {
                continue;
            }
            match self.definitions[symbol] {
                Definition::None => {}
                Definition::Function(index) => functions.push(index),
                Definition::Data(index) => {
                    self.work
                        .extend(self.source.data()[index].1.addresses.iter().map(|it| it.symbol));
                }
                Definition::Alias(target) => self.work.push(target),
            }
            self.work.extend(self.next_in_group[symbol]);
        }
        functions.sort_unstable();
        functions
    }

    /// The index of one of the module's functions.
    pub(super) fn index_of(&self, function: RelocTarget) -> Option<usize> {
        let RelocTarget::Symbol(symbol) = function else { return None };
        if let Definition::Function(index) = self.definitions[symbol] { Some(index) } else { None }
    }

    /// Which symbols are needed, once no new function is.
    pub(super) fn finish(self) -> IsNeeded {
        self.is_needed
    }
}

/// The data objects that are needed.
pub(super) fn needed_data<'a>(
    data: &'a [(Symbol, Data)],
    is_needed: Option<&IsNeeded>,
) -> Cow<'a, [(Symbol, Data)]> {
    let stays =
        |(symbol, _): &&(Symbol, Data)| is_needed.is_none_or(|is_needed| is_needed[*symbol]);
    if data.iter().all(|it| stays(&it)) {
        data.into()
    } else {
        data.iter().filter(stays).cloned().collect()
    }
}
