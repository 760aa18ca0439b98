//! Links the occurrences of each value into a list.
//!
//! The walk goes backward and pushes each occurrence onto the front of its value's list, so the list
//! ends up in linear order with the definition at its head. To spare a branch per operand, it does
//! not tell definitions from uses, and takes every operand to be at its usual position.

use super::{Affinity, Use, Values};
use crate::function::{Block, Function};
use crate::operand::VReg;
use crate::second_chance::analysis::flow::{BlockFacts, Flow};
use crate::second_chance::analysis::{Position, early};
use crate::summary::constraint_bits;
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
    operand_ends: &'a [Position],
    /// How many of each the walk has yet to reach.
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
        self.survey_insts(function);

        let (operand_uses, rest) = self.uses.split_at_mut(operands);
        let (argument_uses, param_uses) = rest.split_at_mut(arguments);
        let mut walk = Walk {
            function,
            chains: &mut self.chains,
            operand_uses,
            argument_uses,
            param_uses,
            affinities: &mut self.affinities,
            operand_ends: &self.operand_ends,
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

    /// Fills `operand_ends` and `constrained`, with hardly a branch. The walk then needs no loop
    /// per instruction, whose end a CPU would often guess wrong.
    fn survey_insts(&mut self, function: &Function) {
        const FEW: usize = 4;
        grow(&mut self.operand_ends, function.operand_count() + FEW, 0);
        let ends = self.operand_ends.as_mut_slice();
        let mut constrained = self.constrained.refill(function.summaries.len(), 0);
        for (inst, summary) in (0..).zip(&function.summaries) {
            // An early use ends here, and a late definition begins.
            let (entries, end) = (summary.entries(), early(inst) + 1);
            ends[entries.start..entries.start + FEW].fill(end);
            if entries.end > entries.start + FEW {
                ends[entries].fill(end);
            }
            constrained.push_if(summary.constraint_bits > constraint_bits::CHOICE, inst);
        }
    }
}

impl Walk<'_> {
    #[inline(always)]
    fn link_arguments(&mut self, block: Block, facts: &BlockFacts, flow: &Flow) {
        let (mut edge, end) = (facts.edges().end, early(facts.end));
        while self.arguments_left > facts.first_argument as usize {
            edge -= 1;
            let entries = self.function.argument_range(edge);
            if entries.is_empty() {
                continue;
            }
            self.arguments_left = entries.start;
            let (first, frequency) =
                (self.operand_uses.len() + entries.start, flow.edge_frequency(edge));
            let first_param = flow.block(self.function.edge_target(edge)).first_param as usize;
            let params = &self.function.params[first_param..][..entries.len()];
            let args = &self.function.edge_args[entries.clone()];
            let (copies, uses) =
                (&mut self.affinities[entries.clone()], &mut self.argument_uses[entries]);
            for at in (0..uses.len()).rev() {
                copies[at] = Affinity { from: args[at], to: params[at], frequency };
                let next = push(self.chains, args[at], first + at, end);
                uses[at] = Use { end, block, frequency, next };
            }
        }
    }

    #[inline(always)]
    fn link_operands(&mut self, block: Block, facts: &BlockFacts) {
        let first = self.function.operand_range(facts.start).start;
        let entries = first..std::mem::replace(&mut self.operands_left, first);
        let (operands, frequency) = (&self.function.operands[entries.clone()], facts.frequency);
        let ends = &self.operand_ends[entries.clone()];
        let uses = &mut self.operand_uses[entries];
        for at in (0..uses.len()).rev() {
            let end = ends[at];
            let next = push(self.chains, operands[at].value(), first + at, end);
            uses[at] = Use { end, block, frequency, next };
        }
    }

    #[inline(always)]
    fn link_params(&mut self, block: Block, facts: &BlockFacts) {
        while self.params_left > facts.first_param as usize {
            self.params_left -= 1;
            let (index, end) = (self.params_left, early(facts.start));
            let entry = self.operand_uses.len() + self.argument_uses.len() + index;
            let next = push(self.chains, self.function.params[index], entry, end);
            self.param_uses[index] = Use { end, block, frequency: 0.0, next };
        }
    }
}

/// Makes `entry` the head of the value's list, and returns the old head.
#[inline(always)]
fn push(chains: &mut [Chain], value: VReg, entry: usize, end: Position) -> u32 {
    // A non-allocatable operand has no value.
    let Some(chain) = chains.get_mut(value.index()) else { return NONE };
    chain.end = chain.end.max(end);
    std::mem::replace(&mut chain.head, entry as u32)
}
