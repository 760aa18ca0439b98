//! Short sequences that put any integer in a register, with no other register and no memory.

use super::{Imm12, Op, Register, Width, Word, fits};

/// What the least regular 64-bit value takes, and one more for a candidate that loses.
const MAX_STEPS: usize = 9;

/// The instructions that make one integer. Each but the first reads the one before it.
#[derive(Clone, Copy, Debug)]
pub struct LoadImmediate {
    steps: [(Op, i32); MAX_STEPS],
    len: usize,
}

impl LoadImmediate {
    /// The sequence for `value`; none unless a register holds it, signed or unsigned.
    pub fn new(width: Width, value: i64) -> Option<Self> {
        let is_held = width == Width::Rv64 || fits(value, 32) || value >> 32 == 0;
        is_held.then(|| Self::wrapping(width, value))
    }

    /// The sequence for the bits of `value` that a register holds.
    #[inline]
    pub(crate) fn wrapping(width: Width, value: i64) -> Self {
        match width {
            Width::Rv32 => Self::word(Op::Addi, value as i32),
            _ if fits(value, 32) => Self::word(Op::Addiw, value as i32),
            // Zero extension needs such a mask again and again.
            _ if value & value.wrapping_add(1) == 0 => {
                Self::first(Op::Addi, -1).then(Op::Srli, value.leading_zeros() as i32)
            }
            _ => Self::shortest(value),
        }
    }

    fn shortest(value: i64) -> Self {
        let mut best = Self::by_digits(value);
        let (above, below) = (value.leading_zeros(), value.trailing_zeros());
        let raised = value << above;
        for (start, op, count) in [
            (value >> below, Op::Slli, below),
            (raised | !(-1 << above), Op::Srli, above),
            (raised, Op::Srli, above),
        ] {
            let candidate = Self::by_digits(start).then(op, count as i32);
            if candidate.len < best.len {
                best = candidate;
            }
        }
        best
    }

    /// Its instructions, which write only `to`.
    pub fn words(&self, to: Register) -> impl ExactSizeIterator<Item = Word> {
        self.steps[..self.len].iter().enumerate().map(move |(at, &(op, value))| match op {
            Op::Lui => Word(op as u32 | to.at(7) | value as u32),
            _ => op.immediate(to, if at == 0 { Register::ZERO } else { to }, Imm12(value as i16)),
        })
    }

    fn first(op: Op, value: i32) -> Self {
        Self { steps: [(op, value); MAX_STEPS], len: 1 }
    }

    fn then(mut self, op: Op, value: i32) -> Self {
        if value != 0 {
            self.steps[self.len] = (op, value);
            self.len += 1;
        }
        self
    }

    fn word(add: Op, value: i32) -> Self {
        match Imm12::split(value.into()) {
            (0, _) => Self::first(Op::Addi, value),
            (high, low) => Self::first(Op::Lui, high as i32).then(add, low.0.into()),
        }
    }

    /// Takes twelve bits at a time from the bottom, and skips runs of zeros.
    fn by_digits(value: i64) -> Self {
        if let Ok(word) = i32::try_from(value) {
            return Self::word(Op::Addiw, word);
        }
        let (high, low) = Imm12::split(value);
        let mut count = high.trailing_zeros();
        // `lui` supplies twelve of the zeros for nothing.
        if !fits(high >> count, 12) && fits(high >> (count - 12), 32) {
            count -= 12;
        }
        Self::by_digits(high >> count).then(Op::Slli, count as i32).then(Op::Addi, low.0.into())
    }
}
