//! A `DIExpression`, as far as our steps can say the same.

use farrier_ir::{DebugOperator, DebugStep, Fragment};

use crate::model::metadata::Record;
use crate::model::node_kinds::kind;

const DEREF: u64 = 0x06;
const UNSIGNED: u64 = 0x10;
const SIGNED: u64 = 0x11;
const NOT: u64 = 0x20;
const PLUS_UNSIGNED: u64 = 0x23;
const STACK_VALUE: u64 = 0x9f;
const FRAGMENT: u64 = 0x1000;
const CONVERT: u64 = 0x1001;

/// The encoding of a conversion that has a sign.
const HAS_SIGN: u64 = 5;

/// A longer expression is not worth a debugger's time, and any number of records may share one.
const MAX_OPERATIONS: usize = 48;

/// What is no expression has an operation that none has.
pub(crate) fn operations(record: Record<'_>) -> &[u64] {
    let is_expression = record.kind == kind::EXPRESSION;
    record.fields.get(1..).filter(|it| is_expression && it.len() <= MAX_OPERATIONS).unwrap_or(&[0])
}

pub(super) fn constant(operations: &[u64]) -> Option<u64> {
    if let &[UNSIGNED | SIGNED, bits, STACK_VALUE] = operations { Some(bits) } else { None }
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub(crate) fragment: Fragment,
    pub(crate) steps: Vec<DebugStep>,
    /// It ends with `DW_OP_stack_value`.
    pub(crate) is_computed: bool,
}

impl Expression {
    /// For an operand of so many bits. If it cannot be said, the error has the bytes that it may be about.
    pub(crate) fn of(operations: &[u64], bits: u32, pointer_bits: u32) -> Result<Self, Fragment> {
        let (operations, fragment) = match *operations {
            [ref before @ .., FRAGMENT, offset, size] => (before, fragment(offset, size)?),
            _ => (operations, Fragment::WHOLE),
        };
        let (mut rest, mut steps, mut is_computed) = (operations, Vec::new(), false);
        while !rest.is_empty() {
            let mut apply =
                |operator, operand: u64| steps.push(DebugStep::Apply(operator, operand as i64));
            let length = match *rest {
                [STACK_VALUE] => {
                    is_computed = true;
                    1
                }
                [DEREF, ..] if bits == pointer_bits => {
                    steps.push(DebugStep::Deref);
                    1
                }
                [NOT, ..] => {
                    apply(DebugOperator::Xor, u64::MAX);
                    1
                }
                [PLUS_UNSIGNED, addend, ..] => {
                    apply(DebugOperator::Plus, addend);
                    2
                }
                [UNSIGNED | SIGNED, operand, code, ..] => {
                    let operator =
                        code.try_into().ok().and_then(DebugOperator::from_code).ok_or(fragment)?;
                    // A shift to the right would bring down what lies above a narrow operand.
                    if matches!(operator, DebugOperator::Shr | DebugOperator::Shra)
                        && bits != pointer_bits
                    {
                        return Err(fragment);
                    }
                    apply(operator, operand);
                    3
                }
                [CONVERT, from @ 1..=64, _, CONVERT, to @ 1..=64, encoding, ..]
                    if from.max(to) <= pointer_bits.into() =>
                {
                    let above = u64::from(pointer_bits) - from.min(to);
                    apply(DebugOperator::Shl, above);
                    apply(
                        if encoding == HAS_SIGN { DebugOperator::Shra } else { DebugOperator::Shr },
                        above,
                    );
                    6
                }
                _ => return Err(fragment),
            };
            rest = &rest[length..];
        }
        Ok(Self { fragment, steps, is_computed })
    }
}

/// We have fragments of whole bytes only.
fn fragment(offset: u64, size: u64) -> Result<Fragment, Fragment> {
    let bytes = || {
        let (start, end) =
            ((offset / 8).try_into().ok()?, offset.checked_add(size)?.div_ceil(8).try_into().ok()?);
        (start < end).then_some(Fragment { start, end })
    };
    let bytes = bytes().ok_or(Fragment::WHOLE)?;
    if (offset | size).is_multiple_of(8) { Ok(bytes) } else { Err(bytes) }
}
