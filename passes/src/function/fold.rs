//! Constant folding: what an instruction gives, or where it goes, once its operands are known.

use farrier_ir::{Edge, Effect, Function, Inst, Opcode, Value, evaluate};

/// The result of an operation for whose operands `bits_of` has the bits. None if it touches memory
/// or would trap.
#[inline]
pub(super) fn fold(
    function: &Function,
    inst: &Inst,
    bits_of: impl Fn(Value) -> Option<u128>,
) -> Option<u128> {
    if !matches!(inst.op.effect(), Effect::Pure | Effect::MayTrap) {
        return None;
    }
    let mut operands = [0; 3];
    for (bits, &arg) in operands.iter_mut().zip(inst.args()) {
        *bits = bits_of(arg)?;
    }
    evaluate(inst, function.ty(*inst.args().first()?), &operands).ok()
}

/// The edge that a branch or switch takes when its operand is `bits`.
pub(crate) fn edge_taken(function: &Function, last: Value, bits: u128) -> Edge {
    if function[last].op == Opcode::Branch {
        return function.edge(last, usize::from(bits == 0));
    }
    let cases = function.cases(last);
    let found = cases.binary_search_by_key(&(bits as u64), |case| case.value);
    function.edge(last, found.map_or(0, |at| cases[at].edge as usize))
}
