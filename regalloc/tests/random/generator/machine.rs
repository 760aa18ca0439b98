//! Random register files: plain, tiny, nested like ARM32's, and overlapping in no pattern.

use farrier_regalloc::{ClassInfo, RegisterFile, Subset, Units};
use fastrand::Rng;

/// The number of a register that no class allocates.
pub(crate) const RESERVED: u8 = 63;

pub(crate) struct Machine {
    pub(crate) file: RegisterFile,
    /// Each subset with its register numbers.
    pub(crate) subsets: Vec<(Subset, u64)>,
    pub(crate) caller_saved: Units,
}

/// Registers of `width` units, one every `stride` units.
pub(crate) fn class(bank: u8, slot_bytes: u32, count: u8, width: u8, stride: u8) -> ClassInfo {
    let units = |number: u8| ((1 << width) - 1) << (number * stride);
    ClassInfo { bank, slot_bytes, registers: (0..count).map(|n| (n, units(n))).collect() }
}

impl Machine {
    pub(crate) fn random(random: &mut Rng) -> Self {
        let count = |random: &mut Rng| [1, 2, 3, 4, 7, 15][random.usize(..6)];
        let mut classes = vec![class(0, 8, count(random), 1, 1)];
        let floats = count(random);
        match random.u8(..6) {
            0 => {}
            1 => classes.extend([class(1, 8, floats, 1, 1), class(1, 16, floats, 1, 1)]),
            2 => classes.extend([class(1, 8, floats, 1, 2), class(1, 16, floats, 2, 2)]),
            3 => classes.extend([
                class(1, 8, 2 * floats, 2, 2),
                class(1, 16, floats, 4, 4),
                class(1, 4, 2 * floats, 1, 1),
            ]),
            4 => classes.extend([class(1, 4, floats, 1, 1), class(2, 32, count(random), 1, 1)]),
            // Pairs that overlap their neighbours, in the same bank as the singles.
            _ => classes.push(class(0, 16, floats, 2, 1)),
        }
        classes.iter_mut().for_each(|class| random.shuffle(&mut class.registers));
        Self::new(classes, [0b1, 0b1111, random.u64(..)], random)
    }

    pub(crate) fn new(classes: Vec<ClassInfo>, masks: [u64; 3], random: &mut Rng) -> Self {
        let saved = Units([random.u64(..), random.u64(..) & random.u64(..), 0, 0]);
        let mut file = RegisterFile::new(classes, saved);

        let subsets = masks.map(|numbers| (file.add_subset(numbers), numbers)).to_vec();
        Self { file, subsets, caller_saved: Units(saved.0.map(|mask| !mask)) }
    }
}
