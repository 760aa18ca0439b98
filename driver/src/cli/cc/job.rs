//! One command that clang would run.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use farrier_output::{System, Target};

/// The starts of flags that LLVM's passes or back end act on, and that bitcode does not record.
#[rustfmt::skip]
const FOR_LLVM: &[&str] = &[
    "-coverage-data-file", "-coverage-notes-file", "-fbasic-block-", "-fembed-bitcode",
    "-femulated-tls", "-fmemory-profile", "-fno-use-init-array", "-fpass-plugin",
    "-fprofile-instrument=", "-fpseudo-probe", "-fsanitize", "-fstack-size-section", "-ftrap-function",
    "-fxray-instrument", "-fzero-call-used-regs", "-mllvm", "-no-integrated-as", "-opt-record-file",
    "-fno-zero-initialized-in-bss", "-record-command-line", "-split-dwarf-output", "-stack-usage-file",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It makes an object of a source.
    Compile,
    /// It needs LLVM for this reason.
    Obstacle(String),
    /// It generates no code.
    Other,
}

/// A program and its arguments. One that compiles ends in `-x LANGUAGE SOURCE`.
pub(super) struct Job(pub(super) Vec<OsString>);

impl Job {
    pub(super) fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|arg| arg == flag)
    }

    /// The word after the last use of an option.
    fn value(&self, option: &str) -> Option<&OsStr> {
        self.0.windows(2).rfind(|pair| pair[0] == option).map(|pair| &*pair[1])
    }

    fn has_prefix(&self, prefix: &str) -> bool {
        self.0.iter().any(|arg| arg.as_encoded_bytes().starts_with(prefix.as_bytes()))
    }

    /// Whether a flag only states what its target always does.
    fn is_usual(&self, flag: &str) -> bool {
        let system = || Some(Target::parse(self.value("-triple")?.to_str()?).ok()?.system());
        flag == "-fno-use-init-array" && system() == Some(System::Windows)
    }

    pub(super) fn role(&self) -> Role {
        if !matches!(&self.0[..], [_, first, .., flag, _, _] if first == "-cc1" && flag == "-x") {
            return Role::Other;
        }
        let lto = self.has_prefix("-flto").then_some("-flto");
        let output = ["-S", "-emit-llvm", "-emit-llvm-bc"].into_iter().find(|it| self.has(it));
        if lto.or(output).is_none() && !self.has("-emit-obj") {
            return Role::Other;
        }
        let flag = FOR_LLVM.iter().copied().find(|it| self.has_prefix(it) && !self.is_usual(it));
        lto.or(output).or(flag).map_or(Role::Compile, |flag| {
            Role::Obstacle(format!("{}: `{flag}` is not supported", self.source().display()))
        })
    }

    pub(super) fn source(&self) -> &Path {
        self.0.last().map_or(Path::new(""), Path::new)
    }

    pub(super) fn output(&self) -> &Path {
        Path::new(self.value("-o").unwrap_or("-".as_ref()))
    }

    /// The preset for its `-O`.
    pub(super) fn level(&self) -> &'static str {
        let known = |arg: &OsString| match arg.to_str()? {
            "-O0" => Some("0"),
            "-O" | "-O1" | "-O2" | "-Og" | "-Os" | "-Oz" => Some("2"),
            "-Ofast" => Some("3"),
            other => other.strip_prefix("-O")?.parse::<u32>().ok().map(|_| "3"),
        };
        self.0.iter().rev().find_map(known).unwrap_or("0")
    }

    pub(super) fn command(&self) -> Command {
        command(self.0.iter().map(OsString::as_os_str))
    }

    /// The same job, which stops before LLVM's passes.
    pub(super) fn to_bitcode(&self, bitcode: &Path) -> Command {
        let replaced = |arg| if arg == "-emit-obj" { OsStr::new("-emit-llvm-bc") } else { arg };
        let mut command = command(self.0.iter().map(OsString::as_os_str).map(replaced));
        command.args(["-disable-llvm-passes", "-o"]).arg(bitcode);
        command
    }

    /// The rest of the job.
    pub(super) fn with_input(&self, bitcode: &Path) -> Command {
        let mut command = command(self.0[..self.0.len() - 2].iter().map(OsString::as_os_str));
        command.arg("ir").arg(bitcode);
        command
    }
}

fn command<'a>(mut words: impl Iterator<Item = &'a OsStr>) -> Command {
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}
