//! What the allocator promises about its code, each shown on a small function.

use farrier_regalloc::{
    Algorithm, Allocation, Allocator, Class, ClassInfo, Edit, Error, Function, Inst, Location,
    Operand, Options, Pool, Reg, RegisterFile, Units, VReg, check, validate,
};

const INT: Class = Class(0);

fn class(count: u8, width: u8) -> ClassInfo {
    let registers = (0..count).map(|n| (n, ((1 << width) - 1) << (n * width))).collect();
    ClassInfo { bank: 0, slot_bytes: 4 * u32::from(width), registers }
}

/// Calls destroy the first `scratch` registers.
struct Builder {
    function: Function,
    registers: RegisterFile,
    scratch: Units,
}

impl Builder {
    fn new(count: u8, scratch: u8) -> Self {
        Self::with_classes(vec![class(count, 1)], scratch)
    }

    fn with_classes(classes: Vec<ClassInfo>, scratch: u8) -> Self {
        let scratch = u64::MAX >> (64 - scratch);
        let registers = RegisterFile::new(classes, Units::in_bank(0, !scratch));
        let mut function = Function::default();
        function.begin_block(&[], false);
        Self { function, registers, scratch: Units::in_bank(0, scratch) }
    }

    fn define_in(&mut self, class: Class, inputs: &[VReg]) -> VReg {
        let value = self.function.add_value(class);
        self.read(inputs);
        self.function.add_operand(Operand::write(value));
        value
    }

    fn define(&mut self, inputs: &[VReg]) -> VReg {
        self.define_in(INT, inputs)
    }

    fn read(&mut self, inputs: &[VReg]) -> Inst {
        self.function.add_inst(&Vec::from_iter(inputs.iter().map(|&input| Operand::read(input))))
    }

    /// Needs `count` registers at once for a moment.
    fn squeeze(&mut self, count: usize) -> Inst {
        let values: Vec<VReg> = (0..count).map(|_| self.define(&[])).collect();
        self.read(&values)
    }

    fn call(&mut self) -> Inst {
        let call = self.read(&[]);
        self.function.add_clobbers(self.scratch);
        call
    }

    /// Ends the block and starts the next.
    fn branch(&mut self, edges: &[(u32, &[VReg])], next_params: &[VReg], is_next_cold: bool) {
        self.read(&[]);
        for &(target, args) in edges {
            self.function.add_edge(target, args);
        }
        self.function.begin_block(next_params, is_next_cold);
    }

    fn try_allocate(&self, options: &Options) -> Result<Allocation, Error> {
        let mut allocation = Allocation::default();
        Allocator::default().allocate(&self.function, &self.registers, options, &mut allocation)?;
        assert_eq!(check(&self.function, &self.registers, &allocation), Ok(()));
        println!("{}", allocation.display(&self.function));
        Ok(allocation)
    }

    fn allocate(&self) -> Allocation {
        self.try_allocate(&Options::default()).unwrap()
    }

    /// The edits in a block and on the edges from it to the `targets`.
    fn edits(&self, allocation: &Allocation, block: u32, targets: &[u32]) -> Vec<Edit> {
        let (function, insts) = (&self.function, self.function.insts(block));
        let inside = allocation.edits().iter().filter(|(inst, _)| insts.contains(inst));
        let edges =
            function.edges(block).filter(|&edge| targets.contains(&function.edge_target(edge)));
        let outgoing = edges.flat_map(|edge| allocation.edge_edits(edge));
        inside.map(|(_, edit)| edit).chain(outgoing).copied().collect()
    }
}

fn one_pass() -> Options {
    let mut options = Options::default();
    options.algorithm = Algorithm::OnePass;
    options
}

fn stores_and_loads(edits: &[Edit]) -> (usize, usize) {
    let stores = edits.iter().filter(|edit| matches!(edit, Edit::Store { .. })).count();
    (stores, edits.iter().filter(|edit| matches!(edit, Edit::Load { .. })).count())
}

#[test]
fn a_value_is_packed_into_the_hole_of_another() {
    let mut code = Builder::new(1, 1);
    let long = code.define(&[]);
    code.branch(&[(1, &[]), (2, &[])], &[], false);
    let inside = code.squeeze(1);
    code.branch(&[], &[], false);
    let after = code.read(&[long]);

    let allocation = code.allocate();
    let location = |inst| allocation.locations(&code.function, inst)[0];
    assert_eq!(location(inside), location(after));
    assert_eq!((allocation.edits(), allocation.spill_bytes()), (&[][..], 0));
}

#[test]
fn a_spilled_value_gets_a_register_again_and_keeps_it() {
    let mut code = Builder::new(2, 2);
    let value = code.define(&[]);
    code.squeeze(2);
    let first = code.read(&[value]);
    code.squeeze(1);
    let second = code.read(&[value]);

    let allocation = code.allocate();
    let Location::Reg(to) = allocation.locations(&code.function, first)[0] else { panic!() };
    assert!(matches!(allocation.edits()[0].1, Edit::Store { to: 0, .. }));
    assert_eq!(allocation.edits()[1..], [(first, Edit::Load { from: 0, to })]);
    assert_eq!(allocation.locations(&code.function, second), [Location::Reg(to)]);
}

#[test]
fn a_second_eviction_needs_no_second_store() {
    let mut code = Builder::new(2, 2);
    let value = code.define(&[]);
    for _ in 0..2 {
        code.squeeze(2);
        code.read(&[value]);
    }
    assert_eq!(stores_and_loads(&code.edits(&code.allocate(), 0, &[])), (1, 2));
}

#[test]
fn a_loop_under_pressure_runs_without_edits() {
    let mut code = Builder::new(5, 5);
    let (invariant, constant) = (code.define(&[]), code.function.add_constant(INT));
    code.call();
    let idle: Vec<VReg> = (0..4).map(|_| code.define(&[])).collect();
    let (start, counter) = (code.define(&[]), code.function.add_value(INT));
    code.branch(&[(1, &[start])], &[counter], false);
    let step = code.define(&[invariant, constant]);
    let next = code.define(&[counter, step]);
    code.branch(&[(1, &[next]), (2, &[])], &[], false);
    code.read(&idle);

    assert_eq!(code.edits(&code.allocate(), 1, &[1]), []);
}

#[test]
fn a_cold_call_leaves_the_hot_path_alone() {
    let mut code = Builder::new(4, 4);
    let (start, counter) = (code.define(&[]), code.function.add_value(INT));
    code.branch(&[(1, &[start])], &[counter], false);
    code.branch(&[(2, &[]), (3, &[])], &[], true);
    code.call();
    code.branch(&[(3, &[])], &[], false);
    let next = code.define(&[counter]);
    code.branch(&[(1, &[next]), (4, &[])], &[], false);
    code.read(&[]);

    let allocation = code.allocate();
    assert_eq!([code.edits(&allocation, 1, &[3]), code.edits(&allocation, 3, &[1])], [[], []]);
    assert_eq!(stores_and_loads(&code.edits(&allocation, 2, &[3])), (1, 1));
}

#[test]
fn a_constant_for_a_critical_edge_is_made_before_the_branch() {
    let mut code = Builder::new(4, 4);
    let (constant, param) = (code.function.add_constant(INT), code.function.add_value(INT));
    code.branch(&[(2, &[constant]), (1, &[])], &[], false);
    let other = code.define(&[]);
    code.branch(&[(2, &[other])], &[param], false);
    code.read(&[param]);

    let allocation = code.allocate();
    assert!(matches!(allocation.edits(), [(0, Edit::Rematerialise { .. })]));
    assert!((0..3).all(|edge| allocation.edge_edits(edge).is_empty()));
}

#[test]
fn the_callee_saved_register_goes_to_the_value_that_gains_most() {
    let mut code = Builder::new(4, 3);
    let (rare, frequent) = (code.define(&[]), code.define(&[]));
    for _ in 0..4 {
        code.call();
        code.read(&[frequent]);
    }
    code.read(&[rare]);

    let allocation = code.allocate();
    assert_eq!(allocation.locations(&code.function, 3), [Location::Reg(Reg::new(INT, 3))]);
    assert_eq!(stores_and_loads(&code.edits(&allocation, 0, &[])), (1, 1));
}

#[test]
fn a_leaf_leaves_the_callee_saved_registers_alone() {
    let mut code = Builder::new(8, 4);
    code.squeeze(4);
    assert_eq!(code.allocate().written(), code.scratch);
}

#[test]
fn a_constant_is_rematerialised_and_never_stored() {
    let mut code = Builder::new(2, 2);
    let constant = code.function.add_constant(INT);
    for _ in 0..2 {
        code.read(&[constant]);
        code.call();
    }
    let edits = code.edits(&code.allocate(), 0, &[]);
    assert!(matches!(edits[..], [Edit::Rematerialise { .. }, Edit::Rematerialise { .. }]));
}

#[test]
fn a_spilled_parameter_shares_the_slot_of_its_arguments() {
    let mut code = Builder::new(2, 2);
    let (param, start) = (code.function.add_value(INT), code.define(&[]));
    code.call();
    code.branch(&[(1, &[start])], &[param], false);
    code.call();
    code.branch(&[(1, &[param]), (2, &[])], &[], false);
    code.read(&[param]);

    let allocation = code.allocate();
    assert_eq!((code.edits(&allocation, 1, &[1]), allocation.spill_bytes()), (vec![], 4));
}

#[test]
fn slots_are_reused_unless_told_otherwise() {
    let mut code = Builder::new(2, 2);
    for _ in 0..3 {
        let value = code.define(&[]);
        code.call();
        code.read(&[value]);
    }
    let mut apart = Options::default();
    apart.coalesce_slots = false;
    assert_eq!(code.allocate().spill_bytes(), 4);
    assert_eq!(code.try_allocate(&apart).unwrap().spill_bytes(), 12);
}

#[test]
fn narrow_values_leave_the_wide_registers_whole() {
    // The singles are listed so that taking them in order would break every pair.
    let mut singles = class(8, 1);
    singles.registers.sort_by_key(|&(number, _)| number % 2);
    let mut code = Builder::with_classes(vec![singles, class(4, 2)], 8);
    let values: Vec<VReg> =
        [0, 0, 1, 0, 0, 1].map(|class| code.define_in(Class(class), &[])).to_vec();
    code.read(&values);
    assert_eq!(code.allocate().edits(), []);
}

#[test]
fn one_pass_makes_values_where_they_are_wanted() {
    let mut code = Builder::new(4, 4);
    let (argument, param) = (code.define(&[]), code.function.add_value(INT));
    code.branch(&[(1, &[])], &[], false);
    code.function.add_inst(&[Operand::read(argument).fixed(Reg::new(INT, 2))]);
    let result = code.define(&[]);
    code.branch(&[(2, &[result])], &[param], false);
    code.function.add_inst(&[Operand::read(param).fixed(Reg::new(INT, 3))]);

    let allocation = code.try_allocate(&one_pass()).unwrap();
    assert!((0..3).all(|block| code.edits(&allocation, block, &[1, 2]).is_empty()));
}

#[test]
fn one_pass_reuses_slots_inside_a_loop() {
    let mut code = Builder::new(2, 2);
    let invariant = code.define(&[]);
    code.branch(&[(1, &[])], &[], false);
    code.read(&[invariant]);
    for _ in 0..10 {
        let value = code.define(&[]);
        code.call();
        code.read(&[value]);
    }
    code.branch(&[(1, &[]), (2, &[])], &[], false);
    code.read(&[]);
    assert_eq!(code.try_allocate(&one_pass()).unwrap().spill_bytes(), 8);
}

#[test]
fn pooled_instructions_are_added_in_any_order() {
    let (mut code, mut pool) = (Builder::new(8, 8), Pool::default());
    let mut values: Vec<VReg> = (0..6).map(|_| code.define(&[])).collect();
    let mut pooled = Vec::new();
    for count in 0..=values.len() {
        let mut operands: Vec<_> = values[..count].iter().map(|&it| Operand::read(it)).collect();
        let mut inst = pool.add(&operands);
        values.push(code.function.add_value(INT));
        operands.push(Operand::write(values[values.len() - 1]));
        pool.add_operand(&mut inst, operands[count]);
        pooled.push((inst, operands));
    }
    for (inst, operands) in pooled.into_iter().rev() {
        let added = code.function.add_pooled(&pool, inst);
        assert_eq!(code.function.operands(added), operands);
    }
    code.allocate();
}

#[test]
fn operands_given_one_by_one_join_the_last_instruction() {
    let mut code = Builder::new(2, 2);
    let (input, result) = (code.define(&[]), code.function.add_value(INT));
    let operands = [Operand::read(input).fixed(Reg::new(INT, 1)), Operand::write(result)];
    let inst = code.function.add_inst(&operands[..1]);
    code.function.add_operand(operands[1]);
    assert_eq!(code.function.operands(inst), operands);
    assert_eq!(code.allocate().locations(&code.function, inst)[0], Location::Reg(Reg::new(INT, 1)));
}

#[test]
fn an_impossible_instruction_is_named() {
    let mut crowded = Builder::new(2, 2);
    let inst = crowded.squeeze(3);
    for options in [Options::default(), one_pass()] {
        assert_eq!(crowded.try_allocate(&options).err(), Some(Error::Impossible { inst }));
    }

    let mut clashing = Builder::new(4, 4);
    let values = [clashing.define(&[]), clashing.define(&[])];
    clashing.function.add_inst(&values.map(|value| Operand::read(value).fixed(Reg::new(INT, 1))));
    let error = clashing.try_allocate(&Options::default()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "instruction 2: no choice of registers meets all its constraints"
    );
}

#[test]
fn the_validator_names_each_error() {
    let complaint = |build: fn(&mut Builder, VReg)| {
        let mut code = Builder::new(2, 2);
        let value = code.define(&[]);
        build(&mut code, value);
        validate(&code.function, &code.registers).unwrap_err().to_string()
    };
    let twice = complaint(|code, value| _ = code.function.add_inst(&[Operand::write(value)]));
    assert_eq!(twice, "%0: it is defined twice");
    let foreign = complaint(|code, _| _ = code.read(&[VReg(9)]));
    assert_eq!(foreign, "instruction 1, operand 0: it is not a value of this function");
    let unallocatable = complaint(|code, value| {
        code.function.add_inst(&[Operand::read(value).fixed(Reg::new(INT, 7))]);
    });
    assert_eq!(unallocatable, "instruction 1, operand 0: the register is not allocatable");
    let empty = complaint(|code, _| code.branch(&[(1, &[])], &[], false));
    assert_eq!(empty, "block 1: it has no terminator");
    let surplus = complaint(|code, value| {
        code.branch(&[(1, &[value])], &[], false);
        code.read(&[]);
    });
    assert_eq!(surplus, "edge 0: it needs one argument per parameter");
    let bypassed = complaint(|code, _| {
        code.branch(&[(1, &[]), (3, &[])], &[], false);
        let value = code.define(&[]);
        code.branch(&[(2, &[])], &[], false);
        code.read(&[value]);
        code.branch(&[], &[], false);
        code.read(&[]);
        code.function.add_edge(2, &[]);
    });
    assert_eq!(bypassed, "instruction 4: %1 is used where its definition does not dominate");
}
