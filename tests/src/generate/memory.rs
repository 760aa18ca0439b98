//! Initialised regions of memory, and accesses that stay within them.

use farrier_ir::{
    Access, AccessKind, AliasClass, Inst, InstBuilder, IntCond, MemoryOrder, Opcode, Operations,
    Slot, Symbol, Type, Value,
};

use super::writer::Writer;
use super::{Feature, REGION_BYTES, canonical_nans, choose};

#[derive(Clone, Copy, Debug)]
enum Base {
    Symbol(Symbol),
    Slot(Slot),
    Value(Value),
}

/// [`REGION_BYTES`] of initialised memory, aligned to 16, or a slot of a few equal fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct Region {
    base: Base,
    pub(super) class: AliasClass,
    pub(super) is_writable: bool,
    /// The size of each field.
    pub(super) field_bytes: Option<u32>,
}

pub(super) const FIELDS: u32 = 3;

impl Region {
    fn new(base: Base) -> Self {
        Self { base, class: AliasClass::ANY, is_writable: true, field_bytes: None }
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
        if self.has(Feature::Slots) && !self.own.is_tiny {
            (0..self.random.u8(..4)).for_each(|_| self.add_slot());
        }
    }

    fn add_slot(&mut self) {
        if self.one_in(2) {
            let ty = self.any_type();
            let slot = self.b.function().add_slot(FIELDS * ty.bytes(), ty.bytes());
            for field in 0..FIELDS {
                let (address, value) = (self.b.slot_addr(slot), self.leaf(ty));
                self.b.store(address, value, Access::of(ty).at((field * ty.bytes()) as i32));
            }
            let field_bytes = Some(ty.bytes());
            return self.regions.push(Region { field_bytes, ..Region::new(Base::Slot(slot)) });
        }
        let is_odd = self.has(Feature::OddFrames) && self.one_in(3);
        let padding = if is_odd { self.pick(&[0, 2000, 4096, 40_000, 70_000]) } else { 0 };
        let align = if is_odd { self.pick(&[16, 32, 64, 256]) } else { 16 };
        let slot = self.b.function().add_slot(padding + REGION_BYTES, align);
        let start = self.b.slot_addr(slot);
        let misalignment = self.address_with_constant(Opcode::And, start, i64::from(align) - 1);
        if is_odd {
            self.observe(misalignment);
        }
        let address = self.address_with_constant(Opcode::Iadd, start, padding.into());
        self.initialise(
            address,
            if padding == 0 { Base::Slot(slot) } else { Base::Value(address) },
        );
    }

    /// Adds a slot that is a region, and gives its address.
    pub(super) fn fresh_region(&mut self) -> Value {
        let slot = self.b.function().add_slot(REGION_BYTES, 16);
        let address = self.b.slot_addr(slot);
        self.initialise(address, Base::Slot(slot));
        address
    }

    fn initialise(&mut self, address: Value, base: Base) {
        let (ty, word) = (self.plan.pointer, self.leaf(self.plan.pointer));
        for offset in (0..REGION_BYTES as i32).step_by(ty.bytes() as usize) {
            let word = if self.one_in(3) { self.constant(ty) } else { word };
            self.b.store(address, word, Access::of(ty).at(offset));
        }
        self.regions.push(Region::new(base));
    }

    /// All that is known of them is that they are not null.
    pub(super) fn own_addresses(&mut self) {
        let address = if self.one_in(2) { self.b.return_address() } else { self.b.frame_address() };
        let null = self.b.iconst(self.plan.pointer, 0);
        let is_null = self.b.icmp(IntCond::Eq, address, null);
        self.observe(is_null);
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

    pub(super) fn region(&mut self, bytes: Option<u32>, is_written: bool) -> Region {
        let fits = |region: &&Region| {
            (region.is_writable || !is_written)
                && region.field_bytes.is_none_or(|own| Some(own) == bytes)
        };
        *choose(self.random, self.regions.iter().filter(fits)).expect("the module's own fit")
    }

    pub(super) fn base(&mut self, region: Region) -> Value {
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

    /// A type as large as an access to a value of type `ty` may be.
    fn access_size(&mut self, ty: Type) -> Type {
        let least = if ty == Type::V128 { 2 } else { 0 };
        match Type::int_of_bytes(1 << self.random.u32(least..=ty.bytes().ilog2())) {
            Some(size) if !ty.is_float() && size.bytes() < ty.bytes() && self.one_in(2) => size,
            _ => ty,
        }
    }

    pub(super) fn load(&mut self, ty: Type) -> Value {
        if ty.is_int() && self.one_in(8) {
            return self.guarded_load(ty);
        }
        let size = self.access_size(ty);
        let may_be_atomic = self.has(Feature::Atomics) && ty.is_int() && ty.bytes() <= 8;
        let is_atomic = may_be_atomic && self.one_in(8);
        let is_overwritten = self.one_in(4);
        let (address, access) = self.place(size, is_overwritten, is_atomic);
        let value = match ty.is_int() && size != ty && !is_atomic && self.one_in(2) {
            true => self.b.load_signed(ty, address, access),
            false => self.b.load(ty, address, access),
        };
        if is_overwritten {
            self.overwrite(address, access);
        }
        self.reusable(value)
    }

    /// A load that nothing follows, so that its user may do it.
    pub(super) fn lone_load(&mut self, ty: Type) -> Value {
        let size = self.access_size(ty);
        let (address, access) = self.place(size, false, false);
        self.b.load(ty, address, access)
    }

    /// Stores a constant to some or all of the bytes of an access.
    fn overwrite(&mut self, address: Value, whole: Access) {
        let ty = self.int_type(8);
        let mut part = whole.of_kind(AccessKind::Plain);
        part.bytes = whole.bytes.min(ty.bytes() as u8);
        if self.one_in(3)
            && let Some(offset) = whole.offset.checked_add((whole.bytes - part.bytes).into())
        {
            part = part.at(offset).aligned(1);
        }
        let value = self.constant(ty);
        self.b.store(address, value, part);
    }

    pub(super) fn store(&mut self, ty: Type) {
        let depth = self.random.u32(..2);
        let value = if self.one_in(4) { self.constant(ty) } else { self.expression(ty, depth) };
        self.store_value(value);
    }

    pub(super) fn store_value(&mut self, value: Value) {
        let inst = self.b.function()[value];
        let ty = inst.ty;
        let is_lane = inst.op == Opcode::Extract && !self.one_in(4);
        let size = if is_lane { inst.shape.lane() } else { self.access_size(ty) };
        let (address, access) = self.place(size, true, false);
        self.b.store(address, value, access);
        if self.one_in(2) {
            // The first store is dead, unless what comes between can tell.
            match self.random.u8(..4) {
                0 => {
                    let seen = self.load(ty);
                    self.observe(seen);
                }
                1 | 2 if self.plan.is_reckless => {
                    let (fails, code) = (self.rare_condition(), self.trap_code());
                    self.b.trap_if(fails, code);
                }
                _ => {}
            }
            self.overwrite(address, access);
        }
    }

    /// Loads, computes, and stores to the same place.
    pub(super) fn update_memory(&mut self, ty: Type) {
        let size = self.access_size(ty);
        let (address, access) = self.place(size, true, false);
        let old = self.b.load(ty, address, access);
        self.reusable(old);
        if self.one_in(6) {
            self.store(ty);
        }
        let new = if ty.is_int() && self.one_in(2) {
            use Opcode::*;
            let (op, other) = (self.pick(&[Iadd, Isub, And, Or, Xor]), self.held(ty));
            let operands = self.pick(&[[old, other], [other, old]]);
            self.b.insert(Inst::new(op, ty, &operands))
        } else {
            let form = self.form(ty);
            let new = self.apply(form, 0, Some(old));
            canonical_nans(&mut self.b, new)
        };
        self.reusable(new);
        self.b.store(address, new, access);
        if self.one_in(8) {
            let either = self.pick(&[old, new]);
            self.consume(either);
        }
    }

    pub(super) fn atomic(&mut self) {
        use Opcode::*;
        let is_wide = self.has(Feature::I64) && self.one_in(3);
        let ty = if is_wide { Type::I64 } else { self.int_type(8) };
        let (size, value) = (self.access_size(ty), self.leaf(ty));
        let (address, access) = self.place(size, true, true);
        let updates = [AtomicAdd, AtomicSub, AtomicAnd, AtomicOr, AtomicXor, AtomicSwap];
        let old = match self.random.u8(..8) {
            0 if self.one_in(4) => return self.b.compiler_fence(),
            0 if self.one_in(3) => return self.b.prefetch(address),
            0 => return self.b.fence_ordered(super::pick(self.random, MemoryOrder::ALL)),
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
            self.address_with_constant(Opcode::Iadd, base, offset)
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
