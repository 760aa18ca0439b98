//! Checks that a function keeps the contract that the allocator trusts.

use crate::dominators::Dominators;
use crate::error::Error;
use crate::function::{Block, Function, Inst};
use crate::operand::{Constraint, Operand, VReg};
use crate::registers::RegisterFile;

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
/// The first error found.
pub fn validate(function: &Function, registers: &RegisterFile) -> Result<(), Error> {
    validated_dominators(function, registers).map(drop)
}

/// Like [`validate`], but it keeps the dominator tree.
pub(crate) fn validated_dominators(
    function: &Function,
    registers: &RegisterFile,
) -> Result<Dominators, Error> {
    check_size(function)?;
    if function.insts(0).start != 0 || function.edges(0).start != 0 {
        return Err(Error::Function {
            reason: "has an instruction or edge before its first block",
        });
    }
    if function.clobbers.first().is_some_and(|&(inst, ..)| inst >= function.inst_count()) {
        return Err(Error::Function { reason: "has clobbers before its first instruction" });
    }
    for value in (0..function.value_count()).map(VReg) {
        let class = function.class(value);
        if usize::from(class.0) >= registers.class_count() || registers.regs.all[class] == 0 {
            return Err(Error::Value { value, reason: "its class has no registers" });
        }
    }
    for block in 0..function.block_count() {
        check_block(function, registers, block)?;
    }
    if let Some(&value) = function.params.iter().find(|param| param.0 >= function.value_count()) {
        return Err(Error::Value { value, reason: "it is not a value of this function" });
    }
    for edge in 0..function.edge_count() {
        check_edge(function, edge).map_err(|reason| Error::Edge { edge, reason })?;
    }
    check_ssa(function)
}

/// For each value: its block, and the first instruction that may use it there.
struct Definitions(Vec<Option<(Block, Inst)>>);

impl Definitions {
    fn of(function: &Function) -> Result<Self, Error> {
        let mut definitions = Self(vec![None; function.value_count() as usize]);
        for block in 0..function.block_count() {
            let insts = function.insts(block);
            for &param in function.params(block) {
                definitions.add(function, param, (block, insts.start))?;
            }
            for inst in insts {
                for def in function.operands(inst).iter().filter(|operand| operand.is_def()) {
                    definitions.add(function, def.value(), (block, inst + 1))?;
                }
            }
        }
        Ok(definitions)
    }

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

fn check_block(function: &Function, registers: &RegisterFile, block: Block) -> Result<(), Error> {
    let insts = function.insts(block);
    if insts.is_empty() {
        return Err(Error::Block { block, reason: "it has no terminator" });
    }
    if block == 0 && !function.params(block).is_empty() {
        return Err(Error::Block { block, reason: "the entry has no parameters" });
    }
    for inst in insts {
        let operands = function.operands(inst);
        for position in 0..operands.len() {
            check_operand(function, registers, operands, position)
                .map_err(|reason| Error::Operand { inst, position, reason })?;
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
        return require(registers.regs.of(reg).is_none(), "the register is allocatable");
    }
    require(value.0 < function.value_count(), "it is not a value of this function")?;
    match operand.constraint() {
        Constraint::Fixed(reg) => {
            require(reg.class() == function.class(value), "the register is of another class")?;
            require(registers.regs.of(reg).is_some(), "the register is not allocatable")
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

fn check_edge(function: &Function, edge: crate::function::Edge) -> Result<(), &'static str> {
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

/// Names the use that an allocator has found to lack a definition.
#[cold]
pub(crate) fn undefined_use(function: &Function) -> Error {
    check_ssa(function).err().unwrap_or(Error::Function { reason: "is not in SSA form" })
}

/// Checks that each value has one definition, which dominates its uses.
pub(crate) fn check_ssa(function: &Function) -> Result<Dominators, Error> {
    let (definitions, mut dominators) = (Definitions::of(function)?, Dominators::default());
    dominators.compute(function)?;
    check_dominance(function, &definitions, &dominators)?;
    Ok(dominators)
}

fn check_dominance(
    function: &Function,
    definitions: &Definitions,
    dominators: &Dominators,
) -> Result<(), Error> {
    for block in 0..function.block_count() {
        let is_defined = |value: VReg, before: Inst| match definitions.0.get(value.index()) {
            Some(&Some((origin, from))) => from <= before && dominators.dominates(origin, block),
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
