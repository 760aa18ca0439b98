#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod dot;
mod ir;
mod machine;
mod page;
mod stage;

pub use dot::dot;
pub use page::Explanation;
pub use stage::{inst_count, text, title};
