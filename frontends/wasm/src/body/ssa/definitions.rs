//! The values of one local, in the source's order.

use farrier_ir::Value;

use crate::body::flow::{BlockNumber, ENTRY};

/// The start of a block, or its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point(u32);

impl Point {
    #[inline]
    fn start_of(block: BlockNumber) -> Self {
        Self(2 * block)
    }

    #[inline]
    fn end_of(block: BlockNumber) -> Self {
        Self(2 * block + 1)
    }
}

/// At a block's end, its last write. At its start, the cached result of a search.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    point: Point,
    pub(super) value: Value,
}

impl Definition {
    #[inline]
    pub(super) fn block(self) -> BlockNumber {
        self.point.0 / 2
    }
}

/// Sorted by point. The first is in the entry block.
#[derive(Default)]
pub(super) struct Definitions(Vec<Definition>);

impl Definitions {
    #[inline]
    pub(super) fn reset(&mut self, initial: Value) {
        self.0.clear();
        self.0.push(Definition { point: Point::end_of(ENTRY), value: initial });
    }

    #[inline]
    pub(super) fn last(&self) -> Definition {
        self.0[self.0.len() - 1]
    }

    /// Notes a write in the newest block, in place of an earlier one there.
    #[inline]
    pub(super) fn write(&mut self, block: BlockNumber, value: Value) {
        let point = Point::end_of(block);
        self.0.truncate(self.0.len() - usize::from(self.last().point == point));
        self.0.push(Definition { point, value });
    }

    /// The last definition up to a block's end, and the block of the next one.
    #[inline]
    pub(super) fn around(&self, block: BlockNumber) -> (Definition, Option<BlockNumber>) {
        let count = self.count_before(Point::start_of(block + 1));
        (self.0[count - 1], self.0.get(count).map(|next| next.block()))
    }

    /// Notes the value at a block's start, and gives the number of definitions that had to move.
    #[inline]
    pub(super) fn cache(&mut self, block: BlockNumber, value: Value) -> usize {
        let point = Point::start_of(block);
        let position = self.count_before(point);
        self.0.insert(position, Definition { point, value });
        self.0.len() - position
    }

    /// Drops the value at a block's start if no definition follows it, and says whether it did.
    #[inline]
    pub(super) fn uncache_if_last(&mut self, block: BlockNumber) -> bool {
        self.0.pop_if(|last| last.point == Point::start_of(block)).is_some()
    }

    /// Mostly that is all, or all but one.
    #[inline]
    fn count_before(&self, point: Point) -> usize {
        match &self.0[..] {
            [.., last] if last.point < point => self.0.len(),
            [.., previous, _] if previous.point < point => self.0.len() - 1,
            all => all.partition_point(|definition| definition.point < point),
        }
    }
}
