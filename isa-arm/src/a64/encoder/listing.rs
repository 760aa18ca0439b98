//! An instruction without its registers, in words, for listings.

use std::fmt;

use super::table::{Mnemonic, Single};
use crate::condition::Cond;

/// Writes the name of the instruction with these bits, and then its sizes and immediates.
pub(super) fn write(f: &mut fmt::Formatter<'_>, mnemonic: Mnemonic, bits: u32) -> fmt::Result {
    use Mnemonic as M;
    let field = |low: u32, len: u32| bits >> low & ((1 << len) - 1);
    let (width, precision) = (32 << field(31, 1), 32 << field(22, 1));
    let cond = fmt::from_fn(|f| match Cond::ALL.get(field(12, 4) as usize) {
        Some(cond) => write!(f, "if {cond:?}"),
        None => f.write_str("always"),
    });
    // A lane's size is the lowest bit that is set in its field, and its number is above that.
    let lane_log = field(16, 5).trailing_zeros().min(3);
    let (lane_bits, lane) = (8 << lane_log, field(16, 5) >> (lane_log + 1));
    let half = ["lower", "upper"][field(30, 1) as usize];
    // The highest bit of a shift's field is the size of its lanes.
    let shifted_bits = 1 << field(16, 7).max(8).ilog2();
    let count = field(16, 7) % shifted_bits;

    write!(f, "{mnemonic}")?;
    match mnemonic {
        M::Sum(_) | M::Compare(_) if field(24, 5) == 0x11 => {
            write!(f, " i{width} #{}", field(10, 12) << (12 * field(22, 1)))
        }
        M::Sum(_) | M::Compare(_) if field(21, 1) == 1 => {
            let sign = ['u', 's'][field(15, 1) as usize];
            let from = ['b', 'h', 'w', 'x'][field(13, 2) as usize];
            write!(f, " i{width} {sign}xt{from} #{}", field(10, 3))
        }
        M::Logic(_) | M::TestBits(_) if field(24, 5) == 0x12 => {
            let mask = bitmask(field(22, 1), field(16, 6), field(10, 6));
            write!(f, " i{width} #{:#x}", mask & u64::MAX >> (64 - width))
        }
        M::Sum(_) | M::Compare(_) | M::Logic(_) | M::TestBits(_) if field(10, 6) != 0 => {
            let shift = ["lsl", "lsr", "asr", "ror"][field(22, 2) as usize];
            write!(f, " i{width} {shift} #{}", field(10, 6))
        }
        M::Sum(_) | M::Compare(_) | M::Logic(_) | M::TestBits(_) => write!(f, " i{width}"),
        M::Unary(_) | M::Binary(_) | M::Multiply(_) => write!(f, " i{width}"),
        M::Chained(_) if field(11, 1) == 1 => {
            write!(f, " i{width} #{} {cond} else nzcv {:04b}", field(16, 5), field(0, 4))
        }
        M::Chained(_) => write!(f, " i{width} {cond} else nzcv {:04b}", field(0, 4)),
        M::MoveWide(_) => write!(f, " i{width} #{} lsl #{}", field(5, 16), 16 * field(21, 2)),
        M::Bitfield(_) => match (field(16, 6), field(10, 6)) {
            (first, last) if first <= last => write!(f, " i{width} bits {first}..={last} to 0"),
            (rotation, last) => write!(f, " i{width} bits 0..={last} to {}", width - rotation),
        },
        M::Select(_) => write!(f, " i{width} {cond}"),
        M::Ordered(_) | M::Single(Single::Stlxr | Single::Stxr) => {
            write!(f, " i{}", 8 << field(30, 2))
        }
        M::LaneTransfer(_) => {
            let log = field(14, 2) + field(15, 1) * field(10, 1);
            write!(f, " i{} lane {}", 8 << log, (field(30, 1) << 3 | field(10, 3)) >> log)
        }
        M::FloatUnary(_) | M::FloatBinary(_) | M::Single(Single::Fmadd) => {
            write!(f, " f{precision}")
        }
        M::FloatLanesUnary(_) | M::FloatLanesBinary(_) => write!(f, " f{precision} lanes"),
        M::ToFloat(_) => write!(f, " i{width} to f{precision}"),
        M::FromFloat(_) => write!(f, " f{precision} to i{width}"),
        M::LanesUnary(_) | M::LanesBinary(_) => write!(f, " i{} lanes", 8 << field(22, 2)),
        M::LanesLong(_) | M::LanesNarrow(_) => write!(f, " {half} i{} lanes", 8 << field(22, 2)),
        M::LanesShift(super::LanesShift::Shl) => write!(f, " i{shifted_bits} lanes #{count}"),
        M::LanesShift(_) => write!(f, " i{shifted_bits} lanes #{}", shifted_bits - count),
        M::LanesWiden(_) => write!(f, " {half} i{shifted_bits} lanes #{count}"),
        M::Single(Single::Extr) => write!(f, " i{width} #{}", field(10, 6)),
        M::Single(Single::Ld1r) => write!(f, " i{} lanes", 8 << field(10, 2)),
        M::Single(Single::Fcmp) if field(3, 1) == 1 => write!(f, " f{precision} #0"),
        M::Single(Single::Fcmp) => write!(f, " f{precision}"),
        M::Single(Single::Fccmp) => write!(f, " f{precision} {cond} else nzcv {:04b}", field(0, 4)),
        M::Single(Single::Fcsel) => write!(f, " f{precision} {cond}"),
        M::Single(Single::Dup) => write!(f, " i{lane_bits} lanes"),
        M::Single(
            Single::DupLane | Single::DupScalar | Single::Ins | Single::Umov | Single::Smov,
        ) => {
            write!(f, " i{lane_bits} lane {lane}")
        }
        M::Single(Single::InsLane) => {
            write!(f, " i{lane_bits} lane {} to {lane}", field(11, 4) >> lane_log)
        }
        M::Single(Single::Ext) => write!(f, " #{}", field(11, 4)),
        // The rest have no fields, or get them only when they are encoded.
        _ => Ok(()),
    }
}

/// The constant that the fields `N`, `immr` and `imms` of a logical immediate stand for.
fn bitmask(n: u32, immr: u32, imms: u32) -> u64 {
    let period = 1 << (n << 6 | !imms & 63).max(2).ilog2();
    let run = u64::MAX >> (63 - imms % period);
    (run * (u64::MAX / (u64::MAX >> (64 - period)))).rotate_right(immr)
}

#[cfg(test)]
mod tests {
    use crate::a64::encoder::op::Template;
    use crate::a64::encoder::*;
    use crate::condition::Cond;

    #[test]
    fn instructions_read_as_words() {
        let (w, x) = (Width::W, Width::X);
        let extend = Extend { from: Size::S, is_signed: true, shift: 2 };
        let entries: [(Template, &str); _] = [
            (Sum::Sub.immediate(w, 80).unwrap().into(), "Sub i32 #80"),
            (Compare::Cmp.immediate(x, 0x5000).unwrap().into(), "Cmp i64 #20480"),
            (Sum::Add.extended(x, extend).into(), "Add i64 sxtw #2"),
            (Logic::Bic.shifted(w, Shift::Asr(31)).into(), "Bic i32 asr #31"),
            (Logic::And.immediate(w, 0xf00f_f00f).unwrap().into(), "And i32 #0xf00ff00f"),
            (TestBits::Tst.immediate(x, !15).unwrap().into(), "Tst i64 #0xfffffffffffffff0"),
            (Bitfield::Ubfm.extract(w, 8, 4).into(), "Ubfm i32 bits 8..=11 to 0"),
            (Bitfield::Sbfm.deposit(x, 3, 32).into(), "Sbfm i64 bits 0..=31 to 3"),
            (Select::Csel.op(w, Cond::Lt).into(), "Csel i32 if Lt"),
            (ToFloat::Scvtf.op(Precision::Double, w).into(), "Scvtf i32 to f64"),
            (LanesShift::Ushr.op(Size::H, 16).into(), "Ushr i16 lanes #16"),
            (LanesShift::Shl.op(Size::D, 5).into(), "Shl i64 lanes #5"),
            (LaneTransfer::Ld1.op(Size::D, 1).into(), "Ld1 i64 lane 1"),
            (LaneTransfer::St1.op(Size::H, 5).into(), "St1 i16 lane 5"),
            (ins_lane(Size::S, 3, 1).into(), "InsLane i32 lane 1 to 3"),
        ];
        for (template, text) in entries {
            assert_eq!(format!("{template:?}"), text);
        }
    }
}
