//! Knows the value of a local without the builder's help, where the source's structure shows it.
//!
//! Locals are the builder's variables, and a read in a block that has not mentioned the local costs
//! a placeholder and a place in SSA construction. Most need neither: the value is that of the
//! local's last mention, if that dominates the read and is inside the innermost open loop.

use farrier_ir::Value;

/// A block, numbered in the order of the source.
pub(super) type Stretch = u32;

/// No mention is in this one.
const NOWHERE: Stretch = 0;

#[derive(Default)]
pub(super) struct Locals {
    last_mentions: Vec<(Stretch, Value)>,
    /// Stretches that dominate the current one, which is the last.
    path: Vec<Stretch>,
    is_on_path: Vec<bool>,
    current: Stretch,
    /// The first stretch of the innermost open loop.
    pub(super) loop_start: Stretch,
}

impl Locals {
    /// Starts at the entry of a function with no locals yet.
    pub(super) fn reset(&mut self) {
        self.last_mentions.clear();
        self.path.clear();
        self.is_on_path.clear();
        self.is_on_path.push(false);
        self.loop_start = NOWHERE;
        self.begin_stretch(NOWHERE);
    }

    pub(super) fn add(&mut self) {
        self.last_mentions.push((NOWHERE, Value::NONE));
    }

    pub(super) fn current(&self) -> Stretch {
        self.current
    }

    /// Enters a block. No forward edge to it leaves a stretch before `first_source`, so what has
    /// stayed on the path since then dominates all its sources, and so the block.
    pub(super) fn begin_stretch(&mut self, first_source: Stretch) {
        while let Some(stretch) = self.path.pop_if(|stretch| *stretch > first_source) {
            self.is_on_path[stretch as usize] = false;
        }
        self.current = self.is_on_path.len() as Stretch;
        self.is_on_path.push(true);
        self.path.push(self.current);
    }

    #[inline]
    pub(super) fn known(&self, local: u32) -> Option<Value> {
        let (stretch, value) = self.last_mentions[local as usize];
        (stretch >= self.loop_start && self.is_on_path[stretch as usize]).then_some(value)
    }

    #[inline]
    pub(super) fn mention(&mut self, local: u32, value: Value) {
        self.last_mentions[local as usize] = (self.current, value);
    }
}
