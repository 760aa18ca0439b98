//! Instructions that refer to a label, in all their lengths.

use super::{T0, T1, ZERO};
use crate::encoder::{Imm12, Op, Register, Width, Word, fits};

/// Jumps and branches compress alike on both widths.
const WIDTH: Width = Width::Rv64;

#[derive(Clone, Copy, Debug)]
pub(in crate::backend) enum LabelUse {
    Jump,
    /// Beyond its own reach, it is the opposite branch over a jump.
    Branch {
        op: Op,
        compared: [Register; 2],
        shortest: u8,
    },
    /// `auipc` into `through`, and then a load or an addition.
    Relative {
        op: Op,
        to: Register,
        through: Register,
    },
    /// A jump through a table. The low bits of the table's address ride on the load and the jump.
    JumpTable {
        scaled: Op,
        index: Register,
    },
}

impl LabelUse {
    #[inline]
    pub(super) fn branch(op: Op, compared: [Register; 2]) -> Self {
        let compresses = compared[1] == ZERO && branch(op, compared, 0).compressed(WIDTH).is_some();
        Self::Branch { op, compared, shortest: if compresses { 2 } else { 4 } }
    }

    pub(super) fn append_pair(op: Op, to: Register, through: Register, by: i32, out: &mut Vec<u8>) {
        let low = append_upper(through, by, out);
        op.immediate(to, through, low).append_whole(out);
    }
}

/// Appends an `auipc`, and gives what is left of the distance.
fn append_upper(to: Register, distance: i32, out: &mut Vec<u8>) -> Imm12 {
    let (high, low) = Imm12::split(distance.into());
    Op::Auipc.upper(to, high as i32).expect("the low bits are split off").append_whole(out);
    low
}

#[inline]
pub(super) fn branch(op: Op, [first, second]: [Register; 2], distance: i32) -> Word {
    op.branch(first, second, distance).expect("the form was chosen to reach")
}

#[inline]
fn append_sized(word: Word, size: u32, out: &mut Vec<u8>) {
    if size == 2 { word.append(WIDTH, out) } else { word.append_whole(out) }
}

impl farrier_machine::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i32) -> u32 {
        let reaches = |bits| fits(distance.into(), bits);
        match self {
            Self::Branch { shortest, .. } if reaches(9) => shortest.into(),
            Self::Branch { .. } if reaches(13) => 4,
            // The jump stands a little further on, which is further from a label behind it.
            Self::Branch { shortest, .. } => {
                u32::from(shortest) + Self::Jump.size(distance - 4 * i32::from(distance < 0))
            }
            Self::Jump if reaches(12) => 2,
            Self::Jump if reaches(21) => 4,
            Self::Jump | Self::Relative { .. } => 8,
            Self::JumpTable { scaled: Op::Add, .. } => 16,
            Self::JumpTable { .. } => 18,
        }
    }

    #[inline]
    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        match self {
            Self::Branch { op, compared, .. } if size <= 4 => {
                append_sized(branch(op, compared, distance), size, out);
            }
            Self::Branch { op, compared, shortest } => {
                branch(op.negated(), compared, size as i32).append(WIDTH, out);
                Self::Jump.encode(size - u32::from(shortest), distance - i32::from(shortest), out);
            }
            Self::Jump if size <= 4 => {
                let word = Op::Jal.jump(ZERO, distance).expect("the form was chosen to reach");
                append_sized(word, size, out);
            }
            Self::Jump => Self::append_pair(Op::Jalr, ZERO, T1, distance, out),
            Self::Relative { op, to, through } => Self::append_pair(op, to, through, distance, out),
            Self::JumpTable { scaled, index } => {
                let low = append_upper(T1, distance, out);
                scaled.registers(T0, index, T1).append(WIDTH, out);
                Op::Lw.immediate(T0, T0, low).append_whole(out);
                Op::Add.registers(T1, T1, T0).append(WIDTH, out);
                Op::Jalr.immediate(ZERO, T1, low).append_whole(out);
            }
        }
    }

    fn pad(bytes: u32, out: &mut Vec<u8>) {
        (0..bytes / 2).for_each(|_| Op::Addi.alone().append(WIDTH, out));
    }
}

#[cfg(test)]
mod tests {
    use farrier_machine::LabelUse as _;

    use super::*;

    /// Every size is tried for every distance that it may be asked to span.
    #[test]
    fn forms_have_their_sizes_at_every_limit() {
        let a0 = Register::new(10).unwrap();
        let branches = [[a0, ZERO], [a0, a0]].map(|compared| LabelUse::branch(Op::Bne, compared));
        let limits = [1 << 8, 1 << 11, 1 << 12, 1 << 20, 32 << 20];
        let near = limits.into_iter().flat_map(|limit| (-4..=4).map(move |by| limit + 2 * by));
        let distances: Vec<i32> = near.collect();
        for how in branches.into_iter().chain([LabelUse::Jump]) {
            for sign in [1, -1] {
                for (at, &sized_for) in distances.iter().enumerate() {
                    let size = how.size(sign * sized_for);
                    for &distance in &distances[..=at] {
                        let mut out = Vec::new();
                        how.encode(size, sign * distance, &mut out);
                        assert_eq!(out.len(), size as usize, "{how:?} {sign} {distance}");
                    }
                }
            }
        }
    }
}
