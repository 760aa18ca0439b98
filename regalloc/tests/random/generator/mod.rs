//! Seeded register files and functions.
//!
//! Each instruction is made around a witness, a choice of registers that meets its constraints, so
//! the allocator has no excuse for failing. Control flow is arbitrary, irreducible loops included.

mod instruction;
pub(crate) mod machine;

use farrier_regalloc::{Class, Function, Operand, VReg};
use fastrand::Rng;
use machine::Machine;

/// What the functions may contain.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Full,
    /// No constants, and no definition that is both early and tied.
    Regalloc2,
}

struct Generator<'a> {
    random: &'a mut Rng,
    machine: &'a Machine,
    dialect: Dialect,
    function: Function,
    /// The values that may be used here.
    available: Vec<VReg>,
    constants: Vec<VReg>,
    /// How far back a use usually reaches, which sets the pressure.
    reach: usize,
}

/// Each block's successors. Every block has a predecessor before it.
fn control_flow(random: &mut Rng) -> Vec<Vec<usize>> {
    let limit = if random.u8(..16) == 0 { 60 } else { 12 };
    let count = random.usize(1..=limit);
    let mut successors = vec![Vec::new(); count];
    for block in 1..count {
        let source = if random.bool() { block - 1 } else { random.usize(..block) };
        successors[source].push(block);
    }
    for _ in 1..random.usize(1..=count) + count / 2 {
        let target = random.usize(1..count);
        let near = (target + random.usize(..3)).min(count - 1);
        let source = if random.bool() { near } else { random.usize(..count) };
        successors[source].push(target);
    }
    successors
}

/// For each block, a bit for each of its dominators.
fn dominators(successors: &[Vec<usize>]) -> Vec<u64> {
    let mut sets = vec![u64::MAX; successors.len()];
    sets[0] = 1;
    loop {
        let before = sets.clone();
        for (source, targets) in successors.iter().enumerate() {
            for &target in targets {
                sets[target] &= sets[source] | 1 << target;
            }
        }
        if sets == before {
            return sets;
        }
    }
}

pub(crate) fn function(random: &mut Rng, machine: &Machine, dialect: Dialect) -> Function {
    generate(random, machine, dialect, false).0
}

/// A function in which one block begins by using any value at all, and whether that one is defined
/// there.
pub(crate) fn function_with_stray_use(random: &mut Rng, machine: &Machine) -> (Function, bool) {
    generate(random, machine, Dialect::Full, true)
}

fn generate(
    random: &mut Rng,
    machine: &Machine,
    dialect: Dialect,
    has_stray_use: bool,
) -> (Function, bool) {
    let successors = control_flow(random);
    let stray_block = has_stray_use.then(|| random.usize(..successors.len()));
    let mut is_valid = true;
    let reach = random.usize(2..30);
    let (function, available, constants) = Default::default();
    let mut generator =
        Generator { random, machine, dialect, function, available, constants, reach };
    let params: Vec<Vec<VReg>> = (0..successors.len()).map(|at| generator.params(at)).collect();
    let mut defined: Vec<Vec<VReg>> = Vec::new();
    for (block, dominators) in dominators(&successors).into_iter().enumerate() {
        let above = (0..block).filter(|other| dominators >> other & 1 != 0);
        generator.available = above.flat_map(|other| defined[other].clone()).collect();
        let inherited = generator.available.len();
        generator.begin_block(block, &params[block]);
        if stray_block == Some(block) {
            is_valid = generator.stray_use();
        }
        generator.finish_block(&successors[block], &params);
        defined.push(generator.available.split_off(inherited));
    }
    (generator.function, is_valid)
}

impl Generator<'_> {
    fn class(&mut self) -> Class {
        Class(self.random.u8(..self.machine.file.class_count() as u8))
    }

    fn new_value(&mut self) -> VReg {
        let class = self.class();
        self.function.add_value(class)
    }

    fn params(&mut self, block: usize) -> Vec<VReg> {
        let limit = if block == 0 { 0 } else { [0, 2, 4, 12][self.random.usize(..4)] };
        (0..self.random.usize(..=limit)).map(|_| self.new_value()).collect()
    }

    /// A value or constant of the class that may be used here.
    fn input(&mut self, class: Class) -> VReg {
        let of_class = |value: &&VReg| self.function.class(**value) == class;
        let reach = if self.random.u8(..4) == 0 { usize::MAX } else { self.reach };
        let values: Vec<_> = self.available.iter().rev().filter(of_class).take(reach).collect();
        if let Some(&value) = self.random.choice(values)
            && (self.dialect == Dialect::Regalloc2 || self.random.u8(..8) != 0)
        {
            return value;
        }
        let constants: Vec<_> = self.constants.iter().filter(of_class).collect();
        if let Some(&constant) = self.random.choice(constants).filter(|_| self.random.bool()) {
            return constant;
        }
        let constant = self.function.add_constant(class);
        self.constants.push(constant);
        constant
    }

    /// Returns whether the value may be used here.
    fn stray_use(&mut self) -> bool {
        let own = self.new_value();
        let value = VReg(self.random.u32(..=own.0));
        let is_constant = self.function.is_constant(value);
        let operand = match self.random.u8(..3) {
            0 if !is_constant => Operand::read(value).with(farrier_regalloc::Constraint::Slot),
            1 => Operand::read(value).or_slot(),
            _ => Operand::read(value),
        };
        match self.random.u8(..3) {
            0 => _ = self.function.add_inst(&[Operand::write(own), operand]),
            1 => _ = [operand, Operand::write(own)].map(|it| self.function.add_inst(&[it])),
            _ => _ = self.function.add_inst(&[operand]),
        }
        is_constant || self.available.contains(&value)
    }

    fn begin_block(&mut self, block: usize, params: &[VReg]) {
        self.function.begin_block(params, block != 0 && self.random.u8(..8) == 0);
        self.available.extend(params);
        if block == 0 {
            for class in 0..self.machine.file.class_count() as u8 {
                let value = self.function.add_value(Class(class));
                self.function.add_inst(&[Operand::write(value)]);
                self.available.push(value);
            }
        }
    }

    fn finish_block(&mut self, successors: &[usize], params: &[Vec<VReg>]) {
        let limit = if self.random.u8(..8) == 0 { 40 } else { 6 };
        for _ in 0..self.random.usize(1..=limit) {
            self.instruction();
        }
        for &target in successors {
            let classes: Vec<_> = params[target].iter().map(|&p| self.function.class(p)).collect();
            let args: Vec<VReg> = classes.into_iter().map(|class| self.input(class)).collect();
            self.function.add_edge(target as u32, &args);
        }
    }
}

/// The seeds that `REGALLOC_SEEDS` names, or else the first `count`.
pub(crate) fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("REGALLOC_SEEDS") else { return 0..count };
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.expect("REGALLOC_SEEDS is FIRST..END")
}
