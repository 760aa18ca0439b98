//! A wrapper for buffers.

/// Working memory that cannot be cloned, in a pass that must be. A clone starts empty.
#[derive(Debug, Default)]
pub(crate) struct Scratch<T>(pub(crate) T);

impl<T: Default> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}
