//! Turns stack slots into SSA values. It keeps the control flow.
//!
//! A slot qualifies if its address only reaches plain loads and stores, at constant offsets, and
//! any two of those touch the same bytes or none in common. Each such field becomes a variable.
//! A small slot may also be copied, filled and accessed in part: [`split`] first makes it qualify.
//!
//! Each variable may need an argument on every edge, so a huge function keeps some fields in memory.

mod split;

use std::cmp::Reverse;
use std::ops::Range;

use farrier_ir::{
    Binding, Block, Cursor, DebugOperator, DebugStep, Declarations, Function, Opcode, Slot, Table,
    Type, Value, Variable, VariablePart, Variables,
};
use rustc_hash::FxHashSet;

use self::split::{Bulk, Splitter};
use super::reinterpret::reinterpret;
use crate::define_pass;
use crate::matchers::with_constant;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::scratch::Scratch;

/// Variables that cross blocks, times edges, may come to so many for each value, and so many more.
const ARGUMENTS_PER_VALUE: usize = 4;
const FREE_ARGUMENTS: usize = 1 << 19;

/// Promoting a slot that holds another's address may free that one, for so many layers.
const MAX_ROUNDS: usize = 4;

define_pass! {
    /// Keeps the fields of stack slots whose addresses do not escape in SSA values.
    PromoteSlots {}
    buffers {
        /// The slot and offset that each value points to.
        pointers: Table<Value, Option<(Slot, i32)>>,
        has_escaped: Table<Slot, bool>,
        /// In the order of the code.
        accesses: Vec<SlotAccess>,
        bulks: Vec<Bulk>,
        /// The slots into which a slot's address is stored.
        holders: Vec<Slot>,
        splitter: Splitter,
        /// Positions in `accesses`, by field.
        sorted: Vec<u32>,
        /// The entries of `sorted` for each field whose value crosses blocks.
        crossing: Vec<Range<usize>>,
        variables: Scratch<Variables>,
    }
}

#[derive(Clone, Copy, Debug)]
struct SlotAccess {
    value: Value,
    block: Block,
    slot: Slot,
    start: u32,
    end: u32,
    /// The type of the variable: that which the field's first access suggests.
    ty: Type,
    variable: Variable,
}

impl FunctionPass for PromoteSlots {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        // A second return sees stores that no path to it shows.
        if function.slots().entries().iter().all(|slot| slot.bytes == 0)
            || !context.declarations.calls_returning_twice(function).is_empty()
        {
            return Outcome::Unchanged;
        }
        let mut has_changed = false;
        for _ in 0..MAX_ROUNDS {
            let mut most = self.survey_all(function, context);
            let surveyed = (&self.accesses[..], &self.bulks[..]);
            if self.splitter.run(function, context.declarations, &self.has_escaped, surveyed) {
                function.resolve_aliases();
                (most, has_changed) = (self.survey_all(function, context), true);
            }
            has_changed |= self.promote(function, context, most);
            if self.holders.iter().all(|&holder| self.has_escaped[holder]) {
                break;
            }
            function.resolve_aliases();
        }
        Outcome::Values.when(has_changed)
    }
}

impl PromoteSlots {
    /// Gives the number of variables that may cross blocks.
    fn survey_all(&mut self, function: &Function, context: &Context<'_>) -> usize {
        let cfg = context.analyses.cfg(function);
        self.pointers.reset(function.value_count(), None);
        self.has_escaped.reset(function.slots().len(), false);
        self.accesses.clear();
        self.bulks.clear();
        self.holders.clear();
        let (mut values, mut edges) = (0, 0);
        for &block in cfg.order() {
            edges += cfg.predecessors(block).len();
            for value in function.insts(block) {
                self.survey(function, block, value);
                values += 1;
            }
        }
        (FREE_ARGUMENTS + ARGUMENTS_PER_VALUE * values) / edges.max(1)
    }

    /// Says whether any field became a variable.
    fn promote(&mut self, function: &mut Function, context: &Context<'_>, most: usize) -> bool {
        for (slot, _) in self.bulks.iter().flat_map(|bulk| bulk.sides).flatten() {
            self.has_escaped[slot] = true;
        }
        // Once before the sort, to shorten it, and again for the slots whose fields overlap.
        self.accesses.retain(|access| !self.has_escaped[access.slot]);
        self.find_fields();
        self.keep_busiest(function, most);
        let (accesses, has_escaped) = (&mut self.accesses, &mut self.has_escaped);
        accesses.retain(|access| !has_escaped[access.slot]);
        accesses
            .extract_if(.., |it| it.variable == Variable::NONE)
            .for_each(|it| has_escaped[it.slot] = true);
        if self.accesses.is_empty() {
            return false;
        }
        let homes = self.take_homes(function);
        for &access in &self.accesses {
            rewrite(function, context.declarations, &mut self.variables.0, access, &homes);
        }
        if self.variables.0.has_open_reads() {
            let cfg = context.analyses.cfg(function);
            self.variables.0.resolve(function, cfg, context.analyses.dominators(function));
        }
        // With no bytes, a slot counts against no budget, and the next run can stop at once.
        for slot in function.slots().keys().filter(|&slot| !self.has_escaped[slot]) {
            function.resize_slot(slot, 0);
        }
        true
    }

    /// The variables of the source that lose their slots, by slot.
    fn take_homes(&self, function: &mut Function) -> Vec<(Slot, VariablePart)> {
        let Some(debug) = function.debug_mut() else { return Vec::new() };
        let promoted = FxHashSet::from_iter(self.accesses.iter().map(|access| access.slot));
        let mut homes =
            Vec::from_iter(debug.homes_mut().extract_if(.., |it| promoted.contains(&it.0)));
        homes.sort_by_key(|home| home.0);
        homes
    }

    fn survey(&mut self, function: &Function, block: Block, value: Value) {
        let inst = &function[value];
        if inst.op == Opcode::SlotAddr {
            self.pointers[value] = Some((inst.slot(), 0));
        } else if let Some((base, more)) = with_constant(function, value, Opcode::Iadd)
            && let Some((slot, offset)) = self.pointers[base]
            && let Ok(offset) = (i128::from(offset) + inst.ty.signed(more)).try_into()
        {
            self.pointers[value] = Some((slot, offset));
        } else if let Some(access) = self.slot_access(function, block, value) {
            self.accesses.push(access);
            if inst.op == Opcode::Store && self.pointers[inst.arg(1)].is_some() {
                self.escape(inst.arg(1));
                self.holders.push(access.slot);
            }
        } else if let Some(bulk) = self.bulk(function, value) {
            let others = inst.args().iter().zip(bulk.sides).filter(|(_, side)| side.is_none());
            others.for_each(|(&address, _)| self.escape(address));
            self.bulks.push(bulk);
        } else {
            function.for_each_use(value, |used| self.escape(used));
        }
    }

    fn escape(&mut self, value: Value) {
        if let Some((slot, _)) = self.pointers[value] {
            self.has_escaped[slot] = true;
        }
    }

    #[inline]
    fn bulk(&self, function: &Function, value: Value) -> Option<Bulk> {
        let inst = &function[value];
        match inst.op {
            Opcode::MemCopy => {}
            Opcode::MemFill => _ = function.as_constant(inst.arg(1))?,
            _ => return None,
        }
        let bytes = function
            .as_constant(inst.arg(2))
            .filter(|&it| (1..=split::MAX_BYTES.into()).contains(&it))? as u32;
        let side = |position| {
            let (slot, offset) = self.pointers[inst.arg(position)]?;
            let start = u32::try_from(offset).ok()?;
            (start + bytes <= function.slots()[slot].bytes).then_some((slot, start))
        };
        Some(Bulk { value, bytes, sides: [side(0), side(1)] })
    }

    fn slot_access(&self, function: &Function, block: Block, value: Value) -> Option<SlotAccess> {
        let inst = &function[value];
        let ty = match inst.op {
            Opcode::Load | Opcode::LoadSigned => inst.ty,
            Opcode::Store => function.ty(inst.arg(1)),
            _ => return None,
        };
        let ((slot, offset), access) = (self.pointers[inst.arg(0)]?, inst.access());
        let start = u32::try_from(offset.checked_add(access.offset)?).ok()?;
        let bytes = u32::from(access.bytes);
        let ty = if ty.is_int() { Type::int_of_bytes(bytes)? } else { ty };
        let (end, variable) = (start + bytes, Variable::NONE);
        (!access.is_ordered() && ty.bytes() == bytes && end <= function.slots()[slot].bytes)
            .then_some(SlotAccess { value, block, slot, start, end, ty, variable })
    }

    fn find_fields(&mut self) {
        self.variables.0.clear();
        self.sorted.clear();
        self.sorted.extend(0..self.accesses.len() as u32);
        self.sorted.sort_unstable_by_key(|&at| {
            let access = &self.accesses[at as usize];
            (access.slot, access.start, at)
        });
        let mut previous: Option<SlotAccess> = None;
        for &at in &self.sorted {
            let access = &mut self.accesses[at as usize];
            match previous.filter(|field| field.slot == access.slot && field.end > access.start) {
                Some(field) if (field.start, field.end) == (access.start, access.end) => {
                    (access.ty, access.variable) = (field.ty, field.variable);
                }
                Some(_) => self.has_escaped[access.slot] = true,
                None => access.variable = self.variables.0.add(access.ty),
            }
            previous = Some(*access);
        }
    }

    /// Of the fields whose values cross blocks, leaves a variable only to the `most` busiest.
    fn keep_busiest(&mut self, function: &Function, most: usize) {
        if self.accesses.len() <= most {
            return;
        }
        self.crossing.clear();
        let (access, mut start) = (|at: &u32| &self.accesses[*at as usize], 0);
        for field in self.sorted.chunk_by(|a, b| access(a).variable == access(b).variable) {
            let (first, last) = (access(&field[0]), access(&field[field.len() - 1]));
            // One that is read before it is written may get its value from a loop's earlier turn.
            let is_read_first = function[first.value].op != Opcode::Store;
            if (first.block != last.block || is_read_first) && !self.has_escaped[first.slot] {
                self.crossing.push(start..start + field.len());
            }
            start += field.len();
        }
        self.crossing.sort_by_key(|entries| Reverse(entries.len()));
        for &at in self.crossing.iter().skip(most).flat_map(|entries| &self.sorted[entries.clone()])
        {
            self.accesses[at as usize].variable = Variable::NONE;
        }
    }
}

fn rewrite(
    function: &mut Function,
    declarations: &Declarations,
    variables: &mut Variables,
    access: SlotAccess,
    homes: &[(Slot, VariablePart)],
) {
    let SlotAccess { value, block, slot, ty, variable, .. } = access;
    let inst = function[value];
    if inst.op == Opcode::Store {
        let cursor = &mut Cursor::before(value, function, declarations);
        let stored = reinterpret(cursor, inst.arg(1), ty, Opcode::Load);
        variables.set(block, variable, stored);
        if !homes.is_empty() {
            let own = homes[homes.partition_point(|it| it.0 < slot)..]
                .iter()
                .take_while(|it| it.0 == slot);
            let parts = own.filter_map(|home| stored_part(&home.1, access));
            function.bind_copies(
                function.anchor_before(value),
                parts.map(|part| Binding { part, bound: stored.into() }),
            );
        }
        function.remove(value);
    } else {
        let held = variables.get(function, block, variable);
        let cursor = &mut Cursor::before(value, function, declarations);
        let loaded = reinterpret(cursor, held, inst.ty, inst.op);
        function.replace(value, loaded);
    }
}

/// What the value in a field is to a variable that was found from the slot's address.
fn stored_part(
    home: &VariablePart,
    SlotAccess { start, end, .. }: SlotAccess,
) -> Option<VariablePart> {
    let (offset, rest) = match *home.steps {
        [DebugStep::Apply(DebugOperator::Plus, offset), ref rest @ ..] => {
            (offset.try_into().ok()?, rest)
        }
        ref all => (0, all),
    };
    let mut part = VariablePart::value_of(home.variable);
    match rest {
        [] if home.is_address => {
            part.fragment = home.fragment.slice(start.checked_sub(offset)?, end - start)?
        }
        [DebugStep::Deref, steps @ ..] if start == offset => {
            (part.fragment, part.steps, part.is_address) =
                (home.fragment, steps.to_vec(), home.is_address);
        }
        _ => return None,
    }
    Some(part)
}
