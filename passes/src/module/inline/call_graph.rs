//! The order in which functions are inlined into.

use farrier_ir::{Entity, Module, ModuleSource, Symbol, Table};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashMap;

use crate::module::references::{Reference, references};
use crate::pass::ModuleContext;

/// A symbol's place in the call graph.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// Above that of every callee, but for the calls that close a recursion.
    pub(super) level: u32,
    /// Calls of it, and places that hold its address.
    pub(super) use_count: u32,
    pub(super) is_called: bool,
    /// Those that the module defines, each once.
    pub(super) callees: Vec<Symbol>,
}

pub(super) fn call_graph(module: &Module, context: &ModuleContext<'_>) -> Table<Symbol, Node> {
    let mut nodes: Table<Symbol, Node> = Table::default();
    nodes.reset(module.declarations.symbols().count(), Node::default());
    for address in module.data().iter().flat_map(|(_, data)| &data.addresses) {
        nodes[address.symbol].use_count += 1;
    }
    module.declarations.aliases().for_each(|(_, target, _)| nodes[target].use_count += 1);
    // The order of definition alone decides which call closes a recursion: IR text keeps it, but
    // not the numbers of symbols and values.
    let mut graph = DiGraph::<Symbol, ()>::new();
    let defined: FxHashMap<_, _> =
        module.functions().map(|(symbol, _)| (symbol, graph.add_node(symbol))).collect();
    let mut callees = Vec::<NodeIndex>::new();
    for (caller, references) in references(context, module.functions()) {
        for Reference { symbol, is_call } in references {
            if symbol.index() < nodes.len() {
                nodes[symbol].use_count += 1;
                callees.extend(defined.get(&symbol).filter(|_| is_call));
            }
        }
        callees.sort_unstable();
        callees.dedup();
        nodes[caller].callees = callees.iter().map(|&callee| graph[callee]).collect();
        let caller = defined[&caller];
        for callee in callees.drain(..) {
            graph.add_edge(caller, callee, ());
            nodes[graph[callee]].is_called = true;
        }
    }
    let mut search = DfsPostOrder::empty(&graph);
    for root in graph.node_indices() {
        search.move_to(root);
        while let Some(caller) = search.next(&graph) {
            // A function that is still being searched is at level 0.
            let levels = graph.neighbors(caller).map(|callee| nodes[graph[callee]].level);
            nodes[graph[caller]].level = levels.max().unwrap_or(0) + 1;
        }
    }
    nodes
}
