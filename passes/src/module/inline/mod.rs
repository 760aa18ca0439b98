//! Inlining, bottom-up over the call graph.
//!
//! A function's level is one more than that of any function that it calls. It inlines only those of
//! lower levels, and waits until they are finished. So functions are done in parallel, and the result
//! depends on neither their order nor the threads. A call that closes a recursion stays.
//!
//! The inner passes run on a callee once its own calls are inlined, and so before its inline cost is
//! computed.

mod call_graph;
mod callee;
mod cost;
mod rounds;

use std::cmp::Reverse;
use std::sync::{Mutex, OnceLock};

use farrier_ir::{
    Attribute, Block, Declarations, Function, Inst, Linkage, Module, Opcode, Symbol, Table, limits,
};
use rustc_hash::FxHashMap;

use self::call_graph::call_graph;
use self::callee::{Finished, SMALL_STRUCT_BYTES};
use self::cost::{Estimator, is_rare};
use self::rounds::Rounds;
use super::batches::for_each_in_batches;
use crate::analysis::Analyses;
use crate::copy::{Callee, Inliner, Site, agree_on_personality, has_op, slot_bytes};
use crate::define_pass;
use crate::pass::{InnerPasses, ModuleContext, ModulePass, Stopped};

/// The stack slots that one function may gain, since a recursion pays for them at every depth.
const MAX_NEW_SLOT_BYTES: u64 = 1024;

/// Inlining into a function takes about as long as this many scans of it.
const WORK_PER_VALUE: usize = 10;

/// A callee may be so many times as large as its limit, if the arguments or its free instructions
/// bring its cost down.
const MAX_SIZE_PER_COST: u32 = 6;

define_pass! {
    /// Replaces calls of small functions by their bodies, callees first.
    Inline {
        /// The greatest inline cost of a callee, in instructions.
        max_size: u32 = 20,
        /// The same, for a call in a loop.
        max_size_in_loop: u32 = 80,
        /// The same, for the only use of a local function.
        max_size_once: u32 = 200,
        /// The most instructions that one caller gains.
        max_growth: u32 = 2000,
    }
}

/// What is known of each symbol.
struct Node<'a> {
    place: call_graph::Node,
    body: Body<'a>,
}

/// A function as its callers find it.
enum Body<'a> {
    NotInlinable,
    Awaited,
    /// It no longer changes. The first caller that asks describes it.
    Final(&'a Function, OnceLock<Option<Box<Finished<'a>>>>),
}

/// A function that is not finished.
struct Caller<'a> {
    symbol: Symbol,
    body: &'a mut Function,
    /// None until its own calls have been chosen from.
    budget: Option<Budget>,
    /// Callees that the call graph did not show, as those of a body that has been inlined.
    awaited: Vec<Symbol>,
}

impl ModulePass for Inline {
    fn run(&self, module: &mut Module, context: &ModuleContext<'_>) -> bool {
        self.run_with(module, context, &mut ()) == Ok(true)
    }

    fn run_with(
        &self,
        module: &mut Module,
        context: &ModuleContext<'_>,
        inner: &mut dyn InnerPasses,
    ) -> Result<bool, Stopped> {
        let mut places = call_graph(module, context);
        let (declarations, functions) = module.functions_mut();
        let (tied, mut nodes) = (declarations.tied_to_their_groups(), Table::default());
        for (symbol, place) in places.keys().zip(places.entries_mut()) {
            let is_inlinable = place.is_called
                && declarations.declaration(symbol).is_inlinable()
                && !tied.contains(&symbol);
            let body = if is_inlinable { Body::Awaited } else { Body::NotInlinable };
            nodes.push(Node { place: std::mem::take(place), body });
        }
        let mut functions = Vec::from_iter(functions);
        functions.sort_by_key(|&(symbol, _)| Reverse(nodes[symbol].place.level));
        let (mut rounds, mut unfinished) = (Rounds::new(nodes.len()), FxHashMap::default());
        for (symbol, body) in functions {
            let call_graph::Node { level, callees, .. } = &nodes[symbol].place;
            let awaited = callees.iter().copied().filter(|&it| nodes[it].is_awaited_at(*level));
            rounds.add(symbol, body.value_count(), awaited);
            unfinished.insert(symbol, Caller { symbol, body, budget: None, awaited: Vec::new() });
        }
        let (spare, mut has_changed) = (Mutex::default(), false);
        while let Some(round) = rounds.take() {
            let mut callers = Vec::from_iter(round.iter().filter_map(|it| unfinished.remove(it)));
            let work = |caller: &Caller<'_>| WORK_PER_VALUE * caller.body.value_count();
            for_each_in_batches(context, &mut callers, work, &spare, |buffers, caller| {
                Job::new(self, declarations, &nodes, caller).run(caller, buffers);
            });
            let mut callees = Vec::new();
            for mut caller in callers {
                has_changed |= caller.budget.is_some_and(|left| left.size < self.max_growth);
                if !caller.awaited.is_empty() {
                    rounds.add(caller.symbol, caller.body.value_count(), caller.awaited.drain(..));
                    unfinished.insert(caller.symbol, caller);
                } else if let Body::Awaited = nodes[caller.symbol].body {
                    callees.push((caller.symbol, caller.body));
                }
            }
            has_changed |= inner.run(declarations, &mut callees)?;
            for (symbol, body) in callees {
                nodes[symbol].body = Body::Final(body, OnceLock::new());
                rounds.finish(symbol);
            }
        }
        Ok(has_changed)
    }
}

impl Node<'_> {
    /// Whether a caller of this level must wait for it.
    fn is_awaited_at(&self, level: u32) -> bool {
        matches!(self.body, Body::Awaited) && self.place.level < level
    }
}

fn is_call(inst: &Inst) -> bool {
    matches!(inst.op, Opcode::Call | Opcode::TailCall)
}

/// The direct calls that stand in a block.
fn calls(function: &Function) -> impl Iterator<Item = &Inst> {
    let entries = function.entries();
    entries.filter_map(|(_, inst, block)| (is_call(inst) && block != Block::NONE).then_some(inst))
}

fn is_protected(declarations: &Declarations, symbol: Symbol, body: &Function) -> bool {
    Attribute::PROTECTORS
        .into_iter()
        .any(|it| declarations.declaration(symbol).has(it) || body.needs(it))
}

/// The inlining into one caller.
struct Job<'a, 'm> {
    options: &'a Inline,
    declarations: &'a Declarations,
    nodes: &'a Table<Symbol, Node<'m>>,
    level: u32,
    /// Whether the caller may have a canary.
    is_protected: bool,
}

#[derive(Default)]
struct Buffers {
    analyses: Analyses,
    callee_analyses: Analyses,
    estimator: Estimator,
    inliner: Inliner,
}

/// What a caller may still gain.
#[derive(Clone, Copy)]
struct Budget {
    size: u32,
    slot_bytes: u64,
}

impl Budget {
    fn admit<'a>(&mut self, callee: &'a Finished<'_>) -> Option<Callee<'a>> {
        *self = Self {
            size: self.size.checked_sub(callee.size)?,
            slot_bytes: self.slot_bytes.checked_sub(callee.slot_bytes)?,
        };
        let Finished { body, with_copies, order, has_dynamic_stack, .. } = callee;
        let body = with_copies.as_ref().unwrap_or(body);
        Some(Callee { body, order, has_dynamic_stack: *has_dynamic_stack })
    }
}

impl<'a, 'm> Job<'a, 'm> {
    fn new(
        options: &'a Inline,
        declarations: &'a Declarations,
        nodes: &'a Table<Symbol, Node<'m>>,
        &Caller { symbol, ref body, .. }: &Caller<'_>,
    ) -> Self {
        let is_protected = is_protected(declarations, symbol, body);
        Self { options, declarations, nodes, level: nodes[symbol].place.level, is_protected }
    }

    /// Finishes the caller, or goes on until it must wait.
    fn run(&self, caller: &mut Caller<'_>, buffers: &mut Buffers) {
        if caller.budget.is_none()
            && !(self.can_go_on(caller) && self.inline_own_calls(caller, buffers))
        {
            return;
        }
        // A call that a callee kept may be worth more in the loop where it now stands.
        if self.can_go_on(caller)
            && let Some(budget) = &mut caller.budget
        {
            self.inline_calls(caller.body, budget, 1, buffers);
        }
    }

    /// Notes the callees that the caller must wait for, and says whether there are none.
    fn can_go_on(&self, caller: &mut Caller<'_>) -> bool {
        let callees = calls(caller.body).filter_map(|call| self.callee(call));
        let awaited = callees.filter(|(_, node)| node.is_awaited_at(self.level));
        caller.awaited.extend(awaited.map(|(symbol, _)| symbol));
        caller.awaited.is_empty()
    }

    /// Says whether that brought a call into a loop.
    fn inline_own_calls(&self, caller: &mut Caller<'_>, buffers: &mut Buffers) -> bool {
        // This is much quicker than to find the loops.
        let analyses = &mut buffers.callee_analyses;
        if calls(caller.body).all(|call| self.finished_callee(call, analyses).is_none()) {
            return false;
        }
        let room =
            limits::MAX_FRAME_BYTES.saturating_sub(slot_bytes(caller.body)) / SMALL_STRUCT_BYTES;
        let budget =
            Budget { size: self.options.max_growth, slot_bytes: room.min(MAX_NEW_SLOT_BYTES) };
        self.inline_calls(caller.body, caller.budget.insert(budget), 0, buffers)
    }

    #[inline]
    fn callee(&self, inst: &Inst) -> Option<(Symbol, &'a Node<'m>)> {
        is_call(inst).then(|| Some((inst.symbol(), self.nodes.get(inst.symbol())?)))?
    }

    #[inline]
    fn finished_callee(&self, inst: &Inst, analyses: &mut Analyses) -> Option<&'a Finished<'m>> {
        let (symbol, node) = self.callee(inst).filter(|(_, it)| it.place.level < self.level)?;
        let Body::Final(body, finished) = &node.body else { return None };
        // A function without one may be about to change the guard.
        if !self.is_protected && is_protected(self.declarations, symbol, body) {
            return None;
        }
        let describe = || {
            let limit =
                self.limit(symbol, false, u32::MAX).max(1).saturating_mul(MAX_SIZE_PER_COST);
            Finished::new(body, limit as usize, self.declarations, analyses).map(Box::new)
        };
        finished.get_or_init(describe).as_deref()
    }

    /// Inlines the calls within at least so many loops, and says whether that brought a call into one.
    fn inline_calls(
        &self,
        function: &mut Function,
        budget: &mut Budget,
        depth: u32,
        Buffers { analyses, callee_analyses, estimator, inliner }: &mut Buffers,
    ) -> bool {
        analyses.invalidate();
        let loops = analyses.loops(function);
        let (size, mut has_new_calls) = (budget.size, false);
        // A tail call frees the frame, which a copy of its callee would keep.
        let has_large_frame = slot_bytes(function) > MAX_NEW_SLOT_BYTES
            || has_op(function, loops.order(), |op| op == Opcode::StackAlloc);
        let (mut chosen, mut sites) = (Vec::new(), Vec::new());
        let mut personality = function.personality();
        inliner.rank = 0;
        for &block in loops.order() {
            inliner.rank_next(function, block);
            for call in function.insts(block) {
                let inst = &function[call];
                if let Some(callee) = self.finished_callee(inst, callee_analyses)
                    && loops.depth(block) >= depth
                    && !(has_large_frame && inst.op == Opcode::TailCall)
                    && let limit =
                        self.limit(inst.symbol(), is_rare(function, block), loops.depth(block))
                    && (callee.cost <= limit
                        || (callee.size / MAX_SIZE_PER_COST <= limit
                            && estimator.is_within(
                                (function, call),
                                (callee.body, &callee.order),
                                limit,
                            )))
                    && agree_on_personality(personality, callee.body)
                    && let has_calls = callee.has_calls
                    && let Some(callee) = budget.admit(callee)
                {
                    has_new_calls |= has_calls && loops.depth(block) > 0;
                    personality = personality.or(callee.body.personality());
                    chosen.push((call, callee));
                }
            }
            sites.extend(
                chosen
                    .drain(..)
                    .rev()
                    .map(|(call, callee)| (Site::split(function, block, call), callee)),
            );
            let mut block = block;
            while let Some((site, callee)) = sites.pop() {
                inliner.splice(function, self.declarations, site.moved_to(block), callee);
                block = site.rest.unwrap_or(block);
            }
        }
        if budget.size < size {
            function.resolve_aliases();
        }
        has_new_calls
    }

    /// The greatest inline cost that a call is worth.
    fn limit(&self, callee: Symbol, is_cold: bool, depth: u32) -> u32 {
        let Inline { max_size, max_size_in_loop, max_size_once, .. } = *self.options;
        let declared = self.declarations.declaration(callee);
        let is_local = declared.linkage == Linkage::Local && !declared.has(Attribute::Used);
        let once =
            if is_local && self.nodes[callee].place.use_count == 1 { max_size_once } else { 0 };
        match depth {
            _ if declared.has(Attribute::Cold) || declared.has(Attribute::NoReturn) => 0,
            // A clean-up that is not inlined makes the slots of its function escape.
            _ if is_cold => max_size / 3,
            0 => max_size.max(once),
            _ => max_size.max(once).max(max_size_in_loop),
        }
    }
}
