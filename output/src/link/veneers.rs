//! Veneers for the calls of a module that is too large for its target's direct call.
//!
//! A linker adds veneers only between sections, and the trap table needs the code in one piece. So the
//! functions are cut into groups here, and each group is followed by veneers for its distant callees.

use farrier_machine::{RelocClass, RelocTarget};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Compiled, CompiledFunction};
use crate::error::{Error, Result};

/// A group ends once it would pass this much code. One function may be larger.
const GROUP_BYTES: usize = 4 << 20;

/// True if it added any, which outdates the layout.
pub(super) fn add(compiled: &mut Compiled<'_>) -> Result<bool> {
    // Half the range is left for the veneers themselves, and for what a linker puts beside the module.
    let near = compiled.target.platform().call_range.map(|range| range / 2);
    let Some(near) = near.filter(|&near| compiled.text_bytes() > near as usize) else {
        return Ok(false);
    };
    let mut rest = std::mem::take(&mut compiled.functions).into_iter().peekable();
    let (mut functions, mut count) = (Vec::new(), 0);
    while let Some(first) = rest.next() {
        let end = first.offset as usize + GROUP_BYTES;
        let fits = |next: &CompiledFunction| next.offset as usize + next.code.bytes.len() <= end;
        let mut veneers = IndexMap::<_, _, FxBuildHasher>::default();
        for mut function in std::iter::once(first).chain(std::iter::from_fn(|| rest.next_if(fits)))
        {
            for call in &mut function.code.relocations {
                let callee = compiled.canonical(call.reloc_target);
                let place = compiled.layout.place(callee).filter(|_| compiled.binds_calls(callee));
                let is_near = place
                    .is_some_and(|to| to.offset.abs_diff(function.offset + call.offset) < near);
                if call.kind.class == RelocClass::Call && !is_near {
                    let number = count + veneers.len() as u32;
                    call.reloc_target =
                        *veneers.entry(callee).or_insert(RelocTarget::Veneer(number));
                }
            }
            functions.push(function);
        }
        count += veneers.len() as u32;
        for (callee, veneer) in veneers {
            let code = compiled.target.backend().veneer(callee, compiled.binds_calls(callee));
            let code = code.map_err(|cause| Error::Limit(cause.to_string()))?;
            functions.push(CompiledFunction::new(veneer, code));
        }
    }
    compiled.functions = functions;
    Ok(count > 0)
}
