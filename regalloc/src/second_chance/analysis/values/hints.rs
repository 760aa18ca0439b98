//! Notes the register that each value would like, and the operands that are not at their usual
//! position.

use super::{Affinity, Use, Value, Values};
use crate::function::Function;
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_tables::RegTables;
use crate::summary::constraint_bits;

impl Values {
    #[inline]
    pub(super) fn find_hints(&mut self, function: &Function, regs: &RegTables) {
        for &Affinity { from, to, .. } in &self.affinities {
            self.list[from.index()].hint_at(to);
        }
        // In linear order, so that a value's first fixed use gives its hint.
        for index in 0..self.constrained.len() {
            let entries = function.operand_range(self.constrained[index]);
            self.note_constraints(&function.operands[entries.clone()], entries.start, regs);
        }
    }

    /// The operands are those of one instruction, and begin at `first_index`.
    #[inline(always)]
    fn note_constraints(&mut self, operands: &[Operand], first_index: usize, regs: &RegTables) {
        for (entry, operand) in (first_index..).zip(operands) {
            if operand.constraint_bits() == constraint_bits::CHOICE {
                continue;
            }
            let Some(value) = self.list.get_mut(operand.value().index()) else { continue };
            if operand.is_def() != operand.is_late() {
                value.cover_both_positions(&mut self.uses[entry], operand.is_def());
            }
            match operand.constraint() {
                Constraint::Fixed(physical) if !operand.is_def() && !value.is_constant => {
                    value.fixed_hint = value.fixed_hint.or(regs.of(physical));
                    value.has_no_preference = false;
                }
                Constraint::Reuse(position) => {
                    let input = operands[usize::from(position)].value();
                    self[input].hint_at(operand.value());
                }
                _ => {}
            }
        }
    }
}

impl Value {
    /// Asks for the register of `other`. A constant can be materialised anywhere, and asks for
    /// none.
    #[inline(always)]
    fn hint_at(&mut self, other: VReg) {
        if !self.is_constant {
            (self.copy_hint, self.has_no_preference) = (other, false);
        }
    }

    /// An early definition or a late use lasts for the whole of its instruction.
    #[inline(always)]
    fn cover_both_positions(&mut self, occurrence: &mut Use, is_def: bool) {
        self.range.start -= u32::from(is_def);
        occurrence.end += 1;
        self.range.end = self.range.end.max(occurrence.end);
    }
}
