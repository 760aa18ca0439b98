//! The fields of a record, and how they store numbers and text.

use crate::error::{OrMalformed, Result, require};

/// The fields of a record that have not been taken.
pub(super) struct Fields<'a>(pub(super) &'a [u64]);

impl<'a> Fields<'a> {
    const TOO_FEW: &'static str = "a record has too few fields";

    #[inline]
    pub(super) fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().or_malformed(Self::TOO_FEW)
    }

    /// A number that counts or names something. One that is too large stays so.
    #[inline]
    pub(super) fn number(&mut self) -> Result<u32> {
        Ok(self.next()?.try_into().unwrap_or(u32::MAX))
    }

    #[inline]
    pub(super) fn next_or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub(super) fn take(&mut self, count: u64) -> Result<&'a [u64]> {
        let count = count.try_into().unwrap_or(usize::MAX);
        self.0.split_off(..count).or_malformed(Self::TOO_FEW)
    }

    /// The fields that are left, with zeros for those that a writer may leave out.
    pub(super) fn padded<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.next_or_zero())
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Passes over a range of integers of this width.
    pub(super) fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words =
            if bits > 64 { self.next().map(|it| (it >> 32) + (it & 0xffff_ffff))? } else { 2 };
        self.take(words).map(drop)
    }
}

pub(super) fn bytes_of(fields: &[u64]) -> impl Iterator<Item = u8> {
    fields.iter().map(|&field| field as u8)
}

pub(super) fn text_of(fields: &[u64]) -> String {
    String::from_utf8_lossy(&Vec::from_iter(bytes_of(fields))).into_owned()
}

/// A number whose lowest bit is its sign.
#[inline]
pub(crate) fn signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 1 => (field >> 1).wrapping_neg(),
        _ => field >> 1,
    }
}

/// An alignment, which is stored as 1 more than its logarithm, or as 0.
#[inline]
pub(super) fn alignment(field: u64) -> Result<u32> {
    require(field <= 32, "an alignment is too large")?;
    Ok((1u64 << field >> 1) as u32)
}
