//! Where in the source each instruction came from.

use super::Function;
use crate::entity::{DebugEntry, Entity, InlinedCall, Value};

/// A place in the front end's source text. Line 0 means that it is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// From [`Declarations::add_file`](crate::Declarations::add_file).
    pub file: u32,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1; 0 if unknown.
    pub column: u32,
    /// The `subprogram` or `lexical_block` that it lies in, or none.
    pub scope: DebugEntry,
    /// The inlined call whose scope that is, or none.
    pub call: InlinedCall,
}

impl Default for SourceLocation {
    fn default() -> Self {
        Self::new(0, 0, 0)
    }
}

impl SourceLocation {
    /// The place at this line and column of a file.
    pub fn new(file: u32, line: u32, column: u32) -> Self {
        Self { file, line, column, scope: DebugEntry::NONE, call: InlinedCall::NONE }
    }

    /// The same place, in a scope of a function that is [described](Function::describe).
    pub fn within(self, scope: DebugEntry, call: InlinedCall) -> Self {
        Self { scope, call, ..self }
    }
}

impl Function {
    /// Where an instruction came from.
    #[inline]
    pub fn location(&self, value: Value) -> Option<SourceLocation> {
        self.locations.get(value).copied().filter(|it| it.line != 0 || it.scope != DebugEntry::NONE)
    }

    /// Whether any instruction may have a [location](Self::location).
    #[inline]
    pub fn has_locations(&self) -> bool {
        !self.locations.is_empty()
    }

    /// Says where an instruction came from.
    #[inline]
    pub fn set_location(&mut self, value: Value, location: SourceLocation) {
        self.locations.grow(value.index() + 1, SourceLocation::default());
        self.locations[value] = location;
    }
}
