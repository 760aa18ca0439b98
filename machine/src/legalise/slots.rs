//! Stack slots: those that are more aligned than the stack, their sizes, and the scratch slot.

use farrier_ir::{Access, DebugOperator, DebugStep, Inst, InstBuilder, Opcode, Slot, Type, Value};

use super::expander::Expander;
use super::shorthand::Shorthand;

/// The alignment that every target's stack has.
const STACK_ALIGN: u32 = 8;

impl Expander<'_> {
    /// A slot that wants more alignment than the stack has is found inside a larger one.
    pub(super) fn aligned_slot_address(&mut self, inst: Inst) -> Option<Value> {
        let (slot, info) = (inst.slot(), self.function.slots()[inst.slot()]);
        if info.align <= STACK_ALIGN || self.is_native(&inst) {
            return None;
        }
        let padded = &mut self.buffers.padded_slots;
        padded.grow(self.function.slots().len(), Slot::NONE);
        if padded[slot] == Slot::NONE {
            padded[slot] =
                self.function.add_slot(info.bytes.saturating_add(info.align), STACK_ALIGN);
            self.function.resize_slot(slot, 0);
            let slack = i64::from(info.align - 1);
            let steps = [(DebugOperator::Plus, slack), (DebugOperator::And, !slack)];
            let homes = self.function.debug_mut().into_iter().flat_map(|debug| debug.homes_mut());
            for (home, part) in homes.filter(|home| home.0 == slot) {
                *home = padded[slot];
                part.steps.splice(..0, steps.map(|(it, operand)| DebugStep::Apply(it, operand)));
            }
        }
        let (padded, slack) = (padded[slot], u128::from(info.align - 1));
        let start = self.slot_addr(padded);
        let inside = self.with(Opcode::Iadd, start, slack);
        Some(self.with(Opcode::And, inside, !slack))
    }

    pub(super) fn object_size_of(&mut self, inst: Inst) -> Value {
        const MAX_SUMS: usize = 8;
        let (mut base, mut offset) = (self.function.resolve(inst.arg(0)), 0);
        for _ in 0..MAX_SUMS {
            let sum = self.function[base];
            let addend = || self.function.as_constant(self.function.resolve(sum.arg(1)));
            let Some(addend) = (sum.op == Opcode::Iadd).then(addend).flatten() else { break };
            (base, offset) = (self.function.resolve(sum.arg(0)), offset + sum.ty.signed(addend));
        }
        let base = self.function[base];
        let bytes = match base.op {
            // A slot that is more aligned moves into a larger one.
            Opcode::SlotAddr => Some(self.function.slots()[base.slot()])
                .filter(|it| it.align <= STACK_ALIGN)
                .map(|it| it.bytes),
            Opcode::SymbolAddr => self.declarations().declaration(base.symbol()).final_bytes(),
            _ => None,
        };
        let left = |bytes| if offset < 0 { 0 } else { (i128::from(bytes) - offset).max(0) as u128 };
        self.constant(inst.ty, bytes.map_or(u128::MAX, left))
    }

    /// Stores `x` in the scratch slot, and gives that address.
    pub(super) fn spill_to_scratch(&mut self, x: Value) -> Value {
        let slot = *self.scratch.get_or_insert_with(|| self.function.add_slot(16, STACK_ALIGN));
        let address = self.slot_addr(slot);
        self.store(address, x, scratch_access(self.ty(x)));
        address
    }

    pub(super) fn bitcast_through_memory(&mut self, to: Type, x: Value) -> Value {
        let address = self.spill_to_scratch(x);
        self.load(to, address, scratch_access(to))
    }
}

fn scratch_access(ty: Type) -> Access {
    Access::of(ty).aligned(ty.bytes().min(STACK_ALIGN) as u8)
}
