//! A bug inside the compiler is reported, and the rest of a batch is still compiled.
//!
//! It takes a command with a buggy pass, so this program runs itself as that command.

use std::process::{Command, ExitCode};
use std::{env, fs};

use farrier::Registry;
use farrier_ir::Function;
use farrier_passes::{Context, FunctionPass, Outcome, Registrar, define_pass};

const AS_COMMAND: &str = "FARRIER_BUGGY_COMMAND";

define_pass! {
    /// Panics at a function that has parameters.
    Fragile {}
}

impl FunctionPass for Fragile {
    fn run(&mut self, function: &mut Function, _: &mut Context<'_>) -> Outcome {
        assert!(function.params(Function::ENTRY).is_empty(), "a parameter");
        Outcome::Unchanged
    }
}

fn check_batch(threads: &str) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("p.ron", "Pipeline(version: 1, function: [Fragile])"),
        ("a.fir", "function @first() {\nret\n}"),
        ("b.fir", "function @second(%x: i32) {\nret\n}"),
        ("c.fir", "function @third() {\nret\n}"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(AS_COMMAND, "1").current_dir(&folder).args(["compile", threads]);
    command.args("--target armv7 --pipeline p.ron a.fir b.fir c.fir".split(' '));
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    let expected = "b.fir: internal error in Fragile, compiling \"second\" for armv7: a parameter";
    assert!(message.contains(expected), "{message}");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        ["a.o", "b.o", "c.o"].map(|name| folder.path().join(name).exists()),
        [true, false, true]
    );
}

fn main() -> ExitCode {
    if env::var_os(AS_COMMAND).is_some() {
        let mut registry = Registry::default();
        registry.function_pass::<Fragile>();
        return farrier::cli::main(&registry);
    }
    ["-j1", "-j4"].into_iter().for_each(check_batch);
    println!("a bug in one file of a batch stops no other ... ok");
    ExitCode::SUCCESS
}
