//! `farrier cc` under a name of its own, for builds whose `CC` must be one word.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let farrier = env::current_exe().map_or("farrier".into(), |own| own.with_file_name("farrier"));
    let error = Command::new(&farrier).arg("cc").args(env::args_os().skip(1)).exec();
    eprintln!("error: {}: {error}", farrier.display());
    ExitCode::FAILURE
}
