//! Marks what a stage changed, block by block.

use std::fmt::Write;
use std::time::{Duration, Instant};

use farrier_ir::Block;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::line;

/// After this long, more lines may be marked than have changed.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) type Blocks = Vec<(Block, Vec<String>)>;

#[derive(Default)]
pub(super) struct Changes {
    /// The new listing, with the removed lines still in it.
    pub(super) lines: String,
    pub(super) is_reordered: bool,
    added: usize,
    removed: usize,
}

impl Changes {
    pub(super) fn between(old: &Blocks, new: &Blocks) -> Self {
        let (mut changes, deadline) = (Self::default(), Instant::now() + PATIENCE);
        let positions: FxHashMap<_, _> = old.iter().zip(0..).map(|(it, at)| (it.0, at)).collect();
        let kept: FxHashSet<_> = new.iter().map(|&(block, _)| block).collect();
        changes.is_reordered =
            !new.iter().filter_map(|(block, _)| positions.get(block)).is_sorted();
        for (block, lines) in new {
            let Some(&position) = positions.get(block) else {
                changes.compare(&[], lines, deadline);
                continue;
            };
            let [(_, before), following @ ..] = &old[position..] else { continue };
            changes.compare(before, lines, deadline);
            // A removed block is shown after the one that it followed.
            for (_, lines) in following.iter().take_while(|(block, _)| !kept.contains(block)) {
                changes.compare(lines, &[], deadline);
            }
        }
        changes
    }

    fn compare(&mut self, old: &[String], new: &[String], deadline: Instant) {
        for step in capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline)) {
            let (tag, gone, come) = step.as_tag_tuple();
            if tag == DiffTag::Equal {
                let class = |text: &str| if text.starts_with(' ') { "" } else { "label" };
                new[come].iter().for_each(|text| self.push(class(text), text));
                continue;
            }
            self.removed += gone.len();
            self.added += come.len();
            old[gone].iter().for_each(|text| self.push("removed", text));
            new[come].iter().for_each(|text| self.push("added", text));
        }
    }

    fn push(&mut self, class: &str, text: &str) {
        _ = write!(self.lines, "{}", line(class, text));
    }

    pub(super) fn is_any(&self) -> bool {
        self.added + self.removed > 0 || self.is_reordered
    }

    pub(super) fn badge(&self) -> String {
        match (self.added, self.removed) {
            (0, 0) => "reordered".into(),
            (added, removed) => format!("<ins>+{added}</ins> <del>−{removed}</del>"),
        }
    }
}
