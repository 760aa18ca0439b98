//! The stress shapes of the scripts in `tests/bench`, at a size for tests.

use std::path::Path;
use std::process::Command;

use farrier::Toolchain;
use farrier::rayon::prelude::*;
use farrier_tests::skip_for_tool;

/// The name and text of each shape, so many times `smaller` than usual. Without Python it says that
/// they are skipped.
pub(crate) fn shapes(script: &str, smaller: usize) -> Option<Vec<(String, String)>> {
    let run = |args: &[&str]| {
        let mut command = Command::new("python3");
        command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("bench").join(script)).args(args);
        Toolchain::output(command).map(|text| String::from_utf8(text).unwrap())
    };
    let list = run(&["list"]).map_err(|error| skip_for_tool("the stress shapes", error)).ok()?;
    let write = |line: &str| {
        let (name, usual) = line.split_once(' ').unwrap();
        let size = usual.parse::<usize>().unwrap() / smaller;
        (name.to_owned(), run(&[name, &size.to_string()]).unwrap())
    };
    Some(list.par_lines().map(write).collect())
}
