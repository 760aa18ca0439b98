//! Runs the sequencer's output on a model of the machine that tracks every unit.

use std::collections::HashMap;

use super::*;
use crate::reg_set::{regs_in, set_bits};
use crate::registers::{ClassInfo, Reg, Units};

/// The cells of a place: units of the bank, or bytes of the spill area, with one byte per unit.
fn cells(place: Endpoint, class: Class, regs: &RegTables) -> Vec<usize> {
    match place {
        Endpoint::Reg(reg) => set_bits(regs.units(reg).0[0]).collect(),
        Endpoint::Slot(at) | Endpoint::Temporary(at) => {
            (at..at + regs.slot_bytes[class]).map(|byte| 100 + byte as usize).collect()
        }
        Endpoint::Constant(value) => vec![10_000 + value.index(); regs.slot_bytes[class] as usize],
    }
}

/// Asserts that each target ends with its source's first contents. A move to itself is a bystander.
fn assert_parallel(moves: &[Move], regs: &RegTables) {
    let mut occupied = RegSet::default();
    for step in moves {
        if let Endpoint::Reg(reg) = step.to {
            occupied.insert(reg);
        }
    }
    let (mut sequencer, mut edits) = (Sequencer::default(), Vec::new());
    sequencer.start(64, RegSet::default());
    sequencer.sequence(moves.iter().copied(), || occupied, regs, &mut edits);

    let reg = |physical: Reg| Endpoint::Reg(regs.of(physical).unwrap());
    let mut contents = HashMap::new();
    let read = |contents: &HashMap<usize, usize>, place, class| -> Vec<usize> {
        let cells = cells(place, class, regs).into_iter();
        cells.map(|cell| contents.get(&cell).copied().unwrap_or(cell)).collect()
    };
    for &edit in &edits {
        let (from, to, class) = match edit {
            Edit::Move { from, to } => (reg(from), reg(to), to.class()),
            Edit::Store { from, to } => (reg(from), Endpoint::Slot(to), from.class()),
            Edit::Load { from, to } => (Endpoint::Slot(from), reg(to), to.class()),
            Edit::Rematerialise { constant, to } => {
                (Endpoint::Constant(constant), reg(to), to.class())
            }
        };
        let bits = read(&contents, from, class);
        contents.extend(cells(to, class, regs).into_iter().zip(bits));
    }
    for step in moves {
        let expected = cells(step.from, step.class, regs);
        assert_eq!(read(&contents, step.to, step.class), expected, "{moves:?} became {edits:?}");
    }
}

fn class_of(width: u32, count: u8) -> ClassInfo {
    let units = |number: u8| ((1 << width) - 1) << (u32::from(number) * width);
    ClassInfo { bank: 0, slot_bytes: width, registers: (0..count).map(|n| (n, units(n))).collect() }
}

#[test]
fn every_mapping_of_three_registers_and_three_slots() {
    let class = Class(0);
    // With three registers none is ever free; the fourth is a scratch.
    for count in [3, 4] {
        let regs = RegTables::new(&[class_of(1, count)], Units::default());
        let registers = regs_in(class, 0b111).map(Endpoint::Reg);
        let places: Vec<Endpoint> = registers.chain((0..3).map(Endpoint::Slot)).collect();
        for code in 0..6usize.pow(6) {
            let source = |target: usize| places[code / 6usize.pow(target as u32) % 6];
            let step = |target: usize| Move { from: source(target), to: places[target], class };
            // Permutations are the hard part, so only a sample of the rest is run.
            let is_permutation = places.iter().all(|place| (0..6).any(|at| source(at) == *place));
            if is_permutation || code % 13 == 0 {
                assert_parallel(&(0..6).map(step).collect::<Vec<_>>(), &regs);
            }
        }
    }
}

/// Disjoint places for values of these classes, in registers where they fit and the dice agree.
fn scatter(classes: &[Class], regs: &RegTables, random: &mut fastrand::Rng) -> Vec<Endpoint> {
    let (mut taken, mut slots) = (RegSet::default(), [0, 1, 2, 3, 4]);
    random.shuffle(&mut slots);
    let mut place = |(&class, slot): (&Class, u32)| {
        let free: Vec<AllocReg> =
            regs_in(class, regs.all[class] & !regs.blocked(&taken, class)).collect();
        match random.choice(free).filter(|_| random.u8(..4) != 0) {
            Some(reg) => {
                taken.insert(reg);
                Endpoint::Reg(reg)
            }
            None => Endpoint::Slot(20 * u32::from(class.0) + 4 * slot),
        }
    };
    classes.iter().zip(slots).map(&mut place).collect()
}

#[test]
fn overlapping_registers_of_three_widths() {
    let regs = RegTables::new(&[class_of(1, 4), class_of(2, 4), class_of(4, 2)], Units::default());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let classes: Vec<Class> = (0..5).map(|_| Class(random.u8(..3))).collect();
        let sources = scatter(&classes, &regs, &mut random);
        let targets = scatter(&classes, &regs, &mut random);
        let step = |index: usize| {
            let constant = Endpoint::Constant(VReg(index as u32));
            let from = if random.u8(..8) == 0 { constant } else { sources[index] };
            Move { from, to: targets[index], class: classes[index] }
        };
        assert_parallel(&(0..5).map(step).collect::<Vec<_>>(), &regs);
    }
}
