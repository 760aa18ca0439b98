//! DWARF: call-frame information for unwinders, and line tables for debuggers.

use farrier_machine::Unwind;
use gimli::write::{
    Address, AttributeValue, CallFrameInstruction, CommonInformationEntry, DwarfUnit, EhFrame,
    EndianVec, FrameDescriptionEntry, FrameTable, LineProgram, LineString, RelocateWriter,
    RelocationTarget, Sections,
};
use gimli::{DwEhPe, Encoding, Format, LittleEndian, Register};
use object::elf as abi;

use super::elf::{Elf, Relocation, SectionId};
use crate::{Compiled, CompiledFunction, Error, Result};

/// A section as gimli writes it. The only symbol that it names is the start of the text.
#[derive(Clone)]
struct Contents {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<gimli::write::Relocation>,
}

impl Contents {
    fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Contents {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.relocations.push(relocation);
    }
}

fn in_text(offset: u32) -> Address {
    Address::Symbol { symbol: 0, addend: offset.into() }
}

fn encoding(compiled: &Compiled<'_>, version: u16) -> Encoding {
    let address_size = compiled.target().pointer_bytes() as u8;
    Encoding { format: Format::Dwarf32, version, address_size }
}

fn refused(cause: gimli::write::Error) -> Error {
    Error::Limit(format!("cannot write unwind or line tables: {cause}"))
}

fn frames(
    compiled: &Compiled<'_>,
    pointers: DwEhPe,
    address: impl Fn(u32) -> Address,
) -> Result<Contents> {
    let platform = compiled.target().platform();
    let return_address = Register(platform.dwarf_return_address);
    let pushed = i32::from(platform.return_address_bytes);
    let mut common = CommonInformationEntry::new(encoding(compiled, 1), 1, -4, return_address);
    common.fde_address_encoding = pointers;
    let stack_pointer = Register(platform.dwarf_stack_pointer);
    common.add_instruction(CallFrameInstruction::Cfa(stack_pointer, pushed));
    if pushed != 0 {
        common.add_instruction(CallFrameInstruction::Offset(return_address, -pushed));
    }
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for CompiledFunction { offset, code, .. } in compiled.functions() {
        let mut entry = FrameDescriptionEntry::new(address(*offset), code.bytes.len() as u32);
        for &(offset, step) in &code.unwind {
            entry.add_instruction(offset, instruction(step));
        }
        table.add_fde(common, entry);
    }
    let mut section = EhFrame(Contents::new());
    table.write_eh_frame(&mut section).map_err(refused)?;
    Ok(section.0)
}

fn instruction(step: Unwind) -> CallFrameInstruction {
    use CallFrameInstruction::{Cfa, Offset, RememberState, RestoreState};
    match step {
        Unwind::Frame { register, offset } => Cfa(Register(register), offset),
        Unwind::Saved { register, offset } => Offset(Register(register), offset),
        Unwind::Remember => RememberState,
        Unwind::Restore => RestoreState,
    }
}

/// An `.eh_frame`, with its end mark, for code whose text starts at `text`. It may stand anywhere.
pub(crate) fn frames_in_memory(compiled: &Compiled<'_>, text: u64) -> Result<Vec<u8>> {
    let address = |offset| Address::Constant(text + u64::from(offset));
    let mut bytes = frames(compiled, gimli::DW_EH_PE_absptr, address)?.bytes.into_vec();
    bytes.extend([0; 4]);
    Ok(bytes)
}

pub(super) fn add_frames(elf: &mut Elf, compiled: &Compiled<'_>, text: SectionId) -> Result<()> {
    if compiled.functions().is_empty() {
        return Ok(());
    }
    let contents = frames(compiled, gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4, in_text)?;
    let (kind, align) = ((abi::SHT_PROGBITS, abi::SHF_ALLOC), compiled.target().pointer_bytes());
    let section = elf.add_section(".eh_frame", kind, align, contents.bytes.into_vec());
    let (kind, symbol) = (compiled.target().platform().elf_relative32, elf.start_of(text));
    for relocation in contents.relocations {
        let (offset, addend) = (relocation.offset as u32, relocation.addend as i32);
        elf.relocate_data(section, Relocation { offset, kind, symbol, addend });
    }
    Ok(())
}

/// One unit, named after the first source file, with its lines and an entry for each function.
fn unit(compiled: &Compiled<'_>) -> DwarfUnit {
    let encoding = encoding(compiled, 4);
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
    let producer = AttributeValue::String("farrier".into());
    dwarf.unit.get_mut(root).set(gimli::DW_AT_producer, producer);
    dwarf
}

pub(super) fn add_lines(elf: &mut Elf, compiled: &Compiled<'_>, text: SectionId) -> Result<()> {
    let has_lines = compiled.functions().iter().any(|function| !function.code.lines.is_empty());
    if !has_lines || compiled.declarations().files().len() == 0 {
        return Ok(());
    }
    let mut sections = Sections::new(Contents::new());
    unit(compiled).write(&mut sections).map_err(refused)?;
    let mut added = Vec::new();
    sections.for_each_mut(|id, Contents { bytes, relocations }| -> Result<()> {
        if !bytes.slice().is_empty() {
            let kind = (abi::SHT_PROGBITS, abi::SectionFlags(0));
            let section = elf.add_section(id.name(), kind, 1, bytes.take());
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
            elf.relocate_data(*section, Relocation { offset, kind, symbol, addend });
        }
    }
    Ok(())
}
