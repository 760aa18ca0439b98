//! What is done to floats by their bits: conversions that no target or runtime has, and classes.

use farrier_ir::{InstBuilder, IntCond, Opcode, Operations, Type, Value};

use super::Translator;
use crate::intrinsic::Signed;
use crate::model::operations::Binary;
use crate::model::types::Float;
use crate::repr::{Operand, Repr};

/// A sign, an exponent, and a fraction whose leading 1 is implied.
#[derive(Clone, Copy)]
struct Encoding {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Encoding {
    /// `x86_fp80` is taken without its explicit leading bit.
    fn of(float: Float) -> Self {
        let (exponent_bits, fraction_bits) = match float {
            Float::Half => (5, 10),
            Float::Brain => (8, 7),
            Float::Single => (8, 23),
            Float::Double => (11, 52),
            Float::X87 => (15, 63),
            Float::Quad => (15, 112),
        };
        Self { exponent_bits, fraction_bits }
    }

    fn bias(self) -> i128 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The bits of the least normal number, and of the leading 1.
    fn unit(self) -> i128 {
        1 << self.fraction_bits
    }

    fn infinity(self) -> i128 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }
}

impl Translator<'_> {
    /// A float's magnitude in its [`Encoding`], and whether it is negative.
    fn decode(&mut self, float: Float, x: &Operand) -> (Value, Value) {
        let (bits, sign) = (self.bits_of(x).part(), 1i128 << (float.bits() - 1));
        let (mut magnitude, sign) =
            (self.with(Opcode::And, bits, !sign), self.with(Opcode::And, bits, sign));
        if float == Float::X87 {
            let (exponent, fraction) = (
                self.with(Opcode::Ushr, magnitude, 64),
                self.with(Opcode::And, magnitude, (1 << 63) - 1),
            );
            let exponent = self.with(Opcode::Shl, exponent, 63);
            magnitude = self.b.or(exponent, fraction);
        }
        (magnitude, self.test(IntCond::Ne, sign, 0))
    }

    /// The reverse, for a magnitude in any type that holds it.
    fn encode(&mut self, float: Float, magnitude: Value, is_negative: Value) -> Operand {
        let ty = Repr::int(float.bits()).parts().0;
        let mut bits = self.convert_part(Signed::No, magnitude, ty);
        if float == Float::X87 {
            let (exponent, fraction) =
                (self.with(Opcode::Ushr, bits, 63), self.with(Opcode::And, bits, (1 << 63) - 1));
            let (is_normal, with_one) =
                (self.test(IntCond::Ne, exponent, 0), self.with(Opcode::Or, fraction, 1 << 63));
            let (exponent, significand) = (
                self.with(Opcode::Shl, exponent, 64),
                self.b.select(is_normal, with_one, fraction),
            );
            bits = self.b.or(exponent, significand);
        }
        let negated = self.with(Opcode::Or, bits, 1 << (float.bits() - 1));
        let bits =
            Operand::single(Repr::int(float.bits()), self.b.select(is_negative, negated, bits));
        self.with_bits(&bits, Repr::float(float))
    }

    /// A 16-bit float as an `f32`.
    pub(super) fn widen_short(&mut self, float: Float, x: Value) -> Value {
        let bits = self.b.uext(Type::I32, x);
        if float == Float::Brain {
            let bits = self.with(Opcode::Shl, bits, 16);
            return self.b.bitcast(Type::F32, bits);
        }
        let (magnitude, sign) =
            (self.with(Opcode::And, bits, 0x7fff), self.with(Opcode::And, bits, 0x8000));
        let (moved, sign) =
            (self.with(Opcode::Shl, magnitude, 13), self.with(Opcode::Shl, sign, 16));
        // Scaling by the difference of the biases also normalises a subnormal number.
        let (small, scale) =
            (self.b.bitcast(Type::F32, moved), self.b.f32const(2f32.powi(127 - 15)));
        let scaled = self.b.fmul(small, scale);
        let (finite, special) =
            (self.b.bitcast(Type::I32, scaled), self.with(Opcode::Or, moved, 0x7f80_0000));
        let is_finite = self.test(IntCond::Ult, magnitude, 0x7c00);
        let magnitude = self.b.select(is_finite, finite, special);
        let bits = self.b.or(magnitude, sign);
        self.b.bitcast(Type::F32, bits)
    }

    /// An `f64`, rounded to a 16-bit float.
    pub(super) fn narrow_to_short(&mut self, x: &Operand, to: Float) -> Operand {
        let (wide, narrow) = (Encoding::of(Float::Double), Encoding::of(to));
        let (magnitude, is_negative) = self.decode(Float::Double, x);
        let (dropped, rebias) =
            (i128::from(52 - narrow.fraction_bits), (wide.bias() - narrow.bias()) << 52);
        // Ties go to even by the last bit that is kept.
        let kept = self.with(Opcode::Ushr, magnitude, dropped);
        let (is_odd, halfway) = (
            self.with(Opcode::And, kept, 1),
            self.with(Opcode::Iadd, magnitude, (1 << (dropped - 1)) - 1 - rebias),
        );
        let rounded = self.b.iadd(halfway, is_odd);
        let normal = Operand::single(Repr::int(64), self.with(Opcode::Ushr, rounded, dropped));
        let infinity = self.int(64, narrow.infinity());
        let normal = self.pick(IntCond::Ult, &normal, &infinity).part();
        // Adding a number whose last place is the least subnormal rounds to a multiple of that.
        let large = rebias + ((1 + dropped) << 52);
        let (absolute, addend) = (self.b.fabs(x.part()), self.b.constant(Type::F64, large as u128));
        let sum = self.b.fadd(absolute, addend);
        let sum = self.b.bitcast(Type::I64, sum);
        let (subnormal, nan) = (
            self.with(Opcode::Iadd, sum, -large),
            self.int(64, narrow.infinity() | narrow.unit() >> 1),
        );
        let is_subnormal = self.test(IntCond::Ult, magnitude, rebias + wide.unit());
        let (number, is_nan) = (
            self.b.select(is_subnormal, subnormal, normal),
            self.test(IntCond::Ugt, magnitude, wide.infinity()),
        );
        let magnitude = self.b.select(is_nan, nan.part(), number);
        self.encode(to, magnitude, is_negative)
    }

    /// A wide float, cut to the precision of a `double` so that rounding it further is not changed:
    /// the last bit that is kept says whether any after it was set.
    pub(super) fn round_to_odd(&mut self, float: Float, x: &Operand) -> Operand {
        let last = 1i128 << (Encoding::of(float).fraction_bits - 52);
        let (kept, rest) =
            (self.with(Opcode::And, x.part(), -last), self.with(Opcode::And, x.part(), last - 1));
        let (is_exact, odd) = (self.test(IntCond::Eq, rest, 0), self.with(Opcode::Or, kept, last));
        Operand::single(x.repr, self.b.select(is_exact, kept, odd))
    }

    /// An integer of any width as any float.
    pub(super) fn integer_to_encoded(
        &mut self,
        signed: Signed,
        x: &Operand,
        float: Float,
    ) -> Operand {
        let (encoding, bits) = (Encoding::of(float), x.bits().max(128).next_multiple_of(64));
        let x = self.resize(signed, x, bits);
        let (x, is_negative) = match signed {
            Signed::Yes => self.magnitude(&x),
            Signed::No => (x, self.b.constant(Type::I32, 0)),
        };
        // The leading 128 bits, of which the last also stands for all the rest.
        let zeros = self.count(Opcode::Clz, &x);
        let raised = self.binary(Binary::Shl, &x, &zeros);
        let top = self.binary_with(Binary::Lshr, &raised, (bits - 128).into());
        let mut top = self.resize(Signed::No, &top, 128).part();
        if bits > 128 {
            let rest = self.resize(Signed::No, &raised, bits - 128);
            let is_inexact = self.compare_with(IntCond::Ne, &rest, 0);
            let sticky = self.b.uext(Type::I128, is_inexact);
            top = self.b.or(top, sticky);
        }
        let precision = i128::from(encoding.fraction_bits + 1);
        let (kept, rest) =
            (self.with(Opcode::Ushr, top, 128 - precision), self.with(Opcode::Shl, top, precision));
        let is_odd = self.with(Opcode::And, kept, 1);
        let rest = self.b.or(rest, is_odd);
        let rounds_up = self.test(IntCond::Ugt, rest, i128::MIN);
        let rounds_up = self.b.uext(Type::I128, rounds_up);
        // The leading 1, and any carry of the rounding, add to the exponent.
        let (greatest, zeros) = (
            self.int(128, encoding.bias() + i128::from(bits) - 2),
            self.resize(Signed::No, &zeros, 128),
        );
        let exponent = self.b.isub(greatest.part(), zeros.part());
        let (exponent, significand) =
            (self.with(Opcode::Shl, exponent, precision - 1), self.b.iadd(kept, rounds_up));
        let (magnitude, infinity) = (
            Operand::single(zeros.repr, self.b.iadd(exponent, significand)),
            self.int(128, encoding.infinity()),
        );
        let (magnitude, zero) = (self.pick(IntCond::Ult, &magnitude, &infinity), self.int(128, 0));
        let is_zero = self.compare_with(IntCond::Eq, &x, 0);
        let magnitude = self.choose(is_zero, &zero, &magnitude).part();
        self.encode(float, magnitude, is_negative)
    }

    /// Any float as an integer of any width that holds it, toward zero.
    pub(super) fn encoded_to_integer(&mut self, float: Float, x: &Operand, bits: u32) -> Operand {
        let (encoding, enough) = (Encoding::of(float), bits.max(128));
        let (magnitude, is_negative) = self.decode(float, x);
        let magnitude = self.convert_part(Signed::No, magnitude, Type::I128);
        let fraction = self.with(Opcode::And, magnitude, encoding.unit() - 1);
        let significand = self.with(Opcode::Or, fraction, encoding.unit());
        let exponent = self.with(Opcode::Ushr, magnitude, encoding.fraction_bits.into());
        let point = encoding.bias() + i128::from(encoding.fraction_bits);
        let distance = self.with(Opcode::Iadd, exponent, -point);
        let (distance, is_rightward) = self.magnitude(&Operand::single(Repr::int(128), distance));
        let [significand, distance] = [Operand::single(distance.repr, significand), distance]
            .map(|it| self.resize(Signed::No, &it, enough));
        let [left, right] =
            [Binary::Shl, Binary::Lshr].map(|op| self.binary(op, &significand, &distance));
        let (whole, zero) = (self.choose(is_rightward, &right, &left), self.int(enough, 0));
        let is_fraction = self.test(IntCond::Ult, exponent, encoding.bias());
        let whole = self.choose(is_fraction, &zero, &whole);
        let whole = self.negate_if(is_negative, &whole);
        self.resize(Signed::No, &whole, bits)
    }

    /// From the lowest, the bits of `classes` are: signalling and quiet NaNs; negative infinity, normal,
    /// subnormal and zero; and the same four, positive, in reverse.
    pub(super) fn is_class(&mut self, float: Float, x: &Operand, classes: i64) -> Value {
        let encoding = Encoding::of(float);
        let (infinity, quiet) = (encoding.infinity(), encoding.infinity() | encoding.unit() >> 1);
        let (magnitude, is_negative) = self.decode(float, x);
        let is_positive = self.with(Opcode::Xor, is_negative, 1);
        let ranges = [
            (infinity + 1, quiet - 1, 0, 0),
            (quiet, quiet | (encoding.unit() - 1), 1, 1),
            (infinity, infinity, 2, 9),
            (encoding.unit(), infinity - 1, 3, 8),
            (1, encoding.unit() - 1, 4, 7),
            (0, 0, 5, 6),
        ];
        let mut found = self.b.constant(Type::I32, 0);
        for (least, greatest, negative, positive) in ranges {
            let sign = match (classes >> negative & 1, classes >> positive & 1) {
                (0, 0) => continue,
                (0, _) => Some(is_positive),
                (_, 0) => Some(is_negative),
                _ => None,
            };
            let above = self.with(Opcode::Iadd, magnitude, -least);
            let is_within = self.test(IntCond::Ule, above, greatest - least);
            let matches = sign.map_or(is_within, |sign| self.b.and(is_within, sign));
            found = self.b.or(found, matches);
        }
        found
    }
}
