//! The quick allocator: one walk from the last instruction to the first, with no analysis.
//!
//! Going backward, a register holds the value that the code behind expects there. A use assigns a
//! register to its value, and the definition writes to it. An assignment that is in the way, or
//! that reaches the top of a block, ends in a load instead, and the value is then stored right
//! after its definition. Assignments carry on into the block before only if that is the one way in.

mod call;
mod dominance;
mod edges;
mod general;
mod plain;
mod slots;

use crate::allocation::{Allocation, Edit, Location};
use crate::allocator::Options;
use crate::clobbers::{Clobber, Clobbers};
use crate::dominators::Dominators;
use crate::error::Error;
use crate::function::{Block, BlockStart, Function, Inst};
use crate::moves::Sequencer;
use crate::operand::VReg;
use crate::reg_tables::{AllocReg, Mask, RegSet, RegTables, regs_in};
use crate::registers::Class;
use crate::summary::OperandSummary;
use crate::table::{NONE, grow, refill};
use crate::validate::undefined_use;
use dominance::{Dominance, Needs};
use edges::Transfer;
use plain::NO_INDEX;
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
    assignments: Option<[Assignment; 256]>,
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
    assignments: &'a mut [Assignment; 256],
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
            assignments: self
                .assignments
                .get_or_insert([Assignment { value: VReg::NONE, used: 0 }; 256]),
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

impl Walk<'_> {
    #[inline(never)]
    fn run(&mut self, entries: &[Entries], dominators: &Dominators) -> Result<(), Error> {
        let mut end = self.function.entries_end();
        for (block, &start) in self.function.blocks.iter().enumerate().rev() {
            self.dominance.enter(dominators.subtree(block as Block));
            self.allocate_block(start, end)?;
            if !self.is_continuation(block as Block, start, end, entries[block].count) {
                self.load_assignments(
                    &self.function.params[start.param as usize..end.param as usize],
                );
            }
            if entries[block].cycle_end != 0 {
                self.slots.add_cycle(start.inst, entries[block].cycle_end);
            }
            end = start;
        }
        Ok(())
    }

    #[inline(always)]
    fn allocate_block(&mut self, start: BlockStart, end: BlockStart) -> Result<(), Error> {
        let edges = start.edge..end.edge;
        let summaries = &self.function.summaries[start.inst as usize..end.inst as usize];
        let Some((&terminator, mut body)) = summaries.split_last() else { return Ok(()) };
        (self.inst, self.block_end) = (end.inst - 1, end.inst);
        if self.is_bare(terminator) {
            self.place_uses(terminator.entries(), NO_INDEX, NO_INDEX);
            if start.argument != end.argument {
                self.pass_arguments(edges);
            }
        } else {
            self.exit_through_slots(edges)?;
        }
        while let Some(summary) = self.place_easy(&mut body) {
            self.place_general(summary)?;
        }
        Ok(())
    }

    /// Places instructions from the end of `summaries`, and gives the first one that is not easy.
    #[inline(always)]
    fn place_easy(&mut self, summaries: &mut &[OperandSummary]) -> Option<OperandSummary> {
        loop {
            let &summary = summaries.split_off_last()?;
            self.inst -= 1;
            if !self.is_easy(summary) {
                return Some(summary);
            }
            self.place_plain(summary);
        }
    }

    /// Whether it is plain, with so few operands that any class has room for them all.
    #[inline(always)]
    fn is_easy(&self, summary: OperandSummary) -> bool {
        summary.is_plain() && summary.end - summary.first <= self.regs.easy_operands
    }

    /// Whether a terminator leaves every register as it finds it, so that assignments can pass it.
    #[inline(always)]
    fn is_bare(&self, terminator: OperandSummary) -> bool {
        self.is_easy(terminator) && terminator.defs == 0
    }

    /// Whether the block before is the only way in, and can take over this block's assignments.
    #[inline]
    fn is_continuation(
        &self,
        block: Block,
        start: BlockStart,
        end: BlockStart,
        entries: u32,
    ) -> bool {
        entries == 1
            && start.param == end.param
            && self
                .function
                .edge_targets(self.function.blocks[block as usize - 1].edge..start.edge)
                .any(|target| target == block)
            && self.is_bare(self.function.summaries[start.inst as usize - 1])
    }

    /// Ends every assignment at the top of a block: parameters arrive in their registers, the rest
    /// are loaded.
    #[inline]
    fn load_assignments(&mut self, params: &[VReg]) {
        for &param in params {
            let has_slot = self.settle_slot(param);
            self.arrivals[param.index()] = self.values[param.index()].reg.take();
            if let Some(reg) = self.arrivals[param.index()] {
                self.held.remove(reg);
                if let Some(to) = has_slot {
                    self.edits.push((self.inst, Edit::Store { from: self.regs.physical(reg), to }));
                }
            }
        }
        std::mem::take(&mut self.held).for_each(|reg| self.load(reg, self.inst));
    }

    /// The registers of a class that overlap no assignment.
    #[inline(always)]
    fn free(&self, class: Class) -> Mask {
        self.regs.all[class] & !self.regs.blocked(&self.held, class)
    }

    /// Assigns a free register to a value that has none.
    #[inline(always)]
    fn assign(&mut self, value: VReg, reg: AllocReg) {
        self.held.insert(reg);
        self.written.insert(reg);
        self.assignments[reg.index()] = Assignment { value, used: self.inst };
        self.values[value.index()].reg = Some(reg);
    }

    #[inline(always)]
    fn copy(&mut self, inst: Inst, from: AllocReg, to: AllocReg) {
        self.edits.push((
            inst,
            Edit::Move { from: self.regs.physical(from), to: self.regs.physical(to) },
        ));
    }

    /// Loads the value that is assigned to a register, just before `inst`. The caller frees the
    /// register.
    #[inline(always)]
    fn load(&mut self, reg: AllocReg, inst: Inst) {
        let (value, to) = (self.assignments[reg.index()].value, self.regs.physical(reg));
        let known = &mut self.values[value.index()];
        known.reg = None;
        if known.is_constant {
            return self.edits.push((inst, Edit::Rematerialise { constant: value, to }));
        }
        known.need_slot(inst, &mut self.dominance);
        self.unfinished.loads.push(self.edits.len() as u32);
        self.edits.push((inst, Edit::Load { from: value.0, to }));
    }

    /// Frees these registers for the instruction in hand, by loading their values after it.
    #[inline]
    fn evict(&mut self, regs: RegSet) {
        let evicted = regs.intersection(self.held);
        self.held = self.held.without(regs);
        evicted.for_each(|reg| self.load(reg, self.inst + 1));
    }

    /// Frees a register that the instruction does not use yet: a constant's, or the longest unused.
    #[inline(never)]
    fn make_room(&mut self, class: Class) -> AllocReg {
        let (regs, held, assignments, values, inst) =
            (self.regs, self.held, &*self.assignments, &*self.values, self.inst);
        let cost = move |reg: &AllocReg| {
            let mut cost = 0;
            regs.overlaps(*reg).intersection(held).for_each(|held| {
                let Assignment { value, used } = assignments[held.index()];
                let is_cheap = used != inst && values[value.index()].is_constant;
                cost = cost.max(if is_cheap { 0 } else { !used });
            });
            cost
        };
        let reg = regs_in(class, self.regs.all[class]).min_by_key(cost);
        let reg = reg.expect("a class in use has registers");
        self.evict(*self.regs.overlaps(reg));
        reg
    }

    /// At a value's definition: gives it a slot, if anything has asked for one.
    #[inline(always)]
    fn settle_slot(&mut self, value: VReg) -> Option<u32> {
        let known = &mut self.values[value.index()];
        if known.slot == NONE {
            return None;
        }
        self.dominance.define(&mut known.needs);
        let bytes = self.regs.slot_bytes[known.class];
        known.slot = self.slots.allocate(value, (known.class, bytes), self.inst, known.slot);
        Some(known.slot)
    }

    /// Stores a result that needs it, right after the instruction. A terminator's edges do that.
    /// The value gives up its register, so a use that the walk meets later needs a new one.
    #[inline(always)]
    fn store_result(&mut self, value: VReg, reg: AllocReg) {
        self.values[value.index()].reg = None;
        if let Some(to) = self.settle_slot(value)
            && self.inst + 1 != self.block_end
        {
            self.edits.push((self.inst + 1, Edit::Store { from: self.regs.physical(reg), to }));
        }
    }
}

impl Value {
    /// The first need that the walk meets is the last in the code.
    #[inline(always)]
    fn need_slot(&mut self, inst: Inst, dominance: &mut Dominance) {
        dominance.need(&mut self.needs);
        self.slot = if self.slot == NONE { inst } else { self.slot };
    }
}
