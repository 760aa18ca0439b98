//! Accesses that stay within initialised regions, through every shape of address.

use farrier_ir::{
    Access, AccessKind, AliasClass, InstBuilder, Opcode, Operations, Slot, Symbol, Type, Value,
};

use super::writer::Writer;
use super::{Feature, REGION_BYTES, canonical_nans};

#[derive(Clone, Copy, Debug)]
enum Base {
    Symbol(Symbol),
    Slot(Slot),
    Value(Value),
}

/// [`REGION_BYTES`] of initialised memory, aligned to 16, or a slot that holds one value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Region {
    base: Base,
    class: AliasClass,
    is_writable: bool,
    /// The type of that one value.
    only: Option<Type>,
}

impl Region {
    fn new(base: Base) -> Self {
        Self { base, class: AliasClass::ANY, is_writable: true, only: None }
    }
}

impl Writer<'_> {
    pub(super) fn add_regions(&mut self, parameter: Option<Value>) {
        for (symbol, class) in self.plan.regions.into_iter().zip(1..) {
            let is_held = self.one_in(3);
            let base = if is_held {
                Base::Value(self.b.symbol_addr(symbol))
            } else {
                Base::Symbol(symbol)
            };
            self.regions.push(Region {
                class: AliasClass(class),
                is_writable: class < 3,
                ..Region::new(base)
            });
        }
        self.regions.extend(parameter.map(|pointer| Region::new(Base::Value(pointer))));
        if self.has(Feature::Slots) {
            (0..self.random.u8(..4)).for_each(|_| self.add_slot());
        }
    }

    fn add_slot(&mut self) {
        if self.one_in(2) {
            let ty = self.any_type();
            let slot = self.b.function().add_slot(ty.bytes(), ty.bytes());
            let (address, value) = (self.b.slot_addr(slot), self.leaf(ty));
            self.b.store(address, value, Access::of(ty));
            return self.regions.push(Region { only: Some(ty), ..Region::new(Base::Slot(slot)) });
        }
        let is_odd = self.has(Feature::OddFrames) && self.one_in(3);
        let padding = if is_odd { self.pick(&[0, 2000, 4096, 40_000, 70_000]) } else { 0 };
        let align = if is_odd { self.pick(&[16, 32, 64, 256]) } else { 16 };
        let slot = self.b.function().add_slot(padding + REGION_BYTES, align);
        let start = self.b.slot_addr(slot);
        let misalignment = self.with_constant(Opcode::And, start, i64::from(align) - 1);
        if is_odd {
            self.observe(misalignment);
        }
        let address = self.with_constant(Opcode::Iadd, start, padding.into());
        self.initialise(
            address,
            if padding == 0 { Base::Slot(slot) } else { Base::Value(address) },
        );
    }

    fn initialise(&mut self, address: Value, base: Base) {
        let (ty, word) = (self.plan.pointer, self.leaf(self.plan.pointer));
        for offset in (0..REGION_BYTES as i32).step_by(ty.bytes() as usize) {
            let word = if self.one_in(3) { self.constant(ty) } else { word };
            self.b.store(address, word, Access::of(ty).at(offset));
        }
        self.regions.push(Region::new(base));
    }

    pub(super) fn with_dynamic_stack(&mut self) {
        let mark = (self.frequency > 1 || self.one_in(2)).then(|| self.b.stack_save());
        self.scope(|writer| {
            let (any, mask) = (writer.leaf(writer.plan.pointer), writer.pick(&[0, 63, 0x3fff]));
            let extra = writer.with_constant(Opcode::And, any, mask);
            let size = writer.with_constant(Opcode::Iadd, extra, REGION_BYTES.into());
            let address = writer.b.stack_alloc(size);
            writer.initialise(address, Base::Value(address));
            writer.statements(4);
        });
        mark.into_iter().for_each(|mark| self.b.stack_restore(mark));
    }

    fn region(&mut self, ty: Option<Type>, is_written: bool) -> Region {
        let fits = |region: &&Region| {
            (region.is_writable || !is_written) && (region.only.is_none() || region.only == ty)
        };
        let fitting: Vec<_> = self.regions.iter().filter(fits).copied().collect();
        self.pick(&fitting)
    }

    fn base(&mut self, region: Region) -> Value {
        match region.base {
            Base::Symbol(symbol) => self.b.symbol_addr(symbol),
            Base::Slot(slot) => self.b.slot_addr(slot),
            Base::Value(value) => value,
        }
    }

    /// The address of a whole writable region.
    pub(super) fn region_address(&mut self) -> Value {
        let region = self.region(None, true);
        self.base(region)
    }

    /// A multiple of `align` below half a region.
    fn index(&mut self, align: u32) -> Value {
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
        let is_widened_first = self.one_in(2);
        index = if is_widened_first { self.resize(index, pointer) } else { index };
        index = match self.one_in(4) {
            true => self.with_constant(Opcode::Imul, index, 1 << shift),
            false if shift == 0 => index,
            false => self.with_constant(Opcode::Shl, index, shift),
        };
        self.resize(index, pointer)
    }

    /// An address and an access of `size` for a value of type `ty`.
    fn place(
        &mut self,
        ty: Type,
        size: Type,
        is_written: bool,
        is_atomic: bool,
    ) -> (Value, Access) {
        let region = self.region((size == ty).then_some(ty), is_written);
        let (mut address, mut access) = (self.base(region), Access::of(size));
        if is_atomic {
            access.kind = AccessKind::Atomic;
        } else if self.one_in(12) {
            access.kind = AccessKind::Volatile;
        } else if !region.is_writable && self.one_in(2) {
            access.kind = AccessKind::ReadOnly;
        }
        if region.only.is_some() {
            return (address, access);
        }
        if !is_atomic && self.one_in(2) {
            access.align = 1 << self.random.u32(..=size.bytes().ilog2());
        }
        if self.one_in(2) {
            access.class = region.class;
        }
        if self.one_in(2) {
            let index = self.index(access.align.into());
            address = if self.one_in(4) {
                self.b.iadd(index, address)
            } else {
                self.b.iadd(address, index)
            };
        }
        let step = if self.one_in(2) { size.bytes().max(8) } else { access.align.into() };
        access.offset = (self.random.u32(..=REGION_BYTES / 2 - size.bytes()) / step * step) as i32;
        if self.one_in(4) {
            let size = 1 << self.pick(&[2, 4, 7, 8, 10, 11, 12, 15, 20, 30]);
            let detour = self.pick(&[size, -size, size - 1, size + 8]);
            address = self.with_constant(Opcode::Iadd, address, (-detour).into());
            access.offset += detour;
        }
        self.perhaps_trapping(address, access)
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

    /// A type as large as an access to a value of type `ty` may be.
    fn access_size(&mut self, ty: Type) -> Type {
        let least = if ty == Type::V128 { 2 } else { 0 };
        match Type::int_of_bytes(1 << self.random.u32(least..=ty.bytes().ilog2())) {
            Some(size) if !ty.is_float() && size.bytes() < ty.bytes() && self.one_in(2) => size,
            _ => ty,
        }
    }

    pub(super) fn load(&mut self, ty: Type) -> Value {
        let size = self.access_size(ty);
        let may_be_atomic = self.has(Feature::Atomics) && ty.is_int() && ty.bytes() <= 8;
        let is_atomic = may_be_atomic && self.one_in(8);
        let (address, access) = self.place(ty, size, false, is_atomic);
        match ty.is_int() && size != ty && !is_atomic && self.one_in(2) {
            true => self.b.load_signed(ty, address, access),
            false => self.b.load(ty, address, access),
        }
    }

    pub(super) fn store(&mut self, ty: Type) {
        let (size, depth) = (self.access_size(ty), self.random.u32(..2));
        let value = if self.one_in(4) { self.constant(ty) } else { self.expression(ty, depth) };
        let (address, access) = self.place(ty, size, true, false);
        self.b.store(address, value, access);
    }

    /// Loads, computes, and stores to the same place.
    pub(super) fn update_memory(&mut self, ty: Type) {
        let size = self.access_size(ty);
        let (address, access) = self.place(ty, size, true, false);
        let old = self.b.load(ty, address, access);
        if self.one_in(6) {
            self.store(ty);
        }
        let form = self.form(ty);
        let new = self.apply(form, 0, Some(old));
        let new = canonical_nans(&mut self.b, new);
        self.b.store(address, new, access);
        if self.one_in(4) {
            let either = self.pick(&[old, new]);
            self.consume(either);
        }
    }

    pub(super) fn atomic(&mut self) {
        use Opcode::*;
        let ty = self.int_type(8);
        let (size, value) = (self.access_size(ty), self.leaf(ty));
        let (address, access) = self.place(ty, size, true, true);
        let updates = [AtomicAdd, AtomicSub, AtomicAnd, AtomicOr, AtomicXor, AtomicSwap];
        let old = match self.random.u8(..8) {
            0 => return self.b.fence(),
            1 => return self.b.store(address, value, access),
            2 => {
                let expected = self.leaf(ty);
                self.b.atomic_cas(address, expected, value, access)
            }
            3 => {
                // Bits above the access take no part in the comparison.
                let present = self.b.load(ty, address, access);
                let junk = self.b.constant(ty, self.random.u128(..) & !size.mask());
                let expected = self.b.or(present, junk);
                self.b.atomic_cas(address, expected, value, access)
            }
            _ => self.b.atomic_update(super::pick(self.random, &updates), address, value, access),
        };
        if !self.one_in(3) {
            self.consume(old);
        }
    }

    pub(super) fn bulk(&mut self) {
        let half = i64::from(REGION_BYTES / 2);
        let [to, from] = [true, false].map(|is_written| {
            let (region, offset) = (self.region(None, is_written), self.random.i64(0..=half));
            let base = self.base(region);
            self.with_constant(Opcode::Iadd, base, offset)
        });
        let count = match self.one_in(2) {
            true => self.index(1),
            false => self.b.iconst(self.plan.pointer, self.random.i64(0..=half)),
        };
        if self.one_in(2) {
            return self.b.mem_copy(to, from, count);
        }
        let byte = self.leaf(Type::I32);
        self.b.mem_fill(to, byte, count);
    }
}
