//! Stands between cargo and rustc, or rustdoc. Flags are only added, after the user's, where they win.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use farrier_output::{System, Target};

use super::flags::Flags;
use super::units::Units;
use super::{STAMP, USER_RUSTDOC, USER_WRAPPER, incremental, linker};
use crate::cli::stand_in::{exec, hand_over, status_of, variable};
use crate::cli::{Failure, Output, note};
use crate::pipeline::Registry;

/// Objects of ours hold no bitcode to optimise at link time, and no `.dwo` files go with them.
const WHOLE_OBJECTS: [&str; 2] = ["-Clto=off", "-Csplit-debuginfo=off"];
const TO_BITCODE: [&str; 2] = ["-Clinker-plugin-lto", "-Cno-prepopulate-passes"];

/// The first argument is rustc itself.
pub(super) fn run(args: &[OsString], registry: &Registry) -> Result<u8, Failure> {
    let mut words = variable(USER_WRAPPER).into_iter().chain(args.iter().cloned());
    let mut rustc = Command::new(words.next().unwrap_or_default());
    rustc.args(words);
    let flags = Flags::read(args);
    if flags.has("-vV") {
        return check_version(&mut rustc);
    }
    let Some(folder) = flags.output_folder() else { return exec(&mut rustc) };
    let status = match ask_for_bitcode(&mut rustc, &flags)? {
        true => build(&mut rustc, &flags, folder, registry)?,
        false => status_of(&mut rustc)?,
    };
    if status == 0 {
        depend_on_stamp(&folder.join(flags.stem() + ".d"))?;
    }
    Ok(status)
}

pub(super) fn run_rustdoc(args: &[OsString]) -> Result<u8, Failure> {
    let mut rustdoc = Command::new(variable(USER_RUSTDOC).unwrap_or("rustdoc".into()));
    let flags = Flags::read(args);
    rustdoc.args(args);
    if !flags.has("--test") || !ask_for_bitcode(&mut rustdoc, &flags)? {
        return exec(&mut rustdoc);
    }
    linker::intercept(&mut rustdoc, &flags)
}

/// Says whether it could. If not, LLVM compiles the whole crate.
fn ask_for_bitcode(rustc: &mut Command, flags: &Flags) -> Result<bool, Failure> {
    let refuse = |what: String| {
        hand_over(format!("{}: {what} is not supported", flags.crate_name()).into()).map(note)
    };
    let is_for_linux = |triple| Target::parse(triple).is_ok_and(|it| it.system() == System::Linux);
    if let Some(target) = flags.target().filter(|&triple| !is_for_linux(triple)) {
        return refuse(format!("the target `{target}`")).map(|()| false);
    }
    rustc.args(WHOLE_OBJECTS);
    if let Some(flag) = flags.obstacle() {
        rustc.arg("-Clinker-plugin-lto=no");
        return refuse(format!("`{flag}`")).map(|()| false);
    }
    rustc.args(TO_BITCODE);
    Ok(true)
}

fn build(
    rustc: &mut Command,
    flags: &Flags,
    folder: &Path,
    registry: &Registry,
) -> Result<u8, Failure> {
    match incremental::folder(flags) {
        Some(cache) => {
            incremental::remove_stale(&cache);
            rustc.arg(OsString::from_iter(["-Cincremental=".as_ref(), cache.as_os_str()]));
        }
        // We share out functions, not units. Each further unit would repeat inline functions and
        // debug information, and hide its own functions from the inliner.
        None if flags.codegen("codegen-units").is_none() => _ = rustc.arg("-Ccodegen-units=1"),
        None => {}
    }
    let status = if flags.links() { linker::intercept(rustc, flags) } else { status_of(rustc) }?;
    for archive in flags.archives(folder).iter().filter(|_| status == 0) {
        let compiled = Units::new(flags, registry).compile_archive(archive);
        note(compiled.inspect_err(|_| _ = fs::remove_file(archive))?);
    }
    Ok(status)
}

/// cargo then builds the crate again once the stamp has changed.
fn depend_on_stamp(dependencies: &Path) -> Result<(), Failure> {
    let Some(stamp) = variable(STAMP) else { return Ok(()) };
    let line = format!("\n# env-dep:{STAMP}={}\n", stamp.display());
    let file = OpenOptions::new().append(true).open(dependencies);
    file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(Failure::with(dependencies))
}

/// This is the first thing that cargo asks of rustc.
fn check_version(rustc: &mut Command) -> Result<u8, Failure> {
    let output = rustc.stderr(Stdio::inherit()).output();
    let output = output.map_err(Failure::with(Path::new(rustc.get_program())))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
    let llvm = field("LLVM version: ").and_then(|version| version.split('.').next()?.parse().ok());
    if let Some(llvm) = llvm.filter(|llvm| !farrier_llvm::VERSIONS.contains(llvm)) {
        let (first, last) = farrier_llvm::VERSIONS.into_inner();
        let release = field("release: ").unwrap_or_default();
        let advice = match llvm > last {
            true => "use a newer farrier, or an older Rust, as in `farrier cargo +1.95 build`",
            false => "use a newer Rust",
        };
        let cause =
            format!("rustc {release} has LLVM {llvm}, but farrier reads only {first} to {last}");
        return Err(format!("{cause}: {advice}").into());
    }
    Output::Standard.print(text).map(|()| output.status.code().unwrap_or(1) as u8)
}
