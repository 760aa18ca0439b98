//! An output appears whole or not at all, and what is no regular file stays what it is.

use std::os::unix::fs::FileTypeExt;
use std::process::Command;

use crate::support::{COLLATZ, FARRIER, Folder};

fn with_program() -> Folder {
    Folder::with(&[
        ("a.fir", COLLATZ),
        ("big.fir", &format!("data @big = [\"{}\"]", "x".repeat(200_000))),
    ])
}

#[test]
fn a_failed_write_keeps_the_old_file() {
    let folder = with_program();
    folder.write("big.o", "old");
    folder.shell("ulimit -f 8; $0 compile big.fir").failed(1, "cannot write big.o: File too large");
    assert_eq!(folder.read("big.o"), b"old");
    assert_eq!(folder.list("."), ["a.fir", "big.fir", "big.o"]);
}

#[test]
fn a_full_device_is_an_error() {
    for line in ["$0 compile a.fir -o /dev/stdout", "$0 compile a.fir --emit ir", "$0 passes"] {
        with_program().shell(&format!("{line} > /dev/full")).failed(1, "No space left");
    }
}

#[test]
fn a_closed_pipe_ends_it_without_a_word() {
    let folder = with_program();
    for args in ["compile big.fir --emit ir", "compile big.fir -o -", "passes", "pipeline O2"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = folder.run(Command::new(FARRIER).args(args.split(' ')).stdout(writer));
        assert!(ran.err.is_empty() && ran.status.is_some_and(|status| status <= 1), "{ran:?}");
    }
}

#[test]
fn pipes_links_and_descriptors_are_written_through() {
    let folder = with_program();
    let lines = "set -e; $0 compile a.fir
        mkfifo pipe; cat pipe > piped & $0 compile a.fir -o pipe; wait
        ln -s linked link; $0 compile a.fir -o link
        printf before > log; $0 compile a.fir -o /dev/stdout >> log";
    folder.shell(lines).quietly();
    let object = folder.read("a.o");
    assert!(folder.read("piped") == object && folder.read("linked") == object);
    assert!(folder.read("log") == [b"before", &object[..]].concat());
    assert!(folder.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert!(folder.path("link").is_symlink());
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let folder = with_program();
    // This linker writes half of its output, its last argument, and then interrupts its caller.
    folder
        .write("cc", "#!/bin/sh\nfor last; do :; done\necho half > \"$last\"\nkill -TERM $PPID\n");
    let line =
        "chmod +x cc; mkdir tmp; TMPDIR=$PWD/tmp exec $0 compile a.fir --emit exe --linker ./cc";
    assert_eq!(folder.shell(line).status, None);
    assert_eq!(folder.list("."), ["a.fir", "big.fir", "cc", "tmp"]);
    assert!(folder.list("tmp").is_empty());
}
