//! Flat tables that are reused from one function to the next.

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
