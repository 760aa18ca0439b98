//! Every write to a register or slot, indexed so that the last one before any moment is quick to find.

use std::ops::Range;

use super::{Site, Subject};
use crate::bins::set_bits;
use crate::registers::MAX_CLASSES;
use crate::{Block, Class, Edit, Inst, Location, Units, VReg};

/// A moment, as the number of writes that come before it in the listing.
pub(super) type Time = u32;

/// What a write puts in its location.
#[derive(Clone, Copy)]
pub(super) enum Contents {
    Value(VReg),
    Copy(Location),
    Rubbish,
}

#[derive(Clone, Copy)]
pub(super) struct Write {
    pub(super) site: Site,
    pub(super) location: Location,
    pub(super) class: Class,
    pub(super) contents: Contents,
}

/// A use, which expects `value` in `location`.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub(super) inst: Inst,
    pub(super) value: VReg,
    pub(super) location: Location,
    pub(super) block: Block,
    pub(super) time: Time,
}

pub(super) struct History<'a> {
    subject: Subject<'a>,
    pub(super) writes: Vec<Write>,
    pub(super) reads: Vec<Read>,
    pub(super) blocks: Vec<Range<Time>>,
    pub(super) edges: Vec<Range<Time>>,
    /// For each cell, the times of its writes. The units come first, then the spill area's grains.
    cells: Vec<Vec<Time>>,
    /// The size of the smallest slot.
    grain: u32,
}

const UNIT_CELLS: usize = 64 * MAX_CLASSES;

impl<'a> History<'a> {
    pub(super) fn new(subject: Subject<'a>) -> Self {
        let Subject { function, registers, allocation } = subject;
        let sizes = registers.bins.slot_bytes.0.into_iter().filter(|&bytes| bytes != 0);
        let grain = sizes.min().unwrap_or(1);
        let cells = vec![Vec::new(); UNIT_CELLS + (allocation.spill_bytes() / grain) as usize];
        let (writes, reads, blocks, edges) = Default::default();
        let mut history = Self { subject, writes, reads, blocks, edges, cells, grain };
        let mut edits = allocation.edits().iter().peekable();
        for block in 0..function.block_count() {
            let start = history.now();
            for inst in function.insts(block) {
                while let Some(&(_, edit)) = edits.next_if(|&&(before, _)| before == inst) {
                    history.add_edit(edit, Site::Inst(inst));
                }
                history.add_inst(block, inst);
            }
            history.blocks.push(start..history.now());
            for edge in function.edges(block) {
                let start = history.now();
                for &edit in allocation.edge_edits(edge) {
                    history.add_edit(edit, Site::Edge(edge));
                }
                history.edges.push(start..history.now());
            }
        }
        history
    }

    fn now(&self) -> Time {
        self.writes.len() as Time
    }

    fn cells_of(&self, location: Location, class: Class) -> impl Iterator<Item = usize> + use<> {
        let (registers, grain) = (self.subject.registers, self.grain);
        let (bank, mut units, mut grains) = (registers.class(class).bank, 0, 0..0);
        match location {
            Location::Reg(reg) => units = registers.units(reg).0[usize::from(bank)],
            Location::Slot(at) => {
                grains = at / grain..(at + registers.class(class).slot_bytes) / grain
            }
        }
        let units = set_bits(units).map(move |unit| 64 * usize::from(bank) + unit);
        units.chain(grains.map(|grain| UNIT_CELLS + grain as usize))
    }

    fn add_write(&mut self, write: Write) {
        let now = self.now();
        self.cells_of(write.location, write.class).for_each(|cell| self.cells[cell].push(now));
        self.writes.push(write);
    }

    fn add_edit(&mut self, edit: Edit, site: Site) {
        let (location, class, contents) = match edit {
            Edit::Move { from, to } => {
                (Location::Reg(to), to.class(), Contents::Copy(Location::Reg(from)))
            }
            Edit::Store { from, to } => {
                (Location::Slot(to), from.class(), Contents::Copy(Location::Reg(from)))
            }
            Edit::Load { from, to } => {
                (Location::Reg(to), to.class(), Contents::Copy(Location::Slot(from)))
            }
            Edit::Remake { constant, to } => {
                let function = self.subject.function;
                let is_constant =
                    constant.0 < function.value_count() && function.is_constant(constant);
                let contents =
                    if is_constant { Contents::Value(constant) } else { Contents::Rubbish };
                (Location::Reg(to), to.class(), contents)
            }
        };
        self.add_write(Write { site, location, class, contents });
    }

    fn add_inst(&mut self, block: Block, inst: Inst) {
        let Subject { function, allocation, .. } = self.subject;
        let (site, before) = (Site::Inst(inst), self.now());
        self.add_clobbers(function.clobbers(inst), site);
        let operands = function.operands(inst).iter().zip(allocation.locations(function, inst));
        for (def, &location) in operands.clone().filter(|(operand, _)| operand.is_def()) {
            let (class, contents) = (function.class(def.value()), Contents::Value(def.value()));
            self.add_write(Write { site, location, class, contents });
        }
        for (operand, &location) in operands {
            let (value, time) =
                (operand.value(), if operand.is_late() { self.now() } else { before });
            if !operand.is_def() && value != VReg::NONE {
                self.reads.push(Read { inst, value, location, block, time });
            }
        }
    }

    fn add_clobbers(&mut self, units: Units, site: Site) {
        if units == Units::default() {
            return;
        }
        let now = self.now();
        for (bank, mask) in units.0.into_iter().enumerate() {
            set_bits(mask).for_each(|unit| self.cells[64 * bank + unit].push(now));
        }
        let (location, class) = (Location::Slot(0), Class(0));
        self.writes.push(Write { site, location, class, contents: Contents::Rubbish });
    }

    /// The last write during `span` that touches any part of a location.
    pub(super) fn last_write(
        &self,
        location: Location,
        class: Class,
        span: Range<Time>,
    ) -> Option<Time> {
        if span.is_empty() {
            return None;
        }
        let last_in = |cell: usize| {
            let times = &self.cells[cell];
            times[..times.partition_point(|&time| time < span.end)].last().copied()
        };
        self.cells_of(location, class).filter_map(last_in).max().filter(|&time| time >= span.start)
    }
}
