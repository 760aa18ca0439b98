//! Puts a copy of a function's body in the place of one call.

use farrier_ir::{
    AccessKind, Anchor, Attribute, Block, Clause, Cursor, Declarations, Effect, Entity, Function,
    InstBuilder, Opcode, Slot, SlotInfo, Symbol, Table, Value, limits,
};
use rustc_hash::FxHashSet;

use super::debug::InlinedDebug;
use super::inst::{InstCopy, append_jump};
use crate::analysis::Analyses;
use crate::scratch::Scratch;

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
    handler: Option<Handler>,
}

/// Where the exceptions go that leave a call.
#[derive(Clone, Copy)]
struct Handler {
    /// The `check_unwind` that followed it, for its clauses.
    check: Value,
    /// A block with no parameters that leads to the landing pad.
    pad: Block,
}

impl Site {
    /// Splits the call's block after it. This takes time by what follows, so split last first.
    pub(crate) fn split(function: &mut Function, block: Block, call: Value) -> Self {
        let Some(next) = function.next_inst(call) else {
            return Self { call, block, rest: None, handler: None };
        };
        let rest = function.add_block();
        function.set_cold(rest, function.is_cold(block));
        let handler = function.unwind_check(call).map(|check| {
            let pad = function.add_block();
            function.set_cold(pad, true);
            function.move_bindings(Anchor::After(call), Anchor::Start(rest));
            for (block, edge) in [rest, pad].into_iter().zip(function.edges(check)) {
                function.move_bindings(Anchor::Edge(edge), Anchor::Start(block));
                let args = function.edge_args(edge).to_vec();
                append_jump(function, block, function.target(edge), &args);
            }
            function.remove(check);
            Handler { check, pad }
        });
        if handler.is_none() {
            function.move_tail(next, rest);
        }
        Self { call, block, rest: Some(rest), handler }
    }

    /// The same call, which now ends another block.
    pub(crate) fn moved_to(self, block: Block) -> Self {
        Self { block, ..self }
    }
}

/// Whether one function can hold both bodies: it has one personality at most.
pub(crate) fn agree_on_personality(caller: Option<Symbol>, callee: &Function) -> bool {
    caller.zip(callee.personality()).is_none_or(|(caller, callee)| caller == callee)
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
    debug: InlinedDebug,
    /// The clauses of the call that is being replaced.
    clauses: Vec<Clause>,
    /// A block to follow each call that gains a `check_unwind`, last first.
    continuations: Vec<Block>,
    callee_analyses: Scratch<Analyses>,
    /// The rank for the next block.
    pub(crate) rank: u32,
}

impl Inliner {
    /// Puts `body` in the place of `call`, a direct call or tail call of that function, and says
    /// whether it could. It cannot with structs by value or variadic arguments, with a callee that
    /// has both a dynamic stack and tail calls or another personality, or past the limit on a frame.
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
            || !agree_on_personality(caller.personality(), body)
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
        for attribute in Attribute::CONTAGIOUS {
            if declared.has(attribute) || callee.body.needs(attribute) {
                caller.add_need(attribute);
            }
        }
        if let Some(personality) = callee.body.personality() {
            caller.set_personality(personality);
        }
        self.debug.begin(caller, site.call, callee.body);
        if self.debug.has_frame() {
            // A binding may name a value that is not copied.
            self.values.clear();
        }
        self.add_entities(caller, declarations, site, callee);
        if callee.has_dynamic_stack && site.rest.is_some() {
            let mark = Cursor::before(site.call, caller, declarations).stack_save();
            for exit in site.rest.into_iter().chain(site.handler.map(|it| it.pad)) {
                let first = caller.first_inst(exit).expect("a block has a terminator");
                Cursor::before(first, caller, declarations).stack_restore(mark);
            }
        }
        caller.remove(site.call);
        if let Some(rest) = site.rest {
            for result in caller.results(site.call) {
                let param = caller.add_param(rest, caller.ty(result));
                caller.replace(result, param);
            }
            self.rank_next(caller, rest);
        }
        if let Some(Handler { check, pad }) = site.handler {
            self.rank_next(caller, pad);
            self.clauses.clear();
            self.clauses.extend_from_slice(caller.clauses(check));
        }
        callee.order.iter().for_each(|&it| self.copy(caller, declarations, site, callee.body, it));
        if self.debug.has_frame() {
            self.debug.copy_homes(caller, callee.body, |slot| self.slots[slot].some());
        }
    }

    fn copy_bindings(&mut self, caller: &mut Function, to: Anchor, body: &Function, from: Anchor) {
        self.debug.copy_bindings((caller, to), (body, from), |value| self.values[value].some());
    }

    /// Copies one of the callee's blocks.
    fn copy(
        &mut self,
        caller: &mut Function,
        declarations: &Declarations,
        site: Site,
        body: &Function,
        original: Block,
    ) {
        let mut block = self.blocks[original];
        for value in body.insts(original) {
            if self.debug.has_frame() {
                self.copy_bindings(
                    caller,
                    caller.anchor_at_end(block),
                    body,
                    body.anchor_before(value),
                );
            }
            if !body[value].op.has_list() && !body[value].op.is_terminator() {
                self.copy_whole(caller, block, body, value);
                continue;
            }
            self.read(caller, body, value);
            let onward = match (body[value].op, site.rest, site.handler) {
                (Opcode::Return, Some(rest), _) => {
                    return append_jump(caller, block, rest, &self.inst.values);
                }
                (Opcode::TailCall | Opcode::TailCallIndirect, Some(rest), _) => {
                    self.make_plain_call(caller, rest);
                    Some(rest)
                }
                (Opcode::Resume, _, Some(handler)) => {
                    self.inst.inst.op = Opcode::SetLanding;
                    Some(handler.pad)
                }
                (Opcode::CheckUnwind, _, Some(_)) => {
                    add_clauses(&mut self.inst.clauses, &self.clauses);
                    None
                }
                _ => None,
            };
            let copy = self.inst.write(caller, block);
            for (old, new) in body.results(value).zip(caller.results(copy)) {
                self.values[old] = new;
            }
            if self.debug.has_frame() {
                for (old, new) in body.edges(value).zip(caller.edges(copy)) {
                    self.copy_bindings(caller, Anchor::Edge(new), body, Anchor::Edge(old));
                }
            }
            if let Some(handler) = site.handler
                && unwinds_to_caller(body, declarations, value)
            {
                let next = self.continuations.pop().expect("one was added for each");
                self.inst.become_unwind_check([next, handler.pad], &self.clauses);
                self.inst.write(caller, std::mem::replace(&mut block, next));
            }
            if let Some(onward) = onward {
                append_jump(caller, block, onward, &Vec::from_iter(caller.results(copy)));
            }
        }
    }

    fn add_entities(
        &mut self,
        caller: &mut Function,
        declarations: &Declarations,
        site: Site,
        callee: Callee<'_>,
    ) {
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
        for &block in callee.order {
            let is_cold = body.is_cold(block) || caller.is_cold(site.block);
            if block != Function::ENTRY {
                let copy = self.add_block(caller, is_cold);
                self.blocks[block] = copy;
                for &param in body.params(block) {
                    self.values[param] = caller.add_param(copy, body.ty(param));
                }
            }
            if site.handler.is_some() {
                for _ in body.insts(block).filter(|&it| unwinds_to_caller(body, declarations, it)) {
                    let next = self.add_block(caller, is_cold);
                    self.continuations.push(next);
                }
            }
        }
        self.continuations.reverse();
    }

    fn add_block(&mut self, caller: &mut Function, is_cold: bool) -> Block {
        let block = caller.add_block();
        self.rank_next(caller, block);
        caller.set_cold(block, is_cold);
        block
    }

    /// Reads a call or a terminator of the callee's, in the caller's terms.
    fn read(&mut self, caller: &mut Function, body: &Function, value: Value) {
        self.inst.read(body, value);
        self.inst.location = self.debug.location(caller, body, self.inst.location);
        map_operands(&self.values, caller, body, &mut self.inst.values);
        self.inst.edges.iter_mut().for_each(|(target, _)| *target = self.blocks[*target]);
    }

    /// Copies any other instruction, which has nothing outside its entry in the table.
    #[inline]
    fn copy_whole(&mut self, caller: &mut Function, block: Block, body: &Function, value: Value) {
        let mut inst = body[value];
        let location = self.debug.location(caller, body, body.location(value));
        map_operands(&self.values, caller, body, inst.args_mut());
        if inst.op == Opcode::SlotAddr {
            let (slot, info) = (&mut self.slots[inst.slot()], body.slots()[inst.slot()]);
            if *slot == Slot::NONE {
                *slot = caller.add_slot(info.bytes, info.align);
                self.copied_slots.push(inst.slot());
            }
            inst = inst.with_slot(*slot);
        }
        // Memory that stays the same while the callee runs may still change in the caller.
        if inst.op.effect() == Effect::Read && inst.access().kind == AccessKind::ReadOnly {
            inst = inst.with_access(inst.access().of_kind(AccessKind::Plain));
        }
        let copy = caller.add(inst);
        caller.append(block, copy);
        if let Some(location) = location {
            caller.set_location(copy, location);
        }
        self.values[value] = copy;
    }

    /// Turns the tail call that has been read into one whose results go on to `rest`.
    fn make_plain_call(&mut self, caller: &Function, rest: Block) {
        let InstCopy { inst, results, .. } = &mut self.inst;
        inst.op = if inst.op == Opcode::TailCall { Opcode::Call } else { Opcode::CallIndirect };
        results.extend(caller.params(rest).iter().map(|&param| caller.ty(param)));
    }
}

/// Turns values of the callee into the caller's.
#[inline(always)]
fn map_operands(
    copies: &Table<Value, Value>,
    caller: &mut Function,
    body: &Function,
    operands: &mut [Value],
) {
    for operand in operands {
        *operand = match body.as_constant(*operand) {
            Some(bits) => caller.constant(body.ty(*operand), bits),
            None => copies[*operand],
        };
    }
}

/// Whether an instruction is a call whose exceptions all leave its function.
fn unwinds_to_caller(body: &Function, declarations: &Declarations, value: Value) -> bool {
    declarations.may_unwind(&body[value]) && body.unwind_check(value).is_none()
}

/// The unwinder sees one frame, so a callee's landing pad must be entered for its caller's too.
fn add_clauses(inner: &mut Vec<Clause>, outer: &[Clause]) {
    if !inner.iter().any(Clause::takes_all) {
        let own = FxHashSet::from_iter(inner.iter());
        let new = Vec::from_iter(outer.iter().filter(|clause| !own.contains(clause)).cloned());
        inner.extend(new);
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
