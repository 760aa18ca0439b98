use std::collections::BTreeSet;

use farrier_isa_arm::Cond;

use super::*;

fn shifts(width: Width) -> impl Iterator<Item = (Shift, String)> {
    let kinds = [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror];
    let shifts = kinds.into_iter().flat_map(move |kind| [0, 1, width.bits() - 1].map(kind));
    shifts.map(|shift| (shift, lower(shift).replace('(', " #").replace(')', "")))
}

#[test]
fn sums() {
    let mut lines = Lines::default();
    for (width, r) in WIDTHS {
        for (&sum, &compare) in Sum::ALL.iter().zip(Compare::ALL) {
            let (a, b) =
                (format!("{} {r}$d, {r}$n", lower(sum)), format!("{} {r}$n", lower(compare)));
            for value in [0, 1, 0xfff, 0x1000, 0xff_f000] {
                lines.all(format!("{a}, #{value}"), sum.immediate(width, value).unwrap());
                lines.all(format!("{b}, #{value}"), compare.immediate(width, value).unwrap());
            }
            for value in [0x1001, 0xff_f001, 0x100_0000, 1 << 32, u64::MAX] {
                assert!(
                    sum.immediate(width, value).is_none()
                        && compare.immediate(width, value).is_none()
                );
            }
            for (shift, by) in shifts(width).filter(|(shift, _)| !matches!(shift, Shift::Ror(_))) {
                lines.all(format!("{a}, {r}$m, {by}"), sum.shifted(width, shift));
                lines.all(format!("{b}, {r}$m, {by}"), compare.shifted(width, shift));
            }
            for (from, letter) in Size::ALL.into_iter().zip("bhwx".chars()) {
                for (is_signed, sign, shift) in [(false, 'u', 0), (true, 's', 4)] {
                    let extend = Extend { from, is_signed, shift };
                    let by = format!(
                        "{}$m, {sign}xt{letter} #{shift}",
                        if from == Size::D { r } else { 'w' }
                    );
                    lines.all(format!("{a}, {by}"), sum.extended(width, extend));
                    lines.all(format!("{b}, {by}"), compare.extended(width, extend));
                }
            }
        }
    }
    lines.check();
}

/// Every mask, made the slow way.
fn masks(width: Width) -> BTreeSet<u64> {
    let mut masks = BTreeSet::new();
    for period in (1..=width.bits().ilog2()).map(|log| 1 << log) {
        for (ones, rotation) in (1..period).flat_map(|ones| (0..period).map(move |by| (ones, by))) {
            let bits = (0..width.bits()).filter(|bit| (bit + rotation) % period < ones);
            masks.insert(bits.map(|bit| 1 << bit).sum());
        }
    }
    masks
}

#[test]
fn logic() {
    let mut lines = Lines::default();
    for (width, r) in WIDTHS {
        let masks = masks(width);
        for &mask in &masks {
            lines.once(
                format!("and {r}$d, {r}$n, #{mask}"),
                Logic::And.immediate(width, mask).unwrap(),
            );
            for near in (0..width.bits()).map(|bit| mask ^ 1 << bit) {
                assert_eq!(Logic::And.immediate(width, near).is_some(), masks.contains(&near));
            }
        }
        lines.all(format!("tst {r}$n, #6"), TestBits::Tst.immediate(width, 6).unwrap());
        lines.all(format!("orr {r}$d, {r}$n, #6"), Logic::Orr.immediate(width, 6).unwrap());
        lines.all(format!("eor {r}$d, {r}$n, #6"), Logic::Eor.immediate(width, 6).unwrap());
        assert!(Logic::Bic.immediate(width, 6).is_none());
        for (shift, by) in shifts(width) {
            lines.all(format!("tst {r}$n, {r}$m, {by}"), TestBits::Tst.shifted(width, shift));
            for &op in Logic::ALL {
                lines.all(
                    format!("{} {r}$d, {r}$n, {r}$m, {by}", lower(op)),
                    op.shifted(width, shift),
                );
            }
        }
    }
    lines.check();
}

#[test]
fn moves_of_bits() {
    let mut lines = Lines::default();
    for (width, r) in WIDTHS {
        let bits = width.bits();
        for (&op, value) in MoveWide::ALL.iter().flat_map(|op| [(op, 0), (op, u16::MAX)]) {
            for shift in (0..bits).step_by(16) {
                lines.all(
                    format!("{} {r}$d, #{value}, lsl #{shift}", lower(op)),
                    op.op(width, value, shift),
                );
            }
        }
        for (&op, [down, up]) in
            Bitfield::ALL.iter().zip([["sbfx", "sbfiz"], ["bfxil", "bfi"], ["ubfx", "ubfiz"]])
        {
            for (at, len) in [(0, 1), (0, bits), (1, bits - 1), (bits - 1, 1), (5, 9)] {
                lines
                    .all(format!("{down} {r}$d, {r}$n, #{at}, #{len}"), op.extract(width, at, len));
                lines.all(format!("{up} {r}$d, {r}$n, #{at}, #{len}"), op.deposit(width, at, len));
            }
        }
        for from in [0, 1, bits - 1] {
            lines.all(format!("extr {r}$d, {r}$n, {r}$m, #{from}"), extr(width, from));
        }
    }
    lines.check();
}

#[test]
fn registers_only() {
    let mut lines = Lines::default();
    for (width, r) in WIDTHS {
        let three = format!("{r}$d, {r}$n, {r}$m");
        for &op in Unary::ALL {
            lines.all(format!("{} {r}$d, {r}$n", lower(op)), op.op(width));
        }
        for &op in Binary::ALL {
            lines.all(format!("{} {three}", lower(op)), op.op(width));
            lines.all(format!("{} {r}zr, {r}$n, {r}$m", lower(op)), op.op(width).discarded());
        }
        for &op in Multiply::ALL {
            lines.all(format!("{} {three}, {r}$a", lower(op)), op.op(width));
        }
        for (cond, flags) in Cond::ALL.into_iter().zip(2..) {
            let when = lower(cond);
            for &op in Select::ALL {
                lines.all(format!("{} {three}, {when}", lower(op)), op.op(width, cond));
            }
            for &op in Chained::ALL {
                let text = |operand| format!("{} {r}$n, {operand}, #{flags}, {when}", lower(op));
                lines.all(text(format!("{r}$m")), op.op(width, cond, flags));
                let immediate = |value| op.immediate(width, value as u64, cond, flags);
                lines.range(&text("#$i".into()), [0, 31, 1], immediate);
            }
        }
    }
    for &op in MultiplyLong::ALL {
        lines.all(format!("{} x$d, w$n, w$m, x$a", lower(op)), op.op());
    }
    for &op in MultiplyHigh::ALL {
        lines.all(format!("{} x$d, x$n, x$m", lower(op)), op.op());
    }
    lines.check();
}

#[test]
fn branches() {
    let mut lines = Lines::default();
    let within = |bits: u32| [-1 << bits, (1 << bits) - 4, 4];
    for &op in Jump::ALL {
        lines.range(&format!("{} .+$i", lower(op)), within(27), |distance| op.op(distance));
    }
    for cond in Cond::ALL {
        lines.range(&format!("b.{} .+$i", lower(cond)), within(20), |distance| {
            branch_if(cond, distance)
        });
    }
    for (&op, (width, r)) in OnZero::ALL.iter().flat_map(|op| WIDTHS.map(|width| (op, width))) {
        lines.range(&format!("{} {r}$d, .+$i", lower(op)), within(20), |distance| {
            op.op(width, distance)
        });
    }
    for (&op, bit) in OnBit::ALL.iter().flat_map(|op| [0, 31, 32, 63].map(|bit| (op, bit))) {
        lines.range(&format!("{} x$d, #{bit}, .+$i", lower(op)), within(15), |distance| {
            op.op(bit, distance)
        });
    }
    for &op in Literal::ALL {
        lines.range(&format!("ldr {}$d, .+$i", &lower(op)[3..]), within(20), |distance| {
            op.op(distance)
        });
    }
    lines.range("adr x$d, .+$i", [-1 << 20, (1 << 20) - 1, 1], |distance| {
        Relative::Adr.op(distance)
    });
    // The assembler leaves `adrp` to the linker. It is `adr` with the top bit set.
    for pages in [-1 << 20, 5, (1 << 20) - 1] {
        let word = Relative::Adr.op(pages).unwrap().encode(Zero) | 1 << 31;
        assert_eq!(Relative::Adrp.op(pages << 12).unwrap().encode(Zero), word);
    }
    assert!(Relative::Adrp.op(1 << 32).is_none() && Relative::Adrp.op(4).is_none());
    for &op in Indirect::ALL {
        lines.all(format!("{} x$n", lower(op)), op.op());
    }
    for (&op, text) in System::ALL.iter().zip(["nop", "udf #0", "dmb ish", "dmb ishld"]) {
        lines.once(text.into(), op.op());
    }
    lines.all("mrs x$d, tpidr_el0".into(), thread_pointer());
    lines.all("prfm pldl1keep, [x$n]".into(), prefetch());
    lines.check();
}
