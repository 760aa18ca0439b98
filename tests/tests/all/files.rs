//! The file tests in `tests/files`.

use std::path::{Path, PathBuf};

use farrier_tests::FileTests;

fn find(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { find(&path) } else { vec![path] }).collect();
    found.retain(|path| path.extension().is_some_and(|extension| extension == "fir"));
    found.sort();
    found
}

#[test]
fn every_file_passes() {
    let (paths, mut tests) = (find(Path::new("files")), FileTests::default());
    assert!(!paths.is_empty());
    let failures: Vec<_> = paths.iter().filter_map(|path| tests.run_file(path).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn a_wrong_or_mistyped_test_fails() {
    let mut tests = FileTests::default();
    for (directives, error) in [
        ("", "has no `run:`"),
        ("; chek: ret", "1: there is no directive `chek:`"),
        ("; run: f() == 2", "expected f() == 2"),
        ("; run: f() traps 1", "expected f() traps 1"),
        ("; output: ir\n; check: ret 1\n; check: ret", "3: on "),
        ("; output: ir\n; function: g\n; check-not: ret", "no such function"),
    ] {
        let found =
            tests.run_text(&format!("{directives}\nfunction @f() -> i32 {{ ret 1 }}")).unwrap_err();
        assert!(found.contains(error), "{directives}: {found}");
    }
}
