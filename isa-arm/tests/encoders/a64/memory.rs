use super::*;

/// `LdrsbX` as `ldrsb x$d`.
fn with_data(op: impl Debug) -> (String, char) {
    let mut name = lower(op);
    let letter = name.pop().unwrap();
    (format!("{name} {letter}$d"), letter)
}

#[test]
fn single_registers() {
    let mut lines = Lines::default();
    for &op in Transfer::ALL {
        let (text, size) = (with_data(op).0, 1 << op.scale());
        for offset in [-256, -1, 0, 1, 255, 256, 4095 * size] {
            lines.all(format!("{text}, [x$n, #{offset}]"), op.offset(offset).unwrap());
        }
        assert!(op.offset(-257).is_none() && op.offset(4096 * size).is_none());
        assert_eq!(op.offset(257).is_some(), size == 1);
        for (when, mode) in [(Writeback::Before, "[x$n, #$i]!"), (Writeback::After, "[x$n], #$i")] {
            lines.range(&format!("{text}, {mode}"), [-256, 255, 1], |offset| {
                op.moving(when, offset as i32)
            });
        }
        for (index, r) in [(Index::Uxtw, 'w'), (Index::Lsl, 'x'), (Index::Sxtw, 'w')] {
            let (start, kind) = (format!("{text}, [x$n, {r}$m"), lower(index));
            let plain = if index == Index::Lsl { String::new() } else { format!(", {kind}") };
            lines.all(format!("{start}{plain}]"), op.indexed(index, 0).unwrap());
            if let shift @ 1.. = op.scale() {
                lines.all(format!("{start}, {kind} #{shift}]"), op.indexed(index, shift).unwrap());
            }
            assert!(op.indexed(index, op.scale() + 1).is_none());
        }
    }
    lines.check();
}

#[test]
fn pairs() {
    let mut lines = Lines::default();
    for &op in Pair::ALL {
        let ((text, r), range) = (with_data(op), [-512, 504, 8]);
        lines
            .range(&format!("{text}, {r}$a, [x$n, #$i]"), range, |offset| op.offset(offset as i32));
        for (when, mode) in [(Writeback::Before, "[x$n, #$i]!"), (Writeback::After, "[x$n], #$i")] {
            lines.range(&format!("{text}, {r}$a, {mode}"), range, |offset| {
                op.moving(when, offset as i32)
            });
        }
    }
    lines.check();
}

#[test]
fn ordered_accesses_and_lanes() {
    let mut lines = Lines::default();
    for (size, suffix) in Size::ALL.into_iter().zip(["b w", "h w", " w", " x"]) {
        for &op in Ordered::ALL {
            lines.all(format!("{}{suffix}$d, [x$n]", lower(op)), op.op(size));
        }
        let (suffix, r) = suffix.split_once(' ').unwrap();
        lines.all(format!("stlxr{suffix} w$m, {r}$d, [x$n]"), stlxr(size));
        lines.all(format!("stxr{suffix} w$m, {r}$d, [x$n]"), stxr(size));
        let (lanes, letter) = (128 / size.bits(), lower(size));
        lines.all(format!("ld1r {{v$d.{lanes}{letter}}}, [x$n]"), ld1r(size));
        for (&op, lane) in
            LaneTransfer::ALL.iter().flat_map(|op| (0..lanes).map(move |lane| (op, lane)))
        {
            lines.all(format!("{} {{v$d.{letter}}}[{lane}], [x$n]", lower(op)), op.op(size, lane));
        }
    }
    lines.check();
}
