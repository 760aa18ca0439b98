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
    /// How to compare two floats. With a NaN on either side, only `Ne` holds.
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
    }
}

impl FloatCond {
    /// The same test with its operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
        }
    }
}
