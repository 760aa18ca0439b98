//! How a function is called.

use crate::Type;
use crate::entity::named_enum;

named_enum! {
    /// A calling convention.
    #[derive(Default)]
    #[non_exhaustive]
    Convention {
        /// The platform's C convention. It has at most one result.
        #[default]
        C "c",
        /// farrier's own: any number of results, and tail calls.
        Fast "fast",
    }
}

named_enum! {
    /// The signedness of a C integer, which some platforms need to widen it to a register.
    Extension {
        /// Not stated. An `i32` is then passed as C's `int`, and narrower types with their upper
        /// bits undefined.
        None "none",
        /// An unsigned type.
        Zero "zext",
        /// A signed type.
        Sign "sext",
    }
}

/// A parameter or a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Param {
    /// The type of its value.
    pub ty: Type,
    /// How the `c` convention widens it.
    pub extension: Extension,
}

impl Param {
    /// An integer that C knows as signed or unsigned.
    pub fn extended(ty: Type, extension: Extension) -> Self {
        Self { ty, extension }
    }
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self::extended(ty, Extension::None)
    }
}

/// A convention with parameters and results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Signature {
    /// The calling convention.
    pub convention: Convention,
    /// The parameters, in order.
    pub params: Vec<Param>,
    /// The results, in order.
    pub results: Vec<Param>,
}

impl Signature {
    /// A signature from lists of [`Type`]s or [`Param`]s.
    pub fn new<P: Into<Param>>(
        convention: Convention,
        params: impl IntoIterator<Item = P>,
        results: impl IntoIterator<Item = P>,
    ) -> Self {
        Self {
            convention,
            params: params.into_iter().map(Into::into).collect(),
            results: results.into_iter().map(Into::into).collect(),
        }
    }
}
