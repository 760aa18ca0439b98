//! The allocator's own view of the register file.
//!
//! A bin is an allocatable register, numbered within its class in order of preference, so that the
//! lowest bit of a mask is the best choice. Units appear only here: elsewhere, overlap is a table
//! look-up that is skipped for a class whose registers overlap nothing.

use std::ops::{Index, IndexMut};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::registers::MAX_CLASSES;
use crate::{Class, ClassInfo, Constraint, Location, Reg, Units};

/// Some bins of one class, a bit each.
pub(crate) type Mask = u64;

/// An allocatable register: its class, and its rank there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bin(u8);

impl Bin {
    /// The most wanted bin of a mask that is not empty.
    #[inline]
    pub(crate) fn first(class: Class, mask: Mask) -> Self {
        debug_assert_ne!(mask, 0);
        Self(class.0 << 6 | mask.trailing_zeros() as u8)
    }

    /// The least wanted bin of a mask that is not empty.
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

    /// The bin so many ranks later in the class.
    #[inline]
    pub(crate) fn after(self, ranks: usize) -> Self {
        Self(self.0 + ranks as u8)
    }

    #[inline]
    pub(crate) fn bit(self) -> Mask {
        1 << self.rank()
    }

    /// The position in tables of all 256 bins.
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

/// The bins of a mask, most wanted first.
#[inline]
pub(crate) fn bins_in(class: Class, mask: Mask) -> impl Iterator<Item = Bin> {
    set_bits(mask).map(move |rank| Bin(class.0 << 6 | rank as u8))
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

/// A set of bins of any classes.
pub(crate) type BinSet = PerClass<Mask>;

impl BinSet {
    #[inline]
    pub(crate) fn insert(&mut self, bin: Bin) {
        self[bin.class()] |= bin.bit();
    }

    #[inline]
    pub(crate) fn remove(&mut self, bin: Bin) {
        self[bin.class()] &= !bin.bit();
    }

    #[inline]
    pub(crate) fn set(&mut self, bin: Bin, is_member: bool) {
        self[bin.class()] = self[bin.class()] & !bin.bit() | Mask::from(is_member) << bin.rank();
    }

    #[inline]
    pub(crate) fn contains(&self, bin: Bin) -> bool {
        self[bin.class()] & bin.bit() != 0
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

    /// Visits the bins in ascending order.
    #[inline(always)]
    pub(crate) fn for_each(self, mut visit: impl FnMut(Bin)) {
        // Most code has values of only the first class. With one call, `visit` is inlined.
        let last = if self.0[1] | self.0[2] | self.0[3] == 0 { 0 } else { MAX_CLASSES as u8 - 1 };
        let (mut class, mut mask) = (Class(0), self.0[0]);
        loop {
            for bin in bins_in(class, mask) {
                visit(bin);
            }
            if class.0 == last {
                return;
            }
            class.0 += 1;
            mask = self[class];
        }
    }
}

/// The tables that a register file implies.
#[derive(Clone, Debug)]
pub(crate) struct Bins {
    /// Differs between any two register files that are not clones, and is never 0.
    pub(crate) identity: u64,
    pub(crate) all: BinSet,
    /// The bins whose first use costs a save.
    pub(crate) callee_saved: BinSet,
    pub(crate) slot_bytes: PerClass<u32>,
    /// So many operands find a bin each, whichever bins the others take.
    pub(crate) easy_operands: u32,
    regs: [Reg; 256],
    bins: [Option<Bin>; 256],
    banks: PerClass<u8>,
    units: [u64; 256],
    /// For each bin, the bins that share a unit with it, itself included.
    overlaps: [BinSet; 256],
    /// The bins that overlap another.
    aliased: BinSet,
    /// For each class, a bit for each class in which its bins overlap other bins.
    aliases: PerClass<u8>,
    /// For each class, a bit for each of its [`Self::wholes`].
    wholes: PerClass<u8>,
    subsets: Vec<BinSet>,
}

impl Bins {
    pub(crate) fn new(classes: &[ClassInfo], callee_saved: Units) -> Self {
        assert!(classes.len() <= MAX_CLASSES, "a register file has at most four classes");
        static CREATED: AtomicU64 = AtomicU64::new(1);
        let mut bins = Self {
            identity: CREATED.fetch_add(1, Ordering::Relaxed),
            all: BinSet::default(),
            callee_saved: BinSet::default(),
            slot_bytes: PerClass::default(),
            easy_operands: u32::MAX,
            regs: [Reg::new(Class(0), 0); 256],
            bins: [None; 256],
            banks: PerClass::default(),
            units: [0; 256],
            overlaps: [BinSet::default(); 256],
            aliased: BinSet::default(),
            aliases: PerClass::default(),
            wholes: PerClass::default(),
            subsets: Vec::new(),
        };
        for (class, info) in CLASSES.into_iter().zip(classes) {
            bins.add_class(class, info);
        }
        bins.all.for_each(|bin| bins.find_overlaps(bin));
        bins.callee_saved = bins.touching(callee_saved);
        bins
    }

    fn add_class(&mut self, class: Class, info: &ClassInfo) {
        assert!(usize::from(info.bank) < MAX_CLASSES, "a bank is numbered from 0 to 3");
        assert!(info.slot_bytes.is_power_of_two(), "a slot's size is a power of two");
        self.banks[class] = info.bank;
        self.slot_bytes[class] = info.slot_bytes;
        for &(number, units) in &info.registers {
            let reg = Reg::new(class, number);
            assert!(units != 0 && self.of(reg).is_none(), "{reg:?} has no unit or is listed twice");
            let bin = Bin::first(class, !self.all[class]);
            self.all.insert(bin);
            self.regs[bin.index()] = reg;
            self.bins[reg.index()] = Some(bin);
            self.units[bin.index()] = units;
        }
    }

    fn find_overlaps(&mut self, bin: Bin) {
        let mut overlaps = self.touching(self.units(bin));
        self.overlaps[bin.index()] = overlaps;
        for part in CLASSES.into_iter().filter(|&part| part != bin.class()) {
            self.wholes[part] |= u8::from(overlaps[part].count_ones() > 1) << bin.class().0;
        }
        for class in CLASSES.into_iter().filter(|&class| overlaps[class] != 0) {
            let fitting = self.all[class].count_ones().div_ceil(overlaps[class].count_ones());
            self.easy_operands = self.easy_operands.min(fitting);
        }
        overlaps.remove(bin);
        self.aliased = self.aliased.union(overlaps);
        overlaps.for_each(|other| self.aliases[bin.class()] |= 1 << other.class().0);
    }

    pub(crate) fn add_subset(&mut self, numbers: u64) {
        self.subsets.push(self.filter(|bin| numbers >> self.reg(bin).number() & 1 != 0));
    }

    fn filter(&self, keep: impl Fn(Bin) -> bool) -> BinSet {
        let mut kept = BinSet::default();
        self.all.for_each(|bin| kept[bin.class()] |= if keep(bin) { bin.bit() } else { 0 });
        kept
    }

    /// The bins that cover any of these units.
    pub(crate) fn touching(&self, units: Units) -> BinSet {
        PerClass(CLASSES.map(|class| {
            let wanted = units.0[usize::from(self.banks[class])];
            let candidates = bins_in(class, if wanted == 0 { 0 } else { self.all[class] });
            let touched = candidates.filter(|bin| self.units[bin.index()] & wanted != 0);
            touched.fold(0, |mask, bin| mask | bin.bit())
        }))
    }

    #[inline]
    pub(crate) fn reg(&self, bin: Bin) -> Reg {
        self.regs[bin.index()]
    }

    /// The bin of a register, if it is allocatable.
    #[inline]
    pub(crate) fn of(&self, reg: Reg) -> Option<Bin> {
        self.bins[reg.index()]
    }

    #[inline]
    pub(crate) fn units(&self, bin: Bin) -> Units {
        Units::in_bank(self.banks[bin.class()], self.units[bin.index()])
    }

    /// The units of all these bins.
    pub(crate) fn covered(&self, set: BinSet) -> Units {
        let mut covered = Units::default();
        set.for_each(|bin| {
            covered.0[usize::from(self.banks[bin.class()])] |= self.units[bin.index()]
        });
        covered
    }

    #[inline]
    pub(crate) fn located(&self, location: Location) -> Option<Bin> {
        match location {
            Location::Reg(reg) => self.of(reg),
            Location::Slot(_) => None,
        }
    }

    /// The bins of a class that a constraint allows.
    #[inline]
    pub(crate) fn allowed(&self, constraint: Constraint, class: Class) -> Mask {
        match constraint {
            Constraint::Fixed(reg) if reg.class() == class => self.of(reg).map_or(0, Bin::bit),
            Constraint::Within(subset) => self.subsets[usize::from(subset.0)][class],
            Constraint::Fixed(_) | Constraint::Slot => 0,
            _ => self.all[class],
        }
    }

    #[inline]
    pub(crate) fn overlaps(&self, bin: Bin) -> &BinSet {
        &self.overlaps[bin.index()]
    }

    /// The bins that overlap any of `set`.
    #[inline]
    pub(crate) fn overlapping(&self, mut set: BinSet) -> BinSet {
        set.intersection(self.aliased).for_each(|bin| set = set.union(*self.overlaps(bin)));
        set
    }

    /// Whether any bin of the class overlaps another bin.
    #[inline]
    pub(crate) fn is_aliased(&self, class: Class) -> bool {
        self.aliases[class] != 0
    }

    #[inline]
    pub(crate) fn has_wholes(&self, class: Class) -> bool {
        self.wholes[class] != 0
    }

    /// The other classes that have a register made of several of this class's.
    pub(crate) fn wholes(&self, class: Class) -> impl Iterator<Item = Class> {
        set_bits(self.wholes[class].into()).map(|larger| Class(larger as u8))
    }

    /// The bins of `class` that overlap any bin of `set`.
    #[inline]
    pub(crate) fn blocked(&self, set: &BinSet, class: Class) -> Mask {
        if self.is_aliased(class) { self.blocked_by_aliases(set, class) } else { set[class] }
    }

    #[inline(never)]
    fn blocked_by_aliases(&self, set: &BinSet, class: Class) -> Mask {
        let mut blocked = set[class];
        for other in set_bits(self.aliases[class].into()).map(|other| Class(other as u8)) {
            for bin in bins_in(other, set[other]) {
                blocked |= self.overlaps(bin)[class];
            }
        }
        blocked
    }

    /// Whether `bin` overlaps any bin of `set`.
    #[inline]
    pub(crate) fn clashes(&self, set: &BinSet, bin: Bin) -> bool {
        self.blocked(set, bin.class()) & bin.bit() != 0
    }
}
