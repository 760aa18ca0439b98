//! `farrier cc` and `farrier c++`: clang, with farrier in place of LLVM's optimiser and back end.
//!
//! clang says which jobs it would run. Each that compiles a file stops at bitcode, which we compile.
//! The others run as they are.

pub(super) mod clang;
mod job;

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use job::{Job, Role};

use super::output::refuse_overwriting;
use super::stand_in::{self, Scratch, exec, hand_over, status_of};
use super::{Failure, Output, Session, note};
use crate::pipeline::Registry;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Cxx,
}

pub(super) fn run(
    language: Language,
    args: &[OsString],
    registry: &Registry,
) -> Result<u8, Failure> {
    let clang = clang::find()?;
    let mode = (language == Language::Cxx).then(|| "--driver-mode=g++".into());
    let args = &Vec::from_iter(mode.into_iter().chain(args.iter().cloned()));
    let as_clang = || exec(Command::new(&clang).args(args));
    let has = |wanted: &str| own_flags(args).any(|flag| flag == wanted);
    if has("--version") {
        let status = status_of(Command::new(&clang).args(args))?;
        let version = concat!("farrier ", env!("CARGO_PKG_VERSION"), "\n");
        return Output::Standard.print(version).map(|()| status);
    }
    if has("-###") {
        return as_clang();
    }
    let folder = Scratch::new("farrier-cc-")?;
    let plan = clang::plan(&clang, args, folder.path())?;
    let roles = Vec::from_iter(plan.jobs.iter().map(Job::role));
    let obstacle = roles.iter().find_map(|role| match role {
        Role::Obstacle(why) => Some(why.clone()),
        _ => None,
    });
    let obstacle =
        obstacle.or_else(|| database_flag(args).map(|it| format!("`{it}` is not supported")));
    if obstacle.is_some() || !roles.contains(&Role::Compile) {
        obstacle.map_or(Ok(()), |why| hand_over(why.into()).map(note))?;
        drop(folder);
        return as_clang();
    }
    _ = std::io::stderr().write_all(if has("-v") { &plan.listing } else { &plan.warnings });
    // As clang does, compile every file, but link only if all went well.
    let mut worst = 0;
    for (job, role) in plan.jobs.iter().zip(roles) {
        let status = match role {
            Role::Compile => replace_object(job, &folder.path().join("module.bc"), registry)?,
            _ if worst != 0 => continue,
            _ => status_of(&mut job.command())?,
        };
        worst = worst.max(status);
    }
    Ok(worst)
}

/// The arguments, but for those that `-Xlinker` and its kin pass on.
fn own_flags(args: &[OsString]) -> impl Iterator<Item = &OsString> {
    let is_passed_on = |at: usize| at > 0 && args[at - 1].as_encoded_bytes().starts_with(b"-X");
    (0..args.len()).filter(move |&at| !is_passed_on(at)).map(|at| &args[at])
}

/// A flag for a compilation database, which clang writes only as it runs its own jobs.
fn database_flag(args: &[OsString]) -> Option<&'static str> {
    ["-MJ", "-gen-cdb-fragment-path"].into_iter().find(|start| {
        own_flags(args).any(|flag| flag.as_encoded_bytes().starts_with(start.as_bytes()))
    })
}

/// As with clang, a job that fails leaves no earlier object behind.
fn replace_object(job: &Job, bitcode: &Path, registry: &Registry) -> Result<u8, Failure> {
    let output = Output::new(job.output());
    refuse_overwriting([&job.source().to_owned()], std::slice::from_ref(&output))?;
    let status = compile(job, &output, bitcode, registry);
    if let Output::Path(path) = &output
        && !matches!(status, Ok(0))
        && path.is_file()
    {
        _ = fs::remove_file(path);
    }
    status
}

fn compile(job: &Job, output: &Output, bitcode: &Path, registry: &Registry) -> Result<u8, Failure> {
    let source = job.source();
    let status = status_of(&mut job.to_bitcode(bitcode))?;
    if status != 0 {
        return Ok(status);
    }
    let bytes = fs::read(bitcode).map_err(Failure::with(source))?;
    let mut session = Session::new(&stand_in::settings(job.level()), registry)?;
    session.function_sections = job.has("-ffunction-sections");
    session.data_sections = job.has("-fdata-sections");
    let object = stand_in::object(source, &bytes, &session);
    session.end_parallel_work();
    match object {
        Ok(bytes) => output.write(false, |out| out.write_all(&bytes)).map(|()| 0),
        Err(why) => {
            note(hand_over(why)?);
            status_of(&mut job.with_input(bitcode))
        }
    }
}
