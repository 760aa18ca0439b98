//! Hands each instruction to the file that translates its kind.

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, Result, require};
use crate::model::body::Instruction;
use crate::model::operations::{Binary, Op};
use crate::model::values::ValueId;
use crate::repr::{Operand, Parts, Repr, Scalar};

impl Translator<'_> {
    /// Translates anything but a phi, a terminator, or what has a short cut.
    #[inline(never)]
    pub(super) fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let (operands, repr) = (self.body.operands(instruction), self.repr(instruction.ty)?);
        let result = match (instruction.op, operands) {
            (Op::Load(memory), &[address]) => {
                self.load_instruction(address, instruction.ty, memory)?
            }
            (Op::Store(memory), &[address, value]) => {
                return self.store_instruction(address, value, memory);
            }
            (Op::Call(site), [callee, args @ ..]) => self.call(site, *callee, args, repr, None)?,
            (Op::LandingPad { .. }, _) => self.landing_pad(instruction.ty)?,
            (Op::ExtractValue | Op::InsertValue, _) => self.member_operation(instruction)?,
            (Op::Update(update, memory), &[address, value]) => {
                self.update(update, address, value, memory)?
            }
            (Op::Cmpxchg(memory, failure), &[address, expected, new]) => {
                let parts = self.exchange_instruction(address, [expected, new], memory, failure)?;
                Operand { repr, parts }
            }
            (Op::Fence { ordering, is_single_thread }, _) => self.fence(ordering, is_single_thread),
            (Op::VaArg, &[list]) => self.va_arg(list, repr)?,
            (op, _) => self.expression(op, repr, operands)?,
        };
        self.hold_result(instruction, repr, &result)
    }

    #[inline(always)]
    pub(super) fn hold_result(
        &mut self,
        instruction: &Instruction,
        repr: Repr,
        result: &Operand,
    ) -> Result<()> {
        let count = self.context.layouts[instruction.ty].part_count as usize;
        require(result.repr == repr && result.parts.len() == count, BAD_OPERANDS)?;
        if repr != Repr::Void {
            self.hold(instruction.result as usize, &result.parts);
        }
        self.check_size()
    }

    /// What may also be a constant expression.
    #[inline]
    pub(super) fn expression(
        &mut self,
        op: Op,
        repr: Repr,
        operands: &[ValueId],
    ) -> Result<Operand> {
        match (op, operands) {
            (Op::Gep(source), [base, indices @ ..]) => {
                self.element_address(source, *base, indices, repr)
            }
            (Op::Freeze, &[x]) => {
                self.has_freeze = true;
                self.operand(x)
            }
            (Op::Cast(cast), &[x]) => {
                let x = self.operand(x)?;
                self.cast(cast, &x, repr)
            }
            (Op::Negate, &[x]) => {
                let x = self.operand(x)?;
                self.negate(&x)
            }
            (Op::Binary(..) | Op::Icmp(_) | Op::Fcmp(_), &[x, y]) => {
                let (x, y) = (self.operand(x)?, self.operand(y)?);
                require(x.repr == y.repr, BAD_OPERANDS)?;
                self.on_pair(op, &x, &y)
            }
            (Op::Select, &[condition, yes, no]) => {
                let (condition, yes, no) =
                    (self.operand(condition)?, self.operand(yes)?, self.operand(no)?);
                require(yes.repr == no.repr, BAD_OPERANDS)?;
                match condition.repr {
                    Repr::BOOL if yes.repr == Repr::BOOL => {
                        Ok(self.choose_bit(&condition, &yes, &no))
                    }
                    Repr::BOOL => Ok(self.choose(condition.part(), &yes, &no)),
                    _ => self.choose_lanes(&condition, &yes, &no),
                }
            }
            (Op::ExtractElement, &[vector, index]) => {
                let (vector, index) = (self.operand(vector)?, self.operand(index)?);
                self.extract_element(&vector, &index)
            }
            (Op::InsertElement, &[vector, lane, index]) => {
                let (vector, lane, index) =
                    (self.operand(vector)?, self.operand(lane)?, self.operand(index)?);
                self.insert_element(&vector, &lane, &index)
            }
            (Op::ShuffleVector, &[x, y, mask]) => {
                let (x, y, mask) = (self.operand(x)?, self.operand(y)?, self.constant_lanes(mask)?);
                self.shuffle(&x, &y, &mask)
            }
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    /// A binary operator or a comparison, on two operands of one representation.
    #[inline]
    pub(super) fn on_pair(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        match (op, x.repr) {
            (Op::Binary(op, wrapping), Repr::Scalar(Scalar::Int(_))) => {
                if self.must_check_divisor(op) {
                    self.signal_if_zero(y)?;
                }
                Ok(self.arithmetic(op, wrapping, x, y))
            }
            (Op::Icmp(cond), Repr::Scalar(Scalar::Int(_))) => {
                Ok(Operand::boolean(self.compare(cond, x, y)))
            }
            (Op::Binary(op, _), Repr::Scalar(Scalar::Float(float))) => {
                self.float_arithmetic(op, float, x, y)
            }
            (Op::Fcmp(predicate), Repr::Scalar(Scalar::Float(float))) => {
                self.float_compare(predicate, float, x, y).map(Operand::boolean)
            }
            (_, Repr::Vector(..)) => self.on_vectors(op, x, y),
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    #[inline]
    pub(super) fn must_check_divisor(&self, op: Binary) -> bool {
        self.context.divides_in_software
            && matches!(op, Binary::Udiv | Binary::Sdiv | Binary::Urem | Binary::Srem)
    }

    fn member_operation(&mut self, instruction: &Instruction) -> Result<Operand> {
        let (layouts, operands) = (&self.context.layouts, self.body.operands(instruction));
        let (mut whole, mut ty, mut first) =
            (self.operand(operands[0])?, self.row(operands[0])?.ty, 0);
        for &index in self.body.numbers(instruction) {
            let member = layouts.member(&self.context.model.types, ty, index.into())?;
            (ty, first) = (member.ty, first + member.first_part as usize);
        }
        let (repr, parts) = (self.repr(ty)?, first..first + layouts[ty].part_count as usize);
        let Some(&member) = operands.get(1) else {
            return Ok(Operand { repr, parts: Parts::from_slice(&whole.parts[parts]) });
        };
        let member = self.operand(member)?;
        require(member.repr == repr, BAD_OPERANDS)?;
        whole.parts[parts].copy_from_slice(&member.parts);
        Ok(whole)
    }
}
