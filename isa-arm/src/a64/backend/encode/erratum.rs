//! Cortex-A53 erratum 835769: a 64-bit multiply-accumulate that directly follows a load or a store
//! may give a wrong result.

use super::{LabelUse, Out, put};
use crate::a64::encoder::System;

/// Puts a `nop` before `word` if it needs one.
#[inline]
pub(super) fn avoid_835769(e: &mut Out<'_>, word: u32) {
    if is_multiply_accumulate(word) && follows_access(e) {
        put(e, System::Nop.op().encode());
    }
}

/// Of the 64-bit operations on three sources, those that add a register other than zero.
#[inline]
fn is_multiply_accumulate(word: u32) -> bool {
    word >> 24 == 0x9b && word >> 10 & 31 != 31
}

fn follows_access(e: &Out<'_>) -> bool {
    match e.last_use() {
        Some(how) => matches!(how, LabelUse::Literal(..)),
        None => e.bytes.last().is_some_and(|top| top & 0x0a == 0x08),
    }
}
