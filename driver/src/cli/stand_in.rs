//! What `cc`, `c++` and `cargo` share: each has another compiler stop at bitcode, and leaves to LLVM
//! what farrier refuses.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use farrier_output::Object;

use super::arguments::Settings;
use super::interrupt::SignalGuard;
use super::{Failure, Input, Session, host};
use crate::pipeline::Pipeline;

pub(super) const PIPELINE: &str = "FARRIER_PIPELINE";

/// A variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub(super) fn is_strict() -> bool {
    variable("FARRIER_STRICT").is_some_and(|value| value != "0")
}

/// The preset of this level, unless the environment names a pipeline.
pub(super) fn settings(level: &str) -> Settings {
    let mut settings = Settings::default();
    match variable(PIPELINE) {
        None => settings.level = Some(level.into()),
        Some(name) if let Some(preset) = Pipeline::presets().find(|&it| name == it) => {
            settings.level = preset.strip_prefix('O').map(Into::into);
        }
        Some(file) => settings.pipeline = Some(file.into()),
    }
    settings
}

/// A refusal names `source`.
pub(super) fn object(source: &Path, bitcode: &[u8], session: &Session) -> Result<Vec<u8>, Failure> {
    let input = Input::of_bitcode(source, bitcode, session)?;
    let compiled = session.compile(source, &input, None)?;
    Ok(Object::new(&compiled).map_err(Failure::with(source))?.to_bytes())
}

/// The line that says why LLVM compiles something, unless that is an error.
pub(super) fn hand_over(why: Failure) -> Result<String, Failure> {
    if is_strict() {
        return Err(why);
    }
    Ok(format!("farrier: {}; handing it to LLVM\n", why.message))
}

/// A temporary folder that no interrupt leaves behind.
pub(super) struct Scratch {
    /// First, so that it goes before the guard lets the process end.
    folder: tempfile::TempDir,
    _guard: SignalGuard,
}

impl Scratch {
    pub(super) fn new(prefix: &str) -> Result<Self, Failure> {
        let _guard = SignalGuard::acquire().ok_or_else(String::new)?;
        let folder = tempfile::TempDir::with_prefix(prefix);
        Ok(Self { folder: folder.map_err(Failure::with(&env::temp_dir()))?, _guard })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Runs a command, which says for itself what went wrong, unless a signal ends it.
pub(super) fn status_of(command: &mut Command) -> Result<u8, Failure> {
    let program = Path::new(command.get_program()).to_owned();
    let status = command.status().map_err(Failure::with(&program))?;
    match status.code().map(u8::try_from) {
        Some(Ok(code)) => Ok(code),
        _ if host::was_interrupted(status) => Err(String::new().into()),
        _ => Err(Failure::about(&program, status)),
    }
}

/// Replaces this process, and so returns only if it cannot.
pub(super) fn exec(command: &mut Command) -> Result<u8, Failure> {
    let cause = host::exec(command);
    Err(Failure::about(Path::new(command.get_program()), cause))
}
