//! Pattern matching on the instruction that defines a value.
//!
//! A constant is looked for only on the right, where [`Simplify`](crate::function::Simplify) puts it.
//! An operand that has been [replaced](Function::replace) matches nothing until it is resolved.

use farrier_ir::{Function, Opcode, Value};

/// Takes `value` apart as `op x, constant`.
#[inline]
pub fn with_constant(function: &Function, value: Value, op: Opcode) -> Option<(Value, u128)> {
    let inst = &function[value];
    if inst.op != op {
        return None;
    }
    Some((inst.arg(0), function.as_constant(inst.arg(1))?))
}

/// Takes `value` apart as a shift or rotation by a constant, which is reduced to the width.
#[inline]
pub fn shifted(function: &Function, value: Value, op: Opcode) -> Option<(Value, u32)> {
    let (x, count) = with_constant(function, value, op)?;
    Some((x, count as u32 & (function.ty(value).bits() - 1)))
}

/// Takes `value` apart as `op x`.
#[inline]
pub fn operand_of(function: &Function, value: Value, op: Opcode) -> Option<Value> {
    let inst = &function[value];
    (inst.op == op).then(|| inst.arg(0))
}
