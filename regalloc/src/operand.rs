//! What an instruction asks of the allocator, one operand at a time.

use std::fmt;

use crate::registers::{Reg, Subset};
use crate::summary::constraint_bits;

/// A virtual register, made by [`Function::add_value`](crate::Function::add_value).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(pub u32);

impl VReg {
    /// Stands in a non-allocatable operand, which has no virtual register.
    pub const NONE: Self = Self(u32::MAX);

    /// The position in tables indexed by virtual register.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for VReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// Where an operand may be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constraint {
    /// Any register of the value's class.
    Reg,
    /// Any register, but best that of one of this instruction's uses, if its value ends here.
    /// For definitions whose two-address form is shorter.
    PreferReuse,
    /// A register subclass: those of the value's class whose numbers are in the subset.
    Within(Subset),
    /// A register or a spill slot.
    RegOrSlot,
    /// A spill slot. Not for a constant or a reused input.
    Slot,
    /// Exactly this register.
    Fixed(Reg),
    /// For a definition: the register of the use at this position among the operands.
    Reuse(u8),
    /// A register that is only read and never handed out, such as the zero register.
    NonAllocatable(Reg),
}

/// A use or a definition of a value.
///
/// An instruction has two operand positions, early and late. Uses are early and definitions late
/// unless told otherwise, so that a result may take an input's register. An early definition shares
/// with no other operand, and a late use with no definition or clobber.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    value: VReg,
    constraint: Constraint,
    timing: Timing,
    /// Its [`constraint_bits`], which follow from the rest.
    constraint_bits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Timing {
    EarlyUse,
    LateUse,
    EarlyDef,
    LateDef,
}

impl Operand {
    #[inline]
    const fn new(value: VReg, constraint: Constraint, timing: Timing) -> Self {
        let is_def = matches!(timing, Timing::EarlyDef | Timing::LateDef);
        let for_timing = match timing {
            Timing::EarlyUse | Timing::LateDef => 0,
            Timing::LateUse => constraint_bits::OTHER,
            Timing::EarlyDef => constraint_bits::EARLY_DEF,
        };
        let for_constraint = match constraint {
            Constraint::Fixed(_) => constraint_bits::FIXED,
            Constraint::Reuse(0..64) if for_timing == 0 => {
                constraint_bits::CHOICE | constraint_bits::REUSE
            }
            Constraint::Reuse(_) => constraint_bits::CHOICE | constraint_bits::SEARCH,
            Constraint::RegOrSlot if is_def => constraint_bits::CHOICE | constraint_bits::OTHER,
            Constraint::Within(_) | Constraint::Slot => {
                constraint_bits::CHOICE | constraint_bits::OTHER
            }
            _ => constraint_bits::CHOICE,
        };
        Self { value, constraint, timing, constraint_bits: for_timing | for_constraint }
    }

    /// An early use in any register.
    #[inline]
    pub const fn read(value: VReg) -> Self {
        Self::new(value, Constraint::Reg, Timing::EarlyUse)
    }

    /// A late definition in any register.
    #[inline]
    pub const fn write(value: VReg) -> Self {
        Self::new(value, Constraint::Reg, Timing::LateDef)
    }

    /// A use of a register that is never allocated.
    #[inline]
    pub const fn non_allocatable(reg: Reg) -> Self {
        Self::read(VReg::NONE).with(Constraint::NonAllocatable(reg))
    }

    /// The same operand under another constraint.
    #[inline]
    pub const fn with(self, constraint: Constraint) -> Self {
        Self::new(self.value, constraint, self.timing)
    }

    /// See [`Constraint::Fixed`].
    #[inline]
    pub const fn fixed(self, reg: Reg) -> Self {
        self.with(Constraint::Fixed(reg))
    }

    /// See [`Constraint::Reuse`].
    #[inline]
    pub const fn reuse(self, position: u8) -> Self {
        self.with(Constraint::Reuse(position))
    }

    /// See [`Constraint::PreferReuse`].
    #[inline]
    pub const fn prefer_reuse(self) -> Self {
        self.with(Constraint::PreferReuse)
    }

    /// See [`Constraint::Within`].
    #[inline]
    pub const fn within(self, subset: Subset) -> Self {
        self.with(Constraint::Within(subset))
    }

    /// See [`Constraint::RegOrSlot`].
    #[inline]
    pub const fn or_slot(self) -> Self {
        self.with(Constraint::RegOrSlot)
    }

    /// The same operand at the early position.
    #[inline]
    pub const fn early(self) -> Self {
        Self::new(
            self.value,
            self.constraint,
            if self.is_def() { Timing::EarlyDef } else { Timing::EarlyUse },
        )
    }

    /// The same operand at the late position.
    #[inline]
    pub const fn late(self) -> Self {
        Self::new(
            self.value,
            self.constraint,
            if self.is_def() { Timing::LateDef } else { Timing::LateUse },
        )
    }

    /// The value, or [`VReg::NONE`] for a non-allocatable operand.
    #[inline]
    pub const fn value(self) -> VReg {
        self.value
    }

    /// Where it may be placed.
    #[inline]
    pub const fn constraint(self) -> Constraint {
        self.constraint
    }

    #[inline]
    pub(crate) const fn constraint_bits(self) -> u8 {
        self.constraint_bits
    }

    #[inline]
    pub(crate) const fn allows_slot(self) -> bool {
        matches!(self.constraint, Constraint::RegOrSlot | Constraint::Slot)
    }

    /// Whether it is a definition.
    #[inline]
    pub const fn is_def(self) -> bool {
        matches!(self.timing, Timing::EarlyDef | Timing::LateDef)
    }

    /// Whether it takes effect at the late position.
    #[inline]
    pub const fn is_late(self) -> bool {
        matches!(self.timing, Timing::LateUse | Timing::LateDef)
    }
}

const _: () = assert!(size_of::<Operand>() == 8);
