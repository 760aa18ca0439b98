//! The table in which a signal handler finds what a fault means.

use super::{Compiled, CompiledFunction, put};

/// A module that declares a read-only import of this name gets it defined, with local linkage, in
/// objects and in memory alike. It needs one relocation, however many traps there are:
///
/// ```c
/// struct farrier_traps {
///     int32_t text;            // from this field to the start of the module's code
///     uint32_t text_bytes;
///     uint32_t count;
///     uint32_t offsets[count]; // from the start of the code, rising
///     uint8_t codes[count];
/// };
/// ```
pub const TRAP_TABLE: &str = "__farrier_traps";

const HEADER_BYTES: usize = 12;
const ENTRY_BYTES: usize = 5;

pub(super) fn size(functions: &[CompiledFunction]) -> usize {
    let count: usize = functions.iter().map(|function| function.code.traps.len()).sum();
    HEADER_BYTES + count * ENTRY_BYTES
}

pub(crate) fn write(compiled: &Compiled<'_>, to_text: u64, table: &mut [u8]) {
    let (header, entries) = table.split_at_mut(HEADER_BYTES);
    let count = entries.len() / ENTRY_BYTES;
    put(header, 0, 4, to_text);
    put(header, 4, 4, compiled.text_bytes() as u64);
    put(header, 8, 4, count as u64);
    let (offsets, codes) = entries.split_at_mut(4 * count);
    let (offsets, _) = offsets.as_chunks_mut::<4>();
    compiled.traps().enumerate().for_each(|(at, (offset, trap))| {
        offsets[at] = offset.to_le_bytes();
        codes[at] = trap.number();
    });
}
