//! The file tests. Each file names its passes on a line `; passes: A | B(option: 1)`, may ask for
//! `; pointer: i32`, and holds a module, the line `; expected`, and what the passes make of it.
//! `FARRIER_BLESS=1 cargo test -p farrier-passes files` rewrites the last part.

use std::fmt::Write;
use std::fs;

use farrier_ir::{Function, Module, Opcode, Type, Value, parse, verify_module};
use farrier_passes::{Address, Analyses, Context, Fold, Selection};
use pretty_assertions::assert_eq;

use crate::support::{AnyPass, Machine, Registry, transform};

const DIVIDER: &str = "; expected\n";

#[test]
fn passes_give_what_their_files_expect() {
    let registry = Registry::builtin();
    let mut untested: Vec<&str> = registry.0.iter().map(|row| row.0).collect();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let (input, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
        let setting = |name| input.lines().find_map(|line| line.strip_prefix(name));
        let names: Vec<&str> = setting("; passes: ").unwrap().split(" | ").collect();
        untested.retain(|&name| names[0].split('(').next() != Some(name));
        let pointer = setting("; pointer: ").map_or(Type::I64, |ty| Type::from_name(ty).unwrap());
        let mut module = parse(input, pointer).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let mut passes: Vec<AnyPass> = names.iter().map(|name| registry.make(name)).collect();
        transform(&mut module, &mut passes);
        verify_module(&module).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let actual = match passes[0] {
            AnyPass::Select(_) => select(&module, &mut passes),
            _ => module.to_string(),
        };
        if std::env::var_os("FARRIER_BLESS").is_some() {
            fs::write(&path, [input, DIVIDER, &actual].concat()).unwrap();
        } else {
            assert_eq!(expected, actual, "in {path:?}");
        }
    }
    assert_eq!(untested, [""; 0], "these passes have no file");
}

/// Lists what pre-selection analyses find. A value is named by its opcode and its number.
fn select(module: &Module, passes: &mut [AnyPass]) -> String {
    let (machine, mut text) = (Machine(module.declarations.pointer()), String::new());
    for (symbol, function) in module.functions() {
        let (mut analyses, mut selection) = (Analyses::default(), Selection::default());
        let context = Context::new(&module.declarations, &machine, &mut analyses);
        for pass in passes.iter_mut() {
            if let AnyPass::Select(pass) = pass {
                pass.run(function, &context, &mut selection);
            }
        }
        writeln!(text, "{}:", module.declarations.name(symbol)).unwrap();
        for &block in analyses.loops(function).order() {
            for value in function.params(block).iter().copied().chain(function.insts(block)) {
                for finding in findings(function, &selection, value) {
                    writeln!(text, "    {}: {finding}", name(function, value)).unwrap();
                }
            }
        }
    }
    text
}

fn name(function: &Function, value: Value) -> String {
    format!("{} {value}", function[value].op)
}

fn findings(function: &Function, selection: &Selection, value: Value) -> Vec<String> {
    let name = |value| name(function, value);
    let inst = &function[value];
    let is_access = matches!(inst.op, Opcode::Load | Opcode::Store);
    let unfolded = || is_access.then(|| Address::base_plus_index(function, inst)).flatten();
    let address =
        selection.address(value).or_else(unfolded).map(|Address { base, index, offset }| {
            let index = index.map_or(String::new(), |(index, mode)| {
                let narrow = if mode.is_narrow { "narrow " } else { "" };
                format!(" + ({narrow}{} << {})", name(index), mode.shift)
            });
            format!("at {}{index} + {offset}", name(base))
        });
    let fold = selection.fold(value).map(|Fold { user, outer }| {
        let outer = outer.map_or(String::new(), |outer| format!(", or {}", name(outer)));
        format!("folds into {}{outer}", name(user))
    });
    let copy = selection.copy_source(value).map(|source| format!("copies {}", name(source)));
    let class = selection.held_as(value).map(|ty| format!("held as {ty}"));
    [address, fold, copy, class].into_iter().flatten().collect()
}
