//! Tidies control flow in four linear steps: constant branches become jumps, parameters that only
//! copy go, edges skip empty blocks, and a block joins its only predecessor.
//!
//! The block before a loop stays even when it is empty, as a place to hoist to.

use farrier_ir::{
    Anchor, Block, Case, Cfg, Clause, Cursor, Declarations, Edge, Function, Inst, InstBuilder,
    IntCond, Opcode, Table, Type, Value,
};

use super::fold::edge_taken;
use crate::analysis::Analyses;
use crate::copy::translated;
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::terminator;

/// Skipping a block gives each edge into it a copy of its jump's arguments. Past this many new
/// arguments, a block with several predecessors stays.
const MAX_NEW_ARGS: usize = 4;

define_pass! {
    /// Folds constant branches, skips empty blocks, merges blocks and drops needless parameters.
    SimplifyCfg {}
    buffers {
        nodes: Table<Block, Node>,
        /// The position of each parameter of a block that edges skip.
        positions: Table<Value, u32>,
        args: Vec<Value>,
        is_kept: Vec<bool>,
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The edges into the block now; 0 once it is gone.
    predecessors: u32,
    /// Whether it only jumps, and edges may go straight to its target.
    is_skipped: bool,
}

impl FunctionPass for SimplifyCfg {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let mut has_folded = false;
        for &block in context.analyses.cfg(function).order() {
            has_folded |= fold_terminator(function, context.declarations, block);
        }
        context.analyses.update(Outcome::ControlFlow.when(has_folded));
        let cfg = context.analyses.cfg(function);
        let has_dropped = self.drop_copies(function, context.analyses);
        self.nodes.reset(function.block_count(), Node::default());
        let mut has_moved = false;
        for &block in cfg.order().iter().rev() {
            has_moved |= self.skip_empty_successors(function, cfg, block);
        }
        for &block in cfg.order() {
            has_moved |= self.absorb_successors(function, block);
        }
        Outcome::ControlFlow.when(has_folded || has_moved).max(Outcome::Values.when(has_dropped))
    }

    fn keeps_bindings(&self) -> bool {
        true
    }
}

/// Makes a jump of a branch or switch whose operand is constant, whose edges are all alike, or
/// which has only one that may be taken; and of a needless `check_unwind`.
#[inline]
fn fold_terminator(function: &mut Function, declarations: &Declarations, block: Block) -> bool {
    let last = terminator(function, block);
    if function[last].op == Opcode::CheckUnwind && is_needless_check(function, declarations, last) {
        function.keep_only_edge(last, function.edge(last, 0));
        return true;
    }
    if function[last].op == Opcode::Unreachable {
        return as_trap(function, last).is_some();
    }
    if !matches!(function[last].op, Opcode::Branch | Opcode::Switch) {
        return false;
    }
    let edge = match function.as_constant(function[last].arg(0)) {
        Some(bits) => edge_taken(function, last, bits),
        None if are_alike(function, last) => {
            function.merge_edge_bindings(last);
            function.edge(last, 0)
        }
        None if let Some(edge) = only_live_edge(function, last) => edge,
        None => return as_branch(function, declarations, last).is_some(),
    };
    function.keep_only_edge(last, edge);
    true
}

/// Ends a block with the `trap_if` that always traps just before its `unreachable`.
fn as_trap(function: &mut Function, last: Value) -> Option<()> {
    let check = function.previous_inst(last).filter(|&it| function[it].op == Opcode::TrapIf)?;
    function.as_constant(function[check].arg(0)).filter(|&bits| bits != 0)?;
    function.remove(last);
    let mut trap = Inst::new(Opcode::Trap, Type::Void, &[]);
    trap.trap = function[check].trap;
    function[check] = trap;
    Some(())
}

/// Whether the call cannot unwind, or its clean-up does nothing but resume.
fn is_needless_check(function: &Function, declarations: &Declarations, check: Value) -> bool {
    use Opcode::{LandingException, LandingSelector, Resume};
    let pad = function.target(function.edge(check, 1));
    let mut insts = function
        .insts(pad)
        .take(3)
        .skip_while(|&value| matches!(function[value].op, LandingException | LandingSelector));
    let has_landed =
        |&arg: &Value| function[arg].op == LandingException && function.block_of(arg) == Some(pad);
    let only_resumes = insts
        .next()
        .is_some_and(|it| function[it].op == Resume && has_landed(&function[it].arg(0)));
    (only_resumes && function.clauses(check) == [Clause::Cleanup])
        || function.previous_inst(check).is_some_and(|it| !declarations.may_unwind(&function[it]))
}

/// Makes a branch of a switch of which only two ways can be taken.
fn as_branch(function: &mut Function, declarations: &Declarations, last: Value) -> Option<()> {
    let (inst, mut edges) = (function[last], function.edges(last));
    let default = edges.next().filter(|_| inst.op == Opcode::Switch)?;
    let edge = |case: Case| function.edge(last, case.edge as usize);
    let mut live = function.cases(last).iter().filter(|&&case| !is_dead(function, edge(case)));
    let (case, other) = match [live.next(), live.next(), live.next()] {
        [Some(&only), None, _] => (only, default),
        [Some(&first), Some(&second), None] if is_dead(function, default) => (first, edge(second)),
        _ => return None,
    };
    let old = [edge(case), other];
    let [yes, no] = old.map(|edge| (function.target(edge), function.edge_args(edge).to_vec()));
    let mut before = Cursor::before(last, function, declarations);
    let ty = before.function().ty(inst.arg(0));
    let sought = before.constant(ty, case.value.into());
    let is_equal = before.icmp(IntCond::Eq, inst.arg(0), sought);
    let branch = Inst::new(Opcode::Branch, Type::Void, &[is_equal]);
    function[last] = function.with_edges(branch, [(yes.0, &yes.1[..]), (no.0, &no.1[..])]);
    for (old, new) in old.into_iter().zip(function.edges(last)) {
        let bindings = Vec::from_iter(function.bindings(Anchor::Edge(old)).cloned());
        function.bind_copies(Anchor::Edge(new), bindings);
    }
    Some(())
}

fn is_dead(function: &Function, edge: Edge) -> bool {
    function
        .first_inst(function.target(edge))
        .is_some_and(|first| function[first].op == Opcode::Unreachable)
}

/// The other edge of a branch, if one leads straight to `unreachable`.
#[inline]
fn only_live_edge(function: &Function, last: Value) -> Option<Edge> {
    if function[last].op != Opcode::Branch {
        return None;
    }
    let dead = function.edges(last).position(|edge| is_dead(function, edge))?;
    Some(function.edge(last, 1 - dead))
}

#[inline]
fn are_alike(function: &Function, last: Value) -> bool {
    let first = function.edge(last, 0);
    // The second edge of a `check_unwind` also stops the unwinding.
    function[last].op != Opcode::CheckUnwind
        && function.edges(last).skip(1).all(|edge| {
            function.target(edge) == function.target(first)
                && function.edge_args(edge) == function.edge_args(first)
        })
}

impl SimplifyCfg {
    /// Replaces the parameters that have a single definition, and says whether there were any.
    fn drop_copies(&mut self, function: &mut Function, analyses: &Analyses) -> bool {
        let cfg = analyses.cfg(function);
        if cfg.order()[1..].iter().all(|&block| function.params(block).is_empty()) {
            return false;
        }
        let definitions = analyses.definitions(function);
        if definitions.copies().is_empty() {
            return false;
        }
        for &(param, source) in definitions.copies() {
            function.replace(param, source);
        }
        for &block in &cfg.order()[1..] {
            let params = function.params(block).iter();
            self.is_kept.clear();
            self.is_kept.extend(params.map(|&param| definitions.source(param).is_none()));
            if self.is_kept.contains(&false) {
                super::retain_params(function, cfg, block, &self.is_kept);
            }
        }
        true
    }

    /// Runs on successors first, so one step skips a whole chain of empty blocks.
    #[inline]
    fn skip_empty_successors(&mut self, function: &mut Function, cfg: &Cfg, block: Block) -> bool {
        let is_skipped = may_skip(function, cfg, &self.nodes, block);
        let mut has_changed = false;
        for edge in function.successors(block) {
            if self.nodes[function.target(edge)].is_skipped {
                self.skip(function, edge);
                has_changed = true;
            }
            // A skipped block has only forward edges into it, so it is sure to go.
            self.nodes[function.target(edge)].predecessors += u32::from(!is_skipped);
        }
        if is_skipped {
            self.nodes[block].is_skipped = true;
            self.positions.grow(function.value_count(), 0);
            for (position, &param) in function.params(block).iter().enumerate() {
                self.positions[param] = position as u32;
            }
        }
        let edges = function.successors(block).len() as u32;
        if has_changed && edges > 1 && are_alike(function, terminator(function, block)) {
            let last = terminator(function, block);
            let edge = function.edge(last, 0);
            function.merge_edge_bindings(last);
            function.keep_only_edge(last, edge);
            self.nodes[function.target(edge)].predecessors -= edges - 1;
        }
        has_changed
    }

    fn skip(&mut self, function: &mut Function, edge: Edge) {
        let empty = function.target(edge);
        let onward = function.edge(terminator(function, empty), 0);
        self.args.clear();
        self.args.extend((0..function.edge_args(onward).len()).map(|position| {
            let arg = function.resolve_and_shorten(function.edge_args(onward)[position]);
            if function.block_of(arg) == Some(empty) {
                function.edge_args(edge)[self.positions[arg] as usize]
            } else {
                arg
            }
        }));
        if function.has_bindings() {
            self.copy_bindings(function, edge, onward);
        }
        function.redirect(edge, function.target(onward), &self.args);
    }

    /// Gives an edge the bindings of the block that it is about to skip.
    fn copy_bindings(&self, function: &mut Function, edge: Edge, onward: Edge) {
        let empty = function.target(edge);
        let passed = |value: Value| {
            let position = *self.positions.get(value)? as usize;
            (function.params(empty).get(position) == Some(&value))
                .then(|| function.edge_args(edge)[position])
        };
        let skipped = [Anchor::Start(empty), Anchor::Edge(onward)].map(|it| function.bindings(it));
        let copy = |it| {
            translated(function, it, |value| {
                function.block_of(value).map(|_| passed(value).unwrap_or(value))
            })
        };
        let copies = Vec::from_iter(skipped.into_iter().flatten().map(copy));
        function.bind_copies(Anchor::Edge(edge), copies);
    }

    #[inline]
    fn absorb_successors(&mut self, function: &mut Function, block: Block) -> bool {
        if self.nodes[block].predecessors == 0 && block != Function::ENTRY {
            return false;
        }
        let mut has_changed = false;
        loop {
            let jump = terminator(function, block);
            if function[jump].op != Opcode::Jump {
                return has_changed;
            }
            let edge = function.edge(jump, 0);
            let next = function.target(edge);
            if self.nodes[next].predecessors != 1 {
                return has_changed;
            }
            self.nodes[next].predecessors = 0;
            for position in 0..function.params(next).len() {
                function
                    .replace(function.params(next)[position], function.edge_args(edge)[position]);
            }
            function.retain_params(next, |_| false);
            function.remove(jump);
            if let Some(first) = function.first_inst(next) {
                function.move_tail(first, block);
            }
            if function.is_cold(next) && block != Function::ENTRY {
                function.set_cold(block, true);
            }
            has_changed = true;
        }
    }
}

/// Whether a block only jumps, and nothing is lost when edges go around it.
#[inline]
fn may_skip(function: &Function, cfg: &Cfg, nodes: &Table<Block, Node>, block: Block) -> bool {
    let Some(jump) = function.first_inst(block).filter(|&first| function[first].op == Opcode::Jump)
    else {
        return false;
    };
    let edge = function.edge(jump, 0);
    let target = function.target(edge);
    let is_preheader = cfg.is_header(target) && cfg.position(target) > cfg.position(block);
    let loses_hint = function.is_cold(block) && !function.is_cold(target);
    if block == Function::ENTRY || cfg.is_header(block) || is_preheader || loses_hint {
        return false;
    }
    // With another way into the target, nothing after the jump can use the block's parameters.
    let params = function.params(block).len();
    let is_private = params == 0 || cfg.predecessors(target).len() > 1;
    let is_passed_on = nodes[target].is_skipped;
    let last = if is_passed_on { function.edge(terminator(function, target), 0) } else { edge };
    let is_small = function.edge_args(last).len() <= params + MAX_NEW_ARGS;
    // A jump would hand a long list further up, and its block can absorb this one anyway.
    let is_branched_to_once = matches!(cfg.predecessors(block),
        [only] if function[terminator(function, only.block)].op != Opcode::Jump);
    is_private && (is_small || is_branched_to_once)
}
