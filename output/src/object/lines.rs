//! DWARF line tables, with just enough other entries for a debugger to find them.

use gimli::write::{
    Address, AttributeValue, DebuggingInformationEntry, DwarfUnit, LineProgram, LineString, Range,
    RangeList, RelocationTarget, Unit,
};
use gimli::{Encoding, Format};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::PRODUCER;
use super::dwarf::{Contents, address_of};
use super::elf::{Elf, Relocation, SectionId, UNLOADED};
use super::sections::{Place, Sections};
use crate::error::{Error, Result};
use crate::link::{Compiled, CompiledFunction};

/// One unit, named after the first source file, with its lines and an entry for each function.
fn unit(compiled: &Compiled<'_>, sections: &Sections<'_>) -> DwarfUnit {
    let address_size = compiled.target().pointer_bytes() as u8;
    let encoding = Encoding { format: Format::Dwarf32, version: 4, address_size };
    // DWARF has no empty file name, and ends names with a zero byte.
    let spell = |path: &str| if path.is_empty() { "?".into() } else { path.replace('\0', "?") };
    let paths: Vec<String> = compiled.declarations().files().map(spell).collect();
    let string = |text: &str| LineString::String(text.into());
    let mut lines =
        LineProgram::new(encoding, Default::default(), string("."), None, string(&paths[0]), None);
    let folder = lines.default_directory();
    let files: Vec<_> =
        paths.iter().map(|path| lines.add_file(string(path), folder, None)).collect();
    let mut dwarf = DwarfUnit::new(encoding);
    let root = dwarf.unit.root();
    dwarf
        .unit
        .get_mut(root)
        .set(gimli::DW_AT_name, AttributeValue::String(paths[0].as_str().into()));
    // Where the code of each section ends.
    let mut ends = IndexMap::<_, _, FxBuildHasher>::default();
    for (CompiledFunction { reloc_target, code, .. }, place) in sections.functions() {
        let id = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        let entry = dwarf.unit.get_mut(id);
        entry.set(
            gimli::DW_AT_name,
            AttributeValue::String(compiled.name(*reloc_target).as_bytes().into()),
        );
        set_extent(entry, place, code.bytes.len() as u64);
        ends.insert(place.section, u64::from(place.offset) + code.bytes.len() as u64);
        let Some(&(first_offset, first)) = code.lines.first() else { continue };
        lines.begin_sequence(Some(address_of(place)));
        // The prologue counts as the first line.
        let prologue = (first_offset != 0).then_some((0, first));
        for (offset, location) in prologue.into_iter().chain(code.lines.iter().copied()) {
            let Some(&file) = files.get(location.file as usize) else { continue };
            let row = lines.row();
            (row.address_offset, row.file) = (offset.into(), file);
            (row.line, row.column) = (location.line.into(), location.column.into());
            lines.generate_row();
        }
        lines.end_sequence(code.bytes.len() as u64);
    }
    dwarf.unit.line_program = lines;
    let pieces = ends.into_iter().map(|(section, end)| (Place { section, offset: 0 }, end));
    describe_pieces(&mut dwarf.unit, &Vec::from_iter(pieces));
    let producer = AttributeValue::String(PRODUCER.into());
    dwarf.unit.get_mut(root).set(gimli::DW_AT_producer, producer);
    dwarf
}

fn set_extent(entry: &mut DebuggingInformationEntry, start: Place, bytes: u64) {
    entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(address_of(start)));
    entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(bytes));
}

/// Says which code the unit covers, given each piece's start and size.
fn describe_pieces(unit: &mut Unit, pieces: &[(Place, u64)]) {
    let root = unit.root();
    if let &[(start, bytes)] = pieces {
        return set_extent(unit.get_mut(root), start, bytes);
    }
    let range =
        |&(start, length): &(Place, u64)| Range::StartLength { begin: address_of(start), length };
    let ranges = unit.ranges.add(RangeList(pieces.iter().map(range).collect()));
    unit.get_mut(root).set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    unit.get_mut(root).set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
}

pub(super) fn add(elf: &mut Elf, compiled: &Compiled<'_>, code: &Sections<'_>) -> Result<()> {
    let has_lines = compiled.functions().iter().any(|function| !function.code.lines.is_empty());
    if !has_lines || compiled.declarations().files().len() == 0 {
        return Ok(());
    }
    let mut sections = gimli::write::Sections::new(Contents::new());
    let refused = |cause| Error::Limit(format!("cannot write the line tables: {cause}"));
    unit(compiled, code).write(&mut sections).map_err(refused)?;
    let mut added = Vec::new();
    sections.for_each_mut(|id, Contents { bytes, relocations }| -> Result<()> {
        if !bytes.slice().is_empty() {
            let section = elf.add_section(id.name(), UNLOADED, 1, bytes.take());
            added.push((id, section, std::mem::take(relocations)));
        }
        Ok(())
    })?;
    let platform = compiled.target().platform();
    for (_, section, relocations) in &added {
        for relocation in relocations {
            let symbol = elf.start_of(match relocation.target {
                RelocationTarget::Symbol(code) => SectionId(code),
                RelocationTarget::Section(id) => {
                    added.iter().find(|to| to.0 == id).expect("what is referred to is not empty").1
                }
            });
            let is_wide = relocation.size == 8;
            let kind = if is_wide { platform.elf_pointer } else { platform.elf_absolute32 };
            let (offset, addend) = (relocation.offset as u32, relocation.addend as i32);
            elf.relocate(*section, Relocation { offset, kind, symbol, addend });
        }
    }
    Ok(())
}
