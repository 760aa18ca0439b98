//! What a load, store or atomic operation knows about the memory that it touches.

use crate::entity::named_enum;
use crate::inst::TrapCode;
use crate::types::Type;

/// A front end's promise about overlap: accesses of two different classes never touch the same
/// byte, unless one is [`AliasClass::ANY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasClass(pub u8);

impl AliasClass {
    /// May overlap anything.
    pub const ANY: Self = Self(0);

    /// Whether accesses of the two classes can touch the same byte.
    #[inline]
    pub fn may_overlap(self, other: Self) -> bool {
        self == other || self == Self::ANY || other == Self::ANY
    }
}

named_enum! {
    /// How freely an access may be moved, merged or removed.
    #[non_exhaustive]
    AccessKind {
        /// An ordinary access.
        Plain "plain",
        /// A load of memory that does not change while the function runs.
        ReadOnly "readonly",
        /// Happens once each time, and in order with other volatile and atomic accesses.
        Volatile "volatile",
        /// Indivisible and sequentially consistent. It must be aligned, and 8 bytes at most.
        Atomic "atomic",
    }
}

/// The description of a memory access. Memory is little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// Added to the address operand, wrapping at the pointer's width.
    pub offset: i32,
    /// The size: a power of two up to that of the value's type. Floats are accessed whole, and
    /// vectors by 4, 8 or 16 bytes.
    pub bytes: u8,
    /// The known alignment of address plus offset: a power of two up to 16.
    pub align: u8,
    /// What it may overlap.
    pub class: AliasClass,
    /// How freely it may be changed.
    pub kind: AccessKind,
    /// What a fault here means. Without a code, the address must be valid.
    pub trap: Option<TrapCode>,
}

impl Access {
    /// A plain, aligned access to a whole value of `ty`.
    #[inline]
    pub const fn of(ty: Type) -> Self {
        let bytes = ty.bytes() as u8;
        let (class, kind) = (AliasClass::ANY, AccessKind::Plain);
        Self { offset: 0, bytes, align: bytes, class, kind, trap: None }
    }

    /// The same access at another offset.
    #[inline]
    pub const fn at(self, offset: i32) -> Self {
        Self { offset, ..self }
    }

    /// The same access with another known alignment.
    #[inline]
    pub const fn aligned(self, align: u8) -> Self {
        Self { align, ..self }
    }

    /// The same access in another alias class.
    #[inline]
    pub const fn in_class(self, class: AliasClass) -> Self {
        Self { class, ..self }
    }

    /// The same access of another kind.
    #[inline]
    pub const fn of_kind(self, kind: AccessKind) -> Self {
        Self { kind, ..self }
    }

    /// The same access with another trap code, or none.
    #[inline]
    pub const fn trapping(self, trap: Option<TrapCode>) -> Self {
        Self { trap, ..self }
    }

    /// Whether it is volatile or atomic.
    #[inline]
    pub const fn is_ordered(self) -> bool {
        matches!(self.kind, AccessKind::Volatile | AccessKind::Atomic)
    }

    /// The bit of a packed access that the volatile and atomic kinds have, and no others.
    pub(crate) const PACKED_ORDERED: u64 = {
        assert!(AccessKind::Volatile as u8 == 2 && AccessKind::Atomic as u8 == 3);
        2 << 56
    };

    /// Everything but the trap code, which an instruction keeps apart.
    #[inline]
    pub(crate) fn pack(self) -> u64 {
        let high = u32::from_le_bytes([self.bytes, self.align, self.class.0, self.kind as u8]);
        u64::from(self.offset as u32) | u64::from(high) << 32
    }

    #[inline]
    pub(crate) fn unpack(bits: u64, trap: Option<TrapCode>) -> Self {
        let [bytes, align, class, kind] = ((bits >> 32) as u32).to_le_bytes();
        let kind = AccessKind::ALL[usize::from(kind & 3)];
        Self { offset: bits as i32, bytes, align, class: AliasClass(class), kind, trap }
    }
}
