//! Loads, stores and atomic operations. For each, [`Translator::locate`] turns an index and an
//! offset into an address, and sees to it that the access is checked.

use farrier_ir::{Access, AccessKind, Inst, InstBuilder, IntCond, Opcode, Operations, Type, Value};
use wasmparser::MemArg;

use super::Translator;
use super::anchors::{HEADROOM, Index};
use crate::layout::{FIELDS, MEMORY, word};
use crate::module::Module;
use crate::sections::PAGE_BYTES;
use crate::symbols::Builtin;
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

    /// Reads one of the fields before the memory, which change when it grows.
    pub(super) fn memory_field(
        &self,
        b: &mut impl InstBuilder,
        base: Value,
        ty: Type,
        offset: i32,
    ) -> Value {
        let is_shared = self.sections.memory.is_some_and(|memory| memory.shared);
        let kind = if is_shared { AccessKind::Volatile } else { AccessKind::Plain };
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
        // A pass may put this access before its anchor, so it must stay within the guard region.
        let reach = self.headroom.min(u32::MAX - offset as u32);
        let address = if let Some((address, distance)) = self.anchors.find(parts, reach) {
            offset += u64::from(distance);
            address
        } else {
            let (base, wide) =
                (module.memory_base(&mut self.builder, self.context), self.widen(index));
            let address = self.builder.insert(Inst::new(Opcode::Iadd, self.pointer, &[base, wide]));
            if module.options.bounds_checks {
                let (stretch, extent) =
                    (self.stacks.stretches.current(), offset + u64::from(bytes));
                self.stacks.checks.note(stretch, address, base, index, extent);
            } else {
                self.anchors.add(parts, address);
            }
            address
        };
        match i32::try_from(offset) {
            Ok(offset) => (address, offset, false),
            Err(_) => (self.add_far_offset(address, offset), 0, false),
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
        let (address, access) = self.locate(index, memarg.offset, width(memarg));
        self.builder
            .insert(Inst::new(Opcode::Store, Type::Void, &[address, value]).with_access(access));
    }

    pub(super) fn memory_size(&mut self) {
        let base = self.module.memory_base(&mut self.builder, self.context);
        let length = self.module.memory_length(&mut self.builder, base, self.pointer);
        let shift = self.builder.constant(Type::I32, PAGE_BYTES.ilog2().into());
        let pages = self.builder.ushr(length, shift);
        self.push(pages);
        if self.pointer != Type::I32 {
            self.convert(Opcode::Trunc, Type::I32);
        }
    }

    /// Pops an index, and checks that the access is aligned.
    fn locate_atomic(&mut self, memarg: MemArg) -> (Value, Access) {
        let (index, bytes) = (self.pop(), width(memarg));
        if bytes > 1 {
            let mask = u128::from(bytes - 1);
            let wanted = u128::from(memarg.offset.wrapping_neg()) & mask;
            let [mask, wanted] = [mask, wanted].map(|bits| self.builder.constant(Type::I32, bits));
            let low_bits = self.builder.and(index, mask);
            let is_unaligned = self.builder.icmp(IntCond::Ne, low_bits, wanted);
            self.builder.trap_if(is_unaligned, Trap::UnalignedAtomic.into());
        }
        let (address, access) = self.locate(index, memarg.offset, bytes);
        (address, access.aligned(bytes).of_kind(AccessKind::Atomic))
    }

    pub(super) fn atomic_load(&mut self, ty: Type, memarg: MemArg) {
        let (address, access) = self.locate_atomic(memarg);
        let value = self.builder.load(ty, address, access);
        self.push(value);
    }

    pub(super) fn atomic_store(&mut self, memarg: MemArg) {
        let value = self.pop();
        let (address, access) = self.locate_atomic(memarg);
        self.builder.store(address, value, access);
    }

    pub(super) fn atomic_update(&mut self, op: Opcode, memarg: MemArg) {
        let value = self.pop();
        let (address, access) = self.locate_atomic(memarg);
        let old = self.builder.atomic_update(op, address, value, access);
        self.push(old);
    }

    pub(super) fn atomic_cas(&mut self, memarg: MemArg) {
        let [expected, new] = self.pop_many();
        let (address, access) = self.locate_atomic(memarg);
        let old = self.builder.atomic_cas(address, expected, new, access);
        self.push(old);
    }

    pub(super) fn fence(&mut self) {
        self.builder.fence();
    }

    /// Pops an index and pushes its whole address, which the runtime may use without a check.
    fn push_checked_address(&mut self, memarg: MemArg) {
        let (address, access) = self.locate_atomic(memarg);
        if access.trap.is_some() {
            self.builder.load(Type::I64, address, access.of_kind(AccessKind::Volatile));
        }
        let offset = self.builder.iconst(self.pointer, access.offset.into());
        let address = self.builder.iadd(address, offset);
        self.push(address);
    }

    pub(super) fn wait(&mut self, memarg: MemArg) {
        let [expected, timeout] = self.pop_many();
        self.push_checked_address(memarg);
        self.push(expected);
        if width(memarg) < 8 {
            self.convert(Opcode::Uext, Type::I64);
        }
        self.push(timeout);
        self.push_constant(Type::I32, width(memarg).into());
        self.call_runtime(Builtin::Wait, &[]);
    }

    pub(super) fn notify(&mut self, memarg: MemArg) {
        let count = self.pop();
        self.push_checked_address(memarg);
        self.push(count);
        self.call_runtime(Builtin::Notify, &[]);
    }
}

/// The number of bytes that an operator touches.
#[inline]
fn width(memarg: MemArg) -> u8 {
    1 << memarg.max_align
}
