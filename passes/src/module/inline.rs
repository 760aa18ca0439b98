//! Inlining, bottom-up over the strongly connected components of the call graph.
//!
//! A function's level is one more than that of any component that it calls. The functions of one
//! level read only finished ones below it, so they are done in parallel, and the result does not
//! depend on the threads. Calls within a component stay.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use farrier_ir::{
    Block, Declarations, Entity, Function, Inst, Linkage, Module, ModuleSource, Opcode, Symbol,
    Table, limits,
};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::splice::{Callee, Site, Splicer};
use crate::walk::bulk;
use crate::{Analyses, ModuleContext, ModulePass, define_pass};

/// The stack slots that one function may gain, since a recursion pays for them at every depth.
const MAX_NEW_SLOT_BYTES: u64 = 1024;

/// What counts as one more instruction in a callee's size.
const BULK_PER_INST: usize = 8;
const ROWS_PER_INST: usize = 256;

/// How many functions one job takes, so that they share its buffers.
const BATCH: usize = 8;

define_pass! {
    /// Replaces calls of small functions by their bodies, callees first.
    Inline {
        /// The most instructions in a callee.
        max_size: u32 = 20,
        /// The same, for a call in a loop.
        max_size_in_loop: u32 = 80,
        /// The same, for the only use of a local function.
        max_size_once: u32 = 200,
        /// The most instructions that one caller gains.
        max_growth: u32 = 2000,
    }
}

/// A function whose own inlining is done, and which some call may be worth.
struct Finished<'a> {
    body: &'a Function,
    order: Vec<Block>,
    size: u32,
    slot_bytes: u64,
    has_dynamic_stack: bool,
}

/// What is known of each symbol.
#[derive(Default)]
struct Node<'a> {
    level: u32,
    /// Calls of it, and places that hold its address.
    mentions: u32,
    waiting: Mutex<Option<&'a mut Function>>,
    finished: OnceLock<Finished<'a>>,
}

impl ModulePass for Inline {
    fn run(&self, module: &mut Module, context: &ModuleContext<'_>) -> bool {
        let mut nodes = call_graph(module);
        let (declarations, functions) = module.functions_mut();
        let mut symbols = Vec::new();
        for (symbol, function) in functions {
            nodes[symbol].waiting = Mutex::new(Some(function));
            symbols.push(symbol);
        }
        symbols.sort_by_key(|&symbol| nodes[symbol].level);
        let has_changed = AtomicBool::new(false);
        for level in symbols.chunk_by(|&a, &b| nodes[a].level == nodes[b].level) {
            (context.for_each)(level.len().div_ceil(BATCH), &|batch| {
                let (analyses, splicer) = Default::default();
                let mut job = Job { options: self, declarations, nodes: &nodes, analyses, splicer };
                for &symbol in level[batch * BATCH..].iter().take(BATCH) {
                    has_changed.fetch_or(job.finish(symbol), Ordering::Relaxed);
                }
            });
        }
        has_changed.into_inner()
    }
}

/// Finds each symbol's level and mentions.
fn call_graph<'a>(module: &Module) -> Table<Symbol, Node<'a>> {
    let mut nodes: Table<Symbol, Node<'_>> = Table::default();
    let mut graph = DiGraph::<(), ()>::new();
    for _ in module.declarations.symbols() {
        nodes.push(Node::default());
        graph.add_node(());
    }
    for address in module.data().iter().flat_map(|(_, data)| &data.addresses) {
        nodes[address.symbol].mentions += 1;
    }
    for (caller, function) in module.functions() {
        for inst in function.table() {
            if matches!(inst.op, Opcode::Call | Opcode::TailCall | Opcode::SymbolAddr)
                && inst.symbol().index() < nodes.len()
            {
                nodes[inst.symbol()].mentions += 1;
                if inst.op != Opcode::SymbolAddr {
                    let [from, to] = [caller, inst.symbol()].map(|s| NodeIndex::new(s.index()));
                    graph.add_edge(from, to, ());
                }
            }
        }
    }
    // Callees come first. A component's own members are still at level 0.
    for component in kosaraju_scc(&graph) {
        let callees = component.iter().flat_map(|&member| graph.neighbors(member));
        let below = callees.map(|callee| nodes.rows()[callee.index()].level).max().unwrap_or(0);
        component.iter().for_each(|member| nodes.rows_mut()[member.index()].level = below + 1);
    }
    nodes
}

struct Job<'a, 'm> {
    options: &'a Inline,
    declarations: &'a Declarations,
    nodes: &'a Table<Symbol, Node<'m>>,
    analyses: Analyses,
    splicer: Splicer,
}

/// What a caller may still gain.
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
        let Finished { body, order, has_dynamic_stack, .. } = callee;
        Some(Callee { body, order, has_dynamic_stack: *has_dynamic_stack })
    }
}

impl<'a, 'm> Job<'a, 'm> {
    /// Inlines into a function, and publishes it for its callers. Says whether it changed.
    fn finish(&mut self, symbol: Symbol) -> bool {
        let node = &self.nodes[symbol];
        let Some(function) = node.waiting.lock().ok().and_then(|mut slot| slot.take()) else {
            return false;
        };
        self.analyses.invalidate();
        let has_changed =
            self.has_candidates(function, node.level) && self.inline_calls(function, node.level);
        if has_changed {
            function.resolve_aliases();
            self.analyses.invalidate();
        }
        if let Some(finished) = self.describe(symbol, function) {
            node.finished.get_or_init(|| finished);
        }
        has_changed
    }

    /// None for a function that no call would take.
    fn describe(&self, symbol: Symbol, body: &'m Function) -> Option<Finished<'m>> {
        // Structs and variadic arguments are copied and placed by the call itself.
        let is_final = self.declarations.declaration(symbol).linkage.is_final();
        if !(is_final && body.signature().is_plain()) {
            return None;
        }
        let limit = self.limit(symbol, false, u32::MAX) as usize;
        // A splice clears tables that have rows for dead values too.
        let mut size = body.value_count() / ROWS_PER_INST;
        for value in self.analyses.reachable(body).iter().flat_map(|&block| body.insts(block)) {
            let edges = body.edges(value).len().saturating_sub(2);
            size += 1 + edges + bulk(body, value) / BULK_PER_INST;
            if size > limit {
                return None;
            }
        }
        // Its tail calls would become calls, and no longer free that room first.
        let has_dynamic_stack = has_op(body, |op| op == Opcode::StackAlloc);
        if has_dynamic_stack
            && has_op(body, |op| matches!(op, Opcode::TailCall | Opcode::TailCallIndirect))
        {
            return None;
        }
        let order = match body.block_count() {
            1 => vec![Function::ENTRY],
            _ => self.analyses.loops(body).order().to_vec(),
        };
        let (size, slot_bytes) = (size as u32, slot_bytes(body));
        Some(Finished { body, order, size, slot_bytes, has_dynamic_stack })
    }

    /// Whether any call may be inlined. This is much quicker than to find the loops.
    fn has_candidates(&self, function: &Function, level: u32) -> bool {
        function.rows().any(|(_, inst, block)| {
            block != Block::NONE && self.finished_callee(inst, level).is_some()
        })
    }

    #[inline]
    fn finished_callee(&self, inst: &Inst, level: u32) -> Option<&'a Finished<'m>> {
        let is_call = matches!(inst.op, Opcode::Call | Opcode::TailCall);
        let node = is_call.then(|| self.nodes.rows().get(inst.symbol().index()))??;
        node.finished.get().filter(|_| node.level < level)
    }

    fn inline_calls(&mut self, function: &mut Function, level: u32) -> bool {
        let loops = self.analyses.loops(function);
        let room = limits::MAX_FRAME_BYTES.saturating_sub(slot_bytes(function));
        let mut budget =
            Budget { size: self.options.max_growth, slot_bytes: room.min(MAX_NEW_SLOT_BYTES) };
        // A tail call frees the frame, which a copy of its callee would keep.
        let has_large_frame = slot_bytes(function) > MAX_NEW_SLOT_BYTES
            || has_op(function, |op| op == Opcode::StackAlloc);
        let (mut chosen, mut sites) = (Vec::new(), Vec::new());
        self.splicer.rank = 0;
        for &block in loops.order() {
            self.splicer.rank_next(function, block);
            for call in function.insts(block) {
                let inst = &function[call];
                if let Some(callee) = self.finished_callee(inst, level)
                    && !(has_large_frame && inst.op == Opcode::TailCall)
                    && callee.size
                        <= self.limit(inst.symbol(), function.is_cold(block), loops.depth(block))
                    && let Some(callee) = budget.admit(callee)
                {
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
                self.splicer.splice(function, self.declarations, Site { block, ..site }, callee);
                block = site.rest.unwrap_or(block);
            }
        }
        budget.size < self.options.max_growth
    }

    /// The largest callee that a call is worth.
    fn limit(&self, callee: Symbol, is_cold: bool, depth: u32) -> u32 {
        let Inline { max_size, max_size_in_loop, max_size_once, .. } = *self.options;
        let is_local = self.declarations.declaration(callee).linkage == Linkage::Local;
        let once = if is_local && self.nodes[callee].mentions == 1 { max_size_once } else { 0 };
        match depth {
            _ if is_cold => 0,
            0 => max_size.max(once),
            _ => max_size.max(once).max(max_size_in_loop),
        }
    }
}

fn has_op(function: &Function, is_sought: impl Fn(Opcode) -> bool) -> bool {
    function.rows().any(|(_, inst, block)| is_sought(inst.op) && block != Block::NONE)
}

/// The most that a function's slots take, with their padding.
fn slot_bytes(function: &Function) -> u64 {
    function.slots().rows().iter().map(|slot| u64::from(slot.bytes) + u64::from(slot.align)).sum()
}
