//! Random nests of blocks, loops and branches over a few locals, against a direct evaluation.
//!
//! They aim at the translation of locals into SSA values, and at the bounds checks that it leaves
//! out and the addresses that it shares: every local is an address near one end of the memory.

use farrier::Host;
use farrier::Target;
use farrier::rayon::prelude::*;
use farrier::wasm::{Module, Options, Script};
use farrier_ir::{Function, ModuleSource, Type};
use fastrand::Rng;

use super::{Setup, targets};

const MEMORY_BYTES: u32 = 65_536;

const PREAMBLE: &str = r#"(memory 1)
    (func $fill (local $at i32)
        (loop (i32.store8 (local.get $at) (i32.rem_u (local.get $at) (i32.const 251)))
            (local.tee $at (i32.add (local.get $at) (i32.const 1)))
            (br_if 0 (i32.ne (i32.const 65536)))))
    (start $fill)
    (global $hash (export "hash") (mut i32) (i32.const 0))
    (global $fuel (mut i32) (i32.const 0))
    (func $mix (param i32) (result i32)
        (if (i32.eqz (global.get $fuel)) (then unreachable))
        (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1)))
        (i32.mul (i32.xor (global.get $hash) (local.get 0)) (i32.const 0x2545f491))
        (global.set $hash (i32.rotl (i32.const 13)))
        (global.get $hash))"#;

/// A number below 4 that depends on all that has happened.
const DIE: &str = "(i32.and (call $mix (i32.const 1)) (i32.const 3))";

enum Node {
    Set { to: usize, from: usize, plus: i32 },
    Observe(usize),
    Load { from: usize, plus: i32, offset: u32, is_observed: bool },
    Block(Vec<Node>),
    Loop(Vec<Node>),
    If(Vec<Node>, Vec<Node>),
    Branch(usize),
    BranchIf(usize),
    Table([usize; 4]),
}

/// Why the nodes of a list stop running.
enum Exit {
    Branch(usize),
    Trap(&'static str),
}

fn random_nodes(random: &mut Rng, locals: usize, depth: usize) -> Vec<Node> {
    let node = |random: &mut Rng| {
        let (to, from, plus) = (random.usize(..locals), random.usize(..locals), random.i32(-9..9));
        let inner = |random: &mut Rng| random_nodes(random, locals, depth + 1);
        match random.u8(..if depth < 5 { 24 } else { 16 }) {
            0..4 => Node::Set { to, from, plus },
            4 => Node::Set { to, from, plus: 0 },
            5..9 => Node::Observe(from),
            9 => Node::Block(ladder(random, from)),
            10 | 11 => Node::Load {
                from,
                plus: plus * random.i32(0..2),
                offset: random.u32(..24),
                is_observed: random.bool(),
            },
            12 | 13 => Node::BranchIf(random.usize(..=depth)),
            14 if depth > 1 => Node::Branch(random.usize(..=depth)),
            15 if depth > 1 => Node::Table([(); 4].map(|()| random.usize(..=depth))),
            14..18 => Node::Observe(to),
            18 | 19 => Node::Block(inner(random)),
            20 | 21 => Node::Loop(inner(random)),
            22 => Node::If(inner(random), Vec::new()),
            _ => Node::If(inner(random), inner(random)),
        }
    };
    (0..random.usize(..if depth == 0 { 24 } else { 8 })).map(|_| node(random)).collect()
}

/// Loads that each reach about one byte further, so that one is the first to pass the end.
fn ladder(random: &mut Rng, from: usize) -> Vec<Node> {
    let (mut plus, mut offset) = (random.i32(-2..2), random.u32(..20));
    let rung = |_| {
        match random.u8(..5) {
            0 | 1 => plus += 1,
            2 | 3 => offset += 1,
            _ => plus -= 1,
        }
        Node::Load { from, plus, offset, is_observed: random.bool() }
    };
    (0..8).map(rung).collect()
}

fn text(nodes: &[Node]) -> String {
    let sum = |from, plus| match plus {
        0 => format!("(local.get {from})"),
        _ => format!("(i32.add (local.get {from}) (i32.const {plus}))"),
    };
    let line = |node: &Node| match *node {
        Node::Set { to, from, plus } => format!("(local.set {to} {})\n", sum(from, plus)),
        Node::Observe(local) => format!("(drop (call $mix (local.get {local})))\n"),
        Node::Load { from, plus, offset, is_observed } => {
            let user = if is_observed { "call $mix" } else { "" };
            format!("(i32.load offset={offset} {}) {user} drop\n", sum(from, plus))
        }
        Node::Block(ref body) => format!("(block\n{})\n", text(body)),
        Node::Loop(ref body) => format!("(loop (drop {DIE})\n{})\n", text(body)),
        Node::If(ref yes, ref no) if no.is_empty() => format!("(if {DIE} (then\n{}))\n", text(yes)),
        Node::If(ref yes, ref no) => {
            format!("(if {DIE} (then\n{}) (else\n{}))\n", text(yes), text(no))
        }
        Node::Branch(depth) => format!("(br {depth})\n"),
        Node::BranchIf(depth) => format!("(br_if {depth} (i32.eqz {DIE}))\n"),
        Node::Table([a, b, c, d]) => format!("(br_table {a} {b} {c} {d} {DIE})\n"),
    };
    nodes.iter().map(line).collect()
}

struct Evaluator {
    locals: Vec<u32>,
    hash: u32,
    fuel: u32,
}

impl Evaluator {
    fn mix(&mut self, value: u32) -> Result<u32, Exit> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Exit::Trap("unreachable"))?;
        self.hash = (self.hash ^ value).wrapping_mul(0x2545_f491).rotate_left(13);
        Ok(self.hash)
    }

    fn roll(&mut self) -> Result<usize, Exit> {
        Ok(self.mix(1)? as usize & 3)
    }

    /// Says whether the body was left by a branch to its own label.
    fn labelled(&mut self, body: &[Node]) -> Result<bool, Exit> {
        match body.iter().try_for_each(|node| self.run(node)) {
            Ok(()) => Ok(false),
            Err(Exit::Branch(0)) => Ok(true),
            Err(Exit::Branch(depth)) => Err(Exit::Branch(depth - 1)),
            Err(trap) => Err(trap),
        }
    }

    fn run(&mut self, node: &Node) -> Result<(), Exit> {
        match *node {
            Node::Set { to, from, plus } => {
                self.locals[to] = self.locals[from].wrapping_add_signed(plus)
            }
            Node::Observe(local) => _ = self.mix(self.locals[local])?,
            Node::Load { from, plus, offset, is_observed } => {
                let index = self.locals[from].wrapping_add_signed(plus);
                if index > MEMORY_BYTES - 4 - offset {
                    return Err(Exit::Trap("out of bounds memory access"));
                }
                let bytes = [0, 1, 2, 3].map(|byte| ((index + offset + byte) % 251) as u8);
                if is_observed {
                    self.mix(u32::from_le_bytes(bytes))?;
                }
            }
            Node::Block(ref body) => _ = self.labelled(body)?,
            Node::Loop(ref body) => while self.roll().and_then(|_| self.labelled(body))? {},
            Node::If(ref yes, ref no) => {
                let arm = if self.roll()? != 0 { yes } else { no };
                self.labelled(arm)?;
            }
            Node::Branch(depth) => return Err(Exit::Branch(depth)),
            Node::BranchIf(depth) if self.roll()? == 0 => return Err(Exit::Branch(depth)),
            Node::BranchIf(_) => {}
            Node::Table(depths) => return Err(Exit::Branch(depths[self.roll()?])),
        }
        Ok(())
    }
}

/// A function that runs `body`, and its assertions. It traps once it has mixed `fuel` values.
fn function(name: u64, locals: usize, body: Vec<Node>, fuel: u32) -> (String, String) {
    let start = (1..locals).step_by(2).map(|to| Node::Set { to, from: 0, plus: to as i32 % 7 });
    let nodes: Vec<_> =
        start.chain([Node::Block(body)]).chain((0..locals).map(Node::Observe)).collect();
    let definition = format!(
        "(func (export \"{name}\") (param i32) (local{})
         (global.set $hash (local.get 0)) (global.set $fuel (i32.const {fuel}))\n{})\n",
        " i32".repeat(locals - 1),
        text(&nodes)
    );
    let assertions =
        [500, MEMORY_BYTES - 60, MEMORY_BYTES - 35, MEMORY_BYTES - 26].map(|argument| {
            let mut evaluator = Evaluator { locals: vec![0; locals], hash: argument, fuel };
            evaluator.locals[0] = argument;
            let invoke = format!("(invoke \"{name}\" (i32.const {argument}))");
            let call = match evaluator.labelled(&nodes) {
                Err(Exit::Trap(message)) => format!("(assert_trap {invoke} \"{message}\")"),
                _ => format!("(assert_return {invoke})"),
            };
            format!("{call} (assert_return (get \"hash\") (i32.const {}))\n", evaluator.hash)
        });
    (definition, assertions.concat())
}

fn check(setup: &Setup, (definitions, assertions): (String, String)) {
    let text = format!("(module {PREAMBLE}\n{definitions})\n{assertions}");
    let script = Script::new(&setup.compiler, &setup.toolchain).with_host(Host::spawn);
    let report = script.with_bounds_checks(setup.bounds_checks).run("nests", &text).unwrap();
    assert!(report.failed == 0 && report.passed > 0, "{setup}: {:?}", report.messages.first());
}

/// `FARRIER_NESTS=N` tries more on each setup. A function's name is its seed.
#[test]
fn random_nests_agree_with_their_evaluation() {
    let count = std::env::var("FARRIER_NESTS").map_or(40, |count| count.parse().unwrap());
    Setup::all().par_iter().enumerate().for_each(|(turn, setup)| {
        let of_seed = |seed| {
            let random = &mut Rng::with_seed(seed);
            let locals = random.usize(1..7);
            function(seed, locals, random_nodes(random, locals, 0), 300)
        };
        check(setup, (0..count).map(|number| of_seed(turn as u64 * count + number)).unzip());
    });
}

/// Checks a function whose locals would need too many parameters, and so are mostly kept in memory.
fn check_with_slots(locals: usize, body: Vec<Node>) {
    let nest = function(0, locals, body, 20_000);
    let binary = wat::parse_str(format!("(module {PREAMBLE} {})", nest.0)).unwrap();
    let module = Module::parse(&binary, &Options::new(Type::I64)).unwrap();
    let mut translated = Function::default();
    module.build_function(2, &mut translated, &mut Default::default()).unwrap();
    assert!(translated.slots().len() > locals * 9 / 10);
    for (target, preset) in
        targets().filter(Target::is_baseline).zip(["O3", "O2", "O0"].iter().cycle())
    {
        check(&Setup::new(&target, preset, false), nest.clone());
    }
}

#[test]
fn many_locals_on_many_back_edges() {
    const COUNT: usize = 1500;
    let step = |to| [Node::Set { to, from: to, plus: 3 }, Node::BranchIf(0)];
    check_with_slots(COUNT, vec![Node::Loop((0..COUNT).flat_map(step).collect())]);
}

#[test]
fn many_locals_in_many_loops() {
    const COUNT: usize = 400;
    let changes = (0..COUNT).map(|to| Node::Set { to, from: (to + 1) % COUNT, plus: 3 });
    let around = |mut body: Vec<Node>, _| {
        let rarely = |node| Node::If(Vec::new(), vec![node]);
        body.push(rarely(rarely(rarely(Node::BranchIf(3)))));
        vec![Node::Loop(body)]
    };
    check_with_slots(COUNT, (0..COUNT).fold(changes.collect(), around));
}
