//! What is known of each value: its definition, its uses, and the register that it would like.
//!
//! Three steps fill it in, a file each:
//!
//! 1. [`chains`] links every occurrence of a value into a list, in linear order.
//! 2. [`definitions`] takes the head of each list for the definition, and makes the [`Value`].
//! 3. [`hints`] visits the few operands with a constraint, and the edges' arguments.

mod chains;
mod definitions;
mod hints;

use std::ops::{Index, IndexMut};

use super::Position;
use super::flow::Flow;
use super::lifetimes::Range;
use crate::error::Error;
use crate::function::{Block, Function, Inst};
use crate::operand::VReg;
use crate::reg_set::AllocReg;
use crate::reg_tables::RegTables;
use crate::registers::Class;
use crate::table::Sieve;
use crate::validate::undefined_use;
use chains::Chain;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    pub(crate) class: Class,
    pub(crate) is_constant: bool,
    pub(crate) is_param: bool,
    /// The block that defines it, or [`NONE`](crate::table::NONE).
    pub(crate) block: Block,
    /// The index of its first use in [`Values::uses`], or `NONE`.
    pub(crate) first_use: u32,
    /// From its definition to its last use in linear order. A constant's starts at 0. For a
    /// far-reaching value, [`lifetimes`](super::lifetimes) replaces it by the lifetime's first range.
    pub(crate) range: Range,

    /// The register of its first fixed use.
    pub(crate) fixed_hint: Option<AllocReg>,
    /// A value whose register it would like: the result it is tied to, or a parameter it feeds.
    pub(crate) copy_hint: VReg,
    /// Any free register is as good as another, so the scan need not look at hints or calls.
    pub(crate) has_no_preference: bool,

    /// Set by `lifetimes`: the entries of an exact lifetime among its ranges.
    pub(crate) entries: (u32, u32),
}

/// One occurrence of a value. Definitions are recorded in the same form as uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    /// Just past the position of the use. An edge's arguments are used at the end of its source.
    pub(crate) end: Position,
    pub(crate) block: Block,
    /// Zero for a definition.
    pub(crate) frequency: f32,
    /// The index of the value's next use in linear order, or `NONE`.
    pub(crate) next: u32,
}

/// An argument and its parameter, between which a move is needed unless they share a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Affinity {
    pub(crate) from: VReg,
    pub(crate) to: VReg,
    pub(crate) frequency: f32,
}

#[derive(Debug, Default)]
pub(crate) struct Values {
    pub(crate) list: Vec<Value>,
    /// An entry for each of the function's operands, then for each edge argument, then for each
    /// parameter. Any further entries are left over from an earlier function.
    pub(crate) uses: Vec<Use>,
    /// One for each edge argument, in order.
    pub(crate) affinities: Vec<Affinity>,
    /// The values whose lifetimes must be solved for: those that are used beyond the
    /// [chain](super::flow::BlockFacts::chain_end) of blocks from their definition on.
    pub(crate) far_reaching: Sieve<VReg>,
    /// By operand, within the first step.
    operand_ends: Vec<Position>,
    /// By value, from the first step to the second.
    chains: Vec<Chain>,
    /// From the first step to the third: the instructions with a constraint.
    constrained: Sieve<Inst>,
}

impl Values {
    /// Fails if a use comes before its value's definition in linear order, or there is none.
    #[inline(never)]
    pub(crate) fn compute(
        &mut self,
        function: &Function,
        regs: &RegTables,
        flow: &Flow,
    ) -> Result<(), Error> {
        self.link_chains(function, flow);
        if !self.find_definitions(function, flow) {
            return Err(undefined_use(function));
        }
        self.find_hints(function, regs);
        Ok(())
    }

    /// The use at `index` and the later uses of the same value.
    #[inline]
    pub(crate) fn uses_from(&self, mut index: u32) -> impl Iterator<Item = &Use> {
        std::iter::from_fn(move || {
            self.uses.get(index as usize).inspect(|usage| index = usage.next)
        })
    }
}

impl Index<VReg> for Values {
    type Output = Value;

    #[inline]
    fn index(&self, value: VReg) -> &Value {
        &self.list[value.index()]
    }
}

impl IndexMut<VReg> for Values {
    #[inline]
    fn index_mut(&mut self, value: VReg) -> &mut Value {
        &mut self.list[value.index()]
    }
}
