//! Numbers and constants, read and written exactly.

use std::fmt;

use super::ParseError;
use super::tokens::{Class, Parsed, Tokens};
use crate::types::{Shape, Type};

/// A constant, as the text form writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    /// Its type.
    pub ty: Type,
    /// Its bits, with zeros above the type.
    pub bits: u128,
}

impl Literal {
    /// Reads constants of these types, with commas between them.
    pub fn parse_list(
        text: &str,
        types: impl IntoIterator<Item = Type>,
    ) -> Result<Vec<Self>, ParseError> {
        let (mut tokens, mut literals) = (Tokens::new(text, Type::Void)?, Vec::new());
        for ty in types {
            if !literals.is_empty() {
                tokens.expect(",")?;
            }
            literals.push(Self { ty, bits: tokens.literal(ty)? });
        }
        tokens.take(Class::End, "no more constants")?;
        Ok(literals)
    }
}

/// The bits of `nan`.
fn plain_nan(ty: Type) -> u128 {
    if ty == Type::F32 { 0x7fc0_0000 } else { 0x7ff8 << 48 }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ty, bits } = *self;
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
        match ty {
            Type::F32 if !single.is_nan() => write!(f, "{single:?}"),
            Type::F64 if !double.is_nan() => write!(f, "{double:?}"),
            Type::F32 | Type::F64 if bits == plain_nan(ty) => f.write_str("nan"),
            Type::V128 => write!(f, "{bits:#034x}"),
            _ if ty.is_int() && ty.signed(bits).unsigned_abs() < 1 << 24 => ty.signed(bits).fmt(f),
            _ => write!(f, "{bits:#x}"),
        }
    }
}

fn magnitude(text: &str) -> Option<u128> {
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    u128::from_str_radix(&digits.replace('_', ""), radix).ok()
}

/// It must fit as a signed or as an unsigned number.
fn integer(ty: Type, is_negative: bool, text: &str) -> Option<u128> {
    match magnitude(text)? {
        size if is_negative => (size <= ty.mask() / 2 + 1).then(|| size.wrapping_neg() & ty.mask()),
        size => (size <= ty.mask()).then_some(size),
    }
}

fn float(ty: Type, is_negative: bool, text: &str) -> Option<u128> {
    let bits = match ty {
        _ if text == "nan" => plain_nan(ty),
        Type::F32 => text.replace('_', "").parse::<f32>().ok()?.to_bits().into(),
        _ => text.replace('_', "").parse::<f64>().ok()?.to_bits().into(),
    };
    Some(bits | u128::from(is_negative) << (ty.bits() - 1))
}

impl Tokens<'_> {
    /// A size, a count or a code.
    pub(super) fn number<T: TryFrom<u128>>(&mut self, what: &str) -> Parsed<T> {
        let text = self.take(Class::Number, what)?;
        let number = magnitude(text).and_then(|number| number.try_into().ok());
        number.map_or_else(|| self.reject(format!("`{text:.40}` cannot be {what}")), Ok)
    }

    /// `+8` or `-8` after an address; 0 if there is neither.
    pub(super) fn offset(&mut self) -> Parsed<i32> {
        let Some(sign) = self.eat("+").then_some(1).or_else(|| self.eat("-").then_some(-1)) else {
            return Ok(0);
        };
        let offset = sign * self.number::<i64>("an offset")?;
        offset.try_into().or_else(|_| self.reject("an offset must fit in 32 signed bits"))
    }

    pub(super) fn is_literal(&self) -> bool {
        self.class() == Class::Number
            || matches!(self.peek(), "-" | "nan" | "inf")
            || Shape::from_name(self.peek()).is_some()
    }

    /// Steps over a constant and its `:type`, and gives the type that it states.
    pub(super) fn skip_literal(&mut self) -> Parsed<Option<Type>> {
        if self.eat_named(Shape::from_name).is_some() {
            self.skip_past(")")?;
            return Ok(Some(Type::V128));
        }
        self.eat("-");
        self.step();
        self.eat(":").then(|| self.ty()).transpose()
    }

    /// The bits of the constant of type `ty` that starts at another token.
    pub(super) fn literal_at(&mut self, at: usize, ty: Type) -> Parsed<u128> {
        let resume = std::mem::replace(&mut self.at, at);
        let bits = self.literal(ty)?;
        self.at = resume;
        Ok(bits)
    }

    pub(super) fn literal(&mut self, ty: Type) -> Parsed<u128> {
        match self.eat_named(|name| Shape::from_name(name).filter(|_| ty == Type::V128)) {
            Some(shape) => self.lanes(shape),
            None => self.scalar(ty),
        }
    }

    fn scalar(&mut self, ty: Type) -> Parsed<u128> {
        let is_negative = self.eat("-");
        if self.class() != Class::Number && !matches!(self.peek(), "nan" | "inf") {
            return self.expected(&format!("a constant of type {ty}"));
        }
        let text = self.step();
        let bits = match ty.is_float() {
            true if !text.starts_with("0x") => float(ty, is_negative, text),
            true if is_negative => None,
            _ => integer(ty, is_negative, text),
        };
        let sign = if is_negative { "-" } else { "" };
        bits.map_or_else(|| self.reject(format!("`{sign}{text:.50}` is no {ty}")), Ok)
    }

    fn lanes(&mut self, shape: Shape) -> Parsed<u128> {
        let mut bits = 0;
        for lane in 0..shape.lanes() {
            self.expect(if lane == 0 { "(" } else { "," })?;
            bits |= self.scalar(shape.lane())? << (lane * shape.lane().bits());
        }
        self.expect(")")?;
        Ok(bits)
    }
}
