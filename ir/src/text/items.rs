//! Reads a module's functions and data objects.
//!
//! A first pass declares every symbol and steps over the definitions, so order does not matter.

use super::qualifiers::{self, Qualifiers};
use super::tokens::{Class, Parsed, Tokens};
use super::{VERSION, body, debug};
use crate::aggregate::Aggregate;
use crate::attribute::Attribute;
use crate::declarations::{Declarations, Linkage, SymbolKind};
use crate::entity::Symbol;
use crate::limits::{MAX_INNER_ZEROS, MAX_SIGNATURE_VALUES};
use crate::module::{Data, DataAddress, Module};
use crate::signature::{Convention, Extension, Param, Signature};
use crate::types::Type;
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
            while !tokens.is_line_end() {
                tokens.step();
            }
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
        while !tokens.is_line_end() {
            tokens.step();
        }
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

/// `(%name: type, type) -> results`. `names` gets the token of each parameter's name.
pub(super) fn signature(
    tokens: &mut Tokens<'_>,
    convention: Convention,
    names: &mut Vec<Option<usize>>,
) -> Parsed<Signature> {
    let mut signature = Signature { convention, ..Signature::default() };
    let start = tokens.at;
    tokens.expect("(")?;
    tokens.list(")", |tokens| {
        if signature.variadic_from.is_none() && tokens.eat("...") {
            signature.variadic_from = Some(signature.params.len() as u32);
            return Ok(());
        }
        names.push((tokens.class() == Class::Value).then_some(tokens.at));
        if tokens.class() == Class::Value {
            tokens.step();
            tokens.expect(":")?;
        }
        param(tokens, &mut signature.params)
    })?;
    if tokens.eat("->") {
        match tokens.eat("(") {
            true => tokens.list(")", |tokens| param(tokens, &mut signature.results))?,
            false => param(tokens, &mut signature.results)?,
        }
    }
    verify::signature::verify(&signature).map_err(|cause| tokens.error_at(start, cause))?;
    Ok(signature)
}

fn param(tokens: &mut Tokens<'_>, params: &mut Vec<Param>) -> Parsed<()> {
    let param = match tokens.peek() {
        "struct" | "union" | "opaque" | "x87" => {
            Param::by_value(aggregate(tokens)?, tokens.pointer)
        }
        _ if tokens.eat("result_pointer") => Param::result_pointer(tokens.pointer),
        _ => {
            let ty = tokens.ty()?;
            Param::extended(ty, tokens.eat_named(Extension::from_name).unwrap_or(Extension::None))
        }
    };
    if params.len() == MAX_SIGNATURE_VALUES {
        return tokens.reject(format!("a list of types is at most {MAX_SIGNATURE_VALUES} long"));
    }
    params.push(param);
    Ok(())
}

/// `struct size align alignment member_align alignment [offset: type, ...]`, or `union` likewise;
/// or `opaque size align alignment`, or `x87 count`.
pub(super) fn aggregate(tokens: &mut Tokens<'_>) -> Parsed<Aggregate> {
    if tokens.eat("x87") {
        return Ok(Aggregate::x87(tokens.number("a count")?, tokens.pointer));
    }
    let is_opaque = tokens.eat("opaque");
    let has_union = !is_opaque && tokens.eat("union");
    if !is_opaque && !has_union {
        tokens.expect("struct")?;
    }
    let bytes = tokens.number("a size")?;
    tokens.expect("align")?;
    let (align, mut fields) = (tokens.number("an alignment")?, Vec::new());
    if is_opaque {
        return Ok(Aggregate::opaque(bytes, align));
    }
    let stated = tokens.eat("member_align").then(|| tokens.number("an alignment")).transpose()?;
    tokens.expect("[")?;
    tokens.list("]", |tokens| {
        let offset = tokens.number("an offset")?;
        tokens.expect(":")?;
        tokens.ty().map(|ty| fields.push((offset, ty)))
    })?;
    let implied = Aggregate::new(bytes, align, fields);
    Ok(Aggregate { has_union, member_align: stated.unwrap_or(implied.member_align), ..implied })
}

pub(super) fn symbol(tokens: &mut Tokens<'_>, declarations: &Declarations) -> Parsed<Symbol> {
    let written = tokens.peek();
    let symbol = declarations.find(&tokens.symbol_name()?);
    symbol.map_or_else(|| tokens.reject(format!("`{written}` is not declared")), Ok)
}

/// `align 8 = [items]`
fn data(
    tokens: &mut Tokens<'_>,
    declarations: &Declarations,
    spare_zeros: &mut u64,
) -> Parsed<Data> {
    let align = if tokens.eat("align") { tokens.number("an alignment")? } else { DEFAULT_ALIGN };
    let mut data = Data::zeroed(0, align);
    tokens.expect("=")?;
    tokens.expect("[")?;
    tokens.list("]", |tokens| {
        if tokens.eat("zeros") {
            let zeros = data.zeros.checked_add(tokens.number("a size")?);
            data.zeros = zeros.map_or_else(|| tokens.reject("the object is too large"), Ok)?;
            return Ok(());
        }
        let zeros = std::mem::take(&mut data.zeros);
        let Some(left) = spare_zeros.checked_sub(zeros.into()) else {
            return tokens
                .reject(format!("at most {MAX_INNER_ZEROS} zeros may precede other data"));
        };
        *spare_zeros = left;
        data.bytes.resize(data.bytes.len() + zeros as usize, 0);
        data_item(tokens, declarations, &mut data)
    })?;
    Ok(data)
}

fn data_item(tokens: &mut Tokens<'_>, declarations: &Declarations, data: &mut Data) -> Parsed<()> {
    let offset = data.bytes.len() as u32;
    let (ty, bits) = match tokens.class() {
        Class::String => {
            let quoted = tokens.step();
            data.bytes.extend(tokens.unescape(quoted)?);
            return Ok(());
        }
        Class::Symbol => {
            let (symbol, addend) = (symbol(tokens, declarations)?, tokens.offset()?);
            data.addresses.push(DataAddress::new(offset, symbol, addend));
            (tokens.pointer, 0)
        }
        Class::Word if tokens.eat("tagged") => {
            let (symbol, addend) = (symbol(tokens, declarations)?, tokens.offset()?);
            data.addresses
                .push(DataAddress { is_tagged: true, ..DataAddress::new(offset, symbol, addend) });
            (tokens.pointer, 0)
        }
        Class::Word if tokens.eat("relative") => {
            let (symbol, addend) = (symbol(tokens, declarations)?, tokens.offset()?);
            data.addresses.push(DataAddress::relative(offset, symbol, addend));
            (Type::I32, 0)
        }
        _ if tokens.is_literal() => {
            let at = tokens.at;
            let Some(ty) = tokens.skip_literal()? else {
                return tokens.reject("this constant needs a type, as in `1:i32`");
            };
            (ty, tokens.literal_at(at, ty)?)
        }
        _ => return tokens.expected("a string, a constant, a symbol or `zeros`"),
    };
    data.bytes.extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
    Ok(())
}
