//! The environment variables that a WASI command is given.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use farrier_output::{Error, Result};
use indexmap::IndexMap;

/// The variables that a command sees. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Each name's `NAME=VALUE` or `NAME`.
    entries: IndexMap<OsString, OsString>,
}

impl Environment {
    /// From entries `NAME=VALUE`, and `NAME` for the value that the process has when the command
    /// starts, if it has one. Of two with one name, the later counts.
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self> {
        let mut environment = Self::default();
        for entry in entries {
            let (entry, bytes) = (entry.as_ref(), entry.as_ref().as_bytes());
            let name = bytes.split(|&byte| byte == b'=').next().unwrap_or_default();
            if name.is_empty() || bytes.contains(&0) {
                return Err(Error::Invalid(format!("{entry:?} is neither NAME nor NAME=VALUE")));
            }
            environment.entries.insert(OsStr::from_bytes(name).into(), entry.into());
        }
        Ok(environment)
    }

    /// Each `NAME=VALUE`, for a command in this process.
    pub(super) fn resolve(&self) -> impl Iterator<Item = OsString> {
        self.entries.iter().filter_map(|(name, entry)| {
            let inherited = || Some([name.clone(), env::var_os(name)?].join(OsStr::new("=")));
            if name == entry { inherited() } else { Some(entry.clone()) }
        })
    }

    /// The line of C that gives the entries to the runtime's `main.c`.
    pub(super) fn c_definition(&self) -> String {
        let literal = |entry: &OsString| {
            let bytes = entry.as_bytes().iter().map(|byte| format!("\\{byte:o}"));
            format!(" \"{}\",", String::from_iter(bytes))
        };
        let literals = String::from_iter(self.entries.values().map(literal));
        format!("#define FARRIER_ENVIRONMENT{literals}\n")
    }
}
