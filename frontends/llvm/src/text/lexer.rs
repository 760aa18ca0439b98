//! The tokens of LLVM's text.

use std::fmt;

use crate::error::{Error, Position, Result};

/// What follows a sigil, or comes before a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Number(u32),
    Text(Box<[u8]>),
}

impl Name {
    /// From its spelling, with any quotes.
    pub(super) fn new(spelling: &str) -> Self {
        match (spelling.strip_prefix('"'), spelling.parse()) {
            (Some(quoted), _) => Self::Text(unescape(&quoted[..quoted.len() - 1]).into()),
            (_, Ok(number)) => Self::Number(number),
            _ => Self::Text(spelling.as_bytes().into()),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => String::from_utf8_lossy(text).fmt(f),
        }
    }
}

/// A string's bytes: `\\` is a backslash, and `\XX` any byte.
pub(super) fn unescape(text: &str) -> Vec<u8> {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    let digit = |byte: u8| char::from(byte).to_digit(16);
    while let Some(&first) = rest.first() {
        let (byte, length) = match *rest {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high << 4 | low) as u8, 3)
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, a type or a number.
    Word(&'a str),
    Label(&'a str),
    /// Without its quotes.
    String(&'a str),
    Local(&'a str),
    Global(&'a str),
    Comdat(&'a str),
    /// `!name` or `!12`.
    Metadata(&'a str),
    /// `#12` or `#dbg_value`.
    Hash(&'a str),
    Mark(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sigil, text) = match *self {
            Self::Word(text) | Self::Label(text) => ("", text),
            Self::Local(text) => ("%", text),
            Self::Global(text) => ("@", text),
            Self::Comdat(text) => ("$", text),
            Self::Metadata(text) => ("!", text),
            Self::Hash(text) => ("#", text),
            Self::Mark(mark) => return write!(f, "`{mark}`"),
            Self::String(_) => return f.write_str("a string"),
            Self::End => return f.write_str("the end of the file"),
        };
        write!(f, "`{sigil}{text:.80}`")
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
    pub(super) token: Token<'a>,
    /// Where `token` starts.
    pub(super) position: Position,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self> {
        let (token, position) = (Token::End, Position::Text { line: 1, column: 1 });
        let mut lexer = Self { text, at: 0, line: 1, line_start: 0, token, position };
        lexer.advance().map(|_| lexer)
    }

    pub(super) fn line(&self) -> u32 {
        self.line
    }

    /// Gives the current token, and goes on to the next.
    pub(super) fn advance(&mut self) -> Result<Token<'a>> {
        self.skip_space()?;
        let column = (self.at - self.line_start + 1) as u32;
        self.position = Position::Text { line: self.line, column };
        let next = self.scan().map_err(|error| error.at(self.position))?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Goes past bytes that may hold line ends.
    fn pass(&mut self, length: usize) {
        for (offset, _) in self.rest()[..length].match_indices('\n') {
            (self.line, self.line_start) = (self.line + 1, self.at + offset + 1);
        }
        self.at += length;
    }

    fn skip_space(&mut self) -> Result<()> {
        loop {
            let rest = self.rest();
            match rest.as_bytes() {
                [b' ' | b'\t' | b'\r', ..] => self.at += 1,
                [b'\n', ..] => self.pass(1),
                [b';', ..] => self.at += rest.find(['\n', '\r']).unwrap_or(rest.len()),
                [b'/', b'*', ..] => {
                    let unclosed = || Error::malformed("a comment has no end").at(self.position);
                    self.pass(rest[2..].find("*/").ok_or_else(unclosed)? + 4);
                }
                _ => return Ok(()),
            }
        }
    }

    /// A run of a name's characters, or a string with its quotes.
    fn spelling(&mut self) -> Result<&'a str> {
        let rest = self.rest();
        if let Some(quoted) = rest.strip_prefix('"') {
            let length = quoted.find('"').ok_or_else(|| Error::malformed("a string has no end"))?;
            self.pass(length + 2);
            return Ok(&rest[..length + 2]);
        }
        let length = rest.bytes().take_while(|&byte| is_in_word(byte)).count();
        self.at += length;
        Ok(&rest[..length])
    }

    fn scan(&mut self) -> Result<Token<'a>> {
        let named: fn(&'a str) -> Token<'a> = match *self.rest().as_bytes() {
            [] => return Ok(Token::End),
            [b'%', ..] => Token::Local,
            [b'@', ..] => Token::Global,
            [b'$', ..] => Token::Comdat,
            [b'#', ..] => Token::Hash,
            [b'!', next, ..] if is_in_word(next) => Token::Metadata,
            [first, ..] if first == b'"' || is_in_word(first) => {
                let spelling = self.spelling()?;
                return Ok(if self.rest().starts_with(':') {
                    self.at += 1;
                    Token::Label(spelling)
                } else if first == b'"' {
                    Token::String(&spelling[1..spelling.len() - 1])
                } else {
                    Token::Word(spelling)
                });
            }
            _ => {
                let mark = self.rest().chars().next().unwrap_or_default();
                self.at += mark.len_utf8();
                return Ok(Token::Mark(mark));
            }
        };
        self.at += 1;
        self.spelling().map(named)
    }
}

/// `+` is for the exponents of numbers.
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_' | b'+')
}
