//! The differential fuzzers, on every target and every core, until each has done its share.
//!
//! Every module is new, and is compiled once. The work is cut into batches, each with a fuzzer, a
//! target and seeds of its own, so what is tested does not depend on the number of cores.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::Args;
use farrier::Target;
use farrier::rayon::prelude::*;
use farrier_tests::generate::Profile;
use farrier_tests::{Differential, Machine, Tally, Variant, Variants, Verdict, targets};

use crate::{Attempt, Fallible, Found, TRY_IR, TRY_LLVM, csmith, smith};

/// They take turns.
const PIPELINES: [&str; 4] = ["O0", "O2", "O3", "random"];

/// The most functions that a batch is asked for, and the seeds that it owns.
const BATCH_FUNCTIONS: u64 = 10_000;

/// After so many, the campaign ends.
const MOST_FAILURES: usize = 10;

#[derive(Args)]
pub(crate) struct Campaign {
    /// The least number of functions, from `ir`, `llvm-ir` and `wasm` together
    #[arg(long, default_value_t = 200_000)]
    functions: u64,
    /// The shares of `ir`, `llvm-ir` and `wasm`
    #[arg(long, num_args = 3, default_values_t = [70, 20, 10])]
    shares: Vec<u64>,
    /// The share of a target that runs natively, where one under qemu has 1
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    native_share: u64,
    /// Verifies each pass and checks the allocation in one turn of so many
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    verify_every: u64,
    /// The least number of Csmith's programs
    #[arg(long, default_value_t = 300)]
    programs: u64,
    /// A campaign uses up to about as many seeds as it has functions, and a million more
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
}

struct Fuzzer {
    command: &'static str,
    attempt: Attempt,
    /// What its goal counts.
    progress: fn(&Tally) -> u64,
    /// The seeds of a turn, which share a compiler: making one costs more than using it.
    turn_seeds: u64,
}

const fn quick(command: &'static str, attempt: Attempt) -> Fuzzer {
    Fuzzer { command, attempt, progress: |tally| tally.functions, turn_seeds: 16 }
}

static QUICK: [Fuzzer; 3] =
    [quick("ir", TRY_IR), quick("llvm-ir", TRY_LLVM), quick("wasm", smith::try_seed)];
static CSMITH: Fuzzer = Fuzzer {
    command: "csmith",
    attempt: csmith::try_seed,
    progress: |tally| tally.modules,
    turn_seeds: 1,
};

struct Batch {
    fuzzer: &'static Fuzzer,
    target: Target,
    goal: u64,
}

/// The seeds in a row of a table.
#[derive(Clone, Copy, Default)]
struct Row {
    passed: Tally,
    /// The functions that were compiled with verification.
    verified: u64,
    failed: usize,
    time: Duration,
}

/// The rows by fuzzer, target and pipeline.
#[derive(Default)]
struct Results(BTreeMap<[&'static str; 3], Row>);

impl Row {
    fn add(&mut self, other: &Self) {
        self.passed += other.passed;
        self.verified += other.verified;
        self.failed += other.failed;
        self.time += other.time;
    }

    fn print(&self, name: &str) {
        let Tally { modules, functions, optimised, calls, traps, .. } = self.passed;
        let each = self.time.as_micros() as u64 / functions.max(1);
        let failed = self.failed as u64;
        let counts = [modules, functions, optimised, self.verified, calls, traps, failed, each];
        println!("| {name} | {} |", counts.map(grouped).join(" | "));
    }
}

impl Results {
    fn total(&self) -> Row {
        let mut total = Row::default();
        self.0.values().for_each(|row| total.add(row));
        total
    }

    fn print(&self) {
        println!(
            "| Part | Modules | Functions | As optimised input | With verification | Calls | \
             Calls that trap | Differences | µs for a function |\n|---|{}",
            "--:|".repeat(8)
        );
        for columns in [0..1, 1..2, 2..3, 0..2] {
            let mut sums = BTreeMap::<_, Row>::new();
            for (key, row) in &self.0 {
                sums.entry(&key[columns.clone()]).or_default().add(row);
            }
            sums.iter().for_each(|(key, row)| row.print(&format!("`{}`", key.join("` on `"))));
        }
        self.total().print("All");
    }
}

fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A thread and the runners that it starts take turns, which is quickest on one core.
#[cfg(target_os = "linux")]
fn keep_to_one_core(thread: usize) {
    const BYTES: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: zeros are an empty set, and each call gets a whole set. One that fails changes nothing.
    unsafe {
        let [mut allowed, mut chosen]: [libc::cpu_set_t; 2] = std::mem::zeroed();
        libc::sched_getaffinity(0, BYTES, &mut allowed);
        let cores = (0..8 * BYTES).filter(|&core| libc::CPU_ISSET(core, &allowed));
        cores.cycle().nth(thread).into_iter().for_each(|core| libc::CPU_SET(core, &mut chosen));
        libc::sched_setaffinity(0, BYTES, &chosen);
    }
}

impl Campaign {
    /// Each fuzzer and target has its batches spread over the whole list.
    fn batches(&self) -> Vec<Batch> {
        let all_shares = self.shares.iter().sum::<u64>().max(1);
        let goals = self.shares.iter().map(|share| (self.functions * share).div_ceil(all_shares));
        let targets = targets();
        let cpus = Vec::from_iter(targets.chunk_by(|a, b| a.name() == b.name()));
        let share = |cpu: &[Target]| if cpu[0].runs_here() { self.native_share } else { 1 };
        let all_cpus: u64 = cpus.iter().map(|cpu| share(cpu)).sum();
        let mut batches = Vec::new();
        for (fuzzer, goal) in [(&CSMITH, self.programs)].into_iter().chain(QUICK.iter().zip(goals))
        {
            for (cpu, target) in cpus.iter().flat_map(|cpu| cpu.iter().map(move |it| (cpu, it))) {
                let goal = (goal * share(cpu)).div_ceil(all_cpus * cpu.len() as u64);
                let count = goal.div_ceil(BATCH_FUNCTIONS);
                let batch = || Batch { fuzzer, target: target.clone(), goal: goal.div_ceil(count) };
                batches.extend((0..count).map(|at| ((at << 32) / count, batch())));
            }
        }
        batches.sort_by_key(|&(place, _)| place);
        batches.into_iter().map(|(_, batch)| batch).collect()
    }

    /// The test for a turn that starts at `seed`, its pipeline's name, and whether it verifies.
    fn turn(&self, batch: &Batch, seed: u64) -> Fallible<(Differential, &'static str, bool)> {
        let (turn, pipelines) = (seed / batch.fuzzer.turn_seeds, PIPELINES.len() as u64);
        let pipeline = PIPELINES[(turn % pipelines) as usize];
        let verifies = (turn / pipelines).is_multiple_of(self.verify_every);
        let variants = Variants(vec![pipeline.into()]).of(&batch.target, seed)?.into_iter();
        let variants = variants
            .map(|it| Variant { compiler: it.compiler.with_verification(verifies), ..it })
            .collect();
        Ok((Differential { profile: Profile::ALL, variants, reduces: true }, pipeline, verifies))
    }

    fn run_batch(&self, batch: &Batch, first_seed: u64, results: &Mutex<Results>) -> Fallible<()> {
        let Batch { fuzzer, target, goal } = batch;
        let (mut start, mut machine, mut done) = (Instant::now(), Machine::start(target)?, 0);
        for first in (first_seed..first_seed + BATCH_FUNCTIONS).step_by(fuzzer.turn_seeds as usize)
        {
            let ((test, pipeline, verifies), mut row) = (self.turn(batch, first)?, Row::default());
            for seed in first..first + fuzzer.turn_seeds {
                match (fuzzer.attempt)(&test, &mut machine, seed)? {
                    Verdict::Passed(tally) => row.passed += tally,
                    Verdict::Useless => {}
                    Verdict::Failed(report) => {
                        println!("{report}");
                        row.failed += 1;
                        break;
                    }
                }
            }
            row.verified = if verifies { row.passed.functions } else { 0 };
            row.time = std::mem::replace(&mut start, Instant::now()).elapsed();
            done += (fuzzer.progress)(&row.passed);
            let mut results = results.lock().expect("no thread has panicked");
            results.0.entry([fuzzer.command, target.name(), pipeline]).or_default().add(&row);
            if done >= *goal || row.failed > 0 {
                return Ok(());
            }
        }
        Err(format!("too few seeds of `{}` gave a test for {target}", fuzzer.command).into())
    }

    pub(crate) fn run(&self) -> Found {
        #[cfg(target_os = "linux")]
        farrier::rayon::broadcast(|thread| keep_to_one_core(thread.index()));
        let (batches, start, results) = (self.batches(), Instant::now(), Mutex::default());
        let total = || Results::total(&results.lock().expect("no thread has panicked"));
        let seeds = (self.first_seed..).step_by(BATCH_FUNCTIONS as usize);
        let wanted = batches.iter().zip(seeds).take_while(|_| total().failed < MOST_FAILURES);
        let outcome = wanted.par_bridge().try_for_each(|(batch, first_seed)| {
            self.run_batch(batch, first_seed, &results)?;
            let (Row { passed, failed, .. }, seconds) = (total(), start.elapsed().as_secs());
            let (functions, Batch { fuzzer, target, .. }) = (grouped(passed.functions), batch);
            eprintln!(
                "{seconds} s: {functions} functions, {failed} failed, after {} on {} from seed \
                 {first_seed}",
                fuzzer.command,
                target.name()
            );
            Ok(())
        });
        results.lock().expect("no thread has panicked").print();
        outcome.map(|()| total().failed)
    }
}
