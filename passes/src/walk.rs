//! Ways to go over instructions and to take them apart, shared by the passes.

use farrier_ir::{Block, Entity, Function, Inst, Opcode, Value};

/// A place in a block that borrows nothing. The instruction just given may be changed, moved or
/// removed, and others may be put before it.
pub(crate) struct Walk(Option<Value>);

impl Walk {
    #[inline]
    pub(crate) fn from_start(function: &Function, block: Block) -> Self {
        Self(function.first_inst(block))
    }

    #[inline]
    pub(crate) fn next(&mut self, function: &Function) -> Option<Value> {
        let value = self.0?;
        self.0 = function.next_inst(value);
        Some(value)
    }
}

/// Goes through all values by number, which is the quickest way to find an opcode. Some of them
/// stand in no block, or in one that cannot be reached.
#[derive(Default)]
pub(crate) struct Scan(usize);

impl Scan {
    #[inline]
    pub(crate) fn next(
        &mut self,
        function: &Function,
        accept: impl Fn(&Inst) -> bool,
    ) -> Option<Value> {
        self.0 += function.table()[self.0..].iter().position(accept)? + 1;
        Some(Value::new(self.0 - 1))
    }
}

/// Takes `value` apart as `op x, constant`.
#[inline]
pub(crate) fn with_constant(
    function: &Function,
    value: Value,
    op: Opcode,
) -> Option<(Value, u128)> {
    let inst = &function[value];
    if inst.op != op {
        return None;
    }
    Some((inst.arg(0), function.as_constant(inst.arg(1))?))
}

/// Takes `value` apart as a shift or rotation by a constant, which is reduced to the width.
#[inline]
pub(crate) fn shifted(function: &Function, value: Value, op: Opcode) -> Option<(Value, u32)> {
    let (x, count) = with_constant(function, value, op)?;
    Some((x, count as u32 & (function.ty(value).bits() - 1)))
}

/// Takes `value` apart as `op x`.
#[inline]
pub(crate) fn operand_of(function: &Function, value: Value, op: Opcode) -> Option<Value> {
    let inst = &function[value];
    (inst.op == op).then(|| inst.arg(0))
}

/// The terminator of a reachable block.
#[inline]
pub(crate) fn terminator(function: &Function, block: Block) -> Value {
    function.last_inst(block).expect("a reachable block ends in a terminator")
}

/// Whether an operation becomes a call, which spoils most registers.
#[inline]
pub(crate) fn is_call(op: Opcode) -> bool {
    matches!(op, Opcode::Call | Opcode::CallIndirect | Opcode::MemCopy | Opcode::MemFill)
}

/// The operands, edge arguments and cases of an instruction, all of which a copy repeats.
pub(crate) fn bulk(function: &Function, value: Value) -> usize {
    let cases = if function[value].op == Opcode::Switch { function.cases(value).len() } else { 0 };
    let passed: usize = function.edges(value).map(|edge| function.edge_args(edge).len()).sum();
    function.args(value).len() + passed + cases
}
