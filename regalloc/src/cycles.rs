//! The stretches of code that a jump backward can repeat, for a walk that goes backward.
//!
//! A value that is needed within such a stretch, and defined before it, must last to its end.

/// Disjoint stretches, each as its first and last block or instruction, in descending order.
#[derive(Debug, Default)]
pub(crate) struct Cycles(Vec<(u32, u32)>);

impl Cycles {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds a stretch that starts before all the others, and absorbs those that it meets.
    pub(crate) fn add(&mut self, first: u32, mut last: u32) {
        while let Some((_, inner_last)) = self.0.pop_if(|inner| inner.0 <= last) {
            last = last.max(inner_last);
        }
        self.0.push((first, last));
    }

    /// The last point of the stretch around `point`.
    #[inline]
    pub(crate) fn last_around(&self, point: u32) -> Option<u32> {
        if self.0.last()?.0 > point {
            return None;
        }
        let (_, last) = self.0[self.0.partition_point(|cycle| cycle.0 > point)];
        (last >= point).then_some(last)
    }
}
