//! Instructions and fields that refer to a label, in all their lengths.

use crate::encoder::{Assembler, Cond};

#[derive(Clone, Copy, Debug)]
pub(in crate::backend) enum LabelUse {
    Jump(Option<Cond>),
    /// A 32-bit field that holds the label's distance from itself, plus this.
    Distance(i8),
}

impl farrier_machine::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i32) -> u32 {
        match self {
            Self::Jump(_) if i8::try_from(distance - 2).is_ok() => 2,
            Self::Jump(cond) => 5 + u32::from(cond.is_some()),
            Self::Distance(_) => 4,
        }
    }

    #[inline]
    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        match self {
            Self::Jump(cond) if size == 2 => {
                Assembler::trusted(out).jump_short(cond, (distance - 2) as i8)
            }
            Self::Jump(cond) => Assembler::trusted(out).jump(cond, distance - size as i32),
            Self::Distance(bias) => {
                out.extend_from_slice(&(distance + i32::from(bias)).to_le_bytes())
            }
        }
    }

    fn pad(bytes: u32, out: &mut Vec<u8>) {
        Assembler::trusted(out).nops(bytes as usize);
    }
}
