//! `farrier wast`.

use std::path::PathBuf;

use farrier_output::Error;
use farrier_runner::{Report, Script};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};

use super::{check_runtime, read_text};
use crate::cli::arguments::Wast;
use crate::cli::session::toolchain;
use crate::cli::{Failure, Output, Session, host, note};
use crate::pipeline::Registry;

/// Runs the scripts side by side, and reports them in order.
pub(in crate::cli) fn run(command: &Wast, registry: &Registry) -> Result<u8, Failure> {
    let session = Session::new(&command.settings, registry)?;
    session.check_features()?;
    let target = session.compiler.target();
    check_runtime(target)?;
    if let Err(lack @ Error::MissingFeatures { .. }) = target.check_host() {
        note(format_args!("note: {lack}; the scripts need an emulator\n"));
    }
    host::limit_stack();
    let toolchain = toolchain(target, command.linker.as_deref());
    let script =
        Script::new(&session.compiler, &toolchain).with_bounds_checks(session.bounds_checks);
    // SAFETY: the passes are built in, or the choice of the program whose `main` this is.
    let script = unsafe { script.in_this_process() };
    let run = |path: &PathBuf| -> Result<Report, Failure> {
        Ok(script.run(&path.display().to_string(), &read_text(path)?)?)
    };
    let reports: Vec<_> = match session.compiler.pool() {
        Some(pool) if command.files.len() > 1 => {
            pool.install(|| command.files.par_iter().with_max_len(1).map(run).collect())
        }
        _ => command.files.iter().map(run).collect(),
    };
    let (mut passed, mut failed, mut need_gc) = (0, 0, 0);
    for report in reports {
        match report {
            Ok(report) => {
                report.messages.iter().for_each(|message| note(format_args!("{message}\n")));
                passed += report.passed;
                failed += report.failed;
                need_gc += report.need_gc;
            }
            Err(failure) => failed += usize::from(failure.report() != 0),
        }
    }
    let skipped = match need_gc {
        0 => String::new(),
        _ => format!(", {need_gc} skipped for garbage-collected types"),
    };
    Output::Standard.print(format_args!("{passed} passed, {failed} failed{skipped}\n"))?;
    Ok(u8::from(failed > 0))
}
