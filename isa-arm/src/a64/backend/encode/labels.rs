//! Instructions that refer to a label. Each has one short form, and one long one that spans any
//! function.

use farrier_machine::regalloc::Reg;

use super::in_range;
use crate::a64::backend::abi::SCRATCH;
use crate::a64::backend::inst::TestedBits;
use crate::a64::encoder::*;
use crate::condition::Cond;

#[derive(Clone, Copy, Debug)]
pub(crate) enum LabelUse {
    Jump,
    If(Cond),
    On {
        reg: Reg,
        part: TestedBits,
        if_zero: bool,
    },
    /// Puts the label's address in a register.
    Address(Reg),
    /// Loads what is at the label.
    Literal(Literal, Reg),
}

impl LabelUse {
    /// The one instruction, or the branch on the opposite condition.
    #[inline]
    fn short(self, distance: i64, is_negated: bool) -> u32 {
        match self {
            Self::Jump => in_range(Jump::B.op(distance)).encode(),
            Self::If(cond) => in_range(branch_if(cond.negated_if(is_negated), distance)).encode(),
            Self::On { reg, part, if_zero } => {
                let op = match (part, if_zero != is_negated) {
                    (TestedBits::Whole(width), true) => OnZero::Cbz.op(width, distance),
                    (TestedBits::Whole(width), false) => OnZero::Cbnz.op(width, distance),
                    (TestedBits::Bit(bit), true) => OnBit::Tbz.op(bit, distance),
                    (TestedBits::Bit(bit), false) => OnBit::Tbnz.op(bit, distance),
                };
                in_range(op).encode(reg)
            }
            Self::Address(to) => in_range(Relative::Adr.op(distance)).encode(to),
            Self::Literal(load, to) => in_range(load.op(distance)).encode(to),
        }
    }
}

/// Makes an address without knowing which page the code will be in.
fn far_address(to: Reg, distance: i64) -> [u32; 3] {
    let op = if distance < 0 { Sum::Sub } else { Sum::Add };
    let step = (distance / 2 / 0x1000).clamp(-0xfff, 0xfff) * 0x1000;
    let advance = in_range(op.immediate(Width::X, step.unsigned_abs())).encode(to, to);
    [LabelUse::Address(to).short(distance - 2 * step, false), advance, advance]
}

impl farrier_machine::LabelUse for LabelUse {
    #[inline]
    fn size(self, distance: i32) -> u32 {
        let (reach, long) = match self {
            Self::Jump => return 4,
            Self::On { part: TestedBits::Bit(_), .. } => (32 << 10, 8),
            Self::If(_) | Self::On { .. } => (1 << 20, 8),
            Self::Address(_) => (1 << 20, 12),
            Self::Literal(..) => (1 << 20, 16),
        };
        if distance.unsigned_abs() < reach { 4 } else { long }
    }

    #[inline]
    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        let distance = i64::from(distance);
        let mut put = |word: u32| out.extend_from_slice(&word.to_le_bytes());
        match self {
            _ if size == 4 => put(self.short(distance, false)),
            Self::Address(to) => far_address(to, distance).into_iter().for_each(put),
            Self::Literal(load, to) => {
                far_address(SCRATCH, distance).into_iter().for_each(&mut put);
                let load = match load {
                    Literal::LdrX => Transfer::LdrX,
                    Literal::LdrS => Transfer::LdrS,
                    Literal::LdrD => Transfer::LdrD,
                    Literal::LdrQ => Transfer::LdrQ,
                };
                put(in_range(load.offset(0)).encode(to, SCRATCH));
            }
            _ => {
                put(self.short(8, true));
                put(Self::Jump.short(distance - 4, false));
            }
        }
    }

    fn pad(bytes: u32, out: &mut Vec<u8>) {
        let nop = System::Nop.op().encode().to_le_bytes();
        out.extend(nop.into_iter().cycle().take(bytes as usize));
    }
}

#[cfg(test)]
mod tests {
    use farrier_machine::LabelUse as _;

    use super::*;
    use crate::a64::backend::abi::LINK;

    /// Where the instructions lead, as the CPU would work it out.
    fn follow(words: &[u32]) -> i64 {
        let field = |word: u32, from: u32, bits: u32| {
            i64::from((word >> from << (32 - bits)) as i32 >> (32 - bits))
        };
        let (mut reached, mut skip) = (0, None);
        for (at, &word) in (0..).step_by(4).zip(words) {
            match word >> 24 {
                0x14..=0x17 => reached = at + 4 * field(word, 0, 26),
                0x36 | 0x37 | 0xb6 | 0xb7 => skip = Some(4 * field(word, 5, 14)),
                0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => skip = Some(4 * field(word, 5, 19)),
                0x10 | 0x58 => reached = 4 * field(word, 5, 19),
                0x91 => reached += i64::from(word >> 10 & 0xfff) << 12,
                0xd1 => reached -= i64::from(word >> 10 & 0xfff) << 12,
                _ => assert_eq!(word, 0xf940_021e, "ldr x30, [x16]"),
            }
        }
        match (skip, words.len()) {
            (Some(target), 1) => target,
            _ => {
                assert!(skip.is_none_or(|skip| skip == 8));
                reached
            }
        }
    }

    fn words(how: LabelUse, size: u32, distance: i32) -> Vec<u32> {
        let mut bytes = Vec::new();
        how.encode(size, distance, &mut bytes);
        assert_eq!(bytes.len(), size as usize);
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    #[test]
    fn every_form_reaches_its_label() {
        let on = |part| LabelUse::On { reg: LINK, part, if_zero: true };
        let branches = [
            LabelUse::Jump,
            LabelUse::If(Cond::Lt),
            on(TestedBits::Whole(Width::X)),
            on(TestedBits::Bit(3)),
        ];
        let data = [LabelUse::Address(LINK), LabelUse::Literal(Literal::LdrX, LINK)];
        for how in branches.into_iter().chain(data) {
            for limit in [8, 32 << 10, 1 << 20, (32 << 20) - 4] {
                for distance in
                    [limit - 4, limit, limit + 4].into_iter().flat_map(|far| [far, -far])
                {
                    for size in [how.size(distance), how.size(32 << 20)] {
                        assert_eq!(follow(&words(how, size, distance)), distance.into(), "{how:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn a_long_branch_skips_on_the_opposite_condition() {
        let on = |part, if_zero| LabelUse::On { reg: LINK, part, if_zero };
        let pairs = [TestedBits::Whole(Width::W), TestedBits::Bit(63)]
            .map(|part| (on(part, true), on(part, false)));
        for (long, short) in
            pairs.into_iter().chain([(LabelUse::If(Cond::Hi), LabelUse::If(Cond::Ls))])
        {
            assert_eq!(words(long, 8, 1 << 21)[..1], words(short, 4, 8));
        }
    }
}
