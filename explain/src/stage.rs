//! What a stage left, as text.

use farrier_ir::{Cfg, Function};
use farrier_machine::{Stage, StageOutput};

use crate::{ir, machine};

/// The instructions of a function's reachable blocks.
pub fn inst_count(function: &Function) -> usize {
    Cfg::of(function).order().iter().map(|&block| function.insts(block).count()).sum()
}

/// A stage's name, after that of the module pass that it is [within](Stage::within).
pub fn title(within: Option<&str>, name: &str) -> String {
    within.map_or_else(|| name.to_owned(), |within| format!("{within}/{name}"))
}

/// What a stage left. Of a module, that is all of it unless one function is named.
pub fn text(stage: &Stage<'_>, only: Option<&str>) -> String {
    match (stage.output, only) {
        (StageOutput::Module(module), None) => module.to_string(),
        (StageOutput::Code(_, generator), _) => {
            let listing = generator.listing();
            machine::rows(&listing)
                .iter()
                .map(|row| row.text(&listing, stage.declarations) + "\n")
                .collect()
        }
        _ => ir::Snapshot::of(stage, only).map_or_else(String::new, |snapshot| {
            let lines = snapshot.blocks().into_iter().flat_map(|(_, lines)| lines);
            lines.map(|line| line + "\n").collect::<String>() + "}\n"
        }),
    }
}
