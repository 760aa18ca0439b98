//! Every kind of bad input gets its place, its cause and status 1, and leaves no output.

use std::process::Command;

use farrier::Toolchain;

use crate::support::{COLLATZ, FARRIER, Folder, STARS, exiting_with, on_each_target};

#[test]
fn bad_files_are_named_with_the_cause() {
    let cases: [(&str, &[u8], &str); 12] = [
        ("cut.wasm", b"\0asm\x01\0\0\0\x01\x7f\x01", "cut.wasm: "),
        ("empty.wasm", b"", "empty.wasm: "),
        ("text.wasm", b"(module)", "text.wasm: "),
        ("syntax.wat", b"(module\n  (funk))", "syntax.wat:2:4: "),
        ("types.wat", b"(module (func (result i32) f32.const 1))", "type mismatch"),
        ("unsupported.wat", b"(module (type (struct)))", "unsupported.wat: "),
        ("syntax.fir", b"function @f() {\n    frob\n}", "syntax.fir:2:5: "),
        ("types.fir", b"function @f(%x: f32) -> i32 {\n    ret %x\n}", "types.fir:2:"),
        ("latin1.fir", b"data @a = [\"caf\xe9\"]", "latin1.fir:1:16: this is not valid UTF-8"),
        ("huge.fir", b"data @a = [zeros 1000000000]\ndata @b = [zeros 1000000000]\ndata @c = [zeros 1000000000]", "limit"),
        ("script.wast", b"(module)", "run by `farrier wast`"),
        ("program.c", b"int main;", "must end in .wasm, .wat, .bc, .ll or .fir"),
    ];
    for (name, contents, cause) in cases {
        let folder = Folder::with(&[]);
        folder.write(name, contents);
        for command in ["compile", "run", "explain -o page"] {
            let ran = folder.farrier(&format!("{command} {name}"));
            let is_empty = name == "huge.fir" && command.starts_with("explain");
            ran.failed(1, if is_empty { "no function" } else { cause });
        }
        assert_eq!(folder.list("."), [name]);
    }
}

#[test]
fn bad_options_are_named_with_the_nearest_good_one() {
    let folder = Folder::with(&[("a.fir", COLLATZ), ("p.ron", "(version: 1,\nfunction: [Gvm])")]);
    for (args, cause) in [
        ("compile absent.wasm", "absent.wasm: No such file"),
        ("compile @absent", "absent: No such file"),
        ("compile a.fir --pipeline absent.ron", "absent.ron: No such file"),
        ("compile a.fir --pipeline p.ron", "p.ron:2:12: unknown pass `Gvm`; did you mean `Gvn`?"),
        ("compile a.fir --target x86-64", "unsupported target"),
        ("compile a.fir --target x86_46", "did you mean `x86_64`?"),
        ("compile a.fir --target x86_64 --features +avx3", "feature `avx3`; did you mean `avx"),
        ("compile a.fir --print-after gvn", "did you mean `Gvn`?"),
        ("compile a.fir -o absent/a.o", "cannot write absent/a.o"),
        ("compile a.fir --emit exe --linker absent-cc", "cannot find `absent-cc`"),
        ("compile a.fir --emit exe --linker false", "false` failed"),
        ("explain a.fir -o page --function mian", "did you mean `main`?"),
        ("pipeline o3", "did you mean `O3`?"),
        ("wast absent.wast", "absent.wast: No such file"),
    ] {
        folder.farrier(args).failed(1, cause);
    }
    assert_eq!(folder.list("."), ["a.fir", "p.ron"]);
}

#[test]
fn bad_usage_has_status_2() {
    let folder = Folder::with(&[("a.fir", COLLATZ), ("b.fir", COLLATZ)]);
    for (args, cause) in [
        ("", "Usage"),
        ("compile", "required"),
        ("compile a.fir -O1", "possible values"),
        ("compile a.fir -j0", "not in 1.."),
        ("compile a.fir -O0 --pipeline p.ron", "cannot be used with"),
        ("compile a.fir b.fir -o c.o", "--out-dir"),
        ("compile a.fir -o ./a.fir", "a.fir would be overwritten"),
        ("compile a.fir --emit ir --out-dir .", "a.fir would be overwritten"),
        ("explain a.fir -o a.fir", "a.fir would be overwritten"),
    ] {
        folder.farrier(args).failed(2, cause);
    }
    assert_eq!(folder.read("a.fir"), COLLATZ.as_bytes());
}

#[test]
fn programs_that_cannot_start_are_refused() {
    let calls_nothing = "function @nowhere()\nfunction @main() -> i32 {\ncall @nowhere()\nret 0\n}";
    let thread_local = "thread_local data @own = [zeros 4]\n".to_owned() + &exiting_with(0);
    for (text, cause) in [
        ("function @start() {\nret\n}", "no function `main`"),
        ("function @main(%x: f64) -> i32 {\nret 0\n}", "`main` must be"),
        (calls_nothing, "undefined symbol \"nowhere\""),
        (&thread_local, "needs a linker"),
    ] {
        Folder::with(&[("a.fir", text)]).farrier("run a.fir").failed(1, cause);
    }
}

#[test]
fn a_missing_tool_names_its_package() {
    let folder = Folder::with(&[("a.fir", COLLATZ)]);
    for (emit, package) in
        [("exe", "gcc-i686-linux-gnu libc6-dev-i386-cross"), ("asm", "binutils-i686")]
    {
        let mut command = Command::new(FARRIER);
        command.env("PATH", folder.path("")).args([
            "compile",
            "a.fir",
            "--target=i686",
            "--emit",
            emit,
        ]);
        folder.run(&mut command).failed(1, package);
    }
}

#[test]
fn a_program_keeps_its_status_and_arguments_and_a_trap_gives_134() {
    let echo = "function @puts(ptr) -> i32
        function @main(%count: i32, %args: ptr) -> i32 {
            %name = load.ptr %args
            call @puts(%name)
            %is_alone = icmp eq %count, 1
            trap_if %is_alone, 9
            ret %count
        }";
    let folder = Folder::with(&[("echo.fir", echo)]);
    let ran = folder.farrier("run echo.fir -- @a -O9");
    assert_eq!((ran.status, &*ran.out), (Some(3), "echo.fir\n"));
    let ran = folder.farrier("run echo.fir");
    ran.failed(134, "trap: code 9");
    assert_eq!(ran.out, "echo.fir\n");
    folder.farrier("compile --emit exe echo.fir").quietly();
    assert_eq!(folder.shell("./echo a b c").status, Some(4));
    folder.shell("./echo").failed(134, "trap: ");
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let pipeline =
        "// mine\nPipeline(\n    version: 1,\n    function: [\n    Dce, // last\n    ],\n)\n";
    let module = "(module\n    (func (export \"_start\")))\n;; over\n";
    let script = "(module (func (export \"f\") (result i32)\n    i32.const 1))\n\
                  (assert_return (invoke \"f\") (i32.const 1))\n";
    let files = [
        ("a.fir", COLLATZ),
        ("b.wat", module),
        ("c.wast", script),
        ("p.ron", pipeline),
        ("args", "--pipeline p.ron\n    a.fir b.wat\n"),
    ];
    let untidy = |text: &str| {
        format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace("    ", "\t"))
    };
    let outcomes = ["tidy", "UTF-8", "UTF-16LE", "UTF-16BE", "Latin-1"].map(|encoding| {
        let folder = Folder::with(&[]);
        for ((name, text), comment) in files.into_iter().zip([";", ";;", ";;", "//", "#"]) {
            let utf_16 = |bytes: fn(u16) -> [u8; 2]| {
                untidy(text).encode_utf16().flat_map(bytes).collect::<Vec<_>>()
            };
            let bytes = match encoding {
                "UTF-8" => untidy(text).into(),
                "UTF-16LE" => utf_16(u16::to_le_bytes),
                "UTF-16BE" => utf_16(u16::to_be_bytes),
                "Latin-1" => [comment.as_bytes(), b" l'\"\xe9t\xe9\n", text.as_bytes()].concat(),
                _ => text.into(),
            };
            folder.write(name, bytes);
        }
        folder.farrier("compile @args").quietly();
        assert_eq!(folder.farrier("run a.fir").quietly(), STARS);
        assert_eq!(folder.farrier("wast c.wast").quietly(), "1 passed, 0 failed\n");
        (folder.read("a.o"), folder.read("b.o"))
    });
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
    // A comment that ran past these line ends would swallow the module.
    let returns_alone = Folder::with(&[("a.fir", &COLLATZ.replace('\n', "\r"))]);
    returns_alone.write("p.ron", pipeline.replace('\n', "\r"));
    returns_alone.write("args", "# mine\ra.fir\r--pipeline p.ron\r");
    assert_eq!(returns_alone.farrier("run @args").quietly(), STARS);
}

#[test]
fn a_byte_that_does_not_decode_is_refused_outside_comments() {
    // Each `?` stands for such a byte, and the last is the first that matters.
    for (command, name, text) in [
        ("compile ", "a.fir", "; ?\ndata @a = [\"\\\";?\"]"),
        ("compile ", "a.fir", "data @\"?\" = [1:i8]"),
        ("compile ", "a.wat", "(; (; ;) \"? ;)\n(module (memory 1) (data \"(;?;)\"))"),
        ("wast ", "a.wast", ";; ?\n(module (func (export \";;?\")))"),
        (
            "compile b.fir --pipeline ",
            "p.ron",
            "/* ? */ (version: 1, overrides: [(functions: [\"//?\"])])",
        ),
        (
            "compile b.fir --pipeline ",
            "p.ron",
            "(version: 1, overrides: [(functions: [r#\"\"//?\"#])])",
        ),
        ("compile b.fir @", "args", "# ?\n-o a#?"),
        ("compile b.fir @", "args", "-o 'a\\' -o ' #?'"),
        ("compile b.fir @", "args", "-o a\\ #?"),
    ] {
        let folder = Folder::with(&[("b.fir", COLLATZ)]);
        folder
            .write(name, Vec::from_iter(text.bytes().map(|it| if it == b'?' { 0xe9 } else { it })));
        let (line, column) =
            (text.lines().count(), text.lines().last().unwrap().rfind('?').unwrap());
        let message = format!("{name}:{line}:{}: this is not valid UTF-8", column + 1);
        folder.farrier(&format!("{command}{name}")).failed(1, &message);
    }
}

#[test]
fn a_real_replacement_character_is_no_error() {
    let (folder, text) = (Folder::with(&[]), "data @a = [\"\u{fffd}\"]");
    let [tidy, untidy] = [&b";\n"[..], b"; \xe9\n"].map(|comment| {
        folder.write("a.fir", [comment, text.as_bytes()].concat());
        folder.farrier("compile a.fir --emit ir").quietly()
    });
    assert_eq!(tidy, untidy);
}

#[test]
fn no_response_file_is_read_after_two_dashes() {
    let folder = Folder::with(&[("@a.fir", COLLATZ), ("args", "-O0 --")]);
    folder.farrier("compile @args @a.fir").quietly();
    assert_eq!(folder.list("."), ["@a.fir", "@a.o", "args"]);
}

#[test]
fn a_program_reports_a_trap_with_its_signals_blocked() {
    let text = "function @main() -> i32 {\nstore.i32 0, 1, volatile\nret 0\n}";
    let folder = Folder::with(&[("a.fir", text)]);
    folder.farrier("compile a.fir --emit exe").quietly();
    for program in ["./a", "$0 run a.fir"] {
        folder.shell(&format!("env --block-signal {program}")).failed(134, "trap: ");
    }
}

#[test]
fn an_executable_names_what_the_cpu_lacks() {
    on_each_target(|target| {
        let (features, cpu, missing) = match target.name() {
            "x86_64" => ("+bmi2", "kvm64", "ssse3, sse4.1, sse4.2, popcnt, bmi2"),
            "i686" => ("+popcnt", "pentium3", "sse2, sse3, ssse3, sse4.1, popcnt"),
            "armv7" => ("+idiv", "cortex-a9", "idiv"),
            "riscv64" => ("+zba,+zbb", "rv64,zbb=false", "zbb"),
            "riscv32" => ("+v,+zbs", "rv32,zbs=false", "v, zbs"),
            _ => return Ok(()),
        };
        let (folder, toolchain) = (Folder::with(&[("a.fir", COLLATZ)]), Toolchain::new(target));
        let qemu = toolchain.c_compiler().and(toolchain.emulator("a".as_ref()))?;
        folder
            .farrier(&format!("compile a.fir --emit exe --target {target} --features {features}"))
            .quietly();
        let ran = folder.run(Command::new(qemu.get_program()).args(["-cpu", cpu, "./a"]));
        ran.failed(1, &format!("error: this CPU lacks {missing}, which the code needs"));
        Ok(())
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn an_older_cpu_is_told_what_it_lacks() {
    let folder = Folder::with(&[("a.fir", COLLATZ), ("a.wat", "(module)"), ("a.wast", "")]);
    let baseline = "this CPU lacks ssse3, sse4.1, sse4.2, popcnt, which code for x86_64 needs";
    for (cpu, args, message) in [
        ("kvm64", "run a.fir", baseline),
        ("kvm64", "run a.wat", baseline),
        ("kvm64", "wast a.wast --linker absent", baseline),
        (
            "Nehalem",
            "run a.fir --features +bmi2",
            "this CPU lacks bmi2, which code for x86_64+bmi2",
        ),
        ("Nehalem", "wast a.wast --linker absent --features +bmi2", "this CPU lacks bmi2"),
    ] {
        let mut qemu = Command::new("qemu-x86_64");
        let Some(ran) = folder.tool(qemu.args(["-cpu", cpu, FARRIER]).args(args.split(' '))) else {
            return;
        };
        ran.failed(1, message);
    }
}
