//! The assembler of the encoders that give each instruction as a value.

use crate::error::Error;
use crate::labels::{Label, Labels};

/// The word that an encoder gives when an operand does not fit. It is no instruction in A64, A32 or
/// RISC-V, and setting further fields does not change it.
pub const INVALID: u32 = u32::MAX;

/// To be ored into a word: nothing if an operand `fits`, else [`INVALID`].
#[inline]
pub const fn require(fits: bool) -> u32 {
    if fits { 0 } else { INVALID }
}

/// An encoded instruction, or the failure to encode one.
pub trait Instruction {
    /// Appends its bytes. If it has none, it gives false.
    fn append_to(self, code: &mut Vec<u8>) -> bool;
}

/// A little-endian word.
impl Instruction for u32 {
    fn append_to(self, code: &mut Vec<u8>) -> bool {
        code.extend(self.to_le_bytes());
        self != INVALID
    }
}

/// Bytes as they are, such as data among the code.
impl<const N: usize> Instruction for [u8; N] {
    fn append_to(self, code: &mut Vec<u8>) -> bool {
        code.extend(self);
        true
    }
}

impl<I: Instruction> Instruction for Option<I> {
    fn append_to(self, code: &mut Vec<u8>) -> bool {
        self.is_some_and(|instruction| instruction.append_to(code))
    }
}

/// Appends instructions to a vector. The code is whole only once [`Self::finish`] has accepted it.
#[derive(Debug)]
pub struct Assembler<'a> {
    code: &'a mut Vec<u8>,
    labels: Labels,
}

impl<'a> Assembler<'a> {
    /// An assembler that appends to `code`.
    pub fn new(code: &'a mut Vec<u8>) -> Self {
        Self { code, labels: Labels::default() }
    }

    /// A new label, not bound yet.
    pub fn label(&mut self) -> Label {
        self.labels.label()
    }

    /// Binds `label` to the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.labels.bind(label, self.code.len());
    }

    /// Appends an instruction.
    pub fn emit(&mut self, instruction: impl Instruction) {
        let offset = self.code.len();
        if !instruction.append_to(self.code) {
            self.labels.fail(Error::Operand { offset });
        }
    }

    /// Appends an instruction that refers to `label`. The function makes it from the distance
    /// between its first byte and the label, at the same size for every distance.
    pub fn emit_to<D: TryFrom<i64>, I: Instruction>(
        &mut self,
        label: Label,
        instruction: impl Fn(D) -> I + Send + 'static,
    ) {
        self.labels.emit_to(self.code, label, instruction);
    }

    /// Fills in the distances to labels, or gives the first error.
    pub fn finish(self) -> Result<(), Error> {
        self.labels.finish(self.code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finished(write: impl FnOnce(&mut Assembler<'_>, Label)) -> (Result<Vec<u8>, Error>, Label) {
        let mut code = Vec::new();
        let mut asm = Assembler::new(&mut code);
        let label = asm.label();
        write(&mut asm, label);
        (asm.finish().map(|()| code), label)
    }

    #[test]
    fn a_label_is_bound_once_if_it_is_used() {
        assert_eq!(finished(|_, _| {}).0, Ok(vec![]));
        let (result, label) = finished(|asm, label| asm.emit_to(label, i8::to_le_bytes));
        assert_eq!(result, Err(Error::Unbound(label)));
        let (result, label) = finished(|asm, label| (0..2).for_each(|_| asm.bind(label)));
        assert_eq!(result, Err(Error::Rebound(label)));
    }

    #[test]
    fn the_label_of_another_assembler_is_refused() {
        let other = Labels::default().label();
        assert_eq!(finished(|asm, _| asm.bind(other)).0, Err(Error::Foreign(other)));
        let (result, _) = finished(|asm, own| {
            asm.bind(own);
            asm.emit_to(other, i8::to_le_bytes);
        });
        assert_eq!(result, Err(Error::Foreign(other)));
    }

    #[test]
    fn the_first_error_is_kept() {
        let (result, _) = finished(|asm, _| {
            [Some(0), Some(INVALID), None].into_iter().for_each(|word| asm.emit(word));
        });
        assert_eq!(result, Err(Error::Operand { offset: 4 }));
    }
}
