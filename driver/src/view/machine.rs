//! Machine instructions of any target in running order, with the allocator's edits among them.

use farrier_ir::{Declarations, Entity, Symbol};
use farrier_machine::Listing;
use farrier_regalloc::{Block, Edge, Edit, Inst, Location, VReg};

#[derive(Clone, Copy, Debug)]
pub(super) enum Row {
    Block(Block),
    Inst(Inst),
    /// The edits that follow it happen on this edge alone.
    Edge(Edge),
    Edit(Edit),
}

pub(super) fn rows(listing: &Listing<'_>) -> Vec<Row> {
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

pub(super) fn place_name(listing: &Listing<'_>, location: Location) -> String {
    match location {
        Location::Reg(reg) => (listing.register_name)(reg),
        Location::Slot(offset) => format!("[{offset}]"),
    }
}

impl Row {
    pub(super) fn text(self, listing: &Listing<'_>, declarations: &Declarations) -> String {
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
            Self::Edit(Edit::Remake { constant, to }) => {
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
    let start = format!("    {results}{equals}{name} {}", operands(false));
    format!("{start:48} {}", tidy(details.trim(), declarations)).trim_end().to_owned()
}

/// Makes an instruction's `Debug` form readable: no fields that are unset, and symbols by name.
fn tidy(details: &str, declarations: &Declarations) -> String {
    let mut text = String::new();
    let mut words = details.split_inclusive([' ', '(', ')']).peekable();
    while let Some(word) = words.next() {
        let is_unset = |next: &&str| matches!(*next, "None, " | "None " | "false, " | "false ");
        if word.ends_with(": ") && words.next_if(is_unset).is_some() {
            continue;
        }
        let (stem, end) = word.split_at(word.trim_end_matches([' ', ',', ')']).len());
        let number = stem.strip_prefix("symbol").and_then(|number| number.parse().ok());
        match number.filter(|&number| number < declarations.symbols().len()).map(Symbol::new) {
            Some(symbol) => text += &format!("@{}{end}", declarations.name(symbol).escape_debug()),
            None => text += word,
        }
    }
    text.replace(", }", " }").replace(" { }", "")
}
