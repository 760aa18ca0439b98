//! Lists of any length, kept end to end in one vector for each kind of entry.

use std::ops::Range;

/// A run of entries in one of a function's pools.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub(super) start: u32,
    pub(super) len: u32,
}

impl Run {
    /// Adds `entries` to `pool`.
    #[inline]
    pub(super) fn push<T>(pool: &mut Vec<T>, entries: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len() as u32;
        pool.extend(entries);
        Self { start, len: pool.len() as u32 - start }
    }

    /// Lengthens the run, moving it to the pool's end unless it is there.
    #[inline]
    pub(super) fn extend<T: Clone>(
        &mut self,
        pool: &mut Vec<T>,
        entries: impl IntoIterator<Item = T>,
    ) {
        if self.range().end != pool.len() {
            let old = self.range();
            self.start = pool.len() as u32;
            if !old.is_empty() {
                pool.extend_from_within(old);
            }
        }
        self.len += Self::push(pool, entries).len;
    }

    /// Keeps the entries whose positions `keep` accepts.
    pub(super) fn retain<T: Copy>(&mut self, pool: &mut [T], mut keep: impl FnMut(usize) -> bool) {
        let entries = &mut pool[self.range()];
        self.len = 0;
        for position in 0..entries.len() {
            if keep(position) {
                entries[self.len as usize] = entries[position];
                self.len += 1;
            }
        }
    }

    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    #[inline]
    pub(super) fn pack(self) -> u64 {
        u64::from(self.start) | u64::from(self.len) << 32
    }

    #[inline]
    pub(super) fn unpack(bits: u64) -> Self {
        Self { start: bits as u32, len: (bits >> 32) as u32 }
    }
}
