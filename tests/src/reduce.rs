//! Shrinks a failing case while it still fails.
//!
//! Every candidate must verify and stay fully defined, so that what is left is a bug in the
//! compiler and not of the case. No pass is used, since a pass may be what is wrong.

use farrier_ir::{Cfg, Function, Inst, Interpreter, Opcode, Symbol, Type, Value, parse};

use crate::Case;

/// A way to simplify one instruction or parameter. It does nothing where it does not apply.
#[derive(Clone, Copy, Debug)]
enum Edit {
    /// Ends the function where the terminator was.
    Return,
    /// Makes the terminator a jump along its first or last edge.
    KeepEdge { is_last: bool },
    /// Drops it, with this constant for its results.
    Constant(u128),
    /// Drops it for the operand in this place; a parameter, for that edge's argument.
    Forward(usize),
    /// Joins the blocks of a jump.
    Merge,
}

const EDITS: [Edit; 9] = [
    Edit::Return,
    Edit::KeepEdge { is_last: false },
    Edit::KeepEdge { is_last: true },
    Edit::Constant(0),
    Edit::Forward(0),
    Edit::Forward(1),
    Edit::Forward(2),
    Edit::Constant(1),
    Edit::Merge,
];

struct Reducer<F> {
    best: Case,
    still_fails: F,
    fuel: u64,
}

/// A small case for which `still_fails` holds, as it does for `case`.
pub fn reduce(case: &Case, still_fails: impl FnMut(&Case) -> bool) -> Case {
    let Some(fuel) = work_if_defined(case, u64::MAX) else { return case.clone() };
    let mut reducer = Reducer { best: case.clone(), still_fails, fuel: 2 * fuel + 1000 };
    while reducer.round() {}
    reducer.best
}

/// The fuel that a case takes, if its outcomes are the same whatever the IR leaves open.
fn work_if_defined(case: &Case, fuel: u64) -> Option<u64> {
    let [plain, varied] = [0, 3].map(|variation| {
        let mut interpreter = Interpreter::varied(&case.module, variation).ok()?;
        interpreter.set_fuel(fuel.min(Case::FUEL));
        Some((case.run_in(&mut interpreter).ok()?, fuel.min(Case::FUEL) - interpreter.fuel()))
    });
    plain.filter(|plain| Some(plain) == varied.as_ref()).map(|(_, work)| work)
}

impl<F: FnMut(&Case) -> bool> Reducer<F> {
    fn attempt(&mut self, candidate: Case) -> bool {
        let is_better =
            work_if_defined(&candidate, self.fuel).is_some() && (self.still_fails)(&candidate);
        if is_better {
            self.best = candidate;
        }
        is_better
    }

    /// Whether anything changed.
    fn round(&mut self) -> bool {
        let before = self.best.to_string();
        for position in (0..self.best.calls.len()).rev() {
            let mut candidate = self.best.clone();
            candidate.calls.remove(position);
            self.attempt(candidate);
        }
        for edit in EDITS {
            self.drop_unused_symbols();
            let symbols: Vec<_> = self.best.module.functions().map(|(symbol, _)| symbol).collect();
            symbols.into_iter().for_each(|symbol| self.edit_by_halves(symbol, edit));
        }
        self.best.to_string() != before
    }

    /// Tries an edit on all places at once, and then on each half of what did not work.
    fn edit_by_halves(&mut self, symbol: Symbol, edit: Edit) {
        let all = self.best.module.function(symbol).map(places).unwrap_or_default();
        let mut groups = vec![&all[..]];
        while let Some(group) = groups.pop() {
            let mut candidate = self.best.clone();
            let mut functions = candidate.module.functions_mut().1;
            let Some((_, function)) = functions.find(|each| each.0 == symbol) else { return };
            drop(functions);
            let live = places(function);
            let group_live = group.iter().filter(|place| live.contains(place));
            let changes = group_live.filter(|&&place| apply(function, edit, place)).count();
            function.resolve_aliases();
            if changes > 0 && !self.attempt(candidate) && changes > 1 {
                let (first, second) = group.split_at(group.len() / 2);
                groups.extend([first, second]);
            }
        }
    }

    /// Drops the symbols that nothing names, and renumbers what is left.
    fn drop_unused_symbols(&mut self) {
        let text = self.best.module.to_string();
        let mut items = items(&text);
        for position in (0..items.len()).rev() {
            let item = std::mem::take(&mut items[position]);
            let (pointer, calls) =
                (self.best.module.declarations.pointer(), self.best.calls.clone());
            if !parse(&items.concat(), pointer)
                .is_ok_and(|module| self.attempt(Case { module, calls }))
            {
                items[position] = item;
            }
        }
    }
}

/// The text of each symbol of a printed module.
fn items(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !line.starts_with([' ', '\n', 'v']) && !line.trim_end().ends_with(['{', '[', ':']) {
            items.push(&text[start..end]);
            start = end;
        }
    }
    items
}

/// The reachable instructions, and the parameters of blocks other than the entry.
fn places(function: &Function) -> Vec<Value> {
    let mut places = Vec::new();
    for &block in Cfg::of(function).order() {
        places.extend(function.params(block).iter().filter(|_| block != Function::ENTRY));
        places.extend(function.insts(block));
    }
    places
}

fn apply(function: &mut Function, edit: Edit, place: Value) -> bool {
    let (inst, edges) = (function[place], function.edges(place));
    match edit {
        _ if inst.op == Opcode::Param => return replace_param(function, edit, place),
        Edit::Return if inst.op.is_terminator() && inst.op != Opcode::Return => {
            return_instead(function, place)
        }
        Edit::KeepEdge { is_last } if edges.len() > 0 && inst.op != Opcode::Jump => {
            let position = if is_last { edges.len() - 1 } else { 0 };
            function.keep_only_edge(place, function.edge(place, position));
        }
        Edit::Merge if inst.op == Opcode::Jump => return merge(function, place),
        _ if inst.op.is_terminator() => return false,
        Edit::Constant(0) if inst.ty == Type::Void => function.remove(place),
        Edit::Constant(bits) if inst.ty != Type::Void => {
            for result in function.results(place) {
                let constant = function.constant(function.ty(result), bits);
                function.replace(result, constant);
            }
        }
        Edit::Forward(position) if function.results(place).len() == 1 => {
            let operand = function.args(place).get(position).copied();
            let Some(operand) = operand.filter(|&operand| function.ty(operand) == inst.ty) else {
                return false;
            };
            function.replace(place, operand);
        }
        _ => return false,
    }
    true
}

fn return_instead(function: &mut Function, terminator: Value) {
    let results = function.signature().results.clone();
    let zeros: Vec<_> = results.iter().map(|result| function.constant(result.ty, 0)).collect();
    let end = function.add_with_list(Inst::new(Opcode::Return, Type::Void, &[]), zeros, []);
    function.insert_before(terminator, end);
    function.remove(terminator);
}

fn replace_param(function: &mut Function, edit: Edit, param: Value) -> bool {
    let (Some(block), cfg) = (function.block_of(param), Cfg::of(function)) else { return false };
    let position = function.params(block).iter().take_while(|&&other| other != param).count();
    let replacement = match (edit, cfg.predecessors(block)) {
        (Edit::Constant(bits), _) => function.constant(function.ty(param), bits),
        (Edit::Forward(edge), edges) if edge < edges.len() => {
            function.edge_args(edges[edge].edge)[position]
        }
        _ => return false,
    };
    if function.resolve(replacement) == param {
        return false;
    }
    for from in cfg.predecessors(block) {
        function.retain_edge_args(from.edge, |at| at != position);
    }
    function.retain_params(block, |at| at != position);
    function.replace(param, replacement);
    true
}

fn merge(function: &mut Function, jump: Value) -> bool {
    let target = function.target(function.edge(jump, 0));
    let is_only_way =
        function.params(target).is_empty() && Cfg::of(function).predecessors(target).len() == 1;
    let (true, Some(block), Some(first)) =
        (is_only_way, function.block_of(jump), function.first_inst(target))
    else {
        return false;
    };
    function.remove(jump);
    function.move_tail(first, block);
    true
}
