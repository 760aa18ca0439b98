//! A32: every register in every field, and both sides of every limit.

use std::array::from_fn;

use farrier_isa_arm::a32::encoder::{
    self as a32, Alu, Binary, Exclusive, FloatBinary, FloatUnary, Fpr, Gpr, Lane, Shift, Shifter,
    Transfer, Unary, VectorBinary, VectorUnary, Width, Word,
};
use farrier_isa_arm::{Cond, FloatImmediate, VectorImmediate};

use crate::binutils::Sheet;

const PREAMBLE: &str = ".syntax unified\n.arch armv7ve\n.fpu neon\n.arm";
const LANES: [Lane; 4] = [Lane::I8, Lane::I16, Lane::I32, Lane::I64];

/// Runs `fill` with a function that takes an instruction's text and encoding.
fn check(fill: impl FnOnce(&mut dyn FnMut(String, Word))) {
    let mut sheet = Sheet::default();
    fill(&mut |text, word| sheet.add(text.to_lowercase(), word.0));
    sheet.check("arm-linux-gnueabihf", PREAMBLE);
}

/// Lists of distinct registers, with each but the program counter in each place.
fn cores<const N: usize>() -> impl Iterator<Item = [Gpr; N]> {
    (0..15).map(|first| from_fn(|at| Gpr::new((first + 4 * at as u8) % 15)))
}

fn floats<const N: usize>(widths: [Width; N]) -> impl Iterator<Item = [Fpr; N]> {
    (0..32).map(move |first| {
        let count = |width| if width == Width::Q { 16 } else { 32 };
        from_fn(|at| Fpr::new(widths[at], (first + 11 * at as u8) % count(widths[at])))
    })
}

fn float_type(register: Fpr) -> &'static str {
    if register.width() == Width::S { "f32" } else { "f64" }
}

#[test]
fn data_processing() {
    use Alu::*;
    check(|add| {
        for op in [And, Eor, Sub, Rsb, Add, Adc, Sbc, Rsc, Tst, Teq, Cmp, Cmn, Orr, Mov, Bic, Mvn] {
            for ([d, n, m, s], cond) in cores().zip(Cond::ALL.into_iter().cycle()) {
                let mut seconds = vec![(format!("{m}"), m.into())];
                for shift in [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror] {
                    let by = |count| {
                        (format!("{m}, {shift:?} #{count}"), Shifter::shifted(m, shift, count))
                    };
                    seconds.extend([1, 31].map(by));
                    seconds.push((format!("{m}"), Shifter::shifted(m, shift, 0)));
                    seconds.push((format!("{m}, {shift:?} {s}"), Shifter::shifted_by(m, shift, s)));
                }
                let immediate = |value| (format!("#{value}"), Shifter::immediate(value).unwrap());
                seconds.extend([0, 0xff, 0x204, 0xff00_0000, 0xf000_000f].map(immediate));
                let head = match op {
                    _ if op.is_test() => format!("{n}"),
                    _ if op.is_move() => format!("{d}"),
                    _ => format!("{d}, {n}"),
                };
                for (text, second) in seconds {
                    add(
                        format!("{op:?}{cond:?} {head}, {text}"),
                        a32::alu(op, d, n, second).when(cond),
                    );
                    let s = if op.is_test() { "" } else { "s" };
                    add(format!("{op:?}{s} {head}, {text}"), a32::alu_with_flags(op, d, n, second));
                }
            }
        }
    });
}

#[test]
fn exactly_the_rotated_bytes_are_immediates() {
    let is_rotated_byte = |value: u32| (0..16).any(|turns| value.rotate_left(2 * turns) < 256);
    for value in (0..1024u32).flat_map(|bits| (0..32).map(move |count| bits.rotate_left(count))) {
        let decoded = Shifter::immediate(value).map(|immediate| {
            let word = a32::mov(Gpr::IP, immediate).0;
            (word & 0xff).rotate_right(word >> 7 & 30)
        });
        assert_eq!(decoded, is_rotated_byte(value).then_some(value), "{value:#x}");
    }
}

#[test]
fn other_integer_operations() {
    use Unary::*;
    check(|add| {
        for [d, n, m, a] in cores() {
            for half in [0, 0xfff, 0x1000, 0xffff] {
                add(format!("movw {d}, #{half}"), a32::movw(d, half));
                add(format!("movt {d}, #{half}"), a32::movt(d, half));
            }
            for op in [Binary::Mul, Binary::Sdiv, Binary::Udiv] {
                add(format!("{op:?} {d}, {n}, {m}"), a32::binary(op, d, n, m));
            }
            for op in [Clz, Rbit, Rev, Uxtb, Uxth, Sxtb, Sxth] {
                add(format!("{op:?} {d}, {m}"), a32::unary(op, d, m));
            }
            for (flag, last, sign, link) in [(false, 'a', 'u', ""), (true, 's', 's', "l")] {
                add(format!("ml{last} {d}, {n}, {m}, {a}"), a32::multiply_add(flag, d, n, m, a));
                add(format!("{sign}mull {d}, {a}, {n}, {m}"), a32::multiply_long(flag, d, a, n, m));
                let word = a32::multiply_add_long(flag, d, a, n, m);
                add(format!("{sign}mlal {d}, {a}, {n}, {m}"), word);
                for (start, bits) in [(0, 32), (31, 1), (5, 9)] {
                    let word = a32::extract_field(flag, d, n, start, bits);
                    add(format!("{sign}bfx {d}, {n}, #{start}, #{bits}"), word);
                }
                add(format!("b{link}x {m}"), a32::branch_to(flag, m));
                for distance in [0, 8, -0x1ff_fff8, 0x200_0004] {
                    add(format!("b{link} .{distance:+}"), a32::branch(flag, distance).unwrap());
                }
            }
            add(format!("mrc p15, 0, {d}, c13, c0, 3"), a32::thread_pointer(d));
            add(format!("pld [{d}]"), a32::prefetch(d));
        }
        add("nop".into(), a32::NOP);
        add("udf #0".into(), a32::UDF);
    });
    for distance in [2, -0x1ff_fffc, 0x200_0008] {
        assert_eq!(a32::branch(false, distance), None);
    }
}

#[test]
fn core_accesses() {
    use Transfer::*;
    check(|add| {
        for [t, n, m] in cores() {
            for op in [Ldr, Ldrb, Str, Strb, Ldrh, Ldrsb, Ldrsh, Strh] {
                let reach = op.max_offset() as i32;
                for offset in [0, 17, reach, -1, -reach] {
                    add(
                        format!("{op:?} {t}, [{n}, #{offset}]"),
                        a32::transfer(op, t, n, offset).unwrap(),
                    );
                }
                assert_eq!(
                    [reach + 1, -reach - 1].map(|at| a32::transfer(op, t, n, at)),
                    [None; 2]
                );
                add(
                    format!("{op:?} {t}, [{n}, {m}]"),
                    a32::transfer_indexed(op, t, n, m, 0).unwrap(),
                );
                if let Some(word) = a32::transfer_indexed(op, t, n, m, 31) {
                    add(format!("{op:?} {t}, [{n}, {m}, lsl #31]"), word);
                }
            }
            for (size, suffix) in
                [(Exclusive::Word, ""), (Exclusive::Byte, "b"), (Exclusive::Half, "h")]
            {
                add(format!("ldrex{suffix} {t}, [{n}]"), a32::load_exclusive(size, t, n));
                add(format!("strex{suffix} {m}, {t}, [{n}]"), a32::store_exclusive(size, m, t, n));
            }
            add(format!("push {{{t}, {n}}}"), a32::push(t.mask() | n.mask()));
            add(format!("pop {{{t}, pc}}"), a32::pop(t.mask() | Gpr::PC.mask()));
        }
        for [t, u] in (0..12).step_by(2).map(|even| [even, even + 1].map(Gpr::new)) {
            add(format!("ldrexd {t}, {u}, [lr]"), a32::load_exclusive(Exclusive::Pair, t, Gpr::LR));
            let word = a32::store_exclusive(Exclusive::Pair, Gpr::IP, t, Gpr::LR);
            add(format!("strexd ip, {t}, {u}, [lr]"), word);
        }
        add("dmb ish".into(), a32::DMB_ISH);
    });
}

#[test]
fn float_accesses_and_moves() {
    check(|add| {
        for ([s, d, q], [n, m]) in floats([Width::S, Width::D, Width::Q])
            .zip(cores().collect::<Vec<_>>().into_iter().cycle())
        {
            for (loads, name) in [(true, "ld"), (false, "st")] {
                for (data, offset) in [(s, 0), (s, -1020), (d, 4), (d, 1020)] {
                    let word = a32::transfer_float(loads, data, n, offset).unwrap();
                    add(format!("v{name}r {data}, [{n}, #{offset}]"), word);
                }
                assert_eq!(
                    [2, 1024, -1024].map(|at| a32::transfer_float(loads, s, n, at)),
                    [None; 3]
                );
                let (double, lane) = s.as_lane();
                add(
                    format!("v{name}1.32 {{{double}[{lane}]}}, [{n}]"),
                    a32::transfer_vector(loads, s, n),
                );
                for data in [d, q] {
                    add(
                        format!("v{name}1.8 {{{data}}}, [{n}]"),
                        a32::transfer_vector(loads, data, n),
                    );
                }
            }
            add(format!("vmov {s}, {n}"), a32::move_single(false, n, s));
            add(format!("vmov {n}, {s}"), a32::move_single(true, n, s));
            add(format!("vmov {d}, {n}, {m}"), a32::move_double(false, n, m, d));
            add(format!("vmov {n}, {m}, {d}"), a32::move_double(true, n, m, d));
            add(format!("vpush {{{d}}}"), a32::stack_doubles(false, d, 1));
            for lane in &LANES[..3] {
                let (lane, bits) = (*lane, lane.bits());
                add(format!("vdup.{bits} {q}, {n}"), a32::duplicate(lane, q, n));
                add(format!("vdup.{bits} {d}, {n}"), a32::duplicate(lane, d, n));
                for at in 0..64 / bits {
                    add(format!("vdup.{bits} {q}, {d}[{at}]"), a32::duplicate_lane(lane, q, d, at));
                    add(format!("vmov.{bits} {d}[{at}], {n}"), a32::set_lane(lane, d, at, n));
                    add(
                        format!("vmov.s{bits} {n}, {d}[{at}]"),
                        a32::get_lane(true, lane, n, d, at),
                    );
                    add(
                        format!("vmov.u{bits} {n}, {d}[{at}]"),
                        a32::get_lane(false, lane, n, d, at),
                    );
                }
            }
        }
        add("vpop {d16-d31}".into(), a32::stack_doubles(true, Fpr::new(Width::D, 16), 16));
    });
}

#[test]
fn float_arithmetic() {
    use {FloatBinary::*, FloatUnary::*};
    check(|add| {
        for (width, other) in [(Width::S, Width::D), (Width::D, Width::S)] {
            for [d, n, m, s, o] in floats([width, width, width, Width::S, other]) {
                let ty = float_type(d);
                for op in [Vadd, Vsub, Vmul, Vdiv] {
                    add(format!("{op:?}.{ty} {d}, {n}, {m}"), a32::float_binary(op, d, n, m));
                }
                for op in [Vmov, Vabs, Vneg, Vsqrt, Vcmp] {
                    add(format!("{op:?}.{ty} {d}, {m}"), a32::float_unary(op, d, m));
                }
                add(format!("vcvt.{ty}.{} {d}, {o}", float_type(o)), a32::float_unary(Vcvt, d, o));
                for (int, from, to) in
                    [("s32", FromSigned, ToSigned), ("u32", FromUnsigned, ToUnsigned)]
                {
                    add(format!("vcvt.{ty}.{int} {d}, {s}"), a32::float_unary(from, d, s));
                    add(format!("vcvt.{int}.{ty} {s}, {m}"), a32::float_unary(to, s, m));
                }
                add(format!("vcmp.{ty} {d}, #0"), a32::compare_with_zero(d));
                for number in [0.125f32, -1.0, 1.9375, 31.0] {
                    let constant = FloatImmediate::single(number.to_bits()).unwrap();
                    add(format!("vmov.{ty} {d}, #{number:?}"), a32::float_constant(d, constant));
                }
            }
        }
        add("vmrs apsr_nzcv, fpscr".into(), a32::VMRS);
    });
}

/// A name such as `VqaddS` as the assembler writes it before a size.
fn typed(op: impl std::fmt::Debug) -> String {
    let name = format!("{op:?}");
    match name.split_at(name.len() - 1) {
        (stem, sign @ ("S" | "U")) => format!("{stem}.{sign}"),
        _ => name + ".s",
    }
}

#[test]
fn vector_operations_on_two() {
    use VectorBinary::*;
    let groups: [(&[VectorBinary], &[Lane]); 4] = [
        (&[Vand, Vbic, Vorr, Veor, Vbsl, Vbit, Vbif], &LANES[..1]),
        (&[Vadd, Vsub, VqaddS, VqaddU, VqsubS, VqsubU, VshlS, VshlU], &LANES),
        (
            &[Vmul, VrhaddU, VmaxS, VmaxU, VminS, VminU, Vceq, VcgtS, VcgtU, VcgeS, VcgeU],
            &LANES[..3],
        ),
        (&[VqrdmulhS], &LANES[1..3]),
    ];
    check(|add| {
        for [d, n, m] in floats([Width::D; 3]).chain(floats([Width::Q; 3])) {
            for (ops, lanes) in groups {
                for (&op, &lane) in
                    ops.iter().flat_map(|op| lanes.iter().map(move |lane| (op, lane)))
                {
                    let (x, y) = if matches!(op, VshlS | VshlU) { (m, n) } else { (n, m) };
                    let text = format!("{}{} {d}, {x}, {y}", typed(op), lane.bits());
                    add(text, a32::vector_binary(op, lane, d, n, m));
                }
            }
        }
        for [q, r, d, n, m] in floats([Width::Q, Width::Q, Width::D, Width::D, Width::D]) {
            for (op, d) in [(Vpadd, d), (VmullS, q), (VmullU, q)] {
                for lane in &LANES[..3] {
                    let text = format!("{}{} {d}, {n}, {m}", typed(op), lane.bits());
                    add(text, a32::vector_binary(op, *lane, d, n, m));
                }
            }
            add(format!("vtbl.8 {d}, {{{q}}}, {m}"), a32::look_up(d, q, m));
            add(format!("vext.8 {q}, {r}, {q}, #15"), a32::extract_bytes(q, r, q, 15));
        }
    });
}

#[test]
fn vector_operations_on_one() {
    use VectorUnary::*;
    let sized = [Vrev64, VpaddlS, VpaddlU, Vabs, Vneg, Vtrn, Vuzp, Vzip].map(|op| (op, 3));
    let conversions = [
        (FromSigned, "f32.s32"),
        (FromUnsigned, "f32.u32"),
        (ToSigned, "s32.f32"),
        (ToUnsigned, "u32.f32"),
    ];
    check(|add| {
        for [q, m, d] in floats([Width::Q, Width::Q, Width::D]) {
            for (op, sizes) in
                sized.into_iter().chain([(Vrev32, 2), (Vrev16, 1), (Vcnt, 1), (Vmvn, 1)])
            {
                for &lane in &LANES[..sizes] {
                    add(
                        format!("{}{} {q}, {m}", typed(op), lane.bits()),
                        a32::vector_unary(op, lane, q, m),
                    );
                }
            }
            for (op, types) in conversions {
                add(format!("vcvt.{types} {q}, {m}"), a32::vector_unary(op, Lane::I32, q, m));
            }
            add(format!("vcnt.8 {d}, {d}"), a32::vector_unary(Vcnt, Lane::I8, d, d));
            for &lane in &LANES[..3] {
                let bits = lane.bits();
                for op in [Vqmovun, VqmovnS] {
                    add(
                        format!("{}{} {d}, {m}", typed(op), 2 * bits),
                        a32::vector_unary(op, lane, d, m),
                    );
                }
                add(format!("vmovl.s{bits} {q}, {d}"), a32::widen(true, lane, q, d));
                add(format!("vmovl.u{bits} {q}, {d}"), a32::widen(false, lane, q, d));
            }
            for (lane, count) in LANES.into_iter().flat_map(|lane| [(lane, 1), (lane, lane.bits())])
            {
                let (bits, less) = (lane.bits(), count - 1);
                add(format!("vshl.i{bits} {q}, {m}, #{less}"), a32::shift_left(lane, q, m, less));
                add(
                    format!("vshr.s{bits} {q}, {m}, #{count}"),
                    a32::shift_right(true, lane, q, m, count),
                );
                add(
                    format!("vshr.u{bits} {q}, {m}, #{count}"),
                    a32::shift_right(false, lane, q, m, count),
                );
            }
            for (text, to, bits) in [
                ("vmov.i8 {}, #0x9a", q, 0x9a9a_9a9a_9a9a_9a9a),
                ("vmvn.i32 {}, #0x6500", d, 0xffff_9aff_ffff_9aff),
                ("vmov.i64 {}, #0xff0000ff00ffff00", q, 0xff00_00ff_00ff_ff00),
            ] {
                let constant = VectorImmediate::new(bits).unwrap();
                add(text.replace("{}", &to.to_string()), a32::vector_constant(to, constant));
            }
        }
    });
}
