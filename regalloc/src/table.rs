//! Flat tables that are reused from one function to the next.

use std::ops::{Deref, DerefMut};

/// Marks the absence of an index.
pub(crate) const NONE: u32 = u32::MAX;

/// Refills a buffer with `len` copies of `value`.
pub(crate) fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) {
    buffer.clear();
    buffer.resize(len, value);
}

/// Lengthens a buffer whose old contents do no harm.
#[inline]
pub(crate) fn grow<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) {
    if buffer.len() < len {
        buffer.resize(len, value);
    }
}

/// A list of those items of a sequence that pass a test. It is filled with no branch on the test,
/// which a CPU would often guess wrong.
#[derive(Debug)]
pub(crate) struct Sieve<T> {
    /// Those from `len` on are left over.
    items: Vec<T>,
    len: usize,
}

impl<T> Default for Sieve<T> {
    fn default() -> Self {
        Self { items: Vec::new(), len: 0 }
    }
}

impl<T: Copy> Sieve<T> {
    /// Empties the list, to be filled with up to `most` items.
    #[inline]
    pub(crate) fn refill(&mut self, most: usize, blank: T) -> Filling<'_, T> {
        grow(&mut self.items, most + 1, blank);
        Filling { items: &mut self.items, len: 0, final_len: &mut self.len }
    }
}

impl<T> Deref for Sieve<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

impl<T> DerefMut for Sieve<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}

/// A [`Sieve`] while it is being filled.
pub(crate) struct Filling<'a, T> {
    items: &'a mut [T],
    len: usize,
    final_len: &'a mut usize,
}

impl<T> Filling<'_, T> {
    /// The next item overwrites one that has not passed.
    #[inline(always)]
    pub(crate) fn push_if(&mut self, passes: bool, item: T) {
        self.items[self.len] = item;
        self.len += usize::from(passes);
    }
}

impl<T> Drop for Filling<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.final_len = self.len;
    }
}
