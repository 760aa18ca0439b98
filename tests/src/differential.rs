//! Generated modules, compiled and run, against the interpreter.

use std::ops::Add;
use std::time::Duration;

use farrier::{Error, Object, Target};
use farrier_ir::{Interpreter, parse};
use fastrand::Rng;

use crate::generate::{Profile, distort, generate};
use crate::mangle::mangled_text;
use crate::{Case, Failure, Machine, Outcome, Variant, Variants, reduce};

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
    /// Calls from outside.
    pub calls: u64,
    /// The calls that trapped, as they should.
    pub traps: u64,
    /// The instructions that the reference ran, where it counts them.
    pub steps: u64,
}

impl Tally {
    /// One module that has this many functions.
    pub fn of_module(functions: usize) -> Self {
        Self { modules: 1, functions: functions as u64, ..Self::default() }
    }

    /// The same work, done `count` times.
    pub fn times(self, count: usize) -> Self {
        (0..count).fold(Self::default(), |sum, _| sum + self)
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            modules: self.modules + other.modules,
            functions: self.functions + other.functions,
            calls: self.calls + other.calls,
            traps: self.traps + other.traps,
            steps: self.steps + other.steps,
        }
    }
}

/// What to try on each seed.
#[derive(Clone, Debug)]
pub struct Differential {
    /// What modules may contain.
    pub profile: Profile,
    /// How they are compiled.
    pub variants: Variants,
    /// Whether a failing case is shrunk.
    pub reduces: bool,
}

fn report(seed: u64, variant: &Variant, failure: &Failure, case: &Case) -> Verdict {
    let (Variant { target, name, .. }, failure) =
        (variant, failure.to_string().replace('\n', "\n; "));
    Verdict::Failed(format!(
        "; Seed {seed}: {failure}\n; targets: {target}\n; pipeline: {name}\n{case}"
    ))
}

/// `digest` is the same in every generated module, and does not count.
fn tally_of(case: &Case) -> Tally {
    let names = case.module.functions().map(|(symbol, _)| case.module.declarations.name(symbol));
    Tally::of_module(names.filter(|&name| name != "digest").count())
}

impl Differential {
    /// Runs the seed's case. The error is for a pipeline that does not load.
    pub fn try_seed(&self, machine: &mut Machine, seed: u64) -> Result<Verdict, Error> {
        let case = generate(seed, self.profile, machine.target().pointer());
        let (expected, steps) = Interpreter::new(&case.module)
            .and_then(|mut it| Ok((case.run_in(&mut it)?, Case::FUEL - it.fuel())))
            .unwrap_or_else(|stop| panic!("seed {seed} is no test: {stop}"));
        let variants = self.variants.of(machine.target(), seed)?;
        for variant in &variants {
            let check = |machine: &mut Machine, case: &Case, expected: &[Outcome]| {
                machine.with_target(&variant.target, |machine| {
                    machine.check(case, &variant.pipeline, expected).err()
                })
            };
            let Some(failure) = check(machine, &case, &expected) else { continue };
            machine.set_timeout(Duration::from_secs(1));
            let (case, failure) = self.shrink(case, failure, |candidate| {
                check(machine, candidate, &candidate.interpret().ok()?)
            });
            machine.set_timeout(Machine::TIMEOUT);
            return Ok(report(seed, variant, &failure, &case));
        }
        let traps = expected.iter().filter(|outcome| outcome.is_err()).count() as u64;
        let tally = Tally { calls: expected.len() as u64, traps, steps, ..tally_of(&case) };
        Ok(Verdict::Passed(tally.times(variants.len())))
    }

    /// Compiles a [distorted](distort) module to an object, and does not run it.
    pub fn try_distorted(&self, target: &Target, seed: u64) -> Result<Verdict, Error> {
        let mut case = Case { calls: Vec::new(), ..generate(seed, self.profile, target.pointer()) };
        distort(&mut case.module, &mut Rng::with_seed(seed));
        self.try_to_compile(case, target, seed)
    }

    /// Compiles one of the project's IR texts with some damage, if it still parses and verifies.
    pub fn try_mangled(&self, target: &Target, seed: u64) -> Result<Verdict, Error> {
        match parse(&mangled_text(&mut Rng::with_seed(seed)), target.pointer()) {
            Ok(module) => self.try_to_compile(Case { module, calls: Vec::new() }, target, seed),
            Err(_) => Ok(Verdict::Useless),
        }
    }

    fn try_to_compile(&self, case: Case, target: &Target, seed: u64) -> Result<Verdict, Error> {
        let variants = self.variants.of(target, seed)?;
        for variant in &variants {
            let compiler = variant.compiler();
            let attempt = |case: &Case| match compiler
                .compile(&case.module)
                .and_then(|code| Object::new(&code))
            {
                Ok(_) | Err(Error::Limit(_)) => None,
                Err(error) => Some(Failure::Refused(error.to_string())),
            };
            if let Some(failure) = attempt(&case) {
                let (case, failure) = self.shrink(case, failure, attempt);
                return Ok(report(seed, variant, &failure, &case));
            }
        }
        Ok(Verdict::Passed(tally_of(&case).times(variants.len())))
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
