//! The quick allocator: one walk from the last instruction to the first, with no analysis.
//!
//! Going backward, a register holds the value that the code behind expects there. A use assigns a
//! register to its value, and the definition writes to it. An assignment that is in the way, or
//! that reaches the top of a block, ends in a load instead, and the value is then stored right
//! after its definition. Assignments carry on into the block before only if that is the one way in.

mod blocks;
mod call;
mod dominance;
mod edges;
mod general;
mod plain;
mod slots;
mod state;

use crate::allocation::{Allocation, Edit, Location};
use crate::allocator::Options;
use crate::clobbers::{Clobber, Clobbers};
use crate::dominators::Dominators;
use crate::error::Error;
use crate::function::{Function, Inst};
use crate::moves::Sequencer;
use crate::operand::VReg;
use crate::reg_set::{AllocReg, RegSet};
use crate::reg_tables::RegTables;
use crate::registers::Class;
use crate::table::{NONE, grow, refill};
use crate::validate::undefined_use;
use dominance::{Dominance, Needs};
use edges::Transfer;
use slots::Slots;

/// What the walk knows of a value.
#[derive(Clone, Copy, Debug)]
struct Value {
    /// [`NONE`] if it needs no slot. Otherwise the last instruction that needs one, and once the
    /// walk has passed the definition, the slot's offset.
    slot: u32,
    needs: Needs,
    /// The register that is assigned to it.
    reg: Option<AllocReg>,
    class: Class,
    is_constant: bool,
}

/// A register's assignment.
#[derive(Clone, Copy, Debug)]
struct Assignment {
    value: VReg,
    /// The use that the walk has met most recently.
    used: Inst,
}

/// The edges into a block.
#[derive(Clone, Copy, Debug, Default)]
struct Entries {
    count: u32,
    /// If some go backward, one past the last terminator that they leave. Otherwise 0.
    cycle_end: Inst,
}

/// The walk's buffers.
#[derive(Debug, Default)]
pub(crate) struct OnePass {
    values: Vec<Value>,
    /// By parameter, once the walk has passed its block: the register that it arrives in.
    arrivals: Vec<Option<AllocReg>>,
    entries: Vec<Entries>,
    dominators: Dominators,
    clobbers: Clobbers,
    slots: Slots,
    sequencer: Sequencer,
    unfinished: Unfinished,
}

/// What has to wait until every slot is known.
#[derive(Debug, Default)]
struct Unfinished {
    /// The entries of the loads, which name their values in place of slots.
    loads: Vec<u32>,
    /// The operands that were left in a slot, by position among all operands.
    slot_operands: Vec<u32>,
    /// Those of one edge are adjacent.
    transfers: Vec<Transfer>,
}

struct Walk<'a> {
    function: &'a Function,
    regs: &'a RegTables,
    values: &'a mut [Value],
    arrivals: &'a mut [Option<AllocReg>],
    dominance: Dominance,
    slots: &'a mut Slots,
    unfinished: &'a mut Unfinished,
    /// Those that the walk has not reached.
    clobbers: &'a [Clobber],
    locations: &'a mut [Location],
    /// Last first.
    edits: &'a mut Vec<(Inst, Edit)>,
    /// The registers that are assigned.
    held: RegSet,
    assignments: [Assignment; 256],
    written: RegSet,
    inst: Inst,
    block_end: Inst,
}

impl OnePass {
    pub(crate) fn run(
        &mut self,
        function: &Function,
        regs: &RegTables,
        options: &Options,
        out: &mut Allocation,
    ) -> Result<(), Error> {
        self.dominators.compute(function)?;
        self.prepare(function, regs, options);
        let mut walk = Walk {
            function,
            regs,
            values: &mut self.values,
            arrivals: &mut self.arrivals,
            dominance: Dominance::default(),
            slots: &mut self.slots,
            unfinished: &mut self.unfinished,
            clobbers: &self.clobbers.list,
            locations: &mut out.locations,
            edits: &mut out.edits,
            held: RegSet::default(),
            assignments: [Assignment { value: VReg::NONE, used: 0 }; 256],
            written: RegSet::default(),
            inst: 0,
            block_end: 0,
        };
        walk.run(&self.entries, &self.dominators)?;
        if !walk.dominance.holds() {
            return Err(undefined_use(function));
        }
        self.sequencer.start(walk.slots.bytes, walk.written);
        self.name_slots(function, out);
        self.write_edges(function, regs, out);
        out.spill_bytes = self.sequencer.spill_bytes;
        out.written = self.clobbers.units | regs.covered(self.sequencer.written);
        Ok(())
    }

    fn prepare(&mut self, function: &Function, regs: &RegTables, options: &Options) {
        self.values.clear();
        self.values.extend(function.values.iter().map(|info| Value {
            slot: NONE,
            needs: Needs::NONE,
            reg: None,
            class: info.class,
            is_constant: info.is_constant,
        }));
        grow(&mut self.arrivals, self.values.len(), None);
        refill(&mut self.entries, function.block_count() as usize, Entries::default());
        for target in function.edge_targets(0..function.edge_count()) {
            self.entries[target as usize].count += 1;
        }
        // The last source comes last.
        for &(source, target) in &self.dominators.back_edges {
            self.entries[target as usize].cycle_end = function.insts(source).end;
        }
        self.clobbers.compute(function, regs);
        self.slots.reset(self.values.len(), options.coalesce_slots);
        self.unfinished.loads.clear();
        self.unfinished.slot_operands.clear();
        self.unfinished.transfers.clear();
    }

    fn name_slots(&self, function: &Function, out: &mut Allocation) {
        for &entry in &self.unfinished.loads {
            if let Edit::Load { from, .. } = &mut out.edits[entry as usize].1 {
                *from = self.values[*from as usize].slot;
            }
        }
        out.edits.reverse();
        for &index in &self.unfinished.slot_operands {
            let value = function.operands[index as usize].value();
            out.locations[index as usize] = Location::Slot(self.values[value.index()].slot);
        }
    }
}
