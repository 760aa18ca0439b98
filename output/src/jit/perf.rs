//! Tells perf about code in memory.

use std::fmt::Write as _;
use std::fs::OpenOptions;
use std::io::Write as _;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::link::Compiled;

/// Adds the functions to the file in which perf looks for this process's generated code.
pub(super) fn write_map(compiled: &Compiled<'_>, text: u64) -> Result<()> {
    let mut lines = String::new();
    for function in compiled.functions() {
        let (start, size) = (text + u64::from(function.offset), function.code.bytes.len());
        let name = compiled.name(function.reloc_target);
        _ = writeln!(lines, "{start:x} {size:x} {}", name.escape_debug());
    }
    let path = PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
    // Anyone can guess the name, and could have put a link there.
    let file =
        OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(Error::at(&path))
}
