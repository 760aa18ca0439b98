//! Questions about a target that several passes ask.

use farrier_ir::{Access, AddressMode, IndexMode, TargetInfo, Type};

/// Whether a word can be accessed at a base, an unscaled index and this offset.
pub(crate) fn has_index(target: &dyn TargetInfo, is_narrow: bool, offset: i32) -> bool {
    let mode = AddressMode { index: Some(IndexMode { shift: 0, is_narrow }), offset };
    target.has_address_mode(mode, Type::I32, Access::of(Type::I32))
}
