//! Finds clang, and asks it what it would run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use farrier_toolchain::find_program;

use super::job::Job;
use crate::cli::Failure;
use crate::cli::host::os_string;
use crate::cli::stand_in::variable;

/// `FARRIER_CLANG`, or else the newest on `PATH` whose bitcode we read.
pub(in crate::cli) fn find() -> Result<PathBuf, Failure> {
    if let Some(named) = variable("FARRIER_CLANG") {
        return Ok(named.into());
    }
    let names = farrier_llvm::VERSIONS.rev().map(|version| format!("clang-{version}"));
    names.chain(["clang".into()]).find_map(find_program).ok_or_else(|| {
        let (first, last) = farrier_llvm::VERSIONS.into_inner();
        format!("there is no clang on PATH: install one of {first} to {last}, or set FARRIER_CLANG")
            .into()
    })
}

#[derive(Default)]
pub(super) struct Plan {
    /// None if clang found fault with its arguments.
    pub(super) jobs: Vec<Job>,
    pub(super) warnings: Vec<u8>,
    /// All that clang printed.
    pub(super) listing: Vec<u8>,
}

/// The files that the jobs pass to each other will be in `folder`.
pub(super) fn plan(clang: &Path, args: &[OsString], folder: &Path) -> Result<Plan, Failure> {
    let mut command = Command::new(clang);
    command.arg("-###").args(args).env("TMPDIR", folder).stdin(Stdio::null());
    let output = command.output().map_err(Failure::with(clang))?;
    let mut plan = Plan::default();
    let mut rest = if output.status.success() { &output.stderr[..] } else { &[] };
    while !rest.is_empty() {
        let is_job = rest.starts_with(b" \"");
        let (line, later) = rest.split_at(line_length(rest, is_job));
        if is_job {
            let words = shlex::bytes::split(line)
                .ok_or_else(|| Failure::about(clang, "its list of jobs is malformed"))?;
            plan.jobs.push(Job(words.iter().map(|word| os_string(word)).collect()));
        } else if line.windows(9).any(|part| part == b"warning: ") {
            plan.warnings.extend(line);
        }
        rest = later;
    }
    Ok(Plan { listing: output.stderr, ..plan })
}

/// A job's arguments are quoted, and may hold line ends.
fn line_length(text: &[u8], has_quotes: bool) -> usize {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_end = |&byte: &u8| {
        is_quoted ^= has_quotes && byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b'\n' && !is_quoted
    };
    text.iter().position(is_end).map_or(text.len(), |at| at + 1)
}
