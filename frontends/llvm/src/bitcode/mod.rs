//! Reads bitcode. Bodies are only found at first, and read on demand.

mod attributes;
mod body;
mod constants;
mod fields;
mod globals;
mod metadata;
mod stream;
mod types;

pub(crate) use fields::signed;
use fields::text_of;
use globals::Tables;
pub(crate) use stream::FieldBuffer;
use stream::{BlockInfo, Entry, Header, Reader};
use types::TypeNumbers;

use crate::error::{Error, OrMalformed, Position, Result, require};
use crate::model::Model;

const BLOCK_INFO: u64 = 0;
const MODULE: u64 = 8;
const ATTRIBUTE_LISTS: u64 = 9;
const ATTRIBUTE_GROUPS: u64 = 10;
const CONSTANTS: u64 = 11;
const FUNCTION: u64 = 12;
const IDENTIFICATION: u64 = 13;
const METADATA: u64 = 15;
const ATTACHMENTS: u64 = 16;
const TYPES: u64 = 17;
const STRING_TABLE: u64 = 23;

const MAGIC: &[u8] = b"BC\xc0\xde";
/// The versions of LLVM whose bitcode and text we know.
pub const VERSIONS: std::ops::RangeInclusive<u32> = 19..=22;

/// For Apple's systems, a header says where in the file the bitcode stands.
fn unwrapped(file: &[u8]) -> Option<&[u8]> {
    let (words, _) = file.strip_prefix(b"\xde\xc0\x17\x0b")?.as_chunks();
    let [_, start, size] = words.first_chunk()?.map(|word| u32::from_le_bytes(word) as usize);
    file.get(start..)?.get(..size)
}

/// What it takes to read a body.
#[derive(Debug)]
pub(crate) struct Bitcode<'a> {
    bytes: &'a [u8],
    info: BlockInfo,
    types: TypeNumbers,
    /// With debug information, the shift of each body's metadata.
    metadata_shifts: Vec<u32>,
    bodies: Vec<Header>,
}

impl<'a> Bitcode<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> Result<(Model, Self)> {
        let (info, types, metadata_shifts, bodies) = Default::default();
        let bytes = unwrapped(bytes).unwrap_or(bytes);
        let mut bitcode = Self { bytes, info, types, metadata_shifts, bodies };
        let (module, names) = bitcode.outline()?;
        let mut model = Model::default();
        bitcode.read_module(module, names, &mut model)?;
        Ok((model, bitcode))
    }

    pub(crate) fn body_bytes(&self, body: u32) -> usize {
        self.bodies[body as usize].bytes()
    }

    fn reader(&self, header: Header) -> Reader<'_> {
        Reader::new(self.bytes, header, &self.info)
    }

    /// Finds the module, and the table of its symbols' names.
    fn outline(&self) -> Result<(Header, &'a [u8])> {
        let is_bitcode = self.bytes.starts_with(MAGIC);
        require(is_bitcode, "this is not LLVM bitcode").map_err(|it| it.at(Position::Byte(0)))?;
        let (mut reader, fields) =
            (self.reader(Header::of_file(self.bytes)), &mut FieldBuffer::default());
        let (mut module, mut names) = (None, None);
        let mut read = || {
            while !reader.is_exhausted() {
                let Entry::Block(header) = reader.next(fields)? else { break };
                match header.id {
                    IDENTIFICATION => self.check_producer(header)?,
                    MODULE if module.is_some() => {
                        return Err(Error::unsupported("a file of several modules"));
                    }
                    MODULE => module = Some(header),
                    STRING_TABLE => {
                        let mut table = self.reader(header);
                        table.next(fields)?;
                        names = Some(&self.bytes[table.blob]);
                    }
                    _ => {}
                }
            }
            module.zip(names).or_malformed("the module or its names are missing: it is cut short")
        };
        read().map_err(|error| error.at(reader.position()))
    }

    fn check_producer(&self, header: Header) -> Result<()> {
        self.reader(header).for_each_record(&mut FieldBuffer::default(), |code, fields, _| {
            let producer = text_of(fields.0);
            let version = producer.strip_prefix("LLVM").and_then(|it| it.split('.').next());
            match version.and_then(|version| version.parse().ok()) {
                Some(version) if code == 1 && !VERSIONS.contains(&version) => {
                    let (first, last) = VERSIONS.into_inner();
                    let what = format!("bitcode of LLVM {version} (only of {first} to {last})");
                    Err(Error::unsupported(what))
                }
                _ => Ok(()),
            }
        })
    }

    fn read_module(&mut self, header: Header, names: &[u8], model: &mut Model) -> Result<()> {
        // The module's own records have no shared abbreviations.
        let none = BlockInfo::default();
        let (mut reader, fields) =
            (Reader::new(self.bytes, header, &none), &mut FieldBuffer::default());
        let mut tables = Tables::new(names);
        // Attributes name types that follow them, and metadata is read with that of the bodies.
        let mut deferred = Vec::new();
        let mut read = || {
            loop {
                match reader.next(fields)? {
                    Entry::End => break,
                    Entry::Record(code) => {
                        tables.read(
                            code,
                            fields.fields(),
                            reader.position(),
                            &self.types,
                            model,
                        )?;
                    }
                    Entry::Block(header) => match header.id {
                        BLOCK_INFO => self.info = BlockInfo::read(self.bytes, header)?,
                        TYPES => self.types = types::read(self.reader(header), &mut model.types)?,
                        CONSTANTS => {
                            let Model { types, values, .. } = model;
                            self.read_constants(header, types, None, values, fields)?;
                        }
                        FUNCTION => self.bodies.push(header),
                        _ => deferred.push(header),
                    },
                }
            }
            require(self.bodies.len() == tables.body_count as usize, "a function has no body")?;
            let find = |id| deferred.iter().copied().find(|header| header.id == id);
            if let (Some(groups), Some(lists)) = (find(ATTRIBUTE_GROUPS), find(ATTRIBUTE_LISTS)) {
                model.attributes = self.read_attributes(groups, lists)?;
            }
            if let Some(header) = find(METADATA) {
                self.read_module_metadata(header, model)?;
            }
            Ok(())
        };
        read().map_err(|error: Error| error.at(reader.position()))
    }
}
