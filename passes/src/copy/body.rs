//! Puts a copy of a function's body in the place of one call.

use farrier_ir::{
    AccessKind, Attribute, Block, Cursor, Declarations, Effect, Entity, Function, InstBuilder,
    Opcode, Slot, SlotInfo, Table, Value, limits,
};

use super::inst::{InstCopy, append_jump};
use crate::analysis::Analyses;
use crate::scratch::Scratch;
use crate::walk::terminator;

/// A function to be copied.
#[derive(Clone, Copy)]
pub(crate) struct Callee<'a> {
    pub(crate) body: &'a Function,
    /// Its blocks, each after its dominators.
    pub(crate) order: &'a [Block],
    pub(crate) has_dynamic_stack: bool,
}

/// A call that has been made the last instruction of its block.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) call: Value,
    pub(crate) block: Block,
    /// What follows the call, with a parameter for each result. A tail call has nothing.
    pub(crate) rest: Option<Block>,
}

impl Site {
    /// Splits the call's block after it. This takes time by what follows, so split last first.
    pub(crate) fn split(function: &mut Function, block: Block, call: Value) -> Self {
        let rest = function.next_inst(call).map(|next| {
            let rest = function.add_block();
            function.set_cold(rest, function.is_cold(block));
            function.move_tail(next, rest);
            rest
        });
        Self { call, block, rest }
    }
}

/// Replaces calls by copies of their callees.
#[derive(Clone, Debug, Default)]
pub struct Inliner {
    /// What the callee's entities are in the caller.
    values: Table<Value, Value>,
    blocks: Table<Block, Block>,
    slots: Table<Slot, Slot>,
    /// The entries of `slots` that are filled.
    copied_slots: Vec<Slot>,
    inst: InstCopy,
    callee_analyses: Scratch<Analyses>,
    /// The rank for the next block.
    pub(crate) rank: u32,
}

impl Inliner {
    /// Puts `body` in the place of `call`, a direct call or tail call of that function, and says
    /// whether it could. It cannot with structs by value or variadic arguments, with a callee that
    /// has both a dynamic stack and tail calls, or past the limit on a frame.
    ///
    /// It takes time by what follows the call in its block, so go last to first. The control flow
    /// changes, and the call's results are [replaced](Function::replace).
    pub fn inline_call(
        &mut self,
        caller: &mut Function,
        declarations: &Declarations,
        call: Value,
        body: &Function,
    ) -> bool {
        let Some(block) = caller.block_of(call) else { return false };
        if !matches!(caller[call].op, Opcode::Call | Opcode::TailCall)
            || declarations.callee_signature(&caller[call]) != Some(body.signature())
            || !body.signature().is_plain()
            || slot_bytes(caller) + slot_bytes(body) > limits::MAX_FRAME_BYTES
        {
            return false;
        }
        let mut analyses = std::mem::take(&mut self.callee_analyses.0);
        analyses.invalidate();
        let order = analyses.loops(body).order();
        let has_dynamic_stack = has_op(body, order, |op| op == Opcode::StackAlloc);
        if has_dynamic_stack && has_tail_call(body, order) {
            return false;
        }
        let callee = Callee { body, order, has_dynamic_stack };
        let old_blocks = caller.block_count();
        let site = Site::split(caller, block, call);
        self.splice(caller, declarations, site, callee);
        for new in (old_blocks..caller.block_count()).map(Block::new) {
            caller.set_rank(new, caller.rank(block));
        }
        self.callee_analyses.0 = analyses;
        true
    }

    pub(crate) fn rank_next(&mut self, function: &mut Function, block: Block) {
        function.set_rank(block, self.rank);
        self.rank += 1;
    }

    /// The call's block must be the one that holds it now.
    pub(crate) fn splice(
        &mut self,
        caller: &mut Function,
        declarations: &Declarations,
        site: Site,
        callee: Callee<'_>,
    ) {
        let declared = declarations.declaration(caller[site.call].symbol());
        for protector in Attribute::PROTECTORS {
            if declared.has(protector) || callee.body.needs(protector) {
                caller.add_need(protector);
            }
        }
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
                        let copy = self.inst.write(caller, self.blocks[block]);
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
        // To clear the tables would take time by the callee's dead entries, which add no inline
        // cost.
        self.values.grow(body.value_count(), Value::NONE);
        self.blocks.grow(body.block_count(), Block::NONE);
        self.blocks[Function::ENTRY] = site.block;
        self.slots.grow(body.slots().len(), Slot::NONE);
        self.copied_slots.drain(..).for_each(|slot| self.slots[slot] = Slot::NONE);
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
        self.inst.read(body, value);
        let InstCopy { inst, values, edges, .. } = &mut self.inst;
        for value in values {
            *value = match body.as_constant(*value) {
                Some(bits) => caller.constant(body.ty(*value), bits),
                None => self.values[*value],
            };
        }
        edges.iter_mut().for_each(|(target, _)| *target = self.blocks[*target]);
        if inst.op == Opcode::SlotAddr {
            let (slot, info) = (&mut self.slots[inst.slot()], body.slots()[inst.slot()]);
            if *slot == Slot::NONE {
                *slot = caller.add_slot(info.bytes, info.align);
                self.copied_slots.push(inst.slot());
            }
            *inst = inst.with_slot(*slot);
        }
        // Memory that stays the same while the callee runs may still change in the caller.
        if inst.op.effect() == Effect::Read && inst.access().kind == AccessKind::ReadOnly {
            *inst = inst.with_access(inst.access().of_kind(AccessKind::Plain));
        }
    }

    /// Writes a terminator. One that leaves the callee goes on to `rest`.
    fn write_exit(&mut self, caller: &mut Function, block: Block, rest: Block) {
        let call = match self.inst.inst.op {
            Opcode::Return => return append_jump(caller, block, rest, &self.inst.values),
            Opcode::TailCall => Opcode::Call,
            Opcode::TailCallIndirect => Opcode::CallIndirect,
            _ => {
                self.inst.write(caller, block);
                return;
            }
        };
        self.inst.inst.op = call;
        self.inst.results.extend(caller.params(rest).iter().map(|&param| caller.ty(param)));
        let call = self.inst.write(caller, block);
        let results: Vec<Value> = caller.results(call).collect();
        append_jump(caller, block, rest, &results);
    }
}

pub(crate) fn has_tail_call(function: &Function, blocks: &[Block]) -> bool {
    has_op(function, blocks, |op| matches!(op, Opcode::TailCall | Opcode::TailCallIndirect))
}

pub(crate) fn has_op(
    function: &Function,
    blocks: &[Block],
    is_sought: impl Fn(Opcode) -> bool,
) -> bool {
    blocks.iter().flat_map(|&block| function.insts(block)).any(|inst| is_sought(function[inst].op))
}

/// The most that a function's slots take, with their padding.
pub(crate) fn slot_bytes(function: &Function) -> u64 {
    function.slots().entries().iter().map(padded_bytes).sum()
}

pub(crate) fn padded_bytes(slot: &SlotInfo) -> u64 {
    u64::from(slot.bytes) + u64::from(slot.align)
}
