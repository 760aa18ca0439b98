//! A summary of each instruction's operands, by which the allocators pick their short cuts.

use std::ops::Range;

use crate::operand::Operand;

/// What an operand or an instruction asks for, as bits.
pub(crate) mod constraint_bits {
    /// An operand is not fixed.
    pub(crate) const CHOICE: u8 = 1;
    pub(crate) const REUSE: u8 = 2;
    pub(crate) const FIXED: u8 = 4;
    pub(crate) const CLOBBERS: u8 = 8;
    pub(crate) const SEVERAL_DEFS: u8 = 16;
    pub(crate) const EARLY_DEF: u8 = 32;
    /// Late uses, restricted sets, slots, or a great many operands.
    pub(crate) const OTHER: u8 = 64;
    /// A combination that only the search handles.
    pub(crate) const SEARCH: u8 = 128;
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OperandSummary {
    /// Where its operands begin and end among all the function's.
    pub(crate) first: u32,
    pub(crate) end: u32,
    /// A bit for each definition, with the last operand's lowest.
    pub(crate) defs: u16,
    pub(crate) constraint_bits: u8,
}

impl OperandSummary {
    /// Sums up the operands of an instruction, which begin at index `first`.
    #[inline(always)]
    pub(crate) fn new(operands: &[Operand], first: u32) -> Self {
        let mut summary = Self { first, end: first, defs: 0, constraint_bits: 0 };
        operands.iter().for_each(|&operand| summary.push(operand));
        summary
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, operand: Operand) {
        let is_further_def = operand.is_def() & (self.defs != 0);
        self.end += 1;
        self.defs = self.defs << 1 | u16::from(operand.is_def());
        self.constraint_bits |= operand.constraint_bits()
            | if is_further_def { constraint_bits::SEVERAL_DEFS } else { 0 }
            | if self.end - self.first > u16::BITS { constraint_bits::OTHER } else { 0 };
    }

    #[inline]
    pub(crate) fn entries(self) -> Range<usize> {
        self.first as usize..self.end as usize
    }

    /// It has early uses in any register and at most one late definition, which may reuse one.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        self.constraint_bits <= constraint_bits::CHOICE | constraint_bits::REUSE
    }

    /// Every operand is fixed at its usual position, as at a call, the entry or a return.
    #[inline]
    pub(crate) fn is_all_fixed(self) -> bool {
        self.constraint_bits
            & !(constraint_bits::FIXED | constraint_bits::CLOBBERS | constraint_bits::SEVERAL_DEFS)
            == 0
    }

    /// The index of its last definition, which it must have.
    #[inline]
    pub(crate) fn def_index(self) -> usize {
        (self.end - 1 - self.defs.trailing_zeros()) as usize
    }
}
