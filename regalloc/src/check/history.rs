//! What each block and each edge leaves in the registers and slots that it writes.
//!
//! One forward walk sees through the copies, so that every write and every use is stated in terms of
//! what was there when its block or edge began.

use std::ops::Range;

use super::{Site, Subject};
use crate::allocation::{Edit, Location};
use crate::function::{Block, Edge, Inst};
use crate::operand::VReg;
use crate::reg_set::set_bits;
use crate::registers::{Class, MAX_CLASSES, Units};

/// A program point, as the number of writes that come before it in the listing.
pub(super) type Time = u32;

/// Where the contents of a location come from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// The value was defined or rematerialised at this site, in the same block or edge.
    Value(VReg, Site),
    /// They were in this location when the block or edge began.
    Initial(Location),
    /// They were clobbered, or partly overwritten, at this site.
    Lost(Site),
}

#[derive(Clone, Copy)]
pub(super) struct Contents {
    pub(super) origin: Origin,
    /// The last slot that has held them while an instruction ran.
    pub(super) spill_slot: Option<u32>,
}

impl From<Origin> for Contents {
    fn from(origin: Origin) -> Self {
        Self { origin, spill_slot: None }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Write {
    pub(super) site: Site,
    /// The block that it is in, or that its edge leaves.
    pub(super) block: Block,
    pub(super) location: Location,
    pub(super) class: Class,
    pub(super) contents: Contents,
}

/// A use, which expects `value` in `location` and finds `contents`.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub(super) inst: Inst,
    pub(super) block: Block,
    pub(super) value: VReg,
    pub(super) location: Location,
    pub(super) contents: Contents,
}

pub(super) struct History<'a> {
    subject: Subject<'a>,
    pub(super) writes: Vec<Write>,
    /// The uses that remain to be proved: not those whose value plainly comes from their own block.
    pub(super) reads: Vec<Read>,
    blocks: Vec<Range<Time>>,
    edges: Vec<Range<Time>>,
    /// For each cell, the time of its last write in each block and edge that has one. The units
    /// come first, then the spill area in pieces of `cell_bytes`.
    cells: Vec<Vec<Time>>,
    /// The size of the smallest slot.
    cell_bytes: u32,
    /// While it is being built: the block in hand, and when that or its edge in hand began.
    block: Block,
    start: Time,
}

const UNIT_CELLS: usize = 64 * MAX_CLASSES;

impl<'a> History<'a> {
    pub(super) fn new(subject: Subject<'a>) -> Self {
        let Subject { function, registers, allocation, .. } = subject;
        let sizes = registers.regs.slot_bytes.0.into_iter().filter(|&bytes| bytes != 0);
        let cell_bytes = sizes.min().unwrap_or(1);
        let cells = vec![Vec::new(); UNIT_CELLS + (allocation.spill_bytes() / cell_bytes) as usize];
        let (writes, reads, blocks, edges, block, start) = Default::default();
        let mut history =
            Self { subject, writes, reads, blocks, edges, cells, cell_bytes, block, start };
        let mut edits = allocation.edits().iter().peekable();
        for block in 0..function.block_count() {
            (history.block, history.start) = (block, history.now());
            for inst in function.insts(block) {
                while let Some(&(_, edit)) = edits.next_if(|&&(before, _)| before == inst) {
                    history.add_edit(edit, Site::Inst(inst));
                }
                history.add_inst(inst);
            }
            history.blocks.push(history.start..history.now());
            for edge in function.edges(block) {
                history.start = history.now();
                for &edit in allocation.edge_edits(edge) {
                    history.add_edit(edit, Site::Edge(edge));
                }
                history.edges.push(history.start..history.now());
            }
        }
        history
    }

    /// What a location holds after the block's terminator.
    pub(super) fn after_block(&self, block: Block, location: Location, class: Class) -> Contents {
        self.after(self.blocks[block as usize].clone(), location, class)
    }

    /// What a location holds after the edge's edits.
    pub(super) fn after_edge(&self, edge: Edge, location: Location, class: Class) -> Contents {
        self.after(self.edges[edge as usize].clone(), location, class)
    }

    /// The writes to any part of a location that are nearest to the start of `block` in the
    /// listing: the one before, and the one after.
    pub(super) fn nearest_writes(
        &self,
        block: Block,
        location: Location,
        class: Class,
    ) -> [Option<&Write>; 2] {
        let (start, mut before, mut after) = (self.blocks[block as usize].start, None, Time::MAX);
        for cell in self.cells_of(location, class) {
            let times = &self.cells[cell];
            let (earlier, later) = times.split_at(times.partition_point(|&time| time < start));
            before = before.max(earlier.last().copied());
            after = later.first().map_or(after, |&first| first.min(after));
        }
        [before.unwrap_or(Time::MAX), after].map(|time| self.writes.get(time as usize))
    }

    fn after(&self, span: Range<Time>, location: Location, class: Class) -> Contents {
        if span.is_empty() {
            return Origin::Initial(location).into();
        }
        let last_in = |cell: usize| {
            let times = &self.cells[cell];
            times[..times.partition_point(|&time| time < span.end)].last().copied()
        };
        let last = self.cells_of(location, class).filter_map(last_in).max();
        self.left_by(last.filter(|&time| time >= span.start), location, class)
    }

    /// What a location holds, given the last write to any part of it in its block or edge.
    fn left_by(&self, last: Option<Time>, location: Location, class: Class) -> Contents {
        match last.map(|time| &self.writes[time as usize]) {
            None => Origin::Initial(location).into(),
            Some(write) if write.location == location && write.class == class => write.contents,
            Some(write) => Origin::Lost(write.site).into(),
        }
    }

    fn now(&self) -> Time {
        self.writes.len() as Time
    }

    fn cells_of(&self, location: Location, class: Class) -> impl Iterator<Item = usize> + use<> {
        let (registers, size) = (self.subject.registers, self.cell_bytes);
        let (info, mut units, mut pieces) = (registers.class(class), 0, 0..0);
        let bank = usize::from(info.bank);
        match location {
            Location::Reg(reg) => units = registers.units(reg).0[bank],
            Location::Slot(at) => pieces = at / size..(at + info.slot_bytes) / size,
        }
        let units = set_bits(units).map(move |unit| 64 * bank + unit);
        units.chain(pieces.map(|piece| UNIT_CELLS + piece as usize))
    }

    /// What a location holds now, for the edits at the site `edit` or else for an instruction.
    fn read(&self, location: Location, class: Class, edit: Option<Site>) -> Contents {
        let times = self.cells_of(location, class).filter_map(|cell| self.cells[cell].last());
        let last = times.copied().max().filter(|&time| time >= self.start);
        let mut contents = self.left_by(last, location, class);
        // A slot that one run of edits both writes and reads is a temporary.
        if let Location::Slot(offset) = location
            && last.is_none_or(|time| Some(self.writes[time as usize].site) != edit)
        {
            contents.spill_slot = Some(offset);
        }
        contents
    }

    /// Notes that the write which is about to be added touches a cell.
    fn touch(&mut self, cell: usize) {
        let now = self.now();
        match self.cells[cell].last_mut() {
            Some(last) if *last >= self.start => *last = now,
            _ => self.cells[cell].push(now),
        }
    }

    fn add_write(&mut self, site: Site, location: Location, class: Class, contents: Contents) {
        self.cells_of(location, class).for_each(|cell| self.touch(cell));
        self.writes.push(Write { site, block: self.block, location, class, contents });
    }

    fn add_edit(&mut self, edit: Edit, site: Site) {
        let (from, to, class) = match edit {
            Edit::Move { from, to } => (Location::Reg(from), Location::Reg(to), to.class()),
            Edit::Store { from, to } => (Location::Reg(from), Location::Slot(to), from.class()),
            Edit::Load { from, to } => (Location::Slot(from), Location::Reg(to), to.class()),
            Edit::Rematerialise { constant, to } => {
                let function = self.subject.function;
                let is_constant =
                    constant.0 < function.value_count() && function.is_constant(constant);
                let origin =
                    if is_constant { Origin::Value(constant, site) } else { Origin::Lost(site) };
                return self.add_write(site, Location::Reg(to), to.class(), origin.into());
            }
        };
        self.add_write(site, to, class, self.read(from, class, Some(site)));
    }

    fn add_inst(&mut self, inst: Inst) {
        let (Subject { function, allocation, .. }, site) = (self.subject, Site::Inst(inst));
        let operands = function.operands(inst).iter().zip(allocation.locations(function, inst));
        let uses = operands.clone().filter(|(operand, _)| !operand.is_def());
        for (operand, &location) in uses.clone().filter(|(operand, _)| !operand.is_late()) {
            self.add_read(inst, operand.value(), location);
        }
        self.add_clobbers(function.clobbers(inst), site);
        for (def, &location) in operands.filter(|(operand, _)| operand.is_def()) {
            let contents = Origin::Value(def.value(), site).into();
            self.add_write(site, location, function.class(def.value()), contents);
        }
        for (operand, &location) in uses.filter(|(operand, _)| operand.is_late()) {
            self.add_read(inst, operand.value(), location);
        }
    }

    fn add_read(&mut self, inst: Inst, value: VReg, location: Location) {
        let function = self.subject.function;
        if value == VReg::NONE {
            return;
        }
        let contents = self.read(location, function.class(value), None);
        let is_proved = matches!(contents.origin, Origin::Value(found, _) if found == value);
        if !is_proved || function.returns_twice {
            self.reads.push(Read { inst, block: self.block, value, location, contents });
        }
    }

    fn add_clobbers(&mut self, units: Units, site: Site) {
        if units == Units::default() {
            return;
        }
        for (bank, mask) in units.0.into_iter().enumerate() {
            set_bits(mask).for_each(|unit| self.touch(64 * bank + unit));
        }
        // No location is this one, so whatever it touches is lost.
        let (location, contents) = (Location::Slot(u32::MAX), Origin::Lost(site).into());
        self.writes.push(Write { site, block: self.block, location, class: Class(0), contents });
    }
}
