//! The half of a farrier back end that no instruction set owns.

mod code;
mod legalise;
mod platform;

pub use code::{Code, Referent, Relocation, Unwind};
pub use legalise::Helper;
pub use platform::{ElfRelocation, ElfSymbol, Platform, Reach, RelocKind};
pub use {farrier_ir as ir, farrier_regalloc as regalloc};
