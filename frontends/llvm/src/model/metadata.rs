//! The nodes of metadata.

use super::node_kinds::{Field, kind, layout};
use super::values::{Span, ValueId, ValueKind, number_of};
use super::{Flag, Model};

/// 1 more than a node's position, or 0 for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NodeId(pub(crate) u32);

impl NodeId {
    pub(crate) const NONE: Self = Self(0);
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Text(Span),
    Value(ValueId),
    /// A number that the text gives no type.
    Number(i64),
    /// See [`Metadata::shifted`] for `shift`.
    Record {
        kind: u32,
        fields: Span,
        shift: u32,
    },
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct Metadata {
    pub(crate) nodes: Vec<Node>,
    pub(crate) fields: Vec<u64>,
    pub(crate) bytes: Vec<u8>,
    /// The nodes of the module itself.
    pub(crate) shared: u32,
    pub(crate) flags: Vec<NodeId>,
    pub(crate) units: Vec<NodeId>,
    /// The `!dbg` of globals, by their positions.
    pub(crate) attachments: Vec<(u32, NodeId)>,
}

impl Metadata {
    pub(crate) fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32)
    }

    /// Bitcode numbers each body's nodes from the end of the module's. We have them `shift` later.
    #[inline]
    pub(crate) fn shifted(&self, number: u64, shift: u32) -> NodeId {
        let number = number.try_into().unwrap_or(u32::MAX);
        NodeId(if number > self.shared { number.saturating_add(shift) } else { number })
    }

    #[inline]
    pub(crate) fn node(&self, id: NodeId) -> Node {
        self.nodes.get((id.0 as usize).wrapping_sub(1)).copied().unwrap_or(Node::Other)
    }

    /// With the kind 0 and no fields, if the node is no record.
    #[inline]
    pub(crate) fn record(&self, id: NodeId) -> Record<'_> {
        match self.node(id) {
            Node::Record { kind, fields, shift } => {
                Record { metadata: self, kind, fields: &self.fields[fields.range()], shift }
            }
            _ => Record { metadata: self, kind: 0, fields: &[], shift: 0 },
        }
    }

    /// The value that a node wraps, or none.
    pub(crate) fn value(&self, id: NodeId) -> ValueId {
        if let Node::Value(value) = self.node(id) { value } else { ValueId::NONE }
    }

    pub(crate) fn text(&self, id: NodeId) -> &[u8] {
        if let Node::Text(span) = self.node(id) { &self.bytes[span.range()] } else { &[] }
    }

    /// The members of a tuple.
    pub(crate) fn members(&self, id: NodeId) -> impl ExactSizeIterator<Item = NodeId> {
        let Record { kind, fields, shift, .. } = self.record(id);
        let fields = if kind == kind::TUPLE { fields } else { &[] };
        fields.iter().map(move |&number| self.shifted(number, shift))
    }
}

/// A node with fields. One that it lacks is 0.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    metadata: &'a Metadata,
    pub(crate) kind: u32,
    pub(crate) fields: &'a [u64],
    shift: u32,
}

impl Record<'_> {
    /// Whether the first field has this bit.
    pub(crate) fn has_bit(self, bit: u32) -> bool {
        self.fields.first().is_some_and(|flags| flags >> bit & 1 != 0)
    }

    #[inline]
    pub(crate) fn number(self, field: Field) -> u64 {
        let position = layout(self.kind).iter().position(|&it| it == field);
        position.and_then(|at| self.fields.get(at + 1).copied()).unwrap_or(0)
    }

    #[inline]
    pub(crate) fn node(self, field: Field) -> NodeId {
        self.metadata.shifted(self.number(field), self.shift)
    }
}

impl Model {
    /// The bits of a node that is an integer of the module, and their number. Those past 64 must be zeros.
    pub(crate) fn integer(&self, id: NodeId) -> Option<(u64, u32)> {
        let row = match self.metadata.node(id) {
            Node::Number(number) => return Some((number as u64, 64)),
            Node::Value(value) if !value.is_in_body() => self.values.rows.get(value.row())?,
            _ => return None,
        };
        let super::types::Ty::Int(bits @ 1..=128) = self.types[row.ty] else { return None };
        let (ValueKind::Zero | ValueKind::Bits(_) | ValueKind::WideBits(_)) = row.kind else {
            return None;
        };
        let number = number_of(&self.values.number(row.kind, bits));
        Some((number.try_into().ok()?, bits.min(64)))
    }

    /// Fills in [`Self::flags`].
    pub(crate) fn find_flags(&mut self) {
        let metadata = &self.metadata;
        let text = |id| String::from_utf8_lossy(metadata.text(id)).into_owned();
        let flag = |&id: &NodeId| {
            let [_, key, value] = Vec::from_iter(metadata.members(id).take(4))[..] else {
                return None;
            };
            let value = match metadata.node(value) {
                Node::Text(_) => Flag::Text(text(value)),
                _ => self.integer(value).map_or(Flag::Other, |it| Flag::Number(it.0)),
            };
            Some((text(key), value))
        };
        self.flags = metadata.flags.iter().filter_map(flag).collect();
    }
}
