//! Reads signatures, and the structs that they pass by value.

use super::tokens::{Class, Parsed, Tokens};
use crate::aggregate::Aggregate;
use crate::limits::MAX_SIGNATURE_VALUES;
use crate::signature::{Convention, Extension, Param, Signature};
use crate::verify;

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
