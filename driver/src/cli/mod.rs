//! The whole `farrier` command, for a program that adds passes of its own.

mod arguments;
#[cfg(all(feature = "llvm", target_os = "linux"))]
mod cargo;
#[cfg(feature = "llvm")]
mod cc;
mod compile;
mod explain;
mod host;
mod input;
mod interrupt;
#[cfg(feature = "llvm")]
mod llvm;
mod output;
mod program;
mod provenance;
mod response;
mod run;
mod session;
#[cfg(feature = "llvm")]
mod stand_in;
mod tokens;
mod watch;
#[cfg(feature = "wasm")]
mod webassembly;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::Parser;
use farrier_output::Error;
use input::Input;
use output::Output;
use session::Session;
use watch::Watch;

use crate::pipeline::{Pipeline, Registry};

/// Runs the command on this process's arguments, with the passes of `registry`.
///
/// Call it first thing in `main`: it tunes the allocator, and takes over the file descriptors of
/// make's jobserver.
pub fn main(registry: &Registry) -> ExitCode {
    host::prepare();
    ExitCode::from(dispatch(registry).unwrap_or_else(|failure| failure.report()))
}

fn dispatch(registry: &Registry) -> Result<u8, Failure> {
    #[cfg(feature = "llvm")]
    if let Some(status) = run_stand_in(registry) {
        return status;
    }
    let (args, response_files) = response::expand(std::env::args_os())?;
    let arguments = match Arguments::try_parse_from(args) {
        Ok(arguments) => arguments,
        Err(text) if text.use_stderr() || io::stdout().is_terminal() => text.exit(),
        // clap would not notice that the help or the version was lost.
        Err(text) => return Output::Standard.print(text.render()).map(|()| 0),
    };
    match arguments.command {
        Command::Run(command) => run::run(command, registry),
        Command::Compile(command) => compile::batch(&command, &response_files, registry),
        #[cfg(feature = "wasm")]
        Command::Wast(command) => webassembly::scripts::run(&command, registry),
        Command::Explain(command) => explain::explain(&command, &response_files, registry),
        Command::Passes => Output::Standard.print(registry).map(|()| 0),
        Command::Pipeline { preset } => {
            Output::Standard.print(Pipeline::preset_text(&preset)?).map(|()| 0)
        }
    }
}

/// Runs a command whose arguments are another tool's, response files and `--help` included.
#[cfg(feature = "llvm")]
fn run_stand_in(registry: &Registry) -> Option<Result<u8, Failure>> {
    let all = Vec::from_iter(std::env::args_os());
    let (own_name, args) = all.split_first().map(|(name, args)| (Path::new(name), args))?;
    if own_name.file_stem().is_some_and(|name| name == "farrier-c++") {
        return Some(cc::run(cc::Language::Cxx, args, registry));
    }
    #[cfg(target_os = "linux")]
    if let Some(status) = cargo::run_tool(own_name, args, registry) {
        return Some(status);
    }
    let (command, args) = args.split_first()?;
    Some(match command.to_str()? {
        "cc" => cc::run(cc::Language::C, args, registry),
        "c++" => cc::run(cc::Language::Cxx, args, registry),
        #[cfg(target_os = "linux")]
        "cargo" => cargo::run(args),
        #[cfg(not(target_os = "linux"))]
        "cargo" => Err(Failure::usage("`farrier cargo` runs only on Linux".into())),
        _ => return None,
    })
}

/// What to tell the user, and the exit status.
#[derive(Debug)]
struct Failure {
    /// Empty when the reader of the output has gone, which is no news to the user.
    message: String,
    status: u8,
}

impl Failure {
    fn usage(message: String) -> Self {
        Self { message, status: 2 }
    }

    fn about(path: &Path, cause: impl Display) -> Self {
        format!("{}: {cause}", path.display()).into()
    }

    /// For `map_err`: names the file that an error is about.
    fn with<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::about(path, cause)
    }

    fn report(&self) -> u8 {
        if !self.message.is_empty() {
            note(format_args!("error: {}\n", self.message));
        }
        self.status
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, status: 1 }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

/// Writes to standard error in one piece. If that fails, there is nobody left to tell.
fn note(text: impl Display) {
    _ = io::stderr().write_all(text.to_string().as_bytes());
}
