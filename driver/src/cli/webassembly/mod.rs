//! WebAssembly as an input file, and as a program that runs.

mod invoke;
pub(super) mod scripts;

use std::ffi::OsString;
use std::path::Path;

use farrier_output::{Compiled, Error, Result, System, Target};
use farrier_runner::{self as wasm, Access, Environment, Module, ParseError};
use invoke::Invocation;

use super::arguments::{Grants, Run};
use super::{Failure, Output, Session, host};
use crate::text::{self, Syntax};

/// The text of a module or a script.
fn read_text(path: &Path) -> Result<String> {
    let syntax = Syntax { block_comment: Some(["(;", ";)"]), ..Syntax::with_comments(";;") };
    text::read(path, &syntax)
}

/// The binary of a `.wat` file.
pub(super) fn assemble(path: &Path) -> Result<Vec<u8>, Failure> {
    let folded = read_text(path)?;
    let text = &*wasm::unfold_try(&folded);
    let refuse = |error: wast::Error| {
        let (line, column) = error.span().linecol_in(text);
        let (path, cause) = (path.display(), error.message());
        Failure::from(format!("{path}:{}:{}: {cause}", line + 1, column + 1))
    };
    let buffer = wast::parser::ParseBuffer::new(text).map_err(refuse)?;
    wast::parser::parse::<wast::Wat<'_>>(&buffer).and_then(|mut it| it.encode()).map_err(refuse)
}

pub(super) fn parse<'a>(binary: &'a [u8], session: &Session) -> Result<Module<'a>, ParseError> {
    let mut options = wasm::options(session.compiler.target());
    options.bounds_checks = session.bounds_checks;
    if let Some(name) = &session.descriptor {
        options.descriptor.clone_from(name);
    }
    Module::parse(binary, &if session.is_command { options.for_command() } else { options })
}

/// Refuses a target that WebAssembly cannot run on.
pub(super) fn check_runtime(target: &Target) -> Result<()> {
    match target.system() {
        System::Bare => Err(Error::Unknown(format!(
            "WebAssembly's runtime needs an operating system, and {target} has none"
        ))),
        _ => Ok(()),
    }
}

pub(super) fn environment(grants: &Grants) -> Result<Environment> {
    let mut environment = Environment::new(&grants.env)?;
    for (directories, access) in
        [(&grants.dir, Access::ReadWrite), (&grants.read_only_dir, Access::ReadOnly)]
    {
        for [host, guest] in directories {
            environment = environment.with_directory(host, guest, access)?;
        }
    }
    Ok(environment)
}

/// Runs a WASI command, or one export. As an executable would be, it is ended by writing to a closed pipe.
pub(super) fn run(
    command: &Run,
    module: &Module<'_>,
    compiled: &Compiled<'_>,
    args: &[OsString],
) -> Result<u8, Failure> {
    let (environment, failure) = (environment(&command.grants)?, Failure::with(&command.file));
    host::end_at_closed_pipe();
    let Some(name) = &command.invoke else {
        // SAFETY: the session compiled this module. Its passes are built in, or the choice of the
        // program whose `main` this is.
        return unsafe { wasm::run(module, compiled, args, &environment) }.map_err(failure);
    };
    let mut call = Invocation::new(module, name, &command.args).map_err(&failure)?;
    // SAFETY: the same, and the values were made for this function.
    let status =
        unsafe { wasm::invoke(module, compiled, name, &mut call.values, &args[..1], &environment) };
    status.map_err(failure)?.map_or_else(|| Output::Standard.print(call.results()).map(|()| 0), Ok)
}
