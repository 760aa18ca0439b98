//! Calls, tail calls and returns.
//!
//! A function calls freely those written before it, while the estimated cost stays low. Any other
//! call, which may recur, first takes one from a budget in memory.

use farrier_ir::{
    Access, AccessKind, Convention, InstBuilder, Opcode, SigId, SymbolKind, Type, Value,
};

use super::expression::with_one_nan;
use super::writer::Writer;
use super::{Feature, STATE_BUDGET, STATE_HASH};

const MAX_COST: u32 = 400;

impl Writer<'_> {
    /// Whether the plan's function may be called here without the budget. If so, pays for it.
    fn afford(&mut self, callee: usize) -> bool {
        let cost =
            self.plan.callees[callee].cost.map(|cost| self.cost + self.frequency * (cost + 8));
        cost.filter(|&cost| cost < MAX_COST).inspect(|&cost| self.cost = cost).is_some()
    }

    /// Goes on in a block that is entered only while the budget lasts, and gives the other one.
    fn spend_budget(&mut self) -> farrier_ir::Block {
        let (state, access) =
            (self.b.symbol_addr(self.plan.state), Access::of(Type::I32).at(STATE_BUDGET));
        let (granted, refused) = (self.b.add_block(), self.b.add_block());
        let left = self.b.load(Type::I32, state, access);
        self.b.branch(left, (granted, &[]), (refused, &[]));
        self.b.switch_to(granted);
        let fewer = self.with_constant(Opcode::Isub, left, 1);
        self.b.store(state, fewer, access);
        refused
    }

    fn arguments(&mut self, callee: usize, is_tail: bool) -> Vec<Value> {
        let callee = &self.plan.callees[callee];
        let argument = |(position, param): (usize, &farrier_ir::Param)| match callee.region {
            // This function's frame is gone by the time of a tail call.
            Some(region) if region == position && is_tail => {
                self.b.symbol_addr(self.plan.regions[1])
            }
            Some(region) if region == position && callee.is_noalias => self.fresh_region(),
            Some(region) if region == position => self.region_address(),
            _ => self.leaf(param.ty),
        };
        callee.signature.params.iter().enumerate().map(argument).collect()
    }

    /// One time in three, what it takes to call a function indirectly.
    fn indirection(&mut self, callee: usize) -> Option<(SigId, Value)> {
        let (symbol, pointer) = (self.plan.callees[callee].symbol, self.plan.pointer);
        let SymbolKind::Function(signature) = self.b.declarations().declaration(symbol).kind else {
            return None;
        };
        match self.random.u8(..6) {
            0 => Some((signature, self.b.symbol_addr(symbol))),
            1 => {
                let table = self.b.symbol_addr(self.plan.table);
                let access = Access::of(pointer).at(callee as i32 * pointer.bytes() as i32);
                let kind = self.pick(&[AccessKind::Plain, AccessKind::ReadOnly]);
                Some((signature, self.b.load(pointer, table, access.of_kind(kind))))
            }
            _ => None,
        }
    }

    pub(super) fn call(&mut self) {
        let callee = self.random.usize(1..self.plan.callees.len());
        if self.afford(callee) {
            return self.call_and_consume(callee);
        }
        let after = self.spend_budget();
        self.scope(|writer| writer.call_and_consume(callee));
        self.b.jump(after, &[]);
        self.b.switch_to(after);
    }

    fn plain_call(&mut self, callee: usize) -> Value {
        let args = self.arguments(callee, false);
        match self.indirection(callee) {
            Some((signature, address)) => self.b.call_indirect(signature, address, &args),
            None => self.b.call(self.plan.callees[callee].symbol, &args),
        }
    }

    /// A call whose results are returned at once, or by the next block.
    fn last_call(&mut self, callee: usize) {
        let call = self.plain_call(callee);
        let mut results = Vec::from_iter(self.b.function().results(call));
        if self.one_in(2) {
            let exit = self.b.add_block();
            self.b.jump(exit, &results);
            self.b.switch_to(exit);
            for result in &mut results {
                let ty = self.ty(*result);
                *result = self.b.add_param(exit, ty);
            }
        }
        if self.plan.callees[callee].signature.convention != Convention::C {
            results.iter_mut().for_each(|result| *result = self.returnable(*result));
        }
        self.b.ret(&results);
    }

    fn observe_hash(&mut self, state: Option<Value>) {
        let Some(state) = state else { return };
        let ty = self.plan.pointer;
        let hash = self.b.load(ty, state, Access::of(ty).at(STATE_HASH));
        self.observe(hash);
    }

    fn call_and_consume(&mut self, callee: usize) {
        // Most callees change the module's hash.
        let state = self.one_in(4).then(|| self.b.symbol_addr(self.plan.state));
        self.observe_hash(state);
        let call = self.plain_call(callee);
        self.check_unwind();
        self.observe_hash(state);
        for result in self.b.function().results(call) {
            if !self.one_in(8) {
                self.consume(result);
            }
        }
    }

    fn result(&mut self, ty: Type) -> Value {
        let value = self.leaf(ty);
        self.returnable(value)
    }

    /// A platform's convention may quiet a NaN on the way.
    fn returnable(&mut self, value: Value) -> Value {
        let is_at_risk =
            self.ty(value).is_float() && self.own.signature.convention == Convention::C;
        if is_at_risk { with_one_nan(&mut self.b, value) } else { value }
    }

    fn tail_call(&mut self, callee: usize) {
        let args = self.arguments(callee, true);
        match self.indirection(callee) {
            Some((signature, address)) => self.b.tail_call_indirect(signature, address, &args),
            None => self.b.tail_call(self.plan.callees[callee].symbol, &args),
        }
    }

    /// Ends the function on this path. Every `stride`th variable is observed.
    pub(super) fn leave(&mut self, stride: usize) {
        if !self.own.is_tiny {
            self.kept.clone().into_iter().step_by(stride).for_each(|value| self.observe(value));
            self.epilogue(stride);
        }
        let (own, callee) = (&self.own.signature, self.random.usize(..self.plan.callees.len()));
        let theirs = &self.plan.callees[callee].signature;
        let suits = match (own.convention, theirs.convention) {
            (Convention::Fast, Convention::Fast) => own.results == theirs.results,
            _ => own == theirs && callee > 0,
        };
        // No exception may leave `main`.
        let must_catch =
            self.has(Feature::Exceptions) && self.own.symbol == self.plan.callees[0].symbol;
        let is_tail = suits && !self.plan.callees[callee].is_noalias;
        let is_last = own.results == theirs.results && callee > 0 && self.handler.is_none();
        if (is_tail || is_last) && !must_catch && self.has(Feature::TailCalls) {
            let otherwise = (!self.afford(callee)).then(|| self.spend_budget());
            self.scope(|it| if is_tail { it.tail_call(callee) } else { it.last_call(callee) });
            let Some(otherwise) = otherwise else { return };
            self.b.switch_to(otherwise);
        }
        let results: Vec<_> = own.results.iter().map(|result| self.result(result.ty)).collect();
        self.b.ret(&results);
    }
}
