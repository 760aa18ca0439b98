//! Generated modules, compiled and run, against the interpreter.

use std::ops::AddAssign;
use std::time::Duration;

use farrier::{Error, Object};
use farrier_ir::{Interpreter, ModuleSource, parse};
use fastrand::Rng;

use crate::generate::{Profile, distort, generate};
use crate::mangle::mangled_text;
use crate::{Case, Failure, Input, Machine, Variant, llvm_text, reduce};

/// What came of one seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing went wrong.
    Passed(Tally),
    /// The reference could not run it.
    Useless,
    /// The report, which is itself a test where that is possible.
    Failed(String),
}

/// How much was tested. What is compiled in several ways counts once for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Modules or programs.
    pub modules: u64,
    /// The functions in them.
    pub functions: u64,
    /// Those of them that the presets take for optimised input.
    pub optimised: u64,
    /// Calls from outside.
    pub calls: u64,
    /// The calls that trapped, as they should.
    pub traps: u64,
    /// The instructions that the reference ran, where it counts them.
    pub steps: u64,
}

impl Tally {
    /// One module that has this many functions.
    pub fn of_module(functions: usize, is_optimised: bool) -> Self {
        let functions = functions as u64;
        let optimised = if is_optimised { functions } else { 0 };
        Self { modules: 1, functions, optimised, ..Self::default() }
    }

    /// The same work, done `count` times.
    pub fn times(self, count: usize) -> Self {
        let mut sum = Self::default();
        (0..count).for_each(|_| sum += self);
        sum
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.modules += other.modules;
        self.functions += other.functions;
        self.optimised += other.optimised;
        self.calls += other.calls;
        self.traps += other.traps;
        self.steps += other.steps;
    }
}

/// What to try on a seed.
#[derive(Debug)]
pub struct Differential {
    /// What modules may contain.
    pub profile: Profile,
    /// How they are compiled.
    pub variants: Vec<Variant>,
    /// Whether a failing case is shrunk.
    pub reduces: bool,
}

/// A file test, or LLVM's text below the calls that it should pass.
fn report(seed: u64, variant: &Variant, failure: &Failure, case: &Case, input: Input) -> Verdict {
    let (target, name) = (variant.compiler.target(), &variant.name);
    let failure = failure.to_string().replace('\n', "\n; ");
    let module = match input {
        Input::Ir => case.module.to_string(),
        Input::Llvm => llvm_text(&case.module),
    };
    Verdict::Failed(format!(
        "; Seed {seed}: {failure}\n; targets: {target}\n; pipeline: {name}\n{}{module}",
        case.run_lines()
    ))
}

/// `digest` is the same in every generated module, and does not count.
fn tally_of(case: &Case) -> Tally {
    let names = case.module.functions().map(|(symbol, _)| case.module.declarations.name(symbol));
    Tally::of_module(names.filter(|&name| name != "digest").count(), case.module.is_optimised())
}

impl Differential {
    /// Runs the seed's case.
    pub fn try_ir(&self, machine: &mut Machine, seed: u64) -> Verdict {
        let case = generate(seed, self.profile, machine.target().pointer());
        self.try_to_run(case, Input::Ir, machine, seed)
    }

    /// Runs a case that the compiler reads as LLVM's text.
    pub fn try_llvm(&self, machine: &mut Machine, seed: u64) -> Verdict {
        let case = generate(seed, self.profile.for_llvm(), machine.target().pointer());
        self.try_to_run(case, Input::Llvm, machine, seed)
    }

    /// Compiles a [distorted](distort) module to an object, and does not run it.
    pub fn try_distorted(&self, machine: &mut Machine, seed: u64) -> Verdict {
        let mut module = generate(seed, self.profile, machine.target().pointer()).module;
        distort(&mut module, &mut Rng::with_seed(seed));
        self.try_to_compile(Case { module, calls: Vec::new() }, seed)
    }

    /// Compiles one of the project's IR texts with some damage, if it still parses and verifies.
    pub fn try_mangled(&self, machine: &mut Machine, seed: u64) -> Verdict {
        match parse(&mangled_text(&mut Rng::with_seed(seed)), machine.target().pointer()) {
            Ok(module) => self.try_to_compile(Case { module, calls: Vec::new() }, seed),
            Err(_) => Verdict::Useless,
        }
    }

    fn try_to_run(&self, case: Case, input: Input, machine: &mut Machine, seed: u64) -> Verdict {
        let (expected, steps) = Interpreter::new(&case.module)
            .and_then(|mut it| Ok((case.run_in(&mut it)?, Case::FUEL - it.fuel())))
            .unwrap_or_else(|stop| panic!("seed {seed} is no test: {stop}"));
        for variant @ Variant { compiler, .. } in &self.variants {
            let Err(failure) = machine.check_with(&case, input, compiler, &expected) else {
                continue;
            };
            machine.set_timeout(Duration::from_secs(1));
            let (case, failure) = self.shrink(case, failure, |candidate| {
                machine.check_with(candidate, input, compiler, &candidate.interpret().ok()?).err()
            });
            machine.set_timeout(Machine::TIMEOUT);
            return report(seed, variant, &failure, &case, input);
        }
        let traps = expected.iter().filter(|outcome| outcome.is_err()).count() as u64;
        let tally = Tally { calls: expected.len() as u64, traps, steps, ..tally_of(&case) };
        Verdict::Passed(tally.times(self.variants.len()))
    }

    fn try_to_compile(&self, case: Case, seed: u64) -> Verdict {
        for variant in &self.variants {
            let attempt = |case: &Case| match variant
                .compiler
                .compile(&case.module)
                .and_then(|code| Object::new(&code))
            {
                Ok(_) | Err(Error::Limit(_)) => None,
                Err(error) => Some(Failure::Refused(error.to_string())),
            };
            if let Some(failure) = attempt(&case) {
                let (case, failure) = self.shrink(case, failure, attempt);
                return report(seed, variant, &failure, &case, Input::Ir);
            }
        }
        Verdict::Passed(tally_of(&case).times(self.variants.len()))
    }

    /// A smaller case that fails in the same way, and how it fails.
    fn shrink(
        &self,
        case: Case,
        mut failure: Failure,
        mut attempt: impl FnMut(&Case) -> Option<Failure>,
    ) -> (Case, Failure) {
        let still_fails = |candidate: &Case| {
            let found = attempt(candidate).filter(|found| found.is_like(&failure));
            found.map(|found| failure = found).is_some()
        };
        (if self.reduces { reduce(&case, still_fails) } else { case }, failure)
    }
}
