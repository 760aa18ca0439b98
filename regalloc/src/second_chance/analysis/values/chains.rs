//! Links the occurrences of each value into a list.
//!
//! The walk goes backward and pushes each occurrence onto the front of its value's list, so the list
//! ends up in linear order with the definition at its head. To spare a branch per operand, it does
//! not tell definitions from uses, and takes every operand to be at its usual position.

use super::{Affinity, Use, Values};
use crate::function::{Block, Function, Inst};
use crate::operand::VReg;
use crate::second_chance::analysis::flow::{BlockFacts, Flow};
use crate::second_chance::analysis::{Position, early};
use crate::summary::{OperandSummary, constraint_bits};
use crate::table::{NONE, grow, refill};

/// One value's list.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chain {
    /// The index of the first occurrence, or [`NONE`].
    pub(super) head: u32,
    /// The end of the last occurrence.
    pub(super) end: Position,
}

struct Walk<'a> {
    function: &'a Function,
    chains: &'a mut [Chain],
    /// The three parts of [`Values::uses`].
    operand_uses: &'a mut [Use],
    argument_uses: &'a mut [Use],
    param_uses: &'a mut [Use],
    affinities: &'a mut [Affinity],
    constrained: &'a mut Vec<Inst>,
    /// The instructions that the walk has yet to reach, and how many of the other things.
    summaries: &'a [OperandSummary],
    operands_left: usize,
    arguments_left: usize,
    params_left: usize,
}

impl Values {
    /// Fills `uses`, `chains`, `affinities` and `constrained`.
    #[inline(never)]
    pub(super) fn link_chains(&mut self, function: &Function, flow: &Flow) {
        let (operands, arguments) = (function.operand_count(), function.argument_count());
        let blank = Use { end: 0, block: NONE, frequency: 0.0, next: NONE };
        grow(&mut self.uses, operands + arguments + function.params.len(), blank);
        refill(&mut self.chains, function.values.len(), Chain { head: NONE, end: 0 });
        let blank = Affinity { from: VReg::NONE, to: VReg::NONE, frequency: 0.0 };
        self.affinities.resize(arguments, blank);
        self.constrained.clear();

        let (operand_uses, rest) = self.uses.split_at_mut(operands);
        let (argument_uses, param_uses) = rest.split_at_mut(arguments);
        let mut walk = Walk {
            function,
            chains: &mut self.chains,
            operand_uses,
            argument_uses,
            param_uses,
            affinities: &mut self.affinities,
            constrained: &mut self.constrained,
            summaries: &function.summaries,
            operands_left: operands,
            arguments_left: arguments,
            params_left: function.params.len(),
        };
        for (block, facts) in (0..function.block_count()).zip(flow.blocks()).rev() {
            walk.link_arguments(block, facts, flow);
            walk.link_operands(block, facts);
            walk.link_params(block, facts);
        }
    }
}

impl Walk<'_> {
    #[inline(always)]
    fn link_arguments(&mut self, block: Block, facts: &BlockFacts, flow: &Flow) {
        let mut edge = facts.edges().end;
        while self.arguments_left > facts.first_argument as usize {
            edge -= 1;
            let (end, frequency) = (early(facts.end), flow.edge_frequency(edge));
            for &to in self.function.params(self.function.edge_target(edge)).iter().rev() {
                self.arguments_left -= 1;
                let index = self.arguments_left;
                let from = self.function.edge_args[index];
                self.affinities[index] = Affinity { from, to, frequency };
                let next = self.push(from, self.operand_uses.len() + index, end);
                self.argument_uses[index] = Use { end, block, frequency, next };
            }
        }
    }

    #[inline(always)]
    fn link_operands(&mut self, block: Block, facts: &BlockFacts) {
        let (operands, frequency) = (self.function.operands.as_slice(), facts.frequency);
        while self.summaries.len() > facts.start as usize
            && let Some(summary) = self.summaries.split_off_last()
        {
            let inst = self.summaries.len() as Inst;
            if summary.constraint_bits > constraint_bits::CHOICE {
                self.constrained.push(inst);
            }
            // An early use ends here, and a late definition begins.
            let end = early(inst) + 1;
            while self.operands_left > summary.first as usize {
                self.operands_left -= 1;
                let entry = self.operands_left;
                let next = self.push(operands[entry].value(), entry, end);
                self.operand_uses[entry] = Use { end, block, frequency, next };
            }
        }
    }

    #[inline(always)]
    fn link_params(&mut self, block: Block, facts: &BlockFacts) {
        while self.params_left > facts.first_param as usize {
            self.params_left -= 1;
            let (index, end) = (self.params_left, early(facts.start));
            let entry = self.operand_uses.len() + self.argument_uses.len() + index;
            let next = self.push(self.function.params[index], entry, end);
            self.param_uses[index] = Use { end, block, frequency: 0.0, next };
        }
    }

    /// Makes `entry` the head of the value's list, and returns the old head.
    #[inline(always)]
    fn push(&mut self, value: VReg, entry: usize, end: Position) -> u32 {
        // A non-allocatable operand has no value.
        let Some(chain) = self.chains.get_mut(value.index()) else { return NONE };
        chain.end = chain.end.max(end);
        std::mem::replace(&mut chain.head, entry as u32)
    }
}
