//! x86's own intrinsics.

use farrier_ir::{Inst, InstBuilder, IntCond, Opcode, Operations, Shape, Type, Value};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, OrMalformed, Result, require};
use crate::intrinsic::Signed;
use crate::model::operations::{Binary, Ordering};
use crate::repr::{Operand, Parts, Repr, Scalar};
use crate::target_intrinsic::{CARRYLESS_PRODUCT, X86};

/// Whether it is a vector that fills its `v128`s.
fn is_whole(repr: Repr) -> bool {
    repr.shape().is_some() && repr.lane() != Some(Scalar::BOOL) && repr.bits().is_multiple_of(128)
}

/// Whether it is an integer of up to 64 bits.
fn is_word(x: &Operand) -> bool {
    matches!(x.repr, Repr::Scalar(Scalar::Int(..=64)))
}

impl Translator<'_> {
    pub(super) fn x86(&mut self, intrinsic: X86, args: &[Operand], repr: Repr) -> Result<Operand> {
        match (intrinsic, args) {
            (X86::Ours(op, shape) | X86::Swapped(op, shape), [x, y]) => {
                let args = if let X86::Ours(..) = intrinsic { [x, y] } else { [y, x] };
                self.on_each_part(&args, repr, |it, parts| {
                    Ok(it.b.insert(Inst::new(op, Type::V128, parts).with_shape(shape)))
                })
            }
            (X86::Shift(op, shape), [x, count]) => self.shift_out(op, shape, x, count),
            (X86::ShuffleBytes, [x, y]) => self.on_each_part(&[x, y], repr, |it, parts| {
                // The top bit asks for a zero, and those between mean nothing.
                let meant = it.b.constant(Type::V128, u128::MAX / 0xff * 0x8f);
                let indices = it.b.vand(parts[1], meant);
                Ok(it.b.swizzle(parts[0], indices))
            }),
            (X86::Blend(shape), [x, y, signs]) => {
                self.on_each_part(&[x, y, signs], repr, |it, parts| {
                    let zero = it.b.constant(Type::V128, 0);
                    let mask = it.b.vicmp(shape, IntCond::Slt, parts[2], zero);
                    Ok(it.b.bitselect(mask, parts[1], parts[0]))
                })
            }
            (X86::SignMask(shape), [x]) if is_whole(x.repr) => {
                let mut mask = self.b.bitmask(shape, x.part());
                for (index, &part) in (1..).zip(&x.parts[1..]) {
                    let more = self.b.bitmask(shape, part);
                    let more = self.with(Opcode::Shl, more, (index * shape.lanes()).into());
                    mask = self.b.or(mask, more);
                }
                Ok(Operand::single(Repr::int(32), mask))
            }
            (X86::Test { complements }, [x, y]) => {
                let common = self.on_each_part(&[y, x], x.repr, |it, parts| {
                    let op = if complements { Opcode::Vandnot } else { Opcode::Vand };
                    Ok(it.b.insert(Inst::new(op, Type::V128, parts)))
                })?;
                let any =
                    common.parts[1..].iter().fold(common.part(), |any, &it| self.b.vor(any, it));
                let any = self.b.any_true(any);
                Ok(Operand::single(Repr::int(32), self.test(IntCond::Eq, any, 0)))
            }
            (X86::CarrylessProduct, [x, y, halves]) => {
                let halves = self.known(halves).or_malformed(BAD_OPERANDS)? as u32;
                self.on_each_part(&[x, y], repr, |it, parts| {
                    let picks = [(parts[0], halves & 1), (parts[1], halves >> 4 & 1)];
                    let args = picks.map(|pick| it.gather(Shape::I64x2, &[pick]));
                    it.call_routine(&CARRYLESS_PRODUCT, &args, Some(Type::V128))?
                        .or_malformed(BAD_OPERANDS)
                })
            }
            (X86::Routine(routine), [_, ..]) => {
                self.on_each_part(&Vec::from_iter(args), repr, |it, parts| {
                    it.call_routine(routine, parts, Some(Type::V128))?.or_malformed(BAD_OPERANDS)
                })
            }
            (X86::WithCarry(op), [carry, x, y]) if args.iter().all(is_word) && x.repr == y.repr => {
                Ok(Operand { repr, parts: self.with_carry(op, carry, x, y) })
            }
            (X86::Fixed(fixed), _)
                if args.iter().all(is_word) && args.len() == fixed.inputs.len() =>
            {
                let word = |arg| Some(self.resize(Signed::No, arg, self.pointer.bits()).part());
                let inputs = Vec::from_iter(args.iter().map(word));
                let [low, high] = self.call_fixed(fixed, &inputs)?[..] else {
                    return Ok(Operand::void());
                };
                let high = self.with(Opcode::Shl, high, 32);
                Ok(Operand::single(Repr::int(64), self.b.or(low, high)))
            }
            (X86::Fence, []) => Ok(self.fence(Ordering::SeqCst, false)),
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    fn on_each_part(
        &mut self,
        args: &[&Operand],
        repr: Repr,
        mut operation: impl FnMut(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Operand> {
        let fits = |arg: &&Operand| is_whole(arg.repr) && arg.bits() == repr.bits();
        require(is_whole(repr) && args.iter().all(fits), BAD_OPERANDS)?;
        let part = |at: u32| {
            operation(self, &Parts::from_iter(args.iter().map(|it| it.parts[at as usize])))
        };
        Ok(Operand { repr, parts: (0..repr.parts().1).map(part).collect::<Result<_>>()? })
    }

    /// Ours take their count modulo the width, where these shift all bits out.
    fn shift_out(
        &mut self,
        op: Opcode,
        shape: Shape,
        x: &Operand,
        count: &Operand,
    ) -> Result<Operand> {
        require(is_whole(count.repr) || is_word(count), BAD_OPERANDS)?;
        let count = match count.repr {
            Repr::Vector(..) => {
                Operand::single(Repr::int(64), self.b.extract(Shape::I64x2, count.part(), 0))
            }
            _ => count.clone(),
        };
        let last = i64::from(shape.lane().bits() - 1);
        let (count, fits) = match self.known(&count) {
            Some(known) if (0..=last).contains(&known) => (count, None),
            _ => {
                let last = self.int(count.bits(), last.into());
                let fits = self.compare(IntCond::Ule, &count, &last);
                (self.choose(fits, &count, &last), (op != Opcode::Vsshr).then_some(fits))
            }
        };
        let count = self.convert_part(Signed::No, count.part(), Type::I32);
        self.on_each_part(&[x], x.repr, |it, parts| {
            let shifted =
                it.b.insert(Inst::new(op, Type::V128, &[parts[0], count]).with_shape(shape));
            let zero = it.b.constant(Type::V128, 0);
            Ok(fits.map_or(shifted, |fits| it.b.select(fits, shifted, zero)))
        })
    }

    /// The carry that comes out, and then the sum or difference.
    fn with_carry(&mut self, op: Binary, carry: &Operand, x: &Operand, y: &Operand) -> Parts {
        let carry = Operand::boolean(self.compare_with(IntCond::Ne, carry, 0));
        let carry = self.resize(Signed::No, &carry, x.bits());
        let (partial, first) = self.with_overflow(op, Signed::No, x, y);
        let (result, second) = self.with_overflow(op, Signed::No, &partial, &carry);
        let either = self.b.or(first, second);
        Parts::from_slice(&[self.b.trunc(Type::I8, either), result.part()])
    }
}
