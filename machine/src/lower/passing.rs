//! Puts values where a [`Layout`] says, and takes them from there. Arguments and results alike are
//! *outgoing* on one side and *incoming* on the other.

use farrier_ir::{Access, Aggregate, Extension, Function, Param, Type, Value};
use farrier_regalloc::{Operand, Reg, VReg};

use super::{Address, Lower};
use crate::abi::{ArgLocation, Layout, PassMode, Passing, StructLocation};
use crate::frame::Area;
use crate::isa::Lowering;
use crate::value_regs::ValueRegs;
use crate::vcode::Constant;

/// Work on an incoming value that must wait for the instruction that defines it.
pub(super) enum Deferred {
    Load { to: VReg, ty: Type, offset: u32 },
    Store { from: VReg, ty: Type, to: Address },
    Copy { to: Address, offset: u32, bytes: u32 },
    ClearUpperHalf { to: VReg, from: VReg },
    Reinterpret { to: (ValueRegs, Type), from: (ValueRegs, Type) },
    Dereference { to: Value, pointer: VReg },
    PopX87 { to: Address },
}

/// Mostly empty, and so not allocated.
pub(super) type Pending = Vec<Deferred>;

/// Nothing on the stack is less aligned than this.
const WORD_ALIGN: u8 = 4;

/// Whether only [`Lowering::align_down`] finds its place. One that wants over 16 bytes is refused,
/// or is aligned by its caller.
#[inline]
fn is_overaligned<I: Lowering>(aggregate: &Aggregate) -> bool {
    I::STACK_ALIGN < aggregate.align && aggregate.align <= 16
}

impl<I: Lowering> Lower<'_, I> {
    /// Gives each struct parameter its place: among the stack arguments if all of it is there and
    /// aligned, else in a slot.
    pub(super) fn place_struct_params(&mut self) {
        let (function, declared) = (self.function, &self.function.signature().params);
        for (at, (&param, declared)) in
            function.params(Function::ENTRY).iter().zip(declared).enumerate()
        {
            let layout = self.layout;
            if let (PassMode::Struct(index), Some(aggregate)) =
                (layout.params[at].mode, &declared.aggregate)
                && !is_overaligned::<I>(aggregate)
            {
                let (area, offset) = match layout.structs[usize::from(index)].rest {
                    Some((0, offset)) if offset % aggregate.align == 0 => {
                        (Area::Incoming, offset as i32)
                    }
                    _ => (Area::Slots, self.reserve_struct(aggregate.bytes)),
                };
                self.point_at(param, area, offset);
            }
        }
    }

    /// A struct that is more aligned than the stack has no fixed place in the frame. This defines
    /// its address.
    #[inline]
    pub(super) fn place_if_overaligned(&mut self, value: Value, declared: &Param) {
        if let Some(aggregate) = declared.aggregate.as_ref().filter(|it| is_overaligned::<I>(it)) {
            let slack = aggregate.align - I::STACK_ALIGN;
            let highest = self.reserve_struct(aggregate.bytes + slack).wrapping_add_unsigned(slack);
            let (to, from) =
                (self.reg(value), self.add_constant(Constant::Frame(Area::Slots, highest)));
            I::align_down(self, to, from);
        }
    }

    /// There may be more values than `params`, if they are variadic.
    #[inline]
    pub(super) fn pass_outgoing(
        &mut self,
        values: &[Value],
        params: &[Param],
        passings: &[Passing],
        layout: &Layout,
        memory: Address,
    ) {
        for (at, (&value, passing)) in values.iter().zip(passings).enumerate() {
            if let (PassMode::Direct, ArgLocation::Reg(to)) = (passing.mode, passing.places[0])
                && let Some(reg) = self.only_reg(value)
            {
                self.buffers.gathered.push(Operand::read(reg).fixed(to));
            } else {
                self.convert_outgoing(value, params.get(at), passing, layout, memory);
            }
        }
    }

    #[inline(never)]
    fn convert_outgoing(
        &mut self,
        value: Value,
        param: Option<&Param>,
        passing: &Passing,
        layout: &Layout,
        memory: Address,
    ) {
        let (mut regs, ty) = (self.regs(value), self.function.ty(value));
        match (passing.mode, param) {
            (PassMode::Struct(index), _) => {
                return self.outgoing_struct(
                    regs.first(),
                    &layout.structs[usize::from(index)],
                    memory,
                );
            }
            (PassMode::X87 { count, stride }, _) => {
                let start = self.pointed_at(regs.first());
                let numbers = (0..count).rev().map(|at| start.plus((at * stride).into()));
                return numbers.for_each(|number| I::transfer_x87(self, true, number));
            }
            (_, Some(Param { aggregate: Some(aggregate), .. })) => {
                regs = ValueRegs::from_iter([self.padded_copy(regs.first(), aggregate.bytes)]);
            }
            (PassMode::Mirrored, _) if let ArgLocation::Reg(mirror) = passing.places[1] => {
                let integer = Type::int_of_bytes(ty.bytes()).unwrap_or(ty);
                let bits = self.temps(integer);
                self.reinterpret((bits, integer), (regs, ty));
                self.buffers.gathered.push(Operand::read(bits.first()).fixed(mirror));
            }
            (PassMode::Reference, _) => regs = ValueRegs::from_iter([self.stored_copy(value)]),
            (_, Some(&Param { extension, .. }))
                if ty.bytes() < 4 && extension != Extension::None =>
            {
                let narrow = std::mem::replace(&mut regs, self.temps(Type::I32));
                I::extend(self, regs.first(), narrow.first(), ty, extension == Extension::Sign);
            }
            _ if passing.ty != ty => {
                let own = std::mem::replace(&mut regs, self.temps(passing.ty));
                self.reinterpret((regs, passing.ty), (own, ty));
            }
            _ => {}
        }
        self.outgoing_regs(regs, passing, memory);
    }

    #[inline(always)]
    pub(super) fn outgoing_regs(&mut self, regs: ValueRegs, passing: &Passing, memory: Address) {
        for (&reg, place) in regs.iter().zip(&passing.places) {
            match *place {
                ArgLocation::Reg(to) => self.buffers.gathered.push(Operand::read(reg).fixed(to)),
                ArgLocation::Memory(offset) => {
                    self.outgoing_in_memory(reg, passing, memory.plus(offset))
                }
            }
        }
    }

    #[inline(never)]
    fn outgoing_in_memory(&mut self, reg: VReg, passing: &Passing, to: Address) {
        let ty = self.parts.get(passing.ty).ty;
        if passing.is_packed && passing.ty.bytes() <= ty.bytes() {
            return I::store(self, reg, ty, to, Access::of(passing.ty).aligned(1));
        }
        // An integer fills its word, as some ABIs ask.
        let ty = if ty.is_int() { self.isa.pointer() } else { ty };
        I::store(self, reg, ty, to, Access::of(ty).aligned(WORD_ALIGN));
    }

    /// A pointer to a new copy of a scalar.
    pub(super) fn stored_copy(&mut self, value: Value) -> VReg {
        let copy = self.reserve_struct(self.function.ty(value).bytes());
        self.store_whole(value, Address::in_frame(Area::Slots, copy));
        self.add_constant(Constant::Frame(Area::Slots, copy))
    }

    /// A pointer to a new copy of a struct.
    pub(super) fn padded_copy(&mut self, pointer: VReg, bytes: u32) -> VReg {
        let offset = self.reserve_struct(bytes);
        self.copy_bytes(Address::in_frame(Area::Slots, offset), self.pointed_at(pointer), bytes);
        self.add_constant(Constant::Frame(Area::Slots, offset))
    }

    pub(super) fn outgoing_struct(
        &mut self,
        mut pointer: VReg,
        placed: &StructLocation,
        memory: Address,
    ) {
        if placed.registers.iter().any(|&(offset, ty, _)| offset + ty.bytes() > placed.bytes) {
            pointer = self.padded_copy(pointer, placed.bytes);
        }
        let from = self.pointed_at(pointer);
        if let Some((passed, offset)) = placed.rest {
            self.copy_bytes(memory.plus(offset), from.plus(passed), placed.bytes - passed);
        }
        for &(offset, ty, to) in &placed.registers {
            let held = self.parts.get(ty).ty;
            let reg = self.temp(held);
            I::load(self, reg, held, false, from.plus(offset), Access::of(ty).aligned(1));
            self.buffers.gathered.push(Operand::read(reg).fixed(to));
        }
    }

    #[inline]
    pub(super) fn incoming_value(
        &mut self,
        value: Value,
        passing: &Passing,
        layout: &Layout,
        pending: &mut Pending,
    ) {
        match passing.mode {
            PassMode::Struct(index) => {
                return self.incoming_struct(value, &layout.structs[usize::from(index)], pending);
            }
            PassMode::X87 { count, stride } => {
                return self.incoming_x87(value, count, stride, pending);
            }
            _ if !self.is_needed(value) => return,
            _ => {}
        }
        let (regs, ty, is_dirty) = (self.regs(value), self.function.ty(value), passing.is_dirty);
        if passing.mode == PassMode::Reference && ty != passing.ty {
            let pointer = self.temp(passing.ty);
            return self.incoming_by_reference(value, pointer, passing, pending);
        }
        if !is_dirty && passing.ty == ty {
            return self.incoming_regs(regs, passing, pending);
        }
        let raw = self.temps(passing.ty);
        self.mark_used(&raw);
        self.incoming_regs(raw, passing, pending);
        pending.push(if is_dirty {
            Deferred::ClearUpperHalf { to: regs.first(), from: raw.first() }
        } else {
            Deferred::Reinterpret { to: (regs, ty), from: (raw, passing.ty) }
        });
    }

    /// A wide scalar that comes by a pointer to a copy.
    pub(super) fn incoming_by_reference(
        &mut self,
        to: Value,
        pointer: VReg,
        passing: &Passing,
        pending: &mut Pending,
    ) {
        self.mark_used(&[pointer]);
        self.incoming_regs(ValueRegs::from_iter([pointer]), passing, pending);
        if self.is_needed(to) {
            pending.push(Deferred::Dereference { to, pointer });
        }
    }

    /// The numbers leave the x87 stack even if nothing reads them.
    #[cold]
    fn incoming_x87(&mut self, value: Value, count: u8, stride: u8, pending: &mut Pending) {
        let pointer = self.reg(value);
        let start = self.pointed_at(pointer);
        pending
            .extend((0..count).map(|at| Deferred::PopX87 { to: start.plus((at * stride).into()) }));
    }

    #[inline(always)]
    pub(super) fn incoming_regs(
        &mut self,
        regs: ValueRegs,
        passing: &Passing,
        pending: &mut Pending,
    ) {
        let ty = self.parts.get(passing.ty).ty;
        for (&to, place) in regs.iter().zip(&passing.places) {
            match *place {
                _ if !self.is_used(to) => {}
                ArgLocation::Reg(from) => {
                    self.buffers.gathered.push(Operand::write(to).fixed(from))
                }
                ArgLocation::Memory(offset) => pending.push(Deferred::Load { to, ty, offset }),
            }
        }
    }

    /// The value is already the address of the struct's place in the frame.
    fn incoming_struct(&mut self, value: Value, placed: &StructLocation, pending: &mut Pending) {
        let pointer = self.reg(value);
        let place = self.pointed_at(pointer);
        for &(offset, ty, from) in &placed.registers {
            self.incoming_into(place.plus(offset), ty, from, pending);
        }
        if let Some((passed, offset)) = placed.rest
            && place != Address::in_frame(Area::Incoming, offset as i32)
        {
            pending.push(Deferred::Copy {
                to: place.plus(passed),
                offset,
                bytes: placed.bytes - passed,
            });
        }
    }

    /// Stores a register that arrives.
    pub(super) fn incoming_into(&mut self, to: Address, ty: Type, reg: Reg, pending: &mut Pending) {
        let from = self.temp(self.parts.get(ty).ty);
        self.buffers.gathered.push(Operand::write(from).fixed(reg));
        pending.push(Deferred::Store { from, ty, to });
    }

    #[inline(never)]
    pub(super) fn finish_incoming(&mut self, pending: Pending, memory: Address) {
        for work in pending {
            match work {
                Deferred::Load { to, ty, offset } => {
                    let access = Access::of(ty).aligned(WORD_ALIGN);
                    I::load(self, to, ty, false, memory.plus(offset), access);
                }
                Deferred::Store { from, ty, to } => {
                    I::store(self, from, self.parts.get(ty).ty, to, Access::of(ty).aligned(1));
                }
                Deferred::Copy { to, offset, bytes } => {
                    self.copy_bytes(to, memory.plus(offset), bytes)
                }
                Deferred::ClearUpperHalf { to, from } => {
                    I::extend(self, to, from, Type::I32, false)
                }
                Deferred::Reinterpret { to, from } => self.reinterpret(to, from),
                Deferred::PopX87 { to } => I::transfer_x87(self, false, to),
                Deferred::Dereference { to, pointer } => {
                    self.load_whole(to, self.pointed_at(pointer))
                }
            }
        }
    }
}
