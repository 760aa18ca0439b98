//! Code for people to look at: listings, flow graphs, and the page that explains a function.

mod dot;
mod machine;

pub(crate) use dot::dot;
use farrier_ir::{Cfg, Function};
use farrier_machine::Referent;

use crate::{Product, Stage};

/// The instructions of a function's reachable blocks.
pub(crate) fn inst_count(function: &Function) -> usize {
    Cfg::of(function).order().iter().map(|&block| function.insts(block).count()).sum()
}

/// What a stage left. Of a module, that is all of it unless one function is named.
pub(crate) fn text(stage: &Stage<'_>, only: Option<&str>) -> String {
    let declarations = stage.declarations;
    let print = |function: &Function, referent| match referent {
        Some(Referent::Symbol(symbol)) => {
            function.display(declarations).named(symbol).stable().to_string()
        }
        _ => function.display(declarations).stable().to_string(),
    };
    let referent = stage.function.map(|(referent, _)| referent);
    match stage.product {
        Product::Module(module) => match only.map(|name| declarations.find(name)) {
            None => module.to_string(),
            Some(symbol) => symbol
                .and_then(|it| Some(print(module.function(it)?, Some(Referent::Symbol(it)))))
                .unwrap_or_default(),
        },
        Product::Function(function) => print(function, referent),
        Product::Selection(function, selection) => {
            let findings = findings(function, selection).map(|line| format!("; {line}\n"));
            print(function, referent) + &findings.collect::<String>()
        }
        Product::Code(_, generator) => {
            let listing = generator.listing();
            machine::rows(&listing).iter().map(|row| row.text(&listing) + "\n").collect()
        }
    }
}

/// What the select passes have found, a line for each fact, with values under their stable names.
fn findings(
    function: &Function,
    selection: &farrier_passes::Selection,
) -> impl Iterator<Item = String> {
    use farrier_ir::{Entity, Value};
    let name = |value: Value| match function.as_constant(value) {
        Some(bits) => format!("{bits:#x}"),
        None => format!("%{}", value.index()),
    };
    let subject = move |value: Value| match function.results(value).len() {
        0 => format!("the {} to {}", function[value].op, name(function[value].arg(0))),
        _ => name(value),
    };
    (0..function.value_count()).map(Value::new).flat_map(move |value| {
        let address = selection.address(value).map(|address| {
            let index = address
                .index
                .map(|(index, mode)| format!(" + {} * {}", name(index), 1u32 << mode.shift));
            let (base, index) = (name(address.base), index.unwrap_or_default());
            format!("is at {base}{index} + {}", address.offset)
        });
        let user = |user: Value| match function.results(user).len() {
            0 => format!("its {}", function[user].op),
            _ => name(user),
        };
        let fold = selection.fold(value).map(|fold| format!("folds into {}", user(fold.user)));
        let copy = selection.copy_source(value).map(|it| format!("is a copy of {}", name(it)));
        let class = selection.held_as(value).map(|ty| format!("is held as {ty}"));
        let facts = [address, fold, copy, class].into_iter().flatten();
        facts.map(move |fact| format!("{} {fact}", subject(value)))
    })
}
