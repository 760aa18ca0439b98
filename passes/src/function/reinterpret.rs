//! Converts a value as a store and a load of another type would.

use farrier_ir::{Cursor, InstBuilder, Opcode, Operations, Type, Value};

/// `value` as type `to`, as if by way of memory: cut to its low bytes, or widened as `load` does.
/// Of two types that differ in size, the larger is an integer.
pub(super) fn reinterpret(cursor: &mut Cursor<'_>, value: Value, to: Type, load: Opcode) -> Value {
    let from = cursor.function().ty(value);
    let common = Type::int_of_bytes(from.bytes().min(to.bytes())).unwrap_or(to);
    let cast = |cursor: &mut Cursor<'_>, value, to| {
        if cursor.function().ty(value) == to { value } else { cursor.bitcast(to, value) }
    };
    if from.bytes() > to.bytes() {
        let low = cursor.trunc(common, value);
        return cast(cursor, low, to);
    }
    if from.bytes() == to.bytes() {
        return cast(cursor, value, to);
    }
    let bits = cast(cursor, value, common);
    if load == Opcode::LoadSigned { cursor.sext(to, bits) } else { cursor.uext(to, bits) }
}
