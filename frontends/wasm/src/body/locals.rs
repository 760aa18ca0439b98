//! Locals: SSA values, or stack slots in a body for which those would be too many.

use farrier_ir::{Access, Entity, InstBuilder, Slot, Type, Value};

use super::Translator;

/// Where a body's locals are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Values,
    /// Each in the slot of its own number.
    Slots,
}

impl Translator<'_> {
    /// Adds locals that start with this value.
    pub(super) fn add_locals(&mut self, count: u32, value: Value) {
        let ty = self.ty(value);
        for _ in 0..count {
            match self.home {
                Home::Values => self.stacks.ssa.add(value),
                Home::Slots => {
                    let slot = self.builder.function().add_slot(ty.bytes(), ty.bytes());
                    self.stacks.slot_types.push(ty);
                    self.store_local(slot.index() as u32, value);
                }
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
        let ty = self.stacks.slot_types[index as usize];
        let address = self.builder.slot_addr(Slot::new(index as usize));
        self.builder.load(ty, address, Access::of(ty))
    }

    #[cold]
    fn store_local(&mut self, index: u32, value: Value) {
        let ty = self.ty(value);
        let address = self.builder.slot_addr(Slot::new(index as usize));
        self.builder.store(address, value, Access::of(ty));
    }
}
