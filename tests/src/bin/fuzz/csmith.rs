//! Csmith's programs, built to WebAssembly by clang and then by us, against GCC's build.

use std::error::Error;
use std::path::Path;
use std::process::Command;

use farrier::{Object, Target, Toolchain, wasm};
use farrier_tests::{Variants, Verdict};

const HEADERS: &str = "-I/usr/include/csmith";

fn command(program: &str, args: &[&str], folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder);
    command
}

fn output_within(seconds: u32, toolchain: &Toolchain, program: &Path) -> farrier::Result<Vec<u8>> {
    let (run, mut limited) = (toolchain.runner(program)?, Command::new("timeout"));
    limited.arg(seconds.to_string()).arg(run.get_program()).args(run.get_args());
    Toolchain::output(limited)
}

pub(crate) fn try_seed(
    target: &Target,
    variants: &Variants,
    seed: u64,
) -> Result<Verdict, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let (at, program) = (folder.path(), folder.path().join("program"));
    let options = ["--seed", &seed.to_string(), "--max-funcs", "6", "--output", "test.c"];
    Toolchain::output(command("csmith", &options, at))?;

    // The reference has WebAssembly's sizes of `long` and of pointers.
    let reference = Toolchain::new(&Target::parse("i686")?);
    let mut gcc = reference.c_compiler()?;
    gcc.current_dir(at).args(["-w", HEADERS, "test.c", "-o", "program"]);
    Toolchain::output(gcc)?;
    // Some of Csmith's programs never end.
    let Ok(expected) = output_within(1, &reference, &program) else { return Ok(Verdict::Useless) };

    let level = ["-O0", "-O1", "-O2", "-Os"][seed as usize % 4];
    let features = ["-msign-ext", "-mbulk-memory", "-msimd128"];
    let flags = ["--target=wasm32-wasi", level, features[seed as usize % 3], "-w", HEADERS];
    let mut clang = command("clang", &flags, at);
    clang.args(["-Wl,-z,stack-size=1048576", "test.c", "-o", "test.wasm"]);
    Toolchain::output(clang)?;
    let binary = std::fs::read(at.join("test.wasm"))?;

    let mut functions = 0;
    for variant in variants.of(target, seed)? {
        let (toolchain, module) = (
            Toolchain::new(&variant.target),
            wasm::Module::parse(&binary, &wasm::options(&variant.target))?,
        );
        let found = variant.compiler().compile(&module).and_then(|compiled| {
            functions += compiled.functions().len();
            wasm::link_executable(&Object::new(&compiled)?.to_bytes(), &toolchain, &program)?;
            output_within(120, &toolchain, &program)
        });
        if found.as_ref().ok() != Some(&expected) {
            let found = found
                .map_or_else(|error| error.to_string(), |text| text.escape_ascii().to_string());
            let (target, name, kept) = (variant.target, variant.name, folder.keep());
            let expected = expected.escape_ascii();
            return Ok(Verdict::Failed(format!(
                "seed {seed} on {target} with {name}: expected {expected}, got {found}; see {}",
                kept.display()
            )));
        }
    }
    Ok(Verdict::Passed(functions))
}
