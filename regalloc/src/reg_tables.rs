//! The allocator's own view of the register file.
//!
//! Units appear only here: elsewhere, overlap is a table look-up that is skipped for a class whose
//! registers overlap nothing.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::allocation::Location;
use crate::operand::Constraint;
use crate::reg_set::{AllocReg, CLASSES, Mask, PerClass, RegSet, regs_in, set_bits};
use crate::registers::{Class, ClassInfo, MAX_CLASSES, Reg, Units};

/// The tables that a register file implies.
#[derive(Clone, Debug)]
pub(crate) struct RegTables {
    /// Differs between any two register files that are not clones, and is never 0.
    pub(crate) identity: u64,
    pub(crate) all: RegSet,
    /// How many registers each class has.
    pub(crate) counts: PerClass<i32>,
    /// The registers whose first use costs a save.
    pub(crate) callee_saved: RegSet,
    pub(crate) slot_bytes: PerClass<u32>,
    /// So many operands find a register each, whichever registers the others take.
    pub(crate) easy_operands: u32,
    physical: [Reg; 256],
    allocatable: [Option<AllocReg>; 256],
    banks: PerClass<u8>,
    units: [u64; 256],
    /// For each register, the registers that share a unit with it, itself included.
    overlaps: [RegSet; 256],
    /// The registers that overlap another.
    aliased: RegSet,
    /// For each class, a bit for each class in which its registers overlap other registers.
    aliases: PerClass<u8>,
    /// For each class, a bit for each of its [`Self::super_classes`].
    super_classes: PerClass<u8>,
    subsets: Vec<RegSet>,
}

impl RegTables {
    pub(crate) fn new(classes: &[ClassInfo], callee_saved: Units) -> Self {
        assert!(classes.len() <= MAX_CLASSES, "a register file has at most four classes");
        static CREATED: AtomicU64 = AtomicU64::new(1);
        let mut regs = Self {
            identity: CREATED.fetch_add(1, Ordering::Relaxed),
            all: RegSet::default(),
            counts: PerClass::default(),
            callee_saved: RegSet::default(),
            slot_bytes: PerClass::default(),
            easy_operands: u32::MAX,
            physical: [Reg::new(Class(0), 0); 256],
            allocatable: [None; 256],
            banks: PerClass::default(),
            units: [0; 256],
            overlaps: [RegSet::default(); 256],
            aliased: RegSet::default(),
            aliases: PerClass::default(),
            super_classes: PerClass::default(),
            subsets: Vec::new(),
        };
        for (class, info) in CLASSES.into_iter().zip(classes) {
            regs.add_class(class, info);
        }
        regs.all.for_each(|reg| regs.find_overlaps(reg));
        regs.callee_saved = regs.touching(callee_saved);
        regs
    }

    fn add_class(&mut self, class: Class, info: &ClassInfo) {
        assert!(usize::from(info.bank) < MAX_CLASSES, "a bank is numbered from 0 to 3");
        assert!(info.slot_bytes.is_power_of_two(), "a slot's size is a power of two");
        self.banks[class] = info.bank;
        self.counts[class] = info.registers.len() as i32;
        self.slot_bytes[class] = info.slot_bytes;
        for &(number, units) in &info.registers {
            let physical = Reg::new(class, number);
            assert!(
                units != 0 && self.of(physical).is_none(),
                "{physical:?} has no unit or is listed twice"
            );
            let reg = AllocReg::first(class, !self.all[class]);
            self.all.insert(reg);
            self.physical[reg.index()] = physical;
            self.allocatable[physical.index()] = Some(reg);
            self.units[reg.index()] = units;
        }
    }

    fn find_overlaps(&mut self, reg: AllocReg) {
        let mut overlaps = self.touching(self.units(reg));
        self.overlaps[reg.index()] = overlaps;
        for part in CLASSES.into_iter().filter(|&part| part != reg.class()) {
            self.super_classes[part] |= u8::from(overlaps[part].count_ones() > 1) << reg.class().0;
        }
        for class in CLASSES.into_iter().filter(|&class| overlaps[class] != 0) {
            let fitting = self.all[class].count_ones().div_ceil(overlaps[class].count_ones());
            self.easy_operands = self.easy_operands.min(fitting);
        }
        overlaps.remove(reg);
        self.aliased = self.aliased.union(overlaps);
        overlaps.for_each(|other| self.aliases[reg.class()] |= 1 << other.class().0);
    }

    pub(crate) fn add_subset(&mut self, numbers: u64) {
        self.subsets.push(self.filter(|reg| numbers >> self.physical(reg).number() & 1 != 0));
    }

    fn filter(&self, keep: impl Fn(AllocReg) -> bool) -> RegSet {
        let mut kept = RegSet::default();
        self.all.for_each(|reg| kept[reg.class()] |= if keep(reg) { reg.bit() } else { 0 });
        kept
    }

    /// The registers that cover any of these units.
    pub(crate) fn touching(&self, units: Units) -> RegSet {
        PerClass(CLASSES.map(|class| {
            let wanted = units.0[usize::from(self.banks[class])];
            let candidates = regs_in(class, if wanted == 0 { 0 } else { self.all[class] });
            let touched = candidates.filter(|reg| self.units[reg.index()] & wanted != 0);
            touched.fold(0, |mask, reg| mask | reg.bit())
        }))
    }

    #[inline]
    pub(crate) fn physical(&self, reg: AllocReg) -> Reg {
        self.physical[reg.index()]
    }

    /// The register of a register, if it is allocatable.
    #[inline]
    pub(crate) fn of(&self, physical: Reg) -> Option<AllocReg> {
        self.allocatable[physical.index()]
    }

    #[inline]
    pub(crate) fn units(&self, reg: AllocReg) -> Units {
        Units::in_bank(self.banks[reg.class()], self.units[reg.index()])
    }

    /// The units of all these registers.
    pub(crate) fn covered(&self, set: RegSet) -> Units {
        let mut covered = Units::default();
        set.for_each(|reg| {
            covered.0[usize::from(self.banks[reg.class()])] |= self.units[reg.index()]
        });
        covered
    }

    #[inline]
    pub(crate) fn located(&self, location: Location) -> Option<AllocReg> {
        match location {
            Location::Reg(physical) => self.of(physical),
            Location::Slot(_) => None,
        }
    }

    /// The registers of a class that a constraint allows.
    #[inline]
    pub(crate) fn allowed(&self, constraint: Constraint, class: Class) -> Mask {
        match constraint {
            Constraint::Fixed(physical) if physical.class() == class => {
                self.of(physical).map_or(0, AllocReg::bit)
            }
            Constraint::Within(subset) => self.subsets[usize::from(subset.0)][class],
            Constraint::Fixed(_) | Constraint::Slot => 0,
            _ => self.all[class],
        }
    }

    #[inline]
    pub(crate) fn overlaps(&self, reg: AllocReg) -> &RegSet {
        &self.overlaps[reg.index()]
    }

    /// The registers that overlap any of `set`.
    #[inline]
    pub(crate) fn overlapping(&self, mut set: RegSet) -> RegSet {
        set.intersection(self.aliased).for_each(|reg| set = set.union(*self.overlaps(reg)));
        set
    }

    /// Whether any register of the class overlaps another register.
    #[inline]
    pub(crate) fn is_aliased(&self, class: Class) -> bool {
        self.aliases[class] != 0
    }

    #[inline]
    pub(crate) fn has_super_classes(&self, class: Class) -> bool {
        self.super_classes[class] != 0
    }

    /// The other classes that have a register made of several of this class's.
    pub(crate) fn super_classes(&self, class: Class) -> impl Iterator<Item = Class> {
        set_bits(self.super_classes[class].into()).map(|larger| Class(larger as u8))
    }

    /// The registers of `class` that overlap any register of `set`.
    #[inline]
    pub(crate) fn blocked(&self, set: &RegSet, class: Class) -> Mask {
        if self.is_aliased(class) { self.blocked_by_aliases(set, class) } else { set[class] }
    }

    #[inline(never)]
    fn blocked_by_aliases(&self, set: &RegSet, class: Class) -> Mask {
        let mut blocked = set[class];
        for other in set_bits(self.aliases[class].into()).map(|other| Class(other as u8)) {
            for reg in regs_in(other, set[other]) {
                blocked |= self.overlaps(reg)[class];
            }
        }
        blocked
    }

    /// The registers of `class` that overlap no register of `set`.
    #[inline(always)]
    pub(crate) fn outside(&self, set: &RegSet, class: Class) -> Mask {
        self.all[class] & !self.blocked(set, class)
    }

    /// Whether `reg` overlaps any register of `set`.
    #[inline]
    pub(crate) fn clashes(&self, set: &RegSet, reg: AllocReg) -> bool {
        self.blocked(set, reg.class()) & reg.bit() != 0
    }
}
