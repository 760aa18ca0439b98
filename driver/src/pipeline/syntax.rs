//! The shape of a pipeline file, and places in it.
//!
//! Whatever starts with a pass's name is kept as a slice of the file, since RON's own values drop
//! names. The slice's address then tells where it stands.

use farrier_output::{Error, Result, unknown};
use ron::error::{SpannedError, SpannedResult};
use ron::extensions::Extensions;
use ron::value::RawValue;
use serde::Deserialize;

use crate::text::{Syntax, line_and_column};

pub(super) const RON: Syntax = Syntax {
    block_comment: Some(["/*", "*/"]),
    strings: &[
        (["\"", "\""], true),
        (["'", "'"], true),
        (["r\"", "\""], false),
        (["r#\"", "\"#"], false),
        (["r##", "\"##"], false),
    ],
    ..Syntax::with_comments("//")
};

pub(super) type Raw<'a> = &'a RawValue;

/// A file, or one of its overrides: the fields from `extends` on take effect in this order.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Pipeline", bound = "'de: 'a")]
pub(super) struct Fields<'a> {
    pub(super) version: Option<Raw<'a>>,
    pub(super) functions: Option<Vec<Raw<'a>>>,
    pub(super) targets: Option<Vec<Raw<'a>>>,
    pub(super) optimised: Option<Raw<'a>>,
    pub(super) extends: Option<Raw<'a>>,
    pub(super) module: Option<Vec<Raw<'a>>>,
    pub(super) function: Option<Vec<Raw<'a>>>,
    pub(super) select: Option<Vec<Raw<'a>>>,
    pub(super) lowering: Option<Raw<'a>>,
    pub(super) regalloc: Option<Raw<'a>>,
    pub(super) remove: Vec<Raw<'a>>,
    pub(super) configure: Vec<Raw<'a>>,
    pub(super) add: Vec<Raw<'a>>,
    pub(super) overrides: Vec<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Repeat<'a> {
    pub(super) max: u32,
    #[serde(borrow)]
    pub(super) passes: Vec<Raw<'a>>,
}

pub(super) fn from_ron<'a, T: Deserialize<'a>>(text: &'a str) -> SpannedResult<T> {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME).from_str(text)
}

/// A name, and what follows it.
#[derive(Clone, Copy)]
pub(super) struct Named<'a> {
    pub(super) name: &'a str,
    rest: &'a str,
}

impl<'a> Named<'a> {
    pub(super) fn split(raw: Raw<'a>) -> Self {
        let text = trimmed(raw);
        // A name in quotes is kept whole, for its error.
        let end =
            Some(text).filter(|text| !text.starts_with('"')).and_then(|text| text.find(is_no_name));
        let end = end.unwrap_or(text.len());
        Self { name: &text[..end], rest: &text[end..] }
    }

    pub(super) fn is_bare(self) -> bool {
        self.rest.is_empty()
    }

    /// What its parentheses hold, if that starts with a value where an option's name should be.
    pub(super) fn positional(self) -> Option<&'a str> {
        let values = self.rest.trim_start().strip_prefix('(')?.strip_suffix(')')?.trim();
        let tokens = RON.tokens(values).map(|(_, token)| token.trim());
        let mut tokens = tokens.filter(|token| !token.is_empty()).peekable();
        tokens.peek()?;
        let is_named =
            tokens.find(|token| token.starts_with(is_no_name)).is_some_and(|it| ":#".contains(it));
        (!is_named).then_some(values)
    }
}

fn is_no_name(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

/// Leaves off the spaces and comments around a value.
pub(super) fn trimmed(raw: Raw<'_>) -> &str {
    let text = raw.get_ron();
    // RON's own way parses the value again, which start-up can do without.
    if text.contains('/') { raw.trim().get_ron().trim() } else { text.trim() }
}

/// A file's name and text.
#[derive(Clone, Copy)]
pub(super) struct SourceFile<'a> {
    pub(super) file: &'a str,
    pub(super) text: &'a str,
}

impl SourceFile<'_> {
    /// An error at the start of `part`, a slice of the text.
    pub(super) fn error(self, part: &str, cause: impl Into<String>) -> Error {
        let offset = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        let (line, column) = line_and_column(self.text.get(..offset).unwrap_or_default());
        Error::Pipeline { file: self.file.into(), line, column, cause: cause.into() }
    }

    /// Reads a slice of the text.
    pub(super) fn read<'a, T: Deserialize<'a>>(self, part: &'a str) -> Result<T> {
        from_ron(part).map_err(|error| self.refusal(part, error))
    }

    /// Reads the parentheses after a name, which may be left out when they are empty.
    pub(super) fn arguments<'a, T>(
        self,
        named: Named<'a>,
        read: impl FnOnce(&'a str) -> SpannedResult<T>,
    ) -> Result<T> {
        let (text, place) =
            if named.is_bare() { ("()", named.name) } else { (named.rest, named.rest) };
        read(text).map_err(|error| self.refusal(place, error))
    }

    fn refusal(self, part: &str, SpannedError { code, span }: SpannedError) -> Error {
        use ron::Error::{NoSuchEnumVariant, NoSuchStructField};
        let (position, cause) = match code {
            NoSuchStructField { expected, found, .. } => {
                (span.start, unknown("option", &found, expected.iter().copied()))
            }
            NoSuchEnumVariant { expected, found, .. } => {
                (span.start, unknown("value", &found, expected.iter().copied()))
            }
            code => {
                let cause = code.to_string();
                let (first, rest) = cause.split_at_checked(1).unwrap_or(("", &cause));
                (span.end, first.to_lowercase() + rest)
            }
        };
        let lines = part.split_inclusive('\n').take(position.line.saturating_sub(1));
        let line = &part[lines.map(str::len).sum()..];
        let column = line.char_indices().nth(position.col.saturating_sub(1));
        self.error(&line[column.map_or(line.len(), |(at, _)| at)..], cause)
    }
}
