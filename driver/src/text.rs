//! Reads text files: UTF-8, or UTF-16 with a BOM.
//!
//! A byte that does not decode is harmless in a comment. Anywhere else it is refused, since its
//! replacement would change a string or a name.

use std::fs;
use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use farrier_output::{Error, Result};

/// Enough of a format's syntax to tell its comments from its strings.
pub(crate) struct Syntax {
    pub(crate) line_comment: &'static str,
    /// Whether a line comment can start only where a word could, as in a shell.
    pub(crate) comment_is_word: bool,
    /// The marks around a comment that may nest.
    pub(crate) block_comment: Option<[&'static str; 2]>,
    /// The marks around each kind of string, and whether a backslash escapes in it.
    pub(crate) strings: &'static [([&'static str; 2], bool)],
}

impl Syntax {
    /// The usual strings, and comments that start with this mark.
    pub(crate) const fn with_comments(line_comment: &'static str) -> Self {
        let strings = &[(["\"", "\""], true)];
        Self { line_comment, comment_is_word: false, block_comment: None, strings }
    }

    /// The length of the comment that `text` starts with.
    fn comment(&self, text: &str, starts_word: bool) -> Option<usize> {
        if text.starts_with(self.line_comment) && (starts_word || !self.comment_is_word) {
            return Some(text.find(['\n', '\r']).unwrap_or(text.len()));
        }
        let [open, close] = self.block_comment?;
        let (mut rest, mut depth) = (text.strip_prefix(open)?, 1usize);
        while depth > 0 && !rest.is_empty() {
            (rest, depth) = match (rest.strip_prefix(open), rest.strip_prefix(close)) {
                (Some(rest), _) => (rest, depth + 1),
                (_, Some(rest)) => (rest, depth - 1),
                _ => (&rest[character(rest, false)..], depth),
            };
        }
        Some(text.len() - rest.len())
    }

    /// The length of the string that `text` starts with.
    fn string(&self, text: &str) -> Option<usize> {
        let &([open, close], escapes) = self.strings.iter().find(|it| text.starts_with(it.0[0]))?;
        let mut length = open.len();
        while length < text.len() && !text[length..].starts_with(close) {
            length += character(&text[length..], escapes);
        }
        Some(text.len().min(length + close.len()))
    }

    /// Each string and each other character outside the comments, with its offset.
    pub(crate) fn tokens<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        let (mut at, mut starts_word) = (0, true);
        std::iter::from_fn(move || {
            while let Some(length) = self.comment(&text[at..], starts_word) {
                at += length;
            }
            let (start, rest) = (at, Some(&text[at..]).filter(|rest| !rest.is_empty())?);
            at += self.string(rest).unwrap_or_else(|| character(rest, true));
            starts_word = rest.starts_with([' ', '\t', '\n', '\r']);
            Some((start, &text[start..at]))
        })
    }
}

/// The length of the first character, with the one that it escapes.
fn character(text: &str, escapes: bool) -> usize {
    let count = 1 + usize::from(escapes && text.starts_with('\\'));
    text.chars().take(count).map(char::len_utf8).sum()
}

/// A file's text, without a byte-order mark.
pub(crate) fn read(path: &Path, syntax: &Syntax) -> Result<String> {
    let bytes = fs::read(path).map_err(Error::at(path))?;
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let (text, errors) = decode(encoding, &bytes[mark..]);
    let first_error = |(start, token): (usize, &str)| {
        let next = *errors.get(errors.partition_point(|&at| at < start))?;
        (next < start + token.len()).then_some(next)
    };
    if !errors.is_empty()
        && let Some(at) = syntax.tokens(&text).find_map(first_error)
    {
        let (line, column) = line_and_column(&text[..at]);
        let cause = format!("this is not valid {}; save the file as UTF-8", encoding.name());
        return Err(Error::Invalid(format!("{}:{line}:{column}: {cause}", path.display())));
    }
    Ok(text)
}

/// The text, and the offsets in it of the characters that stand for what did not decode.
fn decode(encoding: &'static Encoding, mut bytes: &[u8]) -> (String, Vec<usize>) {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let (mut text, mut errors) = (String::new(), Vec::new());
    // Each call touches all of the room that it is given, so that must not grow with the file.
    let mut piece = String::with_capacity(16 << 10);
    loop {
        piece.clear();
        let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut piece, true);
        bytes = &bytes[read..];
        text += &piece;
        match result {
            DecoderResult::InputEmpty => return (text, errors),
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => {
                errors.push(text.len());
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
    }
}

/// The place of what follows `before`, counted from 1.
pub(crate) fn line_and_column(before: &str) -> (usize, usize) {
    let column = before.chars().rev().take_while(|&it| it != '\n').count();
    (before.matches('\n').count() + 1, column + 1)
}
