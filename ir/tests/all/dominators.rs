//! The graph and its dominator tree, against petgraph.

use farrier_ir::{
    Block, Cfg, Convention, Dominators, Entity, Function, Inst, Opcode, Signature, Type,
};
use fastrand::Rng;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

/// Each block's successors. None leads to the entry.
pub(crate) fn random_graph(random: &mut Rng) -> Vec<Vec<usize>> {
    let count = 2 + random.usize(..40) * random.usize(..40) / 30;
    let reach = random.usize(1..=count);
    let mut successors = |from: usize| {
        let near = from.saturating_sub(reach).max(1)..count.min(from + reach + 1);
        let mut targets: Vec<_> = (0..random.u8(..3)).map(|_| random.usize(near.clone())).collect();
        targets.extend((from + 1 < count && random.u8(..5) > 0).then_some(from + 1));
        random.shuffle(&mut targets);
        targets
    };
    (0..count).map(&mut successors).collect()
}

fn function_of(graph: &[Vec<usize>]) -> Function {
    let mut function = Function::new(&Signature::new(Convention::C, [], []));
    graph[1..].iter().for_each(|_| _ = function.add_block());
    for (from, targets) in graph.iter().enumerate() {
        let edges = targets.iter().map(|&to| (Block::new(to), &[][..]));
        let inst = function.with_edges(Inst::new(Opcode::Switch, Type::Void, &[]), edges);
        let terminator = function.add(inst);
        function.append(Block::new(from), terminator);
    }
    function
}

#[test]
fn random_graphs_agree_with_petgraph() {
    let (mut cfg, mut tree) = (Cfg::default(), Dominators::default());
    for seed in 0..2000 {
        let graph = random_graph(&mut Rng::with_seed(seed));
        let mut oracle = DiGraph::<(), ()>::new();
        graph.iter().for_each(|_| _ = oracle.add_node(()));
        for (from, targets) in graph.iter().enumerate() {
            oracle.extend_with_edges(targets.iter().map(|&to| (from as u32, to as u32)));
        }
        let expected = simple_fast(&oracle, NodeIndex::new(0));
        let function = function_of(&graph);
        cfg.compute(&function);
        tree.compute(&cfg);
        for block in function.blocks() {
            let above = expected.dominators(NodeIndex::new(block.index()));
            assert_eq!(cfg.is_reachable(block), above.is_some(), "seed {seed}");
            let Some(above) = above else { continue };
            let above: Vec<_> = above.map(|node| Block::new(node.index())).collect();
            assert_eq!(tree.parent(block), above.get(1).copied(), "seed {seed}");
            for &other in cfg.order() {
                assert_eq!(tree.dominates(other, block), above.contains(&other), "seed {seed}");
            }
            assert!(above.iter().all(|&above| cfg.position(above) <= cfg.position(block)));
            assert!(tree.children(block).all(|child| tree.parent(child) == Some(block)));
            let edges_in = cfg.order().iter().flat_map(|from| &graph[from.index()]);
            let count = edges_in.filter(|&&to| to == block.index()).count();
            assert_eq!(cfg.predecessors(block).len(), count, "seed {seed}");
        }
    }
}

#[test]
fn a_deep_graph_needs_no_stack() {
    let depth = 200_000;
    let mut graph: Vec<_> = (0..depth).map(|from| vec![from + 1, 1 + from / 2, depth]).collect();
    graph.push(Vec::new());
    let tree = Dominators::of(&Cfg::of(&function_of(&graph)));
    assert_eq!(tree.parent(Block::new(depth - 1)), Some(Block::new(depth - 2)));
    assert_eq!(tree.parent(Block::new(depth)), Some(Function::ENTRY));
}
