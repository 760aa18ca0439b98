//! Reads and overrides cargo's settings, which come from its arguments, the environment and files, in
//! that order.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use toml::de::DeTable;

use super::key::Key;
use crate::cli::stand_in::variable;

/// The subcommands that are cargo's own, and so take `--config`.
#[rustfmt::skip]
const BUILT_IN: &[&str] = &[
    "b", "bench", "build", "c", "check", "d", "doc", "install", "r", "run", "rustc", "rustdoc", "t", "test",
];

pub(super) struct Config {
    args: Vec<OsString>,
    current: PathBuf,
}

impl Config {
    pub(super) fn read(args: &[OsString]) -> Self {
        Self { args: args.into(), current: env::current_dir().unwrap_or_default() }
    }

    pub(super) fn into_args(self) -> Vec<OsString> {
        self.args
    }

    /// rustup's `+NAME`.
    pub(super) fn toolchain(&self) -> Option<&OsString> {
        self.args.first().filter(|word| word.as_bytes().starts_with(b"+"))
    }

    fn subcommand_position(&self) -> Option<usize> {
        let mut words = self.args.iter().map(|word| word.to_str().unwrap_or_default()).enumerate();
        loop {
            match words.next()? {
                (_, "--color" | "--config" | "--explain" | "-C" | "-Z") => _ = words.next(),
                (_, word) if word.starts_with(['-', '+']) => {}
                (position, _) => return Some(position),
            }
        }
    }

    pub(super) fn subcommand(&self) -> Option<&str> {
        self.args[self.subcommand_position()?].to_str()
    }

    /// The current workspace's folder, in the common cases. Asking cargo takes 30 ms.
    pub(super) fn evident_workspace(&self) -> Option<&Path> {
        let mut packages = self.current.ancestors().filter(|it| it.join("Cargo.toml").is_file());
        let nearest = packages.next()?;
        let text = fs::read_to_string(nearest.join("Cargo.toml")).ok()?;
        let manifest = DeTable::parse(&text).ok()?.into_inner();
        let names_none =
            manifest.get("package").is_some_and(|it| it.get_ref().get("workspace").is_none());
        let is_root =
            manifest.contains_key("workspace") || (names_none && packages.next().is_none());
        is_root.then_some(nearest)
    }

    /// Each value of an option, from the last, with the position of the word that it ends.
    fn values(&self, option: &str) -> impl Iterator<Item = (usize, &OsStr)> {
        let count = self.args.iter().position(|word| word == "--").unwrap_or(self.args.len());
        (0..count).rev().filter_map(move |at| {
            match self.args[at].as_bytes().strip_prefix(option.as_bytes())? {
                [] => Some((at + 1, &**self.args[..count].get(at + 1)?)),
                [b'=', value @ ..] => Some((at, OsStr::from_bytes(value))),
                _ => None,
            }
        })
    }

    pub(super) fn option(&self, name: &str) -> Option<PathBuf> {
        self.values(name).next().map(|(_, value)| self.current.join(value))
    }

    pub(super) fn replace_option(&mut self, name: &str, new: &Path) {
        let Some((at, old)) = self.values(name).next() else { return };
        let start = &self.args[at].as_bytes()[..self.args[at].len() - old.len()];
        self.args[at] = OsString::from_iter([OsStr::from_bytes(start), new.as_ref()]);
    }

    fn in_args(&self, key: Key) -> Option<(usize, PathBuf)> {
        self.values("--config").find_map(|(at, value)| {
            let in_text = || key.in_text(value.to_str()?, &self.current);
            Some((at, key.in_file(&self.current.join(value), 0).or_else(in_text)?))
        })
    }

    fn in_files(&self, key: Key) -> Option<PathBuf> {
        let home = variable("CARGO_HOME").map(|home| self.current.join(home));
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let mut folders = self.current.ancestors().map(|folder| folder.join(".cargo")).chain(home);
        folders.find_map(|folder| {
            let file = ["config", "config.toml"].map(|name| folder.join(name));
            key.in_file(file.iter().find(|file| file.is_file())?, 0)
        })
    }

    /// None also if it has been set to nothing.
    pub(super) fn get(&self, key: Key) -> Option<PathBuf> {
        let in_variable = |name: &&str| {
            let value = env::var_os(name).filter(|value| key.is_program || !value.is_empty())?;
            Some(key.resolve(&value, &self.current))
        };
        // A variable that is not named after its key beats even the arguments.
        let (own, usual) = key.variables.split_at(key.variables.len() - 1);
        let found = own.iter().find_map(in_variable).or_else(|| Some(self.in_args(key)?.1));
        let found = found.or_else(|| in_variable(&usual[0])).or_else(|| self.in_files(key));
        found.filter(|path| !path.as_os_str().is_empty())
    }

    /// Where among the arguments a `--config` for this key would win, if anywhere.
    fn place_for(&self, key: Key) -> Option<usize> {
        if let Some((at, _)) = self.in_args(key) {
            return Some(at + 1);
        }
        // `--config` after a subcommand hides all that came before it.
        let subcommand = self.subcommand_position()?;
        let is_hidden = self.values("--config").any(|(at, _)| at > subcommand);
        let is_built_in = BUILT_IN.contains(&self.subcommand()?);
        (is_built_in && !is_hidden).then(|| usize::from(self.toolchain().is_some()))
    }

    /// Prefers an argument to a variable, which build scripts and tests would inherit.
    pub(super) fn set(&mut self, key: Key, value: &Path, cargo: &mut Command) {
        let argument = self.place_for(key).zip(value.to_str());
        if let Some((at, value)) = argument {
            let quoted = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            self.args.insert(at, format!("--config=build.{}=\"{quoted}\"", key.name).into());
        }
        if argument.is_none() || key.variables.iter().any(|name| env::var_os(name).is_some()) {
            cargo.env(key.variables[0], value);
        }
    }
}
