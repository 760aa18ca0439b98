//! The passes that need a whole module.

mod inline;
mod references;
mod remove_unused;

pub use inline::Inline;
pub use remove_unused::RemoveUnused;
