//! Splits a text into tokens, and steps through them.
//!
//! A line's end is a token, except inside round or square brackets.

use super::ParseError;
use crate::limits::MAX_TEXT_BYTES;
use crate::types::Type;

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Word,
    Number,
    /// `%name`
    Value,
    /// `$name`
    Slot,
    /// `@name` or `@"name"`
    Symbol,
    String,
    Punctuation,
    LineEnd,
    End,
}

#[derive(Clone, Copy, Debug)]
struct Token {
    class: Class,
    start: u32,
    end: u32,
}

pub(super) struct Tokens<'a> {
    text: &'a str,
    /// The last is [`Class::End`], and is never stepped over.
    tokens: Vec<Token>,
    /// The number of the next token. Parsers move it to come back to something.
    pub(super) at: usize,
    pub(super) pointer: Type,
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

fn name_length(rest: &[u8]) -> usize {
    rest.iter().take_while(|&&byte| is_name_byte(byte)).count()
}

fn number_length(rest: &[u8]) -> usize {
    let length = name_length(rest);
    match &rest[length - 1..] {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] if !rest.starts_with(b"0x") => {
            length + 1 + name_length(exponent)
        }
        _ => length,
    }
}

/// With both quotes.
fn string_length(rest: &[u8]) -> Result<usize, &'static str> {
    let mut length = 1;
    loop {
        match &rest[length..] {
            [b'"', ..] => return Ok(length + 1),
            [b'\\', b'"' | b'\\', ..] => length += 2,
            [] | [b'\n', ..] => return Err("this string does not end on its line"),
            _ => length += 1,
        }
    }
}

/// The class and length of the token that `rest` starts with; no class for a blank or comment.
fn scan(rest: &[u8]) -> Result<(Option<Class>, usize), &'static str> {
    let (class, length) = match rest {
        [b' ' | b'\t', ..] | [b'\r', b'\n', ..] => return Ok((None, 1)),
        [b';', ..] => {
            return Ok((None, rest.iter().take_while(|it| !b"\r\n".contains(it)).count()));
        }
        [b'\n' | b'\r', ..] => (Class::LineEnd, 1),
        [b'"', ..] => (Class::String, string_length(rest)?),
        [b'@', b'"', ..] => (Class::Symbol, 1 + string_length(&rest[1..])?),
        [b'%' | b'$' | b'@', name @ ..] if name_length(name) == 0 => {
            return Err("a name must follow this sign");
        }
        [b'%', name @ ..] => (Class::Value, 1 + name_length(name)),
        [b'$', name @ ..] => (Class::Slot, 1 + name_length(name)),
        [b'@', name @ ..] => (Class::Symbol, 1 + name_length(name)),
        [b'0'..=b'9', ..] => (Class::Number, number_length(rest)),
        [first, ..] if is_name_byte(*first) => (Class::Word, name_length(rest)),
        [b'-', b'>', ..] => (Class::Punctuation, 2),
        [first, ..] if b"()[]{},:=+-|!^".contains(first) => (Class::Punctuation, 1),
        _ => return Err("this character has no meaning here"),
    };
    Ok((Some(class), length))
}

fn error_at_byte(text: &str, offset: usize, cause: String) -> ParseError {
    let before = &text[..offset];
    let line_start = before.rfind('\n').map_or(0, |end| end + 1);
    let (line, column) = (before.matches('\n').count(), before[line_start..].chars().count());
    ParseError { line: line + 1, column: column + 1, cause }
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str, pointer: Type) -> Parsed<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if text.len() > MAX_TEXT_BYTES {
            return Err(error_at_byte(text, 0, format!("the text is over {MAX_TEXT_BYTES} bytes")));
        }
        let (mut tokens, mut start, mut depth) = (Vec::new(), 0, 0u32);
        while let rest @ [first, ..] = &text.as_bytes()[start..] {
            let (class, length) =
                scan(rest).map_err(|cause| error_at_byte(text, start, cause.into()))?;
            match first {
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if let Some(class) = class.filter(|&class| class != Class::LineEnd || depth == 0) {
                tokens.push(Token { class, start: start as u32, end: (start + length) as u32 });
            }
            start += length;
        }
        tokens.push(Token { class: Class::End, start: start as u32, end: start as u32 });
        Ok(Self { text, tokens, at: 0, pointer })
    }

    pub(super) fn class(&self) -> Class {
        self.tokens[self.at].class
    }

    pub(super) fn text_at(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| &self.text[token.start as usize..token.end as usize])
    }

    pub(super) fn peek(&self) -> &'a str {
        self.text_at(self.at)
    }

    pub(super) fn step(&mut self) -> &'a str {
        let text = self.peek();
        self.at += usize::from(self.class() != Class::End);
        text
    }

    pub(super) fn error_at(&self, at: usize, cause: impl ToString) -> ParseError {
        error_at_byte(self.text, self.tokens[at].start as usize, cause.to_string())
    }

    /// An error at the token that was just stepped over.
    pub(super) fn reject<T>(&self, cause: impl ToString) -> Parsed<T> {
        Err(self.error_at(self.at.saturating_sub(1), cause))
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = match self.class() {
            Class::LineEnd => "the end of the line".into(),
            Class::End => "the end of the text".into(),
            _ => format!("`{:.40}`", self.peek()),
        };
        Err(self.error_at(self.at, format!("expected {what}, found {found}")))
    }

    /// Steps over the next token if it is this word or punctuation.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.eat_named(|next| (next == text).then_some(())).is_some()
    }

    /// Steps over the next token if `from_name` knows it.
    pub(super) fn eat_named<T>(&mut self, from_name: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = from_name(self.peek())?;
        self.step();
        Some(found)
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub(super) fn take(&mut self, class: Class, what: &str) -> Parsed<&'a str> {
        if self.class() == class { Ok(self.step()) } else { self.expected(what) }
    }

    pub(super) fn skip_blank_lines(&mut self) {
        while self.class() == Class::LineEnd {
            self.step();
        }
    }

    /// A closing brace also ends a line.
    pub(super) fn is_line_end(&self) -> bool {
        matches!(self.class(), Class::LineEnd | Class::End) || self.peek() == "}"
    }

    pub(super) fn skip_to_line_end(&mut self) {
        while !self.is_line_end() {
            self.step();
        }
    }

    pub(super) fn end_line(&mut self) -> Parsed<()> {
        if !self.is_line_end() {
            return self.expected("the end of the line");
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Steps just past the next `close`.
    pub(super) fn skip_past(&mut self, close: &str) -> Parsed<()> {
        while self.class() != Class::End && self.peek() != close {
            self.step();
        }
        self.expect(close)
    }

    /// Items with commas between them, after an opening bracket and up to `close`.
    pub(super) fn list(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") && self.peek() != close {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(())
    }

    pub(super) fn type_named(&self, name: &str) -> Option<Type> {
        Type::from_name(name)
            .filter(|&ty| ty != Type::Void)
            .or((name == "ptr").then_some(self.pointer))
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let ty = self.type_named(self.peek());
        self.eat_named(|_| ty).map_or_else(|| self.expected("a type"), Ok)
    }

    /// The name in `@name` or `@"name"`.
    pub(super) fn symbol_name(&mut self) -> Parsed<String> {
        match &self.take(Class::Symbol, "a symbol, such as `@main`")?[1..] {
            quoted if quoted.starts_with('"') => self.unescape_text(quoted),
            plain => Ok(plain.into()),
        }
    }

    /// A string that must be UTF-8.
    pub(super) fn text(&mut self, what: &str) -> Parsed<String> {
        let quoted = self.take(Class::String, what)?;
        self.unescape_text(quoted)
    }

    fn unescape_text(&self, quoted: &str) -> Parsed<String> {
        String::from_utf8(self.unescape(quoted)?).or_else(|_| self.reject("a name must be UTF-8"))
    }

    /// The bytes of the string that was just stepped over.
    pub(super) fn unescape(&self, quoted: &str) -> Parsed<Vec<u8>> {
        let (mut rest, mut bytes) = (&quoted.as_bytes()[1..quoted.len() - 1], Vec::new());
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        loop {
            let (byte, length) = match rest {
                [] => return Ok(bytes),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'0', ..] => (0, 2),
                [b'\\', byte @ (b'\\' | b'"'), ..] => (*byte, 2),
                [b'\\', b'x', high, low, ..]
                    if let Some((high, low)) = digit(high).zip(digit(low)) =>
                {
                    ((high << 4 | low) as u8, 4)
                }
                [b'\\', ..] => return self.reject(r#"the escapes are \n \r \t \0 \\ \" and \xNN"#),
                [byte, ..] => (*byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }
}
