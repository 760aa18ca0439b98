//! The tables that personalities and the unwinders of ARM32 and Windows read, for objects and images alike.

mod exidx;
mod lsda;
pub(crate) mod seh;

use farrier_ir::Symbol;
use farrier_machine::Code;
use object::elf::EM_ARM;

use crate::target::Target;

/// What a word of a table holds the distance to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reference {
    /// A pointer to a type.
    Type(Symbol),
    /// A personality. This distance and those below are ARM's, of 31 bits, or on Windows count from the
    /// start of the image.
    Personality(Symbol),
    /// An offset in the code.
    Code(u32),
    /// An offset in [`UnwindTables::handlers`].
    Handlers(u32),
}

/// Bytes that are aligned to 4, with zeros in the words that refer to something.
#[derive(Debug, Default)]
pub(crate) struct Table {
    pub(crate) bytes: Vec<u8>,
    pub(crate) references: Vec<(u32, Reference)>,
}

impl Table {
    fn size(&self) -> u32 {
        self.bytes.len() as u32
    }

    fn push_words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }

    fn push_reference(&mut self, reference: Reference) {
        self.references.push((self.size(), reference));
        self.push_words([0]);
    }

    fn append(&mut self, other: Self) {
        let start = self.size();
        self.references.extend(other.references.into_iter().map(|(at, to)| (start + at, to)));
        self.bytes.extend(other.bytes);
    }

    fn pad_to_word(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }
}

/// The tables for one section of code.
#[derive(Debug, Default)]
pub(crate) struct UnwindTables {
    /// `.gcc_except_table`, `.ARM.extab` or `.xdata`.
    pub(crate) handlers: Table,
    /// `.ARM.exidx` or `.pdata`.
    pub(crate) index: Table,
    /// Where `.eh_frame` finds a function's part of `handlers`, by the function's own offset.
    starts: Vec<(u32, u32)>,
}

impl UnwindTables {
    /// Whether the target's unwinder reads an index, and not `.eh_frame`.
    pub(crate) fn has_index(target: &Target) -> bool {
        target.platform().elf_machine == EM_ARM.0
    }

    /// Takes functions by rising offset.
    pub(crate) fn new<'a>(
        target: &Target,
        functions: impl Iterator<Item = (&'a Code, u32)>,
    ) -> Self {
        let (mut tables, has_index) = (Self::default(), Self::has_index(target));
        for (code, offset) in functions {
            if has_index {
                exidx::add(&mut tables, code, offset);
            } else if let Some(exceptions) = &code.exceptions {
                tables.starts.push((offset, tables.handlers.size()));
                lsda::add(&mut tables.handlers, exceptions, code.inst_bytes, false);
            }
        }
        tables
    }

    /// Where the data for the personality of the function at this offset starts in `handlers`.
    pub(crate) fn lsda(&self, function: u32) -> Option<u32> {
        let at = self.starts.binary_search_by_key(&function, |start| start.0).ok()?;
        Some(self.starts[at].1)
    }
}
