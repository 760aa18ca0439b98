//! Reads a module's functions and data objects.
//!
//! A first pass declares every symbol and steps over the definitions, so order does not matter.

use super::data::data;
use super::qualifiers::{self, Qualifiers};
use super::signature::signature;
use super::tokens::{Class, Parsed, Tokens};
use super::{VERSION, body, debug};
use crate::attribute::Attribute;
use crate::declarations::{Declarations, Linkage, SymbolKind};
use crate::entity::Symbol;
use crate::limits::MAX_INNER_ZEROS;
use crate::module::Module;
use crate::signature::Convention;
use crate::verify;

/// The alignment of a slot or data object that states none.
pub(super) const DEFAULT_ALIGN: u32 = 16;

/// A definition that is still to be read.
struct Definition {
    symbol: Symbol,
    /// The token of its name, and the first one of its body or contents.
    name: usize,
    start: usize,
    /// The tokens that name a function's parameters, if they have names.
    params: Vec<Option<usize>>,
    is_optimised: bool,
    is_alias: bool,
}

pub(super) fn module(tokens: &mut Tokens<'_>) -> Parsed<Module> {
    verify::pointer(tokens.pointer).map_err(|cause| tokens.error_at(0, cause))?;
    let mut module = Module::new(tokens.pointer);
    version(tokens)?;
    let (mut definitions, mut debug_entries) = (Vec::new(), Vec::new());
    while tokens.class() != Class::End {
        if tokens.peek() == "!" {
            debug_entries.push(tokens.at);
            tokens.skip_to_line_end();
        } else if !qualifiers::section_option(tokens, &mut module.declarations) {
            definitions.extend(declaration(tokens, &mut module.declarations)?);
        }
        tokens.end_line()?;
    }
    debug::entries(tokens, &mut module.declarations, &debug_entries)?;
    let mut token_map = Vec::new();
    let mut spare_zeros = MAX_INNER_ZEROS;
    for Definition { symbol, name, start, params, is_optimised, is_alias } in definitions {
        tokens.at = start;
        let defined = match module.declarations.signature_of(symbol).cloned() {
            _ if is_alias => {
                let (target, offset) = alias(tokens, &module.declarations)?;
                token_map.push((symbol, name, body::TokenMap::default()));
                module.declarations.define_alias(symbol, target, offset)
            }
            Some(signature) => {
                let declarations = &mut module.declarations;
                let (mut body, tokens_of) =
                    body::function(tokens, declarations, &signature, &params)?;
                body.set_optimised(is_optimised);
                token_map.push((symbol, name, tokens_of));
                module.define_function(symbol, body)
            }
            None => {
                let data = data(tokens, &module.declarations, &mut spare_zeros)?;
                token_map.push((symbol, name, body::TokenMap::default()));
                module.define_data(symbol, data)
            }
        };
        defined.map_err(|error| tokens.error_at(name, error))?;
    }
    crate::verify_module(&module).map_err(|error| {
        let place = token_map.iter().find(|place| Some(place.0) == error.symbol());
        let at = place.map_or(0, |(_, name, token_map)| token_map.of(&error).unwrap_or(*name));
        tokens.error_at(at, error.cause())
    })?;
    Ok(module)
}

fn version(tokens: &mut Tokens<'_>) -> Parsed<()> {
    tokens.skip_blank_lines();
    if !tokens.eat("version") {
        return Ok(());
    }
    match tokens.number("a version")? {
        VERSION => tokens.end_line(),
        other => tokens.reject(format!("this is version {other}, and only {VERSION} is known")),
    }
}

fn declaration(
    tokens: &mut Tokens<'_>,
    declarations: &mut Declarations,
) -> Parsed<Option<Definition>> {
    let qualifiers = Qualifiers::read(tokens)?;
    let optimised = tokens.eat("optimised").then(|| tokens.at - 1);
    let convention = tokens.eat_named(Convention::from_name);
    let data_kind = match convention {
        None if tokens.eat("readonly") => Some(SymbolKind::ReadOnly),
        None if tokens.eat("thread_local") => Some(SymbolKind::ThreadLocal),
        None if tokens.peek() == "data" => Some(SymbolKind::Writable),
        _ => None,
    };
    if !tokens.eat(if data_kind.is_some() { "data" } else { "function" }) {
        return tokens.expected("`function` or `data`");
    }
    let (name, text) = (tokens.at, tokens.symbol_name()?);
    let mut params = Vec::new();
    let kind = match data_kind {
        Some(kind) => kind,
        None => {
            let signature = signature(tokens, convention.unwrap_or_default(), &mut params)?;
            SymbolKind::Function(declarations.add_signature(signature))
        }
    };
    let (start, is_defined) = (tokens.at, !tokens.is_line_end());
    let is_alias = tokens.peek() == "=" && tokens.text_at(start + 1).starts_with('@');
    if is_alias {
        tokens.skip_to_line_end();
    } else if is_defined && data_kind.is_some() {
        tokens.skip_past("]")?;
    } else if is_defined {
        tokens.expect("{")?;
        tokens.skip_past("}")?;
    }
    let is_export = is_defined && !qualifiers.has(Attribute::InlineOnly);
    let linkage = if is_export { Linkage::Export } else { Linkage::Import };
    let declared = qualifiers.declare(declarations, &text, linkage, kind);
    let symbol = declared.map_err(|error| tokens.error_at(name, error))?;
    if let Some(word) = optimised.filter(|_| !is_defined || is_alias || data_kind.is_some()) {
        return Err(tokens.error_at(word, "only a function with a body can be `optimised`"));
    }
    let is_optimised = optimised.is_some();
    Ok(is_defined.then_some(Definition { symbol, name, start, params, is_optimised, is_alias }))
}

/// `= @target+offset`
fn alias(tokens: &mut Tokens<'_>, declarations: &Declarations) -> Parsed<(Symbol, u32)> {
    tokens.expect("=")?;
    let target = symbol(tokens, declarations)?;
    let offset = if tokens.eat("+") { tokens.number("an offset")? } else { 0 };
    tokens.end_line()?;
    Ok((target, offset))
}

pub(super) fn symbol(tokens: &mut Tokens<'_>, declarations: &Declarations) -> Parsed<Symbol> {
    let written = tokens.peek();
    let symbol = declarations.find(&tokens.symbol_name()?);
    symbol.map_or_else(|| tokens.reject(format!("`{written}` is not declared")), Ok)
}
