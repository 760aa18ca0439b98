//! Looks for wrong code, for as long as it is told to.

#[cfg(feature = "wasm-smith")]
mod campaign;
mod csmith;
#[cfg(feature = "wasm-smith")]
mod smith;

use std::error::Error;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use farrier::Target;
use farrier_tests::generate::{Profile, generate};
use farrier_tests::{
    Batch, Differential, FileTests, LlvmSamples, Machine, Tally, Variants, Verdict,
    check_exceptions, compile_llvm, llvm_text, parse_pipeline, parse_target, targets,
};

#[derive(Parser)]
#[command(about)]
enum Command {
    /// Runs `ir`, `llvm-ir`, `wasm` and `csmith` on all targets and cores, and prints a table
    #[cfg(feature = "wasm-smith")]
    All(campaign::Campaign),
    /// Compares generated IR modules, compiled, with the interpreter, and prints a reduced case
    Ir(Search),
    /// Does so with modules that the compiler reads as LLVM's text
    LlvmIr(Search),
    /// Compiles IR that is as odd as the verifier allows, and does not run it
    Odd(Search),
    /// Compiles damaged copies of the project's IR texts, where they still parse
    Text(Search),
    /// Compiles mutated copies of LLVM's bitcode and text, where they can still be read
    Llvm {
        /// FIRST..END, or one seed
        #[arg(long, default_value = "0..10000", value_parser = parse_seeds)]
        seeds: Range<u64>,
    },
    /// Compares wasm-smith's modules with wasmi, and prints a script that fails
    #[cfg(feature = "wasm-smith")]
    Wasm(Search),
    /// Compares Csmith's programs, built to WebAssembly by clang, with GCC's build
    Csmith(Search),
    /// Runs every operation on every type, and prints the first difference of each
    Operations {
        #[command(flatten)]
        scope: Scope,
        /// Keeps the forms whose text starts so, as in `iadd` or `shl.i64`
        #[arg(long, default_value = "")]
        only: String,
    },
    /// Passes random signatures both ways between compiled IR and the target's C compiler
    Abi(Search),
    /// Compares generated IR modules that throw, linked with C++'s runtime, with the interpreter
    Exceptions(Search),
    /// Runs file tests
    File { paths: Vec<PathBuf> },
    /// Prints the case of a seed, as a file test
    Show {
        seed: u64,
        #[command(flatten)]
        scope: Scope,
        /// Prints the module of `llvm-ir` instead
        #[arg(long)]
        llvm: bool,
    },
}

#[derive(Args)]
struct Scope {
    /// A name with any features, as in riscv64+zbb or x86_64+all; else all, bare and with all
    #[arg(long, value_parser = parse_target)]
    target: Vec<Target>,
    /// A preset, a .ron file, `random`, or fields such as "regalloc: SecondChance"
    #[arg(long, default_values = ["O0", "O2", "O3", "random"])]
    pipeline: Vec<String>,
    /// basic, scalar or all, then any of ,+floats ,-calls and so on
    #[arg(long, default_value = "all")]
    profile: Profile,
    /// Runs under qemu even where this machine could do without
    #[arg(long)]
    emulate: bool,
}

#[derive(Args)]
struct Search {
    #[command(flatten)]
    scope: Scope,
    /// FIRST..END, or one seed
    #[arg(long, default_value = "0..100", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Goes on after a failure
    #[arg(long)]
    keep_going: bool,
    /// Prints the whole of a failing case
    #[arg(long)]
    no_reduce: bool,
}

fn parse_seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    match text.split_once("..") {
        Some((first, end)) => Ok(first.parse()?..end.parse()?),
        None => text.parse().map(|seed: u64| seed..seed.saturating_add(1)),
    }
}

/// The number of failures, or why the search could not be made.
type Found = Fallible<usize>;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// A fuzzer: it tries one seed.
type Attempt = fn(&Differential, &mut Machine, u64) -> Fallible<Verdict>;

const TRY_IR: Attempt = |test, machine, seed| Ok(test.try_ir(machine, seed));
const TRY_LLVM: Attempt = |test, machine, seed| Ok(test.try_llvm(machine, seed));

impl Scope {
    fn targets(&self) -> Vec<Target> {
        if self.target.is_empty() { targets() } else { self.target.clone() }
    }

    fn each_machine(&self, mut search: impl FnMut(&mut Machine) -> Found) -> Found {
        let on_target = |target: &Target| {
            let mut machine = Machine::start(target)?;
            if self.emulate {
                machine.emulate()?;
            }
            search(&mut machine)
        };
        self.targets().iter().map(on_target).sum()
    }
}

impl Search {
    fn run(&self, attempt: Attempt) -> Found {
        let variants = Variants(self.scope.pipeline.clone());
        let (profile, reduces) = (self.scope.profile, !self.no_reduce);
        self.scope.each_machine(|machine| {
            let (mut passed, mut failed) = (Tally::default(), 0);
            for seed in self.seeds.clone() {
                let variants = variants.of(machine.target(), seed)?;
                match attempt(&Differential { profile, variants, reduces }, machine, seed)? {
                    Verdict::Passed(tally) => passed += tally,
                    Verdict::Useless => {}
                    Verdict::Failed(report) => {
                        println!("{report}");
                        failed += 1;
                    }
                }
                if failed > 0 && !self.keep_going {
                    break;
                }
            }
            let target = machine.target();
            let Tally { modules, functions, calls, traps, steps, .. } = passed;
            if modules == 0 && failed == 0 {
                return Err(format!("no seed gave a test for {target}").into());
            }
            eprintln!(
                "{target}: {failed} failed, {modules} passed with {functions} functions, \
                 {calls} calls, {traps} traps and {steps} steps"
            );
            Ok(failed)
        })
    }
}

fn operations(scope: &Scope, only: &str, machine: &mut Machine) -> Found {
    let pointer = machine.target().pointer();
    let pipelines: Vec<_> = scope.pipeline.iter().filter(|&name| name != "random").collect();
    let (mut passed, mut failed) = (0, 0);
    for batch in Batch::all(|form| {
        form.to_string().starts_with(only)
            && form.types().all(|ty| scope.profile.allows(ty, pointer))
    }) {
        for name in &pipelines {
            if let Err(failure) = batch.check(machine, &parse_pipeline(name)?) {
                println!("{} with {name}: {failure}", machine.target());
                failed += 1;
                break;
            }
            passed += 1;
        }
    }
    eprintln!("{}: {passed} batches passed, {failed} failed", machine.target());
    Ok(failed)
}

/// The pipelines take turns, a batch of seeds each.
fn abi(scope: &Scope, seeds: Range<u64>, target: &Target) -> Found {
    const BATCH: u64 = 250;
    let pipelines = scope.pipeline.iter().filter(|&name| name != "random").cycle();
    for (first, name) in seeds.clone().step_by(BATCH as usize).zip(pipelines) {
        let batch = first..seeds.end.min(first + BATCH);
        let wrong = farrier_tests::check_c_abi(target, &parse_pipeline(name)?, batch)?;
        if !wrong.is_empty() {
            println!("{target} with {name}:\n{wrong}");
            return Ok(1);
        }
    }
    eprintln!("{target}: {} signatures agree", seeds.count());
    Ok(0)
}

fn exceptions(scope: &Scope, seeds: Range<u64>, target: &Target) -> Found {
    const BATCH: u64 = 50;
    let variants = Variants(scope.pipeline.clone());
    for first in seeds.clone().step_by(BATCH as usize) {
        let batch = first..seeds.end.min(first + BATCH);
        if let Some(wrong) = check_exceptions(target, scope.profile, &variants, batch)? {
            println!("{wrong}");
            return Ok(1);
        }
    }
    eprintln!("{target}: {} modules agree", seeds.count());
    Ok(0)
}

fn llvm(seeds: Range<u64>) -> Found {
    let (samples, pipelines) =
        (LlvmSamples::new()?, [parse_pipeline("O0")?, parse_pipeline("O3")?]);
    let (mut compiled, mut failed) = (0, 0);
    for seed in seeds.clone() {
        let attempt = || compile_llvm(&samples.mutated(seed), &pipelines[seed as usize % 2]);
        match catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or_else(|_| Err("a reader panicked".into()))
        {
            Ok(is_compiled) => compiled += usize::from(is_compiled),
            Err(bug) => {
                println!("seed {seed}: {bug}");
                failed += 1;
            }
        }
    }
    eprintln!(
        "{} files: {compiled} compiled, {failed} failed, and the rest were refused",
        seeds.count()
    );
    Ok(failed)
}

fn run(command: Command) -> Found {
    match command {
        #[cfg(feature = "wasm-smith")]
        Command::All(campaign) => campaign.run(),
        Command::Ir(search) => search.run(TRY_IR),
        Command::LlvmIr(search) => search.run(TRY_LLVM),
        Command::Odd(search) => {
            search.run(|test, machine, seed| Ok(test.try_distorted(machine, seed)))
        }
        Command::Text(search) => {
            search.run(|test, machine, seed| Ok(test.try_mangled(machine, seed)))
        }
        Command::Llvm { seeds } => llvm(seeds),
        #[cfg(feature = "wasm-smith")]
        Command::Wasm(search) => search.run(smith::try_seed),
        Command::Csmith(search) => search.run(csmith::try_seed),
        Command::Operations { scope, only } => {
            scope.each_machine(|machine| operations(&scope, &only, machine))
        }
        Command::Abi(Search { scope, seeds, .. }) => {
            scope.targets().iter().map(|target| abi(&scope, seeds.clone(), target)).sum()
        }
        Command::Exceptions(Search { scope, seeds, .. }) => {
            scope.targets().iter().map(|target| exceptions(&scope, seeds.clone(), target)).sum()
        }
        Command::File { paths } => {
            let mut tests = FileTests::default();
            let failures = paths.iter().filter_map(|path| tests.run_file(path).err());
            Ok(failures.inspect(|failure| println!("{failure}")).count())
        }
        Command::Show { seed, scope, llvm } => {
            let target = scope.targets().into_iter().next().ok_or("there is no target")?;
            let case = |profile| generate(seed, profile, target.pointer());
            match llvm {
                true => print!("{}", llvm_text(&case(scope.profile.for_llvm()).module)),
                false => print!("{}", case(scope.profile)),
            }
            Ok(0)
        }
    }
}

fn main() -> ExitCode {
    // The compiler reports its own panics as errors, and a reduction meets one many times.
    let (usual, is_first) = (std::panic::take_hook(), std::sync::Once::new());
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_some_and(|place| place.file().starts_with("tests")) {
            return usual(panic);
        }
        is_first.call_once(|| usual(panic));
    }));
    match run(Command::parse()) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
