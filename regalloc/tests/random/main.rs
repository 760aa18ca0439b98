//! Generated functions on generated machines, judged by the checker.
//!
//! `REGALLOC_SEEDS=FIRST..END` sets the seeds to run.

mod adapter;
mod generator;
mod reference;

use farrier_regalloc::{Algorithm, Allocation, Allocator, Options, check, validate};
use fastrand::Rng;
use generator::Dialect;
use generator::machine::Machine;

fn options(random: &mut Rng) -> Options {
    let mut options = Options::default();
    options.algorithm = [Algorithm::SecondChance, Algorithm::OnePass][random.usize(..2)];
    options.coalesce_slots = random.u8(..8) != 0;
    options.liveness_effort = [0, 2, 128, 128][random.usize(..4)];
    options
}

#[test]
fn generated_functions_pass_the_checker() {
    let (mut allocator, mut allocation) = (Allocator::default(), Allocation::default());
    for seed in generator::seeds(2000) {
        let mut random = Rng::with_seed(seed);
        let machine = Machine::random(&mut random);
        let mut function = generator::function(&mut random, &machine, Dialect::Full);
        let options = options(&mut random);
        if random.u8(..4) == 0 {
            function.set_returns_twice();
        }
        if let Err(error) = allocator.allocate(&function, &machine.file, &options, &mut allocation)
        {
            panic!("seed {seed}: {error}\n{function}");
        }
        if let Err(error) = check(&function, &machine.file, &allocation) {
            panic!("seed {seed}: {error}\n{options:?}\n{}", allocation.display(&function));
        }
    }
}

#[test]
fn a_use_is_refused_exactly_if_its_definition_does_not_dominate_it() {
    let (mut allocator, mut allocation) = (Allocator::default(), Allocation::default());
    let (seeds, mut refused) = (generator::seeds(2000), 0);
    for seed in seeds.clone() {
        let mut random = Rng::with_seed(seed);
        let machine = Machine::random(&mut random);
        let (function, is_valid) = generator::function_with_stray_use(&mut random, &machine);
        let verdict = validate(&function, &machine.file);
        assert_eq!(verdict.is_ok(), is_valid, "seed {seed}: {verdict:?}\n{function}");
        let options = options(&mut random);
        let result = allocator.allocate(&function, &machine.file, &options, &mut allocation);
        assert_eq!(result, verdict, "seed {seed}: {options:?}\n{function}");
        refused += usize::from(!is_valid);
    }
    assert!(refused >= seeds.count() / 4, "only {refused} functions had an error");
}

#[test]
fn a_used_allocator_gives_what_a_new_one_gives() {
    let (mut used, mut reused) = (Allocator::default(), Allocation::default());
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let machine = Machine::random(&mut random);
        let function = generator::function(&mut random, &machine, Dialect::Full);
        let (options, mut fresh) = (options(&mut random), Allocation::default());
        used.allocate(&function, &machine.file, &options, &mut reused).unwrap();
        Allocator::default().allocate(&function, &machine.file, &options, &mut fresh).unwrap();
        assert_eq!(format!("{reused:?}"), format!("{fresh:?}"), "seed {seed}");
    }
}
