//! The edges of terminators, and the cases of switches.

use super::{Function, Run};
use crate::entity::{Block, Edge, Value};
use crate::inst::Inst;
use crate::opcode::Opcode;
use crate::types::Type;

#[derive(Clone, Copy, Debug)]
pub(super) struct EdgeData {
    target: Block,
    pub(super) args: Run,
}

/// One case of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// The operand's value, widened with zeros.
    pub value: u64,
    /// A position among the switch's edges. Cases may share one.
    pub edge: u32,
}

impl Function {
    /// The length of a table indexed by [`Edge`].
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// Gives a terminator new edges, each a target and its arguments.
    #[inline]
    pub fn with_edges<'a>(
        &mut self,
        inst: Inst,
        edges: impl IntoIterator<Item = (Block, &'a [Value])>,
    ) -> Inst {
        let start = self.edges.len() as u32;
        for (target, args) in edges {
            let args = Run::push(&mut self.lists, args.iter().copied());
            self.edges.push(EdgeData { target, args });
        }
        inst.with(Run { start, len: self.edges.len() as u32 - start }.pack())
    }

    /// Gives a switch its cases, in any order. No two may have the same value.
    pub fn with_cases(&mut self, inst: Inst, cases: impl IntoIterator<Item = Case>) -> Inst {
        let run = Run::push(&mut self.cases, cases);
        self.cases[run.range()].sort_unstable_by_key(|case| case.value);
        inst.with_spare(run.pack())
    }

    /// A switch's cases, by rising value.
    #[inline]
    pub fn cases(&self, switch: Value) -> &[Case] {
        &self.cases[Run::unpack(self[switch].spare()).range()]
    }

    /// An instruction's edges: none unless it is a terminator that stays in the function.
    #[inline]
    pub fn edges(
        &self,
        value: Value,
    ) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator + Clone + use<> {
        let inst = &self[value];
        let run = if inst.op.has_edges() { Run::unpack(inst.immediate) } else { Run::default() };
        (run.start..run.start + run.len).map(Edge)
    }

    /// One of the edges of a terminator.
    #[inline]
    pub fn edge(&self, terminator: Value, position: usize) -> Edge {
        debug_assert!(position < self.edges(terminator).len());
        Edge(Run::unpack(self[terminator].immediate).start + position as u32)
    }

    /// The edges out of a block.
    #[inline]
    pub fn successors(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator + Clone + use<> {
        let Run { start, len } = match self.last_inst(block).map(|last| &self[last]) {
            Some(inst) if inst.op.has_edges() => Run::unpack(inst.immediate),
            _ => Run::default(),
        };
        (start..start + len).map(Edge)
    }

    /// The block that an edge leads to.
    #[inline]
    pub fn target(&self, edge: Edge) -> Block {
        self.edges[edge].target
    }

    /// The values that an edge passes to its target's parameters.
    #[inline]
    pub fn edge_args(&self, edge: Edge) -> &[Value] {
        &self.lists[self.edges[edge].args.range()]
    }

    /// The values that an edge passes to its target's parameters.
    #[inline]
    pub fn edge_args_mut(&mut self, edge: Edge) -> &mut [Value] {
        &mut self.lists[self.edges[edge].args.range()]
    }

    /// Sends an edge to another block, with other arguments.
    #[inline]
    pub fn redirect(&mut self, edge: Edge, target: Block, args: &[Value]) {
        let args = Run::push(&mut self.lists, args.iter().copied());
        self.edges[edge] = EdgeData { target, args };
    }

    /// Adds arguments to an edge.
    #[inline]
    pub fn extend_edge_args(&mut self, edge: Edge, args: impl IntoIterator<Item = Value>) {
        self.edges[edge].args.extend(&mut self.lists, args);
    }

    /// Keeps the arguments whose positions `keep` accepts.
    pub fn retain_edge_args(&mut self, edge: Edge, keep: impl FnMut(usize) -> bool) {
        self.edges[edge].args.retain(&mut self.lists, keep);
    }

    /// Exchanges the targets, arguments and bindings of two edges.
    #[inline]
    pub fn swap_edges(&mut self, a: Edge, b: Edge) {
        self.edges.entries_mut().swap(a.0 as usize, b.0 as usize);
        self.swap_bindings(a, b);
    }

    /// Makes a terminator a jump along one of its own edges.
    #[inline]
    pub fn keep_only_edge(&mut self, terminator: Value, edge: Edge) {
        let run = Run { start: edge.0, len: 1 };
        self[terminator] = Inst::new(Opcode::Jump, Type::Void, &[]).with(run.pack());
    }
}
