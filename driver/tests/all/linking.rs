//! Objects link without warnings in every way, and debuggers and unwinders can read them.

use std::path::Path;
use std::process::Command;

use farrier::{Result, Target, Toolchain};
use pretty_assertions::assert_eq;

use crate::skip::skip;
use crate::support::{Folder, Ran, on_each_target};

const EXPECTED: &str =
    "2 100 0 1000 0 20 30 8 2 1 101 1\n2 101 1 1000 0 21 30 8 2 1 102 1\n10\n42\n32\n";

pub(crate) struct Bench {
    pub(crate) folder: Folder,
    pub(crate) toolchain: Toolchain,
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

    pub(crate) fn cc(&self, args: &str) -> Result<()> {
        let mut compiler = self.toolchain.dynamic_c_compiler()?;
        self.folder.run(compiler.args(args.split_whitespace())).quietly();
        Ok(())
    }

    fn check(&self, linker: &str, args: &str) -> Result<()> {
        self.cc(&format!("{linker} user.o caller.o {args} -o program"))?;
        assert_eq!(self.run()?.quietly(), EXPECTED, "{linker} {args}");
        Ok(())
    }

    pub(crate) fn run(&self) -> Result<Ran> {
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
        Ok(self.folder.run(&mut runner))
    }

    fn check_every_way(&self, linker: &str) -> Result<()> {
        self.check(linker, "library.o -no-pie")?;
        self.check(linker, "library.o -pie")?;
        self.cc(&format!("{linker} -shared library.o -o liblibrary.so"))?;
        self.check(linker, "-pie -L. -llibrary -Wl,-rpath,$ORIGIN")
    }
}

pub(crate) const STRICT: &str = "-pthread -Wl,--fatal-warnings,-z,text";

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

/// The C compiler makes `library.so` of `library.fir`, and with these flags a program of `main.c` and
/// `caller.fir`, which must succeed.
fn check_with_library(library: &str, caller: &str, main: &str, flags: &[&str]) {
    on_each_target(|target| {
        if target.name() == "riscv32" {
            skip("shared libraries on riscv32", "it has no dynamic linker here");
            return Ok(());
        }
        let files = [("library.fir", library), ("caller.fir", caller), ("main.c", main)];
        let bench = Bench { folder: Folder::with(&files), toolchain: Toolchain::new(target) };
        bench
            .folder
            .farrier(&format!("compile --verify --target {target} library.fir caller.fir"))
            .quietly();
        bench.cc(&format!("{STRICT} -shared library.o -o library.so"))?;
        for flags in flags {
            bench.cc(&format!("{STRICT} -O1 main.c caller.o {flags} -o program"))?;
            bench.run()?.quietly();
        }
        Ok(())
    });
}

/// The fixed executable copies the data, and has stubs for the functions' addresses.
#[test]
fn an_export_has_one_address_in_the_process() {
    let library = "readonly data @limit align 4 = [7:i32]
        data @counter align 4 = [1:i32]
        thread_local data @own align 4 = [1:i32]
        readonly data @table align 8 = [@limit, @counter, @locate]
        function @locate(%out: ptr) {
            %limit = symbol_addr @limit
            store %out, %limit
            %counter = symbol_addr @counter
            store %out+8, %counter
            %locate = symbol_addr @locate
            store %out+16, %locate
            %own = symbol_addr @own
            store %out+24, %own
            ret
        }
        fast function @last(%a: v128, %b: v128, %c: v128, %d: f64, %e: v128, %f: i32, %g: i32) -> i32 {
            %first = viadd.i32x4 %a, %c
            %second = viadd.i32x4 %first, %e
            %lane = extract.i32x4 %second, lane 3
            %whole = ftosi.i32 %d
            %most = iadd %lane, %whole
            %sum = iadd %most, %g
            ret %sum
        }";
    let caller = "fast function @last(v128, v128, v128, f64, v128, i32, i32) -> i32
        function @caller() -> i32 {
            %v = constant.v128 i32x4(1, 2, 3, 4)
            %sum = call @last(%v, %v, %v, 10.0, %v, 0, 20)
            ret %sum
        }";
    let main = "extern const int limit; extern int counter; extern _Thread_local int own;
        extern void *const table[3];
        union { void *address; long long room; } found[4];
        int caller(void); void locate(void *), last(void), (*volatile taken)(void);
        int main(void) {
            const void *own_view[] = {&limit, &counter, locate, &own};
            taken = last;
            locate(found);
            for (int at = 0; at < 4; at++)
                if (found[at].address != own_view[at] || (at < 3 && table[at] != own_view[at])) return 1 + at;
            return caller() != 42;
        }";
    check_with_library(library, caller, main, &["./library.so", "-fno-pie -no-pie ./library.so"]);
}

#[test]
fn a_library_with_much_thread_local_data_opens() {
    let library = "local thread_local data @scratch = [zeros 65536]
        hidden thread_local data @first align 4 = [10:i32]
        thread_local data @second align 4 = [20:i32]
        function @count(%step: i32) -> i32 {
            %scratch = symbol_addr @scratch
            %old = load.i32 %scratch+65532
            %new = iadd %old, %step
            store %scratch+65532, %new
            %first = symbol_addr @first
            %ten = load.i32 %first
            %second = symbol_addr @second
            %twenty = load.i32 %second
            %thirty = iadd %ten, %twenty
            %sum = iadd %thirty, %new
            ret %sum
        }";
    let main = r#"#include <dlfcn.h>
        #include <pthread.h>
        int (*count)(int);
        void *other(void *result) { *(int *)result = count(5); return 0; }
        int main(void) {
            void *library = dlopen("./library.so", RTLD_NOW);
            if (!library) return 1;
            count = dlsym(library, "count");
            pthread_t thread;
            int first = count(1), second;
            pthread_create(&thread, 0, other, &second);
            pthread_join(thread, 0);
            return first != 31 || second != 35 || count(1) != 32;
        }"#;
    check_with_library(library, "", main, &["-ldl"]);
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
