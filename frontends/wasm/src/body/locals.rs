//! Locals: SSA values, or stack slots in a body for which those would be too many.

use farrier_ir::{Access, Cursor, Declarations, Function, InstBuilder, Slot, Type, Value};

use super::Translator;

/// Where a body's locals are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Values,
    Slots,
}

/// A local whose home is a slot. It gets one only if the body names it.
pub(super) struct LocalSlot {
    initial: Value,
    slot: Option<Slot>,
}

impl Translator<'_> {
    /// Adds locals that start with this value.
    pub(super) fn add_locals(&mut self, count: u32, initial: Value) {
        for _ in 0..count {
            match self.home {
                Home::Values => self.stacks.ssa.add(initial),
                Home::Slots => self.stacks.slots.push(LocalSlot { initial, slot: None }),
            }
        }
    }

    pub(super) fn add_zeroed_locals(&mut self, count: u32, ty: Type) {
        let zero = self.builder.constant(ty, 0);
        self.add_locals(count, zero);
    }

    #[inline(always)]
    pub(super) fn get_local(&mut self, index: u32) {
        let super::Stacks { ssa, stretches, .. } = &mut self.stacks;
        let value = match self.home {
            Home::Values => ssa.get(self.builder.function(), stretches, index),
            Home::Slots => self.load_local(index),
        };
        self.push(value);
    }

    #[inline(always)]
    pub(super) fn set_local(&mut self, index: u32) {
        let value = self.pop();
        self.assign(index, value);
    }

    #[inline(always)]
    pub(super) fn tee_local(&mut self, index: u32) {
        self.assign(index, self.stacks.operands[self.stacks.operands.len() - 1]);
    }

    #[inline(always)]
    fn assign(&mut self, index: u32, value: Value) {
        match self.home {
            Home::Values => self.stacks.ssa.set(&self.stacks.stretches, index, value),
            Home::Slots => self.store_local(index, value),
        }
        self.negation = Value::NONE;
    }

    #[cold]
    fn load_local(&mut self, index: u32) -> Value {
        let (address, ty) = self.local_address(index);
        self.builder.load(ty, address, Access::of(ty))
    }

    #[cold]
    fn store_local(&mut self, index: u32, value: Value) {
        let (address, ty) = self.local_address(index);
        self.builder.store(address, value, Access::of(ty));
    }

    fn local_address(&mut self, index: u32) -> (Value, Type) {
        let (local, function) = (&mut self.stacks.slots[index as usize], self.builder.function());
        let ty = function.ty(local.initial);
        let slot = *local.slot.get_or_insert_with(|| function.add_slot(ty.bytes(), ty.bytes()));
        (self.builder.slot_addr(slot), ty)
    }
}

/// Stores the initial values, at the start of a finished function.
pub(super) fn fill_slots(
    locals: &[LocalSlot],
    function: &mut Function,
    declarations: &Declarations,
) {
    let Some(first) = function.first_inst(Function::ENTRY) else { return };
    for &LocalSlot { initial, slot } in locals {
        let Some(slot) = slot else { continue };
        let access = Access::of(function.ty(initial));
        let mut cursor = Cursor::before(first, function, declarations);
        let address = cursor.slot_addr(slot);
        cursor.store(address, initial, access);
    }
}
