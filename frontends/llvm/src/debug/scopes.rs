//! Units, namespaces, functions and variables.

use farrier_ir::{DebugEntry, DebugKey, DebugTag};
use rustc_hash::FxHashMap;

use super::{Converter, expression, flags};
use crate::model::metadata::{NodeId, Record};
use crate::model::node_kinds::{Field, kind};
use crate::symbols::Mapping;

const VIRTUALITY: u64 = 3;
const LOCAL_TO_UNIT: u64 = 1 << 2;
const DEFINITION: u64 = 1 << 3;
const MAIN: u64 = 1 << 8;

pub(crate) fn is_definition(record: Record<'_>) -> bool {
    record.number(Field::SpFlags) & DEFINITION != 0
}

/// Whether an instruction or a `#dbg_` record may name it.
pub(super) fn is_of_a_body(record: Record<'_>) -> bool {
    matches!(record.kind, kind::LEXICAL_BLOCK | kind::LEXICAL_BLOCK_FILE | kind::LOCAL_VARIABLE)
        || is_definition(record)
}

/// The node that this one stands in. A method's definition stands apart from its class.
pub(super) fn around(record: Record<'_>) -> NodeId {
    let is_apart =
        record.kind == kind::SUBPROGRAM && record.node(Field::Declaration) != NodeId::NONE;
    if is_apart { NodeId::NONE } else { record.node(Field::Scope) }
}

/// gdb takes the end of a prologue from the line table only if the producer starts with `clang`.
fn vendor_last(producer: &str) -> Option<String> {
    let (vendor, version) = producer.split_once(" clang version ")?;
    Some(format!("clang version {version} ({vendor})"))
}

impl Converter<'_> {
    pub(super) fn units(&mut self, mappings: &[Mapping]) {
        let metadata = self.metadata;
        let symbol = |&(global, node): &(u32, NodeId)| {
            Some((node, mappings.get(global as usize)?.symbol().ok()?))
        };
        let symbols = FxHashMap::from_iter(metadata.attachments.iter().filter_map(symbol));
        for unit in metadata
            .units
            .iter()
            .map(|&id| metadata.record(id))
            .filter(|it| it.kind == kind::COMPILE_UNIT)
        {
            let (entry, file) = (
                self.info.add(DebugTag::CompileUnit, None, []),
                metadata.record(unit.node(Field::File)),
            );
            self.text(entry, DebugKey::Name, file.node(Field::Filename));
            self.text(entry, DebugKey::CompDir, file.node(Field::Directory));
            self.text(entry, DebugKey::Producer, unit.node(Field::Producer));
            if let Some(producer) = self.info[entry].text(DebugKey::Producer).and_then(vendor_last)
            {
                self.info[entry].set(DebugKey::Producer, producer.as_str());
            }
            self.unless_zero(
                entry,
                DebugKey::Language,
                u16::try_from(unit.number(Field::Language)).unwrap_or(0).into(),
            );
            for id in self.list(unit, Field::Globals) {
                self.global(metadata.record(id), symbols.get(&id).copied());
            }
            for id in [Field::Enums, Field::RetainedTypes, Field::Imports]
                .map(|it| self.list(unit, it))
                .concat()
            {
                if let Some(entry) =
                    self.entry(id).filter(|_| metadata.record(id).kind != kind::SUBPROGRAM)
                {
                    self.flag(entry, DebugKey::Retained, true);
                }
            }
        }
    }

    /// One whose expression says more than its address or a constant is optimised out.
    fn global(&mut self, pair: Record<'_>, symbol: Option<farrier_ir::Symbol>) {
        let (id, operations) = (
            pair.node(Field::Var),
            expression::operations(self.metadata.record(pair.node(Field::Expr))),
        );
        let variable = self.metadata.record(id);
        // Each string literal has one with no name.
        if variable.kind != kind::GLOBAL_VARIABLE
            || self.metadata.text(variable.node(Field::Name)).is_empty()
        {
            return;
        }
        // A static member's class goes first, so that it lists its members in their own order.
        self.entry(self.metadata.record(variable.node(Field::Declaration)).node(Field::Scope));
        let Some(entry) = self.entry(id) else { return };
        if let Some(symbol) = symbol.filter(|_| operations.is_empty()) {
            self.info[entry].set(DebugKey::Symbol, symbol);
            return;
        }
        self.flag(entry, DebugKey::Retained, true);
        if let Some(bits) = expression::constant(operations) {
            self.constant(entry, DebugKey::ConstValue, (bits, 64), variable.node(Field::Type));
        }
    }

    pub(super) fn fill_declaration(&mut self, record: Record<'_>, entry: DebugEntry) {
        self.common_flags(record, entry);
        self.refer(entry, DebugKey::Specification, record.node(Field::Declaration));
        match record.kind {
            kind::SUBPROGRAM => return self.subprogram(record, entry),
            kind::NAMESPACE => self.flag(entry, DebugKey::ExportSymbols, record.has_bit(1)),
            kind::IMPORTED_ENTITY => {
                self.refer(entry, DebugKey::Import, record.node(Field::Entity))
            }
            kind::GLOBAL_VARIABLE => {
                self.flag(entry, DebugKey::External, record.number(Field::IsLocal) == 0);
                self.flag(entry, DebugKey::Declaration, record.number(Field::IsDefinition) == 0);
            }
            _ => self.unless_zero(entry, DebugKey::Position, record.number(Field::Arg)),
        }
        self.refer(entry, DebugKey::Type, record.node(Field::Type));
    }

    fn subprogram(&mut self, record: Record<'_>, entry: DebugEntry) {
        let (own, is_definition) = (record.number(Field::SpFlags), is_definition(record));
        self.flag(entry, DebugKey::External, own & LOCAL_TO_UNIT == 0);
        self.flag(entry, DebugKey::Declaration, !is_definition);
        self.flag(entry, DebugKey::MainSubprogram, own & MAIN != 0);
        if own & VIRTUALITY != 0 {
            let described = self.info[entry].set(DebugKey::Virtuality, own & VIRTUALITY);
            described.set(DebugKey::VtableIndex, record.number(Field::VirtualIndex));
            self.refer(entry, DebugKey::ContainingType, record.node(Field::ContainingType));
        }
        self.signature(self.metadata.record(record.node(Field::Type)), entry, !is_definition);
        self.template_parameters(record, entry);
        if is_definition {
            self.unless_zero(entry, DebugKey::BodyLine, record.number(Field::ScopeLine));
            for id in self.list(record, Field::RetainedNodes) {
                self.entry(id);
            }
        }
    }

    /// The first type is the result's, and a last that is null stands for `...`.
    pub(super) fn signature(&mut self, ty: Record<'_>, entry: DebugEntry, lists_parameters: bool) {
        let types = self.list(ty, Field::Types);
        let Some((&result, parameters)) = types.split_first() else { return };
        self.refer(entry, DebugKey::Type, result);
        for &id in parameters {
            if id == NodeId::NONE {
                self.info.add(DebugTag::UnspecifiedParameters, Some(entry), []);
            } else if lists_parameters {
                let parameter = self.info.add(DebugTag::FormalParameter, Some(entry), []);
                self.refer(parameter, DebugKey::Type, id);
                let is_artificial =
                    self.metadata.record(id).number(Field::Flags) & flags::ARTIFICIAL != 0;
                self.flag(parameter, DebugKey::Artificial, is_artificial);
            }
        }
    }
}
