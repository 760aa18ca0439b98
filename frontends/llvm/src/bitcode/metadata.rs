//! Blocks of metadata, and the records of a body that refer to them.
//!
//! Any body may name any type, so with debug information all blocks are read with the module's.

use super::constants::value_id;
use super::fields::{Fields, text_of};
use super::stream::{Entry, FieldBuffer, Header, lengths};
use super::{Bitcode, CONSTANTS, METADATA};
use crate::error::{OrMalformed, Result};
use crate::model::Model;
use crate::model::body::Body;
use crate::model::body_debug::{DebugRecord, Location, Role};
use crate::model::metadata::{Metadata, Node, NodeId};
use crate::model::node_kinds::kind;
use crate::model::values::{Span, ValueId, ValueKind};

const VALUE: u32 = 2;
const NAME: u32 = 4;
const DISTINCT_TUPLE: u32 = 5;
const KIND: u32 = 6;
const NAMED: u32 = 10;
const STRINGS: u32 = 35;
const GLOBAL_ATTACHMENT: u32 = 36;
const INDEX_OFFSET: u32 = 38;
const INDEX: u32 = 39;

const DEBUG_VALUE: u32 = 61;
const DEBUG_DECLARE: u32 = 62;
const DEBUG_ASSIGN: u32 = 63;
const DEBUG_VALUE_SIMPLE: u32 = 64;

/// The kind of attachment that `!dbg` is.
const DBG: u64 = 0;

/// Some records name a node by its position.
fn at_position(position: u64) -> u64 {
    position.saturating_add(1)
}

impl Bitcode<'_> {
    pub(super) fn read_module_metadata(&mut self, header: Header, model: &mut Model) -> Result<()> {
        let fields = &mut FieldBuffer::default();
        self.read_metadata(header, model, 0, fields)?;
        model.metadata.shared = model.metadata.nodes.len() as u32;
        model.find_flags();
        if model.metadata.units.is_empty() {
            model.metadata = Metadata::default();
            return Ok(());
        }
        let mut shifts = Vec::with_capacity(self.bodies.len());
        for &body in &self.bodies {
            let (mut reader, shift) =
                (self.reader(body), model.metadata.nodes.len() as u32 - model.metadata.shared);
            shifts.push(shift);
            reader.next(fields)?;
            while let Entry::Block(header) = reader.next(fields)? {
                match header.id {
                    CONSTANTS => {}
                    METADATA => self.read_metadata(header, model, shift, fields)?,
                    _ => break,
                }
            }
        }
        self.metadata_shifts = shifts;
        Ok(())
    }

    fn read_metadata(
        &self,
        header: Header,
        model: &mut Model,
        shift: u32,
        fields: &mut FieldBuffer,
    ) -> Result<()> {
        let (Model { metadata, values, .. }, mut name) = (model, String::new());
        self.reader(header).for_each_record(fields, |code, mut fields, blob| {
            let id = |&position: &u64| NodeId(at_position(position).try_into().unwrap_or(0));
            match (code, fields.0) {
                (NAME, _) => name = text_of(fields.0),
                (NAMED, nodes) if name == "llvm.module.flags" => {
                    metadata.flags.extend(nodes.iter().map(id))
                }
                (NAMED, nodes) if name == "llvm.dbg.cu" => {
                    metadata.units.extend(nodes.iter().map(id))
                }
                (GLOBAL_ATTACHMENT, [global, pairs @ ..]) => {
                    if let Some(ValueKind::Global(global)) =
                        values.rows.get(*global as usize).map(|it| it.kind)
                    {
                        let described = pairs.as_chunks().0.iter().filter(|[kind, _]| *kind == DBG);
                        metadata.attachments.extend(described.map(|[_, node]| (global, id(node))));
                    }
                }
                (NAMED | KIND | GLOBAL_ATTACHMENT | INDEX_OFFSET | INDEX, _) => {}
                (STRINGS, _) => read_strings(&mut fields, &self.bytes[blob], metadata)?,
                (VALUE, &[_, value]) => {
                    _ = metadata.add(Node::Value(value_id(value, Some(values.rows.len()))))
                }
                (_, all) => {
                    let fields = Span::push(&mut metadata.fields, all.iter().copied());
                    if let (kind::LOCATION, [_, _, _, scope, ..]) =
                        (code, &mut metadata.fields[fields.range()])
                    {
                        *scope = at_position(*scope);
                    }
                    let kind = if code == DISTINCT_TUPLE { kind::TUPLE } else { code };
                    metadata.add(Node::Record { kind, fields, shift });
                }
            }
            Ok(())
        })
    }
}

fn read_strings(fields: &mut Fields<'_>, blob: &[u8], metadata: &mut Metadata) -> Result<()> {
    const BAD: &str = "a string of metadata is outside its table";
    let (count, offset) = (fields.next()?, fields.number()?);
    let (table, mut characters) = blob.split_at_checked(offset as usize).or_malformed(BAD)?;
    for length in lengths(table, count)? {
        let text =
            characters.split_off(..length.try_into().unwrap_or(usize::MAX)).or_malformed(BAD)?;
        let span = Span::push(&mut metadata.bytes, text.iter().copied());
        metadata.add(Node::Text(span));
    }
    Ok(())
}

/// The module's metadata, as one body numbers it.
#[derive(Clone, Copy)]
pub(super) struct BodyMetadata<'a> {
    pub(super) model: &'a Model,
    pub(super) shift: u32,
}

impl BodyMetadata<'_> {
    fn node(self, position: u64) -> NodeId {
        self.model.metadata.shifted(at_position(position), self.shift)
    }

    pub(super) fn location(self, mut fields: Fields<'_>) -> Location {
        let [line, column, scope, inlined_at] = fields.padded();
        let [scope, inlined_at] =
            [scope, inlined_at].map(|it| self.model.metadata.shifted(it, self.shift));
        Location { line: line as u32, column: column as u32, scope, inlined_at }
    }

    /// A record follows the instruction that it stands before.
    pub(super) fn read_record(
        self,
        code: u32,
        mut fields: Fields<'_>,
        body: &mut Body,
    ) -> Result<()> {
        let before = body
            .instructions
            .len()
            .checked_sub(1)
            .or_malformed("a debug record has no instruction")? as u32;
        let all: [u64; 7] = fields.padded();
        let [location, variable, expression, value, id, address_expression, address] =
            all.map(|it| self.node(it));
        let [mut value, address]: [ValueId; 2] =
            [value, address].map(|it| self.model.metadata.value(it));
        let role = match code {
            DEBUG_VALUE => Role::Value,
            DEBUG_DECLARE => Role::Declare,
            DEBUG_ASSIGN => Role::Assign { id, address, address_expression },
            DEBUG_VALUE_SIMPLE => {
                let first = self.model.values.rows.len();
                let next = (first + body.values.rows.len()) as u32;
                value = value_id(next.wrapping_sub(all[3] as u32).into(), Some(first));
                Role::Value
            }
            _ => return Ok(()),
        };
        body.debug.records.push(DebugRecord {
            before,
            role,
            location,
            variable,
            expression,
            value,
        });
        Ok(())
    }

    /// The record of the function has an even length. An instruction's starts with its position.
    pub(super) fn read_attachment(self, fields: &[u64], body: &mut Body) {
        let (instruction, pairs) = fields.split_at(fields.len() % 2);
        for &[attached, node] in pairs.as_chunks().0 {
            match (instruction, self.node(node)) {
                ([], node) if attached == DBG => body.debug.subprogram = node,
                (&[position], node) if self.model.metadata.record(node).kind == kind::ASSIGN_ID => {
                    body.debug.assignments.push((node, position as u32));
                }
                _ => {}
            }
        }
    }
}
