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
