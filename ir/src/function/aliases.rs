//! Replacing a value. There are no use lists, so it becomes an alias, and its uses catch up later.

use std::ops::Range;

use super::{Function, Run};
use crate::entity::{Block, Entity, Value};
use crate::inst::Inst;
use crate::opcode::Opcode;

impl Function {
    /// Makes every use of `old` a use of `new`, and takes `old` out of its block if it is an
    /// instruction. A replaced parameter must also go by [`Self::retain_params`]. A call's results
    /// may be replaced only all together.
    ///
    /// Uses still name `old` until they are resolved; see [`Self::resolve_aliases`].
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert_ne!(old, self.resolve(new), "a value cannot replace itself");
        if self.insts[old].op != Opcode::Param && self.links[old].block != Block::NONE {
            self.remove(old);
        }
        // In a block, it would count as a use of `new`.
        self.links[old].block = Block::NONE;
        self.insts[old] = Inst::new(Opcode::Alias, self.ty(old), &[new]);
        self.has_aliases = true;
    }

    /// What `value` has been replaced by; itself if it has not.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.insts[value].op == Opcode::Alias {
            value = self.insts[value].args[0];
        }
        value
    }

    /// Like [`Self::resolve`], and shortens the chain of replacements, which may be as long as the
    /// function, for the next time.
    #[inline]
    pub fn resolve_and_shorten(&mut self, value: Value) -> Value {
        if self.insts[value].op == Opcode::Alias { self.shorten_chain(value) } else { value }
    }

    #[inline(never)]
    fn shorten_chain(&mut self, mut value: Value) -> Value {
        let root = self.resolve(value);
        while value != root {
            value = std::mem::replace(&mut self.insts[value].args[0], root);
        }
        root
    }

    #[inline]
    fn resolve_list(&mut self, list: Range<usize>) {
        for at in list {
            let value = self.lists[at];
            if self.insts[value].op == Opcode::Alias {
                self.lists[at] = self.shorten_chain(value);
            }
        }
    }

    /// Resolves the operands and edge arguments of one instruction.
    #[inline(always)]
    pub fn resolve_uses(&mut self, value: Value) {
        let op = self.insts[value].op;
        self.resolve_own_args(value);
        if op.has_list() || op.is_terminator() {
            self.resolve_lists(value);
        }
    }

    #[inline(always)]
    fn resolve_own_args(&mut self, value: Value) {
        let Inst { op, args, .. } = self.insts[value];
        for (at, &arg) in args[..op.arity()].iter().enumerate() {
            if self.insts[arg].op == Opcode::Alias {
                self.insts[value].args[at] = self.shorten_chain(arg);
            }
        }
    }

    fn resolve_lists(&mut self, value: Value) {
        if self.insts[value].op.has_list() {
            self.resolve_list(Run::unpack(self.insts[value].spare()).range());
        }
        for edge in self.edges(value) {
            self.resolve_list(self.edges[edge].args.range());
        }
    }

    /// Resolves every use of a replaced value. It is free when nothing was replaced.
    pub fn resolve_aliases(&mut self) {
        if self.has_aliases {
            self.resolve_aliases_from(0);
        }
    }

    /// The same for a function that has just been written, where nothing is used before it is made.
    pub(crate) fn resolve_fresh_aliases(&mut self) {
        if self.has_aliases {
            let first = self.table().iter().position(|inst| inst.op == Opcode::Alias);
            self.resolve_aliases_from(first.unwrap_or(0));
        }
    }

    /// To scan the tables, dead entries and all, is quicker than to follow the blocks.
    fn resolve_aliases_from(&mut self, first_index: usize) {
        self.has_aliases = false;
        let mut next = first_index;
        while let Some(value) = self.next_user_of_alias(next) {
            self.resolve_own_args(value);
            next = value.index() + 1;
        }
        self.resolve_list(0..self.lists.len());
    }

    /// With no branch on the number of operands. What is no operand can only cause a look.
    #[inline]
    fn next_user_of_alias(&self, start: usize) -> Option<Value> {
        let table = self.table();
        let last = table.len().checked_sub(1)?;
        let is_alias = |arg: &Value| table[arg.index().min(last)].op == Opcode::Alias;
        let names_one = |inst: &Inst| inst.args.iter().fold(false, |any, arg| any | is_alias(arg));
        Some(Value::new(start + table[start..].iter().position(names_one)?))
    }

    /// Spares the next [`Self::resolve_aliases`] its walk, for a pass that called
    /// [`Self::resolve_uses`] on every reachable instruction after replacing what it uses.
    #[inline]
    pub fn assume_resolved(&mut self) {
        self.has_aliases = false;
    }
}
