//! The machine's registers, described as data.
//!
//! A register is a set of units in a bank, and only units conflict. A class is a list of
//! registers in one bank. Classes that share a bank may overlap in any way.

use std::fmt;
use std::ops::BitOr;

use crate::reg_tables::RegTables;

/// The most classes, and the most banks, that a register file may have.
pub(crate) const MAX_CLASSES: usize = 4;

/// A register class: its position, from 0 to 3, in the [`RegisterFile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(pub u8);

/// A physical register: a class, and a number below 64 that the client chooses.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(u8);

impl Reg {
    /// The register of `class` with this number.
    ///
    /// # Panics
    /// If the class is above 3 or the number above 63.
    #[inline]
    pub const fn new(class: Class, number: u8) -> Self {
        assert!((class.0 as usize) < MAX_CLASSES && number < 64);
        Self(class.0 << 6 | number)
    }

    /// The class that the register belongs to.
    #[inline]
    pub const fn class(self) -> Class {
        Class(self.0 >> 6)
    }

    /// The number within its class, usually the hardware's encoding.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 & 63
    }

    #[cfg(feature = "regalloc2")]
    pub(crate) const fn from_index(index: u8) -> Self {
        Self(index)
    }

    /// The position in tables of all 256 registers.
    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", ['r', 'f', 'x', 'y'][usize::from(self.class().0)], self.number())
    }
}

/// A set of register units: one bit mask per bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Units(pub [u64; MAX_CLASSES]);

impl Units {
    /// The units `mask` of one bank.
    pub const fn in_bank(bank: u8, mask: u64) -> Self {
        let mut banks = [0; MAX_CLASSES];
        banks[bank as usize] = mask;
        Self(banks)
    }

    /// Whether the two sets share a unit.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(a, b)| a & b != 0)
    }

    /// Whether every unit of `other` is in this set.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self | other == self
    }
}

impl BitOr for Units {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|bank| self.0[bank] | other.0[bank]))
    }
}

/// One class of a [`RegisterFile`].
#[derive(Clone, Debug)]
pub struct ClassInfo {
    /// The bank, from 0 to 3, that its registers lie in.
    pub bank: u8,
    /// The size and alignment of a spill slot: a power of two.
    pub slot_bytes: u32,
    /// The allocatable registers, most wanted first: each one's number, below 64 and listed once,
    /// and its mask of units, which is not empty.
    pub registers: Vec<(u8, u64)>,
}

/// A restricted set of register numbers, made by [`RegisterFile::add_subset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subset(pub(crate) u8);

/// The registers that the allocator may hand out. It holds tables, so build it once per target.
#[derive(Clone, Debug)]
pub struct RegisterFile {
    classes: Vec<ClassInfo>,
    subsets: Vec<u64>,
    pub(crate) regs: Box<RegTables>,
}

impl RegisterFile {
    /// A file of these classes. The first use of a unit in `callee_saved` costs a save.
    ///
    /// # Panics
    /// If a class breaks a limit stated in [`ClassInfo`], or there are more than four.
    pub fn new(classes: Vec<ClassInfo>, callee_saved: Units) -> Self {
        let regs = Box::new(RegTables::new(&classes, callee_saved));
        Self { classes, subsets: Vec::new(), regs }
    }

    /// Names the registers whose numbers are set in `numbers`, for [`Operand::within`].
    ///
    /// [`Operand::within`]: crate::Operand::within
    pub fn add_subset(&mut self, numbers: u64) -> Subset {
        let subset = Subset(self.subsets.len().try_into().expect("at most 256 subsets"));
        self.subsets.push(numbers);
        self.regs.add_subset(numbers);
        subset
    }

    /// The register numbers of a subset, if this file made it.
    pub(crate) fn subset(&self, subset: Subset) -> Option<u64> {
        self.subsets.get(usize::from(subset.0)).copied()
    }

    /// The number of classes.
    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// The description of one class.
    pub fn class(&self, class: Class) -> &ClassInfo {
        &self.classes[usize::from(class.0)]
    }

    /// The units that `reg` covers: none if it is not allocatable.
    pub fn units(&self, reg: Reg) -> Units {
        self.regs.of(reg).map_or_else(Units::default, |reg| self.regs.units(reg))
    }
}
