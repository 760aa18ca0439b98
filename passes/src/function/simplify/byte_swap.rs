//! Recognises a reversal of bytes that is written with shifts, masks and ors.

use farrier_ir::Opcode::{And, Bswap, Or, Rotl, Rotr, Shl, Ushr};
use farrier_ir::{Function, Type, Value};

use super::{Rewrite, Rules};

/// How many operations one search may look at.
const MAX_OPERATIONS: u32 = 32;

/// A value made of the bytes of one source.
#[derive(Clone, Copy, PartialEq)]
struct Bytes {
    source: Value,
    /// Each byte has bit `n` if byte `n` of the source is ored into it.
    picks: u64,
}

const IN_ORDER: u64 = 0x8040_2010_0804_0201;

impl Rules<'_> {
    pub(super) fn byte_swap(&mut self) -> Option<Rewrite> {
        let (inst, ty) = (self.function[self.value], self.ty());
        let is_tree = inst.args().iter().any(|&arg| self.function[arg].op == Or);
        if !is_tree || !matches!(ty, Type::I32 | Type::I64) {
            return None;
        }
        let Bytes { source, picks } = trace(self.function, self.value, &mut { MAX_OPERATIONS })?;
        let reversed = IN_ORDER.swap_bytes() >> (64 - ty.bits());
        if picks == reversed { self.becomes(Bswap, &[source]) } else { None }
    }
}

fn trace(function: &Function, value: Value, budget: &mut u32) -> Option<Bytes> {
    let inst = &function[value];
    let (all, width) = (inst.ty.mask() as u64, inst.ty.bits());
    *budget = budget.checked_sub(1)?;
    if inst.op == Or {
        let (x, y) = (trace(function, inst.arg(0), budget)?, trace(function, inst.arg(1), budget)?);
        return (x.source == y.source).then_some(Bytes { picks: x.picks | y.picks, ..x });
    }
    let constant = match inst.op {
        And | Shl | Ushr | Rotl | Rotr => function.as_constant(inst.arg(1)),
        _ => None,
    };
    let is_whole_bytes = |&bits: &u64| match inst.op {
        And => bits.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)),
        _ => bits.is_multiple_of(8) && (1..width.into()).contains(&bits),
    };
    let Some(constant) = constant.map(|bits| bits as u64).filter(is_whole_bytes) else {
        return Some(Bytes { source: value, picks: IN_ORDER & all });
    };
    let Bytes { source, picks } = trace(function, inst.arg(0), budget)?;
    let picks = match inst.op {
        And => picks & constant,
        Shl => picks << constant,
        Ushr => picks >> constant,
        Rotl => picks << constant | picks >> (u64::from(width) - constant),
        _ => picks >> constant | picks << (u64::from(width) - constant),
    };
    Some(Bytes { source, picks: picks & all })
}
