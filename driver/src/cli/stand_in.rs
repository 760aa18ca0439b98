//! What `cc`, `c++` and `cargo` share: each has another compiler stop at bitcode, and leaves to LLVM
//! what farrier refuses.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use farrier_output::Object;

use super::arguments::Settings;
use super::{Failure, Input, Session, host};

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
    let pipeline = variable(PIPELINE);
    let preset = pipeline.as_ref().and_then(|name| name.to_str()?.strip_prefix('O'));
    let mut settings = Settings::default();
    match preset.filter(|level| ["0", "2", "3"].contains(level)) {
        None if pipeline.is_some() => settings.pipeline = pipeline.map(Into::into),
        named => settings.level = Some(named.unwrap_or(level).into()),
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
