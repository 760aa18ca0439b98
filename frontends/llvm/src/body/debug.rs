//! Source locations, and the `#dbg_` records that say where variables are.

use farrier_ir::limits::MAX_INLINED_DEPTH;
use farrier_ir::{
    Binding, Bound, DebugStep, DebugTag, Fragment, InlinedCall, InstBuilder, Opcode,
    SourceLocation, SourceVariable, Type, VariablePart,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Translator;
use crate::debug::expression::{Expression, operations};
use crate::debug::is_definition;
use crate::model::body_debug::{DebugRecord, Location, Role};
use crate::model::metadata::NodeId;
use crate::model::node_kinds::kind;
use crate::model::operations::Op;
use crate::model::values::{ValueId, ValueKind};
use crate::repr::{Repr, Scalar};

#[derive(Debug, Default)]
pub(super) struct DebugTables {
    /// The call of each `inlinedAt`, unless it is of no use.
    calls: FxHashMap<NodeId, Option<InlinedCall>>,
    /// The IDs that an `alloca` has.
    allocated: FxHashSet<NodeId>,
    /// Whether each variable that has a `#dbg_assign` is still up to date in memory.
    assigned: FxHashMap<SourceVariable, bool>,
}

impl Translator<'_> {
    pub(super) fn describe(&mut self) {
        let (context, id) = (self.context, self.body.debug.subprogram);
        let Some(entry) =
            context.nodes.entry(id).filter(|_| is_definition(context.model.metadata.record(id)))
        else {
            return;
        };
        self.b.describe(entry);
        self.tables.debug = DebugTables::default();
        if self.body.debug.records.iter().any(|it| matches!(it.role, Role::Assign { .. })) {
            self.follow_assignments();
        }
    }

    /// Memory has a variable as long as every assignment to it still has its instruction.
    fn follow_assignments(&mut self) {
        let body = self.body;
        let is_alloca = |at: u32| {
            body.instructions.get(at as usize).is_some_and(|it| matches!(it.op, Op::Alloca { .. }))
        };
        let linked = FxHashSet::from_iter(body.debug.assignments.iter().map(|it| it.0));
        self.tables
            .debug
            .allocated
            .extend(body.debug.assignments.iter().filter(|it| is_alloca(it.1)).map(|it| it.0));
        let mut stale = Vec::new();
        for record in &body.debug.records {
            let Some(variable) = self.variable(record) else { continue };
            let is_stored = match record.role {
                Role::Assign { id, address, .. } => {
                    self.tables.debug.assigned.insert(variable, true);
                    linked.contains(&id) && !self.values(address).is_undefined(address)
                }
                _ => false,
            };
            stale.extend((!is_stored).then_some(variable));
        }
        stale
            .into_iter()
            .for_each(|it| _ = self.tables.debug.assigned.entry(it).and_modify(|it| *it = false));
    }

    /// Gives what follows the location of the instruction at this position, after its records.
    /// `next` is the first record that has not been translated.
    pub(super) fn debug_before(&mut self, position: u32, next: &mut usize) {
        let body = self.body;
        while let Some(record) = body.debug.records.get(*next).filter(|it| it.before <= position) {
            self.record(record);
            *next += 1;
        }
        let number = body.instructions[position as usize].location as usize;
        let location =
            body.debug.locations.get(number.wrapping_sub(1)).and_then(|&it| self.location(it));
        self.b.set_location(location.unwrap_or_default());
    }

    fn location(&mut self, location: Location) -> Option<SourceLocation> {
        if self.b.function().debug().is_none() {
            return Some(SourceLocation::new(
                self.context.nodes.file(location.scope)?,
                location.line,
                location.column,
            ));
        }
        let call = self.inlined_call(location.inlined_at)?;
        self.within(location, call)
    }

    fn within(
        &self,
        Location { line, column, scope, .. }: Location,
        call: InlinedCall,
    ) -> Option<SourceLocation> {
        let (nodes, info) = (&self.context.nodes, self.context.declarations.debug_info());
        let entry = nodes.entry(scope).filter(|&it| {
            matches!(info[it].tag(), DebugTag::Subprogram | DebugTag::LexicalBlock)
        })?;
        Some(SourceLocation::new(nodes.file(scope)?, line, column).within(entry, call))
    }

    /// The call of an `inlinedAt`, after those around it.
    fn inlined_call(&mut self, mut id: NodeId) -> Option<InlinedCall> {
        let mut missing = Vec::new();
        let mut call = loop {
            if id == NodeId::NONE {
                break Some(InlinedCall::NONE);
            }
            if let Some(&known) = self.tables.debug.calls.get(&id) {
                break known;
            }
            // So a cycle ends here.
            self.tables.debug.calls.insert(id, None);
            let location = Location::from(self.context.model.metadata.record(id));
            missing.push((std::mem::replace(&mut id, location.inlined_at), location));
        };
        for (id, location) in missing.into_iter().rev() {
            let place = self.within(location, call?)?;
            let debug = self.b.function().debug_mut()?;
            call = (debug.depth(place.call) < MAX_INLINED_DEPTH).then(|| debug.add_call(place));
            self.tables.debug.calls.insert(id, call);
        }
        call
    }

    fn variable(&mut self, record: &DebugRecord) -> Option<SourceVariable> {
        let metadata = &self.context.model.metadata;
        let entry = self
            .context
            .nodes
            .entry(record.variable)
            .filter(|_| metadata.record(record.variable).kind == kind::LOCAL_VARIABLE)?;
        Some(SourceVariable {
            entry,
            call: self.inlined_call(Location::from(metadata.record(record.location)).inlined_at)?,
        })
    }

    fn record(&mut self, record: &DebugRecord) {
        if self.b.function().debug().is_none() {
            return;
        }
        let Some(variable) = self.variable(record) else { return };
        let binding = match (record.role, self.tables.debug.assigned.get(&variable)) {
            (Role::Assign { id, address, address_expression }, Some(true))
                if self.tables.debug.allocated.contains(&id) =>
            {
                let whole = self.binding(variable, address, record.expression, true);
                let mut binding = self.binding(variable, address, address_expression, true);
                binding.part.fragment = whole.part.fragment;
                Binding {
                    bound: if whole.bound == Bound::Unknown { whole.bound } else { binding.bound },
                    ..binding
                }
            }
            (_, Some(_)) | (Role::Assign { .. }, _) => return,
            (Role::Declare, None) => self.binding(variable, record.value, record.expression, true),
            (Role::Value, None) => {
                let Binding { part, bound } =
                    self.binding(variable, record.value, record.expression, false);
                return self.b.bind(part, bound);
            }
        };
        let function = &*self.b.function();
        let in_slot = function.salvage(&binding, |it| function[it].op == Opcode::SlotAddr);
        match in_slot.bound {
            Bound::Value(address) => {
                let slot = function[address].slot();
                self.b.set_home(in_slot.part, slot);
            }
            _ => self.b.bind(binding.part, binding.bound),
        }
    }

    fn binding(
        &mut self,
        variable: SourceVariable,
        value: ValueId,
        expression: NodeId,
        is_address: bool,
    ) -> Binding {
        let mut part = VariablePart::value_of(variable);
        let (bound, bits) = self.bound(value).unwrap_or((Bound::Unknown, 0));
        let operations = operations(self.context.model.metadata.record(expression));
        let Expression { fragment, mut steps, is_computed } =
            match Expression::of(operations, bits, self.pointer.bits()) {
                Ok(expression) => expression,
                Err(fragment) => return unknown(part, fragment),
            };
        // A value that is not computed, and has steps, is the memory that the last one reads.
        part.is_address =
            is_address || (!is_computed && steps.pop_if(|it| *it == DebugStep::Deref).is_some());
        if (part.is_address && is_computed) || !(part.is_address || is_computed || steps.is_empty())
        {
            return unknown(part, fragment);
        }
        (part.fragment, part.steps) = (fragment, steps);
        Binding { part, bound }
    }

    /// A value and its width, if it has one part that looks as it does in memory. This writes no
    /// instruction and no constant, so that the code stays the same.
    fn bound(&self, id: ValueId) -> Option<(Bound, u32)> {
        let row = self.row(id).ok().filter(|_| !self.values(id).is_undefined(id))?;
        let repr = self.repr(row.ty).ok()?;
        let constant =
            |ty: Type, bits: u64| Bound::Constant(ty, bits & u64::MAX >> (64 - repr.bits()));
        let bound = match (row.kind, repr) {
            (_, Repr::Vector(Scalar::BOOL, _) | Repr::Aggregate(_) | Repr::Void) => return None,
            (ValueKind::Computed, _) => match *self.held(id).ok()? {
                [only] => only.into(),
                _ => return None,
            },
            (ValueKind::Bits(bits), Repr::Scalar(it)) if it.bits() <= 64 => {
                constant(it.part_type(), bits)
            }
            (ValueKind::Zero, Repr::Scalar(it)) if it.bits() <= 64 => constant(it.part_type(), 0),
            _ => return None,
        };
        Some((bound, repr.bits()))
    }
}

fn unknown(mut part: VariablePart, fragment: Fragment) -> Binding {
    (part.fragment, part.is_address) = (fragment, false);
    Binding { part, bound: Bound::Unknown }
}
