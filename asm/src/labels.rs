//! Labels, and the fixups that wait for them.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::assembler::Instruction;
use crate::error::Error;

/// A place in the code, which may be used before it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    owner: usize,
    number: usize,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "label {}", self.number)
    }
}

/// Appends an instruction for a distance, and says whether it has an encoding.
type Encode = Box<dyn Fn(i64, &mut Vec<u8>) -> bool + Send>;

/// An instruction that is written again once its distance is known.
struct Fixup {
    bytes: Range<usize>,
    label: Label,
    encode: Encode,
}

/// What an assembler keeps beside its bytes: the labels, their uses, and the first error.
pub struct Labels {
    /// Tells its labels from those of others.
    id: usize,
    offsets: Vec<Option<usize>>,
    fixups: Vec<Fixup>,
    error: Option<Error>,
}

impl Default for Labels {
    fn default() -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, offsets: Vec::new(), fixups: Vec::new(), error: None }
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offsets, error, .. } = self;
        f.debug_struct("Labels").field("offsets", offsets).field("error", error).finish()
    }
}

impl Labels {
    /// A new label, not bound yet.
    pub fn label(&mut self) -> Label {
        self.offsets.push(None);
        Label { owner: self.id, number: self.offsets.len() - 1 }
    }

    /// Binds `label` to an offset in the code.
    pub fn bind(&mut self, label: Label, offset: usize) {
        match self.offset_of(label).map(|bound| bound.replace(offset)) {
            Ok(None) => {}
            Ok(Some(_)) => self.fail(Error::Rebound(label)),
            Err(error) => self.fail(error),
        }
    }

    /// See [`Assembler::emit_to`](crate::Assembler::emit_to).
    pub fn emit_to<D: TryFrom<i64>, I: Instruction>(
        &mut self,
        code: &mut Vec<u8>,
        label: Label,
        instruction: impl Fn(D) -> I + Send + 'static,
    ) {
        let encode = move |distance, code: &mut Vec<u8>| {
            D::try_from(distance).is_ok_and(|distance| instruction(distance).append_to(code))
        };
        let offset = code.len();
        // Every form spans 0, so only another operand can be at fault.
        if encode(0, code) {
            self.fixups.push(Fixup { bytes: offset..code.len(), label, encode: Box::new(encode) });
        } else {
            self.fail(Error::Operand { offset });
        }
    }

    /// Records an error, unless there is an earlier one.
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Fills in the distances.
    pub fn finish(mut self, code: &mut [u8]) -> Result<(), Error> {
        self.error.map_or(Ok(()), Err)?;
        let mut patch = Vec::new();
        for Fixup { bytes, label, encode } in std::mem::take(&mut self.fixups) {
            let target = self.offset_of(label)?.ok_or(Error::Unbound(label))?;
            let (offset, distance) = (bytes.start, target as i64 - bytes.start as i64);
            patch.clear();
            if !encode(distance, &mut patch) || patch.len() != bytes.len() {
                return Err(Error::Distance { offset, distance });
            }
            code[bytes].copy_from_slice(&patch);
        }
        Ok(())
    }

    fn offset_of(&mut self, label: Label) -> Result<&mut Option<usize>, Error> {
        let is_own = label.owner == self.id;
        self.offsets.get_mut(label.number).filter(|_| is_own).ok_or(Error::Foreign(label))
    }
}
