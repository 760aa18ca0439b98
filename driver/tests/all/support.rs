//! Runs programs in a folder of their own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use farrier::{Error, Target};

use crate::skip::skip_for_tool;

pub(crate) const FARRIER: &str = env!("CARGO_BIN_EXE_farrier");
pub(crate) const COLLATZ: &str = include_str!("../../examples/collatz.fir");
pub(crate) const CLAMP: &str = include_str!("clamp.fir");
pub(crate) const STARS: &str = "*****************\n";

/// A module whose `main` gives `status`.
pub(crate) fn exiting_with(status: usize) -> String {
    format!("function @main() -> i32 {{\n    ret {status}\n}}\n")
}

#[derive(Debug)]
pub(crate) struct Ran {
    /// None after a signal.
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ran {
    /// The standard output of a program that must have succeeded, and said nothing else.
    #[track_caller]
    pub(crate) fn quietly(self) -> String {
        assert_eq!((self.status, &*self.err), (Some(0), ""), "{}", self.out);
        self.out
    }

    #[track_caller]
    pub(crate) fn failed(&self, status: i32, message: &str) {
        assert!(self.status == Some(status) && self.err.contains(message), "{message}: {self:#?}");
        assert!(!self.err.contains("panicked"), "{}", self.err);
    }
}

pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names in a folder within, sorted.
    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    pub(crate) fn try_run(&self, command: &mut Command) -> io::Result<Ran> {
        let output = command.current_dir(self.0.path()).stdin(Stdio::null()).output()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ok(Ran {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        })
    }

    pub(crate) fn run(&self, command: &mut Command) -> Ran {
        self.try_run(command).unwrap()
    }

    /// Runs a tool, or says that it is not installed.
    pub(crate) fn tool(&self, command: &mut Command) -> Option<Ran> {
        let name = command.get_program().display().to_string();
        self.try_run(command)
            .inspect_err(|cause| skip_for_tool(format!("a test with {name}"), cause))
            .ok()
    }

    /// Runs the command with arguments that hold no spaces.
    pub(crate) fn farrier(&self, args: &str) -> Ran {
        self.run(Command::new(FARRIER).args(args.split_whitespace()))
    }

    /// Runs a line of shell, in which `$0` is the command.
    pub(crate) fn shell(&self, line: &str) -> Ran {
        self.run(Command::new("sh").args(["-c", line, FARRIER]))
    }
}

pub(crate) fn in_package(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a test for every target at once. It ends early, and says so, where a tool is missing.
pub(crate) fn on_each_target(test: impl Fn(&Target) -> farrier::Result<()> + Sync) {
    let test = &test;
    std::thread::scope(|scope| {
        for target in Target::all() {
            let thread = std::thread::Builder::new().name(target.to_string());
            let body = move || match test(&target) {
                Err(missing @ Error::MissingTool { .. }) => skip_for_tool(&target, missing),
                result => result.unwrap(),
            };
            thread.spawn_scoped(scope, body).unwrap();
        }
    });
}
