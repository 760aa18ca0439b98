//! The shuffles that NEON does with one instruction, on both instruction sets.

/// A way to pick lanes from a first and a second vector. A lane has `1 << size` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// Sixteen bytes of the two joined, from this one on. From 0, it is a copy of the first.
    Ext(u8),
    /// One lane of the first, in every lane.
    Dup { size: u8, lane: u8 },
    /// The lanes of the first, reversed within each group of `1 << group` bytes.
    Reverse { size: u8, group: u8 },
    /// The lanes of the lower (0) or upper (1) halves, alternating.
    Zip { size: u8, part: u8 },
    /// The even (0) or odd (1) lanes of the first, then of the second.
    Unzip { size: u8, part: u8 },
    /// The even (0) or odd (1) lanes, alternating.
    Transpose { size: u8, part: u8 },
    /// The first, with one lane replaced by one of the second.
    Insert { size: u8, to: u8, from: u8 },
}

impl Pattern {
    /// The pattern of a shuffle's byte numbers, and which operands are its first and its second.
    pub(crate) fn of(mut bytes: [u8; 16], has_same_operands: bool) -> Option<(Self, [usize; 2])> {
        if has_same_operands {
            bytes = bytes.map(|byte| byte % 16);
        }
        let start = bytes[0] % 16;
        let regular = (0..4).rev().flat_map(|size| {
            let pairs = (0..2).flat_map(move |part| {
                [
                    Self::Zip { size, part },
                    Self::Unzip { size, part },
                    Self::Transpose { size, part },
                ]
            });
            let reversals = (size + 1..4).map(move |group| Self::Reverse { size, group });
            [Self::Dup { size, lane: start >> size }].into_iter().chain(reversals).chain(pairs)
        });
        // These come last because they overwrite an operand.
        let insertions = (0..4).flat_map(|size| {
            let from = move |to: u8| (bytes[usize::from(to << size)] % 16) >> size;
            (0..16 >> size).map(move |to| Self::Insert { size, to, from: from(to) })
        });
        let mut candidates = [Self::Ext(start)].into_iter().chain(regular).chain(insertions);
        candidates.find_map(|pattern| Some((pattern, pattern.operands(bytes)?)))
    }

    /// The operands with which it gives these bytes, if any do.
    fn operands(self, bytes: [u8; 16]) -> Option<[usize; 2]> {
        let mut operands = [None; 2];
        for (at, wanted) in (0..).zip(bytes) {
            let (source, operand) = (self.source(at), usize::from(wanted >= 16));
            let known = operands[usize::from(source / 16)].get_or_insert(operand);
            if source % 16 != wanted % 16 || *known != operand {
                return None;
            }
        }
        let first = operands[0]?;
        Some([first, operands[1].unwrap_or(first)])
    }

    /// Where a byte of the result comes from: below 16 the first vector, else the second.
    fn source(self, byte: u8) -> u8 {
        let by_lane = |size: u8, source: &dyn Fn(u8, u8) -> u8| {
            (source(byte >> size, 16 >> size) << size) + byte % (1 << size)
        };
        match self {
            Self::Ext(start) => start + byte,
            Self::Reverse { size, group } => byte ^ ((1 << group) - (1 << size)),
            Self::Dup { size, lane } => by_lane(size, &|_, _| lane),
            Self::Zip { size, part } => {
                by_lane(size, &|lane, lanes| lane % 2 * lanes + part * lanes / 2 + lane / 2)
            }
            Self::Unzip { size, part } => by_lane(size, &|lane, _| 2 * lane + part),
            Self::Transpose { size, part } => {
                by_lane(size, &|lane, lanes| lane % 2 * lanes + lane / 2 * 2 + part)
            }
            Self::Insert { size, to, from } => {
                by_lane(size, &|lane, lanes| if lane == to { lanes + from } else { lane })
            }
        }
    }
}
