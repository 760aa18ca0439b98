//! LLVM IR in the command, `farrier cc` and `farrier c++`.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::{FARRIER, Folder};

const FARRIER_CC: &str = env!("CARGO_BIN_EXE_farrier-cc");
const FEATURES: &str = include_str!("../../../tests/llvm/features.c");
const HELLO: &str = "#include <stdio.h>\nint main(void) { printf(\"%d\\n\", ANSWER); }\n";

/// None if clang is missing.
fn folder_with(files: &[(&str, &str)]) -> Option<Folder> {
    let folder = Folder::with(files);
    folder.tool(Command::new("clang-22").arg("--version")).map(|_| folder)
}

fn is_ours(folder: &Folder, name: &str) -> bool {
    folder
        .shell(&format!("readelf -p .comment {name}"))
        .quietly()
        .contains(concat!("farrier ", env!("CARGO_PKG_VERSION")))
}

#[test]
fn a_module_names_its_own_target() {
    let main = "define i32 @main(i32 %count, ptr %args, ptr %environment) { ret i32 %count }";
    let foreign = format!("target triple = \"riscv64-unknown-linux-gnu\"\n{main}");
    let folder = Folder::with(&[
        ("any.ll", main),
        ("rv.ll", &foreign),
        ("bad.ll", "define void @f() {\n  %x = add i8 %x, 1\n  ret void\n}"),
    ]);
    assert_eq!(folder.farrier("run any.ll -- a b").status, Some(3));
    folder.farrier("compile any.ll rv.ll").quietly();
    const RISC_V: u8 = 243;
    assert_eq!(folder.read("rv.o")[18], RISC_V);
    folder.farrier("compile --target armv7 rv.ll").failed(1, "is for riscv64, not for armv7");
    assert!(folder.farrier("explain rv.ll --features +zba -o -").quietly().contains("riscv64+zba"));
    folder.write("any.wat", "(module)");
    for command in ["compile any.ll", "compile any.wat", "run any.wat", "wast any.wat"] {
        folder.farrier(&format!("{command} --features +zba")).failed(1, "feature `zba`");
    }
    folder.farrier("run rv.ll").failed(1, "use `compile --emit exe`");
    folder.farrier("compile bad.ll").failed(1, "bad.ll:2:1: in \"f\": a value is used where");
    assert!(folder.farrier("explain rv.ll -o -").quietly().contains("riscv64"));
}

#[test]
fn text_and_bitcode_of_each_clang_give_the_same_object() {
    let Some(folder) = folder_with(&[("a.c", FEATURES)]) else { return };
    for clang in ["clang-19", "clang-22"] {
        if folder.tool(Command::new(clang).arg("--version")).is_none() {
            continue;
        }
        for flags in ["-O0", "-O2 -g -Xclang -disable-llvm-passes", "-O3 -g -fPIC"] {
            let emit = format!("{clang} {flags} -emit-llvm a.c");
            folder.shell(&format!("{emit} -S && {emit} -c && $0 compile a.ll -o text.o && $0 compile --verify a.bc")).quietly();
            assert!(folder.read("a.o") == folder.read("text.o"), "{clang} {flags}");
            folder.shell("cc a.o -o a && ./a").quietly();
        }
    }
    let lines = folder.shell("objdump --dwarf=decodedline a.o").quietly();
    let line = FEATURES.lines().position(|line| line.contains("total *= 2")).unwrap() + 1;
    assert!(
        lines.lines().any(|row| row.split_whitespace().nth(1) == Some(&line.to_string())),
        "{lines}"
    );
    folder.write("cut.bc", &folder.read("a.bc")[..3000]);
    folder.farrier("compile cut.bc").failed(1, "cut.bc: at byte 32: the file ends within a block");
}

#[test]
fn cc_stands_in_for_clang() {
    let Some(folder) = folder_with(&[
        ("a b.c", HELLO),
        ("part.s", ".globl part\npart: .long 7\n.section .note.GNU-stack\n"),
    ]) else {
        return;
    };
    let line = "FARRIER_STRICT=1 $0 cc -O2 '-DANSWER=sizeof \"$\\\"\" * 14' -Wno-format -MD -MF deps 'a b.c' part.s -o hello && ./hello";
    assert_eq!(folder.shell(line).quietly(), "42\n");
    assert!(is_ours(&folder, "hello") && folder.shell("cat deps").quietly().contains("stdio.h"));
    folder
        .shell(&format!("{FARRIER_CC} -DANSWER=1 -ffunction-sections -c -xc - -o in.o <'a b.c'"))
        .quietly();
    assert!(folder.shell("readelf -SW in.o").quietly().contains(".text.main"));
    assert!(folder.shell("$0 cc -E -DANSWER=5 'a b.c'").quietly().contains("\", 5)"));
    assert!(folder.farrier("cc --version").quietly().contains("clang version"));
    folder.shell("$0 cc -c 'a b.c'").failed(1, "undeclared identifier 'ANSWER'");
    folder.farrier("cc -c missing.c").failed(1, "no such file");
    folder.shell("$0 cc -DANSWER=1 -c 'a b.c' -o 'a b.c'").failed(2, "would be overwritten");
    folder.shell("FARRIER_PIPELINE=none.ron $0 cc -DANSWER=1 -c 'a b.c'").failed(1, "none.ron");
    folder.shell("PATH=/nowhere $0 cc -c 'a b.c'").failed(1, "no clang on PATH");
    folder.shell(": >clang; PATH=$PWD $0 cc -c 'a b.c'").failed(1, "no clang on PATH");
    folder.shell("chmod +x clang; env -u PATH $0 cc -c 'a b.c'").failed(1, "no clang on PATH");
    assert_eq!(folder.list("."), ["a b.c", "clang", "deps", "hello", "in.o", "part.s"]);
}

#[test]
fn cxx_stands_in_for_clang() {
    let throws = "#include <cstdio>\nint main() { try { throw 42; } catch (int n) { std::printf(\"%d\\n\", n); } }";
    let Some(folder) = folder_with(&[("a.cpp", throws)]) else { return };
    for command in ["$0 c++", "./farrier-c++ -O3 -g"] {
        let line = format!("ln -sf $0 farrier-c++ && FARRIER_STRICT=1 {command} a.cpp && ./a.out");
        assert_eq!(folder.shell(&line).quietly(), "42\n");
        assert!(is_ours(&folder, "a.out"));
    }
    assert!(folder.farrier("--help").quietly().contains("c++"));
}

#[test]
fn gold_does_not_collect_the_pointer_to_the_personality() {
    let cleans = "#include <cstdio>\nstruct G { ~G() { puts(\"gone\"); } }; void g(); void f() { G it; g(); }";
    let throws = "void f(); void g() { throw 1; } int main() { try { f(); } catch (int) {} }";
    let Some(folder) = folder_with(&[("a.cpp", cleans), ("b.cpp", throws)]) else { return };
    let line = "FARRIER_STRICT=1 $0 c++ -fuse-ld=gold -Wl,--gc-sections a.cpp b.cpp && ./a.out";
    assert_eq!(folder.shell(line).quietly(), "gone\n");
}

#[test]
fn intrinsics_that_we_have_no_operation_for_run_in_memory() {
    let crc = "declare i32 @llvm.x86.sse42.crc32.32.8(i32, i8)
        define i32 @main() { %sum = call i32 @llvm.x86.sse42.crc32.32.8(i32 0, i8 1) ret i32 %sum }";
    if cfg!(target_arch = "x86_64") {
        const OF_ONE: i32 = 0xf26b_8303_u32 as i32;
        assert_eq!(Folder::with(&[("a.ll", crc)]).farrier("run a.ll").status, Some(OF_ONE & 0xff));
    }
}

#[test]
fn cc_maps_levels_to_presets() {
    let Some(folder) = folder_with(&[("a.c", FEATURES)]) else { return };
    for (flag, preset) in [("-O0", "O0"), ("-Os", "O2"), ("-O3", "O3")] {
        let other = if preset == "O0" { "O2" } else { "O0" };
        let build = |pipeline| {
            folder.shell(&format!("FARRIER_PIPELINE={pipeline} $0 cc {flag} -c a.c")).quietly();
            folder.read("a.o")
        };
        assert!(build("") == build(preset) && build("") != build(other), "{flag}");
    }
}

#[test]
fn cc_hands_what_it_refuses_to_llvm() {
    let Some(folder) = folder_with(&[
        ("a.c", "#warning once\nint main(void) { __asm__(\"cld\"); }\n"),
        ("b.c", HELLO),
    ]) else {
        return;
    };
    let ran = folder.shell("$0 cc -O2 -MD -c a.c && cc a.o -o a && ./a");
    ran.failed(0, "in \"main\": inline assembly is not supported; handing it to LLVM\n");
    assert_eq!(
        (ran.err.matches("farrier: ").count(), ran.err.matches("warning: once").count()),
        (1, 1)
    );
    assert!(!is_ours(&folder, "a.o") && folder.shell("cat a.d").quietly().contains("a.o: a.c"));
    folder.shell("FARRIER_STRICT=1 $0 cc -c a.c -o strict.o").failed(1, "inline assembly");
    for flag in
        ["-fsanitize=address", "-fcf-protection", "--coverage", "-flto", "-S", "-frounding-math"]
    {
        let line = format!("$0 cc -DANSWER=1 -c {flag} b.c -o flagged");
        folder.shell(&line).failed(0, "handing it to LLVM");
        folder.shell(&format!("FARRIER_STRICT=1 {line}")).failed(1, "is not supported");
    }
    assert!(!folder.path("strict.o").exists());
    for flag in ["-MJ ", "-MJ", "-gen-cdb-fragment-path "] {
        let line = format!("$0 cc -DANSWER=1 -c {flag}base b.c && grep -r b.c base && rm -r base");
        folder.shell(&line).failed(0, "handing it to LLVM");
    }
}

#[test]
fn cc_protects_the_stack() {
    let smash = "#include <string.h>\nint main(int n, char **a) { char b[16]; memset(b, 1, 24 * n + 16); return b[n]; }";
    let Some(folder) = folder_with(&[("a.c", smash)]) else { return };
    for level in ["-O0", "-O2"] {
        let line = format!(
            "FARRIER_STRICT=1 $0 cc {level} -fstack-protector-strong a.c && ./a.out; exit $?"
        );
        folder.shell(&line).failed(134, "stack smashing detected");
    }
}

#[test]
fn cc_keeps_fortified_functions_checked() {
    let overflow = "#include <string.h>\nchar global[8];\nint main(int n, char **a) {
        char local[8], *to = local + 2;
        n == 2 ? memset(to, 1, a[1][0] - '0') : memset(global, 1, a[1][0] - '0');
        return to[0] + global[0] - 1; }";
    let Some(folder) = folder_with(&[("a.c", overflow)]) else { return };
    folder.shell("FARRIER_STRICT=1 $0 cc -O2 -D_FORTIFY_SOURCE=2 a.c && ./a.out 6").quietly();
    folder.shell("./a.out 7; exit $?").failed(134, "buffer overflow detected");
    folder.shell("./a.out 9 global; exit $?").failed(134, "buffer overflow detected");
}

#[test]
fn cc_lets_a_program_interpose_on_a_library() {
    let library = "int hook(void) { return 1; }\nint api(void) { return hook(); }";
    let main = "int hook(void) { return 0; }\nint api(void);\nint main(void) { return api(); }";
    let Some(folder) = folder_with(&[("lib.c", library), ("a.c", main)]) else { return };
    folder
        .shell("$0 cc -fPIC -shared lib.c -o lib.so && $0 cc a.c ./lib.so -Xlinker -E && ./a.out")
        .quietly();
    assert!(is_ours(&folder, "lib.so") && is_ours(&folder, "a.out"));
    folder.write("bad.c", "oops");
    folder.shell("touch bad.o; $0 cc -c bad.c lib.c").failed(1, "oops");
    assert!(folder.path("lib.o").exists() && !folder.path("bad.o").exists());
}

#[test]
fn code_grows_in_step_with_the_calls_of_setjmp() {
    let Some(folder) = folder_with(&[]) else { return };
    let size = |count| {
        let calls = "{ jmp_buf b; int v = 1; if (!setjmp(b)) use(b, &v); }\n".repeat(count);
        folder.write(
            "a.c",
            format!("#include <setjmp.h>\nvoid use(jmp_buf, int *);\nvoid f(void) {{ {calls} }}"),
        );
        folder.farrier("cc -c a.c").quietly();
        folder.read("a.o").len()
    };
    assert!(size(200) < 12 * size(20));
}

/// A `distccd` on loopback.
struct Worker(Child, u16);

impl Worker {
    fn start(folder: &Folder, log: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new("distccd");
        command.args([
            "--daemon",
            "--no-detach",
            "--listen=127.0.0.1",
            "--allow=127.0.0.1",
            "--jobs=1",
        ]);
        command
            .args([format!("--port={port}"), "--log-stderr".into()])
            .env("DISTCC_CMDLIST", folder.path("commands"));
        let log = std::fs::File::create(folder.path(log)).unwrap();
        let worker = Self(command.stdin(Stdio::null()).stderr(log).spawn().unwrap(), port);
        let is_up = |_| {
            TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(50)))
                .is_ok()
        };
        assert!((0..600).any(is_up));
        worker
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Not `kill`, which would leave its children.
        _ = Command::new("kill").arg(self.0.id().to_string()).status();
        _ = self.0.wait();
    }
}

#[test]
fn ccache_and_distcc_give_the_same_bytes() {
    use std::os::unix::fs::PermissionsExt;
    let Some(folder) = folder_with(&[("a.c", FEATURES)]) else { return };
    if ["ccache", "distccd"]
        .iter()
        .any(|tool| folder.tool(Command::new(tool).arg("--version")).is_none())
    {
        return;
    }
    // A worker that is started by root becomes another user, who must reach the compiler.
    std::fs::set_permissions(folder.path("."), std::fs::Permissions::from_mode(0o755)).unwrap();
    folder.run(Command::new("cp").args([FARRIER, FARRIER_CC, "."])).quietly();
    let compile = format!("{} -O2 -c a.c -o", folder.path("farrier-cc").display());
    folder.write("commands", format!("{}\n", folder.path("farrier-cc").display()));
    let workers = ["first.log", "second.log"].map(|log| Worker::start(&folder, log));
    let distcc = |worker: &Worker| {
        format!("DISTCC_DIR=. DISTCC_FALLBACK=0 DISTCC_HOSTS=127.0.0.1:{} distcc", worker.1)
    };
    folder.shell(&format!("{compile} plain.o")).quietly();
    let ccache = "CCACHE_DIR=cache ccache".to_owned();
    for wrapper in [&ccache, &ccache, &distcc(&workers[0]), &distcc(&workers[1])] {
        folder.shell(&format!("rm -f a.o && {wrapper} {compile} a.o")).quietly();
        assert!(
            folder.read("a.o") == folder.read("plain.o") && is_ours(&folder, "a.o"),
            "{wrapper}"
        );
    }
    assert!(
        folder.shell(&format!("{ccache} --print-stats")).quietly().contains("direct_cache_hit\t1")
    );
}
