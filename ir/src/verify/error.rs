//! What the verifier reports: a cause, and its place in the words of the text form.

use std::fmt;

use crate::declarations::Declarations;
use crate::entity::{Block, Symbol, Value};
use crate::function::Function;
use crate::text::{InstText, Names};

/// A broken rule. Its text names blocks and values as the printed function does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    symbol: Option<Symbol>,
    block: Option<Block>,
    inst: Option<Value>,
    /// Those three in words, each followed by a colon.
    place: String,
    cause: String,
}

impl VerifyError {
    /// The function or data object, if a whole module was verified.
    pub fn symbol(&self) -> Option<Symbol> {
        self.symbol
    }

    /// The block, if the error lies in one.
    pub fn block(&self) -> Option<Block> {
        self.block
    }

    /// The instruction, if the error lies in one.
    pub fn inst(&self) -> Option<Value> {
        self.inst
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub(super) fn at(cause: String, block: Block, inst: Option<Value>) -> Self {
        Self { block: Some(block), inst, ..cause.into() }
    }

    pub(super) fn describe(mut self, function: &Function, declarations: &Declarations) -> Self {
        let names = &Names::of(function);
        if let Some(block) = self.block {
            self.place += &format!("block {}: ", names.block(block));
        }
        if let Some(value) = self.inst {
            let text = InstText { function, declarations, names, value }.to_string();
            self.place += &format!("`{text:.200}`: ");
        }
        self
    }

    pub(super) fn within(self, symbol: Symbol, declarations: &Declarations) -> Self {
        let place = format!("in {:?}: {}", declarations.name(symbol), self.place);
        Self { symbol: Some(symbol), place, ..self }
    }
}

impl From<String> for VerifyError {
    fn from(cause: String) -> Self {
        Self { symbol: None, block: None, inst: None, place: String::new(), cause }
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, self.cause)
    }
}

impl std::error::Error for VerifyError {}
