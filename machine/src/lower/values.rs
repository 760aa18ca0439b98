//! The registers of each value.
//!
//! A value gets them when a use first asks, so one that has none is not needed. Constants and
//! addresses in the frame have registers but no definition.

use std::num::NonZero;

use farrier_ir::{Inst, Opcode, Type, Value};
use farrier_regalloc::{Operand, VReg};

use super::{Lower, LowerBuffers};
use crate::frame::Area;
use crate::isa::Isa;
use crate::opcode_set::OpcodeSet;
use crate::value_regs::{Parts, ValueRegs};
use crate::vcode::{Constant, VRegInfo};

/// The operations whose results may have other registers than new ones of their own.
static MAY_BE_SPECIAL: OpcodeSet = OpcodeSet::of(SPECIAL.split_at(2).1);

/// The same in a function that has slots.
static WITH_SLOTS: OpcodeSet = OpcodeSet::of(SPECIAL);

/// The first two can be addresses within slots.
const SPECIAL: &[Opcode] = {
    use Opcode::*;
    &[
        SlotAddr,
        Iadd,
        Const,
        Call,
        CallIndirect,
        High,
        Concat,
        Trunc,
        Bitcast,
        Uext,
        Sext,
        ReturnAddress,
        FrameAddress,
        TypeSelector,
    ]
};

#[derive(Clone, Copy, Debug)]
pub(super) struct ValueState {
    /// Its first register, or none until somebody asks.
    first: VReg,
    /// If it has several, their index in `LowerBuffers::lists`, counting from 1.
    list: Option<NonZero<u32>>,
    /// It needs no instruction of its own.
    is_settled: bool,
    /// A pre-selection analysis has said something about its registers.
    pub(super) has_facts: bool,
}

impl ValueState {
    pub(super) const FRESH: Self =
        Self { first: VReg::NONE, list: None, is_settled: false, has_facts: false };
}

impl LowerBuffers {
    /// The registers that a value was given, if any.
    pub(crate) fn registers_of(&self, value: Value) -> ValueRegs {
        let ValueState { first, list, .. } = self.values[value];
        let only = || Some(first).into_iter().filter(|&it| it != VReg::NONE).collect();
        list.map_or_else(only, |index| self.lists[index.get() as usize - 1])
    }
}

impl<I: Isa> Lower<'_, I> {
    /// Makes `value` an address in the frame.
    pub(super) fn point_at(&mut self, value: Value, area: Area, offset: i32) {
        let address = self.add_constant(Constant::Frame(area, offset));
        self.buffers.values[value].first = address;
    }

    pub(super) fn share(&mut self, value: Value, regs: ValueRegs) {
        self.set_regs(value, regs);
        self.settle(value);
    }

    #[inline]
    pub(super) fn set_regs(&mut self, value: Value, regs: ValueRegs) {
        let LowerBuffers { values, lists, .. } = &mut *self.buffers;
        let state = &mut values[value];
        (state.first, state.list) = (regs.first(), None);
        if regs.len() > 1 {
            lists.push(regs);
            state.list = NonZero::new(lists.len() as u32);
        }
    }

    /// The registers of a value that has several.
    #[inline(always)]
    fn list(&self, value: Value) -> Option<&ValueRegs> {
        self.buffers.values[value].list.map(|index| &self.buffers.lists[index.get() as usize - 1])
    }

    #[inline]
    pub(super) fn settle(&mut self, value: Value) {
        self.buffers.values[value].is_settled = true;
    }

    #[inline]
    pub(super) fn is_settled(&self, value: Value) -> bool {
        self.buffers.values[value].is_settled
    }

    /// Whether an instruction needs no code, now that all its uses have been lowered.
    #[inline(always)]
    pub(super) fn is_skipped(&self, value: Value, is_removable: bool) -> bool {
        let state = &self.buffers.values[value];
        state.is_settled | (is_removable & (state.first == VReg::NONE))
            || (is_removable && !self.is_used(state.first) && !self.is_needed(value))
    }

    /// Whether any register of a value is read by an instruction lowered so far.
    #[inline]
    pub fn is_needed(&self, value: Value) -> bool {
        match self.list(value) {
            Some(list) => list.iter().any(|&reg| self.is_used(reg)),
            None => self.has_regs(value) && self.is_used(self.buffers.values[value].first),
        }
    }

    /// Whether a register is read by an instruction lowered so far: by any, once its definition
    /// is being lowered.
    #[inline]
    pub fn is_used(&self, reg: VReg) -> bool {
        self.code.vregs[reg.index()].reads > 0
    }

    /// Keeps definitions that are read by no instruction emitted so far.
    #[inline(always)]
    pub(super) fn mark_used(&mut self, regs: &[VReg]) {
        regs.iter().for_each(|reg| self.code.vregs[reg.index()].reads += 1);
    }

    /// Whether it is known that exactly one operand or edge argument names this value.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.uses.is_some_and(|uses| uses.count(value) == 1)
    }

    /// The type whose registers hold a value. Only for loads, stores' operands and bitcasts can it
    /// differ from the IR's.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.selection.held_as(value).unwrap_or_else(|| self.function.ty(value))
    }

    #[inline]
    pub(super) fn has_regs(&self, value: Value) -> bool {
        self.buffers.values[value].first != VReg::NONE
    }

    /// The registers of a value.
    #[inline]
    pub fn regs(&mut self, value: Value) -> ValueRegs {
        let first = self.reg(value);
        match self.list(value) {
            Some(&list) => list,
            None => ValueRegs::from_iter([first]),
        }
    }

    /// The register of a value, if it has just one.
    #[inline(always)]
    pub(super) fn only_reg(&mut self, value: Value) -> Option<VReg> {
        Some(self.reg(value)).filter(|_| self.buffers.values[value].list.is_none())
    }

    /// Gives the first.
    #[inline(never)]
    fn assign_regs(&mut self, value: Value) -> VReg {
        let inst = self.inst(value);
        let special =
            if self.buffers.slot_offsets.is_empty() { &MAY_BE_SPECIAL } else { &WITH_SLOTS };
        let is_ordinary = !special.contains(inst.op) & !self.buffers.values[value].has_facts;
        match self.parts.get(inst.ty) {
            Parts { ty, count: 1 } if is_ordinary => {
                let reg = self.temp(ty);
                self.buffers.values[value].first = reg;
                reg
            }
            Parts { ty, count: 1 } if inst.op == Opcode::Const => {
                let reg = self.constant(ty, inst.bits());
                self.buffers.values[value].first = reg;
                reg
            }
            _ => self.assign_any_regs(value),
        }
    }

    #[inline(never)]
    fn assign_any_regs(&mut self, value: Value) -> VReg {
        let inst = self.inst(value);
        match inst.op {
            Opcode::Const => {
                let regs = self.constant_regs(inst.ty, inst.bits());
                self.set_regs(value, regs);
            }
            Opcode::SlotAddr => {
                let offset = self.slot_offset(inst.slot());
                self.point_at(value, Area::Slots, offset);
                self.settle(value);
            }
            Opcode::Iadd if let Some((slot, distance)) = self.within_slot(value) => {
                let offset = self.slot_offset(slot);
                self.point_at(value, Area::Slots, offset.wrapping_add(distance));
                self.settle(value);
            }
            Opcode::ReturnAddress => {
                let held = self.return_address.unwrap_or_else(|| self.temp(inst.ty));
                self.return_address = Some(held);
                self.share(value, ValueRegs::from_iter([held]));
            }
            Opcode::FrameAddress => {
                self.code.needs.has_frame_record = true;
                self.point_at(value, Area::Record, 0);
                self.settle(value);
            }
            Opcode::TypeSelector => {
                let position = self.code.selected_types.insert_full(inst.symbol()).0;
                let regs = self.constant_regs(inst.ty, position as u128 + 1);
                self.share(value, regs);
            }
            Opcode::Call | Opcode::CallIndirect if let Some(bytes) = self.struct_result(inst) => {
                let offset = self.reserve_struct(bytes);
                self.point_at(value, Area::Slots, offset);
            }
            _ if self.is_renaming(value) => self.assign_renamed(value),
            _ => {
                let regs = self.temps(self.ty(value));
                self.set_regs(value, regs);
            }
        }
        self.buffers.values[value].first
    }

    /// The size of the struct that a call returns, unless it is more aligned than the stack.
    fn struct_result(&self, call: &Inst) -> Option<u32> {
        let result =
            self.declarations.callee_signature(call)?.results.first()?.aggregate.as_ref()?;
        (result.align <= I::STACK_ALIGN).then_some(result.bytes)
    }

    /// The registers of a value that is held as `ty`, or of a constant that can be.
    #[inline]
    pub(super) fn regs_as(&mut self, value: Value, ty: Type) -> ValueRegs {
        let inst = &self.function[value];
        if inst.ty != ty && inst.op == Opcode::Const {
            self.constant_regs(ty, inst.bits())
        } else {
            self.regs(value)
        }
    }

    /// The first, and usually only, register of a value.
    #[inline]
    pub fn reg(&mut self, value: Value) -> VReg {
        match self.buffers.values[value].first {
            VReg::NONE => self.assign_regs(value),
            first => first,
        }
    }

    /// A use of a value in a register.
    #[inline]
    pub fn read(&mut self, value: Value) -> Operand {
        Operand::read(self.reg(value))
    }

    /// The definition of a value in a register.
    #[inline]
    pub fn write(&mut self, value: Value) -> Operand {
        Operand::write(self.reg(value))
    }

    /// A use of `reg`, or of the zero register if it is the integer 0. Not for a tied operand, nor
    /// for a field in which the zero register's number means something else.
    #[inline]
    pub fn read_or_zero(&self, reg: VReg) -> Operand {
        match I::ZERO {
            Some(zero) if self.int_in(reg) == Some(0) => Operand::non_allocatable(zero),
            _ => Operand::read(reg),
        }
    }

    /// A new register for a type that fits one.
    #[inline]
    pub fn temp(&mut self, ty: Type) -> VReg {
        self.code.vregs.push(VRegInfo { constant: u32::MAX, reads: 0 });
        self.code.function.add_value(self.isa.class(ty))
    }

    /// An operand for a register that one instruction may destroy at any moment.
    #[inline]
    pub fn scratch(&mut self, ty: Type) -> Operand {
        Operand::write(self.temp(ty)).early()
    }

    #[inline]
    pub(super) fn temps(&mut self, ty: Type) -> ValueRegs {
        let parts = self.parts.get(ty);
        (0..parts.count).map(|_| self.temp(parts.ty)).collect()
    }
}
