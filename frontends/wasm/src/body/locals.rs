//! Locals: SSA values, or stack slots in a body for which those would be too many.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use farrier_ir::{
    Access, AccessKind, Builder, Cursor, Declarations, Function, InstBuilder, Slot, Type, Value,
};
use wasmparser::{FunctionBody, Operator};

use super::Translator;

/// About as many as fit in registers.
const BUSIEST_COUNT: usize = 16;

/// The locals that are SSA values.
pub(super) enum Promoted {
    All,
    Only(Vec<u32>),
}

impl Promoted {
    /// What to try when these have taken too long: the busiest, and then none.
    #[cold]
    pub(super) fn fewer(&self, body: &FunctionBody<'_>) -> wasmparser::Result<Self> {
        Ok(Self::Only(if let Self::All = self { busiest_locals(body)? } else { Vec::new() }))
    }
}

fn busiest_locals(body: &FunctionBody<'_>) -> wasmparser::Result<Vec<u32>> {
    let mut uses = BTreeMap::<u32, u32>::new();
    for operator in body.get_operators_reader()? {
        if let Operator::LocalGet { local_index }
        | Operator::LocalSet { local_index }
        | Operator::LocalTee { local_index } = operator?
        {
            *uses.entry(local_index).or_default() += 1;
        }
    }
    let mut uses = Vec::from_iter(uses);
    uses.sort_by_key(|&(_, count)| Reverse(count));
    Ok(uses.iter().take(BUSIEST_COUNT).map(|&(local, _)| local).collect())
}

/// A local that is kept in a slot. It gets one only if the body names it.
pub(super) struct LocalSlot {
    initial: Value,
    slot: Option<Slot>,
}

impl Translator<'_> {
    /// Adds locals that start with this value.
    pub(super) fn add_locals(&mut self, count: u32, initial: Value) {
        let super::Stacks { ssa, slots, .. } = &mut self.stacks;
        for _ in 0..count {
            ssa.add(initial);
            if let Promoted::Only(promoted) = &self.promoted {
                let is_promoted = promoted.contains(&(slots.len() as u32));
                slots.push((!is_promoted).then_some(LocalSlot { initial, slot: None }));
            }
        }
    }

    pub(super) fn add_zeroed_locals(&mut self, count: u32, ty: Type) {
        let zero = self.builder.constant(ty, 0);
        self.add_locals(count, zero);
    }

    #[inline(always)]
    pub(super) fn get_local(&mut self, index: u32) {
        let super::Stacks { ssa, flow, slots, .. } = &mut self.stacks;
        let value = match slots.get_mut(index as usize) {
            Some(Some(local)) => local.load(&mut self.builder),
            _ => ssa.get(self.builder.function(), flow, index),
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
        let super::Stacks { ssa, flow, slots, .. } = &mut self.stacks;
        match slots.get_mut(index as usize) {
            Some(Some(local)) => local.store(&mut self.builder, value),
            _ => ssa.set(flow, index, value),
        }
        self.negation = Value::NONE;
    }
}

impl LocalSlot {
    #[cold]
    fn load(&mut self, b: &mut Builder<'_>) -> Value {
        let (address, ty) = self.address(b);
        b.load(ty, address, Access::of(ty))
    }

    #[cold]
    fn store(&mut self, b: &mut Builder<'_>, value: Value) {
        let (address, ty) = self.address(b);
        b.store(address, value, Access::of(ty));
    }

    fn address(&mut self, b: &mut Builder<'_>) -> (Value, Type) {
        let ty = b.function().ty(self.initial);
        let slot = *self.slot.get_or_insert_with(|| b.function().add_slot(ty.bytes(), ty.bytes()));
        (b.slot_addr(slot), ty)
    }
}

/// Stores the initial values, at the start of a finished function. The stores are volatile, so that no
/// pass promotes the slots and brings the parameters back.
pub(super) fn fill_slots(
    locals: &[Option<LocalSlot>],
    function: &mut Function,
    declarations: &Declarations,
) {
    let Some(first) = function.first_inst(Function::ENTRY) else { return };
    for &LocalSlot { initial, slot } in locals.iter().flatten() {
        let Some(slot) = slot else { continue };
        let access = Access::of(function.ty(initial)).of_kind(AccessKind::Volatile);
        let mut cursor = Cursor::before(first, function, declarations);
        let address = cursor.slot_addr(slot);
        cursor.store(address, initial, access);
    }
}
