//! The locations and the debug records of one function.

use super::metadata::{NodeId, Record};
use super::node_kinds::{Field, kind};
use super::values::ValueId;

/// A `DILocation`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Location {
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) scope: NodeId,
    pub(crate) inlined_at: NodeId,
}

impl From<Record<'_>> for Location {
    fn from(record: Record<'_>) -> Self {
        let (line, column) =
            (record.number(Field::Line) as u32, record.number(Field::Column) as u32);
        let at = Self {
            line,
            column,
            scope: record.node(Field::Scope),
            inlined_at: record.node(Field::InlinedAt),
        };
        if record.kind == kind::LOCATION { at } else { Self::default() }
    }
}

/// A `#dbg_` record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DebugRecord {
    /// The position of the instruction that follows it.
    pub(crate) before: u32,
    pub(crate) role: Role,
    pub(crate) location: NodeId,
    pub(crate) variable: NodeId,
    pub(crate) expression: NodeId,
    /// None for anything but one value.
    pub(crate) value: ValueId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    Value,
    Declare,
    Assign { id: NodeId, address: ValueId, address_expression: NodeId },
}

/// What a body has only with debug information.
#[derive(Debug, Default)]
pub(crate) struct BodyDebug {
    pub(crate) subprogram: NodeId,
    pub(crate) locations: Vec<Location>,
    /// In the order of their instructions.
    pub(crate) records: Vec<DebugRecord>,
    /// Each `!DIAssignID`, and the position of an instruction that has it.
    pub(crate) assignments: Vec<(NodeId, u32)>,
}

impl BodyDebug {
    pub(crate) fn clear(&mut self) {
        self.subprogram = NodeId::NONE;
        self.locations.clear();
        self.records.clear();
        self.assignments.clear();
    }

    /// Gives 1 more than its position, as an instruction holds it.
    pub(crate) fn add_location(&mut self, location: Location) -> u32 {
        self.locations.push(location);
        self.locations.len() as u32
    }
}
