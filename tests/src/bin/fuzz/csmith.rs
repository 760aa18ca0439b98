//! Csmith's programs, built to WebAssembly by clang and then by us, against GCC's build.
//!
//! The other tools take far longer than we do, so what they make of a seed is kept in the user's
//! cache folder, under a hash of their versions and of this file's options.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use farrier::{Compiler, Object, Target, Toolchain, wasm};
use farrier_ir::ModuleSource;
use farrier_tests::{Differential, Machine, Tally, Verdict};

use crate::Fallible;

const CSMITH_OPTIONS: [&str; 4] = ["--max-funcs", "6", "--output", "test.c"];
const C_OPTIONS: [&str; 3] = ["-w", "-I/usr/include/csmith", "test.c"];
const CLANG_OPTIONS: [&str; 2] = ["--target=wasm32-wasi", "-Wl,-z,stack-size=1048576"];
const LEVELS: [&str; 5] = ["-O0", "-O1", "-O2", "-Os", "-O3"];
const FEATURES: [&str; 3] = ["-msign-ext", "-mbulk-memory", "-msimd128"];

/// The files in a seed's folder. A program that does not end soon, or is tiny, has neither.
const MODULE: &str = "test.wasm";
const EXPECTED: &str = "expected";

/// Below this size a program is little more than Csmith's preamble.
const LEAST_SOURCE_BYTES: u64 = 10_000;

static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    (CSMITH_OPTIONS, C_OPTIONS, CLANG_OPTIONS, LEVELS, FEATURES).hash(&mut hasher);
    for tool in ["csmith", "clang"] {
        Toolchain::output(command(tool, &["--version"], &env::temp_dir())).ok().hash(&mut hasher);
    }
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let root =
        given.or_else(|| Some(env::home_dir()?.join(".cache"))).unwrap_or_else(env::temp_dir);
    root.join(format!("farrier/csmith-{:016x}", hasher.finish()))
});

fn command(program: &str, args: &[&str], folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder);
    command
}

fn output_within(seconds: f32, toolchain: &Toolchain, program: &Path) -> farrier::Result<Vec<u8>> {
    let (run, mut limited) = (toolchain.runner(program)?, Command::new("timeout"));
    limited.arg(seconds.to_string()).arg(run.get_program()).args(run.get_args());
    Toolchain::output(limited)
}

/// Writes a seed's source, and if that makes a test, its module and what it should print.
fn build(seed: u64, folder: &Path) -> Fallible<()> {
    let mut csmith = command("csmith", &CSMITH_OPTIONS, folder);
    csmith.args(["--seed", &seed.to_string()]);
    Toolchain::output(csmith)?;
    if folder.join("test.c").metadata()?.len() < LEAST_SOURCE_BYTES {
        return Ok(());
    }

    // The reference has WebAssembly's sizes of `long` and of pointers.
    let (reference, program) = (Toolchain::new(&Target::parse("i686")?), folder.join("native"));
    let mut gcc = reference.c_compiler()?;
    gcc.current_dir(folder).args(C_OPTIONS).arg("-o").arg(&program);
    Toolchain::output(gcc)?;
    let expected = output_within(0.3, &reference, &program);
    fs::remove_file(program)?;
    let Ok(expected) = expected else { return Ok(()) };

    // By chance and not in turn, or each target would always meet the same options.
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut clang = command("clang", &CLANG_OPTIONS, folder);
    clang.args(C_OPTIONS).args(random.choice(LEVELS)).args(random.choice(FEATURES));
    clang.args(["-o", MODULE]);
    Toolchain::output(clang)?;
    Ok(fs::write(folder.join(EXPECTED), expected)?)
}

/// The folder of a seed. It appears by a rename, so it is never seen half made.
fn find_or_build(seed: u64) -> Fallible<PathBuf> {
    let folder = CACHE.join(seed.to_string());
    if !folder.exists() {
        fs::create_dir_all(&*CACHE)?;
        let scratch = tempfile::tempdir_in(&*CACHE)?;
        build(seed, scratch.path())?;
        // Another process may have been quicker.
        fs::rename(scratch.path(), &folder)
            .or_else(|error| folder.exists().then_some(()).ok_or(error))?;
    }
    Ok(folder)
}

/// What the program prints, and what that tests.
fn run(binary: &[u8], compiler: &Compiler) -> Fallible<(Vec<u8>, Tally)> {
    let (scratch, toolchain) = (tempfile::tempdir()?, Toolchain::new(compiler.target()));
    let module = wasm::Module::parse(binary, &wasm::options(compiler.target()))?;
    let (compiled, program) = (compiler.compile(&module)?, scratch.path().join("program"));
    wasm::link_executable(&Object::new(&compiled)?.to_bytes(), &toolchain, &program)?;
    let tally =
        Tally { calls: 1, ..Tally::of_module(compiled.functions().len(), module.is_optimised()) };
    Ok((output_within(120.0, &toolchain, &program)?, tally))
}

pub(crate) fn try_seed(test: &Differential, _: &mut Machine, seed: u64) -> Fallible<Verdict> {
    let folder = find_or_build(seed)?;
    let Ok(expected) = fs::read(folder.join(EXPECTED)) else { return Ok(Verdict::Useless) };
    let (binary, mut passed) = (fs::read(folder.join(MODULE))?, Tally::default());
    for variant in &test.variants {
        let found = match run(&binary, &variant.compiler) {
            Ok((found, tally)) if found == expected => {
                passed += tally;
                continue;
            }
            Ok((found, _)) => found.escape_ascii().to_string(),
            Err(error) => error.to_string(),
        };
        let (expected, folder) = (expected.escape_ascii(), folder.display());
        return Ok(Verdict::Failed(format!(
            "seed {seed} {variant}: expected {expected}, got {found}; see {folder}"
        )));
    }
    Ok(Verdict::Passed(passed))
}
