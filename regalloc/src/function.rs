//! The allocator's input: SSA code as flat arrays.

use std::ops::Range;

use crate::operand::{Operand, VReg};
use crate::pool::{Pool, Pooled};
use crate::reg_set::PerClass;
use crate::registers::{Class, Units};
use crate::summary::{OperandSummary, constraint_bits};

/// A block, numbered in the order of [`Function::begin_block`].
pub type Block = u32;
/// An instruction, numbered in the order of [`Function::add_inst`].
pub type Inst = u32;
/// An edge, numbered in the order of [`Function::add_edge`].
pub type Edge = u32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueInfo {
    pub(crate) class: Class,
    pub(crate) is_constant: bool,
}

/// Where a block's entries begin in each of the flat arrays.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockStart {
    pub(crate) inst: u32,
    pub(crate) param: u32,
    pub(crate) edge: u32,
    pub(crate) argument: u32,
    pub(crate) is_cold: bool,
}

/// A function in SSA form with block parameters.
///
/// Block 0 is the entry; it has no parameters and no predecessors, and an instruction defines the
/// arguments. Every other block comes after its dominators and after at least one predecessor, as in
/// reverse postorder. The code is best when each loop's blocks are adjacent. Critical edges are
/// welcome. A block's last instruction is its terminator, and may define values.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) values: Vec<ValueInfo>,
    pub(crate) has_class: PerClass<bool>,
    pub(crate) blocks: Vec<BlockStart>,
    pub(crate) params: Vec<VReg>,
    pub(crate) summaries: Vec<OperandSummary>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) clobbers: Vec<(Inst, Block, Units)>,
    /// Each edge's target, and where its arguments end.
    edges: Vec<(Block, u32)>,
    pub(crate) edge_args: Vec<VReg>,
    pub(crate) returns_twice: bool,
}

impl Function {
    /// Empties the function and keeps its memory.
    pub fn clear(&mut self) {
        self.values.clear();
        self.has_class = PerClass::default();
        self.blocks.clear();
        self.params.clear();
        self.summaries.clear();
        self.operands.clear();
        self.clobbers.clear();
        self.edges.clear();
        self.edge_args.clear();
        self.returns_twice = false;
    }

    /// Says that the function calls something that returns twice, such as `setjmp`.
    ///
    /// A spill slot is then written only with its own value. So what was in a slot at the call is
    /// there at the second return, unless the value's definition has run again.
    pub fn set_returns_twice(&mut self) {
        self.returns_twice = true;
    }

    /// A new value, to be defined once: by an operand or as a block parameter.
    #[inline]
    pub fn add_value(&mut self, class: Class) -> VReg {
        self.has_class[class] = true;
        self.values.push(ValueInfo { class, is_constant: false });
        VReg(self.values.len() as u32 - 1)
    }

    /// A new value that has no definition and may be used anywhere. It is never spilled: the
    /// allocator asks for it with [`Edit::Rematerialise`](crate::Edit::Rematerialise), ahead of a loop if it can.
    #[inline]
    pub fn add_constant(&mut self, class: Class) -> VReg {
        self.has_class[class] = true;
        self.values.push(ValueInfo { class, is_constant: true });
        VReg(self.values.len() as u32 - 1)
    }

    /// Starts the next block. Spills are pushed into cold blocks where that spares the others.
    #[inline]
    pub fn begin_block(&mut self, params: &[VReg], is_cold: bool) -> Block {
        self.blocks.push(BlockStart { is_cold, ..self.entries_end() });
        params.iter().for_each(|&param| self.params.push(param));
        self.blocks.len() as u32 - 1
    }

    /// Adds an instruction to the current block.
    #[inline]
    pub fn add_inst(&mut self, operands: &[Operand]) -> Inst {
        self.summaries.push(OperandSummary::new(operands, self.operands.len() as u32));
        self.operands.extend_from_slice(operands);
        self.inst_count() - 1
    }

    /// Gives the last instruction one more operand.
    #[inline]
    pub fn add_operand(&mut self, operand: Operand) {
        if let Some(last) = self.summaries.last_mut() {
            last.push(operand);
            self.operands.push(operand);
        }
    }

    /// Adds a copy of one of the pool's instructions to the current block.
    #[inline(always)]
    pub fn add_pooled(&mut self, pool: &Pool, inst: Pooled) -> Inst {
        let (first, entries) = (self.operands.len(), inst.0.entries());
        let end = first + entries.len();
        match pool.operands.get(entries.start..entries.start + 4) {
            // With no branch on the number of operands, which a CPU would often guess wrong.
            Some(four) if entries.len() <= 4 => {
                self.operands.extend_from_slice(four);
                self.operands.truncate(end);
            }
            _ => self.operands.extend_from_slice(&pool.operands[entries]),
        }
        self.summaries.push(OperandSummary { first: first as u32, end: end as u32, ..inst.0 });
        self.inst_count() - 1
    }

    /// Says that the last instruction destroys these units at its late position. They may include
    /// the registers of its fixed definitions.
    #[inline]
    pub fn add_clobbers(&mut self, units: Units) {
        let inst = self.inst_count().wrapping_sub(1);
        if let Some(summary) = self.summaries.last_mut() {
            summary.constraint_bits |= constraint_bits::CLOBBERS;
        }
        match self.clobbers.last_mut() {
            Some((last, _, earlier)) if *last == inst => *earlier = *earlier | units,
            _ => self.clobbers.push((inst, (self.blocks.len() as Block).wrapping_sub(1), units)),
        }
    }

    /// Adds an edge out of the current block, with one argument per parameter of `target`.
    #[inline]
    pub fn add_edge(&mut self, target: Block, args: &[VReg]) -> Edge {
        args.iter().for_each(|&arg| self.edge_args.push(arg));
        self.edges.push((target, self.edge_args.len() as u32));
        self.edges.len() as u32 - 1
    }

    /// The number of values and constants.
    #[inline]
    pub fn value_count(&self) -> u32 {
        self.values.len() as u32
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> u32 {
        self.blocks.len() as u32
    }

    /// The number of instructions.
    #[inline]
    pub fn inst_count(&self) -> u32 {
        self.summaries.len() as u32
    }

    /// The number of edges.
    #[inline]
    pub fn edge_count(&self) -> u32 {
        self.edges.len() as u32
    }

    /// The number of operands of all instructions together.
    #[inline]
    pub(crate) fn operand_count(&self) -> usize {
        self.operands.len()
    }

    #[inline]
    pub(crate) fn argument_count(&self) -> usize {
        self.edge_args.len()
    }

    /// The units that an instruction destroys.
    #[inline]
    pub fn clobbers(&self, inst: Inst) -> Units {
        if self
            .summaries
            .get(inst as usize)
            .is_none_or(|it| it.constraint_bits & constraint_bits::CLOBBERS == 0)
        {
            return Units::default();
        }
        let found = self.clobbers.binary_search_by_key(&inst, |&(at, ..)| at);
        found.map_or_else(|_| Units::default(), |index| self.clobbers[index].2)
    }

    /// The class of a value.
    #[inline]
    pub fn class(&self, value: VReg) -> Class {
        self.values[value.index()].class
    }

    /// Whether the value came from [`Self::add_constant`].
    #[inline]
    pub fn is_constant(&self, value: VReg) -> bool {
        self.values[value.index()].is_constant
    }

    /// Whether the block was said to run rarely.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.blocks[block as usize].is_cold
    }

    #[inline]
    fn entries(
        &self,
        block: Block,
        start: impl Fn(&BlockStart) -> u32,
        total: usize,
    ) -> Range<u32> {
        let end = self.blocks.get(block as usize + 1).map_or(total as u32, &start);
        start(&self.blocks[block as usize])..end
    }

    /// Where the last block's entries end.
    #[inline]
    pub(crate) fn entries_end(&self) -> BlockStart {
        let (inst, param, edge) = (self.inst_count(), self.params.len() as u32, self.edge_count());
        BlockStart { inst, param, edge, argument: self.edge_args.len() as u32, is_cold: false }
    }

    /// Where a block's entries begin. It may be the one after the last.
    #[inline]
    pub(crate) fn block_start(&self, block: Block) -> BlockStart {
        self.blocks.get(block as usize).copied().unwrap_or_else(|| self.entries_end())
    }

    /// The instructions of a block.
    #[inline]
    pub fn insts(&self, block: Block) -> Range<Inst> {
        self.entries(block, |start| start.inst, self.summaries.len())
    }

    /// The edges out of a block.
    #[inline]
    pub fn edges(&self, block: Block) -> Range<Edge> {
        self.entries(block, |start| start.edge, self.edges.len())
    }

    /// The parameters of a block.
    #[inline]
    pub fn params(&self, block: Block) -> &[VReg] {
        &self.params[self.param_range(block)]
    }

    /// Where a block's parameters stand among all the function's.
    #[inline]
    pub(crate) fn param_range(&self, block: Block) -> Range<usize> {
        let entries = self.entries(block, |start| start.param, self.params.len());
        entries.start as usize..entries.end as usize
    }

    /// Where an instruction's operands stand among all the function's.
    #[inline]
    pub(crate) fn operand_range(&self, inst: Inst) -> Range<usize> {
        self.summaries[inst as usize].entries()
    }

    /// The operands of an instruction.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.operand_range(inst)]
    }

    /// The block that an edge leads to.
    #[inline]
    pub fn edge_target(&self, edge: Edge) -> Block {
        self.edges[edge as usize].0
    }

    #[inline]
    pub(crate) fn edge_targets(&self, edges: Range<Edge>) -> impl Iterator<Item = Block> + Clone {
        self.edges[edges.start as usize..edges.end as usize].iter().map(|&(target, _)| target)
    }

    /// The values that an edge passes to its target's parameters.
    #[inline]
    pub fn edge_args(&self, edge: Edge) -> &[VReg] {
        &self.edge_args[self.argument_range(edge)]
    }

    /// Where an edge's arguments stand among all the function's.
    #[inline]
    pub(crate) fn argument_range(&self, edge: Edge) -> Range<usize> {
        let start = self.edges.get((edge as usize).wrapping_sub(1)).map_or(0, |before| before.1);
        start as usize..self.edges[edge as usize].1 as usize
    }
}
