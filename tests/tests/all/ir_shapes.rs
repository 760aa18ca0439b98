//! The stress shapes in IR text give right code. `tests/bench/scaling --ir` tries them at full size.

use farrier::Pipeline;
use farrier_ir::parse;
use farrier_tests::{Call, Case, on_each_machine};

use crate::stress::shapes;

/// How many times smaller than usual the shapes are made.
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
