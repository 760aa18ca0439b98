//! LLVM's bitstream: nested blocks of records, which abbreviations compress.

use std::ops::Range;

use super::fields::Fields;
use crate::error::{Error, OrMalformed, Position, Result, require};

/// LLVM's own have a dozen at most. Without a limit, two bits could stand for any number of fields.
const MAX_ABBREVIATION_FIELDS: u64 = 64;
const CUT_SHORT: &str = "the file ends within a block: it is cut short or damaged";

/// How a scalar is stored. All encodings are read alike, since a CPU would often guess a branch on
/// them wrong: the bits under the mask join the preset ones, and only an escape among those needs more.
#[derive(Clone, Copy, Debug)]
struct Scalar {
    preset: u64,
    width: u32,
    mask: u32,
    escape: u64,
}

impl Scalar {
    const CHAR6: Self = Self { preset: 1 << 6, escape: 1 << 6, ..Self::fixed(6) };

    const fn literal(value: u64) -> Self {
        Self { preset: value, ..Self::fixed(0) }
    }

    const fn fixed(width: u32) -> Self {
        Self { preset: 0, width, mask: ((1u64 << width) - 1) as u32, escape: 0 }
    }

    const fn variable(width: u32) -> Self {
        Self { escape: 1 << (width - 1), ..Self::fixed(width) }
    }
}

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Scalar(Scalar),
    Array,
    Blob,
}

#[derive(Clone, Copy, Debug)]
enum Tail {
    Nothing,
    Array(Scalar),
    Blob,
}

#[derive(Debug)]
pub(super) struct Abbreviation {
    code: Scalar,
    scalars: Box<[Scalar]>,
    tail: Tail,
}

/// The abbreviations that every block of a kind starts with, by the kind's number.
#[derive(Debug, Default)]
pub(super) struct BlockInfo([Vec<Abbreviation>; 32]);

/// A block that has been met, and not read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) id: u64,
    width: u32,
    /// In bits, as `end` is.
    start: usize,
    end: usize,
}

impl Header {
    /// The whole file, after its magic number.
    pub(super) fn of_file(bytes: &[u8]) -> Self {
        Self { id: u64::MAX, width: 2, start: 32, end: bytes.len() * 8 }
    }

    pub(super) fn bytes(self) -> usize {
        (self.end - self.start) / 8
    }
}

pub(super) enum Entry {
    End,
    /// The reader has gone past it.
    Block(Header),
    Record(u32),
}

/// A position in bits. A loop works on a copy, which can then stay in registers.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    /// At least 57 bits. Past the end of the file they are zeros, which `next` then finds.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let (start, bytes) = (self.at / 8, self.bytes);
        let whole = bytes.get(start..start + 8).and_then(|word| word.try_into().ok());
        let word = whole.unwrap_or_else(|| padded(bytes.get(start..).unwrap_or_default()));
        u64::from_le_bytes(word) >> (self.at % 8)
    }

    /// Up to 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let bits = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        bits
    }

    /// Chunks whose top bit says that another follows.
    #[inline(always)]
    fn variable(&mut self, width: u32) -> u64 {
        let first = self.fixed(width);
        if first >> (width - 1) == 0 { first } else { self.further_chunks(first, width) }
    }

    /// Bits past the 64th are dropped.
    #[inline(always)]
    fn further_chunks(&mut self, first: u64, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let (mut number, mut weight) = (first ^ more, more);
        loop {
            let chunk = self.fixed(width);
            number |= (chunk & (more - 1)).wrapping_mul(weight);
            if chunk & more == 0 {
                return number;
            }
            weight = weight.wrapping_mul(more);
        }
    }

    #[inline(always)]
    fn scalar(&mut self, scalar: &Scalar) -> u64 {
        const CHARACTERS: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        let bits = self.peek() & u64::from(scalar.mask) | scalar.preset;
        self.at += scalar.width as usize;
        match (bits & scalar.escape, scalar.preset) {
            (0, _) => bits,
            (_, 0) => self.further_chunks(bits, scalar.width),
            _ => CHARACTERS[bits as usize % 64].into(),
        }
    }

    /// A count of things that each take a bit or more, up to `end`.
    #[inline(always)]
    fn count(&mut self, end: usize) -> Result<usize> {
        let count = self.variable(6);
        require(count <= end.saturating_sub(self.at) as u64, CUT_SHORT)?;
        Ok(count as usize)
    }
}

/// Room for the fields of a record. It never shrinks, so that to fill it is only to store.
#[derive(Debug, Default)]
pub(crate) struct FieldBuffer {
    room: Vec<u64>,
    len: usize,
}

impl FieldBuffer {
    /// Those of the last record.
    #[inline]
    pub(super) fn fields(&self) -> Fields<'_> {
        Fields(&self.room[..self.len])
    }

    /// Keeps `start` fields, and gives the places of `count` more.
    #[inline(always)]
    fn places(&mut self, start: usize, count: usize) -> &mut [u64] {
        self.len = start + count;
        if self.len > self.room.len() {
            self.grow();
        }
        &mut self.room[start..self.len]
    }

    #[cold]
    fn grow(&mut self) {
        self.room.resize(self.len, 0);
    }
}

/// Reads one block.
pub(super) struct Reader<'a> {
    cursor: Cursor<'a>,
    end: usize,
    width: u32,
    /// The byte at which the last entry started.
    pub(super) entry_start: usize,
    shared: &'a [Abbreviation],
    own: Vec<Abbreviation>,
    /// The last record's.
    pub(super) blob: Range<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8], header: Header, info: &'a BlockInfo) -> Self {
        let Header { id, width, start: at, end } = header;
        let shared = info.0.get(id as usize).map_or(&[][..], Vec::as_slice);
        Self {
            cursor: Cursor { bytes, at },
            end,
            width,
            entry_start: at / 8,
            shared,
            own: Vec::new(),
            blob: 0..0,
        }
    }

    pub(super) fn position(&self) -> Position {
        Position::Byte(self.entry_start)
    }

    /// Whether there is no room for another block.
    pub(super) fn is_exhausted(&self) -> bool {
        self.cursor.at + 64 > self.end
    }

    /// The next entry. A record's fields replace those in `fields`.
    #[inline(always)]
    pub(super) fn next(&mut self, fields: &mut FieldBuffer) -> Result<Entry> {
        loop {
            let (mut cursor, end) = (self.cursor, self.end);
            self.entry_start = cursor.at / 8;
            let code = match cursor.fixed(self.width) as usize {
                number @ 4.. => {
                    let own = || self.own.get(number - 4 - self.shared.len());
                    let abbreviation = self.shared.get(number - 4).or_else(own);
                    let abbreviation = abbreviation.or_malformed("no such abbreviation")?;
                    abbreviation.expand(&mut cursor, end, fields, &mut self.blob)?
                }
                3 => {
                    let (code, count) = (cursor.variable(6), cursor.count(end)?);
                    for field in fields.places(0, count) {
                        *field = cursor.variable(6);
                    }
                    code
                }
                number => {
                    self.cursor = cursor;
                    let Some(entry) = self.structure(number)? else { continue };
                    return Ok(entry);
                }
            };
            self.cursor.at = cursor.at;
            require(cursor.at <= end, CUT_SHORT)?;
            return Ok(Entry::Record(code as u32));
        }
    }

    /// Reads what is no record. The definition of an abbreviation gives no entry.
    #[inline(never)]
    fn structure(&mut self, number: usize) -> Result<Option<Entry>> {
        let entry = match number {
            0 => Some(Entry::End),
            1 => Some(Entry::Block(self.header()?)),
            _ => {
                let abbreviation = self.abbreviation()?;
                self.own.push(abbreviation);
                None
            }
        };
        require(self.cursor.at <= self.end, CUT_SHORT)?;
        Ok(entry)
    }

    /// Calls `visit` with each record, and passes over nested blocks. Errors get their position.
    pub(super) fn for_each_record(
        mut self,
        fields: &mut FieldBuffer,
        mut visit: impl FnMut(u32, Fields<'_>, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut read = || loop {
            match self.next(fields)? {
                Entry::End => return Ok(()),
                Entry::Block(_) => {}
                Entry::Record(code) => {
                    let blob = std::mem::take(&mut self.blob);
                    visit(code, fields.fields(), blob)?;
                }
            }
        };
        read().map_err(|error: Error| error.at(self.position()))
    }

    fn header(&mut self) -> Result<Header> {
        let (id, width) = (self.cursor.variable(8), self.cursor.variable(4));
        require((2..=32).contains(&width), "a block's abbreviations have a bad width")?;
        self.cursor.at = self.cursor.at.next_multiple_of(32);
        let bits = self.cursor.fixed(32) * 32;
        require(bits <= self.end.saturating_sub(self.cursor.at) as u64, CUT_SHORT)?;
        let start = self.cursor.at;
        self.cursor.at += bits as usize;
        Ok(Header { id, width: width as u32, start, end: self.cursor.at })
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        const BAD: &str = "an abbreviation is malformed";
        let count = self.cursor.variable(5);
        require((1..=MAX_ABBREVIATION_FIELDS).contains(&count), BAD)?;
        let mut read = || {
            if self.cursor.fixed(1) == 1 {
                return Some(Encoding::Scalar(Scalar::literal(self.cursor.variable(8))));
            }
            Some(match self.cursor.fixed(3) {
                kind @ (1 | 2) => Encoding::Scalar(match (kind, self.cursor.variable(5)) {
                    (_, 0) => Scalar::literal(0),
                    (1, width @ ..=32) => Scalar::fixed(width as u32),
                    (2, width @ 2..=32) => Scalar::variable(width as u32),
                    _ => return None,
                }),
                3 => Encoding::Array,
                4 => Encoding::Scalar(Scalar::CHAR6),
                5 => Encoding::Blob,
                _ => return None,
            })
        };
        let all: Box<[_]> = (0..count).map(|_| read()).collect::<Option<_>>().or_malformed(BAD)?;
        let (head, tail) = match *all {
            [ref head @ .., Encoding::Blob] => (head, Tail::Blob),
            [ref head @ .., Encoding::Array, Encoding::Scalar(element)] if element.width > 0 => {
                (head, Tail::Array(element))
            }
            _ => (&all[..], Tail::Nothing),
        };
        let mut scalars =
            head.iter().map(|&it| if let Encoding::Scalar(it) = it { Some(it) } else { None });
        let code = scalars.next().flatten().or_malformed(BAD)?;
        Ok(Abbreviation { code, scalars: scalars.collect::<Option<_>>().or_malformed(BAD)?, tail })
    }
}

impl Abbreviation {
    /// Reads a record of a block that stops at `end`, and gives its code.
    #[inline(always)]
    fn expand(
        &self,
        cursor: &mut Cursor<'_>,
        end: usize,
        fields: &mut FieldBuffer,
        blob: &mut Range<usize>,
    ) -> Result<u64> {
        let code = if self.code.width == 0 { self.code.preset } else { cursor.scalar(&self.code) };
        for (field, scalar) in fields.places(0, self.scalars.len()).iter_mut().zip(&self.scalars) {
            *field = cursor.scalar(scalar);
        }
        match &self.tail {
            Tail::Nothing => {}
            Tail::Array(element) => {
                for field in fields.places(self.scalars.len(), cursor.count(end)?) {
                    *field = cursor.scalar(element);
                }
            }
            Tail::Blob => {
                let length = cursor.count(end)?;
                let start = cursor.at.next_multiple_of(32) / 8;
                require(length <= (end / 8).saturating_sub(start), CUT_SHORT)?;
                *blob = start..start + length;
                cursor.at = (blob.end * 8).next_multiple_of(32);
            }
        }
        Ok(code)
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 8] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
}

impl BlockInfo {
    pub(super) fn read(bytes: &[u8], header: Header) -> Result<Self> {
        const SET_BLOCK: u32 = 1;
        let (none, mut info) = (Self::default(), Self::default());
        let (mut reader, mut fields) = (Reader::new(bytes, header, &none), FieldBuffer::default());
        let mut kind = usize::MAX;
        loop {
            let entry = reader.next(&mut fields).map_err(|it| it.at(reader.position()))?;
            let defined = std::mem::take(&mut reader.own);
            info.0.get_mut(kind).into_iter().zip([defined]).for_each(|(all, new)| all.extend(new));
            match entry {
                Entry::End => return Ok(info),
                Entry::Record(SET_BLOCK) => kind = fields.fields().next_or_zero() as usize,
                _ => {}
            }
        }
    }
}

/// `count` numbers in chunks of six bits, as the lengths of metadata's strings are stored.
pub(super) fn lengths(bytes: &[u8], count: u64) -> Result<impl Iterator<Item = u64>> {
    require(count <= bytes.len() as u64 * 8 / 6, CUT_SHORT)?;
    let mut cursor = Cursor { bytes, at: 0 };
    Ok((0..count).map(move |_| cursor.variable(6)))
}
