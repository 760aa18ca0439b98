//! The stress shapes in IR text give right code. `tests/bench/scaling --ir` tries them at full size.

use std::process::Command;

use farrier::{Pipeline, Toolchain};
use farrier_ir::parse;
use farrier_tests::{Call, Case, on_each_machine, skip_for_tool};

/// How many times smaller than usual the shapes are made.
const SMALLER: usize = 10;

fn shapes(args: &[&str]) -> farrier::Result<String> {
    let mut command = Command::new("python3");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/bench/ir-shapes")).args(args);
    Toolchain::output(command).map(|text| String::from_utf8(text).unwrap())
}

#[test]
fn every_shape_agrees_with_the_interpreter() {
    let list = match shapes(&["list"]) {
        Ok(list) => list,
        Err(error) => return skip_for_tool("the stress shapes", error),
    };
    let write = |line: &str| {
        let (name, usual) = line.split_once(' ').unwrap();
        let size = usual.parse::<usize>().unwrap() / SMALLER;
        (name.to_owned(), shapes(&[name, &size.to_string()]).unwrap())
    };
    let texts: Vec<_> = list.lines().map(write).collect();
    on_each_machine(|machine| {
        let (presets, target) = (Vec::from_iter(Pipeline::presets()), machine.target().clone());
        let turns = presets.iter().cycle().skip(target.to_string().len());
        texts.iter().zip(turns).try_for_each(|((name, text), preset)| {
            let calls = vec![Call { function: "main".into(), args: vec![1, 0] }];
            let case = Case { module: parse(text, target.pointer()).unwrap(), calls };
            let (pipeline, expected) =
                (Pipeline::preset(preset).unwrap(), case.interpret().unwrap());
            let checked = machine.check(&case, &pipeline, &expected);
            checked.map_err(|failure| format!("{name} with {preset}: {failure}"))
        })
    });
}
