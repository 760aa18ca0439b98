//! Dominance, read off the structure of the source while it is translated.
//!
//! A *stretch* is a block, numbered in the source's order. The path holds stretches that dominate
//! the current one, so each dominates those from itself up to the one at which it left the path.
//! This may miss a dominator, but never invents one.

pub(super) type Stretch = u32;

/// It is before the first, and dominates nothing.
pub(super) const NOWHERE: Stretch = 0;

const STILL_ON_PATH: Stretch = Stretch::MAX;

#[derive(Default)]
pub(super) struct Stretches {
    path: Vec<Stretch>,
    /// For each stretch, the first later one that it does not dominate.
    ends: Vec<Stretch>,
}

impl Stretches {
    /// Starts at the entry of a function.
    pub(super) fn reset(&mut self) {
        self.path.clear();
        self.ends.clear();
        self.ends.push(NOWHERE);
        self.begin(NOWHERE);
    }

    #[inline]
    pub(super) fn current(&self) -> Stretch {
        self.ends.len() as Stretch - 1
    }

    /// Enters a block. No forward edge to it leaves a stretch before `first_source`, so what has
    /// stayed on the path since then dominates all its sources, and so the block.
    pub(super) fn begin(&mut self, first_source: Stretch) {
        let next = self.ends.len() as Stretch;
        while let Some(stretch) = self.path.pop_if(|stretch| *stretch > first_source) {
            self.ends[stretch as usize] = next;
        }
        self.ends.push(STILL_ON_PATH);
        self.path.push(next);
    }

    /// `later` must not be before `earlier`.
    #[inline]
    pub(super) fn dominates(&self, earlier: Stretch, later: Stretch) -> bool {
        later < self.ends[earlier as usize]
    }
}
