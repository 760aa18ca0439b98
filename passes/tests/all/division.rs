//! Division by constants: every case at 8 bits, and the awkward ones above.

use farrier_ir::{InstBuilder, Opcode, TrapCode, Type};
use farrier_passes::function::DivideByConstant;
use fastrand::Rng;

use crate::straight::{assert_alike, changed, edges, function};

const DIVISIONS: [Opcode; 4] = [Opcode::Udiv, Opcode::Urem, Opcode::Sdiv, Opcode::Srem];

fn check(op: Opcode, ty: Type, divisor: u128, pointer: Type, dividends: &[u128]) {
    let before = function(ty, |b| {
        let operands = [b.param(0), b.constant(ty, divisor)];
        b.checked(
            op,
            ty,
            &operands,
            TrapCode::new(1),
            TrapCode::new(2).filter(|_| op == Opcode::Sdiv),
        )
    });
    match changed(&mut DivideByConstant::default(), &before, pointer) {
        Some(after) => assert_alike(&before, &after, dividends.iter().map(|&x| [x & ty.mask(), 0])),
        None => {
            assert!(divisor == 0 || ty == Type::I128 || (op, divisor) == (Opcode::Sdiv, ty.mask()))
        }
    }
}

#[test]
fn every_division_of_bytes_is_exact() {
    let all: Vec<u128> = (0..256).collect();
    // A machine of bytes takes the path of full-width types, with `umulhi` and `smulhi`.
    for pointer in [Type::I8, Type::I64] {
        for op in DIVISIONS {
            all.iter().for_each(|&divisor| check(op, Type::I8, divisor, pointer, &all));
        }
    }
}

#[test]
fn wide_divisions_are_exact_next_to_multiples() {
    let mut random = Rng::with_seed(1);
    for ty in [Type::I16, Type::I32, Type::I64, Type::I128] {
        let mut divisors = edges(ty);
        divisors.extend((3..30).chain([641, 1000]));
        divisors.extend((0..60).map(|_| (random.u128(..) & ty.mask()) >> random.u32(..ty.bits())));
        for size in divisors {
            let mut dividends = edges(ty);
            for limit in [ty.mask(), ty.mask() >> 1, random.u128(..) & ty.mask()] {
                let multiple = limit - limit % size.max(1);
                let near = [multiple, multiple.wrapping_sub(1), multiple.wrapping_add(1)];
                dividends.extend(near.into_iter().chain(near.map(u128::wrapping_neg)));
            }
            for (op, pointer) in
                DIVISIONS.into_iter().flat_map(|op| [(op, Type::I32), (op, Type::I64)])
            {
                check(op, ty, size, pointer, &dividends);
                check(op, ty, size.wrapping_neg() & ty.mask(), pointer, &dividends);
            }
        }
    }
}
