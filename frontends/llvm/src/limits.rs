//! The sizes past which a module is refused.

/// The file, in either form.
pub const MAX_INPUT_BYTES: usize = 1 << 31;

/// Types within types, and constants within constants.
pub const MAX_NESTING: u32 = 256;

/// The width of an integer that is computed with. One that only stands in data may be wider.
pub const MAX_INTEGER_BITS: u32 = 4096;

/// The scalars of one value: the lanes of a vector, or the members of an aggregate.
pub const MAX_SCALARS: u32 = 4096;

/// How many of farrier's values a function, or bytes its data, may take for each byte of input, past
/// a fixed allowance. Shared constants could otherwise ask for any amount.
pub const MAX_EXPANSION: usize = 1024;
