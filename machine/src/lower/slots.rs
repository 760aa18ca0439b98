//! Room in the frame. A slot gets its own when its address is first asked for.

use farrier_ir::{Block, Inst, Opcode, Slot, Type, Value};
use farrier_passes::matchers::with_constant;

use super::{Address, Lower, LowerBuffers};
use crate::frame::Area;
use crate::isa::Isa;

impl LowerBuffers {
    /// Where a slot stands among the slots, if it was given room.
    pub(crate) fn offset_of(&self, slot: Slot) -> Option<i32> {
        self.slot_offsets[slot]
    }
}

impl<I: Isa> Lower<'_, I> {
    /// Puts the largest slots nearest the canary, so that a buffer overruns no smaller variable.
    #[cold]
    pub(super) fn order_slots(&mut self) {
        let is_address =
            |it: &(Value, &Inst, Block)| it.1.op == Opcode::SlotAddr && it.2 != Block::NONE;
        let mut slots =
            Vec::from_iter(self.function.entries().filter(is_address).map(|it| it.1.slot()));
        slots.sort_unstable_by_key(|&slot| (self.function.slots()[slot].bytes, slot));
        slots.into_iter().for_each(|slot| _ = self.slot_offset(slot));
    }

    pub(super) fn slot_offset(&mut self, slot: Slot) -> i32 {
        let info = self.function.slots()[slot];
        let known = self.buffers.slot_offsets[slot];
        let offset = known.unwrap_or_else(|| self.reserve(info.bytes, info.align));
        self.buffers.slot_offsets[slot] = Some(offset);
        offset
    }

    /// Takes room among the stack slots. An offset that wraps is harmless: such a frame is refused.
    pub(super) fn reserve(&mut self, bytes: u32, align: u32) -> i32 {
        let offset = self.code.needs.slot_bytes.next_multiple_of(align.into());
        self.code.needs.slot_bytes = offset + u64::from(bytes);
        offset as i32
    }

    /// Takes room for a struct, padded so that whole registers can be stored over its end.
    pub(super) fn reserve_struct(&mut self, bytes: u32) -> i32 {
        self.reserve(bytes.next_multiple_of(16), I::STACK_ALIGN)
    }

    /// The address of new room in the frame.
    pub fn scratch_memory(&mut self, ty: Type) -> Address {
        Address::in_frame(Area::Slots, self.reserve(ty.bytes(), ty.bytes().min(I::STACK_ALIGN)))
    }

    /// Takes a value apart as a slot's address and a distance.
    pub(super) fn within_slot(&self, value: Value) -> Option<(Slot, i32)> {
        let (base, distance) = with_constant(self.function, value, Opcode::Iadd)?;
        let slot = Some(self.inst(base)).filter(|it| it.op == Opcode::SlotAddr)?.slot();
        (distance <= self.function.slots()[slot].bytes.into()
            && !self.buffers.values[value].has_facts)
            .then_some((slot, distance as i32))
    }
}
