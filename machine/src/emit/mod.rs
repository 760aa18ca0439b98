//! Emission: the context in which an ISA encodes, and the instructions that every ISA has.

mod blocks;

use std::ops::{Deref, DerefMut};

use farrier_ir::{IndexMode, TrapCode};
use farrier_regalloc::{Allocation, Edit, Location, Reg};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

pub(crate) use blocks::{Blocks, Source, emit};

use crate::vcode::{CallSite, Op, VCode};
use crate::{Area, Buffer, Callee, Destination, Encoding, Frame, Isa, Label, Memory, Platform};
use crate::{Returning, Unwind};

/// The memory that emission works in.
#[derive(Debug)]
pub(crate) struct EmitBuffers<L> {
    code: Buffer<L>,
    /// The trap stubs that branches have asked for, each with the offset of the first to ask.
    traps: Vec<(TrapCode, Label, usize)>,
    /// Constants, by size and bits.
    pool: IndexMap<(u32, u128), Label, FxBuildHasher>,
    /// Each jump table's label, and where its rows of `table_rows` end.
    tables: Vec<(Label, usize)>,
    table_rows: Vec<Label>,
}

impl<L> Default for EmitBuffers<L> {
    fn default() -> Self {
        let (code, traps, pool, tables, table_rows) = Default::default();
        Self { code, traps, pool, tables, table_rows }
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
    returning: Returning,
    buffers: &'a mut EmitBuffers<I::LabelUse>,
    /// The current instruction's operands that have not been taken.
    operands: &'a [Location],
    /// For a branch: its label, and whether that is of its second edge.
    taken: (Label, bool),
    table: JumpTable,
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
    #[inline]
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
    #[inline]
    pub fn reg(&mut self) -> Reg {
        self.operand().expect("the allocator keeps to constraints")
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
        if let Some(&(_, label, _)) = self.buffers.traps.iter().find(|stub| stub.0 == code) {
            return label;
        }
        let label = self.label();
        self.buffers.traps.push((code, label, self.bytes.len()));
        label
    }

    /// The label of a constant of 4, 8 or 16 bytes, aligned to its size, after the code.
    pub fn pooled(&mut self, bytes: u32, bits: u128) -> Label {
        let EmitBuffers { code, pool, .. } = &mut *self.buffers;
        *pool.entry((bytes, bits)).or_insert_with(|| code.label())
    }

    /// Tells unwinders that the stack pointer is now at this [depth](Frame).
    pub fn note_depth(&mut self, depth: u32) {
        let (register, offset) = (self.platform.dwarf_stack_pointer, self.below_top(depth));
        self.unwind(Unwind::Frame { register, offset });
    }

    /// Tells unwinders to go by another register, which points at this [depth](Frame).
    pub fn note_base(&mut self, base: Reg, depth: u32) {
        let (register, offset) = (self.isa.dwarf_number(base), self.below_top(depth));
        self.unwind(Unwind::Frame { register, offset });
    }

    /// Tells unwinders that a register has been saved at this [depth](Frame).
    pub fn note_saved(&mut self, reg: Reg, depth: u32) {
        let (register, offset) = (self.isa.dwarf_number(reg), -self.below_top(depth));
        self.unwind(Unwind::Saved { register, offset });
    }

    /// How far a depth is below the canonical frame address.
    #[inline]
    fn below_top(&self, depth: u32) -> i32 {
        (depth + self.returning.popped_for_unwinders()) as i32
    }
}

impl<I: Encoding> Emitter<'_, I> {
    #[inline]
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

    #[inline]
    fn op(&mut self, op: &Op<I::Inst>) {
        match *op {
            Op::Isa(ref inst) => I::encode(self, inst),
            Op::Arguments | Op::Jump => {}
            Op::Trap(code) => self.trap(code),
            Op::Call(site) => {
                let (callee, returning) = self.call_site(site);
                I::call(self, callee, returning);
                self.state = I::State::default();
                if returning.pops > 0 {
                    self.take_back_arguments(returning);
                }
            }
            Op::Return => {
                let pops = self.returning.pops + self.frame.growth;
                self.leave(|e| I::ret(e, Returning { pops, ..e.returning }));
            }
            Op::TailCall(site) => {
                let (callee, returning) = self.call_site(site);
                let spare = self.returning.pops + self.frame.growth - returning.pops;
                self.leave(|e| {
                    if spare > 0 {
                        I::move_stack(e, spare as i32, true);
                    }
                    I::tail_call(e, callee);
                });
            }
        }
    }

    fn trap(&mut self, code: TrapCode) {
        self.may_trap(Some(code));
        I::trap(self);
    }

    #[inline]
    fn call_site(&mut self, site: u32) -> (Callee<Reg>, Returning) {
        let CallSite { callee, returning } = self.code.calls[site as usize];
        (callee.map(|()| self.reg()), returning)
    }

    /// Lowers the stack pointer again, just after a call whose callee has popped.
    fn take_back_arguments(&mut self, returning: Returning) {
        let (depth, popped) = (self.frame.depth(), returning.popped_for_unwinders());
        let is_noted = popped > 0 && !self.frame.has_frame_pointer;
        if is_noted {
            let offset = self.below_top(depth - popped);
            self.unwind_in_last_byte(Unwind::Popped { offset });
        }
        I::move_stack(self, -(returning.pops as i32), false);
        if is_noted {
            self.note_depth(depth);
        }
    }

    /// Tells unwinders that the stack pointer is as a call leaves it, at this depth.
    fn note_boundary(&mut self, depth: u32) {
        self.note_depth(depth);
        if self.platform.return_address_bytes > 0 {
            let (register, offset) = (self.platform.dwarf_return_address, -self.below_top(depth));
            self.unwind(Unwind::Saved { register, offset });
        }
    }

    fn enter(&mut self) {
        let Frame { growth, entry_depth, .. } = *self.frame;
        if self.returning.popped_for_unwinders() > 0 {
            self.note_boundary(entry_depth - growth);
        }
        if growth > 0 {
            I::move_stack(self, -(growth as i32), true);
            self.note_boundary(entry_depth);
        }
        I::prologue(self);
        if self.frame.has_frame_pointer {
            I::copy(self, I::FRAME_POINTER, I::STACK_POINTER);
            self.note_base(I::FRAME_POINTER, self.frame.depth());
        }
    }

    fn leave(&mut self, exit: impl FnOnce(&mut Self)) {
        if self.frame.depth() == self.frame.entry_depth {
            return exit(self);
        }
        self.unwind(Unwind::Remember);
        if self.frame.has_frame_pointer {
            I::copy(self, I::STACK_POINTER, I::FRAME_POINTER);
            self.note_depth(self.frame.depth());
        }
        I::epilogue(self);
        exit(self);
        self.unwind(Unwind::Restore);
    }

    /// Where nothing falls through, emits the trap stubs if their branches may soon not reach them.
    #[inline]
    fn keep_trap_stubs_near(&mut self) {
        if let (Some(interval), Some(&(.., asked))) =
            (I::TRAP_STUB_INTERVAL, self.buffers.traps.first())
            && self.bytes.len() >= asked + interval
        {
            self.trap_stubs();
        }
    }

    fn trap_stubs(&mut self) {
        for stub in 0..self.buffers.traps.len() {
            let (code, label, _) = self.buffers.traps[stub];
            self.bind(label);
            self.trap(code);
        }
        self.buffers.traps.clear();
    }

    /// Emits what follows the blocks: trap stubs, constants and tables. Gives where the data starts.
    fn finish_out_of_line(&mut self) -> Label {
        self.trap_stubs();
        let EmitBuffers { code, pool, tables, table_rows, .. } = &mut *self.buffers;
        let data = code.here();
        pool.sort_by_key(|&(bytes, _), _| std::cmp::Reverse(bytes));
        match pool.first() {
            Some((&(largest, _), _)) => code.align(largest),
            None if !tables.is_empty() => code.align(4),
            None => {}
        }
        for ((bytes, bits), label) in pool.drain(..) {
            code.bind(label);
            code.bytes.extend_from_slice(&bits.to_le_bytes()[..bytes as usize]);
        }
        let mut start = 0;
        for (label, end) in tables.drain(..) {
            code.distance_table(label, &table_rows[start..end]);
            start = end;
        }
        table_rows.clear();
        data
    }
}
