//! Sees that each use is dominated by its value's definition.
//!
//! A use whose register is assigned all the way back to the definition plainly is. Every other use
//! comes to need the value's slot, at the latest at the entry. So only those needs are looked at.

use std::ops::Range;

/// The blocks that need a value's slot, as the least and greatest of their numbers in the dominator
/// tree's preorder.
#[derive(Clone, Copy, Debug)]
pub(super) struct Needs {
    least: u32,
    greatest: u32,
}

impl Needs {
    pub(super) const NONE: Self = Self { least: u32::MAX, greatest: 0 };
}

#[derive(Debug, Default)]
pub(super) struct Dominance {
    /// The numbers of the block in hand and of those that it dominates.
    subtree: Range<u32>,
    /// How many values have needs that no definition has met.
    unmet: u32,
}

impl Dominance {
    #[inline(always)]
    pub(super) fn enter(&mut self, subtree: Range<u32>) {
        self.subtree = subtree;
    }

    /// Notes that the block in hand needs a value's slot.
    #[inline(always)]
    pub(super) fn need(&mut self, needs: &mut Needs) {
        self.unmet += u32::from(needs.least == Needs::NONE.least);
        needs.least = needs.least.min(self.subtree.start);
        needs.greatest = needs.greatest.max(self.subtree.start);
    }

    /// Notes that the block in hand defines a value that has needs.
    #[inline(always)]
    pub(super) fn define(&mut self, needs: &mut Needs) {
        if self.subtree.contains(&needs.least) && needs.greatest < self.subtree.end {
            self.unmet -= 1;
            *needs = Needs::NONE;
        }
    }

    /// The verdict, once the walk has reached the entry.
    pub(super) fn holds(&self) -> bool {
        self.unmet == 0
    }
}
