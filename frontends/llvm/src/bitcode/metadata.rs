//! Of metadata we need the module's flags, and the file of each scope.

use rustc_hash::FxHashMap;

use super::constants::as_number;
use super::stream::{Entry, Fields, Header, lengths, text_of};
use super::{Bitcode, CONSTANTS, METADATA};
use crate::error::{OrMalformed, Result};
use crate::model::values::Span;
use crate::model::{Flag, Model, source_path};

const VALUE: u32 = 2;
const TUPLE: u32 = 3;
const NAME: u32 = 4;
const KIND: u32 = 6;
const NAMED: u32 = 10;
const FILE: u32 = 16;
const SUBPROGRAM: u32 = 21;
const LEXICAL_BLOCK: u32 = 22;
const LEXICAL_BLOCK_FILE: u32 = 23;
const STRINGS: u32 = 35;
const GLOBAL_ATTACHMENT: u32 = 36;
const INDEX_OFFSET: u32 = 38;
const INDEX: u32 = 39;

/// A node names another by 1 more than its position, and none by 0.
#[derive(Clone, Copy, Debug)]
enum Node<'a> {
    Text(&'a [u8]),
    Value(u64),
    Tuple(Span),
    File { name: u64, folder: u64 },
    Scope { file: u64 },
    Other,
}

/// The nodes of one block. A body's are numbered after the module's.
#[derive(Debug, Default)]
pub(super) struct Metadata<'a> {
    nodes: Vec<Node<'a>>,
    members: Vec<u64>,
    named: Vec<(String, Span)>,
    /// The position in [`Model::files`] of each file that has been asked for.
    files: FxHashMap<u64, Option<u32>>,
}

impl<'a> Metadata<'a> {
    fn node(&self, outer: &Self, number: u64) -> Node<'a> {
        let at = usize::try_from(number).unwrap_or(0).wrapping_sub(1);
        let node = outer.nodes.get(at).or_else(|| self.nodes.get(at - outer.nodes.len()));
        node.copied().unwrap_or(Node::Other)
    }

    fn path(&self, outer: &Self, file: Node<'a>) -> Option<String> {
        let Node::File { name, folder } = file else { return None };
        let text =
            |number| if let Node::Text(text) = self.node(outer, number) { text } else { b"" };
        Some(source_path(text(folder), text(name)))
    }

    fn paths(&self, outer: &Self) -> impl Iterator<Item = String> {
        self.nodes.iter().filter_map(|&node| self.path(outer, node))
    }

    /// The position among `files` of a scope's file.
    pub(super) fn file_of(&mut self, outer: &Self, scope: u64, files: &[String]) -> Option<u32> {
        let Node::Scope { file } = self.node(outer, scope) else { return None };
        if let Some(&known) = self.files.get(&file) {
            return known;
        }
        let path = self.path(outer, self.node(outer, file));
        let position = path.and_then(|path| files.binary_search(&path).ok()).map(|at| at as u32);
        self.files.insert(file, position);
        position
    }

    fn named(&self, name: &str) -> &[u64] {
        let found = self.named.iter().find(|named| named.0 == name);
        found.map_or(&[], |named| &self.members[named.1.range()])
    }

    fn flag(&self, position: u64, model: &Model) -> Option<(String, Flag)> {
        let node = |number| Self::default().node(self, number);
        let Node::Tuple(members) = node(position.checked_add(1)?) else { return None };
        let [_, key, value] = self.members[members.range()] else { return None };
        let Node::Text(key) = node(key) else { return None };
        let value = match node(value) {
            Node::Text(text) => Flag::Text(String::from_utf8_lossy(text).into_owned()),
            Node::Value(number) => {
                as_number(&model.values, number).map_or(Flag::Other, Flag::Number)
            }
            _ => Flag::Other,
        };
        Some((String::from_utf8_lossy(key).into_owned(), value))
    }
}

impl<'a> Bitcode<'a> {
    pub(super) fn read_module_metadata(
        &self,
        header: Header,
        model: &mut Model,
    ) -> Result<Metadata<'a>> {
        let fields = &mut Vec::new();
        let module = self.read_metadata(header, fields)?;
        let flags = module.named("llvm.module.flags").iter();
        model.flags = flags.filter_map(|&position| module.flag(position, model)).collect();
        if module.named("llvm.dbg.cu").is_empty() {
            return Ok(module);
        }
        // A file that only one function names is in that function's block.
        model.files.extend(module.paths(&Metadata::default()));
        for &body in &self.bodies {
            let mut reader = self.reader(body);
            reader.next(fields)?;
            while let Entry::Block(header) = reader.next(fields)? {
                match header.id {
                    CONSTANTS => {}
                    METADATA => {
                        model.files.extend(self.read_metadata(header, fields)?.paths(&module))
                    }
                    _ => break,
                }
            }
        }
        model.files.sort_unstable();
        model.files.dedup();
        Ok(module)
    }

    pub(super) fn read_metadata(
        &self,
        header: Header,
        fields: &mut Vec<u64>,
    ) -> Result<Metadata<'a>> {
        let (mut metadata, mut name) = (Metadata::default(), String::new());
        let Metadata { nodes, members, named, .. } = &mut metadata;
        self.reader(header).for_each_record(fields, |code, mut fields, blob| {
            let field = |at: usize| fields.0.get(at).copied().unwrap_or(0);
            let mut list = || Span::push(members, fields.0.iter().copied());
            match code {
                NAME => name = text_of(fields.0),
                NAMED => named.push((std::mem::take(&mut name), list())),
                KIND | GLOBAL_ATTACHMENT | INDEX_OFFSET | INDEX => {}
                STRINGS => read_strings(&mut fields, &self.bytes[blob], nodes)?,
                VALUE => nodes.push(Node::Value(field(1))),
                TUPLE => nodes.push(Node::Tuple(list())),
                FILE => nodes.push(Node::File { name: field(1), folder: field(2) }),
                SUBPROGRAM => nodes.push(Node::Scope { file: field(4) }),
                LEXICAL_BLOCK | LEXICAL_BLOCK_FILE => nodes.push(Node::Scope { file: field(2) }),
                _ => nodes.push(Node::Other),
            }
            Ok(())
        })?;
        Ok(metadata)
    }
}

fn read_strings<'a>(
    fields: &mut Fields<'_>,
    blob: &'a [u8],
    nodes: &mut Vec<Node<'a>>,
) -> Result<()> {
    const BAD: &str = "a string of metadata is outside its table";
    let (count, offset) = (fields.next()?, fields.number()?);
    let (table, mut characters) = blob.split_at_checked(offset as usize).or_malformed(BAD)?;
    for length in lengths(table, count)? {
        let length = length.try_into().unwrap_or(usize::MAX);
        nodes.push(Node::Text(characters.split_off(..length).or_malformed(BAD)?));
    }
    Ok(())
}
