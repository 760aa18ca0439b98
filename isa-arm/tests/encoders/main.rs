//! The encoders, against the GNU assembler.

mod a32;
#[allow(dead_code)]
mod binutils;
