//! Stands between rustc and its linker, and compiles the units that are about to be linked.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::flags::Flags;
use super::own_path;
use super::units::{UNIT_SUFFIX, Units};
use crate::cli::stand_in::{Scratch, exec, status_of};
use crate::cli::{Failure, Output, note};
use crate::pipeline::Registry;

const FOLDER_PREFIX: &str = "farrier-linker-";
/// rustc's arguments, with a NUL between them.
const FLAGS_FILE: &str = ".flags";
/// What to tell the user. rustc shows a linker's messages only if it fails.
const NOTES_FILE: &str = ".notes";

/// Runs rustc with a link to this program for its linker. The link has the real linker's name, from
/// which rustc guesses what kind of linker it is.
pub(super) fn intercept(rustc: &mut Command, flags: &Flags) -> Result<u8, Failure> {
    let folder = Scratch::new(FOLDER_PREFIX)?;
    let link = folder.path().join(flags.linker().file_name().unwrap_or("cc".as_ref()));
    symlink(own_path()?, &link)
        .and_then(|()| fs::write(folder.path().join(FLAGS_FILE), flags.0.join("\0")))
        .map_err(Failure::with(folder.path()))?;
    let status =
        status_of(rustc.arg(OsString::from_iter(["-Clinker=".as_ref(), link.as_os_str()])));
    note(fs::read_to_string(folder.path().join(NOTES_FILE)).unwrap_or_default());
    status
}

pub(super) fn is_named(own_name: &Path) -> bool {
    let folder = own_name.parent().and_then(Path::file_name);
    folder.is_some_and(|name| name.as_bytes().starts_with(FOLDER_PREFIX.as_bytes()))
}

pub(super) fn run(own_name: &Path, args: &[OsString], registry: &Registry) -> Result<u8, Failure> {
    let (flags_file, notes_file) =
        (own_name.with_file_name(FLAGS_FILE), own_name.with_file_name(NOTES_FILE));
    let flags = fs::read_to_string(&flags_file).map_err(Failure::with(&flags_file))?;
    let flags = Flags(flags.split('\0').map(str::to_owned).collect());
    // A user who asks for link-time optimisation may have C for it.
    let keeps_plugin = flags.codegen("linker-plugin-lto").is_some();
    let is_kept = |word: &[u8]| {
        keeps_plugin || !word.strip_prefix(b"-Wl,").unwrap_or(word).starts_with(b"-plugin-opt=")
    };
    let mut inputs = Vec::new();
    for arg in args {
        let Some(file) = arg.as_bytes().strip_prefix(b"@") else {
            inputs.push(PathBuf::from(arg));
            continue;
        };
        // Where the line would be too long, rustc writes a file with an argument to a line.
        let file = Path::new(OsStr::from_bytes(file));
        let text = fs::read(file).map_err(Failure::with(file))?;
        let lines = Vec::from_iter(text.split(|&byte| byte == b'\n').filter(|line| is_kept(line)));
        inputs.extend(lines.iter().map(|line| unescape(line)));
        if file.ends_with("linker-arguments") {
            Output::Path(file.into()).write(false, |out| out.write_all(&lines.join(&b'\n')))?;
        }
    }
    let notes = compile(&inputs, &Units::new(&flags, registry))?;
    if !notes.is_empty() {
        let file = fs::OpenOptions::new().create(true).append(true).open(&notes_file);
        file.and_then(|mut file| file.write_all(notes.as_bytes()))
            .map_err(Failure::with(&notes_file))?;
    }
    exec(Command::new(flags.linker()).args(args.iter().filter(|arg| is_kept(arg.as_bytes()))))
}

/// Gives the lines for what went to LLVM.
fn compile(inputs: &[PathBuf], units: &Units<'_>) -> Result<String, Failure> {
    let named = |start: &'static str, end: &'static str| {
        inputs.iter().filter(move |path| {
            let name = path.file_name().unwrap_or_default().as_bytes();
            name.starts_with(start.as_bytes()) && name.ends_with(end.as_bytes())
        })
    };
    let mut notes = units.compile_files(named("", UNIT_SUFFIX))?;
    // rustdoc makes one library of a crate's examples, with a rustc that we never see.
    for archive in named("libdoctest_bundle", ".rlib") {
        notes += &units.compile_archive(archive)?;
    }
    Ok(notes)
}

fn unescape(line: &[u8]) -> PathBuf {
    let mut bytes = line.iter().copied();
    let next =
        || bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) });
    OsString::from_vec(std::iter::from_fn(next).collect()).into()
}
