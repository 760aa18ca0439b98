//! An output appears whole or not at all, and what is no regular file stays what it is.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::process::Command;

use rustix::fs::{XattrFlags, getxattr, setxattr};
use rustix::io::Errno;

use crate::skip::skip;
use crate::support::{COLLATZ, FARRIER, Folder, STARS, on_each_target};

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
    folder
        .shell("ulimit -f 8; $0 compile big.fir -o big.o")
        .failed(1, "cannot write big.o: File too large");
    assert_eq!(folder.read("big.o"), b"old");
    assert_eq!(folder.list("."), ["a.fir", "big.fir", "big.o"]);
}

#[test]
fn a_full_device_is_an_error() {
    for line in
        ["$0 compile a.fir -o /dev/stdout", "$0 compile a.fir --emit ir", "$0 passes", "$0 --help"]
    {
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

#[test]
fn no_input_is_overwritten_by_any_name() {
    let folder = with_program();
    let files = [("p.ron", "(version: 1)"), ("args", "-O0"), ("bin/cc", "#!/bin/sh\n")];
    files.iter().for_each(|(name, text)| folder.write(name, text));
    folder.shell("chmod +x bin/cc; ln -s p.ron soft; ln p.ron hard; ln -s args a.o").quietly();
    for (line, input) in [
        ("$0 compile a.fir --pipeline p.ron -o p.ron", "p.ron"),
        ("$0 compile a.fir --pipeline p.ron -o soft", "p.ron"),
        ("$0 compile a.fir --pipeline soft -o hard", "soft"),
        ("$0 compile a.fir --pipeline p.ron -o /dev/stdout >> p.ron", "p.ron"),
        ("$0 compile a.fir --emit ir >> a.fir", "a.fir"),
        ("$0 compile a.fir @args -o args", "args"),
        ("$0 compile a.fir @args", "args"),
        ("$0 compile a.fir --emit exe --linker bin/cc -o bin/cc", "bin/cc"),
        ("PATH=$PWD/bin $0 compile a.fir --emit exe -o bin/cc", "bin/cc"),
        ("$0 explain a.fir --pipeline p.ron -o soft", "p.ron"),
        ("$0 explain a.fir @args -o args", "args"),
    ] {
        folder.shell(line).failed(2, &format!("{input} would be overwritten"));
    }
    for (name, text) in files.into_iter().chain([("a.fir", COLLATZ)]) {
        assert_eq!(folder.read(name), text.as_bytes());
    }
}

#[test]
fn an_executable_for_windows_is_named_as_one() {
    let folder = with_program();
    if folder.tool(Command::new("x86_64-w64-mingw32-gcc").arg("--version")).is_none() {
        return;
    }
    // The second replaces the first.
    for _ in 0..2 {
        folder
            .farrier("compile a.fir --target x86_64-w64-mingw32 --emit exe --out-dir out")
            .quietly();
        assert_eq!(folder.list("out"), ["a.exe"]);
    }
}

#[test]
fn a_default_name_replaces_only_what_farrier_wrote() {
    let folder = with_program();
    let outputs = [("obj", "a.o"), ("exe", "a"), ("asm", "a.s"), ("ir", "a.fir"), ("dot", "a.dot")];
    let refuses = |emit: &str, name: &str| {
        let (line, path) =
            (format!("compile a.fir --emit {emit} --out-dir out"), format!("out/{name}"));
        let before = folder.read(&path);
        folder.farrier(&line).failed(1, &format!("{path}: this file is not as farrier wrote it"));
        assert!(folder.read(&path) == before, "{path}");
    };
    for (emit, name) in outputs {
        let (line, path) = (format!("compile a.fir --emit {emit}"), format!("out/{name}"));
        folder.farrier(&format!("{line} --out-dir out -O0")).quietly();
        let first = folder.read(&path);
        folder.farrier(&format!("{line} --out-dir out")).quietly();
        assert!(folder.read(&path) != first, "{path}");
        match emit {
            "ir" => assert_eq!(folder.farrier("run out/a.fir").quietly(), STARS),
            "exe" => drop(folder.shell(&format!("strip out/a; $0 {line} --out-dir out")).quietly()),
            _ => {}
        }
        // An edited output, and then one that was written by hand.
        for contents in [&[b"\n", &first[..]].concat(), &b"mine"[..]] {
            folder.write(&path, contents);
            refuses(emit, name);
        }
        folder.farrier(&format!("{line} -o {path}")).quietly();
    }
    folder.write("a.c", "int main(void) { return 0; }");
    folder.write("b.c", "int other;");
    folder.write("b.s", ".data\n.byte 1\n");
    folder.shell("$0 compile a.fir big.fir && cc -c b.c && cc -c b.s -o plain.o").quietly();
    for line in ["cp b.o", "cp plain.o", "ld -r a.o b.o -o", "ld -r a.o big.o -o"] {
        folder.shell(&format!("{line} out/a.o")).quietly();
        refuses("obj", "a.o");
    }
    for input in ["a.c", "a.o"] {
        folder.shell(&format!("cc {input} -o out/a")).quietly();
        refuses("exe", "a");
    }
}

#[test]
fn every_target_knows_its_own_outputs() {
    on_each_target(|target| {
        farrier::Toolchain::new(target).c_compiler()?;
        let folder = with_program();
        for emit in ["obj", "obj", "exe", "exe"] {
            folder.farrier(&format!("compile a.fir --target {target} --emit {emit}")).quietly();
        }
        Ok(())
    });
}

#[test]
fn a_replaced_output_keeps_its_mode() {
    let folder = with_program();
    for (emit, before, after) in
        [("obj", 0o600, 0o600), ("ir", 0o666, 0o666), ("exe", 0o710, 0o710), ("exe", 0o640, 0o750)]
    {
        let line = format!("touch o; chmod {before:o} o; $0 compile a.fir --emit {emit} -o o");
        folder.shell(&line).quietly();
        assert_eq!(folder.path("o").metadata().unwrap().mode() & 0o7777, after, "{line}");
    }
}

#[test]
fn a_replaced_output_keeps_its_access_list() {
    const ACCESS: &str = "system.posix_acl_access";
    // The owner and one more user may read and write; the group and the others may not.
    let entries: [(u16, u16, u32); 5] =
        [(1, 6, !0), (2, 6, 4242), (4, 0, !0), (16, 6, !0), (32, 0, !0)];
    let mut list = 2u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        list.extend(
            [&tag.to_le_bytes()[..], &permissions.to_le_bytes(), &id.to_le_bytes()].concat(),
        );
    }
    let folder = with_program();
    folder.shell("touch listed plain; chmod 640 plain").quietly();
    let set = |name, kind| setxattr(folder.path(name), kind, &list, XattrFlags::empty());
    if let Err(cause) = set("listed", ACCESS) {
        return skip("a test of ACLs", cause);
    }
    let list_after_compiling = |name| {
        folder.farrier(&format!("compile a.fir -o {name}")).quietly();
        let mut found = [0; 64];
        getxattr(folder.path(name), ACCESS, &mut found[..]).map(|bytes| found[..bytes].to_vec())
    };
    assert_eq!(list_after_compiling("listed").as_ref(), Ok(&list));
    set(".", "system.posix_acl_default").unwrap();
    assert_eq!(list_after_compiling("plain"), Err(Errno::NODATA));
}

#[test]
fn a_closed_output_is_an_error() {
    let folder = with_program();
    for args in [
        "compile a.fir -o -",
        "compile a.fir --emit ir",
        "explain a.fir -o -",
        "passes",
        "--version",
    ] {
        for redirection in [">&-", "1< big.fir"] {
            let ran = folder.shell(&format!("$0 {args} {redirection}"));
            ran.failed(1, "cannot write standard output: Bad file descriptor");
        }
    }
    folder.shell("$0 compile a.fir -o /dev/stdout >&-").failed(1, "cannot write /dev/stdout");
    folder.shell("$0 compile a.fir -o /dev/stderr 2>&-").failed(1, "");
    folder.shell("$0 compile a.fir >&- && $0 compile a.fir -o - 1<> /dev/null").quietly();
}

#[test]
fn a_listing_is_the_same_in_any_language() {
    let folder = with_program();
    let list = |locale| folder.shell(&format!("{locale} $0 compile a.fir --emit asm")).quietly();
    let listing = list("LC_ALL=C");
    assert!(listing.starts_with("0000") && listing.contains("<main>:"), "{listing}");
    assert_eq!(list("LC_ALL=C.UTF-8 LANGUAGE=fr"), listing);
}

#[test]
fn a_tool_that_gives_nothing_has_failed() {
    let folder = with_program();
    folder.write("objdump", "#!/bin/sh\n");
    folder.write("cc", "#!/bin/sh\nfor last; do :; done\n: > \"$last\"\n");
    for (emit, cause) in [("asm", "it printed no listing"), ("exe", "it wrote no output")] {
        let line = format!("chmod +x cc objdump; PATH=$PWD $0 compile a.fir --emit {emit}");
        folder.shell(&line).failed(1, cause);
    }
}

#[test]
fn a_damaged_cache_is_built_again() {
    let folder = Folder::with(&[("a.wat", "(module (func (export \"_start\")))")]);
    let line = "XDG_CACHE_HOME=$PWD $0 compile a.wat --emit exe && ./a";
    folder.shell(line).quietly();
    let name = format!("farrier/{}", folder.list("farrier")[0]);
    let (sound, inode) = (folder.read(&name), || folder.path(&name).metadata().unwrap().ino());
    let first = inode();
    folder.shell(line).quietly();
    assert_eq!(inode(), first, "a sound file is kept");
    for damaged in [Vec::new(), vec![0; sound.len()]] {
        folder.write(&name, damaged);
        folder.shell(line).quietly();
        assert!(folder.read(&name) == sound);
    }
}
