//! farrier's AArch64 and ARM32 back ends and encoders.
//!
//! The top level holds what the two instruction sets share: conditions, and the immediates of the
//! float and vector units.

mod condition;
mod immediate;

pub use condition::Cond;
pub use immediate::{FloatImmediate, VectorImmediate};
