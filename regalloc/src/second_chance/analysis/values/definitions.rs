//! Makes each [`Value`] from its list of occurrences, whose head is the definition.

use super::chains::Chain;
use super::{Use, Value, Values};
use crate::function::{Function, ValueInfo};
use crate::operand::VReg;
use crate::second_chance::analysis::early;
use crate::second_chance::analysis::flow::{BlockFacts, Flow};
use crate::second_chance::analysis::lifetimes::Range;
use crate::table::NONE;

impl Values {
    /// Fills `list` and `far_reaching`. Returns whether each definition comes before all its uses in
    /// linear order.
    #[inline(never)]
    pub(super) fn find_definitions(&mut self, function: &Function, flow: &Flow) -> bool {
        let first_param = (function.operand_count() + function.argument_count()) as u32;
        let (uses, mut is_in_order) = (self.uses.as_mut_slice(), true);
        let mut far_reaching = self.far_reaching.refill(self.chains.len(), VReg::NONE);
        let describe = |(index, (&chain, &info)): (usize, (&Chain, &ValueInfo))| {
            let mut value = Value::without_definition(info, chain);
            let Some(head) = uses.get_mut(chain.head as usize).filter(|_| !info.is_constant) else {
                return value;
            };
            head.frequency = 0.0;
            let head = *head;
            let block = flow.block(head.block);
            value.define(head, chain.head >= first_param, block);
            far_reaching.push_if(chain.end > early(block.chain_end), VReg(index as u32));

            let operand = function.operands.get(chain.head as usize);
            let is_definition = operand.map_or(value.is_param, |operand| operand.is_def());
            let reads_itself = uses.get(head.next as usize).is_some_and(|it| it.end == head.end);
            is_in_order &= is_definition & !reads_itself;
            value
        };
        self.list.clear();
        self.list.extend(self.chains.iter().zip(&function.values).enumerate().map(describe));
        is_in_order
    }
}

impl Value {
    /// A constant, or a value that never occurs. Its whole list is uses.
    #[inline(always)]
    fn without_definition(info: ValueInfo, chain: Chain) -> Self {
        Self {
            class: info.class,
            is_constant: info.is_constant,
            is_param: false,
            block: NONE,
            first_use: chain.head,
            range: Range { start: 0, end: chain.end },
            fixed_hint: None,
            copy_hint: VReg::NONE,
            has_no_preference: true,
            entries: (0, 0),
        }
    }

    /// Takes the head of the list for the definition.
    #[inline(always)]
    fn define(&mut self, head: Use, is_param: bool, block: &BlockFacts) {
        (self.block, self.first_use, self.is_param) = (head.block, head.next, is_param);
        self.has_no_preference = !is_param & (self.range.end <= early(block.end));
        // A value that is never used still takes a register for a moment.
        self.range = Range { start: head.end, end: self.range.end.max(head.end + 1) };
    }
}
