//! The encoders, against the GNU assembler.

mod a32;
mod a64;
mod binutils;
mod limits;
