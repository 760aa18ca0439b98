//! Terminators, and the arguments on their edges.
//!
//! The walk only lists the transfers, since it meets a loop's back edge before its header.

use std::ops::Range;

use super::{OnePass, Walk};
use crate::allocation::{Allocation, Edit};
use crate::error::Error;
use crate::function::{Edge, Function};
use crate::moves::{Endpoint, Move};
use crate::operand::VReg;
use crate::reg_set::{AllocReg, RegSet, prefer};
use crate::reg_tables::RegTables;
use crate::table::NONE;

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    edge: Edge,
    value: VReg,
    /// Its register, unless it is in its slot or is yet to be made.
    from: Option<AllocReg>,
    /// [`VReg::NONE`] for the store of a terminator's result, which runs ahead of the others.
    param: VReg,
}

impl Walk<'_> {
    /// Passes the arguments of a bare terminator, whose own uses have their registers by now.
    #[inline(never)]
    pub(super) fn pass_arguments(&mut self, edges: Range<Edge>) {
        for edge in edges {
            let (arguments, target) =
                (self.function.edge_args(edge), self.function.edge_target(edge));
            if arguments.is_empty() {
                continue;
            }
            let is_walked = self.function.blocks[target as usize].inst > self.inst;
            for (&value, &param) in arguments.iter().zip(self.function.params(target)) {
                let wanted = self.values[param.index()];
                let to = self.arrivals[param.index()].filter(|_| is_walked);
                let from = match to {
                    None if is_walked && wanted.slot == NONE => continue,
                    None if is_walked => self.leave_argument(value, param),
                    _ => self.locate_argument(value, param, to),
                };
                if from.is_none() || from != to {
                    self.unfinished.transfers.push(Transfer { edge, value, from, param });
                }
            }
        }
    }

    /// For a parameter that arrives in its slot: an argument that has no register is best there
    /// already.
    #[inline]
    fn leave_argument(&mut self, value: VReg, param: VReg) -> Option<AllocReg> {
        let known = &mut self.values[value.index()];
        if known.reg.is_none() && !known.is_constant {
            known.need_slot(self.inst, &mut self.dominance);
            self.slots.hint(value, param);
        }
        known.reg
    }

    /// Assigns a register, best the parameter's, if one is free that costs no save.
    #[inline]
    fn locate_argument(
        &mut self,
        value: VReg,
        param: VReg,
        to: Option<AllocReg>,
    ) -> Option<AllocReg> {
        let known = self.values[value.index()];
        if known.reg.is_some() || known.is_constant {
            return known.reg;
        }
        let wanted = to.map_or(0, AllocReg::bit);
        let free = self.free(known.class) & (wanted | !self.regs.callee_saved[known.class]);
        if free == 0 || value == param {
            self.values[value.index()].need_slot(self.inst, &mut self.dominance);
            return None;
        }
        let reg = AllocReg::first(known.class, prefer(free, wanted));
        self.assign(value, reg);
        Some(reg)
    }

    /// Places a terminator that no assignment may pass. Every argument goes through its slot.
    #[inline(never)]
    pub(super) fn exit_through_slots(&mut self, edges: Range<Edge>) -> Result<(), Error> {
        let (function, inst) = (self.function, self.inst);
        for argument in edges.clone().flat_map(|edge| function.edge_args(edge)) {
            let known = &mut self.values[argument.index()];
            if !known.is_constant {
                known.need_slot(inst, &mut self.dominance);
            }
        }
        self.place_general(function.summaries[inst as usize])?;
        for edge in edges {
            for (index, def) in function.operand_range(inst).zip(function.operands(inst)) {
                let (value, from) = (def.value(), self.regs.located(self.locations[index]));
                if def.is_def() && from.is_some() && self.values[value.index()].slot != NONE {
                    self.unfinished.transfers.push(Transfer {
                        edge,
                        value,
                        from,
                        param: VReg::NONE,
                    });
                }
            }
            let params = function.params(function.edge_target(edge));
            for (&value, &param) in function.edge_args(edge).iter().zip(params) {
                self.unfinished.transfers.push(Transfer { edge, value, from: None, param });
            }
        }
        Ok(())
    }
}

impl OnePass {
    #[inline(never)]
    pub(super) fn write_edges(
        &mut self,
        function: &Function,
        regs: &RegTables,
        out: &mut Allocation,
    ) {
        let (values, arrivals) = (self.values.as_slice(), self.arrivals.as_slice());
        for mut transfers in self.unfinished.transfers.chunk_by(|a, b| a.edge == b.edge) {
            let (edge, start) = (transfers[0].edge, out.edge_edits.len() as u32);
            while let [Transfer { value, from: Some(reg), param: VReg::NONE, .. }, rest @ ..] =
                transfers
            {
                let (from, to) = (regs.physical(*reg), values[value.index()].slot);
                out.edge_edits.push(Edit::Store { from, to });
                transfers = rest;
            }
            let moves = transfers.iter().filter_map(|transfer| {
                let (value, param) =
                    (values[transfer.value.index()], values[transfer.param.index()]);
                let from = match transfer.from {
                    Some(reg) => Endpoint::Reg(reg),
                    None if value.is_constant => Endpoint::Constant(transfer.value),
                    None => Endpoint::Slot(value.slot),
                };
                let slot = (param.slot != NONE).then_some(Endpoint::Slot(param.slot));
                let to = arrivals[transfer.param.index()].map(Endpoint::Reg).or(slot)?;
                Some(Move { from, to, class: value.class })
            });
            let occupied = || {
                let mut occupied = RegSet::default();
                let params = function.params(function.edge_target(edge)).iter();
                params
                    .filter_map(|param| arrivals[param.index()])
                    .for_each(|reg| occupied.insert(reg));
                occupied
            };
            self.sequencer.sequence(moves, occupied, regs, &mut out.edge_edits);
            out.edge_ranges[edge as usize] = (start, out.edge_edits.len() as u32);
        }
    }
}
