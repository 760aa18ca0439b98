//! Why a module was refused, and where.

use std::fmt::{self, Display};

use farrier_ir::ModuleError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// An offset in bitcode.
    Byte(usize),
    /// A place in text, counted from 1.
    Text {
        /// The line.
        line: u32,
        /// The column.
        column: u32,
    },
}

/// A module that is malformed, or that needs something which farrier lacks.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: String,
    is_unsupported: bool,
    symbol: Option<String>,
    position: Option<Position>,
}

impl Error {
    #[cold]
    pub(crate) fn malformed(cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self(Box::new(Details { cause, is_unsupported: false, symbol: None, position: None }))
    }

    #[cold]
    pub(crate) fn unsupported(what: impl Display) -> Self {
        let mut error = Self::malformed(format_args!("{what} is not supported"));
        error.0.is_unsupported = true;
        error
    }

    /// Gives it a position, unless it has a nearer one.
    #[cold]
    pub(crate) fn at(mut self, position: Position) -> Self {
        self.0.position.get_or_insert(position);
        self
    }

    /// Names the function or variable that it is about.
    #[cold]
    pub(crate) fn within(mut self, symbol: &str) -> Self {
        self.0.symbol.get_or_insert_with(|| symbol.into());
        self
    }

    /// Where in the input it is, if that is one place.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }

    /// Whether the module may be valid, and needs something which farrier lacks.
    pub fn is_unsupported(&self) -> bool {
        self.0.is_unsupported
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.position {
            Some(Position::Byte(offset)) => write!(f, "at byte {offset}: ")?,
            Some(Position::Text { line, column }) => write!(f, "{line}:{column}: ")?,
            None => {}
        }
        if let Some(symbol) = &self.0.symbol {
            write!(f, "in {symbol:?}: ")?;
        }
        // A cause may quote the input.
        self.0.cause.chars().try_for_each(|it| match it.is_control() {
            true => it.escape_default().fmt(f),
            false => it.fmt(f),
        })
    }
}

impl std::error::Error for Error {}

impl From<ModuleError> for Error {
    fn from(error: ModuleError) -> Self {
        Self::malformed(error)
    }
}

/// Refuses a module in which `holds` does not.
#[inline]
pub(crate) fn require(holds: bool, cause: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::malformed(cause)) }
}

pub(crate) trait OrMalformed<T> {
    fn or_malformed(self, cause: &'static str) -> Result<T>;
}

impl<T> OrMalformed<T> for Option<T> {
    #[inline]
    fn or_malformed(self, cause: &'static str) -> Result<T> {
        self.ok_or_else(|| Error::malformed(cause))
    }
}
