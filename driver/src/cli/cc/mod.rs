//! `farrier cc`: clang, with farrier in place of LLVM's optimiser and back end.
//!
//! clang says which jobs it would run. Each that compiles a file stops at bitcode, which we compile.
//! The others run as they are.

mod clang;
mod job;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use farrier_output::Object;
use job::{Job, Role};

use super::arguments::Settings;
use super::input::{self, Contents};
use super::interrupt::SignalGuard;
use super::output::refuse_overwriting;
use super::{Failure, Input, Output, Session, note};
use crate::pipeline::Registry;

pub(super) fn run(args: &[OsString], registry: &Registry) -> Result<u8, Failure> {
    let clang = clang::find()?;
    let as_clang = || Failure::about(&clang, Command::new(&clang).args(args).exec());
    let is_passed_on = |at: usize| at > 0 && args[at - 1].as_encoded_bytes().starts_with(b"-X");
    let has =
        |flag: &str| args.iter().enumerate().any(|(at, arg)| arg == flag && !is_passed_on(at));
    if has("--version") {
        let status = job::status_of(Command::new(&clang).args(args))?;
        let version = concat!("farrier ", env!("CARGO_PKG_VERSION"), "\n");
        return Output::Standard.print(version).map(|()| status);
    }
    if has("-###") {
        return Err(as_clang());
    }
    let signal_guard = SignalGuard::acquire().ok_or_else(String::new)?;
    let folder = tempfile::tempdir().map_err(Failure::with(&env::temp_dir()))?;
    let plan = clang::plan(&clang, args, folder.path())?;
    let mut roles = plan.jobs.iter().map(Job::role);
    let obstacle = roles.clone().find_map(|role| match role {
        Role::Obstacle(why) => Some(why),
        _ => None,
    });
    // clang writes a compilation database only as it runs its own jobs.
    let obstacle = obstacle.or(has("-MJ").then(|| "`-MJ` is not supported".into()));
    if obstacle.is_some() || !roles.any(|role| role == Role::Compile) {
        obstacle.map_or(Ok(()), |why| hand_over(why.into()))?;
        drop((folder, signal_guard));
        return Err(as_clang());
    }
    _ = std::io::stderr().write_all(if has("-v") { &plan.listing } else { &plan.warnings });
    // As clang does, compile every file, but link only if all went well.
    let mut worst = 0;
    for job in &plan.jobs {
        let status = match job.role() {
            Role::Compile => {
                let output = Output::new(job.output());
                refuse_overwriting([&job.source().to_owned()], std::slice::from_ref(&output))?;
                let status = compile(job, &output, &folder.path().join("module.bc"), registry);
                if !matches!(status, Ok(0))
                    && job.output().is_file()
                    && matches!(output, Output::Path(_))
                {
                    _ = fs::remove_file(job.output());
                }
                status?
            }
            _ if worst != 0 => continue,
            _ => job::status_of(&mut job.command())?,
        };
        worst = worst.max(status);
    }
    Ok(worst)
}

/// Says why LLVM compiles a file, unless that is an error.
fn hand_over(why: Failure) -> Result<(), Failure> {
    if env::var_os("FARRIER_STRICT").is_some_and(|value| !value.is_empty() && value != "0") {
        return Err(why);
    }
    note(format_args!("farrier: {}; handing it to LLVM\n", why.message));
    Ok(())
}

fn compile(job: &Job, output: &Output, bitcode: &Path, registry: &Registry) -> Result<u8, Failure> {
    let source = job.source();
    let status = job::status_of(&mut job.to_bitcode(bitcode))?;
    if status != 0 {
        return Ok(status);
    }
    let contents = Contents::Bitcode(fs::read(bitcode).map_err(Failure::with(source))?);
    let pipeline = env::var_os("FARRIER_PIPELINE").filter(|name| !name.is_empty());
    let preset = pipeline.as_ref().and_then(|name| name.to_str()?.strip_prefix('O'));
    let mut settings = Settings::default();
    match preset.filter(|level| ["0", "2", "3"].contains(level)) {
        None if pipeline.is_some() => settings.pipeline = pipeline.map(Into::into),
        level => settings.level = Some(level.unwrap_or(job.level()).into()),
    }
    let mut session = Session::new(&settings, "", registry)?;
    let object = object(job, &contents, &session);
    session.end_parallel_work();
    match object {
        Ok(bytes) => output.write(false, |out| out.write_all(&bytes)).map(|()| 0),
        Err(why) => hand_over(why).and_then(|()| job::status_of(&mut job.with_input(bitcode))),
    }
}

fn object(job: &Job, contents: &Contents, session: &Session) -> Result<Vec<u8>, Failure> {
    let source = job.source();
    let input = Input::parse(source, contents, session)?;
    let other = session.compiler_for(&input).map_err(Failure::with(source))?;
    let compiler = other.as_ref().unwrap_or(&session.compiler);
    let mut compiled = compiler.compile(input.source()).map_err(input::refusal(source))?;
    compiled
        .set_function_and_data_sections(job.has("-ffunction-sections"), job.has("-fdata-sections"));
    Ok(Object::new(&compiled).map_err(Failure::with(source))?.to_bytes())
}
