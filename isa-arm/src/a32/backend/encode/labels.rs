//! The instructions that refer to labels. A branch spans any function. Constants and tables follow
//! the code, and are reached by adding to the program counter a byte at a time.

use crate::a32::encoder::{self as a32, Alu, Fpr, Gpr, MAX_FLOAT_OFFSET, Shifter, Word};
use crate::condition::Cond;

#[derive(Clone, Copy, Debug)]
pub(crate) enum LabelUse {
    Branch(Option<Cond>),
    /// Puts a later label's address in `ip`.
    Address,
    /// Loads an S or D register from a later label.
    Literal(Fpr),
}

/// How far the program counter runs ahead.
const AHEAD: i32 = 8;

impl farrier_machine::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i32) -> u32 {
        match (self, distance - AHEAD) {
            (Self::Branch(_), _) | (_, ..0x400) => 4,
            (_, ..0x4_0000) => 8,
            _ => 12,
        }
    }

    #[inline]
    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        let mut put = |word: Word| out.extend_from_slice(&word.0.to_le_bytes());
        if let Self::Branch(cond) = self {
            let branch = a32::branch(false, distance).expect("a function is not that long");
            return put(cond.map_or(branch, |cond| branch.when(cond)));
        }
        let (offset, mut base) = (distance - AHEAD, Gpr::PC);
        let byte = |shift: u32| Shifter::byte((offset >> shift) as u8, shift);
        for shift in [10, 18].into_iter().take(size as usize / 4 - 1) {
            put(a32::alu(Alu::Add, Gpr::IP, base, byte(shift)));
            base = Gpr::IP;
        }
        // Whatever ends the function stands between this and its data, so the offset is not negative.
        put(match self {
            Self::Literal(to) => {
                a32::transfer_float(true, to, base, offset & MAX_FLOAT_OFFSET as i32)
                    .expect("the offset is within reach")
            }
            _ => a32::alu(Alu::Add, Gpr::IP, base, byte(2)),
        });
    }

    fn pad(bytes: u32, out: &mut Vec<u8>) {
        out.extend(a32::NOP.0.to_le_bytes().into_iter().cycle().take(bytes as usize));
    }
}

#[cfg(test)]
mod tests {
    use farrier_machine::LabelUse as _;

    use super::*;
    use crate::a32::encoder::Width;

    /// The distance that the additions and the load reach together.
    fn reached(how: LabelUse, size: u32, distance: i32) -> u32 {
        let mut code = Vec::new();
        how.encode(size, distance, &mut code);
        assert_eq!(code.len(), size as usize);
        let words = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let added = |word: u32| match word >> 24 {
            0xe2 => (word & 0xff).rotate_right(word >> 7 & 30),
            _ => 4 * (word & 0xff),
        };
        AHEAD as u32 + words.map(added).sum::<u32>()
    }

    #[test]
    fn data_is_reached_on_both_sides_of_every_limit() {
        for how in [LabelUse::Address, LabelUse::Literal(Fpr::new(Width::D, 17))] {
            for (distance, least) in
                [(8, 4), (1028, 4), (1032, 8), (0x4_0004, 8), (0x4_0008, 12), (32 << 20, 12)]
            {
                assert_eq!(how.size(distance), least);
                for size in (least..=12).step_by(4) {
                    assert_eq!(reached(how, size, distance), distance as u32);
                }
            }
        }
    }
}
