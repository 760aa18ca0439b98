//! Further uses for the inner values of statements, and block boundaries between them.
//!
//! Lowering fuses a tree by looking through operands, and must then still make whatever something
//! else reads. So any inner value may get other uses: before its user, after it, or in a later
//! block, and as a plain value or as a part of another tree.

use farrier_ir::{Block, InstBuilder, IntCond, Type, TypeConstraint, Value};

use super::writer::Writer;
use super::{Feature, canonical_nans};

/// The inner values of a statement that get another use after it.
pub(super) struct Reused {
    /// The last block so far that every path through the statement passes.
    block: Block,
    /// One in so many values is chosen.
    rarity: u32,
    values: Vec<Value>,
}

impl Writer<'_> {
    /// Runs `write`, and gives one in `rarity` of its [reusable](Self::reusable) values more uses.
    pub(super) fn with_reuse(&mut self, rarity: u32, write: impl FnOnce(&mut Self)) {
        let own = Reused { block: self.b.block(), rarity, values: Vec::new() };
        let outer = self.reused.replace(own);
        write(self);
        // Nothing is reused within the further uses, which would have no end.
        for value in self.reused.take().expect("set just above").values {
            match self.random.u8(..6) {
                0 | 1 => self.consume(value),
                2 => self.use_once(value),
                _ => self.use_later(value),
            }
        }
        self.reused = outer;
    }

    /// Perhaps uses a value now, or after the statement, or starts a new block for its user.
    pub(super) fn reusable(&mut self, value: Value) -> Value {
        let (here, is_placed) = (self.b.block(), self.b.function().block_of(value).is_some());
        let Some(mut reused) = self.reused.take_if(|reused| is_placed && reused.block == here)
        else {
            return value;
        };
        if self.one_in(reused.rarity) {
            match self.random.u8(..8) {
                0 => self.use_once(value),
                1 => self.boundary(),
                2 => {
                    self.use_once(value);
                    self.boundary();
                }
                3 => reused.values.extend([value; 2]),
                _ => reused.values.push(value),
            }
        }
        reused.block = self.b.block();
        self.reused = Some(reused);
        value
    }

    /// Gives a value one use in a later block.
    pub(super) fn use_later(&mut self, value: Value) {
        if self.one_in(2) {
            return self.sometimes(|writer| writer.use_once(value));
        }
        self.boundary();
        self.use_once(value);
    }

    /// Goes on in a new block, which passes do not join to this one.
    fn boundary(&mut self) {
        self.sometimes(Self::stir);
    }

    /// Writes code in a block of its own, which runs about half of the time.
    fn sometimes(&mut self, write: impl FnOnce(&mut Self)) {
        let (hash, ty) = (self.b.get(self.hash), self.plan.pointer);
        let zero = self.b.iconst(ty, 0);
        let is_negative = self.b.icmp(IntCond::Slt, hash, zero);
        self.when(is_negative, write);
    }

    fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let (arm, join) = (self.b.add_block(), self.b.add_block());
        let (yes, no) = self.pick(&[(arm, join), (join, arm)]);
        self.b.branch(condition, (yes, &[]), (no, &[]));
        self.b.switch_to(arm);
        self.scope(write);
        self.b.jump(join, &[]);
        self.b.switch_to(join);
    }

    /// Leaves a trace in the hash.
    fn stir(&mut self) {
        let mark = self.constant(self.plan.pointer);
        self.observe(mark);
    }

    /// Gives a value one use, mostly of a kind that looks through it.
    pub(super) fn use_once(&mut self, value: Value) {
        let ty = self.ty(value);
        let is_test = self.b.function()[value].op.info().result == TypeConstraint::I32;
        match self.random.u8(..if is_test { 12 } else { 6 }) {
            0 => self.observe(value),
            1 | 2 => self.store_value(value),
            3 | 4 => {
                let form = self.form(ty);
                // A form that has no operand of its own type would leave the value unused.
                if !form.operands.contains(&ty) {
                    return self.observe(value);
                }
                let result = self.apply(form, 0, Some(value));
                let result = canonical_nans(&mut self.b, result);
                self.observe(result);
            }
            _ if ty.is_int() => self.decide_by(value),
            _ => self.observe(value),
        }
    }

    /// Makes a branch, a select or a trap depend on whether an integer is zero.
    fn decide_by(&mut self, value: Value) {
        let (ty, mut condition) = (self.ty(value), value);
        if ty != Type::I32 || self.one_in(4) {
            let (cond, zero) = (self.pick(&[IntCond::Eq, IntCond::Ne]), self.b.iconst(ty, 0));
            condition = self.b.icmp(cond, value, zero);
        }
        match self.random.u8(..5) {
            0 if self.has(Feature::Traps) && self.dares() => {
                let code = self.trap_code();
                self.b.trap_if(condition, code);
            }
            0..3 => self.when(condition, Self::stir),
            _ => {
                let ty = self.any_type();
                let [yes, no] = [(); 2].map(|()| self.held(ty));
                let chosen = self.b.select(condition, yes, no);
                self.observe(chosen);
            }
        }
    }
}
