//! The conditions on the flags, which both instruction sets number alike.

#[cfg(feature = "backend")]
use farrier_machine::ir::{FloatCond, IntCond};

/// A test of the flags. Its discriminant is its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    /// Equal.
    Eq,
    /// Not equal, or unordered.
    Ne,
    /// Carry set: unsigned higher or the same.
    Hs,
    /// Carry clear: unsigned lower.
    Lo,
    /// Negative; for floats, less than.
    Mi,
    /// Not negative.
    Pl,
    /// Overflow; for floats, unordered.
    Vs,
    /// No overflow.
    Vc,
    /// Unsigned higher.
    Hi,
    /// Unsigned lower or the same; for floats, less than or equal.
    Ls,
    /// Signed greater than or equal.
    Ge,
    /// Signed less than.
    Lt,
    /// Signed greater than.
    Gt,
    /// Signed less than or equal.
    Le,
}

impl Cond {
    /// Every condition, in the order of their encodings.
    pub const ALL: [Self; 14] = {
        use Cond::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le]
    };

    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        self.negated_if(true)
    }

    /// This condition, or its opposite.
    #[inline]
    pub const fn negated_if(self, is_negated: bool) -> Self {
        Self::ALL[self as usize ^ is_negated as usize]
    }
}

#[cfg(feature = "backend")]
impl From<IntCond> for Cond {
    #[inline]
    fn from(cond: IntCond) -> Self {
        match cond {
            IntCond::Eq => Self::Eq,
            IntCond::Ne => Self::Ne,
            IntCond::Slt => Self::Lt,
            IntCond::Sle => Self::Le,
            IntCond::Sgt => Self::Gt,
            IntCond::Sge => Self::Ge,
            IntCond::Ult => Self::Lo,
            IntCond::Ule => Self::Ls,
            IntCond::Ugt => Self::Hi,
            IntCond::Uge => Self::Hs,
        }
    }
}

#[cfg(feature = "backend")]
impl From<FloatCond> for Cond {
    #[inline]
    fn from(cond: FloatCond) -> Self {
        match cond {
            FloatCond::Eq => Self::Eq,
            FloatCond::Ne => Self::Ne,
            FloatCond::Lt => Self::Mi,
            FloatCond::Le => Self::Ls,
            FloatCond::Gt => Self::Gt,
            FloatCond::Ge => Self::Ge,
            farrier_machine::expanded_conditions!() => {
                unreachable!("the condition has been expanded")
            }
        }
    }
}
