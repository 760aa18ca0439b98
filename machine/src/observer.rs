//! Watching a compilation, stage by stage.

use std::time::Duration;

use farrier_ir::{Declarations, Function, Module};
use farrier_passes::Selection;

use crate::backend::Generator;
use crate::code::{Code, RelocTarget};

/// Sees every stage of a compilation, in order.
pub trait Observer {
    /// Is told that the work on a module starts.
    fn start(&mut self) {}

    /// Whether a pass is to run on a function or, with none, on the module. Skipping any pass
    /// still gives right code.
    fn allows(&mut self, pass: &'static str, function: Option<&str>) -> bool {
        let _ = (pass, function);
        true
    }

    /// Is told of a stage that has run, before its result is verified.
    fn after(&mut self, stage: &Stage<'_>);
}

/// One run of a pass, or of one of the stages that every function goes through.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Stage<'a> {
    /// The pass's name, or one of the constants here.
    pub name: &'static str,
    /// The function and its name; none for a module pass.
    pub function: Option<(RelocTarget, &'a str)>,
    /// For a function's stage among the module passes: the name of the one that it is inside, or
    /// `module` if it stands between them.
    pub within: Option<&'static str>,
    /// The module's symbols.
    pub declarations: &'a Declarations,
    /// What it left.
    pub output: StageOutput<'a>,
    /// Whether it says that it changed anything. The fixed stages always do.
    pub has_changed: bool,
    /// How long it took, without the stages inside it.
    pub time: Duration,
}

impl<'a> Stage<'a> {
    /// A stage on a whole module that changed it, in no time. Its other fields can then be set.
    pub fn new(
        name: &'static str,
        declarations: &'a Declarations,
        output: StageOutput<'a>,
    ) -> Self {
        let (function, within, time) = Default::default();
        Self { name, function, within, declarations, output, has_changed: true, time }
    }

    /// The front end gives a function's body.
    pub const BUILD: &'static str = "build";
    /// The function passes take over a body from the module passes, for good or for a while.
    pub const TAKE: &'static str = "module";
    /// What the target lacks is rewritten.
    pub const LEGALISE: &'static str = "legalise";
    /// Instructions are selected, given registers, and encoded.
    pub const GENERATE: &'static str = "generate";
}

/// What a [`Stage`] left.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum StageOutput<'a> {
    /// A module.
    Module(&'a Module),
    /// A function's IR.
    Function(&'a Function),
    /// A function's IR, and what is known for lowering it.
    Selection(&'a Function, &'a Selection),
    /// Machine code, and the generator that can list its instructions.
    Code(&'a Code, &'a dyn Generator),
}
