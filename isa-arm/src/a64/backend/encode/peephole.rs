//! Peephole state: what the last instructions computed, so that the next need not repeat them.

use farrier_machine::regalloc::Reg;

use super::{Out, put};
use crate::a64::backend::abi::SCRATCH;
use crate::a64::encoder::{Pair, Sp, Transfer};

/// A result that a later instruction may use again.
#[derive(Clone, Copy)]
pub(super) enum Reusable {
    Flags,
    /// The address in the scratch register.
    Address,
}

/// A load or store relative to the stack pointer.
#[derive(Clone, Copy)]
struct FrameAccess {
    op: Transfer,
    data: Reg,
    offset: i32,
    /// Where its instruction ends.
    end: usize,
}

#[derive(Default)]
pub(crate) struct PeepholeState {
    /// For each result, the instruction that gave it, or 0.
    words: [u32; 2],
    /// For each result, the register numbers that may have been written since, in either bank.
    written: [u32; 2],
    frame_access: Option<FrameAccess>,
}

impl PeepholeState {
    #[inline]
    pub(super) fn note_write(&mut self, number: u32) {
        self.written = self.written.map(|mask| mask | 1 << (number % 32));
    }

    #[inline]
    pub(super) fn forget_flags(&mut self) {
        self.words[Reusable::Flags as usize] = 0;
    }
}

/// Emits an instruction that reads only `Rn` and `Rm`, unless its result is still there.
#[inline]
pub(super) fn put_once(e: &mut Out<'_>, result: Reusable, word: u32) {
    let (n, m, scratch) = (word >> 5 & 31, word >> 16 & 31, u32::from(SCRATCH.number()));
    let (holder, at) = (if let Reusable::Address = result { scratch } else { n }, result as usize);
    let is_intact = e.state.written[at] & (1 << n | 1 << m | 1 << holder) == 0;
    if !(e.state.words[at] == word && is_intact) {
        put(e, word);
        (e.state.words[at], e.state.written[at]) = (if n == scratch { 0 } else { word }, 0);
    }
}

/// Makes the last instruction do this access to the frame as well, if the two are a pair. If not,
/// the caller emits it as one instruction.
#[inline]
pub(super) fn join_pair(e: &mut Out<'_>, op: Transfer, data: Reg, offset: i32) -> bool {
    let start = e.bytes.len();
    let this = FrameAccess { op, data, offset, end: start + 4 };
    let last = e.state.frame_access.replace(this);
    let Some(word) = last.filter(|last| last.end == start).and_then(|last| pair(last, this)) else {
        return false;
    };
    e.bytes[start - 4..].copy_from_slice(&word.to_le_bytes());
    e.state.note_write(data.number().into());
    e.state.frame_access = None;
    true
}

fn pair(a: FrameAccess, b: FrameAccess) -> Option<u32> {
    // Classes that share a bank can name one register in two ways.
    let are_two = a.data.number() != b.data.number();
    let op = match a.op {
        Transfer::LdrX if are_two => Pair::LdpX,
        Transfer::LdrD if are_two => Pair::LdpD,
        Transfer::StrX => Pair::StpX,
        Transfer::StrD => Pair::StpD,
        _ => return None,
    };
    let (low, high) = if a.offset < b.offset { (a, b) } else { (b, a) };
    let op = op.offset(low.offset).filter(|_| a.op == b.op && high.offset == low.offset + 8)?;
    Some(op.encode(low.data, Sp, high.data))
}
