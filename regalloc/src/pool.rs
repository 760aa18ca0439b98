//! Instructions that wait to be added to a function.

use crate::operand::Operand;
use crate::summary::OperandSummary;

/// Holds operands for a client that makes its instructions out of order, as a backward walk does.
/// [`Function::add_pooled`](crate::Function::add_pooled) then takes each with hardly any work.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub(crate) operands: Vec<Operand>,
}

/// An instruction in a [`Pool`].
#[derive(Clone, Copy, Debug)]
pub struct Pooled(pub(crate) OperandSummary);

impl Pool {
    /// Empties the pool and keeps its memory.
    pub fn clear(&mut self) {
        self.operands.clear();
    }

    /// Adds an instruction.
    #[inline(always)]
    pub fn add(&mut self, operands: &[Operand]) -> Pooled {
        let summary = OperandSummary::new(operands, self.operands.len() as u32);
        self.operands.extend_from_slice(operands);
        Pooled(summary)
    }

    /// Gives `last`, which must be the instruction just added, one more operand.
    #[inline(always)]
    pub fn add_operand(&mut self, last: &mut Pooled, operand: Operand) {
        debug_assert_eq!(last.0.end as usize, self.operands.len());
        last.0.push(operand);
        self.operands.push(operand);
    }

    /// The operands of an instruction.
    #[inline]
    pub fn operands(&self, inst: Pooled) -> &[Operand] {
        &self.operands[inst.0.entries()]
    }
}
