//! Injects one bug of each kind in an allocation that was written out here, and is right.

use super::*;
use crate::allocation::Edit;
use crate::operand::Operand;
use crate::registers::{Class, ClassInfo, Reg, Units};

const NARROW: Class = Class(0);
const WIDE: Class = Class(1);
const CONSTANT: VReg = VReg(0);

const fn r(number: u8) -> Reg {
    Reg::new(NARROW, number)
}

const fn pair(number: u8) -> Reg {
    Reg::new(WIDE, number)
}

/// Six registers that also make three pairs, and a loop that uses every kind of operand.
fn subject() -> (Function, RegisterFile, Allocation) {
    let class = |count: u8, width: u8| {
        let registers = (0..count).map(|n| (n, ((1 << width) - 1) << (n * width))).collect();
        ClassInfo { bank: 0, slot_bytes: 4 * u32::from(width), registers }
    };
    let mut registers = RegisterFile::new(vec![class(6, 1), class(3, 2)], Units::default());
    let low = registers.add_subset(0b11);

    let mut function = Function::default();
    function.add_constant(NARROW);
    let [kept, first, counter, next, unused] = [(); 5].map(|()| function.add_value(NARROW));
    let wide = function.add_value(WIDE);
    let (read, write) = (Operand::read, Operand::write);
    function.begin_block(&[], false);
    function.add_inst(&[write(kept).fixed(r(0)), write(first), write(wide)]);
    function.add_edge(1, &[first]);
    function.begin_block(&[counter], false);
    function.add_inst(&[read(counter), read(CONSTANT).within(low), write(next).reuse(0)]);
    function.add_inst(&[read(kept).or_slot(), read(next).late(), write(unused).early()]);
    function.add_clobbers(Units::in_bank(0, 0b1101));
    function.add_edge(1, &[next]);
    function.add_edge(2, &[]);
    function.begin_block(&[], false);
    function.add_inst(&[read(wide), Operand::non_allocatable(r(31))]);

    let at = Location::Reg;
    let locations = [
        &[at(r(0)), at(r(1)), at(pair(1))][..],
        &[at(r(4)), at(r(0)), at(r(4))],
        &[Location::Slot(8), at(r(4)), at(r(5))],
        &[at(pair(0)), at(r(31))],
    ];
    let allocation = Allocation {
        locations: locations.concat(),
        edits: vec![
            (1, Edit::Rematerialise { constant: CONSTANT, to: r(0) }),
            (3, Edit::Load { from: 0, to: pair(0) }),
        ],
        edge_edits: vec![
            Edit::Store { from: pair(1), to: 0 },
            Edit::Store { from: r(0), to: 8 },
            Edit::Move { from: r(1), to: r(4) },
        ],
        edge_ranges: vec![(0, 3), (0, 0), (0, 0)],
        spill_bytes: 16,
        written: Units::in_bank(0, 0b11_1111),
    };
    (function, registers, allocation)
}

fn verdict(inject: impl FnOnce(&mut Allocation)) -> Result<(), CheckError> {
    let (function, registers, mut allocation) = subject();
    inject(&mut allocation);
    check(&function, &registers, &allocation)
}

/// The verdict with the operand at `index`, among all of them, put in `reg`.
fn misplace(index: usize, reg: Reg) -> Result<(), CheckError> {
    verdict(|allocation| allocation.locations[index] = Location::Reg(reg))
}

macro_rules! assert_caught {
    ($verdict:expr, $($bug:tt)*) => {
        let verdict = $verdict;
        assert!(matches!(verdict, Err(CheckError::$($bug)*)), "{verdict:?}");
    };
}

#[test]
fn the_sound_allocation_passes() {
    assert_eq!(verdict(|_| {}), Ok(()));
}

#[test]
fn broken_constraints() {
    assert_caught!(misplace(0, r(5)), Constraint { inst: 0, position: 0, .. });
    assert_caught!(misplace(4, r(2)), Constraint { inst: 1, position: 1, .. });
    assert_caught!(misplace(5, r(5)), Constraint { inst: 1, position: 2, .. });
    assert_caught!(misplace(10, r(30)), Constraint { inst: 3, position: 1, .. });
    let in_slot = verdict(|allocation| allocation.locations[9] = Location::Slot(0));
    assert_caught!(in_slot, Constraint { inst: 3, position: 0, .. });
}

#[test]
fn registers_that_may_not_be_used() {
    assert_caught!(misplace(1, pair(2)), Register { site: Site::Inst(0), .. });
    assert_caught!(misplace(8, r(31)), Register { site: Site::Inst(2), .. });
    for (from, to) in [(r(1), r(31)), (r(1), pair(2))] {
        let moved = verdict(|allocation| allocation.edge_edits[2] = Edit::Move { from, to });
        assert_caught!(moved, Register { site: Site::Edge(0), .. });
    }
}

#[test]
fn overlapping_units() {
    assert_caught!(misplace(2, pair(0)), Overlap { inst: 0, position: 2, .. });
    // The definition that is never used: on a use, then on a clobber.
    assert_caught!(misplace(8, r(4)), Overlap { inst: 2, position: 2, .. });
    assert_caught!(misplace(8, r(3)), Overlap { inst: 2, position: 2, .. });
    let half =
        verdict(|allocation| allocation.edits.push((3, Edit::Move { from: r(4), to: r(1) })));
    assert_caught!(half, WrongValue { inst: 3, .. });
}

#[test]
fn bad_slots() {
    let store_at = |to| {
        verdict(|allocation| {
            allocation.edge_edits[1] = Edit::Store { from: r(0), to };
            allocation.locations[6] = Location::Slot(to);
        })
    };
    assert_eq!(store_at(12), Ok(()));
    assert_caught!(store_at(4), WrongValue { inst: 3, lost: Site::Edge(0), .. });
    assert_caught!(store_at(10), Slot { .. });
    assert_caught!(store_at(16), Slot { .. });
}

#[test]
fn lost_values() {
    let no_store = verdict(|allocation| allocation.edge_ranges[0].0 = 1);
    assert_caught!(no_store, WrongValue { inst: 3, .. });
    let no_move = verdict(|allocation| allocation.edge_ranges[0].1 = 2);
    assert_caught!(no_move, WrongValue { inst: 1, .. });
    let no_constant = verdict(|allocation| _ = allocation.edits.remove(0));
    assert_caught!(no_constant, WrongValue { inst: 1, value: CONSTANT, .. });
    let not_a_constant = verdict(|allocation| {
        allocation.edits[1].1 = Edit::Rematerialise { constant: VReg(6), to: pair(0) };
    });
    assert_caught!(not_a_constant, WrongValue { inst: 3, .. });
    let clobbered = verdict(|allocation| {
        allocation.edits.pop();
        allocation.locations[9] = Location::Reg(pair(1));
    });
    assert_caught!(clobbered, WrongValue { inst: 3, lost: Site::Inst(2), .. });
}

#[test]
fn a_value_lost_only_on_the_back_edge() {
    let second_trip = verdict(|allocation| allocation.edge_ranges[1] = (1, 2));
    assert_caught!(second_trip, WrongValue { inst: 2, .. });
}

#[test]
fn a_late_use_in_a_clobbered_register() {
    let late = verdict(|allocation| {
        allocation.edits.insert(1, (2, Edit::Move { from: r(4), to: r(0) }));
        allocation.locations[7] = Location::Reg(r(0));
    });
    assert_caught!(late, WrongValue { inst: 2, lost: Site::Inst(2), .. });
}

#[test]
fn any_unit_missing_from_the_written() {
    for unit in 0..6 {
        let missing = verdict(|allocation| allocation.written.0[0] &= !(1 << unit));
        assert_caught!(missing, Unreported { .. });
    }
}

#[test]
fn edits_out_of_order() {
    assert_caught!(verdict(|allocation| allocation.edits.reverse()), Mismatch);
}

#[test]
fn a_slot_of_two_values_in_a_function_that_returns_twice() {
    let verdict = |inject: fn(&mut Allocation)| {
        let (mut function, registers, mut allocation) = subject();
        inject(&mut allocation);
        assert_eq!(check(&function, &registers, &allocation), Ok(()));
        function.set_returns_twice();
        check(&function, &registers, &allocation)
    };
    assert_eq!(verdict(|_| {}), Ok(()));
    let after_its_last_use =
        verdict(|allocation| allocation.edits.push((3, Edit::Store { from: r(4), to: 8 })));
    assert_caught!(after_its_last_use, SharedSlot { site: Site::Inst(3) });
    let half = verdict(|allocation| allocation.edits.push((3, Edit::Store { from: r(4), to: 4 })));
    assert_caught!(half, SharedSlot { site: Site::Inst(3) });
    let as_a_temporary = verdict(|allocation| {
        allocation.edge_edits.insert(0, Edit::Store { from: r(1), to: 8 });
        allocation.edge_ranges[0].1 += 1;
    });
    assert_caught!(as_a_temporary, SharedSlot { site: Site::Edge(0) });
}

/// Each step makes a value and may fail into a chain that uses those before it. With `loops`, each
/// step is a loop as well.
fn ladder(steps: u32, loops: bool) -> Function {
    let mut function = Function::default();
    let values = Vec::from_iter((0..steps).map(|_| function.add_value(NARROW)));
    function.begin_block(&[], false);
    function.add_inst(&[]);
    function.add_edge(1, &[]);
    for &value in &values {
        let block = function.begin_block(&[], false);
        function.add_inst(&[Operand::write(value)]);
        function.add_inst(&[]);
        for target in [block + 1, 2 * steps + 1 - block].into_iter().chain(loops.then_some(block)) {
            function.add_edge(target, &[]);
        }
    }
    for &value in values.iter().rev() {
        let block = function.begin_block(&[], false);
        function.add_inst(&[Operand::read(value)]);
        function.add_edge(block + 1, &[]);
    }
    function.begin_block(&[], false);
    function.add_inst(&[]);
    function
}

#[test]
fn long_lifetimes_take_few_steps() {
    let registers = &subject().1;
    for algorithm in
        [crate::allocator::Algorithm::SecondChance, crate::allocator::Algorithm::OnePass]
    {
        for loops in [false, true] {
            let [small, large] = [200, 2000].map(|steps| {
                let (function, mut allocation) = (&ladder(steps, loops), Allocation::default());
                let options = crate::allocator::Options { algorithm, ..Default::default() };
                let mut allocator = crate::allocator::Allocator::default();
                allocator.allocate(function, registers, &options, &mut allocation).unwrap();
                let dominators = &validated_dominators(function, registers).unwrap();
                Subject { function, registers, dominators, allocation: &allocation }
                    .check()
                    .unwrap()
            });
            assert!(large <= 12 * small, "{algorithm:?}: {small} steps grow to {large}");
        }
    }
}
