//! Says when a test cannot run.

use std::fmt::Display;
use std::io::Write;

/// Set by `tests/run`, which has installed every tool.
const REQUIRE_TOOLS: &str = "FARRIER_REQUIRE_TOOLS";

/// Says that something is not tested, where the test harness cannot hide it.
pub fn skip(what: impl Display, why: impl Display) {
    // `eprintln!` would be captured.
    _ = std::io::stderr().write_all(format!("skipped {what}: {why}\n").as_bytes());
}

/// Like [`skip`], for want of a tool. Under `tests/run` the test fails instead.
pub fn skip_for_tool(what: impl Display, why: impl Display) {
    assert!(std::env::var_os(REQUIRE_TOOLS).is_none(), "cannot test {what}: {why}");
    skip(what, why);
}
