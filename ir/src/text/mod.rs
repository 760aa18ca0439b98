//! The text form, in files named `.fir`. `docs/ir.md` describes it.
//!
//! Printing and parsing both follow the opcode table. Printing what was parsed from printed text
//! gives that text again.

mod body;
mod data;
mod debug;
mod instruction;
mod items;
mod literal;
mod names;
mod print;
mod print_debug;
mod print_function;
mod qualifiers;
mod signature;
mod tokens;

pub use literal::Literal;
pub(crate) use names::Names;
pub use print_function::FunctionText;
pub(crate) use print_function::InstText;

use crate::module::Module;
use crate::types::Type;

/// The version of the text form that is read and written.
const VERSION: u32 = 1;

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {cause}")]
#[non_exhaustive]
pub struct ParseError {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// What is wrong.
    pub cause: String,
}

/// Reads a module and [verifies](crate::verify_module) it. `pointer` is the type that `ptr` means.
///
/// ```
/// let text = "function @double(%x: i32) -> i32 {
///     %twice = imul %x, 2
///     ret %twice
/// }";
/// let module = farrier_ir::parse(text, farrier_ir::Type::I64)?;
/// assert!(module.to_string().contains("%1 = imul.i32 %0, 2"));
/// # Ok::<(), farrier_ir::ParseError>(())
/// ```
pub fn parse(text: &str, pointer: Type) -> Result<Module, ParseError> {
    items::module(&mut tokens::Tokens::new(text, pointer)?)
}
