//! The specification's test suite, and our own scripts.

use std::fs;
use std::path::PathBuf;

use farrier::rayon::prelude::*;
use farrier::wasm::{Report, Script};
use farrier::{Host, Target, Toolchain};
use farrier_tests::or_skip;
use pretty_assertions::assert_eq;

use super::{Setup, files_in, in_repository, shared, targets};

const MESSAGES_SHOWN: usize = 10;

fn script(setup: &Setup) -> Script<'_> {
    Script::new(&setup.compiler, &setup.toolchain).with_bounds_checks(setup.bounds_checks)
}

/// Runs the scripts in runners, so that wrong code cannot take the tests down with it. Gives the
/// number of assertions, which all hold.
fn run_all(
    setup: &Setup,
    host: fn(&Toolchain) -> farrier::Result<Host>,
    paths: &[PathBuf],
) -> usize {
    let script = script(setup).with_host(host);
    let run =
        |path: &PathBuf| script.run(&path.to_string_lossy(), &fs::read_to_string(path).unwrap());
    let reports: Vec<Report> = paths.par_iter().map(run).collect::<Result<_, _>>().unwrap();
    let failed: usize = reports.iter().map(|report| report.failed).sum();
    let messages = reports.iter().flat_map(|report| &report.messages).take(MESSAGES_SHOWN);
    let messages: Vec<_> = messages.map(String::as_str).collect();
    assert!(failed == 0, "{failed} failed for {setup}:\n{}", messages.join("\n"));
    reports.iter().map(|report| report.passed).sum()
}

fn count_assertions(paths: &[PathBuf]) -> usize {
    paths.iter().map(|path| fs::read_to_string(path).unwrap().matches("(assert_").count()).sum()
}

fn run_suite(folder: &str, assertions: usize) {
    let Some(folder) = shared(folder) else { return };
    let paths = files_in(&folder, "wast");
    for setup in Setup::all() {
        assert_eq!(run_all(&setup, Host::spawn, &paths), assertions, "{setup}");
    }
}

#[test]
fn the_core_suite_passes() {
    run_suite("spec/core", 26_716);
}

#[test]
fn the_vector_suite_passes() {
    run_suite("spec/simd", 25_506);
}

#[test]
fn the_proposals_pass() {
    run_suite("spec/proposals", 455);
}

#[test]
fn our_cases_pass() {
    let paths = files_in(&in_repository("tests/cases"), "wast");
    let assertions = count_assertions(&paths);
    for setup in Setup::all() {
        assert_eq!(run_all(&setup, Host::spawn, &paths), assertions, "{setup}");
    }
}

/// A baseline must not rely on what the machine that runs the tests happens to have.
#[test]
fn our_cases_pass_on_the_oldest_cpus() {
    let paths = files_in(&in_repository("tests/cases"), "wast");
    for target in targets().filter(|target| target.is_baseline() && target.runs_here()) {
        let setup = &Setup::new(&target, "O2", false);
        if or_skip(&target, Host::emulate(&setup.toolchain)).is_some() {
            assert_eq!(run_all(setup, Host::emulate, &paths), count_assertions(&paths), "{setup}");
        }
    }
}

fn run_here(text: &str) -> farrier::Result<Report> {
    let setup = Setup::new(&Target::host().unwrap(), "O2", false);
    // SAFETY: the passes are built in.
    unsafe { script(&setup).in_this_process() }.run("test.wast", text)
}

#[test]
fn safe_code_cannot_run_a_script_in_this_process() {
    let setup = Setup::new(&Target::host().unwrap(), "O2", false);
    let error = script(&setup).with_host(Host::new).run("test.wast", "(module)").unwrap_err();
    assert!(error.to_string().contains("in_this_process"), "{error}");
}

#[test]
fn traps_are_caught_in_this_process() {
    let text = fs::read_to_string(in_repository("tests/cases/runtime-traps.wast")).unwrap();
    let report = run_here(&text).unwrap();
    assert_eq!((report.messages, report.passed), (vec![], text.matches("(assert_").count()));
}

#[test]
fn each_kind_of_false_assertion_fails() {
    let report = run_here(
        r#"(module (func (export "id") (param f32) (result f32) local.get 0) (func (export "no") unreachable))
(assert_return (invoke "id" (f32.const -nan)) (f32.const nan:canonical))
(assert_return (invoke "id" (f32.const nan:0x400001)) (f32.const nan:canonical))
(assert_return (invoke "id" (f32.const nan:0x1)) (f32.const nan:arithmetic))
(assert_return (invoke "id" (f32.const -0)) (f32.const 0))
(assert_return (invoke "id" (f32.const 0)))
(assert_return (invoke "id" (i32.const 0)) (f32.const 0))
(assert_return (invoke "no"))
(assert_trap (invoke "no") "integer overflow")
(assert_trap (invoke "id" (f32.const 1)) "unreachable")
(assert_invalid (module) "type mismatch")
(invoke $absent "id")
(module (import "nowhere" "f" (func)))
(assert_return (invoke "id" (f32.const 0)) (f32.const 0))"#,
    )
    .unwrap();
    assert_eq!((report.passed, report.failed), (1, 12));
    assert_eq!(
        report.messages,
        [
            "test.wast:3:2: expected f32 NaN (0x7fc00000) but for the bits 0x80000000, got f32 NaN (0x7fc00001)",
            "test.wast:4:2: expected f32 NaN (0x7fc00000) but for the bits 0x803fffff, got f32 NaN (0x7f800001)",
            "test.wast:5:2: expected f32 0.0 (0x0), got f32 -0.0 (0x80000000)",
            "test.wast:6:2: expected 0 results, got [f32 0.0 (0x0)]",
            r#"test.wast:7:2: "id" cannot take [i32 0 (0x0)]"#,
            r#"test.wast:8:2: stopped with "unreachable""#,
            r#"test.wast:9:2: expected "integer overflow", got "unreachable""#,
            r#"test.wast:10:2: expected "unreachable", got [f32 1.0 (0x3f800000)]"#,
            r#"test.wast:11:2: expected "type mismatch", but the module is valid"#,
            "test.wast:12:2: no module is named $absent",
            r#"test.wast:13:2: stopped with "unknown import \"nowhere\" \"f\"""#,
        ]
    );
}

#[test]
fn a_script_that_does_not_parse_is_an_error_with_its_place() {
    let error = run_here("\u{feff}(module)\r\n\t(assert_return (invoke))").unwrap_err();
    assert_eq!(error.to_string(), "test.wast:2:24: expected a string");
}
