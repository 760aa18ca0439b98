//! Visibility, sections, groups, aliases and constructors, as linkers and loaders take them.

use std::process::Command;

use farrier::{Result, Target, Toolchain};
use pretty_assertions::assert_eq;

use crate::linking::{Bench, STRICT};
use crate::support::{Folder, on_each_target};

fn bench(target: &Target, flags: &str) -> Result<Bench> {
    let files = [
        ("first.fir", include_str!("first.fir")),
        ("second.fir", include_str!("second.fir")),
        ("main.c", include_str!("main.c")),
    ];
    let bench = Bench { folder: Folder::with(&files), toolchain: Toolchain::new(target) };
    bench
        .folder
        .farrier(&format!("compile --verify --target {target} {flags} first.fir second.fir"))
        .quietly();
    bench.cc("-O1 -fPIC -c main.c")?;
    Ok(bench)
}

fn check(bench: &Bench, args: &str) -> Result<()> {
    bench.cc(&format!("main.o {args} -o program"))?;
    assert_eq!(bench.run()?.quietly(), "1 2 3 0 ", "{args}");
    Ok(())
}

fn objdump(bench: &Bench, args: &str) -> Result<String> {
    Ok(bench.folder.run(bench.toolchain.objdump()?.args(args.split_whitespace())).quietly())
}

/// The flags that choose GNU ld and lld, where those can link the target's programs.
fn linkers(bench: &Bench) -> Vec<String> {
    let (gnu, lld) = (STRICT.to_owned(), format!("{STRICT} -B. -fuse-ld=lld"));
    match bench.toolchain.target().name() {
        // Its only C library is zig's, which has lld built in.
        "riscv32" => vec!["-static".into()],
        "riscv64" => vec![gnu],
        _ if bench.folder.tool(Command::new("ld.lld").arg("--version")).is_none() => vec![gnu],
        _ => {
            bench.folder.shell("ln -s \"$(command -v ld.lld)\" ld.lld").quietly();
            vec![gnu, lld]
        }
    }
}

#[test]
fn executables_and_libraries_find_every_symbol() {
    on_each_target(|target| {
        let bench = bench(target, "-O0")?;
        for linker in linkers(&bench) {
            check(&bench, &format!("{linker} first.o second.o"))?;
            if target.name() != "riscv32" {
                bench.cc(&format!("{linker} -shared first.o second.o -o both.so"))?;
                check(&bench, &format!("{linker} -no-pie ./both.so"))?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_linker_drops_unused_sections_and_their_tables() {
    on_each_target(|target| {
        let bench = bench(target, "-O3 --function-sections --data-sections")?;
        for linker in linkers(&bench) {
            check(&bench, &format!("{linker} -Wl,--gc-sections first.o second.o"))?;
            let program = String::from_utf8_lossy(&bench.folder.read("program")).into_owned();
            assert!(
                program.contains("kept though unused")
                    && !program.contains("dropped by the linker")
            );
            let symbols = objdump(&bench, "-t program")?;
            let address = |name: &str| {
                let line =
                    symbols.lines().find(|line| line.split_whitespace().last() == Some(name))?;
                u64::from_str_radix(line.split_once(' ')?.0, 16).ok()
            };
            assert_eq!(
                (address("unused_function"), address("other_name")),
                (None, address("aligned"))
            );
            assert_eq!(
                [address("aligned").unwrap() % 256, address("pair").unwrap() % 0x10000],
                [0, 0]
            );
            for (name, line) in [("count", "first.x:5"), ("call_second", "second.x:20")] {
                let listing = objdump(&bench, &format!("-l --disassemble={name} program"))?;
                assert!(listing.contains(line), "{listing}");
            }
        }
        Ok(())
    });
}

#[test]
fn an_object_lists_only_the_symbols_that_it_needs() {
    on_each_target(|target| {
        let symbols = objdump(&bench(target, "")?, "-t first.o")?;
        let line = |name: &str| symbols.lines().find(|line| line.ends_with(&format!(" {name}")));
        for name in ["never_called", "unneeded", "unneeded_data", ".Lskipped", ".Llate"] {
            assert_eq!(line(name), None);
        }
        assert_eq!(line(".Ltext").is_some(), target.name() == "armv7");
        for (name, part) in [
            ("tentative", "*COM*"),
            ("guarded", ".protected"),
            ("overridden", ".hidden"),
            ("from_second", ".hidden"),
            ("absent", " w "),
            ("third", ".text.unlikely"),
        ] {
            assert!(line(name).is_some_and(|line| line.contains(part)), "{name}: {symbols}");
        }
        Ok(())
    });
}

#[test]
fn run_calls_constructors_and_destructors_in_order() {
    let step = |(section, letter): (&str, char)| {
        format!(
            "local used section \"{section}\" data @to_{letter} align 8 = [@{letter}]
            local function @{letter}() {{\ncall @putchar({})\nret\n}}\n",
            letter as u8
        )
    };
    let steps = [
        (".fini_array.00200", 'f'),
        (".init_array", 'd'),
        (".init_array.01000", 'c'),
        (".init_array.00200", 'b'),
        (".fini_array", 'e'),
        (".preinit_array", 'a'),
    ];
    let text = String::from_iter(steps.map(step))
        + "function @putchar(i32) -> i32\nfunction @main() -> i32 {\ncall @putchar(45)\nret 0\n}";
    let folder =
        Folder::with(&[("new.fir", &text), ("old.fir", &text.replace(".preinit_array", ".ctors"))]);
    assert_eq!(folder.farrier("run new.fir").quietly(), "abcd-ef");
    folder.farrier("compile --emit exe new.fir").quietly();
    assert_eq!(folder.shell("./new").quietly(), "abcd-ef");
    folder.farrier("run old.fir").failed(1, "in the section \".ctors\" needs a linker");
}

#[test]
fn what_cannot_be_placed_or_inlined_is_refused() {
    let doubling = |n| {
        format!("always_inline function @f{n}() {{\ncall @f{0}()\ncall @f{0}()\nret\n}}\n", n + 1)
    };
    let exponential = String::from_iter((0..100).map(doubling)) + "function @f100()";
    for (text, message) in [
        (
            "section \".bss\" data @d = [1:i8]",
            "\"d\" cannot stand in the section \".bss\", which holds only zeros",
        ),
        ("section \".tdata\" data @d = [1:i8]", "which is for thread-local data"),
        (
            "section \"s\" data @d = [1:i8]\nsection \"s\" thread_local data @t = [1:i8]",
            "\"t\" is of another kind than the rest of the section \"s\"",
        ),
        (
            "readonly data @__farrier_traps\nsection \"s\" function @f() { ret }",
            "keeps its code in one piece",
        ),
        (&exponential, "in function \"f0\": its `always_inline` calls would add over"),
    ] {
        Folder::with(&[("bad.fir", text)]).farrier("compile -O0 bad.fir").failed(1, message);
    }
}
