//! Finds each value's definition, uses and wishes.
//!
//! One backward walk chains every mention of a value, definition and uses alike, which spares it a
//! branch per operand. The head of each chain is then the definition.

use std::ops::{Index, IndexMut};

use super::flow::Flow;
use super::lifetimes::Range;
use super::{Position, early};
use crate::bins::{Bin, Bins};
use crate::dominators::Dominators;
use crate::function::ValueInfo;
use crate::shape::demands;
use crate::table::{NONE, grow, refill};
use crate::{Block, Class, Constraint, Function, Inst, Operand, VReg};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    /// From its definition to its last use in linear order, until the lifetimes make it the first
    /// range of a global value. A constant's starts at 0.
    pub(crate) range: Range,
    /// The block that defines it, or [`NONE`].
    pub(crate) block: Block,
    pub(crate) first_use: u32,
    /// A value whose register it would like: the result it is tied to, or a parameter it feeds.
    pub(crate) partner: VReg,
    /// The value that stands for its bundle.
    pub(crate) leader: VReg,
    /// For a global value with an exact lifetime, its rows among the lifetimes' ranges.
    pub(crate) rows: (u32, u32),
    /// For the leader of several values, its place among the bundles; otherwise [`NONE`].
    pub(crate) bundle: u32,
    /// The register of its first fixed use.
    pub(crate) wanted: Option<Bin>,
    pub(crate) class: Class,
    pub(crate) is_constant: bool,
    /// It is used outside the block that defines it.
    pub(crate) is_global: bool,
    pub(crate) is_param: bool,
    /// Nothing bears on its choice of bin.
    pub(crate) is_carefree: bool,
}

/// A use, or a definition in the same form.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    /// Just past the moment of the use. An edge's arguments are used at the end of its source.
    pub(crate) end: Position,
    pub(crate) block: Block,
    pub(crate) frequency: f32,
    /// The value's next use in linear order.
    pub(crate) next: u32,
}

const BLANK: Use = Use { end: 0, block: NONE, frequency: 0.0, next: NONE };

/// What the walk has seen of a value.
#[derive(Clone, Copy, Debug)]
struct Chain {
    head: u32,
    end: Position,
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
    /// A row for each operand, then each argument and parameter. Any others are left over.
    pub(crate) uses: Vec<Use>,
    /// One for each argument, in order.
    pub(crate) affinities: Vec<Affinity>,
    /// The instructions with a constraint, last first.
    constrained: Vec<Inst>,
    pub(crate) globals: Vec<VReg>,
    chains: Vec<Chain>,
    /// Some value is used before its definition in linear order, or has none.
    has_early_use: bool,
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

impl Values {
    /// The use at `index` and the later uses of the same value.
    #[inline]
    pub(crate) fn uses_from(&self, mut index: u32) -> impl Iterator<Item = &Use> {
        std::iter::from_fn(move || {
            self.uses.get(index as usize).inspect(|usage| index = usage.next)
        })
    }

    /// Whether each use is dominated by its value's definition.
    #[inline(never)]
    pub(crate) fn are_defined(&self, dominators: &Dominators) -> bool {
        !self.has_early_use
            && self.globals.iter().all(|&value| {
                let dominated = dominators.subtree(self[value].block);
                let mut uses = self.uses_from(self[value].first_use);
                uses.all(|usage| dominated.contains(&dominators.preorder(usage.block)))
            })
    }

    #[inline(never)]
    pub(crate) fn compute(&mut self, function: &Function, bins: &Bins, flow: &Flow) {
        let first_param = function.operand_count() + function.argument_count();
        grow(&mut self.uses, first_param + function.params.len(), BLANK);
        refill(&mut self.chains, function.values.len(), Chain { head: NONE, end: 0 });
        self.constrained.clear();
        let unknown = Affinity { from: VReg::NONE, to: VReg::NONE, frequency: 0.0 };
        self.affinities.resize(function.argument_count(), unknown);
        self.chain_mentions(function, flow);
        self.list_values(function, flow, first_param as u32);
        for &Affinity { from, to, .. } in &self.affinities {
            let value = &mut self.list[from.index()];
            value.partner = if value.is_constant { VReg::NONE } else { to };
            value.is_carefree = value.is_constant;
        }
        for index in (0..self.constrained.len()).rev() {
            let rows = function.operand_range(self.constrained[index]);
            self.note_constraints(&function.operands[rows.clone()], rows.start, bins);
        }
    }

    #[inline(never)]
    fn chain_mentions(&mut self, function: &Function, flow: &Flow) {
        let (operands, mut row) = (function.operands.as_slice(), function.operand_count());
        let (operand_uses, other_uses) = self.uses.split_at_mut(row);
        let (mut chains, mut shapes) = (Chains(&mut self.chains), function.shapes.as_slice());
        let (mut argument, mut param) = (function.argument_count(), function.params.len());
        for (block, facts) in (0..function.block_count()).zip(flow.blocks()).rev() {
            let mut mention = Use { end: early(facts.end), block, ..BLANK };
            let mut edge = facts.edges().end;
            while argument > facts.first_argument as usize {
                edge -= 1;
                mention.frequency = flow.edge_frequency(edge);
                let params = function.params(function.edge_target(edge));
                for &to in params.iter().rev() {
                    argument -= 1;
                    let from = function.edge_args[argument];
                    self.affinities[argument] = Affinity { from, to, frequency: mention.frequency };
                    chains.link(
                        from,
                        operands.len() + argument,
                        mention,
                        &mut other_uses[argument],
                    );
                }
            }
            mention.frequency = facts.frequency;
            while shapes.len() > facts.start as usize
                && let Some(shape) = shapes.split_off_last()
            {
                if shape.demands > demands::CHOICE {
                    self.constrained.push(shapes.len() as Inst);
                }
                mention.end = early(shapes.len() as Inst) + 1;
                while row > shape.first as usize {
                    row -= 1;
                    chains.link(operands[row].value(), row, mention, &mut operand_uses[row]);
                }
            }
            while param > facts.first_param as usize {
                param -= 1;
                let (definition, at) = (
                    Use { end: early(facts.start), block, ..BLANK },
                    function.argument_count() + param,
                );
                chains.link(
                    function.params[param],
                    operands.len() + at,
                    definition,
                    &mut other_uses[at],
                );
            }
        }
    }

    #[inline(never)]
    fn list_values(&mut self, function: &Function, flow: &Flow, first_param: u32) {
        let (uses, blocks) = (self.uses.as_slice(), flow.blocks());
        grow(&mut self.globals, self.chains.len(), VReg::NONE);
        let (globals, mut global_count) = (self.globals.as_mut_slice(), 0);
        let mut has_early_use = false;
        self.list.clear();
        self.list.extend(self.chains.iter().zip(&function.values).enumerate().map(
            |(index, (chain, &info))| {
                let mut value = Value::new(VReg(index as u32), info, chain);
                if let Some(head) = uses.get(chain.head as usize).filter(|_| !info.is_constant) {
                    value.range = Range { start: head.end, end: chain.end.max(head.end + 1) };
                    (value.block, value.first_use) = (head.block, head.next);
                    value.is_param = chain.head >= first_param;
                    let operand = function.operands.get(chain.head as usize);
                    has_early_use |= !operand.map_or(value.is_param, |it| it.is_def())
                        | uses.get(head.next as usize).is_some_and(|it| it.end == head.end);
                    value.is_global = chain.end > early(blocks[head.block as usize].end);
                    value.is_carefree = !(value.is_param | value.is_global);
                    globals[global_count] = value.leader;
                    global_count += usize::from(value.is_global);
                }
                value
            },
        ));
        self.globals.truncate(global_count);
        self.has_early_use = has_early_use;
    }

    /// Corrects the walk, which took every operand for an ordinary one.
    #[inline(always)]
    fn note_constraints(&mut self, operands: &[Operand], first: usize, bins: &Bins) {
        for (row, operand) in (first..).zip(operands) {
            if operand.demands() == demands::CHOICE {
                continue;
            }
            let Some(value) = self.list.get_mut(operand.value().index()) else { continue };
            if operand.is_def() != operand.is_late() {
                let usage = &mut self.uses[row];
                value.range.start -= u32::from(operand.is_def());
                usage.end += 1;
                value.range.end = value.range.end.max(usage.end);
            }
            match operand.constraint() {
                Constraint::Fixed(_) if operand.is_def() || value.is_constant => {}
                Constraint::Fixed(reg) => {
                    (value.wanted, value.is_carefree) = (value.wanted.or(bins.of(reg)), false);
                }
                Constraint::Reuse(position) => {
                    self.note_reuse(operands[usize::from(position)].value(), operand.value());
                }
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn note_reuse(&mut self, from: VReg, to: VReg) {
        let input = &mut self.list[from.index()];
        if !input.is_constant {
            (input.partner, input.is_carefree) = (to, false);
        }
    }
}

struct Chains<'a>(&'a mut [Chain]);

impl Chains<'_> {
    /// Puts a mention at the head of its value's chain, in the row of that `index`.
    #[inline(always)]
    fn link(&mut self, value: VReg, index: usize, mention: Use, row: &mut Use) {
        if let Some(chain) = self.0.get_mut(value.index()) {
            chain.end = chain.end.max(mention.end);
            *row = Use { next: std::mem::replace(&mut chain.head, index as u32), ..mention };
        }
    }
}

impl Value {
    /// The value as it is if it has no definition.
    #[inline(always)]
    fn new(value: VReg, ValueInfo { class, is_constant }: ValueInfo, chain: &Chain) -> Self {
        Self {
            range: Range { start: 0, end: chain.end },
            block: NONE,
            first_use: chain.head,
            partner: VReg::NONE,
            leader: value,
            rows: (0, 0),
            bundle: NONE,
            wanted: None,
            class,
            is_constant,
            is_global: is_constant,
            is_param: false,
            is_carefree: true,
        }
    }
}
