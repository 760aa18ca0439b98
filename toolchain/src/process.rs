//! Finds an outside program, and runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use farrier_output::{Error, Result};

use crate::toolchain::Toolchain;

/// The absolute path of a program that can be run. A bare name is looked for on `PATH`.
pub fn find_program(program: impl AsRef<Path>) -> Option<PathBuf> {
    let program = program.as_ref();
    let folders = match program.components().count() {
        1 => env::var_os("PATH")?,
        _ => ".".into(),
    };
    let can_run = |file: fs::Metadata| {
        cfg_select! {
            unix => file.is_file() && std::os::unix::fs::MetadataExt::mode(&file) & 0o111 != 0,
            _ => file.is_file(),
        }
    };
    env::split_paths(&folders)
        .filter_map(|folder| std::path::absolute(folder.join(program)).ok())
        .flat_map(|path| [path.with_added_extension(env::consts::EXE_EXTENSION), path])
        .find(|path| path.metadata().is_ok_and(can_run))
}

impl Toolchain {
    /// Runs a tool to its end, and gives what it printed. If it fails, the error has its message.
    pub fn output(mut command: Command) -> Result<Vec<u8>> {
        let output = match command.stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => return Ok(output.stdout),
            Ok(output) => format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)),
            Err(cause) => cause.to_string(),
        };
        Err(failure(&command, output.trim_end()))
    }

    /// Runs a C compiler, which must leave something at the absolute path `output`.
    pub fn make(mut command: Command, output: &Path) -> Result<()> {
        let silent = failure(&command, "it wrote no output");
        command.arg("-o").arg(output);
        Self::output(command)?;
        let is_made = output.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0);
        if is_made { Ok(()) } else { Err(silent) }
    }
}

pub(crate) fn failure(command: &Command, output: &str) -> Error {
    Error::Tool { tool: command.get_program().display().to_string(), output: output.into() }
}

/// A folder for a tool's inputs, removed when it is dropped.
pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        tempfile::tempdir().map(Self).map_err(Error::at(&env::temp_dir()))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write<'a>(&self, name: &'a str, bytes: &[u8]) -> Result<&'a str> {
        let path = self.path().join(name);
        fs::write(&path, bytes).map_err(Error::at(&path))?;
        Ok(name)
    }
}
