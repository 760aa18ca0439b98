//! Loads and stores. For each, [`Translator::locate`] turns an index and an
//! offset into an address, and sees to it that the access is checked.

use farrier_ir::{Access, AccessKind, Inst, InstBuilder, Opcode, Operations, Type, Value};
use wasmparser::MemArg;

use super::Translator;
use super::address_cache::{HEADROOM, Index};
use crate::layout::{FIELDS, MEMORY, word};
use crate::module::Module;
use crate::sections::PAGE_BYTES;
use crate::trap::Trap;

impl Module<'_> {
    /// The length that the memory has at least.
    #[inline]
    pub(super) fn minimum_bytes(&self) -> u64 {
        self.sections.memory.map_or(0, |memory| memory.initial * PAGE_BYTES)
    }

    /// The length that the memory has at most. The runtime keeps one that states no maximum
    /// [`HEADROOM`] short of 4 GiB, unless it starts larger.
    #[inline]
    pub(super) fn maximum_bytes(&self) -> u64 {
        const ALL: u64 = 1 << 32;
        const USUAL: u64 = ALL - HEADROOM as u64;
        match self.sections.memory.and_then(|memory| memory.maximum) {
            Some(pages) => pages * PAGE_BYTES,
            None if self.sections.imports_memory || self.minimum_bytes() > USUAL => ALL,
            None => USUAL,
        }
    }

    /// What can be added to any index within the memory, and not make it wrap.
    pub(super) fn headroom(&self) -> u32 {
        if self.maximum_bytes() + u64::from(HEADROOM) <= 1 << 32 { HEADROOM } else { 0 }
    }

    #[inline]
    pub(super) fn memory_base(&self, b: &mut impl InstBuilder, context: Value) -> Value {
        if !self.sections.imports_memory {
            return context;
        }
        let pointer = self.layout.pointer;
        let access = Access::of(pointer).at(self.layout.words(word::MEMORY_BASE));
        b.load(pointer, context, access.in_class(FIELDS).of_kind(AccessKind::ReadOnly))
    }

    pub(super) fn shares_memory(&self) -> bool {
        self.sections.memory.is_some_and(|memory| memory.shared)
    }

    /// Reads one of the fields before the memory, which change when it grows.
    ///
    /// A check may see a shared memory's old length, unless an atomic access has ordered it after the
    /// growth. A volatile load keeps that order.
    pub(super) fn memory_field(
        &self,
        b: &mut impl InstBuilder,
        base: Value,
        ty: Type,
        offset: i32,
    ) -> Value {
        let kind = if self.shares_memory() { AccessKind::Volatile } else { AccessKind::Plain };
        b.load(ty, base, Access::of(ty).at(offset).in_class(FIELDS).of_kind(kind))
    }

    /// The memory's length in bytes, or its low bits.
    pub(super) fn memory_length(&self, b: &mut impl InstBuilder, base: Value, ty: Type) -> Value {
        self.memory_field(b, base, ty, self.layout.words(word::MEMORY_LENGTH))
    }
}

impl Translator<'_> {
    /// The address and description of an access of `bytes` at `index` plus `offset`.
    #[inline(always)]
    pub(super) fn locate(&mut self, index: Value, offset: u64, bytes: u8) -> (Value, Access) {
        let (address, offset, is_safe) = self.address(index, offset, bytes);
        let mut access = Access::of(Type::I8).in_class(MEMORY).at(offset);
        access.bytes = bytes;
        if is_safe && offset & i32::from(bytes - 1) == 0 {
            access.align = bytes;
        }
        let is_guarded = !(is_safe || self.module.options.bounds_checks);
        (address, access.trapping(is_guarded.then(|| Trap::MemoryOutOfBounds.into())))
    }

    /// An address, an offset from it, and whether that is a constant place that is always there.
    fn address(&mut self, index: Value, mut offset: u64, bytes: u8) -> (Value, i32, bool) {
        let module = self.module;
        if let Some(index) = self.as_u32(index)
            && let Ok(place) = i32::try_from(u64::from(index) + offset)
            && place as u64 + u64::from(bytes) <= module.minimum_bytes()
        {
            return (module.memory_base(&mut self.builder, self.context), place, true);
        }
        let parts = Index::of(self.builder.function(), index);
        // A pass may put this access before the cached one, so it must stay within the guard region.
        let reach = self.headroom.min(u32::MAX - offset as u32);
        let address = if let Some((address, distance)) = self.addresses.find(parts, reach) {
            offset += u64::from(distance);
            self.addresses.extend(parts, offset + u64::from(bytes));
            address
        } else {
            let (base, wide) =
                (module.memory_base(&mut self.builder, self.context), self.widen(index));
            let address = self.builder.insert(Inst::new(Opcode::Iadd, self.pointer, &[base, wide]));
            if module.options.bounds_checks {
                let (block, extent) = (self.stacks.flow.current(), offset + u64::from(bytes));
                self.stacks.checks.note(block, address, base, index, extent);
            } else {
                self.addresses.add(parts, address, offset + u64::from(bytes));
            }
            address
        };
        let (address, offset) = self.with_offset(address, offset);
        (address, offset, false)
    }

    /// The same place, by an offset that an access can hold.
    #[inline]
    fn with_offset(&mut self, address: Value, offset: u64) -> (Value, i32) {
        match i32::try_from(offset) {
            Ok(offset) => (address, offset),
            Err(_) => (self.add_far_offset(address, offset), 0),
        }
    }

    #[cold]
    fn add_far_offset(&mut self, address: Value, offset: u64) -> Value {
        let offset = self.builder.constant(self.pointer, offset.into());
        self.builder.iadd(address, offset)
    }

    /// Pops an index, and reads as many bytes as the operator's natural alignment says.
    #[inline(always)]
    pub(super) fn read(&mut self, ty: Type, memarg: MemArg) -> Value {
        let index = self.pop();
        let (address, access) = self.locate(index, memarg.offset, width(memarg));
        self.builder.insert(Inst::new(Opcode::Load, ty, &[address]).with_access(access))
    }

    pub(super) fn load(&mut self, ty: Type, memarg: MemArg) {
        let value = self.read(ty, memarg);
        self.push(value);
    }

    pub(super) fn load_signed(&mut self, ty: Type, memarg: MemArg) {
        let index = self.pop();
        let (address, access) = self.locate(index, memarg.offset, width(memarg));
        let value = self.builder.load_signed(ty, address, access);
        self.push(value);
    }

    pub(super) fn store(&mut self, memarg: MemArg) {
        let [index, value] = self.pop_many();
        self.write(index, memarg.offset, width(memarg), value);
    }

    /// Stores a value. If that traps, nothing has been written.
    #[inline(always)]
    pub(super) fn write(&mut self, index: Value, offset: u64, bytes: u8, value: Value) {
        let may_tear = bytes > self.module.options.max_unprobed_store && {
            let index = Index::of(self.builder.function(), index);
            !self.addresses.covers(index, offset + u64::from(bytes))
        };
        let (address, access) = self.locate(index, offset, bytes);
        if may_tear && access.trap.is_some() {
            self.probe_last_byte(address, access);
        }
        self.builder
            .insert(Inst::new(Opcode::Store, Type::Void, &[address, value]).with_access(access));
    }

    fn probe_last_byte(&mut self, address: Value, store: Access) {
        let last = store.offset as u64 + u64::from(store.bytes - 1);
        let (address, offset) = self.with_offset(address, last);
        let access = Access::of(Type::I8).in_class(MEMORY).at(offset).trapping(store.trap);
        self.builder.load(Type::I32, address, access);
    }

    pub(super) fn memory_size(&mut self) {
        let base = self.module.memory_base(&mut self.builder, self.context);
        // A thread that sees a new length must also see the limits, which were written before it.
        let kind = if self.module.shares_memory() { AccessKind::Atomic } else { AccessKind::Plain };
        let access = self.word(word::MEMORY_LENGTH).of_kind(kind);
        let length = self.builder.load(self.pointer, base, access);
        let shift = self.builder.constant(Type::I32, PAGE_BYTES.ilog2().into());
        let pages = self.builder.ushr(length, shift);
        self.push(pages);
        if self.pointer != Type::I32 {
            self.convert(Opcode::Trunc, Type::I32);
        }
    }
}

/// The number of bytes that an operator touches.
#[inline]
pub(super) fn width(memarg: MemArg) -> u8 {
    1 << memarg.max_align
}
