//! The operations on x86's 80-bit floats, which stay in memory.

use crate::entity::named_enum;

named_enum! {
    /// What [`Opcode::X87`](crate::Opcode::X87) does. A *number* is the 10 bytes of an x87 float.
    ///
    /// It is exhaustive, so that a new one stops the build where it must be encoded.
    X87Op {
        /// The sum of two numbers.
        Add "add",
        /// Their difference.
        Sub "sub",
        /// Their product.
        Mul "mul",
        /// Their quotient.
        Div "div",
        /// The square root of a number.
        Sqrt "sqrt",
        /// An `i32`: -1, 0 or 1 as the first number is less, equal or greater, or 2 with a NaN.
        Compare "compare",
        /// An `f32` as a number.
        FromF32 "from_f32",
        /// An `f64` as a number.
        FromF64 "from_f64",
        /// A signed `i64` as a number.
        FromI64 "from_i64",
        /// A number, rounded to an `f32`.
        ToF32 "to_f32",
        /// A number, rounded to an `f64`.
        ToF64 "to_f64",
        /// A number as a signed `i64`, toward zero. NaN and what is out of range give the least one.
        ToI64 "to_i64",
    }
}

impl X87Op {
    /// The size of a number, without the padding that C gives it.
    pub const NUMBER_BYTES: u8 = 10;

    /// Whether it reads its second operand.
    pub const fn is_binary(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Compare)
    }

    /// The bytes that it reads of each operand.
    pub const fn operand_bytes(self) -> u8 {
        match self {
            Self::FromF32 => 4,
            Self::FromF64 | Self::FromI64 => 8,
            _ => Self::NUMBER_BYTES,
        }
    }

    /// The bytes that it writes.
    pub const fn result_bytes(self) -> u8 {
        match self {
            Self::Compare | Self::ToF32 => 4,
            Self::ToF64 | Self::ToI64 => 8,
            _ => Self::NUMBER_BYTES,
        }
    }
}
