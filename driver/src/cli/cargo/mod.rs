//! `farrier cargo`: cargo, with farrier in place of LLVM's optimiser and back end.
//!
//! cargo runs this program again, under other names, around [rustc and rustdoc](rustc). Those are told to
//! write bitcode in place of objects. A library's is compiled [in its archive](archive) once rustc has
//! ended, and a program's [on its way to the linker](linker).

mod archive;
mod config;
mod fallback;
mod flags;
mod incremental;
mod key;
mod linker;
mod rustc;
mod units;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use config::Config;
use key::Key;

use super::Failure;
use super::stand_in::{self, exec, variable};
use crate::pipeline::Registry;

const RUSTC_NAME: &str = "farrier-rustc";
const RUSTDOC_NAME: &str = "farrier-rustdoc";

/// Holds what our code depends on, besides a crate itself.
const STAMP: &str = "FARRIER_CARGO_STAMP";
/// Hold the tools that ours take the place of.
const USER_WRAPPER: &str = "FARRIER_CARGO_WRAPPER";
const USER_RUSTDOC: &str = "FARRIER_CARGO_RUSTDOC";

/// Runs the tool of this name, if it is one of those that cargo or rustc has been given.
pub(super) fn run_tool(
    own_name: &Path,
    args: &[OsString],
    registry: &Registry,
) -> Option<Result<u8, Failure>> {
    Some(match own_name.file_name()?.to_str() {
        _ if linker::is_named(own_name) => linker::run(own_name, args, registry),
        Some(RUSTC_NAME) => rustc::run(args, registry),
        Some(RUSTDOC_NAME) => rustc::run_rustdoc(args),
        _ => return None,
    })
}

pub(super) fn run(args: &[OsString]) -> Result<u8, Failure> {
    let mut config = Config::read(args);
    let mut cargo = Command::new("cargo");
    let target_folder = match config.option("--target-dir") {
        Some(stated) => Some(stated),
        None => config.get(Key::TARGET_FOLDER).or_else(|| usual_target_folder(&config)),
    };
    let target_folder = target_folder.map(|folder| folder.join("farrier"));
    let tools = tools_folder(target_folder.as_deref())?;
    for (key, name, kept_in) in
        [(Key::WRAPPER, RUSTC_NAME, USER_WRAPPER), (Key::RUSTDOC, RUSTDOC_NAME, USER_RUSTDOC)]
    {
        // Within another `farrier cargo`, the variable is right already.
        match config.get(key) {
            Some(tool) if tool.ends_with(name) => {}
            tool => _ = cargo.env(kept_in, tool.unwrap_or_default()),
        }
        config.set(key, &tools.join(name), &mut cargo);
    }
    if let Some(folder) = config.get(Key::BUILD_FOLDER) {
        config.set(Key::BUILD_FOLDER, &folder.join("farrier"), &mut cargo);
    }
    if let Some(folder) = target_folder {
        config.replace_option("--target-dir", &folder);
        config.set(Key::TARGET_FOLDER, &folder, &mut cargo);
    }
    let pipeline = stand_in::settings("0").pipeline;
    if let Some(file) = &pipeline {
        // rustc runs in each package's own folder.
        cargo.env(stand_in::PIPELINE, std::path::absolute(file).map_err(Failure::with(file))?);
    }
    exec(cargo.env(STAMP, stamp(pipeline.as_deref())?).args(config.into_args()))
}

/// None outside a project, where cargo takes a temporary folder or builds nothing.
fn usual_target_folder(config: &Config) -> Option<PathBuf> {
    let manifest = match config.subcommand() {
        Some("install") => Some(config.option("--path")?.join("Cargo.toml")),
        _ => config.option("--manifest-path"),
    };
    if let Some(root) = config.evident_workspace().filter(|_| manifest.is_none()) {
        return Some(root.join("target"));
    }
    let mut cargo = Command::new("cargo");
    cargo.args(config.toolchain()).args([
        "locate-project",
        "--workspace",
        "--message-format=plain",
    ]);
    cargo.args(manifest.iter().flat_map(|path| [OsStr::new("--manifest-path"), path.as_ref()]));
    let output = cargo.stdin(Stdio::null()).output().ok().filter(|it| it.status.success())?;
    Some(Path::new(OsStr::from_bytes(output.stdout.trim_ascii_end())).with_file_name("target"))
}

fn own_path() -> Result<PathBuf, Failure> {
    env::current_exe().map_err(|cause| format!("farrier cannot find itself: {cause}").into())
}

/// A folder with links to this program. It is the same each time, or cargo would ask rustc about
/// itself again.
fn tools_folder(target_folder: Option<&Path>) -> Result<PathBuf, Failure> {
    let own = own_path()?;
    let name = format!("tools-{:08x}", crc32fast::hash(own.as_os_str().as_bytes()));
    let fill = |parent: &Path| {
        let folder = std::path::absolute(parent.join(&name))?;
        fs::create_dir_all(&folder)?;
        for link in [RUSTC_NAME, RUSTDOC_NAME].map(|name| folder.join(name)) {
            if let Err(cause) = symlink(&own, &link)
                && fs::read_link(&link).ok().as_ref() != Some(&own)
            {
                return Err(cause);
            }
        }
        io::Result::Ok(folder)
    };
    let cache = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let cache =
        cache.or_else(|| Some(env::home_dir()?.join(".cache"))).map(|it| it.join("farrier"));
    let places = cache.as_deref().into_iter().chain(target_folder);
    let mut failure =
        String::from("there is no folder for farrier's tools: set XDG_CACHE_HOME").into();
    for place in places {
        match fill(place) {
            Ok(folder) => return Ok(folder),
            Err(cause) => failure = Failure::about(place, cause),
        }
    }
    Err(failure)
}

/// Changes with this program, the pipeline and the strictness.
fn stamp(pipeline_file: Option<&Path>) -> Result<String, Failure> {
    let own = own_path()?;
    let own = own.metadata().map_err(Failure::with(&own))?;
    let pipeline = match pipeline_file {
        Some(file) => fs::read(file).map_err(Failure::with(file))?,
        None => variable(stand_in::PIPELINE).unwrap_or_default().into_encoded_bytes(),
    };
    let all = (own.size(), own.mtime(), own.mtime_nsec(), pipeline, stand_in::is_strict());
    Ok(format!("{:08x}", crc32fast::hash(format!("{all:?}").as_bytes())))
}
