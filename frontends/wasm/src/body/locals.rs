//! Locals, which are the builder's variables under the same numbers.
//!
//! For the builder, a read in a block that has not mentioned the variable costs a placeholder and a
//! part in SSA construction. Many reads need neither: the value is that of the local's last
//! mention, if that dominates the read and is inside the innermost open loop.

use farrier_ir::{Edge, Entity, Type, Value, Variable};

use super::Translator;
use super::stretches::{NOWHERE, Stretch};

/// Where a local was last read or written, and its value there.
#[derive(Clone, Copy)]
pub(super) struct Mention(Stretch, Value);

impl Translator<'_> {
    pub(super) fn add_local(&mut self, ty: Type) {
        self.builder.add_variable(ty);
        self.stacks.locals.push(Mention(NOWHERE, Value::NONE));
    }

    #[inline]
    pub(super) fn get_local(&mut self, index: u32) {
        let Mention(stretch, value) = self.stacks.locals[index as usize];
        let stretches = &self.stacks.stretches;
        let holds = stretch >= self.loop_start && stretches.dominates(stretch, stretches.current());
        let value = if holds { value } else { self.look_up(index) };
        self.push(value);
    }

    #[inline]
    pub(super) fn set_local(&mut self, index: u32) {
        let value = self.pop();
        self.assign(index, value);
    }

    #[inline]
    pub(super) fn tee_local(&mut self, index: u32) {
        self.assign(index, self.stacks.operands[self.stacks.operands.len() - 1]);
    }

    pub(super) fn assign(&mut self, index: u32, value: Value) {
        self.builder.set(Variable::new(index as usize), value);
        self.mention(index, value);
        self.negation = Value::NONE;
    }

    fn look_up(&mut self, index: u32) -> Value {
        let value = self.builder.get(Variable::new(index as usize));
        self.mention(index, value);
        value
    }

    #[inline]
    fn mention(&mut self, index: u32, value: Value) {
        self.stacks.locals[index as usize] = Mention(self.stacks.stretches.current(), value);
        self.entering_edge = Edge::NONE;
    }
}
