//! The lists that [`Signature::new`](crate::Signature::new) takes.
//!
//! With `IntoIterator`, Rust could not infer the item type of `([], [])`. So an empty array is a case
//! of its own here. Each `Marker` only keeps the implementations apart, and is always inferred.

use crate::signature::Param;
use crate::types::Type;

/// A list of `P`s, other than an empty array.
pub trait ParamList<P: Into<Param>, Marker>: IntoIterator<Item = P> + Sized {
    /// The list as parameters.
    fn into_list(self) -> Vec<Param> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<P: Into<Param>, I: Iterator<Item = P>> ParamList<P, (I,)> for I {}
impl<P: Into<Param>> ParamList<P, ()> for Vec<P> {}
impl<P: Into<Param>> ParamList<P, ()> for Option<P> {}

macro_rules! arrays {
    ($($length:literal)*) => { $(impl<P: Into<Param>> ParamList<P, ()> for [P; $length] {})* };
}

arrays!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);

/// Parameters and results: two [`ParamList`]s of one item type, either of which may be `[]`.
pub trait ParamLists<Marker> {
    /// The two as parameters.
    fn into_params(self) -> (Vec<Param>, Vec<Param>);
}

impl<P: Into<Param>, A: ParamList<P, M>, B: ParamList<P, N>, M, N> ParamLists<(P, M, N)>
    for (A, B)
{
    fn into_params(self) -> (Vec<Param>, Vec<Param>) {
        (self.0.into_list(), self.1.into_list())
    }
}

impl<P: Into<Param>, A: ParamList<P, M>, M> ParamLists<(P, M)> for (A, [P; 0]) {
    fn into_params(self) -> (Vec<Param>, Vec<Param>) {
        (self.0.into_list(), Vec::new())
    }
}

impl<P: Into<Param>, B: ParamList<P, N>, N> ParamLists<((P, N),)> for ([P; 0], B) {
    fn into_params(self) -> (Vec<Param>, Vec<Param>) {
        (Vec::new(), self.1.into_list())
    }
}

impl ParamLists<()> for ([Type; 0], [Type; 0]) {
    fn into_params(self) -> (Vec<Param>, Vec<Param>) {
        Default::default()
    }
}
