//! Objects link without warnings in every way, and debuggers and unwinders can read them.

use std::path::Path;
use std::process::Command;

use farrier::machine::Unwind;
use farrier::{Compiler, Pipeline, Result, Target, Toolchain};
use pretty_assertions::assert_eq;

use crate::skip::skip;
use crate::support::{Folder, Ran, on_each_target};

const EXPECTED: &str =
    "2 100 0 1000 0 20 30 8 2 1 101 1\n2 101 1 1000 0 21 30 8 2 1 102 1\n10\n42\n32\n";

struct Bench {
    folder: Folder,
    toolchain: Toolchain,
}

impl Bench {
    fn new(target: &Target) -> Result<Self> {
        let files = [
            ("library.fir", include_str!("library.fir")),
            ("caller.fir", include_str!("caller.fir")),
            ("user.c", include_str!("user.c")),
        ];
        let bench = Self { folder: Folder::with(&files), toolchain: Toolchain::new(target) };
        let compile = format!("compile --verify --target {target} library.fir caller.fir");
        bench.folder.farrier(&compile).quietly();
        bench.cc("-O1 -fPIC -funwind-tables -c user.c")?;
        Ok(bench)
    }

    fn cc(&self, args: &str) -> Result<()> {
        let mut compiler = self.toolchain.dynamic_c_compiler()?;
        self.folder.run(compiler.args(args.split_whitespace())).quietly();
        Ok(())
    }

    fn check(&self, linker: &str, args: &str) -> Result<()> {
        self.cc(&format!("{linker} user.o caller.o {args} -o program"))?;
        let program = Path::new("program");
        let mut runner = self.toolchain.runner(program)?;
        if !self.toolchain.target().is_host() {
            // The emulator finds a foreign C library where the cross compiler has it.
            let mut compiler = self.toolchain.dynamic_c_compiler()?;
            let triple = self.folder.run(compiler.arg("-dumpmachine")).out;
            let root = Path::new("/usr").join(triple.trim());
            runner = self.toolchain.emulator(program)?;
            runner.env("QEMU_LD_PREFIX", &root);
            runner.env("QEMU_SET_ENV", format!("LD_LIBRARY_PATH={}/lib", root.display()));
        }
        assert_eq!(self.folder.run(&mut runner).quietly(), EXPECTED, "{linker} {args}");
        Ok(())
    }

    fn check_every_way(&self, linker: &str) -> Result<()> {
        self.check(linker, "library.o -no-pie")?;
        self.check(linker, "library.o -pie")?;
        self.cc(&format!("{linker} -shared library.o -o liblibrary.so"))?;
        self.check(linker, "-pie -L. -llibrary -Wl,-rpath,$ORIGIN")
    }
}

const STRICT: &str = "-pthread -Wl,--fatal-warnings,-z,text";

#[test]
fn gnu_ld_makes_executables_pies_and_shared_libraries() {
    on_each_target(|target| match target.name() {
        // Its only C library is zig's, which has its own linker. So this is not run.
        "riscv32" => {
            let (bench, mut ld) = (Bench::new(target)?, Command::new("riscv64-linux-gnu-ld"));
            ld.args(["-melf32lriscv", "--fatal-warnings", "-ztext", "-shared", "library.o"]);
            bench.folder.tool(&mut ld).map(Ran::quietly);
            Ok(())
        }
        _ => Bench::new(target)?.check_every_way(STRICT),
    });
}

#[test]
fn lld_makes_executables_pies_and_shared_libraries() {
    on_each_target(|target| {
        let bench = Bench::new(target)?;
        let mut lld = Command::new("ld.lld");
        lld.args(["--fatal-warnings", "-shared", "library.o", "-o", "alone.so"]);
        let Some(ran) = bench.folder.tool(&mut lld) else { return Ok(()) };
        ran.quietly();
        // A cross compiler looks for its linker only in folders of its own.
        bench.folder.shell("ln -s \"$(command -v ld.lld)\" ld.lld").quietly();
        match target.name() {
            "riscv32" => bench.check("-static", "library.o -lunwind"),
            "riscv64" => {
                skip(
                    "riscv64 programs from lld",
                    "before version 15 it cannot link GCC's start files",
                );
                Ok(())
            }
            _ => bench.check_every_way(&format!("{STRICT} -B. -fuse-ld=lld")),
        }
    });
}

/// The executable has thread-local data of the library's name, and stubs for its function's address.
#[test]
fn a_fixed_executable_takes_nothing_over_from_a_library() {
    let params = Vec::from_iter((0..8).map(|at| format!("%p{at}: i32"))).join(", ");
    let library = format!(
        "thread_local data @own align 4 = [1:i32]
        fast function @last({params}) -> i32 {{
            %at = symbol_addr @own
            %own = load.i32 %at
            %sum = iadd %own, %p7
            ret %sum
        }}"
    );
    let caller = "fast function @last(i32, i32, i32, i32, i32, i32, i32, i32) -> i32
        function @caller() -> i32 {
            %sum = call @last(0, 0, 0, 0, 0, 0, 0, 40)
            ret %sum
        }";
    let main =
        "_Thread_local int own = 2; int caller(void); void last(void), (*volatile taken)(void);
        int main(void) { taken = last; return caller(); }";
    let folder =
        Folder::with(&[("library.fir", &library), ("caller.fir", caller), ("main.c", main)]);
    folder.farrier("compile library.fir caller.fir").quietly();
    folder.shell("cc -shared library.o -o library.so").quietly();
    folder.shell("cc -fno-pic -no-pie main.c caller.o ./library.so -o program").quietly();
    assert_eq!(folder.shell("./program").status, Some(41));
}

/// The push that moves the return address may be what overflows the stack.
#[test]
fn unwinders_follow_the_room_for_arguments_as_it_grows() {
    let (types, zeros) = (["i64"; 47].join(", "), ["0"; 47].join(", "));
    let text = format!(
        "fast function @wide({types})\nfast function @f() {{\ntail_call @wide({zeros})\n}}"
    );
    let target = Target::parse("x86_64").unwrap();
    let module = farrier::ir::parse(&text, target.pointer()).unwrap();
    let compiled = Compiler::new(target, Pipeline::default()).compile(&module).unwrap();
    let steps = compiled.functions()[0].code.unwind.iter().map(|step| step.1);
    let expected = [320, 328].map(|offset| Unwind::Frame { register: 7, offset });
    assert_eq!(steps.take(2).collect::<Vec<_>>(), expected);
}

#[test]
fn line_tables_give_the_place_of_each_call() {
    on_each_target(|target| {
        let folder = Folder::with(&[("library.fir", include_str!("library.fir"))]);
        folder.farrier(&format!("compile --target {target} library.fir")).quietly();
        let mut objdump = Toolchain::new(target).objdump()?;
        let listing = folder.run(objdump.args(["-drl", "library.o"])).quietly();
        let (before_call, _) = listing.split_once("c_unwind").unwrap();
        let (_, line) = before_call.rsplit_once("library.x:").unwrap();
        assert!(line.starts_with("20\n"), "{listing}");
        Ok(())
    });
}

#[test]
fn gdb_shows_a_backtrace_with_source_lines() {
    let bench = Bench::new(&Target::host().unwrap()).unwrap();
    bench.check("-pthread", "library.o").unwrap();
    let mut gdb = Command::new("gdb");
    gdb.args([
        "-nx",
        "-batch",
        "-ex",
        "break c_unwind",
        "-ex",
        "run",
        "-ex",
        "backtrace",
        "./program",
    ]);
    let Some(ran) = bench.folder.tool(&mut gdb) else { return };
    let frames: Vec<_> = ran.out.lines().filter(|line| line.starts_with('#')).collect();
    assert_eq!(frames.len(), 5, "{ran:#?}");
    assert!(frames[1].ends_with("large_frame () at library.x:20"), "{frames:#?}");
    assert!(frames[2].ends_with("dynamic_frame () at library.x:10"), "{frames:#?}");
    assert!(frames[4].ends_with("main ()"), "{frames:#?}");
}

/// A signal may come at any probe, while the stack pointer is on its way down.
#[test]
fn unwinders_go_by_another_register_while_a_frame_is_probed() {
    let text = "function @large() {
        $room = slot 100000
        %at = slot_addr $room
        store.i32 %at, 0, volatile
        ret
    }";
    // The DWARF numbers of the stack pointer and the scratch register.
    let registers = [("x86_64", 7, 11), ("i686", 4, 1), ("armv7", 13, 12), ("aarch64", 31, 16)];
    for (name, stack_pointer, scratch) in registers {
        let Some(target) = Target::all().find(|target| target.name() == name) else { continue };
        let module = farrier::ir::parse(text, target.pointer()).unwrap();
        let compiled = Compiler::new(target, Pipeline::default()).compile(&module).unwrap();
        let bases = compiled.functions()[0].code.unwind.iter().filter_map(|step| match step.1 {
            Unwind::Frame { register, .. } => Some(register),
            _ => None,
        });
        assert_eq!(bases.take(2).collect::<Vec<_>>(), [scratch, stack_pointer], "{name}");
    }
}
