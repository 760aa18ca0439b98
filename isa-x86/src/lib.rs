//! farrier's x86-64 and x86-32 back ends and encoder.
//!
//! The two widths are one piece of code. The [`encoder`] also works alone.

#[cfg(feature = "backend")]
mod backend;
pub mod encoder;

#[cfg(feature = "backend")]
pub use backend::TARGETS;
