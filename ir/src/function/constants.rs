//! Constants. Each exists once in a function, and stands in no block.

use super::Function;
use super::layout::Link;
use crate::entity::Value;
use crate::inst::Inst;
use crate::opcode::Opcode;
use crate::types::Type;

const RECENT_CONSTANTS: usize = 64;

/// By its low bits, where a constant was last found. An entry is checked before use, so none is
/// ever cleared.
#[derive(Clone, Debug)]
pub(super) struct RecentConstants([Value; RECENT_CONSTANTS]);

impl Default for RecentConstants {
    fn default() -> Self {
        Self([Value::NONE; RECENT_CONSTANTS])
    }
}

impl Function {
    /// The constant of type `ty` with the low bits of `bits`.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let bits = bits & ty.mask();
        let hint = (bits as usize ^ (bits as usize) >> 6 ^ ty as usize) % RECENT_CONSTANTS;
        let recent = self.recent_constants.0[hint];
        let is_it = |it: &Inst| (it.bits() == bits) & (it.op == Opcode::Const) & (it.ty == ty);
        if !self.insts.get(recent).is_some_and(is_it) {
            self.recent_constants.0[hint] = self.find_constant(ty, bits);
        }
        self.recent_constants.0[hint]
    }

    #[inline(never)]
    fn find_constant(&mut self, ty: Type, bits: u128) -> Value {
        *self.constants.entry((ty, bits as u64, (bits >> 64) as u64)).or_insert_with(|| {
            self.links.push(Link::NOWHERE);
            self.insts.push(Inst::constant(ty, bits))
        })
    }

    /// The bits of `value`, if it is a constant.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u128> {
        let inst = &self.insts[value];
        (inst.op == Opcode::Const).then(|| inst.bits())
    }

    pub(super) fn forget_constants(&mut self) {
        self.constants.clear();
        // Clearing takes time by capacity, which one huge function must not charge to the rest.
        self.constants.shrink_to(1024);
    }
}
