//! Operations whose expansion is too long to repeat, and so becomes a function.

use farrier_ir::{Convention, Function, Inst, Opcode, Signature, Type};

/// A `fast` function that does one unchecked operation. Its parameters are the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Helper {
    op: Opcode,
    operand: Type,
    result: Type,
}

impl Helper {
    pub(crate) fn of(function: &Function, inst: &Inst) -> Self {
        Self { op: inst.op, operand: function.ty(inst.arg(0)), result: inst.ty }
    }

    pub(crate) fn signature(self) -> Signature {
        let params = self.op.info().operands.iter().map(|_| self.operand);
        Signature::new(Convention::Fast, params, [self.result])
    }

    /// Its symbol's name.
    pub fn name(self) -> String {
        format!("__farrier_{}_{}_{}", self.op, self.operand, self.result)
    }
}
