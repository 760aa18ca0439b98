//! Short cuts for the commonest instructions, on *plain* values: integers of 8, 16, 32 or 64 bits,
//! pointers, `float` and `double`. Each fills one part, so it needs no [`Operand`](crate::repr::Operand).

use farrier_ir::{InstBuilder, Type, Value};

use super::casts::signedness;
use super::{BAD_OPERANDS, Held, Translator};
use crate::error::{Result, require};
use crate::model::body::Instruction;
use crate::model::operations::{Cast, Op, Tail};
use crate::model::types::TypeId;
use crate::model::values::{ValueId, ValueKind};

/// A plain type, as LLVM's and as ours.
#[derive(Clone, Copy)]
pub(super) struct Plain {
    pub(super) id: TypeId,
    pub(super) ty: Type,
}

impl Translator<'_> {
    #[inline(always)]
    pub(super) fn plain(&self, id: TypeId) -> Option<Plain> {
        self.context.layouts[id].plain.map(|ty| Plain { id, ty })
    }

    #[inline(always)]
    pub(super) fn plain_type_of(&self, id: ValueId) -> Option<Plain> {
        self.plain(self.values(id).rows.get(id.row())?.ty)
    }

    /// The part of a value, which must be of this type.
    #[inline(always)]
    pub(super) fn plain_part(&mut self, id: ValueId, plain: Plain) -> Result<Value> {
        let row = self.row(id)?;
        require(row.ty == plain.id, BAD_OPERANDS)?;
        match row.kind {
            ValueKind::Computed if let Some(&Held::One(part)) = self.tables.held.get(id.row()) => {
                Ok(part)
            }
            ValueKind::Bits(bits) => Ok(self.b.constant(plain.ty, bits.into())),
            ValueKind::Zero => Ok(self.b.constant(plain.ty, 0)),
            _ => self.first_part(id),
        }
    }

    #[inline(never)]
    pub(super) fn first_part(&mut self, id: ValueId) -> Result<Value> {
        Ok(self.operand(id)?.part())
    }

    /// Gives `take` each part of a value, which must be of this type.
    #[inline(always)]
    pub(super) fn each_part(
        &mut self,
        id: ValueId,
        ty: TypeId,
        mut take: impl FnMut(Value),
    ) -> Result<()> {
        if let Some(plain) = self.plain(ty) {
            return self.plain_part(id, plain).map(take);
        }
        require(self.row(id)?.ty == ty, BAD_OPERANDS)?;
        self.operand(id)?.parts.iter().for_each(|&part| take(part));
        Ok(())
    }

    /// Translates an instruction that has a short cut, and tells whether it has.
    #[inline(always)]
    pub(super) fn short_cut(
        &mut self,
        instruction: &Instruction,
        is_in_entry: bool,
    ) -> Result<bool> {
        use Cast::{IntToPtr, PtrToInt, Sext, Trunc, Zext};
        let operands = self.body.operands(instruction);
        let result = match (instruction.op, operands, self.plain(instruction.ty)) {
            (Op::Load(memory), &[address], Some(plain)) if memory.ordering.is_none() => {
                self.load_plain(address, plain, memory)?
            }
            (Op::Store(memory), &[address, value], _)
                if let (None, Some(plain)) = (memory.ordering, self.plain_type_of(value)) =>
            {
                return self.store_plain(address, value, plain, memory).map(|()| true);
            }
            (Op::Gep(source), [base, indices @ ..], _) if instruction.ty == TypeId::POINTER => {
                self.scalar_element_address(source, *base, indices)?
            }
            (Op::Binary(op, wrapping), &[x, y], Some(plain))
                if plain.ty.is_int() && !self.must_check_divisor(op) =>
            {
                let (x, y) = (self.plain_part(x, plain)?, self.plain_part(y, plain)?);
                self.regular_arithmetic(op, wrapping, plain.ty, x, y)
            }
            (Op::Icmp(cond), &[x, y], _)
                if let (TypeId::BOOL, Some(plain)) = (instruction.ty, self.plain_type_of(x))
                    && plain.ty.is_int() =>
            {
                let (x, y) = (self.plain_part(x, plain)?, self.plain_part(y, plain)?);
                self.b.icmp(cond, x, y)
            }
            (Op::Cast(cast @ (Trunc | Zext | Sext | PtrToInt | IntToPtr)), &[x], Some(to))
                if let Some(from) = self.plain_type_of(x)
                    && from.ty.is_int()
                    && to.ty.is_int() =>
            {
                let x = self.plain_part(x, from)?;
                self.convert_part(signedness(cast), x, to.ty)
            }
            (Op::Alloca { ty, align }, &[count], _) => {
                match self.shared_local(instruction.result) {
                    Some(address) => address,
                    None => self.alloca(ty, align, count, is_in_entry)?,
                }
            }
            (Op::Call(site), &[callee, ..], _)
                if instruction.ty == TypeId::VOID
                    && site.tail != Tail::Must
                    && self.does_nothing(callee) =>
            {
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.hold(instruction.result as usize, &[result]);
        self.check_size().map(|()| true)
    }
}
