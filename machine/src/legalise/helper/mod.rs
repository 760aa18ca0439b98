//! Operations whose expansion is too long to repeat, and so becomes a function.
//!
//! Each body is written once, over halves of its integer type. It is legalised as any other
//! function, and so may need the helpers of that half in turn.

mod bulk;
mod convert;
mod divide;

use farrier_ir::{
    Builder, BuilderBuffers, Convention, Declarations, Function, Inst, InstBuilder, Opcode,
    Operations, Signature, Type, TypeConstraint, Value,
};

use super::shorthand::Shorthand;

/// A `fast` function that does one unchecked operation. Its parameters are the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Helper {
    op: Opcode,
    operand: Type,
    result: Type,
}

impl Helper {
    /// The helper for a division, remainder or conversion that legalising left though it is not
    /// native, or for a copy or fill that cannot go to the C library.
    pub fn of(function: &Function, inst: &Inst) -> Self {
        Self { op: inst.op, operand: function.ty(inst.arg(0)), result: inst.ty }
    }

    /// The helper that copies memory.
    pub(crate) fn copy(pointer: Type) -> Self {
        Self { op: Opcode::MemCopy, operand: pointer, result: Type::Void }
    }

    /// Its symbol's name.
    pub fn name(self) -> String {
        format!("__farrier_{}_{}_{}", self.op, self.operand, self.result)
    }

    /// How it is called.
    pub fn signature(self) -> Signature {
        let operand = |kind: &TypeConstraint| {
            if *kind == TypeConstraint::I32 { Type::I32 } else { self.operand }
        };
        let params = self.op.info().operands.iter().map(operand);
        Signature::new(Convention::Fast, params, Some(self.result).filter(|&ty| ty != Type::Void))
    }
}

/// Overwrites `function` with the body of `helper`, which is not legal yet.
pub fn build_helper(helper: Helper, function: &mut Function, declarations: &Declarations) {
    use Opcode::*;
    function.reset(&helper.signature());
    let mut buffers = BuilderBuffers::default();
    let mut builder = Builder::new(function, declarations, &mut buffers);
    match helper.op {
        Sitof | Uitof => convert::integer_to_float(&mut builder, helper),
        Ftosi | Ftoui => convert::float_to_integer(&mut builder, helper),
        MemCopy => bulk::copy(&mut builder),
        MemFill => bulk::fill(&mut builder),
        Udiv | Urem | Sdiv | Srem => divide::division(&mut builder, helper),
        op => unreachable!("{op} has no helper"),
    }
    builder.finish();
}

/// Writes `leave`, which ends its block, for when `condition` holds, and goes on for when not.
fn leave_if(builder: &mut Builder, condition: Value, leave: impl FnOnce(&mut Builder)) {
    let (yes, no) = (builder.add_block(), builder.add_block());
    builder.branch(condition, (yes, &[]), (no, &[]));
    builder.switch_to(yes);
    leave(builder);
    builder.switch_to(no);
}

/// The absolute value of `x`, and its sign in every bit.
fn magnitude(builder: &mut Builder, x: Value, is_signed: bool) -> (Value, Value) {
    let sign = if is_signed { builder.sign(x) } else { builder.like(x, 0) };
    (if is_signed { builder.negate_by(x, sign) } else { x }, sign)
}

fn leading_zeros(builder: &mut Builder, x: Value) -> Value {
    let count = builder.clz(x);
    builder.resize(Opcode::Uext, Type::I32, count)
}
