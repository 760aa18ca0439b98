//! Emission: the context in which an ISA encodes, and the instructions that every ISA has.

mod blocks;
mod frame;
mod landings;
mod marks;

use std::ops::{Deref, DerefMut};

use farrier_ir::{IndexMode, SourceLocation, TrapCode};
use farrier_regalloc::{Allocation, Edit, Location, Reg};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

pub(crate) use blocks::{Blocks, EmitInput, emit};
use landings::Landing;
pub(crate) use marks::Marks;

use crate::abi::ReturnInfo;
use crate::buffer::{Buffer, Label};
use crate::code::RelocTarget;
use crate::frame::{Area, Frame};
use crate::isa::{Encoding, Isa};
use crate::lower::{Destination, Memory};
use crate::platform::Platform;
use crate::vcode::{CallSite, Callee, Op, VCode};

/// The memory that emission works in.
#[derive(Debug)]
pub(crate) struct EmitBuffers<L> {
    code: Buffer<L>,
    traps: Vec<TrapStub>,
    /// Constants, by size and bits.
    pool: IndexMap<(u32, u128), Label, FxBuildHasher>,
    /// Each jump table's label, and where its entries of `table_entries` end.
    tables: Vec<(Label, usize)>,
    table_entries: Vec<Label>,
    /// One for each call that a `check_unwind` follows.
    landings: Vec<Landing>,
}

/// An instruction that traps, which a branch has asked for.
#[derive(Clone, Copy, Debug)]
struct TrapStub {
    code: TrapCode,
    location: Option<SourceLocation>,
    label: Label,
    /// The offset of the first branch to ask.
    asked: usize,
}

/// How far back a stub is looked for. Only where source locations tell them apart are there more.
const RECENT_STUBS: usize = 32;

impl<L> Default for EmitBuffers<L> {
    fn default() -> Self {
        let (code, traps, pool, tables, table_entries, landings) = Default::default();
        Self { code, traps, pool, tables, table_entries, landings }
    }
}

/// An address in real registers.
#[derive(Clone, Copy, Debug)]
pub struct RealAddress {
    /// The base.
    pub base: Reg,
    /// An index, and how it is added.
    pub index: Option<(Reg, IndexMode)>,
    /// The constant part. In the frame it may be beyond any immediate's range.
    pub offset: i32,
}

/// The table of the switch being encoded.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JumpTable {
    /// Its start. Each entry is the 32-bit signed distance from there to its target.
    pub start: Label,
    /// Where an index past its end goes.
    pub default: Label,
}

/// The context in which an ISA encodes. It dereferences to the code [`Buffer`].
pub struct Emitter<'a, I: Isa> {
    /// The target.
    pub isa: &'a I,
    /// The function's frame.
    pub frame: &'a Frame,
    /// What the encoder remembers.
    pub state: I::State,
    platform: &'a Platform,
    code: &'a VCode<I::Inst>,
    allocation: &'a Allocation,
    return_info: ReturnInfo,
    buffers: &'a mut EmitBuffers<I::LabelUse>,
    /// The current instruction's operands that have not been taken.
    operands: &'a [Location],
    /// For a branch: its label, and whether that is of its second edge.
    taken: (Label, bool),
    table: JumpTable,
    /// From the stack pointer up to the canonical frame address, unless unwinders go by the frame pointer.
    frame_offset: Option<i32>,
    canary_failure: Option<Label>,
    /// Where the current instruction came from, and the load that it does, if that is another.
    location: Option<SourceLocation>,
    folded_location: Option<SourceLocation>,
}

impl<I: Isa> Deref for Emitter<'_, I> {
    type Target = Buffer<I::LabelUse>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.buffers.code
    }
}

impl<I: Isa> DerefMut for Emitter<'_, I> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.buffers.code
    }
}

impl<I: Isa> Emitter<'_, I> {
    /// Takes the next operand, which may be in a slot: then it gives the slot's address.
    #[inline(always)]
    pub fn operand(&mut self) -> Result<Reg, RealAddress> {
        let location = self.operands[0];
        self.operands = &self.operands[1..];
        match location {
            Location::Reg(reg) => Ok(reg),
            Location::Slot(offset) => {
                let (base, offset) = self.frame.locate(Area::Spills, offset as i32);
                Err(RealAddress { base, index: None, offset })
            }
        }
    }

    /// Takes the next operand, which lowering asked to have in a register.
    #[inline(always)]
    pub fn reg(&mut self) -> Reg {
        let Some(&Location::Reg(reg)) = self.operands.split_off_first() else {
            unreachable!("the allocator keeps to constraints")
        };
        reg
    }

    /// Takes the next few operands.
    #[inline]
    pub fn regs<const N: usize>(&mut self) -> [Reg; N] {
        std::array::from_fn(|_| self.reg())
    }

    /// Takes the registers of an address, which are the last operands. The caller records the trap.
    #[inline(always)]
    pub fn address(&mut self, memory: &Memory) -> RealAddress {
        let base = self.reg();
        let index = memory.index.map(|mode| (self.reg(), mode));
        let offset = memory.area.map_or(memory.offset, |area| self.in_frame(area, memory.offset));
        RealAddress { base, index, offset }
    }

    /// Out of line, or every address would pay for a jump on its area.
    #[inline(never)]
    fn in_frame(&self, area: Area, offset: i32) -> i32 {
        self.frame.locate(area, offset).1
    }

    /// The label that a branch goes to, and whether it goes there when its test fails rather than
    /// when it holds. Otherwise it falls through.
    #[inline]
    pub fn destination(&mut self, destination: Destination) -> (Label, bool) {
        match destination.trap {
            Some(code) => (self.trap_label(code), destination.is_negated),
            None => (self.taken.0, self.taken.1 != destination.is_negated),
        }
    }

    /// The table of the switch being encoded.
    pub fn jump_table(&self) -> JumpTable {
        self.table
    }

    /// The label of an instruction, out of line, that traps with this code.
    pub fn trap_label(&mut self, code: TrapCode) -> Label {
        let (location, mut recent) =
            (self.location, self.buffers.traps.iter().rev().take(RECENT_STUBS));
        if let Some(stub) = recent.find(|stub| stub.code == code && stub.location == location) {
            return stub.label;
        }
        let (label, asked) = (self.label(), self.bytes.len());
        self.buffers.traps.push(TrapStub { code, location, label, asked });
        label
    }

    /// The label of a constant of 4, 8 or 16 bytes, aligned to its size, after the code.
    pub fn pooled(&mut self, bytes: u32, bits: u128) -> Label {
        let EmitBuffers { code, pool, .. } = &mut *self.buffers;
        *pool.entry((bytes, bits)).or_insert_with(|| code.label())
    }

    /// Says what a fault in the next instruction means, if anything.
    #[inline(always)]
    pub fn may_trap(&mut self, code: Option<TrapCode>) {
        if let Some(code) = code {
            if self.folded_location.is_some() {
                self.locate_folded_load();
            }
            self.note_trap(code);
        }
    }

    #[cold]
    fn locate_folded_load(&mut self) {
        self.folded_location.into_iter().for_each(|location| self.set_location(location));
    }
}

impl<I: Encoding> Emitter<'_, I> {
    #[inline(always)]
    fn edit(&mut self, edit: Edit) {
        let slot = |offset: u32| self.frame.locate(Area::Spills, offset as i32);
        match edit {
            Edit::Move { from, to } => I::copy(self, to, from),
            Edit::Store { from, to } => {
                let (base, offset) = slot(to);
                I::spill(self, from, base, offset);
            }
            Edit::Load { from, to } => {
                let (base, offset) = slot(from);
                I::reload(self, to, base, offset);
            }
            Edit::Rematerialise { constant, to } => {
                let constant =
                    self.code.constant(constant).expect("only constants are rematerialised");
                I::constant(self, to, constant);
            }
        }
    }

    #[inline(always)]
    fn op(&mut self, op: &Op<I::Inst>) {
        match *op {
            Op::Isa(ref inst) => I::encode(self, inst),
            Op::Arguments | Op::Jump | Op::CheckUnwind => {}
            Op::Trap(code) => self.trap(code),
            Op::Call(site) => self.call(site),
            Op::Return => self.ret(),
            Op::TailCall(site) => {
                let (callee, return_info) = self.call_site(site);
                self.tail_call(callee, return_info);
            }
        }
    }

    #[inline(never)]
    fn call(&mut self, site: u32) {
        let (callee, return_info) = self.call_site(site);
        let CallSite { tls, is_checked, saves_stack, .. } = self.code.calls[site as usize];
        let start = is_checked.then(|| self.begin_checked_call(saves_stack));
        match (tls, callee) {
            (Some(call), Callee::Far(RelocTarget::Symbol(data))) => {
                I::thread_local_call(self, data, call)
            }
            _ => I::call(self, callee, return_info),
        }
        start.into_iter().for_each(|start| self.note_checked_call(start));
        // Where an epilogue follows, or a jump to one, SEH asks no personality and ignores the frame pointer.
        if self.isa.system().unwinds_by_prologues() && (is_checked || self.frame.has_frame_pointer)
        {
            I::nop(self);
        }
        self.state = I::State::default();
        if return_info.pops > 0 {
            self.take_back_arguments(return_info);
        }
    }

    fn trap(&mut self, code: Option<TrapCode>) {
        code.into_iter().for_each(|code| self.note_trap(code));
        I::trap(self);
    }

    #[inline]
    fn call_site(&mut self, site: u32) -> (Callee<Reg>, ReturnInfo) {
        let CallSite { callee, return_info, .. } = self.code.calls[site as usize];
        (callee.map(|()| self.reg()), return_info)
    }

    /// Where nothing falls through, emits the trap stubs if their branches may soon not reach them.
    #[inline]
    fn keep_trap_stubs_near(&mut self) {
        if let (Some(interval), Some(&TrapStub { asked, .. })) =
            (I::TRAP_STUB_INTERVAL, self.buffers.traps.first())
            && self.bytes.len() >= asked + interval
        {
            self.trap_stubs();
        }
    }

    fn trap_stubs(&mut self) {
        for stub in 0..self.buffers.traps.len() {
            let TrapStub { code, location, label, .. } = self.buffers.traps[stub];
            self.bind(label);
            location.into_iter().for_each(|location| self.set_location(location));
            self.trap(Some(code));
        }
        self.buffers.traps.clear();
    }

    /// Emits what follows the blocks: trap stubs, constants and tables. Gives where the data starts.
    fn finish_out_of_line(&mut self) -> Label {
        self.canary_stub();
        self.trap_stubs();
        let EmitBuffers { code, pool, tables, table_entries, .. } = &mut *self.buffers;
        let data = code.here();
        if let Some(largest) = pool.keys().map(|&(bytes, _)| bytes).max() {
            code.align(largest);
            pool.sort_by_key(|&(bytes, _), _| std::cmp::Reverse(bytes));
            for ((bytes, bits), label) in pool.drain(..) {
                code.bind(label);
                code.bytes.extend_from_slice(&bits.to_le_bytes()[..bytes as usize]);
            }
        } else if !tables.is_empty() {
            code.align(4);
        }
        let mut start = 0;
        for (label, end) in tables.drain(..) {
            code.distance_table(label, &table_entries[start..end]);
            start = end;
        }
        table_entries.clear();
        data
    }
}
