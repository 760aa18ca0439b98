//! Inlining that is no optimisation: the calls of `always_inline` functions, under any pipeline.
//!
//! Bodies are kept as they were built, and a caller is expanded from the top down. So the work is
//! that of the copies alone, and callers need nothing from each other. Such functions that call
//! themselves or each other are not inlined, so what is done once leaves nothing to do again.

use farrier_ir::{
    Block, Declarations, Entity, Function, Inst, Opcode, Symbol, Table, Value, limits,
};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::body::{Callee, Inliner, Site, agree_on_personality, has_op, has_tail_call, slot_bytes};
use super::structs::copy_structs;
use crate::analysis::Analyses;

/// The values that one function may gain. A few lines that each inline the last twice pass any bound.
const MAX_GROWTH: u64 = 1 << 22;

/// A function that inlining would take past a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TooLarge {
    /// By its instructions.
    #[error("its `always_inline` calls would add over {MAX_GROWTH} values")]
    Code,
    /// By its slots.
    #[error(
        "with its `always_inline` calls, the slots take over {} bytes",
        limits::MAX_FRAME_BYTES
    )]
    Frame,
}

#[derive(Debug)]
struct Template {
    body: Function,
    order: Vec<Block>,
    has_dynamic_stack: bool,
    /// Its values, with all that is inlined into it.
    size: u64,
}

/// The bodies of a module's `always_inline` functions. Any number of threads may share it.
#[derive(Debug)]
pub struct AlwaysInliner {
    templates: Vec<Template>,
    numbers: FxHashMap<Symbol, usize>,
}

impl AlwaysInliner {
    /// Takes verified bodies. One that reads its variadic arguments,
    /// or is tied to its group, cannot be inlined.
    pub fn new(
        declarations: &Declarations,
        bodies: impl IntoIterator<Item = (Symbol, Function)>,
    ) -> Self {
        let mut inliner = Self { templates: Vec::new(), numbers: FxHashMap::default() };
        let mut analyses = Analyses::default();
        let tied = declarations.tied_to_their_groups();
        for (symbol, body) in bodies.into_iter().filter(|body| !tied.contains(&body.0)) {
            if let Some(template) = Template::new(body, declarations, &mut analyses) {
                inliner.numbers.insert(symbol, inliner.templates.len());
                inliner.templates.push(template);
            }
        }
        inliner.drop_cycles_and_add_sizes();
        inliner
    }

    fn drop_cycles_and_add_sizes(&mut self) {
        let mut graph = DiGraph::<(), ()>::new();
        self.templates.iter().for_each(|_| _ = graph.add_node(()));
        for (caller, Template { body, order, .. }) in self.templates.iter().enumerate() {
            let insts = order.iter().flat_map(|&block| body.insts(block));
            for callee in insts.filter_map(|value| self.called_by(&body[value])) {
                graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
            }
        }
        let mut is_recursive = vec![false; self.templates.len()];
        // Callees come first.
        for component in kosaraju_scc(&graph) {
            let first = component[0];
            if component.len() > 1 || graph.contains_edge(first, first) {
                component.iter().for_each(|member| is_recursive[member.index()] = true);
                continue;
            }
            let callees = graph.neighbors(first).filter(|callee| !is_recursive[callee.index()]);
            let sizes = callees.map(|callee| self.templates[callee.index()].size);
            let size = sizes.fold(self.templates[first.index()].size, u64::saturating_add);
            self.templates[first.index()].size = size;
        }
        self.numbers.retain(|_, &mut number| !is_recursive[number]);
    }

    #[inline]
    fn called_by(&self, inst: &Inst) -> Option<usize> {
        let is_call = matches!(inst.op, Opcode::Call | Opcode::TailCall);
        is_call.then(|| self.numbers.get(&inst.symbol()).copied())?
    }

    /// An instruction with the template that it calls, if it does.
    #[inline]
    fn site(&self, function: &Function, call: Value) -> Option<(Value, &Template)> {
        Some((call, &self.templates[self.called_by(&function[call])?]))
    }

    /// Inlines into a verified body.
    pub fn run(
        &self,
        function: &mut Function,
        declarations: &Declarations,
    ) -> Result<(), TooLarge> {
        if function.table().iter().all(|inst| self.called_by(inst).is_none()) {
            return Ok(());
        }
        let blocks = Analyses::default().order(function).blocks().to_vec();
        let insts = blocks.iter().flat_map(|&block| function.insts(block));
        let mut calls = Vec::from_iter(insts.filter_map(|call| self.site(function, call)));
        if calls.iter().map(|(_, callee)| callee.size).fold(0, u64::saturating_add) > MAX_GROWTH {
            return Err(TooLarge::Code);
        }
        // The new blocks that follow each block, as a list.
        let mut next = Table::default();
        let mut inliner = Inliner::default();
        // The last call goes first, so that no instruction is moved twice.
        while let Some((call, callee)) = calls.pop() {
            if !agree_on_personality(function.personality(), &callee.body) {
                continue;
            }
            let block = function.block_of(call).expect("only its own inlining removes a call");
            let (old_values, old_blocks) = (function.value_count(), function.block_count());
            let Template { body, order, has_dynamic_stack, .. } = callee;
            let site = Site::split(function, block, call);
            let copied = Callee { body, order, has_dynamic_stack: *has_dynamic_stack };
            inliner.splice(function, declarations, site, copied);
            next.grow(function.block_count(), Block::NONE);
            let new = (old_blocks..function.block_count()).map(Block::new);
            for new in site.rest.into_iter().chain(new.rev().filter(|&new| Some(new) != site.rest))
            {
                next[new] = std::mem::replace(&mut next[block], new);
            }
            let new = (old_values..function.value_count()).map(Value::new);
            calls.extend(new.filter_map(|call| self.site(function, call)));
        }
        function.resolve_aliases();
        let list = |&first: &Block| std::iter::successors(Some(first), |&it| next.get(it)?.some());
        blocks
            .iter()
            .flat_map(list)
            .zip(0..)
            .for_each(|(block, rank)| function.set_rank(block, rank));
        if slot_bytes(function) > limits::MAX_FRAME_BYTES { Err(TooLarge::Frame) } else { Ok(()) }
    }
}

impl Template {
    fn new(
        mut body: Function,
        declarations: &Declarations,
        analyses: &mut Analyses,
    ) -> Option<Self> {
        analyses.invalidate();
        let order = analyses.order(&body).blocks().to_vec();
        let has_dynamic_stack = has_op(&body, &order, |op| op == Opcode::StackAlloc);
        let gives_struct = body.signature().results.iter().any(|result| result.aggregate.is_some());
        // A struct that a tail call gave would not outlast the freeing of the stack.
        if has_op(&body, &order, |op| op == Opcode::VaStart)
            || (has_dynamic_stack && gives_struct && has_tail_call(&body, &order))
        {
            return None;
        }
        copy_structs(&mut body, &order, declarations);
        let size = body.value_count() as u64;
        Some(Self { body, order, has_dynamic_stack, size })
    }
}
