//! The bits that the spellings of numbers stand for.

use crate::limits::MAX_INTEGER_BITS;
use crate::model::types::Float;

/// An integer of this width, as little-endian bytes. Bits past the width mean nothing.
pub(super) fn integer(word: &str, bits: u32) -> Option<Vec<u8>> {
    let (digits, radix) = match word.strip_prefix("u0x").or(word.strip_prefix("s0x")) {
        Some(digits) => (digits, 16),
        None => (word.strip_prefix('-').unwrap_or(word), 10),
    };
    if digits.is_empty() || digits.len() > MAX_INTEGER_BITS as usize {
        return None;
    }
    let mut bytes = vec![0u8; bits.min(MAX_INTEGER_BITS).div_ceil(8).max(8) as usize];
    let mut multiply_add = |factor: u32, mut carry: u32, flip: u8| {
        for byte in &mut bytes {
            carry += u32::from(*byte ^ flip) * factor;
            (*byte, carry) = (carry as u8, carry >> 8);
        }
        carry == 0
    };
    for digit in digits.chars() {
        multiply_add(radix, digit.to_digit(radix)?, 0).then_some(())?;
    }
    if word.starts_with('-') {
        (bits <= MAX_INTEGER_BITS).then(|| multiply_add(1, 1, 0xff))?;
    }
    Some(bytes)
}

/// Decimals, and hexadecimals without a letter, spell a `double`, also for a `float`.
pub(super) fn float(word: &str, float: Float) -> Option<u128> {
    let hexadecimal = |prefix| u128::from_str_radix(word.strip_prefix(prefix)?, 16).ok();
    let double = || match hexadecimal("0x") {
        Some(bits) => bits.try_into().ok(),
        None => word.contains('.').then(|| word.parse().ok().map(f64::to_bits))?,
    };
    match float {
        Float::Half => hexadecimal("0xH").or_else(|| narrowed(double()?, 5, 10)),
        Float::Brain => hexadecimal("0xR").or_else(|| narrowed(double()?, 8, 7)),
        Float::Single => narrowed(double()?, 8, 23),
        Float::Double => double().map(u128::from),
        Float::X87 => hexadecimal("0xK"),
        // The lower half comes first.
        Float::Quad => hexadecimal("0xL").map(|bits| bits.rotate_left(64)),
    }
}

/// A double in a narrower format, if that holds it exactly. A NaN keeps its payload.
fn narrowed(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u128> {
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i32, double & ((1 << 52) - 1));
    let (top, dropped) = ((1 << exponent_bits) - 1, 52 - fraction_bits);
    let (exponent, significand, shift) = match exponent - 1023 + top / 2 {
        _ if exponent == 0x7ff => (top, fraction, dropped),
        _ if exponent == 0 => (0, fraction, 63),
        biased if biased >= top => return None,
        biased @ 1.. => (biased, fraction, dropped),
        biased => (0, fraction | 1 << 52, (dropped + biased.unsigned_abs() + 1).min(63)),
    };
    let head = double >> 63 << exponent_bits | exponent as u64;
    let bits = head << fraction_bits | significand >> shift;
    (significand.trailing_zeros() >= shift).then_some(bits.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_keep_their_bits() {
        assert_eq!(float("1.000000e+00", Float::Single), Some(0x3f80_0000));
        assert_eq!(float("-0.000000e+00", Float::Single), Some(0x8000_0000));
        assert_eq!(float("0x36A0000000000000", Float::Single), Some(1));
        assert_eq!(float("0x7FF4000000000000", Float::Single), Some(0x7fa0_0000));
        assert_eq!(float("2.0", Float::Half), Some(0x4000));
        assert_eq!(float("0.1", Float::Single), None);
        assert_eq!(
            float("0xL00000000000000013FFF000000000000", Float::Quad),
            Some(0x3fff << 112 | 1)
        );
    }

    #[test]
    fn integers_fill_their_width() {
        assert_eq!(integer("-2", 128).unwrap(), (-2i128).to_le_bytes());
        assert_eq!(integer("u0xff", 8).unwrap(), 255u64.to_le_bytes());
        assert_eq!(integer("18446744073709551616", 64), None);
    }
}
