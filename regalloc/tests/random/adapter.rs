//! Generated functions through the adapter, judged by regalloc2's own checker.

use farrier_regalloc::regalloc2::Adapter;
use farrier_regalloc::{self as ours, Constraint};
use fastrand::Rng;
use regalloc2::checker::Checker;
use regalloc2::{
    Block, Inst, InstRange, MachineEnv, Operand, OperandConstraint, OperandKind, OperandPos,
    Output, PReg, PRegSet, RegClass, VReg,
};

use crate::generator::machine::{self, Machine};
use crate::generator::{self, Dialect};

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

#[derive(Default)]
struct ForeignBlock {
    insts: std::ops::Range<usize>,
    params: Vec<VReg>,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
    /// For the only successor.
    args: Vec<VReg>,
}

/// A generated function with a block on every edge, and its blocks shuffled.
#[derive(Default)]
struct Foreign {
    blocks: Vec<ForeignBlock>,
    /// The operands, the clobbers, and for a terminator whether it branches.
    insts: Vec<(Vec<Operand>, PRegSet, Option<bool>)>,
    value_count: usize,
}

fn register(reg: ours::Reg) -> PReg {
    PReg::new(reg.number().into(), CLASSES[usize::from(reg.class().0)])
}

fn value(function: &ours::Function, value: ours::VReg) -> VReg {
    VReg::new(value.index(), CLASSES[usize::from(function.class(value).0)])
}

fn operand(function: &ours::Function, machine: &Machine, operand: ours::Operand) -> Operand {
    let constraint = match operand.constraint() {
        Constraint::NonAllocatable(reg) => return Operand::fixed_nonallocatable(register(reg)),
        Constraint::Fixed(reg) => OperandConstraint::FixedReg(register(reg)),
        Constraint::Reuse(position) => OperandConstraint::Reuse(position.into()),
        Constraint::RegOrSlot => OperandConstraint::Any,
        Constraint::Slot => OperandConstraint::Stack,
        Constraint::Within(subset) => {
            let (_, numbers) = machine.subsets.iter().find(|pair| pair.0 == subset).unwrap();
            OperandConstraint::Limit(numbers.count_ones() as usize)
        }
        _ => OperandConstraint::Reg,
    };
    let kind = if operand.is_def() { OperandKind::Def } else { OperandKind::Use };
    let position = if operand.is_late() { OperandPos::Late } else { OperandPos::Early };
    Operand::new(value(function, operand.value()), constraint, kind, position)
}

fn registers_in(machine: &Machine, class: u8, units: ours::Units) -> PRegSet {
    let class = ours::Class(class);
    let all = machine.file.class(class).registers.iter().map(|pair| ours::Reg::new(class, pair.0));
    all.filter(|&reg| machine.file.units(reg).overlaps(units)).map(register).collect()
}

/// The blocks, and after their numbers the edges, in a random order. Each follows one of its
/// predecessors, which regalloc2's checker needs.
fn shuffled(function: &ours::Function, random: &mut Rng) -> Vec<u32> {
    let (mut order, mut frontier, blocks) = (Vec::new(), vec![0u32], function.block_count());
    while !frontier.is_empty() {
        let next = frontier.swap_remove(random.usize(..frontier.len()));
        if !order.contains(&next) {
            order.push(next);
            match next.checked_sub(blocks) {
                Some(edge) => frontier.push(function.edge_target(edge)),
                None => frontier.extend(function.edges(next).map(|edge| blocks + edge)),
            }
        }
    }
    order
}

impl Foreign {
    fn new(function: &ours::Function, machine: &Machine, random: &mut Rng) -> Self {
        let (blocks, order) = (function.block_count(), shuffled(function, random));
        let renamed = |old: u32| Block::new(order.iter().position(|&at| at == old).unwrap());
        let values = |values: &[ours::VReg]| values.iter().map(|&v| value(function, v)).collect();
        let value_count = function.value_count() as usize;
        let mut foreign = Self { value_count, ..Self::default() };
        for &old in &order {
            let (mut block, start) = (ForeignBlock::default(), foreign.insts.len());
            if let Some(edge) = old.checked_sub(blocks) {
                foreign.insts.push(Default::default());
                block.successors = vec![renamed(function.edge_target(edge))];
                block.args = values(function.edge_args(edge));
            } else {
                function.insts(old).for_each(|inst| foreign.add_inst(function, machine, inst));
                block.successors = function.edges(old).map(|edge| renamed(blocks + edge)).collect();
                block.params = values(function.params(old));
            }
            block.insts = start..foreign.insts.len();
            foreign.insts[block.insts.end - 1].2 = Some(!block.successors.is_empty());
            foreign.blocks.push(block);
        }
        for source in 0..order.len() {
            for target in foreign.blocks[source].successors.clone() {
                foreign.blocks[target.index()].predecessors.push(Block::new(source));
            }
        }
        foreign
    }

    fn add_inst(&mut self, function: &ours::Function, machine: &Machine, inst: ours::Inst) {
        let operands: Vec<Operand> =
            function.operands(inst).iter().map(|&o| operand(function, machine, o)).collect();
        let mut clobbers = PRegSet::empty();
        (0..3).for_each(|class| {
            clobbers.union_from(registers_in(machine, class, function.clobbers(inst)))
        });
        for def in operands.iter().filter(|operand| operand.kind() == OperandKind::Def) {
            if let OperandConstraint::FixedReg(reg) = def.constraint() {
                clobbers.remove(reg);
            }
        }
        self.insts.push((operands, clobbers, None));
    }
}

impl regalloc2::Function for Foreign {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> Block {
        Block::new(0)
    }
    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].2 == Some(false)
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].2 == Some(true)
    }
    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].args
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].0
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].1
    }
    fn num_vregs(&self) -> usize {
        self.value_count
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        1 << class as usize
    }
}

#[test]
fn generated_functions_pass_regalloc2s_checker() {
    let (mut adapter, mut output) = (Adapter::default(), Output::default());
    for seed in generator::seeds(150) {
        let mut random = Rng::with_seed(seed);
        let class = |bank| machine::class(bank, 8, [2, 3, 7, 15][random.usize(..4)], 1, 1);
        let machine = Machine::new((0..3).map(class).collect(), [0b1, 0b11, 0xff], &mut random);
        let callee_saved = ours::Units(machine.caller_saved.0.map(|mask| !mask));
        let by_class = |units| [0, 1, 2].map(|class| registers_in(&machine, class, units));
        let environment = MachineEnv {
            preferred_regs_by_class: by_class(machine.caller_saved),
            non_preferred_regs_by_class: by_class(callee_saved),
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        let function = generator::function(&mut random, &machine, Dialect::Regalloc2);
        let foreign = Foreign::new(&function, &machine, &mut random);
        let result = adapter.run(&foreign, &environment, &crate::options(&mut random), &mut output);
        assert_eq!(result, Ok(()), "seed {seed}\n{function}");

        let mut checker = Checker::new(&foreign, &environment);
        checker.prepare(&output);
        if let Err(errors) = checker.run() {
            panic!("seed {seed}: {errors:?}\n{function}");
        }
    }
}
