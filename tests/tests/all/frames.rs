//! How much stack functions take, and that they cannot jump a guard of one page.

use std::fmt::Write;

use farrier::{Compiler, Object, Pipeline, Target, Toolchain};
use farrier_tests::{or_skip, targets};

/// Sizes on both sides of where a target begins to touch the stack.
const SIZES: [usize; 6] = [1000, 2000, 3000, 4000, 4200, 9000];

/// Each case has a frame whose bottom it leaves alone, and then takes more stack in one of three ways.
/// The last ask for nearly all addresses.
fn cases(pointer_bytes: usize) -> (String, usize) {
    let (mut text, mut names) = (String::new(), Vec::new());
    for size in SIZES {
        let frame = format!("$s = slot {size}, align 8\n%s = slot_addr $s\nstore %s, %x, volatile");
        let count = size / pointer_bytes;
        let (params, zeros) =
            (String::from_iter((0..count).map(|at| format!(", %p{at}: ptr"))), ", 0".repeat(count));
        _ = writeln!(text, "local fast function @leaf{size}(%x: i32) {{\n{frame}\nret\n}}");
        _ = writeln!(text, "local fast function @wide{size}(%x: i32{params}) {{\nret\n}}");
        _ = writeln!(text, "local fast function @growing{size}(%x: i32) {{\n{frame}");
        _ = writeln!(text, "tail_call @wide{size}(%x{zeros})\n}}");
        let ways = [
            format!("call @leaf{size}(%x)"),
            format!("call @growing{size}(%x)"),
            format!("%room = stack_alloc {size}\nstore %room, %x, volatile"),
        ];
        for (own, way) in SIZES.iter().flat_map(|own| ways.iter().map(move |way| (own, way))) {
            let name = format!("@case{}", names.len());
            _ = writeln!(
                text,
                "local function {name}(%x: i32) -> i32 {{\n$s = slot {own}, align 8"
            );
            _ = writeln!(text, "{way}\n%s = slot_addr $s\nstore.i32 %s+{}, 0, volatile", own - 4);
            _ = writeln!(text, "ret 0\n}}");
            names.push(name);
        }
    }
    for size in [-1, -15, -5000] {
        let name = format!("@case{}", names.len());
        _ = writeln!(text, "local function {name}(%x: i32) -> i32 {{\n%room = stack_alloc {size}");
        _ = writeln!(text, "%byte = load.i32 %room, bytes 1, volatile\nret %byte\n}}");
        names.push(name);
    }
    _ = writeln!(text, "export data @cases align 8 = [{}, zeros 8]", names.join(", "));
    (text, names.len())
}

#[test]
fn no_frame_jumps_a_guard_page() {
    for target in targets().into_iter().filter(Target::is_baseline) {
        let (text, count) = cases(target.pointer().bytes() as usize);
        let module = farrier_ir::parse(&text, target.pointer()).unwrap();
        let compiler = Compiler::new(target.clone(), Pipeline::preset("O2").unwrap());
        let object = Object::new(&compiler.compile(&module).unwrap()).unwrap().to_bytes();
        let (toolchain, folder) = (Toolchain::new(&target), tempfile::tempdir().unwrap());
        let program = folder.path().join("program");
        let output = toolchain
            .link(&[&object], &[("main.c", include_str!("guard_page.c"))], &program)
            .and_then(|()| Toolchain::output(toolchain.runner(&program)?));
        if let Some(output) = or_skip(&target, output) {
            assert_eq!(String::from_utf8_lossy(&output), format!("{count} cases\n"), "{target}");
        }
    }
}

#[test]
fn calls_share_the_room_for_their_results() {
    let results = String::from_iter((1..40).map(|at| format!(", %r{{}}_{at}")));
    for target in targets() {
        let frame_bytes = |calls: usize| {
            let call =
                |at: usize| format!("%r{{}}{results} = call @g()\n").replace("{}", &at.to_string());
            let (types, calls) = (["i64"; 40].join(", "), String::from_iter((0..calls).map(call)));
            let text = format!("fast function @g() -> ({types})\nfunction @f() {{\n{calls}ret\n}}");
            let module = farrier_ir::parse(&text, target.pointer()).unwrap();
            let compiler = Compiler::new(target.clone(), Pipeline::preset("O2").unwrap());
            compiler.compile(&module).unwrap().functions()[0].code.frame_bytes
        };
        assert_eq!(frame_bytes(50), frame_bytes(1), "{target}");
    }
}

/// Each way to trap: by a stub, by a folded load, by the CPU's division, and by a terminator.
#[test]
fn a_trap_has_its_own_source_line() {
    let text = r#"function @f(%p: ptr, %x: i32) -> i64 {
        trap_if %x, 1 at "lines.c":1:1
        %loaded = load.i32 %p, trap 2 at "lines.c":2:1
        %is_same = icmp eq %loaded, %x at "lines.c":50:1
        trap_if %is_same, 3 at "lines.c":3:1
        %index = load.i32 %p+4, trap 4 at "lines.c":4:1
        %wide = uext.i64 %index at "lines.c":50:1
        %divisor = load.i64 %p+8, volatile at "lines.c":50:1
        %quotient = udiv %wide, %divisor, trap 5 at "lines.c":5:1
        %low = trunc.i32 %quotient at "lines.c":50:1
        trap_if %low, 1 at "lines.c":101:1
        %last = load.i32 %p+16, volatile at "lines.c":50:1
        branch %last, fails, done at "lines.c":50:1
    fails:
        trap 6 at "lines.c":6:1
    done:
        ret %quotient at "lines.c":60:1
    }"#;
    for (target, level) in targets().iter().flat_map(|target| [(target, "O0"), (target, "O2")]) {
        let module = farrier_ir::parse(text, target.pointer()).unwrap();
        let compiler = Compiler::new(target.clone(), Pipeline::preset(level).unwrap());
        let compiled = compiler.compile(&module).unwrap();
        let code = &compiled.functions()[0].code;
        let line = |offset| code.lines.iter().rfind(|row| row.0 <= offset).unwrap().1.line;
        let mut found =
            Vec::from_iter(code.traps.iter().map(|trap| (line(trap.0), trap.1.number())));
        found.sort_unstable();
        found.dedup();
        assert_eq!(
            found,
            [(1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (101, 1)],
            "{target} {level}"
        );
    }
}

#[test]
fn a_large_overaligned_slot_counts_once() {
    let text = "function @f() {\n$s = slot 600000000, align 64\n%s = slot_addr $s\nstore.i32 %s, 0, volatile\nret\n}";
    for target in targets() {
        let module = farrier_ir::parse(text, target.pointer()).unwrap();
        let compiler = Compiler::new(target, Pipeline::default()).with_verification(true);
        let frame_bytes = compiler.compile(&module).unwrap().functions()[0].code.frame_bytes;
        assert!((600_000_000..600_001_000).contains(&frame_bytes));
    }
}
