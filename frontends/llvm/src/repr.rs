//! How a value of LLVM's is held in values of ours, its *parts*.
//!
//! | LLVM's | Its parts |
//! |---|---|
//! | An integer or pointer of up to 128 bits | One. An odd width stands in an `i32` or more, with zeros above it. |
//! | A wider integer | Limbs of `i64`, the lowest first, with zeros above it. |
//! | `half`, `bfloat`, `x86_fp80`, `fp128` | Its bits, as an integer's. |
//! | A vector of the lanes that we have | `v128`s. Lanes past its end hold anything. |
//! | A vector of `i1` | The same, with all ones for true, in lanes as wide as fill one `v128`. |
//! | Any other vector, a struct, an array | Those of its members, in order. |

use farrier_ir::{Shape, Type, Value};
use smallvec::SmallVec;

use crate::model::types::{Float, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Int(u32),
    Float(Float),
}

impl Scalar {
    pub(crate) const BOOL: Self = Self::Int(1);

    #[inline]
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(float) => float.bits(),
        }
    }

    /// The type of its parts.
    #[inline]
    pub(crate) fn part_type(self) -> Type {
        match (self, self.bits()) {
            (Self::Float(Float::Single), _) => Type::F32,
            (Self::Float(Float::Double), _) => Type::F64,
            (_, 8) => Type::I8,
            (_, 16) => Type::I16,
            (_, ..=32) => Type::I32,
            (_, 65..=128) => Type::I128,
            _ => Type::I64,
        }
    }

    #[inline]
    pub(crate) fn part_count(self) -> u32 {
        if self.bits() <= 128 { 1 } else { self.bits().div_ceil(64) }
    }

    /// The lanes in which a vector of `count` of these is packed, if it is.
    pub(crate) fn shape(self, count: u32) -> Option<Shape> {
        match self {
            Self::BOOL => integer_shape((128 / count.min(16).next_power_of_two()).min(64)),
            Self::Int(bits) => integer_shape(bits),
            Self::Float(Float::Single) => Some(Shape::F32x4),
            Self::Float(Float::Double) => Some(Shape::F64x2),
            Self::Float(_) => None,
        }
    }
}

pub(crate) fn integer_shape(bits: u32) -> Option<Shape> {
    match bits {
        8 => Some(Shape::I8x16),
        16 => Some(Shape::I16x8),
        32 => Some(Shape::I32x4),
        64 => Some(Shape::I64x2),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repr {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u32),
    Aggregate(TypeId),
}

impl Repr {
    pub(crate) const BOOL: Self = Self::int(1);
    pub(crate) const SINGLE: Self = Self::float(Float::Single);
    pub(crate) const DOUBLE: Self = Self::float(Float::Double);

    #[inline]
    pub(crate) const fn int(bits: u32) -> Self {
        Self::Scalar(Scalar::Int(bits))
    }

    #[inline]
    pub(crate) const fn float(float: Float) -> Self {
        Self::Scalar(Scalar::Float(float))
    }

    /// The scalar, or a vector's lane.
    #[inline]
    pub(crate) fn lane(self) -> Option<Scalar> {
        match self {
            Self::Scalar(lane) | Self::Vector(lane, _) => Some(lane),
            Self::Void | Self::Aggregate(_) => None,
        }
    }

    pub(crate) fn plain(self) -> Option<Type> {
        let is_plain = matches!(
            self,
            Self::Scalar(Scalar::Int(8 | 16 | 32 | 64)) | Self::SINGLE | Self::DOUBLE
        );
        is_plain.then(|| self.parts().0)
    }

    /// The same number of other lanes.
    pub(crate) fn with_lane(self, lane: Scalar) -> Self {
        if let Self::Vector(_, count) = self {
            Self::Vector(lane, count)
        } else {
            Self::Scalar(lane)
        }
    }

    /// The lanes of a vector that is packed.
    #[inline]
    pub(crate) fn shape(self) -> Option<Shape> {
        if let Self::Vector(lane, count) = self { lane.shape(count) } else { None }
    }

    /// The size of a scalar or a vector.
    #[inline]
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.bits(),
            Self::Vector(lane, count) => lane.bits() * count,
            Self::Void | Self::Aggregate(_) => 0,
        }
    }

    /// The type and number of the parts of a scalar or a vector.
    #[inline]
    pub(crate) fn parts(self) -> (Type, u32) {
        match self {
            Self::Scalar(scalar) => (scalar.part_type(), scalar.part_count()),
            Self::Vector(lane, count) => match lane.shape(count) {
                Some(shape) => (Type::V128, count.div_ceil(shape.lanes())),
                None => (lane.part_type(), lane.part_count() * count),
            },
            Self::Void | Self::Aggregate(_) => (Type::Void, 0),
        }
    }
}

pub(crate) type Parts = SmallVec<[Value; 4]>;

/// A value of LLVM's, translated. It always has as many parts as its representation says.
#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub(crate) repr: Repr,
    pub(crate) parts: Parts,
}

impl Operand {
    pub(crate) fn void() -> Self {
        Self { repr: Repr::Void, parts: Parts::new() }
    }

    #[inline]
    pub(crate) fn single(repr: Repr, part: Value) -> Self {
        Self { repr, parts: Parts::from_buf_and_len([part; 4], 1) }
    }

    #[inline]
    pub(crate) fn boolean(part: Value) -> Self {
        Self::single(Repr::BOOL, part)
    }

    /// The same parts, taken for something else.
    pub(crate) fn taken_as(&self, repr: Repr) -> Self {
        Self { repr, parts: self.parts.clone() }
    }

    /// The first part of a scalar or a vector.
    #[inline]
    pub(crate) fn part(&self) -> Value {
        self.parts[0]
    }

    #[inline]
    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.repr, Repr::Scalar(Scalar::Int(_)))
    }

    #[inline]
    pub(crate) fn bits(&self) -> u32 {
        self.repr.bits()
    }
}
