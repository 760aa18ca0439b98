//! Sets of operations, for a test that takes no branch.

use farrier_ir::Opcode;

pub(crate) struct OpcodeSet([bool; 256]);

impl OpcodeSet {
    pub(crate) const fn of(ops: &[Opcode]) -> Self {
        let (mut table, mut at) = ([false; 256], 0);
        while at < ops.len() {
            table[ops[at] as usize] = true;
            at += 1;
        }
        Self(table)
    }

    #[inline(always)]
    pub(crate) fn contains(&self, op: Opcode) -> bool {
        self.0[op as usize]
    }
}
