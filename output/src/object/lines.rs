//! DWARF line tables, with just enough other entries for a debugger to find them.

use gimli::write::{
    AttributeValue, DwarfUnit, LineProgram, LineString, RelocationTarget, Sections,
};
use gimli::{Encoding, Format};
use object::write::SectionId;

use super::PRODUCER;
use super::dwarf::{Contents, in_text};
use super::elf::{Elf, Relocation, UNLOADED};
use crate::error::{Error, Result};
use crate::link::{Compiled, CompiledFunction};

/// One unit, named after the first source file, with its lines and an entry for each function.
fn unit(compiled: &Compiled<'_>) -> DwarfUnit {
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
    let mut describe = |is_root: bool, name: &str, offset: u32, bytes: usize| {
        let id = if is_root { root } else { dwarf.unit.add(root, gimli::DW_TAG_subprogram) };
        let entry = dwarf.unit.get_mut(id);
        entry.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(in_text(offset)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(bytes as u64));
    };
    describe(true, &paths[0], 0, compiled.text_bytes());
    for CompiledFunction { referent, offset, code } in compiled.functions() {
        describe(false, &compiled.name(*referent), *offset, code.bytes.len());
        let Some(&(first_offset, first)) = code.lines.first() else { continue };
        lines.begin_sequence(Some(in_text(*offset)));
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
    let producer = AttributeValue::String(PRODUCER.into());
    dwarf.unit.get_mut(root).set(gimli::DW_AT_producer, producer);
    dwarf
}

pub(super) fn add(elf: &mut Elf, compiled: &Compiled<'_>, text: SectionId) -> Result<()> {
    let has_lines = compiled.functions().iter().any(|function| !function.code.lines.is_empty());
    if !has_lines || compiled.declarations().files().len() == 0 {
        return Ok(());
    }
    let mut sections = Sections::new(Contents::new());
    let refused = |cause| Error::Limit(format!("cannot write the line tables: {cause}"));
    unit(compiled).write(&mut sections).map_err(refused)?;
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
            let to = added.iter().find(|to| relocation.target == RelocationTarget::Section(to.0));
            let symbol = elf.start_of(to.map_or(text, |to| to.1));
            let is_wide = relocation.size == 8;
            let kind = if is_wide { platform.elf_pointer } else { platform.elf_absolute32 };
            let (offset, addend) = (relocation.offset as u32, relocation.addend as i32);
            elf.relocate(*section, Relocation { offset, kind, symbol, addend })?;
        }
    }
    Ok(())
}
