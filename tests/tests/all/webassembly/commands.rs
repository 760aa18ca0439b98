//! WASI commands, linked into executables. The driver's own tests do `farrier run`.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output};

use farrier::rayon::prelude::*;
use farrier::wasm;
use farrier_tests::skip;
use pretty_assertions::assert_eq;

use super::{Setup, files_in, in_repository, shared};

/// Every program in every setup takes minutes under qemu.
const FULL: &str = "FARRIER_FULL_CORPUS";
const QUICK: [&str; 2] = ["zlib.wasm", "kernels-simd.wasm"];

fn run(
    setup: &Setup,
    program: &Path,
    prepare: impl FnOnce(&mut Command) -> &mut Command,
) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let executable = folder.path().join("program");
    wasm::link_executable(&setup.object(program), &setup.toolchain, &executable).unwrap();
    prepare(&mut setup.toolchain.runner(&executable).unwrap()).output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn the_corpus_prints_what_is_expected() {
    let Some(folder) = shared("corpus") else { return };
    let is_full = std::env::var_os(FULL).is_some();
    if !is_full {
        skip("most of the corpus beyond O2 on the baselines", format!("{FULL} is not set"));
    }
    for setup in Setup::all() {
        let mut programs = files_in(&folder, "wasm");
        if !(is_full || setup.is_default()) {
            programs.retain(|path| QUICK.iter().any(|name| path.ends_with(name)));
        }
        programs.par_iter().for_each(|program| {
            let output = run(&setup, program, |command| command);
            let expected = fs::read_to_string(program.with_extension("expected")).unwrap();
            let got = (text(&output.stdout), text(&output.stderr), output.status.code());
            assert_eq!(got, (&*expected, "", Some(0)), "{}, {setup}", program.display());
        });
    }
}

#[test]
fn wasi_gives_arguments_environment_streams_and_errors() {
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, "input").unwrap();
    for setup in Setup::each_target() {
        let output = run(&setup, &in_repository("tests/programs/wasi.wat"), |command| {
            command.args(["one", "", "t w\u{f6}"]).env_clear().env("KEY", "a=b");
            command.stdin(File::open(&input).unwrap())
        });
        let got = (text(&output.stdout), output.status.code());
        assert_eq!(got, ("one\0\0t w\u{f6}\0KEY=a=b\0input", Some(42)), "{setup}");
    }
}

#[test]
fn copies_of_every_short_length_and_overlap_are_right() {
    for setup in Setup::each_target() {
        let output = run(&setup, &in_repository("tests/programs/copies.wat"), |command| command);
        assert_eq!((text(&output.stderr), output.status.code()), ("", Some(0)), "{setup}");
    }
}

#[test]
fn a_command_that_traps_or_cannot_start_says_why() {
    let program = tempfile::NamedTempFile::new().unwrap();
    for (fields, status, message) in [
        (
            r#"(memory 1) (func (export "_start") (drop (i32.load (i32.const -1))))"#,
            134,
            "trap: out of bounds memory access",
        ),
        (r#"(func (export "_start") (call 0) (call 0))"#, 134, "trap: call stack exhausted"),
        (r#"(import "env" "f" (func))"#, 1, r#"error: unknown import "env" "f""#),
        (
            r#"(func (export "_start") (param i32))"#,
            1,
            "error: the module exports no function _start",
        ),
    ] {
        fs::write(&program, format!("(module {fields})")).unwrap();
        Setup::each_target().par_iter().for_each(|setup| {
            let output = run(setup, program.path(), |command| command);
            let cause =
                text(&output.stderr).split_once("program: ").map(|(_, cause)| cause.trim_end());
            assert_eq!((output.status.code(), cause), (Some(status), Some(message)), "{setup}");
        });
    }
}
