//! The last resort for a heavily constrained instruction: a backtracking search for its registers.
//!
//! It ignores what the registers hold, except to try a value's own register first, so it fails only
//! if the instruction is impossible on an empty machine or the search runs past its bound.

use crate::error::Error;
use crate::function::{Function, Inst};
use crate::operand::{Constraint, Operand, VReg};
use crate::reg_set::{AllocReg, Mask, RegSet, prefer};
use crate::reg_tables::RegTables;
use crate::registers::{Class, Reg};

/// The most registers tried for one instruction.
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
    /// Whether the two may have overlapping registers, which are identical if `is_same`.
    fn can_share(&self, other: &Self, is_same: bool) -> bool {
        let overwrites = |a: &Self, b: &Self| a.is_written_early || a.writes && b.is_read_late;
        let both_read = self.reads != VReg::NONE && other.reads != VReg::NONE;
        !(self.writes && other.writes || overwrites(self, other) || overwrites(other, self))
            && (!both_read || is_same && self.reads == other.reads)
    }
}

/// A register for each operand that needs one of its own. A tied definition goes with its input.
#[cold]
pub(crate) fn search(
    function: &Function,
    regs: &RegTables,
    inst: Inst,
    clobbers: &RegSet,
    preferred: impl Fn(Operand) -> Mask,
) -> Result<Vec<Option<Reg>>, Error> {
    let operands = function.operands(inst);
    let mut requests: Vec<Request> = (0..operands.len())
        .filter_map(|position| request(function, regs, operands, position, clobbers))
        .map(|request| Request { preferred: preferred(operands[request.position]), ..request })
        .collect();
    let size = |request: &Request| std::cmp::Reverse(regs.slot_bytes[request.class]);
    requests.sort_by_key(|request| (request.allowed.count_ones(), size(request)));
    let chosen = backtrack(regs, &requests).ok_or(Error::Impossible { inst })?;
    let mut registers = vec![None; operands.len()];
    for (request, reg) in requests.iter().zip(chosen) {
        registers[request.position] = Some(regs.physical(reg));
    }
    Ok(registers)
}

fn request(
    function: &Function,
    regs: &RegTables,
    operands: &[Operand],
    position: usize,
    clobbers: &RegSet,
) -> Option<Request> {
    let operand = operands[position];
    let value = function.values.get(operand.value().index())?;
    let tie = operands.iter().copied().find(|def| {
        matches!(def.constraint(), Constraint::Reuse(input) if usize::from(input) == position)
    });
    let def = if operand.is_def() { Some(operand) } else { tie };
    let is_read_late = !operand.is_def() && operand.is_late();
    let mut allowed = match operand.constraint() {
        Constraint::Reuse(_) | Constraint::Slot => return None,
        Constraint::RegOrSlot if tie.is_none() && !value.is_constant => return None,
        constraint => regs.allowed(constraint, value.class),
    };
    let is_fixed = matches!(operand.constraint(), Constraint::Fixed(_));
    if is_read_late || def.is_some() && !is_fixed {
        allowed &= !clobbers[value.class];
    }
    Some(Request {
        position,
        class: value.class,
        allowed,
        preferred: 0,
        reads: if operand.is_def() { VReg::NONE } else { operand.value() },
        is_read_late,
        writes: def.is_some(),
        is_written_early: def.is_some_and(|def| !def.is_late()),
    })
}

fn backtrack(regs: &RegTables, requests: &[Request]) -> Option<Vec<AllocReg>> {
    let mut chosen = Vec::new();
    // For each choice made, the registers that are left to try.
    let mut alternatives = Vec::new();
    let mut left = None;
    for _ in 0..MAX_TRIES {
        let Some(request) = requests.get(chosen.len()) else { return Some(chosen) };
        let options = left.take().unwrap_or_else(|| options(regs, requests, &chosen));
        if options == 0 {
            chosen.pop()?;
            left = alternatives.pop();
        } else {
            let reg = AllocReg::first(request.class, prefer(options, request.preferred));
            chosen.push(reg);
            alternatives.push(options & !reg.bit());
        }
    }
    None
}

/// The registers that the next request could have beside those already chosen.
fn options(regs: &RegTables, requests: &[Request], chosen: &[AllocReg]) -> Mask {
    let request = &requests[chosen.len()];
    let mut options = request.allowed;
    for (other, &reg) in requests.iter().zip(chosen) {
        if !request.can_share(other, false) {
            let same = if request.can_share(other, true) { reg.bit() } else { 0 };
            options &= !regs.overlaps(reg)[request.class] | same;
        }
    }
    options
}
