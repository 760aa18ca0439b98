//! The interpreter's memory: separate objects, with gaps between them that no access may touch.

use std::ops::Range;

/// The least distance between two objects.
const GAP: u64 = 64;

#[derive(Debug)]
struct Object {
    start: u64,
    bytes: Vec<u8>,
    is_writable: bool,
}

/// The data objects and stack of an [`Interpreter`](super::Interpreter).
#[derive(Debug)]
pub struct Memory {
    /// By rising address. The stack's come last, so they come and go at the end.
    objects: Vec<Object>,
    base: u64,
}

impl Memory {
    /// The addresses that all objects must fit in.
    const SPAN: u64 = 1 << 30;

    pub(super) fn new(base: u64) -> Self {
        Self { objects: Vec::new(), base }
    }

    /// The address of a new object full of `fill`, if there is room.
    pub(super) fn allocate(&mut self, size: u64, align: u32, fill: u8) -> Option<u64> {
        let end =
            self.objects.last().map_or(self.base, |last| last.start + last.bytes.len() as u64);
        // An odd multiple, so that no access can count on more alignment than was asked for.
        let start = (end + GAP).next_multiple_of(2 * u64::from(align)) + u64::from(align);
        (start.checked_add(size)? <= self.base + Self::SPAN).then(|| {
            self.objects.push(Object {
                start,
                bytes: vec![fill; size as usize],
                is_writable: true,
            });
            start
        })
    }

    /// Writes bytes, even into an object that is only read.
    pub(super) fn initialise(&mut self, address: u64, bytes: &[u8]) -> Option<()> {
        let (object, range) = self.locate(address, bytes.len() as u64)?;
        self.objects[object].bytes[range].copy_from_slice(bytes);
        Some(())
    }

    pub(super) fn protect(&mut self, address: u64) {
        if let Some((object, _)) = self.locate(address, 0) {
            self.objects[object].is_writable = false;
        }
    }

    /// The number of objects, which [`Self::release`] can go back to.
    pub(super) fn mark(&self) -> usize {
        self.objects.len()
    }

    pub(super) fn release(&mut self, mark: usize) {
        self.objects.truncate(mark);
    }

    fn locate(&self, address: u64, size: u64) -> Option<(usize, Range<usize>)> {
        let index =
            self.objects.partition_point(|object| object.start <= address).checked_sub(1)?;
        let start = address - self.objects[index].start;
        let end = start.checked_add(size)?;
        (end <= self.objects[index].bytes.len() as u64)
            .then_some((index, start as usize..end as usize))
    }

    /// These bytes, if they lie in one object.
    pub fn bytes(&self, address: u64, size: u64) -> Option<&[u8]> {
        self.locate(address, size).map(|(object, range)| &self.objects[object].bytes[range])
    }

    /// These bytes, if they lie in one writable object.
    pub fn bytes_mut(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let (object, range) = self.locate(address, size)?;
        let object = &mut self.objects[object];
        object.is_writable.then(|| &mut object.bytes[range])
    }

    /// The little-endian number in up to 16 bytes.
    pub fn read(&self, address: u64, size: u8) -> Option<u128> {
        let mut bytes = [0; 16];
        bytes.get_mut(..size.into())?.copy_from_slice(self.bytes(address, size.into())?);
        Some(u128::from_le_bytes(bytes))
    }

    /// Writes up to 16 low bytes of a number, or none.
    pub fn write(&mut self, address: u64, size: u8, bits: u128) -> Option<()> {
        self.bytes_mut(address, size.into())?
            .copy_from_slice(bits.to_le_bytes().get(..size.into())?);
        Some(())
    }
}
