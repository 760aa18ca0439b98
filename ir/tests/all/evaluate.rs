//! The meaning of operations: integers against Rust's own, and the rest against worked examples.

use farrier_ir::{
    Fault, Inst, IntCond, Interpreter, Literal, Opcode, TrapCode, Type, evaluate, parse,
};

fn samples(ty: Type) -> Vec<u128> {
    if ty == Type::I8 {
        return (0..256).collect();
    }
    let mut random = fastrand::Rng::with_seed(7);
    let powers = [0, 1, ty.bits() / 4, ty.bits() / 2, ty.bits() - 1].map(|place| 1u128 << place);
    let edges =
        powers.into_iter().flat_map(|power| [power, power - 1, power.wrapping_neg(), !power]);
    edges
        .chain((0..30).map(|_| random.u128(..) >> random.u32(..128)))
        .map(|bits| bits & ty.mask())
        .collect()
}

macro_rules! against_rust {
    ($($test:ident $ty:ident $unsigned:ty, $signed:ty;)*) => {$(
        #[test]
        fn $test() {
            use Opcode::*;
            let (ty, codes) = (Type::$ty, [1, 2].map(TrapCode::new));
            let check = |inst: Inst, operands: &[u128], expected: Option<$unsigned>| {
                let expected = expected.map(u128::from).ok_or_else(|| {
                    Fault::Trap(codes[usize::from(operands[1] != 0)].unwrap())
                });
                assert_eq!(evaluate(&inst, ty, operands), expected, "{} {operands:x?}", inst.op);
            };
            let of = |op| Inst::new(op, ty, &[]);
            for first in samples(ty) {
                let (x, signed_x) = (first as $unsigned, first as $signed);
                let counts = [(Clz, x.leading_zeros()), (Ctz, x.trailing_zeros()), (Popcnt, x.count_ones())];
                counts.into_iter().for_each(|(op, count)| check(of(op), &[first], Some(count as $unsigned)));
                check(of(Bswap), &[first], Some(x.swap_bytes()));
                for by in (0..=2 * ty.bits()).chain([u32::MAX]) {
                    let shifts = [
                        (Shl, x.wrapping_shl(by)),
                        (Ushr, x.wrapping_shr(by)),
                        (Sshr, signed_x.wrapping_shr(by) as $unsigned),
                        (Rotl, x.rotate_left(by)),
                        (Rotr, x.rotate_right(by)),
                    ];
                    shifts.into_iter().for_each(|(op, result)| check(of(op), &[first, by.into()], Some(result)));
                }
                for second in samples(ty) {
                    let (y, signed_y, both) = (second as $unsigned, second as $signed, [first, second]);
                    let results = [
                        (Iadd, Some(x.wrapping_add(y))),
                        (Isub, Some(x.wrapping_sub(y))),
                        (Imul, Some(x.wrapping_mul(y))),
                        (Umulhi, Some(x.carrying_mul(y, 0).1)),
                        (Udiv, x.checked_div(y)),
                        (Urem, x.checked_rem(y)),
                        (Sdiv, signed_x.checked_div(signed_y).map(<$signed>::cast_unsigned)),
                        (Srem, (y != 0).then(|| signed_x.wrapping_rem(signed_y) as $unsigned)),
                        (UaddOverflows, Some(x.overflowing_add(y).1.into())),
                        (UmulOverflows, Some(x.overflowing_mul(y).1.into())),
                        (SaddOverflows, Some(signed_x.overflowing_add(signed_y).1.into())),
                        (SsubOverflows, Some(signed_x.overflowing_sub(signed_y).1.into())),
                        (SmulOverflows, Some(signed_x.overflowing_mul(signed_y).1.into())),
                    ];
                    for (op, result) in results {
                        check(of(op).with_checks(codes[0], codes[1]), &both, result);
                    }
                    for (cond, holds) in [(IntCond::Slt, signed_x < signed_y), (IntCond::Ule, x <= y)] {
                        check(of(Icmp).with_int_cond(cond), &both, Some(holds.into()));
                        check(of(Icmp).with_int_cond(cond.negated()), &both, Some((!holds).into()));
                        check(of(Icmp).with_int_cond(cond.swapped()), &[second, first], Some(holds.into()));
                    }
                    if ty != Type::I128 {
                        let high = (i128::from(signed_x) * i128::from(signed_y)) >> ty.bits().min(64);
                        check(of(Smulhi), &both, Some(high as $unsigned));
                    }
                }
            }
        }
    )*};
}

against_rust! {
    every_i8_agrees_with_rust I8 u8, i8;
    i16_agrees_with_rust I16 u16, i16;
    i32_agrees_with_rust I32 u32, i32;
    i64_agrees_with_rust I64 u64, i64;
    i128_agrees_with_rust I128 u128, i128;
}

/// Each line: an instruction, `==`, and the result with its type, or how it stops.
const EXAMPLES: &str = "
    smulhi.i128 -1, 5 == i128 -1
    smulhi.i128 0x80000000000000000000000000000000, -2 == i128 1
    fshl.i8 0x12, 0x34, 4 == i8 0x23
    fshr.i8 0x12, 0x34, 4 == i8 0x41
    fshl.i128 1, -1, 128 == i128 1
    high 0x1122:i16 == i8 0x11
    concat 0x11:i8, 0x22 == i16 0x2211
    sext.i64 0x80:i8 == i64 -128
    fmin.f32 0.0, -0.0 == f32 -0.0
    fmax.f64 -0.0, 0.0 == f64 0.0
    fmax.f64 nan, 1 == f64 nan
    fneg.f32 0x7f800001 == f32 0xff800001
    fcopysign.f32 0x7f800001, -0.0 == f32 0xff800001
    fnearest.f64 2.5 == f64 2
    fceil.f32 -0.5 == f32 -0.0
    fadd.f32 16777216, 1 == f32 16777216
    fcmp.f32 ne nan, nan == i32 1
    fcmp.f32 ge nan, nan == i32 0
    fconvert.f32 1e39:f64 == f32 inf
    uitof.f32 0x8000008000000001:i64 == f32 0x5f000001
    sitof.f64 -128:i8 == f64 -128
    ftoui.i8 -0.99:f32 == i8 0
    ftoui.i8 256:f32, overflow 2 == stop trap 2
    ftosi.i32 -2147483648.9:f64 == i32 -2147483648
    ftosi.i32 2147483648:f64, trap 1, overflow 2 == stop trap 2
    ftosi.i32 nan:f64, trap 1, overflow 2 == stop trap 1
    ftosi.i128 inf:f32 == stop out of range
    ftosi_sat.i16 -1e9:f32 == i16 -32768
    ftoui_sat.i128 inf:f64 == i128 -1
    udiv.i32 1, 0 == stop division by zero
    extract_signed.i16x8 i16x8(0, -2, 0, 0, 0, 0, 0, 0), lane 1 == i32 -2
    insert.i8x16 0, 0x1ff, lane 1 == v128 0xff00
    swizzle 0x0b0a, 0xffffffffffffffffffffffffff001001 == v128 0x0a000b
    shuffle 0x0b0a, 0x0d0c, 0x02020202020202020202020202001101 == v128 0x0a0d0b
    bitselect 0xf0, 0x12, 0x34 == v128 0x14
    bitmask.i32x4 i32x4(-1, 1, 0, -5) == i32 9
    all_true.i64x2 i64x2(1, 0) == i32 0
    vsshr.i32x4 i32x4(-8, 8, 0, 1), 33 == v128 i32x4(-4, 4, 0, 0)
    vicmp.i64x2 ult i64x2(1, -1), i64x2(-1, 1) == v128 i64x2(-1, 0)
    vsadd_sat.i8x16 0x807f, 0xff01 == v128 0x807f
    vusub_sat.i8x16 0x0501, 0x0202 == v128 0x0300
    vuavg.i8x16 0xff, 0xfe == v128 0xff
    vq15mul.i16x8 0x8000, 0x8000 == v128 0x7fff
    vdot.i32x4 0x0002ffff, 0x00040003 == v128 5
    vunarrow.i16x8 i32x4(-1, 70000, 3, 4), i32x4(5, 6, 7, 8) == v128 i16x8(0, -1, 3, 4, 5, 6, 7, 8)
    vsext_high.i64x2 i32x4(1, 2, -3, 4) == v128 i64x2(-3, 4)
    vuadd_pairs.i16x8 0xffff == v128 0x1fe
    vfpmin.f64x2 f64x2(nan, 1), f64x2(0, nan) == v128 f64x2(nan, 1)
    vfconvert.f32x4 f64x2(1, 2) == v128 f32x4(1, 2, 0, 0)
    vfconvert.f64x2 f32x4(1, 2, 3, 4) == v128 f64x2(1, 2)
    vuitof.f64x2 i32x4(-1, 2, 3, 4) == v128 f64x2(4294967295, 2)
    vftosi_sat.f64x2 f64x2(-1e20, 7.9) == v128 i32x4(0x80000000, 7, 0, 0)
";

#[test]
fn worked_examples() {
    for line in EXAMPLES.trim().lines() {
        let (inst, expected) = line.split_once(" == ").unwrap();
        let (ty, expected) = expected.split_once(' ').unwrap();
        let text =
            format!("function @f() -> {} {{\n%x = {inst}\nret %x }}", ty.replace("stop", "i8"));
        let text = if ty == "stop" { text.replace("ret %x", "ret 0") } else { text };
        let module = parse(&text, Type::I64).unwrap_or_else(|error| panic!("{line}: {error}"));
        let results = Interpreter::new(&module).unwrap().call("f", &[]);
        match Type::from_name(ty) {
            Some(ty) => {
                let expected = Literal::parse_list(expected, [ty]).unwrap()[0].bits;
                assert_eq!(results, Ok(vec![expected]), "{line}");
            }
            None => assert!(results.unwrap_err().to_string().ends_with(expected), "{line}"),
        }
    }
}
