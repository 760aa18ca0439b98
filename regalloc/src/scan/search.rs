//! The last resort for a tight instruction: a backtracking search for a bin per operand.
//!
//! It ignores what the bins hold, except to try a value's own bin first, so it fails only if the
//! instruction is impossible on an empty machine or the search runs past its bound.

use super::instruction::Operands;
use super::{Locks, Scan};
use crate::analysis::values::demands;
use crate::bins::{Bin, BinSet, Mask, prefer};
use crate::{Class, Constraint, Error, Operand, VReg};

/// The most bins tried for one instruction.
const MAX_TRIES: usize = 1 << 20;

/// A use, a definition, or a definition with the use that it is tied to.
#[derive(Clone, Copy)]
struct Request {
    position: usize,
    class: Class,
    allowed: Mask,
    preferred: Mask,
    /// The value read, or [`VReg::NONE`].
    reads: VReg,
    is_read_late: bool,
    writes: bool,
    is_written_early: bool,
}

impl Request {
    /// Whether the two may have overlapping bins, which are identical if `is_same`.
    fn can_share(&self, other: &Self, is_same: bool) -> bool {
        let spoils = |a: &Self, b: &Self| a.is_written_early || a.writes && b.is_read_late;
        let both_read = self.reads != VReg::NONE && other.reads != VReg::NONE;
        !(self.writes && other.writes || spoils(self, other) || spoils(other, self))
            && (!both_read || is_same && self.reads == other.reads)
    }
}

impl Scan<'_> {
    #[cold]
    pub(super) fn search_and_retry(
        &mut self,
        operands: Operands,
        clobbers: BinSet,
    ) -> Result<(), Error> {
        let impossible = Error::Impossible { inst: self.inst };

        operands.defs().for_each(|(_, def)| self.release(def.value()));
        while self.draft.slot_operands.pop_if(|(at, _)| *at as usize >= operands.first).is_some() {}

        let requests = self.requests(operands, &clobbers);
        let Some(chosen) = self.search(&requests) else { return Err(impossible) };
        // The search has kept an early tied definition alone, so it can now pass for a late one.
        // What may stay in a slot is read late, which keeps it out of that definition's bin.
        let relax = |&operand: &Operand| match operand.constraint() {
            Constraint::Reuse(_) => operand.late(),
            Constraint::RegOrSlot if !operand.is_def() => operand.late(),
            _ => operand,
        };
        let mut list: Vec<Operand> = operands.list.iter().map(relax).collect();
        for (request, bin) in requests.iter().zip(chosen) {
            list[request.position] = operands.list[request.position].fixed(self.bins.reg(bin));
        }
        self.locks = Locks { is_searched: true, ..Locks::default() };
        self.locks.clobber(clobbers);
        let operands = Operands { list: &list, first: operands.first };
        self.attempt(operands, demands::FIXED | demands::EARLY_DEF).ok_or(impossible)
    }

    /// What needs a bin, tightest first.
    fn requests(&self, operands: Operands, clobbers: &BinSet) -> Vec<Request> {
        let mut requests = Vec::new();
        for (position, &operand) in operands.list.iter().enumerate() {
            let Some(tracked) = self.tracked.get(operand.value().index()) else { continue };
            let tie = operands.ties().find(|&(_, input)| input == position).map(|(def, _)| def);
            let def = if operand.is_def() { Some(operand) } else { tie };
            let is_read_late = !operand.is_def() && operand.is_late();
            let mut allowed = match operand.constraint() {
                Constraint::Reuse(_) | Constraint::Slot => continue,
                Constraint::RegOrSlot if tie.is_none() && !tracked.is_constant => continue,
                Constraint::Fixed(reg) if reg.class() == tracked.class => {
                    self.bins.of(reg).map_or(0, Bin::bit)
                }
                Constraint::Fixed(_) => 0,
                _ => self.allowed(operand),
            };
            let is_fixed = matches!(operand.constraint(), Constraint::Fixed(_));
            if is_read_late || def.is_some() && !is_fixed {
                allowed &= !clobbers[tracked.class];
            }
            requests.push(Request {
                position,
                class: tracked.class,
                allowed,
                preferred: if operand.is_def() { self.free(tracked.class) } else { tracked.bins },
                reads: if operand.is_def() { VReg::NONE } else { operand.value() },
                is_read_late,
                writes: def.is_some(),
                is_written_early: def.is_some_and(|def| !def.is_late()),
            });
        }
        let size = |request: &Request| std::cmp::Reverse(self.bins.slot_bytes[request.class]);
        requests.sort_by_key(|request| (request.allowed.count_ones(), size(request)));
        requests
    }

    fn search(&self, requests: &[Request]) -> Option<Vec<Bin>> {
        let mut chosen = Vec::new();
        // For each choice made, the bins that are left to try.
        let mut alternatives = Vec::new();
        let mut left = None;
        for _ in 0..MAX_TRIES {
            let Some(request) = requests.get(chosen.len()) else { return Some(chosen) };
            let options = left.take().unwrap_or_else(|| self.options(requests, &chosen));
            if options == 0 {
                chosen.pop()?;
                left = alternatives.pop();
            } else {
                let bin = Bin::first(request.class, prefer(options, request.preferred));
                chosen.push(bin);
                alternatives.push(options & !bin.bit());
            }
        }
        None
    }

    /// The bins that the next request could have beside those already chosen.
    fn options(&self, requests: &[Request], chosen: &[Bin]) -> Mask {
        let request = &requests[chosen.len()];
        let mut options = request.allowed;
        for (other, &bin) in requests.iter().zip(chosen) {
            if !request.can_share(other, false) {
                let same = if request.can_share(other, true) { bin.bit() } else { 0 };
                options &= !self.bins.overlaps(bin)[request.class] | same;
            }
        }
        options
    }
}
