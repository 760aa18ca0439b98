//! Where addresses come from: `alloca` and `getelementptr`.

use farrier_ir::{InstBuilder, Opcode, Operations, Value};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Result, require};
use crate::intrinsic::Signed;
use crate::layout::Step;
use crate::model::types::TypeId;
use crate::model::values::{ValueId, ValueKind};
use crate::repr::{Operand, Repr};

/// What `stack_alloc` gives.
const STACK_ALIGN: u32 = 16;

/// An index of `getelementptr`.
#[derive(Clone, Copy)]
enum Index {
    Known(i64),
    /// As wide as a pointer.
    Computed(Value),
}

impl Translator<'_> {
    #[inline]
    pub(super) fn offset_by(&mut self, address: Value, offset: i64) -> Value {
        self.with(Opcode::Iadd, address, offset.into())
    }

    pub(super) fn alloca(
        &mut self,
        ty: TypeId,
        align: u32,
        count: ValueId,
        is_in_entry: bool,
    ) -> Result<Value> {
        let (layout, count) = (self.context.layouts.sized(ty)?, self.alloca_count(count)?);
        let align = if align == 0 { layout.align } else { align };
        Ok(match self.b.function().as_constant(count).filter(|_| is_in_entry) {
            Some(count) => {
                let bytes = (count * u128::from(layout.bytes)).clamp(1, u32::MAX.into());
                let slot = self.b.function().add_slot(bytes as u32, align);
                self.b.slot_addr(slot)
            }
            None => {
                let slack = i64::from(align.saturating_sub(STACK_ALIGN));
                let bytes = self.scaled(count, layout.bytes as i64);
                let bytes = self.offset_by(bytes, slack);
                let start = self.b.stack_alloc(bytes);
                let end_of_slack = self.offset_by(start, slack);
                if slack == 0 {
                    start
                } else {
                    self.with(Opcode::And, end_of_slack, -i128::from(align))
                }
            }
        })
    }

    /// As wide as a pointer.
    #[inline]
    fn alloca_count(&mut self, id: ValueId) -> Result<Value> {
        if let Some(plain) = self.plain_type_of(id).filter(|plain| plain.ty.is_int()) {
            let count = self.plain_part(id, plain)?;
            return Ok(self.convert_part(Signed::No, count, self.pointer));
        }
        let count = self.operand(id)?;
        require(count.is_integer(), BAD_OPERANDS)?;
        Ok(self.resize(Signed::No, &count, self.pointer.bits()).part())
    }

    fn scaled(&mut self, index: Value, stride: i64) -> Value {
        match (stride as u64).is_power_of_two() {
            true => self.with(Opcode::Shl, index, stride.trailing_zeros().into()),
            false => self.with(Opcode::Imul, index, stride.into()),
        }
    }

    #[inline]
    pub(super) fn element_address(
        &mut self,
        source: TypeId,
        base: ValueId,
        indices: &[ValueId],
        repr: Repr,
    ) -> Result<Operand> {
        if let Repr::Vector(..) = repr {
            let all = [&[base], indices].concat().into_iter().map(|id| self.operand(id));
            let all = all.collect::<Result<Vec<_>>>()?;
            return self.each_lane(&Vec::from_iter(&all), repr, |it, all, repr| {
                require(all[0].repr == repr, BAD_OPERANDS)?;
                let index_at = |it: &mut Self, at: usize| it.index_from(&all[at + 1]);
                let address = it.add_indices(source, all[0].part(), all.len() - 1, index_at)?;
                Ok(Operand::single(it.pointer_repr(), address))
            });
        }
        Ok(Operand::single(
            self.pointer_repr(),
            self.scalar_element_address(source, base, indices)?,
        ))
    }

    #[inline]
    pub(super) fn scalar_element_address(
        &mut self,
        source: TypeId,
        base: ValueId,
        indices: &[ValueId],
    ) -> Result<Value> {
        let base = self.address(base)?;
        self.add_indices(source, base, indices.len(), |it, at| it.index(indices[at]))
    }

    #[inline(always)]
    fn index(&mut self, id: ValueId) -> Result<Index> {
        let row = self.row(id)?;
        match (row.kind, self.plain(row.ty).filter(|plain| plain.ty.is_int())) {
            (ValueKind::Bits(bits), Some(plain)) => {
                Ok(Index::Known(plain.ty.signed(bits.into()) as i64))
            }
            (ValueKind::Zero, Some(_)) => Ok(Index::Known(0)),
            _ => self.operand(id).and_then(|index| self.index_from(&index)),
        }
    }

    #[inline]
    fn index_from(&mut self, index: &Operand) -> Result<Index> {
        require(index.is_integer(), BAD_OPERANDS)?;
        Ok(match self.known(index) {
            Some(known) => Index::Known(known),
            None if index.repr == self.pointer_repr() => Index::Computed(index.part()),
            None => Index::Computed(self.resize(Signed::Yes, index, self.pointer.bits()).part()),
        })
    }

    /// The constant part comes last, where an access can take it in.
    #[inline]
    fn add_indices(
        &mut self,
        source: TypeId,
        mut address: Value,
        count: usize,
        mut index_at: impl FnMut(&mut Self, usize) -> Result<Index>,
    ) -> Result<Value> {
        let (mut walk, mut offset) = (self.context.layouts.walk(source), 0i64);
        for at in 0..count {
            let index = index_at(self, at)?;
            let known = if let Index::Known(known) = index { Some(known) } else { None };
            match (walk.step(&self.context.model.types, known)?, index) {
                (Step::Stride(stride), Index::Computed(index)) => {
                    let distance = self.scaled(index, stride);
                    address = self.b.iadd(address, distance);
                }
                (step, _) => offset = offset.wrapping_add(step.offset(known.unwrap_or(0))),
            }
        }
        Ok(if offset == 0 { address } else { self.offset_by(address, offset) })
    }
}
