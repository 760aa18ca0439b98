//! Checks data objects and aliases, and that whatever is referred to exists.

use super::{Checked, VerifyError, alignment, require};
use crate::attribute::Attribute;
use crate::declarations::{Declarations, Linkage, SymbolKind};
use crate::entity::{Entity, Symbol, Table};
use crate::limits::{MAX_DATA_BYTES, MAX_SYMBOL_ALIGN};
use crate::module::{Data, ModuleSource};

pub(super) fn verify(module: &dyn ModuleSource) -> Result<(), VerifyError> {
    let (declarations, exists) = (module.declarations(), existing_symbols(module));
    let within = |symbol| move |cause| VerifyError::from(cause).within(symbol, declarations);
    let mut sizes = Table::default();
    sizes.reset(exists.len(), None);
    let functions = (0..module.function_count()).map(|index| (module.function_symbol(index), 0));
    let objects = module.data().iter().map(|(symbol, data)| (*symbol, data.size()));
    for (symbol, size) in functions.chain(objects) {
        require!(exists.get(symbol).is_some(), "{symbol} is not declared");
        let is_first = sizes[symbol].replace(size).is_none();
        definition(declarations, symbol, is_first).map_err(within(symbol))?;
    }
    for (symbol, contents) in module.data() {
        data(declarations, &exists, *symbol, contents).map_err(within(*symbol))?;
    }
    declarations.aliases().try_for_each(|(symbol, target, offset)| {
        alias(declarations, target, sizes[target], offset).map_err(within(symbol))
    })
}

/// Which symbols are defined here or may be defined elsewhere.
pub(super) fn existing_symbols(module: &dyn ModuleSource) -> Table<Symbol, bool> {
    let declarations = module.declarations();
    let mut exists = Table::default();
    for symbol in declarations.symbols() {
        exists.push(!declarations.declaration(symbol).needs_definition());
    }
    let functions = (0..module.function_count()).map(|index| module.function_symbol(index));
    let objects = module.data().iter().map(|(symbol, _)| *symbol);
    for symbol in functions.chain(objects).chain(declarations.aliases().map(|alias| alias.0)) {
        if let Some(exists) = exists.entries_mut().get_mut(symbol.index()) {
            *exists = true;
        }
    }
    exists
}

pub(super) fn reference(
    declarations: &Declarations,
    exists: &Table<Symbol, bool>,
    symbol: Symbol,
) -> Checked {
    require!(exists.get(symbol).is_some(), "{symbol} is not declared");
    let (name, linkage) = (declarations.name(symbol), declarations.declaration(symbol).linkage);
    require!(exists[symbol], "{name:?} is declared `{linkage}`, but has no definition");
    Ok(())
}

fn definition(declarations: &Declarations, symbol: Symbol, is_first: bool) -> Checked {
    require!(is_first && declarations.alias(symbol).is_none(), "it is defined twice");
    require!(declarations.declaration(symbol).is_definable(), "an import has no definition");
    Ok(())
}

/// `size` is that of the target's definition.
fn alias(declarations: &Declarations, target: Symbol, size: Option<u64>, offset: u32) -> Checked {
    let (name, declaration) = (declarations.name(target), declarations.declaration(target));
    require!(declarations.alias(target).is_none(), "its target {name:?} is an alias itself");
    let has_place = declaration.linkage != Linkage::Import && !declaration.has(Attribute::Common);
    let Some(size) = size.filter(|_| has_place) else {
        return Err(format!("its target {name:?} is not defined here"));
    };
    require!(u64::from(offset) <= size, "it lies beyond the {size} bytes of {name:?}");
    Ok(())
}

fn data(
    declarations: &Declarations,
    exists: &Table<Symbol, bool>,
    symbol: Symbol,
    data: &Data,
) -> Checked {
    alignment(data.align, MAX_SYMBOL_ALIGN)?;
    require!(data.size() <= MAX_DATA_BYTES, "the object takes over {MAX_DATA_BYTES} bytes");
    if declarations.declaration(symbol).has(Attribute::Common) {
        require!(data.is_zero(), "a common symbol holds only zeros");
        let is_placed = declarations.section(symbol).or(declarations.comdat(symbol)).is_some();
        require!(!is_placed, "a common symbol stands in no section or group");
    }
    let mut addresses = data.addresses.clone();
    addresses.sort_unstable_by_key(|address| address.offset);
    let mut end = 0;
    for address in addresses {
        let offset = u64::from(address.offset);
        require!(offset >= end, "the address at {offset} overlaps another");
        end = offset + u64::from(address.bytes(declarations.pointer()));
        require!(end <= data.bytes.len() as u64, "the address at {offset} lies beyond the bytes");
        reference(declarations, exists, address.symbol)?;
        require!(
            declarations.declaration(address.symbol).kind != SymbolKind::ThreadLocal,
            "data cannot hold the address of thread-local data"
        );
    }
    Ok(())
}
