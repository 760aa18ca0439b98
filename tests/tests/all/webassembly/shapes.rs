//! The stress shapes give right code. `tests/bench/scaling` tries them at full size, and times them.

use std::process::Command;

use farrier::rayon::prelude::*;
use farrier::wasm::Script;
use farrier::{Host, Pipeline, Toolchain};
use farrier_tests::skip_for_tool;

use super::{Setup, in_repository, is_baseline, targets};

/// How many times smaller than usual the shapes are made.
const SMALLER: usize = 4;

/// A shape checks itself, and exits with 0 if all is well.
const EXIT: &str = r#"
    (module (func (export "proc_exit") (param i32) (if (local.get 0) (then unreachable))))
    (register "wasi_snapshot_preview1")"#;

fn shapes(args: &[&str]) -> farrier::Result<String> {
    let mut command = Command::new("python3");
    command.arg(in_repository("tests/bench/shapes")).args(args);
    Toolchain::output(command).map(|text| String::from_utf8(text).unwrap())
}

#[test]
fn every_shape_runs_on_every_target() {
    let list = match shapes(&["list"]) {
        Ok(list) => list,
        Err(error) => return skip_for_tool("the stress shapes", error),
    };
    let (targets, lines): (Vec<_>, Vec<_>) =
        (targets().filter(is_baseline).collect(), list.lines().collect());
    lines.par_iter().enumerate().for_each(|(turn, line)| {
        let (name, usual) = line.split_once(' ').unwrap();
        let module =
            shapes(&[name, &(usual.parse::<usize>().unwrap() / SMALLER).to_string()]).unwrap();
        let text = format!("{EXIT}\n{module}\n(assert_return (invoke \"_start\"))");
        for (target, preset) in
            targets.iter().zip(Vec::from_iter(Pipeline::presets()).iter().cycle().skip(turn))
        {
            let setup = Setup::new(target, preset, false);
            let script = Script::new(&setup.compiler, &setup.toolchain).with_host(Host::spawn);
            let report = script.run(name, &text).unwrap();
            assert_eq!((report.passed, report.messages), (1, vec![]), "{setup}");
        }
    });
}
