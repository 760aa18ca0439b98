//! The stress cases in IR text give right code. `tests/bench/scaling --ir` tries them at full size.

use farrier::{Compiler, Pipeline};
use farrier_ir::parse;
use farrier_tests::{Call, Case, on_each_machine, targets};

use crate::stress::{output, shapes};

/// How many times smaller than usual the cases are made.
const SMALLER: usize = 10;

#[test]
fn every_shape_agrees_with_the_interpreter() {
    let Some(texts) = shapes("ir-shapes", SMALLER) else { return };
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

/// The edge arguments after the passes, which stand for their time and memory, and the code's bytes.
fn sizes(compiler: &Compiler, text: &str) -> [usize; 2] {
    let module = parse(text, compiler.target().pointer()).unwrap();
    let mut arguments = 0;
    for (_, function) in compiler.optimise(&module, None).unwrap().functions() {
        let cfg = farrier_ir::Cfg::of(function);
        let edges = cfg.order().iter().flat_map(|&block| function.successors(block));
        arguments += edges.map(|edge| 1 + function.edge_args(edge).len()).sum::<usize>();
    }
    [arguments, compiler.compile(&module).unwrap().text_bytes()]
}

#[test]
fn copied_blocks_bring_linear_growth() {
    for name in ["verbose", "verbose-assigned", "guards-that-skip"] {
        let [Some(small), Some(large)] = ["100", "1000"].map(|n| output("ir-shapes", &[name, n]))
        else {
            return;
        };
        for (target, preset) in targets().into_iter().zip(["O2", "O3"].into_iter().cycle()) {
            let compiler = Compiler::new(target.clone(), Pipeline::preset(preset).unwrap());
            let (small, large) = (sizes(&compiler, &small), sizes(&compiler, &large));
            let is_linear = small.iter().zip(large).all(|(small, large)| large <= 15 * small);
            assert!(is_linear, "{name} for {target} with {preset}: {small:?} grow to {large:?}");
        }
    }
}
