//! Random nests of control flow over a few locals: the writes that reach each read in the IR must be
//! just those that reach it in the source. Nothing runs, so every path counts, however unlikely.

use std::collections::BTreeMap;
use std::fmt::Write;

use farrier_ir::{Cfg, Function, ModuleSource, Opcode, Type, verify_function};
use farrier_wasm::{Module, Options};
use fastrand::Rng;

const LOCALS: usize = 3;
/// One more local is never written, and decides every branch.
const CONDITION: usize = 0;
const FUNCTIONS_PER_MODULE: u64 = 500;

/// A set of the constants below 64. Each write is of its own position, and locals start at 0.
type Constants = u64;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Block,
    Loop,
    If,
    Else,
    End,
    Branch(usize),
    BranchIf(usize),
    Table(usize, usize),
    Write(usize),
    Copy(usize, usize),
    Read(usize),
}

/// Each body has its own mix of steps, since a bug may need some kinds to be absent.
fn random_body(random: &mut Rng) -> Vec<Step> {
    let weights = [3, 5, 2, 2, 4, 2, 6, 1, 3, 1, 2].map(|most| random.usize(..=most) + most / 4);
    let kinds = Vec::from_iter((0..weights.len()).flat_map(|kind| vec![kind; weights[kind]]));
    let (mut steps, mut open) = (vec![Step::Block], vec![Step::Block]);
    let locals = random.usize(1..=LOCALS);
    for _ in 0..random.usize(4..60) {
        let [near, far] = [(); 2].map(|()| random.usize(..open.len()));
        let [to, from] = [(); 2].map(|()| random.usize(..locals));
        let step = match kinds[random.usize(..kinds.len())] {
            0 => Step::Block,
            1 => Step::Loop,
            2 => Step::If,
            3 if open.pop_if(|frame| *frame == Step::If).is_some() => Step::Else,
            4 if open.len() > 1 && open.pop().is_some() => Step::End,
            5 => Step::Branch(near),
            7 => Step::Table(near, far),
            8 => Step::Write(to),
            9 => Step::Copy(to, from),
            10 => Step::Read(from),
            _ => Step::BranchIf(near),
        };
        if let Step::Block | Step::Loop | Step::If | Step::Else = step {
            open.push(step);
        }
        steps.push(step);
    }
    steps.extend(open.iter().map(|_| Step::End).chain((0..locals).map(Step::Read)));
    steps
}

/// A read stores the local at an address that tells its position.
fn text(steps: &[Step]) -> String {
    let (test, mut text) = (format!("local.get {CONDITION}"), String::new());
    for (at, step) in steps.iter().enumerate() {
        match *step {
            Step::Block => writeln!(text, "block"),
            Step::Loop => writeln!(text, "loop"),
            Step::If => writeln!(text, "{test} if"),
            Step::Else => writeln!(text, "else"),
            Step::End => writeln!(text, "end"),
            Step::Branch(depth) => writeln!(text, "br {depth}"),
            Step::BranchIf(depth) => writeln!(text, "{test} br_if {depth}"),
            Step::Table(first, second) => writeln!(text, "{test} br_table {first} {second}"),
            Step::Write(to) => writeln!(text, "i32.const {at} local.set {}", to + 1),
            Step::Copy(to, from) => writeln!(text, "local.get {} local.set {}", from + 1, to + 1),
            Step::Read(from) => writeln!(text, "i32.const {at} local.get {} i32.store", from + 1),
        }
        .unwrap();
    }
    format!("(func (param i32) (local{})\n{text})\n", " i32".repeat(LOCALS))
}

/// The positions that may come after each step.
fn successors(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut next = Vec::from_iter((1..=steps.len()).map(|after| vec![after]));
    // Each open construct: where it starts, and the steps that go to its label.
    let mut open: Vec<(usize, Vec<usize>)> = Vec::new();
    for (at, &step) in steps.iter().enumerate() {
        let depths = match step {
            Step::Branch(depth) | Step::BranchIf(depth) => vec![depth],
            Step::Table(first, second) => vec![first, second],
            Step::Else => vec![0],
            _ => vec![],
        };
        for depth in depths {
            open.iter_mut().nth_back(depth).unwrap().1.push(at);
        }
        match step {
            Step::Block | Step::Loop => open.push((at, vec![])),
            Step::If => open.push((at, vec![at])),
            Step::Branch(_) | Step::Table(..) => next[at].clear(),
            Step::Else => {
                next[at].clear();
                next[open.last_mut().unwrap().1.remove(0)].push(at + 1);
            }
            Step::End => {
                let (start, sources) = open.pop().unwrap();
                let label = if steps[start] == Step::Loop { start } else { at };
                sources.into_iter().for_each(|source| next[source].push(label));
            }
            _ => {}
        }
    }
    next
}

fn reaching_in_source(steps: &[Step]) -> BTreeMap<usize, Constants> {
    let (next, mut before) = (successors(steps), vec![[0; LOCALS]; steps.len() + 1]);
    let (mut work, mut reads) = (vec![(0, [1; LOCALS])], BTreeMap::new());
    while let Some((at, arriving)) = work.pop() {
        let mut locals = std::array::from_fn(|local| before[at][local] | arriving[local]);
        if std::mem::replace(&mut before[at], locals) == locals || at == steps.len() {
            continue;
        }
        match steps[at] {
            Step::Write(to) => locals[to] = 1 << at,
            Step::Copy(to, from) => locals[to] = locals[from],
            Step::Read(from) => _ = reads.insert(at, locals[from]),
            _ => {}
        }
        work.extend(next[at].iter().map(|&next| (next, locals)));
    }
    reads
}

fn reaching_in_ir(function: &Function) -> BTreeMap<usize, Constants> {
    let cfg = Cfg::of(function);
    let stores = cfg.order().iter().flat_map(|&block| function.insts(block));
    let stores = stores.map(|value| &function[value]).filter(|inst| inst.op == Opcode::Store);
    let constants_behind = |stored| {
        let (mut seen, mut done, mut constants) = (vec![stored], 0, 0);
        while let Some(&value) = seen.get(done) {
            done += 1;
            if let Some(bits) = function.as_constant(value) {
                constants |= 1 << bits;
                continue;
            }
            let block = function.block_of(value).unwrap();
            let position = function.params(block).iter().position(|&it| it == value).unwrap();
            for from in cfg.predecessors(block) {
                let argument = function.edge_args(from.edge)[position];
                seen.extend(Some(argument).filter(|it| !seen.contains(it)));
            }
        }
        constants
    };
    stores.map(|store| (store.access().offset as usize, constants_behind(store.arg(1)))).collect()
}

/// `FARRIER_BODIES=N` tries more.
#[test]
fn reads_get_the_writes_that_reach_them() {
    let count: u64 = std::env::var("FARRIER_BODIES").map_or(50_000, |it| it.parse().unwrap());
    let (mut function, mut buffers) = (Function::default(), Default::default());
    for first in (0..count).step_by(FUNCTIONS_PER_MODULE as usize) {
        let seeds = first..first + FUNCTIONS_PER_MODULE;
        let bodies = Vec::from_iter(seeds.map(|seed| random_body(&mut Rng::with_seed(seed))));
        let functions = String::from_iter(bodies.iter().map(|steps| text(steps)));
        let binary = wat::parse_str(format!("(module (memory 1) {functions})")).unwrap();
        let module = Module::parse(&binary, &Options::new(Type::I64)).unwrap();
        for (index, steps) in bodies.iter().enumerate() {
            module.build_function(index, &mut function, &mut buffers).unwrap();
            let verdict = verify_function(&function, module.declarations());
            let verdict = verdict.map(|()| reaching_in_ir(&function)).map_err(|it| it.to_string());
            let seed = first + index as u64;
            assert_eq!(verdict, Ok(reaching_in_source(steps)), "seed {seed}: {}", text(steps));
        }
    }
}
