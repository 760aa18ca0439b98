//! Reads the contents of a data object.

use super::items::{DEFAULT_ALIGN, symbol};
use super::tokens::{Class, Parsed, Tokens};
use crate::declarations::Declarations;
use crate::limits::MAX_INNER_ZEROS;
use crate::module::{Data, DataAddress};
use crate::types::Type;

/// `align 8 = [items]`
pub(super) fn data(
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
        class if class == Class::Symbol || matches!(tokens.peek(), "tagged" | "relative") => {
            let is_tagged = tokens.eat("tagged");
            let is_relative = !is_tagged && tokens.eat("relative");
            let (symbol, addend) = (symbol(tokens, declarations)?, tokens.offset()?);
            data.addresses.push(DataAddress { offset, symbol, addend, is_relative, is_tagged });
            (if is_relative { Type::I32 } else { tokens.pointer }, 0)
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
