//! LLVM IR as an input. The module says what it is to be compiled for.

use std::path::Path;

use farrier_llvm::{Error, Module, Position};
use farrier_output::Target;

use super::{Failure, Session};
use crate::text::{self, Syntax};

pub(super) fn read_text(path: &Path) -> Result<String, Failure> {
    let syntax = Syntax { strings: &[(["\"", "\""], false)], ..Syntax::with_comments(";") };
    Ok(text::read(path, &syntax)?)
}

/// The triple of a module that names none.
pub(super) fn default_triple(session: &Session) -> String {
    let name = session.compiler.target().name();
    format!("{name}-unknown-linux-{}", if name == "armv7" { "gnueabihf" } else { "gnu" })
}

/// The module's target, with those of its features that we can use.
pub(super) fn target(module: &Module<'_>) -> farrier_output::Result<Target> {
    let target = Target::parse(module.triple())?;
    let known = module.features().filter(|name| target.optional_features().contains(name));
    target.with_features(&Vec::from_iter(known).join(","))
}

pub(super) fn failure(path: &Path, error: &Error) -> Failure {
    match error.position() {
        Some(Position::Text { .. }) => format!("{}:{error}", path.display()).into(),
        _ => Failure::about(path, error),
    }
}
