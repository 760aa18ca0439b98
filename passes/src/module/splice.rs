//! Puts a copy of a function's body in the place of one call.

use farrier_ir::{
    AccessKind, Block, Cursor, Declarations, Effect, Function, InstBuilder, Opcode, Slot, Table,
    Value,
};

use crate::copy::{Detached, append_jump};
use crate::walk::terminator;

/// A function to be copied.
#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub(super) body: &'a Function,
    /// Its blocks, each after its dominators.
    pub(super) order: &'a [Block],
    pub(super) has_dynamic_stack: bool,
}

/// A call that has been made the last instruction of its block.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) call: Value,
    pub(super) block: Block,
    /// What follows the call, with a parameter for each result. A tail call has nothing.
    pub(super) rest: Option<Block>,
}

impl Site {
    /// Splits the call's block after it. This takes time by what follows, so split last first.
    pub(super) fn split(function: &mut Function, block: Block, call: Value) -> Self {
        let rest = function.next_inst(call).map(|next| {
            let rest = function.add_block();
            function.set_cold(rest, function.is_cold(block));
            function.move_tail(next, rest);
            rest
        });
        Self { call, block, rest }
    }
}

/// What the callee's entities are in the caller.
#[derive(Default)]
pub(super) struct Splicer {
    values: Table<Value, Value>,
    blocks: Table<Block, Block>,
    slots: Table<Slot, Slot>,
    detached: Detached,
    /// The rank for the next block.
    pub(super) rank: u32,
}

impl Splicer {
    pub(super) fn rank_next(&mut self, function: &mut Function, block: Block) {
        function.set_rank(block, self.rank);
        self.rank += 1;
    }

    /// The call's block must be the one that holds it now.
    pub(super) fn splice(
        &mut self,
        caller: &mut Function,
        declarations: &Declarations,
        site: Site,
        callee: Callee<'_>,
    ) {
        self.add_entities(caller, site, callee);
        let restore = site.rest.filter(|_| callee.has_dynamic_stack).map(|rest| {
            (Cursor::before(site.call, caller, declarations).stack_save(), caller.first_inst(rest))
        });
        if let Some((mark, Some(next))) = restore {
            Cursor::before(next, caller, declarations).stack_restore(mark);
        }
        caller.remove(site.call);
        if let Some(rest) = site.rest {
            for result in caller.results(site.call) {
                let param = caller.add_param(rest, caller.ty(result));
                caller.replace(result, param);
            }
            self.rank_next(caller, rest);
        }
        for &block in callee.order {
            for value in callee.body.insts(block) {
                self.read(caller, callee.body, value);
                match site.rest.filter(|_| value == terminator(callee.body, block)) {
                    Some(rest) => self.write_exit(caller, self.blocks[block], rest),
                    None => {
                        let copy = self.detached.write(caller, self.blocks[block]);
                        for (old, new) in callee.body.results(value).zip(caller.results(copy)) {
                            self.values[old] = new;
                        }
                    }
                }
            }
        }
    }

    fn add_entities(&mut self, caller: &mut Function, site: Site, callee: Callee<'_>) {
        let body = callee.body;
        self.values.reset(body.value_count(), Value::NONE);
        self.blocks.reset(body.block_count(), site.block);
        self.slots.reset(body.slots().len(), Slot::NONE);
        for (&param, &arg) in body.params(Function::ENTRY).iter().zip(caller.args(site.call)) {
            self.values[param] = arg;
        }
        for &block in &callee.order[1..] {
            let copy = caller.add_block();
            self.blocks[block] = copy;
            self.rank_next(caller, copy);
            caller.set_cold(copy, body.is_cold(block) || caller.is_cold(site.block));
            for &param in body.params(block) {
                self.values[param] = caller.add_param(copy, body.ty(param));
            }
        }
    }

    /// Reads one of the callee's instructions, in the caller's terms.
    fn read(&mut self, caller: &mut Function, body: &Function, value: Value) {
        self.detached.read(body, value);
        let Detached { inst, values, edges, .. } = &mut self.detached;
        for value in values {
            *value = match body.as_constant(*value) {
                Some(bits) => caller.constant(body.ty(*value), bits),
                None => self.values[*value],
            };
        }
        edges.iter_mut().for_each(|(target, _)| *target = self.blocks[*target]);
        if inst.op == Opcode::SlotAddr {
            let (slot, info) = (&mut self.slots[inst.slot()], body.slots()[inst.slot()]);
            *slot = slot.some().unwrap_or_else(|| caller.add_slot(info.bytes, info.align));
            *inst = inst.with_slot(*slot);
        }
        // Memory that stays the same while the callee runs may still change in the caller.
        if inst.op.effect() == Effect::Read && inst.access().kind == AccessKind::ReadOnly {
            *inst = inst.with_access(inst.access().of_kind(AccessKind::Plain));
        }
    }

    /// Writes a terminator. One that leaves the callee goes on to `rest`.
    fn write_exit(&mut self, caller: &mut Function, block: Block, rest: Block) {
        let call = match self.detached.inst.op {
            Opcode::Return => return append_jump(caller, block, rest, &self.detached.values),
            Opcode::TailCall => Opcode::Call,
            Opcode::TailCallIndirect => Opcode::CallIndirect,
            _ => {
                self.detached.write(caller, block);
                return;
            }
        };
        self.detached.inst.op = call;
        self.detached.results.extend(caller.params(rest).iter().map(|&param| caller.ty(param)));
        let call = self.detached.write(caller, block);
        let results: Vec<Value> = caller.results(call).collect();
        append_jump(caller, block, rest, &results);
    }
}
