//! The types of values, and the lane shapes of vector operations.

use crate::entity::named_enum;

named_enum! {
    /// The type of a value. Integers have no sign, and a pointer is an integer of the target's width.
    ///
    /// It is exhaustive, so that a new one stops the build wherever a back end must decide.
    Type {
        /// The type of an instruction that has no result.
        Void "void",
        /// An 8-bit integer.
        I8 "i8",
        /// A 16-bit integer.
        I16 "i16",
        /// A 32-bit integer, and the type of conditions and shift counts.
        I32 "i32",
        /// A 64-bit integer.
        I64 "i64",
        /// A 128-bit integer.
        I128 "i128",
        /// An IEEE 754 binary32 number.
        F32 "f32",
        /// An IEEE 754 binary64 number.
        F64 "f64",
        /// 128 bits, which each operation divides into lanes by its [`Shape`].
        V128 "v128",
    }
}

/// The pattern of every integer [`Type`].
#[macro_export]
macro_rules! int_types {
    () => {
        $crate::Type::I8
            | $crate::Type::I16
            | $crate::Type::I32
            | $crate::Type::I64
            | $crate::Type::I128
    };
}

impl Type {
    /// The size in bytes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
            Self::I128 | Self::V128 => 16,
        }
    }

    /// The size in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// Whether it is one of the integer types.
    #[inline]
    pub const fn is_int(self) -> bool {
        match self {
            int_types!() => true,
            Self::Void | Self::F32 | Self::F64 | Self::V128 => false,
        }
    }

    /// Whether it is `f32` or `f64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        match self {
            Self::F32 | Self::F64 => true,
            Self::Void | int_types!() | Self::V128 => false,
        }
    }

    /// The integer type of this size.
    #[inline]
    pub const fn int_of_bytes(bytes: u32) -> Option<Self> {
        match bytes {
            1 => Some(Self::I8),
            2 => Some(Self::I16),
            4 => Some(Self::I32),
            8 => Some(Self::I64),
            16 => Some(Self::I128),
            _ => None,
        }
    }

    /// All of the type's bits set.
    #[inline]
    pub const fn mask(self) -> u128 {
        match self.bytes() {
            0 => 0,
            1 => 0xff,
            2 => 0xffff,
            4 => u32::MAX as u128,
            8 => u64::MAX as u128,
            _ => u128::MAX,
        }
    }

    /// The low bits of `bits` that the type holds, read as a signed number.
    #[inline]
    pub const fn signed(self, bits: u128) -> i128 {
        match self.bytes() {
            1 => bits as i8 as i128,
            2 => bits as i16 as i128,
            4 => bits as i32 as i128,
            8 => bits as i64 as i128,
            _ => bits as i128,
        }
    }
}

named_enum! {
    /// How a vector operation divides its 128 bits. Lane 0 is the least significant.
    ///
    /// It is exhaustive, since each back end must decide about a new one.
    Shape {
        /// Sixteen 8-bit integers.
        I8x16 "i8x16",
        /// Eight 16-bit integers.
        I16x8 "i16x8",
        /// Four 32-bit integers.
        I32x4 "i32x4",
        /// Two 64-bit integers.
        I64x2 "i64x2",
        /// Four `f32`.
        F32x4 "f32x4",
        /// Two `f64`.
        F64x2 "f64x2",
    }
}

impl Shape {
    /// The type of one lane.
    #[inline]
    pub const fn lane(self) -> Type {
        match self {
            Self::I8x16 => Type::I8,
            Self::I16x8 => Type::I16,
            Self::I32x4 => Type::I32,
            Self::I64x2 => Type::I64,
            Self::F32x4 => Type::F32,
            Self::F64x2 => Type::F64,
        }
    }

    /// The type in which a lane enters or leaves a vector: at least 32 bits wide.
    #[inline]
    pub const fn scalar(self) -> Type {
        match self {
            Self::I8x16 | Self::I16x8 => Type::I32,
            _ => self.lane(),
        }
    }

    /// The number of lanes.
    #[inline]
    pub const fn lanes(self) -> u32 {
        16 / self.lane().bytes()
    }
}
