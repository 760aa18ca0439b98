//! What the registers hold at a block's boundary. Every live value that is in none is in its slot.
//!
//! A snapshot is a few chunks of 16 registers, the same ones throughout a function. So taking one
//! is a plain copy, and two are compared a chunk at a time, with no branch per register.

use crate::function::{Block, Edge, Function};
use crate::operand::VReg;
use crate::reg_set::{AllocReg, CLASSES, Mask, RegSet, set_bits};
use crate::reg_tables::RegTables;
use crate::table::grow;

pub(crate) const CHUNK_REGS: usize = 16;

/// Some registers of one chunk, a bit each.
pub(crate) type ChunkMask = u16;

/// The bit of each register in a [`ChunkMask`].
static WEIGHTS: [u32; CHUNK_REGS] = {
    let (mut weights, mut at) = ([0; CHUNK_REGS], 0);
    while at < CHUNK_REGS {
        (weights[at], at) = (1 << at, at + 1);
    }
    weights
};

/// The value in each of the 256 registers. That of an empty register is stale.
pub(crate) type Holders = [[VReg; CHUNK_REGS]; 256 / CHUNK_REGS];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    pub(crate) values: [VReg; CHUNK_REGS],
    /// No value is in two of these.
    pub(crate) held: ChunkMask,
    /// Those whose value is in its slot too, or is a constant.
    pub(crate) stored: ChunkMask,
    pub(crate) first: AllocReg,
}

/// A value in its one register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resident {
    pub(crate) value: VReg,
    pub(crate) reg: AllocReg,
    pub(crate) is_stored: bool,
}

/// The part of a set that lies in the chunk which begins at `first`.
#[inline(always)]
pub(crate) fn part(set: &RegSet, first: AllocReg) -> ChunkMask {
    (set[first.class()] >> first.rank()) as ChunkMask
}

impl Chunk {
    /// The registers that hold the value which `values` has for them.
    #[inline(always)]
    pub(crate) fn matching(&self, values: &[VReg; CHUNK_REGS]) -> ChunkMask {
        // Known weights would be folded into scalar code, at twice the length of the vector code.
        let weights = std::hint::black_box(&WEIGHTS);
        let lanes = self.values.iter().zip(values).zip(weights);
        let equal = lanes
            .fold(0, |equal, ((a, b), weight)| equal | weight & u32::from(a == b).wrapping_neg());
        equal as ChunkMask & self.held
    }

    #[inline(always)]
    pub(crate) fn resident(&self, at: usize) -> Resident {
        let (value, is_stored) = (self.values[at % CHUNK_REGS], self.stored >> at & 1 != 0);
        Resident { value, reg: self.first.after(at), is_stored }
    }

    #[inline(always)]
    pub(crate) fn residents(&self, regs: ChunkMask) -> impl Iterator<Item = Resident> {
        set_bits(regs.into()).map(|at| self.resident(at))
    }
}

#[inline(always)]
pub(crate) fn find(snapshot: &[Chunk], value: VReg) -> Option<Resident> {
    for chunk in snapshot {
        let found = chunk.matching(&[value; CHUNK_REGS]);
        if found != 0 {
            return Some(chunk.resident(found.trailing_zeros() as usize));
        }
    }
    None
}

pub(crate) fn held(snapshot: &[Chunk]) -> RegSet {
    let mut held = RegSet::default();
    snapshot.iter().for_each(|chunk| {
        held[chunk.first.class()] |= Mask::from(chunk.held) << chunk.first.rank()
    });
    held
}

#[derive(Debug, Default)]
pub(crate) struct Snapshots {
    /// The first register of each chunk of a snapshot.
    layout: Vec<AllocReg>,
    chunks: Vec<Chunk>,
    /// By block, the first chunk at its top. Only merges have one.
    pub(crate) entries: Vec<u32>,
    /// By block, the first chunk after its terminator, unless it only falls into the next.
    pub(crate) exits: Vec<u32>,
    /// By edge and chunk: the registers at the source whose values are live at the target, and
    /// about which the edges disagree. Only for edges forward to a merge that has such registers.
    disputed: Vec<ChunkMask>,
}

impl Snapshots {
    pub(crate) fn reset(&mut self, function: &Function, regs: &RegTables) {
        grow(&mut self.entries, function.block_count() as usize, 0);
        grow(&mut self.exits, function.block_count() as usize, 0);
        self.chunks.clear();
        self.layout.clear();
        for class in CLASSES.into_iter().filter(|&class| function.has_class[class]) {
            let ranks = (0..regs.all[class].trailing_ones() as usize).step_by(CHUNK_REGS);
            ranks.for_each(|rank| self.layout.push(AllocReg::first(class, 1 << rank)));
        }
        grow(&mut self.disputed, function.edge_count() as usize * self.layout.len(), 0);
    }

    #[inline]
    pub(crate) fn take(&mut self, holders: &Holders, held: &RegSet, stored: &RegSet) -> u32 {
        let id = self.chunks.len() as u32;
        self.chunks.extend(self.layout.iter().map(|&first| Chunk {
            values: holders[first.index() / CHUNK_REGS],
            held: part(held, first),
            stored: part(stored, first),
            first,
        }));
        id
    }

    /// The number of chunks in a snapshot.
    #[inline(always)]
    pub(crate) fn width(&self) -> usize {
        self.layout.len()
    }

    #[inline(always)]
    pub(crate) fn exit_chunk(&self, block: Block, index: usize) -> &Chunk {
        &self.chunks[self.exits[block as usize] as usize + index]
    }

    #[inline(always)]
    pub(crate) fn disputed(&self, edge: Edge, index: usize) -> ChunkMask {
        self.disputed[edge as usize * self.layout.len() + index]
    }

    #[inline(always)]
    pub(crate) fn set_disputed(&mut self, edge: Edge, index: usize, regs: ChunkMask) {
        self.disputed[edge as usize * self.layout.len() + index] = regs;
    }

    #[inline(always)]
    pub(crate) fn entry(&self, block: Block) -> &[Chunk] {
        &self.chunks[self.entries[block as usize] as usize..][..self.layout.len()]
    }

    #[inline(always)]
    pub(crate) fn exit(&self, block: Block) -> &[Chunk] {
        &self.chunks[self.exits[block as usize] as usize..][..self.layout.len()]
    }
}
