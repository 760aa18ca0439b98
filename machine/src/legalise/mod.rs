//! Rewrites, from IR to IR, what a target lacks.

mod helper;

pub use helper::Helper;
