//! What the registers hold at a block's boundary. Every live value that is in none is in its slot.
//!
//! A snapshot is a few pages of 16 registers, the same ones throughout a function. So taking one is
//! a plain copy, and two are compared a page at a time, with no branch per register.

use crate::function::{Block, Function};
use crate::operand::VReg;
use crate::reg_tables::{AllocReg, CLASSES, Mask, RegSet, RegTables, set_bits};
use crate::table::grow;

pub(crate) const PAGE_REGS: usize = 16;

/// Some registers of one page, a bit each.
pub(crate) type PageMask = u16;

/// The bit of each register in a [`PageMask`].
static WEIGHTS: [u32; PAGE_REGS] = {
    let (mut weights, mut at) = ([0; PAGE_REGS], 0);
    while at < PAGE_REGS {
        (weights[at], at) = (1 << at, at + 1);
    }
    weights
};

/// The value in each of the 256 registers. That of an empty register is stale.
pub(crate) type Holders = [[VReg; PAGE_REGS]; 256 / PAGE_REGS];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Page {
    pub(crate) values: [VReg; PAGE_REGS],
    /// No value is in two of these.
    pub(crate) held: PageMask,
    /// Those whose value is in its slot too, or is a constant.
    pub(crate) stored: PageMask,
    pub(crate) first: AllocReg,
}

/// A value in its one register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resident {
    pub(crate) value: VReg,
    pub(crate) reg: AllocReg,
    pub(crate) is_stored: bool,
}

/// The part of a set that lies in the page which begins at `first`.
#[inline(always)]
pub(crate) fn part(set: &RegSet, first: AllocReg) -> PageMask {
    (set[first.class()] >> first.rank()) as PageMask
}

impl Page {
    /// The registers that hold the value which `values` has for them.
    #[inline(always)]
    pub(crate) fn matching(&self, values: &[VReg; PAGE_REGS]) -> PageMask {
        // Known weights would be folded into scalar code, at twice the length of the vector code.
        let weights = std::hint::black_box(&WEIGHTS);
        let lanes = self.values.iter().zip(values).zip(weights);
        let equal = lanes
            .fold(0, |equal, ((a, b), weight)| equal | weight & u32::from(a == b).wrapping_neg());
        equal as PageMask & self.held
    }

    #[inline(always)]
    pub(crate) fn resident(&self, at: usize) -> Resident {
        let (value, is_stored) = (self.values[at % PAGE_REGS], self.stored >> at & 1 != 0);
        Resident { value, reg: self.first.after(at), is_stored }
    }

    #[inline(always)]
    pub(crate) fn residents(&self, regs: PageMask) -> impl Iterator<Item = Resident> {
        set_bits(regs.into()).map(|at| self.resident(at))
    }
}

#[inline(always)]
pub(crate) fn find(snapshot: &[Page], value: VReg) -> Option<Resident> {
    for page in snapshot {
        let found = page.matching(&[value; PAGE_REGS]);
        if found != 0 {
            return Some(page.resident(found.trailing_zeros() as usize));
        }
    }
    None
}

#[inline(always)]
pub(crate) fn holds(snapshot: &[Page], reg: AllocReg, value: VReg) -> bool {
    snapshot.iter().any(|page| {
        let at = reg.index().wrapping_sub(page.first.index());
        page.values.get(at) == Some(&value) && page.held >> at & 1 != 0
    })
}

pub(crate) fn held(snapshot: &[Page]) -> RegSet {
    let mut held = RegSet::default();
    snapshot
        .iter()
        .for_each(|page| held[page.first.class()] |= Mask::from(page.held) << page.first.rank());
    held
}

#[derive(Debug, Default)]
pub(crate) struct Snapshots {
    /// The first register of each page of a snapshot.
    layout: Vec<AllocReg>,
    pages: Vec<Page>,
    /// By block, the first page at its top. Only merges have one.
    pub(crate) entries: Vec<u32>,
    /// By block, the first page after its terminator, unless it only falls into the next.
    pub(crate) exits: Vec<u32>,
}

impl Snapshots {
    pub(crate) fn reset(&mut self, function: &Function, regs: &RegTables) {
        grow(&mut self.entries, function.block_count() as usize, 0);
        grow(&mut self.exits, function.block_count() as usize, 0);
        self.pages.clear();
        self.layout.clear();
        for class in CLASSES.into_iter().filter(|&class| function.has_class[class]) {
            let ranks = (0..regs.all[class].trailing_ones() as usize).step_by(PAGE_REGS);
            ranks.for_each(|rank| self.layout.push(AllocReg::first(class, 1 << rank)));
        }
    }

    #[inline]
    pub(crate) fn take(&mut self, holders: &Holders, held: &RegSet, stored: &RegSet) -> u32 {
        let id = self.pages.len() as u32;
        self.pages.extend(self.layout.iter().map(|&first| Page {
            values: holders[first.index() / PAGE_REGS],
            held: part(held, first),
            stored: part(stored, first),
            first,
        }));
        id
    }

    #[inline(always)]
    pub(crate) fn entry(&self, block: Block) -> &[Page] {
        &self.pages[self.entries[block as usize] as usize..][..self.layout.len()]
    }

    #[inline(always)]
    pub(crate) fn exit(&self, block: Block) -> &[Page] {
        &self.pages[self.exits[block as usize] as usize..][..self.layout.len()]
    }
}
