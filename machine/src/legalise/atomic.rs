//! Atomic operations that the target lacks, from those that it has. The last resort is a loop
//! around `atomic_cas`.

use farrier_ir::{AccessKind, Inst, InstBuilder, IntCond, Opcode, Operations, Value};

use super::expander::{Expander, Position};
use super::shorthand::Shorthand;

impl Expander<'_> {
    pub(super) fn by_other_atomics(&mut self, inst: Inst) -> Option<Value> {
        let (address, access) = (inst.arg(0), inst.access());
        let mut addition = inst;
        addition.op = Opcode::AtomicAdd;
        Some(match inst.op {
            Opcode::AtomicCas => return None,
            Opcode::Load => {
                let zero = self.constant(inst.ty, 0);
                self.atomic_cas(address, zero, zero, access)
            }
            Opcode::Store => self.atomic_update(Opcode::AtomicSwap, address, inst.arg(1), access),
            Opcode::AtomicSub if self.is_native(&addition) => {
                let negated = self.subtract_from(0, inst.arg(1));
                self.atomic_update(Opcode::AtomicAdd, address, negated, access)
            }
            _ => {
                let update = self.insert_unchanged(inst);
                self.buffers.loops.push(update);
                self.last = Value::NONE;
                update
            }
        })
    }

    /// Splits blocks from their ends, so that no instruction is moved twice.
    #[inline]
    pub(super) fn build_atomic_loops(&mut self) {
        while let Some(update) = self.buffers.loops.pop() {
            self.build_atomic_loop(update);
        }
    }

    fn build_atomic_loop(&mut self, update: Value) {
        let Some(block) = self.function.block_of(update) else { return };
        let inst = self.function[update];
        let (address, operand, access) = (inst.arg(0), inst.arg(1), inst.access());
        let (retry, done) = (self.add_block_after(block), self.add_block_after(block));
        self.move_before(update);
        self.function
            .move_tail(self.function.next_inst(update).expect("it is no terminator"), done);

        // A torn or stale first guess only costs another iteration.
        self.position = Position::End(block);
        let guess = self.load(inst.ty, address, access.of_kind(AccessKind::Volatile));
        self.jump(retry, &[guess]);

        self.position = Position::End(retry);
        let expected = self.function.add_param(retry, inst.ty);
        let new = match inst.op {
            Opcode::AtomicAdd => self.iadd(expected, operand),
            Opcode::AtomicSub => self.isub(expected, operand),
            Opcode::AtomicAnd => self.and(expected, operand),
            Opcode::AtomicOr => self.or(expected, operand),
            Opcode::AtomicXor => self.xor(expected, operand),
            _ => operand,
        };
        // The exchange keeps the update's number, by which its users know it.
        self.function.remove(update);
        self.function[update] =
            Inst::new(Opcode::AtomicCas, inst.ty, &[address, expected, new]).with_access(access);
        self.place(update);
        let has_failed = self.icmp(IntCond::Ne, update, expected);
        self.branch(has_failed, (retry, &[update]), (done, &[]));
    }
}
