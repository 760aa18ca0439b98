//! Every algebraic rule against `evaluate`: for all inputs at 8 bits, and on edge values above.
//!
//! No rule is named here. The tests write every small expression, and check each that changes.

use farrier_ir::Opcode::{
    And, Iadd, Icmp, Imul, Isub, Or, Rotl, Rotr, Sext, Shl, Sshr, Uext, Ushr, Xor,
};
use farrier_ir::{
    Builder, Function, Inst, InstBuilder, IntCond, Opcode, Operations, TrapCode, Type, Value,
};
use farrier_passes::FunctionPass;
use farrier_passes::function::{ImpliedChecks, KnownBits, Simplify};

use crate::straight::{assert_alike, changed, function, samples};

const INTS: [Type; 5] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128];
const SHIFTS: [Opcode; 5] = [Shl, Ushr, Sshr, Rotl, Rotr];
const ARITHMETIC: [Opcode; 6] = [Iadd, Isub, Imul, And, Or, Xor];

/// What an operation does to the value so far.
#[derive(Clone, Copy)]
struct Step {
    op: Opcode,
    cond: IntCond,
    other: Operand,
    is_swapped: bool,
}

#[derive(Clone, Copy)]
enum Operand {
    Constant(u128),
    Param(usize),
}

impl Step {
    fn write(self, b: &mut Builder<'_>, x: Value) -> Value {
        let ty = b.function().ty(x);
        let other_ty = if SHIFTS.contains(&self.op) { Type::I32 } else { ty };
        let y = match self.other {
            Operand::Constant(bits) => b.constant(other_ty, bits),
            Operand::Param(position) => resize(b, b.param(position), other_ty, Uext),
        };
        let (x, y) = if self.is_swapped { (y, x) } else { (x, y) };
        if self.op == Icmp {
            b.icmp(self.cond, x, y)
        } else {
            b.insert(Inst::new(self.op, ty, &[x, y]))
        }
    }
}

fn resize(b: &mut Builder<'_>, x: Value, to: Type, extension: Opcode) -> Value {
    match b.function().ty(x) {
        from if from == to => x,
        from if from > to => b.trunc(to, x),
        _ => b.insert(Inst::new(extension, to, &[x])),
    }
}

fn steps(constants: &[u128], swaps: impl Fn(Opcode) -> bool) -> Vec<Step> {
    let plain = ARITHMETIC.into_iter().chain(SHIFTS).map(|op| (op, IntCond::Eq));
    let mut steps = Vec::new();
    for (op, cond) in plain.chain(IntCond::ALL.iter().map(|&cond| (Icmp, cond))) {
        let constants = constants.iter().map(|&bits| Operand::Constant(bits));
        for other in constants.chain([0, 1].map(Operand::Param)) {
            steps.push(Step { op, cond, other, is_swapped: false });
            if swaps(op) && !SHIFTS.contains(&op) {
                steps.push(Step { op, cond, other, is_swapped: true });
            }
        }
    }
    steps
}

/// Checks a function if the pass changes it, and says whether it did.
fn check(pass: &mut dyn FunctionPass, before: &Function) -> bool {
    let Some(after) = changed(pass, before, Type::I64) else { return false };
    let ty = before.signature().params[0].ty;
    let second = before.params(Function::ENTRY)[1];
    let reads_second =
        before.insts(Function::ENTRY).any(|inst| before.args(inst).contains(&second));
    let seconds = if reads_second { samples(ty) } else { vec![0] };
    let pairs = samples(ty).into_iter().flat_map(|x| seconds.iter().map(move |&y| [x, y]));
    assert_alike(before, &after, pairs);
    true
}

fn simplifies(ty: Type, body: impl FnOnce(&mut Builder<'_>) -> Value) -> bool {
    check(&mut Simplify::default(), &function(ty, body))
}

#[test]
fn one_operation_with_any_constant() {
    for ty in INTS {
        let steps = steps(&samples(ty), |op| op == Isub || ty != Type::I8);
        let count =
            steps.iter().filter(|step| simplifies(ty, |b| step.write(b, b.param(0)))).count();
        assert!(count > 100, "{count} changed");
    }
}

#[test]
fn two_operations() {
    for ty in [Type::I8, Type::I64] {
        let constants = [0, 1, 3, ty.bits() as u128 - 3, ty.mask() - 6];
        let mut steps = steps(&constants, |op| op == Isub);
        steps.retain(|step| !simplifies(ty, |b| step.write(b, b.param(0))));
        let mut count = 0;
        for (inner, outer) in steps.iter().flat_map(|a| steps.iter().map(move |b| (a, b))) {
            count += usize::from(simplifies(ty, |b| {
                let x = inner.write(b, b.param(0));
                outer.write(b, x)
            }));
        }
        assert!(count > 200, "{count} changed");
    }
}

#[test]
fn known_bits_of_every_operation() {
    let ty = Type::I8;
    let tests = steps(&[15, 16, 0xfc], |_| false);
    let mut count = 0;
    for inner in steps(&[2, 0x81], |_| false).into_iter().filter(|step| step.op != Icmp) {
        for outer in tests.iter().filter(|step| matches!(step.op, And | Icmp)) {
            let before = function(ty, |b| {
                let mask = b.constant(ty, 0x0d);
                let small = b.and(b.param(0), mask);
                let x = inner.write(b, small);
                outer.write(b, x)
            });
            count += usize::from(check(&mut KnownBits::default(), &before));
        }
    }
    assert!(count > 200, "{count} changed");
}

#[test]
fn a_check_implies_another() {
    let mut tests = steps(&[0, 0x7f, 0x80, 0xff], |_| false);
    tests.retain(|step| step.op == Icmp);
    let mut count = 0;
    for (first, second) in tests.iter().flat_map(|a| tests.iter().map(move |b| (a, b))) {
        let before = function(Type::I8, |b| {
            let fails = first.write(b, b.param(0));
            b.trap_if(fails, TrapCode::new(1).unwrap());
            let (holds, yes, no) =
                (second.write(b, b.param(0)), b.iconst(Type::I8, 1), b.iconst(Type::I8, 2));
            b.select(holds, yes, no)
        });
        count += usize::from(check(&mut ImpliedChecks::default(), &before));
    }
    assert!(count > 500, "{count} changed");
}

#[test]
fn chains_of_conversions() {
    let conversions = || INTS.into_iter().flat_map(|ty| [(ty, Uext), (ty, Sext)]);
    let mut count = 0;
    for (ty, mask) in INTS.into_iter().flat_map(|ty| [(ty, u128::MAX), (ty, 0xff), (ty, 0x7f)]) {
        for (first, second) in conversions().flat_map(|a| conversions().map(move |b| (a, b))) {
            count += usize::from(simplifies(ty, |b| {
                let mask = b.constant(ty, mask);
                let x = b.and(b.param(0), mask);
                let x = resize(b, x, first.0, first.1);
                resize(b, x, second.0, second.1)
            }));
        }
    }
    assert!(count > 500, "{count} changed");
}

#[test]
fn shifts_in_pairs_and_by_masked_counts() {
    for ty in INTS {
        let width = u128::from(ty.bits());
        let by = |op, count| Step {
            op,
            cond: IntCond::Eq,
            other: Operand::Constant(count),
            is_swapped: false,
        };
        for (count, op) in (1..width).flat_map(|count| SHIFTS.map(|op| (count, op))) {
            simplifies(ty, |b| {
                let up = by(Shl, count).write(b, b.param(0));
                by(op, count).write(b, up)
            });
            let is_rotation = simplifies(ty, |b| {
                let up = by(Shl, count).write(b, b.param(0));
                let down = by(op, width - count).write(b, b.param(0));
                b.or(down, up)
            });
            assert!(is_rotation || op != Ushr);
        }
        for (mask, op) in [width - 1, width / 2 - 1, 2 * width - 1]
            .into_iter()
            .flat_map(|m| SHIFTS.map(|op| (m, op)))
        {
            simplifies(ty, |b| {
                let count = by(And, mask).write(b, b.param(1));
                let count = resize(b, count, Type::I32, Uext);
                b.insert(Inst::new(op, ty, &[b.param(0), count]))
            });
        }
    }
}

#[test]
fn selects_on_every_comparison() {
    let arms = [Operand::Constant(0), Operand::Constant(1), Operand::Param(1)];
    let mut count = 0;
    for test in steps(&[0, 1], |_| false) {
        for pair in arms.into_iter().flat_map(|yes| arms.map(|no| [yes, no])) {
            count += usize::from(simplifies(Type::I32, |b| {
                let condition = test.write(b, b.param(0));
                let [yes, no] = pair.map(|arm| match arm {
                    Operand::Constant(bits) => b.constant(Type::I32, bits),
                    Operand::Param(position) => b.param(position),
                });
                b.select(condition, yes, no)
            }));
        }
    }
    assert!(count > 300, "{count} changed");
}

#[test]
fn floats_divided_by_constants() {
    let floats =
        [0.0, 1.0, -2.0, 0.25, 3.0, 1e-45, 2f32.powi(126), 2f32.powi(127), f32::MIN_POSITIVE];
    let floats = floats.into_iter().chain([f32::MAX, f32::INFINITY, f32::NAN]);
    let doubles = floats.clone().map(f64::from).chain([2f64.powi(1022), 2f64.powi(1023), 5e-324]);
    let singles: Vec<u128> = floats.map(|x| x.to_bits().into()).collect();
    let doubles: Vec<u128> = doubles.map(|x| x.to_bits().into()).collect();
    let mut count = 0;
    for (ty, values) in [(Type::F32, singles), (Type::F64, doubles)] {
        for &divisor in &values {
            let before = function(ty, |b| {
                let divisor = b.constant(ty, divisor);
                b.fdiv(b.param(0), divisor)
            });
            if let Some(after) = changed(&mut Simplify::default(), &before, Type::I64) {
                assert_alike(&before, &after, values.iter().map(|&x| [x, 0]));
                count += 1;
            }
        }
    }
    assert_eq!(count, 13);
}
