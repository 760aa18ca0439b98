//! The instructions of one function.

use super::body_debug::BodyDebug;
use super::operations::Op;
use super::types::TypeId;
use super::values::{Span, ValueId, Values};
use crate::error::Position;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub(crate) op: Op,
    pub(crate) ty: TypeId,
    /// The row of its result among the body's values, unless it is void.
    pub(crate) result: u32,
    pub(crate) operands: Span,
    pub(crate) numbers: Span,
    /// 1 more than its position among the body's locations, or 0.
    pub(crate) location: u32,
    /// Its byte in bitcode, or its line in text.
    pub(crate) origin: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Body {
    /// The arguments come first.
    pub(crate) values: Values,
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) numbers: Vec<u32>,
    /// Each block's instructions. Its last is a terminator, and no other is.
    pub(crate) blocks: Vec<Span>,
    pub(crate) debug: BodyDebug,
    pub(crate) is_text: bool,
}

impl Body {
    pub(crate) fn clear(&mut self) {
        self.values.rows.clear();
        self.values.operands.clear();
        self.values.bytes.clear();
        self.instructions.clear();
        self.numbers.clear();
        self.blocks.clear();
        self.values.undefined.clear();
        self.debug.clear();
    }

    #[inline]
    pub(crate) fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
        if instruction.op.is_terminator() {
            self.blocks.push(Span::since(self.open_block_start(), &self.instructions));
        }
    }

    #[inline]
    fn open_block_start(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.end as usize)
    }

    /// Whether instructions follow the last terminator.
    pub(crate) fn has_open_block(&self) -> bool {
        self.open_block_start() < self.instructions.len()
    }

    #[inline]
    pub(crate) fn block(&self, block: u32) -> &[Instruction] {
        &self.instructions[self.blocks[block as usize].range()]
    }

    #[inline]
    pub(crate) fn successors(&self, block: u32) -> &[u32] {
        self.numbers(&self.instructions[self.blocks[block as usize].end as usize - 1])
    }

    #[inline]
    pub(crate) fn operands(&self, instruction: &Instruction) -> &[ValueId] {
        &self.values.operands[instruction.operands.range()]
    }

    #[inline]
    pub(crate) fn numbers(&self, instruction: &Instruction) -> &[u32] {
        &self.numbers[instruction.numbers.range()]
    }

    pub(crate) fn position(&self, instruction: &Instruction) -> Position {
        match self.is_text {
            true => Position::Text { line: instruction.origin, column: 1 },
            false => Position::Byte(instruction.origin as usize),
        }
    }
}
