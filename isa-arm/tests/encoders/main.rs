//! The encoders, against the GNU assembler.

#[allow(dead_code)]
mod binutils;
