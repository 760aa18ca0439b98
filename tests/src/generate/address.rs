//! Addresses within regions, in every shape that a target or a pass might fold.

use farrier_ir::{
    Access, AccessKind, AliasClass, InstBuilder, MemoryOrder, Opcode, Operations, Type, Value,
};

use super::memory::{FIELDS, Region};
use super::writer::Writer;
use super::{Feature, REGION_BYTES, STATE_INDEX};

/// An address in the lower half of a region, which later accesses may use again.
#[derive(Clone, Copy, Debug)]
pub(super) struct MemoryLocation {
    region: Region,
    /// It lies `detour` bytes before the location.
    address: Value,
    detour: i32,
    align: u32,
    /// The base and the `i32` index, if the address is the sum of the one and the other widened.
    parts: Option<(Value, Value)>,
}

impl Writer<'_> {
    /// A multiple of `align` below half a region.
    pub(super) fn index(&mut self, align: u32) -> Value {
        let (pointer, shift) =
            (self.plan.pointer, self.random.i64(0..=4).max(align.ilog2().into()));
        let ty = if self.one_in(2) { Type::I32 } else { pointer };
        let any = match self.variable_of(ty) {
            Some(variable) if self.one_in(2) => self.b.get(variable),
            _ => self.entropy(ty),
        };
        let mut index =
            self.with_constant(Opcode::And, any, i64::from(REGION_BYTES / 2 - 1) >> shift);
        if self.one_in(6) {
            // The sum wraps, so it must not be widened before it is made.
            let below_zero = self.with_constant(Opcode::Or, index, -32);
            index = self.with_constant(Opcode::Iadd, below_zero, 32);
        }
        if self.one_in(3) {
            // WebAssembly's addresses are mostly such: scaled already, loaded, widened and added.
            let scaled = self.with_constant(Opcode::Shl, index, shift);
            let loaded = self.through_memory(scaled);
            return self.resize(loaded, pointer);
        }
        let is_widened_first = self.one_in(2);
        index = if is_widened_first { self.resize(index, pointer) } else { index };
        index = match self.random.u8(..16) {
            0..4 => self.with_constant(Opcode::Imul, index, 1 << shift),
            4 => {
                let count = self.b.iconst(Type::I32, shift);
                let count = self.through_memory(count);
                self.b.shl(index, count)
            }
            _ if shift == 0 => index,
            _ => self.with_constant(Opcode::Shl, index, shift),
        };
        if self.one_in(12) {
            index = self.round_about(index);
        }
        self.resize(index, pointer)
    }

    /// The same value, as a sum of two variables or with a constant that may fit no offset.
    fn round_about(&mut self, value: Value) -> Value {
        let (ty, far) = (self.ty(value), self.pick(&[8, 1 << 31, -1 << 31, 1 << 32, i64::MAX]));
        let term = if self.one_in(3) { self.entropy(ty) } else { self.b.iconst(ty, far) };
        let rest = self.b.isub(value, term);
        self.b.iadd(rest, term)
    }

    /// A load that gives a value below 128 again.
    fn through_memory(&mut self, small: Value) -> Value {
        let (state, ty) = (self.b.symbol_addr(self.plan.state), self.ty(small));
        let size = self.pick(&[ty, ty, ty, Type::I8, Type::I16]);
        let kind = self.pick(&[AccessKind::Plain, AccessKind::Volatile]);
        self.b.store(state, small, Access::of(ty).at(STATE_INDEX).of_kind(kind));
        let loaded = self.b.load(ty, state, Access::of(size).at(STATE_INDEX).of_kind(kind));
        self.reusable(loaded)
    }

    fn new_location(&mut self, region: Region, align: u32) -> MemoryLocation {
        let address = self.base(region);
        let mut location = MemoryLocation { region, address, detour: 0, align: 16, parts: None };
        if region.field_bytes.is_some() {
            return location;
        }
        if self.one_in(2) {
            let index = self.index(align);
            let (x, y) = self.pick(&[(address, index), (address, index), (index, address)]);
            let widened = self.b.function()[index];
            location.parts =
                (widened.op == Opcode::Uext && x == address).then(|| (address, widened.arg(0)));
            (location.address, location.align) = (self.b.iadd(x, y), align);
        }
        if self.one_in(4) {
            let size = 1 << self.pick(&[2, 4, 7, 8, 10, 11, 12, 15, 20, 30]);
            (location.detour, location.parts) =
                (self.pick(&[size, -size, size - 1, size + 8]), None);
            location.address = self.address_with_constant(
                Opcode::Iadd,
                location.address,
                (-location.detour).into(),
            );
        }
        self.locations.push(location);
        location
    }

    /// Often one that was used just before, so that accesses meet.
    fn location(&mut self, access: Access, is_written: bool) -> MemoryLocation {
        let fits = |location: &&MemoryLocation| {
            (location.region.is_writable || !is_written) && location.align >= access.align.into()
        };
        let recent: Vec<_> = self.locations.iter().rev().filter(fits).take(2).copied().collect();
        if !recent.is_empty() && self.one_in(2) {
            return self.pick(&recent);
        }
        let region = self.region(Some(access.bytes.into()), is_written);
        self.new_location(region, access.align.into())
    }

    /// An address, and an access of `size`.
    pub(super) fn place(
        &mut self,
        size: Type,
        is_written: bool,
        is_atomic: bool,
    ) -> (Value, Access) {
        let mut access = Access::of(size);
        if !is_atomic && self.one_in(2) {
            access.align = 1 << self.random.u32(..=size.bytes().ilog2());
        }
        let MemoryLocation { region, mut address, detour, parts, .. } =
            self.location(access, is_written);
        access.kind = match self.random.u8(..12) {
            _ if is_atomic => AccessKind::Atomic,
            0 => AccessKind::Volatile,
            1..6 if !region.is_writable => AccessKind::ReadOnly,
            _ => AccessKind::Plain,
        };
        if is_atomic {
            access = access.ordered(self.pick(MemoryOrder::ALL));
        }
        if let Some(bytes) = region.field_bytes {
            return (address, access.at((self.random.u32(..FIELDS) * bytes) as i32));
        }
        access.class = self.pick(&[region.class, region.class, AliasClass::ANY]);
        let step = self.pick(&[16, size.bytes().max(8), access.align.into()]);
        let offset = (self.random.u32(..=REGION_BYTES / 2 - size.bytes()) / step * step) as i32;
        access.offset = detour + offset;
        if let Some((base, index)) = parts.filter(|_| self.one_in(2)) {
            let moved = self.with_constant(Opcode::Iadd, index, offset.into());
            let widened = self.b.uext(self.plan.pointer, moved);
            (address, access.offset) = (self.b.iadd(base, widened), 0);
        }
        if self.one_in(40) {
            address = self.round_about(address);
        }
        if self.one_in(30) {
            // The offset of a later part of the access may not fit.
            let edge = self.pick(&[i32::MAX, i32::MAX - 7, i32::MAX - 2047, i32::MIN]);
            let back = i64::from(std::mem::replace(&mut access.offset, edge)) - i64::from(edge);
            address = self.address_with_constant(Opcode::Iadd, address, back);
        }
        self.perhaps_trapping(address, access)
    }

    /// A load whose trap guards an unchecked one, as a null check does, and their difference.
    pub(super) fn guarded_load(&mut self, ty: Type) -> Value {
        let (address, access) = self.place(ty, false, false);
        let first = self.b.load(ty, address, access);
        let second = self.b.load(ty, address, access.trapping(None));
        self.b.isub(second, first)
    }

    fn perhaps_trapping(&mut self, mut address: Value, mut access: Access) -> (Value, Access) {
        if self.has(Feature::Traps) && self.one_in(3) {
            access.trap = Some(self.trap_code());
            if self.dares() {
                let unmapped = self.b.iconst(self.plan.pointer, 64 - i64::from(access.offset));
                let is_stray = self.rare_condition();
                address = self.b.select(is_stray, unmapped, address);
            }
        }
        (address, access)
    }
}
