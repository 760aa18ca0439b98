//! The intrinsics that work on scalars and on each lane of vectors alike.

use farrier_ir::{InstBuilder, IntCond, Opcode, Operations};

use super::lanes::dimensions;
use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, OrMalformed, Result, require};
use crate::intrinsic::{Lanewise, Signed};
use crate::library::mode;
use crate::model::operations::{Binary, Op, Wrapping};
use crate::model::types::Float;
use crate::repr::{Operand, Repr, Scalar};

impl Translator<'_> {
    pub(super) fn lanewise(
        &mut self,
        operation: Lanewise,
        args: &[Operand],
        result: Repr,
    ) -> Result<Operand> {
        match args.first().map(|first| first.repr) {
            Some(Repr::Scalar(Scalar::Int(_))) => self.on_integers(operation, args, result),
            Some(Repr::Scalar(Scalar::Float(float))) => {
                self.on_floats(operation, float, args, result)
            }
            Some(Repr::Vector(..)) => match self.vector_intrinsic(operation, args) {
                Some(whole) => Ok(whole),
                None => self.each_lane(&Vec::from_iter(args), result, |it, args, result| {
                    it.lanewise(operation, args, result)
                }),
            },
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    fn on_integers(
        &mut self,
        operation: Lanewise,
        args: &[Operand],
        result: Repr,
    ) -> Result<Operand> {
        let are_alike = args.iter().all(|arg| arg.repr == args[0].repr);
        Ok(match (operation, args) {
            (Lanewise::Abs, [x, _]) => self.magnitude(x).0,
            (Lanewise::Count(op), [x, ..]) => self.count(op, x),
            (Lanewise::ByteSwap, [x]) => self.reverse(x, false),
            (Lanewise::BitReverse, [x]) => self.reverse(x, true),
            _ if !are_alike => return Err(Error::malformed(BAD_OPERANDS)),
            (Lanewise::Binary(op), [x, y]) => self.binary(op, x, y),
            (Lanewise::Pick(cond), [x, y]) => self.pick(cond, x, y),
            (Lanewise::Funnel { is_left }, [high, low, count]) => {
                self.funnel(is_left, high, low, count)
            }
            (Lanewise::Saturating(op, signed), [x, y]) => self.saturating(op, signed, x, y),
            (Lanewise::ThreeWay(signed), [x, y])
                if let Repr::Scalar(Scalar::Int(bits)) = result =>
            {
                let greater = if signed == Signed::Yes { IntCond::Sgt } else { IntCond::Ugt };
                let (above, below) = (self.compare(greater, x, y), self.compare(greater, y, x));
                let difference = Operand::single(Repr::int(32), self.b.isub(above, below));
                self.resize(Signed::Yes, &difference, bits)
            }
            _ => return Err(Error::malformed(BAD_OPERANDS)),
        })
    }

    fn on_floats(
        &mut self,
        operation: Lanewise,
        float: Float,
        args: &[Operand],
        result: Repr,
    ) -> Result<Operand> {
        let are_alike = args.iter().all(|arg| arg.repr == result);
        match (operation, args) {
            (Lanewise::Float(op, stem), _) => self.math(Some(op), stem, args, result),
            (Lanewise::Library(stem), _) => self.math(None, stem, args, result),
            (Lanewise::ToIntegerSaturating(signed), [x]) => {
                self.float_to_integer_saturating(signed, x, result)
            }
            (Lanewise::IsClass, [x, classes]) => {
                let classes = self.known(classes).or_malformed(BAD_OPERANDS)?;
                Ok(Operand::boolean(self.is_class(float, x, classes)))
            }
            (Lanewise::PowerOfInteger, _) if float.bits() == 16 => {
                self.in_wider(Float::Single, args, result, |it, args, result| {
                    it.lanewise(operation, args, result)
                })
            }
            (Lanewise::PowerOfInteger, _) => {
                self.call_library(&format!("__powi{}2", mode(float)), args, result)
            }
            _ if !are_alike => Err(Error::malformed(BAD_OPERANDS)),
            (Lanewise::Number(op, stem), _) => self.extreme_number(op, stem, args, result),
            (Lanewise::Binary(op), [x, y]) => self.float_arithmetic(op, float, x, y),
            (Lanewise::MultiplyAdd, [x, y, z]) => {
                let product = self.float_arithmetic(Binary::Mul, float, x, y)?;
                self.float_arithmetic(Binary::Add, float, &product, z)
            }
            (Lanewise::Canonical, [x]) => {
                let one = Operand::single(Repr::SINGLE, self.b.f32const(1.0));
                let one = self.convert_float(&one, result)?;
                self.on_pair(Op::Binary(Binary::Mul, Wrapping::default()), x, &one)
            }
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    /// The last argument is the vector. Sums and products of floats start from the first, and keep
    /// their order.
    pub(super) fn reduce(&mut self, operation: Lanewise, args: &[Operand]) -> Result<Operand> {
        let (vector, start) = args.split_last().or_malformed(BAD_OPERANDS)?;
        let (lane, mut count) = dimensions(vector)?;
        require(start.iter().all(|start| start.repr == Repr::Scalar(lane)), BAD_OPERANDS)?;
        if let (Scalar::BOOL, Lanewise::Binary(op @ (Binary::And | Binary::Or | Binary::Xor))) =
            (lane, operation)
        {
            let bits = self.bits_of(vector);
            return Ok(match op {
                Binary::And => Operand::boolean(self.compare_with(IntCond::Eq, &bits, -1)),
                Binary::Or => Operand::boolean(self.compare_with(IntCond::Ne, &bits, 0)),
                _ => {
                    let ones = self.count(Opcode::Popcnt, &bits);
                    self.resize(Signed::No, &ones, 1)
                }
            });
        }
        let mut vector = vector.clone();
        while start.is_empty() && count > 2 && count % 2 == 0 && vector.repr.shape().is_some() {
            count /= 2;
            let mut half =
                |first| self.shuffle(&vector, &vector, &Vec::from_iter(first..first + count));
            let halves = [half(0)?, half(count)?];
            vector = self.lanewise(operation, &halves, Repr::Vector(lane, count))?;
            require(vector.repr == Repr::Vector(lane, count), BAD_OPERANDS)?;
        }
        let mut lanes = start.iter().cloned().chain(self.unpack(&vector));
        let first = lanes.next().or_malformed(BAD_OPERANDS)?;
        lanes.try_fold(first, |so_far, next| {
            self.lanewise(operation, &[so_far, next], Repr::Scalar(lane))
        })
    }
}
