//! Allocatable registers, and sets of them as bit masks.
//!
//! An [`AllocReg`] is numbered within its class in order of preference, so that the lowest bit of a
//! mask is the best choice.

use std::ops::{Index, IndexMut};

use crate::registers::{Class, MAX_CLASSES};

/// Some registers of one class, a bit each.
pub(crate) type Mask = u64;

/// An allocatable register: its class, and its rank in the allocation order. A
/// [`Reg`](crate::Reg) names the same register by the client's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AllocReg(u8);

impl AllocReg {
    /// The most wanted register of a mask that is not empty.
    #[inline]
    pub(crate) fn first(class: Class, mask: Mask) -> Self {
        debug_assert_ne!(mask, 0);
        Self(class.0 << 6 | mask.trailing_zeros() as u8)
    }

    /// The least wanted register of a mask that is not empty.
    #[inline]
    pub(crate) fn last(class: Class, mask: Mask) -> Self {
        Self(class.0 << 6 | mask.ilog2() as u8)
    }

    #[inline]
    pub(crate) fn class(self) -> Class {
        Class(self.0 >> 6)
    }

    #[inline]
    pub(crate) fn rank(self) -> u8 {
        self.0 & 63
    }

    /// The register so many ranks later in the class.
    #[inline]
    pub(crate) fn after(self, ranks: usize) -> Self {
        Self(self.0 + ranks as u8)
    }

    #[inline]
    pub(crate) fn bit(self) -> Mask {
        1 << self.rank()
    }

    /// The position in tables of all 256 registers.
    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// The positions of the set bits of a word, lowest first.
#[inline]
pub(crate) fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

/// The registers of a mask, most wanted first.
#[inline]
pub(crate) fn regs_in(class: Class, mask: Mask) -> impl Iterator<Item = AllocReg> {
    set_bits(mask).map(move |rank| AllocReg(class.0 << 6 | rank as u8))
}

/// Narrows `mask` to `better`, unless that leaves nothing.
#[inline]
pub(crate) fn prefer(mask: Mask, better: Mask) -> Mask {
    if mask & better != 0 { mask & better } else { mask }
}

/// Every class that a register file could have.
pub(crate) const CLASSES: [Class; MAX_CLASSES] = [Class(0), Class(1), Class(2), Class(3)];

/// One `T` for each class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PerClass<T>(pub(crate) [T; MAX_CLASSES]);

impl<T> Index<Class> for PerClass<T> {
    type Output = T;

    #[inline]
    fn index(&self, class: Class) -> &T {
        &self.0[usize::from(class.0) % MAX_CLASSES]
    }
}

impl<T> IndexMut<Class> for PerClass<T> {
    #[inline]
    fn index_mut(&mut self, class: Class) -> &mut T {
        &mut self.0[usize::from(class.0) % MAX_CLASSES]
    }
}

/// A set of registers of any classes.
pub(crate) type RegSet = PerClass<Mask>;

impl RegSet {
    #[inline]
    pub(crate) fn insert(&mut self, reg: AllocReg) {
        self[reg.class()] |= reg.bit();
    }

    #[inline]
    pub(crate) fn remove(&mut self, reg: AllocReg) {
        self[reg.class()] &= !reg.bit();
    }

    #[inline]
    pub(crate) fn set(&mut self, reg: AllocReg, is_member: bool) {
        self[reg.class()] = self[reg.class()] & !reg.bit() | Mask::from(is_member) << reg.rank();
    }

    #[inline]
    pub(crate) fn contains(&self, reg: AllocReg) -> bool {
        self[reg.class()] & reg.bit() != 0
    }

    #[inline]
    pub(crate) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|class| self.0[class] | other.0[class]))
    }

    #[inline]
    pub(crate) fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|class| self.0[class] & other.0[class]))
    }

    #[inline]
    pub(crate) fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|class| self.0[class] & !other.0[class]))
    }

    pub(crate) fn len(&self) -> u32 {
        self.0.iter().map(|mask| mask.count_ones()).sum()
    }

    /// Visits the registers in ascending order.
    #[inline(always)]
    pub(crate) fn for_each(self, mut visit: impl FnMut(AllocReg)) {
        // Most code has values of only the first class. With one call, `visit` is inlined.
        let last = if self.0[1] | self.0[2] | self.0[3] == 0 { 0 } else { MAX_CLASSES as u8 - 1 };
        let (mut class, mut mask) = (Class(0), self.0[0]);
        loop {
            for reg in regs_in(class, mask) {
                visit(reg);
            }
            if class.0 == last {
                return;
            }
            class.0 += 1;
            mask = self[class];
        }
    }
}
