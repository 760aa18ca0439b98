//! Turns the module's debug metadata into entries. What makes no sense is left out.
//!
//! Nodes refer to each other in any way, so nothing recurses: a node gets its entry when it is
//! first named, and its properties from a queue.

pub(crate) mod expression;
mod scopes;
mod types;

use std::collections::VecDeque;
use std::sync::Arc;

use farrier_ir::{DebugEntry, DebugInfo, DebugKey, DebugTag, DebugValue, Declarations};
use rustc_hash::FxHashMap;

pub(crate) use self::scopes::is_definition;
use crate::model::metadata::{Metadata, NodeId, Record};
use crate::model::node_kinds::{Field, kind};
use crate::model::{Model, source_path};
use crate::symbols::Mapping;

/// Many nodes may share one list. They get so many entries for each field of the input.
const ENTRIES_PER_FIELD: usize = 2;

/// What bodies need to know of each node, by its number.
#[derive(Debug, Default)]
pub(crate) struct Nodes {
    entries: Vec<Option<DebugEntry>>,
    /// The number of a file, or that of a scope's file.
    files: Vec<Option<u32>>,
}

impl Nodes {
    /// Gives `declarations` its files and entries, if the module has debug information.
    pub(crate) fn of(model: &Model, mappings: &[Mapping], declarations: &mut Declarations) -> Self {
        let metadata = &model.metadata;
        if metadata.units.is_empty() {
            return Self::default();
        }
        let count = metadata.nodes.len() + 1;
        let nodes = Self { entries: vec![None; count], files: files(metadata, declarations) };
        let (info, unfilled, texts) = Default::default();
        let (is_met, budget) = (vec![false; count], ENTRIES_PER_FIELD * metadata.fields.len());
        let mut converter =
            Converter { model, metadata, nodes, info, is_met, unfilled, texts, budget };
        converter.units(mappings);
        converter.drain();
        for id in ids(metadata).filter(|&id| scopes::is_of_a_body(metadata.record(id))) {
            converter.entry(id);
        }
        converter.drain();
        *declarations.debug_info_mut() = converter.info;
        converter.nodes
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub(crate) fn entry(&self, id: NodeId) -> Option<DebugEntry> {
        *self.entries.get(id.0 as usize)?
    }

    #[inline]
    pub(crate) fn file(&self, id: NodeId) -> Option<u32> {
        *self.files.get(id.0 as usize)?
    }
}

fn ids(metadata: &Metadata) -> impl Iterator<Item = NodeId> + use<> {
    (0..=metadata.nodes.len() as u32).map(NodeId)
}

/// Declares the files in sorted order, so that text and bitcode number them alike.
fn files(metadata: &Metadata, declarations: &mut Declarations) -> Vec<Option<u32>> {
    let path = |id| {
        let file = Some(metadata.record(id)).filter(|it| it.kind == kind::FILE)?;
        let [folder, name] =
            [Field::Directory, Field::Filename].map(|it| shortened(metadata.text(file.node(it))));
        Some((source_path(folder, name), id))
    };
    let mut paths = Vec::from_iter(ids(metadata).filter_map(path));
    paths.sort_unstable();
    let mut own = vec![None; metadata.nodes.len() + 1];
    paths
        .into_iter()
        .for_each(|(path, id)| own[id.0 as usize] = Some(declarations.add_file(&path)));
    let of_node = |id: NodeId| {
        own[id.0 as usize].or_else(|| *own.get(metadata.record(id).node(Field::File).0 as usize)?)
    };
    ids(metadata).map(of_node).collect()
}

/// No system has a longer path, and any number of files may share one.
fn shortened(path: &[u8]) -> &[u8] {
    &path[..path.len().min(4096)]
}

struct Converter<'a> {
    model: &'a Model,
    metadata: &'a Metadata,
    nodes: Nodes,
    info: DebugInfo,
    is_met: Vec<bool>,
    unfilled: VecDeque<(NodeId, DebugEntry)>,
    texts: FxHashMap<NodeId, Arc<str>>,
    /// How many more members of lists may be read.
    budget: usize,
}

impl Converter<'_> {
    /// The one entry of a node, after those of the scopes around it.
    fn entry(&mut self, id: NodeId) -> Option<DebugEntry> {
        let (mut missing, mut outer) = (smallvec::SmallVec::<[NodeId; 8]>::new(), id);
        while self.is_met.get_mut(outer.0 as usize).is_some_and(|it| !std::mem::replace(it, true)) {
            missing.push(outer);
            outer = scopes::around(self.metadata.record(outer));
        }
        let mut parent = self.nodes.entry(outer);
        for id in missing.into_iter().rev() {
            if self.metadata.record(id).kind != kind::LEXICAL_BLOCK_FILE {
                parent = self.add(id, parent);
            }
            self.nodes.entries[id.0 as usize] = parent;
        }
        parent
    }

    /// A new entry for a node.
    fn add(&mut self, id: NodeId, parent: Option<DebugEntry>) -> Option<DebugEntry> {
        let entry = self.info.add(tag_of(self.metadata.record(id))?, parent, []);
        self.unfilled.push_back((id, entry));
        Some(entry)
    }

    /// The members of the tuple in a field.
    fn list(&mut self, record: Record<'_>, field: Field) -> Vec<NodeId> {
        let members = Vec::from_iter(self.metadata.members(record.node(field)).take(self.budget));
        self.budget -= members.len();
        members
    }

    fn drain(&mut self) {
        while let Some((id, entry)) = self.unfilled.pop_front() {
            let record = self.metadata.record(id);
            self.text(entry, DebugKey::Name, record.node(Field::Name));
            self.text(entry, DebugKey::LinkageName, record.node(Field::LinkageName));
            if let (Some(file), line @ 1..) = (self.nodes.file(id), record.number(Field::Line)) {
                self.info[entry].set(DebugKey::DeclFile, file).set(DebugKey::DeclLine, line);
            }
            match record.kind {
                kind::SUBPROGRAM
                | kind::NAMESPACE
                | kind::GLOBAL_VARIABLE
                | kind::LOCAL_VARIABLE
                | kind::IMPORTED_ENTITY => {
                    self.fill_declaration(record, entry);
                }
                _ => self.fill_type(record, entry),
            }
        }
    }

    fn text(&mut self, entry: DebugEntry, key: DebugKey, id: NodeId) {
        let bytes = self.metadata.text(id);
        if !bytes.is_empty() {
            let text =
                self.texts.entry(id).or_insert_with(|| String::from_utf8_lossy(bytes).into());
            self.info[entry].set(key, Arc::clone(text));
        }
    }

    fn refer(&mut self, entry: DebugEntry, key: DebugKey, id: NodeId) {
        if let Some(other) = self.entry(id) {
            self.info[entry].set(key, other);
        }
    }

    fn flag(&mut self, entry: DebugEntry, key: DebugKey, holds: bool) {
        if holds {
            self.info[entry].set(key, DebugValue::Flag);
        }
    }

    fn unless_zero(&mut self, entry: DebugEntry, key: DebugKey, number: u64) {
        if number != 0 {
            self.info[entry].set(key, number);
        }
    }
}

fn tag_of(record: Record<'_>) -> Option<DebugTag> {
    use DebugTag::*;
    let stated = |usual: Option<DebugTag>, allowed: &[DebugTag]| match record.number(Field::Tag) {
        0 => usual,
        code => allowed.iter().copied().find(|tag| u64::from(tag.code()) == code),
    };
    Some(match record.kind {
        kind::SUBRANGE => SubrangeType,
        kind::ENUMERATOR => Enumerator,
        kind::BASIC_TYPE => stated(Some(BaseType), &[BaseType, UnspecifiedType])?,
        #[rustfmt::skip]
        kind::DERIVED_TYPE => stated(None, &[
            Member, PointerType, Typedef, ConstType, VolatileType, RestrictType, AtomicType,
            ReferenceType, RvalueReferenceType, PtrToMemberType, Inheritance, Variable,
        ])?,
        kind::COMPOSITE_TYPE => stated(
            None,
            &[StructureType, ClassType, UnionType, ArrayType, EnumerationType, VariantPart],
        )?,
        kind::SUBROUTINE_TYPE => SubroutineType,
        kind::SUBPROGRAM => Subprogram,
        kind::LEXICAL_BLOCK => LexicalBlock,
        kind::NAMESPACE => Namespace,
        kind::TEMPLATE_TYPE => TemplateTypeParameter,
        kind::TEMPLATE_VALUE => stated(Some(TemplateValueParameter), &[TemplateValueParameter])?,
        kind::LOCAL_VARIABLE if record.number(Field::Arg) != 0 => FormalParameter,
        kind::GLOBAL_VARIABLE | kind::LOCAL_VARIABLE => Variable,
        kind::IMPORTED_ENTITY => stated(None, &[ImportedModule, ImportedDeclaration])?,
        _ => return None,
    })
}

/// The bits of a `flags` field.
mod flags {
    pub(super) const ACCESS: u64 = 3;
    pub(super) const FORWARD: u64 = 1 << 2;
    pub(super) const VIRTUAL: u64 = 1 << 5;
    pub(super) const ARTIFICIAL: u64 = 1 << 6;
    pub(super) const PROTOTYPED: u64 = 1 << 8;
    pub(super) const VECTOR: u64 = 1 << 11;
    pub(super) const STATIC_MEMBER: u64 = 1 << 12;
    pub(super) const EXPORT_SYMBOLS: u64 = 1 << 15;
    pub(super) const BIT_FIELD: u64 = 1 << 19;
    pub(super) const NO_RETURN: u64 = 1 << 20;
    pub(super) const PASS_BY_VALUE: u64 = 1 << 22;
    pub(super) const PASS_BY_REFERENCE: u64 = 1 << 23;
    pub(super) const ENUM_CLASS: u64 = 1 << 24;
}

impl Converter<'_> {
    /// The flags that mean the same on every kind of node.
    fn common_flags(&mut self, record: Record<'_>, entry: DebugEntry) {
        let bits = record.number(Field::Flags);
        for (flag, key) in [
            (flags::FORWARD, DebugKey::Declaration),
            (flags::ARTIFICIAL, DebugKey::Artificial),
            (flags::PROTOTYPED, DebugKey::Prototyped),
            (flags::VECTOR, DebugKey::Vector),
            (flags::EXPORT_SYMBOLS, DebugKey::ExportSymbols),
            (flags::NO_RETURN, DebugKey::Noreturn),
            (flags::ENUM_CLASS, DebugKey::EnumClass),
        ] {
            self.flag(entry, key, bits & flag != 0);
        }
        // DWARF counts from public to private, and LLVM the other way.
        self.unless_zero(entry, DebugKey::Accessibility, (4 - (bits & flags::ACCESS)) % 4);
    }
}
