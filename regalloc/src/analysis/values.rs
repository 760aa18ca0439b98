//! One walk over the code that finds each value's definition, uses, weight and wishes.

use std::ops::{Index, IndexMut};

use super::flow::Flow;
use super::{NONE, Position, early};
use crate::bins::{Bin, Bins};
use crate::{Block, Class, Constraint, Error, Function, Inst, Operand, VReg};

/// What an instruction asks for beyond early uses and late definitions, as bits.
pub(crate) mod demands {
    pub(crate) const FIXED: u8 = 1;
    pub(crate) const REUSE: u8 = 2;
    pub(crate) const EARLY_DEF: u8 = 4;
    /// A combination that only the search handles.
    pub(crate) const SEARCH: u8 = 8;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    /// Where it is defined: 0 for a constant, [`NONE`] if nowhere.
    pub(crate) start: Position,
    /// Just past its last use in linear order, or past its definition if it has none.
    pub(crate) end: Position,
    pub(crate) block: Block,
    pub(crate) first_use: u32,
    pub(crate) last_use: u32,
    /// The summed frequency of the instructions that define and use it.
    pub(crate) weight: f32,
    /// A value whose register it would like: the result it is tied to, or a parameter it feeds.
    pub(crate) partner: VReg,
    /// The value that stands for its bundle.
    pub(crate) leader: VReg,
    /// The register of its first fixed use.
    pub(crate) wanted: Option<Bin>,
    /// The register of its fixed definition.
    pub(crate) given: Option<Bin>,
    pub(crate) class: Class,
    pub(crate) is_constant: bool,
    /// It is used outside the block that defines it.
    pub(crate) is_global: bool,
    pub(crate) is_param: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    /// [`VReg::NONE`] if the use gains nothing from finding the value in a register.
    pub(crate) value: VReg,
    /// Just past the moment of the use. An edge's arguments are used at the end of its source.
    pub(crate) end: Position,
    pub(crate) block: Block,
    /// The value's next use in linear order.
    pub(crate) next: u32,
    pub(crate) frequency: f32,
}

/// Two values between which a move is needed unless they share a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Affinity {
    pub(crate) from: VReg,
    pub(crate) to: VReg,
    /// The use of `from` as an edge's argument, or [`NONE`] for a reused input.
    pub(crate) argument_use: u32,
    pub(crate) frequency: f32,
}

#[derive(Debug, Default)]
pub(crate) struct Values {
    pub(crate) list: Vec<Value>,
    /// In linear order.
    pub(crate) uses: Vec<Use>,
    pub(crate) affinities: Vec<Affinity>,
    /// For each instruction, its [`demands`].
    pub(crate) demands: Vec<u8>,
    /// The instructions with a fixed operand, other than terminators.
    pub(crate) fixed_insts: Vec<Inst>,
    pub(crate) globals: Vec<VReg>,
}

impl Index<VReg> for Values {
    type Output = Value;

    #[inline]
    fn index(&self, value: VReg) -> &Value {
        &self.list[value.index()]
    }
}

impl IndexMut<VReg> for Values {
    #[inline]
    fn index_mut(&mut self, value: VReg) -> &mut Value {
        &mut self.list[value.index()]
    }
}

/// Where the walk stands.
#[derive(Clone, Copy)]
struct Place {
    block: Block,
    inst: Inst,
    frequency: f32,
}

impl Values {
    /// The use at `index` and the later uses of the same value.
    #[inline]
    pub(crate) fn uses_from(&self, index: u32) -> impl Iterator<Item = &Use> {
        let at = |index: u32| self.uses.get(index as usize);
        std::iter::successors(at(index), move |usage| at(usage.next))
    }

    pub(crate) fn compute(
        &mut self,
        function: &Function,
        bins: &Bins,
        flow: &Flow,
    ) -> Result<(), Error> {
        self.reset(function);
        for block in 0..function.block_count() {
            let facts = flow.block(block);
            for &param in function.params(block) {
                let (value, start) = (&mut self[param], early(facts.start));
                (value.start, value.end, value.block) = (start, start + 1, block);
                value.is_param = true;
            }
            for inst in facts.start..facts.end {
                let place = Place { block, inst, frequency: facts.frequency };
                let demands = self.visit_inst(function.operands(inst), bins, place)?;
                self.demands.push(demands);
                if demands & demands::FIXED != 0 && inst + 1 != facts.end {
                    self.fixed_insts.push(inst);
                }
            }
            for edge in function.edges(block) {
                let args = function.edge_args(edge);
                if !args.is_empty() {
                    let frequency = flow.edge_frequency(edge);
                    let place = Place { block, inst: facts.end - 1, frequency };
                    self.visit_arguments(args, function.params(function.edge_target(edge)), place)?;
                }
            }
        }
        Ok(())
    }

    fn reset(&mut self, function: &Function) {
        self.uses.clear();
        self.affinities.clear();
        self.demands.clear();
        self.fixed_insts.clear();
        self.globals.clear();
        self.list.clear();
        self.list.extend(function.values.iter().enumerate().map(|(index, info)| Value {
            start: if info.is_constant { 0 } else { NONE },
            end: 0,
            block: NONE,
            first_use: NONE,
            last_use: NONE,
            weight: 0.0,
            partner: VReg::NONE,
            leader: VReg(index as u32),
            wanted: None,
            given: None,
            class: info.class,
            is_constant: info.is_constant,
            is_global: info.is_constant,
            is_param: false,
        }));
    }

    #[inline]
    fn visit_inst(&mut self, operands: &[Operand], bins: &Bins, place: Place) -> Result<u8, Error> {
        let mut demands = 0;
        for &operand in operands {
            let (value, moment) = (operand.value(), early(place.inst) + operand.is_late() as u32);
            if value == VReg::NONE {
                continue;
            }
            if operand.is_def() {
                let defined = &mut self[value];
                (defined.start, defined.end) = (moment, early(place.inst + 1));
                (defined.block, defined.weight) = (place.block, place.frequency);
                demands |= if operand.is_late() { 0 } else { demands::EARLY_DEF };
            } else {
                self.add_use(value, moment + 1, place)?;
            }
            match operand.constraint() {
                Constraint::Fixed(reg) => demands |= self.note_fixed(operand, bins.of(reg)),
                Constraint::Reuse(position) => {
                    let input = operands[usize::from(position)];
                    self.note_reuse(input.value(), value, place);
                    let is_plain = operand.is_late() && position < 64;
                    demands |= demands::REUSE | if is_plain { 0 } else { demands::SEARCH };
                }
                _ => {}
            }
        }
        Ok(demands)
    }

    #[inline]
    fn add_use(&mut self, value: VReg, end: Position, place: Place) -> Result<(), Error> {
        let Place { block, inst, frequency } = place;
        let index = self.uses.len() as u32;
        let used = &mut self.list[value.index()];
        if used.block != block && !used.is_global {
            if used.start == NONE {
                return Err(Error::Undefined { inst, value });
            }
            used.is_global = true;
            self.globals.push(value);
        }
        used.end = used.end.max(end);
        used.weight += frequency;
        match self.uses.get_mut(std::mem::replace(&mut used.last_use, index) as usize) {
            Some(previous) => previous.next = index,
            None => used.first_use = index,
        }
        self.uses.push(Use { value, end, block, next: NONE, frequency });
        Ok(())
    }

    /// Moving a constant into place costs as much as making it there.
    fn discount_if_constant(&mut self, value: VReg) -> bool {
        let Value { is_constant, last_use, .. } = self[value];
        if is_constant {
            self.uses[last_use as usize].value = VReg::NONE;
        }
        is_constant
    }

    fn note_fixed(&mut self, operand: Operand, bin: Option<Bin>) -> u8 {
        let value = &mut self[operand.value()];
        if bin.is_none_or(|bin| bin.class() != value.class) {
            return demands::SEARCH;
        }
        if operand.is_def() {
            value.given = bin;
        } else {
            value.wanted = value.wanted.or(bin);
            self.discount_if_constant(operand.value());
        }
        demands::FIXED
    }

    fn note_reuse(&mut self, from: VReg, to: VReg, place: Place) {
        let input = &mut self[from];
        if !input.is_constant {
            input.partner = to;
            let frequency = place.frequency;
            self.affinities.push(Affinity { from, to, argument_use: NONE, frequency });
        }
    }

    fn visit_arguments(&mut self, args: &[VReg], params: &[VReg], at: Place) -> Result<(), Error> {
        for (&from, &to) in args.iter().zip(params) {
            let argument_use = self.uses.len() as u32;
            self.add_use(from, early(at.inst + 1), at)?;
            if !self.discount_if_constant(from) {
                self[from].partner = to;
                self.affinities.push(Affinity { from, to, argument_use, frequency: at.frequency });
            }
        }
        Ok(())
    }
}
