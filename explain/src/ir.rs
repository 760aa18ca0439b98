//! A function's IR as a stage left it, with what the pre-selection analyses found as comments.

use farrier_ir::{Block, Declarations, Entity, Function, Symbol, Value};
use farrier_machine::{RelocTarget, Stage, StageOutput};
use farrier_passes::{Address, Selection};

pub(crate) struct Snapshot<'a> {
    pub(crate) function: &'a Function,
    declarations: &'a Declarations,
    symbol: Option<Symbol>,
    selection: Option<&'a Selection>,
}

impl<'a> Snapshot<'a> {
    /// The stage's function or, after a module pass, the one of this name.
    pub(crate) fn of(stage: &Stage<'a>, name: Option<&str>) -> Option<Self> {
        let declarations = stage.declarations;
        let symbol = match stage.function {
            Some((RelocTarget::Symbol(symbol), _)) => Some(symbol),
            Some(_) => None,
            None => declarations.find(name?),
        };
        let (function, selection) = match stage.output {
            StageOutput::Module(module) => (module.function(symbol?)?, None),
            StageOutput::Function(function) => (function, None),
            StageOutput::Selection(function, selection) => (function, Some(selection)),
            _ => return None,
        };
        Some(Self { function, declarations, symbol, selection })
    }

    /// The lines of each block. Blocks and values keep their names from stage to stage.
    pub(crate) fn blocks(&self) -> Vec<(Block, Vec<String>)> {
        let text = self.function.display(self.declarations).stable();
        let text = self.symbol.map_or(text, |symbol| text.named(symbol));
        let lines = |(block, text): (Block, String)| {
            let mut lines: Vec<_> = text.lines().map(String::from).collect();
            if let Some(selection) = self.selection {
                self.annotate(selection, block, &mut lines);
            }
            (block, lines)
        };
        text.blocks().map(lines).collect()
    }

    /// A block's last lines are its instructions, and its first has its parameters.
    fn annotate(&self, selection: &Selection, block: Block, lines: &mut [String]) {
        for (inst, line) in self.function.insts_backward(block).zip(lines.iter_mut().rev()) {
            line.extend(self.facts(selection, inst).map(|fact| format!(" ; {fact}")));
        }
        for &param in self.function.params(block) {
            let facts = self.facts(selection, param);
            lines[0].extend(facts.map(|fact| format!(" ; {} {fact}", self.name(param))));
        }
    }

    fn facts(&self, selection: &Selection, value: Value) -> impl Iterator<Item = String> {
        let address = selection.address(value).map(|Address { base, index, offset }| {
            let scaled = index.map(|(it, mode)| format!("+{}*{}", self.name(it), 1 << mode.shift));
            format!("at {}{}{offset:+}", self.name(base), scaled.unwrap_or_default())
        });
        let fold = selection.fold(value).map(|fold| format!("folds into {}", self.name(fold.user)));
        let copy = selection.copy_source(value).map(|it| format!("copies {}", self.name(it)));
        let class = selection.held_as(value).map(|ty| format!("held as {ty}"));
        [address, fold, copy, class].into_iter().flatten()
    }

    fn name(&self, value: Value) -> String {
        match self.function.as_constant(value) {
            Some(bits) => bits.to_string(),
            None if self.function.results(value).len() == 0 => self.function[value].op.to_string(),
            None => format!("%{}", value.index()),
        }
    }
}
