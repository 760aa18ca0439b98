//! A crate's `lib.rs` only lists what it exports: no module reaches another by way of it.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn no_module_imports_a_type_through_its_crate_root() {
    let through_root = Regex::new(r"(?m)^[^/$\n]*\bcrate::(\{([^}]*[\s,])?)?[A-Z]").unwrap();
    let manifest = fs::read_to_string("../Cargo.toml").unwrap();
    let members = manifest.split_once("members = [").unwrap().1.split_once(']').unwrap().0;
    let members = members.split('"').skip(1).step_by(2).filter(|&member| member != "tests");
    let mut paths = Vec::from_iter(
        members.flat_map(|member| sources(&Path::new("..").join(member).join("src"))),
    );
    assert!(paths.len() > 100);
    paths.retain(|path| through_root.is_match(&fs::read_to_string(path).unwrap()));
    assert_eq!(paths, [] as [PathBuf; 0]);
}
