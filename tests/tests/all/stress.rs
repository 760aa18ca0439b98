//! The stress cases of the scripts in `tests/bench`, at a size for tests.

use std::path::Path;
use std::process::Command;

use farrier::Toolchain;
use farrier::rayon::prelude::*;
use farrier_tests::skip_for_tool;

fn run(script: &str, args: &[&str]) -> Result<String, farrier::Error> {
    let mut command = Command::new("python3");
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("bench").join(script)).args(args);
    Toolchain::output(command).map(|text| String::from_utf8(text).unwrap())
}

/// What the script prints. Without Python it says that the cases are skipped.
pub(crate) fn output(script: &str, args: &[&str]) -> Option<String> {
    run(script, args).map_err(|error| skip_for_tool("the stress cases", error)).ok()
}

/// The name and text of each case, so many times `smaller` than usual.
pub(crate) fn shapes(script: &str, smaller: usize) -> Option<Vec<(String, String)>> {
    let write = |line: &str| {
        let (name, usual) = line.split_once(' ').unwrap();
        let size = usual.parse::<usize>().unwrap() / smaller;
        (name.to_owned(), run(script, &[name, &size.to_string()]).unwrap())
    };
    Some(output(script, &["list"])?.par_lines().map(write).collect())
}
