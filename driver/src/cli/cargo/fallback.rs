//! Has LLVM compile a unit that farrier refuses.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use farrier_toolchain::find_program;

use super::flags::Flags;
use crate::cli::Failure;
use crate::cli::cc::clang;
use crate::cli::stand_in::{Scratch, status_of};

pub(super) fn compile(flags: &Flags, bitcode: &[u8]) -> Result<Vec<u8>, Failure> {
    let folder = Scratch::new("farrier-unit-")?;
    let (input, output) = (folder.path().join("unit.bc"), folder.path().join("unit.o"));
    fs::write(&input, bitcode).map_err(Failure::with(&input))?;
    match status_of(llvm(flags)?.arg(&input).arg("-o").arg(&output))? {
        0 => fs::read(&output).map_err(Failure::with(&output)),
        _ => Err(format!("{}: LLVM could not compile it either", flags.crate_name()).into()),
    }
}

/// The linker that comes with rustc has its LLVM in it. Without that, clang must do.
fn llvm(flags: &Flags) -> Result<Command, Failure> {
    let level = flags.level();
    // rustc puts that linker on its own linker's `PATH`.
    if let Some(path) = lld_beside_rustc(flags).or_else(|| find_program("rust-lld")) {
        let mut lld = Command::new(path);
        lld.args(["-flavor", "gnu", "-r", "--threads=1"]);
        lld.args([format!("--lto-O{level}"), format!("--lto-CGO{level}")]);
        lld.arg(format!("--lto-newpm-passes=default<O{level}>"));
        return Ok(lld);
    }
    let mut clang = Command::new(clang::find()?);
    clang.args(["-c", "-fPIC", "-ffunction-sections", "-fdata-sections", &format!("-O{level}")]);
    clang.args(flags.target().map(|triple| format!("--target={}", triple.replace("gc-", "-"))));
    Ok(clang)
}

fn lld_beside_rustc(flags: &Flags) -> Option<PathBuf> {
    let mut rustc = Command::new(flags.program()?);
    let output = rustc.arg("--print=target-libdir").stdin(Stdio::null()).output().ok()?;
    let libraries = Path::new(OsStr::from_bytes(output.stdout.trim_ascii_end()));
    find_program(libraries.parent()?.join("bin/rust-lld"))
}
