//! Flow graphs in Graphviz's language.

use std::fmt::{self, Display, Write};

use farrier_ir::{Entity, Module, Opcode};

/// One graph, with a cluster for each function and a box for each block.
pub fn dot(module: &Module) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "digraph {{\n  node [shape=box, fontname=monospace, fontsize=10]")?;
        for (symbol, function) in module.functions() {
            let (id, name) = (symbol.index(), module.declarations.name(symbol));
            writeln!(f, "  subgraph cluster_{id} {{\n    label=\"{}\"", escaped(name))?;
            for (block, text) in function.display(&module.declarations).blocks() {
                let style = if function.is_cold(block) { ", style=dashed" } else { "" };
                writeln!(f, "    f{id}_{block} [label=\"{}\"{style}]", escaped(&text))?;
                let is_branch = |last| function[last].op == Opcode::Branch;
                let is_branch = function.last_inst(block).is_some_and(is_branch);
                for (position, edge) in function.successors(block).enumerate() {
                    let label =
                        if is_branch { [" [label=yes]", " [label=no]"][position] } else { "" };
                    writeln!(f, "    f{id}_{block} -> f{id}_{}{label}", function.target(edge))?;
                }
            }
            writeln!(f, "  }}")?;
        }
        writeln!(f, "}}")
    })
}

/// Text within quotes, with its lines flush left.
fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '\n' => f.write_str("\\l"),
            '"' | '\\' => write!(f, "\\{character}"),
            '&' => f.write_str("&amp;"),
            _ if character.is_control() => write!(f, "\\{}", character.escape_default()),
            _ => f.write_char(character),
        })
    })
}
