//! IR text keeps all that steers compilation: a dump compiles to the same bytes as its source.

use farrier::wasm::{self, Module};
use farrier::{Compiler, Object, Pipeline, Target};
use farrier_ir::ModuleSource;
use farrier_tests::generate::{Profile, generate};
use farrier_tests::targets;

fn check(source: &dyn ModuleSource, target: &Target, what: &str) {
    let compiler = |level| Compiler::new(target.clone(), Pipeline::preset(level).unwrap());
    let text = compiler("O0").optimise(source, None).unwrap().to_string();
    let dump = farrier_ir::parse(&text, target.pointer()).unwrap();
    for level in Pipeline::presets() {
        let compiler = compiler(level);
        let [ours, theirs] =
            [source, &dump].map(|it| Object::new(&compiler.compile(it).unwrap()).unwrap());
        assert!(ours.to_bytes() == theirs.to_bytes(), "{what} differs on {target} at {level}");
    }
}

#[test]
fn a_dump_of_webassembly_gives_the_same_bytes() {
    let programs = std::fs::read_dir("programs").unwrap().map(|entry| entry.unwrap().path());
    let mut paths =
        Vec::from_iter(programs.filter(|path| path.extension().is_some_and(|it| it == "wat")));
    paths.push("../driver/examples/primes.wat".into());
    match std::path::Path::new("../../shared/corpus/zlib.wasm") {
        large if large.exists() => paths.push(large.into()),
        _ => farrier_tests::skip("a dump of zlib", "there is no corpus"),
    }
    for path in paths {
        let binary = wat::parse_file(&path).unwrap();
        for target in targets().iter().filter(|target| target.is_baseline()) {
            let module = Module::parse(&binary, &wasm::options(target)).unwrap();
            check(&module, target, &path.display().to_string());
        }
    }
}

#[test]
fn a_dump_of_a_random_module_gives_the_same_bytes() {
    for (seed, target) in (0..120).zip(targets().iter().cycle()) {
        check(
            &generate(seed, Profile::ALL, target.pointer()).module,
            target,
            &format!("seed {seed}"),
        );
    }
}

/// A dump leaves out the second call, and the entries that would make `small` look larger.
#[test]
fn what_cannot_be_reached_does_not_steer_inlining() {
    let chain = |name: &str, count| {
        let step = |at| format!("%{name}{} = imul %{name}{at}, %{name}{at}\n", at + 1);
        String::from_iter((0..count).map(step))
    };
    let text = format!(
        "local function @once(%a0: i32) -> i32 {{\n{}ret %a50\n}}
        function @small(%a0: i32) -> i32 {{\n{}ret %a18\ndead(%b0: i32):\n{}ret %b2000\n}}
        function @main(%x: i32) -> i32 {{
            %y = call @once(%x)
            %z = call @small(%y)
            ret %z
        dead:
            %w = call @once(%x)
            ret %w
        }}",
        chain("a", 50),
        chain("a", 18),
        chain("b", 2000)
    );
    let target = &targets()[0];
    check(&farrier_ir::parse(&text, target.pointer()).unwrap(), target, "dead code");
}
