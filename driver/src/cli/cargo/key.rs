//! A setting of cargo's, and its value in a text or a file. What is malformed is passed over, for
//! cargo to report.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

/// How deep files may include each other.
const MAX_DEPTH: u32 = 8;

/// A path in the table `build`.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub(super) name: &'static str,
    /// The first wins.
    pub(super) variables: &'static [&'static str],
    /// A bare name is then looked for on `PATH`.
    pub(super) is_program: bool,
}

impl Key {
    pub(super) const TARGET_FOLDER: Self =
        Self::new("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"], false);
    pub(super) const BUILD_FOLDER: Self = Self::new("build-dir", &["CARGO_BUILD_BUILD_DIR"], false);
    pub(super) const WRAPPER: Self =
        Self::new("rustc-wrapper", &["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"], true);
    pub(super) const RUSTDOC: Self =
        Self::new("rustdoc", &["RUSTDOC", "CARGO_BUILD_RUSTDOC"], true);

    const fn new(name: &'static str, variables: &'static [&'static str], is_program: bool) -> Self {
        Self { name, variables, is_program }
    }

    pub(super) fn resolve(self, value: &OsStr, base: &Path) -> PathBuf {
        let bytes = value.as_bytes();
        let is_template = bytes.starts_with(b"{") && !self.is_program;
        let is_bare = self.is_program && !bytes.contains(&b'/');
        if is_template || is_bare { value.into() } else { base.join(value) }
    }

    pub(super) fn in_text(self, text: &str, base: &Path) -> Option<PathBuf> {
        let table = DeTable::parse(text).ok()?;
        let value = table.get_ref().get("build")?.get_ref().get(self.name)?;
        Some(self.resolve(value.get_ref().as_str()?.as_ref(), base))
    }

    pub(super) fn in_file(self, path: &Path, depth: u32) -> Option<PathBuf> {
        let (text, folder) = (fs::read_to_string(path).ok()?, path.parent()?);
        self.in_text(&text, folder.parent().unwrap_or(folder)).or_else(|| {
            let table = DeTable::parse(&text).ok().filter(|_| depth < MAX_DEPTH)?;
            let included = |entry: &DeValue<'_>| {
                let name = entry.get("path").map_or(entry, |path| path.get_ref());
                self.in_file(&folder.join(name.as_str()?), depth + 1)
            };
            let entries = table.get_ref().get("include")?.get_ref().as_array()?;
            entries.iter().rev().find_map(|entry| included(entry.get_ref()))
        })
    }
}
