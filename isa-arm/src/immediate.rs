//! The constants that one float or vector move can materialise. Both instruction sets have the same
//! ones, and differ only in where the fields go.

/// A float with a sign, three bits of exponent and four of fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatImmediate(u8);

impl FloatImmediate {
    /// The immediate for the `f32` with these bits.
    pub fn single(bits: u32) -> Option<Self> {
        let fits = bits << 13 == 0 && matches!(bits >> 25 & 0x3f, 0x1f | 0x20);
        fits.then_some(Self((bits >> 24 & 0x80 | bits >> 19 & 0x7f) as u8))
    }

    /// The immediate for the `f64` with these bits.
    pub fn double(bits: u64) -> Option<Self> {
        let fits = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0xff | 0x100);
        fits.then_some(Self((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u8))
    }

    /// The eight bits that an instruction holds.
    pub const fn byte(self) -> u8 {
        self.0
    }
}

/// 64 bits that a vector move makes from one byte, and repeats to fill its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VectorImmediate {
    /// The `op` field, which mostly inverts.
    pub op: bool,
    /// The `cmode` field: the width of a lane, and where in it the byte goes.
    pub cmode: u8,
    /// The byte.
    pub byte: u8,
}

impl VectorImmediate {
    /// The immediate for these bits.
    pub fn new(bits: u64) -> Option<Self> {
        let (bytes, word) = (bits.to_le_bytes(), bits as u32);
        if bytes.iter().all(|&byte| byte == 0 || byte == 0xff) {
            let byte = bytes.iter().rev().fold(0, |mask, byte| mask << 1 | byte & 1);
            return Some(Self { op: true, cmode: 0b1110, byte });
        }
        if bits != bits.rotate_left(32) {
            return None;
        }
        if word == word.rotate_left(8) {
            return Some(Self { op: false, cmode: 0b1110, byte: bytes[0] });
        }
        let float = FloatImmediate::single(word);
        Self::shifted(word, false)
            .or_else(|| Self::shifted(!word, true))
            .or(float.map(|float| Self { op: false, cmode: 0b1111, byte: float.0 }))
    }

    fn shifted(word: u32, op: bool) -> Option<Self> {
        /// Each `cmode`, with what it multiplies the byte by and the ones that it adds.
        const FORMS: [(u8, u32, u32); 8] = [
            (0b0000, 1, 0),
            (0b0010, 1 << 8, 0),
            (0b0100, 1 << 16, 0),
            (0b0110, 1 << 24, 0),
            (0b1000, 0x0001_0001, 0),
            (0b1010, 0x0100_0100, 0),
            (0b1100, 1 << 8, 0xff),
            (0b1101, 1 << 16, 0xffff),
        ];
        FORMS.iter().find_map(|&(cmode, factor, ones)| {
            let byte = (word >> factor.trailing_zeros()) as u8;
            (u32::from(byte) * factor + ones == word).then_some(Self { op, cmode, byte })
        })
    }
}
