//! The three differential fuzzers, on every target and every core, until each has done its share.
//!
//! Every module is new, and is compiled once. Targets take seeds in turn, so what each one tests
//! does not depend on the number of cores.

use std::time::Instant;

use clap::Args;
use farrier::Target;
use farrier::rayon::ThreadPoolBuilder;
use farrier::rayon::prelude::*;
use farrier_tests::generate::Profile;
use farrier_tests::{Differential, Machine, Tally, Variants, Verdict, targets};

use crate::{Attempt, Fallible, Found, csmith, smith, try_ir};

/// They take turns.
const PIPELINES: [&str; 7] = ["O2", "random", "O0", "O3", "random", "O2", "random"];

/// After so many, a fuzzer gives a target up.
const MOST_FAILURES: usize = 3;

#[derive(Args)]
pub(crate) struct Campaign {
    /// The least number of IR functions
    #[arg(long, default_value_t = 200_000)]
    functions: u64,
    /// The least number of wasm-smith's modules
    #[arg(long, default_value_t = 20_000)]
    modules: u64,
    /// The least number of Csmith's programs
    #[arg(long, default_value_t = 300)]
    programs: u64,
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
}

struct Fuzzer {
    command: &'static str,
    attempt: Attempt,
    goal: u64,
    progress: fn(&Tally) -> u64,
}

impl Fuzzer {
    /// Tries seeds until `share` of the goal is met, and gives the number of failures too.
    fn run(
        &self,
        target: &Target,
        seeds: impl Iterator<Item = u64>,
        share: u64,
    ) -> Fallible<(Tally, usize)> {
        let (mut machine, mut passed, mut failed) = (Machine::start(target)?, Tally::default(), 0);
        for seed in seeds {
            if (self.progress)(&passed) >= share || failed == MOST_FAILURES {
                break;
            }
            let pipeline = PIPELINES[(seed % PIPELINES.len() as u64) as usize];
            let variants = Variants(vec![pipeline.into()]);
            let test = Differential { profile: Profile::ALL, variants, reduces: failed == 0 };
            match (self.attempt)(&test, &mut machine, seed)? {
                Verdict::Passed(tally) => passed = passed + tally,
                Verdict::Useless => {}
                Verdict::Failed(report) => {
                    println!("{report}");
                    failed += 1;
                }
            }
        }
        eprintln!("{} on {target}: {} passed, {failed} failed", self.command, passed.modules);
        Ok((passed, failed))
    }

    /// The six targets get equal shares, however many sets of features each has.
    fn run_everywhere(&self, first_seed: u64) -> Fallible<(Tally, usize)> {
        let targets = targets();
        let names = targets.chunk_by(|a, b| a.name() == b.name()).count();
        let on_target = |(turn, target): (usize, &Target)| {
            let alike = targets.iter().filter(|other| other.name() == target.name()).count();
            let seeds = (first_seed + turn as u64..).step_by(targets.len());
            let share = self.goal.div_ceil((names * alike) as u64);
            // A small module is compiled soonest by the thread that waits for it.
            let work = || self.run(target, seeds, share);
            std::thread::scope(|scope| {
                let pool = || ThreadPoolBuilder::new().num_threads(1).build()?.install(work);
                scope.spawn(pool).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        };
        let results = targets.iter().enumerate().par_bridge().map(on_target);
        results.try_reduce(Default::default, |a, b| Ok((a.0 + b.0, a.1 + b.1)))
    }
}

fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

impl Campaign {
    pub(crate) fn run(&self) -> Found {
        let fuzzer = |command, attempt, goal, progress| Fuzzer { command, attempt, goal, progress };
        let fuzzers = [
            fuzzer("ir", try_ir, self.functions, |tally| tally.functions),
            fuzzer("wasm", smith::try_seed, self.modules, |tally| tally.modules),
            fuzzer("csmith", csmith::try_seed, self.programs, |tally| tally.modules),
        ];
        let mut table = String::from(
            "| Fuzzer | Modules | Functions | Calls | Calls that trap | Instructions run | Differences | Seconds |\n\
             |---|--:|--:|--:|--:|--:|--:|--:|\n",
        );
        let mut failures = 0;
        for fuzzer in fuzzers.iter().filter(|fuzzer| fuzzer.goal > 0) {
            let start = Instant::now();
            let (tally, failed) = fuzzer.run_everywhere(self.first_seed)?;
            let Tally { modules, functions, calls, traps, steps } = tally;
            let counts = [modules, functions, calls, traps].map(grouped).join(" | ");
            let steps = if steps == 0 { "not counted".into() } else { grouped(steps) };
            let (command, seconds) = (fuzzer.command, start.elapsed().as_secs());
            table += &format!("| `{command}` | {counts} | {steps} | {failed} | {seconds} |\n");
            failures += failed;
        }
        print!("{table}");
        Ok(failures)
    }
}
