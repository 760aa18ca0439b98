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
        /// Indivisible, and ordered as [`Access::order`] says. It must be aligned, and 8 bytes at most.
        Atomic "atomic",
    }
}

named_enum! {
    /// How an atomic access or a fence orders other accesses, as in C11. Only what reads can
    /// acquire, and only what writes can release.
    MemoryOrder {
        /// It orders nothing else.
        Relaxed "relaxed",
        /// Later accesses stay after it.
        Acquire "acquire",
        /// Earlier accesses stay before it.
        Release "release",
        /// Both of those.
        AcquireRelease "acq_rel",
        /// Both, and all threads see such operations in one order.
        SeqCst "seq_cst",
    }
}

impl MemoryOrder {
    /// Whether later accesses stay after it.
    #[inline]
    pub const fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease | Self::SeqCst)
    }

    /// Whether earlier accesses stay before it.
    #[inline]
    pub const fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::SeqCst)
    }

    /// Three bits, which are 0 for the order of an instruction that states none.
    #[inline]
    pub(crate) const fn pack(self) -> u8 {
        Self::SeqCst as u8 - self as u8
    }

    #[inline]
    pub(crate) const fn unpack(bits: u8) -> Self {
        match bits & 7 {
            0 => Self::SeqCst,
            1 => Self::AcquireRelease,
            2 => Self::Release,
            3 => Self::Acquire,
            _ => Self::Relaxed,
        }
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
    /// What it orders, if it is atomic.
    pub order: MemoryOrder,
    /// What a fault here means. Without a code, the address must be valid.
    pub trap: Option<TrapCode>,
}

impl Access {
    /// A plain, aligned access to a whole value of `ty`.
    #[inline]
    pub const fn of(ty: Type) -> Self {
        let bytes = ty.bytes() as u8;
        let (class, kind) = (AliasClass::ANY, AccessKind::Plain);
        Self { offset: 0, bytes, align: bytes, class, kind, order: MemoryOrder::SeqCst, trap: None }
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

    /// The same access, atomic with this order.
    #[inline]
    pub const fn ordered(self, order: MemoryOrder) -> Self {
        Self { kind: AccessKind::Atomic, order, ..self }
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

    /// What it asks of the CPU's barriers: its order if it is atomic, and else none.
    #[inline]
    pub const fn effective_order(self) -> MemoryOrder {
        if matches!(self.kind, AccessKind::Atomic) { self.order } else { MemoryOrder::Relaxed }
    }

    /// The bit of a packed access that the volatile and atomic kinds have, and no others.
    pub(crate) const PACKED_ORDERED: u64 = {
        assert!(AccessKind::Volatile as u8 == 2 && AccessKind::Atomic as u8 == 3);
        2 << 56
    };

    /// Everything but the trap code, which an instruction keeps apart.
    #[inline]
    pub(crate) fn pack(self) -> u64 {
        let order = if self.kind == AccessKind::Atomic { self.order.pack() } else { 0 };
        let kind = self.kind as u8 | order << 2;
        let high = u32::from_le_bytes([self.bytes, self.align, self.class.0, kind]);
        u64::from(self.offset as u32) | u64::from(high) << 32
    }

    #[inline]
    pub(crate) fn unpack(bits: u64, trap: Option<TrapCode>) -> Self {
        let [bytes, align, class, kind] = ((bits >> 32) as u32).to_le_bytes();
        let (kind, order) =
            (AccessKind::ALL[usize::from(kind & 3)], MemoryOrder::unpack(kind >> 2));
        Self { offset: bits as i32, bytes, align, class: AliasClass(class), kind, order, trap }
    }
}
