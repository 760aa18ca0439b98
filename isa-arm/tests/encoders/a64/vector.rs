use farrier_isa_arm::{Cond, FloatImmediate, VectorImmediate};

use super::*;

const PRECISIONS: [(Precision, char, &str); 2] =
    [(Precision::Single, 's', "4s"), (Precision::Double, 'd', "2d")];

/// The arrangement of `bits` bits in lanes of this size, such as `4s`.
fn lanes(bits: u8, size: Size) -> String {
    format!("{}{}", bits / size.bits(), lower(size))
}

#[test]
fn floats() {
    let mut lines = Lines::default();
    for (precision, r, all) in PRECISIONS {
        for &op in FloatUnary::ALL {
            lines.all(format!("{} {r}$d, {r}$n", lower(op)), op.op(precision));
        }
        for &op in FloatBinary::ALL {
            lines.all(format!("{} {r}$d, {r}$n, {r}$m", lower(op)), op.op(precision));
        }
        lines.all(format!("fmadd {r}$d, {r}$n, {r}$m, {r}$a"), fmadd(precision));
        for &op in FloatLanesUnary::ALL {
            lines.all(format!("{} v$d.{all}, v$n.{all}", lower(op)), op.op(precision));
        }
        for &op in FloatLanesBinary::ALL {
            lines.all(format!("{} v$d.{all}, v$n.{all}, v$m.{all}", lower(op)), op.op(precision));
        }
        for (width, general) in WIDTHS {
            let count = if width as u8 == precision as u8 { 3 } else { 2 };
            for (&to, &from) in ToFloat::ALL.iter().zip(FromFloat::ALL).take(count) {
                lines.all(format!("{} {r}$d, {general}$n", lower(to)), to.op(precision, width));
                lines.all(format!("{} {general}$d, {r}$n", lower(from)), from.op(width, precision));
            }
        }
        lines.all(format!("fcmp {r}$n, {r}$m"), fcmp(precision));
        lines.all(format!("fcmp {r}$n, #0.0"), fcmp_zero(precision));
        for (cond, flags) in Cond::ALL.into_iter().zip(2..) {
            lines
                .all(format!("fcsel {r}$d, {r}$n, {r}$m, {}", lower(cond)), fcsel(precision, cond));
            lines.all(
                format!("fccmp {r}$n, {r}$m, #{flags}, {}", lower(cond)),
                fccmp(precision, cond, flags),
            );
        }
    }
    let texts = ["fcvt d$d, s$n", "fcvt s$d, d$n", "fcvtl v$d.2d, v$n.2s", "fcvtn v$d.2s, v$n.2d"];
    for (&op, text) in FloatConvert::ALL.iter().zip(texts) {
        lines.all(text.into(), op.op());
    }
    lines.check();
}

#[test]
fn float_constants() {
    let mut lines = Lines::default();
    for top in 0..=u16::MAX {
        let number = f32::from_bits(u32::from(top) << 16);
        let (single, double) = (number.to_bits(), f64::from(number).to_bits());
        let fits = (0.125..=31.0).contains(&number.abs()) && top % 8 == 0;
        assert_eq!(FloatImmediate::single(single).is_some(), fits);
        assert_eq!(FloatImmediate::double(double), FloatImmediate::single(single));
        assert_eq!(FloatImmediate::single(single | 1).or(FloatImmediate::double(double | 1)), None);
        if let Some(value) = FloatImmediate::single(single) {
            for (precision, r, _) in PRECISIONS {
                lines.once(format!("fmov {r}$d, #{number:?}"), fmov_immediate(precision, value));
            }
        }
    }
    lines.check();
}

#[test]
fn vector_constants() {
    let mut lines = Lines::default();
    let mut add =
        |text: String, bits: u64| lines.all(text, movi(VectorImmediate::new(bits).unwrap()));
    let twice = |word: u32| u64::from(word) << 32 | u64::from(word);
    for byte in [1, 0x5a, 0x80, 0xfe] {
        add(format!("movi v$d.16b, #{byte}"), twice(byte * 0x0101_0101));
        let mask = u64::from_le_bytes(std::array::from_fn(|bit| (byte >> bit & 1) as u8 * 0xff));
        add(format!("movi v$d.2d, #{mask}"), mask);
        let shifted = [0, 8, 16, 24].map(|by| ("4s", "lsl", by, byte << by));
        let halves = [0, 8].map(|by| ("8h", "lsl", by, (byte << by) * 0x1_0001));
        let filled = [8, 16].map(|by| ("4s", "msl", by, ((byte + 1) << by) - 1));
        // Filling up 0xfe gives what `mvni` can make as well.
        let filled = filled.into_iter().filter(|_| byte != 0xfe);
        for (lanes, shift, by, word) in shifted.into_iter().chain(halves).chain(filled) {
            add(format!("movi v$d.{lanes}, #{byte}, {shift} #{by}"), twice(word));
            if byte == 0x5a {
                add(format!("mvni v$d.{lanes}, #{byte}, {shift} #{by}"), twice(!word));
            }
        }
    }
    add("fmov v$d.4s, #-1.5".into(), twice((-1.5f32).to_bits()));
    for bits in [1, twice(0x101), twice(0x1234_5678), 0x7f00_0000_0000_00ff] {
        assert_eq!(VectorImmediate::new(bits), None);
    }
    lines.check();
}

#[test]
fn lanes_of_one_size() {
    let mut lines = Lines::default();
    for &op in Bytewise::ALL {
        let table =
            if matches!(op, Bytewise::Tbl | Bytewise::Tbx) { "{v$n.16b}" } else { "v$n.16b" };
        lines.all(format!("{} v$d.16b, {table}, v$m.16b", lower(op)), op.op());
    }
    for size in Size::ALL {
        let all = lanes(128, size);
        for &op in LanesUnary::ALL.iter().filter(|op| op.takes(size)) {
            let (name, mut to) = (lower(op), format!("v$d.{all}"));
            if name.ends_with("lp") {
                to = format!("v$d.{}", lanes(128, Size::ALL[size as usize + 1]));
            } else if name.ends_with('v') {
                to = format!("{}$d", lower(size));
            }
            let (name, zero) =
                name.strip_suffix("zero").map_or((&*name, ""), |name| (name, ", #0"));
            lines.all(format!("{name} {to}, v$n.{all}{zero}"), op.op(size));
        }
        for &op in LanesBinary::ALL.iter().filter(|op| op.takes(size)) {
            lines.all(format!("{} v$d.{all}, v$n.{all}, v$m.{all}", lower(op)), op.op(size));
        }
        for &op in LanesShift::ALL {
            for count in [0, size.bits() - 1].map(|count| count + u8::from(op != LanesShift::Shl)) {
                lines.all(
                    format!("{} v$d.{all}, v$n.{all}, #{count}", lower(op)),
                    op.op(size, count),
                );
            }
        }
    }
    lines.check();
}

#[test]
fn lanes_of_two_sizes() {
    let mut lines = Lines::default();
    for &[size, double] in Size::ALL.array_windows() {
        for (half, two, bits) in [(Half::Lower, "", 64), (Half::Upper, "2", 128)] {
            let (narrow, wide) = (lanes(bits, size), lanes(128, double));
            for &op in LanesLong::ALL {
                let first = if lower(op).ends_with('w') { &wide } else { &narrow };
                lines.all(
                    format!("{}{two} v$d.{wide}, v$n.{first}, v$m.{narrow}", lower(op)),
                    op.op(size, half),
                );
            }
            for (&op, by) in LanesWiden::ALL.iter().flat_map(|op| [(op, 0), (op, size.bits() - 1)])
            {
                lines.all(
                    format!("{}{two} v$d.{wide}, v$n.{narrow}, #{by}", lower(op)),
                    op.op(size, half, by),
                );
            }
            for &op in LanesNarrow::ALL {
                lines
                    .all(format!("{}{two} v$d.{narrow}, v$n.{wide}", lower(op)), op.op(size, half));
            }
        }
    }
    lines.check();
}

#[test]
fn moves_of_lanes() {
    let mut lines = Lines::default();
    for size in Size::ALL {
        let (all, one, last) = (lanes(128, size), lower(size), 128 / size.bits() - 1);
        let r = if size == Size::D { 'x' } else { 'w' };
        lines.all(format!("dup v$d.{all}, {r}$n"), dup(size));
        for lane in [0, 1, last] {
            let source = format!("v$n.{one}[{lane}]");
            lines.all(format!("dup v$d.{all}, {source}"), dup_lane(size, lane));
            lines.all(format!("dup {one}$d, {source}"), lane_to_scalar(size, lane));
            lines.all(format!("ins v$d.{one}[{lane}], {r}$n"), ins(size, lane));
            lines.all(
                format!("ins v$d.{one}[{}], {source}", last - lane),
                ins_lane(size, last - lane, lane),
            );
            lines.all(format!("umov {r}$d, {source}"), umov(size, lane));
            if size.bits() < 32 {
                lines.all(format!("smov w$d, {source}"), smov(size, lane));
            }
        }
    }
    for from in [0, 1, 15] {
        lines.all(format!("ext v$d.16b, v$n.16b, v$m.16b, #{from}"), ext(from));
    }
    lines.check();
}
