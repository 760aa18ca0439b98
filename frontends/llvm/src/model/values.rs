//! Constants, and the types of all values.

use std::ops::Range;

use smallvec::SmallVec;

use super::operations::Op;
use super::types::TypeId;

pub(crate) const MISMATCH: &str = "a constant does not match its type";

/// A row of the module's values, or of the current body's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ValueId(u32);

impl ValueId {
    const IN_BODY: u32 = 1 << 31;

    /// Stands for an argument that is metadata.
    pub(crate) const NONE: Self = Self(u32::MAX);

    #[inline]
    pub(crate) fn in_module(row: usize) -> Self {
        Self(row.min(Self::IN_BODY as usize - 1) as u32)
    }

    #[inline]
    pub(crate) fn in_body(row: usize) -> Self {
        Self(Self::in_module(row).0 | Self::IN_BODY)
    }

    #[inline]
    pub(crate) fn is_in_body(self) -> bool {
        self.0 & Self::IN_BODY != 0
    }

    #[inline]
    pub(crate) fn row(self) -> usize {
        (self.0 & !Self::IN_BODY) as usize
    }
}

/// A run of a pool.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// What was added to `pool` since it had `start` rows.
    #[inline]
    pub(crate) fn since<T>(start: usize, pool: &[T]) -> Self {
        Self { start: start as u32, end: pool.len() as u32 }
    }

    pub(crate) fn push<T>(pool: &mut Vec<T>, rows: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(rows);
        Self::since(start, pool)
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ValueKind {
    /// An argument, or an instruction's result.
    Computed,
    /// The address of one of [`Model::globals`](super::Model::globals).
    Global(u32),
    /// Also what is undefined or poison.
    Zero,
    /// The low bits of an integer or a float; of a vector, those of each lane.
    Bits(u64),
    /// The same past 64 bits, as little-endian bytes. Those that are missing are zeros.
    WideBits(Span),
    /// An array or vector of plain numbers, as it stands in memory.
    Data(Span),
    Aggregate(Span),
    Expression(Op, Span),
    /// A block, by its position in its function.
    BlockAddress {
        function: ValueId,
        block: u32,
    },
    Assembly {
        is_intel: bool,
        template: Span,
        constraints: Span,
    },
    Unsupported(&'static str),
}

impl ValueKind {
    pub(crate) const RARE_EXPRESSION: Self =
        Self::Unsupported("a constant expression on lanes, or a signed pointer,");
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueRow {
    pub(crate) ty: TypeId,
    pub(crate) kind: ValueKind,
}

/// Rows, with the pools that their spans are in.
#[derive(Debug, Default)]
pub(crate) struct Values {
    pub(crate) rows: Vec<ValueRow>,
    pub(crate) operands: Vec<ValueId>,
    pub(crate) bytes: Vec<u8>,
    /// The rows that are `undef` or `poison`, in order. A debugger must not take them for zero.
    pub(crate) undefined: Vec<usize>,
}

impl Values {
    #[inline]
    pub(crate) fn push(&mut self, ty: TypeId, kind: ValueKind) -> usize {
        self.rows.push(ValueRow { ty, kind });
        self.rows.len() - 1
    }

    /// Says that the next row is `undef` or `poison`, and gives its kind.
    pub(crate) fn undefined(&mut self) -> ValueKind {
        self.undefined.push(self.rows.len());
        ValueKind::Zero
    }

    pub(crate) fn is_undefined(&self, id: ValueId) -> bool {
        id.row() >= self.rows.len() || self.undefined.binary_search(&id.row()).is_ok()
    }

    /// The little-endian bytes of a number of this width, with zeros above it.
    pub(crate) fn number(&self, kind: ValueKind, bits: u32) -> SmallVec<[u8; 16]> {
        let mut bytes = match kind {
            ValueKind::Bits(bits) => SmallVec::from_slice(&bits.to_le_bytes()),
            ValueKind::WideBits(span) => {
                self.bytes[span.range()].iter().copied().take(bits.div_ceil(8) as usize).collect()
            }
            _ => SmallVec::new(),
        };
        bytes.resize(bits.div_ceil(8) as usize, 0);
        bytes.last_mut().into_iter().for_each(|last| *last &= 0xff >> (bits.wrapping_neg() % 8));
        bytes
    }
}

/// The number that up to 16 little-endian bytes hold.
pub(crate) fn number_of(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}
