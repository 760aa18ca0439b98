//! Operations whose expansion is too long to repeat, and so becomes a function.

use farrier_ir::{Opcode, Type};

/// A `fast` function that does one unchecked operation. Its parameters are the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Helper {
    op: Opcode,
    operand: Type,
    result: Type,
}

impl Helper {
    /// Its symbol's name.
    pub fn name(self) -> String {
        format!("__farrier_{}_{}_{}", self.op, self.operand, self.result)
    }
}
