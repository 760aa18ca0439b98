//! The state of a function being generated, and its simple statements.

use farrier_ir::{
    Access, Builder, Function, InstBuilder, Operations, Shape, TrapCode, Type, Value, Variable,
};
use fastrand::Rng;

use super::address::MemoryLocation;
use super::exceptions::Handler;
use super::memory::Region;
use super::reuse::Reused;
use super::{Callee, Feature, Plan, STATE_BUDGET, STATE_HASH, choose, pick, random_value};

pub(super) struct Writer<'a> {
    pub(super) b: Builder<'a>,
    pub(super) random: &'a mut Rng,
    pub(super) plan: &'a Plan,
    pub(super) own: &'a Callee,
    pub(super) hash: Variable,
    pub(super) variables: Vec<(Type, Variable)>,
    /// Values that dominate this point. Each is observed when its scope ends.
    pub(super) kept: Vec<Value>,
    pub(super) reused: Option<Reused>,
    pub(super) regions: Vec<Region>,
    /// Addresses, and the operands of integer comparisons, that dominate this point.
    pub(super) locations: Vec<MemoryLocation>,
    pub(super) compared: Vec<(Value, Value)>,
    /// How often this point may run in one call, and the sum of that over all statements so far.
    pub(super) frequency: u32,
    pub(super) cost: u32,
    /// The number of constructs around this point.
    pub(super) nesting: u32,
    pub(super) handler: Option<Handler>,
}

/// Folds a word into a hash. For a fixed word, or a fixed hash, it is one to one.
pub(super) fn mix(b: &mut Builder<'_>, hash: Value, word: Value) -> Value {
    let ty = b.function().ty(hash);
    let (odd, turn) = (b.iconst(ty, 0x2545_f491), b.iconst(Type::I32, 13));
    let sum = b.xor(hash, word);
    let product = b.imul(sum, odd);
    b.rotl(product, turn)
}

/// Writes the body of one of the plan's functions, and gives its cost.
pub(super) fn write<'a>(
    mut b: Builder<'a>,
    random: &'a mut Rng,
    plan: &'a Plan,
    index: usize,
) -> u32 {
    let (hash, own) = (b.add_variable(plan.pointer), &plan.callees[index]);
    let (variables, kept, regions, locations, compared) = Default::default();
    let mut writer = Writer {
        b,
        random,
        plan,
        own,
        hash,
        variables,
        kept,
        reused: None,
        regions,
        locations,
        compared,
        frequency: 1,
        cost: 0,
        nesting: 0,
        handler: None,
    };
    if index == 0 {
        let (state, budget) = (writer.b.symbol_addr(plan.state), writer.b.iconst(Type::I32, 4));
        writer.b.store(state, budget, Access::of(Type::I32).at(STATE_BUDGET));
    }
    writer.prologue();
    if own.is_tiny {
        writer.tiny_body()
    } else if index == 0 && plan.runtime.is_some() {
        writer.catching_all(|writer| drop(writer.forgetting(Writer::graph)));
        writer.leave(1);
    } else {
        writer.graph()
    }
    writer.b.finish();
    writer.cost
}

impl Writer<'_> {
    pub(super) fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(self.random, choices)
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.plan.profile.has(feature)
    }

    pub(super) fn ty(&mut self, value: Value) -> Type {
        self.b.function().ty(value)
    }

    pub(super) fn any_type(&mut self) -> Type {
        pick(self.random, &self.plan.types)
    }

    /// An integer type of at most this many bytes, which are 4 or more.
    pub(super) fn int_type(&mut self, most: u32) -> Type {
        let ty = self.any_type();
        if ty.is_int() && ty.bytes() <= most { ty } else { Type::I32 }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        self.b.constant(ty, random_value(self.random, ty))
    }

    pub(super) fn trap_code(&mut self) -> TrapCode {
        TrapCode::new(self.random.u8(1..)).expect("not zero")
    }

    /// Whether to let a check fail here, if its operands say so.
    pub(super) fn dares(&mut self) -> bool {
        self.plan.is_reckless && self.one_in(6)
    }

    fn prologue(&mut self) {
        let seed = self.b.iconst(self.plan.pointer, self.random.i64(1..1000));
        self.b.set(self.hash, seed);
        let params = self.b.function().params(Function::ENTRY).to_vec();
        if let Some(position) = self.own.region.filter(|_| self.own.is_noalias) {
            self.b.function().set_noalias(position as u32);
        }
        self.add_regions(self.own.region.map(|position| params[position]));
        for (position, &param) in params.iter().enumerate() {
            if self.own.region != Some(position) {
                // Observing one at once makes the hash unknown to the optimiser.
                if self.one_in(3) { self.observe(param) } else { self.add_variable(param) }
            }
        }
        for _ in 0..if self.own.is_tiny { 0 } else { self.pick(&[1, 2, 4, 4, 8, 16, 40]) } {
            let ty = self.any_type();
            let value = if self.one_in(2) { self.load(ty) } else { self.expression(ty, 1) };
            self.add_variable(value);
        }
    }

    fn add_variable(&mut self, value: Value) {
        let ty = self.ty(value);
        let variable = self.b.add_variable(ty);
        self.b.set(variable, value);
        self.variables.push((ty, variable));
    }

    /// Hands the hash, with every `stride`th variable in it, to the module's state.
    pub(super) fn epilogue(&mut self, stride: usize) {
        for (_, variable) in self.variables.clone().into_iter().step_by(stride) {
            let value = self.b.get(variable);
            self.observe(value);
        }
        let (state, ty) = (self.b.symbol_addr(self.plan.state), self.plan.pointer);
        let before = self.b.load(ty, state, Access::of(ty).at(STATE_HASH));
        self.observe(before);
        let hash = self.b.get(self.hash);
        self.b.store(state, hash, Access::of(ty).at(STATE_HASH));
    }

    /// Puts every bit of a value into the hash.
    pub(super) fn observe(&mut self, value: Value) {
        let (ty, word) = (self.ty(value), self.plan.pointer);
        let half = Type::int_of_bytes(ty.bytes() / 2).unwrap_or(word);
        let parts = match ty {
            _ if ty == word => {
                let hash = self.b.get(self.hash);
                let hash = mix(&mut self.b, hash, value);
                return self.b.set(self.hash, hash);
            }
            Type::V128 => {
                let shape = if word == Type::I32 { Shape::I32x4 } else { Shape::I64x2 };
                (0..shape.lanes()).map(|lane| self.b.extract(shape, value, lane as u8)).collect()
            }
            Type::F32 => vec![self.b.bitcast(Type::I32, value)],
            Type::F64 => vec![self.b.bitcast(Type::I64, value)],
            _ if ty.bytes() > word.bytes() => {
                vec![self.b.trunc(half, value), self.b.high(half, value)]
            }
            _ if self.one_in(2) => vec![self.b.uext(word, value)],
            _ => vec![self.b.sext(word, value)],
        };
        parts.into_iter().for_each(|part| self.observe(part));
    }

    /// Observes a value now, keeps it for later, or assigns it to a variable.
    pub(super) fn consume(&mut self, value: Value) {
        let ty = self.ty(value);
        match (self.random.u8(..4), self.variable_of(ty)) {
            (0 | 1, Some(variable)) => {
                if self.one_in(2) {
                    let old = self.b.get(variable);
                    self.observe(old);
                }
                self.b.set(variable, value);
            }
            (2, _) => self.kept.push(value),
            _ => self.observe(value),
        }
    }

    pub(super) fn variable_of(&mut self, ty: Type) -> Option<Variable> {
        let fitting = self.variables.iter().filter(|each| each.0 == ty);
        choose(self.random, fitting).map(|&(_, variable)| variable)
    }

    /// Runs `write`, and then observes and forgets the values that it kept.
    pub(super) fn scope(&mut self, write: impl FnOnce(&mut Self)) {
        self.nesting += 1;
        let kept = self.forgetting(write);
        self.nesting -= 1;
        kept.into_iter().for_each(|value| self.observe(value));
    }

    /// Runs `write`, forgets what it defined, and gives the values that it kept.
    fn forgetting(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Value> {
        let (kept, regions) = (self.kept.len(), self.regions.len());
        let (locations, compared) = (self.locations.len(), self.compared.len());
        write(self);
        self.regions.truncate(regions);
        self.locations.truncate(locations);
        self.compared.truncate(compared);
        self.kept.split_off(kept)
    }

    pub(super) fn statements(&mut self, most: u32) {
        self.scope(|writer| (0..writer.random.u32(..=most)).for_each(|_| writer.statement()));
    }

    pub(super) fn statement(&mut self) {
        self.cost += self.frequency;
        match self.one_in(self.plan.tree_rarity) {
            true => self.fused(),
            false => self.with_reuse(self.plan.reuse_rarity, Self::any_statement),
        }
    }

    fn any_statement(&mut self) {
        let (ty, may_nest) = (self.any_type(), self.nesting < 3);
        match self.random.u8(..32) {
            0..3 => self.store(ty),
            3 | 4 => self.update_memory(ty),
            5 | 6 if self.has(Feature::Atomics) => self.atomic(),
            7 if self.has(Feature::Bulk) => self.bulk(),
            8..11 if self.has(Feature::Calls) => self.call(),
            11 if self.has(Feature::Traps) => self.check(),
            12 | 13 => self.rotate_variables(ty),
            14 | 15 if may_nest => self.conditional(),
            16 | 17 if may_nest => self.counted_loop(),
            18 if may_nest => self.choose_value(ty),
            19 if may_nest && self.has(Feature::OddFrames) => self.with_dynamic_stack(),
            // Its result is dead, though its traps are not.
            20 => drop(self.expression(ty, 1)),
            21 if self.has(Feature::OddFrames) && self.one_in(4) => self.own_addresses(),
            22 if self.one_in(2) => self.assumption(),
            24..28 if may_nest && self.has(Feature::Exceptions) => self.try_statement(),
            28 if self.has(Feature::Exceptions) => self.throw(),
            29 if may_nest => self.array_loop(),
            30 if may_nest && self.has(Feature::Slots) && self.has(Feature::Bulk) => {
                self.aggregates()
            }
            31 if self.one_in(2) => self.ordering(),
            23 if ty.is_int() => self.speculation(ty),
            _ => {
                let depth = self.random.u32(1..=3);
                let value = self.expression(ty, depth);
                self.consume(value);
            }
        }
    }

    /// Around a loop, this makes cycles of moves.
    fn rotate_variables(&mut self, ty: Type) {
        let chosen: Vec<_> =
            (0..self.random.u8(2..6)).filter_map(|_| self.variable_of(ty)).collect();
        let values: Vec<_> = chosen.iter().map(|&variable| self.b.get(variable)).collect();
        for (&variable, &value) in chosen.iter().zip(values.iter().cycle().skip(1)) {
            self.b.set(variable, value);
        }
    }
}
