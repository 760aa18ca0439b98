//! Turns locals into SSA values as they are read, with no analysis of the finished function.
//!
//! A read searches backwards for the writes that reach it, and caches what it finds. The search skips
//! blocks, since each local keeps its definitions in the source's order. The last one before a read
//! gives its value, but for two cases:
//!
//! ```text
//!  x = 1                        x = 1
//!  if { x = 2 }                 loop {
//!  read x     // a join             read x     // an incomplete parameter
//!                                   x = 2  ...  }
//! ```
//!
//! - That definition does not dominate the read. Then paths *join* at the read's first dominator after
//!   it. The search goes on from each edge to that block, which gets a parameter if the results differ.
//! - A loop around the read starts after that definition, and may write the local later. Then the value
//!   is an *incomplete* parameter of the header. It gets its arguments once the loop is *sealed*, which
//!   is when all its back edges are known. If they bring nothing new, it is replaced.
//!
//! Parameters are quadratic at worst, so the work has a budget.

mod definitions;
mod params;

use farrier_ir::{Function, Inst, Opcode, Type, Value};

use super::flow::{BlockNumber, FlowGraph, Predecessor, Predecessors};
use definitions::Definitions;
use params::PendingParams;

/// The steps that a body may take, for each of its bytes and in any case. Compiled C mostly takes less
/// than one for each byte, and up to four after Asyncify.
const STEPS_PER_BYTE: usize = 6;
const FREE_STEPS: usize = 2_000;
/// How many definitions are moved up in their list for the cost of a step.
const MOVES_PER_STEP: usize = 64;

#[derive(Clone, Copy)]
struct IncompleteParam {
    local: u32,
    header: BlockNumber,
    value: Value,
}

/// A block whose edges the search is following back.
#[derive(Clone, Copy)]
struct Join {
    block: BlockNumber,
    unvisited: Predecessors,
    /// Where its results begin in `SsaBuilder::incoming`.
    first_incoming: usize,
}

#[derive(Default)]
pub(super) struct SsaBuilder {
    /// Those past `local_count` are kept for their memory.
    locals: Vec<Definitions>,
    local_count: usize,
    /// The incomplete parameters of open loops, outermost first, and those of sealed ones.
    unsealed: Vec<IncompleteParam>,
    sealed: Vec<IncompleteParam>,
    /// The search's stack, and the values that it has found on the edges to those blocks.
    joins: Vec<Join>,
    incoming: Vec<Value>,
    params: PendingParams,
    budget: usize,
}

impl SsaBuilder {
    /// Starts a body of this size.
    pub(super) fn reset(&mut self, bytes: usize) {
        self.local_count = 0;
        self.params.clear();
        self.budget = FREE_STEPS + bytes * STEPS_PER_BYTE;
    }

    /// Whether the budget ran out. Values are wrong from then on, though of the right types.
    pub(super) fn has_given_up(&self) -> bool {
        self.budget == 0
    }

    /// Adds the next local, with its value on entry.
    #[inline]
    pub(super) fn add(&mut self, value: Value) {
        if self.local_count == self.locals.len() {
            self.locals.push(Definitions::default());
        }
        self.locals[self.local_count].reset(value);
        self.local_count += 1;
    }

    #[inline]
    pub(super) fn set(&mut self, flow: &FlowGraph, local: u32, value: Value) {
        self.locals[local as usize].write(flow.current(), value);
    }

    #[inline]
    pub(super) fn get(&mut self, function: &mut Function, flow: &FlowGraph, local: u32) -> Value {
        let last = self.locals[local as usize].last();
        if (last.block() >= flow.open_loop()) & flow.dominates(last.block(), flow.current()) {
            return last.value;
        }
        self.get_slowly(function, flow, local)
    }

    #[inline(never)]
    fn get_slowly(&mut self, function: &mut Function, flow: &FlowGraph, local: u32) -> Value {
        let value = self.search(function, flow, local, flow.current());
        self.complete_sealed(function, flow);
        function.resolve_and_shorten(value)
    }

    /// Completes the parameters of a loop that has just been closed.
    pub(super) fn seal_loop(
        &mut self,
        function: &mut Function,
        flow: &FlowGraph,
        header: BlockNumber,
    ) {
        while let Some(param) = self.unsealed.pop_if(|param| param.header == header) {
            self.sealed.push(param);
        }
        self.complete_sealed(function, flow);
    }

    /// Ends the body.
    pub(super) fn finish(&mut self, function: &mut Function, flow: &FlowGraph) {
        self.params.attach(function, flow);
    }

    /// The search for one parameter's arguments may add others.
    #[inline]
    fn complete_sealed(&mut self, function: &mut Function, flow: &FlowGraph) {
        while let Some(param) = self.sealed.pop() {
            // Each would still follow every edge to its header.
            if !self.has_given_up() {
                self.complete(function, flow, param);
            }
        }
    }

    #[inline]
    fn complete(&mut self, function: &mut Function, flow: &FlowGraph, param: IncompleteParam) {
        let IncompleteParam { local, header, value } = param;
        let is_never_written = self.locals[local as usize].uncache_if_last(header);
        let invariant = if is_never_written {
            let preheader = header - 1;
            Some(self.search(function, flow, local, preheader))
        } else {
            for predecessor in flow.edges_to(header) {
                let found = self.search(function, flow, local, predecessor.from);
                self.incoming.push(found);
            }
            only_value(function, &self.incoming, value)
        };
        match invariant {
            Some(invariant) if !self.has_given_up() => function.replace(value, invariant),
            _ => self.params.add(header, value, &self.incoming),
        }
        self.incoming.clear();
    }

    /// A local's value at a block's end. The search is depth first, on a stack of its own. It follows
    /// no back edge, so it meets no block that it is still at work on.
    fn search(
        &mut self,
        function: &mut Function,
        flow: &FlowGraph,
        local: u32,
        block: BlockNumber,
    ) -> Value {
        let mut found = self.visit(function, flow, local, block);
        while let Some(join) = self.joins.last_mut() {
            self.incoming.extend(found);
            found = match flow.first(join.unvisited) {
                Some(Predecessor { from, rest, .. }) => {
                    join.unvisited = rest;
                    self.visit(function, flow, local, from)
                }
                None => Some(self.finish_join(function, local)),
            };
        }
        found.expect("every join is finished")
    }

    /// The value at a block's end, if it is known at once. If not, a join has been pushed.
    #[inline]
    fn visit(
        &mut self,
        function: &mut Function,
        flow: &FlowGraph,
        local: u32,
        block: BlockNumber,
    ) -> Option<Value> {
        let (last, next) = self.locals[local as usize].around(block);
        // The loops around the block that start after the last definition, innermost first.
        let mut header = flow.header(block);
        while self.spend(1) && header > last.block() {
            if flow.may_repeat_after(header, next.unwrap_or(BlockNumber::MAX)) {
                let value = new_param(function, function.ty(last.value));
                let is_open = header == flow.open_loop();
                let list = if is_open { &mut self.unsealed } else { &mut self.sealed };
                list.push(IncompleteParam { local, header, value });
                self.cache(local, header, value);
                return Some(value);
            }
            header = flow.outer_header(header);
        }
        if flow.dominates(last.block(), block) || self.has_given_up() {
            return Some(function.resolve_and_shorten(last.value));
        }
        let block = flow.first_dominator_after(last.block(), block);
        let (unvisited, first_incoming) = (flow.predecessors(block), self.incoming.len());
        self.joins.push(Join { block, unvisited, first_incoming });
        None
    }

    /// Pops a join whose edges have all been followed, and gives the value at its start.
    #[inline]
    fn finish_join(&mut self, function: &mut Function, local: u32) -> Value {
        let Join { block, first_incoming, .. } = self.joins.pop().expect("a join has been pushed");
        let incoming = &self.incoming[first_incoming..];
        let value = only_value(function, incoming, Value::NONE).unwrap_or_else(|| {
            let value = new_param(function, function.ty(incoming[0]));
            self.params.add(block, value, incoming);
            value
        });
        self.incoming.truncate(first_incoming);
        self.cache(local, block, value);
        value
    }

    #[inline]
    fn cache(&mut self, local: u32, block: BlockNumber, value: Value) {
        let moved = self.locals[local as usize].cache(block, value);
        self.spend(moved / MOVES_PER_STEP);
    }

    /// Says whether there is any budget left.
    #[inline]
    fn spend(&mut self, steps: usize) -> bool {
        self.budget = self.budget.saturating_sub(steps);
        self.budget > 0
    }
}

/// The one value among a parameter's arguments, other than itself. If there is one, it is trivial.
#[inline]
fn only_value(function: &mut Function, arguments: &[Value], param: Value) -> Option<Value> {
    let arguments = arguments.iter().map(|&value| function.resolve_and_shorten(value));
    let mut others = arguments.filter(|&value| value != param);
    others.next().filter(|&value| others.all(|other| other == value))
}

/// A parameter that no block has yet.
#[inline]
fn new_param(function: &mut Function, ty: Type) -> Value {
    function.add(Inst::new(Opcode::Param, ty, &[]))
}
