//! Code in this process: linking by name, freeing, and what other tools are told.

use std::process::Command;
use std::{env, fs};

use farrier::ir::{Function, Linkage, Module, Signature, Type};
use farrier::{Compiler, Error, Image, Jit, JitOptions, Pipeline, Target, Unit};

use crate::skip::skip_for_tool;
use crate::support::Folder;

/// Set for a test that has a process of its own.
const ALONE: &str = "FARRIER_TEST_ALONE";

/// Runs one test of this file, by a command that starts this executable.
fn run_alone(command: &mut Command, test: &str) {
    command.env(ALONE, "1").args(["--exact", &format!("jit::{test}")]);
    if let Some(ran) = Folder::with(&[]).tool(command) {
        assert!(ran.quietly().contains("1 passed"));
    }
}

type Unary = extern "C-unwind" fn(i64) -> i64;

/// Adds a module, and gives its function of this name.
fn add(jit: &Jit, name: &str, text: &str) -> Result<(Unit, Unary), Error> {
    let module = farrier::ir::parse(text, jit.target().pointer()).unwrap();
    let unit = jit.add(&module)?;
    let address = unit.address(module.declarations.find(name).unwrap()).unwrap();
    // SAFETY: these tests name only functions of this type, and keep the unit while they call.
    Ok((unit, unsafe { std::mem::transmute::<*const u8, Unary>(address) }))
}

/// A function that calls `callee` and adds one.
fn add_caller(jit: &Jit, name: &str, callee: &str) -> Result<(Unit, Unary), Error> {
    let body = format!("%y = call @{callee}(%x)\n%z = iadd %y, 1\nret %z");
    add(
        jit,
        name,
        &format!("function @{callee}(i64) -> i64\nfunction @{name}(%x: i64) -> i64 {{\n{body}\n}}"),
    )
}

extern "C-unwind" fn triple(x: i64) -> i64 {
    if x < 0 {
        std::panic::resume_unwind(Box::new(x));
    }
    3 * x
}

/// The permissions of the page at an address, such as `r-xp`.
fn permissions(address: *const u8) -> String {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let found = maps.lines().find_map(|line| {
        let (range, rest) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let [start, end] = [start, end].map(|bound| usize::from_str_radix(bound, 16).unwrap());
        (start..end).contains(&address.addr()).then(|| rest[..4].to_owned())
    });
    found.unwrap()
}

#[test]
fn units_import_from_the_host_the_process_and_each_other() {
    let jit = Jit::native().unwrap();
    jit.bind("triple", triple as *const u8);
    let (first, _) = add_caller(&jit, "first", "triple").unwrap();
    let (_second, second) = add_caller(&jit, "second", "first").unwrap();
    assert_eq!(add_caller(&jit, "from_c", "llabs").map(|(_unit, call)| call(-4)).unwrap(), 5);
    assert!(matches!(add_caller(&jit, "first", "llabs"), Err(Error::Redefined(_))));
    assert!(matches!(add_caller(&jit, "third", "from_c"), Err(Error::Undefined(_))));
    // The name is free at once, and the code stays for the unit that calls it.
    drop(first);
    let (_new, new) = add_caller(&jit, "first", "second").unwrap();
    assert_eq!((second(10), new(10)), (32, 33));
}

#[test]
fn no_page_is_both_writable_and_executable() {
    let text = "readonly data @table = [@cell]
        data @cell align 4096 = [5:i64, zeros 9000]
        function @read(%x: i64) -> i64 {
            %table = symbol_addr @table
            %cell = load.ptr %table
            %value = load.i64 %cell, trap 7
            ret %value
        }";
    let jit = Jit::native().unwrap();
    let (unit, read) = add(&jit, "read", text).unwrap();
    let declarations = farrier::ir::parse(text, jit.target().pointer()).unwrap().declarations;
    let address = |name| unit.address(declarations.find(name).unwrap()).unwrap();
    assert_eq!(
        ["read", "table", "cell"].map(|name| permissions(address(name))),
        ["r-xp", "r--p", "rw-p"]
    );
    assert_eq!(read(0), 5);
    let codes = (0..64).filter_map(|offset| unit.trap_at(address("read").wrapping_add(offset)));
    assert_eq!(codes.map(|code| code.number()).collect::<Vec<_>>(), [7]);
}

#[test]
fn a_panic_crosses_code_whose_frames_are_registered() {
    let mut options = JitOptions::default();
    (options.unwind, options.gdb, options.perf_map) = (true, true, true);
    let jit = Jit::native().unwrap().with_options(options);
    jit.bind("triple", triple as *const u8);
    let (_inner, inner) = add_caller(&jit, "inner", "triple").unwrap();
    let (_outer, outer) = add_caller(&jit, "outer", "inner").unwrap();
    let panic = std::panic::catch_unwind(|| outer(-7)).unwrap_err();
    assert_eq!(panic.downcast_ref::<i64>(), Some(&-7));

    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let start = format!("{:x} ", inner as usize);
    assert!(map.lines().any(|line| line.starts_with(&start) && line.ends_with(" inner")), "{map}");
}

#[test]
fn each_function_of_a_unit_can_be_unwound() {
    let mut options = JitOptions::default();
    options.unwind = true;
    let jit = Jit::native().unwrap().with_options(options);
    jit.bind("f0", triple as *const u8);
    let function = |number| {
        let body = format!("%y = call @f{}(%x)\n%z = iadd %y, %x\nret %z", number - 1);
        format!("function @f{number}(%x: i64) -> i64 {{\n{body}\n}}\n")
    };
    // Later units take the addresses of earlier ones, whose frames must be gone by then.
    for count in [4, 1, 3] {
        let text = "function @f0(i64) -> i64\n".to_owned()
            + &(1..=count).map(function).collect::<String>();
        let (_unit, call) = add(&jit, &format!("f{count}"), &text).unwrap();
        let panic = std::panic::catch_unwind(|| call(-7)).unwrap_err();
        assert_eq!(panic.downcast_ref::<i64>(), Some(&-7));
    }
    drop(jit.add(&Module::new(jit.target().pointer())).unwrap());
}

#[test]
fn llvms_unwinder_takes_the_frames_too() {
    const LIBRARY: &str = "/usr/lib/llvm-14/lib/libunwind.so.1";
    if let Err(cause) = fs::metadata(LIBRARY) {
        return skip_for_tool(format!("a test with {LIBRARY}"), cause);
    }
    let mut again = Command::new(env::current_exe().unwrap());
    run_alone(again.env("LD_PRELOAD", LIBRARY), "each_function_of_a_unit_can_be_unwound");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn code_that_the_cpu_cannot_run_is_refused() {
    if env::var_os(ALONE).is_none() {
        let mut qemu = Command::new("qemu-x86_64");
        qemu.args(["-cpu", "kvm64"]).arg(env::current_exe().unwrap());
        return run_alone(&mut qemu, "code_that_the_cpu_cannot_run_is_refused");
    }
    let target = Target::host().unwrap().with_features("+avx").unwrap();
    let jit = Jit::new(Compiler::new(target, Pipeline::default()));
    let errors = [Jit::native().unwrap_err(), jit.add(&Module::new(Type::I64)).unwrap_err()];
    let expected = [
        "this CPU lacks ssse3, sse4.1, sse4.2, popcnt, which code for x86_64 needs",
        "this CPU lacks ssse3, sse4.1, sse4.2, popcnt, avx, which code for x86_64+avx needs",
    ];
    assert_eq!(errors.map(|error| error.to_string()), expected);
}

#[test]
#[cfg(target_env = "gnu")]
fn compiling_and_freeing_leaves_memory_flat() {
    // Other tests allocate too, so this one runs again in a process of its own.
    if env::var_os(ALONE).is_none() {
        let mut again = Command::new(env::current_exe().unwrap());
        // Blocks in this cache would count as in use.
        again.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        return run_alone(&mut again, "compiling_and_freeing_leaves_memory_flat");
    }
    let mut options = JitOptions::default();
    (options.unwind, options.gdb) = (true, true);
    let jit = Jit::native().unwrap().with_options(options);
    let use_after = |rounds: std::ops::Range<i64>| {
        for round in rounds {
            let (_unit, call) = add_caller(&jit, &format!("f{round}"), "llabs").unwrap();
            assert_eq!(call(-round), round + 1);
        }
        let pages = fs::read_to_string("/proc/self/statm").unwrap();
        let pages: usize = pages.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: it only reads the allocator's counters.
        (pages, unsafe { libc::mallinfo2() }.uordblks)
    };
    let (before, after) = (use_after(0..200), use_after(200..700));
    assert!(after.0 < before.0 + 100 && after.1 < before.1 + 4000, "{before:?} {after:?}");
}

#[test]
fn invalid_and_foreign_modules_are_refused() {
    let jit = Jit::native().unwrap();
    let mut module = Module::new(jit.target().pointer());
    let symbol = module.declarations.declare_function("f", Linkage::Export, Signature::default());
    module.define_function(symbol.unwrap(), Function::new(&Signature::default())).unwrap();
    assert!(matches!(jit.add(&module), Err(Error::Invalid(cause)) if cause.contains("\"f\"")));

    let other = if jit.target().pointer() == Type::I64 { Type::I32 } else { Type::I64 };
    assert!(matches!(jit.add(&Module::new(other)), Err(Error::Invalid(_))));
    let target = Target::all().find(|target| target.pointer() == other).unwrap();
    let foreign = Jit::new(Compiler::new(target, Pipeline::default()));
    assert!(matches!(foreign.add(&Module::new(other)), Err(Error::Foreign(_))));
}

#[test]
fn an_image_is_a_function_of_its_base_and_imports() {
    let text = "function @far()\ndata @pointers = [@far+1, @pointers-2]\nfunction @f() {\ncall @far()\ntrap 3\n}";
    for target in Target::all() {
        let module = farrier::ir::parse(text, target.pointer()).unwrap();
        let width = target.pointer().bytes() as usize;
        let compiled = Compiler::new(target, Pipeline::default()).compile(&module).unwrap();
        assert!(Image::new(&compiled, 0).is_err());
        let image = Image::new(&compiled, 0x1000).unwrap();
        assert_eq!((image.text(), image.writable().end), (0..0x1000, image.size()));
        assert_eq!(Vec::from_iter(image.imports()), ["far"]);
        let bytes = image.link(0x1_0000, &mut |_| Some(0xf000_0000)).unwrap();
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
        let pointers = image.offset(module.declarations.find("pointers").unwrap()).unwrap();
        assert_eq!(
            [word(pointers), word(pointers + width)],
            [0xf000_0001, 0xfffe + pointers as u32]
        );
        let (table, (offset, _)) = (image.trap_table(), compiled.traps().next().unwrap());
        let fields = [(table as u32).wrapping_neg(), compiled.text_bytes() as u32, 1, offset];
        assert_eq!(([0, 4, 8, 12].map(|at| word(table + at)), bytes[table + 16]), (fields, 3));
        let top = compiled.target().pointer().mask() as u64 & !0xfff;
        for base in [0x1_0008, top] {
            assert!(matches!(image.link(base, &mut |_| Some(0)), Err(Error::Invalid(_))), "{base}");
        }
        assert_eq!(image.link(0, &mut |_| Some(1 << 32)).is_ok(), top > 1 << 32);
        assert!(matches!(image.link(0, &mut |_| None), Err(Error::Undefined(_))));
    }
}

#[test]
fn constructors_run_only_when_they_are_asked_for() {
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
    static STATE: AtomicI64 = AtomicI64::new(0);
    let text = "import data @state
        import weak_import function @absent()
        local used section \".init_array\" data @first = [@start]
        local used section \".fini_array\" data @last = [@stop]
        local function @start() {\n%at = symbol_addr @state\nstore.i64 %at, 1\nret\n}
        local function @stop() {\n%at = symbol_addr @state\nstore.i64 %at, 2\nret\n}
        local data @pair = [5:i64, 6:i64]
        local data @second = @pair+8
        local readonly data @distance = [relative @second]
        function @other_name(i64) -> i64 = @read
        stack_protector function @read(%x: i64) -> i64 {
            %absent = symbol_addr @absent
            %at = symbol_addr @distance
            %distance = load_signed.ptr %at, bytes 4
            %same = iadd %at, %absent
            %second = iadd %same, %distance
            %six = load.i64 %second
            ret %six
        }";
    let jit = Jit::native().unwrap();
    jit.bind("state", STATE.as_ptr().cast());
    let refusal = add(&jit, "other_name", text).unwrap_err().to_string();
    assert!(refusal.contains("constructors or destructors"), "{refusal}");
    // SAFETY: they only write to `STATE`.
    let jit = unsafe { jit.with_constructors() };
    let (unit, read) = add(&jit, "other_name", text).unwrap();
    assert_eq!((STATE.load(Relaxed), read(0)), (1, 6));
    drop(unit);
    assert_eq!(STATE.load(Relaxed), 2);
}
