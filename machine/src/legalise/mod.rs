//! Rewrites, from IR to IR, what a target lacks.

mod helper;

pub use helper::Helper;

use farrier_ir::{Declarations, Function, TargetInfo};
use farrier_passes::Analyses;

#[derive(Debug, Default)]
pub(crate) struct Legaliser {}

impl Legaliser {
    pub(crate) fn run<T: TargetInfo + ?Sized>(
        &mut self,
        _: &mut Function,
        _: &Declarations,
        _: &T,
        _: &mut Analyses,
    ) {
    }
}

pub(crate) fn build_helper<T: TargetInfo + ?Sized>(
    helper: Helper,
    function: &mut Function,
    _: &Declarations,
    _: &T,
) {
    function.reset(&helper.signature());
}
