//! farrier's back ends for RV64GC and RV32GC, which are one piece of code, and their encoder.
//!
//! [`encoder`] stands alone. The `backend` feature, on by default, adds `TARGETS`.

#[cfg(feature = "backend")]
mod backend;
pub mod encoder;

#[cfg(feature = "backend")]
pub use backend::TARGETS;
