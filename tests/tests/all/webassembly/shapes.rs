//! The stress cases give right code. `tests/bench/scaling` tries them at full size, and times them.

use farrier::Target;
use farrier::rayon::prelude::*;
use farrier::wasm::Script;
use farrier::{Host, Pipeline};

use super::{Setup, targets};
use crate::stress::shapes;

/// How many times smaller than usual the shapes are made.
const SMALLER: usize = 4;

/// A shape checks itself, and exits with 0 if all is well.
const EXIT: &str = r#"
    (module (func (export "proc_exit") (param i32) (if (local.get 0) (then unreachable))))
    (register "wasi_snapshot_preview1")"#;

#[test]
fn every_shape_runs_on_every_target() {
    let Some(modules) = shapes("shapes", SMALLER) else { return };
    let targets: Vec<_> = targets().filter(Target::is_baseline).collect();
    modules.par_iter().enumerate().for_each(|(turn, (name, module))| {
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
