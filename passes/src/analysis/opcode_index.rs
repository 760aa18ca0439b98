//! The values of each opcode, so that passes which look for a few opcodes share one scan.

use farrier_ir::{Entity, Function, Opcode, Value};

/// A list of values for each opcode, by rising number. Some of them stand in no block, or in one
/// that cannot be reached.
#[derive(Clone, Debug)]
pub struct OpcodeIndex {
    first: [Value; 1 << u8::BITS],
    /// By value, the next of the same opcode. Any further entries are left over from an earlier
    /// function.
    next: Vec<Value>,
}

const _: () = assert!(size_of::<Opcode>() == 1);

impl Default for OpcodeIndex {
    fn default() -> Self {
        Self { first: [Value::NONE; _], next: Vec::new() }
    }
}

impl OpcodeIndex {
    pub(super) fn compute(&mut self, function: &Function) {
        self.first.fill(Value::NONE);
        self.next.resize(self.next.len().max(function.value_count()), Value::NONE);
        for (index, (inst, next)) in function.table().iter().zip(&mut self.next).enumerate().rev() {
            *next = std::mem::replace(&mut self.first[inst.op as usize], Value::new(index));
        }
    }

    /// The values of these opcodes, one opcode after the other.
    #[inline]
    pub fn values<const N: usize>(&self, ops: [Opcode; N]) -> impl Iterator<Item = Value> {
        let (mut ops, mut next) = (ops.into_iter(), Value::NONE);
        std::iter::from_fn(move || {
            loop {
                match self.next.get(next.index()) {
                    Some(&after) => return Some(std::mem::replace(&mut next, after)),
                    None => next = self.first[ops.next()? as usize],
                }
            }
        })
    }
}
