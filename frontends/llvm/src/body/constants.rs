//! Constants as operands. Each use makes its own, where it is needed.

use farrier_ir::{InstBuilder, Type};

use super::{Translator, too_large};
use crate::error::{Error, OrMalformed, Result, require};
use crate::limits::MAX_NESTING;
use crate::model::types::{TypeId, too_deep};
use crate::model::values::{MISMATCH, ValueId, ValueKind, ValueRow, number_of};
use crate::repr::{Operand, Parts, Repr, Scalar};

impl Translator<'_> {
    #[inline]
    pub(super) fn spend(&mut self, amount: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(amount).ok_or_else(too_large)?;
        Ok(())
    }

    #[inline]
    pub(super) fn constant(&mut self, id: ValueId, row: &ValueRow, repr: Repr) -> Result<Operand> {
        let part = match (row.kind, repr) {
            (ValueKind::Bits(bits), Repr::Scalar(scalar)) if scalar.bits() <= 64 => self
                .b
                .constant(scalar.part_type(), (bits & u64::MAX >> (64 - scalar.bits())).into()),
            (ValueKind::Zero, Repr::Scalar(scalar)) if scalar.bits() <= 128 => {
                self.b.constant(scalar.part_type(), 0)
            }
            (ValueKind::Global(global), _) => {
                self.b.symbol_addr(self.context.mappings[global as usize].symbol()?)
            }
            _ if self.depth > MAX_NESTING => return Err(too_deep()),
            _ => {
                self.spend(1 + self.context.layouts[row.ty].part_count as usize)?;
                self.depth += 1;
                let constant = self.compound(id, row, repr);
                self.depth -= 1;
                return constant.and_then(|it| require(it.repr == repr, MISMATCH).map(|()| it));
            }
        };
        Ok(Operand::single(repr, part))
    }

    pub(super) fn zero(&mut self, ty: TypeId) -> Result<Operand> {
        let parts = self.part_types(ty)?.into_iter().map(|ty| self.b.constant(ty, 0)).collect();
        Ok(Operand { repr: self.repr(ty)?, parts })
    }

    /// A scalar with these little-endian bytes, which have no bits above its width.
    fn scalar_of(&mut self, scalar: Scalar, bytes: &[u8]) -> Operand {
        let ty = scalar.part_type();
        let part = |bytes: &[u8]| self.b.constant(ty, number_of(bytes));
        Operand {
            repr: Repr::Scalar(scalar),
            parts: bytes.chunks(ty.bytes() as usize).map(part).collect(),
        }
    }

    fn compound(&mut self, id: ValueId, row: &ValueRow, repr: Repr) -> Result<Operand> {
        let (values, types) = (self.values(id), &self.context.model.types);
        let members = match (row.kind, repr) {
            (ValueKind::Zero, _) => return self.zero(row.ty),
            (ValueKind::Bits(_) | ValueKind::WideBits(_), _) => {
                let lane = repr.lane().or_malformed(MISMATCH)?;
                let number = self.scalar_of(lane, &values.number(row.kind, lane.bits()));
                let Repr::Vector(_, count) = repr else { return Ok(number) };
                vec![number; count as usize]
            }
            (ValueKind::Data(bytes), _) => {
                let bytes = &values.bytes[bytes.range()];
                let lane = match self.repr(types.member(row.ty, 0)?)? {
                    Repr::Scalar(lane) if lane.bits() % 8 == 0 => lane,
                    _ => return Err(Error::malformed(MISMATCH)),
                };
                let size = lane.bits() as usize / 8;
                require(bytes.len() as u64 == size as u64 * types.member_count(row.ty), MISMATCH)?;
                bytes.chunks(size).map(|bytes| self.scalar_of(lane, bytes)).collect()
            }
            (ValueKind::Aggregate(members), Repr::Vector(..) | Repr::Aggregate(_)) => {
                let members = &values.operands[members.range()];
                require(members.len() as u64 == types.member_count(row.ty), MISMATCH)?;
                let member = |(index, &id)| {
                    require(self.row(id)?.ty == types.member(row.ty, index)?, MISMATCH)?;
                    self.operand(id)
                };
                (0..).zip(members).map(member).collect::<Result<_>>()?
            }
            (ValueKind::Expression(op, operands), _) => {
                return self.expression(op, repr, &values.operands[operands.range()]);
            }
            (ValueKind::BlockAddress { function, block }, _) => {
                let ValueKind::Global(function) = self.row(function)?.kind else {
                    return Err(Error::malformed("a block is of no function"));
                };
                // A program that never jumps to it wants a real address.
                if function as usize == self.global && !self.tables.flow.has_indirect_branch {
                    return Err(Error::unsupported("a label's address without a computed `goto`"));
                }
                let number = self.context.labels.number(function, block);
                return Ok(self.int(self.pointer.bits(), number.into()));
            }
            (ValueKind::Unsupported(what), _) => return Err(Error::unsupported(what)),
            _ => return Err(Error::malformed(MISMATCH)),
        };
        Ok(match repr {
            Repr::Vector(lane, _) => self.pack(lane, &members),
            _ => Operand {
                repr,
                parts: Parts::from_iter(members.into_iter().flat_map(|it| it.parts)),
            },
        })
    }

    /// The lanes of a shuffle's mask. One that is undefined is 0.
    pub(super) fn constant_lanes(&mut self, id: ValueId) -> Result<Vec<u32>> {
        let mask = self.operand(id)?;
        let Repr::Vector(Scalar::Int(32), count) = mask.repr else {
            return Err(Error::malformed("a shuffle's mask is no vector of `i32`"));
        };
        let mut lanes = Vec::new();
        for part in mask.parts {
            let bits = self.b.function().as_constant(part).or_malformed("a mask is no constant")?;
            lanes.extend([0, 32, 64, 96].map(|shift| (bits >> shift) as u32));
        }
        lanes.truncate(count as usize);
        Ok(lanes)
    }

    /// The signed value of an integer that is a constant, or of a vector whose lanes all are that one.
    #[inline]
    pub(super) fn known(&mut self, x: &Operand) -> Option<i64> {
        let function = self.b.function();
        match x.repr {
            Repr::Scalar(Scalar::Int(bits @ ..=128)) => {
                let value = function.as_constant(x.part())? as i128;
                Some((value << (128 - bits) >> (128 - bits)) as i64)
            }
            Repr::Vector(Scalar::Int(bits @ (8 | 16 | 32 | 64)), count) => {
                let (ty, per_part) = (Type::int_of_bytes(bits / 8)?, 128 / bits);
                let lane = |index: u32| {
                    let part = function.as_constant(x.parts[(index / per_part) as usize])?;
                    Some(ty.signed(part >> (index % per_part * bits)) as i64)
                };
                lane(0).filter(|&first| (1..count).all(|index| lane(index) == Some(first)))
            }
            _ => None,
        }
    }
}
