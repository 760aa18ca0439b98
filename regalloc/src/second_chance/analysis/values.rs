//! One walk over the code that finds each value's definition, uses, weight and wishes.

use std::ops::{Index, IndexMut};

use super::flow::Flow;
use super::lifetimes::Range;
use super::{Position, early};
use crate::bins::{Bin, Bins};
use crate::shape::demands;
use crate::table::{NONE, grow};
use crate::{Block, Class, Constraint, Error, Function, Inst, Operand, VReg};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    /// From its definition to its last use in linear order, until the lifetimes make it the first
    /// range of a global value. A constant's starts at 0.
    pub(crate) range: Range,
    /// The block that defines it, or [`NONE`].
    pub(crate) block: Block,
    pub(crate) first_use: u32,
    pub(crate) last_use: u32,
    /// The summed frequency of the instructions that define and use it.
    pub(crate) weight: f32,
    /// A value whose register it would like: the result it is tied to, or a parameter it feeds.
    pub(crate) partner: VReg,
    /// The value that stands for its bundle.
    pub(crate) leader: VReg,
    /// For a global value with an exact lifetime, its rows among the lifetimes' ranges.
    pub(crate) rows: (u32, u32),
    /// For the leader of several values, its place among the bundles; otherwise [`NONE`].
    pub(crate) bundle: u32,
    /// For a leader, the bin that its bundle was packed into.
    pub(crate) home: Option<Bin>,
    /// The register of its first fixed use.
    pub(crate) wanted: Option<Bin>,
    /// The register of its fixed definition.
    pub(crate) given: Option<Bin>,
    pub(crate) class: Class,
    pub(crate) is_constant: bool,
    /// It is used outside the block that defines it.
    pub(crate) is_global: bool,
    pub(crate) is_param: bool,
    /// Nothing but the holes bears on its choice of bin.
    pub(crate) is_carefree: bool,
}

const UNSEEN: Value = Value {
    range: Range { start: 0, end: 0 },
    block: NONE,
    first_use: NONE,
    last_use: NONE,
    weight: 0.0,
    partner: VReg::NONE,
    leader: VReg::NONE,
    rows: (0, 0),
    bundle: NONE,
    home: None,
    wanted: None,
    given: None,
    class: Class(0),
    is_constant: false,
    is_global: false,
    is_param: false,
    is_carefree: true,
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    /// [`VReg::NONE`] if the use gains nothing from finding the value in a register.
    pub(crate) value: VReg,
    /// Just past the moment of the use. An edge's arguments are used at the end of its source.
    pub(crate) end: Position,
    pub(crate) block: Block,
    pub(crate) frequency: f32,
    /// The value's next use in linear order.
    pub(crate) next: u32,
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
    /// In linear order. Those from `use_count` on are left over from other functions.
    pub(crate) uses: Vec<Use>,
    pub(crate) use_count: usize,
    pub(crate) affinities: Vec<Affinity>,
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

impl Values {
    /// The use at `index` and the later uses of the same value.
    #[inline]
    pub(crate) fn uses_from(&self, mut index: u32) -> impl Iterator<Item = &Use> {
        std::iter::from_fn(move || {
            self.uses.get(index as usize).inspect(|usage| index = usage.next)
        })
    }

    #[inline(never)]
    pub(crate) fn compute(
        &mut self,
        function: &Function,
        bins: &Bins,
        flow: &Flow,
    ) -> Result<(), Error> {
        self.reset(function);
        let Self { list, uses, affinities, fixed_insts, globals, .. } = self;
        let mut walk = Walk {
            fixed_insts,
            bins,
            list,
            uses,
            use_count: 0,
            affinities,
            globals,
            block: 0,
            frequency: 0.0,
            undefined: None,
        };
        for block in 0..function.block_count() {
            let facts = flow.block(block);
            (walk.block, walk.frequency) = (block, facts.frequency);
            walk.visit_params(function.params(block), early(facts.start));
            walk.visit_insts(function, facts.start..facts.end);
            for edge in facts.edges() {
                let args = function.edge_args(edge);
                if !args.is_empty() {
                    walk.frequency = flow.edge_frequency(edge);
                    let params = function.params(function.edge_target(edge));
                    walk.visit_arguments(args, params, early(facts.end));
                }
            }
        }
        self.use_count = walk.use_count as usize;
        walk.undefined.map_or(Ok(()), |(inst, value)| Err(Error::Undefined { inst, value }))
    }

    fn reset(&mut self, function: &Function) {
        let blank = Use { value: VReg::NONE, end: 0, block: 0, frequency: 0.0, next: NONE };
        grow(&mut self.uses, function.operand_count() + function.argument_count(), blank);
        self.affinities.clear();
        self.fixed_insts.clear();
        self.globals.clear();
        self.list.clear();
        self.list.extend(function.values.iter().enumerate().map(|(index, info)| Value {
            leader: VReg(index as u32),
            class: info.class,
            is_constant: info.is_constant,
            is_global: info.is_constant,
            ..UNSEEN
        }));
    }
}

struct Walk<'a> {
    bins: &'a Bins,
    list: &'a mut [Value],
    uses: &'a mut [Use],
    use_count: u32,
    affinities: &'a mut Vec<Affinity>,
    globals: &'a mut Vec<VReg>,
    fixed_insts: &'a mut Vec<Inst>,
    block: Block,
    frequency: f32,
    /// The first use that came before its definition.
    undefined: Option<(Inst, VReg)>,
}

impl Walk<'_> {
    #[inline(always)]
    fn visit_params(&mut self, params: &[VReg], start: Position) {
        for &param in params {
            let value = &mut self.list[param.index()];
            (value.range, value.block) = (Range { start, end: start + 1 }, self.block);
            (value.is_param, value.is_carefree) = (true, false);
        }
    }

    /// Takes every operand for an ordinary one, and then corrects that where it was wrong.
    #[inline(never)]
    fn visit_insts(&mut self, function: &Function, insts: std::ops::Range<Inst>) {
        let mut first = function.operand_range(insts.start).start;
        for inst in insts.clone() {
            let shape = function.shapes[inst as usize];
            let (operands, first_use) =
                (&function.operands[first..shape.end as usize], self.use_count);
            for operand in operands {
                if operand.is_def() {
                    let defined = &mut self.list[operand.value().index()];
                    defined.range = Range { start: early(inst) + 1, end: early(inst) + 2 };
                    (defined.block, defined.weight) = (self.block, self.frequency);
                } else {
                    self.add_use(operand.value(), early(inst) + 1);
                }
            }
            if shape.demands > demands::CHOICE {
                self.note_constraints(operands, first_use as usize);
                if shape.demands & demands::FIXED != 0 && inst + 1 != insts.end {
                    self.fixed_insts.push(inst);
                }
            }
            first = shape.end as usize;
        }
    }

    #[inline(always)]
    fn add_use(&mut self, value: VReg, end: Position) {
        let (index, block, frequency) = (self.use_count, self.block, self.frequency);
        let Some(used) = self.list.get_mut(value.index()) else { return };
        used.range.end = end;
        used.weight += frequency;
        match self.uses.get_mut(std::mem::replace(&mut used.last_use, index) as usize) {
            Some(previous) => previous.next = index,
            None => used.first_use = index,
        }
        self.uses[index as usize] = Use { value, end, block, frequency, next: NONE };
        self.use_count += 1;
        if used.block != block && !used.is_global {
            self.make_global(value);
        }
    }

    #[inline(never)]
    fn make_global(&mut self, value: VReg) {
        let global = &mut self.list[value.index()];
        (global.is_global, global.is_carefree) = (true, false);
        self.globals.push(value);
        if global.block == NONE {
            self.undefined.get_or_insert(((global.range.end - 1) / 2, value));
        }
    }

    #[inline(never)]
    fn note_constraints(&mut self, operands: &[Operand], mut next_use: usize) {
        for operand in operands {
            let Some(value) = self.list.get_mut(operand.value().index()) else { continue };
            next_use += usize::from(!operand.is_def());
            if operand.is_def() && !operand.is_late() {
                value.range.start -= 1;
            } else if !operand.is_def() && operand.is_late() {
                self.uses[next_use - 1].end += 1;
                value.range.end = self.uses[next_use - 1].end;
            }
            match operand.constraint() {
                Constraint::Fixed(reg) => {
                    let bin = self.bins.of(reg).filter(|_| reg.class() == value.class);
                    if operand.is_def() {
                        value.given = bin;
                    } else if value.is_constant {
                        // Moving a constant into place costs as much as making it there.
                        self.uses[next_use - 1].value = VReg::NONE;
                    } else {
                        (value.wanted, value.is_carefree) = (value.wanted.or(bin), false);
                    }
                }
                Constraint::Reuse(position) => {
                    self.note_reuse(operands[usize::from(position)].value(), operand.value());
                }
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn note_reuse(&mut self, from: VReg, to: VReg) {
        let input = &mut self.list[from.index()];
        if !input.is_constant {
            (input.partner, input.is_carefree) = (to, false);
            if input.is_global || input.is_param {
                self.affinities.push(Affinity { from, to, argument_use: NONE, frequency: 0.0 });
            }
        }
    }

    #[inline(always)]
    fn visit_arguments(&mut self, args: &[VReg], params: &[VReg], end: Position) {
        for (&from, &to) in args.iter().zip(params) {
            let (argument_use, frequency) = (self.use_count, self.frequency);
            self.add_use(from, end);
            let value = &mut self.list[from.index()];
            if value.is_constant {
                self.uses[argument_use as usize].value = VReg::NONE;
            } else {
                (value.partner, value.is_carefree) = (to, false);
                self.affinities.push(Affinity { from, to, argument_use, frequency });
            }
        }
    }
}
