//! Checks that a function keeps the contract that the allocator trusts.

use crate::table::NONE;
use crate::{Block, Constraint, Error, Function, Inst, Operand, RegisterFile, VReg};

/// Positions are counted in 32 bits, two per instruction, with room to look ahead.
const MAX_INSTS: u32 = 1 << 30;

pub(crate) fn check_size(function: &Function) -> Result<(), Error> {
    if function.block_count() == 0 {
        return Err(Error::Function { reason: "has no block" });
    }
    if function.inst_count() > MAX_INSTS {
        return Err(Error::Function { reason: "has more than 2^30 instructions" });
    }
    Ok(())
}

/// Checks the structure of `function`, its operands, and that it is in SSA form.
///
/// Whether an instruction's constraints can be met together is left to the allocator.
///
/// # Errors
/// The first fault found.
pub fn validate(function: &Function, registers: &RegisterFile) -> Result<(), Error> {
    check_size(function)?;
    if function.insts(0).start != 0 || function.edges(0).start != 0 {
        return Err(Error::Function {
            reason: "has an instruction or edge before its first block",
        });
    }
    if function.clobbers.first().is_some_and(|&(inst, _)| inst >= function.inst_count()) {
        return Err(Error::Function { reason: "has clobbers before its first instruction" });
    }
    for value in (0..function.value_count()).map(VReg) {
        let class = function.class(value);
        if usize::from(class.0) >= registers.class_count() || registers.bins.all[class] == 0 {
            return Err(Error::Value { value, reason: "its class has no registers" });
        }
    }
    let mut definitions = Definitions(vec![None; function.value_count() as usize]);
    let mut sources = vec![Vec::new(); function.block_count() as usize];
    for block in 0..function.block_count() {
        check_block(function, registers, block, &mut definitions)?;
    }
    for block in 0..function.block_count() {
        if block != 0 && sources[block as usize].is_empty() {
            return Err(Error::Block { block, reason: "no earlier block leads to it" });
        }
        for edge in function.edges(block) {
            check_edge(function, edge).map_err(|reason| Error::Edge { edge, reason })?;
            sources[function.edge_target(edge) as usize].push(block);
        }
    }
    check_dominance(function, &definitions, &Dominators::new(&sources))
}

/// For each value: its block, and the first instruction that may use it there.
struct Definitions(Vec<Option<(Block, Inst)>>);

impl Definitions {
    fn add(&mut self, function: &Function, value: VReg, at: (Block, Inst)) -> Result<(), Error> {
        let reason = match self.0.get_mut(value.index()).map(|entry| entry.replace(at)) {
            None => "it is not a value of this function",
            Some(Some(_)) => "it is defined twice",
            Some(None) if function.is_constant(value) => "a constant has no definition",
            Some(None) => return Ok(()),
        };
        Err(Error::Value { value, reason })
    }
}

fn check_block(
    function: &Function,
    registers: &RegisterFile,
    block: Block,
    definitions: &mut Definitions,
) -> Result<(), Error> {
    let insts = function.insts(block);
    if insts.is_empty() {
        return Err(Error::Block { block, reason: "it has no terminator" });
    }
    if block == 0 && !function.params(block).is_empty() {
        return Err(Error::Block { block, reason: "the entry has no parameters" });
    }
    for &param in function.params(block) {
        definitions.add(function, param, (block, insts.start))?;
    }
    for inst in insts {
        let operands = function.operands(inst);
        for (position, &operand) in operands.iter().enumerate() {
            check_operand(function, registers, operands, position)
                .map_err(|reason| Error::Operand { inst, position, reason })?;
            if operand.is_def() {
                definitions.add(function, operand.value(), (block, inst + 1))?;
            }
        }
    }
    Ok(())
}

fn require(condition: bool, reason: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(reason) }
}

fn check_operand(
    function: &Function,
    registers: &RegisterFile,
    operands: &[Operand],
    position: usize,
) -> Result<(), &'static str> {
    let (operand, value) = (operands[position], operands[position].value());
    if let Constraint::NonAllocatable(reg) = operand.constraint() {
        require(
            !operand.is_def() && value == VReg::NONE,
            "a non-allocatable register is only read",
        )?;
        return require(registers.bins.of(reg).is_none(), "the register is allocatable");
    }
    require(value.0 < function.value_count(), "it is not a value of this function")?;
    match operand.constraint() {
        Constraint::Fixed(reg) => {
            require(reg.class() == function.class(value), "the register is of another class")?;
            require(registers.bins.of(reg).is_some(), "the register is not allocatable")
        }
        Constraint::Slot => require(!function.is_constant(value), "a constant has no slot"),
        Constraint::Within(subset) => {
            require(registers.subset(subset).is_some(), "the subset is of another register file")
        }
        Constraint::Reuse(input) => {
            require(operand.is_def(), "only a definition can reuse")?;
            let is_first =
                operands[..position].iter().all(|o| o.constraint() != operand.constraint());
            require(is_first, "the input is reused twice")?;
            let input = operands.get(usize::from(input)).ok_or("the reused input is missing")?;
            let is_value = input.value().0 < function.value_count();
            require(
                is_value && !input.is_def() && !input.is_late(),
                "only an early use is reused",
            )?;
            require(input.constraint() != Constraint::Slot, "a slot is not reused")?;
            let is_same_class = function.class(input.value()) == function.class(value);
            require(is_same_class, "the reused input is of another class")
        }
        _ => Ok(()),
    }
}

fn check_edge(function: &Function, edge: crate::Edge) -> Result<(), &'static str> {
    let (target, args) = (function.edge_target(edge), function.edge_args(edge));
    require((1..function.block_count()).contains(&target), "it leads to the entry or to no block")?;
    let params = function.params(target);
    require(args.len() == params.len(), "it needs one argument per parameter")?;
    for (&arg, &param) in args.iter().zip(params) {
        require(arg.0 < function.value_count(), "an argument is not a value of this function")?;
        let is_same_class = function.class(arg) == function.class(param);
        require(is_same_class, "an argument is of another class than its parameter")?;
    }
    Ok(())
}

/// The dominator tree, with a skip pointer per block so that climbing takes logarithmic time.
struct Dominators {
    parents: Vec<Block>,
    skips: Vec<Block>,
}

impl Dominators {
    /// Each round climbs the tree of the round before, until no block's parent changes.
    fn new(sources: &[Vec<Block>]) -> Self {
        let mut tree = Self { parents: vec![0; sources.len()], skips: vec![0; sources.len()] };
        let mut depths = vec![0u32; sources.len()];
        let mut previous: Option<Self> = None;
        loop {
            for (block, sources) in (0..).zip(sources).skip(1) {
                let mut parent = NONE;
                for &source in sources {
                    // A later source counts through its nearest dominator that is not later.
                    let source = match &previous {
                        _ if source < block => source,
                        Some(previous) => previous.climb(source, block),
                        None => block,
                    };
                    if source != block {
                        parent = if parent == NONE { source } else { tree.meet(parent, source) };
                    }
                }
                let depth = |block: Block| depths[block as usize];
                let skip = tree.skips[parent as usize];
                let far = tree.skips[skip as usize];
                let is_even = depth(parent) - depth(skip) == depth(skip) - depth(far);
                tree.parents[block as usize] = parent;
                tree.skips[block as usize] = if is_even { far } else { parent };
                depths[block as usize] = depth(parent) + 1;
            }
            if previous.is_some_and(|previous| previous.parents == tree.parents) {
                return tree;
            }
            previous = Some(Self { parents: tree.parents.clone(), skips: tree.skips.clone() });
        }
    }

    /// The nearest dominator of `block`, itself included, that is not after `limit`.
    fn climb(&self, mut block: Block, limit: Block) -> Block {
        while block > limit {
            let skip = self.skips[block as usize];
            block = if skip >= limit { skip } else { self.parents[block as usize] };
        }
        block
    }

    fn meet(&self, mut first: Block, mut second: Block) -> Block {
        while first != second {
            first = self.climb(first, second);
            second = self.climb(second, first);
        }
        first
    }
}

fn check_dominance(
    function: &Function,
    definitions: &Definitions,
    dominators: &Dominators,
) -> Result<(), Error> {
    for block in 0..function.block_count() {
        let is_defined = |value: VReg, before: Inst| match definitions.0.get(value.index()) {
            Some(&Some((home, from))) => from <= before && dominators.climb(block, home) == home,
            Some(None) => function.is_constant(value),
            None => value == VReg::NONE,
        };
        let insts = function.insts(block);
        for inst in insts.clone() {
            let mut uses = function.operands(inst).iter().filter(|operand| !operand.is_def());
            if let Some(operand) = uses.find(|operand| !is_defined(operand.value(), inst)) {
                return Err(Error::Undefined { inst, value: operand.value() });
            }
        }
        let mut args = function.edges(block).flat_map(|edge| function.edge_args(edge));
        if let Some(&value) = args.find(|&&arg| !is_defined(arg, insts.end)) {
            return Err(Error::Undefined { inst: insts.end - 1, value });
        }
    }
    Ok(())
}
