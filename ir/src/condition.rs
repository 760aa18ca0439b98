//! The conditions of integer and float comparisons.

use crate::entity::named_enum;

named_enum! {
    /// How to compare two integers.
    IntCond {
        /// Equal.
        Eq "eq",
        /// Not equal.
        Ne "ne",
        /// Signed less than.
        Slt "slt",
        /// Signed less than or equal.
        Sle "sle",
        /// Signed greater than.
        Sgt "sgt",
        /// Signed greater than or equal.
        Sge "sge",
        /// Unsigned less than.
        Ult "ult",
        /// Unsigned less than or equal.
        Ule "ule",
        /// Unsigned greater than.
        Ugt "ugt",
        /// Unsigned greater than or equal.
        Uge "uge",
    }
}

impl IntCond {
    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
        }
    }

    /// The same test with its operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
        }
    }

    /// Whether it reads its operands as signed.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }
}

named_enum! {
    /// How to compare two floats. With a NaN on either side they are *unordered*, and only `Ne` and
    /// the conditions that start with `U` hold.
    ///
    /// It is exhaustive, since each back end must decide about a new one.
    FloatCond {
        /// Equal.
        Eq "eq",
        /// Not equal, or unordered.
        Ne "ne",
        /// Less than.
        Lt "lt",
        /// Less than or equal.
        Le "le",
        /// Greater than.
        Gt "gt",
        /// Greater than or equal.
        Ge "ge",
        /// Neither is a NaN.
        Ord "ord",
        /// Unordered.
        Uno "uno",
        /// Less or greater.
        One "one",
        /// Equal, or unordered.
        Ueq "ueq",
        /// Less than, or unordered.
        Ult "ult",
        /// Less than, equal, or unordered.
        Ule "ule",
        /// Greater than, or unordered.
        Ugt "ugt",
        /// Greater than, equal, or unordered.
        Uge "uge",
    }
}

impl FloatCond {
    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Uge,
            Self::Le => Self::Ugt,
            Self::Gt => Self::Ule,
            Self::Ge => Self::Ult,
            Self::Ord => Self::Uno,
            Self::Uno => Self::Ord,
            Self::One => Self::Ueq,
            Self::Ueq => Self::One,
            Self::Ult => Self::Ge,
            Self::Ule => Self::Gt,
            Self::Ugt => Self::Le,
            Self::Uge => Self::Lt,
        }
    }

    /// The same test with its operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne | Self::Ord | Self::Uno | Self::One | Self::Ueq => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
        }
    }

    /// Whether it is one of C's six operators, from which the others are made.
    #[inline]
    pub const fn is_basic(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}
