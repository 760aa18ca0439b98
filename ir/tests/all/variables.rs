//! The builder's SSA construction, against a simulation with plain mutable variables.

use farrier_ir::{
    Block, Builder, BuilderBuffers, Case, Convention, Entity, Function, InstBuilder, IntCond,
    Interpreter, Linkage, Module, Operations, Signature, Type, Variable,
};
use fastrand::Rng;

use crate::dominators::random_graph;

/// Variable 0 counts the blocks that have run, and variable 1 steers.
const STEPS: u32 = 60;

struct Program {
    graph: Vec<Vec<usize>>,
    variables: usize,
    /// For each block: `to = from * 3 + other + 1`, or a plain copy if `other` is `to`.
    statements: Vec<Vec<[usize; 3]>>,
}

impl Program {
    fn random(random: &mut Rng) -> Self {
        let (graph, variables) = (random_graph(random), [3, 5, 12, 150][random.usize(..4)]);
        let mut block = |_| {
            let count = random.usize(..3 + variables / 10);
            (0..count).map(|_| [(); 3].map(|()| random.usize(1..variables))).collect()
        };
        Self { statements: graph.iter().map(&mut block).collect(), graph, variables }
    }

    /// Only some variables are read at the end, so that others are dead on the way.
    fn observed(&self) -> impl Iterator<Item = usize> {
        (1..self.variables).step_by(2)
    }

    fn simulate(&self, input: u32) -> Vec<u128> {
        let (mut values, mut block) = (vec![0u32; self.variables], 0);
        values[1] = input;
        loop {
            for &[to, from, other] in &self.statements[block] {
                let sum = values[from].wrapping_mul(3).wrapping_add(values[other]).wrapping_add(1);
                values[to] = if other == to { values[from] } else { sum };
            }
            values[0] += 1;
            let targets = &self.graph[block];
            if values[0] == STEPS || targets.is_empty() {
                return self.observed().map(|at| values[at].into()).collect();
            }
            block = targets[(values[1] ^ values[0]) as usize % targets.len()];
        }
    }

    /// The blocks are written in a random order, and each in two visits.
    fn build(&self, b: &mut Builder<'_>, random: &mut Rng) {
        let variables: Vec<_> = (0..self.variables).map(|_| b.add_variable(Type::I32)).collect();
        self.graph[1..].iter().for_each(|_| _ = b.add_block());
        let exit = b.add_block();
        b.set(variables[1], b.param(0));
        let mut order: Vec<_> = (0..self.graph.len()).collect();
        for is_last_visit in [false, true] {
            random.shuffle(&mut order);
            for &block in &order {
                b.switch_to(Block::new(block));
                let (first, last) =
                    self.statements[block].split_at(self.statements[block].len() / 2);
                for &statement in if is_last_visit { last } else { first } {
                    assign(b, statement.map(|at| variables[at]));
                }
                if is_last_visit {
                    terminate(b, &variables, &self.graph[block], exit);
                }
            }
        }
        b.switch_to(exit);
        let results: Vec<_> = self.observed().map(|at| b.get(variables[at])).collect();
        b.ret(&results);
    }
}

fn assign(b: &mut Builder<'_>, [to, from, other]: [Variable; 3]) {
    let mut value = b.get(from);
    if other != to {
        let (three, one, other) = (b.iconst(Type::I32, 3), b.iconst(Type::I32, 1), b.get(other));
        value = b.imul(value, three);
        value = b.iadd(value, other);
        value = b.iadd(value, one);
    }
    b.set(to, value);
}

fn terminate(b: &mut Builder<'_>, variables: &[Variable], targets: &[usize], exit: Block) {
    if targets.is_empty() {
        return b.jump(exit, &[]);
    }
    let [one, limit, count] =
        [1, STEPS.into(), targets.len() as i64].map(|n| b.iconst(Type::I32, n));
    let (steps, steering) = (b.get(variables[0]), b.get(variables[1]));
    let steps = b.iadd(steps, one);
    b.set(variables[0], steps);
    let mixed = b.xor(steering, steps);
    let (choice, is_done) = (b.urem(mixed, count), b.icmp(IntCond::Eq, steps, limit));
    let choice = b.select(is_done, count, choice);
    let blocks = std::iter::once(exit).chain(targets.iter().map(|&to| Block::new(to)));
    let edges: Vec<_> = blocks.map(|block| (block, &[][..])).collect();
    let cases = (0..targets.len() as u32).map(|at| Case { value: at.into(), edge: at + 1 });
    b.switch(choice, &edges, &cases.collect::<Vec<_>>());
}

#[test]
fn random_programs_agree_with_a_simulation() {
    let mut buffers = BuilderBuffers::default();
    for seed in 0..600 {
        let random = &mut Rng::with_seed(seed);
        let (program, mut module) = (Program::random(random), Module::new(Type::I32));
        let results = program.observed().map(|_| Type::I32);
        let signature = Signature::new(Convention::Fast, [Type::I32], results);
        let mut function = Function::new(&signature);
        let mut builder = Builder::new(&mut function, &module.declarations, &mut buffers);
        program.build(&mut builder, random);
        builder.finish();
        let symbol = module.declarations.declare_function("f", Linkage::Export, signature).unwrap();
        module.define_function(symbol, function).unwrap();
        let mut interpreter =
            Interpreter::new(&module).unwrap_or_else(|e| panic!("seed {seed}: {e}"));
        for input in [0, random.u32(..), random.u32(..)] {
            let results = interpreter.call("f", &[input.into()]);
            assert_eq!(results, Ok(program.simulate(input)), "seed {seed}");
        }
    }
}

#[test]
fn only_a_variable_that_is_live_and_differs_gets_a_parameter() {
    let (module, mut buffers) = (Module::new(Type::I32), BuilderBuffers::default());
    let mut function = Function::new(&Signature::new(Convention::C, [Type::I32], [Type::I32]));
    let mut b = Builder::new(&mut function, &module.declarations, &mut buffers);
    let [changed, unchanged, dead] = [(); 3].map(|()| b.add_variable(Type::I32));
    let (arm, join, input) = (b.add_block(), b.add_block(), b.param(0));
    b.set(unchanged, input);
    b.branch(input, (arm, &[]), (join, &[]));
    b.switch_to(arm);
    let old = b.get(dead);
    let new = b.iadd(old, input);
    b.set(changed, new);
    b.set(dead, new);
    b.jump(join, &[]);
    b.switch_to(join);
    let (x, y) = (b.get(changed), b.get(unchanged));
    let sum = b.iadd(x, y);
    b.ret(&[sum]);
    b.finish();
    assert_eq!((function.params(arm).len(), function.params(join).len()), (0, 1));
}

#[test]
fn the_verifier_names_a_builder_error() {
    let cause = |build: fn(Builder<'_>, Variable)| {
        let signature = Signature::new(Convention::C, [], [Type::F32]);
        let (mut function, module) = (Function::new(&signature), Module::new(Type::I64));
        let mut buffers = BuilderBuffers::default();
        let mut builder = Builder::new(&mut function, &module.declarations, &mut buffers);
        let variable = builder.add_variable(Type::F32);
        build(builder, variable);
        farrier_ir::verify_function(&function, &module.declarations).unwrap_err().to_string()
    };
    let late = cause(|mut builder, variable| {
        let one = builder.f32const(1.0);
        builder.ret(&[one]);
        builder.set(variable, one);
        builder.finish();
    });
    assert!(late.contains("after its block's terminator"), "{late}");
    let float = cause(|mut builder, _| {
        let one = builder.iconst(Type::F32, 1);
        builder.ret(&[one]);
        builder.finish();
    });
    assert!(float.contains("`iconst` was given a float type"), "{float}");
    let unfinished = cause(|mut builder, variable| {
        let zero = builder.get(variable);
        builder.ret(&[zero]);
    });
    assert!(unfinished.contains("call `Builder::finish`"), "{unfinished}");
}

#[test]
fn signatures_take_every_kind_of_list() {
    let (c, int) = (Convention::C, Type::I32);
    let signed = farrier_ir::Param::extended(int, farrier_ir::Extension::Sign);
    assert_eq!(Signature::new(c, [], []).to_string(), "()");
    assert_eq!(Signature::new(c, [], [signed.clone()]).to_string(), "() -> i32 sext");
    assert_eq!(Signature::new(c, [int.into()], [signed]).to_string(), "(i32) -> i32 sext");
    assert_eq!(Signature::new(c, vec![int], None).to_string(), "(i32)");
    assert_eq!(Signature::new(c, (0..2).map(|_| int), []).to_string(), "(i32, i32)");
}

#[test]
fn a_body_declares_its_callee_and_has_a_negative_case() {
    let (mut module, signature) =
        (Module::new(Type::I64), Signature::new(Convention::C, [Type::I32], []));
    let (mut function, mut buffers) = (Function::new(&signature), BuilderBuffers::default());
    let mut builder = Builder::declaring(&mut function, &mut module.declarations, &mut buffers);
    let (other, negative) = (builder.add_block(), builder.add_block());
    let cases = [Case { value: -2i32 as u64, edge: 1 }];
    builder.switch(builder.param(0), &[(other, &[]), (negative, &[])], &cases);
    builder.switch_to(negative);
    let exit =
        builder.declarations_mut().declare_function("exit", Linkage::Import, signature).unwrap();
    builder.call(exit, &[builder.param(0)]);
    builder.jump(other, &[]);
    builder.switch_to(other);
    builder.ret(&[]);
    builder.finish();
    farrier_ir::verify_function(&function, &module.declarations).unwrap();
    let switch = function.last_inst(Function::ENTRY).unwrap();
    assert_eq!(function.cases(switch), [Case { value: 0xffff_fffe, edge: 1 }]);
    assert!(function.display(&module.declarations).to_string().contains("call @exit(%0)"));
}
