//! A function's own debug information, and how it follows the changes that passes make.
//!
//! A function that has none pays one test for each instruction that is removed.

use super::{Function, SourceLocation};
use crate::debug::lists::{Anchor, BindingLists};
use crate::debug::variables::{Binding, Bound, VariablePart};
use crate::entity::{Block, DebugEntry, Edge, InlinedCall, Slot, Table, Value};
use crate::types::Type;

/// Copies may bring a function so many bindings for each value, and so many more. Past that it
/// loses them all.
const BINDINGS_PER_VALUE: usize = 32;
const FREE_BINDINGS: usize = 4096;

/// What a debugger is told of one function, beyond its source locations.
#[derive(Clone, Debug)]
pub struct FunctionDebug {
    subprogram: DebugEntry,
    pub(crate) pointer: Type,
    /// Where each call stood, and within how many, itself included.
    calls: Table<InlinedCall, (SourceLocation, u32)>,
    deepest: u32,
    homes: Vec<(Slot, VariablePart)>,
    /// None once they have been dropped. No later one can then be trusted to be the latest.
    bindings: Option<BindingLists>,
}

impl FunctionDebug {
    /// The entry that describes the function.
    pub fn subprogram(&self) -> DebugEntry {
        self.subprogram
    }

    /// Notes that a call was inlined. Its location may lie in an earlier one.
    pub fn add_call(&mut self, location: SourceLocation) -> InlinedCall {
        let depth = self.depth(location.call) + 1;
        self.deepest = self.deepest.max(depth);
        self.calls.push((location, depth))
    }

    /// The inlined calls, in order, and where each stood.
    pub fn calls(&self) -> impl ExactSizeIterator<Item = (InlinedCall, SourceLocation)> {
        self.calls.keys().zip(self.calls.entries().iter().map(|it| it.0))
    }

    /// Where an inlined call stood.
    pub fn call(&self, call: InlinedCall) -> Option<SourceLocation> {
        self.calls.get(call).map(|it| it.0)
    }

    /// How many inlined frames the code of this call has.
    pub fn depth(&self, call: InlinedCall) -> u32 {
        self.calls.get(call).map_or(0, |it| it.1)
    }

    /// The greatest [depth](Self::depth).
    pub fn deepest(&self) -> u32 {
        self.deepest
    }

    /// The variables that are found from a slot's address throughout the function.
    pub fn homes(&self) -> &[(Slot, VariablePart)] {
        &self.homes
    }

    /// The same, to be changed.
    pub fn homes_mut(&mut self) -> &mut Vec<(Slot, VariablePart)> {
        &mut self.homes
    }

    /// Whether it may have any bindings.
    pub fn has_bindings(&self) -> bool {
        self.all_bindings().next().is_some()
    }

    /// The bindings at one place, in the order in which they take effect.
    #[inline]
    pub fn bindings(&self, anchor: Anchor) -> impl Iterator<Item = &Binding> + Clone {
        self.bindings.iter().flat_map(move |lists| lists.at(anchor))
    }

    /// Also those that no longer stand anywhere.
    pub(crate) fn all_bindings(&self) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().flat_map(BindingLists::all)
    }

    /// Leaves every variable that is not in a slot optimised out, for good.
    pub fn drop_bindings(&mut self) {
        self.bindings = None;
    }
}

impl Function {
    /// Says which `subprogram` it is, and so gives it debug information. `pointer` is its module's.
    pub fn describe(&mut self, subprogram: DebugEntry, pointer: Type) {
        let (calls, deepest, homes) = Default::default();
        let bindings = Some(BindingLists::default());
        let fresh = FunctionDebug { subprogram, pointer, calls, deepest, homes, bindings };
        self.debug.get_or_insert_with(|| fresh.into()).subprogram = subprogram;
    }

    /// Its debug information, if it is [described](Self::describe).
    #[inline]
    pub fn debug(&self) -> Option<&FunctionDebug> {
        self.debug.as_deref()
    }

    /// The same, to be changed.
    #[inline]
    pub fn debug_mut(&mut self) -> Option<&mut FunctionDebug> {
        self.debug.as_deref_mut()
    }

    /// Whether it may have any bindings.
    #[inline]
    pub fn has_bindings(&self) -> bool {
        self.debug().is_some_and(FunctionDebug::has_bindings)
    }

    /// The bindings at one place, in the order in which they take effect.
    pub fn bindings(&self, anchor: Anchor) -> impl Iterator<Item = &Binding> + Clone {
        self.debug().into_iter().flat_map(move |debug| debug.bindings(anchor))
    }

    #[inline]
    fn lists(&mut self) -> Option<&mut BindingLists> {
        self.debug.as_mut()?.bindings.as_mut()
    }

    /// Adds a binding after those that stand there, if the function is described.
    pub fn bind(&mut self, anchor: Anchor, binding: Binding) {
        if let Some(lists) = self.lists() {
            lists.push(anchor, binding);
        }
    }

    /// Like [`Self::bind`], for copies, of which a function can take only so many.
    pub fn bind_copies(&mut self, anchor: Anchor, copies: impl IntoIterator<Item = Binding>) {
        let most = FREE_BINDINGS + BINDINGS_PER_VALUE * self.value_count();
        let Some(lists) = self.lists() else { return };
        copies.into_iter().for_each(|copy| lists.push(anchor, copy));
        if lists.all().len() > most {
            self.debug_mut().into_iter().for_each(FunctionDebug::drop_bindings);
        }
    }

    /// Changes the bindings in a block and on its edges, where `change` gives another.
    pub fn rebind(
        &mut self,
        block: Block,
        mut change: impl FnMut(&Self, &Binding) -> Option<Binding>,
    ) {
        let Some(mut lists) = self.debug.as_mut().and_then(|debug| debug.bindings.take()) else {
            return;
        };
        let before = self.insts(block).map(|value| self.anchor_before(value));
        for anchor in before.chain(self.successors(block).map(Anchor::Edge)) {
            lists.update(anchor, |it| change(self, it).into_iter().for_each(|new| *it = new));
        }
        if let Some(debug) = self.debug_mut() {
            debug.bindings = Some(lists);
        }
    }

    /// The place just before an instruction that stands in a block.
    #[inline]
    pub fn anchor_before(&self, value: Value) -> Anchor {
        self.previous_inst(value).map_or(Anchor::Start(self.links[value].block), Anchor::After)
    }

    /// The place after what a block has so far.
    #[inline]
    pub fn anchor_at_end(&self, block: Block) -> Anchor {
        self.last_inst(block).map_or(Anchor::Start(block), Anchor::After)
    }

    /// Moves the bindings at one place to the end of those at another.
    #[inline]
    pub fn move_bindings(&mut self, from: Anchor, to: Anchor) {
        self.lists().into_iter().for_each(|lists| lists.transfer(from, to));
    }

    pub(super) fn swap_bindings(&mut self, a: Edge, b: Edge) {
        self.lists().into_iter().for_each(|lists| lists.swap(Anchor::Edge(a), Anchor::Edge(b)));
    }

    /// For a terminator whose edges will no longer be told apart. Their bindings go before it; but
    /// unless all have the same, what any of them binds becomes unknown.
    #[inline]
    pub fn merge_edge_bindings(&mut self, terminator: Value) {
        if self.has_bindings() {
            self.merge_edge_lists(terminator);
        }
    }

    fn merge_edge_lists(&mut self, terminator: Value) {
        let (before, edges) = (self.anchor_before(terminator), self.edges(terminator));
        let (Some(lists), Some(first)) = (self.lists(), edges.clone().next()) else { return };
        let on = |edge| lists.at(Anchor::Edge(edge));
        if edges.clone().skip(1).all(|edge| on(edge).eq(on(first))) {
            lists.transfer(Anchor::Edge(first), before);
        } else {
            let unknown = |it: &Binding| Binding { bound: Bound::Unknown, ..it.clone() };
            let all = Vec::from_iter(edges.clone().flat_map(on).map(unknown));
            all.into_iter().for_each(|binding| lists.push(before, binding));
        }
        edges.for_each(|edge| lists.clear(Anchor::Edge(edge)));
    }

    /// Leaves an instruction's bindings in its place, as it is about to go.
    #[inline(never)]
    pub(super) fn leave_bindings(&mut self, value: Value) {
        self.move_bindings(Anchor::After(value), self.anchor_before(value));
        self.merge_edge_bindings(value);
    }

    /// Takes away the location of an instruction that now runs at another time, since the variables
    /// there are not those of its line. A function that is not described keeps it.
    #[inline]
    pub fn note_moved(&mut self, value: Value) {
        if self.debug.is_some() && !self[value].may_trap() {
            self.set_location(value, SourceLocation::default());
        }
    }
}
