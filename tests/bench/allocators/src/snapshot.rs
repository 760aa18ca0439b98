//! A function in flat arrays, so that no allocator pays for dynamic dispatch.

use std::ops::Range;

use regalloc2::{Block, Function, Inst, InstRange, Operand, PRegSet, RegClass, VReg};

struct BlockRows {
    insts: InstRange,
    successors: Range<usize>,
    predecessors: Range<usize>,
    params: Range<usize>,
    first_edge: usize,
}

struct InstRows {
    operands: Range<u32>,
    /// An index into `clobbers`, whose first is empty.
    clobbers: u32,
    is_ret: bool,
    is_branch: bool,
}

pub struct Snapshot<'a> {
    original: &'a dyn Function,
    blocks: Vec<BlockRows>,
    insts: Vec<InstRows>,
    neighbours: Vec<Block>,
    values: Vec<VReg>,
    edges: Vec<Range<usize>>,
    operands: Vec<Operand>,
    clobbers: Vec<PRegSet>,
}

fn append<T: Copy>(rows: &mut Vec<T>, more: &[T]) -> Range<usize> {
    rows.extend_from_slice(more);
    rows.len() - more.len()..rows.len()
}

impl<'a> Snapshot<'a> {
    pub fn new(original: &'a dyn Function) -> Self {
        let (blocks, insts, neighbours, values, edges, operands) = Default::default();
        let clobbers = vec![PRegSet::empty()];
        let mut copy =
            Self { original, blocks, insts, neighbours, values, edges, operands, clobbers };
        (0..original.num_blocks()).for_each(|block| copy.add_block(Block::new(block)));
        (0..original.num_insts()).for_each(|inst| copy.add_inst(Inst::new(inst)));
        copy
    }

    fn add_block(&mut self, block: Block) {
        let (original, insts) = (self.original, self.original.block_insns(block));
        self.blocks.push(BlockRows {
            insts,
            successors: append(&mut self.neighbours, original.block_succs(block)),
            predecessors: append(&mut self.neighbours, original.block_preds(block)),
            params: append(&mut self.values, original.block_params(block)),
            first_edge: self.edges.len(),
        });
        for index in 0..original.block_succs(block).len() {
            let args = original.branch_blockparams(block, insts.last(), index);
            self.edges.push(append(&mut self.values, args));
        }
    }

    fn add_inst(&mut self, inst: Inst) {
        let operands = append(&mut self.operands, self.original.inst_operands(inst));
        let clobbers = match self.original.inst_clobbers(inst) {
            none if none == PRegSet::empty() => 0,
            some => append(&mut self.clobbers, &[some]).start as u32,
        };
        let (is_ret, is_branch) = (self.original.is_ret(inst), self.original.is_branch(inst));
        let operands = operands.start as u32..operands.end as u32;
        self.insts.push(InstRows { operands, clobbers, is_ret, is_branch });
    }
}

impl Function for Snapshot<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> Block {
        self.original.entry_block()
    }
    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.neighbours[self.blocks[block.index()].successors.clone()]
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        &self.neighbours[self.blocks[block.index()].predecessors.clone()]
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        &self.values[self.blocks[block.index()].params.clone()]
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].is_ret
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].is_branch
    }
    fn branch_blockparams(&self, block: Block, _: Inst, index: usize) -> &[VReg] {
        &self.values[self.edges[self.blocks[block.index()].first_edge + index].clone()]
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        let rows = &self.insts[inst.index()].operands;
        &self.operands[rows.start as usize..rows.end as usize]
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.clobbers[self.insts[inst.index()].clobbers as usize]
    }
    fn num_vregs(&self) -> usize {
        self.original.num_vregs()
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        self.original.spillslot_size(class)
    }
    fn allow_multiple_vreg_defs(&self) -> bool {
        self.original.allow_multiple_vreg_defs()
    }
}
