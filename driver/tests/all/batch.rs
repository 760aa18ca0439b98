//! Many files, many threads, and make.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use farrier::Target;

use crate::support::{CLAMP, COLLATZ, FARRIER, Folder, exiting_with};

/// Functions of many sizes that call each other, with work enough for several threads.
fn large_module() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    for number in 0..40 {
        text += &format!("function @f{number}(%v0: i128) -> i32 {{\n");
        let length = random.usize(1..300);
        for value in 0..length {
            let op = if value % 50 == 7 { "udiv" } else { ["iadd", "xor", "isub"][value % 3] };
            let other = random.usize(value.saturating_sub(4)..=value);
            text += &format!("%v{} = {op} %v{value}, %v{other}\n", value + 1);
        }
        text += &format!("%r = call @f{}(%v{length})\nret %r\n}}\n", random.usize(..40));
    }
    text.replace("function", "fast function")
}

#[test]
fn bytes_depend_on_neither_threads_nor_folder() {
    let text = large_module();
    let folder = Folder::with(&[("a.fir", &text), ("other/b.fir", &text)]);
    let wide = Target::all().map(|target| format!("-O0 --target {target}"));
    for options in wide.chain(["-O2".into(), "-O3".into()]) {
        folder.farrier(&format!("compile -j1 {options} a.fir")).quietly();
        folder.farrier(&format!("compile -j8 {options} other/b.fir")).quietly();
        assert!(folder.read("a.o") == folder.read("b.o"), "{options}");
    }
}

#[test]
fn executables_are_the_same_each_time() {
    let folder = Folder::with(&[("a.fir", COLLATZ), ("other/b.fir", COLLATZ)]);
    folder.farrier("compile --emit exe a.fir other/b.fir").quietly();
    assert!(folder.read("a") == folder.read("b"));
}

#[test]
fn one_bad_file_does_not_stop_the_rest() {
    let folder = Folder::with(&[("bad.fir", "function"), ("with space.fir", COLLATZ)]);
    (0..30).for_each(|number| folder.write(&format!("m{number}.fir"), exiting_with(number)));
    let names: String = (0..30).map(|number| format!("m{number}.fir\n")).collect();
    folder.write("list", format!("bad.fir 'with space.fir'\n{names}"));
    for jobs in [1, 4] {
        folder
            .farrier(&format!("compile -j{jobs} @list --out-dir out/{jobs}"))
            .failed(1, "bad.fir:1:");
    }
    let outputs = folder.list("out/1");
    assert_eq!((outputs.len(), &outputs), (31, &folder.list("out/4")));
    for name in outputs {
        assert!(folder.read(&format!("out/1/{name}")) == folder.read(&format!("out/4/{name}")));
    }
}

#[test]
fn two_inputs_with_one_output_are_refused_first() {
    let folder =
        Folder::with(&[("first.fir", COLLATZ), ("a/m.fir", COLLATZ), ("b/m.wat", "(module)")]);
    folder
        .farrier("compile first.fir a/m.fir b/m.wat")
        .failed(2, "a/m.fir and b/m.wat would both write");
    assert_eq!(folder.list("."), ["a", "b", "first.fir"]);
}

#[test]
fn listings_come_in_the_order_of_the_files() {
    let folder = Folder::with(&[("a.fir", &large_module()), ("b.fir", &exiting_with(5))]);
    let parts = ["a", "b"]
        .map(|name| folder.farrier(&format!("compile -O0 --emit ir {name}.fir")).quietly());
    assert!(folder.farrier("compile -O0 -j4 --emit ir a.fir b.fir").quietly() == parts.concat());
}

#[test]
fn threads_are_as_many_as_make_allows() {
    // The program counts the entries of /proc/self/task, which include . and ..
    let count_threads = r#"function @opendir(ptr) -> ptr
        function @readdir(ptr) -> ptr
        local data @path = ["/proc/self/task\0"]
        function @main() -> i32 {
            %path = symbol_addr @path
            %folder = call @opendir(%path)
            jump next(-2)
        next(%count: i32):
            %entry = call @readdir(%folder)
            %more = iadd %count, 1
            %is_entry = icmp ne %entry, 0
            branch %is_entry, next(%more), done
        done:
            ret %count
        }"#;
    let makefile = format!("all:\n\t+@'{FARRIER}' run -j8 threads.fir; echo $$?\n");
    let folder = Folder::with(&[("threads.fir", count_threads), ("Makefile", &makefile)]);
    assert_eq!(folder.farrier("run -j1 threads.fir").status, Some(1));
    for jobs in [2, 3] {
        let mut make = Command::new("make");
        make.env_remove("CARGO_MAKEFLAGS")
            .env_remove("MAKEFLAGS")
            .args(["-s", &format!("-j{jobs}")]);
        // make complains if a token does not come back.
        let Some(ran) = folder.tool(&mut make) else { return };
        assert_eq!(ran.quietly(), format!("{jobs}\n"));
    }
}

#[test]
fn a_signal_gives_make_its_tokens_back() {
    let folder = Folder::with(&[]);
    folder.shell("mkfifo tokens a.fir").quietly();
    let open = |name, reads| File::options().read(reads).write(true).open(folder.path(name));
    let mut tokens = open("tokens", true).unwrap();
    let timers = [libc::SIGALRM, libc::SIGVTALRM, libc::SIGPROF];
    let others = [libc::SIGTERM, libc::SIGHUP, libc::SIGUSR1, libc::SIGSYS, libc::SIGSEGV];
    for signal in timers.into_iter().chain(others).chain([libc::SIGRTMIN(), libc::SIGRTMAX()]) {
        tokens.write_all(b"abc").unwrap();
        let mut command = Command::new(FARRIER);
        let flags = format!("--jobserver-auth=fifo:{}", folder.path("tokens").display());
        command.env("CARGO_MAKEFLAGS", flags).args(["compile", "-j3"]).arg(folder.path("a.fir"));
        let mut child = command.current_dir(folder.path(".")).spawn().unwrap();
        // It opens its input once it has the tokens, and then waits for the text.
        let _input = open("a.fir", false).unwrap();
        // SAFETY: the process is our child, and has not been waited for.
        unsafe { libc::kill(child.id() as libc::pid_t, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        tokens.write_all(b".").unwrap();
        let mut free = [0; 8];
        let count = tokens.read(&mut free).unwrap();
        assert_eq!(&free[..count], b"cab.");
    }
}

#[test]
fn interleaved_passes_give_the_same_bytes_on_any_threads() {
    // Each level of the call graph has work enough for several threads.
    let mut text = String::new();
    for number in 0..600 {
        let callee = match number {
            ..200 => "clamp".into(),
            _ => format!("f{}", number * 7 % 200 + (number / 200 - 1) * 200),
        };
        let call = format!("%y = call @{callee}(%x, %low, {number})\n    store %x.at, %y");
        text += &CLAMP.replace("@clamp", &format!("@f{number}")).replace("store %x.at, %x", &call);
    }
    let pipeline =
        "(version: 1, module: [Gvn, Inside(Inline(max_size: 40), [PromoteSlots, Dce]), Sccp])";
    let folder = Folder::with(&[("a.fir", &(text + CLAMP)), ("p.ron", pipeline)]);
    for options in ["-O3", "--pipeline p.ron"] {
        let objects = ["-j1", "-j2", "-j8", "--pass-limit 1000000"].map(|threads| {
            assert_eq!(
                folder.farrier(&format!("compile a.fir {options} {threads}")).status,
                Some(0)
            );
            folder.read("a.o")
        });
        assert!(objects.iter().all(|object| *object == objects[0]), "{options}");
    }
}
