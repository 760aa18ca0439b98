//! Conversions between types.

use farrier_ir::{Inst, InstBuilder, IntCond, Opcode, Operations, Shape, X87Op};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, Result, require};
use crate::intrinsic::Signed;
use crate::library::mode;
use crate::model::operations::{Binary, Cast};
use crate::model::types::Float;
use crate::repr::{Operand, Parts, Repr, Scalar};

pub(super) fn signedness(cast: Cast) -> Signed {
    if matches!(cast, Cast::Sext | Cast::FpToSi | Cast::SiToFp) { Signed::Yes } else { Signed::No }
}

impl Translator<'_> {
    #[inline]
    pub(super) fn cast(&mut self, cast: Cast, x: &Operand, to: Repr) -> Result<Operand> {
        use Cast::*;
        use Scalar::{Float, Int};
        let signed = signedness(cast);
        match (cast, x.repr, to) {
            (Bitcast, ..) => {
                require(x.bits() == to.bits() && to.bits() != 0, BAD_OPERANDS)?;
                Ok(self.reinterpret(x, to))
            }
            (_, Repr::Vector(..), _) => self.cast_vector(cast, x, to),
            (
                Trunc | Zext | Sext | PtrToInt | PtrToAddr | IntToPtr,
                Repr::Scalar(Int(_)),
                Repr::Scalar(Int(bits)),
            ) => Ok(self.resize(signed, x, bits)),
            (FpTrunc | FpExt, ..) => self.convert_float(x, to),
            (FpToSi | FpToUi, Repr::Scalar(Float(float)), Repr::Scalar(Int(bits))) => {
                self.float_to_integer(signed, float, x, bits)
            }
            (SiToFp | UiToFp, Repr::Scalar(Int(_)), Repr::Scalar(Float(float))) => {
                self.integer_to_float(signed, x, float)
            }
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    /// The low bits of a scalar or a vector as another. Those that it lacks are zeros, or anything.
    pub(super) fn reinterpret(&mut self, x: &Operand, to: Repr) -> Operand {
        let is_as_in_memory =
            |repr: Repr| repr.shape().is_some() && repr.lane() != Some(Scalar::BOOL);
        if x.repr == to
            || (is_as_in_memory(x.repr)
                && is_as_in_memory(to)
                && x.parts.len() == to.parts().1 as usize)
        {
            return x.taken_as(to);
        }
        match (x.repr, to) {
            (Repr::DOUBLE, _) if is_as_in_memory(to) && to.bits() <= 64 => {
                return Operand::single(to, self.b.splat(Shape::F64x2, x.part()));
            }
            (from, Repr::DOUBLE) if is_as_in_memory(from) => {
                return Operand::single(to, self.b.extract(Shape::F64x2, x.part(), 0));
            }
            _ => {}
        }
        let bits = self.bits_of(x);
        let bits = self.resize(Signed::No, &bits, to.bits());
        self.with_bits(&bits, to)
    }

    /// A scalar or a vector as one integer.
    pub(super) fn bits_of(&mut self, x: &Operand) -> Operand {
        let (bits, repr) = (x.bits(), Repr::int(x.bits()));
        let pieces = match (x.repr, x.repr.shape()) {
            (Repr::SINGLE | Repr::DOUBLE, _) => {
                return Operand::single(repr, self.b.bitcast(repr.parts().0, x.part()));
            }
            (Repr::Vector(Scalar::BOOL, _), Some(shape)) => {
                let piece = |&part| Operand::single(Repr::int(32), self.b.bitmask(shape, part));
                (Vec::from_iter(x.parts.iter().map(piece)), shape.lanes())
            }
            (_, Some(_)) if bits <= 32 => {
                let low = Operand::single(Repr::int(32), self.b.extract(Shape::I32x4, x.part(), 0));
                return self.resize(Signed::No, &low, bits);
            }
            (_, Some(_)) => {
                let limb =
                    |at: u32| self.b.extract(Shape::I64x2, x.parts[at as usize / 2], at as u8 % 2);
                let limbs = Parts::from_iter((0..bits.div_ceil(64)).map(limb));
                let joined = self.join_limbs(&limbs, bits);
                return self.normalise(joined);
            }
            (Repr::Vector(lane, _), None) => {
                (Vec::from_iter(self.unpack(x).iter().map(|lane| self.bits_of(lane))), lane.bits())
            }
            _ => return x.taken_as(repr),
        };
        let (pieces, stride) = pieces;
        let mut whole = self.resize(Signed::No, &pieces[0], bits);
        for (index, piece) in (1..).zip(&pieces[1..]) {
            let piece = self.resize(Signed::No, piece, bits);
            let piece = self.binary_with(Binary::Shl, &piece, index * i128::from(stride));
            whole = self.binary(Binary::Or, &whole, &piece);
        }
        whole
    }

    /// The scalar or vector that an integer of its size holds.
    pub(super) fn with_bits(&mut self, x: &Operand, to: Repr) -> Operand {
        match (to, to.shape()) {
            (Repr::SINGLE | Repr::DOUBLE, _) => {
                Operand::single(to, self.b.bitcast(to.parts().0, x.part()))
            }
            (Repr::Vector(lane, count), shape) if shape.is_none() || lane == Scalar::BOOL => {
                let lane_at = |index: u32| {
                    let shifted = self.binary_with(Binary::Lshr, x, (index * lane.bits()).into());
                    let bits = self.resize(Signed::No, &shifted, lane.bits());
                    self.with_bits(&bits, Repr::Scalar(lane))
                };
                let lanes = Vec::from_iter((0..count).map(lane_at));
                self.pack(lane, &lanes)
            }
            (Repr::Vector(..), _) => {
                let limb = Scalar::Int(if x.bits() <= 32 { 32 } else { 64 });
                let full = self.filled(Signed::No, x);
                let limbs = match x.bits() {
                    ..=32 => self.resize(Signed::No, x, 32).parts,
                    _ => self.limbs(Signed::No, &full),
                };
                let limbs =
                    Vec::from_iter(limbs.iter().map(|&it| Operand::single(Repr::Scalar(limb), it)));
                Operand { repr: to, ..self.pack(limb, &limbs) }
            }
            _ => x.taken_as(to),
        }
    }

    pub(super) fn convert_float(&mut self, x: &Operand, repr: Repr) -> Result<Operand> {
        use Float::*;
        let (Repr::Scalar(Scalar::Float(from)), Repr::Scalar(Scalar::Float(to))) = (x.repr, repr)
        else {
            return Err(Error::malformed(BAD_OPERANDS));
        };
        let args = std::slice::from_ref(x);
        let between = match (from, to) {
            _ if from == to => return Ok(x.clone()),
            (Half | Brain, _) => Operand::single(Repr::SINGLE, self.widen_short(from, x.part())),
            (Single, Half | Brain) => self.convert_float(x, Repr::DOUBLE)?,
            (X87 | Quad, Half | Brain) => {
                let odd = self.round_to_odd(from, x);
                self.convert_float(&odd, Repr::DOUBLE)?
            }
            (Double, Half | Brain) => self.narrow_to_short(x, to),
            (_, Quad) => self.call_library(&format!("__extend{}tf2", mode(from)), args, repr)?,
            (Quad, _) => self.call_library(&format!("__trunctf{}2", mode(to)), args, repr)?,
            (_, X87) => {
                self.x87(if from == Single { X87Op::FromF32 } else { X87Op::FromF64 }, &[x], repr)?
            }
            (X87, _) => {
                self.x87(if to == Single { X87Op::ToF32 } else { X87Op::ToF64 }, &[x], repr)?
            }
            _ => Operand::single(repr, self.b.fconvert(repr.parts().0, x.part())),
        };
        self.convert_float(&between, repr)
    }

    fn integer_to_float(&mut self, signed: Signed, x: &Operand, float: Float) -> Result<Operand> {
        let (repr, bits) = (Repr::float(float), x.bits());
        match (float, bits) {
            (Float::Single | Float::Double, ..=128) => {
                let x = self.resize(signed, x, bits.max(32).next_power_of_two());
                // Targets do better with a signed number.
                let is_signed = signed == Signed::Yes || bits < x.bits();
                let op = if is_signed { Opcode::Sitof } else { Opcode::Uitof };
                Ok(Operand::single(repr, self.b.insert(Inst::new(op, repr.parts().0, &[x.part()]))))
            }
            (Float::Half | Float::Brain, ..=53) => {
                let exact = self.integer_to_float(signed, x, Float::Double)?;
                self.convert_float(&exact, repr)
            }
            (Float::X87, ..=64) if bits < 64 || signed == Signed::Yes => {
                let x = self.resize(signed, x, 64);
                self.x87(X87Op::FromI64, &[&x], repr)
            }
            (Float::Quad, ..=64) => {
                let routine = if signed == Signed::Yes { "__floatditf" } else { "__floatunditf" };
                let x = self.resize(signed, x, 64);
                self.call_library(routine, &[x], repr)
            }
            _ => Ok(self.integer_to_encoded(signed, x, float)),
        }
    }

    fn float_to_integer(
        &mut self,
        signed: Signed,
        float: Float,
        x: &Operand,
        bits: u32,
    ) -> Result<Operand> {
        let whole = match (float, bits) {
            (Float::Single | Float::Double, ..=128) => {
                let repr = Repr::int(bits.max(32).next_power_of_two());
                let is_signed = signed == Signed::Yes || bits < repr.bits();
                let op = if is_signed { Opcode::Ftosi } else { Opcode::Ftoui };
                Operand::single(repr, self.b.insert(Inst::new(op, repr.parts().0, &[x.part()])))
            }
            (Float::Half | Float::Brain, _) => {
                let x = self.convert_float(x, Repr::SINGLE)?;
                self.float_to_integer(signed, Float::Single, &x, bits)?
            }
            (Float::X87, ..=64) if bits < 64 || signed == Signed::Yes => {
                self.x87(X87Op::ToI64, &[x], Repr::int(64))?
            }
            (Float::Quad, ..=64) => {
                let routine = if signed == Signed::Yes { "__fixtfdi" } else { "__fixunstfdi" };
                self.call_library(routine, std::slice::from_ref(x), Repr::int(64))?
            }
            _ => self.encoded_to_integer(float, x, bits),
        };
        Ok(self.resize(Signed::No, &whole, bits))
    }

    pub(super) fn float_to_integer_saturating(
        &mut self,
        signed: Signed,
        x: &Operand,
        to: Repr,
    ) -> Result<Operand> {
        let (Repr::Scalar(Scalar::Int(bits @ ..=128)), ..=64) = (to, x.bits()) else {
            return Err(Error::unsupported("a saturating conversion of such wide types"));
        };
        let x = self
            .convert_float(x, if x.repr == Repr::DOUBLE { Repr::DOUBLE } else { Repr::SINGLE })?;
        let wide = Repr::int(bits.max(32).next_power_of_two());
        let (op, below, above) = match signed {
            Signed::Yes => (Opcode::FtosiSat, IntCond::Slt, IntCond::Sgt),
            Signed::No => (Opcode::FtouiSat, IntCond::Ult, IntCond::Ugt),
        };
        let ty = wide.parts().0;
        let mut whole = Operand::single(wide, self.b.insert(Inst::new(op, ty, &[x.part()])));
        if bits < wide.bits() {
            let (least, greatest) = self.bounds(signed, bits);
            for (cond, bound) in [(above, least), (below, greatest)] {
                let bound = self.resize(signed, &bound, wide.bits());
                whole = self.pick(cond, &whole, &bound);
            }
        }
        Ok(self.resize(Signed::No, &whole, bits))
    }
}
