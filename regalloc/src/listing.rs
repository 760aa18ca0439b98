//! Prints a function, alone or with its allocation.

use std::fmt::{self, Display, Formatter};

use crate::allocation::{Allocation, Edit, Location};
use crate::function::{Block, Function, Inst};
use crate::operand::{Constraint, Operand, VReg};
use crate::registers::Units;

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reg(reg) => write!(f, "{reg:?}"),
            Self::Slot(offset) => write!(f, "[{offset}]"),
        }
    }
}

impl Display for Edit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Move { from, to } => write!(f, "move {to:?} <- {from:?}"),
            Self::Store { from, to } => write!(f, "store [{to}] <- {from:?}"),
            Self::Load { from, to } => write!(f, "load {to:?} <- [{from}]"),
            Self::Rematerialise { constant, to } => write!(f, "remat {to:?} <- {constant:?}"),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.is_def(), self.is_late()) {
            (false, false) => "use",
            (false, true) => "late use",
            (true, false) => "early def",
            (true, true) => "def",
        })?;
        if self.value() != VReg::NONE {
            write!(f, " {:?}", self.value())?;
        }
        match self.constraint() {
            Constraint::Reg => Ok(()),
            Constraint::PreferReuse => write!(f, " prefer-reuse"),
            Constraint::Within(subset) => write!(f, " within({})", subset.0),
            Constraint::RegOrSlot => write!(f, " or-slot"),
            Constraint::Slot => write!(f, " slot"),
            Constraint::Fixed(reg) => write!(f, " fixed({reg:?})"),
            Constraint::Reuse(position) => write!(f, " reuse({position})"),
            Constraint::NonAllocatable(reg) => write!(f, " non-allocatable({reg:?})"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Listing { function: self, allocation: None }.fmt(f)
    }
}

impl Allocation {
    /// Shows `function`, which this allocation must be of, with each location and edit.
    pub fn display<'a>(&'a self, function: &'a Function) -> impl Display + 'a {
        Listing { function, allocation: Some(self) }
    }
}

struct Listing<'a> {
    function: &'a Function,
    allocation: Option<&'a Allocation>,
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let mut edits = self.allocation.map_or(&[][..], Allocation::edits).iter().peekable();
        for block in 0..function.block_count() {
            let coldness = if function.is_cold(block) { " cold" } else { "" };
            writeln!(f, "block {block} {:?}{coldness}:", function.params(block))?;
            for inst in function.insts(block) {
                while let Some((_, edit)) = edits.next_if(|&&(before, _)| before == inst) {
                    writeln!(f, "         {edit}")?;
                }
                self.write_inst(f, inst)?;
            }
            self.write_edges(f, block)?;
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn write_inst(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        write!(f, "{inst:7}:")?;
        for (position, operand) in self.function.operands(inst).iter().enumerate() {
            write!(f, "{} {operand}", if position == 0 { "" } else { "," })?;
            if let Some(allocation) = self.allocation {
                write!(f, " @{}", allocation.locations(self.function, inst)[position])?;
            }
        }
        let clobbers = self.function.clobbers(inst);
        if clobbers != Units::default() {
            write!(f, " clobbers {:x?}", clobbers.0)?;
        }
        writeln!(f)
    }

    fn write_edges(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        for edge in self.function.edges(block) {
            let (target, args) = (self.function.edge_target(edge), self.function.edge_args(edge));
            writeln!(f, "    edge {edge} to block {target} {args:?}")?;
            for edit in self.allocation.map_or(&[][..], |allocation| allocation.edge_edits(edge)) {
                writeln!(f, "         {edit}")?;
            }
        }
        Ok(())
    }
}
