//! Generated modules, compiled and run, against the interpreter.

use fastrand::Rng;

use crate::generate::{Profile, generate};
use crate::{Case, Failure, Machine, parse_pipeline, random_pipeline, reduce};

/// What to try on each seed.
#[derive(Clone, Debug)]
pub struct Differential {
    /// What modules may contain.
    pub profile: Profile,
    /// Each is `random`, or what [`parse_pipeline`] reads. A random one comes with random features.
    pub pipelines: Vec<String>,
    /// Whether a failing case is shrunk.
    pub reduces: bool,
}

impl Differential {
    /// The number of functions that were compiled. The error is a file test that shows the failure.
    pub fn try_seed(&self, machine: &mut Machine, seed: u64) -> Result<usize, String> {
        let case = generate(seed, self.profile, machine.target().pointer());
        let expected =
            case.interpret().map_err(|stop| format!("seed {seed} is no test: {stop}"))?;
        let random = &mut Rng::with_seed(!seed);
        for name in &self.pipelines {
            let text = if name == "random" { random_pipeline(random) } else { name.clone() };
            machine.choose_features(|_| name != "random" || random.u8(..4) > 0);
            let pipeline = parse_pipeline(&text).map_err(|error| format!("{text}: {error}"))?;
            if let Err(failure) = machine.check(&case, &pipeline, &expected) {
                let (case, failure) = if self.reduces {
                    shrink(machine, &text, case, failure)
                } else {
                    (case, failure)
                };
                let (failure, target) =
                    (failure.to_string().replace('\n', "\n; "), machine.target());
                return Err(format!(
                    "; Seed {seed}: {failure}\n; targets: {target}\n; pipeline: {text}\n{case}"
                ));
            }
        }
        Ok(case.module.functions().len() * self.pipelines.len())
    }
}

/// A smaller case that fails in the same way, and how it fails.
fn shrink(
    machine: &mut Machine,
    pipeline: &str,
    case: Case,
    mut failure: Failure,
) -> (Case, Failure) {
    let pipeline = parse_pipeline(pipeline).expect("it has just been read");
    machine.set_timeout(std::time::Duration::from_secs(1));
    let small = reduce(&case, |candidate| {
        let Ok(expected) = candidate.interpret() else { return false };
        let found = machine.check(candidate, &pipeline, &expected).err();
        found.filter(|found| found.is_like(&failure)).map(|found| failure = found).is_some()
    });
    machine.set_timeout(Machine::TIMEOUT);
    (small, failure)
}
