//! Which bits of an integer can be set, from the operation that gives it.

use farrier_ir::{Function, Opcode, Value};

/// How many operations [`possible_bits`] looks through.
const MAX_DEPTH: u32 = 3;

/// The nonzero bits: those that may be set in `value`. As a number, this is also a bound on it.
pub fn possible_bits(function: &Function, value: Value) -> u128 {
    search(function, value, MAX_DEPTH)
}

fn search(function: &Function, value: Value, depth: u32) -> u128 {
    result_bits(function, value, |operand| match function.as_constant(operand) {
        Some(bits) => bits,
        None if depth == 0 => function.ty(operand).mask(),
        None => search(function, operand, depth - 1),
    })
}

/// The bits that may be set in `value`, given a way to find those of its operands.
#[inline]
pub(crate) fn result_bits(function: &Function, value: Value, of: impl Fn(Value) -> u128) -> u128 {
    use Opcode::*;
    let inst = &function[value];
    let all = inst.ty.mask();
    let arg = |position| of(inst.arg(position));
    let count = || function.as_constant(inst.arg(1)).map(|bits| bits as u32 % inst.ty.bits());
    all & match inst.op {
        Const => inst.bits(),
        And => arg(0) & arg(1),
        Or | Xor => arg(0) | arg(1),
        Iadd => match arg(0) {
            x if x == all => all,
            x => sum_bits(x, arg(1)),
        },
        Imul => arg(0).checked_mul(arg(1)).map_or(all, up_to),
        Shl => count().map_or(all, |count| arg(0) << count),
        Ushr => count().map_or_else(|| up_to(arg(0)), |count| arg(0) >> count),
        Sshr => count().map_or(all, |count| (inst.ty.signed(arg(0)) >> count) as u128),
        Udiv => up_to(arg(0)),
        Urem => up_to(arg(1).saturating_sub(1)),
        Clz | Ctz | Popcnt => up_to(inst.ty.bits().into()),
        Select => arg(1) | arg(2),
        Uext | Trunc => arg(0),
        Sext => function.ty(inst.arg(0)).signed(arg(0)) as u128,
        Load => low_bits(8 * u32::from(inst.access().bytes)),
        Extract => inst.shape.lane().mask(),
        Bitmask => low_bits(inst.shape.lanes()),
        op if is_boolean(op) => 1,
        _ => all,
    }
}

fn sum_bits(x: u128, y: u128) -> u128 {
    let aligned = u128::MAX.unbounded_shl((x | y).trailing_zeros());
    if x & y == 0 { x | y } else { up_to(x.saturating_add(y)) & aligned }
}

/// Whether an operation gives only 0 or 1.
#[inline]
pub(crate) fn is_boolean(op: Opcode) -> bool {
    use Opcode::*;
    matches!(
        op,
        Icmp | Fcmp
            | UaddOverflows
            | SaddOverflows
            | SsubOverflows
            | UmulOverflows
            | SmulOverflows
            | AnyTrue
            | AllTrue
    )
}

/// The bits that numbers up to `bound` use.
#[inline]
pub(crate) fn up_to(bound: u128) -> u128 {
    u128::MAX.unbounded_shr(bound.leading_zeros())
}

/// The lowest `count` bits.
#[inline]
pub(crate) fn low_bits(count: u32) -> u128 {
    !u128::MAX.unbounded_shl(count)
}
