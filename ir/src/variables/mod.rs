//! Turns mutable variables into SSA values.
//!
//! Reads and writes are only recorded while a function is written; a read after a write in the same
//! block is answered at once. Afterwards, `merges` finds the blocks that need a parameter, and one
//! walk down the dominator tree answers the other reads.

mod merges;

use merges::{Merges, Occurrence};

use crate::cfg::Cfg;
use crate::dominators::Dominators;
use crate::entity::{Block, Entity, Table, Value, Variable};
use crate::function::Function;
use crate::inst::Inst;
use crate::opcode::Opcode;
use crate::types::Type;

#[derive(Clone, Copy, Debug)]
struct State {
    ty: Type,
    /// Whether some block reads it before writing it.
    crosses_blocks: bool,
    /// The block that last mentioned it, and its value there.
    block: Block,
    value: Value,
    /// That block's event that writes it.
    write: u32,
}

/// A block's first read of a variable that it has not written, or its last write.
#[derive(Clone, Copy, Debug)]
struct Event {
    block: Block,
    variable: Variable,
    /// What is written; for a read, a placeholder.
    value: Value,
    is_write: bool,
    /// The next event of the same block.
    next: u32,
}

const NO_EVENT: u32 = u32::MAX;

/// The mutable variables of one function. [`Builder`](crate::Builder) has one built in.
#[derive(Debug, Default)]
pub struct Variables {
    states: Table<Variable, State>,
    events: Vec<Event>,
    /// The variables that cross blocks.
    crossing: Vec<Variable>,
    merges: Merges,
    numbers: Table<Variable, u32>,
    first_event: Table<Block, u32>,
    /// Each block's entries in `Merges::found`.
    merges_of: Table<Block, (u32, u32)>,
    /// Values to restore when the walk passes a place in the tree's preorder.
    undo: Vec<(u32, Variable, Value)>,
    args: Vec<Value>,
}

impl Variables {
    /// Forgets all variables, and keeps the memory.
    pub fn clear(&mut self) {
        self.states.clear();
        self.events.clear();
        self.crossing.clear();
    }

    /// Declares a variable. Until it is set, it is zero.
    #[inline]
    pub fn add(&mut self, ty: Type) -> Variable {
        let (block, value) = (Block::NONE, Value::NONE);
        self.states.push(State { ty, crosses_blocks: false, block, value, write: NO_EVENT })
    }

    /// The variable's value after what has been recorded for `block`. It may be a placeholder
    /// until [`Self::resolve`].
    #[inline]
    pub fn get(&mut self, function: &mut Function, block: Block, variable: Variable) -> Value {
        let state = &mut self.states[variable];
        if state.block != block {
            let value = function.add(Inst::new(Opcode::Param, state.ty, &[]));
            if !state.crosses_blocks {
                self.crossing.push(variable);
            }
            *state = State { crosses_blocks: true, block, value, write: NO_EVENT, ..*state };
            self.events.push(Event { block, variable, value, is_write: false, next: NO_EVENT });
        }
        state.value
    }

    /// Like [`Self::get`], if `block` has just read or written it. This adds nothing to the function.
    pub fn peek(&self, block: Block, variable: Variable) -> Option<Value> {
        Some(&self.states[variable]).filter(|state| state.block == block).map(|state| state.value)
    }

    /// Records an assignment, after what has been recorded for `block`.
    #[inline]
    pub fn set(&mut self, block: Block, variable: Variable, value: Value) {
        let state = &mut self.states[variable];
        if state.block == block && state.write != NO_EVENT {
            self.events[state.write as usize].value = value;
        } else {
            state.write = self.events.len() as u32;
            self.events.push(Event { block, variable, value, is_write: true, next: NO_EVENT });
        }
        (state.block, state.value) = (block, value);
    }

    /// Whether any read has a placeholder. If none has, there is nothing to [resolve](Self::resolve).
    #[inline]
    pub fn has_open_reads(&self) -> bool {
        !self.crossing.is_empty()
    }

    /// Adds block parameters and edge arguments, and [replaces](Function::replace) the placeholders.
    pub fn resolve(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
        self.index_events(function, cfg);
        self.merges.find(cfg, dominators);
        self.merges_of.reset(function.block_count(), (0, 0));
        let mut start = 0;
        for merges in self.merges.found.chunk_by(|a, b| a.0 == b.0) {
            for &(block, number) in merges {
                function.add_param(block, self.states[self.crossing[number as usize]].ty);
            }
            let end = start + merges.len() as u32;
            self.merges_of[merges[0].0] = (start, end);
            start = end;
        }
        self.rename(function, dominators);
    }

    /// Chains the events that matter by block, and tells `merges` of them.
    fn index_events(&mut self, function: &Function, cfg: &Cfg) {
        self.numbers.reset(self.states.len(), 0);
        for (number, &variable) in self.crossing.iter().enumerate() {
            self.numbers[variable] = number as u32;
            self.states[variable].value = Value::NONE;
        }
        self.first_event.reset(function.block_count(), NO_EVENT);
        self.merges.occurrences.clear();
        for (at, event) in self.events.iter_mut().enumerate().rev() {
            let Event { block, variable, is_write, .. } = *event;
            if self.states[variable].crosses_blocks && cfg.is_reachable(block) {
                event.next = std::mem::replace(&mut self.first_event[block], at as u32);
                let number = self.numbers[variable];
                self.merges.occurrences.push(Occurrence { block, number, is_write });
            }
        }
    }

    fn rename(&mut self, function: &mut Function, dominators: &Dominators) {
        self.undo.clear();
        for (place, &block) in dominators.preorder().iter().enumerate() {
            while let Some((_, variable, value)) = self.undo.pop_if(|undo| undo.0 <= place as u32) {
                self.states[variable].value = value;
            }
            let until = dominators.span(block).end as u32;
            let merged = self.merged_at(block);
            let first_param = function.params(block).len() - merged.len();
            for (index, &param) in merged.zip(&function.params(block)[first_param..]) {
                self.assign(self.merged_variable(index), param, until);
            }
            let mut at = self.first_event[block];
            while let Some(&Event { variable, value, is_write, next, .. }) =
                self.events.get(at as usize)
            {
                if is_write {
                    self.assign(variable, function.resolve_and_shorten(value), until);
                } else {
                    let current = self.current(function, variable);
                    // Only a function that breaks dominance can feed a read back to itself.
                    if function.resolve_and_shorten(current) != value {
                        function.replace(value, current);
                    }
                }
                at = next;
            }
            self.pass_arguments(function, block);
        }
    }

    fn pass_arguments(&mut self, function: &mut Function, block: Block) {
        for edge in function.successors(block) {
            self.args.clear();
            for index in self.merged_at(function.target(edge)) {
                let current = self.current(function, self.merged_variable(index));
                self.args.push(current);
            }
            if !self.args.is_empty() {
                function.extend_edge_args(edge, self.args.iter().copied());
            }
        }
    }

    fn merged_at(&self, block: Block) -> std::ops::Range<usize> {
        let (start, end) = self.merges_of.entries()[block.index()];
        start as usize..end as usize
    }

    fn merged_variable(&self, index: usize) -> Variable {
        self.crossing[self.merges.found[index].1 as usize]
    }

    fn assign(&mut self, variable: Variable, value: Value, until: u32) {
        let old = std::mem::replace(&mut self.states[variable].value, value);
        self.undo.push((until, variable, old));
    }

    fn current(&self, function: &mut Function, variable: Variable) -> Value {
        let state = &self.states[variable];
        state.value.some().unwrap_or_else(|| function.constant(state.ty, 0))
    }
}
