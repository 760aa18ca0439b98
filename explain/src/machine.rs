//! Machine instructions of any target in running order, with the allocator's edits among them.

use farrier_ir::{Declarations, Entity, Symbol};
use farrier_machine::Listing;
use farrier_regalloc::{Block, Edge, Edit, Inst, Location, VReg};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Row {
    Block(Block),
    Inst(Inst),
    /// The edits that follow it happen on this edge alone.
    Edge(Edge),
    Edit(Edit),
}

pub(crate) fn rows(listing: &Listing<'_>) -> Vec<Row> {
    let Listing { function, allocation, .. } = listing;
    let (mut rows, mut edits) = (Vec::new(), allocation.edits().iter().peekable());
    for block in 0..function.block_count() {
        rows.push(Row::Block(block));
        for inst in function.insts(block) {
            while let Some(&(_, edit)) = edits.next_if(|&&(before, _)| before == inst) {
                rows.push(Row::Edit(edit));
            }
            rows.push(Row::Inst(inst));
        }
        for edge in function.edges(block) {
            rows.push(Row::Edge(edge));
            rows.extend(allocation.edge_edits(edge).iter().copied().map(Row::Edit));
        }
    }
    rows
}

pub(crate) fn place_name(listing: &Listing<'_>, location: Location) -> String {
    match location {
        Location::Reg(reg) => (listing.register_name)(reg),
        Location::Slot(offset) => format!("[{offset}]"),
    }
}

impl Row {
    pub(crate) fn text(self, listing: &Listing<'_>, declarations: &Declarations) -> String {
        let Listing { function, register_name: name, .. } = listing;
        let list = |values: &[VReg]| match values {
            [] => String::new(),
            _ => format!(
                "({})",
                Vec::from_iter(values.iter().map(|it| format!("{it:?}"))).join(", ")
            ),
        };
        match self {
            Self::Block(block) => {
                let coldness = if function.is_cold(block) { " cold" } else { "" };
                format!("b{block}{}{coldness}:", list(function.params(block)))
            }
            Self::Inst(inst) => inst_text(listing, declarations, inst),
            Self::Edge(edge) => {
                format!("  to b{}{}", function.edge_target(edge), list(function.edge_args(edge)))
            }
            Self::Edit(Edit::Move { from, to }) => {
                format!("    {} = move {}", name(to), name(from))
            }
            Self::Edit(Edit::Store { from, to }) => format!("    [{to}] = spill {}", name(from)),
            Self::Edit(Edit::Load { from, to }) => format!("    {} = reload [{from}]", name(to)),
            Self::Edit(Edit::Rematerialise { constant, to }) => {
                format!("    {} = constant {constant:?}", name(to))
            }
        }
    }
}

fn inst_text(listing: &Listing<'_>, declarations: &Declarations, inst: Inst) -> String {
    let locations = listing.allocation.locations(listing.function, inst);
    let operands = |is_def: bool| {
        let operands = listing.function.operands(inst).iter().zip(locations);
        let chosen = operands.filter(|(operand, _)| operand.is_def() == is_def);
        let texts = chosen.map(|(operand, &location)| match operand.value() {
            VReg::NONE => place_name(listing, location),
            value => format!("{}:{value:?}", place_name(listing, location)),
        });
        texts.collect::<Vec<_>>().join(", ")
    };
    let (results, text) = (operands(true), &listing.insts[inst as usize]);
    let (name, details) = text.split_at(text.find(['(', ' ']).unwrap_or(text.len()));
    let equals = if results.is_empty() { "" } else { " = " };
    let start = format!("    {results}{equals}{} {}", plain(name), operands(false));
    format!("{start:48} {}", tidy(details.trim(), declarations)).trim_end().to_owned()
}

/// Turns the fields of an instruction's `Debug` form into plain words, such as `add dword offset=8`.
/// Brackets, the names of structs and fields that are unset all go, and symbols get their names.
fn tidy(details: &str, declarations: &Declarations) -> String {
    let details = details.replace(" {", "{");
    // Each word, with the mark that follows it.
    let pieces = details.split_inclusive([' ', ',', ':', '(', ')', '{', '}', '[', ']']);
    let pieces =
        Vec::from_iter(pieces.map(|piece| {
            piece.split_at(piece.trim_end_matches(|it| " ,:(){}[]".contains(it)).len())
        }));
    let (mut words, mut key) = (Vec::new(), None);
    for (at, &(word, mark)) in pieces.iter().enumerate() {
        let wraps_a_word = mark == "(" && pieces.get(at + 1).is_some_and(|next| next.1 == ")");
        match (word, mark) {
            ("", _) | ("Some" | "Symbol", "(") => {}
            (_, ":") => key = Some(word),
            (_, "{") | ("None" | "false" | "Destination", _) => key = None,
            ("true", _) => words.extend(key.take().map(String::from)),
            _ if wraps_a_word => key = key.or(Some(word)),
            (_, "(") => {
                key = None;
                // A variant that holds a struct of its own name says nothing.
                words.extend((pieces.get(at + 1) != Some(&(word, "{"))).then(|| plain(word)));
            }
            _ => {
                let value = symbol_name(word, declarations).unwrap_or_else(|| plain(word));
                words.push(
                    key.take().map_or_else(|| value.clone(), |it| format!("{}={value}", plain(it))),
                );
            }
        }
    }
    words.join(" ")
}

fn symbol_name(word: &str, declarations: &Declarations) -> Option<String> {
    let number = word.strip_prefix("symbol")?.parse().ok();
    let symbol = number.filter(|&number| number < declarations.symbols().len()).map(Symbol::new)?;
    Some(format!("@{}", declarations.name(symbol).escape_debug()))
}

/// `compare_immediate` for `CompareImmediate`.
fn plain(word: &str) -> String {
    let mut text = String::new();
    for (before, letter) in std::iter::once(' ').chain(word.chars()).zip(word.chars()) {
        text.extend((before.is_lowercase() && letter.is_uppercase()).then_some('_'));
        text.push(letter.to_ascii_lowercase());
    }
    text
}
