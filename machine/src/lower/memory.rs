//! Addresses, folded loads, and loads and stores of values in any number of registers.

use farrier_ir::{Access, AccessKind, Effect, IndexMode, Opcode, TrapCode, Type, Value};
use farrier_regalloc::{Operand, VReg};

use super::Lower;
use crate::frame::Area;
use crate::isa::{Isa, Lowering};
use crate::value_regs::ValueRegs;
use crate::vcode::{Constant, Op};

/// A larger struct is copied by a loop.
const MAX_WORDS_IN_LINE: u32 = 16;

/// What an address starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// A pointer in a register.
    Reg(VReg),
    /// A part of the frame.
    Frame(Area),
}

/// An address in virtual registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The base.
    pub base: Base,
    /// An index, and how it is added.
    pub index: Option<(VReg, IndexMode)>,
    /// The constant part.
    pub offset: i32,
}

impl Address {
    /// An offset from a pointer.
    pub fn at(base: VReg, offset: i32) -> Self {
        Self { base: Base::Reg(base), index: None, offset }
    }

    /// A place in the frame.
    pub(crate) fn in_frame(area: Area, offset: i32) -> Self {
        Self { base: Base::Frame(area), index: None, offset }
    }

    /// The address this many bytes on. With 64-bit pointers the offset must not overflow.
    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset.wrapping_add_unsigned(bytes), ..self }
    }
}

/// What a machine instruction keeps of an [`Address`]. Its registers are operands, which
/// [`Emitter::address`](crate::Emitter::address) takes back.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Memory {
    /// The part of the frame that the offset is within.
    pub area: Option<Area>,
    /// How the index is added, if there is one.
    pub index: Option<IndexMode>,
    /// The constant part.
    pub offset: i32,
    /// What a fault means.
    pub trap: Option<TrapCode>,
}

impl<I: Isa> Lower<'_, I> {
    /// The address of a load, store or atomic operation, with what a pass has folded into it.
    #[inline]
    pub fn address(&mut self, access: Value) -> Address {
        let farrier_passes::Address { base, index, offset } = self.folded_address(access);
        let base = self.reg(base);
        let index = index.map(|(index, mode)| (self.reg(index), mode));
        match self.constant_in(base) {
            // A frame's offsets are not known yet, so few targets could add an index as well.
            Some(Constant::Frame(area, start))
                if (index.is_none() || I::INDEXES_FRAME) && offset.unsigned_abs() < 1 << 29 =>
            {
                Address { base: Base::Frame(area), index, offset: start.wrapping_add(offset) }
            }
            _ => Address { base: Base::Reg(base), index, offset },
        }
    }

    /// The address that a register holds.
    pub fn pointed_at(&self, pointer: VReg) -> Address {
        match self.constant_in(pointer) {
            Some(Constant::Frame(area, offset)) => Address::in_frame(area, offset),
            _ => Address::at(pointer, 0),
        }
    }

    /// Emits an instruction that accesses memory. The address's registers follow `operands`.
    #[inline(always)]
    pub fn emit_access(
        &mut self,
        inst: impl FnOnce(Memory) -> I::Inst,
        operands: &[Operand],
        address: Address,
        trap: Option<TrapCode>,
    ) {
        let (area, base) = match address.base {
            Base::Reg(base) => (None, Operand::read(base)),
            Base::Frame(area) => {
                let is_framed = self.code.needs.has_frame_pointer && area != Area::Outgoing;
                let base = if is_framed { I::FRAME_POINTER } else { I::STACK_POINTER };
                (Some(area), Operand::non_allocatable(base))
            }
        };
        let index = address.index.map(|(_, mode)| mode);
        let op = Op::Isa(inst(Memory { area, index, offset: address.offset, trap }));
        let index = address.index.map(|(index, _)| Operand::read(index));
        self.emit_extended(op, operands, [Some(base), index]);
    }

    /// Whether two accesses are known to have one address.
    pub fn is_same_address(&self, first: Value, second: Value) -> bool {
        self.folded_address(first) == self.folded_address(second)
    }

    #[inline(always)]
    fn folded_address(&self, access: Value) -> farrier_passes::Address {
        if let Some(address) = self.selection.address(access) {
            return address;
        }
        let inst = self.inst(access);
        let moved = match inst.op {
            Opcode::Load | Opcode::LoadSigned => Some(access),
            Opcode::Store => Some(inst.arg(1)),
            _ => None,
        };
        match moved.zip(farrier_passes::Address::base_plus_index(self.function, inst)) {
            Some((moved, address))
                if self.parts.has_address_mode(
                    self.isa,
                    address.mode(),
                    self.ty(moved),
                    inst.access(),
                ) =>
            {
                address
            }
            _ => {
                let (base, offset) = (inst.arg(0), inst.access().offset);
                farrier_passes::Address { base, index: None, offset }
            }
        }
    }

    /// Whether `value` is a load that the current instruction may do itself.
    #[inline(always)]
    pub fn is_foldable(&self, value: Value) -> bool {
        self.inst(value).op.effect() == Effect::Read && self.is_offered(value)
    }

    fn is_offered(&self, value: Value) -> bool {
        let here = self.current;
        self.selection.fold(value).is_some_and(|fold| {
            (fold.user == here || fold.outer == Some(here))
                && self.may_fold
                && !self.is_settled(value)
                && !self.is_needed(value)
                && self.buffers.unfused.binary_search(&here).is_err()
        })
    }

    /// Takes over a [foldable](Self::is_foldable) load: the caller must do it, exactly once.
    #[inline]
    pub fn fold_load(&mut self, value: Value) -> Option<(Address, Access)> {
        self.is_foldable(value).then(|| {
            self.settle(value);
            self.code.folded.push((self.current, value));
            (self.address(value), self.inst(value).access())
        })
    }

    /// After the walk: finds the folded loads whose registers are read all the same, and keeps the
    /// next round from folding them. True if there are any.
    pub(super) fn forbid_wrong_folds(&mut self) -> bool {
        let known = self.buffers.unfused.len();
        for &(user, load) in &self.code.folded {
            if self.is_needed(load) {
                self.buffers.unfused.push(user);
            }
        }
        self.buffers.unfused.sort_unstable();
        self.buffers.unfused.len() > known
    }
}

impl<I: Lowering> Lower<'_, I> {
    #[inline]
    pub(super) fn lower_load(&mut self, value: Value) {
        let (inst, ty) = (self.inst(value), self.ty(value));
        let access = inst.access();
        if self.is_indivisible(ty, access) {
            return I::lower(self, value);
        }
        let (only, address) = (self.only_reg(value), self.address(value));
        let (part_type, is_signed) = (self.parts.get(ty).ty, inst.op == Opcode::LoadSigned);
        if let Some(to) = only {
            return I::load(self, to, part_type, is_signed, address, access);
        }
        for (reg, at, access) in split(self.regs(value), part_type, address, access) {
            I::load(self, reg, part_type, is_signed, at, access);
        }
    }

    #[inline]
    pub(super) fn lower_store(&mut self, value: Value) {
        let inst = self.inst(value);
        let (stored, access) = (inst.arg(1), inst.access());
        if self.is_indivisible(self.ty(stored), access) {
            return I::lower(self, value);
        }
        if !I::lower_fused_store(self, value) {
            let stored = self.low_bits(stored);
            let (only, ty, address) = (self.only_reg(stored), self.ty(stored), self.address(value));
            if let Some(from) = only {
                return I::store(self, from, self.parts.get(ty).ty, address, access);
            }
            let from = self.regs(stored);
            self.store_regs(from, ty, address, access);
        }
    }

    #[inline]
    fn is_indivisible(&self, ty: Type, access: Access) -> bool {
        access.kind == AccessKind::Atomic && u32::from(access.bytes) > self.parts.get(ty).ty.bytes()
    }

    /// The highest part goes first, so that a store off the end of memory writes nothing.
    #[inline(always)]
    fn store_regs(&mut self, from: ValueRegs, ty: Type, address: Address, access: Access) {
        let part_type = self.parts.get(ty).ty;
        for (reg, at, access) in split(from, part_type, address, access).rev() {
            I::store(self, reg, part_type, at, access);
        }
    }

    /// Stores a value that is passed by reference.
    pub(super) fn store_whole(&mut self, value: Value, address: Address) {
        let (from, ty) = (self.regs(value), self.function.ty(value));
        self.store_regs(from, ty, address, Access::of(ty).aligned(4));
    }

    /// Loads a value that is passed by reference.
    pub(super) fn load_whole(&mut self, value: Value, address: Address) {
        let (to, ty) = (self.regs(value), self.function.ty(value));
        self.load_regs(to, ty, address, Access::of(ty).aligned(4));
    }

    fn load_regs(&mut self, to: ValueRegs, ty: Type, address: Address, access: Access) {
        let part_type = self.parts.get(ty).ty;
        for (reg, at, access) in split(to, part_type, address, access) {
            I::load(self, reg, part_type, false, at, access);
        }
    }

    /// Copies exactly `bytes` between two places that are the same or do not overlap.
    pub(super) fn copy_bytes(&mut self, to: Address, from: Address, bytes: u32) {
        let (word, mut done) = (self.isa.pointer(), 0);
        if to == from {
            return;
        }
        if bytes > MAX_WORDS_IN_LINE * word.bytes() {
            let [to, from] = [to, from].map(|address| match address {
                Address { base: Base::Reg(pointer), offset: 0, .. } => pointer,
                _ => I::address_of(self, address),
            });
            let bytes = self.constant(word, bytes.into());
            return I::copy_block(self, to, from, bytes);
        }
        while done < bytes {
            let size = word.bytes().min(1 << (bytes - done).ilog2());
            let (mut access, chunk) = (Access::of(word).aligned(1), self.temp(word));
            access.bytes = size as u8;
            I::load(self, chunk, word, false, from.plus(done), access);
            I::store(self, chunk, word, to.plus(done), access);
            done += size;
        }
    }

    /// Gives `to` the bits of `from`, by way of the frame. The two types have one size.
    pub fn reinterpret(&mut self, to: (ValueRegs, Type), from: (ValueRegs, Type)) {
        let address = self.scratch_memory(from.1);
        let access = Access::of(from.1).aligned(from.1.bytes().min(I::STACK_ALIGN) as u8);
        self.store_regs(from.0, from.1, address, access);
        self.load_regs(to.0, to.1, address, access);
    }
}

/// The registers that an access reaches, each with its own address and access.
#[inline]
fn split(
    regs: ValueRegs,
    part_type: Type,
    address: Address,
    mut access: Access,
) -> impl DoubleEndedIterator<Item = (VReg, Address, Access)> {
    let size = part_type.bytes();
    let count = (u32::from(access.bytes) >> size.trailing_zeros()).max(1);
    access.bytes = access.bytes.min(size as u8);
    access.align = access.align.min(size as u8);
    (0..count).map(move |part| (regs[part as usize], address.plus(part * size), access))
}
