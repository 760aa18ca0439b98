//! Charts which value each register and spill slot holds, beside the machine instructions.
//!
//! An allocation gives only the places of operands, so the rest is found again: a place holds a
//! value from a write to it until the last read that the write can reach.

use std::fmt::Write;

use farrier_machine::Listing;
use farrier_regalloc::{Edit, Location, VReg};

use super::escaped;
use crate::machine::{Row, place_name};

/// The page's style gives a line the same height.
const ROW_HEIGHT: usize = 20;
const COLUMN_WIDTH: usize = 16;
const MAX_CELLS: usize = 4_000_000;

/// The value in each column.
type Holdings = Vec<VReg>;

struct Chart<'a> {
    listing: &'a Listing<'a>,
    /// Sorted by [`rank`].
    columns: Vec<Location>,
    on_entry: Vec<Holdings>,
    /// Before and after each row.
    halves: Vec<Holdings>,
}

/// Registers by class and number, then slots.
fn rank(location: &Location) -> (u8, u32) {
    match *location {
        Location::Reg(reg) => (reg.class().0, reg.number().into()),
        Location::Slot(offset) => (u8::MAX, offset),
    }
}

/// What an edit reads, if anything, and what it writes.
fn ends(edit: Edit) -> (Option<Location>, Location) {
    use Location::{Reg, Slot};
    match edit {
        Edit::Move { from, to } => (Some(Reg(from)), Reg(to)),
        Edit::Store { from, to } => (Some(Reg(from)), Slot(to)),
        Edit::Load { from, to } => (Some(Slot(from)), Reg(to)),
        Edit::Rematerialise { to, .. } => (None, Reg(to)),
    }
}

/// The headings of the columns, and the chart.
pub(super) fn draw(listing: &Listing<'_>, rows: &[Row]) -> (String, String) {
    let columns = columns(listing, rows);
    if columns.len() * rows.len() > MAX_CELLS {
        return (String::new(), "<p>Too large to chart.</p>".into());
    }
    let empty = vec![VReg::NONE; columns.len()];
    let on_entry = vec![empty.clone(); listing.function.block_count() as usize];
    let mut chart = Chart { listing, columns, on_entry, halves: vec![empty; 2 * rows.len()] };
    while chart.iterate(rows) {}
    let heads =
        chart.columns.iter().map(|&it| format!("<i>{}</i>", escaped(&place_name(listing, it))));
    (heads.collect(), chart.svg())
}

fn columns(listing: &Listing<'_>, rows: &[Row]) -> Vec<Location> {
    let Listing { function, allocation, .. } = listing;
    let mut columns = Vec::new();
    for &row in rows {
        match row {
            Row::Inst(inst) => {
                let places =
                    function.operands(inst).iter().zip(allocation.locations(function, inst));
                columns.extend(places.filter(|it| it.0.value() != VReg::NONE).map(|it| *it.1));
            }
            Row::Edit(edit) => columns.extend(ends(edit).0.into_iter().chain([ends(edit).1])),
            Row::Block(_) | Row::Edge(_) => {}
        }
    }
    columns.sort_unstable_by_key(rank);
    columns.dedup();
    columns
}

/// Fills the empty columns of `holdings` from `other`, and says whether any was.
fn merge(holdings: &mut Holdings, other: &Holdings) -> bool {
    let gaps = holdings
        .iter_mut()
        .zip(other)
        .filter(|(own, other)| **own == VReg::NONE && **other != VReg::NONE);
    gaps.map(|(own, other)| *own = *other).count() > 0
}

impl Chart<'_> {
    fn column(&self, location: Location) -> usize {
        self.columns.partition_point(|column| rank(column) < rank(&location))
    }

    /// Goes once from the last row to the first, and says whether it learnt anything.
    fn iterate(&mut self, rows: &[Row]) -> bool {
        let empty = vec![VReg::NONE; self.columns.len()];
        let (mut live, mut has_grown) = (empty.clone(), false);
        let mut at = rows.len();
        while at > 0 {
            // Edits that follow an edge belong to it, and each edge starts from its own target.
            let edits =
                rows[..at].iter().rev().take_while(|row| matches!(row, Row::Edit(_))).count();
            let first = at - edits - 1;
            let joined = match rows[first] {
                Row::Edge(edge) => Some(std::mem::replace(&mut live, self.on_edge(edge))),
                _ => None,
            };
            for row in (first..at).rev() {
                self.halves[2 * row + 1].clone_from(&live);
                self.step_back(rows[row], &mut live, row);
                self.halves[2 * row].clone_from(&live);
            }
            if let Some(later_edges) = joined {
                (2 * first..2 * at)
                    .for_each(|half| _ = merge(&mut self.halves[half], &later_edges));
                merge(&mut live, &later_edges);
            }
            if let Row::Block(block) = rows[first] {
                has_grown |= merge(&mut self.on_entry[block as usize], &live);
                live.clone_from(&empty);
            }
            at = first;
        }
        has_grown
    }

    /// What an edge's target needs, with its parameters under the names of their arguments.
    fn on_edge(&self, edge: u32) -> Holdings {
        let function = self.listing.function;
        let target = function.edge_target(edge);
        let argument = |value: &VReg| {
            let position = function.params(target).iter().position(|param| param == value);
            position.map_or(*value, |position| function.edge_args(edge)[position])
        };
        self.on_entry[target as usize].iter().map(argument).collect()
    }

    fn step_back(&mut self, row: Row, live: &mut Holdings, number: usize) {
        let Listing { function, allocation, .. } = self.listing;
        match row {
            Row::Edit(edit) => {
                let (from, to) = ends(edit);
                let value = std::mem::replace(&mut live[self.column(to)], VReg::NONE);
                if let Some(from) = from.filter(|_| value != VReg::NONE) {
                    live[self.column(from)] = value;
                }
            }
            Row::Inst(inst) => {
                let places =
                    function.operands(inst).iter().zip(allocation.locations(function, inst));
                let places = places.filter(|(operand, _)| operand.value() != VReg::NONE);
                for (operand, &location) in places.clone().filter(|it| it.0.is_def()) {
                    let column = self.column(location);
                    self.halves[2 * number + 1][column] = operand.value();
                    live[column] = VReg::NONE;
                }
                for (operand, &location) in places.filter(|it| !it.0.is_def()) {
                    live[self.column(location)] = operand.value();
                }
            }
            Row::Block(_) | Row::Edge(_) => {}
        }
    }

    fn svg(&self) -> String {
        let (width, half) = (self.columns.len() * COLUMN_WIDTH, ROW_HEIGHT / 2);
        let mut svg = format!(
            "<svg class=ranges role=img aria-label=\"Live ranges\" width={width} height={}>",
            self.halves.len() * half
        );
        for (column, &location) in self.columns.iter().enumerate() {
            let (x, mut y) = (column * COLUMN_WIDTH + 3, 0);
            let (place, is_slot) =
                (place_name(self.listing, location), rank(&location).0 == u8::MAX);
            for run in self.halves.chunk_by(|a, b| a[column] == b[column]) {
                let (value, height) = (run[0][column], run.len() * half);
                if value != VReg::NONE {
                    // Steps of the golden angle keep neighbouring values apart in colour.
                    let hue = u64::from(value.0) * 137 % 360;
                    let class = if is_slot { "slot" } else { "register" };
                    _ = write!(
                        svg,
                        "<rect class={class} data-name={value:?} style=--hue:{hue} x={x} y={y} \
                         width=10 height={} rx=3><title>{value:?} in {}</title></rect>",
                        height - 1,
                        escaped(&place)
                    );
                }
                y += height;
            }
        }
        svg + "</svg>"
    }
}
